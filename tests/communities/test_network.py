import networkx as nx
import numpy as np
import pytest
import scipy.sparse as sp

from cdmf.communities.louvain import louvain_groups, tree_graph
from cdmf.communities.similarity import user_network
from cdmf.communities.spanning_tree import spanning_tree


def sparse(dense):
    """NaN is 'not rated'."""
    rows, columns = np.nonzero(~np.isnan(dense))
    return sp.csr_array((dense[rows, columns].astype("f"), (rows, columns)), shape=dense.shape)


def random_ratings(seed, users=40, items=30):
    rng = np.random.default_rng(seed)
    return np.where(rng.random((users, items)) < 0.4, rng.normal(size=(users, items)), np.nan)


def slow_correlations(dense, shrinkage):
    centred = dense - np.nanmean(dense, axis=1, keepdims=True)
    result = np.zeros((len(dense), len(dense)))
    for u, v in np.ndindex(result.shape):
        both = ~np.isnan(dense[u] + dense[v])
        if u != v and both.any():
            x, y, n = centred[u, both], centred[v, both], both.sum()
            result[u, v] = x @ y / np.sqrt((x @ x) * (y @ y)) * n / (n + shrinkage)
    return result


def correlations(dense, form, item_biases=0.0):
    network = user_network(sparse(dense), np.full(dense.shape[1], item_biases, "f"), form)
    return np.array([network.similarities(user) for user in range(len(dense))])


@pytest.mark.parametrize("seed", range(3))
def test_correlations_follow_the_formula(seed):
    dense, biases = random_ratings(seed), np.linspace(-1, 1, 30)
    raw, centred = correlations(dense, "raw", biases), correlations(dense, "centred", biases)
    np.testing.assert_allclose(raw, slow_correlations(dense, 0), atol=1e-4)
    np.testing.assert_allclose(centred, slow_correlations(dense - biases, 50), atol=1e-4)


def test_two_users_who_share_three_of_six_items():
    dense = np.array([[5, 3, 4, 4, np.nan, np.nan], [3, 1, 2, np.nan, 5, 4]])
    # About the means 4 and 3, the shared ratings are (1, -1, 0) and (0, -2, -1).
    assert correlations(dense, "raw")[0, 1] == pytest.approx(2 / np.sqrt(2 * 5))


def test_a_wide_overlap_beats_a_perfect_narrow_one():
    rng = np.random.default_rng(0)
    own, narrow = np.resize([1.0, -1.0], 50), np.full(50, np.nan)
    narrow[:2] = own[:2]
    dense = np.array([own, narrow, 0.9 * own + 0.43 * rng.normal(size=50)])
    raw, centred = correlations(dense, "raw")[0], correlations(dense, "centred")[0]
    assert raw[1] > raw[2] > 0.85
    assert centred[2] > centred[1]


def test_a_user_who_rates_everything_alike_has_no_ties():
    dense = random_ratings(0)
    dense[0] = 3.3
    result = correlations(dense, "raw")
    assert np.isfinite(result).all() and not result[0].any() and not result[:, 0].any()


@pytest.mark.parametrize("seed", range(3))
def test_the_tree_keeps_the_strongest_positive_ties(seed):
    dense = np.full((40, 60), np.nan)  # two groups that share no item
    dense[:20, :30], dense[20:, 30:] = random_ratings(seed, 20), random_ratings(seed + 9, 20)
    parents, weights = spanning_tree(user_network(sparse(dense), np.zeros(60, "f"), "centred"))
    expected = nx.maximum_spanning_tree(nx.Graph(slow_correlations(dense, 50).clip(0)))
    found = tree_graph(parents, weights)
    assert set(map(frozenset, found.edges)) == set(map(frozenset, expected.edges))
    assert np.sum(parents < 0) == 2


def test_louvain_cuts_the_weak_edge():
    parents, weights = np.array([-1, 0, 0, 0, 3, 3]), np.array([0, 1, 1, 0.01, 1, 1])
    groups = louvain_groups(parents, weights, seed=0)
    assert len(set(groups[:3])) == len(set(groups[3:])) == 1 and groups[0] != groups[3]
