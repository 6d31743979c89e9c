"""Finding the communities: Pearson network, Prim's tree, Louvain, merging and placement."""

import dataclasses

import numpy as np
import scipy.sparse as sp

from cdmf.communities.louvain import louvain_groups
from cdmf.communities.placement import centres, merged, nearest, settled
from cdmf.communities.similarity import user_network
from cdmf.communities.spanning_tree import spanning_tree
from cdmf.communities.taste import taste_basis, tastes
from cdmf.progress import Stopwatch
from cdmf.records import Record
from cdmf.seeds import stream
from cdmf.settings import Settings

_ENOUGH_TO_CORRELATE = 20
_TASTE_RANK = 4
_SETTLING_USERS = 20_000
_MOST_RESTARTS = 9
_RESTART_WORK = 3_000_000  # users x communities x directions, over all restarts


@dataclasses.dataclass(frozen=True)
class Tree(Record):
    """The spanning tree of the network's users, and Louvain's fine groups on it."""

    users: np.ndarray  # each node's user code
    parents: np.ndarray  # a node's number, or -1 for a root
    weights: np.ndarray  # correlation with the parent
    groups: np.ndarray


@dataclasses.dataclass(frozen=True)
class Partition(Record):
    """Every user's community, numbered from the largest, and what is needed to place more."""

    community: np.ndarray  # by user code, without the unknown user
    tree: Tree
    item_biases: np.ndarray  # in standard scores
    basis: np.ndarray  # items x taste directions
    centres: np.ndarray  # communities x taste directions

    def tastes(self, scores: sp.csr_array) -> np.ndarray:
        """A unit vector for each row of standard scores."""
        return tastes(scores, self.item_biases, self.basis)

    def place(self, scores: sp.csr_array) -> np.ndarray:
        """The community for each row of standard scores."""
        return nearest(self.tastes(scores), self.centres)


def find_communities(
    scores: sp.csr_array,
    item_biases: np.ndarray,
    settings: Settings,
    threads: int,
    timed: Stopwatch,
) -> Partition:
    """`scores` is a matrix of standard scores whose last row is the unknown user's."""
    count, seed = settings.communities, settings.seed
    with timed("network and tree"):
        nodes = _network_users(np.diff(scores.indptr)[:-1], settings)
        parents, weights = spanning_tree(user_network(scores[nodes], item_biases, settings.network))
    with timed("louvain"):
        tree = Tree(nodes, parents, weights, louvain_groups(parents, weights, seed))
    with timed("placement"):
        rank, rng = max(_TASTE_RANK, count // 2), stream(seed, "taste")
        basis = taste_basis(scores, item_biases, min(rank, 24), rng, threads)
        taste = tastes(scores, item_biases, basis, threads)[:-1]
        community, middle = _placed(taste, tree, settings, threads)
        by_size = np.argsort(-np.bincount(community, minlength=count), kind="stable")
        community = np.argsort(by_size).astype(np.int32)[community]
    return Partition(community, tree, item_biases, basis, middle[by_size])


def _network_users(counts: np.ndarray, settings: Settings) -> np.ndarray:
    """A seeded sample of those with enough ratings, filled up with the next most active."""
    size = max(settings.network_users or len(counts), settings.communities)
    luck = stream(settings.seed, "network").random(len(counts))
    return np.sort(np.argsort(-np.minimum(counts, _ENOUGH_TO_CORRELATE) - luck)[:size])


def _placed(
    taste: np.ndarray, tree: Tree, settings: Settings, threads: int
) -> tuple[np.ndarray, np.ndarray]:
    """Every user's community, and the communities' centres."""
    count = settings.communities
    labels = merged(taste[tree.users], tree.groups, count)
    start = centres(taste[tree.users], labels, count)
    if settings.reassign:
        settling = taste[:: -(-len(taste) // _SETTLING_USERS)]
        restarts = min(_MOST_RESTARTS, _RESTART_WORK // (settling.size * count))
        middle = settled(settling, [start, *_restarts(taste, tree, settings, restarts)], threads)
        community = nearest(taste, middle)
        if len(np.unique(community)) == count:
            return community, middle
    # Also where tastes are too few to fill every community: the tree's users then stay put.
    community = nearest(taste, start)
    community[tree.users] = labels
    return community, start


def _restarts(taste: np.ndarray, tree: Tree, settings: Settings, number: int) -> list[np.ndarray]:
    """More centres to start from: those of Louvain's groups, drawn at random."""
    fine = centres(taste[tree.users], tree.groups, tree.groups.max() + 1)
    if not 1 < settings.communities < len(fine):
        return []
    rng = stream(settings.seed, "restarts")
    return [rng.choice(fine, settings.communities, replace=False) for _ in range(number)]
