"""Where a command's table goes: a file, a pipe, or a person at a terminal."""

import dataclasses
import sys
from typing import Any

import click

from cdmf.errors import InputError
from cdmf.options import Options, option
from cdmf.paths import user_path
from cdmf.training.resources import Resources

_MOST_ROWS_SHOWN = 200

threads_flag = click.option(
    "--threads",
    type=int,
    help=next(rule.help for name, _, _, rule in Resources.declared() if name == "threads"),
)


def short_n(command: Any) -> Any:
    """Decorates a command, to spell its `n` setting -n."""
    next(flag for flag in command.params if flag.name == "n").opts = ["-n"]
    return command


@dataclasses.dataclass(frozen=True)
class OutputOptions(Options):
    out: str | None = option(
        None, "Write to this .csv, .parquet or .jsonl file (standard output).", metavar="FILE"
    )
    format: str | None = option(
        None, "The format, whatever the file's name (csv).", choices=("csv", "parquet", "jsonl")
    )
    overwrite: bool = option(False, "Replace the file that is at --out.")

    def __post_init__(self) -> None:
        """Refuses before any work is done."""
        super().__post_init__()
        if self.out == "-":
            object.__setattr__(self, "out", None)
        if self.out is None and self.format == "parquet" and sys.stdout.isatty():
            raise InputError("Parquet is not text. Give --out FILE.")
        if self.out is None:
            return
        path = user_path(self.out)
        if path.is_dir() or self.out.endswith("/"):
            raise InputError(f"--out names a file, such as {path / 'results.csv'}, not a folder.")
        if path.is_file() and not self.overwrite:
            raise InputError(f"{self.out} exists. Choose another name, or --overwrite.")

    def write(self, pieces: Any) -> None:
        """A DataFrame, or pieces of one. A short one is laid out for reading on a terminal."""
        import pandas as pd

        from cdmf.cli.tables import print_frame
        from cdmf.data.writing import write_table

        is_short = isinstance(pieces, pd.DataFrame) and len(pieces) <= _MOST_ROWS_SHOWN
        if is_short and sys.stdout.isatty() and not (self.out or self.format):
            print_frame(pieces)
        else:
            write_table(pieces, self.out, self.format)
