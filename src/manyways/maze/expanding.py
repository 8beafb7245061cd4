"""Minimal criterion coevolution with mazes that have no ceiling on their size."""

from collections.abc import Iterator, Sequence
from typing import Any, Literal

import numpy as np

from manyways.base.settings import setting
from manyways.experiments.bases import evenly, spread
from manyways.experiments.protocol import Curves, Exhibit
from manyways.maze.growth import (
    ExpandingMaze,
    ExpandingMutation,
    random_expanding_maze,
    route_diversity,
    waypoint_distance,
)
from manyways.maze.mcc import AgentSettings, MazeCoevolutionSettings, MazeQueue, Mcc


class ExpandingMazeSettings(ExpandingMutation, MazeQueue):
    pass


class ExpandingSettings(MazeCoevolutionSettings):
    niches: Literal["species", "queue", "limit"] = "limit"
    seed_walls: int = 2
    seed_waypoints: int = setting(2, "Waypoints in a random seed maze.", 1, 100)
    agents: AgentSettings = AgentSettings(weights=0.6, delete_connection=0.005)
    mazes: ExpandingMazeSettings = ExpandingMazeSettings()


class MccExpanding(Mcc):
    settings_type = ExpandingSettings
    task_type = ExpandingMaze
    waves = 4
    live = ("side_max", "route_mean", "connections_mean", "route_diversity")
    maze_distance = staticmethod(waypoint_distance)

    def new_maze(self, rng: np.random.Generator) -> ExpandingMaze:
        return random_expanding_maze(
            rng, self.settings.seed_walls, self.settings.side, self.settings.seed_waypoints
        )

    def complexity(self, mazes: Sequence[ExpandingMaze], thorough: bool) -> dict[str, float]:
        return {
            **spread("side", [maze.side for maze in mazes]),
            **spread("route", [len(maze.route) for maze in mazes]),
            **spread("waypoints", [len(maze.waypoints) for maze in mazes]),
            **(
                {"route_diversity": route_diversity(evenly(mazes, self.settings.sample))}
                if thorough
                else {}
            ),
        }

    def label(self, maze: ExpandingMaze) -> str:
        return f"{maze.side} x {maze.side}, route {len(maze.route)}"

    def describe(self, result: dict[str, Any]) -> str:
        return (
            f"sides of {result['side_min']} to {result['side_max']} cells, routes of up to"
            f" {result['route_max']}"
        )

    def growth(self, mazes: Sequence[ExpandingMaze]) -> Iterator[Exhibit]:
        for name, title in (
            ("side", "Side of a solved maze, in cells"),
            ("route", "Cells on its route"),
            ("waypoints", "Its waypoints"),
        ):
            yield Curves(title, [f"{name}_max", f"{name}_mean", f"{name}_min"])
        yield Curves("Route diversity, in cells", ["route_diversity"])
