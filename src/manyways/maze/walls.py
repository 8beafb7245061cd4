"""One form for equal walls, however they were given, so that their trials round alike.

A trial is chaotic: the last bit of one distance can decide it. So kernels never see walls as they
were typed, but merged, sorted and pointing one way, or as a grid if that is what they are.
"""

import numpy as np

from manyways.maze.simulator.grid_walls import CELL, MAX_SIDE

MAX_WALLS = 10_000
# Pieces that lie this near to one line are on it: a slanted wall cannot be cut exactly.
_SAME_ANGLE, _SAME_PLACE = 1e-9, 1e-6
# Angles wrap at right angles to this direction, where no drawn wall is likely to lie.
_ASKEW = np.exp(1j)


def merged(segments: np.ndarray) -> np.ndarray:
    """A row of x1, y1, x2, y2 for each unbroken straight wall, and for each post on its own."""
    ends = np.unique(segments + 0.0, axis=0).view(complex)  # the sum turns -0 into 0
    is_post = abs(ends[:, 1] - ends[:, 0]) <= _SAME_PLACE
    walls, posts = _joined(ends[~is_post]).view(float), ends[is_post].view(float)
    if len(walls) and len(walls) * len(posts) <= MAX_WALLS**2:  # past it, the maze is refused
        posts = posts[[gaps(walls, post[:2]).min() > _SAME_PLACE for post in posts]]
    return np.unique(np.concatenate([walls, posts]), axis=0)


def _joined(ends: np.ndarray) -> np.ndarray:
    """Join the pieces that touch on one line. Each is a row of two complex ends."""
    backward = ((ends[:, 1] - ends[:, 0]) / _ASKEW).real < 0
    ends = np.where(backward[:, None], ends[:, ::-1], ends)
    spans = ends[:, 1] - ends[:, 0]
    along = ends * abs(spans)[:, None] / spans[:, None]  # turned, so that each piece is level
    lines = _groups(np.zeros(len(ends), int), np.angle(spans / _ASKEW), _SAME_ANGLE)
    lines = _groups(lines, along[:, 0].imag, _SAME_PLACE)
    # Walk along each line, counting the pieces that have begun and not ended.
    order = np.lexsort(((along.real - (_SAME_PLACE, 0)).ravel(), lines.repeat(2)))
    begins = order % 2 == 0
    depth, points = np.where(begins, 1, -1).cumsum(), ends.ravel()[order]
    return np.column_stack([points[begins & (depth == 1)], points[depth == 0]])


def _groups(outer: np.ndarray, values: np.ndarray, tolerance: float) -> np.ndarray:
    """Split each outer group where its values leave a gap. Returns each item's new group."""
    order, groups = np.lexsort((values, outer)), np.zeros(len(values), int)
    splits = (np.diff(outer[order]) > 0) | (np.diff(values[order]) > tolerance)
    groups[order[1:]] = splits.cumsum()
    return groups


def as_grid(walls: np.ndarray, start: tuple[float, float]) -> np.ndarray | None:
    """Merged walls as `grid_walls.wall_table` takes them, if they close a grid round the start.

    A grid that is not square lies in the top left corner of one that is.
    """
    cells = (walls // CELL).astype(int)
    width, height, side = cells[:, ::2].max(), cells[:, 1::2].max(), cells.max()
    if (
        (walls % CELL).any()
        or cells.min() < 0
        or side > MAX_SIDE
        or not (0 < start[0] < width * CELL and 0 < start[1] < height * CELL)
        or ((cells[:, :2] == cells[:, 2:]).sum(axis=1) != 1).any()  # slanted, or a post
    ):
        return None
    grid = np.zeros((2, side + 1, side), bool)
    for x1, y1, x2, y2 in cells.tolist():
        grid[(0, x1, slice(y1, y2)) if x1 == x2 else (1, y1, slice(x1, x2))] = True
    closed = grid[0, [0, width], :height].all() and grid[1, [0, height], :width].all()
    return grid if closed else None


def gaps(segments: np.ndarray, point: np.ndarray | tuple[float, float]) -> np.ndarray:
    """The distance from a point to each wall."""
    offsets, spans = point - segments[:, :2], segments[:, 2:] - segments[:, :2]
    shares = (offsets * spans).sum(1) / np.maximum((spans**2).sum(1), 1e-12)
    return np.hypot(*(offsets - shares.clip(0, 1)[:, None] * spans).T)
