"""Do the runs of a design that a folder still lacks, on any executor."""

import tomllib
from collections.abc import Iterator
from concurrent.futures import Executor, ThreadPoolExecutor, as_completed
from contextlib import contextmanager
from importlib.metadata import version
from pathlib import Path
from typing import Any

from manyways.base.errors import InputError, extra
from manyways.base.files import to_json, write_json, write_text
from manyways.base.processes import Processes, portable
from manyways.experiments.protocol import duration
from manyways.runs.config import config_text, read_toml
from manyways.runs.design import Condition, Design
from manyways.runs.folder import FORMAT, STUDY, gather_inputs, record_path, write_files
from manyways.runs.loop import STEP_NAMES, Watcher
from manyways.runs.worker import Job, estimate_seconds, perform

_CONNECT_SECONDS = 10


@contextmanager
def executor_for(
    scheduler: str | None, workers: int, in_threads: bool
) -> Iterator[tuple[Executor, int]]:
    """Local processes or threads, or a Dask cluster, and how many runs it does at once."""
    if scheduler is None:
        local = ThreadPoolExecutor(workers) if in_threads else Processes(workers)
        try:
            yield local, workers
        finally:
            local.shutdown(wait=not in_threads, cancel_futures=True)
        return
    with extra("dask", "distributed"):
        from distributed import Client
    try:
        client = Client(scheduler, timeout=_CONNECT_SECONDS, set_as_default=False)
    except (OSError, ValueError) as error:
        raise InputError(f"no Dask scheduler answers at {scheduler}: {error}") from None
    with client:
        yield client.get_executor(pure=False), sum(client.nthreads().values())


def lay_out(design: Design, folder: Path) -> list[tuple[Condition, int, Job]]:
    """Write the design into the folder, and list the missing runs, seed by seed."""
    missing = []
    files: dict[str, bytes] = {}
    for condition in design.conditions:
        plan = condition.plan
        settings, inputs = gather_inputs(plan.settings)
        config = f"{condition.slug}.toml"
        text = config_text(plan.preset, settings)
        if any(record_path(folder, condition.slug, 0).parent.glob("*.json")):
            _require_same(read_toml(folder / config), tomllib.loads(text), condition, folder)
        files |= inputs | {config: text.encode()}
        experiment = portable(plan.experiment, plan.experiment.__module__)
        for seed in condition.seeds:
            if not record_path(folder, condition.slug, seed).exists():
                gallery = seed == condition.seeds[0] and condition.name in design.report.galleries
                missing.append(
                    (
                        condition,
                        seed,
                        Job(
                            plan.preset,
                            experiment,
                            settings.model_dump() | {"seed": seed},
                            inputs,
                            gallery,
                            version("manyways"),
                        ),
                    )
                )
    write_json(folder / STUDY, _description(design))
    write_files(files, folder)
    return sorted(missing, key=lambda run: run[1] - run[0].seeds[0])


def complete(
    missing: list[tuple[Condition, int, Job]],
    folder: Path,
    executor: Executor,
    slots: int,
    watcher: Watcher,
) -> int:
    """Returns how many runs failed. Each leaves a note in place of its record."""
    if not slots:
        watcher.log("Waiting for a worker to join the scheduler.")
    pilot = executor.submit(estimate_seconds, missing[0][2])
    if not pilot.exception():
        total = pilot.result() * -(-len(missing) // max(slots, 1))
        watcher.log(
            f"{len(missing):,} runs to do, {max(slots, 1)} at a time: about {duration(total)} at"
            " the pace of the first steps, and longer if networks grow."
        )
    futures = {executor.submit(perform, job): (condition, seed) for condition, seed, job in missing}
    failed = 0
    watcher.progress(0, len(missing), {})
    for done, future in enumerate(as_completed(futures), 1):
        condition, seed = futures.pop(future)
        path = record_path(folder, condition.slug, seed)
        if error := future.exception():
            failed += 1
            cause = f"{type(error).__name__}: {error}".splitlines()[0]
            watcher.log(f"Failed: {condition.name}, seed {seed}: {cause}")
            write_text(path.with_suffix(".failed"), cause)
        else:
            write_text(path, to_json(future.result()), durable=True)
            path.with_suffix(".failed").unlink(missing_ok=True)
        watcher.progress(done, len(missing), {"failed": failed} if failed else {})
    return failed


def _require_same(
    stored: dict[str, Any], wanted: dict[str, Any], condition: Condition, folder: Path
) -> None:
    flatten = condition.plan.settings.flatten
    same_preset = stored.pop("preset", None) == wanted.pop("preset")
    before, now = flatten(stored) if same_preset else {}, flatten(wanted)
    changed = [
        f"{key} = {value!r}" for key, value in before.items() if key != "seed" and now[key] != value
    ]
    if changed or not same_preset:
        raise InputError(
            f"{folder} holds runs of {condition.name!r} made with"
            f" {', '.join(changed) or 'another preset'}; choose another folder"
        )


def _description(design: Design) -> dict[str, Any]:
    first = design.conditions[0].plan
    varied = dict.fromkeys(key for condition in design.conditions for key in condition.varied)

    def describe(condition: Condition) -> dict[str, Any]:
        settings, _ = gather_inputs(condition.plan.settings)
        values = settings.flatten(dict(settings))
        return {
            "name": condition.name,
            "slug": condition.slug,
            "seeds": [condition.seeds.start, condition.seeds.stop],
            "swept": condition.swept,
            "aside": condition.aside,
            "settings": {key: values[key] for key in varied},
        }

    return {
        "format_version": FORMAT,
        "title": design.title,
        "caveat": design.caveat,
        "step": STEP_NAMES[first.settings.length_key()],
        "live": list(first.experiment.live),
        "report": design.report.model_dump(),
        "conditions": [describe(condition) for condition in design.conditions],
    }
