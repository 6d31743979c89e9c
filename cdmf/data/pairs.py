"""Sorting (user, item) pairs, and keeping the latest of those that repeat."""

from typing import NamedTuple

import numpy as np
import scipy.sparse as sp

from cdmf.threads import spans, thread_map


class Sorted(NamedTuple):
    """Rows by user and then item, one for each pair."""

    rows: np.ndarray | None  # their positions as given; None if that was the order already
    items: np.ndarray
    starts: np.ndarray  # where each user's rows start, and the last ends

    def ordered(self, column: np.ndarray, threads: int = 1) -> np.ndarray:
        if (rows := self.rows) is None:
            return column
        result = np.empty(len(rows), column.dtype)
        pieces = spans(len(rows), 1 << 18)  # `take` makes a 64-bit copy of its positions
        thread_map(lambda some: column.take(rows[some], out=result[some]), pieces, threads)
        return result


def latest_in_order(
    users: np.ndarray,
    items: np.ndarray,
    shape: tuple[int, int],
    timestamps: np.ndarray | None = None,
) -> Sorted:
    """Of a repeated pair, the row with the greatest timestamp stays, and of equals the last."""
    if np.all((users[1:] > users[:-1]) | ((users[1:] == users[:-1]) & (items[1:] > items[:-1]))):
        return Sorted(None, items, np.searchsorted(users, np.arange(shape[0] + 1, dtype=np.int32)))
    order, sorted_items, starts = _sorted_by_pair(users, items, shape)
    ends_pair = np.append(sorted_items[1:] != sorted_items[:-1], True)
    ends_pair[starts[1:] - 1] = True
    if ends_pair.all():
        return Sorted(order, sorted_items, starts)
    if timestamps is not None:
        repeated = np.flatnonzero(~ends_pair | ~np.roll(ends_pair, 1))
        rows = order[repeated]
        undated_first = np.nan_to_num(timestamps[rows], nan=-np.inf)
        order[repeated] = rows[np.lexsort((undated_first, items[rows], users[rows]))]
    dropped_before = np.searchsorted(np.flatnonzero(~ends_pair), starts)
    return Sorted(order[ends_pair], sorted_items[ends_pair], starts - dropped_before)


def _sorted_by_pair(
    users: np.ndarray, items: np.ndarray, shape: tuple[int, int]
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Two stable counting sorts, each a sparse transposition, which does not merge repeats."""
    row_each = np.arange(len(users) + 1, dtype=sp.get_index_dtype(maxval=len(users) + 1))
    by_item = sp.csr_array((users, items, row_each), shape=(len(users), shape[1])).tocsc()
    del row_each
    by_user = sp.csc_array((by_item.indices, by_item.data, by_item.indptr), shape=shape).tocsr()
    return by_user.data, by_user.indices, by_user.indptr
