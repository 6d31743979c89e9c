"""Solvers whose one worker does everything."""

from functools import partial
from typing import Any, ClassVar

from cdmf.solvers.base import Predictor, Recipe, Solver, Team


class Whole(Solver):
    """`learner(settings, scores, threads)` has the methods `epoch(number)` and `finish()`."""

    exchanges = False
    learner: ClassVar[Any]

    def recipe(self, worker: int) -> Recipe:
        return partial(self.learner, self.settings, self.problem.scores)

    def epoch(self, team: Team, epoch: int) -> float:
        return team.each("epoch", epoch)[0]

    def finish(self, team: Team) -> Predictor:
        return team.each("finish")[0]
