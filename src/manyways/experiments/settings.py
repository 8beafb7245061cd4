"""The settings of the two experiments, and how a domain's own join them."""

from collections.abc import Iterable, Mapping
from typing import Any, Literal

from pydantic import create_model

from manyways.base.arrays import limit_pairs
from manyways.base.errors import InputError, about
from manyways.base.settings import Settings, file_setting, joined_settings, setting
from manyways.coevolution.population import MAX_CAPACITY, QueueSettings
from manyways.experiments.protocol import MAX_STEPS, RunSettings
from manyways.neat.mutation import Mutation
from manyways.neat.network import Network, load
from manyways.neat.rewiring import rewired
from manyways.search.novelty import Distance
from manyways.search.search import Search, SearchSettings

NicheName = Literal["species", "queue", "limit", "both", "families"]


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
        is_ours = type(self).model_fields["start"].json_schema_extra  # a subclass may take the name
        given = (
            [ancestor(path, (inputs, outputs, self.recurrent)) for path in self.start]
            if is_ours
            else []
        )
        return super().search(inputs, outputs, seed, distance, [*start, *given], **changes)


def ancestor(path: str, layout: tuple[int, int, bool], section: str = "") -> Network:
    """A controller to start from. It leaves its own robot or rules behind for the run's."""
    network = load(path)
    with about(path):
        if network.recurrent != layout[2]:
            raise InputError(
                f"to start from it, set {section}recurrent = {str(network.recurrent).lower()}"
            )
        return rewired(network, *layout[:2])


class JurySettings(SearchRunSettings):
    """A domain's search reads these, and the three counts of episodes under those names."""

    finalists: int = setting(20, "Networks that the champion and roster are chosen from.", 1, 1000)
    roster_quality: float = setting(
        0.75, "How near the champion's validation score a roster asks for, as a share.", 0, 1
    )


class DomainSearchSettings(JurySettings):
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

    def check(self) -> None:
        limit_pairs(self.population, self.episodes)


class CoevolutionSettings(RunSettings):
    """The settings of a `CoevolutionExperiment`."""

    batches: int = setting(2000, "The length of the run.", 1, MAX_STEPS)


class AgentSettings(Mutation, QueueSettings):
    distance: Literal["weights", "compatibility"] = setting(
        "weights", "How species compare agents."
    )


class BootstrapSettings(SearchSettings):
    agents: int = setting(20, "Seed agents, each from a search of its own.", 1, MAX_CAPACITY)
    budget: int = setting(
        50_000, "Evaluations after which a search gives up on its task.", 1, 10**10
    )


class CriterionSettings(CoevolutionSettings):
    """A domain's coevolution reads these, a `tasks` queue and a count `bootstrap.tasks`."""

    niches: NicheName = setting(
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


def resource_limit(settings: CriterionSettings) -> int | None:
    return settings.uses if settings.niches in ("limit", "both", "families") else None


class _Bootstrap(BootstrapSettings):
    agents: int = 5
    tasks: int = setting(5, "Random first tasks, for a domain that makes them.", 1, MAX_CAPACITY)


class DomainCoevolutionSettings(CriterionSettings):
    """Smaller than the paper's, as episodes in Python cost more."""

    batches: int = 200
    measure_every: int = 50
    held_out_episodes: int = setting(5, "Episodes of the champion on each last task.", 1, 100_000)
    agents: AgentSettings = AgentSettings(capacity=50, batch=10, weight_sigma=0.3)
    tasks: QueueSettings = setting(QueueSettings(capacity=20, batch=5), "The tasks' queue.")
    bootstrap: _Bootstrap = _Bootstrap()


def settings_for(
    own: type[Settings] | None, standard: type[RunSettings], defaults: Mapping[str, Any]
) -> Any:
    """The class of a run's settings: the standard ones and a domain's own, with its defaults."""
    kind: Any = own or standard
    if not issubclass(kind, JurySettings | CriterionSettings):
        kind = joined_settings(kind, standard)
    if defaults:
        with about("defaults"):
            values = kind(**defaults)
        names = {key.partition(".")[0] for key in kind.flatten(defaults)}
        changed: Any = {
            name: (kind.model_fields[name].annotation, getattr(values, name)) for name in names
        }
        kind = create_model(kind.__name__, __base__=kind, **changed)
    return kind
