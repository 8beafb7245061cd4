"""Novelty search in one deceptive maze (Lehman and Stanley, 2011). Behavior is the end point."""

import math
from functools import partial
from pathlib import Path
from typing import Any, ClassVar

import numpy as np

from manyways.base.errors import about
from manyways.base.settings import file_setting, setting
from manyways.coevolution.criterion import Batched
from manyways.drawing.scene import Scene
from manyways.drawing.shapes import BLUE, Shape
from manyways.experiments.domain import SEEDS, Domain, Find, Presentation, Result
from manyways.experiments.mapping import shaded
from manyways.experiments.protocol import Curves, Gallery, Outcome
from manyways.experiments.searching import DomainSearch, network_gallery
from manyways.experiments.settings import JurySettings
from manyways.maze.drawing import draw, draw_trial
from manyways.maze.formats.files import OUR_MAZE, load, save
from manyways.maze.formats.legend import Legend
from manyways.maze.maze import MAX_STEPS, Maze, points_of
from manyways.maze.presets.finds import SHIFTED, Solutions
from manyways.maze.simulator.robot import OUTPUTS, Robot
from manyways.maze.simulator.robustness import Robustness
from manyways.maze.simulator.trials import explore, navigate
from manyways.neat.networks import Networks
from manyways.search.behavior_map import Map
from manyways.search.search import SearchSettings

ABOUT = (
    "A robot must drive from the start, the green dot, to the goal, the red dot, in a limited"
    " number of steps. It senses only how far the walls are and in which direction the goal lies."
    " Its path is blue if it gets there, and orange if not."
)
_TERMS = {
    "behavior": "Where the robot is when its trial ends.",
    "distance left": "How far from the goal the best trial ended.",
    "shifted starts solved": SHIFTED,
    "evaluations": "How many networks were tried, up to the first solution.",
}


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


class MazeNoveltySettings(MazeSearchSettings, JurySettings):
    generations: int = 1000
    recurrent: bool = True
    finalists: int = 100
    cells: int = 2500
    maze: str = file_setting("", "A maze file, text or JSON; empty for our own deceptive maze.")
    steps: int = setting(
        0, "Steps in a trial; 0 for the file's own count, or else 400.", 0, MAX_STEPS
    )
    stop_when_solved: bool = setting(True, "Whether the first solution ends the run.")
    legend: Legend = setting(Legend(), "What the maze's file does not say.")
    robot: Robot = setting(Robot(), "The robot.")
    robust: Robustness = setting(Robustness(), "The robust criterion.")
    episodes: ClassVar = 1  # a trial from the maze's own start goes the same way every time
    validation_episodes: ClassVar = 1
    held_out_episodes: ClassVar = 1


def attempt(networks: Networks, maze: Maze, **where: Any) -> Result:
    """The score is minus the distance left, or 0 if solved, and the behavior is the end point."""
    steps, ends = explore(networks, maze, **where)
    left = np.sqrt(np.square(ends - maze.goal).sum(axis=1))
    taken = np.where(steps > 0, steps, np.int64(maze.steps))
    return Result(np.where(steps > 0, 0, -left), ends, solved=steps > 0, steps=taken)


def extent(maze: Maze) -> Any:
    """(2, 2): the lowest and highest x, and then y, of its walls, start and goal."""
    points = points_of(maze)
    low = points.min(axis=0)
    return np.column_stack([low, np.maximum(points.max(axis=0), low + 1)])


