"""Call a domain's function, in either of its forms, and check what it returns."""

import math
import threading
from collections.abc import Callable, Iterable, Mapping, Sequence
from copy import copy
from dataclasses import dataclass, field
from functools import lru_cache, partial
from typing import Any, Literal, NamedTuple

import numpy as np

from manyways.base.arrays import all_pairs, finite_array, generator, number_array
from manyways.base.errors import InputError
from manyways.coevolution.criterion import Batched, Verdicts
from manyways.coevolution.verdict_cache import Memo
from manyways.domain.domain import takes_phase
from manyways.domain.tasks import private, task_key
from manyways.neat.networks import Networks
from manyways.workers.sharing import Workers
from manyways.worlds.resident import Resident

Phase = Literal["training", "validation", "held_out"]
_UNCHANGING = float, int, type(None), np.generic
_WAVES = 5  # for episodes in Python, which are costly


@dataclass
class Result:
    """How an episode went. From a `Batched` function, each part is an array with a row each."""

    score: Any = None  # higher is better
    behavior: Any = None  # a few numbers that say what the network did, for novelty and rosters
    viable: Any = True  # false keeps the network from breeding
    solved: Any = None  # whether it succeeded; with tasks, that is the minimal criterion
    # Numbers by name, whose means go to a search's metrics.csv.
    metrics: Mapping[str, Any] = field(default_factory=dict)
    steps: Any = None  # the episode's length; metrics.csv has their running total


class Seeds(NamedTuple):
    """Where the seeds of each phase begin, and training's end. Held-out ones count from 0."""

    validation: int = 2**20
    training: int = 2**21
    end: int = 2**31

    def of_generation(self, run_seed: int, generation: int, count: int) -> list[int]:
        return generator(run_seed, 0, generation).integers(self.training, self.end, count).tolist()

    def of_validation(self, count: int) -> range:
        return range(self.validation, self.validation + count)

    @lru_cache(1024)  # noqa: B019
    def of_batch(self, run_seed: int, batch: int) -> int:
        return int(generator(run_seed, 2, batch).integers(self.training, self.end))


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
    """`steps` adds up the lengths of all that were asked for, those that were recalled too."""

    def __init__(self, function: Any, workers: Workers, log: Callable[[str], None]) -> None:
        self.batched = isinstance(function, Batched)
        form = function if self.batched else Batched(function, _WAVES)
        self.waves, self.deterministic, self.collect = form.waves, form.deterministic, form.collect
        self._call = partial(_call, form.function, takes_phase(form.function))
        self._episode, self._workers, self._log = partial(_episode, self._call), workers, log
        single = partial(_call, form.single, False) if form.single else None
        self._single = single if self.batched else self._call
        self._memo = Memo(self._answers, task_key) if self.deterministic else None
        self._warned, self._counting, self.steps = False, threading.Lock(), 0

    def play(self, networks: Sequence[Any], seeds: Iterable[int], phase: Phase) -> Results:
        """Every network plays the episode of every seed."""
        seeds = list(seeds)
        if self.batched:
            result = self._call(phase, Networks.of(networks).copy(), seeds)
        else:
            jobs = [(phase, network, seed) for network in networks for seed in seeds]
            result = _stacked(self._workers.map(self._episode, jobs), len(seeds))
        return self.counted(result if isinstance(result, Result) else Result(result), len(networks))

    def on_tasks(
        self, networks: Sequence[Any], tasks: Sequence[Any], seeds: Sequence[int], phase: Phase
    ) -> Results:
        """Every network plays each task, in the episode of that task's seed."""
        networks, parts, order = Networks.of(networks), [], []
        for seed in dict.fromkeys(seeds):
            order += (places := [at for at, each in enumerate(seeds) if each == seed])
            pairs = all_pairs(len(networks), len(places))
            result = self._called(networks, [tasks[at] for at in places], pairs, seed, phase)
            if not isinstance(result, Result):
                result = (
                    Result(solved=result) if np.asarray(result).dtype == bool else Result(result)
                )
            parts.append(self.counted(result, len(pairs)))
        return _side_by_side(parts, len(networks), np.argsort(order))

    @property
    def takes_scripts(self) -> bool:
        return self._single is not None

    def scripted(self, player: Any, episodes: Iterable[tuple[Any, ...]], phase: Phase) -> Results:
        """Any callable with `reset` plays each (seed,) or (task, seed), in this process."""
        results = [_episode(self._single, (phase, player, *each)) for each in episodes]  # type: ignore[arg-type]
        return self._checked(_stacked(results, len(results)), 1)

    def attempt(
        self, agents: Networks, tasks: Sequence[Any], pairs: np.ndarray, seed: int, phase: Phase
    ) -> Any:
        """For rows of (agent index, task index), Results of one episode each."""
        return self.counted(self._attempted(agents, tasks, pairs, seed, phase), len(pairs))

    def verdicts(
        self, agents: Networks, tasks: Sequence[Any], pairs: np.ndarray, seed: int, phase: Phase
    ) -> Verdicts:
        """Of `attempt`, only which were solved and their steps. Threads may not share this."""
        if self._memo:
            answers = self._memo(agents, tasks, pairs)
            verdicts = Verdicts(answers & 1 == 1, answers >> 1)
        else:
            verdicts = self._judged(agents, tasks, pairs, seed, phase)
        self.steps += int(verdicts.steps.sum())
        return verdicts

    def cross(self, agents: Sequence[Any], tasks: Sequence[Any], seed: int, phase: Phase) -> Any:
        """(agents, tasks): who solves what."""
        pairs = all_pairs(len(agents), len(tasks))
        solved = self.verdicts(Networks.of(agents), tasks, pairs, seed, phase).solved
        return solved.reshape(len(agents), -1)

    def laid_out(self, tasks: Sequence[Any]) -> Sequence[Any]:
        return self.collect(tasks) if self.collect and not isinstance(tasks, Resident) else tasks

    def counted(self, result: Result, count: int) -> Results:
        results = self._checked(result, count)
        with self._counting:
            self.steps += int(results.steps.sum())
        return results

    def close(self) -> None:
        self._workers.close()

    def _answers(self, agents: Networks, tasks: Sequence[Any], pairs: np.ndarray) -> np.ndarray:
        solved, steps = self._judged(agents, tasks, pairs, 0, "training")
        return 2 * steps.astype(np.int64) + solved

    def _judged(
        self, agents: Networks, tasks: Sequence[Any], pairs: np.ndarray, seed: int, phase: Phase
    ) -> Verdicts:
        result = self._attempted(agents, tasks, pairs, seed, phase)
        if (  # whole numbers are finite, so these need no further check
            result.score is result.behavior is None
            and result.viable is True
            and _is_column(result.solved, "b", len(pairs))
            and _is_column(result.steps, "i", len(pairs))
        ):
            return Verdicts(result.solved.copy(), result.steps.copy())
        results: Any = self._checked(result, len(pairs))
        return Verdicts(results.solved[:, 0], results.steps)

    def _attempted(
        self, agents: Networks, tasks: Sequence[Any], pairs: np.ndarray, seed: int, phase: Phase
    ) -> Result:
        result = self._called(agents, tasks, pairs, seed, phase)
        result = result if isinstance(result, Result) else Result(solved=result)
        if result.solved is None:
            raise InputError(
                "under mcc, the domain's function must return true or false, or"
                " Result(score, solved=...)"
            )
        return result

    def _called(
        self, agents: Networks, tasks: Sequence[Any], pairs: np.ndarray, seed: int, phase: Phase
    ) -> Any:
        if self.collect:
            result = self._call(phase, agents, self.laid_out(tasks), pairs, seed)
        elif self.batched:
            result = self._call(phase, agents.copy(), list(map(private, tasks)), pairs, seed)
        else:
            jobs = [(phase, agents[agent], tasks[task], seed) for agent, task in pairs.tolist()]
            result = _stacked(self._workers.map(self._episode, jobs), 1)
        return result

    def _checked(self, result: Result, count: int) -> Results:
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
        solved = None if solved is None else viable & (solved != 0)
        return Results(
            scores, behaviors, viable, solved, metrics, steps, (viable & known).all(axis=1)
        )


