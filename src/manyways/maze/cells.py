"""A maze as square cells, and the shortest route through them.

A lattice is a map of tiles, [row][column], true for wall. Cell (x, y) is tile [2y + 1][2x + 1], the
tiles between two cells are their wall, and the rest are the posts where walls meet.
"""

from typing import NamedTuple

import numpy as np

from manyways.lanes.jit import kernel
from manyways.maze.maze import Maze
from manyways.maze.simulator.grid_walls import CELL, wall_segments
from manyways.maze.walls import merged

Cell = tuple[int, int]  # x and y


class Routes(NamedTuple):
    """The shortest route to each cell, as [y][x]; of several, the one with the fewest turns."""

    lengths: np.ndarray  # in cells, counting both ends; 0 where there is no route
    turns: np.ndarray

    @classmethod
    def from_cell(cls, lattice: np.ndarray, cell: Cell) -> "Routes":
        return cls(*_spread(np.array(lattice, bool, order="C"), int(cell[0]), int(cell[1])))


def cell_of(point: tuple[float, float]) -> Cell:
    return int(point[0] // CELL), int(point[1] // CELL)


def middle_of(cell: Cell) -> tuple[float, float]:
    return (cell[0] + 0.5) * CELL, (cell[1] + 0.5) * CELL


def lattice_of(maze: Maze) -> np.ndarray:
    """Of a maze on a grid, which is one whose `side` is not 0."""
    walls = (merged(maze.segments.astype(float)) * 2 // CELL).astype(int)
    lattice = np.zeros((walls[:, 1::2].max() + 1, walls[:, ::2].max() + 1), bool)
    for x1, y1, x2, y2 in walls.tolist():
        lattice[y1 : y2 + 1, x1 : x2 + 1] = True
    return lattice


def walls_of(lattice: np.ndarray) -> np.ndarray:
    """As `wall_table` takes them. A rectangle lies in the top left corner of a square."""
    height, width = lattice.shape[0] // 2, lattice.shape[1] // 2
    walls = np.zeros((2, max(width, height) + 1, max(width, height)), bool)
    walls[0, : width + 1, :height] = lattice[1::2, ::2].T
    walls[1, : height + 1, :width] = lattice[::2, 1::2]
    return walls


def segments_of(lattice: np.ndarray) -> np.ndarray:
    return wall_segments(walls_of(lattice))


def with_posts(lattice: np.ndarray) -> np.ndarray:
    """A copy with open cells, a closed rim, and a post wherever a wall ends and nowhere else."""
    tidy = np.ones_like(lattice)
    tidy[1:-1, 1:-1] = lattice[1:-1, 1:-1]
    tidy[1::2, 1::2] = False
    tidy[2:-1:2, 2:-1:2] = (
        tidy[1:-2:2, 2:-1:2] | tidy[3::2, 2:-1:2] | tidy[2:-1:2, 1:-2:2] | tidy[2:-1:2, 3::2]
    )
    return tidy


def route_figures(maze: Maze) -> dict[str, int]:
    """The cells and turns of a grid maze's shortest route, and its count of dead ends.

    A dead end is a cell with three walls that can be reached, other than the start and the goal.
    """
    lattice, start, (x, y) = lattice_of(maze), cell_of(maze.start), cell_of(maze.goal)
    routes = Routes.from_cell(lattice, start)
    sides = [lattice[:-1:2, 1::2], lattice[2::2, 1::2], lattice[1::2, :-1:2], lattice[1::2, 2::2]]
    dead = (np.sum(sides, axis=0) == 3) & (routes.lengths > 1)
    dead[y, x] = False
    length, turns = (int(table[y, x]) for table in routes)
    return {"route": length, "turns": turns, "dead ends": int(dead.sum())}


@kernel
def _spread(lattice: np.ndarray, x: int, y: int) -> tuple[np.ndarray, np.ndarray]:
    """Breadth first. `turns` holds the fewest on arriving at a cell along x and along y."""
    height, width = lattice.shape[0] // 2, lattice.shape[1] // 2
    lengths, fewest = np.zeros((height, width), np.int64), np.zeros((height, width), np.int64)
    turns, queue = np.empty((height, width, 2), np.int64), np.empty(height * width, np.int64)
    lengths[y, x], turns[y, x, 0], turns[y, x, 1], queue[0] = 1, 0, 0, y * width + x
    done, count = 0, 1
    while done < count:
        y, x = divmod(queue[done], width)
        done, fewest[y, x] = done + 1, min(turns[y, x, 0], turns[y, x, 1])
        for dx, dy in ((1, 0), (0, 1), (-1, 0), (0, -1)):
            if lattice[2 * y + 1 + dy, 2 * x + 1 + dx]:
                continue
            to_x, to_y, axis = x + dx, y + dy, abs(dy)
            if not lengths[to_y, to_x]:
                lengths[to_y, to_x] = lengths[y, x] + 1
                turns[to_y, to_x, 0] = turns[to_y, to_x, 1] = len(queue)
                queue[count], count = to_y * width + to_x, count + 1
            if lengths[to_y, to_x] > lengths[y, x]:
                arriving = min(turns[y, x, axis], fewest[y, x] + 1)
                turns[to_y, to_x, axis] = min(turns[to_y, to_x, axis], arriving)
    return lengths, fewest
