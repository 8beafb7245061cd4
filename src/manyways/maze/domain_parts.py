"""The robot's trials as the parts of a `Domain`: its criterion, guides, measures and pictures."""

from collections.abc import Sequence
from dataclasses import replace
from functools import lru_cache
from pathlib import Path
from typing import Any

import numpy as np

from manyways.base.settings import Given, as_settings
from manyways.coevolution.criterion import Batched
from manyways.domain.episodes import Result
from manyways.domain.presentation import Find, Presentation
from manyways.drawing.scene import Scene
from manyways.maze.cells import Routes, cell_of, lattice_of, route_figures
from manyways.maze.drawing import draw, draw_trial
from manyways.maze.formats.files import save
from manyways.maze.maze import GridMaze, Maze
from manyways.maze.simulator.courses import Mazes
from manyways.maze.simulator.grid_walls import CELL
from manyways.maze.simulator.robot import OUTPUTS, Robot
from manyways.maze.simulator.robustness import Robustness
from manyways.maze.simulator.trials import Trial, explore, navigate, navigate_each, run_trials
from manyways.maze.trajectories import diversity, path_distances
from manyways.neat.network import Network
from manyways.neat.networks import Networks
from manyways.search.diversity import Distances, weighted
from manyways.worlds.jobs import Jobs

_SHIFTED_STARTS = 100
_HELD_OUT = 1000  # a seed for them that no criterion and no measure of a run uses
_ABOUT = (
    "A robot must drive from the start, the green dot, to the goal, the red dot, in a limited"
    " number of steps. It senses only how far the walls are and in which direction the goal lies."
    " Its path is blue if it gets there, and orange if not."
)
_TERMS = {
    "diversity": "The mean distance between two solutions' paths, step by step.",
    "route": "The cells on a maze's way from start to goal.",
    "turns": "The bends in a maze's route.",
    "dead ends": "Cells with three walls, other than the start and the goal.",
    "shifted starts solved": f"The share of {_SHIFTED_STARTS} new starts, each a little off the"
    " maze's own, from which its solver still finishes. Near 0, it knows one lucky path.",
}


