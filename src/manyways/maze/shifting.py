"""The same maze from slightly different starts, which tells a skill from a lucky path."""

import math

import numpy as np

from manyways.base.arrays import checked_int, finite_array
from manyways.base.errors import InputError
from manyways.maze.maze import Maze
from manyways.maze.robot import Robot
from manyways.maze.trials import checked_mazes
from manyways.worlds.groups import Given, as_settings

SHIFT = 2.0  # units


def shifted(
    maze: Maze,
    count: int,
    rng: np.random.Generator,
    shift: float = SHIFT,
    robot: Given[Robot] = None,
) -> list[Maze]:
    """`count` copies of a maze, whose starts are spread evenly within `shift` units of its own.

    The shift is less where `robot` would touch a wall. The copies share the maze's walls and
    tables, so each costs about as much as a trial.
    """
    checked_mazes([maze])
    count, robot = checked_int(count, "count", 0, 10**6), as_settings(robot, Robot)
    if not isinstance(rng, np.random.Generator):
        raise InputError(f"expected a NumPy generator, not {rng!r:.60}")
    if finite_array(shift, "shift").ndim or shift < 0:
        raise InputError(f"shift must be a number from 0 up, not {shift!r:.60}")
    maze.check(robot)
    start_gap, goal_gap = maze._gaps
    shift = min(shift, start_gap - robot.radius)
    parts = ("segments", "goal", "heading", "steps", "side", "table", "_walls")
    shared = {name: getattr(maze, name) for name in parts}
    shared["_gaps"] = max(start_gap - shift, robot.radius), goal_gap
    copies, (x, y) = [Maze.__new__(Maze) for _ in range(count)], maze.start
    for copy, (area, turn) in zip(copies, rng.random((count, 2)).tolist(), strict=True):
        far, angle = shift * math.sqrt(area), math.tau * turn
        copy._fix(**shared, start=(x + far * math.cos(angle), y + far * math.sin(angle)))
    return copies
