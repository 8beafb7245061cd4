"""Maze trials side by side: what the driver calls to begin, step and end them."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from manyways.lanes.jit import inlined
from manyways.lanes.operations import fma, to_float, to_int
from manyways.lanes.rows import bitmask, item, load, lowest_lane, rows, store
from manyways.maze.simulator.grid_walls import CELL, WORDS
from manyways.maze.simulator.robot import (
    COS,
    HEADING,
    SPEED_ALLOWANCE,
    STATE,
    Body,
    X,
    Y,
    face,
    goal_square,
    move,
    sense,
)
from manyways.neat.phenotypes import node_slot
from manyways.worlds.driver import Batch, Simulator, driver

# The rows of a lane's counters.
AGE, BUDGET, SIDE, TABLE, PLACE, JOB = range(6)
_NOWHERE = -1
Constants = tuple[Body, bool]  # the robot, and whether the walls are on a grid


class Courses(NamedTuple):
    """Mazes of one kind of wall, as the kernel reads them.

    A maze's table begins at its row of `starts`, so neighbors with equal starts share one.
    """

    tables: np.ndarray
    starts: np.ndarray
    poses: np.ndarray  # a row a maze: the first rows of the robot's state
    sides: np.ndarray  # of a grid; or else the count of walls
    budgets: np.ndarray


class Results(NamedTuple):
    """A row a job. A failure's `steps` are negative. Leave `ends` and `paths` empty if unneeded."""

    steps: np.ndarray
    ends: np.ndarray
    paths: np.ndarray

    @classmethod
    def of(cls, jobs: int, ends: bool = False, longest_path: int = 0) -> "Results":
        return cls(
            np.zeros(jobs, np.int32),
            np.zeros((jobs if ends else 0, 2), np.float32),
            np.zeros((jobs if longest_path else 0, longest_path, 2), np.float32),
        )


class Robots(NamedTuple):
    """One thread's scratch space."""

    state: np.ndarray
    walls: np.ndarray
    counters: np.ndarray

    @classmethod
    def of(
        cls, courses: Courses, constants: Constants, rows: Callable[..., Any] = rows
    ) -> "Robots":
        walls = 1 if constants[1] else int(np.diff(courses.starts).max())
        return cls(rows(STATE), rows(walls * WORDS, np.int32), rows(JOB + 1, np.int32))


@inlined
def place(robots: Robots, courses: Courses, on_grid: bool, lane: int, maze: int) -> None:
    """Put a robot at rest at a maze's start. `face` must follow."""
    for row in range(STATE):
        robots.state[row, lane] = courses.poses[maze, row] if row < COS else 0
    start, counters = courses.starts[maze], robots.counters
    counters[AGE, lane], counters[BUDGET, lane] = 0, courses.budgets[maze]
    counters[SIDE, lane], counters[TABLE, lane] = courses.sides[maze], start
    counters[PLACE, lane] = _NOWHERE
    if not on_grid:
        count = courses.sides[maze]
        for wall in range(len(robots.walls) // WORDS):
            for word in range(WORDS):  # a shorter list is padded with its last wall
                robots.walls[wall * WORDS + word, lane] = courses.tables[
                    start + min(wall, count - 1), word
                ]


@inlined
def look_up_cells(robots: Robots, courses: Courses, busy: int) -> None:
    """Fetch the table entry of each robot that has changed cell. Few do, so this beats a gather."""
    counters = robots.counters
    x, y = to_int(load(robots.state, X)), to_int(load(robots.state, Y))
    cell = load(counters, TABLE) + y * load(counters, SIDE) + x
    moved = bitmask(cell != load(counters, PLACE)) & busy
    store(counters, PLACE, cell)
    while moved:
        lane = lowest_lane(moved)
        moved &= moved - 1
        entry = np.uint32(counters[PLACE, lane])
        for word in range(WORDS):
            robots.walls[word, lane] = courses.tables[entry, word]


@inlined
def _record(robots: Robots, paths: np.ndarray, busy: int) -> None:
    while busy:
        lane = lowest_lane(busy)
        busy &= busy - 1
        job, step = robots.counters[JOB, lane], robots.counters[AGE, lane] - 1
        paths[job, step, 0] = robots.state[X, lane] * CELL
        paths[job, step, 1] = robots.state[Y, lane] * CELL


def _begin(batch: Batch, robots: Robots, lane: int, job: int) -> None:
    _, courses, (_, on_grid), jobs, _ = batch
    robots.counters[JOB, lane] = job
    place(robots, courses, on_grid, lane, jobs[job, 1])


def _ready(batch: Batch, robots: Robots) -> None:
    face(robots.state, load(robots.state, HEADING))


def _observe(batch: Batch, robots: Robots, values: np.ndarray, busy: int) -> None:
    body, on_grid = batch.constants
    if on_grid:
        look_up_cells(robots, batch.problems, busy)
    awake = load(robots.counters, AGE) > 0
    sense(robots.state, robots.walls, on_grid, body, body.rays, awake, values)


def _act(batch: Batch, robots: Robots, values: np.ndarray, busy: int) -> int:
    (body, on_grid), results, first = batch.constants, batch.results, batch.packed.inputs
    turn, speed = load(values, node_slot(first, 0)), load(values, node_slot(first, 1))
    move(robots.state, robots.walls, on_grid, body, turn, speed)
    age = load(robots.counters, AGE) + 1
    store(robots.counters, AGE, age)
    if len(results.paths):
        _record(robots, results.paths, busy)

    left, square = load(robots.counters, BUDGET) - age, goal_square(robots.state)
    ended = bitmask((square < body.goal_radius * body.goal_radius) | (left <= 0))
    if not len(results.ends):  # only the verdict is wanted, so a hopeless robot may stop
        reach = fma(to_float(left), body.max_speed * SPEED_ALLOWANCE, body.goal_radius)
        ended |= bitmask(square > reach * reach)
    return ended


def _finish(batch: Batch, robots: Robots, lane: int) -> None:
    (body, _), results, job = batch.constants, batch.results, robots.counters[JOB, lane]
    arrived = item(goal_square(robots.state) < body.goal_radius * body.goal_radius, lane)
    results.steps[job] = robots.counters[AGE, lane] * (1 if arrived else -1)
    if len(results.ends):
        results.ends[job, 0] = robots.state[X, lane] * CELL
        results.ends[job, 1] = robots.state[Y, lane] * CELL


drive = driver(_begin, _ready, _observe, _act, _finish)
TRIALS = Simulator(drive, Robots.of)
