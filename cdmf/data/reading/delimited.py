"""Delimited text. `csv` sniffs it and finds lines for messages; pyarrow reads it."""

import collections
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
_TOO_LONG = f"is over the limit of {MAX_LINE_BYTES >> 20} MiB"


@dataclasses.dataclass(frozen=True)
class _Text:
    name: str
    data: bytes
    delimiter: str
    quoted: bool

    def lines(self) -> Iterator[str]:
        stream = io.TextIOWrapper(io.BytesIO(self.data), "utf-8", newline="")
        for number, line in enumerate(iter(lambda: stream.readline(MAX_LINE_BYTES + 1), ""), 1):
            if len(line) > MAX_LINE_BYTES:
                raise InputError(f"{self.name}, line {number}: its length {_TOO_LONG}.")
            yield line.replace("::", _COLONS) if self.delimiter == _COLONS else line

    def rows(self, first_line: int = 1, strict: bool = False) -> Iterator[tuple[int, list[str]]]:
        """Each row's first line number and its fields. Empty lines are left out, as by pyarrow."""
        csv.field_size_limit(max(csv.field_size_limit(), MAX_LINE_BYTES))
        reader = csv.reader(
            itertools.islice(self.lines(), first_line - 1, None),
            delimiter=self.delimiter,
            quoting=csv.QUOTE_MINIMAL if self.quoted else csv.QUOTE_NONE,
            strict=strict,
        )
        line = first_line
        try:
            for fields in reader:
                if fields:
                    yield line, fields
                line = first_line + reader.line_num
        except csv.Error as error:
            raise InputError(
                f"{self.name}, line {line}: a quotation mark opens a field and does not close it. "
                "Correct it, or pass --literal-quotes if they are ordinary characters here."
            ) from error

    def offset(self, line: int) -> int:
        ends = itertools.islice(re.finditer(rb"\r\n?|\n", self.data), line - 1)
        return max((end.end() for end in ends), default=0)


def delimited_sheet(name: str, data: bytes, options: ReadOptions) -> Sheet:
    text = _with_dialect(name, data, options)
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

    def load(columns: Sequence[int]) -> list[Column]:
        try:
            return _read(text, first_line, width, columns, options.skip_bad_rows)
        except pa.ArrowInvalid as error:
            for line, row in text.rows(first_line):
                if len(row) != width and _has_text(row) and not options.skip_bad_rows:
                    shown = text.delimiter.replace(_COLONS, "::").join(row)[:80]
                    raise InputError(
                        f"{name}, line {line}: {shown!r} has {len(row)} field(s), not {width}. "
                        "Correct it, or pass --skip-bad-rows."
                    ) from error
            raise InputError(f"{name} has a row whose length {_TOO_LONG}.") from error

    def place(row: int) -> str:
        lines = (line for line, fields in text.rows(first_line) if len(fields) == width)
        return f"line {next(itertools.islice(lines, row, None))}"

    return Sheet(name, header, width, load, place)


def _read(
    text: _Text, first_line: int, width: int, columns: Sequence[int], skip_bad_rows: bool
) -> list[Column]:
    start = text.offset(first_line)
    body = pa.py_buffer(text.data)[start:]
    if text.delimiter == _COLONS:
        # Where no colon stands alone, splitting on ":" leaves an empty field inside each "::".
        # That takes half the time of replacing them.
        with contextlib.suppress(pa.ArrowInvalid):
            gaps = range(1, 2 * width - 1, 2)
            split = pa.csv.ParseOptions(delimiter=":", quote_char=False)
            return _columns(body, split, 2 * width - 1, [2 * n for n in columns], gaps)
        body = pa.py_buffer(text.data[start:].replace(b"::", _COLONS.encode()))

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
    loaded = _columns(body, split, width, columns)
    if quoted and len(loaded[0]) + len(ragged) < _line_count(text.data, start):
        # pyarrow lets a stray quotation mark swallow the rows after it; a strict reader objects.
        collections.deque(text.rows(first_line, strict=True), maxlen=0)
    if ragged:
        log.warning(
            "%s: skipped %s row(s) that do not have %d fields, such as %.80r.",
            *(text.name, f"{len(ragged):,}", width, min(ragged).replace(_COLONS, "::")),
        )
    return loaded


def _columns(
    body: pa.Buffer,
    split: pa.csv.ParseOptions,
    width: int,
    columns: Sequence[int],
    empty: Sequence[int] = (),
) -> list[Column]:
    """The fields as text, because pyarrow's own typing would take 007 for 7."""
    types = {str(n): pa.string() for n in columns} | {str(n): pa.null() for n in empty}
    table = pa.csv.read_csv(
        body,
        pa.csv.ReadOptions(column_names=list(map(str, range(width))), block_size=MAX_LINE_BYTES),
        split,
        pa.csv.ConvertOptions(
            include_columns=list(types), column_types=types, null_values=[""], check_utf8=False
        ),
    )
    return table.columns[: len(columns)]


def _line_count(data: bytes, start: int) -> int:
    end = len(data) - len(data[-100:]) + len(data[-100:].rstrip())
    return 1 + (data.count(b"\n", start, end) or data.count(b"\r", start, end))


def _has_text(fields: list[str]) -> bool:
    return any(field.strip() for field in fields)


def _with_dialect(name: str, data: bytes, options: ReadOptions) -> _Text:
    given = options.delimiter
    sample = data[: 1 << 18].decode(errors="ignore")
    delimiter = _SPELLED_OUT.get(given, given) if given else _sniffed(sample)
    if len(delimiter) != 1 or not delimiter.isascii() or delimiter in '"\r\n':
        raise InputError(f"delimiter must be one character, '::', 'tab' or 'space', not {given!r}.")
    quoted = delimiter != _COLONS and not options.literal_quotes
    if delimiter == " ":
        data = _single_spaced(data)
    elif quoted and f'{delimiter} "' in sample:  # pyarrow sees no quotes after padding.
        padding = rb"(?<=%b) +" % re.escape(delimiter.encode())
        data = re.sub(rb'("[^"]*")|' + padding, rb"\1", data)
    return _Text(name, data, delimiter, quoted)


def _sniffed(sample: str) -> str:
    # Without quoted text, the sniffer goes by which character the lines hold equally often.
    sample = re.sub(r'"[^"]*"', "x", sample).replace("::", _COLONS)
    lines = [re.sub("['\"]", "", line) for line in sample.splitlines() if line.strip()]
    lines = [line for line in lines if not line.startswith(("# ", "% "))][:50]
    sniffer = csv.Sniffer()
    sniffer.preferred = list(_DELIMITERS)
    middle = len(lines) // 2
    below_titles = [lines[titles:] for titles in range(middle + 1)]
    # If the rows are ragged, one of them must do; the reader then says which are wrong.
    for some in (*below_titles, lines[middle : middle + 1]):
        with contextlib.suppress(csv.Error):
            return sniffer.sniff("\n".join(some), _DELIMITERS).delimiter
    return " "


def _single_spaced(data: bytes) -> bytes:
    data = data.replace(b"\t", b" ")
    while b"  " in data:
        data = data.replace(b"  ", b" ")
    for end in (b"\n", b"\r"):
        if end in data:
            data = data.replace(b" " + end, end).replace(end + b" ", end)
    return data.strip(b" ")
