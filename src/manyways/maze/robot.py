"""The robot's rules: what it senses and how it moves. Lengths are in cells, angles in degrees."""

import math
from typing import NamedTuple

import numpy as np

from manyways.base.errors import InputError
from manyways.base.settings import Settings, setting
from manyways.lanes.elementary import clamp, direction, turned
from manyways.lanes.jit import inlined
from manyways.lanes.operations import Lanes, fma, minimum, where
from manyways.lanes.rows import load, store
from manyways.maze.grid import CELL, MAX_RANGE
from manyways.maze.grid import clearance as grid_clearance
from manyways.maze.grid import ranges as grid_ranges
from manyways.maze.segments import clearance as segment_clearance
from manyways.maze.segments import ranges as segment_ranges

INPUTS = (
    *(f"range {angle}" for angle in (-180, -90, -45, 0, 45, 90)),
    *(f"goal {side}" for side in ("ahead", "right", "behind", "left")),
)
OUTPUTS = ("turn", "speed")
# The rows of a robot's state.
X, Y, HEADING, GOAL_X, GOAL_Y, COS, SIN, SPEED, TURN = range(9)
STATE = 9
SPEED_ALLOWANCE = 1.01  # rounding can make a step a little longer than the top speed


class Body(NamedTuple):
    """A Robot as kernels read it."""

    radius: float
    sight: float
    max_speed: float  # cells a step
    max_turn: float
    goal_radius: float


class Robot(Settings):
    """The disc that a network drives. `changed({...})` gives an edited copy."""

    radius: float = setting(8.0, "The robot's radius, in units; a cell has 32.", 1, 15)
    sight: float = setting(100.0, "The range of its rangefinders.", 1, MAX_RANGE)
    max_speed: float = setting(3.0, "Its top speed, in units a step.", 0.5, 8)
    max_turn: float = setting(3.0, "Its top turn rate, in degrees a step.", 0, 180)
    goal_radius: float = setting(5.0, "How near its center must come to the goal.", 0.1, 1000)

    def check(self) -> None:
        # Otherwise it could touch a wall that its cell's table lacks, or jump over one.
        if self.radius + self.max_speed > CELL / 2 or self.max_speed > self.radius:
            raise InputError(
                f"max_speed must be at most the radius, and their sum at most {CELL // 2}"
            )

    @property
    def body(self) -> Body:
        return Body(
            self.radius / CELL,
            self.sight / CELL,
            self.max_speed / CELL,
            self.max_turn,
            self.goal_radius / CELL,
        )


@inlined
def face(state: np.ndarray, heading: Lanes) -> None:
    cos, sin = direction(heading)
    store(state, HEADING, heading)
    store(state, COS, cos)
    store(state, SIN, sin)


@inlined
def sense(
    state: np.ndarray,
    walls: np.ndarray,
    on_grid: bool,
    body: Body,
    awake: Lanes,
    inputs: np.ndarray,
) -> None:
    """Write the ten inputs, or zeros in a lane that is not yet awake."""
    x, y, cos, sin = load(state, X), load(state, Y), load(state, COS), load(state, SIN)
    plus, minus = (cos + sin) * math.sqrt(0.5), (cos - sin) * math.sqrt(0.5)
    if on_grid:
        front, back = grid_ranges(walls, x, y, cos, sin)
        right, left = grid_ranges(walls, x, y, -sin, cos)
        front_left, _ = grid_ranges(walls, x, y, plus, -minus)
        front_right, _ = grid_ranges(walls, x, y, minus, plus)
    else:
        front, back = segment_ranges(walls, x, y, cos, sin)
        right, left = segment_ranges(walls, x, y, -sin, cos)
        front_left, _ = segment_ranges(walls, x, y, plus, -minus)
        front_right, _ = segment_ranges(walls, x, y, minus, plus)
    on, scale = where(awake, 1.0, 0.0), 1 / body.sight
    store(inputs, 0, minimum(back * scale, on))
    store(inputs, 1, minimum(left * scale, on))
    store(inputs, 2, minimum(front_left * scale, on))
    store(inputs, 3, minimum(front * scale, on))
    store(inputs, 4, minimum(front_right * scale, on))
    store(inputs, 5, minimum(right * scale, on))

    # The goal's quadrant, from its side of each diagonal.
    dx, dy = load(state, GOAL_X) - x, load(state, GOAL_Y) - y
    to_left, to_right = dx * plus - dy * minus, dx * minus + dy * plus
    store(inputs, 6, where((to_left > 0.0) & (to_right >= 0.0), on, 0.0))
    store(inputs, 7, where((to_left <= 0.0) & (to_right > 0.0), on, 0.0))
    store(inputs, 8, where((to_left < 0.0) & (to_right <= 0.0), on, 0.0))
    store(inputs, 9, where((to_left >= 0.0) & (to_right < 0.0), on, 0.0))


@inlined
def move(
    state: np.ndarray, walls: np.ndarray, on_grid: bool, body: Body, turn: Lanes, speed: Lanes
) -> None:
    """Act on the network's two outputs."""
    turn = clamp(load(state, TURN) + (turn - 0.5), body.max_turn)
    speed = clamp(fma(speed - 0.5, 1 / CELL, load(state, SPEED)), body.max_speed)
    x, y = load(state, X), load(state, Y)
    to_x, to_y = fma(load(state, COS), speed, x), fma(load(state, SIN), speed, y)
    room = (
        grid_clearance(walls, x, y, to_x, to_y) if on_grid else segment_clearance(walls, to_x, to_y)
    )
    blocked = room < body.radius * body.radius
    store(state, X, where(blocked, x, to_x))
    store(state, Y, where(blocked, y, to_y))
    store(state, TURN, turn)
    store(state, SPEED, speed)
    face(state, turned(load(state, HEADING), turn))


@inlined
def goal_square(state: np.ndarray) -> Lanes:
    """The squared distance to the goal."""
    dx, dy = load(state, GOAL_X) - load(state, X), load(state, GOAL_Y) - load(state, Y)
    return fma(dx, dx, dy * dy)
