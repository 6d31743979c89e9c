"""Delimited text. pyarrow reads it; `dialect` finds its first rows, and lines for messages."""

import collections
import contextlib
import itertools
import logging
import re
from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from cdmf.data.formulas import unescaped
from cdmf.data.read_options import ReadOptions
from cdmf.data.reading.dialect import COLONS, TOO_LONG, Text, with_dialect
from cdmf.data.reading.sheet import HEAD_ROWS, Column, NoRowsError, Sheet, find_header
from cdmf.errors import InputError
from cdmf.limits import MAX_LINE_BYTES
from cdmf.threads import spans, thread_map

log = logging.getLogger(__name__)


def delimited_sheet(name: str, data: bytes, options: ReadOptions) -> Sheet:
    text = with_dialect(name, data, options)
    head = list(itertools.islice(text.rows(), HEAD_ROWS))
    header, start = find_header(name, [fields for _, fields in head], options)
    below = [(line, fields) for line, fields in head[start:] if _has_text(fields)]
    if not below:
        raise NoRowsError(name)
    first_line = below[0][0]
    widths = [len(fields) for _, fields in below]
    width = max(widths, key=widths.count)
    if header is not None:
        # Spreadsheets may end only the header, or only the rows, with an empty column.
        surplus = [header[width:], *(row[len(header) :] for _, row in below if len(row) == width)]
        width = len(header) if any(map(_has_text, surplus)) else width
        header = (header + [""] * width)[:width]

    def load(columns: Mapping[int, str]) -> list[Column]:
        heads = {n: ["".join(row[n : n + 1]) for _, row in below] for n in columns}
        integers = {
            n: pa.int32() if max(map(len, cells)) < 9 else pa.int64()  # less memory is faster
            for n, cells in heads.items()
            if all(map(str.isdigit, cells))
        }
        with contextlib.suppress(pa.ArrowInvalid):
            return _read_clean(text, first_line, width, columns, integers)
        try:
            return _read(text, first_line, width, columns, options.skip_bad_rows)
        except pa.ArrowInvalid as error:
            for line, row in text.rows(first_line):
                if len(row) != width and _has_text(row) and not options.skip_bad_rows:
                    shown = text.delimiter.replace(COLONS, "::").join(row)[:80]
                    raise InputError(
                        f"{name}, line {line}: {shown!r} has {len(row)} field(s), not {width}. "
                        "Correct it, or pass --skip-bad-rows."
                    ) from error
            raise InputError(f"{name} has a row whose length {TOO_LONG}.") from error

    def place(row: int) -> str:
        lines = (line for line, fields in text.rows(first_line) if len(fields) == width)
        return f"line {next(itertools.islice(lines, row, None))}"

    return Sheet(name, header, width, load, place)


def _read_clean(
    text: Text, first_line: int, width: int, roles: Mapping[int, str], integers: Mapping[int, Any]
) -> list[Column]:
    """The quick way, for rows without quotes or faults: numbers are typed as they are read."""
    start = text.offset(first_line)
    if text.quoted and text.data.find(b'"', start) >= 0:
        raise pa.ArrowInvalid
    # Splitting on ":" leaves an empty field inside each "::", in half the time of replacing them.
    delimiter, step = (":", 2) if text.delimiter == COLONS else (text.delimiter, 1)
    if integers and _has_odd_integers(text.data, start, delimiter):
        integers = {}
    types = {
        step * n: pa.float64() if role == "rating" else integers.get(n, pa.string())
        for n, role in roles.items()
    }
    fields = step * (width - 1) + 1
    gaps = {n: pa.null() for n in range(fields) if n % step}
    split = pa.csv.ParseOptions(delimiter=delimiter, quote_char=False)
    loaded = _columns(pa.py_buffer(text.data)[start:], split, fields, types | gaps)[: len(roles)]
    if any(c.type == pa.float64() and pc.any(pc.is_nan(c)).as_py() for c in loaded):
        raise pa.ArrowInvalid  # The word "nan" would pass for an empty cell.
    return loaded


def _has_odd_integers(data: bytes, start: int, delimiter: str) -> bool:
    """Whether a field may be 007, 0x7 or -0, whose spelling an integer would lose."""
    body = np.frombuffer(data, np.uint8)[start:]

    def has_leading_zero(span: slice) -> bool:
        block = body[span.start : span.stop + 2]
        ends, continues = block < ord("."), block > ord(".")  # Most delimiters sort before ".".
        if delimiter >= ".":
            ends |= block == ord(delimiter)
            continues &= ~ends
        return bool((ends[:-2] & (block[1:-1] == ord("0")) & continues[2:]).any())

    return (
        bool(re.match(rb"0\w", data[start : start + 2]))
        or data.find(b"-", start) >= 0
        or any(thread_map(has_leading_zero, spans(len(body), 1 << 19), pa.cpu_count()))
    )


def _read(
    text: Text, first_line: int, width: int, columns: Iterable[int], skip_bad_rows: bool
) -> list[Column]:
    """The fields as text."""
    start = text.offset(first_line)
    body = pa.py_buffer(text.data)[start:]
    if text.delimiter == COLONS:
        body = pa.py_buffer(text.data[start:].replace(b"::", COLONS.encode()))
    ragged = []

    def on_ragged_row(row: pa.csv.InvalidRow) -> str:
        if not row.text.replace(text.delimiter, "").strip():
            return "skip"
        ragged.append(row.text)
        return "skip" if skip_bad_rows else "error"

    quoted = text.quoted and text.data.find(b'"', start) >= 0
    split = pa.csv.ParseOptions(
        delimiter=text.delimiter,
        quote_char='"' if quoted else False,
        newlines_in_values=quoted,
        invalid_row_handler=on_ragged_row,
    )
    loaded = _columns(body, split, width, dict.fromkeys(columns, pa.string()))
    if quoted and len(loaded[0]) + len(ragged) < _line_count(text.data, start):
        # pyarrow lets a stray quotation mark swallow the rows after it; a strict reader objects.
        collections.deque(text.rows(first_line, strict=True), maxlen=0)
    if ragged:
        log.warning(
            "%s: skipped %s row(s) that do not have %d fields, such as %.80r.",
            *(text.name, f"{len(ragged):,}", width, min(ragged).replace(COLONS, "::")),
        )
    if not len(loaded[0]):
        raise NoRowsError(text.name)
    return loaded


def _columns(
    body: pa.Buffer, split: pa.csv.ParseOptions, width: int, kinds: Mapping[int, pa.DataType]
) -> list[Column]:
    types = {str(n): kind for n, kind in kinds.items()}
    table = pa.csv.read_csv(
        body,
        pa.csv.ReadOptions(column_names=list(map(str, range(width))), block_size=MAX_LINE_BYTES),
        split,
        pa.csv.ConvertOptions(
            include_columns=list(types), column_types=types, null_values=[""], check_utf8=False
        ),
    )
    return [unescaped(cells) if cells.type == pa.string() else cells for cells in table.columns]


def _line_count(data: bytes, start: int) -> int:
    end = len(data) - len(data[-100:]) + len(data[-100:].rstrip())
    return 1 + (data.count(b"\n", start, end) or data.count(b"\r", start, end))


def _has_text(fields: list[str]) -> bool:
    return any(field.strip() for field in fields)
