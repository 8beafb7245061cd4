"""A task and a seed as one row of 32-bit words, and the way that a world reads them back.

The words are the seed's halves, then for each part of the task a number, or an array's place and
length, and then the arrays. A task's form is the same without its values: the shape of each part.
"""

import math
from collections.abc import Callable, Mapping
from itertools import count
from typing import Any

import numpy as np

from manyways.base.arrays import checked_int, number_array
from manyways.base.errors import InputError
from manyways.lanes.operations import bits_as_float
from manyways.lanes.tracing.tables import MOST_ITEMS, Table

Form = Any  # None without a task, a shape, or a dict of forms
_SEED, _PART = 2, 2  # sizes, in words


def encoded(task: Any, seed: int) -> tuple[Form, np.ndarray]:
    arrays: list[np.ndarray] = []

    def form_of(part: Any, name: str) -> Form:
        if isinstance(part, Mapping):
            return {key: form_of(item, f"{name}[{key!r}]") for key, item in part.items()}
        arrays.append(number_array(part, name, np.float32))
        return arrays[-1].shape

    task = task.state() if hasattr(task, "from_state") else task
    form = None if task is None else form_of(task, "task")
    head = _halves(seed)
    end, parts = _SEED + _PART * len(arrays), []
    for array in arrays:
        head += [end, len(array)] if array.ndim else [array.view(np.uint32).item(), 0]
        # An empty array reads as zeros.
        blank = math.prod(max(size, 1) for size in array.shape)
        parts.append(array.ravel() if array.size else np.zeros(blank, np.float32))
        end += len(parts[-1])
    if end > MOST_ITEMS:
        raise InputError(f"a world's task may have about {MOST_ITEMS:,} numbers, not {end:,}")
    words = [np.array(head, np.uint32), *parts]
    return form, np.concatenate([each.view(np.int32) for each in words])


def reseeded(words: np.ndarray, starts: np.ndarray, seed: int) -> np.ndarray:
    """A copy of the words of many tasks, all with this seed."""
    copy = words.copy()
    copy.view(np.uint32)[starts[:-1, None] + np.arange(_SEED)] = _halves(seed)
    return copy


def _halves(seed: int) -> list[int]:
    return list(divmod(checked_int(seed, "seed", 0, 2**64 - 1), 2**32))[::-1]


class _Task(dict[Any, Any]):
    def _refuse(self, *_: Any, **__: Any) -> Any:
        raise InputError("a task can only be read; keep what changes in the state")

    __setitem__ = __delitem__ = __ior__ = pop = popitem = clear = update = setdefault = _refuse

    def __reduce__(self) -> Any:
        return dict, (dict(self),)


def decoded(form: Form, word: Callable[[Any], Any]) -> tuple[tuple[Any, Any], Any]:
    """The seed's halves and the task, from the function that reads the word at an index."""
    places = count(_SEED, _PART)

    def number(index: Any) -> Any:
        return bits_as_float(word(index))

    def part(form: Form) -> Any:
        if isinstance(form, dict):
            return _Task({key: part(each) for key, each in form.items()})
        at = next(places)
        return Table.of(number, form, word(at), word(at + 1)) if form else number(at)

    return (word(0), word(1)), None if form is None else part(form)
