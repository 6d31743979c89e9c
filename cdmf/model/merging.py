"""New ratings and item details, merged into a model's own. Existing codes still hold."""

import logging
from typing import NamedTuple

import numpy as np
import pandas as pd
import scipy.sparse as sp

from cdmf.compiled import kernel
from cdmf.data.catalogue import Catalogue
from cdmf.data.ratings import Ratings, column_counts, csr, find_slots
from cdmf.data.vocabulary import Vocabulary
from cdmf.threads import thread_map

log = logging.getLogger(__name__)


class Merged(NamedTuple):
    ratings: Ratings
    added: sp.csr_array  # the ratings of pairs that had none
    revised_users: np.ndarray  # the codes of the pairs whose rating changed
    revised_items: np.ndarray


def merged_ratings(old: Ratings, table: pd.DataFrame, items: Vocabulary, threads: int) -> Merged:
    """`items` extends old.items. A pair's latest rating counts: by timestamp, else the new one."""
    new = _encoded(table, old.users.extended(table["user"]), items, old.matrix.dtype)
    users, columns, values = new.user_codes(), new.matrix.indices, new.matrix.data
    starts = np.pad(old.matrix.indptr, (0, len(new.users) - len(old.users)), "edge")
    slots, is_repeat = find_slots(starts, old.matrix.indices, users, columns)
    is_added, replaces = ~is_repeat, np.flatnonzero(is_repeat)
    times = np.full(len(new), np.nan) if new.timestamps is None else new.timestamps
    old_times = old.timestamps
    if old_times is None and new.timestamps is not None:
        old_times = np.full(len(old), np.nan)  # the next update needs the new ones' times
    if old_times is not None:
        is_older = times[replaces] < old_times[slots[replaces]]
        if is_older.any():
            log.info(f"{is_older.sum():,} rating(s) are older than the model's, which stay.")
        replaces = replaces[~is_older]
    revised = replaces[values[replaces] != old.matrix.data[slots[replaces]]]
    added_before = np.append(0, np.cumsum(is_added))

    def merge(pair: tuple[np.ndarray, np.ndarray]) -> np.ndarray:
        earlier, later = pair
        column = np.empty(len(earlier) + added_before[-1], later.dtype)
        _insert(earlier, slots[is_added], later[is_added], column)
        column[slots[replaces] + added_before[replaces]] = later[replaces]
        return column

    pairs = [(old.matrix.data, values), (old.matrix.indices, columns)]
    dated = [] if old_times is None else [(old_times, times)]
    *all_times, all_values, all_columns = thread_map(merge, dated + pairs, threads)
    added_starts, shape = added_before[new.matrix.indptr], new.matrix.shape
    matrix = csr(all_values, all_columns, starts + added_starts, shape)
    added = csr(values[is_added], columns[is_added], added_starts, shape)
    ratings = Ratings(new.users, items, matrix, *all_times)
    # Filling in the cached counts saves a pass over all the ratings.
    earlier = np.pad(old.item_counts, (0, len(items) - len(old.items)))
    vars(ratings)["item_counts"] = earlier + column_counts(added)
    return Merged(ratings, added, users[revised], columns[revised])


def by_item(matrix: sp.csr_array, items: np.ndarray, counts: np.ndarray) -> sp.csr_array:
    """matrix[:, items].T in one pass, given the count of ratings in each of the columns."""
    starts, slots = np.append(0, np.cumsum(counts[items])), np.full(len(counts), -1)
    slots[items] = starts[:-1]
    raters, values = np.empty(starts[-1], np.int32), np.empty(starts[-1], matrix.dtype)
    _deal(matrix.indptr, matrix.indices, matrix.data, slots, raters, values)
    return csr(values, raters, starts, (len(items), matrix.shape[0]))


def merged_catalogue(
    old: Catalogue, details: pd.DataFrame | None, items: Vocabulary, fixed_tags: bool
) -> Catalogue:
    """A title or tags in `details` replace the item's own. With `fixed_tags`, no tag is added."""
    new = Catalogue.of(details, items)
    if fixed_tags and (strange := sorted(set(new.tag_names) - set(old.tag_names))):
        log.warning(f"The model has no factor for {len(strange):,} tag(s), such as {strange[0]!r}.")
    names = pd.Index(old.tag_names if fixed_tags else sorted({*old.tag_names, *new.tag_names}))
    is_retagged, cells = np.diff(new.tags.indptr) > 0, []
    for catalogue in (old, new):
        rows, columns = catalogue.tags.tocoo().coords
        columns = names.get_indexer(catalogue.tag_names)[columns]
        kept = columns >= 0 if catalogue is new else ~is_retagged[rows]
        cells.append((rows[kept], columns[kept]))
    rows, columns = np.concatenate(cells, axis=1)
    shape = len(items) + 1, len(names)
    tags = sp.csr_array((np.ones(len(rows), np.float32), (rows, columns)), shape=shape)
    titles = pd.Series(new.titles).fillna(pd.Series(old.titles))
    return Catalogue(pd.Index(titles, dtype="str"), list(names), tags)


def _encoded(table: pd.DataFrame, users: Vocabulary, items: Vocabulary, dtype: np.dtype) -> Ratings:
    values = table["rating"].to_numpy(np.float64)
    if np.array_equal(narrow := values.astype(dtype), values):
        values = narrow
    times = table["timestamp"].to_numpy(np.float64) if "timestamp" in table else None
    codes = users.lookup(table["user"]), items.lookup(table["item"])
    return Ratings.from_codes(users, items, *codes, values, times)


@kernel
def _insert(old: np.ndarray, slots: np.ndarray, new: np.ndarray, result: np.ndarray) -> None:
    """np.insert for ascending slots, without its mask."""
    start = 0
    for count in range(len(slots) + 1):
        end = slots[count] if count < len(slots) else len(old)
        source, target = old[start:end], result[start + count : end + count]
        for at in range(len(source)):
            target[at] = source[at]
        if count < len(slots):
            result[end + count] = new[count]
        start = end


@kernel
def _deal(
    starts: np.ndarray,
    columns: np.ndarray,
    values: np.ndarray,
    slots: np.ndarray,
    raters: np.ndarray,
    dealt: np.ndarray,
) -> None:
    """Put each rating in its item's next slot, if the item has slots."""
    for user in range(len(starts) - 1):
        for at in range(np.uint64(starts[user]), np.uint64(starts[user + 1])):
            item = np.uint32(columns[at])
            slot = slots[item]
            if slot >= 0:
                raters[slot] = user
                dealt[slot] = values[at]
                slots[item] = slot + 1
