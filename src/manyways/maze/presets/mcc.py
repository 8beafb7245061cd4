"""Minimal criterion coevolution of mazes and agents, as a domain."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import partial
from operator import attrgetter
from pathlib import Path
from typing import Any

import numpy as np

from manyways.base.errors import InputError, about
from manyways.base.settings import file_setting, setting
from manyways.coevolution.criterion import Batched
from manyways.coevolution.population import MAX_CAPACITY, QueueSettings
from manyways.experiments.domain import Domain, Presentation, Result
from manyways.experiments.protocol import Exhibit, Gallery, Outcome
from manyways.experiments.settings import BootstrapSettings, CriterionSettings, NicheName
from manyways.maze.drawing import draw_construction
from manyways.maze.formats.files import load
from manyways.maze.formats.legend import Legend
from manyways.maze.genomes.divided import MazeMutation, maze_distance, random_maze
from manyways.maze.maze import MAX_SIDE, DividedMaze, Maze
from manyways.maze.presets.finds import SHIFTED, Solutions
from manyways.maze.presets.novelty import ABOUT, MazeSearchSettings, attempt
from manyways.maze.simulator.courses import Mazes
from manyways.maze.simulator.robot import OUTPUTS, Robot
from manyways.maze.simulator.robustness import Robustness
from manyways.maze.simulator.trials import run_trials
from manyways.worlds.jobs import Jobs

_GENE_TERMS = {
    "walls": "A maze's genes, each of which adds a wall with one passage.",
    "full mazes": "Mazes at maximum complexity: no room is left to divide.",
}
_TERMS = {
    "diversity": "The mean distance between two solutions' paths, step by step.",
    "route": "The cells on a maze's way from start to goal.",
    "turns": "The bends in a maze's route.",
    "dead ends": "Cells with three walls, other than the start and the goal.",
    "shifted starts solved": SHIFTED,
}


class MazeBootstrap(MazeSearchSettings, BootstrapSettings):
    # Seeds are born over the whole range of weights, which keeps their species apart.
    weight_start: float = 5.0
    weight_sigma: float = 0.7
    weight_share: float = 0.2
    weight_replace: float = 0.05
    mazes: int = setting(10, "Random seed mazes, if no files are given.", 1, MAX_CAPACITY)
    tasks = property(attrgetter("mazes"))


class MazeQueue(QueueSettings):
    capacity: int = 50
    batch: int = 10


class MazeSettings(MazeMutation, MazeQueue):
    pass


class MazeCoevolutionSettings(CriterionSettings):
    seed_mazes: tuple[str, ...] = file_setting(
        (), "Files of mazes of this preset's kind, in place of random seed mazes."
    )
    legend: Legend = setting(Legend(), "What the seed mazes' files do not say.")
    mazes: MazeQueue = setting(MazeQueue(), "The mazes' queue and mutation.")
    robot: Robot = setting(Robot(), "The robot.")
    robust: Robustness = setting(Robustness(), "The robust criterion.")
    bootstrap: MazeBootstrap = MazeBootstrap()
    tasks = property(attrgetter("mazes"))


class GeneCoevolutionSettings(MazeCoevolutionSettings):
    side: int = setting(10, "The side of a seed maze, in cells.", 4, MAX_SIDE)
    seed_walls: int = setting(8, "Wall genes in a random seed maze.", 1, 10_000)


class MccSettings(GeneCoevolutionSettings):
    niches: NicheName = "species"
    mazes: MazeSettings = MazeSettings()
    steps: int = setting(600, "Steps in a trial.", 1, 1_000_000)


def coevolving(
    settings: MazeCoevolutionSettings,
    threads: int,
    device: Any,
    waves: int,
    as_seed: Callable[[Maze], Maze],
    easiest: Callable[[], dict[str, Maze]] = dict,
) -> dict[str, Any]:
    """The parts of a domain that every genome of mazes has in common.

    `as_seed` checks a maze from a file. Random seeds are hopeless if the `easiest` is.
    """
    robot, robust, steps = settings.robot, settings.robust, getattr(settings, "steps", None)
    solutions, where = (
        Solutions(robot, threads, robust),
        {"threads": threads, "robot": robot, "device": device},
    )

    def seed_maze(path: str) -> Maze:
        maze = load(path, steps, robot, **dict(settings.legend))
        with about(path):
            return as_seed(maze)

    def solves(agents: Any, mazes: Sequence[Maze], pairs: np.ndarray, seed: int) -> Result:
        mazes = Mazes.of(mazes)
        taken = run_trials(agents, mazes, Jobs(pairs), **where).steps
        solved, steps = taken > 0, np.abs(taken).astype(np.int64)
        if robust.starts:
            more = robust.trials(agents, mazes, pairs[solved], seed, give_up=True, **where)
            steps[solved] += np.abs(more).sum(axis=1)
            solved[solved] = (more > 0).all(axis=1)
        return Result(solved=solved, steps=steps)

    def check(tasks: dict[str, Maze]) -> None:
        for name, maze in (tasks or easiest()).items():
            with about(name):
                maze.check_solvable(robot)

    return {
        "function": Batched(solves, waves, deterministic=not robust.starts, collect=Mazes.of),
        "inputs": robot.inputs,
        "outputs": OUTPUTS,
        "tasks": list(map(Path, settings.seed_mazes)) or None,
        "mutate": settings.mazes,
        "guide": partial(attempt, **where),
        "check": check,
        "presentation": Presentation(
            task="maze",
            about=ABOUT + robust.rule,
            terms=_TERMS,
            metadata=solutions.metadata(steps),
            diversity=solutions.diversity,
            differences=solutions.differences,
            difficulty=solutions.difficulty,
            picture=solutions.picture,
            save=solutions.save,
            load=seed_maze,
            conclude=solutions.conclude,
        ),
    }


def with_genes(kind: type[Maze], maze: Maze) -> Maze:
    if not isinstance(maze, kind):
        raise InputError("a seed maze needs genes, as in the mazes/ of a run of this preset")
    return maze


def _setup(settings: MccSettings, threads: int, device: Any) -> Domain:
    def easiest() -> dict[str, Maze]:
        return {f"at side = {settings.side}": Maze.from_genes([], settings.side, settings.steps)}

    parts = coevolving(settings, threads, device, 2, partial(with_genes, DividedMaze), easiest)
    parts["presentation"] = replace(
        parts["presentation"],
        terms=_TERMS | _GENE_TERMS,
        traits=lambda maze: {"walls": len(maze.genes)},
        census=lambda mazes, _: {"full_mazes": sum(maze.full for maze in mazes)},
        conclude=partial(_conclude, parts["presentation"].conclude),
    )
    sizes: Any = {"walls": settings.seed_walls, "side": settings.side, "steps": settings.steps}
    return Domain(**parts, new_task=partial(random_maze, **sizes), task_distance=maze_distance)


def _conclude(common: Any, run: Any, folder: Path, outcome: Outcome) -> Outcome:
    def exhibits() -> Iterator[Exhibit]:
        yield from outcome.exhibits
        scenes = draw_construction(max(run.mcc.tasks, key=lambda maze: len(maze.genes)))
        pages = {f"gene {number}": [scene] for number, scene in enumerate(scenes, 1)}
        note = "Each gene divides the next room with a wall, in orange, that has one passage."
        yield Gallery("A maze, gene by gene", pages, note)

    message = (
        f"{outcome.message} {outcome.result['full_mazes']} mazes are at maximum complexity, and two"
        f" solutions lie {outcome.result['diversity']:.1f} units apart on average."
    )
    return common(run, folder, Outcome(outcome.result, message, exhibits()))


MCC = Domain(
    setup=_setup,
    settings=MccSettings,
    live=("walls_mean", "connections_mean", "diversity", "share_solved"),
)
