import itertools

import numpy as np
import pandas as pd
import pytest
import scipy.sparse as sp

import cdmf
from benchmarks.common import model_rmse, split
from cdmf.settings import Settings
from cdmf.solvers.qgscd import learner as learner_module
from cdmf.solvers.qgscd.coordinates import Cells, draw
from cdmf.solvers.qgscd.descent import Descent, Solo
from cdmf.solvers.qgscd.kernels import divide_by_weights, weighted_squares
from cdmf.solvers.qgscd.learner import QgscdLearner, Table


def paper(**changes):
    return Settings(preset="paper-qgscd", **changes).with_preset()


def cells_of(matrix, penalty, centre=0.0):
    rows, columns = (axis.astype(np.uint32) for axis in np.nonzero(matrix))
    terms = matrix[rows, columns], centre, penalty, 0
    return Cells(rows, columns, *(np.full(len(rows), term, np.float32) for term in terms))


def solo(ratings, p, q, settings, batch=10**6):
    cells = cells_of(p, settings.penalty), cells_of(q, settings.penalty)
    scores = sp.csr_array(ratings.astype(np.float32))
    return Solo(
        lambda: Descent(settings, cells[1], batch),
        lambda threads: QgscdLearner(0, settings, scores, cells, q.shape[1], batch, threads),
        threads=2,
    )


def loss(ratings, p, q, penalty):
    errors = (ratings - p @ q.T) * (ratings != 0)
    return (np.sum(errors**2) + penalty * (np.sum(p**2) + np.sum(q**2))) / 2


def random_problem(seed, tags=5):
    rng = np.random.default_rng(seed)
    ratings = rng.integers(1, 6, (9, 12)) * (rng.random((9, 12)) < 0.5)
    return ratings, rng.random((9, tags)), rng.random((12, tags)) * (rng.random((12, tags)) < 0.5)


def predictor(model):
    return model.fitted_.parts[0].predictor


def test_the_worked_example():
    ratings = np.array([[5, 3, 0, 1], [4, 0, 0, 1], [1, 1, 0, 5]])
    p = np.array([[0.1, 0.3], [0.2, 0.1], [0.3, 0.2]])
    q = np.array([[0.4, 0.1], [0.2, 0.3], [0.3, 0.2], [0.1, 0.2]])
    worker = solo(ratings, p, q, paper())
    worker.advance(range(1))
    assert worker.history(0) == pytest.approx([38.15525], abs=1e-5)


@pytest.mark.parametrize("tags", [5, 20])
def test_gradients_match_finite_differences(tags, monkeypatch):
    monkeypatch.setattr(learner_module, "_SPAN_RATINGS", 10)
    ratings, p, q = random_problem(tags, tags)
    worker = solo(ratings, p, q, paper(step=0.0, penalty=0.7, tolerance=0.0))
    worker.advance(range(2))

    def slope(matrix, cell):
        ends = []
        for shift in (1e-5, -2e-5):
            matrix[cell] += shift
            ends.append(loss(ratings, p, q, 0.7))
        matrix[cell] += 1e-5
        return (ends[0] - ends[1]) / 2e-5

    for matrix, found in ((p, worker.learner.coordinates), (q, worker.descent.items)):
        expected = [slope(matrix, tuple(cell)) for cell in np.argwhere(matrix)]
        np.testing.assert_allclose(found.gradient(), expected, rtol=1e-4, atol=1e-4)


@pytest.mark.parametrize("tags", [5, 20])
def test_curvatures_equal_the_dense_sums(tags):
    ratings, p, q = random_problem(tags, tags)
    scores, terms = sp.csr_array(ratings.astype(np.float32)), np.count_nonzero(q, axis=1)
    users = Table(scores, cells_of(p, 0), tags, np.ones(len(p)), threads=1)
    items = Table(scores.T.tocsr(), cells_of(q, 0), tags, terms, threads=1)
    weights = (ratings != 0) * terms
    for own, other, expected in (
        (users, items, (weights @ q**2)[p != 0]),
        (items, users, (weights.T @ p**2)[q != 0]),
    ):
        slopes = np.empty((2, len(expected)), np.float32)
        own.differentiate(other, slopes)
        np.testing.assert_allclose(slopes[1], expected, rtol=1e-5)


def test_the_penalty_is_about_each_cells_centre():
    values, centres, weights = np.random.default_rng(0).random((3, 50), np.float32)
    expected = weights @ (values - centres) ** 2
    assert weighted_squares(values, centres, weights) == pytest.approx(expected, rel=1e-5)


def test_whole_batches_follow_the_papers_update():
    ratings, p, q = random_problem(1)
    p *= 8  # far too high, so that some cells are pushed below 0
    worker = solo(ratings, p, q, paper(step=0.02, momentum=0.9))
    worker.advance(range(12))
    velocities, free, expected = [0, 0], q != 0, [loss(ratings, p, q, 1)]
    for side in [0, 1] * 6:
        errors = (p @ q.T - ratings) * (ratings != 0)
        gradient = (errors.T @ p + q) * free if side else errors @ q + p
        velocities[side] = 0.9 * velocities[side] + 0.02 * gradient
        (p, q)[side][...] = np.maximum((p, q)[side] - velocities[side], 0)
        expected.append(loss(ratings, p, q, 1))
    assert (p == 0).any()  # so the floor was tested
    np.testing.assert_allclose(worker.history(12), expected, rtol=1e-4)
    np.testing.assert_allclose(worker.item_rows()[:, :5], q, atol=1e-4)


