"""Lanes in memory, and the way from lanes to plain numbers.

`load` from a (rows, WIDTH) array gives WIDTH lanes. From a flat array or a column it gives one, and
the same rule then serves a single network or a GPU thread.
"""

import ctypes
from collections.abc import Callable, Sequence
from functools import wraps
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.core.imputils import impl_ret_borrowed
from numba.extending import intrinsic, overload

from manyways.lanes.jit import INLINED
from manyways.lanes.lanetype import LanesType, broadcast

WIDTH = 32
_APART = 4 * WIDTH  # items between two threads' rows, so that they share no cache line


def rows(count: int, dtype: type = np.float32, threads: int = 1) -> np.ndarray:
    """Zeroed rows of lanes that start on a cache line; a split load would cost double.

    Those of any further threads lie behind, where `of_thread` finds them.
    """
    buffer: np.ndarray = np.zeros((count * WIDTH + _APART) * threads, dtype)
    start = -ctypes.addressof(ctypes.c_char.from_buffer(buffer.data)) % 64 // buffer.itemsize
    return buffer[start : start + count * WIDTH].reshape(count, WIDTH)


@intrinsic
def of_thread(_: Any, tables: Any, thread: Any) -> Any:
    """Nested tuples of arrays from `rows`, in any shape, each moved on to this thread's own."""

    def emit(context: Any, builder: Any, signature: Any, values: Sequence[Any]) -> Any:
        def moved(kind: Any, value: Any) -> Any:
            if isinstance(kind, types.BaseTuple):
                parts = map(moved, kind, cgutils.unpack_tuple(builder, value))
                return context.make_tuple(builder, kind, list(parts))
            array = context.make_array(kind)(context, builder, value)
            stride = builder.add(array.nitems, cgutils.intp_t(_APART))
            array.data = builder.gep(array.data, [builder.mul(stride, values[1])])
            return array._getvalue()

        return impl_ret_borrowed(context, builder, tables, moved(tables, values[0]))

    return tables(tables, types.int64), emit


def lanes_of(array: Any) -> LanesType:
    return LanesType(array.dtype, WIDTH if array.ndim == 2 and array.layout == "C" else 1)


def _row_pointer(context: Any, builder: Any, signature: Any, values: Sequence[Any]) -> Any:
    row = context.cast(builder, values[1], signature.args[1], types.intp)
    return row_pointer(context, builder, signature.args[0], values[0], row)


def row_pointer(context: Any, builder: Any, kind: Any, table: Any, row: Any) -> Any:
    array = context.make_array(kind)(context, builder, table)
    if context.enable_boundscheck:
        cgutils.do_boundscheck(context, builder, row, builder.extract_value(array.shape, 0))
    lanes = lanes_of(kind)
    if lanes.width == 1:
        return cgutils.get_item_pointer(
            context, builder, kind, array, [row, row.type(0)][: kind.ndim]
        )
    return builder.gep(
        builder.bitcast(array.data, context.get_value_type(lanes).as_pointer()), [row]
    )


@intrinsic
def load(_: Any, array: Any, row: Any) -> Any:
    """Row `row` of an array from `rows`, or one item of a flat array or of a column."""

    def emit(context: Any, builder: Any, signature: Any, values: Sequence[Any]) -> Any:
        return builder.load(_row_pointer(context, builder, signature, values), align=4)

    return lanes_of(array)(array, row), emit


@intrinsic
def store(_: Any, array: Any, row: Any, value: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, values: Sequence[Any]) -> None:
        lanes = broadcast(context, builder, values[2], value, lanes_of(array))
        builder.store(lanes, _row_pointer(context, builder, signature, values), align=4)

    return types.void(array, row, value), emit


@intrinsic
def width(_: Any, array: Any) -> Any:
    """How many lanes `load` gives from this array. The compiler knows it as a constant."""
    return types.int64(array), lambda context, *_: context.get_constant(
        types.int64, lanes_of(array).width
    )


def by_width(many: Callable[..., Any], one: Callable[..., Any]) -> Callable[..., Any]:
    """A part that is `many` or `one`, by its first argument's lanes. Only that one is compiled."""

    def part(*arguments: Any) -> Any:
        return one(*arguments)

    @wraps(one)  # Numba wants the same parameters here
    def choose(table: Any, *_: Any) -> Any:
        return many if lanes_of(table).width > 1 else one

    overload(part, jit_options=INLINED)(choose)
    return part


@intrinsic
def bitmask(_: Any, condition: Any) -> Any:
    """An integer whose bit i says whether the condition holds in lane i."""

    def emit(context: Any, builder: Any, signature: Any, values: Sequence[Any]) -> Any:
        packed = builder.bitcast(values[0], ir.IntType(condition.width))
        return builder.zext(packed, ir.IntType(64))

    return types.int64(condition), emit


@intrinsic
def lowest_lane(_: Any, mask: Any) -> Any:
    """The position of the lowest set bit."""

    def emit(context: Any, builder: Any, signature: Any, values: Sequence[Any]) -> Any:
        return builder.cttz(values[0], cgutils.true_bit)

    return types.uint64(types.int64), emit


@intrinsic
def item(_: Any, lanes: Any, lane: Any) -> Any:
    """One lane's value, as a plain number."""

    def emit(context: Any, builder: Any, signature: Any, values: Sequence[Any]) -> Any:
        return values[0] if lanes.width == 1 else builder.extract_element(*values)

    return lanes.dtype(lanes, lane), emit
