"""Mazes that are their own genome: a tree of passages through a rectangle of cells."""

from functools import lru_cache
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from manyways.base.arrays import checked_int, finite_array
from manyways.base.errors import InputError
from manyways.base.frozen import read_only
from manyways.base.settings import Settings, setting
from manyways.base.state import State
from manyways.maze.cells import Routes, lattice_of, middle_of, walls_of, with_posts
from manyways.maze.genomes.divided import check_generator
from manyways.maze.maze import MAX_SIDE, GridMaze, Maze, checked_steps

PACE, MAX_PACE = 64, 10_000


class WindingMaze(GridMaze):
    """A rectangle of cells with exactly one way between any two. `route` is that to the goal.

    `tiles` is (2 * height + 1, 2 * width + 1), 1 for wall; cell (x, y) is tile [2y + 1][2x + 1].
    A trial has `pace` steps for each cell of the route.
    """

    _budget = "pace"
    route: np.ndarray
    pace: int
    _tiles: np.ndarray
    _distances: np.ndarray  # (2, height, width): cells from the start and from the goal, from 1

    def __init__(self, tiles: ArrayLike, pace: int = PACE) -> None:
        lattice = finite_array(tiles, "tiles") != 0
        if lattice.ndim != 2 or not all(n % 2 and 2 <= n // 2 <= MAX_SIDE for n in lattice.shape):
            raise InputError(
                f"tiles must be an odd number of rows and of columns, for 2 to {MAX_SIDE} cells"
                f" each way, not the shape {lattice.shape}"
            )
        lattice = with_posts(lattice)
        lengths = Routes.from_cell(lattice, (0, 0)).lengths
        passages = np.count_nonzero(~lattice[1::2, ::2]) + np.count_nonzero(~lattice[::2, 1::2])
        if not lengths.all() or passages >= lengths.size:
            fault = "a loop" if lengths.all() else "cells that cannot be reached"
            raise InputError(f"a winding maze has one way between any two cells; this has {fault}")
        goal = lengths.shape[1] - 1, lengths.shape[0] - 1
        distances = np.stack([lengths, Routes.from_cell(lattice, goal).lengths])
        on_route = distances.sum(axis=0) == lengths[-1, -1] + 1
        route = np.argwhere(on_route)[lengths[on_route].argsort(), ::-1]
        pace = checked_int(pace, "pace", 1, MAX_PACE)
        self._fix(_tiles=read_only(lattice), route=read_only(route), pace=pace)
        self._fix(_walls=walls_of(lattice), side=max(lengths.shape), goal=middle_of(goal))
        self._fix(steps=checked_steps(pace * len(route)), _distances=distances)

    @classmethod
    def of(cls, maze: Maze, pace: int = PACE) -> "WindingMaze":
        """With the walls of another kind of maze, such as one from a file."""
        if maze.side:
            lattice = lattice_of(maze)
            last = lattice.shape[1] // 2 - 1, lattice.shape[0] // 2 - 1
            if min(last) > 0 and (maze.start, maze.goal) == (cls.start, middle_of(last)):
                return cls(lattice, pace)
        raise InputError(
            "a seed maze must be a rectangle of at least 2 x 2 cells with thin walls, from the top"
            " left cell to the bottom right one"
        )

    @property
    def tiles(self) -> np.ndarray:
        """A tile map, [row][column], 1 for wall."""
        return self._tiles.astype(np.int8)

    def changed(self, **changes: Any) -> Maze:  # type: ignore[override]
        """An edited copy. With anything other than `tiles` or `pace` it is a plain Maze."""
        budget = {"steps": changes.pop("steps")} if "steps" in changes else {}
        maze = super().changed(**changes)
        return Maze(**Maze.state(maze) | budget) if budget else maze

    def state(self) -> State:
        return {"tiles": self._tiles, "pace": self.pace}

    def as_json(self) -> dict[str, Any]:
        return {**Maze.as_json(self), "tiles": self.tiles, "route": self.route}


def random_winding_maze(
    rng: np.random.Generator, width: int = 10, height: int = 10, pace: int = PACE
) -> WindingMaze:
    """One with a direct route: each cell opens to the east or to the south, at random."""
    check_generator(rng)
    width = checked_int(width, "width", 2, MAX_SIDE)
    height = checked_int(height, "height", 2, MAX_SIDE)
    east = rng.random((height, width)) < 0.5
    east[-1], east[:, -1] = True, False
    tiles = np.ones((2 * height + 1, 2 * width + 1), bool)
    tiles[1::2, 2::2], tiles[2::2, 1::2] = ~east, east
    return WindingMaze(tiles, pace)


class WindingMutation(Settings):
    """Call it with a WindingMaze and a NumPy generator to get a child with one wall moved."""

    detour: float = setting(
        0.7, "Chance that the moved wall blocks the route; otherwise it changes dead ends.", 0, 1
    )
    longest_detour: int = setting(6, "The most cells that one move adds to the route.", 0, 10**6)

    def __call__(self, maze: WindingMaze, rng: np.random.Generator) -> WindingMaze:
        if not isinstance(maze, WindingMaze):
            raise InputError(f"WindingMutation needs a WindingMaze, not {maze!r:.60}")
        check_generator(rng)
        tiles = maze._tiles.copy()
        if not (rng.random() < self.detour and self._make_detour(maze, tiles, rng)):
            _move_dead_end(maze, tiles, rng)
        return WindingMaze(tiles, maze.pace)

    def _make_detour(self, maze: WindingMaze, tiles: np.ndarray, rng: np.random.Generator) -> bool:
        """Open a wall that joins two places on the route, if there is one, and block the old way.

        It is blocked where the new one leaves it, so that it lures no solver of the parent.
        """
        places, sides = _gaps_between_cells(tiles.shape)
        from_start, to_goal = maze._distances.reshape(2, -1)[:, sides]
        forks = (from_start - to_goal + len(maze.route) - 1) // 2  # each side's place on the route
        gain = (from_start + to_goal[:, ::-1]).min(axis=1) - len(maze.route)
        able = (forks[:, 0] != forks[:, 1]) & (gain >= 0) & (gain <= self.longest_detour)
        if not len(walls := np.flatnonzero(able & tiles.flat[places])):
            return False
        wall = walls[rng.integers(len(walls))]
        x, y = maze.route[forks[wall].min() :][:2].sum(axis=0) + 1
        tiles[y, x], tiles.flat[places[wall]] = True, False
        return True


def _move_dead_end(maze: WindingMaze, tiles: np.ndarray, rng: np.random.Generator) -> None:
    """Close a passage off the route, and open another into the part that it cut off."""
    places, sides = _gaps_between_cells(tiles.shape)
    off_route = maze._distances.sum(axis=0).ravel()[sides].max(axis=1) > len(maze.route) + 1
    if len(passages := places[off_route & ~tiles.flat[places]]):
        tiles.flat[closed := passages[rng.integers(len(passages))]] = True
        reached = Routes.from_cell(tiles, (0, 0)).lengths.ravel()[sides] > 0
        doors = places[(reached[:, 0] != reached[:, 1]) & (places != closed)]
        tiles.flat[doors[rng.integers(len(doors))]] = False


@lru_cache(4)
def _gaps_between_cells(shape: tuple[int, int]) -> tuple[np.ndarray, np.ndarray]:
    """The flat index of each tile that may be a wall or a passage, and those of its two cells."""
    tiles = np.arange(shape[0] * shape[1]).reshape(shape)
    cells = np.arange(tiles[1::2, 1::2].size).reshape(shape[0] // 2, -1)
    across = tiles[1::2, 2:-1:2], cells[:, :-1], cells[:, 1:]
    down = tiles[2:-1:2, 1::2], cells[:-1], cells[1:]
    table = np.concatenate([np.dstack(each).reshape(-1, 3) for each in (across, down)])
    return table[:, 0], table[:, 1:]
