"""Agreement with answers from programs that we did not write."""

import numpy as np
import pytest
from conftest import oracle, oracle_path

import manyways as mw
from manyways import maze


def any_angle(grid):
    """A post outside makes it no grid, so that the other kind of kernel runs it."""
    posted = grid.changed(segments=[*grid.segments, (-500, -500, -500, -500)])
    assert not posted.side
    return posted


@pytest.fixture(scope="module", params=["grid", "any angle"])
def mazes(request):
    grids = [maze.Maze.from_genes(each["genes"]) for each in oracle("mazes.json")["mazes"]]
    return grids if request.param == "grid" else list(map(any_angle, grids))


def test_genes_decode_to_the_authors_walls():
    for case in oracle("mazes.json")["mazes"]:
        decoded = maze.Maze.from_genes(case["genes"])
        assert sorted(decoded.segments.tolist()) == sorted(case["segments"])
        assert len(decoded.genes) == len(case["genes"])


def test_sensors(mazes):
    for pose in oracle("sensors.json")["poses"]:
        inputs = maze.senses(mazes[pose["maze_index"]], pose["x"], pose["y"], pose["heading"])
        assert inputs == pytest.approx(pose["inputs"], abs=1e-4)


def test_the_first_steps_of_trials(mazes):
    for trial in oracle("trials.json")["trials"]:
        network = mw.Network.from_json(trial["network"])
        walk = maze.Walk(mazes[trial["maze_index"]])
        path = maze.navigate(network, walk.maze).path
        for step, point in zip(trial["first_steps"], path, strict=False):
            assert walk.inputs == pytest.approx(step["inputs"], abs=1e-3)
            outputs = network(walk.inputs)
            assert outputs == pytest.approx(step["outputs"], abs=1e-3)
            walk.step(outputs)
            assert point == pytest.approx(step["pose"][:2], abs=1e-3)
            assert (walk.pose[2] - step["pose"][2] + 180) % 360 == pytest.approx(180, abs=1e-3)


def test_the_verdicts_of_trials(mazes):
    trials = oracle("trials.json")["trials"]
    networks = [mw.Network.from_json(trial["network"]) for trial in trials]
    steps = maze.solve_pairs(
        networks, mazes, [(n, trial["maze_index"]) for n, trial in enumerate(trials)]
    )
    expected = np.array([trial["steps"] * trial["solved"] for trial in trials])
    assert np.count_nonzero((steps > 0) == (expected > 0)) >= 57
    assert np.count_nonzero(steps == expected) >= 54


def test_networks_from_neat_python(tmp_path):
    for case in oracle("neat_python.json")["cases"]:
        network, expected = mw.Network.from_json(case["network"]), np.array(case["outputs"])
        network.save(tmp_path / "again.json")
        for each in (network, mw.load(tmp_path / "again.json")):
            assert np.array([each(row) for row in case["inputs"]]) == pytest.approx(
                expected, abs=1e-4
            )
        assert mw.Networks.of([network])(case["inputs"])[0] == pytest.approx(expected, abs=1e-4)


@pytest.mark.parametrize(
    ("name", "walls", "start", "goal", "steps", "last"),
    [
        ("lehman/hard_maze.txt", 13, (36, 184), (31, 20), 400, [56, 55, 133, 30]),
        ("lehman/medium_maze.txt", 11, (30, 22), (270, 100), 600, [271, 129, 237, 88]),
        ("goneat/hard_maze.txt", 11, (36, 184), (31, 20), 400, [56, 55, 133, 30]),
        ("goneat/medium_maze.txt", 11, (30, 22), (270, 100), 400, [271, 135, 237, 88]),
    ],
)
def test_classic_mazes(name, walls, start, goal, steps, last):
    loaded = maze.load(oracle_path("classic_mazes") / name)
    assert (len(loaded.segments), loaded.start, loaded.goal, loaded.steps) == (
        walls,
        start,
        goal,
        steps,
    )
    assert loaded.segments[-1].tolist() == last
