"""Mazes and trials as scenes."""

from collections.abc import Sequence

import numpy as np

from manyways.core.scene import BLUE, GREEN, INK, ORANGE, RED, Frame, Scene, Shape
from manyways.maze.grid import wall_segments
from manyways.maze.maze import DividedMaze, Maze
from manyways.maze.trials import Trial

_STEPS_A_POINT = 4
_MOST_FRAMES = 200


def draw(
    maze: Maze, trial: Trial | None = None, caption: str = "", under: Sequence[Shape] = ()
) -> Scene:
    """A maze, its start in green and goal in red, and the path of a trial."""
    points = np.concatenate([maze.segments.reshape(-1, 2), [maze.start, maze.goal]])
    size = max(float(np.ptp(points, axis=0).max()), 100)
    pen = (size / 320) ** 0.6  # large mazes get thicker lines, but not so thick that they merge
    left, top = (points.min(0) - size / 40).tolist()
    right, bottom = (points.max(0) + size / 40).tolist()
    shapes = [*under, Shape("lines", maze.segments, INK, 3 * pen)]
    shapes += [
        Shape("discs", [*maze.start, 6 * pen], GREEN),
        Shape("discs", [*maze.goal, 6 * pen], RED),
    ]
    if trial:
        path = np.concatenate([[maze.start], trial.path[:-1:_STEPS_A_POINT], trial.path[-1:]])
        shapes.append(Shape("path", path, BLUE if trial.solved else ORANGE, 2.5 * pen))
    return Scene((left, top, right, bottom), shapes, caption)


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