def _call(function: Callable[..., Any], with_phase: bool, phase: Phase, *arguments: Any) -> Any:
    return function(*arguments, phase=phase) if with_phase else function(*arguments)


def _episode(call: Callable[..., Any], job: tuple[Any, ...]) -> Result:
    """The result is a copy, since a game may use its arrays and dicts again."""
    phase, network, *task, seed = job
    network.reset()
    result = call(phase, network, *map(private, task), seed)
    if isinstance(result, Result):
        if isinstance(result.solved, float) and 0 < abs(result.solved) != 1:
            raise InputError(f"a Result's solved must be true or false, not {result.solved}")
        return Result(*map(_kept, vars(result).values()))
    if isinstance(result, bool | np.bool_):
        return Result(result, solved=result if task else None)
    if result is None or isinstance(result, tuple | dict | str) or np.size(result) != 1:
        raise InputError(
            f"the domain's function returned {result!r:.60}; it must return a score, or"
            " Result(score, behavior=...)"
        )
    return Result(_kept(result))


def _kept(value: Any) -> Any:
    if isinstance(value, _UNCHANGING):
        return value
    if isinstance(value, list | tuple):
        return list(map(_kept, value))
    if isinstance(value, Mapping):
        return {name: _kept(each) for name, each in value.items()}
    return np.array(value) if hasattr(value, "__array__") else copy(value)


def _stacked(results: list[Result], episodes: int) -> Result:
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


def _side_by_side(parts: list[Results], networks: int, order: np.ndarray) -> Results:
    """From Results with a row a pair, those with a row a network and a column a task."""

    def joined(name: str, *more: int) -> Any:
        tables = [getattr(part, name) for part in parts]
        if any(table is None for table in tables):
            return None
        shaped = [table.reshape(networks, len(table) // networks, *more) for table in tables]
        return np.concatenate(shaped, axis=1)[:, order]

    scores, behaviors, viable, solved = (
        joined("scores"),
        joined("behaviors", -1),
        joined("viable"),
        joined("solved"),
    )
    behaviors = None if behaviors is None else mean_behaviors(behaviors)
    known = True if behaviors is None else np.isfinite(behaviors).all(axis=1)
    names = dict.fromkeys(name for part in parts for name in part.metrics)
    metrics = {n: float(np.mean([p.metrics[n] for p in parts if n in p.metrics])) for n in names}
    scores = solved.astype(float) if scores is None and solved is not None else scores
    steps = joined("steps").sum(axis=1)
    return Results(scores, behaviors, viable, solved, metrics, steps, viable.all(axis=1) & known)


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
