"""Tables for people to read, on standard output."""

import re
from collections.abc import Iterable, Sequence
from typing import Any

import pandas as pd
from rich import box
from rich.console import Console
from rich.table import Table
from rich.text import Text


def print_table(headers: Sequence[str], rows: Iterable[Sequence[Any]]) -> None:
    """Numbers are formatted and set right; text is never taken as markup."""
    rows = list(rows)
    table = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False)
    for number, header in enumerate(headers):
        is_text = any(isinstance(row[number], str) for row in rows)
        table.add_column(
            Text(printable(header)), justify="left" if is_text else "right", overflow="fold"
        )
    for row in rows:
        table.add_row(*(Text(printable(_shown(cell))) for cell in row))
    console = Console()
    console.print(table)
    console.print()


def print_frame(frame: pd.DataFrame) -> None:
    """Ids are shown as they are spelled, even if they are numbers."""
    ids = dict.fromkeys(frame.columns.intersection(["user", "item"]), "str")
    cells = frame.astype(ids).astype(object).where(frame.notna(), None)
    print_table([str(name).replace("_", " ") for name in frame], cells.to_numpy().tolist())


def printable(text: str) -> str:
    """Without the control characters by which a title could command the terminal."""
    return re.sub(r"[\x00-\x1f\x7f-\x9f]", " ", text)


def _shown(cell: Any) -> str:
    if isinstance(cell, bool):
        return "yes" if cell else "no"
    if isinstance(cell, float):
        return f"{cell:.4f}"
    return f"{cell:,}" if isinstance(cell, int) else str("" if cell is None else cell)
