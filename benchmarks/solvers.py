"""The papers' solvers: QG-SCD against the paper's dense form, and the baselines against Surprise.

    python -m benchmarks.solvers [dense|alphas|qgscd|accuracy|bias|svdpp|user-knn|item-knn]...

`user-knn-shrunk` and `item-knn-shrunk` give Surprise its slower `pearson_baseline` similarity.
Surprise is not one of cdmf's dependencies: pip install scikit-surprise.
"""

import sys
from functools import partial

import numpy as np

import cdmf
from benchmarks.common import data_folder, load, model_rmse, rmse, show, split, timed
from cdmf.evaluation.papers.qgscd_paper import PUBLISHED

ITEM_FILES = {"ml-latest-small": "movies.csv", "ml-1m": "movies.dat", "anime": "anime_info.dat"}
DENSE_ITERATIONS = 40  # every pair of them costs the same, and 9,000 would take several minutes


def tagged(name):
    return *split(load(name)), cdmf.read_items(data_folder() / name / ITEM_FILES[name])


def dense_qgscd(ratings, q, iterations, alpha=2.5, batch=500):
    """The paper's form: the loss and each gradient from a users x items array."""
    rng, rated = np.random.default_rng(0), ratings > 0
    p = rng.random((len(ratings), q.shape[1]))
    sides = [(x.reshape(-1), np.zeros(x.size), np.flatnonzero(x)) for x in (p, q)]
    losses = []
    for iteration in range(iterations):
        squares = np.sum(((ratings - p @ q.T) * rated) ** 2) + np.sum(p**2) + np.sum(q**2)
        losses.append(squares / 2)
        errors = (p @ q.T - ratings) * rated
        gradient = (errors.T @ p + q if iteration % 2 else errors @ q + p).reshape(-1)
        values, velocity, free = sides[iteration % 2]
        weights = np.abs(gradient[free]) ** alpha + 1e-8
        chosen = rng.choice(free, batch, replace=False, p=weights / weights.sum())
        velocity[chosen] = 0.99 * velocity[chosen] + 5e-5 * gradient[chosen]
        values[chosen] = np.maximum(values[chosen] - velocity[chosen], 0)
    return losses


def dense():
    train, _, items = tagged("ml-latest-small")
    cdmf.CDMF(preset="paper-qgscd", epochs=2).fit(train, items)
    ours, model = timed(lambda: cdmf.CDMF(preset="paper-qgscd").fit(train, items))
    fitted, iterations = model.fitted_, len(model.fitted_.history)
    arrays = (
        matrix.toarray().astype(float) for matrix in (fitted.ratings.matrix, fitted.catalogue.tags)
    )
    theirs, _ = timed(partial(dense_qgscd, *arrays, DENSE_ITERATIONS))
    theirs *= iterations / DENSE_ITERATIONS
    row = {"iterations": iterations, "cdmf": ours, "dense": theirs, "ratio": theirs / ours}
    show(f"QG-SCD's seconds; the dense form's are scaled from {DENSE_ITERATIONS} iterations", [row])


def alphas():
    train, test, items = tagged("ml-latest-small")
    rows = []
    for alpha, paper in PUBLISHED.drop(0.5).iterrows():
        model = cdmf.CDMF(preset="paper-qgscd", alpha=alpha).fit(train, items)
        rows.append(
            {"alpha": alpha, "iterations": len(model.fitted_.history)}
            | {"train": model_rmse(model, train), "paper's train": paper["train_rmse"]}
            | {"test": model_rmse(model, test), "paper's test": paper["rmse"]}
        )
    show("QG-SCD's RMSE with the paper's preset, ml-latest-small", rows)


def qgscd():
    rows = []
    for name in ITEM_FILES:
        train, test, items = tagged(name)
        biases = model_rmse(cdmf.CDMF("bias").fit(train), test)
        for communities in (1, 8):
            model = cdmf.CDMF("qgscd", communities=communities)
            seconds, _ = timed(partial(model.fit, train, items))
            losses = model.fitted_.parts[0].predictor.losses
            last = (losses[-11] - losses[-1]) / (losses[0] - losses[-1])
            rows.append(
                {"data": name, "communities": communities, "rmse": model_rmse(model, test)}
                | {"bias": biases, "share of the fall in the last 10": last, "seconds": seconds}
            )
    show("QG-SCD with its defaults", rows)


def accuracy():
    rows = []
    for name in ("ml-100k", "ml-1m"):
        train, test = split(load(name))
        solvers = ("pmf", "svdpp", "user-knn", "item-knn", "bias")
        errors = {solver: model_rmse(cdmf.CDMF(solver).fit(train), test) for solver in solvers}
        rows.append({"data": name} | errors)
    show("Test RMSE with default settings", rows)


def against_surprise(solver, measure="pearson"):
    """Both start from DataFrames. Surprise's time is also given without building its Trainset."""
    import surprise

    similarity = {"name": measure, "user_based": solver == "user-knn"}
    peer = {
        "bias": partial(surprise.BaselineOnly, verbose=False),
        "svdpp": partial(surprise.SVDpp, random_state=0, cache_ratings=True),
    }.get(solver, partial(surprise.KNNWithMeans, sim_options=similarity, verbose=False))
    name = "ml-100k" if solver == "svdpp" else "ml-1m"
    train, test = split(load(name))
    model_rmse(cdmf.CDMF(solver).fit(train[:5000]), test[:10])
    ours, error = timed(lambda: model_rmse(cdmf.CDMF(solver).fit(train), test))
    reader = surprise.Reader(rating_scale=(1, 5))
    building, rows = timed(
        lambda: surprise.Dataset.load_from_df(train, reader).build_full_trainset()
    )
    asked = list(test.itertuples(index=False, name=None))
    theirs, answers = timed(lambda: peer().fit(rows).test(asked))
    peer_error = rmse([answer.est for answer in answers], test["rating"])
    row = (
        {"rmse": error, "Surprise's rmse": peer_error, "seconds": ours}
        | {"Surprise's": building + theirs, "ratio": (building + theirs) / ours}
        | {"ratio without Trainset": theirs / ours}
    )
    show(f"{solver}: fit and predict on {name}", [row])


PARTS = {part.__name__: part for part in (dense, alphas, qgscd, accuracy)} | {
    solver: partial(against_surprise, solver)
    for solver in ("bias", "svdpp", "user-knn", "item-knn")
}
PARTS |= {
    f"{solver}-shrunk": partial(against_surprise, solver, "pearson_baseline")
    for solver in ("user-knn", "item-knn")
}

if __name__ == "__main__":
    for name in sys.argv[1:] or PARTS:
        PARTS[name]()
