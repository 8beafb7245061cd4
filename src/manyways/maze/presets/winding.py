"""Minimal criterion coevolution of mazes whose routes get longer, and solvers that are robust."""

from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Literal

import numpy as np

import manyways as mw
from manyways import maze
from manyways.maze.presets.coevolving import (
    GuidedBootstrap,
    MazeCoevolutionSettings,
    MazeQueue,
    coevolving,
)

_ROBUST = 0.9  # the share of shifted starts
_TERMS = {
    "robust route": f"The longest route whose solver finishes from {_ROBUST:.0%} of shifted starts."
}


class WindingMazeSettings(maze.WindingMutation, MazeQueue):
    batch: int = 20


class WindingSettings(MazeCoevolutionSettings):
    width: int = mw.setting(10, "A random seed maze's width, in cells.", 2, 500)
    height: int = mw.setting(10, "Its height, in cells.", 2, 500)
    pace: int = mw.setting(64, "Steps in a trial for each cell of the route.", 1, 10_000)
    rungs: int = mw.setting(10, "How many of the longest route lengths are kept.", 1, 1000)
    niches: Literal["species", "queue", "limit", "both", "families"] = mw.setting(
        "limit",
        "Beside the mazes' ladder: species of agents, nothing, or with any other value a limit.",
    )
    # Far more agents are born than the mazes admit, so those that solve the most mazes prevail.
    uses: int = 1
    agents: mw.AgentSettings = mw.AgentSettings(capacity=60, batch=60, weight_sigma=0.6)
    mazes: WindingMazeSettings = WindingMazeSettings()
    robot: maze.Robot = maze.Robot(goal_radius=12)
    robust: maze.Robustness = maze.Robustness(starts=16)
    bootstrap: GuidedBootstrap = GuidedBootstrap(recurrent=True)

    def check(self) -> None:
        super().check()
        if self.mazes.capacity < self.rungs:
            raise mw.InputError(f"mazes.capacity must be at least rungs, {self.rungs}")


def _setup(settings: WindingSettings, threads: int, device: str) -> mw.Domain:
    simulator, pace = (
        maze.Simulator(settings.robot, settings.robust, threads, device),
        settings.pace,
    )
    new_maze = partial(
        maze.random_winding_maze, width=settings.width, height=settings.height, pace=pace
    )

    def easiest() -> dict[str, maze.Maze]:
        return {f"at pace = {pace}": new_maze(np.random.default_rng(0))}

    as_seed = partial(maze.WindingMaze.of, pace=pace)
    return coevolving(settings, simulator, 6, as_seed, easiest).changed(
        new_task=new_maze,
        niches=mw.Ladder(_rank, settings.rungs, settings.resource_limit),
        presentation=mw.Presentation(
            title="Winding mazes and their solvers",
            about=f"{simulator.presentation().about} A maze's rank is the length of its route.",
            terms=_TERMS,
            traits=_traits,
            conclude=partial(_conclude, simulator),
        ),
    )


def _rank(task: maze.WindingMaze) -> int:
    """A detour adds an even number of cells."""
    return len(task.route) // 2


def _traits(task: maze.WindingMaze) -> dict[str, float]:
    turns = np.diff(task.route, 2, axis=0).any(axis=1).sum()
    return {"route": len(task.route), "turns": int(turns)}


def _conclude(
    simulator: maze.Simulator, found: mw.Findings, folder: Path, outcome: mw.Outcome
) -> mw.Outcome:
    shares = zip(found.finds.items(), simulator.robustness([*found.finds.values()]), strict=True)
    routes = {file: find.task.route for (file, find), share in shares if share >= _ROBUST}
    cells, message = 0, f"No solver finishes from {_ROBUST:.0%} of them."
    if routes:
        file = max(routes, key=lambda file: len(routes[file]))
        cells, direct = len(routes[file]), routes[file][-1].sum() + 1
        message = (
            f"The longest route whose solver finishes from {_ROBUST:.0%} of them is in {file}:"
            f" {cells} cells, {cells / direct:.1f} times the direct one."
        )
    result = outcome.result | {"robust_route": cells}
    return replace(outcome, result=result, message=f"{outcome.message} {message}")


WINDING = mw.Domain(
    setup=_setup,
    settings=WindingSettings,
    live=("route_max", "turns_max", "connections_mean", "share_solved"),
)
