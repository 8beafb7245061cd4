"""All that the command does with a study, from Python."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from manyways.app.api import Finished, short_name
from manyways.app.console import watching
from manyways.app.planning import Own, Source, design_from, device_of
from manyways.base.arrays import checked_int
from manyways.base.errors import InputError, about
from manyways.base.files import AnyPath
from manyways.lanes.threads import MAX_THREADS, all_cores
from manyways.runs.folder import STUDY, is_vacant, locked
from manyways.runs.loop import Watcher
from manyways.runs.records import read_study
from manyways.runs.study import complete, executor_for, lay_out
from manyways.worlds.simulation import check_device

_RUNS_ON_A_GPU = 128  # threads of one process, whose jobs share its launches


def study(
    source: Source,
    /,
    settings: Mapping[str, Any] | None = None,
    *,
    out: AnyPath | None = None,
    scheduler: str | None = None,
    workers: int | None = None,
    experiment: Own = None,
    progress: bool | Watcher = True,
    **more: Any,
) -> Finished:
    """Run every condition on every seed that `out` still lacks, and write the report.

    Further keywords are `runs`, `sweep`, `conditions` and `report`, as in a study's file, or
    settings for every run. The result has `runs` (the rows of runs.csv) and `failed` (a count).
    """
    from manyways.report.study import write_study_report

    design = design_from(source, {**(settings or {}), **more}, experiment)
    on_gpu = any(device_of(condition.plan) == "cuda" for condition in design.conditions)
    if on_gpu and not scheduler:
        check_device("cuda")
    usual = _RUNS_ON_A_GPU if on_gpu else all_cores()
    workers = checked_int(usual if workers is None else workers, "workers", 1, MAX_THREADS)
    folder = Path("runs", f"{short_name(design.title)}-study") if out is None else Path(out)
    if (folder / STUDY).exists():
        names = {condition.name for condition in design.conditions}
        for group in read_study(folder).groups:
            if group.records and group.name not in names:
                raise InputError(
                    f"{folder} holds runs of {group.name!r}, which this study lacks; choose another"
                    " folder"
                )
    elif not is_vacant(folder):
        raise InputError(f"{folder} already holds other data; choose a new or empty folder")
    for condition in design.conditions:
        with about(condition.name):  # bad input files must stop it before any run
            condition.plan.check()

    with (
        watching(progress) as watcher,
        executor_for(scheduler, workers, in_threads=on_gpu) as (executor, slots),
        locked(folder),
    ):
        missing = lay_out(design, folder)
        failed = complete(missing, folder, executor, slots, watcher) if missing else 0
        write_study_report(folder, watcher.log)
    done = read_study(folder)
    return Finished(folder, {"runs": done.rows(), "failed": failed}, done.message)
