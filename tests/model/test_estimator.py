"""Faults that users of other tools report, each as a small input with the right result."""

import tracemalloc

import numpy as np
import pandas as pd
import pytest
import scipy.sparse as sp
from threadpoolctl import threadpool_limits

import cdmf
from benchmarks.common import model_rmse, rmse, split
from cdmf.errors import DivergedError, TrainingError
from cdmf.solvers.fpsg.learner import FpsgLearner


def predictions(model, table):
    return model.predict(table["user"], table["item"])


def table_of(*rows):
    return pd.DataFrame(rows, columns=["user", "item", "rating"])


def test_a_number_and_its_spelling_are_one_id(small_model):
    assert small_model.predict([196], [7]) == small_model.predict(["196"], ["7"])
    assert small_model.predict([196], [7]) != small_model.predict([196], ["007"])


def test_the_form_and_order_of_the_input_do_not_matter(small, small_model, tmp_path):
    ratings, items = small.ratings.sample(frac=1, random_state=0), small.items[::-1]
    ratings.to_csv(tmp_path / "ratings.csv", index=False)
    forms = [
        ratings,
        ratings.astype({"user": str, "item": "category"}),
        tmp_path / "ratings.csv",
        sp.coo_array((ratings["rating"], (ratings["user"], ratings["item"]))),
    ]
    for form in forms:
        found = predictions(cdmf.CDMF().fit(form, items), ratings)
        np.testing.assert_array_equal(found, predictions(small_model, ratings))


@pytest.mark.parametrize(("times", "plus"), [(0.2, 0), (100, 0), (0.25, -0.25), (5, -15), (1, 1e6)])
def test_predictions_follow_the_rating_scale(small, small_model, times, plus):
    ratings = small.ratings.assign(rating=small.ratings["rating"] * times + plus)
    found = predictions(cdmf.CDMF().fit(ratings, small.items), ratings)
    assert rmse((found - plus) / times, predictions(small_model, ratings)) < 1e-3


@pytest.mark.parametrize("seed", range(3))
def test_a_heavy_tail_is_no_worse_than_the_mean(seed):
    ratings, rng = cdmf.sample().ratings, np.random.default_rng(seed)
    tail = np.minimum(660, 2 + 3 * rng.pareto(1, len(ratings))).round()
    train, test = split(ratings.assign(rating=np.where(rng.random(len(tail)) < 0.9, 1, tail)))
    # These ratings are pure chance, so the mean can only be matched.
    mean = rmse(train["rating"].mean(), test["rating"])
    assert model_rmse(cdmf.CDMF().fit(train), test) <= 1.002 * mean


def test_a_heavy_tail_with_a_cause_is_learned(small):
    ratings = small.ratings
    train, test = split(ratings.assign(rating=np.where(ratings["item"] % 100 == 7, 660, 1)))
    mean = rmse(train["rating"].mean(), test["rating"])
    assert model_rmse(cdmf.CDMF().fit(train), test) < 0.3 * mean


def test_zeros_are_ratings(small):
    ratings = small.ratings.assign(rating=small.ratings["rating"] * (small.ratings["user"] != 1))
    model = cdmf.CDMF().fit(ratings)
    assert model.communities_["ratings"].sum() == len(ratings)
    assert model.predict(1, small.items["item"]).mean() < 1


@pytest.mark.parametrize("preset", [None, "accurate"])
@pytest.mark.parametrize("rating", [5.0, 3.3])
def test_equal_ratings_predict_themselves(small, rating, preset):
    model = cdmf.CDMF(preset=preset, epochs=12).fit(small.ratings.assign(rating=rating))
    assert model.predict([1, -1], [1, -1]).tolist() == [rating, rating]


@pytest.mark.parametrize(
    "settings", [{}, {"isolated": True}, {"prior": "none"}, {"prior": "sampled"}]
)
def test_tiny_data_works(settings):
    assert cdmf.CDMF(**settings).fit(table_of(("a", "x", 4))).predict("a", "x") == [4]
    three = table_of(("a", "x", 1), ("b", "x", 5), ("b", "y", 4), ("c", "z", 2))
    model = cdmf.CDMF(communities=3, **settings).fit(three)
    assert sorted(model.communities_["community"]) == [0, 1, 2]
    assert np.isfinite(model.predict(["a", "new"], ["z", "new"])).all()


