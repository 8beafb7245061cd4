"""Minimal criterion coevolution of mazes whose routes get longer, and solvers that are robust."""

from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from manyways.base.arrays import generator
from manyways.base.errors import InputError
from manyways.base.settings import setting
from manyways.coevolution.niches import Ladder
from manyways.experiments.domain import Domain
from manyways.experiments.protocol import Outcome
from manyways.experiments.settings import AgentSettings, NicheName, resource_limit
from manyways.maze.cells import lattice_of, middle_of
from manyways.maze.genomes.winding import (
    MAX_PACE,
    PACE,
    WindingMaze,
    WindingMutation,
    random_winding_maze,
)
from manyways.maze.maze import MAX_SIDE, Maze
from manyways.maze.presets.finds import Solutions, with_robustness
from manyways.maze.presets.guiding import GuidedBootstrap, along_the_route
from manyways.maze.presets.mcc import MazeCoevolutionSettings, MazeQueue, coevolving
from manyways.maze.simulator.robot import Robot
from manyways.maze.simulator.robustness import Robustness

_ROBUST = 0.9  # the share of shifted starts
_TERMS = {
    "robust route": f"The longest route whose solver finishes from {_ROBUST:.0%} of shifted starts."
}


class WindingMazeSettings(WindingMutation, MazeQueue):
    batch: int = 20


class WindingSettings(MazeCoevolutionSettings):
    width: int = setting(10, "A random seed maze's width, in cells.", 2, MAX_SIDE)
    height: int = setting(10, "Its height, in cells.", 2, MAX_SIDE)
    pace: int = setting(PACE, "Steps in a trial for each cell of the route.", 1, MAX_PACE)
    rungs: int = setting(10, "How many of the longest route lengths are kept.", 1, 1000)
    niches: NicheName = setting(
        "limit",
        "Beside the mazes' ladder: species of agents, nothing, or with any other value a limit.",
    )
    # Far more agents are born than the mazes admit, so those that solve the most mazes prevail.
    uses: int = 1
    agents: AgentSettings = AgentSettings(capacity=60, batch=60, weight_sigma=0.6)
    mazes: WindingMazeSettings = WindingMazeSettings()
    robot: Robot = Robot(goal_radius=12)
    robust: Robustness = Robustness(starts=16)
    bootstrap: GuidedBootstrap = GuidedBootstrap(recurrent=True)

    def check(self) -> None:
        super().check()
        if self.mazes.capacity < self.rungs:
            raise InputError(f"mazes.capacity must be at least rungs, {self.rungs}")


def _setup(settings: WindingSettings, threads: int, device: Any) -> Domain:
    new_maze = partial(
        random_winding_maze, width=settings.width, height=settings.height, pace=settings.pace
    )

    def easiest() -> dict[str, Maze]:
        return {f"at pace = {settings.pace}": new_maze(generator(0))}

    parts = coevolving(settings, threads, device, 6, partial(_as_seed, settings.pace), easiest)
    shown, solutions = parts["presentation"], Solutions(settings.robot, threads, settings.robust)
    parts["guide"] = partial(along_the_route, parts["guide"])
    parts["presentation"] = replace(
        shown,
        title="Winding mazes and their solvers",
        about=f"{shown.about} A maze's rank is the length of its route.",
        terms={**shown.terms, **_TERMS},
        traits=_traits,
        conclude=partial(_conclude, solutions),
    )
    ladder = Ladder(_rank, settings.rungs, resource_limit(settings))
    return Domain(**parts, new_task=new_maze, niches=ladder)


def _rank(maze: WindingMaze) -> int:
    """A detour adds an even number of cells."""
    return len(maze.route) // 2


def _as_seed(pace: int, maze: Maze) -> WindingMaze:
    if maze.side:
        lattice = lattice_of(maze)
        last = lattice.shape[1] // 2 - 1, lattice.shape[0] // 2 - 1
        if min(last) > 0 and (maze.start, maze.goal) == (WindingMaze.start, middle_of(last)):
            return WindingMaze(lattice, pace)
    raise InputError(
        "a seed maze must be a rectangle of at least 2 x 2 cells with thin walls, from the top left"
        " cell to the bottom right one"
    )


def _traits(maze: WindingMaze) -> dict[str, float]:
    turns = np.diff(maze.route, 2, axis=0).any(axis=1).sum()
    return {"route": len(maze.route), "turns": int(turns)}


def _conclude(solutions: Solutions, run: Any, folder: Path, outcome: Outcome) -> Outcome:
    shares = solutions.robustness(finds := run.finds())
    outcome = with_robustness(outcome, shares)
    robust = [find for find, share in zip(finds, shares, strict=True) if share >= _ROBUST]
    cells, message = 0, f"No solver finishes from {_ROBUST:.0%} of them."
    if robust:
        best = max(robust, key=lambda find: len(find.task.route))
        cells, direct = len(best.task.route), best.task.route[-1].sum() + 1
        message = (
            f"The longest route whose solver finishes from {_ROBUST:.0%} of them is in"
            f" {run.task_file(best.task_id)}: {cells} cells, {cells / direct:.1f} times the"
            " direct one."
        )
    return replace(
        outcome,
        result={**outcome.result, "robust_route": cells},
        message=f"{outcome.message} {message}",
    )


WINDING = Domain(
    setup=_setup,
    settings=WindingSettings,
    live=("route_max", "turns_max", "connections_mean", "share_solved"),
)
