"""The user-based and item-based neighbourhood models."""

import dataclasses
from collections.abc import Sequence
from functools import cached_property
from typing import Any, ClassVar

import numpy as np
import scipy.sparse as sp

from cdmf.communities.similarity import Overlaps, centred
from cdmf.data.biases import fit_biases, user_biases
from cdmf.data.ratings import Ratings, with_values
from cdmf.seeds import stream
from cdmf.settings import Settings
from cdmf.solvers.base import Predictor, Problem, Recipe, Solver, Team
from cdmf.solvers.baselines.kernels import neighbour_offsets
from cdmf.threads import thread_map

_ROWS_A_TASK = 64
_CHECKED_ROWS = 64


@dataclasses.dataclass(frozen=True)
class Neighbours(Predictor):
    """The scores themselves. Similarities are found a row at a time, as predictions need them."""

    matrix: sp.csr_array  # a row for each user or, if `by_item`, for each item
    by_item: bool
    neighbours: int
    shrinkage: float
    cosine_origin: float | None  # the score of a rating of 0; None for Pearson

    @cached_property
    def _means(self) -> np.ndarray:
        return user_biases(self.matrix, np.zeros(self.matrix.shape[1], np.float32), 0)

    @cached_property
    def _column_biases(self) -> np.ndarray:
        return fit_biases(self.matrix).items

    @cached_property
    def _network(self) -> tuple[Overlaps, np.ndarray]:
        """What is compared, and each score less its row's mean, by column."""
        deviations = centred(self.matrix)
        if self.cosine_origin is None:
            overlaps = Overlaps.of(deviations, self.shrinkage)
            return overlaps, overlaps.column_values
        uncentred = with_values(self.matrix, self.matrix.data - np.float32(self.cosine_origin))
        return Overlaps.of(uncentred, self.shrinkage), deviations.tocsc().data

    def scores(self, users: np.ndarray, items: np.ndarray, threads: int = 1) -> np.ndarray:
        rows, columns = (items, users) if self.by_item else (users, items)
        scores, network = self._means[rows], self._network
        unrated = self.matrix.indptr[rows] == self.matrix.indptr[rows + 1]
        scores[unrated] = self._column_biases[columns[unrated]]
        order = np.argsort(rows, kind="stable")
        new_rows = np.flatnonzero(np.diff(rows[order], prepend=-1))

        def add_offsets(pairs: np.ndarray) -> None:
            asked = rows[pairs], columns[pairs]
            scores[pairs] += neighbour_offsets(*network, *asked, self.neighbours)

        thread_map(add_offsets, np.split(order, new_rows[_ROWS_A_TASK::_ROWS_A_TASK]), threads)
        return scores


class _Idle:
    """A learner with nothing to learn."""

    def __init__(self, threads: int) -> None:
        self.state: dict[str, Any] = {}


class UserKnn(Solver):
    """score = the user's mean + the item's mean deviation among the user's nearest raters of it

    A deviation is from the neighbour's own mean, and is weighted by similarity; only positive
    similarities count. An unknown user gets the item's bias, and an unknown item the user's mean.
    The training error is estimated from a sample of users, none of them their own neighbour.
    """

    exchanges = False
    by_item: ClassVar[bool] = False

    def __init__(self, problem: Problem, members: Sequence[np.ndarray]) -> None:
        super().__init__(problem, members)
        settings, scale = self.settings, problem.scale
        self.model = Neighbours(
            problem.scores.T.tocsr() if self.by_item else problem.scores,
            self.by_item,
            settings.neighbours,
            settings.shrinkage,
            -scale.origin / scale.unit if settings.similarity == "cosine" else None,
        )

    @classmethod
    def defaults(cls, settings: Settings, ratings: Ratings) -> dict[str, Any]:
        return {"epochs": 1, "neighbours": 40, "similarity": "pearson", "shrinkage": 50.0}

    def recipe(self, worker: int) -> Recipe:
        return _Idle

    def epoch(self, team: Team, epoch: int) -> float:
        matrix = self.model.matrix
        rated = np.flatnonzero(np.diff(matrix.indptr)).astype(np.int32)
        rows = stream(self.settings.seed, "checked").permutation(rated)[:_CHECKED_ROWS]
        sample = matrix[rows].tocoo()
        pair = rows[sample.row], sample.col
        errors = self.model.scores(*(pair[::-1] if self.by_item else pair)) - sample.data
        return float(np.mean(errors**2)) * matrix.nnz

    def finish(self, team: Team) -> Neighbours:
        return self.model


class ItemKnn(UserKnn):
    """The same, with users and items changing places."""

    by_item = True
