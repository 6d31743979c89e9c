"""The Bayesian form: Langevin sampling on the same sweeps, averaged over the chain.

    score ~ Normal(b_u + b_i + p.q, noise)
    p[k] ~ Normal(features @ W[:, k], noise / pull[k])        and likewise q and the biases
    W[f, k] ~ Normal(0, noise / (pull[k] ridge[f]))

A sweep is the likelihood's gradient step. Between sweeps each row takes the prior's exact step for
as long, which both shrinks it and adds the noise. The rest is drawn from its conditionals, except
the item factors' pull, which fixes the scale that p and q could trade.
"""

import dataclasses
from collections.abc import Sequence
from typing import Any

import numpy as np
from scipy.linalg import solve_triangular

from cdmf.data.biases import BIAS_PULL
from cdmf.data.ratings import Ratings
from cdmf.seeds import stream
from cdmf.solvers.base import Problem
from cdmf.solvers.factors import Factors
from cdmf.solvers.fpsg.kernels import BIAS_STEP, KEEP, STEP
from cdmf.solvers.fpsg.plain import ITEMS, USERS, Arrays
from cdmf.solvers.fpsg.regression import RegressedForm, RegressedSide
from cdmf.solvers.uncertainty import Uncertainty, doubts

BURN_IN = 0.3  # the share of the epochs that is left out of the average
FIRST_STEP = 3.0  # times the usual, to which it falls during the burn-in
LONGEST_STEP = 0.1
BIAS_SHARE = 0.3  # of the step that would take a bias to its optimum
SETTLING_EPOCHS = 6  # before the pulls and ridges are sampled
# Where the chain starts, which is also the centre of each one's own prior; and that prior's weight.
FIRST_NOISE, USER_PULL, RIDGE_A_FEATURE = 0.7, 0.5, 2.25
NOISE_WEIGHT, PULL_WEIGHT, RIDGE_WEIGHT = 10.0, 10.0, 4.0


def antithetic(epoch: int, epochs: int) -> tuple[int, int]:
    """Which noise to draw, and its sign.

    The second half of the averaged epochs replays the first half's noise negated, so that most of
    the noise cancels in the chain's mean.
    """
    burn_in = int(BURN_IN * epochs)
    half = (epochs - burn_in) // 2
    return (epoch - half, -1) if epoch > burn_in + half else (epoch, 1)


class SampledSide(RegressedSide):
    def __init__(self, *args: Any) -> None:
        super().__init__(*args)
        self.burn_in = int(BURN_IN * self.settings.epochs)
        self.state["total"] = np.zeros((len(self.counts), self.settings.rank + 1), np.float32)

    def prepare(self, epoch: int, prior: Arrays) -> None:
        if epoch:
            self._diffuse(epoch, prior)
        pulls, scalars = prior["pulls"], self.rows.scalars
        curvature = self.counts * prior["partner_squares"].mean()
        step = self.settings.step * max(1, FIRST_STEP * (1 - epoch / max(self.burn_in, 1)))
        steps = np.minimum(LONGEST_STEP, step / (curvature + step * np.median(pulls[:-1])))
        scalars[:, STEP], scalars[:, KEEP] = steps, 1 - steps * self.settings.penalty
        scalars[:, BIAS_STEP] = BIAS_SHARE / (self.counts + pulls[-1])

    def result(self, prior: Arrays) -> Arrays:
        self._diffuse(self.settings.epochs, prior)
        means = self.state["total"] / np.float32(self.settings.epochs - self.burn_in)
        return {"factors": means[:, :-1], "biases": means[:, -1]}

    def _evidence_of(self, rows: slice) -> Arrays:
        squares = self._values(rows) ** 2
        sums = {"squares": self.weights[rows] @ squares, "by_rating": self.counts[rows] @ squares}
        return super()._evidence_of(rows) | sums

    def _values(self, rows: slice) -> np.ndarray:
        return np.column_stack([self.factors[rows], self.biases[rows]])

    def _diffuse(self, epoch: int, prior: Arrays) -> None:
        """An Ornstein-Uhlenbeck step. The average takes each row before its noise is added."""
        pulls = prior["pulls"]
        draw, sign = antithetic(epoch, self.settings.epochs)
        spreads = sign * np.sqrt(prior["noise"] / pulls)

        def diffuse(rows: slice) -> None:
            steps = self.rows.scalars[rows]
            keep = np.outer(steps[:, STEP], -pulls)
            keep[:, -1] = steps[:, BIAS_STEP] * -pulls[-1]
            np.exp(keep, out=keep)
            centres = self.features[rows] @ prior["coefficients"]
            expected = centres + keep * (self._values(rows) - centres)
            if epoch > self.burn_in:
                self.state["total"][rows] += expected
            rng = stream(self.seed[0], "langevin", *self.seed[1:], draw, rows.start)
            drawn = rng.standard_normal(keep.shape, np.float32)
            drawn *= np.sqrt(1 - keep**2) * spreads
            drawn += expected
            self.factors[rows], self.biases[rows] = drawn[:, :-1], drawn[:, -1]

        self._by_chunk(diffuse)


