"""A run's checkpoint, read into the present format."""

from dataclasses import dataclass, field
from pathlib import Path

from manyways.base.files import check_version
from manyways.base.state import FORMAT, State, expecting_state, load_state
from manyways.history.layout import CHECKPOINT, HISTORY
from manyways.history.logs import History
from manyways.history.metrics import Metrics
from manyways.history.migration import upgrade


@dataclass
class Checkpoint:
    history: History
    metrics: Metrics = field(default_factory=Metrics)
    settings: State = field(default_factory=dict)  # by dotted key, but for the run's length
    experiment: State = field(default_factory=dict)
    finished: bool = False
    fingerprint: State | None = None  # of its domain

    def state(self) -> State:
        parts = {"metrics": self.metrics.state(), "history": self.history.state()}
        return {"format": FORMAT} | vars(self) | parts


def read_checkpoint(folder: Path) -> Checkpoint:
    """Of a run that has none yet, an empty one. It writes nothing."""
    if not (folder / CHECKPOINT).exists():
        return Checkpoint(History(folder / HISTORY))
    stored = load_state(folder / CHECKPOINT)
    with expecting_state(folder / CHECKPOINT):
        check_version(version := stored.pop("format"), FORMAT)
        history = History(folder / HISTORY, stored.get("history"))
        upgrade(stored, version, history)
        stored.update(history=history, metrics=Metrics(stored["metrics"]))
        return Checkpoint(**stored)
