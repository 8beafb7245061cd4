"""What both experiments do with a domain: set it up, and put its name on the networks."""

import inspect
from collections.abc import Sequence
from dataclasses import replace
from typing import Any, ClassVar

from manyways.base.errors import InputError
from manyways.drawing.reel import thinned
from manyways.drawing.scene import Scene
from manyways.experiments.domain import Domain, Presentation
from manyways.experiments.episodes import Episodes
from manyways.experiments.protocol import Experiment
from manyways.experiments.settings import DomainCoevolutionSettings, DomainSearchSettings
from manyways.neat.network import Network
from manyways.workers.sharing import Workers

_MOST_FRAMES = 1001
_STANDARD = {*DomainSearchSettings.model_fields, *DomainCoevolutionSettings.model_fields}


class Host(Experiment):
    declared: ClassVar[Domain]  # as the user gave it; `domain` is the same, set up for this run
    name: ClassVar[str]
    device: ClassVar[str] = "cpu"

    @classmethod
    def on_gpu(cls) -> type[Experiment]:
        domain = getattr(cls, "declared", None)
        setup = domain and not domain.function and domain.setup
        if not setup or "device" not in inspect.signature(setup).parameters:
            return super().on_gpu()
        return type(cls.__name__, (cls,), {"device": "cuda", "__module__": cls.__module__})

    def setup(self) -> None:
        self.workers = Workers(self.threads, self.log, self.scheduler)
        device = getattr(self.settings, "device", self.device)
        self.domain: Any = self.declare().for_run(
            settings=self.settings, threads=self.threads, device=device, workers=self.workers
        )
        if self.domain.measured:
            self.settings = self.settings.changed(self.domain.measured)
        self.shown: Presentation = self.domain.presentation or Presentation()
        self.episodes = Episodes(self.domain.function, self.workers, self.log)
        self.simulated: int | None = 0  # steps, or None where their count cannot be known
        own = set(getattr(self.domain.settings, "model_fields", ())) - _STANDARD
        names = {"inputs": self.domain.inputs, "outputs": self.domain.outputs}
        self.metadata = {
            "domain": self.name,
            **{key: list(each) for key, each in names.items() if isinstance(each, Sequence)},
            "settings": self.settings.model_dump(mode="json", include=own),
            **self.shown.metadata,
        }
        super().setup()

    def declare(self) -> Domain:
        return self.declared

    def described(self, network: Network, **more: Any) -> Network:
        """A copy with all that its controller file needs to say of this domain."""
        return network.described(**self.metadata | network.metadata | more)

    def drawn(self, network: Network, *arguments: Any) -> Scene:
        """The domain's picture or film of an episode. A long film is shown faster, but whole."""
        scene = self.domain.draw(self.described(network), *arguments)
        if not isinstance(scene, Scene):
            raise InputError(f"draw must return a Scene, not {scene!r:.60}")
        frames = scene.frames if isinstance(scene.frames, Sequence) else list(scene.frames)
        return replace(scene, frames=thinned(frames, _MOST_FRAMES))

    def step(self) -> Any:
        before = self.episodes.steps
        row: Any = super().step()  # type: ignore[safe-super]
        if self.simulated is not None:
            self.simulated += self.episodes.steps - before
        return row | {"steps": self.simulated} if self.simulated else row

    def state(self) -> Any:
        self.run_history.notes["metadata"] = self.metadata
        return super().state() | {"steps": self.simulated}  # type: ignore[safe-super]

    def restore(self, state: Any) -> None:
        super().restore(state)  # type: ignore[safe-super]
        self.simulated = state.get("steps")

    def close(self) -> None:
        self.workers.close()
