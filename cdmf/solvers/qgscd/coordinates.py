"""The cells of P or Q that may change, and the paper's update of a sampled batch of them."""

from typing import NamedTuple

import numpy as np

from cdmf.settings import Settings
from cdmf.solvers.qgscd.kernels import divide_by_weights, weighted_squares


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
    times = rng.standard_exponential(len(gradient))
    divide_by_weights(times, gradient, alpha, omega)
    return np.argpartition(times, size)[:size]


class Coordinates:
    def __init__(self, cells: Cells, batch: int, settings: Settings) -> None:
        self.cells, self.batch, self.settings = cells, batch, settings
        self.values = cells.values.copy()
        self.velocity = np.zeros_like(self.values)
        # The squared error's gradient and, where steps follow it, its curvature.
        self.slopes = np.zeros((1 if settings.plain else 2, len(self.values)), np.float32)
        self.state = {"values": self.values, "velocity": self.velocity, "slopes": self.slopes}

    def penalty(self) -> float:
        return weighted_squares(self.values, self.cells.centres, self.cells.penalties) / 2

    def gradient(self) -> np.ndarray:
        return self.slopes[0] + self.cells.penalties * (self.values - self.cells.centres)

    def move(self, rng: np.random.Generator) -> None:
        """For a batch alone: v = momentum v + step g, x = max(x - v, floor)."""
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
            self.values[chosen] = np.maximum(moved, self.cells.floors[chosen])
