"""The domain that replays a robot from any run, in a maze of any kind."""

import filecmp
from pathlib import Path

import manyways as mw
from manyways import maze


class ReplaySettings(mw.CoevolutionSettings):
    run: str = mw.setting("", "The folder of the controller's run, if it lies in one.")
    steps: int = mw.setting(0, "The budget that its run set, if any.", 0, 1_000_000)
    robot: maze.Robot = mw.setting(maze.Robot(), "The robot.")
    legend: maze.Legend = mw.setting(maze.Legend(), "What the maze's file does not say.")


def _setup(settings: ReplaySettings) -> mw.Domain:
    simulator, steps = maze.Simulator(settings.robot), settings.steps
    inputs = [*Path(settings.run).glob("inputs/*/*")] if settings.run else []
    if settings.run and not steps:  # a controller of format 1 does not note it
        steps = mw.open(settings.run).settings.get("steps", 0)

    def load(path: str) -> maze.Maze:
        legend = dict(settings.legend)
        task = maze.load(path, robot=settings.robot, default_steps=steps or None, **legend)
        # A maze from elsewhere may need more steps than the run's did, and then keeps its own.
        is_input = any(filecmp.cmp(each, path, False) for each in inputs)
        return task.changed(steps=steps) if steps and (is_input or task.steps < steps) else task

    return mw.Domain(
        simulator.criterion(),
        simulator.inputs,
        simulator.outputs,
        new_task=maze.random_maze,
        mutate=maze.MazeMutation(),
        presentation=simulator.presentation(),
    ).changed(presentation=mw.Presentation(load=load))


ANY_MAZE = mw.Domain(setup=_setup, settings=ReplaySettings)
