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
    "maze-novelty": Preset(
        "Novelty search in one deceptive maze, ours or yours.", "manyways.maze.novelty:MazeNovelty"
    ),
}


def plan_from(source: Source, changes: Mapping[str, Any], own: Own = None) -> Plan:
    """A plan from a preset's name, a TOML file, or the user's experiment as a class or module:name."""
    if isinstance(source, str) and source.lower() in PRESETS:
        plan = preset_plan(source)
    elif isinstance(source, type) or (isinstance(source, str) and names_code(source)):
        plan = preset_plan(None, source)
    else:
        path = settings_file(source, PRESETS)
        values = read_toml(path)
        with about(path):
            plan = plan_with(preset_plan(values.pop("preset", None), own), values, path.parent)
    return plan_with(plan, changes, Path())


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
            f"its preset {preset!r} is not built in, and a file may not import code; if you trust it, add --experiment {preset}"
        )
    name = preset.strip().lower()
    if name not in PRESETS:
        raise InputError(f"unknown preset {preset!r}; did you mean {nearest(name, PRESETS)!r}?")
    experiment = pkgutil.resolve_name(PRESETS[name].experiment)
    return Plan(name, experiment, experiment.settings_type(**PRESETS[name].settings))


def plan_with(plan: Plan, values: Mapping[str, Any], folder: Path) -> Plan:
    """Apply settings whose input files are named from a folder."""
    settings = plan.settings.changed(values).with_files(
        lambda name: str(folder.absolute() / Path(name).expanduser())
    )
    return Plan(plan.preset, plan.experiment, settings)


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
