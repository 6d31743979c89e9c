import dataclasses

import numpy as np
import pandas as pd
import pytest
import scipy.sparse as sp

import cdmf
from benchmarks.common import model_rmse, split
from benchmarks.recommending import left_out_errors
from cdmf.data.ratings import Ratings
from cdmf.model.merging import by_item, merged_ratings
from cdmf.model.shrinkage import Shrinkage, Spread
from cdmf.model.solving import Lesson, Side, learn, learn_non_negative

OWN = pd.DataFrame({"item": [1, 2, 3], "rating": [5, 1, 4]})


@pytest.fixture
def model(small_model):
    return cdmf.CDMF.of(small_model.fitted_)


def random_lesson(rank, earlier):
    rng = np.random.default_rng(rank)
    own, other = (
        Side(rng.normal(0, 0.3, (n, rank)).astype("f"), rng.normal(0, 0.3, n).astype("f"))
        for n in (9, 50)
    )
    scores = sp.random_array((6, 50), density=0.3, format="csr", dtype="f", rng=rng)
    spread = Spread.of(other.factors, np.ones(50))
    lesson = Lesson(np.array([8, 0, 1, 3, 5, 6]), scores, np.full(6, earlier))
    return own, other, lesson, Shrinkage(0.05, 3.0, 4.0, None, spread, has_biases=True)


def normal_equations(own, other, lesson, shrinkage):
    """For each row: where it is, and the two sides of the equation in solving.py."""
    moments = np.pad(other.factors.T @ other.factors / 50, (0, 1))
    moments[-1, -1] = 1
    for number, row in enumerate(lesson.rows):
        rated, earlier = lesson.scores[[number]], lesson.earlier[number]
        a = np.column_stack([other.factors[rated.indices], np.ones(rated.nnz)])
        x = np.append(own.factors[row], own.biases[row])
        errors = rated.data - other.biases[rated.indices] - a @ x
        penalties = [shrinkage.decay * (earlier + rated.nnz) + shrinkage.pull] * (len(x) - 1)
        curvature = a.T @ a + earlier * moments + np.diag([*penalties, shrinkage.bias_pull])
        yield x, curvature, a.T @ errors - shrinkage.decay * rated.nnz * np.append(x[:-1], 0)


@pytest.mark.parametrize(("rank", "earlier"), [(3, 0), (15, 0), (15, 40), (20, 7)])
def test_learning_solves_its_equation(rank, earlier):
    own, other, lesson, shrinkage = case = random_lesson(rank, earlier)
    expected = np.column_stack(own)
    expected[lesson.rows] = [x + np.linalg.solve(a, b) for x, a, b in normal_equations(*case)]
    learn(own, other, lesson, shrinkage, shrinkage.item_spread, threads=2)
    np.testing.assert_allclose(np.column_stack(own), expected, atol=1e-2)


def test_non_negative_learning_ends_where_no_allowed_move_helps():
    own, other, lesson, shrinkage = random_lesson(5, 0)
    shrinkage = dataclasses.replace(shrinkage, decay=0.0)
    equations = list(normal_equations(own, other, lesson, shrinkage))
    learn_non_negative(own, other, lesson, shrinkage, np.ones((6, 5), bool))
    for end, (start, a, b) in zip(np.column_stack(own)[lesson.rows], equations, strict=True):
        slope = a @ (end - start) - b
        assert (end[:-1] >= 0).all() and (slope > -1e-4).all()
        np.testing.assert_allclose(slope[end != 0], 0, atol=1e-4)


@pytest.mark.parametrize("dated", [False, True])
def test_merging_keeps_the_latest_rating_of_each_pair(dated):
    rng = np.random.default_rng(0)
    old, new = (
        pd.DataFrame(rng.integers(size, size=(300, 3)), columns=["user", "item", "rating"])
        .assign(**{"timestamp": rng.random(300)} if dated else {})
        .drop_duplicates(["user", "item"])
        for size in (20, 26)
    )
    ratings = Ratings.from_table(old)
    merged = merged_ratings(ratings, new, ratings.items.extended(new["item"]), threads=2)
    both = pd.concat([old, new]).sort_values("timestamp") if dated else pd.concat([old, new])
    expected = both.drop_duplicates(["user", "item"], keep="last")
    assert sorted(merged.ratings.table().to_numpy().tolist()) == sorted(expected.values.tolist())
    assert merged.added.nnz == len(expected) - len(old)
    matrix, counts = merged.ratings.matrix, merged.ratings.item_counts
    np.testing.assert_array_equal(counts, np.bincount(matrix.indices, minlength=len(counts)))


def test_some_items_ratings_and_footprints_equal_the_whole_fits(small_model):
    ratings, footprint = small_model.fitted_.ratings, small_model.fitted_.footprint
    items = np.array([0, 7, 149, 150])
    raters = by_item(ratings.matrix, items, ratings.item_counts)
    np.testing.assert_array_equal(raters.toarray(), ratings.matrix[:, items].T.toarray())
    found = footprint.of_items(raters, ratings.user_counts)
    np.testing.assert_allclose(found, footprint.items[items], atol=1e-4)


