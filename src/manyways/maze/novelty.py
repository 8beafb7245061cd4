"""Novelty search in one deceptive maze (Lehman and Stanley, 2011). Behavior is the end point."""

from pathlib import Path
from typing import Any

import numpy as np

from manyways.base.settings import file_setting, setting
from manyways.base.state import State
from manyways.drawing.shapes import BLUE, Shape
from manyways.experiments.bases import SearchExperiment, SearchRunSettings
from manyways.experiments.protocol import Curves, Gallery, Outcome, Table
from manyways.maze.drawing import draw, draw_trial
from manyways.maze.file import OUR_MAZE, load, save
from manyways.maze.maze import MAX_STEPS, Maze
from manyways.maze.robot import INPUTS, OUTPUTS, Robot
from manyways.maze.trials import described, explore, navigate, navigate_each
from manyways.neat.network import Network
from manyways.neat.networks import Networks
from manyways.search.search import Search, SearchSettings
from manyways.worlds.simulation import Device, DeviceSettings

_MOST_POINTS = 20_000


class MazeSearchSettings(SearchSettings):
    """The defaults of a search in a maze."""

    novelty: float = 1.0
    population: int = 250
    weight_coefficient: float = 3.0
    add_connection: float = 0.1
    add_neuron: float = 0.005
    species: int = 6
    survival: float = 0.12
    elitism: int = 2
    crossover: float = 0.3
    weight_share: float = 0.3
    weight_replace: float = 0.1
    weight_start: float = 0.9


class MazeNoveltySettings(MazeSearchSettings, DeviceSettings, SearchRunSettings):
    generations: int = 1000
    recurrent: bool = True
    maze: str = file_setting("", "A maze file, text or JSON; empty for our own deceptive maze.")
    steps: int = setting(
        0, "Steps in a trial; 0 for the file's own count, or else 400.", 0, MAX_STEPS
    )
    stop_when_solved: bool = setting(True, "Whether the first solution ends the run.")
    robot: Robot = setting(Robot(), "The robot.")


def attempt(
    networks: Networks, maze: Maze, threads: int, robot: Robot, device: Device = "cpu"
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Who solved the maze, the scores (minus the distance left, 0 if solved) and the end points."""
    steps, ends = explore(networks, maze, threads, robot, device)
    return (
        steps > 0,
        np.where(steps > 0, 0, -np.sqrt(np.square(ends - maze.goal).sum(axis=1))),
        ends,
    )


class MazeNovelty(SearchExperiment):
    settings_type = MazeNoveltySettings
    settings: MazeNoveltySettings

    def new_search(self) -> Search:
        return self.settings.search(len(INPUTS), len(OUTPUTS), self.settings.seed)

    def setup(self) -> None:
        super().setup()
        self.maze = load(
            self.settings.maze or OUR_MAZE, self.settings.steps or None, self.settings.robot
        )
        self.solved_at = 0  # in evaluations
        self.ends, self._stride = np.zeros((0, 2), np.float32), 1  # every stride-th end point

    def evaluate(self, networks: Networks) -> tuple[Any, Any]:
        solved, scores, ends = attempt(
            networks, self.maze, self.threads, self.settings.robot, self.settings.device
        )
        if solved.any() and not self.solved_at:
            self.solved_at = self.search.evaluations + len(networks)
            self.finished = self.settings.stop_when_solved
        self.ends = np.concatenate(
            [self.ends, ends[-self.search.evaluations % self._stride :: self._stride]]
        )
        while len(self.ends) > _MOST_POINTS:
            self.ends, self._stride = self.ends[::2], 2 * self._stride
        return scores, ends

    def state(self) -> State:
        return super().state() | {
            "solved_at": self.solved_at,
            "ends": self.ends,
            "stride": self._stride,
        }

    def restore(self, state: State) -> None:
        super().restore(state)
        self.solved_at, self.ends, self._stride = state["solved_at"], state["ends"], state["stride"]

    def hand_out(self, folder: Path) -> Outcome:
        best = described(self.search.best, self.settings.robot)
        trial = navigate(best, self.maze)
        solved = trial.solved
        best.save(folder / "controllers/best.json")
        if solved:
            save(
                self.maze,
                folder / "mazes/maze.json",
                solved_by="controllers/best.json",
                path=trial.path.astype(float).round(2),
            )
        else:
            save(self.maze, folder / "maze.json")
        evaluations, left = self.solved_at or self.search.evaluations, abs(self.search.best_score)
        verdict = (
            "Solved the maze"
            if solved
            else f"Did not solve the maze; the best ended {left:.0f} units from the goal"
        )
        dots = Shape("discs", np.column_stack([self.ends, np.ones(len(self.ends))]), BLUE + "50")
        sample = "every end point" if self._stride == 1 else f"one end point in {self._stride}"
        scenes = [
            draw(self.maze, caption=sample, under=[dots]),
            draw_trial(self.maze, trial, self.settings.robot.radius),
        ]
        return Outcome(
            {"solved": solved, "evaluations": evaluations, "distance_left": left},
            f"{verdict} after {evaluations:,} evaluations. The best controller is"
            " controllers/best.json.",
            [
                Gallery("Where the trials ended, and the best one", {"": scenes}),
                Curves("Score: minus the distance to the goal", self.curves[0].columns),
                *self.curves[1:],
                Gallery("The best network", {"": [best.draw()]}),
            ],
        )

    def roster(self, folder: Path, size: int) -> Table:
        networks: list[Network] = [
            described(network, self.settings.robot) for network in self.search.roster(size)
        ]
        rows = []
        for number, (network, trial) in enumerate(
            zip(networks, navigate_each(networks, [self.maze] * len(networks)), strict=True), 1
        ):
            network.save(folder / f"agent-{number}.json")
            rows.append(
                [
                    f"agent-{number}.json",
                    trial.solved,
                    trial.steps,
                    *trial.path[-1].round().astype(int).tolist(),
                ]
            )
        return Table("Roster", ["controller", "solved", "steps", "end x", "end y"], rows)
