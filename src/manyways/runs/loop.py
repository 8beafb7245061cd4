"""Step an experiment to its end, with checkpoints, and write what it found."""

import platform
from collections.abc import Callable, Iterator, Mapping
from contextlib import closing, contextmanager
from dataclasses import asdict, dataclass, replace
from functools import partial
from importlib.metadata import version
from pathlib import Path
from typing import Any

import numpy as np

from manyways.base.errors import InputError
from manyways.base.files import check_version, to_json, write_json, write_text
from manyways.base.state import State, expecting_state, load_state, saving
from manyways.experiments.history import History
from manyways.experiments.protocol import (
    About,
    Exhibit,
    Experiment,
    Gallery,
    Outcome,
    RunSettings,
    device_in,
)
from manyways.lanes.threads import using_threads
from manyways.runs.background import Background
from manyways.runs.config import change_value
from manyways.runs.folder import (
    CHECKPOINT,
    CONFIG,
    EXHIBITS,
    FORMAT,
    HISTORY,
    METRICS,
    RESERVED,
    SUMMARY,
    input_files,
)
from manyways.runs.metrics import Metrics
from manyways.runs.publishing import published, publishing

STEP_NAMES = {"generations": "generation", "batches": "batch"}
OnStep = Callable[[int, dict[str, float]], Any]


class Watcher:
    """Hears how a run is going. This one says nothing."""

    def started(self, folder: Path) -> None:
        """From now on the work can be resumed."""

    def log(self, message: str) -> None:
        pass

    def progress(self, done: int, total: int, figures: Mapping[str, float]) -> None:
        pass


@dataclass
class Plan:
    """All that fixes a run. `preset` is only a label."""

    preset: str
    experiment: type[Experiment]
    settings: RunSettings
    names_gpu: bool = False  # whether device = "cuda" came with the settings

    def check(self) -> None:
        """Raise now if the experiment cannot start, as with a bad input file."""
        with closing(self.experiment(self.settings, 1, Watcher().log)) as experiment:
            experiment.check_new_run()

    def changed(self, values: Mapping[str, Any], folder: Path) -> "Plan":
        """Apply settings whose input files are named from a folder."""
        settings = self.settings.changed(values).with_files(partial(input_files, folder=folder))
        names_gpu = self.names_gpu or device_in(values, settings) == "cuda"
        return replace(self, settings=settings, names_gpu=names_gpu)


