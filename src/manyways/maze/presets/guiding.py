"""A guide for the bootstrap on grids, where novelty alone solves few mazes."""

from dataclasses import replace
from functools import lru_cache
from typing import Any

import numpy as np

from manyways.experiments.domain import Result
from manyways.maze.cells import Routes, cell_of, lattice_of
from manyways.maze.maze import GridMaze
from manyways.maze.presets.mcc import MazeBootstrap
from manyways.maze.simulator.grid_walls import CELL
from manyways.neat.networks import Networks


class GuidedBootstrap(MazeBootstrap):
    novelty: float = 0.5
    budget: int = 30_000
    agents: int = 10  # one a maze; only species have a use for more
    weight_start: float = 1.5
    weight_sigma: float = 0.25
    weight_share: float = 0.3


def along_the_route(attempt: Any, networks: Networks, maze: GridMaze) -> Result:
    """Scored by the way that is left through the maze, which unlike the beeline never deceives."""
    result, (lengths, onward) = attempt(networks, maze), _ways(maze)
    x, y = (result.behavior // CELL).astype(int).T
    left = lengths[y, x] * CELL + np.sqrt(np.square(onward[y, x] - result.behavior).sum(axis=1))
    return replace(result, score=-left)


@lru_cache(64)
def _ways(maze: GridMaze) -> tuple[np.ndarray, np.ndarray]:
    """As [y][x]: each cell's distance from the goal, and the middle of the next one on its way."""
    lattice = lattice_of(maze)
    lengths = Routes.from_cell(lattice, cell_of(maze.goal)).lengths
    y, x = np.indices(lengths.shape)
    onward, padded = np.dstack([x, y]), np.pad(lengths, 1)
    for dx, dy in ((1, 0), (-1, 0), (0, 1), (0, -1)):
        nearer = padded[y + dy + 1, x + dx + 1] < lengths
        onward[nearer & ~lattice[2 * y + 1 + dy, 2 * x + 1 + dx]] += dx, dy
    return lengths, (onward + 0.5) * CELL
