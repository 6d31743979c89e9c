"""Open a file of any format, known by its first bytes, or a table in memory, as a `Sheet`."""

import io
import itertools
import json
import logging
import re
from collections.abc import Collection, Iterable, Iterator
from typing import IO, Any

import pandas as pd
import pyarrow as pa

from cdmf.data.read_options import ReadOptions
from cdmf.data.reading.column_names import USUAL_NAMES, plain, roles_named
from cdmf.data.reading.delimited import delimited_sheet
from cdmf.data.reading.files import File, contents
from cdmf.data.reading.sheet import HEAD_ROWS, Column, NoRowsError, Sheet, find_header
from cdmf.data.reading.text import as_utf8
from cdmf.errors import InputError
from cdmf.limits import MAX_LINE_BYTES, require_memory

log = logging.getLogger(__name__)


def file_sheet(file: File, options: ReadOptions) -> Sheet:
    with file.open() as stream:
        start = stream.read(4)
        stream.seek(0)
        if start == b"PAR1":
            return _parquet_sheet(file, stream)
        data = contents(stream, file.name)
    if data.startswith(b"PK\3\4"):
        return _workbook_sheet(file.name, data, options)
    if data.startswith(b"\xd0\xcf\x11\xe0"):
        raise InputError(f"{file.name} is an old or locked workbook. Save it as .xlsx or CSV.")
    data = as_utf8(file.name, data, options.encoding)
    if data[:14].lower() == b"%%matrixmarket":
        return _matrix_market_sheet(file.name, data)
    if re.match(rb'\s*(\[\s*)?\{\s*"', data):
        return _json_sheet(file.name, data, options.skip_bad_rows)
    return delimited_sheet(file.name, data, options)


def memory_sheet(table: Any, options: ReadOptions) -> Sheet:
    if isinstance(table, pd.DataFrame):
        if options.wide and not options.user_column and not _begins_with_users(table):
            table = table.rename_axis("user")
        return _frame_sheet("the DataFrame", table)
    if hasattr(table, "tocoo") and table.ndim == 2:
        return _sparse_sheet("the matrix", table, first_id=0)
    raise InputError(
        f"Expected a path, a pandas DataFrame or a SciPy sparse matrix, not {type(table).__name__}."
    )


def _begins_with_users(wide: pd.DataFrame) -> bool:
    """If not, the users of a wide DataFrame are its index."""
    return any(
        plain(str(name)) in USUAL_NAMES["user"] or (kind == "str" and wide.index.name is None)
        for name, kind in wide.dtypes[:1].items()
    )


def _frame_sheet(name: str, frame: pd.DataFrame) -> Sheet:
    if not len(frame):
        raise NoRowsError(name)
    if levels := [n for n in frame.index.names if n is not None and n not in frame.columns]:
        frame = frame.reset_index(levels)
    numbered = list(frame.columns) == list(range(frame.shape[1]))
    header = None if numbered else [str(label).strip() for label in frame.columns]
    return Sheet(
        name,
        header,
        frame.shape[1],
        lambda columns: [frame.iloc[:, n].reset_index(drop=True) for n in columns],
    )


def _sparse_sheet(name: str, matrix: Any, first_id: int) -> Sheet:
    entries = matrix.tocoo(copy=False)
    users, items = (ids.astype("int64") + first_id for ids in (entries.row, entries.col))
    columns = {"user": users, "item": items, "rating": entries.data}
    return _frame_sheet(name, pd.DataFrame(columns, copy=False))


def _matrix_market_sheet(name: str, data: bytes) -> Sheet:
    import scipy.io

    try:
        *_, entries, layout, field, _ = scipy.io.mminfo(io.BytesIO(data))
        if layout != "coordinate" or field not in ("real", "integer"):
            raise ValueError(f"ratings are 'coordinate real', and this is '{layout} {field}'")
        require_memory(entries * 32, f"Reading {name}")
        matrix = scipy.io.mmread(io.BytesIO(data), spmatrix=False)
    except (ValueError, OverflowError) as error:
        raise InputError(f"Cannot read {name} as Matrix Market: {error}") from error
    return _sparse_sheet(name, matrix, first_id=1)


