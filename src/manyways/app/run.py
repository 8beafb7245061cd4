"""All that the command does with a run, from Python."""

import html
import re
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from manyways.app.console import watching
from manyways.app.plans import Own, Source, check_plan, plan_from, preset_plan
from manyways.app.warm_start import start_as_files
from manyways.base.arrays import checked_int
from manyways.base.config import config_text, read_toml
from manyways.base.errors import InputError, about
from manyways.base.files import AnyPath, read_text, write_csv
from manyways.domain.bound import Resources
from manyways.history.layout import CHECKPOINT, CONFIG, REPORT, STUDY, SUMMARY, run_folder
from manyways.lanes.threads import thread_count
from manyways.results.outcome import Table
from manyways.runners.plan import Plan
from manyways.runs.folder import gather_inputs, is_vacant, locked, vacant_folder, write_files
from manyways.runs.loop import OnStep, Run, Watcher, running
from manyways.runs.publishing import current, publishing
from manyways.worlds.simulation import check_device


@dataclass
class Finished:
    """Where a run or study is, and what it found. A notebook shows it as its report."""

    folder: Path  # where its files are
    result: dict[str, Any]  # a run's figures by name; a study's `runs` and `failed`
    message: str  # how it went, in words

    @property
    def report(self) -> Path:
        """The path of report.html."""
        return self.folder / REPORT

    def _repr_html_(self) -> str:
        """A notebook shows the report, in a frame that keeps its styles and scripts to itself."""
        page = html.escape(read_text(current(self.folder, REPORT)))
        return (
            f'<iframe srcdoc="{page}" sandbox="allow-scripts" title="The report"'
            ' style="width: 100%; height: 720px; border: 0"></iframe>'
            f"<p>For links to the files, open <code>{html.escape(str(self.report))}</code>.</p>"
        )


def run(
    source: Source,
    /,
    settings: Mapping[str, Any] | None = None,
    *,
    out: AnyPath | None = None,
    threads: int | None = None,
    scheduler: str | None = None,
    device: str | None = None,
    experiment: Own = None,
    progress: bool | Watcher = True,
    on_step: OnStep | None = None,
    **more: Any,
) -> Finished:
    """Run a preset, a TOML file, a `Domain` or an `Experiment` class, and write its folder, `out`.

    Further keywords are settings, such as `seed`; dotted ones go in `settings`. `experiment` is
    your own for a TOML file whose preset is not built in. `on_step(step, row)` is called with each
    row of metrics, and ends the run cleanly by returning True. `device` is "cpu", the default, or
    "cuda". `scheduler` is the address of a Dask scheduler, whose workers then play a plain
    function's episodes. Like `threads`, neither changes a result.
    """
    with start_as_files({**(settings or {}), **more}) as values, watching(progress) as watcher:
        plan = plan_from(source, values, experiment)
        resources = _resources(plan, threads, device, scheduler)
        name = f"{short_name(plan.preset)}-seed{plan.settings.seed}"
        folder = vacant_folder(name) if out is None else Path(out)
        _require_vacant(folder)
        check_plan(plan, source, scheduler)  # bad input must leave no folder
        local, files = gather_inputs(plan.settings)
        plan, config = replace(plan, settings=local), config_text(plan.preset, local)
        with locked(folder):
            _require_vacant(folder)
            with publishing(folder, watcher.log, drop=()) as stage:
                write_files(files | {CONFIG: config.encode()}, stage)
            watcher.started(folder)
            with running(plan, folder, resources, watcher) as fresh:
                return _finish(fresh, on_step)


