"""Decode wall genes by breadth-first recursive division.

A gene is a row (wall position, passage position, horizontal). A room is (x, y, width, height).
"""

import numpy as np

from manyways.lanes.jit import inlined, kernel


@kernel
def decode(genes: np.ndarray, side: int) -> tuple[np.ndarray, int, bool]:
    """The walls, how many genes found a room, and whether no room is left."""
    walls = np.zeros((2, side + 1, side), np.bool_)
    for axis in range(2):
        for along in range(side):
            walls[axis, 0, along] = walls[axis, side, along] = True
    queue = np.empty((2 * len(genes) + 1, 4), np.int64)
    used, full = divide(walls, (0, 0, side, side), genes, 0, len(genes), False, queue)
    return walls, used, full


@inlined
def divide(
    walls: np.ndarray,
    room: tuple[int, int, int, int],
    genes: np.ndarray,
    cursor: int,
    most: int,
    own_direction: bool,
    queue: np.ndarray,
) -> tuple[int, bool]:
    """Draw up to `most` walls, reading the genes in a circle from `cursor`.

    A wall cuts the longer side of its room, unless that is square or `own_direction` is set.
    """
    used, end = 0, _enqueue(queue, 0, room)
    while used < min(most, end):
        x, y, width, height = queue[used, 0], queue[used, 1], queue[used, 2], queue[used, 3]
        gene = genes[(cursor + used) % len(genes)]
        horizontal = gene[2] != 0 if own_direction or width == height else height > width
        across, along = (height, width) if horizontal else (width, height)
        depth, passage = int((across - 2) * gene[0]) + 1, min(along - 1, int(along * gene[1]))
        line, first = (y + depth, x) if horizontal else (x + depth, y)
        for cell in range(along):
            walls[int(horizontal), line, first + cell] = cell != passage
        if horizontal:
            end = _enqueue(queue, end, (x, y, width, depth))
            end = _enqueue(queue, end, (x, y + depth, width, height - depth))
        else:
            end = _enqueue(queue, end, (x, y, depth, height))
            end = _enqueue(queue, end, (x + depth, y, width - depth, height))
        used += 1
    return used, used == end


@inlined
def _enqueue(queue: np.ndarray, end: int, room: tuple[int, int, int, int]) -> int:
    if room[2] < 2 or room[3] < 2:
        return end
    queue[end, 0], queue[end, 1], queue[end, 2], queue[end, 3] = room
    return end + 1
