"""One trial, a step at a time, by the same rules as the fast path."""

from collections.abc import Sequence

import numpy as np

from manyways.base.arrays import finite_array
from manyways.base.errors import InputError
from manyways.lanes.jit import lean_kernel
from manyways.lanes.rows import bitmask, load, rows, store
from manyways.maze.drive import AGE, Courses, Robots, look_up_cells, place
from manyways.maze.grid import CELL
from manyways.maze.maze import Maze
from manyways.maze.robot import (
    HEADING,
    INPUTS,
    OUTPUTS,
    Body,
    Robot,
    X,
    Y,
    face,
    goal_square,
    move,
    sense,
)
from manyways.maze.trials import courses_of


class Walk:
    def __init__(self, maze: Maze, robot: Robot | None = None) -> None:
        robot = robot or Robot()
        maze.check(robot)
        self.maze, self.steps, self.solved = maze, 0, False
        self._constants, self._courses = (robot.body, maze.side > 0), courses_of([maze])
        self._robots = Robots.of(self._courses, self._constants)
        self._inputs = rows(len(INPUTS))
        self._outputs = rows(len(OUTPUTS))
        self._advance(awake=False)

    def step(self, outputs: Sequence[float] | np.ndarray) -> None:
        """Act on turn and speed; 0.5 changes neither."""
        action = finite_array(outputs, "outputs")
        if action.shape != (len(OUTPUTS),):
            raise InputError(f"a step takes {len(OUTPUTS)} outputs, not the shape {action.shape}")
        self._outputs[:, 0] = action
        self.steps += 1
        self.solved = self._advance(awake=True)

    @property
    def inputs(self) -> np.ndarray:
        return self._inputs[:, 0].copy()

    @property
    def pose(self) -> tuple[float, float, float]:
        """x, y and the heading in degrees."""
        x, y, heading = self._robots.state[[X, Y, HEADING], 0].tolist()
        return x * CELL, y * CELL, heading

    def _advance(self, awake: bool) -> bool:
        return _walk(
            self._robots,
            self._courses,
            *self._constants,
            self.steps > 0,
            awake,
            self._outputs,
            self._inputs,
        )


def senses(
    maze: Maze, x: float, y: float, heading: float, robot: Robot | None = None
) -> np.ndarray:
    """The ten inputs of a robot at a pose."""
    walk, pose = Walk(maze, robot), finite_array([x, y, heading], "the pose")
    if maze.side and not ((pose[:2] > 0) & (pose[:2].astype(np.float32) < maze.side * CELL)).all():
        raise InputError(f"({x}, {y}) is outside the maze")
    walk._courses.poses[0, : HEADING + 1] = x / CELL, y / CELL, (heading + 180) % 360 - 180
    walk._advance(awake=True)
    return walk.inputs


@lean_kernel
def _walk(
    robots: Robots,
    courses: Courses,
    body: Body,
    on_grid: bool,
    moving: bool,
    awake: bool,
    outputs: np.ndarray,
    inputs: np.ndarray,
) -> bool:
    """Place or move the robot in lane 0, then sense. Returns whether it is at the goal."""
    state = robots.state
    if moving:
        move(state, robots.walls, on_grid, body, load(outputs, 0), load(outputs, 1))
    else:
        place(robots, courses, on_grid, np.uint64(0), np.int64(0))
        face(state, load(state, HEADING))
    store(robots.counters, AGE, awake)
    if on_grid:
        look_up_cells(robots, courses, np.int64(1))
    sense(state, robots.walls, on_grid, body, load(robots.counters, AGE) > 0, inputs)
    return bitmask(goal_square(state) < body.goal_radius * body.goal_radius) & 1 != 0
