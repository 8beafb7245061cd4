"""A domain bound to one run's settings: set up, complete, and with its parts in groups."""

from collections.abc import Callable, Mapping, Sequence
from copy import deepcopy
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple, cast

import numpy as np

from manyways.base.errors import InputError, about
from manyways.coevolution.criterion import Verdicts
from manyways.coevolution.niches import Families, Queue, ResourceLimit, Species
from manyways.curricula.curriculum import Curriculum, RandomTasks
from manyways.curricula.frontier import Frontier
from manyways.domain.domain import Domain
from manyways.domain.episodes import Episodes, Phase, Results, Seeds
from manyways.domain.input_scale import measured_scale
from manyways.domain.presentation import Presentation
from manyways.domain.settings import STANDARD_NAMES, ancestors
from manyways.domain.tasks import Tasks
from manyways.drawing.reel import thinned
from manyways.drawing.scene import Scene
from manyways.neat.distance import compatibility_distance, weight_distance
from manyways.neat.network import Network
from manyways.neat.networks import Networks
from manyways.search.search import Search, SearchSettings
from manyways.workers.sharing import Workers

CURRICULA: dict[str, Callable[[], Curriculum]] = {"random": RandomTasks, "frontier": Frontier}
_MOST_FRAMES = 1001
_FAMILY_SIZE = 5  # tasks, unless there are too many first ones for that


@dataclass(frozen=True)
class Resources:
    """What a run works with. None of it changes a result, so no file records it."""

    threads: int = 1
    device: str = "cpu"
    scheduler: str | None = None
    log: Callable[[str], None] = lambda message: None


class SearchParts(NamedTuple):
    distance: Any
    target: float | None
    bounds: Any
    score_floor: float | None
    selection: Any


class CoevolutionParts(NamedTuple):
    mutate_agent: Any
    niches: Any
    agent_niches: Any
    guide: Any


