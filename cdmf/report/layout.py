"""Where to draw a tree's nodes, in time linear in their number.

Each branch starts in a wedge of its own, so that none crosses another. Ties then pull, and near
neighbours push, until the nodes fill the disc evenly.
"""

import numpy as np
import scipy.sparse as sp
from scipy.sparse.csgraph import breadth_first_order
from scipy.spatial import KDTree

_STEPS = 120
_REACH = 3.5  # of the push; neighbours end up about 1 apart
_PULL = 1.2
_SPACING = 0.9


def trunk(parents: np.ndarray, most: int) -> tuple[np.ndarray, np.ndarray]:
    """The tied nodes, or the `most` that carry the largest branches; and their parents among them."""
    sizes = branch_sizes(parents)
    tied = np.flatnonzero((parents >= 0) | (sizes > 1))
    kept = np.sort(tied[np.argsort(-sizes[tied], kind="stable")[:most]])
    return kept, np.where(parents[kept] < 0, -1, np.searchsorted(kept, parents[kept]))


def branch_sizes(parents: np.ndarray) -> np.ndarray:
    """For each node, itself and its descendants."""
    return _summed(*_hung(parents), np.ones(len(parents) + 1))[:-1]


def tree_layout(parents: np.ndarray, leaning: np.ndarray) -> np.ndarray:
    """Nodes x 2, for a forest. Sibling branches lie in the order of their mean `leaning`."""
    points, children = _in_wedges(parents, leaning), np.flatnonzero(parents >= 0)
    plane = points.view(float).reshape(-1, 2)  # the same memory
    for longest in np.geomspace(1.5, 0.1, _STEPS):
        one, other = KDTree(plane).query_pairs(_REACH, output_type="ndarray").T
        gap = points[one] - points[other]
        distance = np.abs(gap) + 1e-9
        force = _opposed(gap * (1 - distance / _REACH) / distance**2, one, other, len(points))
        tie = points[parents[children]] - points[children]
        pull = _PULL * tie / np.sqrt(np.abs(tie) + 1)
        force += _opposed(pull, children, parents[children], len(points))
        points += force * np.minimum(0.3, longest / (np.abs(force) + 1e-9))
    return plane


def _opposed(forces: np.ndarray, one: np.ndarray, other: np.ndarray, count: int) -> np.ndarray:
    """The sums of forces that act on `one`, and in reverse on `other`."""
    x, y = (
        np.bincount(one, part, count) - np.bincount(other, part, count)
        for part in (forces.real, forces.imag)
    )
    return x + 1j * y


def _in_wedges(parents: np.ndarray, leaning: np.ndarray) -> np.ndarray:
    """Points as complex numbers."""
    count = len(parents) + 1
    sizes = np.append(branch_sizes(parents), count)
    middle = int(np.where(2 * sizes > count, sizes, np.inf).argmin())  # it splits the tree evenly
    order, above = _hung(parents, middle)
    sizes = _summed(order, above, np.ones(count))
    start, used = np.zeros((2, count))
    for node in np.argsort(_summed(order, above, np.append(leaning, 0.0)) / sizes, kind="stable"):
        if node != middle:
            start[node] = used[above[node]]
            used[above[node]] += sizes[node]
    depth = np.zeros(count)
    for node in order[1:]:
        start[node] += start[above[node]]
        depth[node] = depth[above[node]] + 1
    radius = _SPACING * np.sqrt(np.searchsorted(np.sort(depth), depth, side="right") - 1)
    return (radius * np.exp(2j * np.pi * (start + sizes / 2) / count))[:-1]


def _hung(parents: np.ndarray, top: int | None = None) -> tuple[np.ndarray, np.ndarray]:
    """The nodes from `top` down, and the one above each. An added last node joins the roots."""
    count = len(parents)
    ties = np.arange(count), np.where(parents < 0, count, parents)
    graph = sp.csr_array((np.ones(count), ties), shape=(count + 1, count + 1))
    return breadth_first_order(graph, count if top is None else top, directed=False)


def _summed(order: np.ndarray, above: np.ndarray, values: np.ndarray) -> np.ndarray:
    """Each node's value plus all those below it, in place."""
    for node in order[:0:-1]:
        values[above[node]] += values[node]
    return values
