"""A table's row as one value inside a kernel, so that kernels read like their equations.

    p, q = load(users, u, width), load(items, i, width)
    store(users, u, p + step * (error * q - decay * p))

A row is an LLVM vector, which LLVM cuts into the registers of whatever CPU it runs on. Its length
must be known when compiling, so kernels take a `width` from `width_of` and are compiled once for
each. Nothing checks bounds.
"""

import operator
from collections.abc import Callable
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic, models, overload, register_model

from cdmf.compiled import FASTMATH

LANES = 16  # floats in a cache line
Width = tuple[int, ...]
LINE: Width = (0,)  # with this width, an index counts a table's cache lines rather than its rows
_FLAGS = tuple(sorted(FASTMATH))
_INT = ir.IntType(32)


def table(rows: int, columns: int) -> np.ndarray:
    """Zeroed float32 rows, each padded to whole cache lines and starting on one."""
    padded = -(-max(columns, 1) // LANES) * LANES
    buffer = np.zeros(rows * padded + LANES, np.float32)
    start = -buffer.ctypes.data % (4 * LANES) // 4
    return buffer[start : start + rows * padded].reshape(rows, padded)


def as_table(values: np.ndarray, row_weights: np.ndarray | None = None) -> np.ndarray:
    """A padded, aligned and writable copy, its rows perhaps weighted."""
    copy = table(*values.shape)
    if row_weights is None:
        copy[:, : values.shape[1]] = values
    else:
        np.multiply(values, row_weights.astype(np.float32)[:, None], out=copy[:, : values.shape[1]])
    return copy


def width_of(rows: np.ndarray) -> Width:
    """A value whose Numba type, a tuple's length, carries the table's width."""
    lines, rest = divmod(rows.shape[1], LANES)
    if rest or rows.dtype != np.float32 or not rows.flags.c_contiguous:
        raise ValueError("expected an array from `table` or `as_table`")
    return (0,) * lines


class RowType(types.Type):
    def __init__(self, length: int) -> None:
        self.length = length
        super().__init__(name=f"Row({length})")


@register_model(RowType)
class _RowModel(models.PrimitiveModel):
    def __init__(self, manager: Any, row: RowType) -> None:
        super().__init__(manager, row, ir.VectorType(ir.FloatType(), row.length))


def _address(context: Any, builder: Any, signature: Any, args: Any, row: RowType) -> Any:
    array = context.make_array(signature.args[0])(context, builder, args[0])
    index = context.cast(builder, args[1], signature.args[1], types.intp)
    start = builder.gep(array.data, [builder.mul(index, index.type(row.length))])
    return builder.bitcast(start, context.get_value_type(row).as_pointer())


@intrinsic
def load(typing: Any, rows: Any, index: Any, width: Any) -> Any:
    row = RowType(LANES * len(width))

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return builder.load(_address(context, builder, signature, args, row), align=4)

    return row(rows, index, width), generate


@intrinsic
def store(typing: Any, rows: Any, index: Any, row: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, args: Any) -> None:
        builder.store(args[2], _address(context, builder, signature, args, row), align=4)

    return (types.void(rows, index, row), generate) if rows.mutable else None


@intrinsic
def prefetch(typing: Any, rows: Any, index: Any, width: Any) -> Any:
    """Start bringing a row into the cache."""
    row = RowType(LANES * len(width))

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> None:
        address = _address(context, builder, signature, args, row)
        start = builder.bitcast(address, cgutils.voidptr_t)
        shape = ir.FunctionType(ir.VoidType(), [start.type, _INT, _INT, _INT])
        hint = cgutils.get_or_insert_function(builder.module, shape, "llvm.prefetch.p0")
        for line in range(len(width)):
            byte = builder.gep(start, [_INT(4 * LANES * line)])
            builder.call(hint, [byte, _INT(0), _INT(3), _INT(1)])

    return types.void(rows, index, width), generate


@intrinsic
def zeros(typing: Any, width: Any) -> Any:
    row = RowType(LANES * len(width))
    return row(width), lambda context, *_: context.get_value_type(row)(None)


@intrinsic
def total(typing: Any, row: Any) -> Any:
    """The sum of a row's elements."""

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        def part(vector: Any, start: int, length: int) -> Any:
            picks = ir.VectorType(_INT, length)(list(range(start, start + length)))
            return builder.shuffle_vector(vector, vector, picks)

        # Free to reorder, LLVM would make one long chain of these sums.
        result = part(args[0], 0, LANES)
        for start in range(LANES, row.length, LANES):
            result = builder.fadd(result, part(args[0], start, LANES), flags=("contract",))
        for half in (8, 4, 2, 1):
            result = builder.fadd(part(result, 0, half), part(result, half, half))
        return builder.extract_element(result, _INT(0))

    return types.float32(row), generate


def _define(python_operator: Callable[..., Any], instruction: str) -> None:
    """Element-wise arithmetic of two rows, or of a row and a number."""

    @intrinsic
    def apply(typing: Any, left: Any, right: Any) -> Any:
        row = left if isinstance(left, RowType) else right

        def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
            def as_row(value: Any, kind: Any) -> Any:
                if kind == row:
                    return value
                number = context.cast(builder, value, kind, types.float32)
                first = builder.insert_element(context.get_value_type(row)(None), number, _INT(0))
                return builder.shuffle_vector(first, first, ir.VectorType(_INT, row.length)(None))

            return getattr(builder, instruction)(*map(as_row, args, signature.args), flags=_FLAGS)

        return row(left, right), generate

    @overload(python_operator)
    def choose(left, right):  # type: ignore[no-untyped-def]  # Numba compares the annotations
        if isinstance(left, RowType) or isinstance(right, RowType):
            return lambda left, right: apply(left, right)


_define(operator.add, "fadd")
_define(operator.sub, "fsub")
_define(operator.mul, "fmul")
