"""The spanning tree and the Pearson network as networkx graphs, whose nodes are users' ids."""

from pathlib import Path

import networkx as nx
import numpy as np

from cdmf.communities.louvain import tree_graph
from cdmf.communities.similarity import user_network
from cdmf.data.writing import replacing
from cdmf.limits import require_memory
from cdmf.model.fitted import Fitted
from cdmf.report.opinions import standard_scores
from cdmf.report.text import xml_safe

_EDGE_BYTES = 700


def tree_of(fitted: Fitted, labels: list[str]) -> nx.Graph:
    tree = fitted.partition.tree
    return _with_users(tree_graph(tree.parents, tree.weights), fitted, labels)


def network_of(fitted: Fitted, labels: list[str], ties: int | None) -> nx.Graph:
    """The tree, and each of its users' `ties` strongest positive correlations, or all of them."""
    tree, size = fitted.partition.tree, len(fitted.partition.tree.users)
    edges = size * min(ties or size, size // 2)
    require_memory(_EDGE_BYTES * edges, f"A network of up to {edges:,} ties")
    scores = standard_scores(fitted)[tree.users]
    network = user_network(scores, fitted.partition.item_biases, fitted.settings.network)
    graph = tree_graph(tree.parents, tree.weights)
    for node in range(size):
        weights = network.similarities(node)
        others = np.argsort(-weights, kind="stable")[:ties]
        graph.add_weighted_edges_from(
            (node, other, float(weights[other])) for other in others[weights[others] > 0].tolist()
        )
    return _with_users(graph, fitted, labels)


def write_graphml(graph: nx.Graph, path: Path) -> None:
    with replacing(path) as file:
        nx.write_graphml(nx.relabel_nodes(graph, lambda user: xml_safe(str(user))), file)


def modularity_shares(fitted: Fitted) -> np.ndarray:
    """Each community's term of the modularity of the tree, weighted by correlation."""
    tree, count = fitted.partition.tree, fitted.settings.communities
    community, children = fitted.partition.community[tree.users], np.flatnonzero(tree.parents >= 0)
    one, other = community[children], community[tree.parents[children]]
    shares = tree.weights[children] / tree.weights[children].sum(dtype=float)
    ends = np.bincount(one, shares, count) + np.bincount(other, shares, count)
    return np.bincount(one, shares * (one == other), count) - (ends / 2) ** 2


def _with_users(graph: nx.Graph, fitted: Fitted, labels: list[str]) -> nx.Graph:
    tree = fitted.partition.tree
    for node, user in enumerate(tree.users):
        community = int(fitted.partition.community[user])
        graph.nodes[node].update(
            community=community,
            community_label=labels[community],
            group=int(tree.groups[node]),
            ratings=int(fitted.ratings.user_counts[user]),
        )
    return nx.relabel_nodes(graph, dict(enumerate(fitted.ratings.users.ids[tree.users].tolist())))
