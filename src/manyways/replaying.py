"""Show a saved controller at work, in the domain that its file names."""

from dataclasses import dataclass
from pathlib import Path

from manyways.core.errors import InputError, about
from manyways.core.files import AnyPath
from manyways.core.scene import Scene
from manyways.neat.network import Network, load
from manyways.neat.networks import saved_settings


@dataclass
class Replay:
    picture: Path
    message: str


def replay(
    controller: AnyPath, problem: AnyPath | None = None, *, out: AnyPath | None = None
) -> Replay:
    """Draw a controller's path through a maze: by default, one of its run's mazes."""
    network = load(controller)
    if problem is not None and not Path(problem).is_file():
        raise InputError(f"{problem}: No such file")
    scene = _maze_scene(
        network, Path(controller), problem, moving=str(out).lower().endswith(".gif")
    )
    picture = _new_name(Path(controller).stem, ".png") if out is None else Path(out)
    scene.save(picture)
    return Replay(picture, scene.caption)


def _maze_scene(network: Network, controller: Path, problem: AnyPath | None, moving: bool) -> Scene:
    from manyways import maze
    from manyways.maze.drawing import draw_trial

    with about(controller):
        robot = saved_settings([network], "maze", maze.Robot)
        maze.solve_all([network], [])
    files = (
        [Path(problem)]
        if problem
        else sorted(controller.absolute().parent.parent.glob("mazes/*.json"))
    )
    if not files:
        raise InputError(f"{controller} has no run's mazes/ beside it; name a maze file after it")
    mazes = [maze.load(file, robot=robot) for file in files]
    chosen = int((maze.solve_all([network], mazes)[0] > 0).argmax())
    scene = draw_trial(mazes[chosen], maze.navigate(network, mazes[chosen]), robot.radius, moving)
    scene.caption = f"{files[chosen].name}: {scene.caption}"
    return scene


def _new_name(stem: str, suffix: str) -> Path:
    names = (
        Path(f"{stem}-{number}{suffix}" if number > 1 else stem + suffix)
        for number in range(1, 10**6)
    )
    return next(name for name in names if not name.exists())
