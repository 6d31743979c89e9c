"""Isolated communities: each worker runs a whole solver of its own, on its own rows."""

from collections.abc import Sequence
from functools import partial

import numpy as np

from cdmf.solvers.base import Predictor, Problem, Recipe, Solver, Team
from cdmf.training.engines.local import LocalEngine


class Isolated:
    """Driven like a `Solver`, but a row may be in several workers, and each leaves a predictor."""

    def __init__(self, kind: type[Solver], problem: Problem, members: Sequence[np.ndarray]) -> None:
        self.kind, self.problem, self.members = kind, problem, members
        self.state = {"converged": np.zeros(len(members), bool)}

    def recipe(self, worker: int) -> Recipe:
        return partial(_Alone, self.kind, self.problem.of_users(self.members[worker]))

    def epoch(self, team: Team, epoch: int) -> float:
        errors, self.state["converged"][:] = zip(*team.each("epoch", epoch), strict=True)
        return sum(errors)

    @property
    def converged(self) -> bool:
        return bool(self.state["converged"].all())

    def finish(self, team: Team) -> list[Predictor]:
        return team.each("finish")


class _Alone:
    """A learner that holds both halves of a solver."""

    def __init__(self, kind: type[Solver], problem: Problem, threads: int) -> None:
        self.solver = kind(problem, [np.arange(problem.scores.shape[0])])
        learner = self.solver.recipe(0)(threads)
        self.team = LocalEngine(threads)
        self.team.hire(1, lambda worker: lambda threads: learner)
        self.error = np.zeros(())
        self.state = {"solver": self.solver.state, "learner": learner.state, "error": self.error}

    def epoch(self, epoch: int) -> tuple[float, bool]:
        if not self.solver.converged:
            self.error[...] = self.solver.epoch(self.team, epoch)
        return float(self.error), self.solver.converged

    def finish(self) -> Predictor:
        return self.solver.finish(self.team)
