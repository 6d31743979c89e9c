import numpy as np
import pandas as pd
import pytest
import scipy.sparse as sp

import cdmf
from benchmarks.common import model_rmse, split
from cdmf.settings import Settings
from cdmf.solvers.baselines.kernels import svdpp_sweep
from cdmf.solvers.baselines.svdpp import SvdppLearner
from cdmf.vectors import width_of


def random_grid(seed, shape=(25, 18)):
    """Ratings without ties, and NaN where there is none."""
    rng = np.random.default_rng(seed)
    return np.where(rng.random(shape) < 0.6, rng.uniform(1, 5, shape), np.nan)


def as_ratings(grid):
    users, items = np.nonzero(~np.isnan(grid))
    return pd.DataFrame({"user": users, "item": items, "rating": grid[users, items]})


def all_predictions(model, shape):
    return model.predict(*np.indices(shape).reshape(2, -1)).reshape(shape)


def plain_neighbours(grid, most, similarity, shrinkage):
    means = np.nanmean(grid, axis=1)
    compared = grid - means[:, None] if similarity == "pearson" else grid

    def alike(one, other):
        shared = ~np.isnan(grid[one] + grid[other])
        x, y, count = compared[one, shared], compared[other, shared], shared.sum()
        return x @ y / np.sqrt((x @ x) * (y @ y)) * count / (count + shrinkage) if count else 0

    result = np.empty_like(grid)
    for row, column in np.ndindex(grid.shape):
        raters = [other for other in np.flatnonzero(~np.isnan(grid[:, column])) if other != row]
        nearest = sorted(((alike(row, other), other) for other in raters), reverse=True)[:most]
        votes = [(w, grid[other, column] - means[other]) for w, other in nearest if w > 0]
        offset = sum(w * vote for w, vote in votes) / sum(w for w, _ in votes) if votes else 0
        result[row, column] = means[row] + offset
    return result


@pytest.mark.parametrize("solver", ["user-knn", "item-knn"])
@pytest.mark.parametrize(
    ("most", "similarity", "shrinkage"),
    [(1, "pearson", 5), (4, "pearson", 0), (40, "pearson", 10), (5, "cosine", 0)],
)
def test_neighbours_equal_the_formula(solver, most, similarity, shrinkage):
    grid, turn = random_grid(most), np.transpose if solver == "item-knn" else np.asarray
    model = cdmf.CDMF(
        solver, neighbours=most, similarity=similarity, shrinkage=shrinkage, clip=False
    ).fit(as_ratings(grid))
    expected = turn(plain_neighbours(turn(grid), most, similarity, shrinkage))
    np.testing.assert_allclose(all_predictions(model, grid.shape), expected, atol=1e-4)
    training = np.sqrt(np.nanmean((expected - grid) ** 2))
    assert model.fitted_.history == pytest.approx([training], abs=1e-4)


def test_neighbours_need_no_users_by_users_array():
    users = np.repeat(np.arange(150_000), 2)  # as float32, that array would take 84 GiB
    rng = np.random.default_rng(0)
    items = rng.integers(500, size=len(users)) * 2 + np.arange(len(users)) % 2
    ratings = pd.DataFrame({"user": users, "item": items, "rating": rng.integers(1, 6, len(users))})
    model = cdmf.CDMF("user-knn", network_users=100).fit(ratings)
    assert np.isfinite(model.predict(users[:50], items[50:100])).all()


def test_biases_solve_the_ridge_regression():
    grid = random_grid(0)
    ratings = as_ratings(grid)
    model = cdmf.CDMF("bias", penalty=3.0, epochs=60).fit(ratings)
    design = np.hstack([np.eye(25)[ratings["user"]], np.eye(18)[ratings["item"]]])
    mean = ratings["rating"].mean()
    best = np.linalg.solve(
        design.T @ design + 3 * np.eye(43), design.T @ (ratings["rating"] - mean)
    )
    expected = mean + best[:25, None] + best[25:]
    np.testing.assert_allclose(all_predictions(model, grid.shape), expected, atol=1e-4)


@pytest.mark.parametrize("rank", [3, 20])
def test_svdpp_equals_moving_every_y_at_every_rating(rank):
    scores = sp.csr_array(np.nan_to_num(random_grid(rank) - 3).astype(np.float32))
    learner = SvdppLearner(Settings(rank=rank), scores, 1)
    p, q, y, user_biases, item_biases = expected = [x.astype(float) for x in learner.model]
    order, step, penalty, squared = np.random.default_rng(0).permutation(25), 0.05, 0.1, 0
    for user in order:
        items = learner.rated.items[scores.indptr[user] : scores.indptr[user + 1]]
        assert sorted(items) == list(scores[[user]].indices)
        for item in items:
            share, q_before = len(items) ** -0.5, q[item].copy()
            taste = p[user] + share * y[items].sum(axis=0)
            error = scores[user, item] - user_biases[user] - item_biases[item] - q[item] @ taste
            squared += error**2
            user_biases[user] += step * (error - penalty * user_biases[user])
            item_biases[item] += step * (error - penalty * item_biases[item])
            q[item] += step * (error * taste - penalty * q[item])
            p[user] += step * (error * q_before - penalty * p[user])
            y[items] += step * (error * share * q_before - penalty * y[items])
    width = width_of(learner.model.users)
    found = svdpp_sweep(learner.rated, order, learner.model, step, penalty, width)
    assert found == pytest.approx(squared, rel=1e-5)
    for ours, oracle in zip(learner.model, expected, strict=True):
        np.testing.assert_allclose(ours, oracle, atol=1e-5)
    rated = scores.toarray() != 0
    tastes = p + rated @ y / np.sqrt(rated.sum(axis=1))[:, None]
    np.testing.assert_allclose(learner.finish().user_factors, tastes[:, :rank], atol=1e-5)


@pytest.mark.parametrize(
    ("solver", "limit"),
    [("svdpp", 0.925), ("pmf", 0.95), ("bias", 0.95), ("user-knn", 0.96), ("item-knn", 0.96)],
)
def test_default_accuracy_on_ml_100k(real_data, solver, limit):
    train, test = split(cdmf.read_ratings(real_data / "ml-100k" / "u.data"))
    assert model_rmse(cdmf.CDMF(solver).fit(train), test) <= limit
