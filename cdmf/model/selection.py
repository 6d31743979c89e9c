"""The kernel that picks each row's best items."""

from typing import NamedTuple

import numpy as np

from cdmf.compiled import kernel

TINY = 1e-6  # the least exposure
_STRIDE = 64  # keys tested at once


class Lists(NamedTuple):
    """Rows x n, best first; of equals the lower code. A list that runs out ends in -1."""

    items: np.ndarray
    scores: np.ndarray


class Boost(NamedTuple):
    """log(boost) = offset + slope * (item bias + user . item), for each row's user."""

    offsets: np.ndarray
    slope: float
    users: np.ndarray
    items: np.ndarray
    item_biases: np.ndarray
    ceilings: np.ndarray  # no item's boost is greater


@kernel
def select(
    keys: np.ndarray,
    users: np.ndarray,
    starts: np.ndarray,
    columns: np.ndarray,
    allowed: np.ndarray,
    boost: Boost | None,
    lists: Lists,
) -> None:
    """Fill `lists` with allowed items that are not in the users' sparse rows. `keys` is spoilt.

    An item's score is its key or, with a boost, max(key, TINY) * boost. The boost is computed only
    for items whose key is high enough to enter the list with the greatest boost.
    """
    for row, user in enumerate(users):
        key, items, scores = keys[row], lists.items[row], lists.scores[row]
        for at in range(starts[user], starts[user + 1]):
            key[columns[at]] = -np.inf
        items[:], scores[:] = -1, -np.inf  # a heap, with the worst at its root
        least = np.float32(-np.inf)
        for first in range(0, len(key), _STRIDE):
            if first + _STRIDE <= len(key) and not _any_above(key, np.uint64(first), least):
                continue
            for item in range(np.uint64(first), np.uint64(min(first + _STRIDE, len(key)))):
                if key[item] <= least or not allowed[item]:
                    continue
                score = np.float64(key[item])
                if boost is not None:
                    score = max(score, TINY) * _boost(boost, row, item)
                if score > scores[0]:
                    _sink(items, scores, len(items), item, score)
                    if boost is None:
                        least = np.float32(scores[0])
                    elif scores[0] > TINY * boost.ceilings[row]:
                        least = np.float32(scores[0] / boost.ceilings[row])
        for last in range(len(items) - 1, 0, -1):
            displaced, score = items[last], scores[last]
            items[last], scores[last] = items[0], scores[0]
            _sink(items, scores, last, displaced, score)


@kernel
def _any_above(key: np.ndarray, first: int, least: float) -> bool:
    found = False
    for step in range(np.uint64(_STRIDE)):
        found |= key[first + step] > least
    return found


@kernel
def _boost(boost: Boost, row: int, item: int) -> float:
    total = boost.item_biases[item]
    for factor in range(np.uint64(boost.users.shape[1])):
        total += boost.users[row, factor] * boost.items[item, factor]
    return np.exp(boost.offsets[row] + boost.slope * total)


@kernel
def _sink(items: np.ndarray, scores: np.ndarray, size: int, item: int, score: float) -> None:
    """Put an item in the root's place, and move it down to where it belongs."""
    at, code = 0, np.int32(item)
    while 2 * at + 1 < size:
        child = 2 * at + 1
        if child + 1 < size:
            child += _is_worse(scores[child + 1], items[child + 1], scores[child], items[child])
        if not _is_worse(scores[child], items[child], score, code):
            break
        items[at], scores[at] = items[child], scores[child]
        at = child
    items[at], scores[at] = code, score


@kernel
def _is_worse(score: float, item: int, other_score: float, other_item: int) -> bool:
    return score < other_score or (score == other_score and item > other_item)
