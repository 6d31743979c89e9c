"""Sorting (user, item) pairs, and keeping the latest of those that repeat."""

import numpy as np
import scipy.sparse as sp


def latest_in_order(
    users: np.ndarray,
    items: np.ndarray,
    shape: tuple[int, int],
    timestamps: np.ndarray | None = None,
) -> np.ndarray | None:
    """Row positions sorted by user then item, or None if the rows already are, without repeats.

    Of a repeated pair, the row with the greatest timestamp stays, and of equals the last.
    """
    if np.all((users[1:] > users[:-1]) | ((users[1:] == users[:-1]) & (items[1:] > items[:-1]))):
        return None
    order, sorted_items, starts = _sorted_by_pair(users, items, shape)
    ends_pair = np.append(sorted_items[1:] != sorted_items[:-1], True)
    ends_pair[starts[1:] - 1] = True
    if ends_pair.all():
        return order
    if timestamps is not None:
        repeated = np.flatnonzero(~ends_pair | ~np.roll(ends_pair, 1))
        rows = order[repeated]
        undated_first = np.nan_to_num(timestamps[rows], nan=-np.inf)
        order[repeated] = rows[np.lexsort((undated_first, items[rows], users[rows]))]
    return order[ends_pair]


def _sorted_by_pair(
    users: np.ndarray, items: np.ndarray, shape: tuple[int, int]
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Two stable counting sorts, each a sparse transposition, which does not merge repeats."""
    row_each = np.arange(len(users) + 1, dtype=sp.get_index_dtype(maxval=len(users) + 1))
    by_item = sp.csr_array((users, items, row_each), shape=(len(users), shape[1])).tocsc()
    by_user = sp.csc_array((by_item.indices, by_item.data, by_item.indptr), shape=shape).tocsr()
    return by_user.data, by_user.indices, by_user.indptr
