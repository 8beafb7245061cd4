"""Minimal criterion coevolution with mazes that have no ceiling on their size."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from itertools import chain
from pathlib import Path
from typing import Any

from manyways.base.settings import setting
from manyways.coevolution.niches import Families
from manyways.experiments.domain import Domain
from manyways.experiments.family import branches
from manyways.experiments.history import TASK
from manyways.experiments.protocol import Curves, Outcome
from manyways.experiments.settings import AgentSettings
from manyways.maze.genomes.expanding import (
    ExpandingMaze,
    ExpandingMutation,
    random_expanding_maze,
    route_diversity,
    waypoint_distance,
)
from manyways.maze.presets.guiding import GuidedBootstrap, along_the_route
from manyways.maze.presets.mcc import GeneCoevolutionSettings, MazeQueue, coevolving, with_genes
from manyways.search.diversity import evenly

_TERMS = {
    "side": "A maze's width and height, in cells.",
    "waypoints": "The genes that bend a maze's route.",
    "families": "How many seed mazes still have descendants.",
    "route diversity": "The mean distance between two mazes' routes, in cells.",
}


class ExpandingMazeSettings(ExpandingMutation, MazeQueue):
    expand: float = 0.5  # a larger child is solved less often than one with other walls


class ExpandingSettings(GeneCoevolutionSettings):
    batches: int = 500
    seed_walls: int = 2
    seed_waypoints: int = setting(2, "Waypoints in a random seed maze.", 1, 100)
    agents: AgentSettings = AgentSettings(weights=0.6, weight_sigma=0.2, delete_connection=0.005)
    mazes: ExpandingMazeSettings = ExpandingMazeSettings()
    bootstrap: GuidedBootstrap = GuidedBootstrap()


def _setup(settings: ExpandingSettings, threads: int, device: Any) -> Domain:
    def census(mazes: Sequence[ExpandingMaze], thorough: bool) -> dict[str, float]:
        return (
            {"route_diversity": route_diversity(evenly(mazes, settings.sample))} if thorough else {}
        )

    parts = coevolving(settings, threads, device, 4, partial(with_genes, ExpandingMaze))
    parts["guide"] = partial(along_the_route, parts["guide"])
    shown = parts["presentation"]
    parts["presentation"] = replace(
        shown,
        terms={**shown.terms, **_TERMS},
        traits=_traits,
        census=census,
        conclude=partial(_conclude, shown.conclude),
    )
    if settings.niches == "families":  # or a family of mazes may lose its solvers, and stop growing
        parts["agent_niches"] = Families()
    sizes: Any = {
        "walls": settings.seed_walls,
        "side": settings.side,
        "waypoints": settings.seed_waypoints,
    }
    return Domain(
        **parts, new_task=partial(random_expanding_maze, **sizes), task_distance=waypoint_distance
    )


def _traits(maze: ExpandingMaze) -> dict[str, float]:
    return {"side": maze.side, "route": len(maze.route), "waypoints": len(maze.waypoints)}


def _conclude(common: Any, run: Any, folder: Path, outcome: Outcome) -> Outcome:
    lines = branches(run.run_history.births(TASK), run.mcc.tasks.ids.tolist())
    result = {**outcome.result, "families": sum(stem is None for _, stem, _ in lines)}
    curves = Curves("Route diversity, in cells", ["route_diversity"])
    return common(
        run, folder, replace(outcome, result=result, exhibits=chain(outcome.exhibits, [curves]))
    )


EXPANDING = Domain(
    setup=_setup,
    settings=ExpandingSettings,
    live=("side_max", "route_mean", "connections_mean", "route_diversity"),
)
