"""Users' tastes: their centred ratings in the few directions along which users differ most.

Comparing whole rating profiles mostly compares noise, and two runs then find other communities.
"""

import numpy as np
import scipy.sparse as sp

from cdmf.communities.similarity import centred
from cdmf.compiled import kernel
from cdmf.data.ratings import column_counts
from cdmf.svd import Weighted, reciprocal, truncated_svd
from cdmf.threads import spans, thread_map
from cdmf.vectors import Width, as_table, load, store, table, width_of, zeros

_PASSES = 8  # the directions are close in strength, so a few passes leave them mixed with noise
_MOST_RATINGS = 1_500_000
_ITEM_PULL = 10
_USERS_A_TASK = 8192


def taste_basis(
    scores: sp.csr_array, item_biases: np.ndarray, rank: int, rng: np.random.Generator, threads: int
) -> np.ndarray:
    """Items x rank. Large data is represented by evenly spaced users."""
    stride = -(-scores.nnz // _MOST_RATINGS)
    profiles = centred(scores[::stride] if stride > 1 else scores, item_biases)
    # Unweighted, the directions describe the most active users and the best-known items alone.
    user_weights = np.maximum(np.diff(profiles.indptr), 1) ** -0.5
    item_weights = (column_counts(profiles) + _ITEM_PULL) ** -0.25
    matrix = Weighted(profiles, user_weights, item_weights, threads=threads)
    return truncated_svd(matrix, rank, _PASSES, rng)[2] * item_weights.astype(np.float32)[:, None]


def tastes(
    scores: sp.csr_array, item_biases: np.ndarray, basis: np.ndarray, threads: int = 1
) -> np.ndarray:
    """Each row, centred and projected, as a unit vector; zero for one that shows no taste."""
    source, result = as_table(basis), table(scores.shape[0], basis.shape[1])

    def project(rows: slice) -> None:
        arrays = scores.indptr[rows.start :], scores.indices, scores.data
        _project(*arrays, item_biases, source, result[rows], width_of(source))

    thread_map(project, spans(len(result), _USERS_A_TASK), threads)
    return unit_rows(result[:, : basis.shape[1]])


def unit_rows(vectors: np.ndarray) -> np.ndarray:
    return vectors * reciprocal(np.linalg.norm(vectors, axis=1, keepdims=True))


@kernel
def _project(
    starts: np.ndarray,
    columns: np.ndarray,
    values: np.ndarray,
    item_biases: np.ndarray,
    basis: np.ndarray,
    result: np.ndarray,
    width: Width,
) -> None:
    """centred(scores) @ basis, without the copy of all the ratings."""
    for row in range(len(result)):
        first, end = np.uint64(starts[row]), np.uint64(starts[row + 1])
        total = 0.0
        for at in range(first, end):
            total += np.float64(values[at] - item_biases[np.uint32(columns[at])])
        mean, taste = total / max(np.float64(end - first), 1.0), zeros(width)
        for at in range(first, end):
            item = np.uint32(columns[at])
            residual = np.float32(np.float64(values[at] - item_biases[item]) - mean)
            taste = taste + residual * load(basis, item, width)
        store(result, row, taste)
