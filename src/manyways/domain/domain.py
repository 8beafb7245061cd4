"""A domain is a value: a function that judges a network, and whatever else is known about it."""

import inspect
from collections.abc import Callable, Mapping, Sequence
from dataclasses import KW_ONLY, dataclass, fields, replace
from functools import partial
from typing import Any

import numpy as np

from manyways.base.errors import InputError, about
from manyways.base.hints import hint
from manyways.base.settings import Settings, joined_defaults
from manyways.coevolution.criterion import Batched
from manyways.coevolution.niches import Niches
from manyways.curricula.curriculum import Curriculum
from manyways.domain.presentation import Presentation
from manyways.domain.settings import (
    ChampionSettings,
    CoevolutionSettings,
    CriterionSettings,
    CurriculumSettings,
    DomainCoevolutionSettings,
    DomainSearchSettings,
    changed_settings,
)
from manyways.drawing.scene import Scene
from manyways.neat.network import Network
from manyways.search.novelty import Distance
from manyways.search.selection import Selection

_FOR_MCC = "mutate_agent", "niches", "agent_niches", "guide"


@dataclass(frozen=True)
class Domain:
    """A problem to evolve networks for. `manyways.run` takes it in place of a preset.

    `function(network, seed)` plays one episode and returns a `Result` or just the score. `inputs`
    and `outputs` are the network's: a count, or a list of names.

    With `tasks` or `new_task`, it is `function(network, task, seed)`, and the setting `curriculum`
    says which tasks the networks meet. With `mutate` too they coevolve by default, and the function
    must say whether the task was `solved`. The parts from `distance` to `selection` are for a
    search, and those from `mutate_agent` on for a coevolution.

    Each function here that has a parameter `settings` is given the run's. If `function` has a
    parameter `phase`, that says what an episode is for: "training", "validation" or "held_out".
    """

    function: Callable[..., Any] | Batched | None = None
    inputs: int | Sequence[str] | None = None
    outputs: int | Sequence[str] | None = None
    _: KW_ONLY
    draw: Callable[..., Scene] | None = None  # takes the function's arguments, and returns a Scene
    settings: Any = None  # a subclass of Settings with the domain's own, or a tuple of several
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
    # By name: tasks, or without tasks changed settings, that nothing trains or is chosen on.
    tests: Mapping[str, Any] | None = None
    # By name: scripts from inputs to outputs, which are scored beside the champion.
    baselines: Mapping[str, Callable[..., Any]] | None = None

    # For a search:
    distance: Distance | None = None  # between two behaviors
    target: float | None = None  # the score at which the problem is solved
    bounds: Sequence[Sequence[float]] | None = None  # [low, high] for each number of a behavior
    score_floor: float | None = None  # the score that adds nothing to the QD-score
    selection: Selection | None = None  # your own; each run works on a copy

    # With tasks:
    tasks: Sequence[Any] | None = None  # the first ones; a Path stands for the task in that file
    new_task: Callable[..., Any] | None = None  # (rng) to a random first task
    mutate: Callable[..., Any] | None = None  # (task, rng) to a child
    curriculum: Curriculum | None = None  # your own; each run works on a copy
    mutate_agent: Callable[..., Network] | None = None  # (network, rng) to a child
    task_distance: Callable[..., float] | None = None  # between two tasks, for species
    niches: Niches | None = None  # of the tasks, in place of the `niches` setting
    agent_niches: Niches | None = None  # the same for the networks
    # (networks, task) to a Result that guides the bootstrap.
    guide: Callable[..., Any] | None = None

    def __post_init__(self) -> None:
        if not all(isinstance(kind, type) and issubclass(kind, Settings) for kind in self._kinds):
            raise InputError(
                "settings must be a subclass of manyways.Settings; defaults= takes a dict of values"
            )
        if not isinstance(self.selection, Selection | None):
            raise InputError(
                f"selection must be an instance of a Selection, not {self.selection!r:.60}; for"
                ' one of ours, give defaults={"selection": "elites"}'
            )
        if not isinstance(self.presentation, Presentation | None):
            raise InputError(f"presentation must be a Presentation, not {self.presentation!r:.60}")
        if not isinstance(self.curriculum, Curriculum | None):
            raise InputError(
                f"curriculum must be an instance of a Curriculum, not {self.curriculum!r:.60}; for"
                ' one of ours, give defaults={"curriculum": "frontier"}'
            )
        for name, named in (("tests", self.tests), ("baselines", self.baselines)):
            if named is not None and not (
                isinstance(named, Mapping) and all(isinstance(key, str) for key in named)
            ):
                raise InputError(f"{name} must be a dict by name, not {named!r:.60}")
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
        if (self.mutate or self.curriculum) and self.tasks is None and not self.new_task:
            raise InputError("a Domain with mutate= or a curriculum needs tasks= or new_task= too")
        if not self.mutate and (idle := [n for n in _FOR_MCC if getattr(self, n) is not None]):
            raise InputError(f"{idle[0]} has no use without mutate=")

    def changed(self, **changes: Any) -> "Domain":
        """A copy with other parts, such as another `function`, `mutate` or `niches`.

        A `presentation` changes just the parts that it names. New `defaults` add to the present
        ones, and so do new `settings` where there is a `setup`.
        """
        known = [each.name for each in fields(self)]
        if unknown := [name for name in changes if name not in known]:
            raise InputError(f"a Domain has no part {unknown[0]!r}{hint(unknown[0], known)}")
        new = replace(self, **changes)
        added: dict[str, Any] = {"defaults": {**(self.defaults or {}), **(new.defaults or {})}}
        if self.setup and self.settings and changes.get("settings"):
            added["settings"] = (*new._kinds, *self._kinds)
        if changes.get("presentation"):
            added["presentation"] = changes["presentation"].over(self.presentation)
        return replace(new, **added)

    @property
    def shape(self) -> tuple[int, int]:
        """The counts of inputs and outputs."""
        return _count(self.inputs), _count(self.outputs)

    @property
    def has_tasks(self) -> bool:
        return bool(self.mutate or self.new_task) or self.tasks is not None

    @property
    def takes_device(self) -> bool:
        return bool(self.setup) and not self.function and "device" in parameters_of(self.setup)

    def default_settings(self, curriculum: str | None = None) -> Any:
        """Its own and the standard ones, unless its own are already those of a whole run."""
        kinds, defaults = list(self._kinds), dict(self.defaults or {})
        is_whole = any(issubclass(kind, ChampionSettings | CriterionSettings) for kind in kinds)
        # Before `setup`, the kind of its settings may be all that tells of tasks.
        coevolves = self.mutate or any(issubclass(kind, CoevolutionSettings) for kind in kinds)
        if self.has_tasks and any(
            issubclass(kind, ChampionSettings) > issubclass(kind, CurriculumSettings)
            for kind in kinds
        ):
            raise InputError(
                "this domain is a search, whose function takes no task; for tasks that evolve,"
                " change a preset that has them, such as mcc-gym, or write a Domain of your own"
            )
        if not is_whole and (self.has_tasks or coevolves):
            usual = "own" if self.curriculum else "mcc" if coevolves else "random"
            name = str(curriculum or defaults.get("curriculum", usual)).strip().lower()
            standard: type[Settings] = (
                DomainCoevolutionSettings if name == "mcc" else CurriculumSettings
            )
            other: type[Settings] = (
                CurriculumSettings if name == "mcc" else DomainCoevolutionSettings
            )
            idle = other.model_fields.keys() - standard.model_fields.keys()
            defaults = {k: v for k, v in defaults.items() if k.partition(".")[0] not in idle}
            kinds, defaults["curriculum"] = [*kinds, standard], name
        elif not is_whole:
            kinds.append(DomainSearchSettings)
        settings = joined_defaults(kinds)
        with about("defaults"):
            return changed_settings(settings, defaults) if defaults else settings

    def set_up(self, settings: Any, threads: int, device: str) -> "Domain":
        """A complete one: with what `setup` adds, and with `settings` given to its functions."""
        whole = self
        if self.setup:
            built = given(self.setup, settings=settings, threads=threads, device=device)()
            if not isinstance(built, Domain):
                raise InputError(f"setup must return a Domain, not {built!r:.60}")
            own = {name: part for name, part in vars(self).items() if part is not None}
            whole = built.changed(**own | {"setup": None})
        whole = Domain(
            **{name: given(part, settings=settings) for name, part in vars(whole).items()}
        )
        _check_signatures(whole)
        return whole

    @property
    def _kinds(self) -> tuple[type[Settings], ...]:
        kinds = () if self.settings is None else self.settings
        return kinds if isinstance(kinds, tuple) else (kinds,)


