"""A world is a simulator in four plain functions, compiled to run many episodes side by side."""

import inspect
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import KW_ONLY, dataclass, field, replace
from functools import partial
from types import SimpleNamespace
from typing import Any

import numpy as np

from manyways.base.arrays import checked_int, generator, in_order
from manyways.base.errors import InputError
from manyways.base.settings import Given, Settings, as_settings
from manyways.coevolution.criterion import Batched
from manyways.domain.domain import Domain, given
from manyways.domain.episodes import Result, mean_behaviors
from manyways.drawing.scene import Scene
from manyways.neat.network import Network
from manyways.neat.networks import Networks, checked_networks
from manyways.worlds.jobs import Jobs, each_on_all
from manyways.worlds.resident import Resident
from manyways.worlds.traced.batches import episodes_of, run_episodes
from manyways.worlds.traced.callbacks import ROLES, Script, called
from manyways.worlds.traced.encoding import encoded
from manyways.worlds.traced.episode import Episode, InKernel, InPython
from manyways.worlds.traced.program import Program, traced

MAX_STEPS = 1_000_000
_WAVES = 3


@dataclass(frozen=True, eq=False)
class World:
    """A simulator whose step is written once, with Python's operators and `manyways.lanes`.

    `reset(state)` sets the state's fields, as attributes. `observe(state)` returns the network's
    inputs, as a list or a dict by name. `act(state, outputs)` changes the state, and returns
    whether the episode is over. `finish(state)` returns a `Result`, or just the score.

    `outputs` is a count or a list of names, and `steps` the most that an episode takes. `settings`
    is a subclass of `Settings`. `draw(states)` makes a `Scene` of an episode's states. Each of the
    five functions may add a parameter for the task, and one named `settings`.
    """

    reset: Callable[..., None]
    observe: Callable[..., Any]
    act: Callable[..., Any]
    finish: Callable[..., Any]
    _: KW_ONLY
    outputs: int | Sequence[str]
    steps: int
    settings: type[Settings] | None = None
    draw: Callable[..., Scene] | None = None
    # Of a `compiled` copy: the values of its settings, and a program for each form of task.
    _chosen: Settings | None = field(default=None, repr=False)
    _programs: dict[str, Program] = field(default_factory=dict, init=False, repr=False)

    def __post_init__(self) -> None:
        for role, arguments in zip(
            ROLES, ("state", "state", "state, outputs", "state"), strict=True
        ):
            try:
                inspect.signature(getattr(self, role)).bind_partial(*arguments.split())
            except (TypeError, ValueError):
                raise InputError(f"a World's {role} must be a function of ({arguments})") from None
        if not (isinstance(kind := self.settings or Settings, type) and issubclass(kind, Settings)):
            raise InputError("settings must be a subclass of manyways.Settings")
        checked_int(self.steps, "steps", 1, MAX_STEPS)
        checked_int(self.output_count, "outputs, unless it is a list of names,", 1, 1000)

    def domain(self, **parts: Any) -> Domain:
        """For `manyways.run`. `parts` are any of a Domain's, such as `target`, or `tasks`."""
        if self._chosen is not None:
            parts["defaults"] = {**dict(self._chosen), **(parts.get("defaults") or {})}
        return Domain(
            setup=partial(_setup, world=self, parts=parts), settings=self.settings
        ).changed(**parts)

    def compiled(self, settings: Given[Settings] = None) -> "World":
        """A copy with these values of its settings, which reads the functions only once.

        Otherwise each `play` and `start` reads them again, and so sees any changed global.
        """
        chosen = self._chosen if settings is None else settings
        return replace(self, _chosen=as_settings(chosen, self.settings or Settings))

    def play(
        self,
        networks: Iterable[Network],
        seeds: Iterable[int] = (0,),
        task: Any = None,
        threads: int | None = None,
        device: str = "cpu",
        *,
        tasks: Iterable[Any] | None = None,
    ) -> Result:
        """Every network plays the episode of every seed.

        Each part of the Result is (networks, seeds), and the behavior (networks, seeds, size).
        With many `tasks` in place of one `task`, each is (networks, tasks, seeds).
        """
        if tasks is None:
            names, figures, steps = self._play_all(networks, seeds, [task], threads, device)
            return _result(names, figures[:, 0], steps[:, 0])
        if task is not None or not isinstance(tasks, Iterable) or isinstance(tasks, Mapping | str):
            raise InputError("give either one task, or a list of tasks")
        return _result(*self._play_all(networks, seeds, list(tasks), threads, device))

    def start(self, seed: int = 0, task: Any = None, debug: bool = False) -> Episode:
        """One episode, a step at a time, with the same numbers as in `play`.

        With `debug` nothing is compiled: the functions get plain numbers, for print and pdb.
        """
        world, outputs = self._ready(), self.output_count
        if debug:
            return Episode(InPython(world._script, *encoded(task, seed)), outputs, _result)
        program, words = world._problem(task, seed)
        return Episode(InKernel(program, outputs, words), outputs, _result)

    def states(
        self, network: Network, seed: int = 0, task: Any = None, debug: bool = False
    ) -> list[SimpleNamespace]:
        """The state at the start of a network's episode, and after each of its steps."""
        episode, network = self.start(seed, task, debug), checked_networks([network])[0].copy()
        states = [episode.state]
        while not episode.over:
            episode.step(network(episode.inputs))
            states.append(episode.state)
        return states

    def scene(self, states: Sequence[SimpleNamespace], task: Any = None) -> Scene:
        """What `draw` makes of these states."""
        if not self.draw:
            raise InputError("this World has no way to draw; give it draw=")
        return called(self.draw, [states], task, self._ready()._chosen)

    @property
    def output_count(self) -> Any:
        return len(self.outputs) if isinstance(self.outputs, list | tuple) else self.outputs

    @property
    def _script(self) -> Script:
        functions = {role: getattr(self, role) for role in ROLES}
        return Script(functions, self.output_count, self.steps, self._chosen)

    def _ready(self) -> "World":
        return self.compiled() if self._chosen is None else self

    def _problem(self, task: Any, seed: int) -> tuple[Program, np.ndarray]:
        form, words = encoded(task, seed)
        if (key := repr(form)) not in self._programs:
            self._programs[key] = traced(self._script, form)
        return self._programs[key], words

    def _play_all(
        self, networks: Iterable[Network], seeds: Any, tasks: list, threads: int | None, device: str
    ) -> tuple[Any, np.ndarray, np.ndarray]:
        world, networks, seeds = self._ready(), checked_networks(networks), in_order(seeds, "seeds")
        if np.ndim(seeds) != 1 or not len(seeds):
            raise InputError(f"seeds must be a list of one or more, not {seeds!r:.60}")
        if not tasks:
            raise InputError("tasks must be a list of one or more")
        episodes = [(task, seed) for task in tasks for seed in seeds]
        problems = episodes_of(episodes, [world._problem(*each) for each in episodes])
        shape = len(networks), len(tasks), len(seeds)
        networks, jobs = each_on_all(networks, len(episodes))
        names, (steps, figures) = run_episodes(
            networks, problems, jobs, self.output_count, threads, device
        )
        return names, figures.reshape(*shape, len(names)), steps.reshape(shape)


