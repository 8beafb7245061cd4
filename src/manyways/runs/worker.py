"""One run of a study, wherever it is sent. It needs no shared files."""

import json
import math
import time
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import asdict, dataclass
from importlib.metadata import version
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np

from manyways.base.errors import InputError
from manyways.base.files import to_json, write_text
from manyways.base.state import FORMAT, State
from manyways.domain.bound import Resources
from manyways.results.outcome import Gallery
from manyways.runs.folder import files_in, write_files
from manyways.runs.loop import Run, Watcher, running, versions
from manyways.workers.pickling import restored
from manyways.workers.sharing import exact_text

_CURVE_POINTS = 100
_PILOT_SECONDS = 2.0
_NOTE_SECONDS = 2.0
_MOST_SCENES = 24


@dataclass
class Job:
    plan: bytes  # pickled
    seed: int
    device: str
    files: dict[str, bytes]
    gallery: bool
    keep_finds: bool
    version: str
    folder: Path | None = None  # for its checkpoints, if the worker is on this machine


class _Clock(Watcher):
    """The processor time of a run, noted in its folder so that it adds up across stops."""

    def __init__(self, folder: Path) -> None:
        self._path, self._began, self._noted = folder / "seconds", time.thread_time(), 0.0
        with suppress(OSError, ValueError):
            self._began -= float(self._path.read_bytes())

    @property
    def seconds(self) -> float:
        return round(time.thread_time() - self._began, 2)

    def progress(self, done: int, total: int, figures: Mapping[str, float]) -> None:
        if self.seconds > self._noted + _NOTE_SECONDS:
            self._noted = self.seconds
            write_text(self._path, str(self._noted))


def perform(job: Job) -> tuple[dict[str, Any], dict[str, bytes], State | None]:
    """The record of a whole run, its files if they are to be kept, and its domain's fingerprint.

    A record has the result, thinned metrics, the software's versions and, if asked, a gallery.
    """
    with _started(job, job.folder) as (run, clock), TemporaryDirectory(prefix="manyways-") as out:
        if job.folder:
            run.require_same_game()
            run.advance()
        else:
            while not run.complete:
                run.step()
            run.fingerprint = run.experiment.fingerprint()
        outcome = run.hand_out(Path(out))
        kept = files_in(Path(out)) if job.keep_finds else []
        finds = {name: Path(out, name).read_bytes() for name in kept}
        gallery = (
            next((e for e in outcome.exhibits if isinstance(e, Gallery)), None)
            if job.gallery
            else None
        )
        scenes = list(gallery.pages.values())[-1] if gallery else []
    shown = min(len(scenes), _MOST_SCENES)
    record = {
        "format_version": FORMAT,
        "versions": versions(),
        "result": outcome.result,
        "about": outcome.about and asdict(outcome.about),
        "incomparable": outcome.incomparable,
        "steps": run.progress[0],
        "curves": _thinned(run),
        "scenes": [scenes[index * len(scenes) // shown].as_json() for index in range(shown)],
        "scenes_note": gallery.note if gallery else "",
        "seconds": clock.seconds,
    }
    return json.loads(to_json(record)), finds, run.fingerprint


def first_step(job: Job) -> str:
    with _started(job, None) as (run, _):
        return exact_text(run.step())


def pilot(job: Job) -> tuple[str, float]:
    """A run's first step, and its time. That step, which may compile, is not timed."""
    with _started(job, None) as (run, _):
        first, began = exact_text(run.step()), time.perf_counter()
        before, _ = run.progress
        while not run.complete and time.perf_counter() - began < _PILOT_SECONDS:
            run.step()
        (done, whole), elapsed = run.progress, time.perf_counter() - began
        return first, elapsed if run.complete else elapsed * whole / max(done - before, 1)


@contextmanager
def _started(job: Job, folder: Path | None) -> Iterator[tuple[Run, _Clock]]:
    if job.version != version("manyways"):
        raise InputError(f"the worker has manyways {version('manyways')}, not {job.version}")
    plan = restored(job.plan).changed({"seed": job.seed})
    with TemporaryDirectory(prefix="manyways-") as temporary:
        folder = folder or Path(temporary)
        write_files(job.files, folder)
        clock = _Clock(folder)
        with running(plan, folder, Resources(device=job.device), clock) as run:
            yield run, clock


def _thinned(run: Run) -> dict[str, list[list[float]]]:
    """Each metric as steps and values, at the same steps in every run of a condition."""
    length, curves, columns = run.progress[1], {}, run.metrics.state()
    places = columns["steps"].astype(int) if run.budget else np.arange(len(run.metrics)) + 1
    for name, column in list(columns.items())[1:]:
        if (known := np.isfinite(column)).any():
            at, period = places[known], 1 if run.budget else int(np.gcd.reduce(places[known]))
            stride = period * math.ceil(length / _CURVE_POINTS / period)
            # After a run ends early its last value holds, so that a mean still covers every run.
            steps = np.arange(stride, length + 1, stride)
            steps = steps[steps >= at[0]]
            values = column[known][np.searchsorted(at, steps, side="right") - 1]
            curves[name] = [steps.tolist(), [float(f"{value:.6g}") for value in values]]
    return curves
