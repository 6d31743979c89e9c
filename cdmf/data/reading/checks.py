"""Checks that what was read as ratings is ratings. Each looks at a sample, so it costs nothing."""

import logging
from collections.abc import Mapping

import numpy as np
import pandas as pd

from cdmf.data.read_options import ReadOptions
from cdmf.data.reading.cells import as_numbers, as_text
from cdmf.data.reading.column_names import USUAL_NAMES, plain
from cdmf.data.reading.columns import choose_columns, usable_columns
from cdmf.data.reading.sheet import Column, Sheet
from cdmf.errors import InputError

log = logging.getLogger(__name__)


def refuse_ids_and_dates(ratings: pd.Series, where: str, by_name: bool) -> None:
    """Scales have few steps, and counts crowd at the bottom. Ids and dates do neither."""
    sample = _sample(ratings)
    if sample.min() < 0 or (sample % 1).any():
        return
    counts = np.unique_counts(sample).counts
    spread = np.ptp(sample)
    dates = sample.min() >= 19000101 and spread > 100
    scattered = len(counts) > np.clip(len(sample) / 2, 21, 200) and counts.max() < len(sample) / 5
    if dates or (scattered and spread > (1000 if by_name else 100)):
        raise InputError(
            f"{where} looks like {'dates' if dates else 'ids'}, not ratings: it runs from "
            f"{ratings.min():.0f} to {ratings.max():.0f}. Name the column of ratings, even if it "
            "is this one, with --rating-column (in Python, read_ratings(..., rating_column=...))."
        )


def refuse_other_layouts(sheet: Sheet, cells: Mapping[str, Column], user_is_named: bool) -> None:
    """For a table whose items and ratings were taken by position."""
    _refuse_wide_table(sheet, cells)
    if not user_is_named and sheet.width > 3:
        _refuse_row_numbers(sheet, cells["user"])


def refuse_unnamed_users(sheet: Sheet, options: ReadOptions) -> None:
    """In `name,movie,rating`, ignoring the first column would make several people into one."""
    if sheet.header is None or options.user_column:
        return
    taken = choose_columns(sheet, ["item", "rating"], options, optional=["timestamp"])
    first = usable_columns(sheet)[0]
    if first in taken.values():
        return
    names = as_text(sheet.load({first: "user"})[0]).dropna()
    if 1 < names.nunique() < len(names):
        raise InputError(
            f"{sheet.name}: {sheet.label(first)} may say whose ratings these are. If so, call it "
            "'user' or name it with --user-column. If not, drop it or pass --user-column none."
        )


def _refuse_row_numbers(sheet: Sheet, users: Column) -> None:
    """Taken for the users, they would put every role one column off."""
    first = as_numbers(users[:200]).to_numpy()
    if len(first) < 10 or not np.array_equal(first, np.arange(len(first)) + (first[0] == 1)):
        return
    # One rating for each user begins alike, but its fourth column does not look like ratings.
    usable = usable_columns(sheet)
    if len(usable) > 3 and as_numbers(sheet.load({usable[3]: ""})[0]).abs().max() <= 100:
        user, item, rating = (n + 1 for n in usable[1:4])
        raise InputError(
            f"{sheet.name}: {sheet.label(usable[0])} seems to number the rows. If so, pass "
            f"--user-column {user} --item-column {item} --rating-column {rating}. "
            f"If it holds the users, pass --item-column {user}."
        )


def _refuse_wide_table(sheet: Sheet, cells: Mapping[str, Column]) -> None:
    """Read by position, a users x items table would give its first ratings as item ids."""
    users = as_text(cells["user"][:200]).fillna("")
    # Numbers as item ids make the header look like data, but for its first cell.
    corner = not users[0] or plain(users[0]) in ("id", "name", *USUAL_NAMES["user"])
    unseen_header = sheet.header is None and corner and len(users) > 1
    if not (unseen_header or (sheet.header and sheet.width > 3)) or not users.is_unique:
        return
    rows = slice(int(unseen_header), 200)
    grid = np.column_stack([as_numbers(cells[role][rows]) for role in ("item", "rating")])
    if not (np.abs(grid) > 100).any():
        raise InputError(
            f"{sheet.name} seems to have a row for each user and a column for each item. "
            "If so, pass --wide. If not, name the column of item ids with --item-column."
        )


def mention_zeros(ratings: pd.Series) -> None:
    if (_sample(ratings) == 0).mean() > 0.4:
        log.warning(
            "%.0f%% of the ratings are 0, and count as ratings. If 0 means 'not rated', "
            "pass --missing 0.",
            100 * (ratings == 0).mean(),
        )


def _sample(ratings: pd.Series) -> np.ndarray:
    return ratings.to_numpy()[:: len(ratings) // 2000 + 1]
