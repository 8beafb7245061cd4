"""Checks and small helpers for numbers and arrays on their way to a kernel."""

from collections.abc import Iterable, Iterator, Mapping, Sequence, Set, Sized, ValuesView
from contextlib import nullcontext
from typing import Any

import numpy as np

from manyways.base.errors import InputError

Seed = int | np.integer | np.random.SeedSequence | np.random.Generator
MAX_PAIRS = 50_000_000


def in_order(given: Any, name: str) -> Any:
    """What can be read twice and has an order: an iterator becomes a list, and a set is refused."""
    if type(given) in (np.ndarray, list):
        return given
    if isinstance(given, Mapping | Set):
        raise InputError(f"{name} must be a list or array, in order, not {given!r:.60}")
    if isinstance(given, np.ndarray) and hasattr(given, "mask"):
        return given.astype(float).filled(np.nan)  # type: ignore[attr-defined]
    return list(given) if isinstance(given, Iterator | ValuesView) else given


def number_array(given: Any, name: str, dtype: type = np.float64) -> np.ndarray:
    """A new C array, in which None is NaN, or an error that names the first item at fault."""
    given = in_order(given, name)
    try:
        with np.errstate(over="ignore") if dtype is np.float32 else nullcontext():
            return np.array(given, dtype, order="C")
    except (TypeError, ValueError, OverflowError):
        raise InputError(_fault(given, name)) from None


def finite_array(given: Any, name: str, dtype: type = np.float64) -> np.ndarray:
    """Like `number_array`, for numbers that must be finite."""
    given = in_order(given, name)
    array = number_array(given, name, dtype)
    finite = np.isfinite(array)
    if np.count_nonzero(finite) < finite.size:
        index = np.argwhere(~finite)[0].tolist()
        value = np.array(given, object)[tuple(index)]
        raise InputError(
            f"{name}{index or ''} is {value}; it must be a finite {array.dtype} number"
        )
    return array


def _fault(given: Any, name: str) -> str:
    shapes = []
    for index, item in enumerate(given if isinstance(given, list | tuple | np.ndarray) else []):
        try:
            shapes.append(np.array(item, float).shape)
        except (TypeError, ValueError, OverflowError):
            return f"{name}[{index}] is {item!r:.60}; it must be numeric"
        if shapes[index] != shapes[0]:
            return (
                f"{name}[{index}] is {item!r:.60}, of shape {shapes[index]}, but {name}[0] has the"
                f" shape {shapes[0]}"
            )
    return f"{name} must be a list or array of numbers, not {given!r:.60}"


def truth_values(given: Any, name: str, count: int) -> np.ndarray:
    """One for each of `count` things. NaN and None are refused, as they are neither."""
    if not (isinstance(given, np.ndarray) and given.dtype.kind in "biu"):
        given = finite_array(given, name)
    if given.shape not in ((count,), (count, 1)):
        raise InputError(
            f"{name} must have a value for each of the {count}, not the shape {given.shape}"
        )
    return given.ravel() != 0


def checked_int(value: Any, name: str, low: int, high: int) -> int:
    if (
        isinstance(value, bool)
        or not isinstance(value, int | np.integer)
        or not low <= value <= high
    ):
        raise InputError(f"{name} must be a whole number from {low} to {high:,}, not {value!r}")
    return int(value)


def seed_sequence(seed: Seed) -> np.random.SeedSequence:
    """A Generator is drawn from, so each call with it gives another."""
    if isinstance(seed, np.random.Generator):
        return np.random.SeedSequence(int.from_bytes(seed.bytes(16), "little"))
    if isinstance(seed, np.random.SeedSequence):
        return seed
    if isinstance(seed, bool) or not isinstance(seed, int | np.integer) or seed < 0:
        raise InputError(f"seed must be a whole number from 0, or a Generator, not {seed!r:.60}")
    return np.random.SeedSequence(int(seed))


def generator(seed: Seed, *keys: int) -> np.random.Generator:
    """The random stream for a seed; each choice of keys gives an independent one."""
    seed = seed_sequence(seed)
    return np.random.default_rng(
        np.random.SeedSequence(seed.entropy, spawn_key=(*seed.spawn_key, *keys))
    )


def objects(items: Iterable[Any]) -> np.ndarray:
    """A flat array of the items, even if they are lists or arrays themselves."""
    return np.fromiter(items, object)


def starts_of(parts: Sequence[Sized]) -> np.ndarray:
    """Where each part starts when they are laid end to end, and where the last ends."""
    return np.fromiter([0, *map(len, parts)], np.int64).cumsum()


def mean_between(distances: np.ndarray) -> float:
    """The mean of a square table off its diagonal, which must be zero."""
    return float(distances.sum() / max(len(distances) * (len(distances) - 1), 1))


def limit_pairs(rows: int, columns: int) -> None:
    if rows * columns > MAX_PAIRS:
        raise InputError(
            f"{rows:,} x {columns:,} trials are over the limit of {MAX_PAIRS:,} at once"
        )


def all_pairs(rows: int, columns: int) -> np.ndarray:
    limit_pairs(rows, columns)
    return np.ascontiguousarray(np.indices((rows, columns)).reshape(2, -1).T)


def checked_pairs(pairs: Any, rows: int, columns: int) -> np.ndarray:
    try:
        table = np.asarray(in_order(pairs, "pairs"))
    except ValueError as error:
        raise InputError(f"pairs must be rows of two indices: {error}") from None
    table = np.zeros((0, 2), np.int64) if table.shape[:1] == (0,) else table
    if table.shape[1:] != (2,) or table.dtype.kind not in "iu":
        raise InputError(
            f"pairs must be rows of two indices, not {table.dtype} of the shape {table.shape}"
        )
    if len(table) and (
        table.min() < 0 or table[:, 0].max() >= rows or table[:, 1].max() >= columns
    ):
        index = ((table < 0) | (table >= (rows, columns))).any(axis=1).argmax()
        raise InputError(
            f"pairs[{index}] is {table[index].tolist()}, outside lists of {rows} and {columns}"
        )
    return np.ascontiguousarray(table, np.int64)
