"""How a domain's finds are named, measured and shown."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from manyways.drawing.scene import Scene
from manyways.history.opened import OpenedRun
from manyways.neat.network import Network


class Find(NamedTuple):
    """A task, and an agent that solves it in the episode of this seed."""

    task_id: int
    task: Any
    solver_id: int
    solver: Network
    seed: int = 0


@dataclass(frozen=True)
class Findings:
    """What a run has handed out, as a `Presentation`'s `conclude` gets it."""

    run: OpenedRun  # the whole run
    settings: Any  # the run's
    controllers: Mapping[str, Network]  # by file: the champion, and then the rest of its roster
    finds: Mapping[str, Find] = field(default_factory=dict)  # the final tasks, by file
    top_scorers: Sequence[Network] = ()  # of a search: the best few in training


@dataclass(frozen=True, kw_only=True)
class Presentation:
    """How a domain's finds are named, measured and shown. It never changes the course of a run.

    The words `agent`, `task`, `episode`, `solved` and `champion` name files and metrics, as "pilot"
    does in Asteroids. The parts from `handed_out` to `backdrop` are for a domain without tasks, and
    those after them for one with tasks.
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
    # (findings, folder, outcome) to a new Outcome, after writing any further files
    conclude: Callable[..., Any] | None = None
    # Like `draw`, for `replay`, with the verdict as its caption. It may take `senses` and `moving`.
    replay: Callable[..., Scene] | None = None

    # Without tasks:
    handed_out: int = 6  # how many of the roster a run writes, the champion included
    behaviors: Sequence[str] = ()  # the names of a behavior's numbers, for plots and the roster
    baseline: float | None = None  # the score from which a roster's quality is measured
    # (networks, seeds) to measures by name, each (networks,); rosters then differ in these
    style: Callable[..., Mapping[str, np.ndarray]] | None = None
    backdrop: Scene | None = None  # where a behavior is a place in it, plots of behaviors lie on it

    # With tasks:
    traits: Callable[[Any], Mapping[str, float]] | None = None  # a task to its sizes, by name
    # (tasks, whether this batch is a measured one) to further metrics
    census: Callable[[Sequence[Any], bool], Mapping[str, float]] | None = None
    # Finds to how far apart their solutions are.
    diversity: Callable[[Sequence[Find]], float] | None = None
    # For the roster: finds to a row of numbers each, or to a function from an index to distances.
    differences: Callable[[Sequence[Find]], Any] | None = None
    # finds to measures by name, a dict each; the roster lists them, and rises in their order
    difficulty: Callable[[Sequence[Find]], Sequence[Mapping[str, float]]] | None = None
    # A find to a still, where a film would be too much.
    picture: Callable[[Find], Scene] | None = None
    # Quicker than `draw`. With it, only the hardest task is filmed, and the others get this.
    preview: Callable[[Find], Scene] | None = None
    # (find, file, its solver's file): writes a task.
    save: Callable[[Find, Path, str], None] | None = None
    load: Callable[[str], Any] | None = None  # a task from such a file

    def __new__(cls, **parts: Any) -> "Presentation":
        vars(made := super().__new__(cls))["_named"] = tuple(parts)
        return made

    def over(self, base: "Presentation | None") -> "Presentation":
        """`base` with the parts that this one names. Terms, metadata and conclusions add up."""
        if base is None:
            return self
        own, earlier = self.conclude, base.conclude
        parts = {
            name: getattr(each, name) for each in (base, self) for name in vars(each)["_named"]
        }
        parts["terms"] = {**base.terms, **self.terms}
        parts["metadata"] = {**base.metadata, **self.metadata}
        if own and earlier:
            parts["conclude"] = lambda found, folder, outcome: own(
                found, folder, earlier(found, folder, outcome)
            )
        return Presentation(**parts)
