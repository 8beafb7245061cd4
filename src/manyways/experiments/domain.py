"""A domain is a value: a function that judges a network, and whatever else is known about it."""

import inspect
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import KW_ONLY, dataclass, field, fields, replace
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from manyways.base.errors import InputError
from manyways.base.hints import hint
from manyways.base.settings import Settings, joined_settings
from manyways.coevolution.criterion import Batched
from manyways.coevolution.niches import Niches
from manyways.drawing.scene import Scene
from manyways.neat.network import Network
from manyways.search.diversity import Distances
from manyways.search.novelty import Distance
from manyways.search.selection import Selection

# Validation episodes' seeds start at the first, and training's lie between the other two.
SEEDS = 2**20, 2**21, 2**31
_FOR_SEARCH = "target", "bounds", "score_floor", "selection"
_FOR_TASKS = "mutate_agent", "niches", "agent_niches", "guide"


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


class Find(NamedTuple):
    """A task, and an agent that solves it in the episode of this seed."""

    task_id: int
    task: Any
    solver_id: int
    solver: Network
    seed: int = 0


@dataclass(frozen=True, kw_only=True)
class Presentation:
    """How a domain's finds are named, measured and shown. It never changes the course of a run.

    The words `agent`, `task`, `episode`, `solved` and `champion` name files, settings and metrics,
    as "pilot" does in Asteroids. The parts from `handed_out` to `style` are for a domain without
    tasks, and those after them for one with tasks.
    """

    agent: str = "agent"
    task: str = "task"
    episode: str = "episode"
    solved: str = "solved"
    champion: str = "champion"
    title: str = ""  # what evolves, for the report's heading
    about: str = ""  # the task, in a sentence or two
    terms: Mapping[str, str] = field(default_factory=dict)  # what the report's words mean
    metadata: Mapping[str, Any] = field(default_factory=dict)  # added to every controller's file
    # (experiment, folder, outcome) to a new Outcome, after writing any further files
    conclude: Callable[..., Any] | None = None

    # Without tasks:
    handed_out: int = 6  # how many of the roster a run writes, the champion included
    behaviors: Sequence[str] = ()  # the names of a behavior's numbers, for plots and the roster
    baseline: float | None = None  # the score from which a roster's quality is measured
    # (networks, seeds) to measures by name, each (networks,); rosters then differ in these
    style: Callable[..., Mapping[str, np.ndarray]] | None = None

    # With tasks:
    traits: Callable[[Any], Mapping[str, float]] | None = None  # a task to its sizes, by name
    # (tasks, whether this batch is a measured one) to further metrics
    census: Callable[[Sequence[Any], bool], Mapping[str, float]] | None = None
    # Finds to how far apart their solutions are.
    diversity: Callable[[Sequence[Find]], float] | None = None
    # How far apart finds are, for the roster.
    differences: Callable[[Sequence[Find]], Distances] | None = None
    # finds to measures by name, a dict each; the roster lists them, and rises in their order
    difficulty: Callable[[Sequence[Find]], Sequence[Mapping[str, float]]] | None = None
    # A find to a still, where a film would be too much.
    picture: Callable[[Find], Scene] | None = None
    # Quicker than `draw`. With it, only the hardest task is filmed, and the others get this.
    preview: Callable[[Find], Scene] | None = None
    # (find, file, its solver's file): writes a task.
    save: Callable[[Find, Path, str], None] | None = None
    load: Callable[[str], Any] | None = None  # a task from such a file


