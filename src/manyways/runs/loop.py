"""Step an experiment to its end, with checkpoints, and write what it found."""

import platform
from collections.abc import Callable, Iterator, Mapping
from contextlib import closing, contextmanager, suppress
from dataclasses import replace
from importlib.metadata import version
from pathlib import Path
from typing import Any

import numpy as np

from manyways.base.config import change_value
from manyways.base.errors import InputError, about
from manyways.base.files import to_json, write_json, write_text
from manyways.base.state import FORMAT, State, expecting_state, saving
from manyways.domain.bound import Resources
from manyways.domain.fingerprint import require_same_game
from manyways.history.checkpoint import Checkpoint, read_checkpoint
from manyways.history.layout import CHECKPOINT, CONFIG, EXHIBITS, METRICS, SUMMARY
from manyways.history.metrics import Metrics
from manyways.history.opened import OpenedRun
from manyways.lanes.threads import using_threads
from manyways.results.hand_out import hand_out, save_roster
from manyways.results.outcome import Outcome, Table, exhibit_json
from manyways.runners.experiment import Experiment
from manyways.runners.plan import Plan
from manyways.runs.background import Background
from manyways.runs.folder import RESERVED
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


@contextmanager
def running(plan: Plan, folder: Path, resources: Resources, watcher: Watcher) -> Iterator["Run"]:
    """A plan's run in a folder, at its checkpoint if it has one."""
    local = replace(plan, settings=plan.settings.with_files(lambda name: str(folder / name)))
    with (
        local.started(replace(resources, log=watcher.log)) as experiment,
        closing(Background()) as background,
    ):
        yield Run(plan, experiment, folder, watcher, background)


