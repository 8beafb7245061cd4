"""One trial, a step at a time, by the same rules as the fast path."""

from collections.abc import Sequence

import numpy as np

from manyways.base.arrays import finite_array
from manyways.base.errors import InputError
from manyways.base.settings import Given, as_settings
from manyways.lanes.jit import lean_kernel
from manyways.lanes.rows import bitmask, load, rows, store
from manyways.maze.maze import MAX_COORDINATE, Maze
from manyways.maze.simulator.courses import checked_mazes, courses_of
from manyways.maze.simulator.drive import AGE, Constants, Courses, Robots, look_up_cells, place
from manyways.maze.simulator.grid_walls import CELL
from manyways.maze.simulator.robot import (
    HEADING,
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
from manyways.worlds.stepwise import BEGIN, Stepper, checked_action


class Walk(Stepper):
    """A robot in a maze. Give a network its `inputs`, and `step` with that network's outputs."""

    maze: Maze
    robot: Robot
    steps: int  # taken so far
    solved: bool  # whether the last one ended at the goal
    _courses: Courses
    _constants: Constants
    _robots: Robots
    _inputs: np.ndarray
    _outputs: np.ndarray

    def __init__(self, maze: Maze, robot: Given[Robot] = None) -> None:
        courses, robot = courses_of(checked_mazes([maze])), as_settings(robot, Robot)
        maze.check(robot)
        constants = robot.body, maze.side > 0
        self._fix(maze=maze, robot=robot, steps=0, solved=False)
        self._fix(_courses=courses, _constants=constants, _robots=Robots.of(courses, constants))
        self._fix(_inputs=rows(len(robot.inputs)), _outputs=rows(len(OUTPUTS)))
        self._advance(BEGIN, awake=False)

    def step(self, outputs: Sequence[float] | np.ndarray) -> None:
        """Act on (2,) outputs, turn and speed; 0.5 changes neither."""
        solved = self._advance(checked_action(outputs, len(OUTPUTS)))
        self._fix(steps=self.steps + 1, solved=solved)

    @property
    def inputs(self) -> np.ndarray:
        """(rangefinders + 4,): the ranges and the goal's quarter; all 0 before the first step."""
        return self._inputs[:, 0].copy()

    @property
    def pose(self) -> tuple[float, float, float]:
        """x, y and the heading in degrees."""
        x, y, heading = self._robots.state[[X, Y, HEADING], 0].tolist()
        return x * CELL, y * CELL, heading

    def _advance(self, action: np.ndarray, awake: bool = True) -> bool:
        return _walk(
            self._robots,
            self._courses,
            *self._constants,
            action,
            awake,
            self._outputs,
            self._inputs,
        )


def senses(
    maze: Maze, x: float, y: float, heading: float, robot: Given[Robot] = None
) -> np.ndarray:
    """The inputs, (rangefinders + 4,), of a robot at a pose."""
    walk, pose = Walk(maze, robot), finite_array([x, y, heading], "the pose")
    if pose.ndim > 1:
        raise InputError("x, y and heading must each be one number")
    low, high = (0, maze.side * CELL) if maze.side else (-MAX_COORDINATE, MAX_COORDINATE)
    place = pose[:2].clip(low, high).astype(np.float32)
    if not ((low < place) & (place < high)).all():
        raise InputError(f"({x}, {y}) is outside the maze")
    walk._courses.poses[0, : HEADING + 1] = *place / CELL, (pose[2] + 180) % 360 - 180
    walk._advance(BEGIN)
    return walk.inputs


@lean_kernel
def _walk(
    robots: Robots,
    courses: Courses,
    body: Body,
    on_grid: bool,
    action: np.ndarray,
    awake: bool,
    outputs: np.ndarray,
    inputs: np.ndarray,
) -> bool:
    """Place or move the robot in lane 0, then sense. Returns whether it is at the goal."""
    state = robots.state
    if len(action):
        outputs[0, 0], outputs[1, 0] = action[0], action[1]
        move(state, robots.walls, on_grid, body, load(outputs, 0), load(outputs, 1))
    else:
        place(robots, courses, on_grid, np.uint64(0), np.int64(0))
        face(state, load(state, HEADING))
    store(robots.counters, AGE, awake)
    if on_grid:
        look_up_cells(robots, courses, np.int64(1))
    sense(state, robots.walls, on_grid, body, body.rays, load(robots.counters, AGE) > 0, inputs)
    return bitmask(goal_square(state) < body.goal_radius * body.goal_radius) & 1 != 0
