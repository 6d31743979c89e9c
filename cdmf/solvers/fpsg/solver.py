"""FPSG's half on the driver."""

import dataclasses
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import numpy as np

from cdmf.data.ratings import Ratings
from cdmf.seeds import stream
from cdmf.settings import Settings
from cdmf.solvers.base import Problem, Recipe, Solver, Team, assembled
from cdmf.solvers.factors import Factors
from cdmf.solvers.fpsg.grid import bands_for
from cdmf.solvers.fpsg.learner import FpsgLearner
from cdmf.solvers.fpsg.prior import ShrinkingSide, ridge_solver
from cdmf.solvers.fpsg.side import Side
from cdmf.solvers.strips import Strips, exchange


class Fpsg(Solver):
    """score = b_u + b_i + p_u . q_i, by stochastic gradient descent.

    Each rating gives e = score - prediction, p += h_u (e q - penalty p), and likewise q and the
    biases, with h = step / sqrt(1 + count (epoch + 0.5) / 150). After each epoch the factors and
    biases are regressed on the rows' features, and each row moves 1 - exp(-pull h) of the way to
    its fitted value. The last fifth of the epochs is averaged. An unknown id gets the prior of an
    empty footprint.

    With prior="none" it is the paper's form: unscaled ratings, no biases, a fixed step, and the
    mean for an unknown id.
    """

    def __init__(self, problem: Problem, members: Sequence[np.ndarray]) -> None:
        super().__init__(problem, members)
        rank, workers = self.settings.rank, len(members)
        bands = bands_for(problem.scores.nnz, len(problem.item_counts), rank, workers)
        rng = stream(self.settings.seed, "strips")
        self.strips = Strips.of(problem.item_counts, workers, bands, rng)
        self.counts = problem.user_counts, problem.item_counts
        self.features = problem.user_features, problem.item_features
        self.plain = self.settings.prior == "none"
        self.priors = [np.zeros((side.shape[1], rank + 1)) for side in self.features]
        self.state = dict(zip(("users", "items"), self.priors, strict=True))
        self.ridges = [] if self.plain else list(map(ridge_solver, self.features, self.counts))

    @classmethod
    def defaults(cls, settings: Settings, ratings: Ratings) -> dict[str, Any]:
        if settings.prior == "none":
            return {"rank": 35, "epochs": 100, "step": 0.01, "penalty": 0.1}
        return {
            "prior": "learned",
            "rank": 64,
            "epochs": 20,
            "step": 0.09,
            "penalty": 0.023,
            "pull": 7.0,
        }

    @classmethod
    def standardises(cls, settings: Settings) -> bool:
        return settings.prior != "none"

    def recipe(self, worker: int) -> Recipe:
        users, items = self.members[worker], self.strips.items(worker)
        sides = [self._side(0, worker, users), self._side(1, worker, items)]
        scores = self.problem.scores[users]
        return partial(FpsgLearner, worker, self.settings.seed, scores, self.strips, sides)

    def _side(self, side: int, worker: int, rows: np.ndarray) -> Callable[[int], Side]:
        rng = stream(self.settings.seed, "start", side, worker)
        common = self.settings, self.counts[side][rows], rng
        if self.plain:
            return partial(Side, *common)
        features, biases = self.features[side][rows], self.problem.biases[side][rows]
        return partial(ShrinkingSide, features, biases, *common)

    def epoch(self, team: Team, epoch: int) -> float:
        errors, evidence = zip(*exchange(team, epoch, self.priors), strict=True)
        for side, ridge in enumerate(self.ridges):
            self.priors[side][...] = ridge @ sum(worker[side] for worker in evidence)
        return float(sum(errors))

    def finish(self, team: Team) -> Factors:
        of_users, of_items = zip(*team.each("results", self.priors), strict=True)
        strips = [self.strips.items(worker) for worker in range(team.size)]
        learned = Factors.of(self.assemble(of_users), assembled(of_items, strips))
        if self.plain:
            return learned.blank_where_unrated(self.problem)
        user_prior, item_prior = (prior.astype(np.float32) for prior in self.priors)
        return dataclasses.replace(learned, user_prior=user_prior, item_prior=item_prior)
