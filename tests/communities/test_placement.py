import numpy as np
import pytest
import scipy.sparse as sp

from cdmf.communities import taste
from cdmf.communities.placement import centres, merged, nearest, settled
from cdmf.communities.similarity import centred
from cdmf.communities.taste import taste_basis, tastes, unit_rows


def random_tastes(rng, users, rank):
    return unit_rows(rng.standard_normal((users, rank), np.float32))


def slowly_settled(points, current):
    labels = None
    while True:
        previous, labels = labels, (points @ current.T).argmax(1)
        if np.array_equal(previous, labels):
            return current
        current = unit_rows(np.array([points[labels == k].sum(0) for k in range(len(current))]))


@pytest.mark.parametrize(("users", "rank", "count"), [(1, 4, 1), (256, 4, 8), (777, 19, 40)])
def test_nearest_is_the_best_correlation(users, rank, count):
    rng = np.random.default_rng(users)
    points, middle = random_tastes(rng, users, rank), random_tastes(rng, count, rank)
    assert np.array_equal(nearest(points, middle), (points @ middle.T).argmax(1))


@pytest.mark.parametrize("seed", range(4))
def test_settling_matches_the_obvious_loop_and_keeps_the_tightest(seed):
    points = random_tastes(np.random.default_rng(seed), 300, 4)
    starts = [points[first : first + 5] for first in (0, 5, 10)]
    ends = [slowly_settled(points, start) for start in starts]
    tightest = max(ends, key=lambda end: (points @ end.T).max(1).sum())
    np.testing.assert_allclose(settled(points, starts[:1]), ends[0], atol=1e-5)
    np.testing.assert_allclose(settled(points, starts, threads=2), tightest, atol=1e-5)


def test_a_centre_that_nobody_joins_stays_put():
    points = np.array([[1, 0], [0.8, 0.6]], np.float32)
    assert settled(points, [np.array([[1, 0], [-1, 0]])])[1].tolist() == [-1, 0]


def test_the_smallest_group_joins_its_most_similar():
    points = np.array([[1, 0]] * 3 + [[0, 1]] * 3 + [[0.6, 0.8]], np.float32)
    labels = merged(points, np.array([0, 0, 0, 1, 1, 1, 2]), 2)
    assert labels.tolist() == [0, 0, 0, 1, 1, 1, 1]
    np.testing.assert_allclose(centres(points, labels, 2)[0], [1, 0])


@pytest.mark.parametrize("count", [1, 3, 6, 20])
def test_merging_gives_exactly_the_count_asked_for(count):
    points = random_tastes(np.random.default_rng(0), 20, 4)
    assert set(merged(points, np.arange(20) % 6, count)) == set(range(count))


@pytest.mark.parametrize("rank", [4, 24])
def test_tastes_are_centred_ratings_projected(rank, monkeypatch):
    monkeypatch.setattr(taste, "_USERS_A_TASK", 7)
    rng = np.random.default_rng(rank)
    scores = sp.random_array((60, 30), density=0.1, dtype=np.float32, rng=rng).tocsr()
    biases, basis = rng.random(30, np.float32), rng.standard_normal((30, rank), np.float32)
    found = tastes(scores, biases, basis, threads=2)
    expected, tasteless = unit_rows(centred(scores, biases) @ basis), np.diff(scores.indptr) < 2
    np.testing.assert_allclose(found[~tasteless], expected[~tasteless], atol=1e-4)
    assert tasteless.any() and not found[tasteless].any()


def test_a_basis_from_some_users_separates_them_all(monkeypatch):
    monkeypatch.setattr(taste, "_MOST_RATINGS", 3000)
    rng = np.random.default_rng(0)
    side, biases = rng.choice([-1, 1], 400), np.zeros(30, np.float32)
    dense = np.outer(side, rng.normal(size=30)) + rng.normal(0, 0.3, (400, 30))
    scores = sp.csr_array(dense.astype(np.float32))
    along = tastes(scores, biases, taste_basis(scores, biases, 4, rng, 1))[:, 0]
    assert abs(np.sign(along) @ side) == 400
