"""Where to draw a tree's nodes, in time linear in their number.

Each branch starts in a wedge of its own, so that none crosses another. Ties then pull, and near
neighbours push: harder between Louvain's groups, so that these stand apart as twigs.
"""

import numpy as np
import scipy.sparse as sp
from scipy.sparse.csgraph import breadth_first_order
from scipy.spatial import KDTree

_STEPS = 120
_SPACING = 0.7
_REACH, _REACH_BETWEEN_GROUPS = 3.0, 5.0  # of the push; neighbours end up about 1 apart
_PULL, _PULL_BETWEEN_GROUPS = 0.6, 0.09


def trunk(parents: np.ndarray, most: int) -> tuple[np.ndarray, np.ndarray]:
    """The tied nodes, or the `most` with the largest branches; and their parents among them."""
    sizes = branch_sizes(parents)
    tied = np.flatnonzero((parents >= 0) | (sizes > 1))
    kept = np.sort(tied[np.argsort(-sizes[tied], kind="stable")[:most]])
    return kept, np.where(parents[kept] < 0, -1, np.searchsorted(kept, parents[kept]))


def branch_sizes(parents: np.ndarray) -> np.ndarray:
    """For each node, itself and its descendants."""
    return _summed(*_hung(parents), np.ones(len(parents) + 1))[:-1]


def tree_layout(parents: np.ndarray, groups: np.ndarray, leaning: np.ndarray) -> np.ndarray:
    """Nodes x 2, for a forest. Sibling branches lie in the order of their mean `leaning`."""
    points, children = _in_wedges(parents, leaning), np.flatnonzero(parents >= 0)
    plane, above = points.view(float).reshape(-1, 2), parents[children]  # the points' own memory
    pull = np.where(groups[children] == groups[above], _PULL, _PULL_BETWEEN_GROUPS)
    for step, longest in enumerate(np.geomspace(2, 0.1, _STEPS)):
        if step % 3 == 0:  # neighbours change slowly, and finding them is the dearest part
            one, other = KDTree(plane).query_pairs(_REACH_BETWEEN_GROUPS, output_type="ndarray").T
            together = groups[one] == groups[other]
            reach, push = (
                np.where(together, _REACH, _REACH_BETWEEN_GROUPS),
                np.where(together, 1, 2),
            )
        gap = points[one] - points[other]
        distance = np.abs(gap) + 1e-9
        strength = push * np.maximum(1 - distance / reach, 0) / distance**2
        force = _opposed(gap * strength, one, other, len(points))
        force += _opposed(pull * (points[above] - points[children]), children, above, len(points))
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
