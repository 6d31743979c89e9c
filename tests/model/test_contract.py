"""What every kind of model promises, whatever its solver, and whether isolated or not."""

import functools

import numpy as np
import pandas as pd
import pytest

import cdmf
from benchmarks.common import model_rmse, split
from benchmarks.recommending import brute_force_scores

WITH_TASTES = {
    "fpsg": {},
    "accurate": {"preset": "accurate", "epochs": 20},
    "fpsg-plain": {"prior": "none"},
    "pmf": {"solver": "pmf"},
    "paper-pmf": {"preset": "paper-pmf", "batch": 500},
    "qgscd": {"solver": "qgscd"},
    "paper-qgscd": {"preset": "paper-qgscd"},
    "svdpp": {"solver": "svdpp"},
    "isolated": {"isolated": True, "communities": 3},
    "isolated-qgscd": {"solver": "qgscd", "isolated": True, "communities": 2},
    "paper-cdmf": {"preset": "paper-cdmf", "epochs": 60},
}
WITH_FACTORS = WITH_TASTES | {"bias": {"solver": "bias"}}
WITHOUT_FACTORS = {"user-knn": {"solver": "user-knn"}, "item-knn": {"solver": "item-knn"}}
ALL = WITH_FACTORS | WITHOUT_FACTORS

SAMPLE = cdmf.sample(users=240, items=150)
TRAIN, TEST = split(SAMPLE.ratings)
LATE_USERS = range(1, 41)


def over(kinds):
    return pytest.mark.parametrize("kind", kinds)


@functools.cache
def _fitted(kind, without_late_users):
    ratings = TRAIN[~TRAIN["user"].isin(LATE_USERS)] if without_late_users else TRAIN
    return cdmf.CDMF(**ALL[kind]).fit(ratings, SAMPLE.items).fitted_


def model_of(kind, without_late_users=False):
    """A new estimator each time, so that a test may update it."""
    return cdmf.CDMF.of(_fitted(kind, without_late_users))


def predictions(model, pairs=TEST):
    return model.predict(pairs["user"], pairs["item"])


@over(ALL)
@pytest.mark.parametrize("by", ["blend", "rating"])
def test_lists_equal_a_brute_force_ranking(kind, by):
    model = model_of(kind)
    lists, ratings = model.recommend(n=7, by=by), model.fitted_.ratings
    scores = brute_force_scores(model, np.arange(240, dtype=np.int32), by)
    best = -np.sort(-scores)[:, :7].ravel()
    chosen = scores[ratings.users.lookup(lists["user"]), ratings.items.lookup(lists["item"])]
    possible = np.isfinite(best)
    np.testing.assert_allclose([chosen, lists["score"]], [best[possible]] * 2, 1e-3, 1e-5)
    np.testing.assert_array_equal(lists["rating"], predictions(model, lists))
    assert lists.merge(TRAIN, on=["user", "item"]).empty
    assert not lists.duplicated(["user", "item"]).any()
    assert lists["rank"].tolist() == np.tile(range(1, 8), 240)[possible].tolist()


@over(ALL)
def test_an_unknown_user_gets_a_marked_popular_list(kind):
    lists = model_of(kind).recommend([5, "nobody"])
    theirs, counts = lists[lists["user"] == "nobody"], TRAIN["item"].value_counts()
    assert lists["known_user"].tolist() == [True] * 10 + [False] * 10
    assert counts[theirs["item"]].min() > counts.median()


