"""From Louvain's many groups to the wanted communities, and every user into one."""

import numpy as np

from cdmf.communities.taste import unit_rows
from cdmf.compiled import kernel
from cdmf.threads import thread_map

_MOST_PASSES = 100
_BLOCK = 256  # users whose best matches stay in the first-level cache


def centres(tastes: np.ndarray, labels: np.ndarray, count: int) -> np.ndarray:
    """Each label's mean taste, as a unit vector."""
    return unit_rows(_sums(tastes, labels, count)).astype(np.float32)


def nearest(tastes: np.ndarray, centres: np.ndarray) -> np.ndarray:
    """The centre that each taste correlates with best."""
    labels = np.zeros(len(tastes), np.int32)
    _reassign(_by_direction(tastes), np.array(centres, np.float32), labels)
    return labels


def merged(tastes: np.ndarray, groups: np.ndarray, count: int) -> np.ndarray:
    """Merge the smallest group into its most similar until `count` remain.

    Where there are too few, halve the largest instead.
    """
    sizes = np.bincount(groups).astype(np.float64)
    sums, labels = _sums(tastes, groups, len(sizes)), groups.copy()
    for _ in range(len(sizes) - count):
        smallest = sizes.argmin()
        size, sizes[smallest] = sizes[smallest], np.inf
        similarity = np.where(np.isfinite(sizes), unit_rows(sums) @ sums[smallest], -np.inf)
        target = similarity.argmax()
        sizes[target] += size
        sums[target] += sums[smallest]
        labels[labels == smallest] = target
    labels = np.unique(labels, return_inverse=True)[1].astype(np.int32)
    for new in range(len(sizes), count):
        members = np.flatnonzero(labels == np.bincount(labels).argmax())
        along = tastes[members, tastes[members].var(0).argmax()]
        labels[members[np.argsort(along, kind="stable")[: len(members) // 2]]] = new
    return labels


def settled(tastes: np.ndarray, starts: list[np.ndarray], threads: int = 1) -> np.ndarray:
    """The centres after moving users to the nearest, again and again, until nobody moves.

    Where that ends depends on where it starts, so of several starts the tightest result is kept.
    """
    directions = _by_direction(tastes)

    def settle(start: np.ndarray) -> tuple[float, np.ndarray]:
        current, labels = np.array(start, np.float32), np.full(len(tastes), -1, np.int32)
        return _settle(directions, current, labels), current

    return max(thread_map(settle, starts, threads), key=lambda result: result[0])[1]


def _sums(tastes: np.ndarray, labels: np.ndarray, count: int) -> np.ndarray:
    return np.column_stack([np.bincount(labels, column, count) for column in tastes.T])


def _by_direction(tastes: np.ndarray) -> np.ndarray:
    """Directions x users, so that the kernels' inner loops run along users."""
    return np.array(tastes.T, np.float32, order="C")


@kernel
def _settle(directions: np.ndarray, centres: np.ndarray, labels: np.ndarray) -> float:
    """Move `centres` in place, and return the sum of users' correlations with their own."""
    count, rank = centres.shape
    sums, before = np.zeros((count, rank), np.float64), np.empty(len(labels), np.int32)
    tightness = 0.0
    for _ in range(_MOST_PASSES):
        for user in range(len(labels)):
            before[user] = labels[user]
        _reassign(directions, centres, labels)
        moved = False
        for user in range(len(labels)):
            if labels[user] != before[user]:
                moved = True
                for direction in range(rank):
                    sums[labels[user], direction] += directions[direction, user]
                    if before[user] >= 0:
                        sums[before[user], direction] -= directions[direction, user]
        if not moved:
            break
        tightness = 0.0
        for centre in range(count):
            squares = 0.0
            for direction in range(rank):
                squares += sums[centre, direction] ** 2
            tightness += np.sqrt(squares)
            if squares > 1e-12:  # an emptied centre stays where it is
                for direction in range(rank):
                    centres[centre, direction] = sums[centre, direction] / np.sqrt(squares)
    return tightness


@kernel
def _reassign(directions: np.ndarray, centres: np.ndarray, labels: np.ndarray) -> None:
    best, match = np.empty(_BLOCK, np.float32), np.empty(_BLOCK, np.float32)
    for first in range(0, len(labels), _BLOCK):
        chosen = labels[first : first + _BLOCK]
        best[:] = -np.inf
        for centre in range(len(centres)):
            match[:] = 0
            for direction in range(len(directions)):
                along, weight = directions[direction, first:], centres[centre, direction]
                for user in range(len(chosen)):
                    match[user] += weight * along[user]
            for user in range(len(chosen)):
                better = match[user] > best[user]
                best[user] = match[user] if better else best[user]
                chosen[user] = np.int32(centre) if better else chosen[user]
