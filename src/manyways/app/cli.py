"""The manyways command: arguments in, messages out. The work is imported only when called."""

import atexit
import gc
import os
import shlex
import subprocess
import sys
import time
import traceback
from pathlib import Path
from typing import Annotated, Any

import typer

import manyways as mw
from manyways.app.interrupts import HINTS, stop_on_interrupt
from manyways.base.errors import own_traceback

app = typer.Typer(
    help=(
        "Evolve many different working controllers, and the problems that they solve.\n\nStart"
        " with: manyways run mcc"
    ),
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
    context_settings={"help_option_names": ["-h", "--help"]},
)

Folder = Annotated[Path, typer.Argument(metavar="DIR", help="A run folder.")]
Source = Annotated[
    str,
    typer.Argument(
        metavar="PRESET|FILE.toml",
        help="A preset, a settings file, or module:name of your own domain or experiment.",
    ),
]
Out = Annotated[
    Path | None,
    typer.Option(metavar="DIR", help="A new or empty folder; by default, one under runs/."),
]
Set = Annotated[
    list[str] | None,
    typer.Option("--set", metavar="KEY=VALUE", help="Change a setting; may be repeated."),
]
End = Annotated[
    str | None,
    typer.Option(metavar="MARK|X,Y", help="Where it is, if the maze's file does not say."),
]
Wall = Annotated[
    str | None,
    typer.Option(metavar="LIST", help="The symbols, colors, layer or tiles of the maze's walls."),
]
Threads = Annotated[
    int | None,
    typer.Option(metavar="N", help="By default, all cores. Results do not depend on it."),
]
Own = Annotated[
    str | None,
    typer.Option(
        metavar="MODULE:NAME", help="Your own domain or experiment, which a file may not import."
    ),
]
Scheduler = Annotated[
    str | None, typer.Option(metavar="ADDRESS", help="A Dask scheduler to run on.")
]
Device = Annotated[
    str | None,
    typer.Option(metavar="cpu|cuda", help="By default, the CPU. Results do not depend on it."),
]


def _version(asked: bool) -> None:
    if asked:
        print(f"manyways {mw.__version__}")
        raise typer.Exit


@app.callback()
def _options(
    version: Annotated[
        bool, typer.Option("--version", callback=_version, help="Show the version.")
    ] = False,
) -> None:
    pass


@app.command()
def run(
    source: Source,
    seed: Annotated[
        int | None, typer.Option(metavar="N", help="Fixes the run; by default 0.")
    ] = None,
    out: Out = None,
    threads: Threads = None,
    scheduler: Scheduler = None,
    device: Device = None,
    changes: Set = None,
    experiment: Own = None,
) -> None:
    """Run an experiment, and write its folder and report."""
    began, settings = time.monotonic(), _settings(changes, seed=seed)
    _prepare_a_worker(experiment or source, threads, scheduler or device)
    watcher = _watch(_own(experiment, source), device)
    finished = mw.run(
        source,
        settings,
        out=out,
        threads=threads,
        device=device,
        scheduler=scheduler,
        experiment=experiment,
        progress=watcher,
    )
    _summarize(began, finished)


@app.command()
def resume(
    folder: Folder,
    threads: Threads = None,
    scheduler: Scheduler = None,
    device: Device = None,
    changes: Set = None,
    experiment: Own = None,
) -> None:
    """Go on with a stopped run, or extend one: --set batches=N."""
    began, settings = time.monotonic(), _settings(changes)
    watcher = _watch(_own(experiment), device)
    finished = mw.resume(
        folder,
        settings,
        threads=threads,
        device=device,
        scheduler=scheduler,
        experiment=experiment,
        progress=watcher,
    )
    _summarize(began, finished)


@app.command()
def study(
    source: Source,
    runs: Annotated[int | None, typer.Option(metavar="N", help="Seeds for each condition.")] = None,
    seed: Annotated[
        int | None, typer.Option(metavar="N", help="The first of them; by default 0.")
    ] = None,
    out: Annotated[Path | None, typer.Option(metavar="DIR", help="By default, runs/NAME.")] = None,
    scheduler: Scheduler = None,
    workers: Annotated[
        int | None, typer.Option(metavar="N", help="Local processes; by default, one a core.")
    ] = None,
    keep: Annotated[
        bool, typer.Option("--keep", help="Keep each run's finds, under DIR/finds.")
    ] = False,
    device: Device = None,
    changes: Set = None,
    experiment: Own = None,
) -> None:
    """Run many seeds and conditions, and compare them. Again, it does only what is missing."""
    began = time.monotonic()
    settings = _settings(changes, runs=runs, seed=seed, keep=keep or None)
    _own(experiment, source)
    HINTS[:] = [lambda: "Finished runs are kept; to go on, give the same command."]
    finished = mw.study(
        source,
        settings,
        out=out,
        scheduler=scheduler,
        workers=workers,
        device=device,
        experiment=experiment,
    )
    _summarize(began, finished)
    raise typer.Exit(1 if finished.result["failed"] else 0)


@app.command()
def config(
    preset: Annotated[str | None, typer.Argument(metavar="[PRESET]")] = None, changes: Set = None
) -> None:
    """List the presets, or print one as commented TOML to edit."""
    from manyways.app.plans import plan_from
    from manyways.app.presets import PRESETS, STUDIES, study_file
    from manyways.base.config import config_text

    if preset is None:
        _print_table(
            [[name, known.about] for name, known in PRESETS.items()]
            + list(map(list, STUDIES.items()))
        )
    elif preset.lower() in STUDIES and not changes:
        print(study_file(preset).read_text(encoding="utf-8"), end="")
    else:
        _own(None, preset)
        plan = plan_from(preset, _settings(changes))
        print(config_text(plan.preset, plan.settings), end="")


