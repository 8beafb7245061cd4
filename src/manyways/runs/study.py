"""Write a study's design into its folder, and find the runs that the folder still lacks."""

import hashlib
import json
import shutil
import tomllib
from dataclasses import dataclass, replace
from importlib.metadata import version
from pathlib import Path
from typing import Any

from manyways.base.errors import InputError
from manyways.base.files import to_json, write_json, write_text
from manyways.runs.config import config_text, read_toml
from manyways.runs.design import Condition, Design
from manyways.runs.folder import (
    CONFIG,
    FINDS,
    FORMAT,
    STUDY,
    SUMMARY,
    UNFINISHED,
    gather_inputs,
    is_vacant,
    record_path,
    write_files,
)
from manyways.runs.loop import STEP_NAMES
from manyways.runs.publishing import Log, kept_name, publishing
from manyways.runs.records import read_study
from manyways.runs.worker import Job
from manyways.workers.pickling import portable

_PICTURED = 5  # runs of a condition that keep pictures, so that the report can show a typical one


@dataclass
class Missing:
    """A run to do, and where its outcome goes."""

    condition: Condition
    seed: int
    job: Job
    record: Path
    finds: Path

    def store(self, record: dict[str, Any], finds: dict[str, bytes], log: Log) -> None:
        if self.record.exists():  # it ran again for its finds
            before = json.loads(self.record.read_bytes())["result"]
            if to_json(before) != to_json(record["result"]):
                kept = shutil.copy(self.record, kept_name(self.record))
                log(f"{self} gave another result this time; the earlier one is kept as {kept}.")
        write_text(self.record, to_json(record), durable=True)
        self.record.with_suffix(".failed").unlink(missing_ok=True)
        if self.job.keep_finds:
            with publishing(self.finds, log) as stage:
                write_files(finds, stage, durable=False)
                about = {
                    "format_version": FORMAT,
                    "condition": self.condition.name,
                    "seed": self.seed,
                }
                write_json(stage / SUMMARY, about | {"result": record["result"]})

    def fail(self, cause: str, log: Log) -> None:
        log(f"Failed: {self}: {cause}")
        write_text(self.record.with_suffix(".failed"), cause)

    def __str__(self) -> str:
        return f"{self.condition.name}, seed {self.seed}"


def require_room(design: Design, folder: Path) -> None:
    """Refuse a folder with other data, or with finished runs that the design would leave out."""
    if not (folder / STUDY).exists():
        if not is_vacant(folder) or (folder / CONFIG).exists():
            raise InputError(f"{folder} already holds other data; choose a new or empty folder")
        return
    conditions = {condition.name: condition for condition in design.conditions}
    for group in read_study(folder).groups:
        if not group.records:
            continue
        if group.name not in conditions:
            raise InputError(
                f"{folder} holds runs of {group.name!r}, which this study lacks; choose another"
                " folder"
            )
        seeds = conditions[group.name].seeds
        if any(seed not in seeds for seed in group.records):
            raise InputError(
                f"{folder} holds runs of {group.name!r} with seeds from {min(group.records)} to"
                f" {max(group.records)}, and this study has only {seeds[0]} to {seeds[-1]}; give"
                " a `seed` and `runs` that cover them, or choose another folder"
            )


def lay_out(design: Design, folder: Path, local: bool, log: Log) -> list[Missing]:
    """Write the design into the folder, and list the missing runs, seed by seed."""
    keep = (folder / FINDS).is_dir() if design.keep_finds is None else design.keep_finds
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
        experiment = portable(plan.experiment)
        common = Job(plan.preset, experiment, {}, inputs, False, keep, version("manyways"))
        # Checkpoints of other settings or another version must not be taken up.
        kind = hashlib.sha256(f"{common.version}{text}".encode()).hexdigest()[:8]
        unfinished = folder.absolute() / UNFINISHED / f"{condition.slug}-{kind}"
        for seed in condition.seeds:
            record = record_path(folder, condition.slug, seed)
            finds = folder / FINDS / condition.slug / record.stem
            if not record.exists() or (keep and not (finds / SUMMARY).exists()):
                job = replace(
                    common,
                    settings=settings.model_dump() | {"seed": seed},
                    gallery=seed in condition.seeds[:_PICTURED]
                    and condition.name in design.report.galleries,
                    folder=unfinished / record.stem if local else None,
                )
                missing.append(Missing(condition, seed, job, record, finds))
    write_json(folder / STUDY, _description(design))
    if keep:
        (folder / FINDS).mkdir(exist_ok=True)
    for name, content in files.items():
        if (path := folder / name).exists() and path.read_bytes() != content:
            log(f"The earlier {path} is kept as {shutil.copy(path, kept_name(path))}.")
    write_files(files, folder)
    return sorted(missing, key=lambda run: run.seed - run.condition.seeds[0])


def _require_same(
    stored: dict[str, Any], wanted: dict[str, Any], condition: Condition, folder: Path
) -> None:
    flatten = condition.plan.settings.flatten
    same_preset = stored.pop("preset", None) == wanted.pop("preset")
    before, now = flatten(stored) if same_preset else {}, flatten(wanted)
    # A file leaves out the settings that have no value, and those that were added since.
    usual = type(condition.plan.settings)().model_dump(mode="json")
    usual |= condition.plan.settings._former_values()
    changed = [
        f"{key} = {value!r}"
        for key, value in (flatten(usual) | before).items()
        if key != "seed" and now.get(key) != value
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
