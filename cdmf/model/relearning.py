"""One part's factors, after new ratings.

A fresh row (a new one, one that has grown much, or one with a changed rating) starts again from
its prior and learns all its ratings. Any other takes a step for its added ratings alone.
"""

import dataclasses
from typing import Any, NamedTuple

import numpy as np
import scipy.sparse as sp

from cdmf.data.ratings import Ratings, column_counts, with_values
from cdmf.model.derived import Derived
from cdmf.model.fitted import Fitted, Part
from cdmf.model.merging import by_item
from cdmf.model.shrinkage import Shrinkage, Spread, regressed
from cdmf.model.solving import Lesson, Side, learn, learn_non_negative
from cdmf.solvers.footprint import features


class Change(NamedTuple):
    added: sp.csr_array
    fresh_users: np.ndarray  # masks by code
    fresh_items: np.ndarray | None  # None if the items hold still
    old: Ratings


def grown(rows: np.ndarray, size: int, copy: bool = False) -> np.ndarray:
    """With copies of the last row, the unknown id's, for new codes."""
    if len(rows) == size and not copy:
        return rows
    return np.concatenate([rows, np.repeat(rows[-1:], size - len(rows), axis=0)])


def relearned(fitted: Fitted, number: int, change: Change, derived: Derived, threads: int) -> Part:
    """`fitted` is up to date but for its parts."""
    part = fitted.parts[number]
    if part.users is not None:
        part = dataclasses.replace(part, users=fitted.workers[number])
    codes = fitted.members(part)
    is_touched = np.diff(change.added.indptr)[codes] | change.fresh_users[codes]
    if change.fresh_items is None and not is_touched.any():
        return fitted.parts[number]
    users = _Users(fitted, part, codes, change, derived.shrinkage(number), threads)
    if change.fresh_items is None:
        items = Side(part.factors.item_factors, part.factors.item_biases)
        users.solve_fresh(items)
        users.step(items)
        return dataclasses.replace(part, predictor=_replaced(part, users.fields()))
    moving = _Items(fitted, part, users, change)
    users.solve_fresh(moving.side)
    moving.solve_fresh()
    # New items were only at their priors when their raters were solved.
    met_new = np.diff(users.added[:, len(change.old.items) :].indptr) > 0
    users.solve_fresh(moving.side, among=met_new)
    users.step(moving.side)
    moving.step()
    return Part(_replaced(part, users.fields() | moving.fields()), part.users, moving.counts > 0)


def _replaced(part: Part, fields: dict[str, Any]) -> Any:
    """A mask of blanks is only kept up where the predictor has one."""
    kept = {name: x for name, x in fields.items() if getattr(part.factors, name) is not None}
    return dataclasses.replace(part.factors, **kept)


class _Users:
    def __init__(
        self,
        fitted: Fitted,
        part: Part,
        codes: np.ndarray,
        change: Change,
        shrinkage: Shrinkage,
        threads: int,
    ) -> None:
        self.fitted, self.codes, self.shrinkage, self.threads = fitted, codes, shrinkage, threads
        old = part.factors.user_factors, part.factors.user_biases
        self.side = Side(*(grown(array, len(codes) + 1, copy=True) for array in old))
        self.counts = np.append(fitted.ratings.user_counts[codes], 0)
        self.added = change.added if part.users is None else change.added[np.append(codes, -1)]
        self.is_non_negative = fitted.factors_are_tags and not shrinkage.has_biases
        self.is_fresh = np.append(change.fresh_users[codes], False)
        if self.is_non_negative:
            self.is_fresh |= np.diff(self.added.indptr) > 0

    def solve_fresh(self, items: Side, among: np.ndarray | bool = True) -> None:
        rows, fitted = np.flatnonzero(self.is_fresh & among), self.fitted
        described = features(fitted.footprint.users[self.codes[rows]], self.counts[rows])
        _restart(self.side, rows, described @ self.shrinkage.user_prior, self.shrinkage)
        lesson = _lesson(fitted, rows, fitted.ratings.matrix[self.codes[rows]], self.counts)
        if self.is_non_negative:
            support = np.ones((len(rows), items.factors.shape[1]), bool)
            learn_non_negative(self.side, items, lesson, self.shrinkage, support)
        else:
            self._learn(items, lesson)

    def step(self, items: Side) -> None:
        rows = np.flatnonzero((np.diff(self.added.indptr) > 0) & ~self.is_fresh)
        if len(rows):
            lesson = _lesson(self.fitted, rows, self.added[rows], self.counts)
            self._learn(items, lesson)

    def _learn(self, items: Side, lesson: Lesson) -> None:
        learn(self.side, items, lesson, self.shrinkage, self.shrinkage.item_spread, self.threads)

    def fields(self) -> dict[str, np.ndarray]:
        factors, biases = self.side
        return {"user_factors": factors, "user_biases": biases, "blank_users": self.counts == 0}


