"""What sets a community apart: how it rates each item and tag, against everyone else.

    lift = (its mean residual - the others' mean residual) * n / (n + pull)

A residual is a rating less the mean, the item's bias and the rater's bias, so a generous community
does not seem to like everything. With a ratings inside and b outside, n = a b / (a + b).
"""

import numpy as np
import pandas as pd
import scipy.sparse as sp
from scipy.sparse.csgraph import connected_components

from cdmf.data.biases import fit_biases, residuals
from cdmf.data.ratings import with_values
from cdmf.model.fitted import Fitted

ITEM_PULL = 25
_TAG_PULL = 100  # ratings of one tag share raters and items, so each says less
_FEWEST_RATINGS = 3  # on either side, for any lift at all
_SAME_TASTE = 0.7
_SUMS = ["ratings", "total", "residual"]


def standard_scores(fitted: Fitted) -> sp.csr_array:
    matrix = fitted.ratings.matrix
    return with_values(matrix, fitted.standard.scores(matrix.data))


def community_sums(
    matrix: sp.csr_array, community: np.ndarray, **values: np.ndarray
) -> pd.DataFrame:
    """For each community and item that it rated: the count of ratings, and each value's sum."""
    width = matrix.shape[1]
    cells = np.repeat(community.astype(np.int64) * width, np.diff(matrix.indptr)[:-1])
    cells += matrix.indices
    codes, cells = pd.factorize(cells)
    sums = {name: np.bincount(codes, column) for name, column in values.items()}
    keys = {"community": cells // width, "item": cells % width}
    return pd.DataFrame(keys | {"ratings": np.bincount(codes)} | sums)


def item_sums(fitted: Fitted) -> pd.DataFrame:
    scores = standard_scores(fitted)
    values = {
        "total": fitted.ratings.matrix.data,
        "residual": residuals(scores, fit_biases(scores)),
    }
    return community_sums(scores, fitted.partition.community, **values)


def item_lifts(fitted: Fitted, sums: pd.DataFrame) -> pd.DataFrame:
    """community, item (a code), ratings, mean, others_mean and lift."""
    return _against_the_others(sums, "item", ITEM_PULL, fitted.standard.unit)


def tag_lifts(fitted: Fitted, sums: pd.DataFrame) -> pd.DataFrame:
    """community, tag, ratings, mean, others_mean and lift."""
    tags = fitted.catalogue.tags.astype(np.float64)
    counts, *others = (_by_item(fitted, sums, sums[name]) @ tags for name in _SUMS)
    community, tag = counts.nonzero()
    names = pd.Index(fitted.catalogue.tag_names, dtype="str")
    table = pd.DataFrame({"community": community.astype(int), "tag": names[tag]})
    for name, values in zip(_SUMS, (counts, *others), strict=True):
        table[name] = values.toarray()[community, tag]
    table = table.astype({"ratings": int})
    return _against_the_others(table, "tag", _TAG_PULL, fitted.standard.unit)


def likeness(fitted: Fitted, sums: pd.DataFrame) -> np.ndarray:
    """Communities x communities: the cosine of their shrunk mean residuals on the items."""
    profiles = _by_item(fitted, sums, sums["residual"] / (sums["ratings"] + ITEM_PULL))
    products = (profiles @ profiles.T).toarray()
    lengths = np.sqrt(products.diagonal())
    return products / np.maximum(np.outer(lengths, lengths), np.finfo(float).tiny)


def distinct_tastes(likeness: np.ndarray) -> np.ndarray:
    """A number for each community, shared by those that rate items almost alike."""
    return connected_components(likeness >= _SAME_TASTE)[1]


def extremes(lifts: pd.DataFrame, n: int) -> pd.DataFrame:
    """Each community's `n` highest and `n` lowest lifts, with a column that says which."""
    strongest = lifts[lifts["lift"] != 0].sort_values(
        "lift", key=abs, ascending=False, kind="stable"
    )
    strongest.insert(1, "opinion", np.where(strongest["lift"] > 0, "likes", "dislikes"))
    kept = strongest.groupby(["community", "opinion"]).head(n)
    return kept.sort_values(["community", "opinion"], ascending=[True, False], ignore_index=True)


def _by_item(fitted: Fitted, sums: pd.DataFrame, values: pd.Series) -> sp.csr_array:
    shape = fitted.settings.communities, fitted.ratings.matrix.shape[1]
    return sp.csr_array((values, (sums["community"], sums["item"])), shape=shape)


def _against_the_others(sums: pd.DataFrame, key: str, pull: float, unit: float) -> pd.DataFrame:
    own = sums[_SUMS]
    others = sums.groupby(key)[_SUMS].transform("sum") - own
    inside, outside = own["ratings"], others["ratings"].where(others["ratings"] > 0)
    gap = own["residual"] / inside - others["residual"] / outside
    evidence = inside * outside / (inside + outside)
    enough = (inside >= _FEWEST_RATINGS) & (outside >= _FEWEST_RATINGS)
    return sums[["community", key, "ratings"]].assign(
        mean=own["total"] / inside,
        others_mean=others["total"] / outside,
        lift=(unit * gap * evidence / (evidence + pull)).where(enough, 0.0),
    )
