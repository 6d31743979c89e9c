"""How many of the held-out items that users liked are in their lists, from the whole catalogue."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from cdmf.data.vocabulary import Vocabulary
from cdmf.errors import InputError
from cdmf.evaluation.options import ListScoring
from cdmf.model.derived import Derived
from cdmf.model.fitted import Fitted
from cdmf.model.ranking import top_items
from cdmf.model.recommending import allowed_items
from cdmf.threads import spans

_CELLS_A_PIECE = 1 << 20


def list_metrics(
    fitted: Fitted, derived: Derived, test: pd.DataFrame, scoring: ListScoring, threads: int
) -> dict[str, Any]:
    """Means over the users with a relevant test rating, whether the model knows them or not."""
    assert scoring.top is not None
    least = usual_relevance(fitted) if scoring.relevant is None else scoring.relevant
    liked = test[test["rating"] >= least].drop_duplicates(["user", "item"])
    if liked.empty:
        raise InputError(f"No test rating is {least:g} or more. Give a lower --relevant.")
    raters, rows = Vocabulary.encode(liked["user"])
    users, allowed = fitted.ratings.users.lookup(raters.ids), allowed_items(fitted)
    pairs = rows.astype(np.int64) * len(allowed) + fitted.ratings.items.lookup(liked["item"])
    relevant, n = np.bincount(rows), scoring.top
    discounts = 1 / np.log2(2 + np.arange(min(n, len(allowed) + relevant.max())))
    ideal = np.cumsum(discounts)[np.minimum(relevant, n) - 1]

    def measured(by: str) -> dict[str, float]:
        gains, hits, is_listed = np.zeros(len(users)), np.zeros(len(users)), ~allowed
        for span in spans(len(users), max(1, _CELLS_A_PIECE // len(discounts))):
            items = top_items(fitted, derived, users[span], n, by, allowed, threads).items
            listed = np.arange(span.start, span.stop)[:, None] * len(allowed) + items
            is_hit = np.isin(listed, pairs) & (items >= 0)
            gains[span], hits[span] = is_hit @ discounts[: items.shape[1]], is_hit.sum(1)
            is_listed[items] = True
        return {
            "ndcg": float(np.mean(gains / ideal)),
            "precision": float(np.mean(hits / n)),
            "recall": float(np.mean(hits / relevant)),
            "coverage": float(np.mean(is_listed[allowed])),
        }

    sizes = {"n": n, "relevant": least, "n_users": len(users)}
    return sizes | measured("blend") | {"popularity": measured("popularity")}


def usual_relevance(fitted: Fitted) -> float:
    """The top quarter of the scale, such as 4 of 1 to 5; but at least a tenth of the ratings."""
    ratings, scale = fitted.ratings.matrix.data, fitted.standard
    top_tenth = np.quantile(ratings, 0.9, method="lower")
    bar = min(scale.high - (scale.high - scale.low) / 4, top_tenth)
    return float(ratings[ratings >= bar].min())


def pooled(folds: Sequence[dict[str, Any]]) -> dict[str, Any]:
    """The folds' measures, weighted by their users."""
    weights = [fold["n_users"] for fold in folds]

    def means(rows: Sequence[dict[str, Any]]) -> dict[str, float]:
        names = folds[0]["popularity"]
        return {name: float(np.average([row[name] for row in rows], 0, weights)) for name in names}

    popularity = means([fold["popularity"] for fold in folds])
    return folds[0] | means(folds) | {"n_users": sum(weights), "popularity": popularity}
