"""Solved mazes on their way out of a run: as files, galleries and a roster."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from manyways.drawing.scene import Scene
from manyways.experiments.bases import Find, distinct, evenly
from manyways.experiments.protocol import Gallery, Table
from manyways.maze.drawing import HUGE_SIDE, draw
from manyways.maze.file import save
from manyways.maze.maze import GridMaze
from manyways.maze.measures import path_distances
from manyways.maze.robot import Robot
from manyways.maze.trials import Trial, described, navigate_each
from manyways.neat.network import Network
from manyways.search.variety import most_different

# Bounds on the report's size: scenes on a page, and cells in them all.
_FINAL, _SNAPSHOT = (60, 40_000), (12, 8_000)
_ALIKE = 0.25  # what other walls count for, as a share, where the path is the same
_CANDIDATES = 2_000, 2_000_000  # likewise for those that a roster is chosen from


@dataclass
class Showcase:
    robot: Robot
    threads: int
    label: Callable[[GridMaze], str]

    def trials(self, finds: Sequence[Find]) -> list[Trial]:
        return navigate_each(
            [find.solver for find in finds], [find.task for find in finds], self.threads, self.robot
        )

    def save_agents(self, agents: Mapping[int, Network], folder: Path) -> None:
        for number, agent in agents.items():
            described(agent, self.robot).save(folder / _agent_file(number))

    def save(self, finds: Sequence[Find], folder: Path) -> None:
        """Write each maze, and the controller that it names."""
        self.save_agents({find.solver_id: find.solver for find in finds}, folder)
        for find, trial in zip(finds, self.trials(finds), strict=True):
            path = trial.path.astype(float).round(2)
            save(
                find.task,
                folder / _maze_file(find.task_id),
                solved_by=_agent_file(find.solver_id),
                path=path,
            )

    def galleries(self, history: Mapping[int, Sequence[Find]]) -> Iterator[Gallery]:
        note = "Distinct mazes, each with the path of its solver. Click one to enlarge it."
        if any(find.task.side > HUGE_SIDE for find in history[max(history)]):
            note += f" Past {HUGE_SIDE} cells a side, only the walls near the path are drawn."
        yield Gallery("The final mazes", {"": self._scenes(history[max(history)], *_FINAL)}, note)
        pages = {
            f"batch {batch:,}": self._scenes(finds, *_SNAPSHOT) for batch, finds in history.items()
        }
        yield Gallery(
            "The mazes over time", pages, "A sample of the distinct mazes at each snapshot."
        )

    def roster(self, finds: Sequence[Find], folder: Path, size: int) -> Table:
        """The mazes that differ most, by their walls times their solutions."""
        side = max(find.task.side for find in finds)
        candidates = evenly(
            distinct(finds)[::-1], max(size, min(_CANDIDATES[0], _CANDIDATES[1] // side**2))
        )
        trials = self.trials(candidates)
        by_path = path_distances([trial.path[::side] for trial in trials])
        by_path /= by_path.max() or 1
        walls = np.array(
            [
                np.packbits(np.pad(find.task.walls, [(0, 0), *[(0, side - find.task.side)] * 2]))
                for find in candidates
            ]
        )

        def by_walls(index: int) -> np.ndarray:
            return np.bitwise_count(walls ^ walls[index]).sum(axis=1)

        chosen = most_different(lambda index: by_walls(index) * (_ALIKE + by_path[index]), size)
        self.save([candidates[index] for index in chosen], folder)
        rows = [
            [
                _maze_file(find.task_id),
                _agent_file(find.solver_id),
                find.task.side,
                len(find.task.genes),
                trials[index].steps,
            ]
            for index in chosen
            for find in [candidates[index]]
        ]
        return Table("Roster", ["maze", "solved by", "side", "wall genes", "steps"], rows)

    def _scenes(self, finds: Sequence[Find], most: int, cells: int) -> list[Scene]:
        ranked = sorted(distinct(finds), key=lambda find: (-find.task.side, -len(find.task.genes)))
        shown = evenly(ranked, max(1, min(most, cells // min(ranked[0].task.side, HUGE_SIDE) ** 2)))
        return [
            draw(
                find.task,
                trial,
                f"maze {find.task_id}: {self.label(find.task)}",
            )
            for find, trial in zip(shown, self.trials(shown), strict=True)
        ]


def _agent_file(number: int) -> str:
    return f"controllers/agent-{number:06}.json"


def _maze_file(number: int) -> str:
    return f"mazes/maze-{number:06}.json"
