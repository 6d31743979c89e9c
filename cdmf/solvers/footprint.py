"""Who rated what, whatever the value, reduced to a few columns for each user and item.

It is the truncated SVD of the 0/1 matrix weighted by (user's count)^-1/2 (item's count)^-1/4.
"""

import dataclasses

import numpy as np
import scipy.sparse as sp

from cdmf.data.ratings import Ratings, column_counts
from cdmf.records import Record
from cdmf.seeds import stream
from cdmf.svd import Weighted, reciprocal, truncated_svd

_MANY_RATINGS = 4_000_000  # from here on, a third pass of the SVD gains nothing
_MOST_TAGS = 64


@dataclasses.dataclass(frozen=True)
class Footprint(Record):
    """Rows by code; an id without ratings has zeros."""

    users: np.ndarray
    items: np.ndarray
    basis: np.ndarray  # items x columns
    strengths: np.ndarray  # the singular values
    item_weights: np.ndarray

    def of_users(self, matrix: sp.csr_array) -> np.ndarray:
        """The footprints of any rows of ratings."""
        weights = _power(np.diff(matrix.indptr), -0.5)
        return Weighted(matrix, weights, self.item_weights, pattern=True).times(self.basis)

    def of_items(self, raters: sp.csr_array, user_counts: np.ndarray) -> np.ndarray:
        """The footprints of some items, each given as a row of its ratings."""
        of_raters, of_items = _rater_weights(user_counts, np.diff(raters.indptr))
        sums = Weighted(raters, of_items, of_raters, pattern=True).times(self.users)
        return sums * reciprocal(self.strengths)


def find_footprint(ratings: Ratings, rank: int, seed: int, threads: int) -> Footprint:
    item_weights = _power(ratings.item_counts, -0.25)
    rated = Weighted(ratings.matrix, _power(ratings.user_counts, -0.5), item_weights, True, threads)
    passes = 3 if len(ratings) < _MANY_RATINGS else 2
    users, strengths, basis = truncated_svd(rated, rank, passes, stream(seed, "footprint"))
    raters = Weighted(
        ratings.matrix, *_rater_weights(ratings.user_counts, ratings.item_counts), True, threads
    )
    items = raters.transposed_times(users) * reciprocal(strengths)
    return Footprint(users, items, basis, strengths, item_weights)


def features(
    footprints: np.ndarray, counts: np.ndarray, tags: sp.csr_array | None = None
) -> np.ndarray:
    """A constant, the log of the rating count, the footprint, then the commonest tags."""
    columns = [np.ones((len(counts), 1)), np.log1p(counts)[:, None], footprints]
    if tags is not None:
        commonest = np.sort(np.argsort(-column_counts(tags), kind="stable")[:_MOST_TAGS])
        columns.append(tags[:, commonest].toarray())
    return np.concatenate(columns, axis=1, dtype=np.float32)


def _rater_weights(
    user_counts: np.ndarray, item_counts: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """An item's footprint is a sum of its raters'. These weigh each user, and each item's sum."""
    return _power(user_counts, 0.25), _power(item_counts, -0.5)


def _power(counts: np.ndarray, exponent: float) -> np.ndarray:
    return (np.maximum(counts, 1) ** exponent).astype(np.float32)
