"""Copies of a fit's state between epochs: when to take one, and where it is kept.

Training is deterministic, so whatever has no checkpoint is simply done again, to the same bytes.
"""

import time
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from cdmf.solvers.base import State

_SHORT_RUN_SECONDS = 5.0  # a run that has trained for less is not worth saving
_LEAST_COST_SECONDS = 0.02
_WORK_PER_COST = 50  # checkpoints take a fiftieth of the time
_WORK_PER_COST_AT_END = 10  # no later checkpoint would save the last epochs of a fit


class Snapshot(NamedTuple):
    history: list[float]  # an entry for each finished epoch
    solver: State
    learners: list[State]


class Checkpoints:
    """Keeps the current fit's latest snapshot in memory, which is enough to replace a worker."""

    def __init__(self, every: float | None = None) -> None:
        self.every = every
        self._cost = _LEAST_COST_SECONDS
        self._trained = self._unsaved = 0.0
        self._latest: Snapshot | None = None

    def next_fit(self) -> None:
        self._latest, self._unsaved = None, 0.0

    def latest(self) -> Snapshot | None:
        return self._latest

    def keep(self, snapshot: Snapshot) -> None:
        self._latest = snapshot

    def after_epoch(self, seconds: float, is_last: bool, snapshot: Callable[[], Snapshot]) -> None:
        self._trained += seconds
        self._unsaved += seconds
        if self._is_due(is_last):
            began = time.perf_counter()
            self.keep(snapshot())
            self._cost = max(time.perf_counter() - began, _LEAST_COST_SECONDS)
            self._unsaved = 0.0

    def _is_due(self, is_last: bool) -> bool:
        if self.every is not None:
            return self._unsaved >= self.every
        work = _WORK_PER_COST_AT_END if is_last else _WORK_PER_COST
        return self._trained >= _SHORT_RUN_SECONDS and self._unsaved >= work * self._cost


def copy_into(state: State, saved: State) -> None:
    for name, part in state.items():
        if isinstance(part, dict):
            copy_into(part, saved[name])
        else:
            np.copyto(part, saved[name], casting="no")
