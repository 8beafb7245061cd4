"""From a map of tiles to a maze, with a scale, heading and budget of steps that suit the robot."""

from typing import Any

import numpy as np
import scipy

from manyways.base.errors import InputError
from manyways.maze.cells import Routes, middle_of, segments_of, with_posts
from manyways.maze.formats.legend import ENDS, unclear
from manyways.maze.maze import MAX_SIDE, MAX_STEPS

MAX_TILES = 2 * MAX_SIDE + 1
STEPS_A_CELL = 200  # of the route: time to turn slowly, and to back out of dead ends
_HEADINGS = {(1, 0): 0, (0, 1): 90, (-1, 0): 180, (0, -1): -90}


def check_size(width: int, height: int, most: int = MAX_TILES) -> None:
    if max(width, height) > most:
        side = max(width, height)
        raise InputError(f"a side of {side:,} tiles is over the limit of {MAX_SIDE} cells")


def free_tile(solid: np.ndarray, end: str, x: float, y: float) -> tuple[int, int]:
    """The row and column of an end, which must lie on the floor."""
    inside = 0 <= y < solid.shape[0] and 0 <= x < solid.shape[1]
    if not inside or solid[int(y), int(x)]:
        where = "in a wall" if inside else "outside the maze"
        raise unclear(f"the {end} lies {where}", end, "the x,y of some floor, counted from 0")
    return int(y), int(x)


def from_tiles(solid: np.ndarray, ends: dict[str, Any], how: str = "") -> dict[str, Any]:
    """The arguments of a Maze. Each end is a list of (row, column); `how` says how to give one."""
    check_size(*solid.shape[::-1])
    if not ends and len(gaps := gaps_in_rim(solid) or []) == 2:
        ends = {"start": gaps[:1], "goal": gaps[1:]}
    if missing := [end for end in ENDS if end not in ends]:
        raise unclear(f"the maze has no {' and no '.join(missing)}", missing[0], how)
    lattice = as_lattice(solid)
    (start,), goals = (np.array(ends[end], int)[:, ::-1] for end in ENDS)
    if lattice.shape == solid.shape:  # a mark in a doorway or in the rim goes to the cell beside it
        start, goals = np.maximum(start - 1, 0) // 2, np.maximum(goals - 1, 0) // 2
    start = tuple(start.tolist())
    routes = Routes.from_cell(lattice, start).lengths
    goal = min(map(tuple, goals.tolist()), key=lambda cell: routes[cell[::-1]] or np.inf)
    if goal == start:
        raise InputError("the start and the goal lie in the same cell; move them apart")
    left, (x, y) = Routes.from_cell(lattice, goal).lengths, start
    ways = [(dx, dy) for dx, dy in _HEADINGS if not lattice[2 * y + 1 + dy, 2 * x + 1 + dx]]
    ahead = [_HEADINGS[dx, dy] for dx, dy in ways if left[y + dy, x + dx] < left[y, x]]
    return {
        "segments": segments_of(lattice),
        "start": middle_of(start),
        "goal": middle_of(goal),
        "heading": ahead[0] if ahead else 0,
        "steps": min(STEPS_A_CELL * int(routes[goal[::-1]]), MAX_STEPS) or None,
    }


def gaps_in_rim(solid: np.ndarray) -> list[np.ndarray] | None:
    """The middle tile of each, from the top; None if a side is mostly open, and so has no rim."""
    if min(*solid[[0, -1]].mean(axis=1), *solid[:, [0, -1]].mean(axis=0)) < 0.5:
        return None
    rim = ~solid
    rim[1:-1, 1:-1] = False
    gaps = scipy.ndimage.value_indices(scipy.ndimage.label(rim)[0], ignore_value=0).values()
    return [np.transpose(tiles)[len(tiles[0]) // 2] for tiles in gaps]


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
