"""How far each item and user lies from the mean: the start of every model, and its baseline."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import scipy.sparse as sp

from cdmf.compiled import kernel
from cdmf.data.ratings import column_counts

BIAS_PULL = 4.0  # as if each row had this many more ratings at the mean
_PULL_RANGE = 1.0, 1e6
_PULL_PASSES = 8


class Biases(NamedTuple):
    users: np.ndarray
    items: np.ndarray


def fit_biases(
    scores: sp.csr_array,
    pulls: Sequence[float] = (BIAS_PULL, BIAS_PULL),
    counts: np.ndarray | None = None,
) -> Biases:
    """Each a sum of residuals over count + pull, items first. `scores` have their mean removed.

    `pulls` are the users' and the items'; `counts` spares counting the items' ratings again.
    """
    items = item_biases(scores, column_counts(scores) if counts is None else counts, pulls[1])
    return Biases(user_biases(scores, items, pulls[0]), items)


def item_biases(scores: sp.csr_array, counts: np.ndarray, pull: float = BIAS_PULL) -> np.ndarray:
    sums = _column_sums(scores.indices, scores.data, scores.shape[1])
    return (sums / (counts + pull)).astype(np.float32)


def justified_pulls(
    scores: sp.csr_array, biases: Biases, counts: Sequence[np.ndarray]
) -> list[float]:
    """The users' and the items' pull that make the scores likeliest: noise over biases' variance.

    `biases` are those of the usual pull. The iteration is MacKay's.
    """
    unexplained, pulls = float(np.einsum("i,i", scores.data, scores.data)), []
    for bias, count in zip(biases[::-1], counts[::-1], strict=True):  # as they were fitted
        sums, pull = bias * (count + BIAS_PULL), BIAS_PULL
        unexplained -= float(sums @ bias)
        noise = max(unexplained, 0) / scores.nnz
        for _ in range(_PULL_PASSES):
            shares = 1 / (count + pull)
            squares = np.sum((sums * shares) ** 2) + 1e-12
            pull = float(np.clip(noise * (count @ shares) / squares, *_PULL_RANGE))
        pulls.append(pull)
    return pulls[::-1]


def user_biases(scores: sp.csr_array, items: np.ndarray, pull: float = BIAS_PULL) -> np.ndarray:
    """Each row's bias, given the items'. With `pull` 0 it is the mean residual."""
    sums = _residual_sums(scores.indptr, scores.indices, scores.data, items)
    return (sums / np.maximum(np.diff(scores.indptr) + pull, 1)).astype(np.float32)


def residuals(scores: sp.csr_array, biases: Biases) -> np.ndarray:
    """scores.data less both biases."""
    return _residuals(scores.indptr, scores.indices, scores.data, biases.users, biases.items)


@kernel
def _column_sums(columns: np.ndarray, values: np.ndarray, length: int) -> np.ndarray:
    sums = np.zeros(length, np.float64)
    for at in range(len(values)):
        sums[np.uint32(columns[at])] += values[at]
    return sums


@kernel
def _residual_sums(
    starts: np.ndarray, columns: np.ndarray, values: np.ndarray, items: np.ndarray
) -> np.ndarray:
    sums = np.zeros(len(starts) - 1, np.float64)
    for user in range(len(sums)):
        total = 0.0
        for at in range(np.uint64(starts[user]), np.uint64(starts[user + 1])):
            total += np.float64(values[at] - items[np.uint32(columns[at])])
        sums[user] = total
    return sums


@kernel
def _residuals(
    starts: np.ndarray,
    columns: np.ndarray,
    values: np.ndarray,
    users: np.ndarray,
    items: np.ndarray,
) -> np.ndarray:
    result = np.empty(len(values), np.float32)
    for user in range(len(users)):
        for at in range(np.uint64(starts[user]), np.uint64(starts[user + 1])):
            result[at] = np.float64(values[at] - items[np.uint32(columns[at])]) - users[user]
    return result
