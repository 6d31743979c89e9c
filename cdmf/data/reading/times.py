"""Epoch numbers and written dates, as seconds since 1970."""

import warnings

import numpy as np
import pandas as pd
from pandas.tseries.api import guess_datetime_format

from cdmf.data.reading.cells import as_numbers, as_series, by_distinct
from cdmf.data.reading.sheet import Column
from cdmf.errors import InputError

_LATEST_SECOND = 1e11  # The year 5138; anything later is in a finer unit.


def as_seconds(column: Column, where: str, date_format: str | None) -> pd.Series:
    """NaN where a cell is empty, and infinite where it is not a time."""
    cells = pd.Series(as_series(column[:100]))
    if cells.dtype.kind == "M":
        return _since_1970(as_series(column))
    if cells.dtype.kind in "iuf" and not date_format:
        numbers = as_series(column)
        numbers = numbers if isinstance(numbers.dtype, np.dtype) else numbers.astype(np.float64)
    elif not date_format and np.isfinite(as_numbers(cells)).any():
        numbers = as_numbers(column)
    else:
        return by_distinct(column, lambda text: _dates(text, where, date_format))
    while _LATEST_SECOND < numbers.iloc[:: len(numbers) // 100 + 1].max() < np.inf:
        numbers = numbers / 1000
    return numbers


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
