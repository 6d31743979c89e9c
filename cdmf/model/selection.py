"""The kernels that pick each user's best items."""

from typing import NamedTuple

import numpy as np

from cdmf.compiled import kernel
from cdmf.vectors import Width, load, store, zeros

TINY = 1e-6  # the least exposure
BLOCK = 64  # items that are scored at once
LARGEST_LOG = 60.0  # of a boost; keeps scores finite
_SLACK = 1.001  # keeps a bound above what float32 sums can reach


class Lists(NamedTuple):
    """Rows x n, best first; of equals the lower code. A list that runs out ends in -1."""

    items: np.ndarray
    scores: np.ndarray


class Rated(NamedTuple):
    """Each row's user, and the matrix that says which items they have rated."""

    users: np.ndarray
    starts: np.ndarray
    columns: np.ndarray


class Shelf(NamedTuple):
    """Items in blocks, those that can score highest first. A table has a column for each."""

    codes: np.ndarray  # blocks x BLOCK, filled up with the unknown code
    exposures: np.ndarray  # a table of (blocks x exposure's directions) rows
    boosts: np.ndarray  # a table of (blocks x (factors, then the bias)) rows
    reach: np.ndarray  # by block: the greatest length of an exposure, times its bias's boost
    floor: np.ndarray  # the greatest TINY times a bias's boost
    longest: np.ndarray  # the greatest length of factors


class Askers(NamedTuple):
    """score = max(profile . exposure, TINY) * exp(offset + taste . boost)"""

    profiles: np.ndarray
    tastes: np.ndarray  # factors, then 1
    offsets: np.ndarray


@kernel
def select(keys: np.ndarray, rated: Rated, allowed: np.ndarray, lists: Lists) -> None:
    """Fill `lists` with the allowed, unrated items of greatest key. `keys` is spoilt."""
    lists.items[:], lists.scores[:] = -1, -np.inf
    for row, user in enumerate(rated.users):
        key, items, scores = keys[row], lists.items[row], lists.scores[row]
        for at in range(rated.starts[user], rated.starts[user + 1]):
            key[rated.columns[at]] = -np.inf
        for item in range(len(key)):
            if key[item] > scores[0] and allowed[item]:
                _sink(items, scores, len(items), np.int32(item), np.float64(key[item]))
        _sort(items, scores)


@kernel
def select_blended(
    askers: Askers, shelf: Shelf, rated: Rated, allowed: np.ndarray, lists: Lists, width: Width
) -> None:
    """As `select`, but blocks that cannot beat a list's worst item are never scored.

    All the users visit one block in turn, while it is in the nearest cache.
    """
    profiles, tastes, offsets = askers
    codes, exposures, boosts, reach, floor, longest = shelf
    items, scores = lists
    items[:], scores[:] = -1, -np.inf
    is_rated, lengths = np.zeros((len(items), len(allowed)), np.bool_), np.empty((len(items), 2))
    for row, user in enumerate(rated.users):
        for at in range(rated.starts[user], rated.starts[user + 1]):
            is_rated[row, rated.columns[at]] = True
        lengths[row, 0], lengths[row, 1] = _length(profiles[row]), _length(tastes[row, :-1])
    sums = np.empty((3, BLOCK), np.float32)
    for block in range(len(codes)):
        for row in range(len(items)):
            worst, offset = scores[row, 0], offsets[row]
            most = max(lengths[row, 0] * reach[block], floor[block])
            if _SLACK * most * np.exp(offset + lengths[row, 1] * longest[block]) < worst:
                continue
            store(sums, 0, _combined(profiles, row, exposures, block, width))
            store(sums, 1, _combined(tastes, row, boosts, block, width))
            if not _mark_hopefuls(sums, np.float32(offset), np.float32(max(worst, 0) / _SLACK)):
                continue
            for place in range(BLOCK):
                item = codes[block, place]
                if sums[2, place] and allowed[item] and not is_rated[row, item]:
                    log = min(max(offset + sums[1, place], -LARGEST_LOG), LARGEST_LOG)
                    score = max(np.float64(sums[0, place]), TINY) * np.exp(log)
                    if _is_worse(scores[row, 0], items[row, 0], score, item):
                        _sink(items[row], scores[row], items.shape[1], item, score)
    for row in range(len(items)):
        _sort(items[row], scores[row])


@kernel
def _length(vector: np.ndarray) -> float:
    total = 0.0
    for value in vector:
        total += value * value
    return np.sqrt(total)


@kernel
def _combined(
    weights: np.ndarray, row: int, rows: np.ndarray, block: int, width: Width
) -> np.ndarray:
    """The weighted sum of a block's rows, in two halves that the CPU can add side by side."""
    count = weights.shape[1]
    first, even, odd = block * count, zeros(width), zeros(width)
    for pair in range(count // 2):
        even = even + weights[row, 2 * pair] * load(rows, first + 2 * pair, width)
        odd = odd + weights[row, 2 * pair + 1] * load(rows, first + 2 * pair + 1, width)
    if count % 2:
        even = even + weights[row, count - 1] * load(rows, first + count - 1, width)
    return even + odd


@kernel
def _mark_hopefuls(sums: np.ndarray, offset: float, worst: float) -> bool:
    """Mark in sums[2] the items that may beat `worst`, by exp(-x) >= (1 - x / 8) ** 8."""
    found, zero, tiny = False, np.float32(0), np.float32(TINY)
    for place in range(BLOCK):
        root = np.float32(1) - (offset + sums[1, place]) * np.float32(1 / 8)
        bar = worst * (root if root > zero else zero) ** 8
        is_hopeful = not ((sums[0, place] < bar) & (tiny < bar))
        sums[2, place] = is_hopeful
        found |= is_hopeful
    return found


@kernel
def _sink(items: np.ndarray, scores: np.ndarray, size: int, item: int, score: float) -> None:
    """A list being filled is a heap with its worst item at the root. Replace that one."""
    at = 0
    while 2 * at + 1 < size:
        child = 2 * at + 1
        if child + 1 < size:
            child += _is_worse(scores[child + 1], items[child + 1], scores[child], items[child])
        if not _is_worse(scores[child], items[child], score, item):
            break
        items[at], scores[at] = items[child], scores[child]
        at = child
    items[at], scores[at] = item, score


@kernel
def _sort(items: np.ndarray, scores: np.ndarray) -> None:
    for last in range(len(items) - 1, 0, -1):
        displaced, score = items[last], scores[last]
        items[last], scores[last] = items[0], scores[0]
        _sink(items, scores, last, displaced, score)


@kernel
def _is_worse(score: float, item: int, other_score: float, other_item: int) -> bool:
    return score < other_score or (score == other_score and item > other_item)
