"""QG-SCD's half inside a worker: a community's rows of P, and a copy of Q.

With biases, a user's row is (tastes, bias, 1) and an item's is (tags, 1, bias).
"""

import itertools
import math
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import scipy.sparse as sp

from cdmf.settings import Settings
from cdmf.solvers.fpsg.grid import LOOKAHEAD
from cdmf.solvers.qgscd.coordinates import Cells, Change, Coordinates
from cdmf.solvers.qgscd.kernels import Side, differentiate
from cdmf.solvers.strips import balanced_cuts
from cdmf.vectors import table, width_of

_SPAN_RATINGS = 1 << 15  # long enough to outweigh handing a span to a thread
_MOST_SPANS = 64
_ROW_COST = 8  # in ratings


class Table:
    """One side's factors, and their derivatives."""

    def __init__(
        self, scores: sp.csr_array, cells: Cells, columns: int, crowding: np.ndarray, threads: int
    ) -> None:
        rows = scores.shape[0]
        self.factors = table(rows, columns)
        self.places = cells.rows.astype(np.intp) * self.factors.shape[1] + cells.columns
        self.factors[cells.rows, cells.columns] = cells.values
        self.side = Side(
            self.factors,
            scores.indptr.astype(np.uint64),
            np.pad(scores.indices.astype(np.uint32), (0, LOOKAHEAD)),
            scores.data.copy(),
            np.searchsorted(cells.rows, np.arange(rows + 1)).astype(np.uint64),
            cells.columns.copy(),
            crowding.astype(np.float32),
        )
        count = min(max(1, scores.nnz // _SPAN_RATINGS), _MOST_SPANS)
        cuts = balanced_cuts(np.diff(scores.indptr) + _ROW_COST, count).tolist()
        spans = list(itertools.pairwise(cuts))
        self.shares = [spans[thread::threads] for thread in range(min(threads, len(spans)))]
        # The threads are kept: on small data, starting one takes as long as the work does.
        self.pool = ThreadPoolExecutor(max(1, len(self.shares) - 1))

    def apply(self, change: Change) -> None:
        self.factors.reshape(-1)[self.places[change.cells]] = change.values

    def differentiate(self, other: "Table", slopes: np.ndarray) -> float:
        width = width_of(self.factors)

        def of_spans(spans: list[tuple[int, int]]) -> list[float]:
            return [differentiate(self.side, other.side, *span, slopes, width) for span in spans]

        others = self.pool.map(of_spans, self.shares[1:])
        own = of_spans(self.shares[0])
        return math.fsum(itertools.chain(own, *others))  # exact, so the sharing has no say


class QgscdLearner:
    """Each call returns the squared error and P's penalty, as they are after its change."""

    def __init__(
        self,
        worker: int,
        settings: Settings,
        scores: sp.csr_array,
        cells: tuple[Cells, Cells],
        tags: int,
        batch: int,
        threads: int,
    ) -> None:
        of_users, of_items = cells
        columns = tags if settings.plain else tags + 2
        terms = np.bincount(of_items.rows, minlength=scores.shape[1])
        self.users = Table(scores, of_users, columns, np.ones(scores.shape[0]), threads)
        self.items = Table(scores.T.tocsr(), of_items, columns, terms, threads)
        if not settings.plain:
            self.users.factors[:, tags + 1] = self.items.factors[:, tags] = 1
        self.coordinates = Coordinates(of_users, batch, settings, f"worker {worker}")
        self.item_slopes = len(self.coordinates.slopes), len(of_items.rows)
        self.state = self.coordinates.state | {"p": self.users.factors, "q": self.items.factors}

    def begin(self) -> tuple[float, float]:
        """Find P's gradient, for its next move."""
        squared = self.users.differentiate(self.items, self.coordinates.slopes)
        return squared, self.coordinates.penalty()

    def take_items(self, change: Change) -> tuple[float, float]:
        self.items.apply(change)
        return self.begin()

    def move_users(self, iteration: int) -> tuple[float, float, np.ndarray]:
        """Update a batch of P, and also return these users' part of Q's gradient."""
        self.users.apply(self.coordinates.move(iteration))
        slopes = np.empty(self.item_slopes, np.float32)
        squared = self.items.differentiate(self.users, slopes)
        return squared, self.coordinates.penalty(), slopes

    def user_rows(self) -> np.ndarray:
        return self.users.factors

    def item_rows(self) -> np.ndarray:
        return self.items.factors
