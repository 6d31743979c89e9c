"""The baselines' inner loops."""

from typing import NamedTuple, Self

import numpy as np
import scipy.sparse as sp

from cdmf.communities.similarity import Overlaps, correlate
from cdmf.compiled import kernel
from cdmf.vectors import Width, load, store, total, zeros


class Rated(NamedTuple):
    """Ratings by user."""

    starts: np.ndarray
    items: np.ndarray
    scores: np.ndarray

    @classmethod
    def shuffled(cls, scores: sp.csr_array, rng: np.random.Generator) -> Self:
        """With each user's items in a seeded order, so that their ids have no say."""
        order = rng.permutation(scores.shape[1]).astype(np.uint32)
        shuffled = scores.tocsc()[:, order].tocsr()
        return cls(shuffled.indptr.astype(np.uint64), order[shuffled.indices], shuffled.data)


class SvdppModel(NamedTuple):
    users: np.ndarray  # p, a table
    items: np.ndarray  # q
    implicit: np.ndarray  # y
    user_biases: np.ndarray
    item_biases: np.ndarray


@kernel
def svdpp_sweep(
    rated: Rated, order: np.ndarray, model: SvdppModel, step: float, penalty: float, width: Width
) -> float:
    """One epoch, and its squared error.

    Each rating moves all n of its user's y by y = keep y + step e q / sqrt(n). Their sum over
    sqrt(n), z, then follows z = keep z + step e q, so the y are written once a user, not n times.
    """
    rate, keep = np.float32(step), np.float32(1 - step * penalty)
    squared = 0.0
    for user in order:
        first, last = rated.starts[user], rated.starts[user + 1]
        if first == last:
            continue
        share, z = (last - first) ** -0.5, zeros(width)
        for at in range(first, last):
            z = z + load(model.implicit, rated.items[at], width)
        z_before = z = share * z
        p, user_bias = load(model.users, user, width), model.user_biases[user]
        for at in range(first, last):
            item = rated.items[at]
            q, taste = load(model.items, item, width), p + z
            error = rated.scores[at] - user_bias - model.item_biases[item] - total(q * taste)
            squared += error * error
            move = rate * error
            store(model.items, item, keep * q + move * taste)
            p, z = keep * p + move * q, keep * z + move * q
            user_bias = keep * user_bias + move
            model.item_biases[item] = keep * model.item_biases[item] + move
        store(model.users, user, p)
        model.user_biases[user] = user_bias
        kept = np.float64(keep) ** np.float64(last - first)
        gain = share * (z - kept * z_before)
        for at in range(first, last):
            item = rated.items[at]
            store(model.implicit, item, kept * load(model.implicit, item, width) + gain)
    return squared


@kernel
def neighbour_offsets(
    overlaps: Overlaps, deviations: np.ndarray, rows: np.ndarray, columns: np.ndarray, most: int
) -> np.ndarray:
    """For pairs sorted by row, the column's mean deviation among the row's `most` nearest.

    It is weighted by similarity, and only positive ones count. `deviations` go by column.
    """
    size = len(overlaps.row_starts) - 1
    sums, similarity = np.zeros((size, 4), np.float32), np.empty(size, np.float32)
    weights, values = np.empty(most, np.float32), np.empty(most, np.float32)
    offsets = np.zeros(len(rows), np.float32)
    for pair in range(len(rows)):
        if pair == 0 or rows[pair] != rows[pair - 1]:
            correlate(overlaps, rows[pair], sums, similarity)
        weights[:], values[:] = 0, 0
        column = columns[pair]
        for at in range(overlaps.column_starts[column], overlaps.column_starts[column + 1]):
            weight = similarity[overlaps.column_rows[at]]
            if weight > weights[0]:
                _replace_least(weights, values, weight, deviations[at])
        mass = weights.sum()
        if mass > 0:
            offsets[pair] = (weights * values).sum() / mass
    return offsets


@kernel
def _replace_least(weights: np.ndarray, values: np.ndarray, weight: float, value: float) -> None:
    """`weights` is a binary heap with its least first, and `values` move with them."""
    at = 0
    while 2 * at + 1 < len(weights):
        child = 2 * at + 1
        child += weights[min(child + 1, len(weights) - 1)] < weights[child]
        if weights[child] >= weight:
            break
        weights[at], values[at] = weights[child], values[child]
        at = child
    weights[at], values[at] = weight, value