@app.command()
def report(folder: Folder, experiment: Own = None) -> None:
    """Write a folder's report.html anew."""
    print(mw.write_report(folder, experiment=_own(experiment)))


@app.command()
def replay(
    controller: Annotated[
        Path,
        typer.Argument(metavar="CONTROLLER.json", help="Or a task that names its solver."),
    ],
    problem: Annotated[
        Path | None,
        typer.Argument(
            metavar="[MAZE|LEVEL|TASK]", help="By default, one from the controller's run."
        ),
    ] = None,
    out: Annotated[
        Path | None, typer.Option(metavar="FILE", help="A .png, .svg, .pdf or .gif.")
    ] = None,
    seed: Annotated[
        int | None, typer.Option(metavar="N", help="Which episode; by default a task's own, or 0.")
    ] = None,
    dartboard: Annotated[
        bool, typer.Option("--senses", "--dartboard", help="Show what the pilot senses.")
    ] = False,
    experiment: Own = None,
    start: End = None,
    goal: End = None,
    wall: Wall = None,
) -> None:
    """Draw a saved controller at work."""
    from manyways.app.console import watching

    with watching(True):
        shown = mw.replay(
            controller,
            problem,
            seed=seed,
            out=out,
            dartboard=dartboard,
            start=start,
            goal=goal,
            wall=wall,
            experiment=_own(experiment),
        )
    print(f"{shown.message}\nPicture: {shown.picture}")


@app.command()
def roster(
    folder: Folder,
    size: Annotated[int, typer.Option(metavar="N", help="How many.")] = 5,
    threads: Threads = None,
    experiment: Own = None,
) -> None:
    """Write the good controllers, or solved tasks, that differ most to DIR/roster."""
    from manyways.base.wording import readable

    table = mw.roster(folder, size, threads=threads, experiment=_own(experiment))
    _print_table([list(table.header), *([readable(cell) for cell in row] for row in table.rows)])
    if len(table.rows) < size:
        print(f"The run holds only {len(table.rows)} that differ.")
    print(f"{table.note} Written to {folder / 'roster'}".lstrip())


@app.command()
def export(
    source: Annotated[Path, typer.Argument(metavar="CONTROLLER|MAZE", help="Its file.")],
    out: Annotated[
        Path,
        typer.Argument(
            metavar="FILE",
            help="For a controller .js, .mjs, .cs or .onnx; for a maze .tmx, .json or .png.",
        ),
    ],
    force: Annotated[bool, typer.Option("--force", help="Replace FILE if it exists.")] = False,
    start: End = None,
    goal: End = None,
    wall: Wall = None,
) -> None:
    """Write a controller as JavaScript, C# or ONNX, or a maze as a Tiled map."""
    print(f"Written to {mw.export(source, out, force=force, start=start, goal=goal, wall=wall)}")


def _settings(changes: list[str] | None, **options: Any) -> dict[str, Any]:
    from manyways.base.config import parse_assignments

    return parse_assignments(changes or []) | {
        key: value for key, value in options.items() if value is not None
    }


def _prepare_a_worker(source: str, threads: int | None, elsewhere: str | None) -> None:
    """A plain function's first worker loads while this process does, and is ready as soon."""
    if (":" in source or source.endswith("gym")) and threads != 1 and not elsewhere:
        from loky import cpu_count

        from manyways.workers.processes import start_a_spare

        if cpu_count() > 1:
            start_a_spare("manyways.domain.episodes", "manyways.neat.network")


def _own(experiment: str | None, source: str = "") -> str | None:
    """The user's experiment, if one is named; it may then lie in the working folder."""
    from manyways.app.plans import names_code

    own = source if names_code(source) else experiment
    if own:
        sys.path.insert(0, os.getcwd())
    return own


def _watch(own: str | None, device: str | None = None) -> Any:
    from manyways.app.console import ConsoleWatcher

    def hint() -> str:
        line = ["manyways", "resume", str(watcher.folder), *(["--experiment", own] if own else [])]
        line += ["--device", device] if device else []
        reached = (
            f"It had reached step {watcher.done:,}, and goes on from its last checkpoint. "
            if watcher.done
            else ""
        )
        typed = subprocess.list2cmdline(line) if sys.platform == "win32" else shlex.join(line)
        return f"{reached}To go on: {typed}" if watcher.folder else ""

    watcher = ConsoleWatcher()
    HINTS[:] = [hint]
    return watcher


def _summarize(began: float, finished: Any) -> None:
    if finished.message:
        print(finished.message)
    print(f"Done in {time.monotonic() - began:.1f} s. Files: {finished.folder}")
    print(f"Report: {finished.report}")


def _print_table(rows: list[list[str]]) -> None:
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    for row in rows:
        print("  ".join(map(str.ljust, row, widths)).rstrip())


def main() -> None:
    stop_on_interrupt()
    # Numba's many objects make each full collection slow, the one at exit too.
    gc.set_threshold(50_000)
    atexit.register(gc.freeze)
    try:
        app(prog_name="manyways")
    except Exception as error:
        if own := own_traceback(error):
            traceback.print_exception(error.with_traceback(own))
            sys.exit("\n".join(filter(None, (hint() for hint in HINTS))) or 1)
        if isinstance(error, mw.InputError):
            print(f"manyways: {error}", file=sys.stderr)
            sys.exit(2)
        if isinstance(error, OSError):
            sys.exit(f"manyways: {error.filename or 'cannot write'}: {error.strerror or error}")
        if isinstance(error, MemoryError):
            sys.exit("manyways: out of memory; lower the population or the sizes")
        raise
