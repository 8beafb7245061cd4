"""Walls at any angle. Each lane holds its maze's walls, and every step tests them all."""

import numpy as np

from manyways.lanes.jit import inlined
from manyways.lanes.operations import Lanes, bits_as_float, fma, maximum, minimum, where
from manyways.lanes.rows import load
from manyways.maze.simulator.grid_walls import WORDS

_FAR = 1e9
_OVERLAP = 1e-6  # rounding must not open a crack where two walls meet


def wall_table(segments: np.ndarray) -> np.ndarray:
    """As many words a wall as a grid has a cell: one end, the way to the other, 1 / length^2."""
    start, span = segments[:, :2], segments[:, 2:] - segments[:, :2]
    per_square = 1 / np.maximum((span**2).sum(axis=1), 1e-12)
    return np.column_stack([start, span, per_square]).astype(np.float32).view(np.int32)


@inlined
def _wall(words: np.ndarray, at: int, x: Lanes, y: Lanes) -> tuple[Lanes, Lanes, Lanes, Lanes]:
    """A wall's first end as seen from (x, y), and the way to its other end."""
    return (
        bits_as_float(load(words, at)) - x,
        bits_as_float(load(words, at + 1)) - y,
        bits_as_float(load(words, at + 2)),
        bits_as_float(load(words, at + 3)),
    )


@inlined
def ranges(words: np.ndarray, x: Lanes, y: Lanes, dx: Lanes, dy: Lanes) -> tuple[Lanes, Lanes]:
    """The distance to a wall along (dx, dy) and the opposite way."""
    ahead = behind = maximum(x, _FAR)
    for at in range(0, len(words), WORDS):
        ax, ay, ex, ey = _wall(words, at, x, y)
        per = 1.0 / fma(dx, ey, -(dy * ex))
        distance, share = fma(ax, ey, -(ay * ex)) * per, fma(ax, dy, -(ay * dx)) * per
        met = abs(share - 0.5) <= 0.5 + _OVERLAP
        ahead = where(met & (distance >= 0.0), minimum(distance, ahead), ahead)
        behind = where(met & (distance < 0.0), minimum(-distance, behind), behind)
    return ahead, behind


@inlined
def clearance(words: np.ndarray, x: Lanes, y: Lanes) -> Lanes:
    """The squared distance to the nearest wall."""
    least = maximum(x, _FAR)
    for at in range(0, len(words), WORDS):
        ax, ay, ex, ey = _wall(words, at, x, y)
        share = -fma(ax, ex, ay * ey) * bits_as_float(load(words, at + 4))
        share = minimum(maximum(share, 0.0), 1.0)
        dx, dy = fma(share, ex, ax), fma(share, ey, ay)
        least = minimum(fma(dx, dx, dy * dy), least)
    return least
