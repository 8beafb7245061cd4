"""What the run loop asks of an experiment, and what it can show in a report."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import lru_cache
from pathlib import Path
from typing import Any, ClassVar

from manyways.base.errors import InputError
from manyways.base.settings import Settings, setting
from manyways.base.state import State
from manyways.drawing.scene import Scene
from manyways.experiments.history import History

MAX_STEPS = 10_000_000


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

    @classmethod
    def _former_values(cls) -> dict[str, Any]:
        """For settings that a stored run does not name, the values that it was made under."""
        return {}

    @property
    def run_length(self) -> int:
        """Its `generations` or `batches`."""
        return getattr(self, self.length_key())

    @classmethod
    def flatten(cls, values: Mapping[str, Any]) -> dict[str, Any]:
        """Without the device, which comes among the settings, in files of 0.1.0 too."""
        if device_in(values, cls):
            values = {key: value for key, value in values.items() if not _is_device(key)}
        return super().flatten(values)


def device_in(values: Mapping[str, Any], settings: RunSettings | type[RunSettings]) -> str | None:
    """The device that these values name, unless `device` is one of the settings."""
    named = [value for key, value in values.items() if _is_device(key)]
    if not named or any(_is_device(key) for key, _ in settings.declared()):
        return None
    if (device := str(named[-1]).strip().lower()) not in ("cpu", "cuda"):
        raise InputError(f"device must be 'cpu' or 'cuda', not {named[-1]!r}")
    return device


def _is_device(key: str) -> bool:
    return key.strip().lower().partition(".")[0] == "device"


@dataclass
class Curves:
    """Columns of metrics.csv, plotted against the step. `label` names the y axis."""

    title: str
    columns: Sequence[str]
    note: str = ""
    label: str = ""


@dataclass
class Gallery:
    """Scenes side by side in a report.

    `pages` has a list of scenes for each label. With several, a slider steps through them.
    """

    title: str
    pages: Mapping[str, Sequence[Scene]]
    note: str = ""


@dataclass
class Table:
    """A table for a report, or a roster: a `header` of names, and `rows` of cells.

    A cell that names a file of the run is a link, and its row plays any scene of that file.
    """

    title: str
    header: Sequence[str]
    rows: Sequence[Sequence[Any]]
    note: str = ""
    marks: Mapping[str, str] = field(default_factory=dict)  # flags beside the links to some files


def readable(value: Any) -> str:
    """A cell or figure as people read it."""
    if isinstance(value, bool):
        return "yes" if value else "no"
    if isinstance(value, int | float):
        return f"{value:,.0f}" if abs(value) >= 1000 else f"{value:.3g}" if value == value else ""
    return "" if value is None else str(value)


def duration(seconds: float) -> str:
    if seconds < 90:
        return f"{max(seconds, 1):.0f} s"
    return f"{seconds / 60:.0f} min" if seconds < 5400 else f"{seconds / 3600:.1f} h"


Exhibit = Curves | Gallery | Table


@dataclass
class About:
    """What a report opens with: the task, the rule that was followed, and how it went.

    `terms` say what words mean. One named like a result or a metric is shown beside that too.
    """

    title: str
    task: str = ""
    rule: str = ""
    verdict: str = ""
    terms: Mapping[str, str] = field(default_factory=dict)


@dataclass
class Outcome:
    """What an experiment found.

    `result` goes to summary.json and `message` to the user. The report opens with `about`, and
    shows the `exhibits`: `Curves`, a `Table` or a `Gallery` each.
    """

    result: dict[str, Any]
    message: str = ""
    exhibits: Iterable[Exhibit] = ()  # a generator saves the work where no report is made
    about: About | None = None


class Experiment(ABC):
    """Subclass this to get run folders, resuming, reports and studies for any domain.

    The course of a run must follow from the settings and the state alone, never from its length.
    """

    settings_type: ClassVar[type[RunSettings]]  # its values arrive as `self.settings`
    live: ClassVar[Sequence[str]] = ()  # the metrics that the progress bar shows; else the first
    finished = False  # becomes true to end a run early

    def __init__(
        self,
        settings: Any,
        threads: int = 1,
        log: Callable[[str], None] = print,
        scheduler: str | None = None,
    ) -> None:
        self.settings, self.threads, self.log = settings, threads, log
        self.scheduler = scheduler
        self.run_history = History()  # a run puts one in its folder here
        self.setup()

    @classmethod
    def on_gpu(cls) -> type["Experiment"]:
        """The same experiment, with its trials on a GPU."""
        raise InputError(
            "it cannot use a GPU, which takes a World or a Domain whose setup has a parameter"
            " `device`; leave out --device cuda"
        )

    def setup(self) -> None:  # noqa: B027
        """Build the starting state. Keep it quick: it also runs before `restore`."""

    def check_new_run(self) -> None:  # noqa: B027
        """Raise InputError if a new run is hopeless. A resume does not ask."""

    def can_save_after_error(self) -> bool:
        """Whether a step that raised has left the state as it was, and worth a checkpoint."""
        return False

    @abstractmethod
    def step(self) -> Mapping[str, float]:
        """Advance by one generation or batch, and return a row of metrics."""

    @abstractmethod
    def state(self) -> State:
        """All that `restore` needs, as arrays and JSON values, nested at will."""

    @abstractmethod
    def restore(self, state: State) -> None:
        """Go on from what `state` gave."""

    @abstractmethod
    def hand_out(self, folder: Path) -> Outcome:
        """Write what was found into an empty folder, leaving the state as it is."""

    def roster(self, folder: Path, size: int) -> Table:
        """Write the `size` good finds that differ most into an empty folder, and list them."""
        raise InputError("this kind of run has no roster")

    def close(self) -> None:  # noqa: B027
        """Release what the experiment holds, such as worker processes."""