@over(WITH_FACTORS)
def test_fold_in_and_update_come_near_a_full_fit(kind):
    late, test = (table[table["user"].isin(LATE_USERS)] for table in (TRAIN, TEST))
    model, others = model_of(kind, True), TEST[~TEST["user"].isin(LATE_USERS)]
    before, unknown, full = predictions(model), model_rmse(model, test), model_of(kind)
    folded = model.fold_in(late)
    np.testing.assert_array_equal(predictions(model), before)
    np.testing.assert_array_equal(predictions(folded, others), predictions(model, others))
    for grown in folded, model.update(late):
        assert model_rmse(grown, test) < min(unknown, model_rmse(full, test) + 0.04)
        assert model_rmse(grown, TEST) < model_rmse(full, TEST) + 0.04
        assert len(grown.communities_) == 240 and not grown.community_of(LATE_USERS).isna().any()
        assert grown.recommend(LATE_USERS).merge(late, on=["user", "item"]).empty


@over(WITH_FACTORS)
def test_a_known_users_ratings_under_a_new_id(kind):
    model, twins = model_of(kind), TRAIN[TRAIN["user"] <= 40]
    folded, test = model.fold_in(twins.assign(user=-twins["user"])), TEST[TEST["user"] <= 40]
    gaps = folded.predict(-test["user"], test["item"]) - predictions(model, test)
    assert np.abs(gaps).mean() < 0.15
    same = folded.community_of(-np.arange(1, 41)) == model.community_of(range(1, 41))
    assert same.mean() > (0.6 if kind == "paper-cdmf" else 0.95)  # the paper places by the tree


@over(WITH_FACTORS)
def test_guests_get_the_same_answers_alone_and_among_everyone(kind):
    own = pd.DataFrame({"user": [900, 900, 7, 7], "item": [1, 2, 3, 4], "rating": [5, 1, 5, 1]})
    folded = model_of(kind).fold_in(own)
    alone, everyone = folded.recommend([7, 900]), folded.recommend()
    among = everyone[everyone["user"].isin([7, 900])].reset_index(drop=True)
    np.testing.assert_allclose(alone[["score", "rating"]], among[["score", "rating"]], 1e-3)


@over(WITH_FACTORS)
def test_update_learns_a_new_item_and_a_changed_rating(kind):
    model, users = model_of(kind), np.arange(1, 241)
    loved, hated = (pd.DataFrame({"user": users, "item": 900 + r, "rating": r}) for r in (5, 1))
    details = pd.DataFrame({"item": [905, 901], "title": ["Loved", "Hated"], "tags": "Drama"})
    changed = TRAIN[TRAIN["user"] == 9].assign(rating=1)
    before = predictions(model, changed).mean()
    model.update(pd.concat([loved[20:], hated[20:], changed]), details)
    assert (model.predict(users[:20], 905) > model.predict(users[:20], 901) + 1).mean() > 0.9
    assert predictions(model, changed).mean() < before - 1
    assert model.recommend(1, items=[905, 901])["title"].tolist() == ["Loved", "Hated"]
    assert len(model.fitted_.ratings) == len(TRAIN) + 440


@over(WITH_FACTORS)
def test_saving_keeps_lists_fold_in_and_update(kind, tmp_path):
    late = TRAIN[TRAIN["user"].isin(LATE_USERS)]
    model = model_of(kind, True).update(late[late["user"] <= 20])
    model.save(tmp_path)
    lists = [x.fold_in(late[late["user"] > 20]).recommend() for x in (model, cdmf.load(tmp_path))]
    pd.testing.assert_frame_equal(*lists, check_exact=True)


@over(WITH_FACTORS)
def test_an_explanations_parts_sum_to_the_prediction(kind):
    model = model_of(kind)
    for user, item in TEST[["user", "item"]].to_numpy()[::150]:
        why, rated = model.explain(user, item, n=3), TRAIN[TRAIN["user"] == user]
        assert sum(why.parts.values()) == pytest.approx(why.rating, abs=1e-5)
        assert why.rating == model.predict([user], [item])[0]
        assert len(why.because.merge(rated, on=["item", "rating"])) == 3
        assert why.because["effect"].abs().is_monotonic_decreasing
        if "qgscd" in kind:
            assert sum(why.tags.values()) == pytest.approx(why.parts["taste"])
        raters = TRAIN[TRAIN["item"] == item].merge(model.communities_, on="user")
        peers = raters[raters["community"] == model.community_of(user)[0]]["rating"]
        assert why.community["ratings"] == len(peers)
        assert why.community["mean"] == (pytest.approx(peers.mean()) if len(peers) else None)


