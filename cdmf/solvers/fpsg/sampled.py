"""The Bayesian form: Langevin sampling on the same sweeps, averaged over the chain.

    score ~ Normal(b_u + b_i + p.q, noise)        p[k] ~ Normal(features @ W[k], noise / pull[k])

A sweep is the likelihood's gradient step. Between sweeps each row takes the prior's exact step for
as long, which both shrinks it and adds the noise. W, the noise and the pulls are drawn from their
conditionals, except the item factors' pull, which fixes the scale that p and q could trade.
"""

from collections.abc import Sequence
from typing import Any

import numpy as np

from cdmf.data.biases import BIAS_PULL
from cdmf.data.ratings import Ratings
from cdmf.seeds import stream
from cdmf.solvers.base import Problem
from cdmf.solvers.fpsg.kernels import BIAS_STEP, KEEP, STEP
from cdmf.solvers.fpsg.plain import ITEMS, USERS, Arrays
from cdmf.solvers.fpsg.regression import RegressedForm, RegressedSide

BURN_IN = 0.15  # the share of the epochs that is left out of the average
LONGEST_STEP = 0.1
BIAS_SHARE = 0.5  # of the step that would take a bias to its optimum
SETTLING_EPOCHS = 6  # before the pulls are sampled
HYPER_ROWS = 10.0  # the pulls' own prior is worth this many rows
HEAT = 1.0
USER_START = 0.6


class SampledSide(RegressedSide):
    def __init__(self, *args: Any) -> None:
        super().__init__(*args)
        self.rows.scalars[:, KEEP] = 1
        self.burn_in = int(BURN_IN * self.settings.epochs)
        for name in ("total", "squares"):
            self.state[name] = np.zeros((len(self.counts), self.settings.rank + 1), np.float32)

    def prepare(self, epoch: int, prior: Arrays) -> None:
        if epoch:
            self._diffuse(epoch, prior)
        pulls, scalars = prior["pulls"], self.rows.scalars
        curvature = self.counts * prior["partner_squares"][:-1].mean() + np.median(pulls[:-1])
        scalars[:, STEP] = np.minimum(LONGEST_STEP, self.settings.step / curvature)
        scalars[:, BIAS_STEP] = BIAS_SHARE / (self.counts + pulls[-1])

    def _evidence_of(self, rows: slice) -> Arrays:
        squares = self._values(rows) ** 2
        sums = {"squares": self.weights[rows] @ squares, "by_rating": self.counts[rows] @ squares}
        return super()._evidence_of(rows) | sums

    def result(self, prior: Arrays) -> Arrays:
        """The chain's mean, and how much each row's doubt adds to a prediction's variance."""
        self._diffuse(self.settings.epochs, prior)
        draws = np.float32(self.settings.epochs - self.burn_in)
        means = self.state["total"] / draws
        variances = np.maximum(self.state["squares"] / draws - means**2, 0)
        doubts = variances @ prior["partner_squares"]
        return {"factors": means[:, :-1], "biases": means[:, -1], "doubts": doubts}

    def _values(self, rows: slice) -> np.ndarray:
        return np.column_stack([self.factors[rows], self.biases[rows]])

    def _diffuse(self, epoch: int, prior: Arrays) -> None:
        pulls = prior["pulls"]
        spreads = np.sqrt(HEAT * prior["noise"] / pulls)

        def diffuse(rows: slice) -> None:
            steps = self.rows.scalars[rows]
            keep = np.outer(steps[:, STEP], -pulls)
            keep[:, -1] = steps[:, BIAS_STEP] * -pulls[-1]
            np.exp(keep, out=keep)
            centres = self.features[rows] @ prior["coefficients"]
            expected = centres + keep * (self._values(rows) - centres)
            rng = stream(self.seed[0], "langevin", *self.seed[1:], epoch, rows.start)
            drawn = rng.standard_normal(keep.shape, np.float32)
            drawn *= np.sqrt(1 - keep**2) * spreads
            drawn += expected
            self.factors[rows], self.biases[rows] = drawn[:, :-1], drawn[:, -1]
            if epoch > self.burn_in:
                self.state["total"][rows] += expected
                self.state["squares"][rows] += drawn**2

        self._by_chunk(diffuse)


class SampledForm(RegressedForm):
    side_class = SampledSide
    half_weight_count = 1e-6  # every row that has a rating counts in full
    ridge_a_feature = 3.0

    def __init__(self, problem: Problem) -> None:
        super().__init__(problem)
        rank, pull = self.settings.rank, self.settings.pull
        self.first_pulls = [
            np.append(np.full(rank, pull * share), BIAS_PULL) for share in (USER_START, 1)
        ]
        for prior, pulls in zip(self.priors, self.first_pulls, strict=True):
            prior["pulls"], prior["noise"] = pulls.astype("f"), np.array(0.7, "f")
            prior["partner_squares"] = np.full(rank + 1, 0.02, "f")

    @classmethod
    def defaults(cls, ratings: Ratings) -> dict[str, Any]:
        return {
            "rank": 64,
            "footprint": 120,
            "epochs": 300,
            "step": 0.3,
            "penalty": 0.0,
            "pull": 20.0,
        }

    def update(self, epoch: int, squared_error: float, evidence: Sequence[Arrays]) -> None:
        rng, count = stream(self.settings.seed, "priors", epoch), self.scores.nnz
        noise = (squared_error + 1) / rng.chisquare(count + 1)
        for side, (prior, sums) in enumerate(zip(self.priors, evidence, strict=True)):
            fitted, pulls = self.inverses[side] @ sums["products"], prior["pulls"]
            if epoch >= SETTLING_EPOCHS:
                unexplained = sums["squares"] - (fitted * sums["products"]).sum(0)
                scatter = unexplained.clip(0) / (HEAT * noise) + HYPER_ROWS / self.first_pulls[side]
                drawn = rng.chisquare(self.weights[side].sum() + HYPER_ROWS, len(pulls)) / scatter
                sampled = slice(-1, None) if side == ITEMS else slice(None)
                pulls[sampled] = drawn[sampled]
            origin = np.zeros(len(fitted))
            wobble = rng.multivariate_normal(
                origin, self.inverses[side], len(pulls), "ignore", method="eigh"
            )
            prior["coefficients"][...] = fitted + wobble.T * np.sqrt(HEAT * noise / pulls)
            prior["noise"][...] = noise
            partner = self.priors[USERS if side == ITEMS else ITEMS]
            partner["partner_squares"][...] = np.append(sums["by_rating"][:-1] / count, 1)
