"""Telling at once that a maze cannot be solved, and never saying so of one that can."""

import numpy as np
import pytest
from reference import grown

import manyways as mw
from manyways import maze
from manyways.maze.formats.files import OUR_MAZE
from manyways.neat.activations import IDENTITY
from manyways.neat.genes import GENE, Layout

BOX = [(0, 0, 200, 0), (200, 0, 200, 200), (200, 200, 0, 200), (0, 200, 0, 0)]
FLAT_OUT = mw.Network(
    np.array([(0, -11, 0.5, IDENTITY), (1, -11, 99, IDENTITY)], GENE), Layout(10, 2, False)
)


def door(width, start=(30, 100), goal=(170, 100), box=BOX):
    wall = [(100, 0, 100, 100 - width / 2), (100, 100 + width / 2, 100, 200)]
    return maze.Maze([*box, *wall], start, goal)


@pytest.mark.parametrize("width", [0, 10, 15])
def test_a_door_too_narrow_walls_the_goal_off(width):
    with pytest.raises(mw.InputError, match=r"goal \(170, 100\) is walled off.* radius 8"):
        door(width).check_solvable()
    assert not maze.solve_all([FLAT_OUT], [door(width)]).any()


def test_a_closed_cell_of_a_grid_is_walled_off():
    course = maze.Maze.from_genes([])
    walls = course.walls.copy()
    walls[:, -2, -1] = True
    with pytest.raises(mw.InputError, match="walled off"):
        course.changed(walls=walls).check_solvable()


@pytest.mark.parametrize(
    "course",
    [
        maze.Maze.from_genes([], side=50),
        maze.Maze.from_genes([], side=500),
        maze.load(OUR_MAZE, steps=100),  # a straight line would take 40
    ],
)
def test_a_goal_too_far_is_out_of_reach(course):
    with pytest.raises(mw.InputError, match=f"out of reach in {course.steps} steps"):
        course.check_solvable(maze.Robot())
    course.changed(steps=10_000).check_solvable()


@pytest.mark.parametrize(
    ("course", "robot"),
    [
        (door(16.01), {}),
        (door(2.01), {"radius": 1, "max_speed": 1}),
        (door(14, start=(32, 100)), {"max_speed": 8}),  # it hops between the door posts
        (door(0, goal=(120, 100)), {"goal_radius": 31}),  # near enough, through the wall
        (maze.Maze([(-2e4, 50, 2e4, 50)], (-19_000, 0), (19_000, 0), steps=20_000), {}),
    ],
)
def test_a_maze_that_is_only_just_solved_passes(course, robot):
    trial = maze.navigate(FLAT_OUT, course, robot)
    assert trial.solved
    course.changed(steps=trial.steps).check_solvable(robot)


def test_the_way_may_lead_round_the_outside():
    door(0, box=BOX[1:]).check_solvable()


def test_a_way_at_any_angle_between_close_walls_passes_with_no_step_to_spare():
    for degrees in range(0, 360, 11):
        turn = np.exp(1j * np.radians(degrees))
        walls = (np.array([(-20, 300), (-20, 300)]) + np.array([[8.02j], [-8.02j]])) * turn
        goal = 280 * turn
        course = maze.Maze(walls.view(float), (0, 0), (goal.real, goal.imag), degrees)
        trial = maze.navigate(FLAT_OUT, course)
        assert trial.solved
        course.changed(steps=trial.steps).check_solvable()


@pytest.mark.parametrize("seed", range(12))
def test_no_place_that_a_robot_came_to_is_refused(seed):
    rng = np.random.default_rng(seed)
    radius = rng.uniform(2, 8)
    robot = {"radius": radius, "max_speed": rng.uniform(1, radius), "max_turn": 20}
    robot["goal_radius"] = 0.1
    course = maze.random_maze(rng, 12, side=6, steps=150) if seed % 2 else maze.load(OUR_MAZE, 150)
    networks = grown(60, 10, 2, seed, changes=0, activation="identity")
    ends = maze.explore(networks, course, robot=robot)[1]
    for index in np.hypot(*(ends - course.start).T).argsort()[-2:]:
        there = course.changed(goal=ends[index])
        path = maze.navigate(networks[index], course, robot).path
        steps = (path == ends[index]).all(axis=1).argmax() + 1
        there.changed(steps=steps).check_solvable(robot)
        assert np.hypot(*(ends[index] - course.start)) > 20
