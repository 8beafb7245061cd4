"""How hard a maze is: its route, its shifted starts, and a roster in that order."""

import shutil

import numpy as np
import pytest
import reference
from conftest import SMALL
from hypothesis import given
from hypothesis import strategies as st
from test_maze import shortest_ways

import manyways as mw
from manyways import maze
from manyways.base.arrays import all_pairs, generator
from manyways.base.files import read_json
from manyways.domain.episodes import Seeds
from manyways.maze.cells import route_figures
from manyways.maze.simulator.robustness import Robustness


def test_an_open_room_has_one_turn_and_no_dead_end():
    assert route_figures(maze.Maze.from_genes([])) == {"route": 19, "turns": 1, "dead ends": 0}


@given(st.integers(0, 2**32), st.integers(2, 12))
def test_the_figures_of_a_tree_are_those_of_its_only_way(seed, side):
    tree = maze.random_maze(np.random.default_rng(seed), 200, side)
    ways = shortest_ways(tree)
    way = ways.pop((side - 1, side - 1))
    passed = {tuple(cell) for each in (way, *ways.values()) for cell in each[:-1]}
    assert route_figures(tree) == {
        "route": len(way),
        "turns": np.diff(way, 2, axis=0).any(axis=1).sum(),
        "dead ends": len(ways.keys() - passed),
    }


@pytest.mark.parametrize("slanted", [False, True])
def test_shifted_copies_are_the_mazes_with_those_starts(slanted):
    rng = np.random.default_rng(0)
    course = maze.random_maze(rng, 3, 4)
    course = course.changed(segments=[*course.segments, (70, 5, 90, 20)]) if slanted else course
    copies = maze.shifted(course, 400, rng)
    offsets = np.subtract([copy.start for copy in copies], course.start)
    assert 1.95 < np.hypot(*offsets.T).max() <= 2
    assert (np.hypot(*offsets.T) < 1).mean() == pytest.approx(1 / 4, abs=0.07)
    assert offsets.mean(axis=0) == pytest.approx([0, 0], abs=0.15)
    for network, copy in zip(reference.grown(4, 10, 2), copies, strict=False):
        plain = course.changed(start=copy.start)
        assert copy.key == plain.key == copy.changed().key
        assert np.array_equal(maze.navigate(network, copy).path, maze.navigate(network, plain).path)


def test_no_shift_puts_the_robot_in_a_wall():
    wide, rng = maze.Robot(radius=15, max_speed=1), np.random.default_rng(0)
    copies = maze.shifted(maze.Maze.from_genes([]), 200, rng, 50, wide)
    assert 15 <= np.min([copy.start for copy in copies]) < 15.2
    for copy in copies:
        copy.check(wide)
    with pytest.raises(mw.InputError, match="shift must be"):
        maze.shifted(copies[0], 1, rng, -1)


@pytest.mark.parametrize("preset", ["mcc", "mcc-expanding", "mcc-winding"])
def test_a_roster_rises_in_difficulty_and_its_figures_are_its_files(preset, small_run, tmp_path):
    folder = shutil.copytree(small_run(preset), tmp_path / "run") / "roster"
    table = mw.roster(folder.parent, 6, threads=1, progress=False)
    rows = [dict(zip(table.header, row, strict=True)) for row in table.rows]
    ranks = [(row["route"], row["turns"], row["dead ends"]) for row in rows]
    assert ranks == sorted(ranks) and ranks[0] < ranks[-1]
    assert table.header.count("route") == 1
    for row in rows:
        course, solver = maze.load(folder / row["maze"]), mw.load(folder / row["solved by"])
        assert route_figures(course).items() <= row.items()
        starts = [copy.start for copy in maze.shifted(course, 100, generator(1000))]
        steps = maze.solve_all([solver], [course.changed(start=start) for start in starts], 1)
        assert row["shifted starts solved"] == (steps > 0).mean()


@pytest.mark.parametrize("slanted", [False, True])
def test_robust_trials_are_those_of_shifted_copies(slanted):
    rng, robot = np.random.default_rng(1), maze.Robot(goal_radius=70)
    courses = [maze.random_maze(rng, walls, 4, 150) for walls in (1, 3, 2)]
    if slanted:
        courses = [each.changed(segments=[*each.segments, (70, 5, 90, 20)]) for each in courses]
    networks, robust = reference.grown(30, 10, 2), Robustness(starts=9, shift=6)
    pairs = all_pairs(len(networks), len(courses))
    copies = [maze.shifted(each, 9, generator(3), 6) for each in courses]
    plain = [
        each.changed(start=copy.start)
        for each, row in zip(courses, copies, strict=True)
        for copy in row
    ]
    expected = maze.solve_all(networks, plain, 1, robot).reshape(len(pairs), 9)
    shared = maze.solve_all(networks, [copy for row in copies for copy in row], 1, robot)
    assert np.array_equal(shared.ravel(), expected.ravel())
    assert np.array_equal(robust.trials(networks, courses, pairs, 3, robot, 1).clip(0), expected)
    hasty = robust.trials(networks, courses, pairs, 3, robot, 1, give_up=True)
    assert np.array_equal((hasty > 0).all(axis=1), expected.all(axis=1))
    assert (hasty == 0).any() and 0 < expected.all(axis=1).sum() < expected.any(axis=1).sum()


@pytest.mark.parametrize("preset", ["mcc", "mcc-expanding"])
def test_under_the_robust_criterion_each_solver_finished_from_its_batchs_starts(preset, tmp_path):
    settings = SMALL[preset] | {"robust.starts": 6, "robust.shift": 3}
    mw.run(preset, settings, out=tmp_path, threads=1, progress=False)
    births = mw.open(tmp_path).births
    born = dict(zip(births["id"].tolist(), births["step"].tolist(), strict=True))
    files = sorted(tmp_path.glob("mazes/*.json"))
    assert born[int(files[-1].stem[5:])] > 0
    for file in files:
        seed = generator(0, 2, born[int(file.stem[5:])]).integers(*Seeds()[1:])
        course, solver = maze.load(file), mw.load(tmp_path / read_json(file)["solved_by"])
        starts = maze.shifted(course, 6, generator(int(seed)), 3)
        assert maze.solve_all([solver], [course, *starts]).all()


def test_a_search_under_the_robust_criterion_goes_on_past_a_lucky_solver(tmp_path):
    maze.save(maze.random_maze(np.random.default_rng(0), 3, 4, 300), tmp_path / "room.json")
    lucky, robust = (
        mw.run(
            "maze-novelty",
            {"robust.starts": starts},
            maze=tmp_path / "room.json",
            out=tmp_path / str(starts),
            progress=False,
        ).result
        for starts in (0, 40)
    )
    assert lucky["solved"] and robust["solved"]
    assert lucky["shifted_starts_solved"] < 0.9 <= robust["shifted_starts_solved"]


def test_a_robust_search_counts_every_evaluation_and_judges_each_finalist_alone(tmp_path):
    maze.save(maze.random_maze(np.random.default_rng(0), 3, 4, 300), tmp_path / "room.json")
    settings = {"maze": tmp_path / "room.json", "population": 30, "robust.starts": 3}
    settings["robust.shift"], passed_early = 6, []
    for seed in range(6):
        out = tmp_path / str(seed)
        result = mw.run("maze-novelty", settings, seed=seed, out=out, progress=False).result
        best = mw.open(out).metrics["best_score"]
        assert result["solved"] and result["evaluations"] == 30 * len(best)
        passed_early.append((best[:-1] == 0).any())
        assert "share viable" not in mw.roster(out, 8, progress=False).header
    assert any(passed_early)
