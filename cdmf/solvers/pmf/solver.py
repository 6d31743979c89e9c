"""PMF's half on the driver."""

import math
from collections.abc import Sequence
from functools import partial
from typing import Any

import numpy as np

from cdmf.data.biases import Biases, residuals
from cdmf.data.ratings import Ratings, with_values
from cdmf.seeds import stream
from cdmf.settings import PRESETS, Settings
from cdmf.solvers.base import Problem, Recipe, Solver, Team, assembled
from cdmf.solvers.factors import Factors
from cdmf.solvers.pmf.learner import PmfLearner
from cdmf.solvers.strips import Strips, exchange

_BLOCK_RATINGS = 1 << 16  # long enough to outweigh handing a block to a thread


class Pmf(Solver):
    """score = centre + p_u . q_i, with Gaussian errors and Gaussian priors on p and q.

    A batch's gradient sums each rating's (p.q + centre - score) q + penalty p, and likewise for q.
    The rows in the batch then do v = momentum v + step gradient, x -= v. The centre is the user's
    bias plus the item's, fixed beforehand, which is all that an unknown id gets.

    `plain` is the paper's form: unscaled ratings, no centre, and the mean for an unknown id.
    """

    def __init__(self, problem: Problem, members: Sequence[np.ndarray]) -> None:
        super().__init__(problem, members)
        bands = max(1, int(math.sqrt(problem.scores.nnz / _BLOCK_RATINGS) / len(members)))
        rng = stream(self.settings.seed, "strips")
        self.strips = Strips.of(problem.item_counts, len(members), bands, rng)
        nothing = Biases(*(np.zeros(rows, np.float32) for rows in problem.scores.shape))
        self.centre = nothing if self.settings.plain else problem.biases

    @classmethod
    def defaults(cls, settings: Settings, ratings: Ratings) -> dict[str, Any]:
        if settings.plain:
            return PRESETS["paper-pmf"]
        a_row = len(ratings) / np.count_nonzero(np.r_[ratings.user_counts, ratings.item_counts])
        return {
            "plain": False,
            "rank": 32,
            "epochs": 30,
            "step": 0.01,
            "penalty": round(min(max(0.55 / math.sqrt(a_row), 0.04), 0.12), 3),
            "momentum": 0.5,
            "batch": 10_000,
        }

    @classmethod
    def standardises(cls, settings: Settings) -> bool:
        return not settings.plain

    def recipe(self, worker: int) -> Recipe:
        users = self.members[worker]
        scores = self.problem.scores[users]
        centre = Biases(self.centre.users[users], self.centre.items)
        centred = with_values(scores, residuals(scores, centre))
        counts = self.problem.item_counts[self.strips.items(worker)]
        return partial(PmfLearner, worker, self.settings, centred, self.strips, counts)

    def epoch(self, team: Team, epoch: int) -> float:
        return sum(exchange(team, epoch))

    def finish(self, team: Team) -> Factors:
        of_users, of_items = zip(*team.each("results"), strict=True)
        strips = [self.strips.items(worker) for worker in range(team.size)]
        learned = Factors(self.assemble(of_users), assembled(of_items, strips), *self.centre)
        return learned.blank_where_unrated(self.problem) if self.settings.plain else learned
