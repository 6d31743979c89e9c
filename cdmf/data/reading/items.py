"""Items' titles and tags."""

import ast
import contextlib
import functools
import logging
import os
import re
import unicodedata
from typing import Any

import numpy as np
import pandas as pd

from cdmf.data import named
from cdmf.data.read_options import ReadOptions
from cdmf.data.reading.cells import as_numbers, as_series, as_text
from cdmf.data.reading.column_names import USUAL_NAMES, plain
from cdmf.data.reading.columns import described, named_columns, usable_columns
from cdmf.data.reading.files import ITEM_FILES, all_files
from cdmf.data.reading.parts import read_parts
from cdmf.data.reading.rows import good_rows
from cdmf.data.reading.sheet import Column, Sheet
from cdmf.errors import InputError
from cdmf.paths import user_path

log = logging.getLogger(__name__)

# ML-100K's u.item has no header: five fields, then a 0 or 1 for each of these.
_ML_100K_GENRES = (
    "unknown Action Adventure Animation Children's Comedy Crime Documentary Drama Fantasy "
    "Film-Noir Horror Musical Mystery Romance Sci-Fi Thriller War Western"
)
_NO_TAG = {"", "(no genres listed)", "\\N"}
_NAMES = USUAL_NAMES | {
    "item": [name for name in USUAL_NAMES["item"] if name not in USUAL_NAMES["title"]] + ["id"]
}


def read_items(source: Any, **options: Any) -> pd.DataFrame:
    """Read a DataFrame of item, title (or missing) and tags (a list), with one row for each item.

    An item that is listed several times gets its last title and all of its tags.
    """
    table = read_parts(source, ITEM_FILES, _items, ReadOptions.of(options))
    if table["item"].is_unique:
        return table
    merged = table.groupby("item", sort=False).agg(
        title=("title", "last"),
        tags=("tags", lambda lists: list(dict.fromkeys(tag for tags in lists for tag in tags))),
    )
    log.info("Merged %s row(s) that repeat an item.", f"{len(table) - len(merged):,}")
    return merged.reset_index()


def companion_items(source: Any) -> Any:
    """`source` itself, for `read_items`, if it holds an item file beside its ratings; else None."""
    if not isinstance(source, str | os.PathLike):
        return None
    path = user_path(source)
    if not (named.is_named(source) or path.is_dir() or path.is_file() or "://" in str(source)):
        return None
    names = [file.base_name for file in all_files(source)]
    return source if len(names) > 1 and sum(map(bool, map(ITEM_FILES.match, names))) == 1 else None


def _items(sheet: Sheet, options: ReadOptions) -> tuple[pd.DataFrame, str]:
    columns = named_columns(sheet, ["item", "title", "tags"], options, _NAMES)
    columns |= _own_id(sheet, columns, options)
    free = [n for n in usable_columns(sheet) if n not in columns.values()]
    if "item" not in columns:
        if free and free[0] < columns.get("title", sheet.width):
            columns = {"item": free.pop(0)} | columns
        elif "title" in columns:
            columns = {"item": columns["title"]} | columns
        else:
            raise InputError(f"Cannot find the item ids in {sheet.name}. Name a column 'item'.")
    wanted = sorted({*columns.values(), *([] if "tags" in columns else free)})
    loaded = dict(zip(wanted, sheet.load(dict.fromkeys(wanted, "")), strict=True))
    flags = {} if "tags" in columns else _flag_columns(sheet, {n: loaded[n] for n in free})
    if sheet.header is None or len(columns) == 1:
        text = [n for n in free if n in loaded and n not in flags and _is_text(loaded[n])]
        if text and not flags and "tags" not in columns:
            alone = len(text) == 1 and "title" not in columns
            if not alone or _is_tags(loaded[text[0]]):
                columns["tags"] = text.pop()
        if text and "title" not in columns:
            columns["title"] = text[0]
    if len(columns) == 1 and not flags:
        raise InputError(
            f"Cannot find titles or tags in {sheet.name}. Use --title-column or --tags-column."
        )

    cells = {role: loaded[n] for role, n in columns.items()}
    count = len(cells["item"])
    cells["title"] = as_text(cells.get("title", pd.Series([None] * count)))
    if flags:
        marked = np.column_stack([as_numbers(loaded[n]) == 1 for n in flags])
        names = np.array(list(flags.values()))
        tags = [names[row].tolist() for row in marked]
    else:
        tags = _tag_lists(cells["tags"]) if "tags" in cells else [[]] * count
    cells["tags"] = pd.Series([row or None for row in tags], dtype=object)
    table = good_rows(sheet, sheet.labels(columns), cells, options)
    table["tags"] = [row or [] for row in table["tags"]]
    taken = described(sheet.labels(columns)) + (
        f", tags from {len(flags)} 0/1 columns" if flags else ""
    )
    return table[["item", "title", "tags"]], taken


