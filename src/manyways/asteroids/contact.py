"""Which rock a shot or the ship meets. `reach` is the rocks' row of squared distances to use."""

from manyways.asteroids.game_state import AGE, BORN, POINT, ROCK, VX, VY, GameState, X, Y
from manyways.asteroids.rules import COARSE, FIELD
from manyways.lanes.jit import inlined
from manyways.lanes.operations import (
    Lanes,
    dot_pairs,
    maximum,
    minimum,
    sqrt,
    subtract_pairs,
    to_float,
    unsigned_less,
    where,
)
from manyways.lanes.rows import load

_TO_COARSE = COARSE / FIELD


@inlined
def within(rock: Lanes, place: Lanes, square: Lanes) -> Lanes:
    offset = subtract_pairs(rock, place)
    return unsigned_less(dot_pairs(offset, offset), square)


@inlined
def touched(state: GameState, end: int, place: Lanes, reach: int) -> Lanes:
    """The first row of the last rock within reach of a place, or -1."""
    found = place | -1
    for at in range(0, end, ROCK):
        near = within(load(state.rocks, at + POINT), place, load(state.rocks, at + reach))
        found = where(near, at, found)
    return found


@inlined
def crossed(
    state: GameState, end: int, x: Lanes, y: Lanes, vx: Lanes, vy: Lanes, moved: Lanes, reach: int
) -> Lanes:
    """Like `touched`, for the rock met first on the way that led to (x, y) in this step.

    A shot that has not `moved`, or a rock born in this step, has no way behind it.
    """
    rocks, found, longest_ago = state.rocks, x | -1, to_float(x & 0)
    for at in range(0, end, ROCK):
        # The rock as seen from the mover: where it is, and how far it came.
        dx = to_float(load(rocks, at + X) - x) * _TO_COARSE
        dy = to_float(load(rocks, at + Y) - y) * _TO_COARSE
        span = where(moved & (load(rocks, at + BORN) != load(state.counts, AGE)), 1.0, 0.0)
        way_x = to_float(load(rocks, at + VX) - vx) * _TO_COARSE
        way_y = to_float(load(rocks, at + VY) - vy) * _TO_COARSE
        square = maximum(way_x * way_x + way_y * way_y, 1e-12)  # less than any motion

        # Times are in steps ago. On an endless line it is within reach for `half` around `nearest`.
        nearest = (dx * way_x + dy * way_y) / square
        miss_x, miss_y = dx - nearest * way_x, dy - nearest * way_y
        room = to_float(load(rocks, at + reach)) - (miss_x * miss_x + miss_y * miss_y)
        half = sqrt(maximum(room, 0.0) / square)
        entered = minimum(nearest + half, span)
        first = (room > 0.0) & (nearest - half < span) & (entered >= longest_ago)
        found, longest_ago = where(first, at, found), where(first, entered, longest_ago)
    return found
