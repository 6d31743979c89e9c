import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import adjusted_rand_score

import cdmf
from cdmf.data.ratings import with_values


def fit(ratings, **settings):
    return cdmf.CDMF(epochs=1, **settings).fit(ratings)


@pytest.mark.parametrize("seed", range(3))
def test_four_planted_groups_are_found(seed):
    ratings, _, groups = cdmf.sample()
    found = fit(ratings, communities=4, seed=seed).communities_.merge(groups)
    assert adjusted_rand_score(found["taste"], found["community"]) >= 0.9


def test_users_outside_the_network_are_placed_as_well():
    ratings, _, groups = cdmf.sample()
    found = fit(ratings, communities=4, network_users=200).communities_.merge(groups)
    outside = found[found["group"].isna()]
    assert len(outside) == 1000
    assert adjusted_rand_score(outside["taste"], outside["community"]) >= 0.9


def test_communities_are_numbered_from_the_largest(small_model):
    sizes = np.bincount(small_model.fitted_.partition.community)
    assert len(sizes) == 8 and sizes.min() > 0 and (np.diff(sizes) <= 0).all()


def test_known_users_ratings_are_placed_in_their_own_community(small_model):
    fitted = small_model.fitted_
    matrix = fitted.ratings.matrix
    placed = fitted.partition.place(with_values(matrix, fitted.standard.scores(matrix.data)))
    assert np.array_equal(placed[:-1], fitted.partition.community)


def test_threads_do_not_change_the_partition(small):
    one, three = (fit(small.ratings, threads=threads).fitted_.partition for threads in (1, 3))
    assert np.array_equal(one.community, three.community)
    assert one.centres.tobytes() == three.centres.tobytes()


def test_without_reassignment_louvains_groups_stay_whole(small):
    found = fit(small.ratings, communities=3, reassign=False).communities_
    assert found["community"].nunique() == 3
    assert (found.groupby("group")["community"].nunique() == 1).all()


@pytest.mark.parametrize("count", [1, 2, 12])
def test_no_community_is_empty_even_where_nobody_has_a_taste(count):
    ratings = pd.DataFrame({"user": np.arange(36) // 3, "item": np.arange(36) % 3, "rating": 5})
    assert fit(ratings, communities=count).communities_["community"].nunique() == count
