"""A table with a row for each user and a column for each item."""

import dataclasses
import logging

import numpy as np
import pandas as pd
import pyarrow as pa

from cdmf.data.read_options import ReadOptions
from cdmf.data.reading.cells import as_series
from cdmf.data.reading.column_names import USUAL_NAMES, plain
from cdmf.data.reading.columns import named_columns, usable_columns
from cdmf.data.reading.rows import good_rows, names_totals
from cdmf.data.reading.sheet import Column, NoRowsError, Sheet
from cdmf.errors import InputError

log = logging.getLogger(__name__)

# Fewer than usual, since an item may well be called "Visitor" or "Client".
_USER_NAMES = {"user": [name for name in USUAL_NAMES["user"] if name.startswith("user")]}


def wide_ratings(sheet: Sheet, options: ReadOptions) -> tuple[pd.DataFrame, str]:
    """One rating for each filled cell, row by row. Without a header, items count from 1."""
    first = int(sheet.width > 1 and _names_times(sheet, 0))
    user = named_columns(sheet, ["user"], options, _USER_NAMES).get("user", first)
    # Before the users come the row numbers that pandas saves, and the time that a form was sent.
    usable = {n for n in usable_columns(sheet) if not _names_times(sheet, n)}
    others = [n for n in range(sheet.width) if n > user or (n < user and n in usable)]
    while sheet.header and others and names_totals(sheet.header[others[-1]]):
        log.warning("%s: left out %s, as totals.", sheet.name, sheet.label(others.pop()))
    if not others:
        raise InputError(f"{sheet.name} has one column, and --wide needs one for each item too.")
    users, *grid = sheet.load({user: "user"} | dict.fromkeys(others, "rating"))
    filled = [_filled(as_series(column)) for column in grid]
    cells = pd.concat(filled)
    if cells.empty:
        raise NoRowsError(sheet.name)
    order = np.argsort(cells.index, kind="stable")
    rows = cells.index.to_numpy()[order]
    columns = np.repeat(np.arange(len(others)), [len(column) for column in filled])[order]
    items = [sheet.header[n] if sheet.header else str(k + 1) for k, n in enumerate(others)]
    long: dict[str, Column] = {
        "user": users.take(rows),
        "item": pa.chunked_array([items]).take(columns),
        "rating": cells.iloc[order].reset_index(drop=True),
    }
    if isinstance(users, pd.Series):
        long["user"] = long["user"].reset_index(drop=True)

    def place(n: int) -> str:
        return f"{sheet.place(int(rows[n]))}, {sheet.label(others[columns[n]])}"

    labels = {"user": sheet.label(user), "item": "the header", "rating": "the cell"}
    table = good_rows(dataclasses.replace(sheet, place=place), labels, long, options)
    return table, f"user from {sheet.label(user)}, and {len(others):,} columns of items"


def _names_times(sheet: Sheet, column: int) -> bool:
    return sheet.header is not None and plain(sheet.header[column]) == "timestamp"


def _filled(cells: pd.Series) -> pd.Series:
    return cells[cells.notna() & (cells != "")] if cells.dtype == "str" else cells.dropna()
