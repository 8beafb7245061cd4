"""The radar: where the nearest rocks are and how they move, as seen from the ship."""

import numpy as np

from manyways.asteroids.game_state import (
    COS,
    POINT,
    ROCK,
    SHIP_VX,
    SHIP_VY,
    SHOT_REACH,
    SIN,
    VX,
    VY,
    GameState,
    X,
    Y,
    point,
)
from manyways.asteroids.rules import COARSE, ROCK_SENSES, SHIP_SENSES, Physics
from manyways.lanes.jit import inlined
from manyways.lanes.operations import (
    Lanes,
    dot_pairs,
    maximum,
    sqrt,
    subtract_pairs,
    to_float,
    to_int,
    unsigned_less,
    where,
)
from manyways.lanes.rows import load, store

HALF_CLOSE = 0.1  # the distance at which closeness is one half
_OWN, _EACH = len(SHIP_SENSES), len(ROCK_SENSES)


@inlined
def radar(state: GameState, physics: Physics, end: int, inputs: np.ndarray) -> None:
    """Write the first rows of `inputs`, in the order of `Rules.inputs`."""
    cos, sin = load(state.motion, COS), load(state.motion, SIN)
    ship_vx, ship_vy = load(state.motion, SHIP_VX), load(state.motion, SHIP_VY)
    forward, sideways = _along(ship_vx, ship_vy, cos, sin)
    store(inputs, 0, forward / physics.max_speed)
    store(inputs, 1, sideways / physics.max_speed)

    x, y = load(state.counts, X), load(state.counts, Y)
    ship = _ahead(x, y, to_int(ship_vx), to_int(ship_vy), physics)
    square, rock = x & 0, x | -1
    for row in range(_OWN, _OWN + _EACH * physics.radar, _EACH):
        square, rock, place, vx, vy = _next_nearest(state, physics, end, ship, square, rock)
        # With no rock left the offset is 0, and so is all that follows from it.
        offset = where(rock >= 0, subtract_pairs(place, point(x, y)), 0)
        dx, dy = to_float(offset << 16 >> 16), to_float(offset >> 16)
        distance = maximum(sqrt(dx * dx + dy * dy), 1.0)
        dx, dy = dx / distance, dy / distance
        ahead, right = _along(dx, dy, cos, sin)
        radial, tangential = _along(to_float(vx) - ship_vx, to_float(vy) - ship_vy, dx, dy)
        closeness = HALF_CLOSE * COARSE / (HALF_CLOSE * COARSE + distance)
        store(inputs, row, ahead)
        store(inputs, row + 1, right)
        store(inputs, row + 2, where(rock >= 0, closeness, 0.0))
        store(inputs, row + 3, radial / physics.max_speed)
        store(inputs, row + 4, tangential / physics.max_speed)


@inlined
def _along(x: Lanes, y: Lanes, cos: Lanes, sin: Lanes) -> tuple[Lanes, Lanes]:
    """A vector's parts in a direction, and to the right of it."""
    return x * cos + y * sin, y * cos - x * sin


@inlined
def _ahead(x: Lanes, y: Lanes, vx: Lanes, vy: Lanes, physics: Physics) -> Lanes:
    return point(x + vx * physics.foresight, y + vy * physics.foresight)


@inlined
def _next_nearest(
    state: GameState, physics: Physics, end: int, ship: Lanes, last_square: Lanes, last: Lanes
) -> tuple[Lanes, Lanes, Lanes, Lanes, Lanes]:
    """The rock that comes after `last`, by its foreseen distance from `ship` and then by row.

    Gives that distance squared, its first row, its point and its velocity. If no rock is left, the
    row is -1.
    """
    rocks = state.rocks
    least = found = ship | -1
    place = found_vx = found_vy = ship & 0
    for at in range(0, end, ROCK):
        vx, vy = load(rocks, at + VX), load(rocks, at + VY)
        gap = subtract_pairs(
            _ahead(load(rocks, at + X), load(rocks, at + Y), vx, vy, physics), ship
        )
        square = dot_pairs(gap, gap)
        listed = unsigned_less(square, where(last < at, last_square, last_square + 1))
        nearer = unsigned_less(square, least) & ~listed & (load(rocks, at + SHOT_REACH) > 0)
        least, found = where(nearer, square, least), where(nearer, at, found)
        place = where(nearer, load(rocks, at + POINT), place)
        found_vx, found_vy = where(nearer, vx, found_vx), where(nearer, vy, found_vy)
    return least, found, place, found_vx, found_vy


def random_readings(rng: np.random.Generator, count: int, rocks: int) -> np.ndarray:
    """(count, inputs): any bearing and closeness, and speeds of up to the ship's top one."""
    readings = rng.uniform(-1, 1, (count, _OWN + _EACH * rocks))
    ahead, right, closeness = (readings[:, _OWN + sense :: _EACH] for sense in range(3))
    ahead[:], right[:] = np.cos(np.pi * ahead), np.sin(np.pi * ahead)
    closeness[:] = abs(closeness)
    return readings
