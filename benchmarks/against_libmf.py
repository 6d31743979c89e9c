"""cdmf beside LIBMF on ML-10M, on the same threads. Runs alternate, and medians are shown.

python -m benchmarks.against_libmf [fit] [kernel] [command] [curve]
"""

import json
import sys
import tempfile
from pathlib import Path
from statistics import median

import numpy as np
import pyarrow as pa
import pyarrow.csv

import cdmf
from benchmarks.common import load, model_rmse, rmse, run_command, show, split, timed
from benchmarks.libmf_peer import BEST, Libmf
from cdmf.threads import available_threads

THREADS = available_threads()
REPEATS = 5
# Chosen on validation rows.
OURS = {0.780: {"epochs": 5, "footprint": 24}, 0.775: {"epochs": 6}, 0.770: {}}


def our_run(train, test, threads=THREADS, **settings):
    """Seconds for the whole of `fit`, and the test RMSE."""
    seconds, model = timed(lambda: cdmf.CDMF(threads=threads, **settings).fit(train))
    return seconds, model_rmse(model, test)


def alternating(*runs, repeats=REPEATS):
    """Each run's medians. Taking turns spreads a noisy machine's slow spells over all of them."""
    return np.median([[run() for run in runs] for _ in range(repeats)], axis=0)


def fit(train, test):
    libmf, rows = Libmf(train, test, THREADS), []
    for target, settings in OURS.items():
        our_run(train[:200_000], test, **settings)  # loads the kernels
        ours, theirs = alternating(
            lambda: our_run(train, test, **settings),  # noqa: B023
            lambda: libmf.run(**BEST[target]),  # noqa: B023
        )
        rows.append(
            {"target": target, "cdmf RMSE": ours[1], "LIBMF RMSE": theirs[1]}
            | {"cdmf s": ours[0], "LIBMF s": theirs[0], "ratio": ours[0] / theirs[0]}
        )
    show("Whole fit", rows)


def kernel(train, test):
    """Millions of updates a second, from the time that eight more epochs take.

    cdmf runs its plain form, where an epoch is the sweeps alone; the kernel is the default's.
    """

    def ours(rank, threads, epochs):
        model = cdmf.CDMF(prior="none", rank=rank, epochs=epochs, threads=threads, footprint=8)
        return model.fit(train).fitted_.seconds["training"]

    def theirs(rank, epochs):
        return libmf.run(k=rank, eta=0.05, nr_iters=epochs, penalty=0.02)[0]

    def rate(run, *args):
        extra = [run(*args, 10) - run(*args, 2) for _ in range(3)]
        return 8 * len(train) / median(extra) / 1e6

    libmf, rows = Libmf(train, test, THREADS), []
    for rank in (32, 64, 128):
        ours(rank, THREADS, 1)
        many, one, peer = rate(ours, rank, THREADS), rate(ours, rank, 1), rate(theirs, rank)
        rows.append(
            {"rank": rank, "cdmf": many, "LIBMF": peer, "ratio": many / peer}
            | {"cdmf, one thread": one, f"gain from {THREADS} threads": many / one}
        )
    show("Kernel, in millions of updates a second", rows)


def command(train, test):
    libmf = Libmf(train, test, THREADS)
    with tempfile.TemporaryDirectory() as folder:
        for name, table in {"train.csv": train, "test.csv": test}.items():
            pyarrow.csv.write_csv(pa.table(table.reset_index(drop=True)), Path(folder, name))

        def ours():
            done = run_command("run", "train.csv", "--test", "test.csv", "--json", folder=folder)
            return done.seconds, json.loads(done.printed)["metrics"]["rmse"], done.peak_mb

        ours()
        mine, peer = alternating(ours, lambda: (*libmf.run(**BEST[0.770]), 0))
    row = {"RMSE": mine[1], "peak MB": mine[2], "cdmf s": mine[0], "LIBMF's training s": peer[0]}
    show("The whole command, from CSV to a saved model", [row | {"ratio": mine[0] / peer[0]}])


def curve(train, test):
    """RMSE against time, drawn in docs/speed.png."""
    import cmfrec
    import matplotlib.pyplot as plt

    def cmfrec_run(**settings):
        model = cmfrec.CMF(nthreads=THREADS, verbose=False, scale_lam=True, **settings)
        seconds, _ = timed(
            lambda: model.fit(train.set_axis(["UserId", "ItemId", "Rating"], axis=1))
        )
        predicted = model.predict(test["user"], test["item"])
        return seconds, rmse(np.clip(predicted, *libmf.range), test["rating"])

    def once_warm(**settings):
        our_run(train[:200_000], test, **settings)
        return our_run(train, test, **settings)

    libmf = Libmf(train, test, THREADS)
    longer = {"rank": 128, "epochs": 12, "footprint": 56}
    largest = {"k": 512, "eta": 0.05, "nr_iters": 14, "penalty": 0.03}
    points = {
        "cdmf": [once_warm(**settings) for settings in (*OURS.values(), longer)],
        "LIBMF": [libmf.run(**settings) for settings in (*BEST.values(), largest)],
        "cmfrec": [
            cmfrec_run(k=k, niter=n, lambda_=0.05) for k, n in ((24, 5), (48, 10), (96, 10))
        ],
    }
    figure, axes = plt.subplots(figsize=(6.4, 3.6), layout="constrained")
    for tool, measured in points.items():
        axes.plot(*zip(*measured, strict=True), "o-", label=tool)
        show(tool, [{"seconds": seconds, "RMSE": error} for seconds, error in measured])
    axes.set(xscale="log", xlabel=f"Seconds to train, on {THREADS} threads", ylabel="Test RMSE")
    axes.set_xticks([1, 2, 5, 10, 20], ["1", "2", "5", "10", "20"])
    axes.legend(title="MovieLens 10M", frameon=False)
    axes.spines[["top", "right"]].set_visible(False)
    figure.savefig(Path(__file__).parent.parent / "docs" / "speed.png", dpi=120)


if __name__ == "__main__":
    parts = {part.__name__: part for part in (fit, kernel, command, curve)}
    rows = split(load("ml-10m"))
    for name in sys.argv[1:] or ["fit", "kernel", "command"]:
        parts[name](*rows)
