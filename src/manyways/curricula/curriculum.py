"""The protocol of a curriculum, and the plainest one."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np

from manyways.base.state import State


class TaskSource(NamedTuple):
    """Where a `Curriculum` gets its tasks."""

    draw: Callable[..., Any]  # (rng) to one of the domain's `tasks`, or a new one
    mutate: Callable[..., Any] | None  # (task, rng) to a child, if the domain has `mutate`


class Curriculum(ABC):
    """Decides which tasks a generation meets. Draw all random numbers from `rng`."""

    @abstractmethod
    def choose(self, count: int, source: TaskSource, rng: np.random.Generator) -> Sequence[Any]:
        """The tasks of the next generation. It may be asked again, so change no state."""

    def add(self, tasks: Sequence[Any], scores: np.ndarray, solved: np.ndarray | None) -> None:  # noqa: B027
        """Take in how the chosen tasks went. Both arrays are (networks, tasks)."""

    def state(self) -> State:
        """All that `restore` needs, as a dict of arrays, JSON values and tasks."""
        return {}

    def restore(self, state: State) -> None:  # noqa: B027
        """Go on from what `state` gave."""


class RandomTasks(Curriculum):
    def choose(self, count: int, source: TaskSource, rng: np.random.Generator) -> Sequence[Any]:
        return [source.draw(rng) for _ in range(count)]