def _check_signatures(domain: Domain) -> None:
    episode = ["network", "task", "seed"] if domain.has_tasks else ["network", "seed"]
    calls: dict[str, Any] = {"function": episode, "draw": episode, "mutate": ["task", "rng"]}
    if isinstance(domain.function, Batched):
        calls["function"] = [
            "networks",
            *(["tasks", "pairs", "seed"] if domain.has_tasks else ["seeds"]),
        ]
    parts = [(name, getattr(domain, name), arguments) for name, arguments in calls.items()]
    parts.append(("new_task", domain.new_task, ["rng"]))
    parts += [("baseline", each, ["inputs"]) for each in (domain.baselines or {}).values()]
    for name, part, arguments in parts:
        function = getattr(part, "function", part)
        if inspect.isfunction(function) or isinstance(function, partial):
            said = {"phase": ""} if name == "function" and takes_phase(function) else {}
            try:
                inspect.signature(function).bind(*arguments, **said)
            except TypeError as error:
                raise InputError(
                    f"a domain's {name} is called with ({', '.join(arguments)}): {error}"
                ) from None


def _count(size: Any) -> int:
    return len(size) if isinstance(size, Sequence) else size


def parameters_of(part: Any) -> Mapping[str, inspect.Parameter]:
    if not callable(part) or isinstance(part, type) or inspect.isbuiltin(part):
        return {}
    return inspect.signature(part).parameters


def takes_phase(function: Any) -> bool:
    """One that has a default is the function's own affair."""
    parameter = parameters_of(function).get("phase")
    return parameter is not None and parameter.default is parameter.empty


def given(part: Any, **offered: Any) -> Any:
    """A function with those of these keywords that it names. Any other part stays as it is."""
    if isinstance(part, Batched):
        return replace(part, function=given(part.function, **offered))
    named = parameters_of(part).keys() - getattr(part, "keywords", {}).keys()
    wanted = {name: value for name, value in offered.items() if name in named}
    return partial(part, **wanted) if wanted else part
