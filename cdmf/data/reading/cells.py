"""From a column as it was stored to ids or numbers, losing no id's spelling on the way."""

import contextlib
import unicodedata
from collections.abc import Callable

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from cdmf.data.reading.sheet import Column
from cdmf.data.vocabulary import spelled
from cdmf.threads import thread_map

_AS_FLOAT = r"-?[0-9]+(\.[0-9]+([eE]\+[0-9]+)?|E\+[0-9]+)"
_GROUPED = "0|[1-9][0-9]{0,2}([,' \xa0\u202f][0-9]{3})*"


def as_series(column: Column) -> pd.Series:
    if isinstance(column, pd.Series):
        return column
    return column.to_pandas(integer_object_nulls=True)


def as_text(column: Column) -> pd.Series:
    """Text without padding, and missing where it is empty."""
    if isinstance(column, pd.Series) or column.type not in (pa.string(), pa.large_string()):
        values = as_series(column).reset_index(drop=True)
        if values.dtype != "str":
            present = values.dropna().astype(object)
            values = pd.Series(spelled(present), present.index).reindex(values.index)
        column = pa.chunked_array(values, pa.large_string())
    chunks = thread_map(_tidied, column.chunks, pa.cpu_count())
    return pa.chunked_array(chunks, pa.large_string()).to_pandas()


def _tidied(chunk: pa.Array) -> pa.Array:
    text = chunk.cast(pa.large_string())
    lowest_byte = np.frombuffer(text.buffers()[2] or b"", np.int8).min(initial=127)
    if lowest_byte <= ord(" "):
        text = pc.utf8_trim_whitespace(text)
    if lowest_byte < 0:  # Beyond ASCII, where macOS may store é as an e and an accent.
        coded = text.dictionary_encode()
        composed = [unicodedata.normalize("NFC", cell) for cell in coded.dictionary.to_pylist()]
        text = pa.array(composed, text.type).take(coded.indices)
    empty = pc.equal(pc.binary_length(text), 0)
    return pc.if_else(empty, None, text) if empty.true_count else text


def as_ids(column: Column) -> pd.Series:
    """A file's ids as int64 if that keeps their spelling, else as text. A DataFrame's as given."""
    if isinstance(column, pd.Series):
        has_empty = column.dtype.kind == "O" and (column == "").any()
        return column.mask(column == "") if has_empty else column
    with contextlib.suppress(pa.ArrowException):
        return _converted(column, _plain_integers, np.int64)
    text = as_text(column)
    with contextlib.suppress(pa.ArrowException):
        return _converted(pa.chunked_array(_unformatted(text)), _plain_integers, np.int64)
    return text


def _unformatted(ids: pd.Series) -> pd.Series:
    """Undo a number format that a program gave the whole column: 12.0, 1.2e+01 or 1,200."""
    for pattern in (_AS_FLOAT, _GROUPED):
        if ids[:100].str.fullmatch(pattern).all() and ids.str.fullmatch(pattern).all():
            numbers = ids.str.replace("[^-+.eE0-9]", "", regex=True).astype("float64[pyarrow]")
            if numbers.abs().max() < 2**53 and numbers.nunique() == ids.nunique():
                return numbers
    return ids


def as_numbers(column: Column, keep_integers: bool = False) -> pd.Series:
    """Floats: NaN where a cell is empty, and infinite where it is not a finite number."""
    if isinstance(column, pd.Series):
        if column.dtype == np.float32 or (keep_integers and column.dtype == np.int64):
            return column
        if column.dtype.kind in "iufb":
            return column.astype(np.float64)
    elif pa.types.is_floating(column.type) or pa.types.is_integer(column.type):
        numbers = column.to_pandas()  # Of one chunk, this is a view that users could not edit.
        return as_numbers(numbers.copy() if column.num_chunks == 1 else numbers, keep_integers)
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
    """Numbers as people write them: 3,5 and 1 234 567 and in full-width digits."""
    text = text.str.normalize("NFKC").str.replace("\N{MINUS SIGN}", "-")
    millions = text.str.fullmatch(r"[1-9][0-9]{0,2}([,.' ][0-9]{3}){2,}")
    text = text.mask(millions, text.str.replace("[^0-9]", "", regex=True))
    # 1,234 is a decimal only beside another, such as 3,5, that cannot be thousands.
    unclear = text.str.fullmatch(r"-?[1-9][0-9]{0,2}[,.][0-9]{3}")
    if (text.str.fullmatch(r"[-+]?[0-9]*,[0-9]+") & ~unclear).any():
        text = text.mask(unclear & text.str.contains(".", regex=False)).str.replace(",", ".")
    numeric = text.str.fullmatch(r"[-+]?([0-9]+\.?[0-9]*|\.[0-9]+)([eE][-+]?[0-9]+)?")
    return text.where(numeric).astype("float64[pyarrow]")


def _plain_integers(chunk: pa.Array) -> np.ndarray:
    if pa.types.is_signed_integer(chunk.type):
        return chunk.to_numpy()
    integers = chunk.cast(pa.int64())
    if pa.types.is_integer(chunk.type) or pa.types.is_floating(chunk.type) or not len(chunk):
        return integers.to_numpy()
    # Of all that casts to an integer, only 007, 0x7, -0 and their like are spelled otherwise.
    text = chunk.cast(pa.string())
    _, offsets, characters = text.buffers()
    starts = np.frombuffer(offsets, np.int32, len(text), 4 * text.offset)
    doubtful = np.flatnonzero(np.frombuffer(characters, np.uint8).take(starts) <= ord("0"))
    if len(doubtful) and not integers.take(doubtful).cast(pa.string()).equals(text.take(doubtful)):
        raise pa.ArrowInvalid
    return integers.to_numpy()


def _plain_floats(chunk: pa.Array) -> np.ndarray:
    floats = chunk.cast(pa.float64()).to_numpy()
    return np.where(np.isnan(floats), np.inf, floats) if np.isnan(floats).any() else floats


def _converted(
    column: pa.ChunkedArray, convert: Callable[[pa.Array], np.ndarray], dtype: type
) -> pd.Series:
    """Convert chunks on every core, straight into one array, in memory that pyarrow has freed."""
    if column.null_count:
        raise pa.ArrowInvalid
    convert(column[:100].combine_chunks())  # A cast is slow to fail on every cell of a chunk.
    values: np.ndarray = np.frombuffer(pa.allocate_buffer(8 * len(column)), dtype)
    starts = np.cumsum([0, *map(len, column.chunks)])

    def fill(n: int) -> None:
        values[starts[n] : starts[n + 1]] = convert(column.chunk(n))

    thread_map(fill, range(column.num_chunks), pa.cpu_count())
    return pd.Series(values, copy=False)
