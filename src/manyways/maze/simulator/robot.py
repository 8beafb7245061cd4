"""The robot's rules: what it senses and how it moves. Lengths are in cells, angles in degrees."""

import math
from numbers import Real
from typing import Any, NamedTuple

import numpy as np
from pydantic import field_validator

from manyways.base.errors import InputError
from manyways.base.settings import Settings, setting
from manyways.lanes.elementary import clamp, direction, turned
from manyways.lanes.jit import inlined
from manyways.lanes.operations import Lanes, fma, minimum, where
from manyways.lanes.rows import load, store
from manyways.maze.simulator.free_walls import clearance as segment_clearance
from manyways.maze.simulator.free_walls import ranges as segment_ranges
from manyways.maze.simulator.grid_walls import CELL, MAX_RANGE
from manyways.maze.simulator.grid_walls import clearance as grid_clearance
from manyways.maze.simulator.grid_walls import ranges as grid_ranges

_PAPERS_ANGLES = (-180.0, -90.0, -45.0, 0.0, 45.0, 90.0)
_MOST_RANGEFINDERS = 32
_QUARTERS = ("ahead", "right", "behind", "left")
OUTPUTS = ("turn", "speed")
# The rows of a robot's state.
X, Y, HEADING, GOAL_X, GOAL_Y, COS, SIN, SPEED, TURN = range(9)
STATE = 9
SPEED_ALLOWANCE = 1.01  # rounding can make a step a little longer than the top speed


class Rays(NamedTuple):
    """Padded to one length, so that one kernel serves any number of rangefinders."""

    used: int
    angles: tuple[float, ...]


class Body(NamedTuple):
    """A Robot as kernels read it."""

    radius: float
    sight: float
    max_speed: float  # cells a step
    max_turn: float
    goal_radius: float
    rays: Rays | None  # None for the paper's six, which share much of their work


class Robot(Settings):
    """The disc that a network drives. `changed({...})` gives an edited copy."""

    radius: float = setting(8.0, "The robot's radius, in units; a cell has 32.", 1, 15)
    rangefinders: tuple[float, ...] = setting(
        _PAPERS_ANGLES, "The angle of each rangefinder, in degrees; 0 is ahead and 90 to the right."
    )
    sight: float = setting(100.0, "The range of its rangefinders.", 1, MAX_RANGE)
    max_speed: float = setting(3.0, "Its top speed, in units a step.", 0.5, 8)
    max_turn: float = setting(3.0, "Its top turn rate, in degrees a step.", 0, 180)
    goal_radius: float = setting(5.0, "How near its center must come to the goal.", 0.1, 1000)

    @field_validator("rangefinders", mode="before")
    @classmethod
    def _angles(cls, given: Any) -> Any:
        """A bare number is refused, since it may mean a count or an angle."""
        angles = given.tolist() if isinstance(given, np.ndarray) else given
        if not (
            isinstance(angles, list | tuple | range)
            and len(angles) <= _MOST_RANGEFINDERS
            and all(isinstance(angle, Real) and abs(float(angle)) <= 180 for angle in angles)
        ):
            raise ValueError(
                f"give a list of up to {_MOST_RANGEFINDERS} angles from -180 to 180, such as"
                " [-90, 0, 90]"
            )
        return angles

    def check(self) -> None:
        # Otherwise it could touch a wall that its cell's table lacks, or jump over one.
        if self.radius + self.max_speed > CELL / 2 or self.max_speed > self.radius:
            raise InputError(
                f"max_speed must be at most the radius, and their sum at most {CELL // 2}"
            )

    @property
    def inputs(self) -> tuple[str, ...]:
        """The names of its network's inputs: the ranges, then the goal's quarters."""
        return (
            *(f"range {angle:g}" for angle in self.rangefinders),
            *(f"goal {side}" for side in _QUARTERS),
        )

    @property
    def input_count(self) -> int:
        return len(self.rangefinders) + len(_QUARTERS)

    @property
    def body(self) -> Body:
        angles = self.rangefinders
        padded = angles + (0.0,) * (_MOST_RANGEFINDERS - len(angles))
        return Body(
            self.radius / CELL,
            self.sight / CELL,
            self.max_speed / CELL,
            self.max_turn,
            self.goal_radius / CELL,
            None if angles == _PAPERS_ANGLES else Rays(len(angles), padded),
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
    rays: Rays | None,
    awake: Lanes,
    inputs: np.ndarray,
) -> None:
    """Write the inputs, or zeros in a lane that is not yet awake.

    `rays` are the body's. As an argument of their own, they leave one branch to compile.
    """
    x, y, cos, sin = load(state, X), load(state, Y), load(state, COS), load(state, SIN)
    plus, minus = (cos + sin) * math.sqrt(0.5), (cos - sin) * math.sqrt(0.5)
    on, scale = where(awake, 1.0, 0.0), 1 / body.sight
    if rays is None:
        if on_grid:  # one test for all four lets them share what does not depend on the direction
            front, back = grid_ranges(walls, x, y, cos, sin)
            right, left = grid_ranges(walls, x, y, -sin, cos)
            front_left, _ = grid_ranges(walls, x, y, plus, -minus)
            front_right, _ = grid_ranges(walls, x, y, minus, plus)
        else:
            front, back = segment_ranges(walls, x, y, cos, sin)
            right, left = segment_ranges(walls, x, y, -sin, cos)
            front_left, _ = segment_ranges(walls, x, y, plus, -minus)
            front_right, _ = segment_ranges(walls, x, y, minus, plus)
        store(inputs, 0, minimum(back * scale, on))
        store(inputs, 1, minimum(left * scale, on))
        store(inputs, 2, minimum(front_left * scale, on))
        store(inputs, 3, minimum(front * scale, on))
        store(inputs, 4, minimum(front_right * scale, on))
        store(inputs, 5, minimum(right * scale, on))
        used = len(_PAPERS_ANGLES)
    else:
        used = rays.used
        for ray in range(used):
            dx, dy = direction(turned(load(state, HEADING), rays.angles[ray]))
            seen, _ = (
                grid_ranges(walls, x, y, dx, dy) if on_grid else segment_ranges(walls, x, y, dx, dy)
            )
            store(inputs, ray, minimum(seen * scale, on))

    # The goal's quadrant, from its side of each diagonal.
    dx, dy = load(state, GOAL_X) - x, load(state, GOAL_Y) - y
    to_left, to_right = dx * plus - dy * minus, dx * minus + dy * plus
    store(inputs, used, where((to_left > 0.0) & (to_right >= 0.0), on, 0.0))
    store(inputs, used + 1, where((to_left <= 0.0) & (to_right > 0.0), on, 0.0))
    store(inputs, used + 2, where((to_left < 0.0) & (to_right <= 0.0), on, 0.0))
    store(inputs, used + 3, where((to_left >= 0.0) & (to_right < 0.0), on, 0.0))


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
