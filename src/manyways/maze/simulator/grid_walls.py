"""Walls on grid lines, as a table that makes a step's cost independent of the maze's size.

A cell's entry holds all that a robot in it can see or touch. Lengths here are in cells.
"""

import numpy as np

from manyways.lanes.jit import inlined, kernel
from manyways.lanes.operations import (
    Lanes,
    floor,
    fma,
    maximum,
    minimum,
    rotate_left,
    to_int,
    where,
)
from manyways.lanes.rows import load

CELL = 32  # units
MAX_SIDE = 500  # cells
MAX_RANGE = 100  # units: a ray then crosses at most four grid lines an axis
EAST, WEST, SOUTH, NORTH, CORNERS = range(5)
WORDS = 5
# The walls in sight in one direction fit one word. Counting from its top bit, the k-th grid line
# has the robot's own row at _CENTER + k * _STRIDE, and _SPAN[k] rows to either side.
_CENTER, _STRIDE, _SPAN = 4, 8, (4, 3, 3, 1)


def wall_segments(walls: np.ndarray) -> np.ndarray:
    """Each unbroken run of wall as x1, y1, x2, y2, in units."""
    edges = np.diff(walls.astype(np.int8), prepend=0, append=0)
    (axis, line, first), last = np.nonzero(edges > 0), np.nonzero(edges < 0)[2]
    return CELL * np.where(axis, [first, line, last, line], [line, first, line, last]).T


@kernel
def wall_table(walls: np.ndarray) -> np.ndarray:
    """`walls[0, x, y]` is the wall west of cell (x, y), and `walls[1, y, x]` that north of it."""
    side = walls.shape[2]
    table = np.zeros((side * side, WORDS), np.int32)
    for axis in range(2):
        for line in range(side + 1):
            beside = 0  # a bit for each wall of this line within _CENTER rows; the top one is first
            for row in range(-_CENTER, side):
                ahead = row + _CENTER < side and walls[axis, line, row + _CENTER]
                beside = (beside << 1 | ahead) & 2 ** (2 * _CENTER + 1) - 1
                if row >= 0:
                    _enter_walls(table, side, axis, line, row, beside)
    return table


@inlined
def _enter_walls(table: np.ndarray, side: int, axis: int, line: int, row: int, beside: int) -> None:
    """Show a line across the x axis (0) or the y axis (1) to the cells of one row."""
    step, first = (side, row) if axis else (1, row * side)
    for k in range(4):
        in_sight = beside & (1 << 2 * _SPAN[k] + 1) - 1 << _CENTER - _SPAN[k]
        bits = in_sight << 32 >> 1 + 2 * _CENTER + k * _STRIDE
        if line - 1 - k >= 0:
            table[np.uint64(first + (line - 1 - k) * step), SOUTH if axis else EAST] |= bits
        if line + k < side:
            table[np.uint64(first + (line + k) * step), NORTH if axis else WEST] |= bits
    # Each corner of a cell has four bits, for the walls that leave it in each direction.
    for corner in range(4):
        east, south = corner >> 1, corner & 1
        across, onward = line - (south if axis else east), east if axis else south
        for end in range(2):
            arm, wall = (EAST if axis else SOUTH) + end, beside >> _CENTER + end - onward & 1
            if 0 <= across < side:
                table[np.uint64(first + across * step), CORNERS] |= wall << 31 - (4 * corner + arm)


@inlined
def _crossing(view: Lanes, gap: Lanes, offset: Lanes, slope: Lanes, per: Lanes) -> Lanes:
    """How far a ray goes before a wall on one axis's lines, the first of them `gap` away."""
    first, stride = fma(gap, slope, offset), slope + _STRIDE
    lines = where(rotate_left(view, to_int(fma(stride, 3.0, first))) < 0, 3.0, 4.0)
    lines = where(rotate_left(view, to_int(fma(stride, 2.0, first))) < 0, 2.0, lines)
    lines = where(rotate_left(view, to_int(stride + first)) < 0, 1.0, lines)
    lines = where(rotate_left(view, to_int(first)) < 0, 0.0, lines)
    return (gap + lines) * per


@inlined
def _crossings(
    words: np.ndarray, forward: int, own: Lanes, other: Lanes, across: Lanes, along: Lanes
) -> tuple[Lanes, Lanes]:
    per = 1.0 / maximum(abs(across), 1e-6)
    slope, offset, rising = along * per, other + _CENTER, across > 0.0
    high, low, rest = load(words, forward), load(words, forward + 1), 1.0 - own
    return (
        _crossing(where(rising, high, low), where(rising, rest, own), offset, slope, per),
        _crossing(where(rising, low, high), where(rising, own, rest), offset, -slope, per),
    )


@inlined
def ranges(words: np.ndarray, x: Lanes, y: Lanes, dx: Lanes, dy: Lanes) -> tuple[Lanes, Lanes]:
    """The distance to a wall along (dx, dy) and the opposite way; right up to MAX_RANGE."""
    fx, fy = x - floor(x), y - floor(y)
    ahead_x, behind_x = _crossings(words, EAST, fx, fy, dx, dy)
    ahead_y, behind_y = _crossings(words, SOUTH, fy, fx, dy, dx)
    return minimum(ahead_x, ahead_y), minimum(behind_x, behind_y)


@inlined
def clearance(words: np.ndarray, x: Lanes, y: Lanes, to_x: Lanes, to_y: Lanes) -> Lanes:
    """The squared distance from (to_x, to_y) to the walls at the corner nearest to (x, y).

    Every other wall is at least half a cell from (x, y).
    """
    left, top = floor(x), floor(y)
    east, south = x - left > 0.5, y - top > 0.5
    arms = load(words, CORNERS) << (where(east, 8, 0) | where(south, 4, 0))
    dx, dy = to_x - where(east, left + 1.0, left), to_y - where(south, top + 1.0, top)
    beside_x = arms << where(dx > 0.0, EAST, WEST) < 0
    beside_y = arms << where(dy > 0.0, SOUTH, NORTH) < 0
    square = where(beside_x, 0.0, dx * dx) + dy * dy
    square = where(beside_y, minimum(square, dx * dx), square)
    return where(arms >> 28 != 0, square, 1.0)
