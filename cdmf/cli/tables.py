"""Tables for people to read, on standard output."""

from collections.abc import Iterable, Sequence
from typing import Any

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
        table.add_column(Text(header), justify="left" if is_text else "right", overflow="fold")
    for row in rows:
        table.add_row(*(Text(_shown(cell)) for cell in row))
    console = Console()
    console.print(table)
    console.print()


def _shown(cell: Any) -> str:
    if isinstance(cell, float):
        return f"{cell:.4f}"
    return f"{cell:,}" if isinstance(cell, int) else str("" if cell is None else cell)
