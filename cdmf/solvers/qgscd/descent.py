"""The paper's Algorithm 3.1: it owns Q and the loss history, and tells the learners to move."""

import math
from collections.abc import Callable
from typing import Any

import numpy as np

from cdmf.settings import Settings
from cdmf.solvers.qgscd.coordinates import Cells, Coordinates
from cdmf.solvers.qgscd.learner import QgscdLearner

Each = Callable[..., list[Any]]  # as Team.each


class Descent:
    def __init__(self, settings: Settings, cells: Cells, batch: int) -> None:
        self.settings = settings
        self.items = Coordinates(cells, batch, settings, "items")
        self.losses = np.zeros(settings.epochs + 1)  # after 0, 1, 2... iterations
        self.state = self.items.state | {"losses": self.losses}

    def advance(self, each: Each, iterations: range) -> tuple[list[float], bool]:
        """The squared error after each iteration that ran, and whether the stopping rule held."""
        if iterations.start == 0:
            self._record(0, each("begin"))
        squared = []
        for iteration in iterations:
            if iteration % 2 == 0:
                replies = each("move_users", iteration)
                with np.errstate(over="ignore", invalid="ignore"):  # the loss reports divergence
                    self.items.slopes[...] = sum(reply[2] for reply in replies)
            else:
                replies = each("take_items", self.items.move(iteration))
            squared.append(self._record(iteration + 1, replies))
            if self._stops(iteration + 1):
                return squared, True
        return squared, False

    def _stops(self, done: int) -> bool:
        """P's move and Q's must both be small. The paper asks it of one, which luck can meet."""
        if not math.isfinite(self.losses[done]):
            return True
        if done < 2:
            return False
        first, second, third = self.losses[done - 2 : done + 1].tolist()
        return max(abs(second - first), abs(third - second)) < self.settings.tolerance

    def history(self, iterations: int) -> np.ndarray:
        return self.losses[: iterations + 1].copy()

    def _record(self, done: int, replies: list[Any]) -> float:
        squared, penalty = (sum(reply[part] for reply in replies) for part in (0, 1))
        self.losses[done] = squared / 2 + penalty + self.items.penalty()
        return squared


class Solo:
    """The only learner, with the descent beside it: many iterations then cost one call."""

    def __init__(
        self, descent: Callable[[], Descent], learner: Callable[[int], QgscdLearner], threads: int
    ) -> None:
        self.descent, self.learner = descent(), learner(threads)
        self.state = {"descent": self.descent.state, "learner": self.learner.state}
        self.history = self.descent.history
        self.user_rows, self.item_rows = self.learner.user_rows, self.learner.item_rows

    def advance(self, iterations: range) -> tuple[list[float], bool]:
        return self.descent.advance(self._each, iterations)

    def _each(self, method: str, *args: Any) -> list[Any]:
        return [getattr(self.learner, method)(*args)]
