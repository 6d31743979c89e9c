"""What every format is opened as: columns with perhaps a header, not yet given a meaning."""

import dataclasses
import logging
import re
from collections import Counter
from collections.abc import Callable, Mapping
from typing import TypeAlias

import pandas as pd
import pyarrow as pa

from cdmf.data.read_options import ReadOptions
from cdmf.data.reading.column_names import roles_named
from cdmf.errors import InputError

log = logging.getLogger(__name__)

Column: TypeAlias = pa.ChunkedArray | pd.Series
HEAD_ROWS = 200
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
    load: Callable[[Mapping[int, str]], list[Column]]
    """The columns at these positions. Their roles, where known, may make that quicker."""
    place: Callable[[int], str] = lambda row: f"row {row + 1}"
    """Where the user finds a row of the loaded columns."""

    def cells(self, columns: Mapping[str, int]) -> dict[str, Column]:
        loaded = self.load({column: role for role, column in columns.items()})
        return dict(zip(columns, loaded, strict=True))

    def label(self, column: int) -> str:
        named = self.header and self.header[column]
        return f"column {named!r}" if named else f"column {column + 1}"

    def labels(self, columns: Mapping[str, int]) -> dict[str, str]:
        return {role: self.label(column) for role, column in columns.items()}


def is_number(cell: str) -> bool:
    return bool(_NUMBER.fullmatch(cell))


def find_header(
    name: str, head: list[list[str]], options: ReadOptions
) -> tuple[list[str] | None, int]:
    """The header among a file's first rows, if it has one, and the position where data begins."""
    rows = {n: [cell.strip() for cell in row] for n, row in enumerate(head)}
    table = {n: row for n, row in rows.items() if any(row) and not _is_comment(row)}
    if not table:
        raise NoRowsError(name)
    first = min(table)
    if options.header == "no":
        return None, first
    if options.wide:
        top = next((n for n, row in table.items() if _filled(row) > 1), first)
        return rows[top], top + 1

    usual = Counter(map(_filled, reversed(table.values()))).most_common(1)[0][0]
    data = (n for n, row in table.items() if _filled(row) >= max(usual, 3) and _has_number(row))
    above_data = range(next(data, len(rows)) + 1)
    candidates = {n: row for n, row in table.items() if n in above_data}
    for n in range(first):  # "# user item rating" is a header too.
        uncommented = rows[n][1:] if rows[n][:1] in (["#"], ["%"]) else rows[n]
        if len(uncommented) == len(rows[first]):
            candidates[n] = [cell.lstrip("#% ") for cell in uncommented]
    top = max(candidates, key=lambda n: roles_named(candidates[n], options))
    if roles_named(candidates[top], options) >= 2 + _has_number(candidates[top]):
        return candidates[top], max(top + 1, first)

    top = next(n for n, row in table.items() if _filled(row) >= min(usual, 2))
    below = [row for n, row in table.items() if n > top]
    if options.header == "yes" or _is_header(rows[top], below, options):
        return rows[top], top + 1
    if len(rows[first]) > 2 and rows[first] == list(map(str, range(len(rows[first])))):
        log.warning(
            "%s: the first row counts as data. If it numbers the columns, pass --header yes.", name
        )
    return None, first


def _is_header(row: list[str], below: list[list[str]], options: ReadOptions) -> bool:
    """Words that do not recur. Ids are words too, so one must be a name, or stand over ratings."""
    columns = list(zip(row, *(other for other in below if len(other) == len(row)), strict=True))
    if _has_number(row) or any(name and name in cells for name, *cells in columns):
        return False
    over_numbers = (
        name and all(map(is_number, filter(None, cells))) for name, *cells in columns[2:]
    )
    return roles_named(row, options) > 0 or any(over_numbers)


def _has_number(row: list[str]) -> bool:
    return any(map(is_number, row))


def _filled(row: list[str]) -> int:
    return sum(map(bool, row))


def _is_comment(row: list[str]) -> bool:
    """Ids may begin with # too, but a row of data has no space there."""
    return bool(re.match(r"[#%]+(\s|$)|sep=.?$", row[0])) or (row[0][:1] in "#%" and len(row) == 1)
