"""Tables as CSV, Parquet or JSON lines, written a piece at a time."""

import csv
import io
import itertools
import os
import secrets
import shutil
import sys
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO

import pandas as pd
import pyarrow as pa
import pyarrow.csv
import pyarrow.parquet

from cdmf.data.formulas import escaped
from cdmf.errors import InputError
from cdmf.paths import user_path
from cdmf.threads import available_threads, spans, thread_map

_SUFFIXES = {"": "csv", ".csv": "csv", ".parquet": "parquet", ".jsonl": "jsonl", ".ndjson": "jsonl"}
_ROWS_A_PIECE = 1 << 18


def write_table(
    frame: pd.DataFrame | Iterable[pd.DataFrame],
    path: str | os.PathLike[str] | None = None,
    format: str | None = None,
) -> None:
    """Write a table, or one or more pieces of one, to `path` or else to standard output.

    `format` is csv, parquet or jsonl; unset, it follows the file's name. The file appears whole
    or not at all. Text in a CSV cannot run as a spreadsheet formula.
    """
    writers = {"csv": _csv, "parquet": _parquet, "jsonl": _json_lines}
    if not (write := writers.get(format or format_of(path))):
        raise InputError(f"Cannot write the format {format!r}. Choose csv, parquet or jsonl.")
    if isinstance(frame, pd.DataFrame):
        frame = [frame.iloc[span] for span in spans(len(frame), _ROWS_A_PIECE)]
    if path is None:
        sys.stdout.flush()
        write(frame, sys.stdout.buffer)
        sys.stdout.buffer.flush()
        return
    with replacing(user_path(path)) as file:
        write(frame, file)


def format_of(path: str | os.PathLike[str] | None) -> str:
    suffix = Path(path or "").suffix.lower()
    if suffix not in _SUFFIXES:
        raise InputError(f"Cannot write {suffix} files. End the name in .csv, .parquet or .jsonl.")
    return _SUFFIXES[suffix]


@contextmanager
def replacing(path: Path) -> Iterator[BinaryIO]:
    """A file that takes the place of `path` only once it is complete."""
    try:
        if path.exists() and not path.is_file():  # a pipe or a device is written, not replaced
            with path.open("wb") as file:
                yield file
            return
        target = path.resolve()
        target.parent.mkdir(parents=True, exist_ok=True)
        draft = target.with_name(f".cdmf-{secrets.token_hex(8)}")
        try:
            with draft.open("xb") as file:
                if target.exists():
                    shutil.copymode(target, draft)
                yield file
            draft.replace(target)
        finally:
            draft.unlink(missing_ok=True)
    except OSError as error:
        raise InputError(f"Cannot write {path}: {error.strerror or error}.") from error


def _csv(pieces: Iterable[pd.DataFrame], file: BinaryIO) -> None:
    threads = available_threads()
    for number, table in enumerate(map(_arrow, pieces)):
        if number == 0:
            header = io.StringIO()
            names = escaped(pa.chunked_array([table.column_names], pa.string()))
            csv.writer(header, lineterminator="\n").writerow(names.to_pylist())
            file.write(header.getvalue().encode())
        shares = [table[span] for span in spans(len(table), _ROWS_A_PIECE // 8)]
        file.writelines(thread_map(_csv_rows, shares, threads))


def _csv_rows(table: pa.Table) -> pa.Buffer:
    is_text = (pa.string(), pa.large_string()).__contains__
    columns = [escaped(column) if is_text(column.type) else column for column in table.columns]
    sink, options = pa.BufferOutputStream(), pa.csv.WriteOptions(include_header=False)
    pa.csv.write_csv(pa.table(columns, table.column_names), sink, options)
    return sink.getvalue()


def _parquet(pieces: Iterable[pd.DataFrame], file: BinaryIO) -> None:
    tables = map(_arrow, pieces)
    first = next(tables)
    with pa.parquet.ParquetWriter(file, first.schema) as writer:
        for table in itertools.chain([first], tables):
            writer.write_table(table)


def _json_lines(pieces: Iterable[pd.DataFrame], file: BinaryIO) -> None:
    for piece in pieces:
        if len(piece):
            text = piece.to_json(orient="records", lines=True, double_precision=15)
            file.write(text.encode())


def _arrow(frame: pd.DataFrame) -> pa.Table:
    """A column that mixes numbers and text, as ids may, becomes text."""
    loose = {name: "str" for name, kind in frame.dtypes.items() if kind.kind == "O"}
    return pa.Table.from_pandas(frame.astype(loose), preserve_index=False, nthreads=1)
