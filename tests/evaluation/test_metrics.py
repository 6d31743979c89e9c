import numpy as np
import pandas as pd
import pytest

import cdmf
from benchmarks.common import split
from cdmf.evaluation.lists import pooled, usual_relevance


@pytest.fixture(scope="module")
def scored(small):
    """A model, and test rows with an unknown user and an unknown item."""
    train, test = split(small.ratings)
    strangers = pd.DataFrame({"user": [900, 1, 900], "item": [1, 900, 900], "rating": 5.0})
    return cdmf.CDMF(communities=3).fit(train), train, pd.concat([test, strangers])


def test_rmse_is_pooled_over_rows_and_never_a_mean_over_communities(small):
    model = cdmf.CDMF(communities=2, isolated=True).fit(small.ratings)
    first, second = model.communities_.groupby("community")["user"].first()
    test = pd.DataFrame({"user": [first] + [second] * 99, "item": range(1, 101)})
    errors = np.array([3] + [1] * 99)
    metrics = cdmf.evaluate(model, test.assign(rating=model.predict(*test.T.values) + errors))
    assert metrics["rmse"] == pytest.approx(1.039, abs=5e-4)
    assert [row["rmse"] for row in metrics["by_community"]] == pytest.approx([3, 1])


def test_every_row_counts_and_the_breakdowns_equal_a_groupby(scored):
    model, train, test = scored
    metrics = cdmf.evaluate(model, test)
    rows = test.assign(square=(model.predict(test["user"], test["item"]) - test["rating"]) ** 2)
    assert metrics["rmse"] == pytest.approx(rows["square"].mean() ** 0.5)
    assert metrics["mae"] == pytest.approx(np.sqrt(rows["square"]).mean())
    assert [metrics[f"n_{x}"] for x in ("test", "unknown_user", "unknown_item")] == [
        len(test),
        2,
        2,
    ]
    by_community = rows.merge(model.communities_, on="user").groupby("community")["square"].mean()
    assert [x["rmse"] for x in metrics["by_community"]] == pytest.approx(list(by_community**0.5))
    activity = rows["user"].map(train["user"].value_counts()).fillna(0)
    for band in metrics["by_activity"]:
        squares = rows["square"][activity.between(band["low"], band["high"])]
        assert (band["n_test"], band["rmse"]) == (
            len(squares),
            pytest.approx(squares.mean() ** 0.5),
        )
    assert sum(band["n_test"] for band in metrics["by_activity"]) == len(test)


def slow_list_metrics(lists, liked, n):
    rows = []
    for user, items in liked.items():
        hits = [item in items for item in lists.get(user, [])]
        gain = sum(hit / np.log2(place + 2) for place, hit in enumerate(hits))
        ideal = sum(1 / np.log2(place + 2) for place in range(min(n, len(items))))
        rows.append(
            {"ndcg": gain / ideal, "precision": sum(hits) / n, "recall": sum(hits) / len(items)}
        )
    listed = {item for user in liked.index for item in lists.get(user, [])}
    return dict(pd.DataFrame(rows).mean()) | {"coverage": len(listed) / 150}


@pytest.mark.parametrize("n", [1, 10, 500])
def test_list_metrics_follow_their_definitions(scored, n):
    model, train, test = scored
    ranking = cdmf.evaluate(model, test, top=n)["ranking"]
    liked = test[test["rating"] >= 4].groupby("user")["item"].agg(set)
    lists = model.recommend(liked.index, n).groupby("user")["item"].agg(list)
    by_count = train.groupby("item").size().sort_values(ascending=False, kind="stable").index
    rated = train.groupby("user")["item"].agg(set)
    popular = {u: [i for i in by_count if i not in rated.get(u, ())][:n] for u in liked.index}
    assert ranking.pop("popularity") == pytest.approx(slow_list_metrics(popular, liked, n))
    sizes = {"n": n, "relevant": 4, "n_users": len(liked)}
    assert ranking == pytest.approx(slow_list_metrics(lists, liked, n) | sizes)


@pytest.mark.parametrize(
    ("values", "least"),
    [(range(1, 6), 4), (np.arange(1, 11) / 2, 4), (range(1, 11), 8), ([0, 1], 1), ([1], 1)],
)
def test_relevant_means_the_top_of_the_scale(small, values, least):
    table = small.ratings.assign(rating=np.resize(values, len(small.ratings)))
    assert usual_relevance(cdmf.CDMF("bias", communities=1).fit(table).fitted_) == least


def test_folds_are_weighted_by_their_users():
    folds = [{"n_users": n, "ndcg": x, "popularity": {"ndcg": x / 2}} for n, x in ((1, 1), (3, 0))]
    assert pooled(folds) == {"n_users": 4, "ndcg": 0.25, "popularity": {"ndcg": 0.125}}


def test_scoring_on_training_rows_is_called_out(scored, caplog):
    model, train, _ = scored
    cdmf.evaluate(model, train[:50])
    assert "learned from 50 of these pairs" in caplog.text
