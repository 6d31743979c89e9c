"""Every command and call on five shapes of data, in seconds, and `fit` as a ratio to LIBMF's.

python -m benchmarks.width [start] [SHAPE...]
"""

import os
import sys
import tempfile
from pathlib import Path

import pandas as pd

import cdmf
from benchmarks.common import DATA_SETS, data_folder, generated, load, run_command, show, timed
from benchmarks.libmf_peer import BEST, Libmf
from cdmf.threads import available_threads

SHAPES = {
    "ml-100k": lambda: load("ml-100k"),
    "ml-10m": lambda: load("ml-10m"),
    "string-ids": lambda: load("amazon-toys"),
    "many-items": lambda: generated(2_000, 500_000, 2_000_000),
    "100-items": lambda: generated(60_000, 100, 6_000_000),
}


def calls(ratings, user, item, new, folder):
    model = cdmf.CDMF().fit(ratings[:50_000])
    yield "fit", lambda: model.fit(ratings)
    pairs = ratings.sample(1_000_000, replace=True, random_state=0)
    yield "predict a million", lambda: model.predict(pairs["user"], pairs["item"])
    yield "first recommend", lambda: model.recommend(user)
    yield "recommend one", lambda: model.recommend(user)
    yield "recommend all", model.recommend
    yield "similar_items", lambda: model.similar_items(item)
    yield "explain", lambda: model.explain(user, item)
    yield "fold_in", lambda: model.fold_in(new[["item", "rating"]][:20])
    yield "save", lambda: model.save(folder / "saved")
    yield "load", lambda: cdmf.load(folder / "saved")
    yield "export", lambda: model.export(folder / "exported")
    yield "update", lambda: model.update(new)


def commands(user, item):
    yield "run", "ratings.csv", "--out", "model"
    yield "predict", "model", "new.csv"
    yield "recommend", "model", "--user", user
    yield "similar", "model", "--item", item
    yield "explain", "model", "--user", user, "--item", item
    yield "export", "model"
    yield "report", "model"
    yield "update", "model", "new.csv"


def measured(table):
    new = table.sample(frac=0.01, random_state=0)
    ratings = table.drop(new.index)
    user, item = ratings["user"].iloc[0], ratings["item"].iloc[0]
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        seconds = {name: timed(call)[0] for name, call in calls(ratings, user, item, new, folder)}
        ratings.to_csv(folder / "ratings.csv", index=False)
        new.to_csv(folder / "new.csv", index=False)
        for command in commands(user, item):
            seconds[f"cdmf {command[0]}"] = run_command(*command, folder=folder).seconds
    coded = ratings.assign(**{side: ratings[side].factorize()[0] for side in ("user", "item")})
    libmf = Libmf(coded, coded[:10], available_threads()).run(**BEST[0.770])[0]
    return seconds | {"fit / LIBMF's": seconds["fit"] / libmf}


def start():
    with tempfile.TemporaryDirectory() as folder:
        fresh = os.environ | {"NUMBA_CACHE_DIR": folder}
        run = "run", (data_folder() / "ml-100k" / DATA_SETS["ml-100k"]).resolve()
        steps = {"--help": ["--help"], "first run": run, "second run": run}
        row = {
            name: run_command(*args, folder=folder, env=fresh).seconds
            for name, args in steps.items()
        }
    show("Start-up, with an empty kernel cache", [row])


if __name__ == "__main__":
    names = sys.argv[1:] or ["start", *SHAPES]
    if "start" in names:
        start()
    columns = {name: measured(SHAPES[name]()) for name in names if name != "start"}
    show("Seconds", pd.DataFrame(columns).reset_index(names=""))
