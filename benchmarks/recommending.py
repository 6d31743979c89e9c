"""Lists, fold-in and update: their quality, and their speed beside implicit's ALS.

    python -m benchmarks.recommending [quality] [folding] [update] [speed]

The peer is not a dependency of cdmf: pip install implicit.
"""

import itertools
import sys
import warnings

import numpy as np
import scipy.sparse as sp
from threadpoolctl import threadpool_limits

import cdmf
from benchmarks.common import load, median_seconds, model_rmse, show, split, timed
from cdmf.data.ratings import Ratings
from cdmf.threads import available_threads

N, LIKED = 10, 4
# Rank, confidence and penalty. A rating's confidence is that times (rating / mean rating) ** 2.
ALS_GRID = list(itertools.product((32, 64), (1.5, 3), (20, 60)))


def who_rated_what(ratings):
    matrix = ratings.matrix[:-1, :-1]
    weights = (matrix.data / matrix.data.mean()).astype("f") ** 2
    return sp.csr_matrix((weights, matrix.indices, matrix.indptr), matrix.shape)


def fit_als(rated, rank, confidence, penalty, iterations=12):
    from implicit.cpu.als import AlternatingLeastSquares

    with threadpool_limits(1, user_api="blas"):
        als = AlternatingLeastSquares(
            rank, penalty, confidence, iterations=iterations, random_state=0
        )
        als.fit(rated, show_progress=False)
    return als


def ndcg(lists, test):
    """`lists` maps each user to their items, best first."""
    discounts = 1 / np.log2(2 + np.arange(N))
    liked = test[test["rating"] >= LIKED].groupby("user")["item"].agg(set)
    gains = [
        sum(discounts[place] for place, item in enumerate(lists.get(user, [])) if item in items)
        / discounts[: len(items)].sum()
        for user, items in liked.items()
    ]
    return np.mean(gains)


def als_ndcg(train, test, setting):
    ratings = Ratings.from_table(train)
    rated = who_rated_what(ratings)
    items, _ = fit_als(rated, *setting).recommend(np.arange(rated.shape[0]), rated, N)
    return ndcg(
        dict(zip(ratings.users.ids, ratings.items.ids.to_numpy()[items], strict=True)), test
    )


def quality():
    rows = []
    for name in ("ml-100k", "ml-latest-small", "ml-1m"):
        train, test = split(load(name))
        model, inner = cdmf.CDMF().fit(train), split(train, seed=1)
        own = {
            by: ndcg(model.recommend(n=N, by=by).groupby("user")["item"].agg(list), test)
            for by in ("blend", "rating")
        }
        popularity = cdmf.evaluate(model, test, N, LIKED)["ranking"]["popularity"]["ndcg"]
        best = max(ALS_GRID, key=lambda setting: als_ndcg(*inner, setting))
        peer = {"implicit": als_ndcg(train, test, best), "its setting": best}
        rows.append({"data": name, **own, "popularity": popularity, **peer})
    show(f"nDCG@{N}; implicit is tuned on validation rows", rows)