class Run:
    def __init__(
        self,
        plan: Plan,
        experiment: Experiment,
        folder: Path,
        watcher: Watcher,
        background: Background,
    ) -> None:
        self.plan, self.experiment, self.folder, self.watcher = plan, experiment, folder, watcher
        self._background, self._domain = background, experiment.bound_domain
        stored = read_checkpoint(folder)
        self.metrics, self.fingerprint, self._fingerprinted = stored.metrics, stored.fingerprint, 0
        experiment.run_history, experiment.finished = stored.history, stored.finished
        if stored.settings:
            self._restore(stored)
        stored.history.open()

    def require_same_game(self) -> None:
        """Before a run goes on."""
        if self._domain and self.fingerprint:
            with about(self.folder), using_threads(self.experiment.threads):
                require_same_game(self._domain, self.fingerprint, self.watcher.log)

    def advance(self, on_step: OnStep | None = None) -> None:
        """Step to the end, with checkpoints, or until `on_step` returns True."""
        while not self.complete:
            row = self.step()
            with self._saving_on_error(lambda: True):
                answer = on_step(len(self.metrics), row) if on_step else None
            if answer is True or answer is np.True_:
                break
            if self._background.due:
                # `on_step` may change the game, and open the folder.
                if on_step or len(self.metrics) >= 2 * self._fingerprinted:
                    self.take_fingerprint()
                self._background.offer(self._prepare_checkpoint, wait=on_step is not None)
        self.take_fingerprint()
        self.checkpoint()

    def step(self) -> dict[str, float]:
        """Returns the new row of metrics."""
        with (
            self._saving_on_error(self.experiment.can_save_after_error),
            using_threads(self.experiment.threads),
        ):
            settings, own = self.plan.settings, self.experiment.step()
        if not isinstance(own, Mapping):
            raise InputError(f"step() must return a dict of metrics, not {own!r:.60}")
        self.metrics.add(row := {STEP_NAMES[settings.length_key()]: len(self.metrics) + 1, **own})
        self.experiment.run_history.spill()
        shown = self.plan.live or list(own)[:3]
        if self.budget and "steps" not in row:
            raise InputError("for a step_budget, the function must return Result(score, steps=...)")
        self.watcher.progress(
            *self.progress,
            {name: own[name] for name in shown if name in own},
        )
        return row

    def take_fingerprint(self) -> None:
        with self._saving_on_error(lambda: True), using_threads(self.experiment.threads):
            self.fingerprint, self._fingerprinted = self.experiment.fingerprint(), len(self.metrics)

    @contextmanager
    def _saving_on_error(self, possible: Callable[[], bool]) -> Iterator[None]:
        try:
            yield
        except Exception as error:
            if possible():
                with suppress(Exception):  # the game may fail here too
                    self.fingerprint = self.experiment.fingerprint()
                self.checkpoint()
                error.add_note(f"The {len(self.metrics):,} steps so far are kept in {self.folder}.")
            raise

    def lengthen(self, lengths: Mapping[str, int]) -> None:
        self.plan = replace(self.plan, settings=self.plan.settings.changed(lengths))
        self.experiment.settings = self.experiment.settings.changed(lengths)
        self._publish_metrics(self.metrics)
        for key, length in lengths.items():
            change_value(self.folder / CONFIG, key, length)

    def adopt(self) -> None:
        """Before a folder without digests goes on, find which files are still as we wrote them."""
        if len(self.metrics) and METRICS not in published(self.folder):
            self.publish()

    @property
    def complete(self) -> bool:
        done, whole = self.progress
        at_length = len(self.metrics) >= self.plan.settings.run_length
        return done >= whole or at_length or self.experiment.finished

    @property
    def budget(self) -> int:
        return self.plan.settings.step_budget if self._domain else 0

    @property
    def progress(self) -> tuple[int, int]:
        """What is done and the whole: in the simulator's steps, if it has a budget of those."""
        if not self.budget:
            return len(self.metrics), self.plan.settings.run_length
        return min(int(self.metrics.columns.get("steps", [0])[-1]), self.budget), self.budget

    def checkpoint(self) -> None:
        self._background.insist(self._prepare_checkpoint, self.watcher.log)

    def _prepare_checkpoint(self) -> Callable[[], None]:
        state, history = self._snapshot().state(), self.experiment.run_history
        metrics = Metrics(state["metrics"])
        save = saving(self.folder / CHECKPOINT, state, before=history.sync)

        def write() -> None:
            save()
            self._publish_metrics(metrics)

        return write

    def hand_out(self, folder: Path) -> Outcome:
        with using_threads(self.experiment.threads):
            if self._domain:
                outcome = hand_out(self._domain, self._opened(), folder)
            else:
                outcome = self.experiment.hand_out(folder)
        if not isinstance(outcome, Outcome):
            raise InputError(f"hand_out() must return an Outcome, not {outcome!r:.60}")
        for name in RESERVED:
            if (folder / name).exists():
                raise InputError(f"hand_out() may not write {name}, which belongs to the run")
        return outcome

    def roster(self, folder: Path, size: int) -> Table:
        if self._domain:
            return save_roster(self._domain, self._opened(), folder, size)
        return self.experiment.roster(folder, size)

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

    def _publish_metrics(self, metrics: Metrics) -> None:
        """The summary goes, since it describes an earlier step."""
        with publishing(self.folder, self.watcher.log, drop=[SUMMARY]) as stage:
            metrics.save(stage / METRICS)

    def _fixed_settings(self) -> dict[str, Any]:
        settings = self.plan.settings
        flat = settings.flatten(settings.model_dump(mode="json"))
        return {key: value for key, value in flat.items() if key not in self.plan.lengths}

    def _snapshot(self) -> Checkpoint:
        run, settings = self.experiment, self._fixed_settings()
        state: State = run.state()
        return Checkpoint(
            run.run_history, self.metrics, settings, state, bool(run.finished), self.fingerprint
        )

    def _opened(self) -> OpenedRun:
        return OpenedRun(self.folder, self._snapshot())

    def _restore(self, stored: Checkpoint) -> None:
        with expecting_state(self.folder / CHECKPOINT):
            now = self._fixed_settings()
            for key, value in stored.settings.items():
                if now.get(key, value) != value:
                    raise InputError(
                        f"it was made with {key} = {value!r}, not {now[key]!r}; only a run's length"
                        " can change, so put that back or start a new run"
                    )
            try:
                self.experiment.restore(stored.experiment)
            except Exception as error:
                if foreign := stored.settings.keys() - now.keys():
                    raise InputError(
                        f"it is of another kind of run, with a setting {min(foreign)}"
                        f" ({type(error).__name__}: {error})"
                    ) from error
                raise


def versions() -> dict[str, str]:
    """Of the software that a run's numbers can depend on."""
    libraries = {name: version(name) for name in ("manyways", "numpy", "numba")}
    return {"python": platform.python_version()} | libraries
