"""The learned prior: rows shrink towards a ridge regression on their features, not towards zero."""

import numpy as np

from cdmf.compiled import kernel
from cdmf.data.biases import BIAS_PULL
from cdmf.settings import Settings
from cdmf.solvers.fpsg.kernels import BIAS, BIAS_STEP, STEP, Rows
from cdmf.solvers.fpsg.side import Side
from cdmf.svd import gram, reciprocal
from cdmf.threads import spans, thread_map
from cdmf.vectors import Width, as_table, load, store, table, width_of, zeros

RIDGE = 30.0
HALF_WEIGHT_COUNT = 20.0  # a row with this many ratings counts half in the regression
STEP_COUNT = 150.0  # a row's step starts to fall after about this many updates
START_SPREAD = 0.012
AVERAGED_SHARE = 0.2  # of the epochs, at the end
_CHUNK = 4096


def regression_weights(counts: np.ndarray) -> np.ndarray:
    return (counts / (counts + HALF_WEIGHT_COUNT)).astype(np.float32)


def ridge_solver(features: np.ndarray, counts: np.ndarray) -> np.ndarray:
    """The matrix that turns the workers' summed evidence into regression coefficients.

    The ridge applies to standardised features: the footprint's columns share one spread, so that
    weak directions stay weak.
    """
    rated = features[counts > 0]
    moments = gram(rated) / len(rated)
    means = moments[0].copy()
    variances = np.maximum(np.diag(moments) - means**2, 0)
    variances[2:] = variances[2:].mean()
    scales = reciprocal(np.sqrt(variances * (variances > 1e-10)))
    standardise = np.diag(scales)
    standardise[0] = -means * scales
    standardise[0, 0] = 1
    weighted = gram(features * np.sqrt(regression_weights(counts))[:, None])
    normal = standardise.T @ weighted @ standardise + RIDGE * np.eye(len(means))
    return standardise @ np.linalg.solve(normal, standardise.T)


class ShrinkingSide(Side):
    """Steps that follow each row's count, a pull towards the prior, and an averaged finish."""

    def __init__(
        self,
        features: np.ndarray,
        biases: np.ndarray,
        settings: Settings,
        counts: np.ndarray,
        rng: np.random.Generator,
        threads: int,
    ) -> None:
        super().__init__(settings, counts, rng, threads)
        self.features = np.array(features)
        self.weights = regression_weights(self.counts)
        self.biases[:] = biases
        self.rows.scalars[:, BIAS_STEP] = np.minimum(0.05, 0.5 / (self.counts + 1))
        self.averaged = max(1, round(AVERAGED_SHARE * settings.epochs))
        self.total = self.state["total"] = np.zeros((len(counts), settings.rank + 1), np.float32)

    def _start(self, uniform: np.ndarray) -> np.ndarray:
        return (uniform - np.float32(0.5)) * np.float32(START_SPREAD * np.sqrt(12))

    def prepare(self, epoch: int, prior: np.ndarray) -> None:
        if epoch:
            self._close(epoch - 1, prior)
        self._set_steps(
            self.settings.step / np.sqrt(1 + self.counts * ((epoch + 0.5) / STEP_COUNT))
        )

    def evidence(self) -> np.ndarray:
        """features.T @ diag(weights) @ [factors, biases]"""

        def of_span(span: slice) -> np.ndarray:
            features, weights = self.features[span], self.weights[span]
            sums = table(features.shape[1], self.settings.rank)
            _weighted_sums(features, weights, self.rows.factors[span], sums, width_of(sums))
            bias_sums = (weights * self.biases[span]) @ features
            return np.column_stack([sums[:, : self.settings.rank], bias_sums])

        parts = thread_map(of_span, spans(len(self.counts), _CHUNK), self.threads)
        return np.array(parts, np.float64).sum(0)

    def result(self, prior: np.ndarray) -> np.ndarray:
        self._close(self.settings.epochs - 1, prior)
        return self.total / np.float32(self.averaged)

    def _close(self, epoch: int, prior: np.ndarray) -> None:
        """Pull each row towards its fitted value, further the longer its step."""
        coefficients, bias_coefficients = as_table(prior[:, :-1]), prior[:, -1].astype(np.float32)

        def pull(span: slice) -> None:
            features, rows = self.features[span], Rows(*(array[span] for array in self.rows))
            shares = -np.expm1(-self.settings.pull * rows.scalars[:, STEP])
            _pull(features, coefficients, shares, rows.factors, width_of(coefficients))
            biases, bias_shares = (
                rows.scalars[:, BIAS],
                -np.expm1(-BIAS_PULL * rows.scalars[:, BIAS_STEP]),
            )
            biases += bias_shares * (features @ bias_coefficients - biases)
            if epoch >= self.settings.epochs - self.averaged:
                self.total[span, :-1] += self.factors[span]
                self.total[span, -1] += biases

        thread_map(pull, spans(len(self.counts), _CHUNK), self.threads)


@kernel
def _weighted_sums(
    features: np.ndarray, weights: np.ndarray, factors: np.ndarray, sums: np.ndarray, width: Width
) -> None:
    for first in range(0, len(features), 64):  # as many rows as stay in the nearest cache
        for feature in range(features.shape[1]):
            total = load(sums, feature, width)
            for row in range(np.uint64(first), np.uint64(min(first + 64, len(features)))):
                total = total + (weights[row] * features[row, feature]) * load(factors, row, width)
            store(sums, feature, total)


@kernel
def _pull(
    features: np.ndarray,
    coefficients: np.ndarray,
    shares: np.ndarray,
    factors: np.ndarray,
    width: Width,
) -> None:
    for row in range(len(features)):
        fitted = zeros(width)
        for feature in range(features.shape[1]):
            fitted = fitted + features[row, feature] * load(coefficients, feature, width)
        current = load(factors, row, width)
        store(factors, row, current + shares[row] * (fitted - current))
