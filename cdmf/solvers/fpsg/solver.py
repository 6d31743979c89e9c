"""FPSG's half on the driver."""

from collections.abc import Sequence
from functools import partial
from typing import Any

import numpy as np

from cdmf.data.ratings import Ratings
from cdmf.seeds import stream
from cdmf.settings import Settings
from cdmf.solvers.base import Problem, Recipe, Solver, Team, assembled
from cdmf.solvers.factors import Factors
from cdmf.solvers.fpsg.grid import bands_for
from cdmf.solvers.fpsg.learned import LearnedForm
from cdmf.solvers.fpsg.learner import FpsgLearner
from cdmf.solvers.fpsg.plain import ITEMS, USERS, Arrays, Form, summed
from cdmf.solvers.fpsg.sampled import SampledForm
from cdmf.solvers.strips import Strips, exchange

FORMS: dict[str, type[Form]] = {"learned": LearnedForm, "sampled": SampledForm, "none": Form}


class Fpsg(Solver):
    """score = b_u + b_i + p_u . q_i, by stochastic gradient descent.

    Each rating gives e = score - prediction, p += h_u (e q - penalty p), and likewise q and the
    biases. The `prior` setting chooses the form: the steps h, and what happens between epochs.
    With a prior, an unknown id gets that of an empty footprint; without, the mean.
    """

    def __init__(self, problem: Problem, members: Sequence[np.ndarray]) -> None:
        super().__init__(problem, members)
        rank, workers = self.settings.rank, len(members)
        bands = bands_for(problem.scores.nnz, len(problem.item_counts), rank, workers)
        rng = stream(self.settings.seed, "strips")
        self.strips = Strips.of(problem.item_counts, workers, bands, rng)
        self.form = FORMS[self.settings.prior](problem)
        self.state = self.form.state

    @classmethod
    def defaults(cls, settings: Settings, ratings: Ratings) -> dict[str, Any]:
        prior = settings.prior or "learned"
        return {"prior": prior} | FORMS[prior].defaults(ratings)

    @classmethod
    def standardises(cls, settings: Settings) -> bool:
        return settings.prior != "none"

    def recipe(self, worker: int) -> Recipe:
        users, items, form = self.members[worker], self.strips.items(worker), self.form
        sides = [form.side(USERS, worker, users), form.side(ITEMS, worker, items)]
        scores, seed = form.scores[users], self.settings.seed
        return partial(FpsgLearner, worker, seed, scores, self.strips, sides)

    def epoch(self, team: Team, epoch: int) -> float:
        errors, *evidence = zip(*exchange(team, epoch, self.form.priors), strict=True)
        squared_error = float(sum(errors))
        if squared_error < np.finfo(np.float32).max:
            with np.errstate(all="ignore"):  # the training loop reports divergence
                self.form.update(epoch, squared_error, [summed(side) for side in evidence])
            return squared_error
        return np.inf

    def finish(self, team: Team) -> Factors:
        of_users, of_items = zip(*team.each("results", self.form.priors), strict=True)
        strips = [self.strips.items(worker) for worker in range(team.size)]
        return self.form.predictor(_joined(of_users, self.members), _joined(of_items, strips))


def _joined(parts: Sequence[Arrays], rows: Sequence[np.ndarray]) -> Arrays:
    return {name: assembled([part[name] for part in parts], rows) for name in parts[0]}
