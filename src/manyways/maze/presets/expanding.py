"""Minimal criterion coevolution with mazes that have no ceiling on their size."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from itertools import chain
from pathlib import Path
from typing import Any

import manyways as mw
from manyways import maze
from manyways.maze.presets.coevolving import (
    GeneCoevolutionSettings,
    GuidedBootstrap,
    MazeQueue,
    coevolving,
    with_genes,
)

_TERMS = {
    "side": "A maze's width and height, in cells.",
    "waypoints": "The genes that bend a maze's route.",
    "families": "How many seed mazes still have descendants.",
    "route diversity": "The mean distance between two mazes' routes, in cells.",
}


class ExpandingMazeSettings(maze.ExpandingMutation, MazeQueue):
    pass


class ExpandingSettings(GeneCoevolutionSettings):
    batches: int = 500
    seed_walls: int = 2
    seed_waypoints: int = mw.setting(2, "Waypoints in a random seed maze.", 1, 100)
    agents: mw.AgentSettings = mw.AgentSettings(
        weights=0.6, weight_sigma=0.2, delete_connection=0.005
    )
    mazes: ExpandingMazeSettings = ExpandingMazeSettings()
    bootstrap: GuidedBootstrap = GuidedBootstrap()


def _setup(settings: ExpandingSettings, threads: int, device: str) -> mw.Domain:
    def census(mazes: Sequence[maze.ExpandingMaze], thorough: bool) -> dict[str, float]:
        if not thorough:
            return {}
        count = min(len(mazes), settings.sample)
        sample = [mazes[at * len(mazes) // count] for at in range(count)]
        return {"route_diversity": maze.route_diversity(sample)}

    simulator = maze.Simulator(settings.robot, settings.robust, threads, device)
    sizes: Any = {"walls": settings.seed_walls, "waypoints": settings.seed_waypoints}
    return coevolving(settings, simulator, 4, partial(with_genes, maze.ExpandingMaze)).changed(
        new_task=partial(maze.random_expanding_maze, side=settings.side, **sizes),
        task_distance=maze.waypoint_distance,
        # Or a family of mazes may lose its solvers, and stop growing.
        agent_niches=mw.Families() if settings.niches == "families" else None,
        presentation=mw.Presentation(
            terms=_TERMS, traits=_traits, census=census, conclude=_conclude
        ),
    )


def _traits(task: maze.ExpandingMaze) -> dict[str, float]:
    return {"side": task.side, "route": len(task.route), "waypoints": len(task.waypoints)}


def _conclude(found: mw.Findings, folder: Path, outcome: mw.Outcome) -> mw.Outcome:
    births, founders = found.run.births, dict[int, int]()
    ids, parents = (births[name][births["kind"] == "task"].tolist() for name in ("id", "parent"))
    for number, parent in zip(ids, parents, strict=True):
        founders[number] = founders.get(parent, number)
    families = {founders[number] for number in found.run.ids("task").tolist()}
    curves = mw.Curves("Route diversity, in cells", ["route_diversity"])
    result = outcome.result | {"families": len(families)}
    return replace(outcome, result=result, exhibits=chain(outcome.exhibits, [curves]))


EXPANDING = mw.Domain(
    setup=_setup,
    settings=ExpandingSettings,
    live=("side_max", "route_mean", "connections_mean", "route_diversity"),
)
