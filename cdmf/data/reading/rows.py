"""Turn a sheet's columns into values, and skip or refuse the rows that have none."""

import logging
import re
from collections.abc import Mapping

import numpy as np
import pandas as pd

from cdmf.data.read_options import ReadOptions
from cdmf.data.reading.cells import as_ids, as_numbers, as_series, as_text
from cdmf.data.reading.sheet import Column, NoRowsError, Sheet
from cdmf.data.reading.times import as_seconds
from cdmf.errors import InputError

log = logging.getLogger(__name__)

_FAULTS = {
    "user": "is empty, and a user id is needed",
    "item": "is empty, and an item id is needed",
    "rating": "holds {!r}, which is not a finite number (--missing names a value for 'not rated')",
    "timestamp": "holds {!r}, which is not a time (see --date-format and --timestamp-column none)",
}
_TOTALS = "holds {!r}, so this seems to be a row of totals"


def good_rows(
    sheet: Sheet, labels: Mapping[str, str], cells: Mapping[str, Column], options: ReadOptions
) -> pd.DataFrame:
    """The table of the roles in `cells`, which messages call by their `labels`."""
    values = {role: _values(sheet, labels, role, cells[role], options) for role in cells}
    table = pd.DataFrame(values, copy=False)
    first = "user" if "user" in table else "item"
    totals = not isinstance(cells[first], pd.Series) and _ends_in_totals(table[first])
    if not totals and options.missing is None and all(map(_is_complete, values.values())):
        return table
    faults = {role: _faulty(role, table[role]) for role in _FAULTS if role in table}
    if totals:
        faults[first] = np.append(faults[first][:-1], True)
    unrated = _unrated(table, cells, options)
    blank = table.isna().all(axis=1).to_numpy()
    bad = np.logical_or.reduce(list(faults.values())) & ~unrated & ~blank
    if bad.any():
        row = int(bad.argmax())
        role = next(role for role in faults if faults[role][row])
        fault = _TOTALS if totals and row == len(table) - 1 else _FAULTS[role]
        fault = fault.format(str(as_series(cells[role][row : row + 1]).iloc[0])[:80])
        message = f"{sheet.name}, {sheet.place(row)}: {labels[role]} {fault}."
        if not options.skip_bad_rows:
            raise InputError(f"{message} Correct it, or pass --skip-bad-rows.")
        log.warning("Skipped %s bad row(s). The first: %s", f"{bad.sum():,}", message)
    if count := (unrated & ~blank).sum():
        log.info("%s: skipped %s row(s) without a rating.", sheet.name, f"{count:,}")
    kept = ~(bad | unrated | blank)
    if kept.all():
        return table
    if not kept.any():
        raise NoRowsError(sheet.name)
    table = table[kept].reset_index(drop=True)
    for role in table.columns.intersection(["user", "item"]):
        if not isinstance(cells[role], pd.Series):  # The ids that remain may all be integers.
            table[role] = as_ids(cells[role].filter(kept))
    return table


def _values(
    sheet: Sheet, labels: Mapping[str, str], role: str, cells: Column, options: ReadOptions
) -> pd.Series:
    if role == "timestamp":
        where = f"{sheet.name}, {labels[role]}"
        return as_seconds(cells, where, options.date_format)
    if role == "rating":
        return as_numbers(cells)
    return as_ids(cells) if role in ("user", "item") else as_series(cells)


def _is_complete(values: pd.Series) -> bool:
    if not isinstance(values.dtype, np.dtype) or values.dtype.kind not in "iuf":
        return not values.hasnans
    return values.dtype.kind != "f" or bool(np.isfinite(values.to_numpy()).all())


def _faulty(role: str, values: pd.Series) -> np.ndarray:
    return values.isna().to_numpy() if role in ("user", "item") else np.isinf(values.to_numpy())


def _ends_in_totals(ids: pd.Series) -> bool:
    last = ids.iloc[-1]
    is_label = re.fullmatch(r"(?i)((grand )?totals?|sum|average):?", str(last))
    return bool(is_label and (ids == last).sum() == 1)


def _unrated(table: pd.DataFrame, cells: Mapping[str, Column], options: ReadOptions) -> np.ndarray:
    if "rating" not in table:
        return np.zeros(len(table), bool)
    ratings = table["rating"].to_numpy()
    unrated = np.isnan(ratings)
    if options.missing is not None:
        number = float(as_numbers(pd.Series([options.missing]))[0])
        if np.isfinite(number):
            return unrated | (ratings == number)
        return unrated | (as_text(cells["rating"]) == options.missing.strip()).to_numpy()
    return unrated
