"""A maze: walls, a start, a goal and a budget of steps. It never changes once made."""

import math
import struct
from collections.abc import Hashable
from functools import cached_property
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike

from manyways.base.arrays import checked_int, finite_array
from manyways.base.errors import InputError
from manyways.base.frozen import read_only
from manyways.base.settings import Given, as_settings
from manyways.base.state import State
from manyways.maze.genomes.rooms import decode
from manyways.maze.reach import least_way
from manyways.maze.simulator.free_walls import wall_table as segment_table
from manyways.maze.simulator.grid_walls import CELL, wall_segments
from manyways.maze.simulator.grid_walls import MAX_SIDE as MAX_SIDE
from manyways.maze.simulator.grid_walls import wall_table as grid_table
from manyways.maze.simulator.robot import SPEED_ALLOWANCE, Robot
from manyways.maze.walls import MAX_WALLS, as_grid, gaps, merged
from manyways.worlds.problem import Problem

MAX_SEGMENTS = 2 * MAX_SIDE * (MAX_SIDE + 1)  # the largest grid, given cell by cell
MAX_COORDINATE = 20_000
MAX_STEPS = 10_000_000
USUAL_STEPS = 400
_PARTS = ("segments", "start", "goal", "heading", "steps")


class Maze(Problem):
    """Walls at any angle, a start, a goal and a budget of steps. `changed` gives an edited copy.

    `segments` is (walls, 4): rows of x1, y1, x2, y2, whose order and direction do not matter.
    y grows downward, and `heading` is in degrees.
    """

    _how_to_edit = "use maze.changed(segments=..., start=..., steps=...) for an edited copy"
    _budget = "steps"  # the argument that sets it
    segments: np.ndarray
    start: tuple[float, float]
    goal: tuple[float, float]
    heading: float
    steps: int
    side: int  # in cells if the walls form a closed grid round the start, and otherwise 0
    _walls: np.ndarray  # that grid, or else the merged segments

    def __init__(
        self,
        segments: ArrayLike,
        start: ArrayLike,
        goal: ArrayLike,
        heading: float = 0.0,
        steps: int = USUAL_STEPS,
    ) -> None:
        segments = _coordinates(segments, "segments")
        if segments.shape[1:] != (4,) or not 0 < len(segments) <= MAX_SEGMENTS:
            raise InputError(
                f"segments must be 1 to {MAX_SEGMENTS:,} rows of x1, y1, x2, y2, not the shape"
                f" {segments.shape}"
            )
        angle = finite_array(heading, "heading")
        if angle.ndim:
            raise InputError(f"heading must be one number, not {heading!r:.60}")
        self._fix(
            segments=read_only(segments),
            start=_point(start, "start"),
            goal=_point(goal, "goal"),
            heading=(float(angle) + 180) % 360 - 180,
            steps=checked_steps(steps),
        )
        walls = merged(segments)
        if (grid := as_grid(walls, self.start)) is not None:
            self._fix(_walls=grid, side=grid.shape[2])
        elif len(walls) <= MAX_WALLS:
            self._fix(_walls=walls, side=0)
        else:
            raise InputError(
                f"the maze has {len(walls):,} walls, over the limit of {MAX_WALLS:,} for one that"
                " is not a closed grid"
            )

    @staticmethod
    def from_genes(genes: ArrayLike, side: int = 10, steps: int = 600) -> "DividedMaze":
        """From rows of (wall position, passage position, horizontal). Spare genes are cut."""
        return DividedMaze(genes, side, steps)

    def check(self, robot: Robot) -> None:
        """Refuse a start where the robot does not fit, and a goal that a wall keeps it from."""
        for name, point, gap, needed in zip(
            ("start", "goal"),
            (self.start, self.goal),
            self._gaps,
            (robot.radius, robot.radius - robot.goal_radius),
            strict=True,
        ):
            if gap >= needed:
                continue
            width, height = np.ptp(points_of(self), axis=0)
            if max(width, height) < 4 * robot.radius:
                raise InputError(
                    f"the maze is {width:g} x {height:g} units, too small for a robot of radius"
                    f" {robot.radius:g}; scale it up, so that a corridor is about {CELL} wide"
                )
            raise InputError(
                f"the {name} ({point[0]:g}, {point[1]:g}) lies in wall"
                f" {gaps(self.segments, point).argmin() + 1}: it is {gap:.3g} away and"
                f" must be {needed:g}"
            )

    def check_solvable(self, robot: Given[Robot] = None) -> None:
        """Raise InputError if the goal is walled off, or too far for the budget of steps.

        It never refuses a maze that can be solved. It may pass one that is a near miss, or whose
        walls span more than about 7,000 units each way.
        """
        robot = as_settings(robot, Robot)
        self.check(robot)
        # A grid has no narrow gaps, so a coarse search serves it.
        fineness = 2.2 if self.side else 32
        way = least_way(self._merged(), np.array([self.start, self.goal]), robot, fineness)
        if way == math.inf:
            raise InputError(
                f"the goal ({self.goal[0]:g}, {self.goal[1]:g}) is walled off from the start: no"
                f" gap on the way is wide enough for a robot of radius {robot.radius:g}"
            )
        if (least := math.ceil(way / (robot.max_speed * SPEED_ALLOWANCE))) > self.steps:
            raise InputError(
                f"the goal is out of reach in {self.steps:,} steps: the way is at least"
                f" {int(way):,} units long, which takes {least:,} steps or more at the top speed"
                f" of {robot.max_speed:g}; raise {self._budget}"
            )

    def _merged(self) -> np.ndarray:
        return wall_segments(self._walls) if self.side else self._walls

    @cached_property
    def _gaps(self) -> tuple[float, float]:
        walls = self._merged()
        return gaps(walls, self.start).min(), gaps(walls, self.goal).min()

    @cached_property
    def table(self) -> bytes:
        """The walls as the kernel reads them: `WORDS` int32 for each cell, or for each wall."""
        table = grid_table(self._walls) if self.side else segment_table(self._walls / CELL)
        return table.tobytes()

    @cached_property
    def pose(self) -> bytes:
        """The first rows of a robot's state, as float32."""
        (x, y), (goal_x, goal_y) = self.start, self.goal
        return struct.pack("5f", x / CELL, y / CELL, self.heading, goal_x / CELL, goal_y / CELL)

    @cached_property
    def key(self) -> Hashable:
        return self._walls.tobytes(), self.side, self.pose, self.steps

    def state(self) -> State:
        return {name: getattr(self, name) for name in _PARTS}

    def as_json(self) -> dict[str, Any]:
        return Maze.state(self)

    def __repr__(self) -> str:
        return f"<Maze: {len(self.segments)} segments, {self.steps} steps>"


