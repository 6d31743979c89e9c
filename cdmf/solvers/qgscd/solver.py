"""QG-SCD's half on the driver."""

import dataclasses
import logging
from collections.abc import Sequence
from functools import partial
from typing import Any

import numpy as np
import scipy.sparse as sp

from cdmf.data.ratings import Ratings
from cdmf.errors import InputError
from cdmf.limits import MAX_RANK, require_memory
from cdmf.seeds import stream
from cdmf.settings import PRESETS, Settings
from cdmf.solvers.base import Problem, Recipe, Solver, Team
from cdmf.solvers.factors import Factors
from cdmf.solvers.qgscd.coordinates import Cells
from cdmf.solvers.qgscd.descent import Descent, Solo
from cdmf.solvers.qgscd.learner import QgscdLearner

log = logging.getLogger(__name__)

_BIAS_PENALTY = 4.0
_TAG_PENALTY = 6.0
_BATCH_SHARE = 0.25
_CALL_RATINGS = 1 << 23  # visited in one call to a lone worker
_LONGEST_CALL = 200  # iterations
_CELL_BYTES = 80


@dataclasses.dataclass(frozen=True)
class TagFactors(Factors):
    """Factor k is the catalogue's tag k."""

    losses: np.ndarray | None = None  # at the start, and after each iteration


