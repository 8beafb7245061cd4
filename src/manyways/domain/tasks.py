"""A domain's tasks: where they come from, their files, and what can be said of any task."""

import math
from collections.abc import Hashable, Iterator, Mapping, Sequence
from copy import deepcopy
from functools import cached_property
from itertools import zip_longest
from numbers import Real
from pathlib import Path
from typing import Any

import numpy as np

from manyways.base.arrays import generator
from manyways.base.errors import InputError, about
from manyways.base.files import AnyPath, Record, check_version, checked, read_json, write_json
from manyways.base.frozen import Frozen
from manyways.base.state import upgraded_parts
from manyways.coevolution.genomes import revived, stored
from manyways.curricula.curriculum import Curriculum, TaskSource
from manyways.domain.presentation import Find, Presentation
from manyways.history.genomes import task_bytes
from manyways.worlds.problem import Problem

TASK_FORMAT = 1
_MOST_TRAITS = 6
_MARK = "manyways.task"
_STREAM = 2000  # apart from those of a run, whose seed may be an episode's too


class Tasks:
    """What a user's functions return is copied, since they may use the same object again."""

    def __init__(self, domain: Any, presentation: Presentation) -> None:
        self._given = [] if domain.tasks is None else list(map(private, domain.tasks))
        self._new, self._presentation = domain.new_task, presentation
        self.mutate, self.distance = domain.mutate, domain.task_distance or number_distance
        values = [task for task in self._given if not isinstance(task, Path)]
        self._model = values[0] if values else self._new and self.new(generator(0))
        task_bytes(self._model)  # refuses what cannot be stored
        self.kind = type(self._model) if hasattr(self._model, "from_state") else None

    def first(self, files: Sequence[str]) -> dict[str, Any]:
        """By name: those in the files, or else the domain's own. With none, they are `new`."""
        tasks = {}
        for number, task in enumerate(list(map(Path, files)) or self._given, 1):
            name = str(task) if isinstance(task, Path) else self.seed_name(number)
            tasks[name] = self.load(name) if isinstance(task, Path) else task
            task_bytes(tasks[name])
        return tasks

    def seed_name(self, number: int) -> str:
        return f"seed {self._presentation.task} {number}"

    def new(self, rng: np.random.Generator) -> Any:
        if (task := self._new(rng)) is None:
            raise InputError("new_task must return the new task")
        return private(task)

    def draw(self, rng: np.random.Generator) -> Any:
        """One of the given tasks, or a new one; where there are both, either as often."""
        if self._new and (not self._given or rng.random() < 0.5):
            return self.new(rng)
        return self._loaded[rng.integers(len(self._loaded))]

    def of_seed(self, seed: int) -> Any:
        """That of a validation or held-out episode: a new one, or else each given one in turn."""
        if self._new:
            return self.new(generator(seed, _STREAM))
        return self._loaded[seed % len(self._loaded)]

    def chosen(self, curriculum: Curriculum, count: int, rng: np.random.Generator) -> Sequence[Any]:
        tasks = curriculum.choose(count, TaskSource(self.draw, self.mutate and self.child), rng)
        if not isinstance(tasks, list | tuple) or len(tasks) != count:
            raise InputError(f"a curriculum's choose() must return a list of {count} tasks")
        return tasks

    def stored_in(self, state: Any) -> Any:
        """A curriculum's state, with each task of the domain's own class as its `state()`."""
        if self.kind and isinstance(state, self.kind):
            return {_MARK: state.state()}
        if type(state) in (list, tuple):
            return type(state)(map(self.stored_in, state))
        return {k: self.stored_in(v) for k, v in state.items()} if type(state) is dict else state

    def revived(self, task: Any) -> Any:
        """One from the history, which has a task of the domain's own class as its `state()`."""
        return task if not self.kind or isinstance(task, self.kind) else revived(task, self.kind)

    def revived_in(self, state: Any) -> Any:
        return upgraded_parts(state, {_MARK}, lambda part: revived(part[_MARK], self.kind))

    @cached_property
    def _loaded(self) -> list[Any]:
        return list(self.first(()).values())

    def child(self, task: Any, rng: np.random.Generator) -> Any:
        if (child := self.mutate(private(task), rng)) is None:
            raise InputError("mutate must return the new task")
        return private(child)

    def traits(self, task: Any) -> Mapping[str, float]:
        traits = (self._presentation.traits or _plain_traits)(task)
        clashes = "hidden" in traits or "connections" in traits  # with the networks' metrics
        prefix = f"{self._presentation.task}_" if clashes else ""
        return {prefix + name: value for name, value in traits.items()}

    def load(self, path: str) -> Any:
        own = self._presentation.load
        return private(own(path)) if own else load_task(path, self._model)

    def save(self, find: Find, path: Path, solved_by: str) -> None:
        if self._presentation.save:
            self._presentation.save(find, path, solved_by)
        else:
            content = {"task": stored(find.task), "solved_by": solved_by, "seed": find.seed}
            write_json(path, {"format_version": TASK_FORMAT, **content})


