"""How hard a maze is: its route, its shifted starts, and a roster in that order."""

import shutil

import numpy as np
import pytest
import reference
from hypothesis import given
from hypothesis import strategies as st
from test_maze import shortest_ways

import manyways as mw
from manyways import maze
from manyways.base.arrays import generator
from manyways.maze.cells import route_figures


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


@pytest.mark.parametrize("preset", ["mcc", "mcc-expanding"])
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
        starts = [copy.start for copy in maze.shifted(course, 100, generator(0))]
        steps = maze.solve_all([solver], [course.changed(start=start) for start in starts], 1)
        assert row["shifted starts solved"] == (steps > 0).mean()
