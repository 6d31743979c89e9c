"""Ratings, from any source, as a DataFrame of user, item, rating and perhaps timestamp."""

import logging
from typing import Any

import numpy as np
import pandas as pd

from cdmf.data.pairs import latest_in_order
from cdmf.data.read_options import ReadOptions
from cdmf.data.reading.columns import choose_columns, described, named_columns, usable_columns
from cdmf.data.reading.files import RATING_FILES
from cdmf.data.reading.parts import read_parts
from cdmf.data.reading.rows import good_rows
from cdmf.data.reading.sheet import Sheet
from cdmf.data.reading.times import as_seconds
from cdmf.data.vocabulary import Vocabulary

log = logging.getLogger(__name__)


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
    return read_parts(source, RATING_FILES, _long, options)


def _long(
    sheet: Sheet, options: ReadOptions, needed: tuple[str, ...] = ("user", "item", "rating")
) -> tuple[pd.DataFrame, str]:
    columns = choose_columns(sheet, needed, options, optional=["timestamp"])
    guess_times = sheet.header is None and options.timestamp_column is None
    if guess_times and len(needed) < sheet.width and len(needed) not in columns.values():
        columns["timestamp"] = len(needed)
    cells = dict(zip(columns, sheet.load(list(columns.values())), strict=True))
    if guess_times and "timestamp" in cells:
        first = as_seconds(cells["timestamp"][:1000], sheet.name, options.date_format)
        if not first.between(1e8, 1e11).any():
            del cells["timestamp"], columns["timestamp"]
    return good_rows(sheet, columns, cells, options), described(sheet, columns)


def _own(sheet: Sheet, options: ReadOptions) -> tuple[pd.DataFrame, str]:
    found = named_columns(sheet, ["user", "item", "rating"], options)
    if "user" in found or (not found and len(usable_columns(sheet)) > 2):
        return _long(sheet, options)
    table, taken = _long(sheet, options, needed=("item", "rating"))
    table.insert(0, "user", "you")
    return table, taken


def _without_repeats(table: pd.DataFrame) -> pd.DataFrame:
    (users, user_codes), (items, item_codes) = (
        Vocabulary.encode(table[ids]) for ids in ("user", "item")
    )
    times = table["timestamp"].to_numpy() if "timestamp" in table else None
    latest = latest_in_order(user_codes, item_codes, (len(users), len(items)), times)
    if latest is None or len(latest) == len(table):
        return table
    log.info("%s repeated pair(s): the latest rating counts.", f"{len(table) - len(latest):,}")
    return table.take(np.sort(latest)).reset_index(drop=True)
