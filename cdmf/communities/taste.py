"""Users' tastes: their centred ratings in the few directions along which users differ most.

Comparing whole rating profiles mostly compares noise, and two runs then find other communities.
"""

import numpy as np
import scipy.sparse as sp

from cdmf.svd import Weighted, reciprocal, truncated_svd

_PASSES = 3


def taste_basis(
    profiles: sp.csr_array,
    item_counts: np.ndarray,
    rank: int,
    rng: np.random.Generator,
    threads: int,
) -> np.ndarray:
    """Items x rank, from centred ratings."""
    user_weights = np.maximum(np.diff(profiles.indptr), 1) ** -0.5
    item_weights = np.ones(len(item_counts))
    matrix = Weighted(profiles, user_weights, item_weights, threads=threads)
    return truncated_svd(matrix, rank, _PASSES, rng)[2]


def tastes(profiles: sp.csr_array, basis: np.ndarray, threads: int = 1) -> np.ndarray:
    """A unit vector for each row of centred ratings; zero for one that shows no taste."""
    users, items = map(np.ones, profiles.shape)
    return unit_rows(Weighted(profiles, users, items, threads=threads).times(basis))


def unit_rows(vectors: np.ndarray) -> np.ndarray:
    return vectors * reciprocal(np.linalg.norm(vectors, axis=1, keepdims=True))
