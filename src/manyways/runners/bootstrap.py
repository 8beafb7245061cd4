"""The start of a domain's coevolution: its first tasks, and searches for agents that solve them."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np

from manyways.base.arrays import all_pairs, generator
from manyways.base.errors import InputError
from manyways.base.files import read_json
from manyways.coevolution.bootstrap import bootstrap
from manyways.coevolution.population import QueueSettings
from manyways.domain.bound import BoundDomain
from manyways.domain.settings import ancestors
from manyways.domain.tasks import private
from manyways.neat.mutation import Mutation
from manyways.neat.network import Network
from manyways.neat.networks import Networks
from manyways.search.search import Search

_STREAM = 0  # of the random first tasks


class Bootstrap:
    def __init__(self, domain: BoundDomain, threads: int) -> None:
        self._domain, s, own = domain, domain.settings, domain.declared
        # Only a compiled function, and what its setup gave with it, is known to be safe in threads.
        is_safe = domain.episodes.collect and not (own.guide or own.distance)
        self._threads = threads if is_safe else 1
        controllers = [path for path in s.start if _is_controller(path)]
        self._ancestors = ancestors(
            controllers, domain.inputs, domain.outputs, s.bootstrap.recurrent, "bootstrap."
        )
        self._given = domain.tasks.first([path for path in s.start if path not in controllers])
        self._generations: list[tuple[int, int]] = []  # the networks and steps of each
        self.steps = 0

    @property
    def evaluations(self) -> int:
        return sum(networks for networks, _ in self._generations)

    def check(self) -> None:
        domain, s = self._domain, self._domain.settings
        tasks, section = len(self._given) or s.bootstrap.tasks, _section_of_tasks(s)
        if tasks > min(s.tasks.capacity, s.agents.capacity):
            raise InputError(
                f"{section}.capacity and agents.capacity must be at least the number of seed"
                f" {domain.presentation.task}s, {tasks}"
            )
        self._new_search(0)
        _refuse_idle_settings(domain)
        if domain.check:
            domain.check(self._given)

    def seeds(self, log: Callable[[str], None]) -> tuple[list[Network], list[Any]]:
        domain, s = self._domain, self._domain.settings
        rng, new_task = generator(s.seed, _STREAM), None if self._given else domain.tasks.new
        names = map(domain.tasks.seed_name, range(1, s.bootstrap.tasks + 1))
        tasks = self._given or {name: domain.tasks.new(rng) for name in names}
        agents = max(s.bootstrap.agents, len(tasks))
        log(f"Evolving {agents} seed agents that solve the first {domain.presentation.task}s.")
        found = bootstrap(
            list(tasks.values()),
            self._attempt,
            self._new_search,
            agents,
            s.bootstrap.budget,
            s.seed,
            new_task,
            list(tasks),
            log,
            self._threads,
        )
        self.steps = sum(steps for _, steps in self._generations)
        return found

    def _new_search(self, seed: int) -> Search:
        domain = self._domain
        distance = domain.search.distance
        return domain.settings.bootstrap.search(*domain.shape, seed, distance, self._ancestors)

    def _attempt(self, networks: Networks, task: Any) -> tuple[Any, ...]:
        """A generation of one search. A guide proposes, and the criterion decides."""
        episodes, guide = self._domain.episodes, self._domain.coevolution.guide
        pairs, seed, more = all_pairs(len(networks), 1), self._domain.episode_seed(0), 0
        if guide:
            results: Any = episodes.counted(guide(networks, private(task)), len(networks))
            if (solved := results.solved[:, 0]).any():
                decided = episodes.attempt(networks, [task], pairs[solved], seed, "training")
                solved[solved], more = decided.solved[:, 0], decided.steps.sum()
        else:
            results = episodes.attempt(networks, [task], pairs, seed, "training")
        self._generations.append((len(networks), int(results.steps.sum() + more)))
        scores = np.zeros(len(networks)) if results.scores is None else results.scores[:, 0]
        return results.solved[:, 0], scores, results.behaviors, results.may_breed


def _refuse_idle_settings(domain: BoundDomain) -> None:
    """A part of the domain's own takes the place of some settings, which then do nothing."""
    own, settings = domain.declared, domain.settings
    mutation = type(settings.tasks).model_fields.keys() - QueueSettings.model_fields.keys()
    idle = {
        "niches": ["uses", "niches"] if own.agent_niches else ["uses"],
        "mutate_agent": [f"agents.{key}" for key in Mutation.model_fields],
        "mutate": [f"{_section_of_tasks(settings)}.{key}" for key in sorted(mutation)],
    }
    now, before = (each.flatten(dict(each)) for each in (settings, own.default_settings("mcc")))
    for part, keys in idle.items():
        if changed := [key for key in keys if getattr(own, part) and now[key] != before[key]]:
            raise InputError(f"{changed[0]} has no effect, since this domain has its own {part}")


def _section_of_tasks(settings: Any) -> str:
    return next((name for name, part in settings if part is settings.tasks), "tasks")


def _is_controller(path: str) -> bool:
    """A domain may read tasks from files that are not JSON, such as a typed maze."""
    try:
        content = read_json(path)
    except InputError:
        if Path(path).suffix.lower() == ".json":
            raise
        return False
    return isinstance(content, dict) and "topology" in content
