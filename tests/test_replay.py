"""Which budget of steps a replayed maze gets."""

import shutil
from pathlib import Path

import pytest

import manyways as mw
from manyways import maze

FAR = "30 30\n5000 30\n0 0 100 0\n"  # nothing solves it, so a replay names its whole budget


def with_steps(steps):
    return f"{steps}\n1\n30 30\n0\n5000 30\n0 0 100 0\n"


@pytest.fixture
def replayed(tmp_path):
    def budget(controller, text):
        (tmp_path / "named.txt").write_text(text)
        message = mw.replay(controller, tmp_path / "named.txt", out=tmp_path / "out.svg").message
        return int(message.removeprefix("named.txt: not solved in ").split()[0].replace(",", ""))

    return budget


def test_a_named_maze_gets_the_steps_in_the_controllers_file(replayed, tmp_path):
    agent, file = mw.Search(10, 2).ask()[0].described(domain="maze"), tmp_path / "agent.json"
    agent.save(file)
    assert (replayed(file, FAR), replayed(file, with_steps(90))) == (400, 90)
    agent.described(steps=250).save(file)
    assert [replayed(file, text) for text in (FAR, with_steps(90), with_steps(900))] == [
        250,
        250,
        900,
    ]
    agent.described(steps="many").save(file)
    with pytest.raises(mw.InputError, match=r"agent\.json: steps should be"):
        replayed(file, FAR)


@pytest.mark.parametrize("place", ["controllers", "roster", "roster/controllers"])
def test_a_controller_of_format_1_gets_the_steps_of_its_folder(place, replayed, tmp_path):
    shutil.unpack_archive(
        Path(__file__).parent / "fixtures/format-1.tar.xz", tmp_path, filter="data"
    )
    folder = tmp_path / "mcc"
    (folder / place).mkdir(parents=True, exist_ok=True)
    file = shutil.copy(min(folder.glob("controllers/*")), folder / place / "mine.json")
    assert replayed(file, FAR) == 600


def test_the_runs_own_maze_gets_the_runs_steps_even_if_they_are_fewer(tmp_path):
    course = maze.Maze([(0, 0, 100, 0)], (30, 30), (-300, 30), steps=900)
    maze.save(course, tmp_path / "maze.json")
    settings = {"maze": tmp_path / "maze.json", "steps": 115, "generations": 1, "population": 10}
    folder = mw.run("maze-novelty", settings, out=tmp_path / "run", progress=False).folder
    shown = mw.replay(
        folder / "controllers/best.json", tmp_path / "maze.json", out=folder / "a.svg"
    )
    assert shown.message == "maze.json: not solved in 115 steps"
