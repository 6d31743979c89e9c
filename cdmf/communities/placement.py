"""From Louvain's many groups to the wanted communities, and every user into one."""

import numpy as np

from cdmf.communities.taste import unit_rows

_MOST_PASSES = 200


def centres(tastes: np.ndarray, labels: np.ndarray, count: int) -> np.ndarray:
    """Each label's mean taste, as a unit vector."""
    return unit_rows(_sums(tastes, labels, count)).astype(np.float32)


def nearest(tastes: np.ndarray, centres: np.ndarray) -> np.ndarray:
    """The centre that each taste correlates with best."""
    pieces = np.array_split(tastes, 1 + len(tastes) * len(centres) // (1 << 18))
    return np.concatenate([(piece @ centres.T).argmax(1) for piece in pieces]).astype(np.int32)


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


def settled(tastes: np.ndarray, start: np.ndarray) -> np.ndarray:
    """The centres after moving users to the nearest, again and again, until nobody moves."""
    current, labels = start, None
    for _ in range(_MOST_PASSES):
        previous, labels = labels, nearest(tastes, current)
        if previous is not None and np.array_equal(previous, labels):
            break
        current = centres(tastes, labels, len(start))
    return current


def _sums(tastes: np.ndarray, labels: np.ndarray, count: int) -> np.ndarray:
    return np.column_stack([np.bincount(labels, column, count) for column in tastes.T])
