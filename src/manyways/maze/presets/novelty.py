"""Novelty search in one deceptive maze (Lehman and Stanley, 2011). Behavior is the end point."""

import math
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any, ClassVar

import numpy as np

import manyways as mw
from manyways import maze
from manyways.maze import Legend, Robot, Robustness  # as `maze` is also a setting's name

_TERMS = {
    "score": "Minus the distance to the goal, where the trial ended.",
    "behavior": "Where the robot is when its trial ends.",
    "distance left": "How far from the goal the best trial ended.",
    "evaluations": "How many networks were tried, up to the first solution.",
}
_SOLVED, _UNSOLVED = "mazes/maze.json", "maze.json"


class MazeSearchSettings(mw.SearchSettings):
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


class MazeNoveltySettings(MazeSearchSettings, mw.ChampionSettings):
    generations: int = 1000
    recurrent: bool = True
    finalists: int = 100
    cells: int = 2500
    maze: str = mw.file_setting("", "A maze file, text or JSON; empty for our own deceptive maze.")
    steps: int = mw.setting(
        0, "Steps in a trial; 0 for the file's own count, or else 400.", 0, 1_000_000
    )
    robust_steps: int = mw.setting(800, "With robust.starts, these replace that 400.", 1, 1_000_000)
    stop_when_solved: bool = mw.setting(True, "Whether the first solution ends the run.")
    legend: Legend = mw.setting(Legend(), "What the maze's file does not say.")
    robot: Robot = mw.setting(Robot(), "The robot.")
    robust: Robustness = mw.setting(Robustness(), "The robust criterion.")
    episodes: ClassVar = 1  # a trial from the maze's own start goes the same way every time
    validation_episodes: ClassVar = 1
    held_out_episodes: ClassVar = 1


def _setup(settings: MazeNoveltySettings, threads: int, device: str) -> mw.Domain:
    robot, steps = settings.robot, settings.steps or None
    simulator = maze.Simulator(robot, settings.robust, threads, device)
    usual = settings.robust_steps if settings.robust.starts else None
    if settings.maze:
        course = maze.load(
            settings.maze, steps, robot, default_steps=usual, **dict(settings.legend)
        )
    else:
        course = maze.deceptive_maze(steps or usual, robot)
    points = np.concatenate([course.segments.reshape(-1, 2), [course.start, course.goal]])
    low = points.min(axis=0)
    bounds: Any = np.column_stack([low, np.maximum(points.max(axis=0), low + 1)])

    def trial(networks: mw.Networks, seeds: Any, phase: str) -> mw.Result:
        result = simulator.attempt(networks, course)
        scores, arrived, viable = result.score, result.solved, np.ones(len(networks), bool)
        if (more := simulator.from_shifted_starts(networks, course, arrived, seeds[0])).size:
            # These still outscore all who never arrive.
            scores[arrived] -= robot.goal_radius * (more <= 0).mean(axis=1)
            result.steps[arrived] += np.abs(more).sum(axis=1)
            # Novelty cannot tell them apart, as they all end at the goal, so in training only their
            # better half breeds. A finalist's figures must not depend on the other finalists.
            if phase == "training":
                viable = scores >= np.median(scores[arrived])
        return mw.Result(scores, result.behavior, viable, steps=result.steps)

    def ends(networks: mw.Networks, seeds: Any) -> dict[str, np.ndarray]:
        result = simulator.attempt(networks, course)
        x, y = result.behavior.round().astype(int).T
        return {"solved": result.solved, "steps": result.steps, "end x": x, "end y": y}

    def draw(network: mw.Network, seed: int, moving: bool = False) -> mw.Scene:
        return replace(simulator.draw(network, course, seed, moving), files=[_SOLVED, _UNSOLVED])

    def check() -> None:
        with mw.InputError.about(settings.maze or "the maze"):
            course.check_solvable(robot)

    return mw.Domain(
        mw.Batched(trial),
        simulator.inputs,
        simulator.outputs,
        draw=draw,
        target=0,
        bounds=bounds,
        score_floor=-math.hypot(*np.ptp(bounds, axis=1)),
        check=check if settings.stop_when_solved else None,
        presentation=simulator.presentation(course.steps),
    ).changed(
        presentation=mw.Presentation(
            title="Robots in a maze",
            terms=_TERMS,
            champion="best",
            handed_out=1,
            style=ends,
            backdrop=maze.draw(course),
            replay=draw,
            conclude=partial(_conclude, course, simulator),
        )
    )


def _conclude(
    course: maze.Maze,
    simulator: maze.Simulator,
    found: mw.Findings,
    folder: Path,
    outcome: mw.Outcome,
) -> mw.Outcome:
    s, (file, best) = found.settings, next(iter(found.controllers.items()))
    trial, solved = maze.navigate(best, course), best.metadata["validation_score"] == 0
    (share,) = simulator.robustness([mw.Find(0, course, 0, best)])
    evaluations, left = outcome.result["evaluations"], abs(outcome.result["best_score"])
    # Under the robust criterion, an earlier full score may have failed on validation's starts.
    if left == 0 and not (s.robust.starts and s.stop_when_solved):
        evaluations = s.population * (1 + int(np.argmax(found.run.metrics["max_score"] == 0)))
    if trial.solved:
        verdict = "Reached the goal" if solved else "Reached the goal, but not from every start,"
        way, left = trial.path.astype(float).round(2), 0.0
        maze.save(course, folder / _SOLVED, solved_by=file, path=way)
    else:
        verdict = f"The best ended {left:.0f} units from the goal"
        maze.save(course, folder / _UNSOLVED)
    result = {"solved": solved, "evaluations": evaluations, "distance_left": left}
    result["shifted_starts_solved"] = share
    result |= {
        name: each for name, each in outcome.result.items() if name in ("coverage", "qd_score")
    }
    message = (
        f"{verdict} after {evaluations:,} evaluations. The best controller is {file}, which"
        f" finishes from {share:.0%} of shifted starts."
    )
    return replace(outcome, result=result, message=message)


NOVELTY = mw.Domain(setup=_setup, settings=MazeNoveltySettings)