def _setup(
    settings: Any, threads: int, device: str, world: World, parts: Mapping[str, Any]
) -> Domain:
    world, tasks = replace(world, _chosen=settings), parts.get("tasks")
    new_task, first = parts.get("new_task"), None

    def play(networks: Networks, seeds: Sequence[int]) -> Result:
        names, figures, steps = world._play_all(networks, seeds, [None], threads, device)
        return _for_domain(names, figures[:, 0], steps[:, 0])

    def single(player: Any, *arguments: Any) -> Result:
        *task, seed = arguments
        episode = world.start(seed, *task)
        while not episode.over:
            episode.step(player(episode.inputs))
        return episode.result

    def collect(tasks: Sequence[Any]) -> Resident:
        return episodes_of(tasks, [world._problem(task, 0) for task in tasks])

    def attempt(agents: Networks, tasks: Any, pairs: np.ndarray, seed: int) -> Result:
        problems = tasks if isinstance(tasks, Resident) else collect(tasks)
        names, (steps, figures) = run_episodes(
            agents, problems, Jobs(pairs), world.output_count, threads, device, seed
        )
        return _for_domain(names, figures[:, None], steps[:, None])

    def draw(network: Network, *arguments: Any) -> Scene:
        *task, seed = arguments
        return world.scene(world.states(network, seed, *task), *task)

    if isinstance(tasks, list | tuple | np.ndarray | Mapping) and len(tasks):
        first = next(iter(tasks.values() if isinstance(tasks, Mapping) else tasks))
    elif new_task:
        first = given(new_task, settings=settings)(generator(0))
    domain = Domain(
        Batched(attempt, _WAVES, collect=collect, single=single)
        if first is not None
        else Batched(play, single=single),
        1,
        world.outputs,
        draw=draw if world.draw else None,
    ).changed(**parts)
    names = world._problem(first, 0)[0].inputs
    named = all(isinstance(name, str) for name in names)
    return domain.changed(inputs=list(names) if named else len(names))


def _result(names: Sequence[tuple[str, Any]], figures: np.ndarray, steps: Any) -> Result:
    """From figures whose last axis has these names. A broken episode's are NaN."""
    columns = dict(zip(names, np.moveaxis(figures.astype(float), -1, 0), strict=True))
    behavior = [column for (part, _), column in columns.items() if part == "behavior"]
    solved = columns.get(("solved", None))
    return Result(
        columns.get(("score", None)),
        np.stack(behavior, axis=-1) if behavior else None,
        abs(columns["viable", None]) > 0,
        None if solved is None else abs(solved) > 0,
        {name: column for (part, name), column in columns.items() if part == "metrics"},
        steps,
    )


def _for_domain(names: Sequence[tuple[str, Any]], figures: np.ndarray, steps: Any) -> Result:
    """`viable` keeps its NaN, so that the run says why those episodes do not count."""
    result = _result(names, figures, steps)
    finite = {name: values[np.isfinite(values)] for name, values in result.metrics.items()}
    return replace(
        result,
        behavior=None if result.behavior is None else mean_behaviors(result.behavior),
        viable=figures[..., list(names).index(("viable", None))],
        metrics={name: values for name, values in finite.items() if len(values)},
    )