class GridMaze(Maze):
    """A maze that evolves on a grid, from the top left cell to the bottom right one."""

    start, heading, _gaps = (CELL / 2, CELL / 2), 0.0, (CELL / 2, CELL / 2)
    genes: np.ndarray  # (genes, 3): wall position, passage position, horizontal

    def __init__(self, *_: Any, **__: Any) -> None:
        raise InputError("make a maze with Maze(segments, start, goal) or Maze.from_genes(genes)")

    def _lay_out(self, walls: np.ndarray, genes: np.ndarray, steps: int, **more: Any) -> None:
        """From new arrays. The walls must be closed all round."""
        side = walls.shape[2]
        self._fix(
            _walls=walls,
            genes=read_only(genes),
            steps=steps,
            side=side,
            goal=(CELL * (side - 0.5), CELL * (side - 0.5)),
            **more,
        )

    def changed(self, **changes: Any) -> Maze:  # type: ignore[override]
        """An edited copy. With other walls, ends or heading it is a plain Maze, without genes.

        Walls are given as `segments`, or as `walls` in the shape of this maze's.
        """
        if "walls" in changes:
            if "segments" in changes:
                raise InputError("give walls or segments, not both")
            walls = finite_array(changes.pop("walls"), "walls")
            if walls.shape != self.walls.shape:
                raise InputError(f"walls must have the shape {self.walls.shape}, not {walls.shape}")
            changes["segments"] = wall_segments(walls != 0)
        plain = {name: changes.pop(name) for name in _PARTS[:-1] if name in changes}
        maze = super().changed(**changes)
        return Maze(**Maze.state(maze) | plain) if plain else maze

    @cached_property
    def walls(self) -> np.ndarray:
        """(2, side + 1, side): `[0, x, y]` is the wall west of cell (x, y), `[1, y, x]` north."""
        return read_only(self._walls)

    @cached_property
    def segments(self) -> np.ndarray:  # type: ignore[override]
        return read_only(wall_segments(self.walls))

    @property
    def tiles(self) -> np.ndarray:
        """A tile map, [row][column], 1 for wall. Cell (x, y) is tile [2y + 1][2x + 1]."""
        tiles = np.zeros((2 * self.side + 1,) * 2, np.int8)
        tiles[1::2, ::2], tiles[::2, 1::2] = self.walls[0].T, self.walls[1]
        around = np.pad(tiles, 1)
        tiles[::2, ::2] = (
            around[:-2, 1:-1] | around[2:, 1:-1] | around[1:-1, :-2] | around[1:-1, 2:]
        )[::2, ::2]
        return tiles

    def check(self, robot: Robot) -> None:
        """Every allowed robot fits a cell."""

    def as_json(self) -> dict[str, Any]:
        genes = [
            [wall, passage, bool(horizontal)] for wall, passage, horizontal in self.genes.tolist()
        ]
        return {"side": self.side, "genes": genes, **super().as_json(), "tiles": self.tiles}


