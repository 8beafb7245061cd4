"""A coevolution on any domain with tasks: its bootstrap, its criterion and its measures."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from functools import lru_cache
from pathlib import Path
from typing import Any, ClassVar, NamedTuple

import numpy as np

from manyways.base.arrays import all_pairs, generator, mean_between
from manyways.base.errors import InputError
from manyways.base.files import read_json
from manyways.base.state import State
from manyways.coevolution.algorithm import Coevolution
from manyways.coevolution.bootstrap import bootstrap
from manyways.coevolution.criterion import Batched
from manyways.coevolution.genomes import breeds_many, copies
from manyways.coevolution.niches import Families, Queue, ResourceLimit, Species
from manyways.coevolution.population import Population, QueueSettings
from manyways.coevolution.verdict_cache import Memo
from manyways.experiments.bases import CoevolutionExperiment, least_mean_most
from manyways.experiments.domain import SEEDS, Find
from manyways.experiments.genomes import (
    load_task,
    number_distance,
    plain_traits,
    private,
    task_bytes,
    task_key,
)
from manyways.experiments.hosting import Host
from manyways.experiments.migration import upgraded
from manyways.experiments.settings import DomainCoevolutionSettings, ancestor, resource_limit
from manyways.neat.distance import compatibility_distance, weight_distance
from manyways.neat.mutation import Mutation
from manyways.neat.network import Network
from manyways.neat.networks import Networks
from manyways.search.diversity import Distances, by_rows
from manyways.worlds.resident import Resident

_SEED_TASKS, _SAMPLES, _EPISODES = range(3)  # keys of random streams
_WAVES = 5  # for episodes in Python, which are costly


class Measurement(NamedTuple):
    """Every agent on every task, in the episode of seed 0."""

    solved: np.ndarray  # (agents, tasks)
    metrics: dict[str, float]
    pool: list[list[Any]]  # of the run's solutions, those with the lowest random keys, and ids


class Coevolving(Host, CoevolutionExperiment):
    settings_type: ClassVar[Any] = DomainCoevolutionSettings

    def setup(self) -> None:
        super().setup()
        domain, s, function = self.domain, self.settings, self.domain.function
        self.task_name = f"{self.shown.task}s"
        self.deterministic = isinstance(function, Batched) and function.deterministic
        self._collect = function.collect if isinstance(function, Batched) else None
        self._known: dict[int, Any] = {}  # the present tasks' traits and keys, by their identity
        self._memo = Memo(self._steps_and_verdicts, task_key)
        self.pool: list[list[Any]] = []
        self._measured: tuple[int, Any] = -1, None  # the last, with its batch
        self._attempts: list[int] = []  # the sizes of the bootstrap's generations
        self._episode_seed = lru_cache(1024)(self._draw_seed)

        own = [] if domain.tasks is None else list(domain.tasks)
        values = [task for task in own if not isinstance(task, Path)]
        self._kin = values[0] if values else domain.new_task and domain.new_task(generator(0))
        self.task_type = type(self._kin) if hasattr(self._kin, "from_state") else None
        controllers = [path for path in s.start if _is_controller(path)]
        layout = *domain.shape, s.bootstrap.recurrent
        self._ancestors = [ancestor(path, layout, "bootstrap.") for path in controllers]
        files = [Path(path) for path in s.start if path not in controllers]
        self.given = {}  # the first tasks, by name
        for number, task in enumerate(files or own, 1):
            name = str(task) if isinstance(task, Path) else f"seed {self.shown.task} {number}"
            self.given[name] = self.load_task(name) if isinstance(task, Path) else task
        for task in (self._kin, *self.given.values()):
            task_bytes(task)  # refuses what cannot be stored

    def check_new_run(self) -> None:
        s = self.settings
        tasks = len(self.given) or s.bootstrap.tasks
        if tasks > min(s.tasks.capacity, s.agents.capacity):
            raise InputError(
                f"{self.task_name}.capacity and agents.capacity must be at least the number of seed"
                f" {self.task_name}, {tasks}"
            )
        self._new_search(0)
        self._refuse_idle_settings()
        if self.domain.check:
            self.domain.check(self.given)

    def _refuse_idle_settings(self) -> None:
        """A part of the domain's own takes the place of some settings, which then do nothing."""
        own, usual = self.declare(), type(self.settings)()
        idle = {
            "niches": ["uses", "niches"] if own.agent_niches else ["uses"],
            "mutate_agent": [f"agents.{key}" for key in Mutation.model_fields],
            "mutate": [
                f"{self.task_name}.{key}"
                for key in type(usual.tasks).model_fields.keys() - QueueSettings.model_fields.keys()
            ],
        }
        now, before = (each.flatten(dict(each)) for each in (self.settings, usual))
        for part, keys in idle.items():
            if changed := [key for key in keys if getattr(own, part) and now[key] != before[key]]:
                raise InputError(
                    f"{changed[0]} has no effect, since this domain has its own {part}"
                )

    def load_task(self, path: str) -> Any:
        return self.shown.load(path) if self.shown.load else load_task(path, self._kin)

    def episode_seed(self, batch: int) -> int:
        """All the episodes of a batch have one seed. The bootstrap is batch 0."""
        return 0 if self.deterministic else self._episode_seed(batch)

    def _draw_seed(self, batch: int) -> int:
        _, low, high = self.domain.seeds or SEEDS
        return int(generator(self.settings.seed, _EPISODES, batch).integers(low, high))

    def seeds(self) -> tuple[Sequence[Network], Sequence[Any]]:
        s, new_task = self.settings, None if self.given else self.domain.new_task
        rng, tasks = generator(s.seed, _SEED_TASKS), dict(self.given)
        for number in range(s.bootstrap.tasks if new_task else 0):
            tasks[f"seed {self.shown.task} {number + 1}"] = self.domain.new_task(rng)
        agents = max(s.bootstrap.agents, len(tasks))
        self.log(f"Evolving {agents} seed agents that solve the first {self.task_name}.")
        own = self.declare()  # a user's own parts may not be safe in threads
        return bootstrap(
            list(tasks.values()),
            self._attempt,
            self._new_search,
            agents,
            s.bootstrap.budget,
            s.seed,
            new_task,
            list(tasks),
            self.log,
            self.threads if self._collect and not (own.guide or own.distance) else 1,
        )

    def _new_search(self, seed: int) -> Any:
        distance = self.domain.distance or "euclidean"
        return self.settings.bootstrap.search(*self.domain.shape, seed, distance, self._ancestors)

    def _attempt(self, networks: Networks, task: Any) -> tuple[Any, ...]:
        """A generation of a bootstrap's search. A guide proposes, and the criterion decides."""
        pairs, seed = all_pairs(len(networks), 1), self.episode_seed(0)
        self._attempts.append(len(networks))
        if self.domain.guide:
            results: Any = self.episodes.checked(self.domain.guide(networks, task), len(networks))
            if (solved := results.solved[:, 0]).any():
                solved[solved] = self.episodes.verdicts(networks, [task], pairs[solved], seed)[0]
        else:
            results = self.episodes.attempt(networks, [task], pairs, seed)
        scores = np.zeros(len(networks)) if results.scores is None else results.scores[:, 0]
        return results.solved[:, 0], scores, results.behaviors, results.may_breed

    def solves(self, agents: Networks, tasks: Sequence[Any], pairs: np.ndarray, seed: int) -> Any:
        if not self.deterministic:
            return self.episodes.verdicts(agents, tasks, pairs, seed)[0]
        # A recalled episode counts its steps again, so a resume's empty memo changes no count.
        before, answers = self.episodes.steps, self._memo(agents, tasks, pairs)
        self.episodes.steps = before + int((answers >> 1).sum())
        return answers & 1 == 1

    def _steps_and_verdicts(self, agents: Networks, tasks: Sequence[Any], pairs: Any) -> Any:
        solved, steps = self.episodes.verdicts(agents, tasks, pairs, 0)
        return 2 * steps.astype(np.int64) + solved

    def coevolution(self, agents: Sequence[Network], tasks: Sequence[Any]) -> Coevolution:
        s, domain = self.settings, self.domain
        agent_niches, task_niches = Queue(), Queue()
        if s.niches == "limit":
            task_niches = ResourceLimit(s.uses)
        elif s.niches == "families":
            task_niches = Families(s.tasks.capacity // 5, s.uses)
        elif s.niches != "queue":
            task_niches = Species(domain.task_distance or number_distance, resource_limit(s))
        if s.niches == "species":
            by_weights = s.agents.distance == "weights"
            agent_niches = Species(weight_distance if by_weights else compatibility_distance)

        def mutate(task: Any, rng: np.random.Generator) -> Any:
            if (child := domain.mutate(private(task), rng)) is None:
                raise InputError("mutate must return the new task")
            return child

        def judge(agents: Networks, tasks: Sequence[Any], pairs: np.ndarray) -> np.ndarray:
            return self.solves(Networks.of(agents), tasks, pairs, self.episode_seed(mcc.batches))

        waves = domain.function.waves if isinstance(domain.function, Batched) else _WAVES
        mcc = Coevolution(
            Population(
                agents,
                domain.mutate_agent or s.agents,
                s.agents.capacity,
                s.agents.batch,
                domain.agent_niches or agent_niches,
            ),
            Population(
                tasks,
                domain.mutate if self._collect and breeds_many(domain.mutate) else mutate,
                s.tasks.capacity,
                s.tasks.batch,
                domain.niches or task_niches,
                self._collect,
            ),
            Batched(judge, waves),
            s.seed,
        )
        mcc.evaluations = sum(self._attempts)
        return mcc

    @property
    def measures_now(self) -> bool:
        return self.mcc.batches % self.settings.measure_every == 0

    def batch_metrics(self) -> dict[str, float]:
        row = self.census(self.measures_now)
        if self.measures_now:
            _, metrics, self.pool = self.measurement()
            row |= metrics
        return row

    def traits(self, task: Any) -> Mapping[str, float]:
        traits = (self.shown.traits or plain_traits)(task)
        if "hidden" in traits or "connections" in traits:  # the networks' metrics have these names
            return {f"{self.shown.task}_{name}": value for name, value in traits.items()}
        return traits

    def census(self, thorough: bool) -> dict[str, float]:
        tasks, known = self.mcc.tasks.genomes, self._known
        keys = tasks.columns.get("keys") if isinstance(tasks, Resident) else None
        self._known, traits = {}, defaultdict(list)
        for task in tasks:
            facts = known.get(id(task)) or (
                task,
                self.traits(task),
                keys is None and task_key(task),
            )
            self._known[id(task)] = facts
            for name, value in facts[1].items():
                traits[name].append(value)
        distinct = len(
            {key for *_, key in self._known.values()} if keys is None else {*keys.tolist()}
        )
        row: dict[str, float] = {f"distinct_{self.task_name}": distinct}
        for name, values in traits.items():
            row |= least_mean_most(name, values)
        return {**row, **self.shown.census(tasks, thorough)} if self.shown.census else row

    def cross(self, agents: Sequence[Network], tasks: Sequence[Any], seed: int = 0) -> np.ndarray:
        """(agents, tasks): who solves what."""
        pairs = all_pairs(len(agents), len(tasks))
        return self.solves(Networks.of(agents), tasks, pairs, seed).reshape(len(agents), -1)

    def measurement(self) -> Measurement:
        if self._measured[0] != self.mcc.batches:
            self._measured = self.mcc.batches, self._measure_now()
        return self._measured[1]

    def _measure_now(self) -> Measurement:
        agents, tasks, size = self.mcc.agents, self.mcc.tasks, self.settings.sample
        solved = self.cross(self.mcc.agents.genomes, self.mcc.tasks.genomes)
        pairs = np.argwhere(solved)
        keys = generator(self.settings.seed, _SAMPLES, self.mcc.batches).random(len(pairs))
        lowest = keys.argsort()[:size]
        who, what = pairs[lowest].T
        solvers, solved_tasks = copies(agents.genomes, who), copies(tasks.genomes, what)
        sample = list(
            map(Find, tasks.ids[what].tolist(), solved_tasks, agents.ids[who].tolist(), solvers)
        )
        new = {
            key: [key, find.task_id, find.solver_id]
            for key, find in zip(keys[lowest].tolist(), sample, strict=True)
        }
        pool = sorted(({entry[0]: entry for entry in self.pool} | new).values())[:size]
        share, seeds = f"share_{self.shown.solved}", self.mcc.agents.seeds
        metrics = self.diversity("diversity", sample) | {
            share: float(solved.mean()),
            f"seed_{share}": float(self.cross(seeds, self.mcc.tasks.genomes).mean()),
        }
        return Measurement(solved, metrics, pool)

    def diversity(self, name: str, finds: Sequence[Find]) -> dict[str, float]:
        """The mean distance between two solutions, under a name; nothing if they have none."""
        if self.shown.diversity:
            return {name: self.shown.diversity(finds)}
        if not (distances := self.between_behaviors(finds)):
            return {}
        return {name: mean_between(np.array(list(map(distances, range(len(finds))))))}

    def between_behaviors(self, finds: Sequence[Find]) -> Distances | None:
        rows: dict[int, Any] = {}
        for seed in dict.fromkeys(find.seed for find in finds):
            places = [at for at, find in enumerate(finds) if find.seed == seed]
            agents = Networks.of(finds[at].solver for at in places)
            pairs = np.column_stack([np.arange(len(places)), places])
            results = self.episodes.attempt(agents, [find.task for find in finds], pairs, seed)
            if results.behaviors is None:
                return None
            rows |= zip(places, results.behaviors, strict=True)
        return by_rows(np.nan_to_num([rows[at] for at in range(len(finds))])) if rows else None

    def can_save_after_error(self) -> bool:
        return self.mcc is not None

    def state(self) -> State:
        return super().state() | {"pool": self.pool}

    def restore(self, state: State) -> None:
        super().restore(state := upgraded(state, self.run_history))
        self.pool = state["pool"]


def _is_controller(path: str) -> bool:
    """A domain may read tasks from files that are not JSON, such as a typed maze."""
    try:
        content = read_json(path)
    except InputError:
        if Path(path).suffix.lower() == ".json":
            raise
        return False
    return isinstance(content, dict) and "topology" in content
