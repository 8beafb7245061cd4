"""Minimal criterion coevolution of mazes and agents (Brant and Stanley, 2017)."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import manyways as mw
from manyways import maze
from manyways.maze.presets.coevolving import (
    GeneCoevolutionSettings,
    MazeQueue,
    coevolving,
    with_genes,
)

_TERMS = {
    "walls": "A maze's genes, each of which adds a wall with one passage.",
    "full mazes": "Mazes at maximum complexity: no room is left to divide.",
}


class MazeSettings(maze.MazeMutation, MazeQueue):
    pass


class MccSettings(GeneCoevolutionSettings):
    niches: Any = "species"
    mazes: MazeSettings = MazeSettings()
    steps: int = mw.setting(600, "Steps in a trial.", 1, 1_000_000)


def _setup(settings: MccSettings, threads: int, device: str) -> mw.Domain:
    simulator = maze.Simulator(settings.robot, settings.robust, threads, device)
    side, steps = settings.side, settings.steps

    def easiest() -> dict[str, maze.Maze]:
        return {f"at side = {side}": maze.Maze.from_genes([], side, steps)}

    as_seed = partial(with_genes, maze.DividedMaze)
    return coevolving(settings, simulator, 2, as_seed, easiest).changed(
        new_task=partial(maze.random_maze, walls=settings.seed_walls, side=side, steps=steps),
        task_distance=maze.maze_distance,
        guide=simulator.attempt,
        presentation=mw.Presentation(
            terms=_TERMS,
            traits=lambda task: {"walls": len(task.genes)},
            census=lambda mazes, _: {"full_mazes": sum(each.full for each in mazes)},
            conclude=_conclude,
        ),
    )


def _conclude(found: mw.Findings, folder: Path, outcome: mw.Outcome) -> mw.Outcome:
    def exhibits() -> Iterator[Any]:
        yield from outcome.exhibits
        scenes = maze.draw_construction(max(found.run.tasks(), key=lambda task: len(task.genes)))
        pages = {f"gene {number}": [scene] for number, scene in enumerate(scenes, 1)}
        note = "Each gene divides the next room with a wall, in orange, that has one passage."
        yield mw.Gallery("A maze, gene by gene", pages, note)

    message = (
        f"{outcome.message} {outcome.result['full_mazes']} mazes are at maximum complexity, and two"
        f" solutions lie {outcome.result['diversity']:.1f} units apart on average."
    )
    return replace(outcome, message=message, exhibits=exhibits())


MCC = mw.Domain(
    setup=_setup,
    settings=MccSettings,
    live=("walls_mean", "connections_mean", "diversity", "share_solved"),
)
