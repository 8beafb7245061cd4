"""From a map of tiles to a maze, with a scale, heading and budget of steps that suit the robot."""

from typing import Any

import numpy as np

from manyways.base.errors import InputError
from manyways.maze.cells import Cell, Routes, middle_of, segments_of, with_posts
from manyways.maze.maze import MAX_STEPS
from manyways.maze.simulator.grid_walls import MAX_SIDE

FLOOR, WALL, START, GOAL = range(4)
MAX_TILES = 2 * MAX_SIDE + 1
STEPS_A_CELL = 200  # of the route: time to turn slowly, and to back out of dead ends
_HEADINGS = {(1, 0): 0, (0, 1): 90, (-1, 0): 180, (0, -1): -90}


def check_size(width: int, height: int, most: int = MAX_TILES) -> None:
    if max(width, height) > most:
        raise InputError(
            f"a map of {width:,} x {height:,} tiles is over the limit of {MAX_SIDE} cells a side"
        )


def from_tiles(tiles: np.ndarray, marking: str) -> dict[str, Any]:
    """The arguments of a Maze, from [row][column] of FLOOR, WALL, START and GOAL.

    `marking` tells the user how this kind of file marks the two ends.
    """
    check_size(*tiles.shape[::-1])
    lattice = as_lattice(tiles == WALL)
    starts, goals = (
        [_cell(tile, tiles.shape, lattice.shape) for tile in each] for each in _ends(tiles, marking)
    )
    routes = Routes.from_cell(lattice, starts[0]).lengths
    goal = min(goals, key=lambda cell: routes[cell[::-1]] or np.inf)
    if goal == starts[0]:
        raise InputError("the start and the goal lie in the same cell; move them apart")
    return {
        "segments": segments_of(lattice),
        "start": middle_of(starts[0]),
        "goal": middle_of(goal),
        "heading": _heading(lattice, starts[0], goal),
        "steps": min(STEPS_A_CELL * int(routes[goal[::-1]]), MAX_STEPS) or None,
    }


def as_lattice(solid: np.ndarray) -> np.ndarray:
    """Tiles that already are a lattice keep their thin walls. Otherwise each tile is a cell."""
    height, width = solid.shape
    if height % 2 and width % 2 and min(height, width) > 1:
        lattice = with_posts(solid)
        differs = lattice != solid
        differs[[0, -1], 1::2] = differs[1::2, [0, -1]] = False  # ways in and out are closed
        differs[:: height - 1, :: width - 1] = False  # and corners do not matter
        if not differs.any():
            return lattice
    check_size(width, height, MAX_SIDE)
    lattice = np.zeros((2 * height + 1, 2 * width + 1), bool)
    lattice[1::2, 2:-1:2], lattice[2:-1:2, 1::2] = np.diff(solid, axis=1), np.diff(solid, axis=0)
    return with_posts(lattice)


def _ends(tiles: np.ndarray, marking: str) -> tuple[np.ndarray, np.ndarray]:
    """Rows of (row, column): the start, and the goals. With no marks, two gaps in the rim serve."""
    starts, goals = np.argwhere(tiles == START), np.argwhere(tiles == GOAL)
    if not len(starts) and not len(goals):
        gaps = tiles == FLOOR
        gaps[1:-1, 1:-1] = False
        if gaps.sum() == 2:
            return np.argwhere(gaps)[:1], np.argwhere(gaps)[1:]
    if len(starts) > 1:
        one, other = (f"row {row + 1}, column {column + 1}" for row, column in starts[:2])
        raise InputError(f"the maze has a start at its {one}, and another at {other}")
    if not len(starts) or not len(goals):
        raise InputError(f"the maze has no {'goal' if len(starts) else 'start'}; {marking}")
    return starts, goals


def _cell(tile: np.ndarray, shape: tuple[int, ...], lattice: tuple[int, ...]) -> Cell:
    """In a lattice, a mark in a doorway or in the rim goes to the cell beside it."""
    y, x = (np.maximum(tile - 1, 0) // 2 if shape == lattice else tile).tolist()
    return x, y


def _heading(lattice: np.ndarray, start: Cell, goal: Cell) -> int:
    """Along the route."""
    left, (x, y) = Routes.from_cell(lattice, goal).lengths, start
    for (dx, dy), heading in _HEADINGS.items():
        if not lattice[2 * y + 1 + dy, 2 * x + 1 + dx] and left[y + dy, x + dx] < left[y, x]:
            return heading
    return 0