class DividedMaze(GridMaze):
    """The paper's maze: each gene draws one wall. It is `full` at maximum complexity."""

    full: bool

    def __init__(self, genes: ArrayLike, side: int, steps: int) -> None:
        genes, side, steps = checked_genes(genes), checked_side(side), checked_steps(steps)
        walls, used, full = decode(genes, side)
        self._lay_out(walls, genes[:used], steps, full=full)

    def _child(self, genes: np.ndarray, full: bool) -> Self:
        """With read-only genes that all find a room. Most children never need their walls."""
        child = type(self).__new__(type(self))
        child._fix(genes=genes, full=full, side=self.side, steps=self.steps, goal=self.goal)
        return child

    @cached_property
    def _walls(self) -> np.ndarray:  # type: ignore[override]
        return decode(self.genes.copy(), self.side)[0]

    def state(self) -> State:
        return {"genes": self.genes, "side": self.side, "steps": self.steps}


def points_of(maze: Maze) -> np.ndarray:
    """(points, 2): the ends of its walls, its start and its goal."""
    return np.concatenate([maze.segments.reshape(-1, 2), [maze.start, maze.goal]])


def checked_side(side: int) -> int:
    return checked_int(side, "side", 2, MAX_SIDE)


def checked_steps(steps: int) -> int:
    return checked_int(steps, "steps", 1, MAX_STEPS)


def checked_genes(genes: ArrayLike) -> np.ndarray:
    table = finite_array(genes, "genes")
    if table.size and table.shape[1:] != (3,):
        raise InputError(
            "genes must be rows of (wall position, passage position, horizontal), not the shape"
            f" {table.shape}"
        )
    table = table.reshape(-1, 3)
    wrong = ((table < 0) | (table > 1)).any(axis=1) | (table[:, 2] % 1 != 0)
    if wrong.any():
        raise InputError(
            f"genes[{wrong.argmax()}] is {table[wrong.argmax()].tolist()}; it must be two numbers"
            " from 0 to 1, and true or false"
        )
    return table


def _coordinates(given: ArrayLike, name: str) -> np.ndarray:
    array = finite_array(given, name)
    if (np.abs(array) > MAX_COORDINATE).any():
        raise InputError(
            f"{name} holds {np.abs(array).max():g}, over the limit of {MAX_COORDINATE:,} units"
        )
    return array


def _point(given: ArrayLike, name: str) -> tuple[float, float]:
    point = _coordinates(given, name)
    if point.shape != (2,):
        raise InputError(f"{name} must be x and y, not {given!r:.60}")
    return float(point[0]), float(point[1])
