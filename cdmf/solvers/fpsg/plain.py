"""The paper's form of FPSG, which the other forms build on.

A form is what happens between sweeps. Its `Side` holds one worker's users or items, and its `Form`
runs on the driver.
"""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import numpy as np

from cdmf.data.ratings import Ratings
from cdmf.seeds import stream
from cdmf.settings import Settings
from cdmf.solvers.base import Problem, State
from cdmf.solvers.factors import Factors
from cdmf.solvers.fpsg.kernels import BIAS, KEEP, STEP, Rows
from cdmf.vectors import table

USERS, ITEMS = 0, 1
Arrays = dict[str, np.ndarray]


class Side:
    """`seed` names this side's random streams: the run's seed, the side, and the worker."""

    def __init__(
        self, settings: Settings, counts: np.ndarray, seed: tuple[int, ...], threads: int
    ) -> None:
        self.settings, self.seed, self.threads = settings, seed, threads
        self.counts = counts.astype(np.float32)
        self.rows = Rows(table(len(counts), settings.rank), np.zeros((len(counts), 4), np.float32))
        self.factors = self.rows.factors[:, : settings.rank]
        self.biases = self.rows.scalars[:, BIAS]
        self.state: Arrays = self.rows._asdict()
        low, high = self._start_range()
        uniform = stream(seed[0], "start", *seed[1:]).random(self.factors.shape, np.float32)
        np.multiply(uniform, np.float32(high - low), out=self.factors)
        self.factors += np.float32(low)

    def _start_range(self) -> tuple[float, float]:
        return 0.0, self.settings.rank**-0.5

    def prepare(self, epoch: int, prior: Arrays) -> None:
        """Get ready for an epoch's sweeps."""
        self.rows.scalars[:, STEP] = self.settings.step
        self.rows.scalars[:, KEEP] = 1 - self.settings.step * self.settings.penalty

    def evidence(self) -> Arrays:
        """Sums over these rows, which the driver adds up to fit the prior."""
        return {}

    def result(self, prior: Arrays) -> Arrays:
        return {"factors": self.factors, "biases": self.biases}


class Form:
    """A uniform start, a fixed step, no biases, and the mean for an id without ratings."""

    def __init__(self, problem: Problem) -> None:
        self.problem, self.settings = problem, problem.settings
        self.scores = problem.scores  # what the sweeps fit
        self.counts = problem.user_counts, problem.item_counts
        self.priors: tuple[Arrays, Arrays] = ({}, {})
        self.state: State = {"users": self.priors[USERS], "items": self.priors[ITEMS]}

    @classmethod
    def defaults(cls, ratings: Ratings) -> dict[str, Any]:
        return {"rank": 35, "epochs": 100, "step": 0.01, "penalty": 0.1}

    def side(self, side: int, worker: int, rows: np.ndarray) -> Callable[[int], Side]:
        return partial(Side, *self._basics(side, worker, rows))

    def _basics(self, side: int, worker: int, rows: np.ndarray) -> tuple[Any, ...]:
        return self.settings, self.counts[side][rows], (self.settings.seed, side, worker)

    def update(self, epoch: int, squared_error: float, evidence: Sequence[Arrays]) -> None:
        """Fit the priors to each side's summed evidence."""

    def predictor(self, users: Arrays, items: Arrays) -> Factors:
        return factors_of(users, items).blank_where_unrated(self.problem)


def factors_of(users: Arrays, items: Arrays) -> Factors:
    return Factors(users["factors"], items["factors"], users["biases"], items["biases"])


def summed(parts: Sequence[Arrays]) -> Arrays:
    """Added name by name, in order."""
    return {name: np.array([part[name] for part in parts], np.float64).sum(0) for name in parts[0]}