@dataclass(frozen=True)
class Domain:
    """A problem to evolve networks for. `manyways.run` takes it in place of a preset.

    `function(network, seed)` plays one episode and returns a `Result` or just the score. `inputs`
    and `outputs` are the network's: a count, or a list of names.

    With `tasks` and `mutate`, tasks coevolve with the networks, and `function(network, task, seed)`
    says whether the task was `solved`. The parts from `distance` to `selection` are for a domain
    without tasks, and those after them for one with tasks.

    Each function here that has a parameter `settings` is given the run's.
    """

    function: Callable[..., Any] | Batched | None = None
    inputs: int | Sequence[str] | None = None
    outputs: int | Sequence[str] | None = None
    _: KW_ONLY
    draw: Callable[..., Scene] | None = None  # takes the function's arguments, and returns a Scene
    settings: type[Settings] | None = None  # a subclass of Settings, with the domain's own
    defaults: Mapping[str, Any] | None = None  # other defaults for any settings
    # Gives a Domain with whatever this one leaves out. It may take settings, threads and device.
    setup: Callable[..., "Domain"] | None = None
    # Raises InputError where a new run is hopeless. With tasks, it gets the first ones by name.
    check: Callable[..., None] | None = None
    live: Sequence[str] | None = None  # the metrics that the progress bar shows
    presentation: Presentation | None = None  # how its finds are named, measured and shown
    # The first validation seed, and the range of training seeds.
    seeds: tuple[int, int, int] | None = None
    measured: Mapping[str, Any] | None = None  # from setup: settings that only it can work out

    # Without tasks:
    distance: Distance | None = None  # between two behaviors
    target: float | None = None  # the score at which the problem is solved
    bounds: Sequence[Sequence[float]] | None = None  # [low, high] for each number of a behavior
    score_floor: float | None = None  # the score that adds nothing to the QD-score
    selection: Selection | None = None  # your own; each run works on a copy

    # With tasks:
    tasks: Sequence[Any] | None = None  # the first ones; a Path stands for the task in that file
    new_task: Callable[..., Any] | None = None  # (rng) to a random first task
    mutate: Callable[..., Any] | None = None  # (task, rng) to a child
    mutate_agent: Callable[..., Network] | None = None  # (network, rng) to a child
    task_distance: Callable[..., float] | None = None  # between two tasks, for species
    niches: Niches | None = None  # of the tasks, in place of the `niches` setting
    agent_niches: Niches | None = None  # the same for the networks
    # (networks, task) to a Result that guides the bootstrap.
    guide: Callable[..., Result] | None = None

    def __post_init__(self) -> None:
        if self.settings is not None and not (
            isinstance(self.settings, type) and issubclass(self.settings, Settings)
        ):
            raise InputError(
                "settings must be a subclass of manyways.Settings; defaults= takes a dict of values"
            )
        if not isinstance(self.selection, Selection | None):
            raise InputError(
                f"selection must be an instance of a Selection, not {self.selection!r:.60}; for"
                ' one of ours, give defaults={"selection": "elites"}'
            )
        if self.setup:
            return
        if not callable(self.function) and not isinstance(self.function, Batched):
            raise InputError(f"a Domain needs a function, not {self.function!r:.60}")
        for name, size in (("inputs", self.inputs), ("outputs", self.outputs)):
            if isinstance(size, str) or not isinstance(size, int | np.integer | Sequence):
                raise InputError(f"{name} must be a count or a list of names, not {size!r:.60}")
        if self.tasks is not None and not (
            isinstance(self.tasks, list | tuple | np.ndarray) and len(self.tasks)
        ):
            raise InputError(f"tasks must be a list of first tasks, not {self.tasks!r:.60}")
        if (self.tasks is None and not self.new_task) == bool(self.mutate):
            raise InputError("to coevolve, a Domain needs both tasks= and mutate=")
        idle = _FOR_SEARCH if self.mutate else _FOR_TASKS
        if given := [name for name in idle if getattr(self, name) is not None]:
            raise InputError(f"{given[0]} has no use {'with' if self.mutate else 'without'} tasks")

    def changed(self, **changes: Any) -> "Domain":
        """A copy with other parts, such as another `function`, `mutate` or `niches`.

        New `defaults` add to the present ones, and so do new `settings` where there is a `setup`.
        """
        known = [each.name for each in fields(self)]
        if unknown := [name for name in changes if name not in known]:
            raise InputError(f"a Domain has no part {unknown[0]!r}{hint(unknown[0], known)}")
        new = replace(self, **changes)
        if self.setup and self.settings and new.settings:
            new = replace(new, settings=joined_settings(new.settings, self.settings))
        return replace(new, defaults={**(self.defaults or {}), **(new.defaults or {})})

    @property
    def shape(self) -> tuple[int, int]:
        """The counts of inputs and outputs."""
        return _count(self.inputs), _count(self.outputs)

    def functions(self) -> Iterator[Callable[..., Any]]:
        """Each function among the parts, without its wrappers."""
        for part in vars(self).values():
            part = part.function if isinstance(part, Batched) else part
            if callable(part) and not isinstance(part, type):
                yield part.func if isinstance(part, partial) else part

    def for_run(self, settings: Settings, **means: Any) -> "Domain":
        """After `setup`, which may name any of the `means`, and with `settings` given out."""
        domain = self
        if self.setup:
            built = with_means(self.setup, settings=settings, **means)()
            if not isinstance(built, Domain):
                raise InputError(f"setup must return a Domain, not {built!r:.60}")
            own: Any = {name: part for name, part in vars(self).items() if part is not None}
            domain = replace(built, **own | {"setup": None})
        parts: Any = {
            name: with_means(part, settings=settings) for name, part in vars(domain).items()
        }
        domain = Domain(**parts)
        _check_signatures(domain)
        return domain


def _check_signatures(domain: Domain) -> None:
    episode = ["network", "task", "seed"] if domain.mutate else ["network", "seed"]
    calls: dict[str, Any] = {"function": episode, "draw": episode, "mutate": ["task", "rng"]}
    if isinstance(domain.function, Batched):
        calls["function"] = [
            "networks",
            *(["tasks", "pairs", "seed"] if domain.mutate else ["seeds"]),
        ]
    for name, arguments in calls.items():
        function = getattr(getattr(domain, name), "function", getattr(domain, name))
        if inspect.isfunction(function) or isinstance(function, partial):
            try:
                inspect.signature(function).bind(*arguments)
            except TypeError as error:
                raise InputError(
                    f"a domain's {name} is called with ({', '.join(arguments)}): {error}"
                ) from None


def _count(given: Any) -> int:
    return len(given) if isinstance(given, Sequence) else given


def with_means(part: Any, **offered: Any) -> Any:
    if isinstance(part, Batched):
        return replace(part, function=with_means(part.function, **offered))
    if not callable(part) or isinstance(part, type) or inspect.isbuiltin(part):
        return part
    named = inspect.signature(part).parameters.keys() - getattr(part, "keywords", {}).keys()
    wanted = {name: value for name, value in offered.items() if name in named}
    return partial(part, **wanted) if wanted else part