class Qgscd(Solver):
    """score = b_u + b_i + p_u . q_i, where q_i is positive only for the item's tags.

    Iterations update P and Q in turn. Each takes the loss's full gradient g, draws a batch of cells
    in proportion to |g|^alpha + omega, and for those alone does v = momentum v + step g, x -= v.
    A cell's step is divided by its curvature, and its g is drawn by over that curvature's root.
    Tastes shrink to 0 and may be negative; Q shrinks to its start and may not. An unknown user gets
    the item's bias, and an item without tags the two biases.

    With `plain` it is the paper's form: unscaled ratings, no biases, one fixed step, P and Q both
    non-negative and shrinking to 0, and the mean for an unknown user or an item without tags.
    """

    def __init__(self, problem: Problem, members: Sequence[np.ndarray]) -> None:
        super().__init__(problem, members)
        self.tags = _checked_tag_count(problem, len(members))
        self.untagged = np.diff(problem.tags.indptr) == 0
        self.item_cells = cells = _item_cells(problem)
        self.new_descent = partial(Descent, self.settings, cells, self._batch(len(cells.rows), 1))
        self.descent = self.new_descent() if len(members) > 1 else None
        # A lone worker runs ahead of the epochs, which then only read out what it reported.
        most = min(_CALL_RATINGS // (problem.scores.nnz + 1) + 1, _LONGEST_CALL)
        self.ahead = np.zeros(1 if self.descent else most)
        self.done, self.last = np.zeros((), np.int64), np.full((), -1)
        self.state = {"ahead": self.ahead, "done": self.done, "last": self.last}
        self.state |= self.descent.state if self.descent else {}

    @classmethod
    def defaults(cls, settings: Settings, ratings: Ratings) -> dict[str, Any]:
        paper = PRESETS["paper-qgscd"]
        if settings.plain:
            return paper
        return {
            "plain": False,
            "epochs": 60,
            "step": 1.0,
            "penalty": 20.0,
            "momentum": 0.5,
            "alpha": 2.0,
            "omega": paper["omega"],
            "tolerance": paper["tolerance"],
        }

    @classmethod
    def standardises(cls, settings: Settings) -> bool:
        return not settings.plain

    def recipe(self, worker: int) -> Recipe:
        users = self.members[worker]
        cells = _user_cells(self.problem, users, stream(self.settings.seed, "start", worker))
        batch = self._batch(len(cells.rows), len(users) / self.problem.scores.shape[0])
        scores = self.problem.scores[users]
        if self.settings.plain:  # p.q is 0 there, so the loss counts the error of the mean
            scores.data[self.untagged[scores.indices]] -= self.problem.scale.mean_score
        data = scores, (cells, self.item_cells), self.tags
        learner = partial(QgscdLearner, worker, self.settings, *data, batch)
        return learner if self.descent else partial(Solo, self.new_descent, learner)

    def _batch(self, cells: int, share: float) -> int:
        """For a holder of `cells` cells, which are `share` of their matrix."""
        given = self.settings.batch
        return max(1, round(given * share if given else cells * _BATCH_SHARE))

    def epoch(self, team: Team, epoch: int) -> float:
        stride = len(self.ahead)
        if epoch % stride == 0:
            iterations = range(epoch, min(epoch + stride, self.settings.epochs))
            squared, stopped = (
                self.descent.advance(team.each, iterations)
                if self.descent
                else team.each("advance", iterations)[0]
            )
            self.ahead[: len(squared)] = squared
            self.last[...] = epoch + len(squared) if stopped else -1
        self.done[...] = epoch + 1
        return float(self.ahead[epoch % stride])

    @property
    def converged(self) -> bool:
        return bool(self.done == self.last)

    def finish(self, team: Team) -> TagFactors:
        tags, done = self.tags, int(self.done)
        users = self.assemble(team.each("user_rows"))
        (items,) = team.gather([team.submit(0, "item_rows")])
        losses = self.descent.history(done) if self.descent else team.each("history", done)[0]
        factors = users[:, :tags].copy(), items[:, :tags].copy()
        if not self.settings.plain:
            biases = users[:, tags].copy(), items[:, tags + 1].copy()
            return TagFactors(*factors, *biases, losses=losses)
        return TagFactors(
            *factors,
            np.zeros(len(users), np.float32),
            np.zeros(len(items), np.float32),
            blank_users=self.problem.user_counts == 0,
            blank_items=self.untagged,
            blank_score=self.problem.scale.mean_score,
            losses=losses,
        )


def _checked_tag_count(problem: Problem, workers: int) -> int:
    (users, items), tags = problem.scores.shape, problem.tags.shape[1]
    if not tags:
        raise InputError(
            "qgscd learns one factor for each tag, so it needs an item file with tags or genres: "
            "give --items FILE, or items= to fit."
        )
    if tags > MAX_RANK:
        raise InputError(
            f"qgscd learns one factor for each tag, up to {MAX_RANK:,}, and the items have "
            f"{tags:,}. Keep the commonest, or name another column with --tags-column."
        )
    if problem.settings.rank not in (None, tags):
        log.warning(f"qgscd ignores the rank: it has one factor for each of the {tags} tags.")
    require_memory(tags * (_CELL_BYTES * users + 4 * items * workers), f"qgscd with {tags} tags")
    return tags


def _user_cells(problem: Problem, users: np.ndarray, rng: np.random.Generator) -> Cells:
    settings, shape = problem.settings, (len(users), problem.tags.shape[1])
    pattern = sp.csr_array(np.ones(shape, np.float32))
    if settings.plain:
        rated = np.repeat(problem.user_counts[users] > 0, shape[1])
        return _cells(pattern, rng.random(pattern.nnz) * rated, 0, settings.penalty, 0)
    tastes = _cells(pattern, 0, 0, settings.penalty, -np.inf)
    return _with_biases(tastes, problem.biases.users[users], shape[1])


def _item_cells(problem: Problem) -> Cells:
    tags, settings = problem.tags, problem.settings
    if settings.plain:
        return _cells(tags, 1, 0, settings.penalty, 0)
    counts = np.diff(tags.indptr)
    start = np.repeat(counts, counts) ** -0.5  # every tagged item starts as a unit vector
    weights = _cells(tags, start, start, _TAG_PENALTY, 0)
    return _with_biases(weights, problem.biases.items, tags.shape[1] + 1)


def _cells(pattern: sp.csr_array, *terms: Any) -> Cells:
    """The pattern's cells; each of the other fields is a number, or an array with one a cell."""
    rows, columns = (axis.astype(np.uint32) for axis in pattern.tocoo().coords)
    return Cells(rows, columns, *(np.full(len(rows), term, np.float32) for term in terms))


def _with_biases(cells: Cells, biases: np.ndarray, column: int) -> Cells:
    count = len(biases)
    pattern = sp.csr_array((np.ones(count), np.full(count, column), np.arange(count + 1)))
    extra = _cells(pattern, biases, 0, _BIAS_PENALTY, -np.inf)
    order = np.argsort(np.concatenate([cells.rows, extra.rows]), kind="stable")
    return Cells(*(np.concatenate(both)[order] for both in zip(cells, extra, strict=True)))
