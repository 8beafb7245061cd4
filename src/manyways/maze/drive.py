"""The kernel that runs trials side by side, refilling each lane as its trial ends."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from manyways.lanes.jit import inlined, lean_kernel
from manyways.lanes.operations import fma, to_float, to_int
from manyways.lanes.rows import bitmask, load, lowest_lane, rows, store, width
from manyways.lanes.threads import take
from manyways.maze.grid import CELL, WORDS
from manyways.maze.robot import (
    COS,
    HEADING,
    INPUTS,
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
from manyways.neat.packed import Packed
from manyways.worlds.simulation import Simulator
from manyways.worlds.team import Team, activate_team, put_in_lane, regroup

# The rows of a lane's counters.
AGE, BUDGET, SIDE, TABLE, PLACE, JOB = range(6)
_TURN, _SPEED = len(INPUTS), len(INPUTS) + 2  # the slots of the outputs
_NOWHERE = -1


class Courses(NamedTuple):
    """Mazes of one kind of wall, as the kernel reads them."""

    tables: np.ndarray
    starts: np.ndarray
    poses: np.ndarray  # a row a maze: the first rows of the robot's state
    sides: np.ndarray
    budgets: np.ndarray


class Results(NamedTuple):
    """A row a job. Leave `ends` and `paths` empty if they are not needed."""

    steps: np.ndarray
    ends: np.ndarray
    paths: np.ndarray


class Robots(NamedTuple):
    """One thread's scratch space."""

    state: np.ndarray
    walls: np.ndarray
    counters: np.ndarray

    @classmethod
    def of(
        cls, courses: Courses, constants: tuple[Body, bool], rows: Callable[..., Any] = rows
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
        count = courses.starts[maze + 1] - start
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


@lean_kernel
def drive(
    packed: Packed,
    courses: Courses,
    constants: tuple[Body, bool],
    jobs: np.ndarray,
    results: Results,
    team: Team,
    robots: Robots,
    queue: np.ndarray,
) -> None:
    """Run (network, maze) jobs until none is left. `constants` say also if walls are on a grid."""
    (body, on_grid), state, counters = constants, robots.state, robots.counters
    verdict_only = len(results.ends) == 0
    busy, free = 0, (1 << width(state)) - 1
    while True:
        changed = False
        while free:
            job = take(queue)
            if job < 0:
                break
            lane = lowest_lane(free)
            busy, free = busy | free & -free, free & free - 1
            counters[JOB, lane] = job
            place(robots, courses, on_grid, lane, jobs[job, 1])
            changed |= put_in_lane(team, packed, lane, jobs[job, 0])
        if not busy:
            return
        if changed:
            regroup(team, packed)
        face(state, load(state, HEADING))

        free = arrived = 0
        while not free:
            age = load(counters, AGE)
            if on_grid:
                look_up_cells(robots, courses, busy)
            sense(state, robots.walls, on_grid, body, age > 0, team.values)
            activate_team(team, packed)
            turn, speed = load(team.values, _TURN), load(team.values, _SPEED)
            move(state, robots.walls, on_grid, body, turn, speed)
            store(counters, AGE, age + 1)
            if len(results.paths):
                _record(robots, results.paths, busy)

            left, square = load(counters, BUDGET) - age - 1, goal_square(state)
            arrived = bitmask(square < body.goal_radius * body.goal_radius)
            free = arrived | bitmask(left <= 0)
            if verdict_only:
                reach = fma(to_float(left), body.max_speed * SPEED_ALLOWANCE, body.goal_radius)
                free |= bitmask(square > reach * reach)
            free &= busy

        busy &= ~free
        ended = free
        while ended:
            lane = lowest_lane(ended)
            job = counters[JOB, lane]
            results.steps[job] = counters[AGE, lane] if arrived & ended & -ended else 0
            if not verdict_only:
                results.ends[job, 0] = state[X, lane] * CELL
                results.ends[job, 1] = state[Y, lane] * CELL
            ended &= ended - 1


TRIALS = Simulator(drive, Robots.of)