def test_only_a_batch_moves():
    ratings, p, q = random_problem(2)
    worker = solo(ratings, p, q, paper(step=0.001), batch=3)
    worker.advance(range(2))
    assert np.sum(worker.user_rows()[:, :5] != p.astype("f")) == 3
    assert np.sum(worker.item_rows()[:, :5] != q.astype("f")) == 3


@pytest.mark.parametrize("alpha", [0, 0.5, 1, 1.7, 2.5, 3, 7.5, 8])
def test_weights(alpha):
    gradient, times = np.float32([0, -0.3, 1, 2.5, -40]), np.ones(5, np.float32)
    divide_by_weights(times, gradient, float(alpha), 0.01)
    np.testing.assert_allclose(1 / times, np.abs(gradient.astype(float)) ** alpha + 0.01, rtol=1e-5)


@pytest.mark.parametrize(("alpha", "size"), [(0.0, 2), (1.0, 1), (2.5, 2), (1.3, 3)])
def test_batches_are_drawn_as_the_formula_says(alpha, size):
    gradient, rng, draws = np.float32([0, 0.5, -1, 1.5, -2]), np.random.default_rng(0), 6000
    weights = np.abs(gradient) ** alpha + 0.2
    expected = np.zeros(5)
    for order in map(list, itertools.permutations(range(5), size)):
        left = weights.sum() - np.cumsum(weights[order]) + weights[order]
        expected[order] += np.prod(weights[order] / left)
    batches = [draw(gradient, size, alpha, 0.2, rng) for _ in range(draws)]
    assert all(len(set(batch)) == size for batch in batches)
    found = np.bincount(np.concatenate(batches), minlength=5) / draws
    assert (np.abs(found - expected) < 4 * np.sqrt(expected * (1 - expected) / draws)).all()


@pytest.mark.parametrize("communities", [1, 3])
@pytest.mark.parametrize("plain", [False, True])
def test_q_keeps_its_zeros_and_its_sign(small, plain, communities):
    model = cdmf.CDMF("qgscd", plain=plain, epochs=80, clip=False, communities=communities)
    learned = predictor(model.fit(small.ratings, small.items))
    tags = model.fitted_.catalogue.tags.toarray()
    assert not learned.item_factors[tags == 0].any()
    assert learned.item_factors.min() >= 0
    assert (learned.user_factors.min() >= 0) == plain
    assert len(np.unique(learned.item_factors)) > 50
    assert model.fitted_.history[-1] == pytest.approx(model_rmse(model, small.ratings), rel=1e-4)


@pytest.mark.parametrize("communities", [1, 3])
def test_stops_at_the_first_two_small_changes(small, communities, tmp_path):
    def fit(tolerance):
        settings = {"communities": communities, "tolerance": tolerance, "epochs": 450}
        return cdmf.CDMF(preset="paper-qgscd", **settings).fit(small.ratings, small.items)

    whole = predictor(fit(0.0)).losses
    assert len(whole) == 451
    changes = np.abs(np.diff(whole))
    larger = np.maximum(changes[:-1], changes[1:])
    tolerance = larger[:230].min() * 1.001
    expected = np.flatnonzero(larger < tolerance)[0] + 2
    fit(tolerance).save(tmp_path / "model")
    stopped = cdmf.load(tmp_path / "model")
    assert len(stopped.fitted_.history) == expected
    np.testing.assert_array_equal(predictor(stopped).losses, whole[: expected + 1])


def test_scaled_steps_never_raise_the_loss(small):
    model = cdmf.CDMF("qgscd", momentum=0.0, batch=10**6, penalty=0.01)
    losses = predictor(model.fit(small.ratings, small.items)).losses
    assert (np.diff(losses) < 0).all()


def test_sharing_q_equals_one_community(small):
    one, four = (
        cdmf.CDMF("qgscd", communities=count, batch=10**6, epochs=30).fit(
            small.ratings, small.items
        )
        for count in (1, 4)
    )
    np.testing.assert_allclose(predictor(four).losses, predictor(one).losses, rtol=1e-5)


@pytest.mark.parametrize("plain", [False, True])
def test_items_without_tags_or_without_ratings(small, plain):
    untagged = small.items["item"].iloc[0]
    twin = small.items.iloc[[1]].assign(item=-1)
    items = pd.concat([small.items.iloc[1:], twin])
    model = cdmf.CDMF("qgscd", plain=plain, epochs=300, tolerance=0.0).fit(small.ratings, items)
    theirs = small.ratings[small.ratings["item"] == untagged]
    mean = small.ratings["rating"].mean()
    assert model_rmse(model, theirs) <= np.sqrt(np.mean((theirs["rating"] - mean) ** 2)) + 1e-4
    users = small.ratings["user"].unique()
    assert np.std(model.predict(users, -1) - model.predict(users, "unknown")) > 0.05


@pytest.mark.parametrize("isolated", [False, True])
def test_says_that_it_needs_tags(small, isolated):
    with pytest.raises(cdmf.InputError, match="--items"):
        cdmf.CDMF("qgscd", isolated=isolated).fit(small.ratings)


def test_the_published_errors(real_data):
    folder = real_data / "ml-latest-small"
    train, test = split(cdmf.read_ratings(folder / "ratings.csv"))
    model = cdmf.CDMF(preset="paper-qgscd").fit(train, folder / "movies.csv")
    assert model_rmse(model, train) == pytest.approx(0.7100, abs=0.01)
    assert model_rmse(model, test) == pytest.approx(0.9372, abs=0.015)
    one, eight = (
        model_rmse(cdmf.CDMF("qgscd", communities=count).fit(train, folder / "movies.csv"), test)
        for count in (1, 8)
    )
    assert one <= 0.87
    assert eight == pytest.approx(one, abs=0.01)
