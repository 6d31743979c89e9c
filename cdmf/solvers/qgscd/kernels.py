"""QG-SCD's inner loops."""

from typing import NamedTuple

import numpy as np

from cdmf.compiled import kernel
from cdmf.solvers.fpsg.grid import LOOKAHEAD
from cdmf.vectors import Width, load, prefetch, store, total, zeros


class Side(NamedTuple):
    """Users or items: each row's ratings, and the cells of its factors that may change."""

    factors: np.ndarray  # a table
    starts: np.ndarray  # of each row's ratings
    others: np.ndarray  # each rating's row on the other side, padded for prefetching
    scores: np.ndarray
    cell_starts: np.ndarray  # of each row's cells
    cell_columns: np.ndarray
    crowding: np.ndarray  # a rating's two values multiply to the terms in its prediction


@kernel
def differentiate(
    own: Side, other: Side, first: int, last: int, slopes: np.ndarray, width: Width
) -> float:
    """For these rows' cells, the gradient of half the squared error, which is returned whole.

    If `slopes` has a second row, that gets a curvature which bounds the true one however many cells
    move at once, by (x_1 + ... + x_n)^2 <= n (x_1^2 + ... + x_n^2).
    """
    curved = len(slopes) > 1
    sums = np.empty((2, own.factors.shape[1]), np.float32)
    squared = 0.0
    for row in range(np.uint64(first), np.uint64(last)):
        x, gradient, curvature = load(own.factors, row, width), zeros(width), zeros(width)
        for at in range(own.starts[row], own.starts[row + np.uint64(1)]):
            prefetch(other.factors, own.others[at + np.uint64(LOOKAHEAD)], width)
            y = load(other.factors, own.others[at], width)
            error = total(x * y) - own.scores[at]
            squared += np.float64(error) ** 2
            gradient = gradient + error * y
            if curved:
                curvature = curvature + other.crowding[own.others[at]] * y * y
        store(sums, 0, gradient)
        store(sums, 1, curvature)
        for cell in range(own.cell_starts[row], own.cell_starts[row + np.uint64(1)]):
            slopes[0, cell] = sums[0, own.cell_columns[cell]]
            if curved:
                slopes[1, cell] = sums[1, own.cell_columns[cell]] * own.crowding[row]
    return squared


@kernel
def weighted_squares(values: np.ndarray, centres: np.ndarray, weights: np.ndarray) -> float:
    result = 0.0
    for cell in range(len(values)):
        result += weights[cell] * np.float64(values[cell] - centres[cell]) ** 2
    return result


@kernel
def divide_by_weights(times: np.ndarray, gradient: np.ndarray, alpha: float, omega: float) -> None:
    """times /= |gradient|^alpha + omega. Whole and half powers avoid pow, which is slow."""
    whole = int(alpha)
    if alpha == whole or alpha == whole + 0.5:
        for cell in range(len(times)):
            size = abs(gradient[cell])
            weight = np.float64(np.sqrt(size)) if alpha > whole else 1.0
            power = np.float64(size)
            for bit in (1, 2, 4, 8):
                weight *= power if whole & bit else 1.0
                power *= power
            times[cell] /= weight + omega
    else:
        for cell in range(len(times)):
            times[cell] /= np.float64(abs(gradient[cell])) ** alpha + omega