class SampledForm(RegressedForm):
    """In a prior, `partner_squares` are those of the other side's factors, by the mean rating."""

    side_class = SampledSide
    half_weight_count = 1e-6  # every row that has a rating counts in full

    def __init__(self, problem: Problem) -> None:
        super().__init__(problem)
        rank, pull = self.settings.rank, max(self.settings.pull, 1e-3)
        self.first_pulls = [np.append(np.full(rank, pull * x), BIAS_PULL) for x in (USER_PULL, 1)]
        for prior, pulls in zip(self.priors, self.first_pulls, strict=True):
            features = len(prior["coefficients"])
            prior["pulls"], prior["noise"] = pulls.astype("f"), np.array(FIRST_NOISE, "f")
            prior["ridges"] = np.full(features, RIDGE_A_FEATURE * features)
            prior["partner_squares"] = np.full(rank, 0.02, "f")

    @classmethod
    def defaults(cls, ratings: Ratings) -> dict[str, Any]:
        """Factors that the ratings cannot settle only add noise, so the rank follows the data."""
        ratings_a_row = len(ratings) / (len(ratings.users) + np.count_nonzero(ratings.item_counts))
        rank = 16 * int(np.clip(round(min(ratings_a_row / 14, len(ratings) / 200_000)), 1, 8))
        chosen = {"rank": rank, "penalty": 0.0, "pull": 20.0 if rank > 64 else 16.0}
        chosen["footprint"] = 120 if rank >= 64 else 56
        if rank == 16:  # little data leaves much doubt, which takes a longer chain to average out
            return chosen | {"epochs": 400, "step": 0.1, "blend": 0.45}
        return chosen | {"epochs": 200, "step": 0.2, "blend": 0.3}

    def update(self, epoch: int, squared_error: float, evidence: Sequence[Arrays]) -> None:
        rng, count = stream(self.settings.seed, "priors", epoch), self.scores.nnz
        noise = (squared_error + NOISE_WEIGHT * FIRST_NOISE) / rng.chisquare(count + NOISE_WEIGHT)
        for side, partner in ((USERS, ITEMS), (ITEMS, USERS)):
            self.priors[side]["noise"][...] = min(noise, 1)  # the scores' whole variance
            self.priors[side]["partner_squares"][:] = evidence[partner]["by_rating"][:-1] / count
            self._draw_prior(side, evidence[side], epoch, rng)

    def _draw_prior(self, side: int, sums: Arrays, epoch: int, rng: np.random.Generator) -> None:
        prior, regression = self.priors[side], self.regressions[side]
        pulls, ridges, is_settled = prior["pulls"], prior["ridges"], epoch >= SETTLING_EPOCHS
        root = np.linalg.cholesky(regression.normal + np.diag(ridges))
        products = regression.standardise.T @ sums["products"]
        whitened = solve_triangular(root, products, lower=True, check_finite=False)
        if is_settled:
            unexplained = (sums["squares"] - (whitened**2).sum(0)).clip(0)
            scatter = unexplained / prior["noise"] + PULL_WEIGHT / self.first_pulls[side]
            drawn = rng.chisquare(self.weights[side].sum() + PULL_WEIGHT, len(pulls)) / scatter
            free = slice(None) if side == USERS else slice(-1, None)
            pulls[free] = drawn[free]
        draw, sign = antithetic(epoch + 1, self.settings.epochs)
        normal = stream(self.settings.seed, "coefficients", side, draw).normal(size=whitened.shape)
        spreads = np.sqrt(prior["noise"] / pulls)
        whitened += sign * normal * spreads
        standard = solve_triangular(root.T, whitened, check_finite=False)
        prior["coefficients"][...] = regression.standardise @ standard
        if is_settled:
            own_prior = RIDGE_WEIGHT / (RIDGE_A_FEATURE * len(ridges))
            scatter = ((standard / spreads) ** 2).sum(1) + own_prior
            ridges[:] = rng.chisquare(len(pulls) + RIDGE_WEIGHT, len(ridges)) / scatter

    def predictor(self, users: Arrays, items: Arrays) -> Factors:
        of_users, of_items = (p["pulls"] / np.append(p["partner_squares"], 1) for p in self.priors)
        noise = float(self.priors[USERS]["noise"])
        uncertainty = Uncertainty(noise, of_users, doubts(self.counts[ITEMS], of_items))
        return dataclasses.replace(super().predictor(users, items), uncertainty=uncertainty)
