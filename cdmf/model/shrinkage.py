"""How a model weighs a row's ratings against its prior, read from the fitted model itself.

Training leaves a user's factors p near the point where the errors e of their n ratings, each times
its item's factors q, balance two penalties:

    sum(e q) = decay * n * p + pull * (p - prior)

Regressing the left side on the right, over a sample of users, gives `decay` and `pull` for any
solver and settings, early stopping included. Items are taken to have the same.
"""

import dataclasses
from typing import NamedTuple, Self

import numpy as np

from cdmf.data.ratings import with_values
from cdmf.model.fitted import Fitted, Part
from cdmf.seeds import stream
from cdmf.solvers.footprint import features
from cdmf.solvers.fpsg.regression import Regression
from cdmf.svd import gram

_HALF_WEIGHT_COUNT = 20  # a row with this many ratings counts half in the prior
_PRIOR_ROWS = 8192
_BALANCE_ROWS = 512
_NOISE_COUNT = 10.0
_LEAST_PULL = 2.0  # in standard scores; a solver without a prior would overfit a few ratings


class Spread(NamedTuple):
    """The principal axes of the factors that an average rating meets, and their mean squares."""

    axes: np.ndarray
    squares: np.ndarray

    @classmethod
    def of(cls, factors: np.ndarray, counts: np.ndarray) -> Self:
        rows = _sample(counts, _PRIOR_ROWS)
        weights = np.sqrt(counts[rows] / max(counts[rows].sum(), 1)).astype(np.float32)
        squares, axes = np.linalg.eigh(gram(factors[rows] * weights[:, None]))
        return cls(axes.astype(np.float32), np.maximum(squares, 0).astype(np.float32))


@dataclasses.dataclass(frozen=True)
class Shrinkage:
    decay: float
    pull: float
    bias_pull: float
    user_prior: np.ndarray  # features @ prior gives the expected factors, then the bias
    item_spread: Spread
    has_biases: bool

    @classmethod
    def of(cls, fitted: Fitted, part: Part) -> Self:
        factors, ratings = part.factors, fitted.ratings
        members = fitted.members(part)
        rows = _sample(ratings.user_counts[members], _PRIOR_ROWS)
        users, counts = members[rows], ratings.user_counts[members[rows]]
        described = features(fitted.footprint.users[users], counts)
        prior = regressed(described, counts, factors.user_factors[rows], factors.user_biases[rows])

        few = _sample(counts, _BALANCE_ROWS)
        rated = ratings.matrix[users[few]]
        raters = np.repeat(rows[few], counts[few]).astype(np.int32)
        errors = fitted.scale.scores(rated.data) - factors.scores(raters, rated.indices)
        expected, least = (
            described[few] @ prior,
            _LEAST_PULL * fitted.standard.unit / fitted.scale.unit,
        )
        errors, own, counts = with_values(rated, errors), rows[few], counts[few]
        decay, pull = _balance(
            errors @ factors.item_factors,
            factors.user_factors[own],
            expected[:, :-1],
            counts,
            least,
        )
        offsets, weights = factors.user_biases[own] - expected[:, -1], 1 / (counts + _NOISE_COUNT)
        bias_pull = max(_slope(offsets * weights, errors.sum(axis=1) * weights), _LEAST_PULL)
        spread = Spread.of(factors.item_factors, ratings.item_counts * part.rated_items)
        return cls(
            decay, pull, bias_pull, prior, spread, has_biases=bool(np.ptp(factors.item_biases))
        )

    def penalties(self, counts: np.ndarray, rank: int) -> np.ndarray:
        """For rows with these counts of ratings, the penalty on each factor and on the bias."""
        penalties = np.full((len(counts), rank + 1), self.bias_pull, np.float32)
        penalties[:, :-1] = (self.decay * counts + self.pull)[:, None]
        return penalties


def regressed(
    described: np.ndarray, counts: np.ndarray, factors: np.ndarray, biases: np.ndarray
) -> np.ndarray:
    """The prior of rows with these features, as FPSG learns it."""
    rows = _sample(counts, _PRIOR_ROWS)
    described, counts = described[rows], counts[rows]
    weights = (counts / (counts + _HALF_WEIGHT_COUNT)).astype(np.float32)
    weighted = described * weights[:, None]
    evidence = weighted.T.astype(np.float64) @ np.column_stack([factors[rows], biases[rows]])
    return Regression(described, weights).solve(evidence, described.shape[1]).astype(np.float32)


def _sample(counts: np.ndarray, size: int) -> np.ndarray:
    """At most `size` of the rows that have ratings."""
    rated = np.flatnonzero(counts)
    if len(rated) <= size:
        return rated
    return np.sort(stream(0, "shrinkage").choice(rated, size, replace=False))


def _balance(
    gradients: np.ndarray, rows: np.ndarray, priors: np.ndarray, counts: np.ndarray, least: float
) -> tuple[float, float]:
    """Least squares for decay >= 0 and pull >= `least`."""
    # The noise in a gradient grows with its count, and a factor held at zero need not balance.
    weights = (rows != 0) / np.sqrt(counts[:, None] + _NOISE_COUNT)
    target, decayed, pulled = (
        (term * weights).ravel() for term in (gradients, counts[:, None] * rows, rows - priors)
    )

    decay, pull = np.linalg.lstsq(np.column_stack([decayed, pulled]), target)[0]
    if decay < 0:
        return 0.0, max(_slope(pulled, target), least)
    if pull < least:
        return max(_slope(decayed, target - least * pulled), 0.0), least
    return float(decay), float(pull)


def _slope(term: np.ndarray, target: np.ndarray) -> float:
    return float(term @ target / (term @ term or 1))
