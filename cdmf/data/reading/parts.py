"""Read a source that may have several parts into one DataFrame."""

import contextlib
import dataclasses
import logging
import os
import re
from collections.abc import Callable
from typing import Any

import pandas as pd

from cdmf.data.read_options import ReadOptions
from cdmf.data.reading.column_names import USUAL_NAMES, plain, roles_named
from cdmf.data.reading.files import blaming, data_files
from cdmf.data.reading.formats import file_sheet, memory_sheet
from cdmf.data.reading.sheet import NoRowsError, Sheet
from cdmf.errors import InputError

log = logging.getLogger(__name__)

Interpreter = Callable[[Sheet, ReadOptions], tuple[pd.DataFrame, str]]
"""Gives a sheet's table, and which columns it took."""


def read_parts(
    source: Any, usual_names: re.Pattern, interpret: Interpreter, options: ReadOptions
) -> pd.DataFrame:
    if not isinstance(source, str | os.PathLike):
        table, taken = interpret(sheet := memory_sheet(source, options), options)
        if sheet.header != list(table.columns):
            log.info("Read %s: %s.", sheet.name, taken)
        return table
    files = data_files(source, usual_names)
    tables: list[pd.DataFrame] = []
    for file in files:
        with blaming(file.name), contextlib.suppress(NoRowsError):
            sheet = file_sheet(file, options)
            _refuse_columns_in_path(file.name, sheet)
            if not tables:
                first = sheet
            elif sheet.header is None and first.width == sheet.width:
                sheet = dataclasses.replace(sheet, header=first.header)  # One file, cut in pieces.
            elif not _alike(sheet, first.header, options):
                raise InputError(f"{file.name} has other columns than {first.name}.")
            table, taken = interpret(sheet, options)
            tables.append(table)
    if not tables:
        raise NoRowsError(str(source))
    name = sheet.name if len(files) == 1 else f"{len(files)} files of {source}"
    log.info("Read %s: %s.", name, taken)
    return tables[0] if len(tables) == 1 else _joined(tables)


def _refuse_columns_in_path(path: str, sheet: Sheet) -> None:
    """A part in rating=4/ has no such column, and another would be taken in its place."""
    keys = {plain(key): key for key in re.findall(r"(\w+)=[^/\\]*[/\\]", path)}
    for role in "user", "item", "rating":
        names = set(USUAL_NAMES[role])
        if (moved := names & keys.keys()) and names.isdisjoint(map(plain, sheet.header or names)):
            raise InputError(
                f"{path} is partitioned by {keys[min(moved)]!r}, so it lacks that column. Join the "
                "parts into one file first, as pandas.read_parquet(FOLDER).to_parquet(FILE) does."
            )


def _alike(sheet: Sheet, header: list[str] | None, options: ReadOptions) -> bool:
    """Parts may differ in their extra columns, and those of a wide table in their items."""
    shared = [name for name in sheet.header or [] if name in (header or [])]
    return (
        options.wide
        or (header is not None and sheet.header == header)
        or roles_named(shared, options) >= 2
    )


def _joined(tables: list[pd.DataFrame]) -> pd.DataFrame:
    for ids in tables[0].columns.intersection(["user", "item"]):
        if len({table[ids].dtype for table in tables}) > 1:
            tables = [table.astype({ids: "str"}) for table in tables]
    return pd.concat(tables, ignore_index=True)
