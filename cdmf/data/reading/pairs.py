"""The (user, item) pairs whose ratings are to be predicted."""

from typing import Any

import pandas as pd

from cdmf.data.read_options import ReadOptions
from cdmf.data.reading.columns import choose_columns, described
from cdmf.data.reading.files import RATING_FILES
from cdmf.data.reading.parts import read_parts
from cdmf.data.reading.rows import good_rows
from cdmf.data.reading.sheet import Sheet


def read_pairs(source: Any, **options: Any) -> pd.DataFrame:
    """A DataFrame of user and item, in the source's order and with its repeats."""
    return read_parts(source, RATING_FILES, _pairs, ReadOptions.of(options))


def _pairs(sheet: Sheet, options: ReadOptions) -> tuple[pd.DataFrame, str]:
    # The other roles are found only so that they are not taken for ids.
    found = choose_columns(sheet, ["user", "item"], options, optional=["rating", "timestamp"])
    columns = {role: found[role] for role in ("user", "item")}
    cells = sheet.cells(columns)
    labels = sheet.labels(columns)
    return good_rows(sheet, labels, cells, options), described(labels)
