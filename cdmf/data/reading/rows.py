"""Turn a sheet's columns into values, and skip or refuse the rows that have none."""

import logging
import re
from collections.abc import Mapping

import numpy as np
import pandas as pd
import pyarrow as pa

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
_ROUNDED_ID = r"[1-9]([.,][0-9]{1,5})?E\+(1[1-9]|[2-9][0-9])"


def good_rows(
    sheet: Sheet, labels: Mapping[str, str], cells: Mapping[str, Column], options: ReadOptions
) -> pd.DataFrame:
    """The table of the roles in `cells`, which messages call by their `labels`."""
    values = {role: _values(sheet, labels, role, cells[role], options) for role in cells}
    table = pd.DataFrame(values, copy=False)
    ids = [role for role in ("user", "item") if isinstance(cells.get(role), pa.ChunkedArray)]
    for role in ids:
        _mention_rounded(cells[role], f"{sheet.name}: {labels[role]}")
    totals = _totals(table[ids[0]], options.wide) if ids else None
    if totals is None and options.missing is None and all(map(_is_complete, values.values())):
        return table
    faults = {
        (role, _FAULTS[role]): _faulty(role, table[role]) for role in _FAULTS if role in table
    }
    if totals is not None:
        faults = {(ids[0], _TOTALS): totals} | faults
    unrated = _unrated(table, cells, options)
    blank = table.isna().all(axis=1).to_numpy()
    bad = np.logical_or.reduce(list(faults.values())) & ~unrated & ~blank
    if bad.any():
        row = int(bad.argmax())
        role, fault = next(fault for fault, rows in faults.items() if rows[row])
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
    for role in ids:  # Those that remain may all be integers.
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


def names_totals(label: object) -> bool:
    return bool(
        re.fullmatch(r"(?i)((grand )?totals?|sum|average|avg|mean|median|count):?", str(label))
    )


def _totals(ids: pd.Series, is_wide: bool) -> np.ndarray | None:
    """The last rows, if they alone are labelled as totals. A wide one has become several by now."""
    totals, end = np.zeros(0, bool), len(ids)
    while end and names_totals(ids.iloc[end - 1]):
        labelled = (ids == ids.iloc[end - 1]).to_numpy()
        if not is_wide and labelled.sum() > 1:
            break
        totals, end = (totals | labelled if len(totals) else labelled), int(labelled.argmax())
    return totals if len(totals) else None


def _mention_rounded(ids: Column, where: str) -> None:
    """A spreadsheet cuts long numbers to six digits, so that different ids seem alike."""
    first = as_text(ids[:1000])
    if len(rounded := first[first.str.fullmatch(_ROUNDED_ID)]):
        log.warning(
            "%s holds ids such as %r, which a spreadsheet seems to have rounded. Different ones "
            "may now count as one; export that column as text.",
            where,
            rounded.iloc[0],
        )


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
