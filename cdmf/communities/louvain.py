"""Louvain's groups on the spanning tree, weighted by correlation."""

from typing import TYPE_CHECKING

import numpy as np

if TYPE_CHECKING:
    import networkx as nx


def tree_graph(parents: np.ndarray, weights: np.ndarray) -> "nx.Graph":
    """The tree, its nodes numbered as in the network."""
    import networkx as nx  # slow to import, and a saved model predicts without it

    graph = nx.empty_graph(len(parents))
    children = np.flatnonzero(parents >= 0)
    edges = (children, parents[children], weights[children])
    graph.add_weighted_edges_from(zip(*(column.tolist() for column in edges), strict=True))
    return graph


def louvain_groups(parents: np.ndarray, weights: np.ndarray, seed: int) -> np.ndarray:
    """Each node's group, numbered from 0."""
    from community import best_partition

    groups = best_partition(tree_graph(parents, weights), random_state=seed)
    return np.array([groups[node] for node in range(len(parents))], np.int32)
