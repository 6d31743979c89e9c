"""The cells of P or Q that may change, and the paper's update of a sampled batch of them."""

from typing import NamedTuple

import numpy as np

from cdmf.seeds import stream
from cdmf.settings import Settings
from cdmf.solvers.qgscd.kernels import divide_by_weights, weighted_squares

_LEAP = 0x9E3779B97F4A7C15F39CC0605CEDC835  # as PCG64.jumped


class Change(NamedTuple):
    cells: np.ndarray
    values: np.ndarray


class Cells(NamedTuple):
    """Sorted by row. Each adds penalty / 2 * (value - centre)^2 to the loss."""

    rows: np.ndarray
    columns: np.ndarray
    values: np.ndarray  # at the start
    centres: np.ndarray
    penalties: np.ndarray
    floors: np.ndarray


def draw(
    gradient: np.ndarray, size: int, alpha: float, omega: float, rng: np.random.Generator
) -> np.ndarray:
    """`size` positions without replacement, each drawn in proportion to |gradient|^alpha + omega.

    The first finishers of exponential clocks that run at those rates have just that distribution.
    """
    if size >= len(gradient):
        return np.arange(len(gradient))
    times = -np.log(1 - rng.random(len(gradient), np.float32))
    divide_by_weights(times, gradient, alpha, omega)
    return np.flatnonzero(times <= np.partition(times, size - 1)[size - 1])[:size]


class Coordinates:
    def __init__(self, cells: Cells, batch: int, settings: Settings, holder: str) -> None:
        self.cells, self.batch, self.settings = cells, batch, settings
        # Each iteration leaps to its own part of one stream: seeding anew would take a tenth of it.
        self._bits = np.random.PCG64(stream(settings.seed, f"batches of {holder}").integers(2**63))
        self._first_state = self._bits.state
        self.values = cells.values.copy()
        self.velocity = np.zeros_like(self.values)
        # The squared error's gradient and, where steps follow it, its curvature.
        self.slopes = np.zeros((1 if settings.plain else 2, len(self.values)), np.float32)
        self.state = {"values": self.values, "velocity": self.velocity, "slopes": self.slopes}

    def penalty(self) -> float:
        return weighted_squares(self.values, self.cells.centres, self.cells.penalties) / 2

    def gradient(self) -> np.ndarray:
        return self.slopes[0] + self.cells.penalties * (self.values - self.cells.centres)

    def move(self, iteration: int) -> Change:
        """For a batch alone: v = momentum v + step g, x = max(x - v, floor)."""
        self._bits.state = self._first_state
        rng = np.random.Generator(self._bits.advance(iteration * _LEAP))
        settings = self.settings
        with np.errstate(over="ignore", invalid="ignore"):  # the loss reports divergence
            guide = direction = self.gradient()
            if not settings.plain:
                curvature = np.maximum(self.slopes[1] + self.cells.penalties, np.float32(1e-12))
                guide, direction = guide / np.sqrt(curvature), direction / curvature
            chosen = draw(guide, self.batch, settings.alpha, settings.omega, rng)
            velocity = settings.momentum * self.velocity[chosen] + settings.step * direction[chosen]
            self.velocity[chosen] = velocity
            moved = self.values[chosen] - velocity
            self.values[chosen] = moved = np.maximum(moved, self.cells.floors[chosen])
        return Change(chosen, moved)
