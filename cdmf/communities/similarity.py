"""Correlation of two rows over the columns that both have.

    similarity(u, v) = sum(x y) / sqrt(sum(x x) sum(y y)) * n / (n + shrinkage)

The sums run over the n shared columns. With each row centred on its mean over all its own values
this is the paper's Pearson correlation; with uncentred values it is the cosine.
"""

from typing import NamedTuple, Self

import numpy as np
import scipy.sparse as sp

from cdmf.compiled import kernel
from cdmf.data.biases import Biases, residuals, user_biases
from cdmf.data.ratings import with_values

SHRINKAGE = 50.0
_ROUNDING = 1e-10  # a row of equal ratings centres to rounding noise, whose squares are below this


class Overlaps(NamedTuple):
    """A matrix by row and by column, as kernels take it."""

    row_starts: np.ndarray
    row_columns: np.ndarray
    row_values: np.ndarray
    column_starts: np.ndarray
    column_rows: np.ndarray
    column_values: np.ndarray
    shrinkage: float

    @classmethod
    def of(cls, matrix: sp.csr_array, shrinkage: float) -> Self:
        def arrays(form: sp.sparray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
            return form.indptr.astype(np.uint64), form.indices.astype(np.uint32), form.data

        return cls(*arrays(matrix), *arrays(matrix.tocsc()), float(shrinkage))

    @property
    def size(self) -> int:
        return len(self.row_starts) - 1

    def similarities(self, row: int) -> np.ndarray:
        """One row's similarity to every row; 0 to itself."""
        result = np.empty(self.size, np.float32)
        correlate(self, row, np.zeros((self.size, 4), np.float32), result)
        return result


def centred(scores: sp.csr_array, item_biases: np.ndarray | None = None) -> sp.csr_array:
    """Less the items' biases, if given, and then less each row's mean."""
    items = np.zeros(scores.shape[1], np.float32) if item_biases is None else item_biases
    return with_values(scores, residuals(scores, Biases(user_biases(scores, items, 0), items)))


def user_network(scores: sp.csr_array, item_biases: np.ndarray, form: str) -> Overlaps:
    """The Pearson network of these users, in the form that the `network` setting names."""
    if form == "raw":
        return Overlaps.of(centred(scores), 0)
    return Overlaps.of(centred(scores, item_biases), SHRINKAGE)


@kernel
def correlate(overlaps: Overlaps, row: int, sums: np.ndarray, result: np.ndarray) -> None:
    """Write one row's similarities to `result`. `sums` is rows x 4 of zeros, and is left so."""
    flat = sums.reshape(-1)
    one, two, three, four = np.uint64(1), np.uint64(2), np.uint64(3), np.uint64(4)
    for at in range(overlaps.row_starts[row], overlaps.row_starts[row + 1]):
        column, x = overlaps.row_columns[at], overlaps.row_values[at]
        for other in range(overlaps.column_starts[column], overlaps.column_starts[column + 1]):
            cell, y = four * overlaps.column_rows[other], overlaps.column_values[other]
            flat[cell] += x * y
            flat[cell + one] += x * x
            flat[cell + two] += y * y
            flat[cell + three] += np.float32(1)
    shrinkage = np.float32(overlaps.shrinkage)
    for other in range(len(result)):
        xy, xx, yy = flat[4 * other], flat[4 * other + 1], flat[4 * other + 2]
        shared = flat[4 * other + 3]
        varies = min(xx, yy) > np.float32(_ROUNDING) * shared
        value = xy * shared / (np.sqrt(xx * yy) * (shared + shrinkage))
        result[other] = min(value, np.float32(1)) if varies else np.float32(0)
    result[row] = 0
    flat[:] = 0
