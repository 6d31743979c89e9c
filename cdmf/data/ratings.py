"""Ratings under dense codes: a sparse matrix with a row for each user."""

import dataclasses
import logging
from functools import cached_property
from typing import Any, Self

import numpy as np
import pandas as pd
import pyarrow as pa
import scipy.sparse as sp

from cdmf.compiled import kernel
from cdmf.data.pairs import latest_in_order
from cdmf.data.vocabulary import Vocabulary
from cdmf.records import Record
from cdmf.threads import thread_map

log = logging.getLogger(__name__)


@dataclasses.dataclass(frozen=True)
class Ratings(Record):
    """One rating a pair, as given, sorted by user and then item.

    The matrix has one more row and column than there are ids. They are empty, and stand for the
    unknown user and item. A stored zero is a rating, so do no sparse arithmetic on it.
    """

    users: Vocabulary
    items: Vocabulary
    matrix: sp.csr_array
    timestamps: np.ndarray | None = None  # in the order of matrix.data

    @classmethod
    def from_table(cls, table: pd.DataFrame, threads: int = 1) -> Self:
        """From checked columns user, item, rating[, timestamp]."""
        (users, user_codes), (items, item_codes) = thread_map(
            Vocabulary.encode, [table["user"], table["item"]], threads
        )
        timestamps = table["timestamp"].to_numpy(np.float64) if "timestamp" in table else None
        values = _narrowed(table["rating"].to_numpy())
        # Free the table, if nobody else holds it. pyarrow would keep the memory for itself.
        del table
        pa.default_memory_pool().release_unused()
        return cls.from_codes(users, items, user_codes, item_codes, values, timestamps, threads)

    @classmethod
    def from_codes(
        cls,
        users: Vocabulary,
        items: Vocabulary,
        user_codes: np.ndarray,
        item_codes: np.ndarray,
        values: np.ndarray,
        timestamps: np.ndarray | None = None,
        threads: int = 1,
    ) -> Self:
        """From rows in any order; of a repeated pair the latest stays."""
        shape = (len(users) + 1, len(items) + 1)
        pairs = latest_in_order(user_codes, item_codes, shape, timestamps)
        if repeats := len(values) - len(pairs.items):
            log.warning(f"{repeats:,} rating(s) repeat a user and item; the latest of each counts.")
        matrix = csr(pairs.ordered(values, threads), pairs.items, pairs.starts, shape)
        times = None if timestamps is None else pairs.ordered(timestamps, threads)
        return cls(users, items, matrix, times)

    def __len__(self) -> int:
        return self.matrix.nnz

    @cached_property
    def user_counts(self) -> np.ndarray:
        return np.diff(self.matrix.indptr)

    @cached_property
    def item_counts(self) -> np.ndarray:
        return column_counts(self.matrix)

    def user_codes(self) -> np.ndarray:
        """Each rating's user, as matrix.indices is each rating's item."""
        return np.repeat(np.arange(self.matrix.shape[0], dtype=np.int32), self.user_counts)

    def positions(self, users: np.ndarray, items: np.ndarray) -> np.ndarray:
        """Where in matrix.data each pair of codes is, or -1."""
        slots, found = find_slots(self.matrix.indptr, self.matrix.indices, users, items)
        return np.where(found, slots, -1)

    def table(self, chosen: Any = slice(None)) -> pd.DataFrame:
        """The chosen ratings (a mask, positions or a slice), in the users' own ids."""
        columns = {
            "user": self.users.ids[self.user_codes()[chosen]],
            "item": self.items.ids[self.matrix.indices[chosen]],
            "rating": self.matrix.data[chosen],
        }
        if self.timestamps is not None:
            columns["timestamp"] = self.timestamps[chosen]
        return pd.DataFrame(columns)

    def subset(self, keep: np.ndarray) -> Self:
        """The ratings under a mask, with no trace of the ids that only the others use."""
        users, user_codes = _compacted(self.users, self.user_codes()[keep])
        items, item_codes = _compacted(self.items, self.matrix.indices[keep])
        timestamps = None if self.timestamps is None else self.timestamps[keep]
        values = self.matrix.data[keep]
        return self.from_codes(users, items, user_codes, item_codes, values, timestamps)

    def with_items(self, ids: Any) -> Self:
        """The same ratings, with codes for these items too, rated or not."""
        items, old = self.items.extended(ids), self.matrix
        matrix = csr(old.data, old.indices, old.indptr, (old.shape[0], len(items) + 1))
        return dataclasses.replace(self, items=items, matrix=matrix)


def csr(values: np.ndarray, columns: np.ndarray, starts: np.ndarray, shape: Any) -> sp.csr_array:
    """A matrix that shares these arrays; SciPy would widen `columns` to match 64-bit `starts`."""
    starts = starts.astype(sp.get_index_dtype(maxval=len(values)), copy=False)
    return sp.csr_array((values, columns, starts), shape=shape)


def with_values(matrix: sp.csr_array, values: np.ndarray) -> sp.csr_array:
    return csr(values, matrix.indices, matrix.indptr, matrix.shape)


def column_counts(matrix: sp.csr_array) -> np.ndarray:
    return _count(matrix.indices, matrix.shape[1])


def _narrowed(values: np.ndarray) -> np.ndarray:
    """A copy, in float32 where that loses nothing."""
    with np.errstate(over="ignore"):
        narrow = values.astype(np.float32)
    exact = values.dtype == np.float32 or np.array_equal(narrow, values)
    return narrow if exact else values.astype(np.float64)


def _compacted(vocabulary: Vocabulary, codes: np.ndarray) -> tuple[Vocabulary, np.ndarray]:
    used = _count(codes, len(vocabulary)) > 0
    if used.all():
        return vocabulary, codes
    return Vocabulary(vocabulary.ids[used]), (np.cumsum(used, dtype=np.int32) - 1)[codes]


@kernel
def _count(codes: np.ndarray, length: int) -> np.ndarray:
    """np.bincount, without its 64-bit copy of the codes."""
    counts = np.zeros(length, np.int64)
    for code in codes:
        counts[code] += 1
    return counts


@kernel
def find_slots(
    starts: np.ndarray, columns: np.ndarray, users: np.ndarray, items: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Where each pair is or belongs among the ratings, and whether it is there."""
    slots, found = np.empty(len(users), np.int64), np.empty(len(users), np.bool_)
    for pair in range(len(users)):
        low, end = np.int64(starts[users[pair]]), np.int64(starts[users[pair] + 1])
        high = end
        while low < high:
            middle = (low + high) // 2
            if columns[middle] < items[pair]:
                low = middle + 1
            else:
                high = middle
        slots[pair], found[pair] = low, low < end and columns[low] == items[pair]
    return slots, found
