"""What the benchmarks share: the real data sets, their one split, and timing."""

import os
import statistics
import sys
import time
from pathlib import Path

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


def show(title, rows):
    print(f"\n{title}\n{pd.DataFrame(rows).round(4).to_string(index=False)}", flush=True)
