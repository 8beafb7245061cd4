"""A kernel's arguments as one flat block of 8-byte words, which a GPU takes by value.

A number is one word. An array is its address and then its shape. Scratch `Rows` lie on the thread's
stack, and their word is their count. What the words mean, their `Layout`, is compiled in.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from itertools import count
from typing import Any

import numba
import numpy as np
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

WORD = 8  # bytes
FIXED_ROWS = 64  # up to this count is compiled in, so that such rows can become registers


@dataclass(frozen=True)
class Rows:
    """Stands for `rows(count, dtype)`: a zeroed table, one lane wide."""

    count: int
    dtype: Any = np.float32


@dataclass(frozen=True)
class _Array:
    dtype: np.dtype
    dimensions: int


@dataclass(frozen=True)
class _Tuple:
    kind: type = field(repr=False)
    names: tuple[str, ...]
    parts: tuple["Layout", ...]


Layout = Rows | _Array | _Tuple | np.dtype | None


def layout_of(value: Any) -> Layout:
    """All that compiled code knows of nested tuples of numbers, arrays and Rows."""
    if isinstance(value, tuple):
        names = type(value).__name__, *getattr(value, "_fields", ())
        return _Tuple(type(value), names, tuple(map(layout_of, value)))
    if isinstance(value, Rows):
        return Rows(room_for(value), np.dtype(value.dtype))
    if isinstance(value, np.ndarray):
        return _Array(value.dtype, value.ndim)
    return None if value is None else np.asarray(value).dtype


def room_for(rows: Rows) -> int:
    """Large tables come in few sizes, so that growing networks and levels seldom compile."""
    if (needed := int(rows.count)) <= FIXED_ROWS:
        return needed
    power = 1 << (needed - 1).bit_length()
    return power if needed > power * 3 // 4 else power * 3 // 4


def leaves(value: Any) -> Iterator[Any]:
    if isinstance(value, tuple):
        for part in value:
            yield from leaves(part)
    elif value is not None:
        yield value


def block_of(value: Any, address_of: Callable[[np.ndarray], int]) -> np.ndarray:
    """`address_of` says where a copy of an array lies, in C order."""
    numbers = []
    for leaf in leaves(value):
        if isinstance(leaf, np.ndarray):
            numbers += [address_of(leaf), *leaf.shape]
        else:
            numbers.append(leaf.count if isinstance(leaf, Rows) else leaf)
    words = [np.asarray(number).tobytes().ljust(WORD, b"\0") for number in numbers]
    return np.frombuffer(bytearray().join(words), np.uint64)


def reader(layout: Layout) -> Any:
    """A compiled function from the address of a block to the value that it stands for."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        words, numbers = builder.bitcast(values[0], cgutils.int8_t.as_pointer()), count(0, WORD)

        def next_word(kind: Any) -> Any:
            word = builder.gep(words, [cgutils.intp_t(next(numbers))], inbounds=True)
            pointer = builder.bitcast(word, context.get_data_type(kind).as_pointer())
            return context.unpack_value(builder, kind, pointer)

        return _built(context, builder, layout, next_word)

    return intrinsic(lambda _, address: (_type_of(layout)(address), emit))


def _type_of(layout: Layout) -> Any:
    if isinstance(layout, _Tuple):
        return types.BaseTuple.from_types(list(map(_type_of, layout.parts)), layout.kind)
    if isinstance(layout, Rows):
        return types.Array(numba.from_dtype(layout.dtype), 2, "A")
    if isinstance(layout, _Array):
        return types.Array(numba.from_dtype(layout.dtype), layout.dimensions, "C")
    return types.none if layout is None else numba.from_dtype(layout)


def _built(context: Any, builder: Any, layout: Layout, next_word: Callable[[Any], Any]) -> Any:
    kind, word = _type_of(layout), cgutils.intp_t
    if layout is None:
        return context.get_dummy_value()
    if isinstance(layout, np.dtype):
        return next_word(kind)
    if isinstance(layout, _Tuple):
        parts = [_built(context, builder, part, next_word) for part in layout.parts]
        return context.make_tuple(builder, kind, parts)

    size = layout.dtype.itemsize
    if isinstance(layout, Rows):
        data = cgutils.alloca_once(builder, context.get_data_type(kind.dtype), max(layout.count, 1))
        cgutils.memset(builder, data, word(layout.count * size), 0)
        length = next_word(types.intp)
        shape = [word(layout.count) if layout.count <= FIXED_ROWS else length, word(1)]
        strides = [word(size), word(0)]  # 0 tells the compiler that the lane's number is no matter
    else:
        data = next_word(types.CPointer(kind.dtype))
        shape = [next_word(types.intp) for _ in range(kind.ndim)]
        strides = [word(size)]
        for length in shape[:0:-1]:
            strides.insert(0, builder.mul(strides[0], length))
    array = context.make_array(kind)(context, builder)
    context.populate_array(
        array, data=data, shape=shape, strides=strides, itemsize=size, meminfo=None
    )
    return array._getvalue()
