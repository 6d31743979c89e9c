"""FPSG's half inside a worker: a community's users, and one strip of items that it looks after."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np
import scipy.sparse as sp

from cdmf.seeds import stream
from cdmf.solvers.fpsg.grid import Grid
from cdmf.solvers.fpsg.kernels import Rows, sweep
from cdmf.solvers.fpsg.plain import Arrays, Side
from cdmf.solvers.strips import Strips
from cdmf.vectors import width_of


class Strip(NamedTuple):
    number: int
    rows: Rows


class FpsgLearner:
    def __init__(
        self,
        worker: int,
        seed: int,
        scores: sp.csr_array,
        strips: Strips,
        sides: list[Callable[[int], Side]],
        threads: int,
    ) -> None:
        self.worker, self.seed, self.threads = worker, seed, threads
        self.grid = Grid(scores, strips, stream(seed, "grid", worker))
        self.users, self.items = self.sides = [make(threads) for make in sides]
        self.state = {"users": self.users.state, "items": self.items.state}

    def set_out(self, epoch: int, priors: Sequence[Arrays]) -> Strip:
        for side, prior in zip(self.sides, priors, strict=True):
            side.prepare(epoch, prior)
        self.schedule = self.grid.schedule(stream(self.seed, "blocks", self.worker, epoch))
        self.squared_errors = np.zeros(self.schedule.shape[:2])
        return self.visit(Strip(self.worker, self.items.rows))

    def visit(self, strip: Strip) -> Strip:
        items = strip.rows
        blocks, errors = self.schedule[strip.number], self.squared_errors[strip.number]
        users, width = self.users.rows, width_of(items.factors)

        def sweep_blocks(some: slice) -> None:
            sweep(self.grid.entries, blocks[some], users, items, errors[some], width)

        self.grid.run(sweep_blocks, self.threads)
        return strip

    def come_home(self, strip: Strip) -> tuple[float, Arrays, Arrays]:
        for own, travelled in zip(self.items.rows, strip.rows, strict=True):
            if own is not travelled:
                own[...] = travelled
        return self.squared_errors.sum(), self.users.evidence(), self.items.evidence()

    def results(self, priors: Sequence[Arrays]) -> list[Arrays]:
        return [side.result(prior) for side, prior in zip(self.sides, priors, strict=True)]
