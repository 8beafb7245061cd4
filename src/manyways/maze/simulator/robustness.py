"""The same maze from slightly different starts, which tells a skill from a lucky path."""

import math
from collections.abc import Sequence

import numpy as np

from manyways.base.arrays import checked_int, finite_array, generator
from manyways.base.errors import InputError
from manyways.base.settings import Given, Settings, as_settings, setting
from manyways.maze.genomes.divided import check_generator
from manyways.maze.maze import Maze
from manyways.maze.simulator.courses import checked_mazes, courses_of
from manyways.maze.simulator.drive import TRIALS, Courses, Results
from manyways.maze.simulator.grid_walls import CELL
from manyways.maze.simulator.robot import OUTPUTS, Robot
from manyways.neat.network import Network
from manyways.neat.networks import pack_all
from manyways.worlds.driver import Batch
from manyways.worlds.jobs import Jobs
from manyways.worlds.simulation import Device, simulate

SHIFT = 2.0  # units
_GROWTH = 4  # most that fail do so at once, so each round of starts is this much larger


def shifted(
    maze: Maze,
    count: int,
    rng: np.random.Generator,
    shift: float = SHIFT,
    robot: Given[Robot] = None,
) -> list[Maze]:
    """`count` copies of a maze, whose starts are spread evenly within `shift` units of its own.

    The shift is less where `robot` would touch a wall. The copies share the maze's walls and
    tables, so each costs about as much as a trial.
    """
    checked_mazes([maze])
    count, robot = checked_int(count, "count", 0, 10**6), as_settings(robot, Robot)
    check_generator(rng)
    if finite_array(shift, "shift").ndim or shift < 0:
        raise InputError(f"shift must be a number from 0 up, not {shift!r:.60}")
    maze.check(robot)
    shift, (start_gap, goal_gap) = _leeway(maze, shift, robot), maze._gaps
    parts = ("segments", "goal", "heading", "steps", "side", "table", "_walls")
    shared = {name: getattr(maze, name) for name in parts}
    shared["_gaps"] = max(start_gap - shift, robot.radius), goal_gap
    starts = (maze.start + shift * _in_a_disc(count, rng)).tolist()
    copies = [Maze.__new__(Maze) for _ in starts]
    for copy, start in zip(copies, starts, strict=True):
        copy._fix(**shared, start=tuple(start))
    return copies


class Robustness(Settings):
    """The robust criterion: a solver must finish from shifted starts as well as the maze's own."""

    starts: int = setting(
        0, "Shifted starts that a solver must also finish from; new ones each time.", 0, 1000
    )
    shift: float = setting(SHIFT, "How far a start is shifted at most, in units.", 0, CELL)

    @property
    def rule(self) -> str:
        """For a report, after the sentences on the task."""
        if not self.starts:
            return ""
        return (
            f" To count, it must also finish from {self.starts:,} more starts, drawn anew within"
            f" {self.shift:g} units of the green dot."
        )

    def trials(
        self,
        networks: Sequence[Network],
        mazes: Sequence[Maze],
        pairs: np.ndarray,
        seed: int,
        robot: Robot,
        threads: int | None,
        device: Device = "cpu",
        give_up: bool = False,
    ) -> np.ndarray:
        """(pairs, starts): the steps from each start that `shifted` would draw from this seed.

        A failure's are negative. With `give_up`, some after it are not tried, and are 0.
        """
        steps = np.zeros((len(pairs), self.starts), np.int32)
        if not steps.size:
            return steps
        packed, courses = pack_all(networks, robot.input_count, len(OUTPUTS)), courses_of(mazes)
        leeways = [_leeway(maze, self.shift, robot) for maze in mazes]
        starts = np.multiply.outer(leeways, _in_a_disc(self.starts, generator(seed)))
        starts += np.array([maze.start for maze in mazes])[:, None]
        going, first = np.arange(len(pairs)), 0
        while len(going) and first < self.starts:
            end = min(_GROWTH * first + 1, self.starts) if give_up else self.starts
            jobs = Jobs(pairs[going] * (1, end - first), end - first)
            results = Results.of(jobs.total)
            problems = _from_each(courses, starts[:, first:end])
            batch = Batch(packed, problems, (robot.body, mazes[0].side > 0), jobs, results)
            simulate(TRIALS, batch, threads, device)
            steps[going, first:end] = taken = results.steps.reshape(len(going), -1)
            going, first = going[(taken > 0).all(axis=1)], end
        return steps


def _leeway(maze: Maze, shift: float, robot: Robot) -> float:
    return min(shift, maze._gaps[0] - robot.radius)


def _in_a_disc(count: int, rng: np.random.Generator) -> np.ndarray:
    """(count, 2). Points of the square are drawn and some dropped: a sine may differ by machine."""
    points = np.zeros((0, 2))
    while len(points) < count:
        drawn = rng.uniform(-1, 1, (math.ceil(1.5 * count), 2))
        points = np.concatenate([points, drawn[np.square(drawn).sum(axis=1) <= 1]])
    return points[:count]


def _from_each(courses: Courses, starts: np.ndarray) -> Courses:
    """Each maze once for each of its starts, (mazes, count, 2)."""
    count = starts.shape[1]
    poses, sides, budgets = (column.repeat(count, axis=0) for column in courses[2:])
    poses[:, :2] = starts.reshape(-1, 2) / CELL
    offsets = courses.starts.repeat(count)[: len(poses) + 1]
    return Courses(courses.tables, offsets, poses, sides, budgets)
