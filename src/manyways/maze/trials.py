"""Run networks in mazes. Everything is checked here, before it reaches the kernel."""

from collections.abc import Hashable, Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np
from numpy.typing import ArrayLike

from manyways.base.arrays import all_pairs, checked_pairs, starts_of
from manyways.base.errors import InputError
from manyways.maze.drive import TRIALS, Courses, Results
from manyways.maze.maze import Maze
from manyways.maze.robot import INPUTS, OUTPUTS, Robot
from manyways.neat.network import Network
from manyways.neat.networks import checked_networks, pack_all, saved_settings
from manyways.worlds.simulation import Batch, Device, simulate


@dataclass
class Trial:
    solved: bool
    steps: int  # to the goal, or else the whole budget
    path: np.ndarray  # (steps, 2): the position after each step


def described(network: Network, robot: Robot, **more: object) -> Network:
    """A network with what its controller file needs to say of this domain."""
    return network.described(
        domain="maze", inputs=INPUTS, outputs=OUTPUTS, settings=robot.model_dump(), **more
    )


def navigate(network: Network, maze: Maze, robot: Robot | None = None) -> Trial:
    """One trial. Unless `robot` is given, a network drives the one that its file names."""
    return navigate_each([network], [maze], robot=robot)[0]


def navigate_each(
    networks: Sequence[Network],
    mazes: Sequence[Maze],
    threads: int | None = None,
    robot: Robot | None = None,
) -> list[Trial]:
    """The first network in the first maze, the second in the second, and so on."""
    if len(networks) != len(mazes):
        raise InputError(f"there are {len(networks)} networks for {len(mazes)} mazes")
    jobs = np.arange(len(mazes)).repeat(2).reshape(-1, 2)
    steps, _, paths = _run(networks, _checked(mazes), jobs, threads, robot, "paths")
    return [
        Trial(taken > 0, taken or maze.steps, path[: taken or maze.steps].copy())
        for taken, maze, path in zip(steps.tolist(), mazes, paths, strict=True)
    ]


def explore(
    networks: Sequence[Network],
    maze: Maze,
    threads: int | None = None,
    robot: Robot | None = None,
    device: Device = "cpu",
) -> tuple[np.ndarray, np.ndarray]:
    """Each network's steps to the goal (0: unsolved), and the point where it ended."""
    return _run(
        networks,
        _checked([maze]),
        all_pairs(len(checked_networks(networks)), 1),
        threads,
        robot,
        "ends",
        device,
    )[:2]


def solve_all(
    networks: Sequence[Network],
    mazes: Sequence[Maze],
    threads: int | None = None,
    robot: Robot | None = None,
    device: Device = "cpu",
) -> np.ndarray:
    """The steps that each network takes to the goal of each maze; 0 where it fails."""
    distinct, numbers = _distinct(mazes)
    steps = _run(
        networks,
        distinct,
        all_pairs(len(checked_networks(networks)), len(distinct)),
        threads,
        robot,
        "steps",
        device,
    ).steps
    return steps.reshape(len(networks), len(distinct))[:, numbers]


def solve_pairs(
    networks: Sequence[Network],
    mazes: Sequence[Maze],
    pairs: ArrayLike,
    threads: int | None = None,
    robot: Robot | None = None,
    device: Device = "cpu",
) -> np.ndarray:
    """Like `solve_all`, for rows of (network index, maze index)."""
    distinct, numbers = _distinct(mazes)
    table = checked_pairs(pairs, len(networks), len(mazes))
    codes, positions = np.unique(
        table[:, 0] * len(distinct) + numbers[table[:, 1]], return_inverse=True
    )
    jobs = np.stack(np.divmod(codes, max(len(distinct), 1)), axis=1)
    return _run(networks, distinct, jobs, threads, robot, "steps", device).steps[positions]


def _checked(mazes: Sequence[Maze]) -> Sequence[Maze]:
    if not isinstance(mazes, Sequence) or not all(
        issubclass(kind, Maze) for kind in set(map(type, mazes))
    ):
        raise InputError(f"expected mazes, not {mazes!r:.100}")
    return mazes


def _distinct(mazes: Sequence[Maze]) -> tuple[list[Maze], np.ndarray]:
    """Different genes often give the same walls. Returns one of each, and each maze's number."""
    seen: dict[Hashable, tuple[int, Maze]] = {}
    numbers = [seen.setdefault(maze.key, (len(seen), maze))[0] for maze in _checked(mazes)]
    return [maze for _, maze in seen.values()], np.array(numbers, np.int64)


def courses_of(mazes: Sequence[Maze]) -> Courses:
    tables = [maze.table for maze in mazes]
    poses = np.frombuffer(bytearray().join(maze.pose for maze in mazes), np.float32).reshape(
        len(mazes), -1
    )
    sides = np.array([maze.side for maze in mazes])
    budgets = np.array([maze.steps for maze in mazes])
    return Courses(np.concatenate(tables), starts_of(tables), poses, sides, budgets)


def _run(
    networks: Sequence[Network],
    mazes: Sequence[Maze],
    jobs: np.ndarray,
    threads: int | None,
    robot: Robot | None,
    detail: Literal["steps", "ends", "paths"] = "steps",
    device: Device = "cpu",
) -> Results:
    packed = pack_all(networks, len(INPUTS), len(OUTPUTS))
    robot = robot or saved_settings(networks, "maze", Robot)
    longest = max((maze.steps for maze in mazes), default=0) if detail == "paths" else 0
    results = Results(
        np.zeros(len(jobs), np.int32),
        np.zeros((len(jobs) * (detail != "steps"), 2), np.float32),
        np.zeros((len(jobs) * (detail == "paths"), longest, 2), np.float32),
    )
    on_grid = np.array([maze.side > 0 for maze in mazes], bool)
    if on_grid.any() and not on_grid.all():  # the kernel takes one kind of wall at a time
        for kind in (on_grid, ~on_grid):
            chosen = kind[jobs[:, 1]]
            renumbered = np.column_stack([jobs[chosen, 0], kind.cumsum()[jobs[chosen, 1]] - 1])
            part = _run(
                networks,
                [mazes[index] for index in np.flatnonzero(kind).tolist()],
                renumbered,
                threads,
                robot,
                detail,
                device,
            )
            results.steps[chosen] = part.steps
            if len(part.paths):
                results.paths[chosen, : part.paths.shape[1]] = part.paths
    elif len(jobs):
        for maze in mazes:
            maze.check(robot)
        constants = robot.body, bool(on_grid[0])
        simulate(
            TRIALS, Batch(packed, courses_of(mazes), constants, jobs, results), threads, device
        )
    return results
