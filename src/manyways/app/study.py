"""All that the command does with a study, from Python."""

import shutil
from collections.abc import Mapping
from contextlib import closing
from functools import partial
from pathlib import Path
from typing import Any

from manyways.app.console import watching
from manyways.app.plans import Own, Source, design_from
from manyways.app.run import Finished, short_name
from manyways.base.arrays import checked_int
from manyways.base.errors import InputError, about
from manyways.base.files import AnyPath
from manyways.history.layout import REPORT, UNFINISHED
from manyways.lanes.threads import MAX_THREADS, all_cores
from manyways.runs.dispatch import Dispatch
from manyways.runs.folder import locked
from manyways.runs.loop import Watcher
from manyways.runs.records import read_study
from manyways.runs.study import lay_out, require_room
from manyways.workers.cluster import Cluster
from manyways.workers.executor import SchedulerLost
from manyways.workers.processes import Processes

_RUNS_ON_A_GPU = 160  # threads of one process, whose jobs share its launches


def study(
    source: Source,
    /,
    settings: Mapping[str, Any] | None = None,
    *,
    out: AnyPath | None = None,
    scheduler: str | None = None,
    workers: int | None = None,
    device: str | None = None,
    experiment: Own = None,
    progress: bool | Watcher = True,
    **more: Any,
) -> Finished:
    """Run every condition on every seed that `out` still lacks, and write the report.

    Further keywords are `runs`, `sweep`, `conditions`, `report` and `keep`, as in a study's file,
    or settings for every run. With `keep=True`, each run's files go to finds/CONDITION/seed-N.
    `scheduler` is a Dask scheduler's address; without one, `workers` local processes do the runs.
    With `device="cuda"`, each of those does many at once.
    The result has `runs` (the rows of runs.csv, as dicts) and `failed` (a count).
    """
    from manyways.report.study import write_study_report

    design = design_from(source, {**(settings or {}), **more}, experiment)
    device = design.conditions[0].plan.checked_device(device)
    usual, runs_each = _crowd() if device == "cuda" and not scheduler else (all_cores(), 1)
    workers = checked_int(usual if workers is None else workers, "workers", 1, MAX_THREADS)
    folder = Path("runs", f"{short_name(design.title)}-study") if out is None else Path(out)
    require_room(design, folder)
    for condition in design.conditions:
        with about(condition.name):  # bad input files must stop it before any run
            condition.plan.check()

    with (
        watching(progress) as watcher,
        closing(
            Processes(workers, runs_each) if scheduler is None else Cluster(scheduler)
        ) as executor,
        locked(folder),
    ):
        require_room(design, folder)  # another process may have been at it meanwhile
        missing = lay_out(design, folder, device, scheduler is None, watcher.log)
        report = partial(write_study_report, folder, watcher.log)
        try:
            dispatch = Dispatch(executor, watcher, report)
            failed = dispatch.complete(missing, paced=runs_each == 1) if missing else 0
        except SchedulerLost:
            report()
            raise InputError(
                f"lost the Dask scheduler at {scheduler}. The finished runs are kept, and shown in"
                f" {folder / REPORT}; to go on, give the same command with a scheduler that runs"
            ) from None
        if not failed:
            shutil.rmtree(folder / UNFINISHED, ignore_errors=True)
        report()
    done = read_study(folder)
    return Finished(folder, {"runs": done.rows(), "failed": failed}, done.message)


def _crowd() -> tuple[int, int]:
    """How many processes share this machine's GPU, and how many runs each does at a time."""
    from manyways.lanes.gpu.driver import find_gpu

    return min(all_cores(), find_gpu().processes), _RUNS_ON_A_GPU
