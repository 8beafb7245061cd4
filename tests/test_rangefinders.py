"""A maze robot with other rangefinders than the paper's."""

import gymnasium
import numpy as np
import pytest
import reference
from conftest import SMALL
from reference import grown

import manyways as mw
import manyways.gym
from manyways import maze
from manyways.maze.formats.files import OUR_MAZE

COURSES = [maze.random_maze(np.random.default_rng(0), 12), maze.load(OUR_MAZE)]


@pytest.mark.parametrize("course", COURSES, ids=["grid", "segments"])
@pytest.mark.parametrize("angles", [[], [180, 0, -12.5], np.linspace(-180, 170, 32)], ids=len)
def test_they_read_what_plain_geometry_gives(course, angles):
    robot, rng = maze.Robot(rangefinders=angles), np.random.default_rng(1)
    for x, y, heading in rng.uniform((20, 20, -180), (130, 130, 180), (20, 3)):
        plain = reference.senses(course, x, y, heading, angles=angles)
        assert maze.senses(course, x, y, heading, robot) == pytest.approx(plain, abs=1e-4)


@pytest.mark.parametrize("course", COURSES, ids=["grid", "segments"])
def test_trials_walks_and_gymnasium_agree(course):
    angles = [-30, 0, 30]
    env = gymnasium.make("manyways/Maze-v0", maze=course, rangefinders=angles).unwrapped
    for network in grown(4, 7, 2):
        trial, (inputs, _) = maze.navigate(network, course, env.robot), env.reset()
        for place in trial.path[:100].tolist():
            inputs, *_, info = env.step(network(inputs))
            assert list(info["pose"][:2]) == place
        assert inputs in env.observation_space
    with pytest.raises(mw.InputError, match="needs 10 inputs"):
        maze.navigate(network, course)
    env.robot = maze.Robot()
    with pytest.raises(mw.InputError, match="another number of inputs"):
        env.reset()


def test_they_travel_in_a_runs_controllers(tmp_path):
    settings = SMALL["mcc"] | {"batches": 5, "robot.rangefinders": [-60, 0, 60]}
    folder = mw.run("mcc", settings, out=tmp_path / "run", progress=False).folder
    champion = mw.load(folder / "controllers/champion.json")
    assert champion.metadata["inputs"][2:4] == ["range 60", "goal ahead"]
    assert champion.metadata["settings"]["rangefinders"] == [-60, 0, 60]
    solved = max(folder.glob("mazes/*.json"))
    assert "solved in" in mw.replay(solved, out=tmp_path / "way.png").message


@pytest.mark.parametrize("given", [8, "8", [181], [float("nan")], [0] * 33, [[0]], None])
def test_bad_angles_are_refused(given):
    with pytest.raises(mw.InputError, match="rangefinders: give a list of up to 32 angles"):
        maze.Robot(rangefinders=given)
