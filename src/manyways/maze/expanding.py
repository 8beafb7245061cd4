"""Minimal criterion coevolution with mazes that have no ceiling on their size."""

from collections.abc import Sequence
from dataclasses import replace
from functools import lru_cache, partial
from itertools import chain
from pathlib import Path
from typing import Any

import numpy as np

from manyways.base.settings import setting
from manyways.experiments.domain import Domain, Result
from manyways.experiments.protocol import Curves, Outcome
from manyways.experiments.settings import AgentSettings
from manyways.maze.cells import Routes, cell_of, lattice_of
from manyways.maze.grid import CELL
from manyways.maze.growth import (
    ExpandingMaze,
    ExpandingMutation,
    random_expanding_maze,
    route_diversity,
    waypoint_distance,
)
from manyways.maze.mcc import MazeBootstrap, MazeCoevolutionSettings, MazeQueue, coevolving
from manyways.neat.networks import Networks
from manyways.search.variety import evenly


class ExpandingMazeSettings(ExpandingMutation, MazeQueue):
    pass


class ExpandingBootstrap(MazeBootstrap):
    # Novelty alone solves few of these mazes.
    novelty: float = 0.5
    budget: int = 30_000
    agents: int = 10  # one a maze; only species have a use for more
    weight_start: float = 1.5
    weight_sigma: float = 0.25
    weight_share: float = 0.3


class ExpandingSettings(MazeCoevolutionSettings):
    seed_walls: int = 2
    seed_waypoints: int = setting(2, "Waypoints in a random seed maze.", 1, 100)
    agents: AgentSettings = AgentSettings(weights=0.6, delete_connection=0.005)
    mazes: ExpandingMazeSettings = ExpandingMazeSettings()
    bootstrap: ExpandingBootstrap = ExpandingBootstrap()


def _setup(settings: ExpandingSettings, threads: int, device: Any) -> Domain:
    def census(mazes: Sequence[ExpandingMaze], thorough: bool) -> dict[str, float]:
        return (
            {"route_diversity": route_diversity(evenly(mazes, settings.sample))} if thorough else {}
        )

    parts = coevolving(settings, ExpandingMaze, threads, device, waves=4)
    parts["guide"] = partial(_along_the_route, parts["guide"])
    parts["presentation"] = replace(
        parts["presentation"], traits=_traits, census=census, conclude=_conclude
    )
    sizes: Any = {
        "walls": settings.seed_walls,
        "side": settings.side,
        "waypoints": settings.seed_waypoints,
    }
    return Domain(
        **parts, new_task=partial(random_expanding_maze, **sizes), task_distance=waypoint_distance
    )


def _along_the_route(attempt: Any, networks: Networks, maze: ExpandingMaze) -> Result:
    """Scored by the way that is left through the maze, which unlike the beeline never deceives."""
    result, (lengths, onward) = attempt(networks, maze), _ways(maze)
    x, y = (result.behavior // CELL).astype(int).T
    left = lengths[y, x] * CELL + np.sqrt(np.square(onward[y, x] - result.behavior).sum(axis=1))
    return replace(result, score=-left)


@lru_cache(64)
def _ways(maze: ExpandingMaze) -> tuple[np.ndarray, np.ndarray]:
    """As [y][x]: each cell's distance from the goal, and the middle of the next one on its way."""
    lattice = lattice_of(maze)
    lengths = Routes.from_cell(lattice, cell_of(maze.goal)).lengths
    y, x = np.indices(lengths.shape)
    onward, padded = np.dstack([x, y]), np.pad(lengths, 1)
    for dx, dy in ((1, 0), (-1, 0), (0, 1), (0, -1)):
        nearer = padded[y + dy + 1, x + dx + 1] < lengths
        onward[nearer & ~lattice[2 * y + 1 + dy, 2 * x + 1 + dx]] += dx, dy
    return lengths, (onward + 0.5) * CELL


def _traits(maze: ExpandingMaze) -> dict[str, float]:
    return {"side": maze.side, "route": len(maze.route), "waypoints": len(maze.waypoints)}


def _conclude(run: Any, folder: Path, outcome: Outcome) -> Outcome:
    curves = Curves("Route diversity, in cells", ["route_diversity"])
    return replace(outcome, exhibits=chain(outcome.exhibits, [curves]))


EXPANDING = Domain(
    setup=_setup,
    settings=ExpandingSettings,
    live=("side_max", "route_mean", "connections_mean", "route_diversity"),
)
