"""What the coevolutions of mazes have in common, whatever their genome."""

from collections.abc import Callable
from dataclasses import replace
from operator import attrgetter
from pathlib import Path
from typing import Any

import numpy as np

import manyways as mw
from manyways import maze
from manyways.maze.presets.novelty import MazeSearchSettings


class MazeBootstrap(MazeSearchSettings, mw.BootstrapSettings):
    # Seeds are born over the whole range of weights, which keeps their species apart.
    weight_start: float = 5.0
    weight_sigma: float = 0.7
    weight_share: float = 0.2
    weight_replace: float = 0.05
    mazes: int = mw.setting(10, "Random seed mazes, if no files are given.", 1, 100_000)
    tasks = property(attrgetter("mazes"))


class GuidedBootstrap(MazeBootstrap):
    """For searches that the route guides, since novelty alone solves few large mazes."""

    novelty: float = 0.5
    budget: int = 30_000
    agents: int = 10  # one a maze; only species have a use for more
    weight_start: float = 1.5
    weight_sigma: float = 0.25
    weight_share: float = 0.3


class MazeQueue(mw.QueueSettings):
    capacity: int = 50
    batch: int = 10


class MazeCoevolutionSettings(mw.CriterionSettings):
    seed_mazes: tuple[str, ...] = mw.file_setting(
        (), "Files of mazes of this preset's kind, in place of random seed mazes."
    )
    legend: maze.Legend = mw.setting(maze.Legend(), "What the seed mazes' files do not say.")
    mazes: MazeQueue = mw.setting(MazeQueue(), "The mazes' queue and mutation.")
    robot: maze.Robot = mw.setting(maze.Robot(), "The robot.")
    robust: maze.Robustness = mw.setting(maze.Robustness(), "The robust criterion.")
    bootstrap: MazeBootstrap = MazeBootstrap()
    tasks = property(attrgetter("mazes"))


class GeneCoevolutionSettings(MazeCoevolutionSettings):
    side: int = mw.setting(10, "The side of a seed maze, in cells.", 4, 500)
    seed_walls: int = mw.setting(8, "Wall genes in a random seed maze.", 1, 10_000)


def coevolving(
    settings: Any,
    simulator: maze.Simulator,
    waves: int,
    as_seed: Callable[[maze.Maze], maze.Maze],
    easiest: Callable[[], dict[str, maze.Maze]] = dict,
) -> mw.Domain:
    """All but the genome. `as_seed` checks a maze from a file.

    Random seeds are hopeless if the `easiest` is.
    """
    steps = getattr(settings, "steps", None)

    def load(path: str) -> maze.Maze:
        loaded = maze.load(path, steps, settings.robot, **dict(settings.legend))
        with mw.InputError.about(path):
            return as_seed(loaded)

    def check(tasks: dict[str, maze.Maze]) -> None:
        for name, task in (tasks or easiest()).items():
            with mw.InputError.about(name):
                task.check_solvable(settings.robot)

    def conclude(found: mw.Findings, folder: Path, outcome: mw.Outcome) -> mw.Outcome:
        share = float(np.mean(simulator.robustness([*found.finds.values()]) or 0))
        message = f"{outcome.message} A maze's solver finishes from {share:.0%} of shifted starts."
        result = outcome.result | {"shifted_starts_solved": share}
        return replace(outcome, result=result, message=message)

    return mw.Domain(
        simulator.criterion(waves),
        simulator.inputs,
        simulator.outputs,
        tasks=list(map(Path, settings.seed_mazes)) or None,
        new_task=maze.random_maze,
        mutate=settings.mazes,
        guide=simulator.along_the_route,
        check=check,
        presentation=simulator.presentation(steps),
    ).changed(presentation=mw.Presentation(load=load, conclude=conclude))


def with_genes(kind: Any, task: maze.Maze) -> maze.Maze:
    if not isinstance(task, kind):
        raise mw.InputError("a seed maze needs genes, as in the mazes/ of a run of this preset")
    return task
