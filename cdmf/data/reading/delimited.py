"""Delimited text. `csv` sniffs it and finds lines for messages; pyarrow reads it."""

import contextlib
import csv
import dataclasses
import io
import itertools
import logging
import re
from collections.abc import Iterator, Sequence

import pyarrow as pa
import pyarrow.csv

from cdmf.data.read_options import ReadOptions
from cdmf.data.reading.sheet import HEAD_ROWS, Column, NoRowsError, Sheet, find_header
from cdmf.errors import InputError
from cdmf.limits import MAX_LINE_BYTES

log = logging.getLogger(__name__)

_COLONS = "\x01"  # Stands in for "::", since readers split on one character.
_DELIMITERS = f"{_COLONS}\t;,|"
_SPELLED_OUT = {"tab": "\t", "\\t": "\t", "space": " ", "::": _COLONS}


@dataclasses.dataclass(frozen=True)
class _Text:
    name: str
    data: bytes
    delimiter: str
    quoted: bool

    def records(self) -> Iterator[tuple[int, list[str]]]:
        """Each row's first line number and fields. An empty line is a row of none."""
        csv.field_size_limit(max(csv.field_size_limit(), MAX_LINE_BYTES))
        reader = csv.reader(
            io.TextIOWrapper(io.BytesIO(self.data), "utf-8", newline=""),
            delimiter=self.delimiter,
            quoting=csv.QUOTE_MINIMAL if self.quoted else csv.QUOTE_NONE,
        )
        line = 1
        try:
            for fields in reader:
                yield line, fields
                line = reader.line_num + 1
        except csv.Error as error:
            raise InputError(
                f"{self.name}, line {line}: the row is over {MAX_LINE_BYTES >> 20} MiB long, "
                "or a quote is never closed."
            ) from error


def delimited_sheet(name: str, data: bytes, options: ReadOptions) -> Sheet:
    text = _with_dialect(name, data, options)
    head = list(itertools.islice(text.records(), HEAD_ROWS))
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

    def rows() -> Iterator[tuple[int, list[str]]]:
        return ((line, row) for line, row in text.records() if line >= first_line and row)

    def load(columns: Sequence[int]) -> list[Column]:
        try:
            return _read(text, first_line, width, columns, options.skip_bad_rows)
        except pa.ArrowInvalid as error:
            for line, row in rows():
                if len(row) != width and _has_text(row) and not options.skip_bad_rows:
                    shown = text.delimiter.replace(_COLONS, "::").join(row)[:80]
                    raise InputError(
                        f"{name}, line {line}: {shown!r} has {len(row)} field(s), not {width}. "
                        "Correct it, or pass --skip-bad-rows."
                    ) from error
            raise InputError(f"{name} has a line over {MAX_LINE_BYTES >> 20} MiB long.") from error

    def place(row: int) -> str:
        lines = (line for line, fields in rows() if len(fields) == width)
        return f"line {next(itertools.islice(lines, row, None))}"

    return Sheet(name, header, width, load, place)


def _read(
    text: _Text, first_line: int, width: int, columns: Sequence[int], skip_bad_rows: bool
) -> list[Column]:
    """The fields as text, because a reader's own typing would take 007 for 7."""
    ragged = []

    def on_ragged_row(row: pa.csv.InvalidRow) -> str:
        if not row.text.replace(text.delimiter, "").strip():
            return "skip"
        ragged.append(row.text)
        return "skip" if skip_bad_rows else "error"

    above = itertools.islice(re.finditer(rb"\r\n?|\n", text.data), first_line - 1)
    names = [str(n) for n in range(width)]
    table = pa.csv.read_csv(
        pa.py_buffer(text.data)[max((end.end() for end in above), default=0) :],
        pa.csv.ReadOptions(column_names=names, block_size=MAX_LINE_BYTES),
        pa.csv.ParseOptions(
            delimiter=text.delimiter,
            quote_char='"' if text.quoted else False,
            newlines_in_values=text.quoted,
            invalid_row_handler=on_ragged_row,
        ),
        pa.csv.ConvertOptions(
            include_columns=[names[n] for n in columns],
            column_types=dict.fromkeys(names, pa.string()),
            check_utf8=False,
        ),
    )
    if ragged:
        log.warning("%s: skipped %d row(s) without %d fields.", text.name, len(ragged), width)
    return table.columns


def _has_text(fields: list[str]) -> bool:
    return any(field.strip() for field in fields)


def _with_dialect(name: str, data: bytes, options: ReadOptions) -> _Text:
    given = options.delimiter
    delimiter = _SPELLED_OUT.get(given, given) if given else _sniffed(data)
    if len(delimiter) != 1 or not delimiter.isascii() or delimiter in '"\r\n':
        raise InputError(f"delimiter must be one character, '::', 'tab' or 'space', not {given!r}.")
    if delimiter == _COLONS:
        return _Text(name, data.replace(b"::", _COLONS.encode()), delimiter, quoted=False)
    if delimiter == " ":
        data = _single_spaced(data)
    return _Text(name, data, delimiter, quoted=b'"' in data)


def _sniffed(data: bytes) -> str:
    sample = data[: 1 << 18].decode(errors="ignore")
    # Without quoted text, the sniffer goes by which character the lines hold equally often.
    sample = re.sub(r'"[^"]*"', "x", sample).replace("::", _COLONS)
    lines = [re.sub("['\"]", "", line) for line in sample.splitlines() if line.strip()]
    lines = [line for line in lines if not line.startswith(("# ", "% "))][:HEAD_ROWS]
    sniffer = csv.Sniffer()
    sniffer.preferred = list(_DELIMITERS)
    for titles in range(len(lines) // 2 + 1):
        with contextlib.suppress(csv.Error):
            return sniffer.sniff("\n".join(lines[titles:]), _DELIMITERS).delimiter
    for line in lines[len(lines) // 2 :][:1]:  # The rows are ragged, which is reported later.
        with contextlib.suppress(csv.Error):
            return sniffer.sniff(line, _DELIMITERS).delimiter
    return " "


def _single_spaced(data: bytes) -> bytes:
    data = data.replace(b"\t", b" ")
    while b"  " in data:
        data = data.replace(b"  ", b" ")
    for end in (b"\n", b"\r"):
        data = data.replace(b" " + end, end).replace(end + b" ", end)
    return data.strip(b" ")
