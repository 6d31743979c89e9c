"""Epoch numbers and written dates, as seconds since 1970."""

import warnings

import numpy as np
import pandas as pd
from pandas.tseries.api import guess_datetime_format

from cdmf.data.reading.cells import as_numbers, as_series, as_text, by_distinct
from cdmf.data.reading.sheet import Column
from cdmf.errors import InputError

_LATEST_SECOND = 1e11  # The year 5138; anything later is in a finer unit.
# 2018-06-17 and 17.6.18; 20180617T; 17 Jun; June 17, 2018; 06 17, 2018
_DATE_START = r"\d{1,4}[-/.]\d\d?[-/.]\d|\d{8}T|\d\d?[- ][A-Za-z]{3}|.*\w\.? \d\d?,? .*\d{4}"


def could_be_times(column: Column, named: bool) -> bool:
    """Whether a column named like times, or only in their place, is more than an extra."""
    cells = _first_cells(column)
    if named:
        return bool(cells.str.contains(r"\d").any())
    numeric = np.isfinite(as_numbers(cells))
    return bool((numeric | cells.str.match(_DATE_START)).mean() > 0.5)


def as_seconds(column: Column, where: str, date_format: str | None) -> pd.Series:
    """NaN where a cell is empty, and infinite where it is not a time."""
    if as_series(column[:1]).dtype.kind == "M":
        return _since_1970(as_series(column))
    if date_format or _first_cells(column).str.match(_DATE_START).any():
        return by_distinct(column, lambda text: _dates(text, where, date_format))
    numbers = as_numbers(column, keep_integers=True)
    sample = numbers.iloc[:: len(numbers) // 100 + 1]
    latest, unit = sample[np.isfinite(sample)].max(), 1
    while latest / unit > _LATEST_SECOND:
        unit *= 1000
    return numbers if unit == 1 else numbers / unit


def _first_cells(column: Column) -> pd.Series:
    cells = as_text(column[:100]).dropna()
    return cells if len(cells) else as_text(column).dropna()[:100]


def _dates(text: pd.Series, where: str, date_format: str | None) -> pd.Series:
    if text.empty:
        return text
    readings = []
    for layout in [date_format] if date_format else _layouts(text):
        try:
            dates = pd.to_datetime(text, format=layout, errors="coerce", utc=True)
        except ValueError as error:
            raise InputError(f"--date-format is wrong: {error}") from error
        readings.append(_since_1970(dates))
        if dates.notna().all() and layout == "ISO8601":
            break
    best = max(readings, key=pd.Series.count)
    for other in readings:
        if other.count() == best.count() and not other.equals(best):
            raise InputError(
                f"{where}: {text[other != best].iloc[0]!r} could have the day or the month first. "
                "Say which with --date-format, such as %d/%m/%Y, or pass --timestamp-column none."
            )
    return best


def _layouts(text: pd.Series) -> list[str]:
    with warnings.catch_warnings(action="ignore"):
        guesses = {
            guess_datetime_format(date, dayfirst=day_first and not date[:4].isdigit())
            for date in text[:20]
            for day_first in (False, True)
        }
    return ["ISO8601", *sorted(filter(None, guesses))]


def _since_1970(dates: pd.Series) -> pd.Series:
    return (
        pd.to_datetime(dates, utc=True) - pd.Timestamp(0, unit="s", tz="UTC")
    ).dt.total_seconds()
