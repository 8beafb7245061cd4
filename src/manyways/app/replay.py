"""Show a saved controller at work, in the domain that its file names."""

import pkgutil
from dataclasses import dataclass
from itertools import count
from pathlib import Path
from typing import Any

from manyways.app.plans import Own, names_code, preset_plan
from manyways.app.presets import REPLAYS
from manyways.base.errors import InputError, about
from manyways.base.files import AnyPath
from manyways.base.settings import Settings, fields_of
from manyways.domain.bound import Resources
from manyways.domain.settings import STANDARD_NAMES
from manyways.neat.network import Network, load
from manyways.results.replay import replayed, run_of, solver_of, tasks_beside
from manyways.runners.plan import Plan


@dataclass
class Replay:
    """What `replay` made."""

    picture: Path  # the file that it wrote
    message: str  # how the episode went


def replay(
    controller: AnyPath,
    problem: AnyPath | None = None,
    *,
    seed: int | None = None,
    out: AnyPath | None = None,
    dartboard: bool = False,
    experiment: Own = None,
    start: Any = None,
    goal: Any = None,
    wall: Any = None,
) -> Replay:
    """Draw a controller's way through a maze, or film its game of Asteroids or Gymnasium episode.

    With no maze, level or seed, it takes one from its run that it solves, or else game 0. A maze or
    level that names its solver may stand in for the controller. A maze named after a controller
    gets the steps of that controller's run, unless it is from elsewhere and has more.

    `experiment` is your own domain, whose `draw` then shows an episode, or for a controller
    that names no domain, "maze" or "asteroids". `start`, `goal` and `wall`
    say how to read a maze's file, as for `maze.load`.
    """
    file, task = Path(controller), None if problem is None else Path(problem)
    if task is None and (solver := solver_of(file)):
        file, task = solver, file
    network = load(file)
    legend = {"legend.start": start, "legend.goal": goal, "legend.wall": wall}
    legend = {key: value for key, value in legend.items() if value is not None}
    options = {"moving": str(out).lower().endswith(".gif")} | (
        {"senses": True} if dartboard else {}
    )
    plans = _plans(network, file, experiment)
    for plan in plans:
        if legend and "legend" not in fields_of(plan.settings):
            raise InputError("start, goal and wall are only for reading a maze's file")
        with about(file):
            values = _saved_settings(network, file, plan.settings)
            ready = plan.changed(values)
        with ready.changed(legend).bound(Resources()) as domain:
            if not domain:
                raise InputError(f"{plan.preset} has no way to draw; only a Domain has")
            tasks = [task] if task else tasks_beside(domain, file)
            if plan is plans[-1] or task or (tasks and seed is None):
                scene = replayed(domain, network, file, tasks, seed, options)
                break
    picture = Path(out or _new_name(file.stem, ".gif" if scene.frames else ".png"))
    scene.save(picture)
    return Replay(picture, scene.caption)


def _plans(network: Network, file: Path, experiment: Own) -> list[Plan]:
    name = experiment or network.metadata.get("domain")
    if isinstance(name, str) and name in REPLAYS:
        return [Plan.of(pkgutil.resolve_name(each), name) for each in REPLAYS[name]]
    if experiment:
        return [preset_plan(None, experiment)]
    if names_code(str(name)):
        raise InputError(
            f"{file} is of the domain {name}, and a file may not import code; if you trust it, add"
            f" --experiment {name} (in Python, experiment=)"
        )
    raise InputError(
        f"{file} names no domain that can be replayed; give --experiment maze, asteroids or your"
        " own module:name (in Python, experiment=)"
    )


def _saved_settings(network: Network, file: Path, settings: Any) -> dict[str, Any]:
    """What the file says of a domain's own settings. Its `settings` may be just one section's."""
    if not isinstance(saved := network.metadata.get("settings", {}), dict):
        raise InputError(f"its settings must be an object, not {saved!r:.60}")
    own = fields_of(settings).keys() - STANDARD_NAMES
    facts = {"run": str(run_of(file) or ""), "steps": network.metadata.get("steps")}
    values = {name: value for name, value in facts.items() if value and name in own}
    for name, section in [("", settings), *settings]:
        if (not name or isinstance(section, Settings)) and saved.keys() <= fields_of(
            section
        ).keys():
            return values | ({name: saved} if name else saved)
    return values | saved


def _new_name(stem: str, suffix: str) -> Path:
    names = (Path(f"{stem}-{n}{suffix}" if n > 1 else stem + suffix) for n in count(1))
    return next(name for name in names if not name.exists())
