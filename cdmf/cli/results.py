"""Showing and saving the tables and figures of `compare` and `reproduce`."""

import itertools
import os
from pathlib import Path
from typing import Any

import pandas as pd

from cdmf.cli.tables import print_frame
from cdmf.data.writing import replacing
from cdmf.errors import InputError
from cdmf.paths import user_path


def results_folder(out: str | None, usual: str, overwrite: bool) -> Path:
    """`out`, or the first free one of usual, usual-2...; checked before any work is done."""
    if out is None:
        names = itertools.chain([usual], (f"{usual}-{number}" for number in itertools.count(2)))
        out = next(name for name in names if not os.path.lexists(name))
    folder = user_path(out)
    existing = next(path for path in (folder, *folder.absolute().parents) if path.exists())
    if not existing.is_dir() or not os.access(existing, os.W_OK):
        raise InputError(f"Cannot write the results: {existing} is not a writable folder.")
    if not overwrite and any(folder.glob("*")):
        raise InputError(f"{folder} is not empty. Choose another, or --overwrite.")
    return folder


def print_results(frame: pd.DataFrame) -> None:
    """Without its empty columns."""
    print_frame(frame.dropna(axis="columns", how="all").convert_dtypes())


def published_in_brackets(table: pd.DataFrame) -> pd.DataFrame:
    """Each column 'published x' joins x, which halves the table's width."""
    table = table.copy()
    for name in [name for name in table if f"published {name}" in table]:
        digits = {"loss": 0, "ratio": 1, "seconds": 1}.get(name, 4)
        ours = table[name].map(f"{{:,.{digits}f}}".format, na_action="ignore").astype("string")
        theirs = table.pop(f"published {name}").map(" ({:,g})".format, na_action="ignore")
        table[name] = ours.fillna("") + theirs.astype("string").fillna("")
    return table


def save_figure(figure: Any, path: Path) -> None:
    with replacing(path) as file:
        figure.savefig(file, format="png")
