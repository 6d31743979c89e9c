"""A model's factors for other programs, on the ratings' own scale and with the users' own ids.

rating = mean + user's bias + item's bias + user's factors . item's factors
"""

import json
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import BinaryIO, NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.csv

from cdmf.data.writing import replacing, write_table
from cdmf.errors import InputError
from cdmf.model.fitted import Fitted
from cdmf.model.naming import titles_of
from cdmf.model.questions import ExportOptions


class Rows(NamedTuple):
    """One part's users or items."""

    labels: pd.DataFrame
    biases: np.ndarray
    factors: np.ndarray


def export(fitted: Fitted, folder: Path, options: ExportOptions) -> list[Path]:
    """Write the files, and return their paths."""
    fitted.require_factors("Exporting")
    files = _libmf_files(fitted) if options.format == "libmf" else _tables(fitted, options.format)
    files["scale.json"] = partial(_write_scale, fitted)
    paths = [folder / name for name in files]
    if not options.overwrite and (taken := [path for path in paths if path.exists()]):
        raise InputError(f"{taken[0]} exists. Choose another folder, or --overwrite.")
    for path, write in zip(paths, files.values(), strict=True):
        write(path)
    return paths


def _tables(fitted: Fitted, format: str) -> dict[str, Callable[[Path], None]]:
    rank = fitted.parts[0].factors.item_factors.shape[1]
    names = fitted.catalogue.tag_names if fitted.factors_are_tags else range(1, rank + 1)

    def pieces(side: Callable[[Fitted, int], Rows]) -> Iterator[pd.DataFrame]:
        for number in range(len(fitted.parts)):
            labels, biases, factors = side(fitted, number)
            columns = pd.DataFrame(factors, columns=[f"factor_{name}" for name in names])
            yield pd.concat([labels.assign(bias=biases), columns], axis=1)

    sides = {f"users.{format}": _users, f"items.{format}": _items}
    return {name: partial(write_table, pieces(side)) for name, side in sides.items()}


def _libmf_files(fitted: Fitted) -> dict[str, Callable[[Path], None]]:
    """LIBMF has no biases or ids: two more columns hold the first, and two maps the second."""
    numbers = range(len(fitted.parts))
    users, items = ([side(fitted, number) for number in numbers] for side in (_users, _items))
    files: dict[str, Callable[[Path], None]] = {}
    for number in numbers:
        name = f"libmf-{number}.txt" if len(numbers) > 1 else "libmf.txt"
        files[name] = partial(_write_libmf, fitted, users[number], items[number])
    for name, side in (("libmf-users.csv", users), ("libmf-items.csv", items)):
        files[name] = partial(write_table, [rows.labels.reset_index(names="row") for rows in side])
    return files


def _users(fitted: Fitted, number: int) -> Rows:
    """An isolated community may have trained on others' users, but it predicts only its own."""
    part, community = fitted.parts[number], fitted.partition.community
    users = np.flatnonzero((community == number) | (len(fitted.parts) == 1))
    labels = {
        "user": fitted.ratings.users.ids[users],
        "community": community[users],
        "ratings": fitted.ratings.user_counts[users],
    }
    rows, factors = part.rows(users), part.factors
    return _scaled(fitted, labels, factors.user_biases[rows], factors.user_factors[rows])


def _items(fitted: Fitted, number: int) -> Rows:
    items = np.arange(len(fitted.ratings.items))
    labels = {"item": fitted.ratings.items.ids, **titles_of(fitted, items)}
    labels |= {"community": number} if len(fitted.parts) > 1 else {}
    labels |= {"ratings": fitted.ratings.item_counts[items]}
    biases, factors = fitted.parts[number].factors.items_without_blanks()
    return _scaled(fitted, labels, biases[items], factors[items])


def _scaled(fitted: Fitted, labels: dict, biases: np.ndarray, factors: np.ndarray) -> Rows:
    unit = fitted.scale.unit
    number = np.float32 if 1e-20 < unit < 1e20 else np.float64
    return Rows(pd.DataFrame(labels), biases * number(unit), factors * number(np.sqrt(unit)))


def _write_scale(fitted: Fitted, path: Path) -> None:
    scale = fitted.scale
    facts = {"mean": scale.origin, "low": scale.low, "high": scale.high}
    with replacing(path) as file:
        file.write(json.dumps(facts | {"clip": fitted.settings.clip}).encode() + b"\n")


def _write_libmf(fitted: Fitted, users: Rows, items: Rows, path: Path) -> None:
    scale, (m, rank), n = fitted.scale, users.factors.shape, len(items.factors)
    with replacing(path) as file:
        file.write(f"f 0\nm {m}\nn {n}\nk {rank + 2}\nb {scale.mean!r}\n".encode())
        _libmf_rows(file, "p", [*users.factors.T, scale.origin + users.biases, np.ones(m)])
        _libmf_rows(file, "q", [*items.factors.T, np.ones(n), items.biases])


def _libmf_rows(file: BinaryIO, letter: str, columns: list[np.ndarray]) -> None:
    names = [f"{letter}{row}" for row in range(len(columns[0]))]
    cells = [names, ["T"] * len(names), *columns]
    options = pa.csv.WriteOptions(include_header=False, delimiter=" ", quoting_style="none")
    pa.csv.write_csv(pa.table(cells, list(map(str, range(len(cells))))), file, options)
