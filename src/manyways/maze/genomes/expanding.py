"""Mazes that can grow without bound: how they are born, mutate and differ."""

import math
from collections.abc import Sequence
from functools import partial
from itertools import zip_longest
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from manyways.base.arrays import checked_int, finite_array, mean_between
from manyways.base.errors import InputError
from manyways.base.frozen import read_only
from manyways.base.settings import setting
from manyways.base.state import State
from manyways.lanes.random_streams import roulette
from manyways.maze.genomes.divided import (
    GeneMoves,
    check_generator,
    check_random_genes,
    drawn_ahead,
    move_genes,
    random_genes,
)
from manyways.maze.genomes.waypoints import build_walls, trace_route
from manyways.maze.maze import MAX_SIDE, GridMaze, checked_genes, checked_side, checked_steps

_STEPS_FOR_TWO_CELLS = 64
_HORIZONTAL = 0.4  # the chance that a new wall gene is
_TRIES = 50


class ExpandingMaze(GridMaze):
    """A maze that can grow. `route` is the only way to the goal, as rows of cell x, y.

    `waypoints` is (count, 3): cell x, cell y, and whether it is reached horizontally. Unless
    `steps` is given, the route's length sets the budget.
    """

    waypoints: np.ndarray
    route: np.ndarray
    reads: int  # how many times a gene was read

    def __init__(
        self, genes: ArrayLike, side: int, waypoints: ArrayLike, steps: int | None = None
    ) -> None:
        genes, side = checked_genes(genes), checked_side(side)
        points = finite_array(waypoints, "waypoints")
        if (
            not len(genes)
            or points.shape[1:] != (3,)
            or (points != points.clip(0, MAX_SIDE).round()).any()
        ):
            raise InputError(
                "an expanding maze needs one or more genes, and one or more waypoints of cell x,"
                " cell y and true or false"
            )
        points = points.astype(np.int64)
        route = trace_route(points, side)
        if not len(route):
            raise InputError(
                "the waypoints give no route: each must lie 2 cells beyond all earlier ones, off"
                " the last row and column, and the route may not cross itself"
            )
        walls, reads = build_walls(route, genes, side)
        self._lay_out(
            walls,
            genes,
            _usual_steps(route) if steps is None else checked_steps(steps),
            waypoints=read_only(points),
            route=read_only(route),
            reads=reads,
        )

    def as_json(self) -> dict[str, Any]:
        waypoints = [[x, y, bool(horizontal)] for x, y, horizontal in self.waypoints.tolist()]
        return {"waypoints": waypoints, **super().as_json(), "route": self.route}

    def state(self) -> State:
        state = {"genes": self.genes, "side": self.side, "waypoints": self.waypoints}
        return state if self.steps == _usual_steps(self.route) else state | {"steps": self.steps}


