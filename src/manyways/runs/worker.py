"""One run of a study, wherever it is sent. It needs no shared files and leaves none."""

import json
import math
import pickle
import time
from collections.abc import Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass
from importlib.metadata import version
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np

from manyways.base.errors import InputError
from manyways.base.files import to_json
from manyways.experiments.protocol import Gallery
from manyways.runs.folder import FORMAT, write_files
from manyways.runs.loop import Plan, Run, Watcher

_CURVE_POINTS = 100
_PILOT_SECONDS = 2.0
_MOST_SCENES = 24


@dataclass
class Job:
    preset: str
    experiment: bytes  # the pickled class
    settings: dict[str, Any]
    files: dict[str, bytes]
    gallery: bool
    version: str


def perform(job: Job) -> dict[str, Any]:
    """The record of a whole run: its result, thinned metrics and, if asked, its first gallery."""
    began = time.thread_time()
    with _started(job) as run:
        while not run.complete:
            run.step()
        out = run.folder / "out"
        out.mkdir()
        outcome = run.hand_out(out)
        gallery = (
            next((e for e in outcome.exhibits if isinstance(e, Gallery)), None)
            if job.gallery
            else None
        )
        scenes = list(gallery.pages.values())[-1] if gallery else []
    shown = min(len(scenes), _MOST_SCENES)
    record = {
        "format_version": FORMAT,
        "result": outcome.result,
        "curves": _thinned(run),
        "scenes": [scenes[index * len(scenes) // shown].as_json() for index in range(shown)],
        "seconds": round(time.thread_time() - began, 2),
    }
    return json.loads(to_json(record))


def estimate_seconds(job: Job) -> float:
    """A run's time, from its first steps. The very first, which may compile, is left out."""
    with _started(job) as run:
        run.step()
        began = time.perf_counter()
        while not run.complete and time.perf_counter() - began < _PILOT_SECONDS:
            run.step()
        elapsed = time.perf_counter() - began
        return (
            elapsed if run.complete else elapsed * run.plan.settings.length / (len(run.metrics) - 1)
        )


@contextmanager
def _started(job: Job) -> Iterator[Run]:
    if job.version != version("manyways"):
        raise InputError(f"the worker has manyways {version('manyways')}, not {job.version}")
    experiment = pickle.loads(job.experiment)
    with TemporaryDirectory(prefix="manyways-") as folder:
        write_files(job.files, Path(folder))
        plan = Plan(job.preset, experiment, experiment.settings_type(**job.settings))
        with closing(Run(plan, Path(folder), 1, Watcher())) as run:
            yield run


def _thinned(run: Run) -> dict[str, list[list[float]]]:
    """Each metric as steps and values, at the same steps in every run of a condition."""
    length, curves = run.plan.settings.length, {}
    for name, column in list(run.metrics.state().items())[1:]:
        known = np.flatnonzero(np.isfinite(column)) + 1
        if len(known):
            period = int(np.gcd.reduce(known))
            stride = period * math.ceil(length / _CURVE_POINTS / period)
            # After a run ends early its last value holds, so that a mean still covers every run.
            steps = np.arange(stride, length + 1, stride)
            steps = steps[steps >= known[0]]
            values = column[known[np.searchsorted(known, steps, side="right") - 1] - 1]
            curves[name] = [steps.tolist(), [float(f"{value:.6g}") for value in values]]
    return curves
