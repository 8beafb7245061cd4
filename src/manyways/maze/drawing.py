"""Mazes and trials as scenes."""

from collections.abc import Sequence

import numpy as np

from manyways.base.errors import InputError
from manyways.drawing.scene import Scene
from manyways.drawing.shapes import BLUE, GREEN, INK, ORANGE, RED, Frame, Shape
from manyways.maze.maze import DividedMaze, GridMaze, Maze, points_of
from manyways.maze.simulator.grid_walls import CELL, wall_segments
from manyways.maze.simulator.trials import Trial, checked_mazes

_STEPS_A_POINT = 4
_MOST_FRAMES = 200
_PLAIN_SIDE, HUGE_SIDE, _NEAR = 20, 100, 10  # in cells
_PALE = "#64748b"


def draw(
    maze: Maze, trial: Trial | None = None, caption: str = "", under: Sequence[Shape] = ()
) -> Scene:
    """A maze, its start in green and goal in red, and the path of a trial."""
    checked_mazes([maze])
    if trial is not None and not isinstance(trial, Trial):
        raise InputError(f"expected a Trial, such as maze.navigate gives, not {trial!r:.60}")
    points = points_of(maze)
    size = max(float(np.ptp(points, axis=0).max()), 100)
    pen, margin = size / 320, size / 40
    (left, top), (right, bottom) = (
        (points.min(0) - margin).tolist(),
        (points.max(0) + margin).tolist(),
    )
    if isinstance(maze, GridMaze) and maze.side > _PLAIN_SIDE:  # thin, pale walls let the path show
        walls = Shape("lines", _walls_near(maze, trial), _PALE, min(3 * pen**0.6, 10))
        pen *= 0.7
    else:
        walls = Shape("lines", maze.segments, INK, 3 * pen**0.6)
    shapes = [
        *under,
        walls,
        Shape("discs", [*maze.start, 6 * pen], GREEN),
        Shape("discs", [*maze.goal, 6 * pen], RED),
    ]
    if trial:
        path = np.concatenate([[maze.start], trial.path[:-1:_STEPS_A_POINT], trial.path[-1:]])
        shapes.append(Shape("path", path, BLUE if trial.solved else ORANGE, 2.5 * pen))
    return Scene((left, top, right, bottom), shapes, caption)


def _walls_near(maze: GridMaze, trial: Trial | None) -> np.ndarray:
    """In a huge maze all the walls would be a gray field, so only those by the path are kept."""
    if maze.side <= HUGE_SIDE or not trial:
        return maze.segments
    near = np.zeros((maze.side + 1,) * 2, bool)
    for x, y in np.unique(trial.path.astype(int) // CELL, axis=0).tolist():
        near[max(x - _NEAR, 0) : x + _NEAR + 1, max(y - _NEAR, 0) : y + _NEAR + 1] = True
    shown = np.stack([near[:, :-1], near.T[:, :-1]])
    shown[:, [0, -1]] = True
    return wall_segments(maze.walls & shown)


def draw_trial(maze: Maze, trial: Trial, radius: float, moving: bool = False) -> Scene:
    """One trial with its verdict; if `moving`, with frames of the robot on its way."""
    verdict = f"{'solved in' if trial.solved else 'not solved in'} {trial.steps:,} steps"
    scene = draw(maze, trial, verdict)
    if moving:
        *scene.shapes, path = scene.shapes
        steps = np.linspace(
            1, trial.steps, min(-(-trial.steps // _STEPS_A_POINT), _MOST_FRAMES)
        ).astype(int)
        scene.frames = [
            Frame(
                [
                    Shape("path", trial.path[:step], path.color, path.width),
                    Shape("discs", [*trial.path[step - 1], radius], path.color),
                ]
            )
            for step in steps
        ]
    return scene


def draw_construction(maze: DividedMaze) -> list[Scene]:
    """The maze after each of its genes, with that gene's wall marked."""
    scenes, before = [], Maze.from_genes([], maze.side)
    for count, (wall, passage, _) in enumerate(maze.genes.tolist(), 1):
        after = Maze.from_genes(maze.genes[:count], maze.side)
        scene = draw(before, caption=f"gene {count}: wall {wall:.2f}, passage {passage:.2f}")
        scene.shapes = [
            *scene.shapes,
            Shape(
                "lines",
                wall_segments(after.walls & ~before.walls),
                ORANGE,
                2 * scene.shapes[0].width,
            ),
        ]
        scenes.append(scene)
        before = after
    return scenes
