"""What the run loop asks of an experiment."""

from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any, ClassVar

from manyways.base.errors import InputError
from manyways.base.state import State
from manyways.domain.settings import RunSettings
from manyways.history.logs import History
from manyways.neat.network import SCALE, Network
from manyways.results.outcome import Outcome, Table


class Experiment:
    """Subclass this to get run folders, resuming, reports and studies for any algorithm.

    The course of a run must follow from the settings and the state alone, never from its length.
    """

    settings_type: ClassVar[type[RunSettings]]  # its values arrive as `self.settings`
    live: ClassVar[Sequence[str]] = ()  # the metrics that the progress bar shows; else the first
    finished = False  # becomes true to end a run early
    _to_define: ClassVar[Sequence[str]] = ("step", "state", "restore", "hand_out")

    def __init__(
        self,
        settings: Any,
        threads: int = 1,
        log: Callable[[str], None] = print,
        domain: Any = None,
    ) -> None:
        """Given a `BoundDomain`, our two runners need no subclass."""
        self.settings, self.threads, self.log, self.bound_domain = settings, threads, log, domain
        self.run_history = History()  # a run puts one in its folder here
        self.setup()

    def setup(self) -> None:
        """Build the starting state. Keep it quick: it also runs before `restore`."""

    def check_new_run(self) -> None:
        """Raise InputError if a new run is hopeless. A resume does not ask."""

    def can_save_after_error(self) -> bool:
        """Whether a step that raised has left the state as it was, and worth a checkpoint."""
        return False

    def fingerprint(self) -> State | None:
        """That of its domain, from its present networks."""
        return None

    def step(self) -> Mapping[str, float]:
        """Advance by one generation or batch, and return a row of metrics."""
        raise NotImplementedError

    def state(self) -> State:
        """All that `restore` needs, as arrays and JSON values, nested at will."""
        raise NotImplementedError

    def restore(self, state: State) -> None:
        """Go on from what `state` gave."""
        raise NotImplementedError

    def hand_out(self, folder: Path) -> Outcome:
        """Write what was found into an empty folder, leaving the state as it is."""
        raise NotImplementedError

    def roster(self, folder: Path, size: int) -> Table:
        """Write the `size` good finds that differ most into an empty folder, and list them."""
        raise InputError("this kind of run has no roster")

    def close(self) -> None:
        """Release what the experiment holds, such as worker processes."""

    def _note_task_type(self, kind: Any) -> None:
        name = kind and f"{kind.__module__.split('.')[0]}:{kind.__name__}"
        self.run_history.notes["task_type"] = name

    def _note_metadata(self, member: Network) -> None:
        """The history holds bare genes, and this once for all."""
        scale = {key: value for key, value in member.metadata.items() if key == SCALE}
        own = self.bound_domain.metadata if self.bound_domain else {}
        self.run_history.notes["metadata"] = scale | own


class StepCounts:
    """The simulator's steps: those that evolution needed, and all others that a run asked for."""

    def __init__(self, counts: Sequence[int] | None = (0, 0)) -> None:
        self.counts = counts and list(counts)  # None where the start of the run did not count

    def add(self, needed: int, asked: int) -> dict[str, int]:
        """Returns the metrics, if the domain tells its steps."""
        if self.counts:
            self.counts = [self.counts[0] + needed, self.counts[1] + asked - needed]
        named = zip(("steps", "other_steps"), self.counts or (), strict=False)
        return {name: count for name, count in named if count}
