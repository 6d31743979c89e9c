"""The default form: rows shrink towards a regression on their features, not towards zero.

The constants were chosen on validation rows of nine data sets, one setting for all.
"""

from collections.abc import Sequence
from typing import Any

import numpy as np

from cdmf.data.biases import justified_pulls
from cdmf.data.ratings import Ratings
from cdmf.solvers.base import Problem
from cdmf.solvers.fpsg.kernels import BIAS_STEP, KEEP, STEP
from cdmf.solvers.fpsg.plain import Arrays
from cdmf.solvers.fpsg.regression import RegressedForm, RegressedSide

STEP_COUNT = 250.0  # a row's step starts to fall after about this many updates
LAST_STEP = 0.2  # the share of the step that is left in the last epoch
FIRST_PENALTY = 1.5  # a penalty that starts high lets the strong factors form first
ITEM_PULL = 1.8  # times the users'
USER_BIAS_PULL = 0.7  # times the estimate, which the items' biases inflate by being fitted first
_MANY_RATINGS = 4_000_000


class LearnedSide(RegressedSide):
    def prepare(self, epoch: int, prior: Arrays) -> None:
        if epoch:
            self._pull(prior)
        progress = epoch / max(self.settings.epochs - 1, 1)
        cooling = 1 - (1 - LAST_STEP) * progress**2
        updates = self.counts * (epoch + 0.75)
        steps = self.settings.step * cooling / np.sqrt(1 + updates / STEP_COUNT)
        penalty = self.settings.penalty * (FIRST_PENALTY + (1 - FIRST_PENALTY) * progress)
        scalars = self.rows.scalars
        scalars[:, STEP], scalars[:, KEEP] = steps, 1 - steps * penalty
        scalars[:, BIAS_STEP] = np.minimum(0.05, 0.5 / (self.counts + 1) + 0.002 * cooling)

    def result(self, prior: Arrays) -> Arrays:
        self._pull(prior)
        return super().result(prior)

    def _pull(self, prior: Arrays) -> None:
        """Move each row towards its fitted value, further the longer its step."""
        coefficients = prior["coefficients"]
        shares = -np.expm1(-prior["pull"] * self.rows.scalars[:, STEP, None])
        bias_shares = -np.expm1(-prior["bias_pull"] * self.rows.scalars[:, BIAS_STEP])

        def pull(rows: slice) -> None:
            features = self.features[rows]
            move = features @ coefficients[:, :-1]
            move -= self.factors[rows]
            move *= shares[rows]
            self.factors[rows] += move
            fitted = features @ coefficients[:, -1]
            self.biases[rows] += bias_shares[rows] * (fitted - self.biases[rows])

        self._by_chunk(pull)


class LearnedForm(RegressedForm):
    side_class = LearnedSide
    half_weight_count = 20.0

    def __init__(self, problem: Problem) -> None:
        super().__init__(problem)
        pulls = self.settings.pull, self.settings.pull * ITEM_PULL
        of_users, of_items = justified_pulls(self.scores, self.biases, self.counts)
        bias_pulls = of_users * USER_BIAS_PULL, of_items
        for prior, pull, bias_pull in zip(self.priors, pulls, bias_pulls, strict=True):
            prior.update(pull=np.array(pull, "f"), bias_pull=np.array(bias_pull, "f"))

    @classmethod
    def defaults(cls, ratings: Ratings) -> dict[str, Any]:
        epochs = 8 if len(ratings) >= _MANY_RATINGS else 12
        return {"rank": 64, "epochs": epochs, "step": 0.14, "penalty": 0.013, "pull": 6.0}

    def update(self, epoch: int, squared_error: float, evidence: Sequence[Arrays]) -> None:
        for prior, regression, sums in zip(self.priors, self.regressions, evidence, strict=True):
            products = sums["products"]
            prior["coefficients"][...] = regression.solve(products, ridge=len(products))
