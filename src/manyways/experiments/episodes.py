"""Call a domain's function, in either of its forms, and check what it returns."""

import math
import threading
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from manyways.base.arrays import finite_array, number_array
from manyways.base.errors import InputError
from manyways.coevolution.criterion import Batched
from manyways.experiments.domain import Result
from manyways.experiments.genomes import private
from manyways.neat.networks import Networks
from manyways.workers.sharing import Workers
from manyways.worlds.resident import Resident


@dataclass
class Results:
    """A row a network or pair. All but `behaviors` have a column an episode."""

    scores: np.ndarray | None
    behaviors: np.ndarray | None  # the mean over the episodes that have one
    viable: np.ndarray
    solved: np.ndarray | None
    metrics: dict[str, float]
    steps: np.ndarray  # (rows,): of all its episodes
    may_breed: np.ndarray  # (rows,): viable in every episode, and with a behavior if others have


class Episodes:
    def __init__(self, function: Any, workers: Workers, log: Callable[[str], None]) -> None:
        self._batched = function.function if isinstance(function, Batched) else None
        self._collect = function.collect if isinstance(function, Batched) else None
        self._episode, self._workers, self._log = partial(_episode, function), workers, log
        self._warned, self._counting = False, threading.Lock()
        self.steps = 0  # that the results have reported

    def play(self, networks: Sequence[Any], seeds: Sequence[int]) -> Results:
        """Every network plays the episode of every seed."""
        if self._batched:
            result = self._batched(Networks.of(networks).copy(), list(seeds))
        else:
            jobs = [(network, seed) for network in networks for seed in seeds]
            result = stacked(self._workers.map(self._episode, jobs), len(seeds))
        return self.checked(result if isinstance(result, Result) else Result(result), len(networks))

    def attempt(self, agents: Networks, tasks: Sequence[Any], pairs: np.ndarray, seed: int) -> Any:
        """For rows of (agent index, task index), Results of one episode each."""
        return self._with_verdicts(self._attempted(agents, tasks, pairs, seed), len(pairs))

    def verdicts(self, agents: Networks, tasks: Sequence[Any], pairs: np.ndarray, seed: int) -> Any:
        """Of `attempt`, only which pairs were solved and their steps, each (pairs,)."""
        result = self._attempted(agents, tasks, pairs, seed)
        if (  # whole numbers are finite, so these need no further check
            result.score is result.behavior is None
            and result.viable is True
            and _is_column(result.solved, "b", len(pairs))
            and _is_column(result.steps, "i", len(pairs))
        ):
            self._count(result.steps)
            return result.solved, result.steps
        results = self._with_verdicts(result, len(pairs))
        return results.solved[:, 0], results.steps

    def _attempted(self, agents: Networks, tasks: Sequence[Any], pairs: Any, seed: int) -> Result:
        if self._batched and self._collect:
            own = tasks if isinstance(tasks, Resident) else self._collect(tasks)
            result = self._batched(agents, own, pairs, seed)
        elif self._batched:
            result = self._batched(agents.copy(), list(map(private, tasks)), pairs, seed)
        else:
            jobs = [(agents[agent], tasks[task], seed) for agent, task in pairs.tolist()]
            result = stacked(self._workers.map(self._episode, jobs), 1)
        return result if isinstance(result, Result) else Result(solved=result)

    def _count(self, steps: np.ndarray) -> None:
        total = int(steps.sum())
        with self._counting:
            self.steps += total

    def _with_verdicts(self, result: Result, count: int) -> Any:
        results = self.checked(result, count)
        if results.solved is None:
            raise InputError(
                "with tasks, the domain's function must return true or false, or"
                " Result(score, solved=...)"
            )
        return results

    def checked(self, result: Result, count: int) -> Results:
        """An episode whose numbers are not finite is not viable, and solves nothing."""
        scores, viable, solved = (
            _table(getattr(result, name), name, count) for name in ("score", "viable", "solved")
        )
        viable, sound = _table(True, "", count) if viable is None else viable, np.True_
        for table in (scores, viable, solved):
            sound = sound if table is None else sound & np.isfinite(table)
        behaviors, known = None, np.ones((count, 1), bool)
        if result.behavior is not None:
            behaviors = number_array(result.behavior, "behavior")
            if len(np.atleast_1d(behaviors)) != count or not behaviors.size:
                raise InputError(
                    f"behavior must have a row for each of the {count}, not the shape"
                    f" {behaviors.shape}"
                )
            behaviors = behaviors.reshape(count, -1)
            known = np.isfinite(behaviors).all(axis=1, keepdims=True)
        if not self._warned and (~(sound & known) & (viable != 0)).any():
            self._warned = True
            self._log(
                "An episode gave NaN, infinity or no result. Its network counts as not viable, as"
                " will any more such."
            )
        viable = sound & (viable != 0)
        metrics = {
            name: float(np.mean(number_array(values, f"metrics[{name!r}]")))
            for name, values in result.metrics.items()
        }
        steps = np.zeros(count, np.int64)
        if result.steps is not None:
            steps[:] = _table(finite_array(result.steps, "steps"), "steps", count).sum(axis=1)
            self._count(steps)
        solved = None if solved is None else viable & (solved != 0)
        return Results(
            scores, behaviors, viable, solved, metrics, steps, (viable & known).all(axis=1)
        )


