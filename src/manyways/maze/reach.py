"""A lower bound on the way from a start to a goal, for telling at once that no robot can make it.

The way is searched on a lattice of points. Every rounding favors the robot, so a goal that it can
reach is never ruled out; one that it just cannot may be let through.
"""

import math

import numpy as np

from manyways.lanes.jit import inlined, lean_kernel
from manyways.maze.simulator.robot import SPEED_ALLOWANCE, Robot

_MOST_POINTS = 2**22
_DIAGONAL = math.sqrt(2)
_DETOUR = 1.083  # the most that steps in eight directions lengthen a straight line
_BLOCKED = -1.0


def least_way(walls: np.ndarray, ends: np.ndarray, robot: Robot, fineness: float) -> float:
    """The least that a robot drives from `ends[0]` to arrive at `ends[1]`; infinite if it cannot.

    `fineness` is the lattice points to a robot's radius. A huge maze gets fewer.
    """
    # Only the end of a step must be clear of the walls, so its middle can come nearer.
    clearance = math.sqrt(robot.radius**2 - (robot.max_speed * SPEED_ALLOWANCE / 2) ** 2) - 0.01
    points = np.concatenate([walls.reshape(-1, 2), ends])
    size = np.ptp(points, axis=0) + 2 * robot.radius
    spacing = max(clearance / fineness, math.sqrt(size.prod() / _MOST_POINTS))
    corner = points.min(axis=0) - robot.radius - 2 * spacing  # there is room to go round it all
    lengths = np.full((size / spacing).astype(int) + 6, np.inf)
    lengths[[0, -1]] = lengths[:, [0, -1]] = _BLOCKED
    start, goal = (ends - corner) / spacing

    # From here on lengths are in spacings. All corners of a square that the robot enters stay open.
    placed = np.ascontiguousarray(walls - np.tile(corner, 2)) / spacing
    _block(lengths, placed, clearance / spacing - _DIAGONAL)
    queues = np.empty((2, lengths.size), np.int32)
    near = robot.goal_radius / spacing + 1
    way = _search(lengths, *start.round().astype(int), *goal, near, queues)
    return max((way / _DETOUR - _DIAGONAL) * spacing, math.dist(*ends) - robot.goal_radius)


@lean_kernel
def _block(lengths: np.ndarray, walls: np.ndarray, reach: float) -> None:
    """Mark the points that are nearer than `reach` to a wall."""
    for index in range(len(walls) if reach > 0 else 0):
        x1, y1 = walls[index, 0], walls[index, 1]
        dx, dy = walls[index, 2] - x1, walls[index, 3] - y1
        per_square = 1 / max(dx * dx + dy * dy, 1e-12)
        for x in range(int(min(x1, x1 + dx) - reach), int(max(x1, x1 + dx) + reach) + 1):
            # Only the part of the wall within reach of this column can be near its points.
            one = y1 + dy * (_share((x - reach - x1) / dx) if dx else 0.0)
            other = y1 + dy * (_share((x + reach - x1) / dx) if dx else 1.0)
            for y in range(int(min(one, other) - reach), int(max(one, other) + reach) + 1):
                share = _share(((x - x1) * dx + (y - y1) * dy) * per_square)
                if (x - x1 - share * dx) ** 2 + (y - y1 - share * dy) ** 2 < reach * reach:
                    lengths[x, y] = _BLOCKED


@inlined
def _share(value: float) -> float:
    return min(max(value, 0.0), 1.0)


@lean_kernel
def _search(
    lengths: np.ndarray,
    x: int,
    y: int,
    goal_x: float,
    goal_y: float,
    near: float,
    queues: np.ndarray,
) -> float:
    """Dijkstra's search from (x, y) to a point near the goal, over points that are not blocked.

    A step has one of two lengths, so a plain queue for each stays sorted and no heap is needed.
    """
    height = lengths.shape[1]
    lengths[x, y] = 0
    straight = straight_end = slanted = slanted_end = 0
    while (x - goal_x) ** 2 + (y - goal_y) ** 2 > near * near:
        for to_x in range(x - 1, x + 2):
            for to_y in range(y - 1, y + 2):
                if to_x == x or to_y == y:
                    if lengths[x, y] + 1 < lengths[to_x, to_y]:
                        lengths[to_x, to_y] = lengths[x, y] + 1
                        queues[0, straight_end] = to_x * height + to_y
                        straight_end += 1
                elif lengths[x, y] + _DIAGONAL < lengths[to_x, to_y]:
                    lengths[to_x, to_y] = lengths[x, y] + _DIAGONAL
                    queues[1, slanted_end] = to_x * height + to_y
                    slanted_end += 1
        one = lengths.flat[queues[0, straight]] if straight < straight_end else np.inf
        other = lengths.flat[queues[1, slanted]] if slanted < slanted_end else np.inf
        if one == other == np.inf:
            return np.inf
        x, y = divmod(queues[0, straight] if one <= other else queues[1, slanted], height)
        straight, slanted = straight + (one <= other), slanted + (one > other)
    return lengths[x, y]
