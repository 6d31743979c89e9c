"""PMF's half inside a worker: a community's users, and one strip of items that it looks after."""

from typing import NamedTuple

import numpy as np
import scipy.sparse as sp

from cdmf.seeds import stream
from cdmf.settings import Settings
from cdmf.solvers.fpsg.grid import Grid
from cdmf.solvers.pmf.kernels import Rows, Rule, sweep
from cdmf.solvers.strips import Strips
from cdmf.vectors import as_table, table, width_of

_START_DEVIATION = 0.1


class Strip(NamedTuple):
    number: int
    factors: np.ndarray
    velocity: np.ndarray


class PmfLearner:
    def __init__(
        self,
        worker: int,
        settings: Settings,
        scores: sp.csr_array,
        strips: Strips,
        item_counts: np.ndarray,
        threads: int,
    ) -> None:
        self.worker, self.settings, self.threads = worker, settings, threads
        rng = stream(settings.seed, "grid", worker)
        self.grid = Grid(scores, strips, rng)
        for start, end in self.grid.schedule(rng).reshape(-1, 2).tolist():
            order = rng.permutation(end - start)  # a batch is a random sample of its block
            for column in self.grid.entries:
                column[start:end] = column[start:end][order]
        # Blocks that share no user or item make up one batch between them.
        batch = max(1.0, settings.batch / (len(strips) * strips.bands))
        self.rule = Rule(settings.step, settings.penalty, settings.momentum, batch)
        rng = stream(settings.seed, "start", worker)
        self.users = _with_scratch(*_start(np.diff(scores.indptr), settings.rank, rng))
        self.items = Strip(worker, *_start(item_counts, settings.rank, rng))
        self.state = {
            name: {"factors": side.factors, "velocity": side.velocity}
            for name, side in (("users", self.users), ("items", self.items))
        }

    def set_out(self, epoch: int) -> Strip:
        self.schedule = self.grid.schedule(stream(self.settings.seed, "blocks", self.worker, epoch))
        self.squared_errors = np.zeros(self.schedule.shape[:2])
        return self.visit(self.items)

    def visit(self, strip: Strip) -> Strip:
        blocks, errors = self.schedule[strip.number], self.squared_errors[strip.number]
        sides = self.users, _with_scratch(strip.factors, strip.velocity)
        entries, width = self.grid.entries, width_of(strip.factors)
        self.grid.run(
            lambda some: sweep(entries, blocks[some], *sides, self.rule, errors[some], width),
            self.threads,
        )
        return strip

    def come_home(self, strip: Strip) -> float:
        self.items.factors[...], self.items.velocity[...] = strip.factors, strip.velocity
        return float(self.squared_errors.sum())

    def results(self) -> list[np.ndarray]:
        return [side.factors[:, : self.settings.rank] for side in (self.users, self.items)]


def _start(counts: np.ndarray, rank: int, rng: np.random.Generator) -> list[np.ndarray]:
    """Factors and velocity. A row without ratings sits at the prior's mean."""
    gaussian = rng.standard_normal((len(counts), rank), np.float32)
    return [as_table(gaussian, _START_DEVIATION * (counts > 0)), table(len(counts), rank)]


def _with_scratch(factors: np.ndarray, velocity: np.ndarray) -> Rows:
    return Rows(factors, velocity, table(*factors.shape), np.zeros(len(factors), np.int32))
