"""A domain bound to one run's settings: set up, complete, and with its parts in groups."""

from collections.abc import Callable, Sequence
from copy import deepcopy
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

from manyways.base.errors import InputError
from manyways.coevolution.niches import Families, Queue, ResourceLimit, Species
from manyways.domain.domain import Domain
from manyways.domain.episodes import Episodes, Seeds
from manyways.domain.presentation import Presentation
from manyways.domain.settings import STANDARD_NAMES, ancestors
from manyways.domain.tasks import Tasks
from manyways.drawing.reel import thinned
from manyways.drawing.scene import Scene
from manyways.neat.distance import compatibility_distance, weight_distance
from manyways.neat.network import Network
from manyways.search.search import Search, SearchSettings
from manyways.workers.sharing import Workers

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
        self.tasks: Any = Tasks(whole, self.presentation) if whole.mutate else None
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

    def new_search(self) -> Search:
        """That of a run without tasks, at its first generation."""
        s, parts, own = self.settings, self.search, dict[str, Any]()
        if parts.selection is not None:
            if s.selection != self.declared.default_settings().selection:
                raise InputError("this domain has its own selection, so that setting has no use")
            own["selection"] = deepcopy(parts.selection)
        start = ancestors(s.start, self.inputs, self.outputs, s.recurrent)
        inputs, outputs = self.shape
        search = SearchSettings.search(s, inputs, outputs, s.seed, parts.distance, start, **own)
        search.keep_map().suggest(parts.bounds, parts.score_floor)
        return search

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
        """All the episodes of a coevolution's batch have one seed. The bootstrap is batch 0."""
        return 0 if self.episodes.deterministic else self.seeds.of_batch(self.settings.seed, batch)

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
