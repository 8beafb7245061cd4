"""Things of different lengths that lie end to end in one array, as genomes and programs do."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

from manyways.lanes.jit import inlined, kernel, lean_kernel
from manyways.lanes.random_streams import scramble
from manyways.lanes.threads import place_for

Parts = tuple[np.ndarray, np.ndarray]  # items end to end; where each part starts, and the last ends


def buffer(size: int, dtype: Any) -> np.ndarray:
    """Room for at least so many items. It comes in few sizes, so that freed memory fits again.

    Fresh pages from the system would cost more than filling them.
    """
    step = 1 << max(size.bit_length() - 2, 0)
    return np.empty(-(-size // step) * step, dtype)


def take_parts(parts: Parts, indices: np.ndarray) -> Parts:
    """The parts at these indices, which must be in range. An item may be a row."""
    items, starts = parts
    row = items.itemsize * math.prod(items.shape[1:])
    taken, new_starts = _take(_bytes(items), starts, indices, row)
    return taken.view(items.dtype).reshape(-1, *items.shape[1:]), new_starts


def join_parts(first: Parts, second: Parts) -> Parts:
    (items, starts), (more, more_starts) = first, second
    both = np.concatenate([_bytes(items), _bytes(more)]).view(items.dtype)
    return both.reshape(-1, *items.shape[1:]), np.concatenate(
        [starts[:-1], more_starts + len(items)]
    )


def hash_parts(parts: Parts) -> np.ndarray:
    """64 bits for each part of a flat array of int32, the same in any process."""
    hashes = np.empty(len(parts[1]) - 1, np.int64)
    _hash_all(*parts, hashes)
    return hashes


def _bytes(items: np.ndarray) -> np.ndarray:
    """NumPy copies records field by field, and Numba would compile for each type."""
    return items.ravel().view(np.uint8)


@kernel
def _take(data: np.ndarray, starts: np.ndarray, indices: np.ndarray, size: int) -> Parts:
    new_starts = np.zeros(len(indices) + 1, np.int64)
    for at, index in enumerate(indices):
        new_starts[at + 1] = new_starts[at] + starts[index + 1] - starts[index]
    taken = np.empty(new_starts[len(indices)] * size, np.uint8)
    for at, index in enumerate(indices):
        copy_into(
            taken[new_starts[at] * size :], data[starts[index] * size : starts[index + 1] * size]
        )
    return taken, new_starts


@lean_kernel
def _hash_all(words: np.ndarray, starts: np.ndarray, hashes: np.ndarray) -> None:
    for part in range(len(hashes)):
        own, total = words[starts[part] : starts[part + 1]], np.uint64(0)
        for at in range(len(own)):
            total += scramble((at + 1 << 32) + np.uint32(own[at]))
        hashes[part] = total


@intrinsic
def copy_into(_: Any, place: Any, items: Any) -> Any:
    """Copy a contiguous array to the beginning of another of its type."""

    def emit(context: Any, builder: Any, signature: Any, values: Sequence[Any]) -> None:
        to, source = (
            context.make_array(kind)(context, builder, value)
            for kind, value in zip(signature.args, values, strict=True)
        )
        if context.enable_boundscheck:
            cgutils.do_boundscheck(
                context, builder, source.nitems, builder.add(to.nitems, to.nitems.type(1))
            )
        cgutils.raw_memcpy(builder, to.data, source.data, source.nitems, source.itemsize)

    assert place.layout == items.layout == "C" and place.dtype == items.dtype
    return types.void(place, items), emit


@inlined
def hand_in(
    board: np.ndarray, turn: int, made: np.ndarray, ends: np.ndarray, items: np.ndarray
) -> None:
    """Put the parts that a thread has made behind those of earlier turns.

    `ends` is their stretch of the starts. It comes counted within `made`, and is moved on.
    """
    size = ends[len(ends) - 1]
    first = place_for(board, turn, size)
    copy_into(items[first:], made[:size])
    for part in range(len(ends)):
        ends[part] += first