def task_key(task: Any) -> Hashable:
    """Equal for like tasks."""
    return task.key if isinstance(task, Problem) else task_bytes(task)


def private(task: Any) -> Any:
    """A task that a user's function may edit in place without harm."""
    return task if isinstance(task, float | int | str | Frozen) else deepcopy(task)


def numbers_in(value: Any) -> Iterator[float]:
    value = stored(value)
    if isinstance(value, Real | np.bool_):
        yield float(value)
    elif isinstance(value, np.ndarray) and value.dtype.kind in "biuf":
        yield from value.astype(float).ravel().tolist()
    elif isinstance(value, dict | list | tuple):
        for item in value.values() if isinstance(value, dict) else value:
            yield from numbers_in(item)
    elif isinstance(value, str):
        yield from map(ord, value)


def number_distance(a: Any, b: Any) -> float:
    """Euclidean over all the numbers in two tasks, a missing one being 0."""
    pairs = zip_longest(numbers_in(a), numbers_in(b), fillvalue=0)
    return math.sqrt(sum((one - other) ** 2 for one, other in pairs))


def _plain_traits(task: Any) -> dict[str, float]:
    """A number itself, the first numbers of a dict, or else the length."""
    value = stored(task)
    if isinstance(value, Real):
        return {"task": float(value)}
    parts = value if isinstance(value, dict) else {"task": value}
    traits: dict[str, float] = {}
    for name, part in parts.items():
        if isinstance(part, Real):
            traits[str(name)] = float(part)
        elif isinstance(part, list | tuple | str) or np.ndim(part):
            traits[f"{name}_length"] = len(part)
    return dict(list(traits.items())[:_MOST_TRAITS])


def load_task(path: AnyPath, like: Any = None) -> Any:
    """Read a task from a file that a run wrote.

    JSON has only lists and dicts. Given `like`, any task of the same domain, it comes back with
    that one's arrays, tuples or class.
    """
    content = read_json(path)
    with about(path):
        if not isinstance(content, dict) or "task" not in content:
            raise InputError('this is not a task\'s file: it needs the key "task"')
        check_version(checked(_Version, content).format_version, TASK_FORMAT)
        try:
            return revived(_like(stored(like), content["task"]), like)
        except (TypeError, ValueError, LookupError) as error:
            raise InputError(f"its task does not fit this domain: {error}") from None


class _Version(Record):
    format_version: int = TASK_FORMAT


def _like(model: Any, value: Any) -> Any:
    if isinstance(model, np.ndarray):
        array = np.array(value)
        return array.astype(model.dtype) if array.dtype.kind == model.dtype.kind else array
    if isinstance(model, dict) and isinstance(value, dict):
        keys = {str(key): key for key in model}
        return {keys.get(k, k): _like(model.get(keys.get(k)), item) for k, item in value.items()}
    if isinstance(model, list | tuple) and isinstance(value, list) and model:
        items = [_like(model[min(at, len(model) - 1)], item) for at, item in enumerate(value)]
        return tuple(items) if isinstance(model, tuple) else items
    return value
