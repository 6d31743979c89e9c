"""What the learned and sampled priors share: a row's centre is a regression on its features."""

from collections.abc import Callable
from functools import partial
from typing import Any, ClassVar

import numpy as np

from cdmf.data.biases import fit_biases, justified_pulls
from cdmf.data.ratings import with_values
from cdmf.settings import Settings
from cdmf.solvers.base import Problem
from cdmf.solvers.factors import Factors
from cdmf.solvers.fpsg.plain import Arrays, Form, Side, factors_of, summed
from cdmf.svd import gram, reciprocal
from cdmf.threads import spans, thread_map

LARGEST_SCORE = 5.0  # factors that had to reach further would make the steps unstable
_START_RANGE = 0.035
_CHUNK = 1024  # rows that stay in the cache through several array operations


class RegressedSide(Side):
    def __init__(
        self,
        features: np.ndarray,
        weights: np.ndarray,
        biases: np.ndarray,
        settings: Settings,
        counts: np.ndarray,
        seed: tuple[int, ...],
        threads: int,
    ) -> None:
        super().__init__(settings, counts, seed, threads)
        self.features, self.weights = features, weights
        self.biases[:] = biases

    def _start_range(self) -> tuple[float, float]:
        return -_START_RANGE, _START_RANGE

    def evidence(self) -> Arrays:
        return summed(self._by_chunk(self._evidence_of))

    def _evidence_of(self, rows: slice) -> Arrays:
        weighted = (self.features[rows] * self.weights[rows, None]).T
        products = weighted @ self.factors[rows], weighted @ self.biases[rows]
        return {"products": np.column_stack(products)}

    def _by_chunk(self, function: Callable[[slice], Any]) -> list[Any]:
        def quietly(rows: slice) -> Any:
            with np.errstate(all="ignore"):  # the training loop reports divergence
                return function(rows)

        return thread_map(quietly, spans(len(self.counts), _CHUNK), self.threads)


class RegressedForm(Form):
    """Priors hold `coefficients`: features @ coefficients is the factors' centre, then the bias's.

    The rare part of a score that lies beyond LARGEST_SCORE is left to the biases alone.
    """

    side_class: ClassVar[type[RegressedSide]]
    half_weight_count: ClassVar[float]  # a row with this many ratings counts half in the regression

    def __init__(self, problem: Problem) -> None:
        super().__init__(problem)
        scores = problem.scores.data
        low, high = problem.scale.scores(np.array([problem.scale.low, problem.scale.high]))
        if max(-low, high) > LARGEST_SCORE:
            self.scores = with_values(problem.scores, scores.clip(-LARGEST_SCORE, LARGEST_SCORE))
        self.biases = fit_biases(self.scores, counts=problem.item_counts)
        self.features = problem.user_features, problem.item_features
        self.weights, self.regressions = [], []
        for prior, features, counts in zip(self.priors, self.features, self.counts, strict=True):
            self.weights.append((counts / (counts + self.half_weight_count)).astype(np.float32))
            self.regressions.append(Regression(features, self.weights[-1]))
            prior["coefficients"] = np.zeros((features.shape[1], self.settings.rank + 1), "f")

    def side(self, side: int, worker: int, rows: np.ndarray) -> Callable[[int], Side]:
        own = [arrays[side][rows] for arrays in (self.features, self.weights, self.biases)]
        return partial(self.side_class, *own, *self._basics(side, worker, rows))

    def predictor(self, users: Arrays, items: Arrays) -> Factors:
        if self.scores is not self.problem.scores:
            self._add_biases_of_excess(users, items)
        return factors_of(users, items)

    def _add_biases_of_excess(self, users: Arrays, items: Arrays) -> None:
        excess = self.problem.scores.data - self.scores.data
        mean = np.float32(excess.mean(dtype=np.float64))
        centred = with_values(self.scores, excess - mean)
        biases = fit_biases(centred, justified_pulls(centred, fit_biases(centred), self.counts))
        users["biases"] += biases.users
        items["biases"] += biases.items + mean


class Regression:
    """Ridge regression on weighted rows of features, given the sums that the workers send.

    The ridge applies to standardised features. The footprint's and tags' columns share one spread,
    so that weak directions stay weak.
    """

    def __init__(self, features: np.ndarray, weights: np.ndarray) -> None:
        rated = features[weights > 0]
        means = rated.mean(0, dtype=np.float64)
        squares = np.einsum("rf,rf->f", rated, rated, dtype="d") / len(rated)
        variances = np.maximum(squares - means**2, 0)
        variances[2:] = variances[2:].mean()
        scales = reciprocal(np.sqrt(variances * (variances > 1e-10)))
        self.standardise = np.diag(scales)
        self.standardise[0] = -means * scales
        self.standardise[0, 0] = 1
        weighted = features * np.sqrt(weights)[:, None]
        self.normal = self.standardise.T @ gram(weighted) @ self.standardise

    def solve(self, products: np.ndarray, ridge: float) -> np.ndarray:
        """The coefficients, from features.T @ diag(weights) @ values."""
        penalised = self.normal + ridge * np.eye(len(self.normal))
        return self.standardise @ np.linalg.solve(penalised, self.standardise.T @ products)
