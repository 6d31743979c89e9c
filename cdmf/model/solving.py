"""Moving users' rows to fit new ratings while the items hold still, or the other way round.

A row x is factors and then a bias, and a is the other side's factors and then 1. With the new
ratings' errors e, the step d solves

    (sum(a a') + earlier * C + penalties) d = sum(e a) - decay * (count of new ratings) * x

C, the mean of a a', stands in for the row's `earlier` ratings, so they need not be read. For a row
that starts at its prior and takes all its ratings as new, that is the exact ridge regression.
"""

from typing import NamedTuple

import numpy as np
import scipy.sparse as sp

from cdmf.compiled import kernel
from cdmf.model.shrinkage import Shrinkage, Spread
from cdmf.threads import spans, thread_map
from cdmf.vectors import Width, load, store, table, total, width_of, zeros

_ROWS_A_TASK = 1024
_RATINGS_A_TASK = 16_384
_TOLERANCE = 1e-4  # of the squared residual, relative to its start
_MOST_STEPS = 200


class Side(NamedTuple):
    """The users or the items."""

    factors: np.ndarray
    biases: np.ndarray


class Lesson(NamedTuple):
    """Some rows of one side, and what they are to learn."""

    rows: np.ndarray
    scores: sp.csr_array  # a row for each of `rows`, and a column for each of the other side
    earlier: np.ndarray  # how many ratings each has learned from already


def learn(
    own: Side, other: Side, lesson: Lesson, shrinkage: Shrinkage, spread: Spread, threads: int
) -> None:
    """Change `own` in place. `spread` is that of `other`; on its axes, C is diagonal."""
    if not len(lesson.rows):
        return
    scores, rank = lesson.scores, own.factors.shape[1]
    is_met = np.bincount(scores.indices, minlength=scores.shape[1]) > 0
    met, columns = np.flatnonzero(is_met), (np.cumsum(is_met, dtype=np.int32) - 1)[scores.indices]
    design = table(len(met), rank + 1)

    def rotate(span: slice) -> None:
        design[span, :rank] = other.factors[met[span]] @ spread.axes
        design[span, rank] = shrinkage.has_biases

    def solve(span: slice) -> None:
        rows, starts = lesson.rows[span], scores.indptr[span.start : span.stop + 1]
        counts = np.diff(starts)
        terms = table(3 * len(rows), rank + 1).reshape(3, len(rows), -1)
        position, diagonal, inverse = terms[:, :, : rank + 1]
        position[:, :rank] = own.factors[rows] @ spread.axes
        diagonal[...] = shrinkage.penalties(lesson.earlier[span] + counts, rank)
        diagonal += np.outer(lesson.earlier[span].astype(np.float32), squares)
        np.reciprocal(diagonal + np.outer(counts.astype(np.float32), squares), out=inverse)
        ratings = starts, columns, targets, own.biases[rows]
        _steps(*ratings, design, *terms, np.float32(shrinkage.decay), width_of(design))
        own.factors[rows] += position[:, :rank] @ spread.axes.T
        own.biases[rows] += position[:, rank]

    squares = np.append(spread.squares, np.float32(1))
    targets = scores.data - other.biases[scores.indices]
    thread_map(rotate, spans(len(met), 4 * _ROWS_A_TASK), threads)
    thread_map(solve, _tasks(scores.indptr), threads)


def _tasks(starts: np.ndarray) -> list[slice]:
    """Spans of rows with about equal work, since one item may have thousands of ratings."""
    work = starts[:-1] / _RATINGS_A_TASK + np.arange(len(starts) - 1) / _ROWS_A_TASK
    cuts = [0, *(np.flatnonzero(np.diff(work // 1)) + 1), len(work)]
    return list(map(slice, cuts[:-1], cuts[1:]))


def learn_non_negative(
    own: Side, other: Side, lesson: Lesson, shrinkage: Shrinkage, support: np.ndarray
) -> None:
    """As `learn`, for rows that start at their priors and whose factors may not go below zero.

    `support` has a row for each of the lesson's: a mask of the factors that it has.
    """
    from scipy.optimize import nnls  # slow to import, and few models need it

    scores, bias = lesson.scores, float(shrinkage.has_biases)
    penalties = shrinkage.penalties(np.diff(scores.indptr), own.factors.shape[1])
    for number, row in enumerate(lesson.rows):
        ratings = slice(*scores.indptr[number : number + 2])
        met, has = scores.indices[ratings], np.flatnonzero(support[number])
        roots = np.sqrt(penalties[number, np.append(has, -1)])
        design = np.column_stack([other.factors[np.ix_(met, has)], np.full(len(met), bias)])
        design = np.vstack([design, np.diag(roots)])
        errors = scores.data[ratings] - other.biases[met] - own.biases[row]
        targets = np.append(errors, roots * np.append(own.factors[row, has], 0))
        # The bias may fall, so its step is the difference of two columns.
        *factors, rise, fall = nnls(np.column_stack([design, -design[:, -1]]), targets)[0]
        own.factors[row, has] = factors
        own.biases[row] += rise - fall


@kernel
def _steps(
    starts: np.ndarray,
    columns: np.ndarray,
    targets: np.ndarray,
    biases: np.ndarray,
    design: np.ndarray,
    positions: np.ndarray,
    diagonals: np.ndarray,
    inverses: np.ndarray,
    decay: float,
    width: Width,
) -> None:
    """Replace each position by its step, found by preconditioned conjugate gradients."""
    for row in range(len(positions)):
        first, end = np.uint64(starts[row]), np.uint64(starts[row + 1])
        position, inverse = load(positions, row, width), load(inverses, row, width)
        residual = (-decay * np.float32(end - first)) * position
        for at in range(first, end):
            a = load(design, columns[at], width)
            residual = residual + (targets[at] - biases[row] - total(a * position)) * a
        step, direction = zeros(width), inverse * residual
        size = total(residual * direction)
        enough = _TOLERANCE * size
        for _ in range(_MOST_STEPS):
            if not size > enough:
                break
            image = load(diagonals, row, width) * direction
            for at in range(first, end):
                a = load(design, columns[at], width)
                image = image + total(a * direction) * a
            length = size / total(direction * image)
            step, residual = step + length * direction, residual - length * image
            previous, size = size, total(residual * inverse * residual)
            direction = inverse * residual + (size / previous) * direction
        store(positions, row, step)
