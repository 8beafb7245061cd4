"""Solved mazes on their way out of a run: as files and pictures, and how they differ."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from manyways.drawing.scene import Scene
from manyways.experiments.domain import Find
from manyways.experiments.protocol import Outcome
from manyways.maze.cells import route_figures
from manyways.maze.drawing import draw
from manyways.maze.formats.files import save
from manyways.maze.simulator.robot import Robot
from manyways.maze.simulator.robustness import Robustness
from manyways.maze.simulator.trials import Trial, navigate, navigate_each
from manyways.maze.trajectories import diversity, path_distances
from manyways.search.diversity import Distances, weighted

_SHIFTED_STARTS = 100
SHIFTED = (
    f"The share of {_SHIFTED_STARTS} new starts, each a little off the maze's own, from which its"
    " solver still finishes. Near 0, it knows one lucky path."
)
_HELD_OUT = 1000  # a seed for them that no criterion and no measure of a run uses


@dataclass
class Solutions:
    robot: Robot
    threads: int
    robust: Robustness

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
            {**route_figures(find.task), "shifted starts solved": share}
            for find, share in zip(finds, self.robustness(finds), strict=True)
        ]

    def robustness(self, finds: Sequence[Find]) -> list[float]:
        """The share of shifted starts that each solver finishes from; the same shifts for all."""
        solvers, mazes = [find.solver for find in finds], [find.task for find in finds]
        pairs = np.arange(len(finds)).repeat(2).reshape(-1, 2)
        many = self.robust.changed({"starts": _SHIFTED_STARTS})
        steps = many.trials(solvers, mazes, pairs, _HELD_OUT, self.robot, self.threads)
        return (steps > 0).mean(axis=1).tolist()

    def conclude(self, run: Any, folder: Path, outcome: Outcome) -> Outcome:
        return with_robustness(outcome, self.robustness(run.finds()))

    def _trials(self, finds: Sequence[Find]) -> list[Trial]:
        solvers, mazes = [find.solver for find in finds], [find.task for find in finds]
        return navigate_each(solvers, mazes, self.threads, self.robot)


def with_robustness(outcome: Outcome, shares: Sequence[float]) -> Outcome:
    """Adds the mean `robustness` of a coevolution's final solvers."""
    share = float(np.mean(shares or 0))
    message = f"{outcome.message} A maze's solver finishes from {share:.0%} of shifted starts."
    return replace(
        outcome, result={**outcome.result, "shifted_starts_solved": share}, message=message
    )
