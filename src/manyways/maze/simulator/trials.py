"""Run networks in mazes. Everything is checked here, before it reaches the kernel."""

from collections.abc import Hashable, Iterable, Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np
from numpy.typing import ArrayLike

from manyways.base.arrays import checked_pairs
from manyways.base.errors import InputError
from manyways.base.settings import Given
from manyways.maze.maze import Maze
from manyways.maze.simulator.courses import GRID, Mazes, checked_mazes, courses_of
from manyways.maze.simulator.drive import TRIALS, Results
from manyways.maze.simulator.robot import OUTPUTS, Robot
from manyways.neat.network import Network
from manyways.neat.networks import checked_networks, pack_all
from manyways.worlds.driver import Batch
from manyways.worlds.grouping import run_in_groups, settings_of
from manyways.worlds.jobs import Jobs, each_on_all
from manyways.worlds.simulation import Device, simulate


@dataclass
class Trial:
    """How one network did in one maze."""

    solved: bool
    steps: int  # to the goal, or else the whole budget
    path: np.ndarray  # (steps, 2): the position after each step


def navigate(network: Network, maze: Maze, robot: Given[Robot] = None) -> Trial:
    """Drive one network through one maze.

    `robot` is a Robot or a dict; without it, a network drives the one in its file.
    """
    return navigate_each([network], [maze], robot=robot)[0]


def navigate_each(
    networks: Iterable[Network],
    mazes: Iterable[Maze],
    threads: int | None = None,
    robot: Given[Robot] = None,
) -> list[Trial]:
    """The first network in the first maze, the second in the second, and so on."""
    networks, mazes = checked_networks(networks), checked_mazes(mazes)
    if len(networks) != len(mazes):
        raise InputError(f"there are {len(networks)} networks for {len(mazes)} mazes")
    jobs = Jobs(np.arange(len(mazes)).repeat(2).reshape(-1, 2))
    steps, _, paths = run_trials(networks, mazes, jobs, threads, robot, "paths")
    return [
        Trial(taken > 0, abs(taken), path[: abs(taken)].copy())
        for taken, path in zip(steps.tolist(), paths, strict=True)
    ]


def explore(
    networks: Iterable[Network],
    maze: Maze,
    threads: int | None = None,
    robot: Given[Robot] = None,
    device: Device = "cpu",
) -> tuple[np.ndarray, np.ndarray]:
    """Drive every network through one maze, and return two arrays.

    They are the steps to the goal, (networks,), with 0 if unsolved; and where each ended,
    (networks, 2).
    """
    networks, jobs = each_on_all(checked_networks(networks), 1)
    steps, ends, _ = run_trials(
        networks, checked_mazes([maze]), jobs, threads, robot, "ends", device
    )
    return _solved(steps), ends


def solve_all(
    networks: Iterable[Network],
    mazes: Iterable[Maze],
    threads: int | None = None,
    robot: Given[Robot] = None,
    device: Device = "cpu",
) -> np.ndarray:
    """Drive every network through every maze.

    It returns (networks, mazes): the steps that each takes to each goal, and 0 where it fails.
    """
    networks, (distinct, numbers) = checked_networks(networks), _distinct(mazes)
    networks, jobs = each_on_all(networks, len(distinct))
    steps = run_trials(networks, distinct, jobs, threads, robot, "steps", device).steps
    table = _solved(steps).reshape(len(jobs.firsts), len(distinct))
    return table if len(distinct) == len(numbers) else table.take(numbers, axis=1)


def solve_pairs(
    networks: Iterable[Network],
    mazes: Iterable[Maze],
    pairs: ArrayLike,
    threads: int | None = None,
    robot: Given[Robot] = None,
    device: Device = "cpu",
) -> np.ndarray:
    """Like `solve_all`, for rows of (network index, maze index). It returns (pairs,)."""
    networks, (distinct, numbers) = checked_networks(networks), _distinct(mazes)
    table = checked_pairs(pairs, len(networks), len(numbers))
    codes, positions = np.unique(
        table[:, 0] * len(distinct) + numbers[table[:, 1]], return_inverse=True
    )
    jobs = Jobs(np.stack(np.divmod(codes, max(len(distinct), 1)), axis=1))
    steps = run_trials(networks, distinct, jobs, threads, robot, "steps", device).steps
    return _solved(steps)[positions]


def _solved(steps: np.ndarray) -> np.ndarray:
    return np.maximum(steps, 0, out=steps)


def _distinct(mazes: Iterable[Maze]) -> tuple[list[Maze], np.ndarray]:
    """Different genes often give the same walls. Returns one of each, and each maze's number."""
    seen: dict[Hashable, tuple[int, Maze]] = {}
    numbers = [seen.setdefault(maze.key, (len(seen), maze))[0] for maze in checked_mazes(mazes)]
    return [maze for _, maze in seen.values()], np.array(numbers, np.int64)


def run_trials(
    networks: Sequence[Network],
    mazes: Sequence[Maze],
    jobs: Jobs,
    threads: int | None,
    robot: Given[Robot],
    detail: Literal["steps", "ends", "paths"] = "steps",
    device: Device = "cpu",
) -> Results:
    """Run checked jobs, even those that repeat. A failure's `steps` are minus those simulated."""
    robots, driven = settings_of(networks, robot, "maze", Robot)
    longest = max((maze.steps for maze in mazes), default=0) if detail == "paths" else 0
    results = Results.of(jobs.total, detail != "steps", longest)

    def run(
        networks: Sequence[Network],
        mazes: Sequence[Maze],
        jobs: Jobs,
        results: Results,
        group: int,
    ) -> None:
        robot = robots[group // 2]
        packed = pack_all(networks, robot.input_count, len(OUTPUTS))
        for maze in unchecked and mazes:
            maze.check(robot)
        if jobs.total:
            batch = Batch(packed, courses_of(mazes), (robot.body, mazes[0].side > 0), jobs, results)
            simulate(TRIALS, batch, threads, device)

    unchecked = () if isinstance(mazes, Mazes) and mazes.are_all(GRID) else mazes
    if len(robots) == 1 and len({maze.side > 0 for maze in unchecked}) < 2:
        run(networks, mazes, jobs, results, 0)
    else:  # the kernel takes one robot and one kind of wall at a time
        pairs = jobs.pairs()
        groups = 2 * driven[pairs[:, 0]] + np.array([maze.side > 0 for maze in mazes])[pairs[:, 1]]
        run_in_groups(run, networks, mazes, pairs, results, groups)
    return results
