"""Show a saved controller at work, in the domain that its file names."""

import filecmp
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from manyways.app.episode import draw_episode
from manyways.app.planning import Own, names_code, preset_plan
from manyways.base.arrays import checked_int
from manyways.base.errors import InputError, about
from manyways.base.files import AnyPath, read_json
from manyways.drawing.scene import Scene
from manyways.neat.network import Network, load
from manyways.neat.networks import by_saved_settings
from manyways.runs.config import read_toml

_MOST_FRAMES = 1000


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

    `experiment` is your own domain, whose `draw` then shows an episode. `start`, `goal` and `wall`
    say how to read a maze's file, as for `maze.load`.
    """
    file = Path(controller)
    named = problem is not None
    if problem is None and (solver := _solver_of(file)):
        file, problem = solver, file
    network = load(file)
    domain = network.metadata.get("domain") or {2: "maze", 4: "asteroids"}.get(network.outputs)
    legend = {"start": start, "goal": goal, "wall": wall}
    if (experiment or domain != "maze") and any(each is not None for each in legend.values()):
        raise InputError("start, goal and wall are only for reading a maze's file")
    if experiment or domain in ("gym", "mcc-gym"):
        plan = preset_plan(domain, experiment)
        scene = draw_episode(plan, network, file, Path(problem) if problem else None, seed)
        picture = Path(out or _new_name(file.stem, ".gif" if scene.frames else ".png"))
        scene.save(picture)
        return Replay(picture, scene.caption)
    if names_code(str(domain)):
        raise InputError(
            f"{file} is of the domain {domain}, and a file may not import code; if you trust it,"
            f" add --experiment {domain} (in Python, experiment=)"
        )
    if domain not in ("maze", "asteroids"):
        raise InputError(
            f"{file} names no domain that can be replayed; name yours with --experiment"
        )
    if (seed is not None or dartboard) and domain == "maze":
        raise InputError(f"{file} is a maze agent; a seed and drawn senses belong to Asteroids")
    if seed is not None and problem:
        raise InputError("give a level or a seed, not both")
    picture = (
        _new_name(file.stem, ".png" if domain == "maze" else ".gif") if out is None else Path(out)
    )
    beside = file.absolute().parent.parent.glob(
        "mazes/*.json" if domain == "maze" else "levels/*.json"
    )
    unsolved = file.absolute().parent.parent.glob("maze.json") if domain == "maze" else ()
    problems = [Path(problem)] if problem else [*sorted(beside), *unsolved] if seed is None else []
    if not problem:
        problems.sort(key=lambda path: _solver_of(path) != file.absolute())
    if domain == "maze":
        scene = _trial(network, file, problems, named, picture.suffix.lower() == ".gif", legend)
    else:
        scene = _game(network, file, problems, seed or 0, dartboard)
    scene.save(picture)
    return Replay(picture, scene.caption)


def _solver_of(problem: Path) -> Path | None:
    content = read_json(problem)
    name = content.get("solved_by") if isinstance(content, dict) else None
    return problem.absolute().parent.parent / name if isinstance(name, str) else None


def _trial(
    network: Network, file: Path, problems: list[Path], named: bool, moving: bool, legend: dict
) -> Scene:
    from manyways import maze
    from manyways.maze.drawing import draw_trial

    with about(file):
        ((robot, _),) = by_saved_settings([network], "maze", maze.Robot)
        maze.solve_all([network], [])
    if not problems:
        raise InputError(f"{file} has no run's mazes/ beside it; name a maze file after it")
    steps, inputs = _steps_of_run(network, file) if named else (None, [])
    mazes = [maze.load(path, robot=robot, default_steps=steps, **legend) for path in problems]
    # A maze from elsewhere may need more steps than the run's did, and then keeps its own.
    if steps and (
        mazes[0].steps < steps or any(filecmp.cmp(each, problems[0], False) for each in inputs)
    ):
        mazes = [mazes[0].changed(steps=steps)]
    chosen = int((maze.solve_all([network], mazes)[0] > 0).argmax())
    scene = draw_trial(mazes[chosen], maze.navigate(network, mazes[chosen]), robot.radius, moving)
    scene.caption = f"{problems[chosen].name}: {scene.caption}"
    return scene


def _steps_of_run(network: Network, file: Path) -> tuple[int | None, list[Path]]:
    """The budget that a controller's run set, if any, and the run's copies of its input files."""
    from manyways.maze.maze import MAX_STEPS

    steps, source, inputs = network.metadata.get("steps"), file, []
    # A controller lies in controllers/, roster/ or roster/controllers/.
    for folder in file.absolute().parents[1:3]:
        parts = file.absolute().parent.relative_to(folder).parts
        if set(parts) <= {"controllers", "roster"} and (folder / "config.toml").is_file():
            inputs = [path for path in folder.glob("inputs/**/*") if path.is_file()]
            if steps is None:
                source = folder / "config.toml"
                steps = read_toml(source).get("steps")
            break
    with about(source):
        return checked_int(steps, "steps", 1, MAX_STEPS) if steps else None, inputs


def _game(network: Network, file: Path, problems: list[Path], seed: int, dartboard: bool) -> Scene:
    from manyways import asteroids
    from manyways.asteroids.drawing import REAL_TIME

    starts: list[int | asteroids.Level] = [asteroids.load_level(path) for path in problems] or [
        seed
    ]
    with about(file):
        games = asteroids.play([network], starts)
    chosen = int(games.cleared[0].argmax())
    score, steps = games.scores[0, chosen], int(games.steps[0, chosen])
    stride = max(REAL_TIME, -(-steps // _MOST_FRAMES))  # a long game is shown faster, but whole
    scene = asteroids.film(network, starts[chosen], None, stride, _MOST_FRAMES + 1, dartboard)
    name = (
        f"{problems[chosen].name}: {'cleared' if games.cleared[0, chosen] else 'not cleared'},"
        if problems
        else f"game {seed}:"
    )
    scene.caption = f"{name} {score:,} points in {steps:,} steps"
    return scene


def _new_name(stem: str, suffix: str) -> Path:
    names = (
        Path(f"{stem}-{number}{suffix}" if number > 1 else stem + suffix)
        for number in range(1, 10**6)
    )
    return next(name for name in names if not name.exists())
