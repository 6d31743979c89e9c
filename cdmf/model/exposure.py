"""Exposure: how likely a user is to rate each item at all, going by what they have rated.

It is the ridge regression of each item's column of who-rated-what on the other columns, within the
matrix's strongest directions. It has more of them than the footprint, which every fit pays for,
and is found only once a model is asked for a list.
"""

import dataclasses
from typing import Self

import numpy as np
import scipy.sparse as sp

from cdmf.compiled import kernel
from cdmf.data.biases import fit_biases
from cdmf.data.ratings import column_counts, with_values
from cdmf.data.scale import Scale
from cdmf.model.fitted import Fitted
from cdmf.seeds import stream
from cdmf.svd import Weighted, reciprocal, truncated_svd
from cdmf.vectors import Width, as_table, load, prefetch, store, table, width_of, zeros

_RANK = 96
_PASSES = 5
_RIDGE = 3.0  # times the energy of the weakest direction, which is taken for noise
_DAMPING = 120  # added to an item's count, so that rare items do not make directions of their own
_POPULARITY = 0.35  # the power of that count which a list gets back; 0.5 would be all
_LIKED = 0.35  # a rating counts this much more, or less, a standard deviation from the mean
_REPUTATION = 0.25  # good items are rated more, so the blend would count their bias twice
_LEAST_SAMPLE, _SAMPLE_AN_ITEM = 1_500_000, 150  # ratings
_AHEAD = 6


@dataclasses.dataclass(frozen=True)
class Exposure:
    standard: Scale
    reader: np.ndarray  # a table: what rating an item adds to a user's profile
    items: np.ndarray  # profile @ items.T is the exposure
    popularity: np.ndarray  # the exposure of someone without ratings

    @classmethod
    def of(cls, fitted: Fitted, threads: int) -> Self:
        rng, standard = stream(fitted.settings.seed, "exposure"), fitted.standard
        sample, share = _sample(fitted.ratings.matrix, rng)
        scores = with_values(sample, standard.scores(sample.data))
        damped = column_counts(sample) / share + _DAMPING
        weighted = Weighted(
            with_values(sample, _weights(sample.data, standard.origin, standard.unit)),
            np.maximum(np.diff(sample.indptr), 1) ** -0.5,
            damped**-0.5,
            threads=threads,
        )
        _, strengths, basis = truncated_svd(weighted, _RANK, _PASSES, rng)
        energy = strengths**2
        # Where there are few users or items, the directions run out early.
        real = energy[energy > 0]
        gains = energy * reciprocal(energy + _RIDGE * real[min(len(real), _RANK) - 1])
        discount = np.exp(-_REPUTATION * fit_biases(scores).items)
        return cls(
            standard,
            reader=as_table(basis * gains, weighted.column_weights),
            items=as_table(basis, damped**_POPULARITY * discount),
            popularity=(fitted.ratings.item_counts / len(fitted.ratings.users)).astype(np.float32),
        )

    def profiles(self, matrix: sp.csr_array, users: np.ndarray) -> np.ndarray:
        """For these rows of a matrix of ratings; zero where the ratings say nothing."""
        profiles, scale = table(len(users), self.reader.shape[1]), self.standard
        ratings = matrix.indptr, matrix.indices, matrix.data, scale.origin, scale.unit
        _profiles(*ratings, users, self.reader, profiles, width_of(profiles))
        return profiles

    def rows(self, matrix: sp.csr_array, users: np.ndarray) -> np.ndarray:
        """Users x items."""
        profiles = self.profiles(matrix, users)
        exposure = profiles @ self.items.T
        exposure[~profiles.any(axis=1)] = self.popularity
        return exposure


def _sample(matrix: sp.csr_array, rng: np.random.Generator) -> tuple[sp.csr_array, float]:
    """Enough users to learn every item from, and their share of all."""
    share = max(_LEAST_SAMPLE, _SAMPLE_AN_ITEM * matrix.shape[1]) / matrix.nnz
    if share >= 1:
        return matrix, 1.0
    return matrix[np.flatnonzero(rng.random(matrix.shape[0]) < share)], share


@kernel
def _weights(ratings: np.ndarray, origin: float, unit: float) -> np.ndarray:
    weights = np.empty(len(ratings), np.float32)
    for at in range(len(ratings)):
        weights[at] = 1 + _LIKED * min(max((ratings[at] - origin) / unit, -1.0), 1.0)
    return weights


@kernel
def _profiles(
    starts: np.ndarray,
    columns: np.ndarray,
    values: np.ndarray,
    origin: float,
    unit: float,
    users: np.ndarray,
    reader: np.ndarray,
    profiles: np.ndarray,
    width: Width,
) -> None:
    for row, user in enumerate(users):
        first, end = starts[user], starts[user + 1]
        items, weights = columns[first:end], _weights(values[first:end], origin, unit)
        profile = zeros(width)
        for at in range(len(items)):
            prefetch(reader, items[min(at + _AHEAD, len(items) - 1)], width)
            profile = profile + weights[at] * load(reader, items[at], width)
        store(profiles, row, profile)
