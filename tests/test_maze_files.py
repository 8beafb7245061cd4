"""Mazes as JSON and as the text files of other programs."""

import json

import numpy as np
import pytest

import manyways as mw
from manyways import maze
from manyways.maze.formats.files import OUR_MAZE

PLAIN = "4\n30 30\n90\n70 70\n0 0 100 0\n100 0 100 100.5\n100 100.5 0 100\n0 100 0 0\n"


def test_maze_files_round_trip(tmp_path):
    rng = np.random.default_rng(3)
    for course in (
        maze.random_maze(rng, 20, 7, 123),
        maze.random_expanding_maze(rng),
        maze.load(OUR_MAZE),
    ):
        maze.save(course, tmp_path / "maze.json")
        loaded = maze.load(tmp_path / "maze.json")
        assert (type(loaded), loaded.key) == (type(course), course.key)


@pytest.mark.parametrize(
    "text",
    [
        "\ufeff" + PLAIN.replace("\n", "\r\n"),
        PLAIN.replace("\n", "\r"),
        "My maze\n\n" + PLAIN.replace("\n", "  # note\n\n"),
        PLAIN.replace(" ", ", "),
        PLAIN.replace(" ", "\t").rstrip(),
        PLAIN.replace(" ", ";").replace("\n", ";;\n"),
        "0\n400\n" + PLAIN.replace("70 70\n", "70 70\n1 1\n"),
        (
            '\ufeff{"Segments": [[0,0,100,0],[100,0,100,100.5],[100,100.5,0,100],[0,100,0,0]],'
            ' "START": [30,30], "goal": [70,70], "heading": 450}'
        ),
    ],
)
def test_a_maze_file_as_people_save_it(text, tmp_path):
    (tmp_path / "maze.txt").write_bytes(text.encode())
    loaded = maze.load(tmp_path / "maze.txt")
    assert (loaded.start, loaded.goal, loaded.heading, loaded.steps) == (
        (30, 30),
        (70, 70),
        90,
        400,
    )
    assert loaded.segments.tolist() == [
        [0, 0, 100, 0],
        [100, 0, 100, 100.5],
        [100, 100.5, 0, 100],
        [0, 100, 0, 0],
    ]


@pytest.mark.parametrize(
    ("head", "tail", "heading", "steps"),
    [
        ("4\n30 30\n90\n70 70\n50 50\n", "", 90, 400),
        ("750\n4\n30 30\n90\n70 70\n50 50\n", "", 90, 750),
        ("750\n4\n30 30\n90\n70 70\n", "", 90, 750),
        ("1\n750\n4\n30 30\n90\n70 70\n", "", 90, 750),
        ("1\n4\n30 30\n90\n70 70\n", "", 90, 400),
        ("30 30\n70 70\n", "", 0, 400),
        ("4\n30 30\n90\n70 70\n", "\n2\n0 50 100 50\n50 0 50 100\n0\n", 90, 400),
    ],
)
def test_the_text_layouts_of_other_programs(head, tail, heading, steps, tmp_path):
    walls = PLAIN.split("70 70\n")[1]
    (tmp_path / "maze.txt").write_text(head + walls + tail)
    loaded = maze.load(tmp_path / "maze.txt")
    assert loaded.segments.ravel().tolist() == list(map(float, walls.split()))
    assert (loaded.start, loaded.goal) == ((30, 30), (70, 70))
    assert (loaded.heading, loaded.steps) == (heading, steps)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "not a maze"),
        (PLAIN.replace("4\n", "5\n", 1), "wall count is 5, but 4"),
        (PLAIN.replace("100.5", "100,5"), "line 6: expected 4 numbers"),
        (PLAIN.replace("70 70", "70 seventy"), "line 4: expected numbers"),
        (PLAIN.replace("30 30", "30 5"), r"the start \(30, 5\) lies in wall 1"),
        (PLAIN.replace("70 70", "99 70"), "the goal .* lies in wall 2"),
        (PLAIN.replace("100.5", "nan"), "finite"),
        (PLAIN.replace("100.5", "1e9"), "limit of 20,000"),
        ("9 9\n9 9\n" + "".join(f"{x} 50 {x} 60\n" for x in range(10_100)), "limit of 10,000"),
        (PLAIN + "20 20 30 30\n", "wall count is 4, but 5"),
        (PLAIN + "2\n20 20 30 30\n", "line 9: expected 4 numbers for the wall"),
        (PLAIN.replace("90\n", ""), "line 3: expected 1 number for the heading"),
        ("2.5\n" + PLAIN, "steps must be a whole number"),
        (".2 .2\n.8 .8\n0 0 2 0\n0 0 0 1\n", "2 x 1 units, too small for a robot of radius 8"),
        ('# mine\n{"genes": []}', r"line 1, column \d: JSON has no comments"),
        ('/* mine */ {"genes": []}', r"line 1, column \d: JSON has no comments"),
        ('{\n  // none\n  "genes": []}', r"line 2, column \d: JSON has no comments"),
        ('My maze\n{"genes": []}', "line 1, column 1: not valid JSON"),
        ('{"genes": [[0.5, 1.5, true]]}', r"genes\[0\]"),
        ('{"genes": [], "side": 501}', "from 2 to 500"),
        ('{"genes": [], "format_version": 2}', "upgrade"),
        ('{"genes": [], "goal": [50, 50]}', "not those of its genes"),
        ('{"segments": [[0, 0, 1, 1]]}', "start and goal"),
        ('{"genes": [], "step": 900}', "did you mean 'steps'"),
        ('{"genes": [', "line 1, column 12"),
    ],
    ids=lambda value: value[:20],
)
def test_a_bad_maze_file_names_the_cause(text, message, tmp_path):
    (tmp_path / "bad.txt").write_text(text)
    with pytest.raises(mw.InputError, match=rf"bad\.txt: .*{message}"):
        maze.load(tmp_path / "bad.txt")


def test_edited_segments_are_not_silently_ignored(tmp_path):
    maze.save(maze.random_maze(np.random.default_rng(0)), tmp_path / "maze.json")
    content = json.loads((tmp_path / "maze.json").read_text())
    del content["segments"][3]
    (tmp_path / "maze.json").write_text(json.dumps(content))
    with pytest.raises(mw.InputError, match="not those of its genes"):
        maze.load(tmp_path / "maze.json")
