"""Write a study's design into its folder, and find the runs that the folder still lacks."""

import hashlib
import json
import shutil
import tomllib
from dataclasses import dataclass, replace
from importlib.metadata import version
from pathlib import Path
from typing import Any

from manyways.base.config import config_text, read_toml
from manyways.base.errors import InputError, about
from manyways.base.files import to_json, write_json, write_text
from manyways.base.state import FORMAT, State, expecting_state, load_state, save_state
from manyways.domain.bound import Resources
from manyways.domain.fingerprint import require_same_game
from manyways.history.layout import (
    CONFIG,
    FINDS,
    STUDY,
    SUMMARY,
    UNFINISHED,
    fingerprint_path,
    record_path,
)
from manyways.runners.plan import Plan
from manyways.runs.design import Condition, Design
from manyways.runs.folder import gather_inputs, is_vacant, write_files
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
    fingerprint: Path

    def store(
        self, record: dict[str, Any], finds: dict[str, bytes], fingerprint: State | None, log: Log
    ) -> None:
        if fingerprint and (self.seed == self.condition.seeds[0] or not self.fingerprint.exists()):
            save_state(self.fingerprint, fingerprint)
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


def lay_out(design: Design, folder: Path, device: str, local: bool, log: Log) -> list[Missing]:
    """Write the design into the folder, and list the missing runs, seed by seed."""
    keep = (folder / FINDS).is_dir() if design.keep_finds is None else design.keep_finds
    missing = []
    files: dict[str, bytes] = {}
    for condition in design.conditions:
        plan = condition.plan
        settings, inputs = gather_inputs(plan.settings)
        config = f"{condition.slug}.toml"
        text = config_text(plan.preset, settings)
        fingerprint = fingerprint_path(folder, condition.slug)
        if any(fingerprint.parent.glob("*.json")):
            _require_same_settings(folder / config, tomllib.loads(text), condition)
            _require_same_game(fingerprint, condition, log)
        else:
            fingerprint.unlink(missing_ok=True)
        files |= inputs | {config: text.encode()}
        pickled = portable(replace(plan, settings=settings))
        common = Job(pickled, 0, device, inputs, False, keep, version("manyways"))
        # Checkpoints of other settings or another version must not be taken up.
        kind = hashlib.sha256(f"{common.version}{text}".encode()).hexdigest()[:8]
        unfinished = folder.absolute() / UNFINISHED / f"{condition.slug}-{kind}"
        for seed in condition.seeds:
            record = record_path(folder, condition.slug, seed)
            finds = folder / FINDS / condition.slug / record.stem
            if not record.exists() or (keep and not (finds / SUMMARY).exists()):
                job = replace(
                    common,
                    seed=seed,
                    gallery=seed in condition.seeds[:_PICTURED]
                    and condition.name in design.report.galleries,
                    folder=unfinished / record.stem if local else None,
                )
                missing.append(Missing(condition, seed, job, record, finds, fingerprint))
    write_json(folder / STUDY, _description(design))
    if keep:
        (folder / FINDS).mkdir(exist_ok=True)
    for name, content in files.items():
        if (path := folder / name).exists() and path.read_bytes() != content:
            log(f"The earlier {path} is kept as {shutil.copy(path, kept_name(path))}.")
    write_files(files, folder)
    return sorted(missing, key=lambda run: run.seed - run.condition.seeds[0])


def _require_same_game(file: Path, condition: Condition, log: Log) -> None:
    if file.exists():
        earlier = load_state(file)
        with expecting_state(file):
            plan = condition.plan.changed({"seed": earlier["seed"]})
        with plan.bound(Resources()) as domain, about(file.parents[2]):
            if domain:
                require_same_game(domain, earlier, log)


def _require_same_settings(file: Path, wanted: dict[str, Any], condition: Condition) -> None:
    plan, stored, folder = condition.plan, read_toml(file), file.parent
    flatten, same_preset = plan.settings.flatten, stored.pop("preset", None) == wanted.pop("preset")
    before, now = flatten(plan.upgraded(stored, file)) if same_preset else {}, flatten(wanted)
    # A file leaves out the settings that have no value, and those that were added since.
    usual = Plan.of(plan.source, plan.preset).under(now).settings.model_dump(mode="json")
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
            "settings": {key: values[key] for key in varied if key in values},
        }

    return {
        "format_version": FORMAT,
        "title": design.title,
        "caveat": design.caveat,
        "step": "step"
        if first.lengths.get("step_budget")
        else STEP_NAMES[first.settings.length_key()],
        "live": list(first.live),
        "report": design.report.model_dump(),
        "conditions": [describe(condition) for condition in design.conditions],
    }
