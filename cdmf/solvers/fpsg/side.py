"""The users or the items of a worker, and what happens to them between sweeps."""

from typing import Any

import numpy as np

from cdmf.settings import Settings
from cdmf.solvers.fpsg.kernels import BIAS, KEEP, STEP, Rows
from cdmf.vectors import table


class Side:
    """The paper's plain form: a uniform start, a fixed step and no biases."""

    def __init__(
        self, settings: Settings, counts: np.ndarray, rng: np.random.Generator, threads: int
    ) -> None:
        self.settings, self.threads = settings, threads
        self.counts = counts.astype(np.float32)
        self.rows = Rows(table(len(counts), settings.rank), np.zeros((len(counts), 4), np.float32))
        self.factors = self.rows.factors[:, : settings.rank]
        self.biases = self.rows.scalars[:, BIAS]
        self.factors[...] = self._start(rng.random(self.factors.shape, np.float32))
        self.state: dict[str, np.ndarray] = self.rows._asdict()

    def _start(self, uniform: np.ndarray) -> np.ndarray:
        return uniform / np.float32(np.sqrt(self.settings.rank))

    def prepare(self, epoch: int, prior: Any) -> None:
        """Get ready for an epoch's sweeps."""
        self._set_steps(self.settings.step)

    def evidence(self) -> Any:
        """What the driver needs of these rows to fit the prior."""

    def result(self, prior: Any) -> np.ndarray:
        """The final factors, with the bias as the last column."""
        return np.column_stack([self.factors, self.biases])

    def _set_steps(self, steps: Any) -> None:
        self.rows.scalars[:, STEP] = steps
        self.rows.scalars[:, KEEP] = 1 - steps * self.settings.penalty