class Run:
    """An experiment and its metrics, at its checkpoint if the folder has one."""

    def __init__(
        self, plan: Plan, folder: Path, threads: int, watcher: Watcher, scheduler: str | None = None
    ) -> None:
        self.plan, self.folder, self.threads, self.watcher = plan, folder, threads, watcher
        self.experiment = plan.experiment(
            plan.settings.with_files(lambda name: str(folder / name)),
            threads,
            watcher.log,
            scheduler,
        )
        self.metrics, self._background = Metrics(), Background()
        if (folder / CHECKPOINT).exists():
            self._restore()
        else:
            self._open_history(None)

    def advance(self, on_step: OnStep | None = None) -> None:
        """Step to the end, with checkpoints, or until `on_step` returns True."""
        while not self.complete:
            row = self.step()
            with self._saving_on_error(lambda: True):
                answer = on_step(len(self.metrics), row) if on_step else None
            if answer is True or answer is np.True_:
                break
            if self._background.due:
                self.checkpoint(wait=on_step is not None)  # which may open the folder
        self.checkpoint()

    def step(self) -> dict[str, float]:
        """Returns the new row of metrics."""
        with (
            self._saving_on_error(self.experiment.can_save_after_error),
            using_threads(self.threads),
        ):
            settings, own = self.plan.settings, self.experiment.step()
        if not isinstance(own, Mapping):
            raise InputError(f"step() must return a dict of metrics, not {own!r:.60}")
        self.metrics.add(row := {STEP_NAMES[settings.length_key()]: len(self.metrics) + 1, **own})
        self.experiment.run_history.spill()
        shown = self.experiment.live or list(own)[:3]
        self.watcher.progress(
            len(self.metrics),
            settings.run_length,
            {name: own[name] for name in shown if name in own},
        )
        return row

    @contextmanager
    def _saving_on_error(self, possible: Callable[[], bool]) -> Iterator[None]:
        try:
            yield
        except Exception as error:
            if possible():
                self.checkpoint()
                error.add_note(f"The {len(self.metrics):,} steps so far are kept in {self.folder}.")
            raise

    def lengthen(self, length: int) -> None:
        key = self.plan.settings.length_key()
        self.plan = replace(self.plan, settings=self.plan.settings.changed({key: length}))
        self.experiment.settings = self.experiment.settings.changed({key: length})
        self._publish_metrics(self.metrics)
        change_value(self.folder / CONFIG, key, length)

    def adopt(self) -> None:
        """Before a folder without digests goes on, find which files are still as we wrote them."""
        if len(self.metrics) and METRICS not in published(self.folder):
            self.publish()

    @property
    def complete(self) -> bool:
        return len(self.metrics) >= self.plan.settings.run_length or self.experiment.finished

    def checkpoint(self, wait: bool = True) -> None:
        self._background.start(self._prepare_checkpoint)
        if wait:
            self._background.wait()

    def _prepare_checkpoint(self) -> Callable[[], None]:
        state: State = {
            "format": FORMAT,
            "settings": self._fixed_settings(),
            "metrics": self.metrics.state(),
            "experiment": self.experiment.state(),
            "finished": bool(self.experiment.finished),
            "history": self.experiment.run_history.state(),
        }
        metrics, history = Metrics(state["metrics"]), self.experiment.run_history
        save = saving(self.folder / CHECKPOINT, state, before=history.sync)

        def write() -> None:
            save()
            self._publish_metrics(metrics)

        return write

    def hand_out(self, folder: Path) -> Outcome:
        with using_threads(self.threads):
            outcome = self.experiment.hand_out(folder)
        if not isinstance(outcome, Outcome):
            raise InputError(f"hand_out() must return an Outcome, not {outcome!r:.60}")
        for name in RESERVED:
            if (folder / name).exists():
                raise InputError(f"hand_out() may not write {name}, which belongs to the run")
        return outcome

    def publish(self) -> Outcome:
        exhibits: list[dict[str, Any]] = []
        failure = None
        with publishing(self.folder, self.watcher.log) as stage:
            outcome = self.hand_out(stage)
            self.metrics.save(stage / METRICS)
            try:
                exhibits.extend(map(exhibit_json, outcome.exhibits))
            except Exception as error:  # a mistake in a picture must not hold back the finds
                failure = error
            exhibits += [exhibit_json(outcome.about)] if outcome.about else []
            write_text(stage / EXHIBITS, to_json(exhibits))
            summary = {
                "format_version": FORMAT,
                "versions": versions(),
                "preset": self.plan.preset,
                "seed": self.plan.settings.seed,
                self.plan.settings.length_key(): len(self.metrics),
                "complete": self.complete,
                "message": outcome.message,
                "result": outcome.result,
            }
            write_json(stage / SUMMARY, summary)
        if failure:
            failure.add_note(f"The finds are in {self.folder}; a resume draws its report again.")
            raise failure
        return outcome

    def close(self) -> None:
        self._background.close()
        self.experiment.close()

    def _publish_metrics(self, metrics: Metrics) -> None:
        """The summary goes, since it describes an earlier step."""
        with publishing(self.folder, self.watcher.log, drop=[SUMMARY]) as stage:
            metrics.save(stage / METRICS)

    def _fixed_settings(self) -> dict[str, Any]:
        settings = self.plan.settings
        flat = settings.flatten(settings.model_dump(mode="json"))
        return {key: value for key, value in flat.items() if key != settings.length_key()}

    def _open_history(self, state: State | None) -> None:
        self.experiment.run_history = History(self.folder / HISTORY, state)
        self.experiment.run_history.cut()

    def _restore(self) -> None:
        state = load_state(self.folder / CHECKPOINT)
        with expecting_state(self.folder / CHECKPOINT):
            check_version(state["format"], FORMAT)
            now = self._fixed_settings()
            for key, value in state["settings"].items():
                if now.get(key, value) != value:
                    raise InputError(
                        f"it was made with {key} = {value!r}, not {now[key]!r}; only a run's length"
                        " can change, so put that back or start a new run"
                    )
            self.metrics = Metrics(state["metrics"])
            try:
                self._open_history(state.get("history"))
                self.experiment.restore(state["experiment"])
            except Exception as error:
                if foreign := state["settings"].keys() - now.keys() - {"device"}:
                    raise InputError(
                        f"it is of another kind of run, with a setting {min(foreign)}"
                        f" ({type(error).__name__}: {error})"
                    ) from error
                raise
            self.experiment.finished = state["finished"]


def versions() -> dict[str, str]:
    """Of the software that a run's numbers can depend on."""
    libraries = {name: version(name) for name in ("manyways", "numpy", "numba")}
    return {"python": platform.python_version()} | libraries


def exhibit_json(exhibit: Exhibit | About) -> dict[str, Any]:
    if isinstance(exhibit, Gallery):
        pages = [
            [label, [scene.as_json() for scene in scenes]]
            for label, scenes in exhibit.pages.items()
        ]
        return {"kind": "Gallery", "title": exhibit.title, "note": exhibit.note, "pages": pages}
    return {"kind": type(exhibit).__name__, **asdict(exhibit)}
