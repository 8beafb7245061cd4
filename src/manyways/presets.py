"""The built-in experiments by name, and the way from a name or a file to a plan for a run."""

import pkgutil
import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from manyways.core.errors import InputError, about, nearest
from manyways.core.experiment import Experiment
from manyways.core.files import AnyPath
from manyways.runs.config import read_toml
from manyways.runs.design import STUDY_KEYS, Design, design_of
from manyways.runs.loop import Plan

Source = AnyPath | type[Experiment]
Own = str | type[Experiment] | None


@dataclass
class Preset:
    about: str
    experiment: str
    settings: dict[str, Any] = field(default_factory=dict)


PRESETS = {
    "mcc": Preset(
        "Coevolve mazes and the agents that solve them, with species.", "manyways.maze.mcc:Mcc"
    ),
    "mcc-control": Preset(
        "The same with one plain queue a population: the paper's control.",
        "manyways.maze.mcc:Mcc",
        {"niches": "queue"},
    ),
    "asteroids": Preset(
        "Evolve Asteroids pilots on blended novelty and score.",
        "manyways.asteroids.blend:Asteroids",
    ),
    "mcc-expanding": Preset(
        "Mazes that grow without bound, under a resource limit.",
        "manyways.maze.expanding:MccExpanding",
    ),
    "mcc-asteroids": Preset(
        "Coevolve Asteroids levels and pilots that clear them.",
        "manyways.asteroids.mcc:MccAsteroids",
    ),
    "gym": Preset(
        "Evolve controllers for a Gymnasium environment.", "manyways.gym.evolve:GymSearch"
    ),
    "maze-novelty": Preset(
        "Novelty search in one deceptive maze, ours or yours.", "manyways.maze.novelty:MazeNovelty"
    ),
}

STUDIES = {
    "mcc-paper": "Study: the MCC paper's 20 runs with and without species.",
    "asteroids-paper": "Study: the Asteroids paper's 32 conditions of 40 runs, and its Table 1.",
}


def plan_from(source: Source, changes: Mapping[str, Any], own: Own = None) -> Plan:
    """A plan from a preset, a TOML file, or the user's experiment as a class or module:name."""
    if isinstance(source, str) and source.lower() in STUDIES:
        raise InputError(f"{source} is a study; use `manyways study {source}`")
    if isinstance(source, str) and source.lower() in PRESETS:
        if own:
            raise InputError(f"give either the preset {source} or your own experiment, not both")
        plan = preset_plan(source)
    elif isinstance(source, type) or (isinstance(source, str) and names_code(source)):
        plan = preset_plan(None, source)
    else:
        path = settings_file(source, PRESETS)
        values = read_toml(path)
        if any(key in values for key in STUDY_KEYS):
            raise InputError(f"{path} describes a study; use `manyways study`")
        with about(path):
            plan = preset_plan(values.pop("preset", None), own).changed(values, path.parent)
    return plan.changed(changes, Path())


def design_from(source: Source, changes: Mapping[str, Any], own: Own = None) -> Design:
    """A study from its preset or file; from a run's preset or experiment, it has one condition."""
    changes = {key.lower(): value for key, value in changes.items()}
    settings = {key: value for key, value in changes.items() if key.split(".")[0] not in STUDY_KEYS}
    built_in = isinstance(source, str) and source.lower() in STUDIES
    if isinstance(source, type) or (
        isinstance(source, str) and (source.lower() in PRESETS or names_code(source))
    ):
        base = plan_from(source, {}, own)
        title, values, path = base.preset, {}, Path("study")
    else:
        path = study_file(str(source)) if built_in else settings_file(source, STUDIES | PRESETS)
        title, content = path.stem, read_toml(path)
        values = {key: content.pop(key) for key in STUDY_KEYS if key in content}
        with about(path):
            base = preset_plan(content.pop("preset", None), own).changed(content, path.parent)

    full = values.get("runs", 0), base.settings.length
    for key in changes.keys() - settings.keys():
        section, _, inner = key.partition(".")
        values[section] = (
            {**values.get(section, {}), inner: changes[key]} if inner else changes[key]
        )
    base = base.changed(settings, Path())
    with about(title if built_in else path):
        design = design_of(title, base, values, path.parent)
    for key in base.settings.flatten(settings):
        if any(key in condition.varied for condition in design.conditions):
            raise InputError(
                f"{key} differs between this study's conditions, so it cannot be set for all"
            )
    runs = max(condition.runs for condition in design.conditions)
    if built_in and (runs < full[0] or base.settings.length < full[1]):
        length = f"{base.settings.length:,} {base.settings.length_key()}"
        design.caveat = f"reduced: {runs} runs of {length}; the paper has {full[0]} of {full[1]:,}"
    others = sorted(changes.keys() - {"runs", "seed", "device", base.settings.length_key()})
    if built_in and others:
        design.caveat = "; ".join(filter(None, [design.caveat, f"changed: {', '.join(others)}"]))
    return design


def study_file(name: str) -> Path:
    return Path(__file__).with_name("studies") / f"{name.lower()}.toml"


def preset_plan(preset: Any, own: Own = None) -> Plan:
    """A file's `preset` may only name a built-in one, so that opening a file never imports code."""
    if own:
        experiment = _import_experiment(own)
        return Plan(
            f"{experiment.__module__}:{experiment.__qualname__}",
            experiment,
            experiment.settings_type(),
        )
    if not isinstance(preset, str):
        raise InputError(
            'it needs a line such as preset = "mcc"; `manyways config` lists the presets'
        )
    if names_code(preset):
        raise InputError(
            f"its preset {preset!r} is not built in, and a file may not import code; if you trust"
            f" it, add --experiment {preset}"
        )
    name = preset.strip().lower()
    if name not in PRESETS:
        raise InputError(f"unknown preset {preset!r}; did you mean {nearest(name, PRESETS)!r}?")
    experiment = pkgutil.resolve_name(PRESETS[name].experiment)
    return Plan(name, experiment, experiment.settings_type(**PRESETS[name].settings))


def device_of(plan: Plan) -> str:
    return getattr(plan.settings, "device", "cpu")


def names_code(source: str) -> bool:
    return bool(re.fullmatch(r"[\w.]+:[\w.]+", source)) and not source.endswith(".toml")


def settings_file(source: AnyPath, presets: Mapping[str, Any]) -> Path:
    path = Path(source)
    if not path.suffix and not path.is_file():
        raise InputError(
            f"{str(source)!r} is no preset or file; did you mean {nearest(str(source), presets)!r}?"
        )
    return path


def _import_experiment(own: str | type) -> type[Experiment]:
    try:
        found = pkgutil.resolve_name(own) if isinstance(own, str) else own
    except (ImportError, AttributeError, ValueError) as error:
        raise InputError(f"cannot import {own}: {error}") from None
    if not isinstance(found, type) or not issubclass(found, Experiment):
        raise InputError(f"{own} is not a subclass of manyways.Experiment")
    if missing := [
        *found.__abstractmethods__,
        *["settings_type"] * (not hasattr(found, "settings_type")),
    ]:
        raise InputError(f"{found.__name__} must define {', '.join(sorted(missing))}")
    return found