def left_out_errors():
    train, test = split(load("ml-1m"))
    users = train["user"].unique()
    absent = np.random.default_rng(0).choice(users, len(users) // 10, replace=False)
    is_theirs, test = train["user"].isin(absent), test[test["user"].isin(absent)]
    model = cdmf.CDMF().fit(train[~is_theirs])
    return {
        "full fit": model_rmse(cdmf.CDMF().fit(train), test),
        "unknown": model_rmse(model, test),
        "fold_in": model_rmse(model.fold_in(train[is_theirs]), test),
        "update": model_rmse(model.update(train[is_theirs]), test),
    }


def folding():
    show("ML-1M: test RMSE of a tenth of the users, left out and then added", [left_out_errors()])


def update():
    train, test = split(load("ml-10m"))
    rng, users = np.random.default_rng(0), train["user"].unique()
    cases = {
        "random ratings": rng.random(len(train)) < 0.01,
        "whole users": train["user"].isin(rng.choice(users, len(users) // 100, replace=False)),
    }
    cdmf.CDMF().fit(train[:9000]).update(train[9000:9999])  # loads the kernels
    refit_seconds = median_seconds(lambda: cdmf.CDMF().fit(train))
    refit, rows = model_rmse(cdmf.CDMF().fit(train), test), []
    for case, is_new in cases.items():
        old, new = cdmf.CDMF().fit(train[~is_new]), train[is_new]
        runs = [timed(lambda: cdmf.CDMF.of(old.fitted_).update(new)) for _ in range(3)]  # noqa: B023
        seconds = np.median([spent for spent, _ in runs])
        errors = {"before": model_rmse(old, test), "after": model_rmse(runs[0][1], test)}
        times = {"seconds": seconds, "refit's": refit_seconds, "ratio": seconds / refit_seconds}
        rows.append({"new": case, **errors, "refit": refit, **times})
    show("ML-10M: update with 1% new ratings", rows)


def speed():
    table = load("ml-10m")
    fitted = cdmf.CDMF().fit(table).fitted_
    model, rated = cdmf.CDMF.of(fitted), who_rated_what(fitted.ratings)
    als, everyone = fit_als(rated, 64, 1, 10, iterations=1), np.arange(rated.shape[0])
    codes = np.random.default_rng(0).choice(everyone, 200, replace=False)
    ids = fitted.ratings.users.ids[codes].tolist()
    newcomers = [rows.assign(user=-1) for _, rows in table[table["user"].isin(ids)].groupby("user")]
    rows, pairs = [rated[code] for code in codes], table.sample(10**6, random_state=0)

    def each(function, inputs):
        return np.median([timed(lambda: function(given))[0] for given in inputs])  # noqa: B023

    def at_best(measure):
        """implicit's time at the best of its own and BLAS's thread counts."""
        times = []
        for als.num_threads, blas in itertools.product({1, available_threads()}, repeat=2):
            with threadpool_limits(blas, user_api="blas"):
                times.append(measure())
        return min(times)

    model.fold_in(newcomers[0]).recommend(-1)  # loads the kernels
    times = {
        # A fresh estimator each time, so that finding the exposure is counted.
        "all users' lists": (
            median_seconds(lambda: cdmf.CDMF.of(fitted).recommend(n=N)),
            at_best(lambda: timed(lambda: als.recommend(everyone, rated, N))[0]),
        ),
        "one list": (
            each(model.recommend, ids),
            at_best(lambda: each(lambda k: als.recommend(codes[k], rows[k], N), range(len(ids)))),
        ),
        "fold-in": (
            each(model.fold_in, newcomers),
            at_best(lambda: each(lambda row: als.recalculate_user(0, row), rows)),
        ),
        "fold-in and list": (
            each(lambda ratings: model.fold_in(ratings).recommend(-1), newcomers),
            at_best(lambda: each(lambda r: als.recommend(0, r, N, recalculate_user=True), rows)),
        ),
        "a million pairs": (
            median_seconds(lambda: model.predict(pairs["user"], pairs["item"])),
            np.nan,
        ),
    }
    show(
        "ML-10M: milliseconds",
        [
            {"task": task, "cdmf": 1e3 * own, "implicit": 1e3 * peer, "ratio": own / peer}
            for task, (own, peer) in times.items()
        ],
    )
    checked = everyone[::10]
    unlike = unlike_brute_force(model, checked)
    print(f"Lists unlike a brute-force ranking: {unlike} of {len(checked):,}")


def brute_force_scores(model, codes, by="blend"):
    """Users x items, a pair at a time; -inf where the user has rated the item."""
    fitted = model.fitted_
    matrix, items = fitted.ratings.matrix, np.arange(len(fitted.ratings.items), dtype=np.int32)
    scores = np.empty((len(codes), len(items)))
    for row, code in enumerate(codes):
        part = fitted.parts[fitted.part_number(code)]
        own = part.predictor.scores(part.rows(np.full_like(items, code)), items)
        scores[row] = fitted.scale.ratings(own, clip=False)
    if by == "blend":
        z = (scores - fitted.standard.origin) / fitted.standard.unit
        exposures = model.derived_.exposure(1).rows(matrix, codes)[:, :-1]
        scores = np.maximum(exposures, 1e-6) * np.exp(0.5 * z)
    scores[matrix[codes].tocoo().coords] = -np.inf
    return scores


def unlike_brute_force(model, codes):
    best = np.argsort(-brute_force_scores(model, codes), kind="stable")[:, :N]
    listed = model.recommend(n=N)["item"].to_numpy().reshape(-1, N)[codes]
    return np.any(model.fitted_.ratings.items.ids.to_numpy()[best] != listed, axis=1).sum()


if __name__ == "__main__":
    warnings.simplefilter("ignore", RuntimeWarning)  # implicit's advice on BLAS threads
    parts = {part.__name__: part for part in (quality, folding, update, speed)}
    for name in sys.argv[1:] or parts:
        parts[name]()