def _setup(settings: MazeNoveltySettings, threads: int, device: Any) -> Domain:
    robot, robust = settings.robot, settings.robust
    maze = load(settings.maze or OUR_MAZE, settings.steps or None, robot, **dict(settings.legend))
    bounds, solutions = extent(maze), Solutions(robot, threads, robust)

    def trial(networks: Networks, seeds: Any) -> Result:
        result = attempt(networks, maze, threads=threads, robot=robot, device=device)
        scores, arrived, viable = result.score, result.solved, np.ones(len(networks), bool)
        more = robust.trials(
            networks, [maze], np.argwhere(arrived[:, None]), seeds[0], robot, threads, device
        )
        if more.size:
            # These still outscore all who never arrive.
            scores[arrived] -= robot.goal_radius * (more <= 0).mean(axis=1)
            result.steps[arrived] += np.abs(more).sum(axis=1)
            # Novelty cannot tell them apart, as they all end at the goal, so in training only their
            # better half breeds. A finalist's figures must not depend on the other finalists.
            if seeds[0] >= SEEDS[1]:
                viable = scores >= np.median(scores[arrived])
        return Result(scores, result.behavior, viable, steps=result.steps)

    def ends(networks: Networks, seeds: Any) -> dict[str, np.ndarray]:
        result = attempt(networks, maze, threads=threads, robot=robot)
        x, y = result.behavior.round().astype(int).T
        return {"solved": result.solved, "steps": result.steps, "end x": x, "end y": y}

    def check() -> None:
        with about(settings.maze or "the maze"):
            maze.check_solvable(robot)

    return Domain(
        Batched(trial),
        robot.inputs,
        OUTPUTS,
        target=0,
        bounds=bounds,
        score_floor=-math.hypot(*np.ptp(bounds, axis=1)),
        check=check if settings.stop_when_solved else None,
        presentation=Presentation(
            title="Robots in a maze",
            about=ABOUT + robust.rule,
            terms=_TERMS,
            champion="best",
            episode="trial",
            handed_out=1,
            metadata=solutions.metadata(maze.steps),
            style=ends,
            conclude=partial(_conclude, maze, solutions),
        ),
    )


def _mapped(maze: Maze, cells: Map, axes: Any, scores: np.ndarray, span: np.ndarray) -> Scene:
    low, high = cells.behavior_at(0), cells.behavior_at(1)
    return draw(maze, under=shaded(scores, span, [*low, *(high - low)]))


def _conclude(
    maze: Maze, solutions: Solutions, run: DomainSearch, folder: Path, _: Outcome
) -> Outcome:
    trial, robot = navigate(run.champion, maze), run.settings.robot
    evaluations, left = run.reached_at or run.search.evaluations, abs(run.search.best_score)
    if solutions.robust.starts and run.settings.stop_when_solved:
        evaluations = run.search.evaluations  # an earlier full score failed on validation's starts
    (share,) = solutions.robustness([Find(0, maze, 0, run.champion)])
    solved = run.champion.metadata["validation_score"] == 0
    if trial.solved:
        verdict = "Reached the goal" if solved else "Reached the goal, but not from every start,"
        way, left = trial.path.astype(float).round(2), 0.0
        save(maze, folder / "mazes/maze.json", solved_by="controllers/best.json", path=way)
    else:
        verdict = f"The best ended {left:.0f} units from the goal"
        save(maze, folder / "maze.json")
    ends, stride = run.behaviors()
    dots = Shape("discs", np.column_stack([ends, np.ones(len(ends))]), BLUE + "50")
    sample = "every end point" if stride == 1 else f"one end point in {stride}"
    scenes = [draw(maze, caption=sample, under=[dots]), draw_trial(maze, trial, robot.radius)]
    scenes[1].files = ["controllers/best.json", "mazes/maze.json" if trial.solved else "maze.json"]
    note = "A pale dot is where one network ended. The second picture has the best one's path."
    return Outcome(
        {"solved": solved, "evaluations": evaluations, "distance_left": left}
        | {"shifted_starts_solved": share}
        | run.map_figures(),
        f"{verdict} after {evaluations:,} evaluations. The best controller is"
        f" controllers/best.json, which finishes from {share:.0%} of shifted starts.",
        [
            Gallery("Where the trials ended, and the best one", {"": scenes}, note),
            *run.map_exhibits(partial(_mapped, maze)),
            Curves("Score: minus the distance to the goal", run.curves[0].columns),
            *run.curves[1 : None if run.search.species else -1],
            network_gallery("The best network", run.champion, "controllers/best.json"),
        ],
    )


NOVELTY = Domain(setup=_setup, settings=MazeNoveltySettings)