class BoundDomain:
    """`tasks` is None for a domain that has none. `declared` is the domain as it was given."""

    def __init__(self, declared: Domain, name: str, settings: Any, resources: Resources) -> None:
        whole: Any = declared.set_up(settings, resources.threads, resources.device)
        self.declared, self.name, self.draw, self.check = declared, name, whole.draw, whole.check
        self.settings = settings.changed(whole.measured) if whole.measured else settings
        self.inputs, self.outputs, self.shape = whole.inputs, whole.outputs, whole.shape
        self.presentation: Presentation = whole.presentation or Presentation()
        self.seeds = Seeds(*whole.seeds or ())
        workers = Workers(resources.threads, resources.log, resources.scheduler)
        self.episodes = Episodes(whole.function, workers, resources.log)
        self.tasks: Any = Tasks(whole, self.presentation) if whole.has_tasks else None
        self.coevolves, self._resources = self.settings.length_key() == "batches", resources
        self._own_curriculum, self._tests = whole.curriculum, whole.tests or {}
        self.baselines, self._scale = whole.baselines or {}, cast(Any, None)
        self.search = SearchParts(
            whole.distance or "euclidean",
            whole.target,
            whole.bounds,
            whole.score_floor,
            whole.selection,
        )
        self.coevolution = CoevolutionParts(
            whole.mutate_agent, whole.niches, whole.agent_niches, whole.guide
        )
        own = {name for name, _ in self.settings} - STANDARD_NAMES
        own |= {"curriculum"} if self.tasks and not self.coevolves else set()
        names = {
            side: list(each)
            for side, each in (("inputs", self.inputs), ("outputs", self.outputs))
            if isinstance(each, Sequence)
        }
        self.metadata = {
            "domain": name,
            **names,
            "settings": self.settings.model_dump(mode="json", include=own),
            **self.presentation.metadata,
        }

    def check_parts(self) -> None:
        """Refuse, before a run, what would otherwise fail only at its end or do nothing."""
        if self.coevolves and not (self.tasks and self.tasks.mutate):
            raise InputError("for the curriculum mcc, a Domain needs tasks= and mutate=")
        idle = [name for name in ("target", "selection") if getattr(self.search, name) is not None]
        if self.coevolves and idle:
            raise InputError(f"{idle[0]} has no use under the curriculum mcc")
        if self.baselines and not self.episodes.takes_scripts:
            raise InputError("for baselines, a Batched function needs single=")
        for name, script in self.baselines.items():
            if not callable(script):
                raise InputError(f"the baseline {name!r} must be a function from inputs to outputs")
        for name, test in self.tests.items():
            with about(f"the test {name!r}"):
                self.episodes.laid_out([test]) if self.tasks else self.under(test).close()

    @cached_property
    def tests(self) -> dict[str, Any]:
        """By name, with those from files."""
        if not self.tasks:
            return dict(self._tests)
        files = {Path(each).stem: Path(each) for each in getattr(self.settings, "tests", ())}
        return {
            name: self.tasks.load(str(test)) if isinstance(test, Path) else test
            for name, test in {**self._tests, **files}.items()
        }

    def under(self, changes: Any) -> "BoundDomain":
        """The same domain with other settings."""
        if not isinstance(changes, Mapping):
            raise InputError(f"without tasks, it must be a dict of settings, not {changes!r:.60}")
        return BoundDomain(
            self.declared, self.name, self.settings.changed(changes), self._resources
        )

    def play(self, networks: Sequence[Network], seeds: Sequence[int], phase: Phase) -> Results:
        """Every network plays the episode of every seed, which with tasks also picks the task."""
        if not self.tasks:
            return self.episodes.play(networks, seeds, phase)
        return self.episodes.on_tasks(networks, list(map(self.tasks.of_seed, seeds)), seeds, phase)

    def episode(self, seed: int) -> tuple[Any, ...]:
        """The arguments, after the network, of that seed's episode."""
        return (self.tasks.of_seed(seed), seed) if self.tasks else (seed,)

    def new_search(self) -> Search:
        """That of a run which is no coevolution, at its first generation."""
        s = self.settings
        start = ancestors(s.start, self.inputs, self.outputs, s.recurrent or bool(s.memory))
        search = self._search(start, {})
        is_scaled = start or search.settings.input_center or search.settings.input_spread
        if search.strategy.scales_inputs and self.episodes.takes_scripts and not is_scaled:
            self._scale = self._scale or measured_scale(search.ask(), self._sample)
            search = self._search(start, self._scale or {})
        return search

    def new_curriculum(self) -> Curriculum | None:
        if not self.tasks:
            return None
        name, own = self.settings.curriculum, self._own_curriculum
        if name == "own" and not own:
            raise InputError(
                "this run has a curriculum of your own; give its Domain curriculum= that"
            )
        return deepcopy(own) if name == "own" else CURRICULA[name]()

    def _search(self, start: list[Network], changes: dict[str, Any]) -> Search:
        s, parts, (inputs, outputs) = self.settings, self.search, self.shape
        if parts.selection is not None:
            usual = self.declared.default_settings(getattr(s, "curriculum", None))
            if s.selection != usual.selection:
                raise InputError("this domain has its own selection, so that setting has no use")
            changes = changes | {"selection": deepcopy(parts.selection)}
        search = SearchSettings.search(s, inputs, outputs, s.seed, parts.distance, start, **changes)
        search.keep_map().suggest(parts.bounds, parts.score_floor)
        return search

    def _sample(self, network: Network, number: int) -> None:
        self.episodes.scripted(network, [self.episode(self.seeds.training + number)], "training")

    def niches(self) -> tuple[Any, Any]:
        """Those of a coevolution's agents and of its tasks."""
        s, agents, tasks = self.settings, Queue(), Queue()
        if s.niches == "limit":
            tasks = ResourceLimit(s.uses)
        elif s.niches == "families":
            tasks = Families(s.tasks.capacity // _FAMILY_SIZE, s.uses)
        elif s.niches != "queue":
            tasks = Species(self.tasks.distance, s.resource_limit)
        if s.niches == "species":
            by_weights = s.agents.distance == "weights"
            agents = Species(weight_distance if by_weights else compatibility_distance)
        return self.coevolution.agent_niches or agents, self.coevolution.niches or tasks

    def episode_seed(self, batch: int) -> int:
        """The first that all the pairs of a coevolution's batch play. The bootstrap is batch 0."""
        return 0 if self.episodes.deterministic else self.seeds.of_batch(self.settings.seed, batch)

    def criterion(
        self, agents: Networks, tasks: Sequence[Any], pairs: np.ndarray, batch: int
    ) -> Verdicts:
        """Whether each pair succeeds in all of a batch's episodes.

        The seeds need only one, since chance may make some episode hopeless for any network.
        """
        play, first = self.episodes.verdicts, self.episode_seed(batch)
        count = (
            1 if self.episodes.deterministic or not batch else getattr(self.settings, "episodes", 1)
        )
        solved, steps = play(agents, tasks, pairs, first, "training")
        for seed in range(first + 1, first + count):
            if len(left := solved.nonzero()[0]):
                solved[left], more = play(agents, tasks, pairs[left], seed, "training")
                steps[left] += more
        return Verdicts(solved, steps)

    def described(self, network: Network, **more: Any) -> Network:
        """A copy with all that its controller file needs to say of this domain."""
        return network.described(**self.metadata | network.metadata | more)

    def drawn(self, network: Network, *arguments: Any) -> Scene:
        """The domain's picture or film of an episode. A long film is shown faster, but whole."""
        scene = self.draw(self.described(network), *arguments)
        if not isinstance(scene, Scene):
            raise InputError(f"draw must return a Scene, not {scene!r:.60}")
        frames = scene.frames[:] if isinstance(scene.frames, list) else scene.frames
        frames = frames if isinstance(frames, Sequence) else list(frames)
        return replace(scene, shapes=list(scene.shapes), frames=thinned(frames, _MOST_FRAMES))

    def close(self) -> None:
        self.episodes.close()