def test_more_communities_than_users_says_so():
    with pytest.raises(cdmf.InputError, match="too small for 4 communities: it has 2 users"):
        cdmf.CDMF(communities=4).fit(table_of(("a", "x", 1), ("b", "x", 5)))


def test_many_users_need_no_square_array():
    users, rng = 150_000, np.random.default_rng(0)
    items = (rng.integers(1000, size=(users, 1)) + np.arange(5)).ravel()
    ratings = {"user": np.repeat(range(users), 5), "item": items, "rating": items % 5}
    tracemalloc.start()
    cdmf.CDMF(rank=16, epochs=1).fit(pd.DataFrame(ratings))
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 3000 * users


def test_unknown_ids_are_finite_and_flagged(small):
    rare = pd.concat([small.ratings, table_of((1, 999, 5))])
    model = cdmf.CDMF(communities=4, isolated=True, compensation="none").fit(rare)
    community = model.communities_.set_index("user")["community"]
    stranger = community.index[community != community[1]][0]
    found = model.predict_table([1, -1, 1, -1, stranger], [999, 1, -1, -1, 999])
    assert found["rating"].between(1, 5).all()
    assert found["known_user"].tolist() == [True, False, True, False, True]
    assert found["known_item"].tolist() == [True, True, False, False, False]


@pytest.mark.parametrize(
    "settings",
    [
        {},
        {"communities": 1},
        {"communities": 2, "isolated": True},
        {"prior": "sampled", "communities": 2},
    ],
)
def test_any_thread_count_gives_the_same_bytes(settings):
    ratings = cdmf.sample(users=2500, items=300).ratings
    results = set()
    for threads in (1, 2, 8):
        with threadpool_limits(threads):
            model = cdmf.CDMF(threads=threads, epochs=8, **settings).fit(ratings)
            results.add(predictions(model, ratings).tobytes())
    assert len(results) == 1


def test_a_second_fit_starts_afresh_and_the_seed_matters(small, small_model):
    expected = predictions(small_model, small.ratings)
    model = cdmf.CDMF().fit(table_of(("a", "x", 1))).fit(small.ratings, small.items)
    np.testing.assert_array_equal(predictions(model, small.ratings), expected)
    model.seed = 1
    assert (predictions(model.fit(small.ratings, small.items), small.ratings) != expected).any()


def test_changing_the_input_later_leaves_the_model_alone(small):
    ratings = small.ratings.astype({"user": "int32", "item": "int32", "rating": "float32"})
    model = cdmf.CDMF().fit(ratings)
    ratings.iloc[0] = 0
    np.testing.assert_array_equal(model.fitted_.ratings.table(), small.ratings)


def test_tags_speak_for_an_unrated_item():
    sample = cdmf.sample()
    is_cold = sample.ratings["item"] > 560
    train, test = sample.ratings[~is_cold], sample.ratings[is_cold]
    tagged, untagged = cdmf.CDMF().fit(train, sample.items), cdmf.CDMF().fit(train)
    assert model_rmse(tagged, test) < model_rmse(untagged, test) - 0.02


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("settings", [{}, {"prior": "none"}, {"isolated": True}])
def test_divergence_says_what_to_change(small, settings):
    with pytest.raises(DivergedError, match="Lower the step"):
        cdmf.CDMF(step=50, **settings).fit(small.ratings)


def test_a_failing_worker_is_named_with_the_cause(small, monkeypatch):
    def visit(learner, strip):
        return 1 / (learner.worker - 2) and strip

    monkeypatch.setattr(FpsgLearner, "visit", visit)
    with pytest.raises(TrainingError, match=r"Community 2 failed\. ZeroDivisionError"):
        cdmf.CDMF().fit(small.ratings)


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"rnak": 8}, "Did you mean 'rank'"),
        ({"rank": 10**6}, "rank must be from 1 to 1,024"),
        ({"epochs": 2.5}, "epochs must be a whole number"),
        ({"step": float("nan")}, "step must be from"),
        ({"solver": "als"}, "solver must be one of"),
    ],
)
def test_bad_settings_are_named(small, settings, message):
    with pytest.raises(cdmf.InputError, match=message):
        cdmf.CDMF(**settings).fit(small.ratings)