class _Items:
    """Where each factor is a tag, an item keeps to its own tags, and moves only when fresh."""

    def __init__(self, fitted: Fitted, part: Part, users: _Users, change: Change) -> None:
        assert change.fresh_items is not None
        self.fitted, self.users, self.is_fresh = fitted, users, change.fresh_items
        size, tags, matrix = len(self.is_fresh), fitted.catalogue.tags, fitted.ratings.matrix
        old = Side(part.factors.item_factors, part.factors.item_biases)
        self.side = Side(*(grown(array, size, copy=True) for array in old))
        self.matrix = matrix if part.users is None else matrix[np.append(part.users, -1)]
        whole = fitted.ratings.item_counts
        self.counts = whole if part.users is None else column_counts(self.matrix)
        self.spread = Spread.of(users.side.factors, users.counts)

        self.fresh = np.flatnonzero(self.is_fresh)
        described = features(fitted.footprint.items, whole, tags)
        learned = self.counts * grown(part.rated_items, size)
        self.priors = described[self.fresh] @ regressed(described, learned, *self.side)
        if fitted.factors_are_tags:
            usual = old.factors.sum(0) / np.maximum(np.count_nonzero(old.factors, axis=0), 1)
            self.priors[:, :-1] = tags[self.fresh].toarray() * np.where(usual, usual, 1)
        is_new = self.fresh >= len(change.old.items)
        _restart(self.side, self.fresh[is_new], self.priors[is_new], users.shrinkage)

    def solve_fresh(self) -> None:
        users, lesson = self.users, self._lesson(self.fresh, self.matrix, self.counts)
        _restart(self.side, self.fresh, self.priors, users.shrinkage)
        if self.fitted.factors_are_tags:
            support = self.priors[:, :-1] > 0
            learn_non_negative(self.side, users.side, lesson, users.shrinkage, support)
        else:
            self._learn(lesson)

    def step(self) -> None:
        if not self.fitted.factors_are_tags:
            counts = column_counts(self.users.added)
            rows = np.flatnonzero((counts > 0) & ~self.is_fresh)
            self._learn(self._lesson(rows, self.users.added, counts))

    def _lesson(self, rows: np.ndarray, matrix: sp.csr_array, counts: np.ndarray) -> Lesson:
        return _lesson(self.fitted, rows, by_item(matrix, rows, counts), self.counts)

    def _learn(self, lesson: Lesson) -> None:
        users = self.users
        learn(self.side, users.side, lesson, users.shrinkage, self.spread, users.threads)

    def fields(self) -> dict[str, Any]:
        factors, biases = self.side
        blank = ~factors.any(axis=1) if self.fitted.factors_are_tags else self.counts == 0
        return {"item_factors": factors, "item_biases": biases, "blank_items": blank}


def _restart(side: Side, rows: np.ndarray, priors: np.ndarray, shrinkage: Shrinkage) -> None:
    side.factors[rows] = priors[:, :-1]
    if shrinkage.has_biases:
        side.biases[rows] = priors[:, -1]


def _lesson(fitted: Fitted, rows: np.ndarray, ratings: sp.csr_array, counts: np.ndarray) -> Lesson:
    scores = with_values(ratings, fitted.scale.scores(ratings.data))
    return Lesson(rows, scores, counts[rows] - np.diff(scores.indptr))
