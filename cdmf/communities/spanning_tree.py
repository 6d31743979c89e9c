"""Prim's tree of the strongest ties: the minimum spanning tree on 1 - correlation."""

import numpy as np

from cdmf.communities.similarity import Overlaps, correlate
from cdmf.compiled import kernel


def spanning_tree(network: Overlaps) -> tuple[np.ndarray, np.ndarray]:
    """Each user's parent and the correlation with them; a root has the parent -1.

    Only positive correlations are edges, so the result may be a forest. A user's correlations are
    computed on joining the tree and then dropped, which keeps memory linear in the users.
    """
    parents = np.full(network.size, -1, np.int32)
    weights, ties = np.zeros((2, network.size), np.float32)
    outside = np.ones(network.size, np.bool_)
    _grow(network, parents, weights, outside, np.zeros((network.size, 4), np.float32), ties)
    return parents, weights


@kernel
def _grow(
    network: Overlaps,
    parents: np.ndarray,
    weights: np.ndarray,
    outside: np.ndarray,
    sums: np.ndarray,
    ties: np.ndarray,
) -> None:
    newest = np.int64(0)
    for _ in range(len(parents)):
        outside[newest] = False
        correlate(network, newest, sums, ties)
        nearest, strongest = newest, np.float32(-1)
        for user in range(len(parents)):
            if outside[user]:
                if ties[user] > weights[user]:
                    parents[user], weights[user] = newest, ties[user]
                if weights[user] > strongest:
                    nearest, strongest = np.int64(user), weights[user]
        newest = nearest