@over(WITH_TASTES)
def test_neighbours_share_the_planted_tastes(kind):
    model, taste = model_of(kind), SAMPLE.groups.set_index("user")["taste"]
    tags = SAMPLE.items.set_index("item")["tags"].map(set)
    same_group, same_tag = [], []
    for number in range(1, 31):
        users, items = model.similar_users(number, 5), model.similar_items(number, 5)
        assert number not in {*users["user"], *items["item"]}
        assert users["similarity"].is_monotonic_decreasing
        same_group += list(taste[users["user"]] == taste[number])
        same_tag += [bool(tags[other] & tags[number]) for other in items["item"]]
        if model.settings_.get("isolated"):
            assert set(users["community"]) == {model.community_of(number)[0]}
            assert items.groupby("community").size().eq(5).all()
    assert np.mean(same_group) > 0.6 and np.mean(same_tag) > 0.35  # by chance, each is a quarter


@over(WITH_FACTORS)
@pytest.mark.parametrize(("format", "read"), [("parquet", pd.read_parquet), ("csv", pd.read_csv)])
def test_exported_tables_rebuild_the_predictions(kind, format, read, tmp_path):
    model = model_of(kind)
    model.export(tmp_path, format)
    users, items = (read(tmp_path / f"{side}.{format}") for side in ("users", "items"))
    scale = pd.read_json(tmp_path / "scale.json", typ="series")
    left = TEST.merge(users, "left", "user")
    keys = items.columns.intersection(["item", "community"]).tolist()
    right = left[keys].merge(items, "left", keys)
    taste = (left.filter(like="factor_") * right.filter(like="factor_")).sum(axis=1)
    rebuilt = scale["mean"] + left["bias"] + right["bias"] + taste
    rebuilt = rebuilt.clip(scale["low"], scale["high"]) if scale["clip"] else rebuilt
    np.testing.assert_allclose(rebuilt, predictions(model), atol=1e-5)
    assert users.sort_values("user")["community"].tolist() == list(model.communities_["community"])


@over(WITH_FACTORS)
def test_the_libmf_model_rebuilds_the_predictions(kind, tmp_path):
    model = model_of(kind)
    files = [path for path in model.export(tmp_path, "libmf") if path.suffix == ".txt"]
    users, items = (pd.read_csv(tmp_path / f"libmf-{side}.csv") for side in ("users", "items"))
    keys = items.columns.intersection(["item", "community"]).tolist()
    pairs = TEST.merge(users, "left", "user").merge(items, "left", keys)
    models = [{k: v for k, *v in map(str.split, f.read_text().splitlines())} for f in files]
    rebuilt = []
    for pair in pairs.itertuples():
        rows = models[pair.community if len(files) > 1 else 0]
        p, q = (np.array(rows[name][1:], float) for name in (f"p{pair.row_x}", f"q{pair.row_y}"))
        assert len(p) == int(rows["k"][0])
        rebuilt.append(p @ q)
    rebuilt = np.clip(rebuilt, 1, 5) if model.settings_["clip"] else rebuilt
    np.testing.assert_allclose(rebuilt, predictions(model), atol=1e-5)


@over(WITHOUT_FACTORS)
def test_a_model_without_factors_says_what_it_cannot_do(kind, tmp_path):
    model = model_of(kind)
    for ask in (
        lambda: model.fold_in(TEST),
        lambda: model.update(TEST),
        lambda: model.explain(1, 1),
        lambda: model.similar_items(1),
        lambda: model.export(tmp_path),
    ):
        with pytest.raises(cdmf.InputError, match="needs factors"):
            ask()
