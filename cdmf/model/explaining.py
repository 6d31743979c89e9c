"""Why a model predicts what it does for one user and item."""

import dataclasses
from typing import Any

import numpy as np
import pandas as pd

from cdmf.model.derived import Derived
from cdmf.model.fitted import Fitted, Part
from cdmf.model.naming import item_code, titles_of, user_code
from cdmf.model.shrinkage import Shrinkage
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


def explain(fitted: Fitted, derived: Derived, user: Any, item: Any, n: int) -> Explanation:
    fitted.require_factors("Explaining")
    ratings = fitted.ratings
    user, item = user_code(fitted, user), item_code(fitted, item)
    pair = np.array([user], np.int32), np.array([item], np.int32)
    community = int(fitted.partition.community[user])
    number = fitted.part_number(user)
    part = fitted.parts[number]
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
        because=_because(fitted, part, derived.shrinkage(number), user, item, n),
        community=_opinions(fitted, community, item),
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


def _because(
    fitted: Fitted, part: Part, shrinkage: Shrinkage, user: int, item: int, n: int
) -> pd.DataFrame:
    """A rating's effect is how far the prediction would fall if the user were fitted without it.

    In a ridge regression that is a' H^-1 a_j e_j / (1 - a_j' H^-1 a_j), with no need to refit.
    """
    matrix, factors = fitted.ratings.matrix, part.factors
    own = slice(matrix.indptr[user], matrix.indptr[user + 1])
    rated, values = matrix.indices[own], matrix.data[own]
    rows = part.rows(np.full(len(rated), user, np.int32))
    errors = values - fitted.scale.ratings(factors.scores(rows, rated), clip=False)
    items = factors.item_factors[np.append(rated, item)]
    design, target = np.split(
        np.insert(items.astype(float), items.shape[1], shrinkage.has_biases, 1), [-1]
    )
    penalties = shrinkage.penalties(np.array([len(rated)]), items.shape[1])[0]
    influence = np.linalg.solve(design.T @ design + np.diag(penalties), design.T).T
    effects = influence @ target[0] * errors / (1 - np.sum(influence * design, axis=1))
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
