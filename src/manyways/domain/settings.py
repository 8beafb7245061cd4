"""The standard settings of runs, which a domain's own join or extend."""

from collections.abc import Iterable, Mapping, Sequence
from functools import lru_cache
from typing import Any, Literal

from manyways.base.arrays import limit_pairs
from manyways.base.errors import InputError, about
from manyways.base.settings import Settings, file_setting, setting
from manyways.coevolution.population import MAX_CAPACITY, QueueSettings
from manyways.neat.mutation import Mutation
from manyways.neat.network import Network, load
from manyways.neat.rewiring import rewired
from manyways.search.novelty import Distance
from manyways.search.search import Search, SearchSettings

MAX_STEPS = 10_000_000
CurriculumName = Literal["random", "frontier", "mcc", "own"]


class RunSettings(Settings):
    """The base of an experiment's settings. Add `generations` or `batches` for its length."""

    seed: int = setting(0, "Fixes the whole run.", 0, 2**63 - 1)

    @classmethod
    @lru_cache(64)
    def length_key(cls) -> str:
        for key in ("generations", "batches"):
            if key in cls.model_fields:
                return key
        raise InputError(
            f"{cls.__name__} must declare `generations` or `batches`, the length of a run"
        )

    @property
    def run_length(self) -> int:
        """Its `generations` or `batches`."""
        return getattr(self, self.length_key())


class _OfDomains(RunSettings):
    step_budget: int = setting(
        0,
        "If above 0, the simulator's steps after which it ends, in place of its length.",
        0,
        2**53,
    )
    test_episodes: int = setting(20, "Episodes of the champion on each test.", 1, 100_000)


class _OfTasks(Settings):
    curriculum: CurriculumName = setting(
        "random",
        "Which tasks a generation meets: draws, the frontier, coevolved ones, or your own.",
    )
    tests: tuple[str, ...] = file_setting((), "Files of further tasks to test the champion on.")


def changed_settings(settings: Any, values: Mapping[str, Any]) -> Any:
    """A budget of steps lifts the limit on the length, unless that is given with it."""
    values, changed = settings.flatten(values), settings.changed(values)
    if "step_budget" in values and changed.step_budget and changed.length_key() not in values:
        return changed.changed({changed.length_key(): MAX_STEPS})
    return changed


class SearchRunSettings(SearchSettings, RunSettings):
    """The settings of a `SearchExperiment`: those of its search, and of the run."""

    generations: int = setting(100, "The length of the run.", 1, MAX_STEPS)
    start: tuple[str, ...] = file_setting((), "Controller files that the first networks come from.")
    keep_every: int = setting(
        10,
        "The history keeps every nth generation whole, and the others' top scorer.",
        1,
        MAX_STEPS,
    )

    def search(
        self,
        inputs: int,
        outputs: int,
        seed: int,
        distance: Distance = "euclidean",
        start: Iterable[Network] = (),
        **changes: Any,
    ) -> Search:
        given = ancestors(self.start, inputs, outputs, self.recurrent or bool(self.memory))
        return super().search(inputs, outputs, seed, distance, [*start, *given], **changes)


def ancestors(
    paths: Sequence[str], inputs: Any, outputs: Any, recurrent: bool, section: str = ""
) -> list[Network]:
    """Controllers to start from. They leave their own robot or rules behind for the run's."""
    networks = []
    for path in paths:
        network = load(path)
        with about(path):
            networks.append(rewired(network, inputs, outputs))
            if network.recurrent != recurrent:
                raise InputError(
                    f"to start from it, set {section}recurrent = {str(network.recurrent).lower()}"
                )
    return networks


class ChampionSettings(_OfDomains, SearchRunSettings):
    """The base of all the settings of a domain without tasks, if it names its episodes itself.

    A subclass has `episodes`, `validation_episodes` and `held_out_episodes`, as settings,
    properties or constants. That of a domain with a `target` also has `stop_when_solved`.
    """

    finalists: int = setting(20, "Networks that the champion and roster are chosen from.", 1, 1000)
    roster_quality: float = setting(
        0.75, "How near the champion's validation score a roster asks for, as a share.", 0, 1
    )

    def check(self) -> None:
        super().check()
        limit_pairs(self.population, self.episodes)  # type: ignore[attr-defined]

    def is_refined(self, reached_at: int, now: int) -> bool:
        """Whether `refine` generations lie between these two counts of evaluations."""
        return (now - reached_at) // self.population >= getattr(self, "refine", 0)


