import numpy as np
import pandas as pd
import pytest

from cdmf.data.biases import fit_biases, justified_pulls, residuals
from cdmf.data.ratings import Ratings, with_values
from cdmf.data.scale import Scale


def random_table(seed, rows=400):
    rng = np.random.default_rng(seed)
    columns = {"user": 25, "item": 18, "rating": 5, "timestamp": 4}
    return pd.DataFrame({name: rng.integers(top, size=rows) for name, top in columns.items()})


@pytest.mark.parametrize("seed", range(5))
@pytest.mark.parametrize("dated", [False, True])
def test_the_latest_of_a_repeated_pair_counts(seed, dated, caplog):
    table = random_table(seed) if dated else random_table(seed).drop(columns="timestamp")
    in_time = table.sort_values("timestamp", kind="stable") if dated else table
    expected = in_time.drop_duplicates(["user", "item"], keep="last").sort_values(["user", "item"])
    ratings = Ratings.from_table(table)
    np.testing.assert_array_equal(ratings.table(), expected)
    assert f"{len(table) - len(expected)} rating(s) repeat" in caplog.text
    assert ratings.item_counts.tolist() == [*expected["item"].value_counts().sort_index(), 0]


def test_positions_find_every_pair_and_no_other():
    ratings = Ratings.from_table(random_table(0))
    expected = np.full(ratings.matrix.shape, -1)
    expected[ratings.user_codes(), ratings.matrix.indices] = np.arange(len(ratings))
    users, items = np.indices(expected.shape, np.int32).reshape(2, -1)
    np.testing.assert_array_equal(ratings.positions(users, items), expected.ravel())


def test_a_subset_has_no_trace_of_the_other_rows():
    ratings = Ratings.from_table(random_table(1))
    keep = (ratings.user_codes() != 3) & (ratings.matrix.indices != 5)
    subset, direct = ratings.subset(keep), Ratings.from_table(ratings.table(keep))
    assert subset.users.ids.equals(direct.users.ids) and subset.items.ids.equals(direct.items.ids)
    pd.testing.assert_frame_equal(subset.table(), direct.table())


def standard_scores(ratings):
    return with_values(ratings.matrix, Scale.of(ratings.matrix.data).scores(ratings.matrix.data))


def test_biases_are_shrunk_mean_residuals():
    ratings = Ratings.from_table(random_table(2))
    scores = standard_scores(ratings)
    table = ratings.table().assign(rating=scores.data)
    for side in ("item", "user"):
        groups = table.groupby(side)["rating"]
        table["rating"] -= groups.transform("sum") / (groups.transform("size") + 4)
    np.testing.assert_allclose(residuals(scores, fit_biases(scores)), table["rating"], atol=1e-5)


def test_biases_are_pulled_harder_where_they_are_noise(small):
    def pulls(table):
        ratings = Ratings.from_table(table)
        scores = standard_scores(ratings)
        counts = ratings.user_counts, ratings.item_counts
        return justified_pulls(scores, fit_biases(scores), counts)

    shuffled = np.random.default_rng(0).permutation(small.ratings["rating"])
    assert max(pulls(small.ratings)) < 20
    assert min(pulls(small.ratings.assign(rating=shuffled))) > 40
