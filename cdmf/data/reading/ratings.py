"""Ratings, from any source, as a DataFrame of user, item, rating and perhaps timestamp."""

import logging
from typing import Any

import numpy as np
import pandas as pd

from cdmf.data import named
from cdmf.data.pairs import latest_in_order
from cdmf.data.read_options import ReadOptions
from cdmf.data.reading.checks import (
    mention_zeros,
    refuse_ids_and_dates,
    refuse_other_layouts,
    refuse_unnamed_users,
)
from cdmf.data.reading.columns import choose_columns, described, named_columns, usable_columns
from cdmf.data.reading.files import RATING_FILES
from cdmf.data.reading.parts import read_parts
from cdmf.data.reading.rows import good_rows
from cdmf.data.reading.sheet import Sheet
from cdmf.data.reading.times import could_be_times
from cdmf.data.reading.wide import wide_ratings
from cdmf.data.vocabulary import Vocabulary
from cdmf.threads import spans, thread_map

log = logging.getLogger(__name__)

# Marks a result whose rating column the user named, so that `fit` does not doubt it again.
_VOUCHED_FOR = "cdmf_rating_column_given"


def read_ratings(source: Any, **options: Any) -> pd.DataFrame:
    """Read ratings into a DataFrame of user, item, rating and, if there is one, timestamp.

    `source` is a file, folder, glob, address, named data set, "-" for standard input, DataFrame
    or SciPy sparse matrix, and `options` are the fields of `ReadOptions`. Rows keep their order.
    Of a repeated pair only the latest rating stays: by timestamp, else by row.
    """
    return _without_repeats(rating_table(source, ReadOptions.of(options)))


def read_own_ratings(source: Any, **options: Any) -> pd.DataFrame:
    """As `read_ratings`, but a table without a user column is that of the user "you"."""
    return _without_repeats(read_parts(source, RATING_FILES, _own, ReadOptions.of(options)))


def rating_table(source: Any, options: ReadOptions) -> pd.DataFrame:
    """As `read_ratings`, with repeated pairs left in. A clean DataFrame is not copied."""
    if isinstance(source, pd.DataFrame) and _VOUCHED_FOR in source.attrs and "rating" in source:
        options = options.with_defaults(rating_column="rating")
    table = read_parts(source, RATING_FILES, wide_ratings if options.wide else _long, options)
    if options.rating_column or options.wide:
        table.attrs[_VOUCHED_FOR] = True
    if named.is_named(source):
        log.info(named.TERMS, source, named.fetch(source))
    mention_zeros(table["rating"])
    return table


def _long(
    sheet: Sheet, options: ReadOptions, needed: tuple[str, ...] = ("user", "item", "rating")
) -> tuple[pd.DataFrame, str]:
    by_name = named_columns(sheet, needed, options)
    columns = choose_columns(sheet, needed, options, optional=["timestamp"])
    after = len(needed)
    in_place = sheet.header is None and after < sheet.width and after not in columns.values()
    if in_place and not options.timestamp_column:
        columns["timestamp"] = after
    cells = sheet.cells(columns)
    if "user" in cells and by_name.keys() <= {"user"}:
        refuse_other_layouts(sheet, cells, "user" in by_name)
    unasked = "timestamp" in cells and not options.timestamp_column
    if unasked and not could_be_times(cells["timestamp"], named=not in_place):
        del cells["timestamp"], columns["timestamp"]
    labels = sheet.labels(columns)
    table = good_rows(sheet, labels, cells, options)
    if not options.rating_column:
        where = f"{sheet.name}: {labels['rating']}"
        refuse_ids_and_dates(table["rating"], where, "rating" in by_name)
    return table, described(labels)


def _own(sheet: Sheet, options: ReadOptions) -> tuple[pd.DataFrame, str]:
    found = named_columns(sheet, ["user", "item", "rating"], options)
    if "user" in found or (not found and len(usable_columns(sheet)) > 2):
        return _long(sheet, options)
    refuse_unnamed_users(sheet, options)
    table, taken = _long(sheet, options, needed=("item", "rating"))
    table.insert(0, "user", "you")
    return table, taken


def _without_repeats(table: pd.DataFrame) -> pd.DataFrame:
    if not _may_repeat(table):
        return table
    ids = [table["user"], table["item"]]
    (users, user_codes), (items, item_codes) = thread_map(Vocabulary.encode, ids, threads=2)
    times = table["timestamp"].to_numpy() if "timestamp" in table else None
    latest = latest_in_order(user_codes, item_codes, (len(users), len(items)), times).rows
    if latest is None or len(latest) == len(table):
        return table
    log.info("%s repeated pair(s): the latest rating counts.", f"{len(table) - len(latest):,}")
    return table.take(np.sort(latest)).reset_index(drop=True)


def _may_repeat(table: pd.DataFrame) -> bool:
    """Rule repeats out quickly where ids are integers. Keys that collide only cost time."""
    if not table["user"].dtype == table["item"].dtype == np.int64:
        return True
    users, items = table["user"].to_numpy(), table["item"].to_numpy()

    def ascends(rows: slice) -> bool:
        keys = (users[rows.start : rows.stop + 1] << 32) + items[rows.start : rows.stop + 1]
        return bool(np.all(keys[1:] > keys[:-1]))

    if all(map(ascends, spans(len(table), 1 << 15))):
        return False
    keys = (users << 32) + items
    keys.sort()
    return bool(np.any(keys[1:] == keys[:-1]))
