"""From a preset, a file or an experiment to the plan of a run or the design of a study."""

import os
import pkgutil
import re
from collections.abc import Mapping
from contextlib import nullcontext
from pathlib import Path
from typing import Any

from manyways.app.presets import PRESETS, STUDIES, study_file
from manyways.app.presets import preset as preset_domain
from manyways.base.config import read_toml
from manyways.base.errors import InputError, about, own_traceback
from manyways.base.files import AnyPath
from manyways.base.hints import hint
from manyways.domain.domain import Domain
from manyways.runners.experiment import Experiment
from manyways.runners.plan import Plan
from manyways.runs.design import STUDY_KEYS, Design, design_of

Source = AnyPath | Domain | type[Experiment]
Own = str | Domain | type[Experiment] | None


def plan_from(source: Source, changes: Mapping[str, Any], own: Own = None) -> Plan:
    """From a preset, a TOML file, or the user's domain or experiment, maybe as module:name."""
    if _is_in(source, STUDIES):
        raise InputError(f"{source} is a study; use `manyways study {source}`")
    if _is_in(source, PRESETS):
        if own:
            raise InputError(f"give either the preset {source} or your own experiment, not both")
        plan = preset_plan(source)
    elif _is_own(source):
        plan = _own_plan(source)
    else:
        path = settings_file(str(source), PRESETS)
        values = read_toml(path)
        with about(path):
            plan = preset_plan(values.pop("preset", None), own)
        if values.keys() & STUDY_KEYS:
            raise InputError(f"{path} describes a study; use `manyways study`")
        with about(path):
            plan = plan.changed(plan.upgraded(values, path), path.parent)
    return plan.changed(changes, Path())


def check_plan(plan: Plan, source: Source, scheduler: str | None = None) -> None:
    """Raise if it cannot start, and name the file that its settings came from."""
    is_file = not _is_in(source, PRESETS) and not _is_own(source)
    with about(str(source)) if is_file else nullcontext():
        plan.check(scheduler)


def design_from(source: Source, changes: Mapping[str, Any], own: Own = None) -> Design:
    """A study from its preset or file; from a run's preset or experiment, it has one condition."""
    changes = {key.lower(): value for key, value in changes.items()}
    title, path, stated, values = _read_study(source, own)
    settings = {key: value for key, value in changes.items() if key.split(".")[0] not in STUDY_KEYS}
    stated_runs = values.get("runs", 0)
    for key in changes.keys() - settings.keys():
        section, _, inner = key.partition(".")
        values[section] = (
            {**values.get(section, {}), inner: changes[key]} if inner else changes[key]
        )
    with about(title if _is_in(source, STUDIES) else path):
        design = design_of(title, stated, settings, values, path.parent)
    if _is_in(source, STUDIES):
        design.caveat = _caveat(design, stated_runs, stated.settings.run_length, set(changes))
    return design


def _read_study(source: Source, own: Own) -> tuple[str, Path, Plan, dict[str, Any]]:
    """Its title and file, the plan that its conditions share, and the study's own keys."""
    if _is_own(source) or _is_in(source, PRESETS):
        plan = plan_from(source, {}, own)
        return plan.preset, Path("study"), plan, {}
    path = (
        study_file(str(source))
        if _is_in(source, STUDIES)
        else settings_file(str(source), STUDIES | PRESETS)
    )
    content = read_toml(path)
    with about(path):
        plan = preset_plan(content.pop("preset", None), own)
        values = {key: content.pop(key) for key in STUDY_KEYS & content.keys()}
        return path.stem, path, plan.changed(plan.upgraded(content, path), path.parent), values


def _caveat(design: Design, full_runs: int, full_length: int, changed: set[str]) -> str:
    """How a design falls short of the paper's, or differs from it."""
    settings, caveats = design.conditions[0].plan.settings, []
    runs = max(condition.runs for condition in design.conditions)
    if runs < full_runs or settings.run_length < full_length:
        caveats.append(f"reduced: {runs} runs of {settings.run_length:,} {settings.length_key()}")
        caveats.append(f"in full it has {full_runs} of {full_length:,}")
    if others := changed - {"runs", "seed", "keep", settings.length_key()}:
        caveats.append(f"changed: {', '.join(sorted(others))}")
    return "; ".join(caveats)


def _is_in(source: Any, names: Mapping[str, Any]) -> bool:
    return isinstance(source, str) and source.lower() in names


def _is_own(source: Any) -> bool:
    return names_code(source) if isinstance(source, str) else not isinstance(source, os.PathLike)


def preset_plan(preset: Any, own: Own = None) -> Plan:
    """A file's `preset` may only name a built-in one, so that opening a file never imports code."""
    if own and not _is_in(own, PRESETS):
        return _own_plan(own)
    preset = own or preset
    if not isinstance(preset, str):
        raise InputError(
            'it needs a line such as preset = "mcc"; `manyways config` lists the presets'
        )
    if names_code(preset):
        raise InputError(
            f"its preset {preset!r} is not built in, and a file may not import code; if you trust"
            f" it, add --experiment {preset} (in Python, experiment=)"
        )
    return Plan.of(preset_domain(preset), preset.strip().lower())


def names_code(source: str) -> bool:
    return bool(re.fullmatch(r"[\w.]+:[\w.]+", source)) and not source.endswith(".toml")


def settings_file(source: AnyPath, presets: Mapping[str, Any]) -> Path:
    path = Path(source)
    if path.suffix == ".py":
        raise InputError(f"{path} is code; name a domain in it as {path.stem}:NAME")
    if not path.suffix and not path.is_file():
        raise InputError(f"{str(source)!r} is no preset or file{hint(str(source), presets)}")
    return path


def _own_plan(own: Any) -> Plan:
    try:
        found = pkgutil.resolve_name(own) if isinstance(own, str) else own
    except (ImportError, AttributeError, ValueError) as error:
        if own_traceback(error):
            raise
        raise InputError(f"cannot import {own}: {error}") from None
    return Plan.of(found, own if isinstance(own, str) else "")
