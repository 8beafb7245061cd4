"""MCC's criterion, made two-sided: a task stays while some networks solve it, but not most."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from manyways.base.errors import InputError
from manyways.base.state import State
from manyways.curricula.curriculum import Curriculum, TaskSource

_CAPACITY = 300
_KEPT, _MUTATED = 0.3, 0.2  # shares of a generation's tasks; the rest are new
_TOO_EASY = 0.8  # the share of the networks that solve it


class Frontier(Curriculum):
    def __init__(self) -> None:
        self._tasks: list[Any] = []  # those that were last met longest ago come first

    def choose(self, count: int, source: TaskSource, rng: np.random.Generator) -> Sequence[Any]:
        kept = rng.permutation(len(self._tasks))[: round(_KEPT * count)]
        chosen = [self._tasks[at] for at in kept.tolist()]
        if source.mutate and chosen:
            parents = rng.integers(len(chosen), size=round(_MUTATED * count))
            chosen += [source.mutate(chosen[at], rng) for at in parents.tolist()]
        elif source.mutate:  # with no frontier yet, or none left, it looks beside the first tasks
            chosen = [source.mutate(source.draw(rng), rng) for _ in range(round(_MUTATED * count))]
        return chosen + [source.draw(rng) for _ in range(count - len(chosen))]

    def add(self, tasks: Sequence[Any], scores: np.ndarray, solved: np.ndarray | None) -> None:
        if solved is None:
            raise InputError("for a frontier, the function must return Result(score, solved=...)")
        shares = zip(tasks, solved.mean(axis=0).tolist(), strict=True)
        met = {id(task): (task, share) for task, share in shares}
        others = [task for task in self._tasks if id(task) not in met]
        staying = [task for task, share in met.values() if 0 < share < _TOO_EASY]
        self._tasks = (others + staying)[-_CAPACITY:]

    def state(self) -> State:
        return {"tasks": self._tasks}

    def restore(self, state: State) -> None:
        self._tasks = list(state["tasks"])