def _own_id(sheet: Sheet, columns: dict[str, int], options: ReadOptions) -> dict[str, int]:
    """In `id,title,artist_id` the item is `id`, for one artist has several titles."""
    header = [plain(name) for name in sheet.header or []]
    if options.item_column or "id" not in header or not {"item", "title"} <= columns.keys():
        return {}
    if (own := header.index("id")) in columns.values():
        return {}
    cells = sheet.cells({"own": own, "item": columns["item"], "title": columns["title"]})
    table = pd.DataFrame({role: as_text(column) for role, column in cells.items()})
    titles = table.drop_duplicates(["item", "title"])["item"]
    return {"item": own} if table["own"].is_unique and titles.duplicated().mean() > 0.1 else {}


def _flag_columns(sheet: Sheet, loaded: dict[int, Column]) -> dict[int, str]:
    """The tag that each column of zeros and ones stands for."""
    numbers = {n: as_numbers(column).dropna() for n, column in loaded.items()}
    flags = [n for n, values in numbers.items() if len(values) and values.isin([0, 1]).all()]
    if sheet.header:
        return {n: sheet.header[n] for n in flags}
    if flags == list(range(5, 24)):
        return dict(zip(flags, _ML_100K_GENRES.split(), strict=True))
    return {n: sheet.label(n) for n in flags}


def _is_text(column: Column) -> bool:
    return bool(np.isinf(as_numbers(column)).any())


def _is_tags(column: Column) -> bool:
    """Tags are shared among items, and titles hardly ever."""
    tags = [tag for row in _tag_lists(column) for tag in row]
    return len(set(tags)) < 0.8 * len(tags) or as_text(column).str.contains(r"\|").mean() > 0.2


def _tag_lists(column: Column) -> list[list[str]]:
    cells = as_series(column).astype(object).tolist()
    text = "".join(cell for cell in cells if isinstance(cell, str))
    separator = next((mark for mark in "|;" if text.count(mark) * 20 > len(cells)), ",")

    first_spellings: dict[str, str] = {}

    @functools.cache
    def spelling(tag: str) -> str:
        """Comedy and COMEDY are one tag."""
        tag = unicodedata.normalize("NFKC", tag).strip()
        return first_spellings.setdefault(tag.casefold(), tag)

    def tags_of(cell: Any) -> list[str]:
        if isinstance(cell, str) and cell.startswith("[{"):
            with contextlib.suppress(ValueError, TypeError, SyntaxError, RecursionError):
                cell = ast.literal_eval(cell)
        if pd.api.types.is_list_like(cell):  # TMDB's tags are {"id": 16, "name": "Animation"}.
            names = (tag.get("name") if isinstance(tag, dict) else tag for tag in cell)
            tags = [str(name) for name in names if name is not None]
        elif pd.isna(cell):
            tags = []
        elif (written := str(cell).strip()).startswith("[") and written.endswith("]"):
            # A list as pandas saves it, or an array, which has no commas.
            tags = [tag.strip(" '\"[]") for tag in re.split(r",|(?<=['\"])\s+(?=['\"])", written)]
        else:
            tags = written.split(separator)
        return list(dict.fromkeys(spelling(tag) for tag in tags if tag.strip() not in _NO_TAG))

    return [tags_of(cell) for cell in cells]
