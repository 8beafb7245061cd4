"""Decode an expanding maze: a route through waypoints, with dead ends filling the rest.

A waypoint is a row (x, y, whether it is reached horizontally). Every room hangs by one door on
the route or on a room that does, so the maze is a tree and the route its only way to the goal.
"""

import numpy as np

from manyways.lanes.jit import inlined, kernel
from manyways.maze.genomes.rooms import divide

ROOM_SIDE = 5
_FREE, _ROUTE = -1, -2


@kernel
def trace_route(waypoints: np.ndarray, side: int) -> np.ndarray:
    """The cells from start to goal; none if a waypoint is not valid."""
    route, visited = np.zeros((side * side, 2), np.int64), np.zeros((side, side), np.bool_)
    visited[0, 0] = True
    length, far_x, far_y, horizontal = 1, 0, 0, True
    for index in range(len(waypoints) + 1):
        at_x, at_y = route[length - 1, 0], route[length - 1, 1]
        x = y = side - 1
        if index < len(waypoints):
            x, y, horizontal = waypoints[index, 0], waypoints[index, 1], waypoints[index, 2] != 0
            beyond = (x >= far_x + 2 and y != at_y) or (y >= far_y + 2 and x != at_x)
            if min(x, y) < 0 or max(x, y) > side - 2 or x + y == 0 or (index and not beyond):
                return route[:0]
        # A leg that would double back first gets clear of the earlier waypoints.
        if horizontal and y < at_y:
            length = _run(route, visited, length, 0, far_x + 2)
        elif not horizontal and x < at_x:
            length = _run(route, visited, length, 1, far_y + 2)
        first = 1 if horizontal else 0
        target = (x, y)
        if length and _turns_back(route, visited, length, first, target[first]):
            length = _run(route, visited, length, 1 - first, route[length - 1, 1 - first] + 1)
        length = _run(route, visited, length, first, target[first])
        length = _run(route, visited, length, 1 - first, target[1 - first])
        if not length:
            return route[:0]
        far_x, far_y = max(far_x, x), max(far_y, y)
    return route[:length].copy()


@inlined
def _next(route: np.ndarray, length: int, axis: int, target: int) -> tuple[int, int]:
    step = 1 if target > route[length - 1, axis] else -1
    return route[length - 1, 0] + step * (1 - axis), route[length - 1, 1] + step * axis


@inlined
def _turns_back(
    route: np.ndarray, visited: np.ndarray, length: int, axis: int, target: int
) -> bool:
    x, y = _next(route, length, axis, target)
    return route[length - 1, axis] != target and visited[x, y]


@inlined
def _run(route: np.ndarray, visited: np.ndarray, length: int, axis: int, target: int) -> int:
    """Extend the route along an axis. Returns its new length, or 0 if it met itself or an edge."""
    while length and route[length - 1, axis] != target:
        x, y = _next(route, length, axis, target)
        if max(x, y) >= len(visited) or visited[x, y]:
            return 0
        route[length, 0], route[length, 1], visited[x, y] = x, y, True
        length += 1
    return length


@kernel
def build_walls(route: np.ndarray, genes: np.ndarray, side: int) -> tuple[np.ndarray, int]:
    """The walls, and how many times a gene was read."""
    walls, owner = np.ones((2, side + 1, side), np.bool_), np.full((side, side), _FREE)
    for index in range(len(route)):
        owner[route[index, 0], route[index, 1]] = _ROUTE
        if index:
            _open(walls, route[index - 1, 0], route[index - 1, 1], route[index, 0], route[index, 1])
    rooms, queue = np.empty((side * side, 4), np.int64), np.empty((2 * ROOM_SIDE**2, 4), np.int64)
    count = reads = 0
    for y in range(side):
        for x in range(side):
            if owner[x, y] == _FREE:
                room = _claim_room(walls, owner, x, y, count)
                rooms[count, 0], rooms[count, 1], rooms[count, 2], rooms[count, 3] = room
                reads += divide(walls, room, genes, reads, ROOM_SIDE**2, True, queue)[0]
                count += 1
    _open_doors(walls, owner, route, rooms, np.empty((side * side, 2), np.int64))
    return walls, reads


@inlined
def _open(walls: np.ndarray, x: int, y: int, other_x: int, other_y: int) -> None:
    if x != other_x:
        walls[0, max(x, other_x), y] = False
    else:
        walls[1, max(y, other_y), x] = False


@inlined
def _claim_room(
    walls: np.ndarray, owner: np.ndarray, left: int, top: int, number: int
) -> tuple[int, int, int, int]:
    """Take the widest and then the deepest free rectangle, and clear the walls inside it."""
    width, height = 1, min(ROOM_SIDE, len(owner) - top)
    while width < ROOM_SIDE and left + width < len(owner) and owner[left + width, top] == _FREE:
        width += 1
    for x in range(left, left + width):
        for y in range(top, top + height):
            if owner[x, y] != _FREE:
                height = min(height, y - top)
    for x in range(left, left + width):
        for y in range(top, top + height):
            owner[x, y], walls[0, x, y], walls[1, y, x] = number, x == left, y == top
    return left, top, width, height


@inlined
def _open_doors(
    walls: np.ndarray, owner: np.ndarray, route: np.ndarray, rooms: np.ndarray, reached: np.ndarray
) -> None:
    """Spread out from the route; a room's door is where it is first met."""
    for index in range(len(route)):
        reached[index, 0], reached[index, 1] = route[index, 0], route[index, 1]
    count = len(route)
    for index in range(len(reached)):
        x, y = reached[index, 0], reached[index, 1]
        for to_x, to_y in ((x + 1, y), (x, y + 1), (x - 1, y), (x, y - 1)):
            if min(to_x, to_y) >= 0 and max(to_x, to_y) < len(owner) and owner[to_x, to_y] >= 0:
                _open(walls, x, y, to_x, to_y)
                room = rooms[owner[to_x, to_y]]
                for inner_x in range(room[0], room[0] + room[2]):
                    for inner_y in range(room[1], room[1] + room[3]):
                        reached[count, 0], reached[count, 1] = inner_x, inner_y
                        owner[inner_x, inner_y] = _ROUTE
                        count += 1