def test_fold_in_takes_titles_and_reports_unknown_items(model, caplog):
    by_title = pd.DataFrame({"item": ["sample FILM 1", "2", "3", "?"], "rating": [5, 1, 4, 2]})
    lists = [model.fold_in(own).recommend("you") for own in (OWN, by_title)]
    pd.testing.assert_frame_equal(*lists)
    assert lists[0]["known_user"].all() and "Ignored 1 rating" in caplog.text
    assert model.community_of("you").isna().all()


def test_folding_in_twice_adds_up(model):
    lists = (
        x.recommend("you") for x in (model.fold_in(OWN[:1]).fold_in(OWN[1:]), model.fold_in(OWN))
    )
    pd.testing.assert_frame_equal(*lists)


def test_a_guest_can_be_explained_and_saved(model, tmp_path):
    folded = model.fold_in(OWN)
    folded.save(tmp_path)
    expected = folded.predict("you", [9])[0]
    assert folded.explain("you", 9).rating == pytest.approx(expected)
    assert cdmf.load(tmp_path).predict("you", [9])[0] == pytest.approx(expected)
    assert cdmf.load(tmp_path).predict(5, [9]) == model.predict(5, [9])


def test_an_effect_is_what_the_rating_adds_to_what_the_others_say(small, model):
    own = small.ratings[small.ratings["user"] == 1].assign(user=0).set_index("item")
    why = model.fold_in(own).explain(0, 9, n=3)
    for item, effect in why.because[["item", "effect"]].itertuples(index=False):
        muted = own.copy()
        for _ in range(8):  # a rating that equals its own prediction teaches nothing
            muted.loc[item, "rating"], without = model.fold_in(muted).predict(0, [item, 9])
        assert why.rating - without == pytest.approx(effect, abs=5e-3)


@pytest.mark.parametrize(
    ("ratings", "message"),
    [(OWN.assign(rating=[90, 20, 70]), "Convert them"), (OWN.assign(rating="x"), "finite number")],
)
def test_a_failed_update_or_fold_in_changes_nothing(model, ratings, message):
    fitted = model.fitted_
    for change in model.update, model.fold_in:
        with pytest.raises(cdmf.InputError, match=message):
            change(ratings.assign(user=1))
    assert model.fitted_ is fitted


def test_an_update_writes_to_none_of_the_old_models_arrays(small, model):
    old = cdmf.CDMF.of(model.fitted_)
    before = old.recommend()
    model.update(small.ratings.assign(item=small.ratings["item"] + 1)[::9])
    pd.testing.assert_frame_equal(cdmf.CDMF.of(old.fitted_).recommend(), before, check_exact=True)


def test_the_predictors_other_fields_survive(model):
    (part,) = model.fitted_.parts
    extended = dataclasses.make_dataclass(
        "Extended", [("extra", float, 0.0)], bases=(type(part.predictor),), frozen=True
    )
    predictor = extended(**vars(part.predictor), extra=0.5)
    parts = [dataclasses.replace(part, predictor=predictor)]
    model = cdmf.CDMF.of(dataclasses.replace(model.fitted_, parts=parts))
    for changed in model.fold_in(OWN), model.update(OWN.assign(user=900, item=[1, 2, 900])):
        kept = changed.fitted_.parts[0].predictor
        assert kept.extra == 0.5


def test_many_small_updates_do_not_drift(small):
    train, test = split(small.ratings.sample(frac=1, random_state=0))
    model = cdmf.CDMF().fit(train[:-4000])
    before = model_rmse(model, test)
    for start in range(len(train) - 4000, len(train), 200):
        model.update(train[start : start + 200])
    assert model_rmse(model, test) < min(before, model_rmse(cdmf.CDMF().fit(train), test) + 0.015)


def test_left_out_movielens_users_come_within_001_of_a_full_fit(real_data):
    errors = left_out_errors()
    assert max(errors["fold_in"], errors["update"]) < errors["full fit"] + 0.01


def test_a_title_does_not_become_a_new_item(model):
    new = pd.DataFrame({"user": [1], "item": ["Sample film 2"], "rating": [4]})
    with pytest.raises(cdmf.InputError, match="title of item 2"):
        model.update(new)
    model.update(new, pd.DataFrame({"item": ["Sample film 2"], "title": ["Another"]}))
    assert model.predict_table(1, "Sample film 2")["known_item"].all()


def test_an_undated_model_keeps_the_times_of_its_updates(model):
    for rating, time in (1, 200), (5, 100):
        model.update(pd.DataFrame([[1, 2, rating, time]]))
    assert model.explain(1, 2).own_rating == 1


def test_a_stray_rating_is_mentioned(model, caplog):
    model.update(pd.DataFrame({"user": 999, "item": range(1, 21), "rating": [4] * 19 + [55]}))
    assert "such as 55, lie outside" in caplog.text
