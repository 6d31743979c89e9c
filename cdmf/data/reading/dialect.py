"""How a delimited file is written, and its rows one by one, by way of the `csv` module."""

import contextlib
import csv
import dataclasses
import io
import itertools
import re
from collections.abc import Iterator

from cdmf.data.read_options import ReadOptions
from cdmf.data.reading.sheet import HEAD_ROWS
from cdmf.errors import InputError
from cdmf.limits import MAX_LINE_BYTES

COLONS = "\x01"  # Stands in for "::", since readers split on one character.
_DELIMITERS = f"{COLONS}\t;,|"
_SPELLED_OUT = {"tab": "\t", "\\t": "\t", "space": " ", "::": COLONS}
_DECIMAL_COMMA = re.compile(r" *(\d+[ |]+){2}-?\d+,\d[\d |]*")
TOO_LONG = f"is over the limit of {MAX_LINE_BYTES >> 20} MiB"


@dataclasses.dataclass(frozen=True)
class Text:
    name: str
    data: bytes
    delimiter: str
    quoted: bool

    def lines(self) -> Iterator[str]:
        stream = io.TextIOWrapper(io.BytesIO(self.data), "utf-8", newline="")
        for number, line in enumerate(iter(lambda: stream.readline(MAX_LINE_BYTES + 1), ""), 1):
            if len(line) > MAX_LINE_BYTES:
                raise InputError(f"{self.name}, line {number}: its length {TOO_LONG}.")
            yield line.replace("::", COLONS) if self.delimiter == COLONS else line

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


def with_dialect(name: str, data: bytes, options: ReadOptions) -> Text:
    given = options.delimiter
    sample = data[: 1 << 18].decode(errors="ignore")
    delimiter = _SPELLED_OUT.get(given, given) if given else _sniffed(sample)
    if len(delimiter) != 1 or not delimiter.isascii() or delimiter in '"\r\n':
        raise InputError(f"delimiter must be one character, '::', 'tab' or 'space', not {given!r}.")
    quoted = delimiter != COLONS and not options.literal_quotes
    if delimiter == " ":
        data = _single_spaced(data)
    elif quoted and f'{delimiter} "' in sample:  # pyarrow sees no quotes after padding.
        padding = rb"(?<=%b) +" % re.escape(delimiter.encode())
        data = re.sub(rb'("[^"]*")|' + padding, rb"\1", data)
    return Text(name, data, delimiter, quoted)


def _sniffed(sample: str) -> str:
    # Without quoted text, the sniffer goes by which character the lines hold equally often.
    sample = re.sub(r'"[^"]*"', "x", sample).replace("::", COLONS)
    lines = [line for line in sample.splitlines()[:HEAD_ROWS] if line.strip()]
    lines = [re.sub("['\"]", "", line) for line in lines if line[:2] not in ("# ", "% ")][:50]
    lines = [line.replace(",", ".") if _DECIMAL_COMMA.fullmatch(line) else line for line in lines]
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
