"""What every format is opened as: columns with perhaps a header, not yet given a meaning."""

import dataclasses
import re
from collections import Counter
from collections.abc import Callable, Sequence

import pandas as pd
import pyarrow as pa

from cdmf.data.read_options import ReadOptions
from cdmf.data.reading.column_names import roles_named
from cdmf.errors import InputError

Column = pa.ChunkedArray | pd.Series
HEAD_ROWS = 50
_NUMBER = re.compile(r"[-+]?(\d[\d.,]*|\.\d+)([eE][-+]?\d+)?")


class NoRowsError(InputError):
    """A file has no data: an error, unless it is one part among several."""

    def __init__(self, name: str) -> None:
        super().__init__(f"{name} has no rows of data.")


@dataclasses.dataclass(frozen=True)
class Sheet:
    name: str
    header: list[str] | None
    width: int
    load: Callable[[Sequence[int]], list[Column]]
    """The columns at these positions."""
    place: Callable[[int], str] = lambda row: f"row {row + 1}"
    """Where the user finds a row of the loaded columns."""

    def label(self, column: int) -> str:
        named = self.header and self.header[column]
        return f"column {named!r}" if named else f"column {column + 1}"


def is_number(cell: str) -> bool:
    return bool(_NUMBER.fullmatch(cell))


def find_header(
    name: str, head: list[list[str]], options: ReadOptions
) -> tuple[list[str] | None, int]:
    """The header among a file's first rows, if it has one, and the position where data begins."""
    rows = {n: [cell.strip() for cell in row] for n, row in enumerate(head)}
    rows = {n: row for n, row in rows.items() if any(row)}
    table = {n: row for n, row in rows.items() if not _is_comment(row)}
    if not table:
        raise NoRowsError(name)
    first = min(table)
    if options.header == "no":
        return None, first
    if options.wide:
        first = next((n for n, row in table.items() if _filled(row) > 1), first)
        return rows[first], first + 1
    usual = Counter(map(_filled, reversed(table.values()))).most_common(1)[0][0]
    for n, row in rows.items():
        if roles_named(row, options) >= 2:
            return row, n + 1
        if n in table and _filled(row) >= max(usual, 3) and any(map(is_number, row)):
            break
    first_full = next(n for n, row in table.items() if _filled(row) >= min(usual, 2))
    row = rows[first_full]
    below = [cell for n, other in table.items() if n > first_full for cell in other]
    words_only = not any(map(is_number, row))
    stands_out = any(map(is_number, below)) or roles_named(row, options) or not below
    if options.header == "yes" or (words_only and stands_out and (below or len(row) > 2)):
        return row, first_full + 1
    return None, first


def _filled(row: list[str]) -> int:
    return sum(map(bool, row))


def _is_comment(row: list[str]) -> bool:
    """Ids may begin with # too, but a row of data has no space there."""
    return bool(re.match(r"[#%]+(\s|$)", row[0])) or (row[0][:1] in "#%" and len(row) == 1)