class DomainSearchSettings(ChampionSettings):
    """The standard settings of a domain without tasks. A subclass takes their place."""

    episodes: int = setting(
        1, "Episodes that a score is the mean of; new ones each generation.", 1, 10_000
    )
    validation_episodes: int = setting(20, "Episodes that choose the champion.", 2, 100_000)
    held_out_episodes: int = setting(50, "Episodes that nothing is chosen on.", 1, 100_000)
    stop_when_solved: bool = setting(
        True, "Whether to end once a network is clearly over the domain's target score, if any."
    )
    refine: int = setting(
        0,
        "Generations that it goes on after a first score at the target, unless at a ceiling.",
        0,
        10**7,
    )


class CurriculumSettings(_OfTasks, DomainSearchSettings):
    """The standard settings of a domain with tasks, under any curriculum but mcc."""

    selection: Any = "es"
    generations: int = 300
    episodes: int = setting(16, "Tasks that a generation meets.", 1, 10_000)
    validation_episodes: int = 100
    held_out_episodes: int = 200


class CoevolutionSettings(RunSettings):
    """The settings of a `CoevolutionExperiment`."""

    batches: int = setting(2000, "The length of the run.", 1, MAX_STEPS)


class AgentSettings(Mutation, QueueSettings):
    """The section `agents` of a coevolution's settings."""

    distance: Literal["weights", "compatibility"] = setting(
        "weights", "How species compare agents."
    )


class BootstrapSettings(SearchSettings):
    """The section `bootstrap` of a coevolution's settings."""

    agents: int = setting(20, "Seed agents, each from a search of its own.", 1, MAX_CAPACITY)
    budget: int = setting(
        50_000, "Evaluations after which a search gives up on its task.", 1, 10**10
    )


class CriterionSettings(_OfDomains, CoevolutionSettings):
    """The base of all the settings of a domain with tasks, if it names its tasks itself.

    A subclass has `tasks`, a `QueueSettings`, and the count `bootstrap.tasks`, as settings or
    properties. It may also have `held_out_episodes`.
    """

    niches: Literal["species", "queue", "limit", "both", "families"] = setting(
        "families",
        "What keeps diversity: species, nothing (the control), a resource limit, both a limit and"
        " species of tasks, or a limit and a queue for each family of tasks.",
    )
    uses: int = setting(5, "Under a limit, how many agents a task may admit in its life.", 1, 10**9)
    start: tuple[str, ...] = file_setting(
        (), "Files of controllers and of tasks that the seeds come from."
    )
    measure_every: int = setting(
        100, "Batches between runs of every agent on every task.", 1, MAX_STEPS
    )
    sample: int = setting(200, "Most solutions that diversity is measured on.", 2, 5_000)
    agents: AgentSettings = setting(AgentSettings(), "The agents' queue and mutation.")
    bootstrap: BootstrapSettings = setting(BootstrapSettings(), "The search that finds the seeds.")

    def check(self) -> None:
        limit_pairs(self.agents.capacity, self.tasks.capacity)  # type: ignore[attr-defined]
        if self.agents.capacity < self.bootstrap.agents:
            raise InputError(
                f"agents.capacity must be at least bootstrap.agents, {self.bootstrap.agents}"
            )

    @property
    def resource_limit(self) -> int | None:
        """`uses`, if `niches` asks for a limit."""
        return self.uses if self.niches in ("limit", "both", "families") else None


class _Bootstrap(BootstrapSettings):
    agents: int = 5
    tasks: int = setting(5, "Random first tasks, for a domain that makes them.", 1, MAX_CAPACITY)


class DomainCoevolutionSettings(_OfTasks, CriterionSettings):
    """The standard settings of a domain with tasks. A subclass takes their place.

    The sizes are smaller than the paper's, as episodes in Python cost more.
    """

    curriculum: Any = "mcc"
    batches: int = 200
    episodes: int = setting(1, "Episodes of a task that a solver must all succeed in.", 1, 1000)
    too_easy: float = setting(
        1.0,
        "A new task is kept out if over this share of agents solve it, and more than its parent.",
        0,
        1,
    )
    measure_every: int = 50
    held_out_episodes: int = setting(5, "Episodes of the champion on each last task.", 1, 100_000)
    agents: AgentSettings = AgentSettings(capacity=50, batch=10, weight_sigma=0.3)
    tasks: QueueSettings = setting(QueueSettings(capacity=20, batch=5), "The tasks' queue.")
    bootstrap: _Bootstrap = _Bootstrap()

    def check(self) -> None:
        super().check()
        if self.curriculum != "mcc":
            raise InputError("this domain has the settings of mcc, and so no other curriculum")


STANDARD_NAMES = {*CurriculumSettings.model_fields, *DomainCoevolutionSettings.model_fields}