class Simulator:
    """A robot's trials in mazes, as the parts of a `Domain`. The maze presets are built from it.

    `robot` is a `Robot` and `robust` a `Robustness`, or a dict of either's settings.
    """

    inputs: Sequence[str]  # the names of a network's
    outputs: Sequence[str] = OUTPUTS  # the names of a network's

    def __init__(
        self,
        robot: Given[Robot] = None,
        robust: Given[Robustness] = None,
        threads: int | None = None,
        device: str = "cpu",
    ) -> None:
        self._robot, self._robust = as_settings(robot, Robot), as_settings(robust, Robustness)
        self._on_cpu: Any = {"threads": threads, "robot": self._robot}
        self._on_device: Any = self._on_cpu | {"device": device}
        self.inputs = self._robot.inputs

    def criterion(self, waves: int = 2) -> Batched:
        """The function of a domain whose tasks are mazes: whether each pair reaches the goal."""
        return Batched(self._solves, waves, not self._robust.starts, Mazes.of)

    def attempt(self, networks: Networks, maze: Maze) -> Result:
        """The score is minus the distance left, or 0 if solved, and the behavior the end point."""
        steps, ends = explore(networks, maze, **self._on_device)
        left = np.sqrt(np.square(ends - maze.goal).sum(axis=1))
        taken = np.where(steps > 0, steps, np.int64(maze.steps))
        return Result(np.where(steps > 0, 0, -left), ends, solved=steps > 0, steps=taken)

    def along_the_route(self, networks: Networks, maze: GridMaze) -> Result:
        """Like `attempt`, but scored by the way that is left on a grid, which never deceives."""
        result, (lengths, onward) = self.attempt(networks, maze), _ways(maze)
        x, y = (result.behavior // CELL).astype(int).T
        to_next = np.sqrt(np.square(onward[y, x] - result.behavior).sum(axis=1))
        return replace(result, score=-(lengths[y, x] * CELL + to_next))

    def from_shifted_starts(self, networks: Networks, maze: Maze, which: Any, seed: int) -> Any:
        """(networks under the mask `which`, robust.starts): the steps, negative for a failure."""
        pairs = np.argwhere(np.asarray(which)[:, None])
        return self._robust.trials(networks, [maze], pairs, seed, **self._on_device)

    def robustness(self, finds: Sequence[Find]) -> list[float]:
        """The share of 100 held-out shifted starts that each solver finishes from."""
        solvers, mazes = [find.solver for find in finds], [find.task for find in finds]
        pairs = np.arange(len(finds)).repeat(2).reshape(-1, 2)
        many = self._robust.changed({"starts": _SHIFTED_STARTS})
        steps = many.trials(solvers, mazes, pairs, _HELD_OUT, **self._on_cpu)
        return (steps > 0).mean(axis=1).tolist()

    def draw(self, network: Network, maze: Maze, seed: int = 0, moving: bool = False) -> Scene:
        """A trial with its verdict as the caption; if `moving`, a film of it."""
        return draw_trial(maze, navigate(network, maze, self._robot), self._robot.radius, moving)

    def presentation(self, steps: int | None = None) -> Presentation:
        """How mazes and solvers are saved, compared and shown. Controllers note the `steps`."""
        robot, budget = self._robot.model_dump(mode="json"), {"steps": steps} if steps else {}
        return Presentation(
            task="maze",
            episode="trial",
            about=_ABOUT + self._robust.rule,
            terms=_TERMS,
            metadata={"domain": "maze", "settings": robot, **budget},
            replay=self.draw,
            diversity=lambda finds: diversity([trial.path for trial in self._trials(finds)]),
            differences=self._differences,
            difficulty=self._difficulty,
            picture=lambda find: draw(find.task, navigate(find.solver, find.task, self._robot)),
            save=self._save,
        )

    def _solves(self, agents: Any, mazes: Sequence[Maze], pairs: np.ndarray, seed: int) -> Result:
        mazes, where = Mazes.of(mazes), self._on_device
        taken = run_trials(agents, mazes, Jobs(pairs), **where).steps
        solved, steps = taken > 0, np.abs(taken).astype(np.int64)
        if self._robust.starts:
            more = self._robust.trials(agents, mazes, pairs[solved], seed, give_up=True, **where)
            steps[solved] += np.abs(more).sum(axis=1)
            solved[solved] = (more > 0).all(axis=1)
        return Result(solved=solved, steps=steps)

    def _save(self, find: Find, path: Path, solved_by: str) -> None:
        way = navigate(find.solver, find.task, self._robot).path
        save(find.task, path, solved_by=solved_by, path=way.astype(float).round(2))

    def _differences(self, finds: Sequence[Find]) -> Distances:
        """By their walls, times their solutions."""
        side = max(find.task.side for find in finds)
        by_path = path_distances([trial.path[::side] for trial in self._trials(finds)])
        padded = (np.pad(f.task.walls, [(0, 0), *[(0, side - f.task.side)] * 2]) for f in finds)
        walls = np.array(list(map(np.packbits, padded)))
        return weighted(
            lambda index: np.bitwise_count(walls ^ walls[index]).sum(axis=1), by_path.__getitem__
        )

    def _difficulty(self, finds: Sequence[Find]) -> list[dict[str, float]]:
        return [
            {**route_figures(find.task), "shifted starts solved": share}
            for find, share in zip(finds, self.robustness(finds), strict=True)
        ]

    def _trials(self, finds: Sequence[Find]) -> list[Trial]:
        solvers, mazes = [find.solver for find in finds], [find.task for find in finds]
        return navigate_each(solvers, mazes, **self._on_cpu)


@lru_cache(64)
def _ways(maze: GridMaze) -> tuple[np.ndarray, np.ndarray]:
    """As [y][x]: each cell's distance from the goal, and the middle of the next one on its way."""
    lattice = lattice_of(maze)
    lengths = Routes.from_cell(lattice, cell_of(maze.goal)).lengths
    y, x = np.indices(lengths.shape)
    onward, padded = np.dstack([x, y]), np.pad(lengths, 1)
    for dx, dy in ((1, 0), (-1, 0), (0, 1), (0, -1)):
        nearer = padded[y + dy + 1, x + dx + 1] < lengths
        onward[nearer & ~lattice[2 * y + 1 + dy, 2 * x + 1 + dx]] += dx, dy
    return lengths, (onward + 0.5) * CELL
