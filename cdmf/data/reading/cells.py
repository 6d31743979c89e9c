"""From a column as it was stored to ids or numbers, losing no id's spelling on the way."""

import contextlib
from collections.abc import Callable

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from cdmf.data.reading.sheet import Column
from cdmf.data.vocabulary import spelled
from cdmf.threads import thread_map

_THOUSANDS = "[1-9][0-9]{0,2}(?:[,.' \xa0\u202f][0-9]{3}){2,}"


def as_series(column: Column) -> pd.Series:
    if isinstance(column, pd.Series):
        return column
    return column.to_pandas(integer_object_nulls=True)


def as_text(column: Column) -> pd.Series:
    """Text without padding, and missing where it is empty."""
    values = as_series(column)
    if values.dtype != "str":
        present = values.reset_index(drop=True).dropna().astype(object)
        values = pd.Series(spelled(present), present.index).reindex(range(len(values)))
    values = values.str.strip()
    return values.mask(values == "")


def as_ids(column: Column) -> pd.Series:
    """A file's ids as int64 if that keeps their spelling, else as text. A DataFrame's as given."""
    if isinstance(column, pd.Series):
        has_empty = column.dtype.kind == "O" and (column == "").any()
        return column.mask(column == "") if has_empty else column
    with contextlib.suppress(pa.ArrowException):
        return _converted(column, _plain_integers, np.int64)
    text = as_text(column)
    # A program that once held whole ids as floats writes every one of them as 12.0.
    whole = text.str.removesuffix(".0") if text.str.endswith(".0").all() else text
    with contextlib.suppress(pa.ArrowException):
        return _converted(pa.chunked_array(whole), _plain_integers, np.int64)
    return text


def as_numbers(column: Column, keep_integers: bool = False) -> pd.Series:
    """Floats: NaN where a cell is empty, and infinite where it is not a finite number."""
    if isinstance(column, pd.Series):
        if column.dtype == np.float32 or (keep_integers and column.dtype == np.int64):
            return column
        if column.dtype.kind in "iufb":
            return column.astype(np.float64)
    elif pa.types.is_floating(column.type) or pa.types.is_integer(column.type):
        return as_numbers(column.to_pandas(), keep_integers)
    elif pa.types.is_string(column.type):
        if keep_integers:
            with contextlib.suppress(pa.ArrowException):
                return _converted(column, _plain_integers, np.int64)
        with contextlib.suppress(pa.ArrowException):
            return _converted(column, _plain_floats, np.float64)
    return by_distinct(column, _typed_numbers)


def by_distinct(column: Column, convert: Callable[[pd.Series], pd.Series]) -> pd.Series:
    """Apply a slow conversion from text to floats once for each distinct cell."""
    codes, distinct = as_text(column).factorize()
    converted = convert(pd.Series(distinct)).to_numpy(np.float64, na_value=np.inf)
    return pd.Series(np.append(converted, np.nan)[codes], copy=False)


def _typed_numbers(text: pd.Series) -> pd.Series:
    text = text.mask(text.str.fullmatch(_THOUSANDS), text.str.replace(r"\D", "", regex=True))
    grouped = text.str.fullmatch(r"-?[1-9]\d{0,2}[,.]\d{3}")
    # 1,234 is a decimal only beside another, such as 3,5, that cannot be thousands.
    if (text.str.fullmatch(r"[-+]?\d*,\d+") & ~grouped).any():
        text = text.mask(grouped & text.str.contains(".", regex=False)).str.replace(",", ".")
    numeric = text.str.fullmatch(r"[-+]?(\d+\.?\d*|\.\d+)([eE][-+]?\d+)?")
    return text.where(numeric).astype("float64[pyarrow]")


def _plain_integers(chunk: pa.Array) -> np.ndarray:
    integers = chunk.cast(pa.int64())
    if pa.types.is_string(chunk.type) or pa.types.is_large_string(chunk.type):
        # Only 007, 0x7, -0 and their like are spelled otherwise, and all sort before "1".
        doubtful = chunk.filter(pc.less(chunk, "1"))
        if not doubtful.cast(pa.int64()).cast(chunk.type).equals(doubtful):
            raise pa.ArrowInvalid
    elif not (pa.types.is_integer(chunk.type) or pa.types.is_floating(chunk.type)):
        raise pa.ArrowInvalid
    return integers.to_numpy()


def _plain_floats(chunk: pa.Array) -> np.ndarray:
    floats = chunk.cast(pa.float64()).to_numpy()
    return np.where(np.isnan(floats), np.inf, floats) if np.isnan(floats).any() else floats


def _converted(
    column: pa.ChunkedArray, convert: Callable[[pa.Array], np.ndarray], dtype: type
) -> pd.Series:
    """Convert chunks on every core, straight into one array."""
    if column.null_count:
        raise pa.ArrowInvalid
    values: np.ndarray = np.empty(len(column), dtype)
    starts = np.cumsum([0, *map(len, column.chunks)])

    def fill(n: int) -> None:
        values[starts[n] : starts[n + 1]] = convert(column.chunk(n))

    thread_map(fill, range(column.num_chunks), pa.cpu_count())
    return pd.Series(values, copy=False)
