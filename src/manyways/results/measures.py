"""Figures of a run's populations, for its metrics and its result."""

from collections import defaultdict
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from manyways.base.arrays import generator, mean_between
from manyways.coevolution.genomes import copies
from manyways.domain.bound import BoundDomain
from manyways.domain.presentation import Find
from manyways.domain.tasks import task_key
from manyways.neat.network import Network
from manyways.neat.networks import Networks
from manyways.search.diversity import Distances, by_rows
from manyways.search.search import Search
from manyways.worlds.resident import Resident

_STREAM = 1  # of the samples of solutions


def _least_mean_most(name: str, values: Any) -> dict[str, float]:
    values = np.asarray(values)
    least, most = values.item(values.argmin()), values.item(values.argmax())
    mean = sum(values.tolist()) / len(values)
    return {f"{name}_min": least, f"{name}_mean": mean, f"{name}_max": most}


def network_sizes(networks: Sequence[Network]) -> dict[str, float]:
    if isinstance(networks, Networks):
        connections, hidden = networks.sizes()
    else:
        connections, hidden = np.array([(each.connections, each.hidden) for each in networks]).T
    return _least_mean_most("connections", connections) | _least_mean_most("hidden", hidden)


def map_figures(search: Search) -> dict[str, float]:
    """The coverage, once there are behaviors, and the QD-score if there are scores too."""
    if not (cells := search.map) or not (coverage := cells.coverage):
        return {}
    return {"coverage": coverage} | ({} if cells.floor is None else {"qd_score": cells.qd_score})


class Census:
    """Counts the tasks and their traits. Each task is looked at once in its life."""

    def __init__(self, domain: BoundDomain) -> None:
        self._traits, self._presentation = domain.tasks.traits, domain.presentation
        self._known: dict[int, Any] = {}  # the present tasks, traits and keys, by their identity

    def of(self, tasks: Sequence[Any], thorough: bool) -> dict[str, float]:
        keys = tasks.columns.get("keys") if isinstance(tasks, Resident) else None
        known, self._known, traits = self._known, {}, defaultdict(list)
        for task in tasks:
            facts = known.get(id(task)) or (
                task,
                self._traits(task),
                keys is None and task_key(task),
            )
            self._known[id(task)] = facts
            for name, value in facts[1].items():
                traits[name].append(value)
        distinct = {key for *_, key in self._known.values()} if keys is None else {*keys.tolist()}
        row: dict[str, float] = {f"distinct_{self._presentation.task}s": len(distinct)}
        for name, values in traits.items():
            row |= _least_mean_most(name, values)
        own = self._presentation.census
        return {**row, **own(tasks, thorough)} if own else row


class Populations(NamedTuple):
    """Those of a coevolution, oldest first."""

    agents: Sequence[Network]
    agent_ids: np.ndarray
    tasks: Sequence[Any]
    task_ids: np.ndarray
    seed_agents: Sequence[Network]


class Measurement(NamedTuple):
    """Of every agent on every task, in the episode of seed 0."""

    batch: int = -1
    by_agent: Any = None  # (agents,): the share of the tasks that each solves
    by_task: Any = None  # (tasks,): the share of the agents that solve each
    metrics: dict[str, float] = {}  # noqa: RUF012
    pool: Sequence[list[Any]] = ()  # the run's solutions with the lowest random keys, and their ids


def measured(domain: BoundDomain, now: Populations, batch: int, last: Measurement) -> Measurement:
    if last.batch == batch:
        return last
    solved = domain.episodes.cross(now.agents, now.tasks, 0, "validation")
    pairs, size = np.argwhere(solved), domain.settings.sample
    keys = generator(domain.settings.seed, _STREAM, batch).random(len(pairs))
    lowest = keys.argsort()[:size]
    who, what = pairs[lowest].T
    task_ids, agent_ids = now.task_ids[what].tolist(), now.agent_ids[who].tolist()
    sample = list(map(Find, task_ids, copies(now.tasks, what), agent_ids, copies(now.agents, who)))
    entries = [*last.pool, *map(list, zip(keys[lowest].tolist(), task_ids, agent_ids, strict=True))]
    by_seeds = domain.episodes.cross(now.seed_agents, now.tasks, 0, "validation")
    share = f"share_{domain.presentation.solved}"
    metrics = diversity(domain, "diversity", sample)
    metrics |= {share: float(solved.mean()), f"seed_{share}": float(by_seeds.mean())}
    pool = sorted({entry[0]: entry for entry in entries}.values())[:size]
    return Measurement(batch, solved.mean(axis=1), solved.mean(axis=0), metrics, pool)


def diversity(domain: BoundDomain, name: str, finds: Sequence[Find]) -> dict[str, float]:
    """The mean distance between two solutions, under a name; nothing if they have none."""
    if domain.presentation.diversity:
        return {name: domain.presentation.diversity(finds)}
    if not (distances := between_behaviors(domain, finds)):
        return {}
    return {name: mean_between(np.array(list(map(distances, range(len(finds))))))}


def between_behaviors(domain: BoundDomain, finds: Sequence[Find]) -> Distances | None:
    rows: dict[int, Any] = {}
    tasks = [find.task for find in finds]
    for seed in dict.fromkeys(find.seed for find in finds):
        places = [at for at, find in enumerate(finds) if find.seed == seed]
        agents = Networks.of(finds[at].solver for at in places)
        pairs = np.column_stack([np.arange(len(places)), places])
        results = domain.episodes.attempt(agents, tasks, pairs, seed, "validation")
        if results.behaviors is None:
            return None
        rows |= zip(places, results.behaviors, strict=True)
    return by_rows(np.nan_to_num([rows[at] for at in range(len(finds))])) if rows else None
