"""Why a model predicts what it does for one user and item."""

import dataclasses
from typing import Any

import numpy as np
import pandas as pd

from cdmf.model.fitted import Fitted
from cdmf.model.naming import item_code, titles_of, user_code
from cdmf.solvers.factors import Factors


@dataclasses.dataclass(frozen=True)
class Explanation:
    """Every figure is on the ratings' own scale."""

    user: Any
    item: Any
    title: str | None
    rating: float  # as `predict` gives it
    own_rating: float | None  # what the user gave the item, if they rated it
    parts: dict[str, float]  # mean, user_bias, item_bias, taste and clipping; they sum to `rating`
    tags: dict[str, float]  # `taste`, tag by tag, where each factor is a tag; else empty
    because: pd.DataFrame  # item, rating, effect[, title]: the user's ratings that count most
    community: dict[str, Any]  # community, ratings, mean; and everyone's: all_ratings, all_mean

    def to_dict(self) -> dict[str, Any]:
        """In types that JSON can hold."""
        because = self.because.astype(object).where(self.because.notna(), None)
        return vars(self) | {"because": because.to_dict("records")}


def explain(fitted: Fitted, user: Any, item: Any, n: int) -> Explanation:
    fitted.require_factors("Explaining")
    ratings = fitted.ratings
    user, item = user_code(fitted, user), item_code(fitted, item)
    pair = np.array([user], np.int32), np.array([item], np.int32)
    part, _ = next(fitted.by_part(pair[0]))
    terms = _terms(part.factors, int(part.rows(pair[0])[0]), item, fitted)
    rating, position = float(fitted.predict(*pair)[0]), ratings.positions(*pair)[0]
    unclipped = fitted.scale.ratings(part.predictor.scores(part.rows(pair[0]), pair[1]), False)[0]
    mean, user_bias, item_bias, by_factor = terms
    title = fitted.catalogue.titles[item]
    return Explanation(
        user=ratings.users.ids[[user]].tolist()[0],
        item=ratings.items.ids[[item]].tolist()[0],
        title=None if pd.isna(title) else title,
        rating=rating,
        own_rating=None if position < 0 else float(ratings.matrix.data[position]),
        parts={
            "mean": mean,
            "user_bias": user_bias,
            "item_bias": item_bias,
            "taste": float(by_factor.sum()),
            "clipping": rating - float(unclipped),
        },
        tags=_by_tag(fitted, by_factor),
        because=_because(fitted, part.factors, user, item, n),
        community=_opinions(fitted, int(fitted.partition.community[user]), item),
    )


def _terms(
    factors: Factors, row: int, item: int, fitted: Fitted
) -> tuple[float, float, float, np.ndarray]:
    """The mean, the two biases, and each factor's share of the taste."""
    scale = fitted.scale
    by_factor = scale.unit * factors.user_factors[row].astype(float) * factors.item_factors[item]
    blanks = (factors.blank_users, row), (factors.blank_items, item)
    if any(blank is not None and blank[at] for blank, at in blanks):
        return scale.origin + scale.unit * factors.blank_score, 0.0, 0.0, 0 * by_factor
    biases = float(factors.user_biases[row]), float(factors.item_biases[item])
    return scale.origin, scale.unit * biases[0], scale.unit * biases[1], by_factor


def _by_tag(fitted: Fitted, by_factor: np.ndarray) -> dict[str, float]:
    if not fitted.factors_are_tags:
        return {}
    order = np.argsort(-np.abs(by_factor), kind="stable")
    return {fitted.catalogue.tag_names[k]: float(by_factor[k]) for k in order if by_factor[k]}


def _because(fitted: Fitted, factors: Factors, user: int, item: int, n: int) -> pd.DataFrame:
    matrix = fitted.ratings.matrix
    own = slice(matrix.indptr[user], matrix.indptr[user + 1])
    rated, values = matrix.indices[own], matrix.data[own]
    design = factors.item_factors[rated].astype(float)
    surprise = fitted.scale.scores(values) - factors.item_biases[rated]
    normal = design.T @ design + 7 * np.eye(design.shape[1])
    weights = design @ np.linalg.solve(normal, factors.item_factors[item])
    effects = fitted.scale.unit * weights * (surprise - surprise.mean())
    top = np.argsort(-np.abs(effects), kind="stable")[:n]
    columns = {"item": fitted.ratings.items.ids[rated[top]], "rating": values[top].astype(float)}
    return pd.DataFrame(columns | {"effect": effects[top]} | titles_of(fitted, rated[top]))


def _opinions(fitted: Fitted, community: int, item: int) -> dict[str, Any]:
    matrix = fitted.ratings.matrix
    positions = np.flatnonzero(matrix.indices == item)
    raters = np.searchsorted(matrix.indptr, positions, side="right") - 1
    everyone = matrix.data[positions].astype(float)
    members = everyone[fitted.partition.community[raters] == community]
    return {
        "community": community,
        "ratings": len(members),
        "mean": float(members.mean()) if len(members) else None,
        "all_ratings": len(everyone),
        "all_mean": float(everyone.mean()) if len(everyone) else None,
    }