def _parquet_sheet(file: File, stream: IO[bytes]) -> Sheet:
    import pyarrow.parquet as pq

    metadata = pq.read_metadata(stream)
    names = metadata.schema.to_arrow_schema().names
    if not metadata.num_rows:
        raise NoRowsError(file.name)

    def load(columns: Collection[int]) -> list[Column]:
        require_memory(metadata.num_rows * len(columns) * 16, f"Reading {file.name}")
        with file.open() as stream:
            table = pq.ParquetFile(stream).read([names[n] for n in columns])
        loaded = [table[names[n]] for n in columns]  # Older writers store text as bytes.
        return [c.cast(pa.string()) if pa.types.is_binary(c.type) else c for c in loaded]

    return Sheet(file.name, names, len(names), load)


def _json_sheet(name: str, data: bytes, skip_bad_rows: bool) -> Sheet:
    """JSON lines, or one array of objects."""
    from pyarrow import json as arrow_json

    is_array = re.match(rb"\s*\[", data)
    skipped = set()

    def records(**parse: Any) -> Iterator[tuple[str, dict]]:
        decode = json.JSONDecoder(**parse).decode
        for line, text in enumerate([data] if is_array else io.BytesIO(data), 1):
            try:
                values = [decode(text.decode())] if text.strip() else []
            except (ValueError, RecursionError) as error:
                if is_array:
                    raise InputError(f"{name} is not valid JSON: {error}.") from error
                values = [None]
            for n, value in enumerate(values[0] if is_array else values, 1):
                place = f"object {n}" if is_array else f"line {line}"
                if isinstance(value, dict):
                    yield place, value
                elif skip_bad_rows:
                    skipped.add(place)
                else:
                    raise InputError(
                        f"{name}, {place}: {text.decode().strip()[:80]!r} is not a JSON object. "
                        "Correct it, or pass --skip-bad-rows."
                    )

    head = [record for _, record in itertools.islice(records(), 1000)]
    keys = list(dict.fromkeys(key for record in head for key in record))

    def load(columns: Iterable[int]) -> list[Column]:
        wanted = [keys[n] for n in columns]
        try:
            schema = pa.table({key: [record.get(key) for record in head] for key in wanted}).schema
            return arrow_json.read_json(
                pa.BufferReader(data),
                arrow_json.ReadOptions(block_size=MAX_LINE_BYTES),
                arrow_json.ParseOptions(schema, unexpected_field_behavior="ignore"),
            ).columns
        except (pa.ArrowException, OverflowError):
            # pyarrow takes only lines, and only one type in a column.
            spelled = records(parse_int=str, parse_float=str, parse_constant=str)
            rows = [[record.get(key) for key in wanted] for _, record in spelled]
            if skipped:
                log.warning("%s: skipped %d row(s) that are not JSON objects.", name, len(skipped))
            return [pa.chunked_array([column]) for column in zip(*rows, strict=True)]

    def place(row: int) -> str:
        return next(itertools.islice(records(), row, None))[0]

    return Sheet(name, keys, len(keys), load, place)


def _workbook_sheet(name: str, data: bytes, options: ReadOptions) -> Sheet:
    import openpyxl

    def rows_of(title: str) -> Iterator[list[str]]:
        book[title].reset_dimensions()  # Some programs record a wrong size.
        for row in book[title].iter_rows(values_only=True):
            yield ["" if cell is None else str(cell) for cell in row]

    def promise(title: str) -> tuple[bool, int]:
        head = list(itertools.islice(rows_of(title), HEAD_ROWS))
        named = max((roles_named(row, options) for row in head), default=0)
        return any(map(any, head)), min(named, 3)

    try:
        book = openpyxl.load_workbook(io.BytesIO(data), read_only=True, data_only=True)
        titles = [sheet.title for sheet in book.worksheets]
        title = options.sheet or max(titles, key=promise)
        rows = list(rows_of(title)) if title in titles else None
    except (KeyError, ValueError, SyntaxError) as error:
        raise InputError(f"Cannot read {name} as a workbook: {error}") from error
    if rows is None:
        raise InputError(f"{name} has no sheet {title!r}, only {titles}.")
    name = f"{name} (sheet {title!r})"
    header, start = find_header(name, rows[:HEAD_ROWS], options)
    if not any(map(any, rows[start:])):
        raise NoRowsError(name)
    width = max(map(len, rows[max(start - 1, 0) :]))

    def load(columns: Iterable[int]) -> list[Column]:
        cells = ([row[n] if n < len(row) else "" for row in rows[start:]] for n in columns)
        return [pa.chunked_array([column], pa.string()) for column in cells]

    header = header and (header + [""] * width)[:width]
    return Sheet(name, header, width, load, lambda row: f"row {start + row + 1}")
