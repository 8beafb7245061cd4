"""Solved mazes on their way out of a run: as files and pictures, and how they differ."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from manyways.base.arrays import generator
from manyways.drawing.scene import Scene
from manyways.experiments.domain import Find
from manyways.maze.cells import route_figures
from manyways.maze.drawing import draw
from manyways.maze.file import save
from manyways.maze.measures import diversity, path_distances
from manyways.maze.robot import Robot
from manyways.maze.shifting import shifted
from manyways.maze.trials import Trial, navigate, navigate_each, solve_all
from manyways.search.variety import Distances, weighted

_SHIFTED_STARTS = 100
_AT_ONCE = 25  # a call holds a table for each, of up to 5 MB


@dataclass
class Solutions:
    robot: Robot
    threads: int

    def metadata(self, steps: int | None) -> dict[str, Any]:
        """What a controller's file says of this domain."""
        budget = {"steps": steps} if steps else {}
        return {"domain": "maze", "settings": self.robot.model_dump(mode="json"), **budget}

    def save(self, find: Find, path: Path, solved_by: str) -> None:
        way = navigate(find.solver, find.task, self.robot).path
        save(find.task, path, solved_by=solved_by, path=way.astype(float).round(2))

    def picture(self, find: Find) -> Scene:
        return draw(find.task, navigate(find.solver, find.task, self.robot))

    def diversity(self, finds: Sequence[Find]) -> float:
        return diversity([trial.path for trial in self._trials(finds)])

    def differences(self, finds: Sequence[Find]) -> Distances:
        """By their walls, times their solutions."""
        side = max(find.task.side for find in finds)
        by_path = path_distances([trial.path[::side] for trial in self._trials(finds)])
        padded = (np.pad(f.task.walls, [(0, 0), *[(0, side - f.task.side)] * 2]) for f in finds)
        walls = np.array(list(map(np.packbits, padded)))
        return weighted(
            lambda index: np.bitwise_count(walls ^ walls[index]).sum(axis=1), by_path.__getitem__
        )

    def difficulty(self, finds: Sequence[Find]) -> list[dict[str, float]]:
        return [
            {**route_figures(find.task), "shifted starts solved": self._robustness(find)}
            for find in finds
        ]

    def _robustness(self, find: Find) -> float:
        """Every maze gets the same shifts, so a figure does not depend on the roster's size."""
        mazes = shifted(find.task, _SHIFTED_STARTS, generator(0), robot=self.robot)
        steps = [
            solve_all([find.solver], mazes[at : at + _AT_ONCE], self.threads, self.robot)
            for at in range(0, len(mazes), _AT_ONCE)
        ]
        return float((np.hstack(steps) > 0).mean())

    def _trials(self, finds: Sequence[Find]) -> list[Trial]:
        solvers, mazes = [find.solver for find in finds], [find.task for find in finds]
        return navigate_each(solvers, mazes, self.threads, self.robot)
