"""How good the communities are, and what the report costs.

python -m benchmarks.communities [quality] [compensation] [report]
"""

import subprocess
import sys
import tempfile
from pathlib import Path

import pandas as pd

import cdmf
from benchmarks.common import DATA_SETS, data_folder, load, model_rmse, show, split, timed
from cdmf.report.validity import adjusted_rand, check_communities
from cdmf.settings import PRESETS

RUNS = 5  # ten pairs
PAPER = {name: PRESETS["paper-cdmf"][name] for name in ("network", "reassign")}


def checked(name, ratings, **settings):
    model = cdmf.CDMF(epochs=1, communities=8, **settings).fit(ratings)
    fitted = model.fitted_
    community = fitted.partition.community
    found = check_communities(fitted.ratings, community, fitted.settings, model.threads_, RUNS)
    scores = found.held_out.mean()[["communities", "random", "none"]]
    return {"data": name, **scores, "agreement": found.agreement, "real": found.is_real}


def recovered(seed):
    ratings, _, groups = cdmf.sample(seed=seed)
    found = cdmf.CDMF(epochs=1, communities=4, seed=seed).fit(ratings).communities_.merge(groups)
    agreement = adjusted_rand(pd.factorize(found["taste"])[0], found["community"].to_numpy())
    return {"seed": seed, "agreement": agreement}


def quality():
    names = "ml-1m", "ml-10m", "ml-100k", "anime", "filmtrust", "yelp"
    rows = [checked(name, load(name)) for name in names]
    rows.insert(1, checked("ml-1m, no reassignment", load("ml-1m"), reassign=False))
    rows.insert(2, checked("ml-1m, raw and no reassignment", load("ml-1m"), **PAPER))
    show(f"Held-out RMSE and agreement of eight communities, over {RUNS} runs", rows)
    show("Agreement with the sample's four planted groups", map(recovered, range(RUNS)))


def compensation():
    train, test = split(load("ml-1m"))
    kinds = "none", "proportional", "shared"
    rows = []
    for settings in {"communities": 1}, {}, *({"isolated": True, "compensation": k} for k in kinds):
        model = cdmf.CDMF(**settings).fit(train)
        loads = cdmf.inspect(model).workers["ratings"] / len(train)
        row = {"rmse": model_rmse(model, test), "work": loads.sum(), "busiest": loads.max()}
        rows.append({"settings": settings, **row})
    show("ML-1M: test RMSE, and the workers' ratings as a share of all", rows)


def report():
    def command(*arguments):
        subprocess.run([sys.executable, "-m", "cdmf", *arguments], check=True, capture_output=True)

    rows = []
    for name in "ml-1m", "ml-10m":
        source = data_folder() / name
        with tempfile.TemporaryDirectory() as folder:
            items = source / "movies.dat"
            command("run", source / DATA_SETS[name], "--items", items, "--out", folder)
            seconds, _ = timed(lambda folder=folder: command("report", folder))
            size = Path(folder, "report.html").stat().st_size
        rows.append({"data": name, "seconds": seconds, "megabytes": size / 1e6})
    show("cdmf report, start-up included", rows)


if __name__ == "__main__":
    parts = {"quality": quality, "compensation": compensation, "report": report}
    for part in sys.argv[1:] or parts:
        parts[part]()