def resume(
    folder: AnyPath,
    /,
    settings: Mapping[str, Any] | None = None,
    *,
    threads: int | None = None,
    scheduler: str | None = None,
    device: str | None = None,
    experiment: Own = None,
    progress: bool | Watcher = True,
    on_step: OnStep | None = None,
    **more: Any,
) -> Finished:
    """Go on with a run from its last checkpoint, on any `device`.

    Of the settings only the length can change: `batches` or `generations`, and `step_budget`.
    `experiment` is the domain or class of a run of your own, since a folder holds no code.
    """
    values = {**(settings or {}), **more}
    with (
        watching(progress) as watcher,
        _opened(folder, experiment, watcher, threads, device, scheduler) as opened,
    ):
        before, key = opened.plan, opened.plan.settings.length_key()
        after = before.changed(values)
        if after.settings.changed(before.lengths) != before.settings:
            raise InputError(
                f"only {' and '.join(before.lengths)} can change on resume; for other settings,"
                " start a new run"
            )
        if after.lengths[key] < len(opened.metrics):
            raise InputError(
                f"{key} cannot be {after.lengths[key]}: this run has done {len(opened.metrics):,}"
            )
        opened.require_same_game()
        opened.adopt()
        if changes := dict(after.lengths.items() - before.lengths.items()):
            opened.lengthen(dict(sorted(changes.items())))
        watcher.started(opened.folder)
        return _finish(opened, on_step)


def write_report(
    folder: AnyPath, *, experiment: Own = None, progress: bool | Watcher = True
) -> Path:
    """Write report.html anew. A stopped run first hands out what its checkpoint holds."""
    from manyways.report.run import write_run_report

    with watching(progress) as watcher:
        if Path(folder, STUDY).exists():
            from manyways.report.study import write_study_report

            with locked(Path(folder)):
                return write_study_report(Path(folder), watcher.log)
        folder = run_folder(folder)
        if not (folder / SUMMARY).exists():
            with _opened(folder, experiment, watcher, begun=True) as opened:
                opened.publish()
        with locked(folder):
            return write_run_report(folder, watcher.log)


def roster(
    folder: AnyPath,
    size: int = 5,
    *,
    threads: int | None = None,
    experiment: Own = None,
    progress: bool | Watcher = True,
) -> Table:
    """Write the run's `size` good finds that differ most to its roster/ folder, and list them.

    Each row of the table begins with a file's name. `experiment` is the domain or class of a run of
    your own.
    """
    size = checked_int(size, "size", 1, 10_000)
    with (
        watching(progress) as watcher,
        _opened(folder, experiment, watcher, threads, begun=True) as opened,
        publishing(opened.folder / "roster", watcher.log) as stage,
    ):
        table = opened.roster(stage, size)
        write_csv(stage / "roster.csv", table.header, table.rows)
    return table


def short_name(preset: str) -> str:
    return re.sub(r"[^\w-]", "", preset.rpartition(":")[2].lower())


def _require_vacant(folder: Path) -> None:
    if is_vacant(folder):
        return
    if (folder / CHECKPOINT).exists():
        raise InputError(
            f"{folder} already holds a run; go on with it by `manyways resume` or mw.resume, naming"
            " any domain of your own as the experiment, or choose another folder"
        )
    raise InputError(f"{folder} already holds other data; choose a new or empty folder")


def _resources(
    plan: Plan, threads: int | None, device: str | None, scheduler: str | None
) -> Resources:
    check_device(device := plan.checked_device(device))
    return Resources(thread_count(threads), device, scheduler)


@contextmanager
def _opened(
    folder: AnyPath,
    own: Own,
    watcher: Watcher,
    threads: int | None = None,
    device: str | None = None,
    scheduler: str | None = None,
    begun: bool = False,
) -> Iterator[Run]:
    folder = run_folder(folder)
    with locked(folder):
        values = read_toml(folder / CONFIG)
        with about(folder / CONFIG):
            plan = preset_plan(made_by := values.pop("preset", None), own)
            if short_name(str(made_by)) != short_name(plan.preset):
                watcher.log(f"This run was made by {made_by}, and is now given to {plan.preset}.")
            plan = plan.changed(plan.upgraded(values, folder / CONFIG))
        with running(plan, folder, _resources(plan, threads, device, scheduler), watcher) as opened:
            if begun and not len(opened.metrics):
                raise InputError(f"{folder} has no checkpoint of a step yet; resume the run first")
            yield opened


def _finish(ongoing: Run, on_step: OnStep | None) -> Finished:
    from manyways.report.run import write_run_report

    ongoing.advance(on_step)
    outcome = ongoing.publish()
    write_run_report(ongoing.folder, ongoing.watcher.log)
    return Finished(ongoing.folder, outcome.result, outcome.message)