def _episode(function: Callable[..., Any], job: tuple[Any, ...]) -> Result:
    network, *task, seed = job
    network.reset()
    result = function(network, *map(private, task), seed)
    if isinstance(result, Result):
        if isinstance(result.solved, float) and 0 < abs(result.solved) != 1:
            raise InputError(f"a Result's solved must be true or false, not {result.solved}")
        return result
    if isinstance(result, bool | np.bool_):
        return Result(result, solved=result if task else None)
    if result is None or isinstance(result, tuple | dict | str) or np.size(result) != 1:
        raise InputError(
            f"the domain's function returned {result!r:.60}; it must return a score, or"
            " Result(score, behavior=...)"
        )
    return Result(result)


def stacked(results: list[Result], episodes: int) -> Result:
    """One Result of arrays. What an episode left out is NaN, or for `solved`, false."""

    def column(name: str, absent: float) -> np.ndarray | None:
        values = [getattr(result, name) for result in results]
        if all(value is None for value in values):
            return None
        try:
            numbers = [absent if value is None else np.asarray(value).item() for value in values]
            return np.array(numbers, float).reshape(-1, episodes)
        except (TypeError, ValueError) as error:
            raise InputError(f"a Result's {name} must be one number: {error}") from None

    behaviors = None
    if known := [result.behavior for result in results if result.behavior is not None]:
        blank = np.full(np.shape(known[0]), np.nan)
        rows = [blank if result.behavior is None else result.behavior for result in results]
        table = number_array(rows, "the behavior of episode ").reshape(-1, episodes, blank.size)
        behaviors = mean_behaviors(table)
    metrics: dict[str, list[Any]] = {}
    for result in results:
        for name, value in result.metrics.items():
            metrics.setdefault(name, []).append(value)
    score, viable, solved = column("score", math.nan), column("viable", 1), column("solved", 0)
    return Result(score, behaviors, viable, solved, metrics, column("steps", 0))


def mean_behaviors(table: np.ndarray) -> np.ndarray:
    """(networks, episodes, size) to (networks, size), over the episodes that have a finite one."""
    finite = np.isfinite(table).all(axis=2, keepdims=True)
    with np.errstate(invalid="ignore"):
        return np.where(finite, table, 0).sum(axis=1) / finite.sum(axis=1)


def _is_column(given: Any, kind: str, count: int) -> bool:
    return type(given) is np.ndarray and given.dtype.kind == kind and given.shape == (count,)


def _table(given: Any, name: str, count: int) -> Any:
    if given is None:
        return None
    table = number_array(given, name)
    if not table.ndim and name != "score":
        return np.full((count, 1), table)
    if table.shape[:1] != (count,) or table.ndim > 2 or not table.size:
        raise InputError(
            f"{name} must have a row for each of the {count}, not the shape {table.shape}"
        )
    return table.reshape(count, -1)
