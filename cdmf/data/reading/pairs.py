"""The (user, item) pairs whose ratings are to be predicted."""

from typing import Any

import pandas as pd

from cdmf.data.read_options import ReadOptions
from cdmf.data.reading.column_names import plain
from cdmf.data.reading.columns import choose_columns, described, named_columns, usable_columns
from cdmf.data.reading.files import RATING_FILES
from cdmf.data.reading.parts import read_parts
from cdmf.data.reading.rows import good_rows
from cdmf.data.reading.sheet import Sheet
from cdmf.errors import InputError

_ROW_NUMBERS = ("id", "row", "rowid", "index", "no", "nr")


def read_pairs(source: Any, **options: Any) -> pd.DataFrame:
    """A DataFrame of user and item, in the source's order and with its repeats."""
    return read_parts(source, RATING_FILES, _pairs, ReadOptions.of(options))


def _pairs(sheet: Sheet, options: ReadOptions) -> tuple[pd.DataFrame, str]:
    # The other roles are found only so that they are not taken for ids.
    found = choose_columns(sheet, ["user", "item"], options, optional=["rating", "timestamp"])
    columns = {role: found[role] for role in ("user", "item")}
    is_guess = not named_columns(sheet, ["user"], options) and len(usable_columns(sheet)) > 2
    if is_guess and sheet.header and plain(sheet.header[found["user"]]) in _ROW_NUMBERS:
        raise InputError(
            f"{sheet.name}: {sheet.label(found['user'])} may number the rows. "
            "Name the ids' columns with --user-column and --item-column."
        )
    cells = sheet.cells(columns)
    labels = sheet.labels(columns)
    return good_rows(sheet, labels, cells, options), described(labels)
