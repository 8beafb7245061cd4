"""A maze: walls, a start, a goal and a budget of steps. It never changes once made."""

from collections.abc import Hashable
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from manyways.base.arrays import checked_int, finite_array
from manyways.base.errors import InputError
from manyways.base.state import State
from manyways.maze.division import decode
from manyways.maze.grid import CELL, wall_segments
from manyways.maze.grid import wall_table as grid_table
from manyways.maze.robot import Robot
from manyways.maze.segments import wall_table as segment_table

MAX_SIDE = 500
MAX_SEGMENTS = 10_000
MAX_COORDINATE = 20_000
MAX_STEPS = 10_000_000


class Maze:
    """Walls at any angle, as rows of x1, y1, x2, y2. y grows downward; `heading` is in degrees."""

    side = 0  # in cells, for a maze on a grid

    def __init__(
        self,
        segments: ArrayLike,
        start: ArrayLike,
        goal: ArrayLike,
        heading: float = 0.0,
        steps: int = 400,
    ) -> None:
        self.segments = _coordinates(segments, "segments")
        if self.segments.shape[1:] != (4,) or not 0 < len(self.segments) <= MAX_SEGMENTS:
            raise InputError(
                f"segments must be 1 to {MAX_SEGMENTS:,} rows of x1, y1, x2, y2, not the shape"
                f" {self.segments.shape}"
            )
        self.start, self.goal = _point(start, "start"), _point(goal, "goal")
        self.heading = (float(finite_array(heading, "heading")) + 180) % 360 - 180
        self.steps = checked_int(steps, "steps", 1, MAX_STEPS)

    @staticmethod
    def from_genes(genes: ArrayLike, side: int = 10, steps: int = 600) -> "DividedMaze":
        """From rows of (wall position, passage position, horizontal). Spare genes are cut."""
        return DividedMaze(
            checked_genes(genes),
            checked_int(side, "side", 2, MAX_SIDE),
            checked_int(steps, "steps", 1, MAX_STEPS),
        )

    def check(self, robot: Robot) -> None:
        """Refuse a start where the robot does not fit, and a goal that a wall keeps it from."""
        for name, point, needed in (
            ("start", self.start, robot.radius),
            ("goal", self.goal, robot.radius - robot.goal_radius),
        ):
            offsets = point - self.segments[:, :2]
            spans = self.segments[:, 2:] - self.segments[:, :2]
            shares = (offsets * spans).sum(1) / np.maximum((spans**2).sum(1), 1e-12)
            gaps = np.hypot(*(offsets - shares.clip(0, 1)[:, None] * spans).T)
            if gaps.min() < needed:
                raise InputError(
                    f"the {name} ({point[0]:g}, {point[1]:g}) lies in wall {gaps.argmin() + 1}: it"
                    f" is {gaps.min():.3g} away and must be {needed:g}"
                )

    @cached_property
    def table(self) -> np.ndarray:
        return segment_table(self.segments / CELL)

    @cached_property
    def pose(self) -> bytes:
        """The first rows of a robot's state, as float32."""
        (x, y), (goal_x, goal_y) = self.start, self.goal
        return np.array(
            [x / CELL, y / CELL, self.heading, goal_x / CELL, goal_y / CELL], np.float32
        ).tobytes()

    @cached_property
    def key(self) -> Hashable:
        """Equal for mazes in which every trial goes the same way."""
        return self.segments.tobytes(), self.pose, self.steps

    def as_json(self) -> dict[str, Any]:
        return {
            "segments": self.segments,
            "start": self.start,
            "goal": self.goal,
            "heading": self.heading,
            "steps": self.steps,
        }

    def __repr__(self) -> str:
        return f"<Maze: {len(self.segments)} segments, {self.steps} steps>"


class GridMaze(Maze):
    """Walls on the lines of a square grid, from the top left cell to the bottom right one."""

    start, heading = (CELL / 2, CELL / 2), 0.0

    def __init__(self, walls: np.ndarray, genes: np.ndarray, steps: int) -> None:
        self.walls, self.genes, self.steps, self.side = walls, genes, steps, walls.shape[2]
        self.goal = (CELL * (self.side - 0.5), CELL * (self.side - 0.5))

    @cached_property
    def segments(self) -> np.ndarray:  # type: ignore[override]
        return wall_segments(self.walls)

    @cached_property
    def table(self) -> np.ndarray:
        return grid_table(self.walls)

    @cached_property
    def key(self) -> Hashable:
        return self.walls.tobytes(), self.steps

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

    def __init__(self, genes: np.ndarray, side: int, steps: int) -> None:
        walls, used, self.full = decode(genes, side)
        super().__init__(walls, genes[:used], steps)

    def state(self) -> State:
        return {"genes": self.genes, "side": self.side, "steps": self.steps}

    @classmethod
    def from_state(cls, state: State) -> "DividedMaze":
        return cls.from_genes(**state)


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
