"""Nested dataclasses as a JSON tree beside NumPy and Parquet files. Nothing is pickled.

The names of `Record` classes and of their fields are part of the saved format.
"""

import dataclasses
from pathlib import Path
from typing import Any, ClassVar

import numpy as np
import pandas as pd
import scipy.sparse as sp


class Record:
    """Marks a dataclass as one that can be saved."""

    kinds: ClassVar[dict[str, type]] = {}

    def __init_subclass__(cls) -> None:
        Record.kinds[cls.__name__] = cls


def write_tree(value: Any, folder: Path, name: str) -> Any:
    """Write the arrays and tables inside `value` to `folder`; return what JSON can hold."""

    def children(pairs: Any) -> dict[str, Any]:
        return {key: write_tree(child, folder, f"{name}.{key}") for key, child in pairs}

    match value:
        case Record() if dataclasses.is_dataclass(value):
            fields = ((f.name, getattr(value, f.name)) for f in dataclasses.fields(value))
            return {"record": type(value).__name__, "fields": children(fields)}
        case dict():
            return {"fields": children(value.items())}
        case list() | tuple():
            return list(children(enumerate(value)).values())
        case np.ndarray():
            np.save(folder / f"{name}.npy", value, allow_pickle=False)
            return {"array": f"{name}.npy", "shape": value.shape}
        case sp.csr_array():
            arrays = {"data": value.data, "indices": value.indices, "indptr": value.indptr}
            return {"sparse": children(arrays.items()), "shape": [int(n) for n in value.shape]}
        case pd.Index():
            _id_columns(value).to_parquet(folder / f"{name}.parquet")
            return {"ids": f"{name}.parquet"}
        case pd.DataFrame():
            value.to_parquet(folder / f"{name}.parquet")
            return {"table": f"{name}.parquet"}
        case np.generic():
            return value.item()
    return value


def read_tree(node: Any, folder: Path) -> Any:
    """The value that `write_tree` wrote. Raises ValueError or OSError where it is damaged."""

    def children(nodes: dict[str, Any]) -> dict[str, Any]:
        return {key: read_tree(child, folder) for key, child in nodes.items()}

    match node:
        case {"record": kind, "fields": fields}:
            return Record.kinds[kind](**children(fields))
        case {"fields": fields}:
            return children(fields)
        case list():
            return [read_tree(child, folder) for child in node]
        case {"array": file, "shape": shape}:
            array = np.load(folder / Path(file).name, allow_pickle=False)
            if array.shape != tuple(shape):
                raise ValueError(f"{file} has the shape {array.shape}, not {tuple(shape)}")
            return array
        case {"sparse": arrays, "shape": shape}:
            matrix = sp.csr_array(tuple(children(arrays).values()), shape=tuple(shape))
            matrix.check_format()
            return matrix
        case {"ids": file}:
            return _ids(pd.read_parquet(folder / Path(file).name))
        case {"table": file}:
            return pd.read_parquet(folder / Path(file).name)
    return node


def _id_columns(ids: pd.Index) -> pd.DataFrame:
    """Parquet has no column of both numbers and text, so mixed ids get a second that says which."""
    if ids.dtype != object:
        return pd.DataFrame({"id": ids})
    return pd.DataFrame({"id": ids.astype("str"), "is_text": [isinstance(x, str) for x in ids]})


def _ids(columns: pd.DataFrame) -> pd.Index:
    if "is_text" not in columns:
        return pd.Index(columns["id"]).rename(None)
    return pd.Index([x if is_text else int(x) for x, is_text in columns.to_numpy()], dtype=object)
