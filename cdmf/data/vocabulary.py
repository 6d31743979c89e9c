"""Users' ids, and the dense codes that stand for them inside cdmf.

An id is its spelling: 196 and "196" are one id, "007" and "7" are two. Codes follow the ids'
sorted order, so neither the order of the rows nor the file's format changes a result.
"""

import dataclasses
from functools import cached_property
from typing import Any, Self

import numpy as np
import pandas as pd

from cdmf.errors import InputError
from cdmf.records import Record


def spelled(ids: Any) -> pd.Index:
    """Ids as text. Whole floats, which pandas makes of integers beside a gap, lose their `.0`."""
    index = pd.Index(ids)
    if pd.api.types.is_integer_dtype(index) or index.inferred_type == "string":
        text = index.astype("str")
        # The readers compose accents (é, not e and an accent), so ids from elsewhere must too.
        return text if text.str.isascii().all() else text.str.normalize("NFC")
    return pd.Index([str(int(x) if _is_whole_float(x) else x) for x in index], dtype="str")


def _is_whole_float(value: object) -> bool:
    return isinstance(value, float | np.floating) and value.is_integer()


def canonical_ids(ids: Any) -> pd.Index:
    """int64 if that keeps every id's spelling, else text."""
    index = pd.Index(ids)
    if pd.api.types.is_signed_integer_dtype(index):
        return index.astype(np.int64)
    text = spelled(index)
    try:
        numbers = text.astype("int64[pyarrow]")
    except (ValueError, OverflowError):
        return text
    return numbers.astype(np.int64) if numbers.astype("str").equals(text) else text


@dataclasses.dataclass(frozen=True)
class Vocabulary(Record):
    """Distinct ids as they were given. An id's code is its position; `unknown` follows the last."""

    ids: pd.Index

    @classmethod
    def encode(cls, values: Any) -> tuple[Self, np.ndarray]:
        """The vocabulary of `values`, and each value's int32 code."""
        if (numbers := _small_numbers(values)) is not None:
            used = np.zeros(int(numbers.max()) + 1, bool)
            used[numbers] = True
            return cls(pd.Index(np.flatnonzero(used))), (used.cumsum(dtype=np.int32) - 1)[numbers]
        arrival, distinct = _factorize(values)
        code_of_arrival, keys = pd.factorize(canonical_ids(distinct), sort=True)
        given_as_text = pd.Index(np.asarray(distinct)).inferred_type == "string"
        ids = spelled(keys) if given_as_text else keys
        return cls(ids), code_of_arrival.astype(np.int32)[arrival]

    def __len__(self) -> int:
        return len(self.ids)

    @property
    def unknown(self) -> int:
        return len(self.ids)

    def lookup(self, values: Any) -> np.ndarray:
        """Each value's int32 code, or `unknown`."""
        index = pd.Index(values)
        if isinstance(index.dtype, np.dtype) and index.dtype.kind == self.ids.dtype.kind == "i":
            codes = self.ids.get_indexer(index)
        else:
            arrival, distinct = _factorize(index)
            codes = self._spellings.get_indexer(spelled(distinct))[arrival]
        return np.where(codes < 0, self.unknown, codes).astype(np.int32)

    def extended(self, values: Any) -> Self:
        """With the new ids among `values` added at the end, so that existing codes still hold."""
        index = pd.Index(values)
        new = index[self.lookup(index) == self.unknown]
        if new.empty:
            return self
        ids = type(self).encode(new)[0].ids
        ids = spelled(ids) if self.ids.dtype == "str" else canonical_ids(ids)
        return type(self)(self.ids.append(ids))

    @cached_property
    def _spellings(self) -> pd.Index:
        return spelled(self.ids)


def _small_numbers(values: Any) -> np.ndarray | None:
    """The ids, if they can index a table no longer than they are: twice as fast as hashing."""
    kind = getattr(values, "dtype", None)
    if not isinstance(kind, np.dtype) or kind.kind != "i" or not len(values):
        return None
    numbers = np.asarray(values)
    return numbers if numbers.min() >= 0 and numbers.max() < len(numbers) else None


def _factorize(values: Any) -> tuple[np.ndarray, pd.Index]:
    arrival, distinct = pd.Series(values, copy=False).factorize()
    if arrival.min(initial=0) < 0:
        raise InputError(f"The id in row {arrival.argmin() + 1:,} is missing.")
    if isinstance(distinct, pd.CategoricalIndex):
        distinct = distinct.astype(distinct.categories.dtype)
    return arrival, distinct