def _usual_steps(route: np.ndarray) -> int:
    return _STEPS_FOR_TWO_CELLS * (len(route) // 2)


def random_expanding_maze(
    rng: np.random.Generator, walls: int = 2, side: int = 10, waypoints: int = 2
) -> ExpandingMaze:
    """An `ExpandingMaze` with this many random wall genes and waypoints."""
    check_random_genes(rng, walls)
    side, waypoints = checked_side(side), checked_int(waypoints, "waypoints", 1, MAX_SIDE)
    for _ in range(_TRIES**2):
        points: Any = np.zeros((0, 3), np.int64)
        while points is not None and len(points) < waypoints:
            points = _with_waypoint(points, side, rng)
        if points is not None:
            return ExpandingMaze(random_genes(walls, rng, _HORIZONTAL), side, points)
    raise InputError(
        f"found no route through {waypoints} waypoints in a maze of side {side}; use fewer"
    )


class ExpandingMutation(GeneMoves):
    """The mutation of an `ExpandingMaze`, which can make it larger."""

    add_wall: float = setting(0.1, "Roulette weight of adding a wall gene.", 0, 1)
    delete_wall: float = setting(0.005, "Roulette weight of deleting a wall gene.", 0, 1)
    expand: float = setting(0.1, "Roulette weight of growing by a row and a column.", 0, 1)
    move_waypoint: float = setting(0.05, "Roulette weight of moving a waypoint by a cell.", 0, 1)
    add_waypoint: float = setting(0.1, "Roulette weight of adding a waypoint.", 0, 1)

    def __call__(self, maze: ExpandingMaze, rng: np.random.Generator) -> ExpandingMaze:
        """A child of the maze."""
        if not isinstance(maze, ExpandingMaze):
            raise InputError(f"ExpandingMutation needs an ExpandingMaze, not {maze!r:.60}")
        check_generator(rng)
        names = [*_GENE_MOVES, "add_wall", "delete_wall", "expand", "move_waypoint", "add_waypoint"]
        odds = [getattr(self, name) for name in names]
        while (choice := roulette(rng.random(), odds)) >= 0:
            change = self._change(names[choice], maze, rng)
            if change and all(value is not None for value in change.values()):
                return ExpandingMaze.from_state(maze.state() | change | {"steps": None})
            odds[choice] = 0  # it is blocked, so another is drawn
        return maze

    def _change(self, name: str, maze: ExpandingMaze, rng: np.random.Generator) -> State | None:
        genes, side, points = maze.genes, maze.side, maze.waypoints
        if name in _GENE_MOVES:
            genes = genes.copy()
            column = genes[:, _GENE_MOVES.index(name)]
            drawn_ahead(
                rng, len(genes), partial(move_genes, column, self.move_chance, self.move_size)
            )
            return {"genes": genes}
        if name == "add_wall" and len(genes) < maze.reads:
            return {"genes": np.concatenate([genes, random_genes(1, rng, _HORIZONTAL)])}
        if name == "delete_wall" and len(genes) > 1:
            return {"genes": np.delete(genes, rng.integers(len(genes)), axis=0)}
        if name == "expand" and side < MAX_SIDE and len(trace_route(points.copy(), side + 1)):
            return {"side": side + 1}
        if name == "move_waypoint":
            return {"waypoints": _with_moved_waypoint(points, side, rng)}
        if name == "add_waypoint" and points[:, :2].max() < side - 3:
            return {"waypoints": _with_waypoint(points, side, rng)}
        return None


_GENE_MOVES = ("move_wall", "move_passage")


def _with_moved_waypoint(
    points: np.ndarray, side: int, rng: np.random.Generator
) -> np.ndarray | None:
    for move in rng.permutation(4 * len(points)).tolist():
        moved = points.copy()
        moved[move // 4, move % 2] += 1 if move & 2 else -1
        if len(trace_route(moved, side)):
            return moved
    return None


def _with_waypoint(points: np.ndarray, side: int, rng: np.random.Generator) -> np.ndarray | None:
    """One more, at a cell drawn evenly from the valid ones."""
    beyond_x, beyond_y = points[:, :2].max(axis=0) + 2 if len(points) else (0, 0)
    span = np.arange(side - 1)
    cells = np.argwhere((span[:, None] >= beyond_x) | (span >= beyond_y))
    for _ in range(_TRIES if len(cells) else 0):
        longer = np.vstack([points, [*cells[rng.integers(len(cells))], rng.integers(2)]])
        if len(trace_route(longer, side)):
            return longer
    return None


def waypoint_distance(a: ExpandingMaze, b: ExpandingMaze) -> float:
    """Euclidean over the waypoints' coordinates, a missing one being at (0, 0)."""
    pairs = zip_longest(a.waypoints.tolist(), b.waypoints.tolist(), fillvalue=(0, 0))
    return math.sqrt(
        sum((one[0] - other[0]) ** 2 + (one[1] - other[1]) ** 2 for one, other in pairs)
    )


def route_diversity(mazes: Sequence[ExpandingMaze]) -> float:
    """The mean Manhattan distance between two routes walked cell by cell, the shorter held."""
    lengths = np.array([len(maze.route) for maze in mazes])
    steps = np.arange(lengths.max())
    routes = np.array([maze.route[np.minimum(steps, len(maze.route) - 1)] for maze in mazes])
    longer = np.maximum.outer(lengths, lengths)
    totals = [
        (np.abs(routes - route).sum(axis=2) * (steps < ends[:, None])).sum(axis=1)
        for route, ends in zip(routes, longer, strict=True)
    ]
    return mean_between(totals / longer)
