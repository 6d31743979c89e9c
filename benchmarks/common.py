"""What the benchmarks share: the real data sets, their one split, and timing."""

import os
import re
import statistics
import subprocess
import sys
import time
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd

import cdmf

DATA_SETS = {
    "ml-100k": "u.data",
    "ml-latest-small": "ratings.csv",
    "ml-1m": "ratings.dat.gz",
    "ml-10m": "ratings.parquet",
    "yelp": "ratings.tsv",
    "amazon-toys": "ratings.csv.gz",
    "anime": "anime_ratings.dat",
    "movietweetings": "ratings.dat",
    "filmtrust": "ratings.txt",
}


def data_folder():
    if not os.environ.get("CDMF_DATA"):
        sys.exit("Set CDMF_DATA to the folder of data sets; docs/performance.md describes it.")
    return Path(os.environ["CDMF_DATA"])


def load(name):
    return cdmf.read_ratings(data_folder() / name / DATA_SETS[name])[["user", "item", "rating"]]


def split(table, seed=0):
    """Train and test rows, 90/10, each in file order. Split `train` again to choose settings."""
    is_test = np.zeros(len(table), bool)
    is_test[np.random.RandomState(seed).permutation(len(table))[: len(table) // 10]] = True
    return table[~is_test], table[is_test]


def rmse(predicted, actual):
    return float(np.sqrt(np.mean((np.asarray(predicted, float) - np.asarray(actual, float)) ** 2)))


def model_rmse(model, test):
    return rmse(model.predict(test["user"], test["item"]), test["rating"])


def timed(function):
    """Seconds, and the function's result."""
    began = time.perf_counter()
    result = function()
    return time.perf_counter() - began, result


def median_seconds(function, repeats=3):
    return statistics.median(timed(function)[0] for _ in range(repeats))


class Done(NamedTuple):
    seconds: float
    peak_mb: float
    printed: str


def run_command(*args, folder=None, env=None):
    """Run `cdmf ARGS...` in a new process. Its peak memory is read from Linux's /proc."""
    script = (
        "import atexit, sys; from cdmf.cli.main import start; "
        "atexit.register(lambda: print(open('/proc/self/status').read(), file=sys.stderr)); start()"
    )
    command = [sys.executable, "-c", script, *map(str, args)]
    seconds, result = timed(
        lambda: subprocess.run(command, cwd=folder, env=env, capture_output=True, text=True)
    )
    if result.returncode:
        sys.exit(result.stderr)
    peak_kb = int(re.search(r"VmHWM:\s*(\d+)", result.stderr)[1])
    return Done(seconds, peak_kb * 1024 / 1e6, result.stdout)


def generated(users, items, count, seed=0):
    """About `count` half-star ratings in random order, skewed like real ones, of rank 8."""
    rng = np.random.default_rng(seed)
    activity, appeal = rng.lognormal(0, 1.1, users), rng.lognormal(0, 1.8, items)
    counts = np.clip(activity * count / activity.sum(), 1, items / 2).round().astype(int)
    popular = rng.choice(items, 1 << 22, p=appeal / appeal.sum()).astype(np.int32)
    tastes, traits = (rng.normal(0, 0.5, (size, 8)).astype("f") for size in (users, items))
    pieces = []
    for some in np.array_split(np.arange(users), 1 + count // 2_000_000):
        user = np.repeat(some, counts[some] * 2)
        pairs = pd.unique(user * items + rng.choice(popular, len(user)))
        user, item = np.divmod(rng.choice(pairs, min(len(pairs), len(user) // 2), False), items)
        stars = 3.5 + np.einsum("ij,ij->i", tastes[user], traits[item]) + 0.7 * traits[item, 0]
        stars = np.clip(np.round(2 * rng.normal(stars, 0.7)) / 2, 0.5, 5)
        columns = {"user": user.astype("i"), "item": item.astype("i"), "rating": stars.astype("f")}
        pieces.append(pd.DataFrame(columns))
    return pd.concat(pieces, ignore_index=True).sample(frac=1, random_state=seed, ignore_index=True)


def show(title, rows):
    print(f"\n{title}\n{pd.DataFrame(rows).round(4).to_string(index=False)}", flush=True)
