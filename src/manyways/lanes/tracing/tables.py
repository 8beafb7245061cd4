"""Arrays in which each lane can look up its own item."""

import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from manyways.base.arrays import number_array
from manyways.base.errors import InputError
from manyways.lanes.tracing.functions import floor, maximum, minimum, to_int, where
from manyways.lanes.tracing.plain import as_value
from manyways.lanes.tracing.trace import Lane
from manyways.lanes.tracing.values import Value, kind_of

MOST_ITEMS = 2**20


@dataclass(frozen=True, eq=False)
class Table:
    """`table[i]` or `table[i, j]` reads it, with numbers or lanes.

    A float index is rounded down, a negative one counts from the end, and one beyond either end
    reads that end.
    """

    read: Callable[[Any], Any]  # the item at a flat index
    first: Any
    shape: tuple[int, ...]
    length: Any  # shape[0]; a lane where it may differ between episodes

    def __getitem__(self, index: Any) -> Any:
        if isinstance(index, slice):
            return [self[at] for at in range(len(self))[index]]
        if isinstance(index, tuple):
            if not 0 < len(index) <= len(self.shape):
                raise InputError(f"a table of the shape {self.shape} has no {len(index)} axes")
            part, rest = self[index[0]], index[1:]
            if rest and isinstance(index[0], slice):
                return [row[rest] for row in part]
            return part[rest] if rest else part
        kind_of(index)  # refuses what is no number
        at = to_int(floor(index))
        at = maximum(minimum(where(at < 0, at + self.length, at), self.length - 1), 0)
        inner = self.shape[1:]
        first = self.first + at * math.prod(inner)
        return Table(self.read, first, inner, inner[0]) if inner else self.read(first)

    def __len__(self) -> int:
        return self.shape[0]

    def __iter__(self) -> Iterator[Any]:
        return iter(self[:])

    def __array__(self, *_: Any, **__: Any) -> Any:
        raise InputError("NumPy cannot take a world's task or table; index it, or loop over it")

    def __repr__(self) -> str:
        return f"<table of the shape {self.shape}>"


def table(items: Any) -> Table:
    """An array, or nested lists of numbers or lanes, that a lane can index: `table(grid)[y, x]`."""
    flat, shape = _flattened(items)
    if not shape or not 0 < len(flat) <= MOST_ITEMS:
        raise InputError(f"a table needs a list or array of 1 to {MOST_ITEMS:,} numbers")
    if isinstance(flat, list) and any(isinstance(item, Value) for item in flat):
        return Table(partial(_chosen, flat), 0, shape, shape[0])
    numbers = number_array(flat, "a table's items", np.float32)
    if np.asarray(flat).dtype.kind in "biu" and (abs(numbers) < 2**31).all():
        return Table(partial(_entry, np.array(flat, np.int32).tobytes(), int), 0, shape, shape[0])
    return Table(partial(_entry, numbers.tobytes(), float), 0, shape, shape[0])


def length(items: Any) -> Any:
    """`len`, as a lane for a task's array. One compiled step then serves tasks of any length."""
    return items.length if isinstance(items, Table) else len(items)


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
    chosen = items[0]
    for at, item in enumerate(items[1:], 1):
        chosen = where(index == at, item, chosen)
    return as_value(chosen)


def _entry(content: bytes, kind: type, index: Any) -> Any:
    if isinstance(index, Lane):
        return index.trace.add("entry", kind, [index], content)
    return as_value(np.frombuffer(content, np.int32 if kind is int else np.float32)[int(index)])
