"""Arrays in which each lane can look up its own item."""

import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from manyways.base.arrays import number_array
from manyways.base.errors import InputError
from manyways.lanes.operations import DTYPES, floor, kind_of, where
from manyways.lanes.tracing.functions import maximum, minimum, to_int
from manyways.lanes.tracing.trace import Lane
from manyways.lanes.tracing.values import Value, as_value, checking, rounded

MOST_ITEMS = 2**20


class Axis(NamedTuple):
    size: int
    length: Any  # the size again; a lane where it may differ between episodes
    stride: int


@dataclass(frozen=True, eq=False)
class Table:
    """`table[i]` or `table[i, j]` reads it, with numbers, lanes or slices.

    A negative whole index counts from the end. Any other is rounded down, and stops at either end.
    """

    read: Callable[[Any], Any]  # the item at a flat index
    first: Any
    axes: tuple[Axis, ...]

    @classmethod
    def of(cls, read: Any, shape: tuple[int, ...], first: Any = 0, length: Any = None) -> "Table":
        lengths = shape if length is None else (length, *shape[1:])
        strides = [math.prod(shape[axis + 1 :]) for axis in range(len(shape))]
        return cls(read, first, tuple(map(Axis, shape, lengths, strides)))

    @property
    def shape(self) -> tuple[int, ...]:
        return tuple(axis.size for axis in self.axes)

    def __getitem__(self, index: Any) -> Any:
        parts = index if isinstance(index, tuple) else (index,)
        if len(parts) > len(self.axes):
            raise InputError(f"a table of the shape {self.shape} has no {len(parts)} axes")
        first, axes = self.first, []
        with checking(None):
            for (size, length, stride), part in zip(self.axes, parts, strict=False):
                if not isinstance(part, slice):
                    first += _inside(part, length) * stride
                elif chosen := range(size)[part]:
                    first += chosen.start * stride
                    axes.append(Axis(len(chosen), len(chosen), chosen.step * stride))
                else:
                    axes.append(Axis(0, 0, 0))
        axes += self.axes[len(parts) :]
        return Table(self.read, first, tuple(axes)) if axes else self.read(first)

    def __len__(self) -> int:
        return self.axes[0].size

    def __iter__(self) -> Iterator[Any]:
        return (self[at] for at in range(len(self)))

    def _refuse(self, *_: Any, **__: Any) -> Any:
        raise InputError(
            "a task's array or a table can only be read, item by item; index it, loop over it, or"
            " make a list(...) of it"
        )

    __array__ = __setitem__ = __eq__ = __ne__ = __add__ = __radd__ = __mul__ = __rmul__ = _refuse
    __hash__ = object.__hash__

    def __repr__(self) -> str:
        return f"<table of the shape {self.shape}>"


def _inside(index: Any, length: Any) -> Any:
    at, from_end = to_int(index), index <= -1
    if kind_of(index) is float:  # a place just off the start must not read the far end
        from_end &= floor(index) == index
    return maximum(minimum(where(from_end, at + length, at), length - 1), 0)


def table(items: Any) -> Table:
    """An array, or nested lists of numbers or lanes, that a lane can index: `table(grid)[y, x]`."""
    flat, shape = _flattened(items)
    if not shape or not 0 < len(flat) <= MOST_ITEMS:
        raise InputError(f"a table needs a list or array of 1 to {MOST_ITEMS:,} numbers")
    if isinstance(flat, list) and any(isinstance(item, Value) for item in flat):
        return Table.of(partial(_chosen, flat), shape)
    numbers = number_array(flat, "a table's items", np.float32)
    if (exact := np.asarray(flat)).dtype.kind in "biu":
        rounded(exact.min()), rounded(exact.max())  # refuses those that are too large
        return Table.of(partial(_entry, exact.astype(np.int32).tobytes(), int), shape)
    return Table.of(partial(_entry, numbers.tobytes(), float), shape)


def length(items: Any) -> Any:
    """`len`, as a lane for a task's array. One compiled step then serves tasks of any length."""
    return items.axes[0].length if isinstance(items, Table) else len(items)


def _flattened(items: Any) -> tuple[Any, tuple[int, ...]]:
    if isinstance(items, np.ndarray):
        return items.ravel(), items.shape
    if not isinstance(items, list | tuple | range | Table):
        return [items], ()
    parts = [_flattened(item) for item in items]
    if len(shapes := {shape for _, shape in parts}) > 1:
        raise InputError("a table's rows must all have the same length")
    return [item for flat, _ in parts for item in flat], (len(parts), *next(iter(shapes), ()))


def _chosen(items: Sequence[Any], index: Any) -> Any:
    chosen, index = items[0], as_value(index)
    for at, item in enumerate(items[1:], 1):
        chosen = where(index == at, item, chosen)
    return as_value(chosen)


def _entry(content: bytes, kind: type, index: Any) -> Any:
    if isinstance(index, Lane):
        return index.trace.add("entry", kind, [index], content)
    return as_value(np.frombuffer(content, DTYPES[kind])[int(index)])
