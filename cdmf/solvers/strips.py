"""Exchange: the items are cut into strips, which pass from worker to worker.

No two workers ever hold the same user or item, so training equals some serial order of updates.
"""

import dataclasses
from typing import Any, Self

import numpy as np

from cdmf.solvers.base import Team


@dataclasses.dataclass(frozen=True)
class Strips:
    """The items in a seeded order, cut into a strip for each worker and `bands` bands a strip."""

    order: np.ndarray  # item codes
    cuts: np.ndarray  # where in `order` each band starts, and the last ends
    bands: int

    @classmethod
    def of(cls, counts: np.ndarray, workers: int, bands: int, rng: np.random.Generator) -> Self:
        order = rng.permutation(len(counts))
        return cls(order, balanced_cuts(counts[order], workers * bands), bands)

    def __len__(self) -> int:
        return (len(self.cuts) - 1) // self.bands

    def items(self, strip: int) -> np.ndarray:
        """A strip's item codes, in the order of its rows."""
        return self.order[self.cuts[strip * self.bands] : self.cuts[(strip + 1) * self.bands]]

    def places(self) -> tuple[np.ndarray, np.ndarray]:
        """By item code: its band, counted over all strips, and its row within its strip."""
        band, row = np.empty((2, len(self.order)), np.uint32)
        bands = np.repeat(np.arange(len(self.cuts) - 1), np.diff(self.cuts))
        band[self.order] = bands
        row[self.order] = np.arange(len(self.order)) - self.cuts[bands - bands % self.bands]
        return band, row


def balanced_cuts(counts: np.ndarray, pieces: int) -> np.ndarray:
    """Where to cut rows into runs with about equal ratings. A run may be empty."""
    middles = np.cumsum(counts) - counts / 2
    inner = np.searchsorted(middles, counts.sum() * np.arange(1, pieces) / pieces)
    return np.concatenate([[0], inner, [len(counts)]])


def exchange(team: Team, *args: Any) -> list[Any]:
    """One epoch's rounds, in which every strip visits every worker and returns to its own.

    A learner has `set_out(*args)`, which trains on its own strip and returns it; `visit(strip)`,
    which does so for another's; and `come_home(strip)`, whose results are returned. Only handles
    pass through the driver.
    """
    given = [args] * team.size
    for method in ["set_out"] + ["visit"] * (team.size - 1):
        strips = [team.submit_for((n - 1) % team.size, n, method, *x) for n, x in enumerate(given)]
        given = [(strip,) for strip in strips[1:] + strips[:1]]
    return team.gather([team.submit(n, "come_home", *x) for n, x in enumerate(given)])
