from collections import deque

import numpy as np
import pytest
import reference
from hypothesis import given
from hypothesis import strategies as st
from reference import grown

import manyways as mw
from manyways import maze
from manyways.maze.formats.files import OUR_MAZE
from manyways.maze.genomes.expanding import route_diversity, waypoint_distance
from manyways.maze.maze import DividedMaze, GridMaze

seeds = st.integers(0, 2**32)


def shortest_ways(grid):
    """Each reachable cell's way from the start."""
    ways, waiting = {(0, 0): [[0, 0]]}, deque([(0, 0)])
    while waiting:
        x, y = waiting.popleft()
        for dx, dy in ((1, 0), (-1, 0), (0, 1), (0, -1)):
            wall = grid.walls[0, x + (dx > 0), y] if dx else grid.walls[1, y + (dy > 0), x]
            if not wall and (x + dx, y + dy) not in ways:
                ways[x + dx, y + dy] = [*ways[x, y], [x + dx, y + dy]]
                waiting.append((x + dx, y + dy))
    return ways


def is_tree(grid):
    return len(shortest_ways(grid)) == grid.side**2 == np.count_nonzero(~grid.walls) + 1


def test_one_gene_by_hand():
    walls = maze.Maze.from_genes([(0.5, 0.25, True)]).segments.tolist()
    assert [wall for wall in walls if wall[1] == wall[3] == 160] == [
        [0, 160, 64, 160],
        [96, 160, 320, 160],
    ]
    assert len(walls) == 6


@given(seeds, st.integers(2, 14))
def test_a_full_maze_is_a_tree_and_spare_genes_are_cut(seed, side):
    full = maze.random_maze(np.random.default_rng(seed), walls=200, side=side)
    assert full.full
    assert is_tree(full)
    assert not maze.Maze.from_genes(full.genes[:-1], side).full
    assert np.array_equal(full.tiles[1::2, 1::2], np.zeros((side, side)))
    assert np.count_nonzero(full.tiles == 0) == 2 * side**2 - 1


def test_maze_mutation_follows_its_roulette():
    rng, mutate = np.random.default_rng(0), maze.MazeMutation()
    parent = maze.random_maze(rng)
    children = [mutate(parent, rng) for _ in range(4000)]
    moved = np.array([child.genes - parent.genes for child in children if len(child.genes) == 8])
    assert len(moved) / 4000 == pytest.approx(0.125, abs=0.02)
    assert np.abs(moved).max() <= 0.1
    assert not moved[:, :, 2].any()
    assert (moved.any(axis=1).sum(axis=1) == 1).all()
    full = maze.random_maze(rng, walls=100)
    assert all(len(mutate(full, rng).genes) <= len(full.genes) for _ in range(100))


def test_maze_distance_is_over_cantor_pairings():
    one, two = maze.Maze.from_genes([(0.5, 0.5, 0)]), maze.Maze.from_genes([(1, 0, 1), (0, 1, 0)])
    assert maze.maze_distance(one, two) == pytest.approx(np.hypot(1.5 - 1, 2))


@pytest.mark.parametrize(
    "robot", [maze.Robot(), maze.Robot(radius=11, max_speed=5, sight=60, max_turn=9)]
)
@pytest.mark.parametrize("kind", ["divided", "expanding", "any angle"])
def test_trials_agree_with_a_plain_robot(kind, robot):
    rng = np.random.default_rng(1)
    agreeing = 0
    for network in grown(10, 10, 2, recurrent=kind == "any angle"):
        course = {
            "divided": maze.random_maze(rng, 40),
            "expanding": maze.random_expanding_maze(rng, side=12),
            "any angle": maze.load(OUR_MAZE),
        }[kind]
        path = maze.navigate(network, course, robot).path[:80]
        agreeing += np.allclose(path, reference.drive(network, course, 80, robot), atol=0.02)
    assert agreeing >= 9  # rounding may tip one blocked move


@given(seeds)
def test_senses_agree_with_plain_geometry_in_a_large_maze(seed):
    rng = np.random.default_rng(seed)
    course = maze.random_maze(rng, int(rng.integers(300)), side=25)
    x, y, heading = rng.uniform((1, 1, -400), (799, 799, 400))
    assert maze.senses(course, x, y, heading) == pytest.approx(
        reference.senses(course, x, y, heading), abs=2e-4
    )


@pytest.fixture(scope="module")
def crowd():
    """Networks and mazes of every kind, size and budget, of which some are solved."""
    rng, wide = np.random.default_rng(2), maze.Robot(goal_radius=45)
    mazes = [
        maze.random_maze(rng, walls, side, steps)
        for walls, side, steps in [(1, 4, 90), (2, 5, 300), (30, 10, 600), (0, 4, 40)]
    ]
    mazes += [maze.load(OUR_MAZE), mazes[0], maze.Maze([(0, 0, 9, 0)], (30, 30), (90, 60), 45, 70)]
    networks = (
        grown(30, 10, 2)
        + grown(30, 10, 2, 1, recurrent=True)
        + grown(10, 10, 2, 2, activation="tanh")
    )
    return networks, mazes, wide


def test_results_depend_on_neither_threads_nor_company(crowd):
    networks, mazes, robot = crowd
    alone = [[maze.navigate(network, each, robot) for each in mazes] for network in networks]
    expected = np.array([[trial.steps * trial.solved for trial in row] for row in alone])
    assert np.count_nonzero(expected.any(axis=0)) >= 3
    for threads in (1, 2, 5):
        assert np.array_equal(maze.solve_all(networks, mazes, threads, robot), expected)
    steps, ends = maze.explore(networks, mazes[1], robot=robot)
    assert np.array_equal(steps, expected[:, 1])
    assert np.array_equal(ends, [row[1].path[-1] for row in alone])


def test_arrival_counts_only_within_the_budget(crowd):
    networks, mazes, robot = crowd
    steps = maze.solve_all(networks, mazes[1:2], robot=robot)[:, 0]
    for index in np.flatnonzero(steps):
        tight = [
            maze.Maze.from_genes(mazes[1].genes, 5, int(steps[index]) - less) for less in (0, 1)
        ]
        assert maze.solve_all([networks[index]], tight, robot=robot).tolist() == [[steps[index], 0]]
    assert steps.any()


def test_a_walk_is_the_same_trial(crowd):
    networks, mazes, robot = crowd
    for network, course in zip(networks[28:], mazes, strict=False):
        trial = maze.navigate(network, course, robot)
        walk = maze.Walk(course, robot)
        fresh = network.copy()
        for point in trial.path:
            walk.step(fresh(walk.inputs))
            assert walk.pose[:2] == tuple(point)
        assert walk.solved == trial.solved


def test_a_saved_controller_drives_the_robot_that_it_evolved_on(crowd, tmp_path):
    networks, mazes, robot = crowd
    steps = maze.solve_all(networks, mazes[1:2], robot=robot)
    networks[steps.argmax()].described(domain="maze", settings=robot.model_dump()).save(
        tmp_path / "agent.json"
    )
    loaded = mw.load(tmp_path / "agent.json")
    assert maze.navigate(loaded, mazes[1]).steps == steps.max() > 0
    assert maze.solve_all(mw.Networks.of([loaded]), mazes[1:2]) == steps.max()
    assert maze.solve_all([loaded], mazes[1:2], robot=maze.Robot()) != steps.max()


def test_diversity_holds_the_shorter_path_at_its_end():
    short, long = np.array([[0.0, 0]]), np.array([[3.0, 4], [6, 8], [0, 0]])
    assert maze.diversity([short, long]) == pytest.approx(5)
    assert maze.diversity([short, long, short]) == pytest.approx(10 / 3)
    assert maze.diversity([short]) == maze.diversity([]) == 0


@given(seeds)
def test_the_route_of_an_expanding_maze_is_its_only_way(seed):
    rng, mutate = np.random.default_rng(seed), maze.ExpandingMutation()
    course = maze.random_expanding_maze(rng)
    for generation in range(120):
        course = mutate(course, rng)
        if generation % 20 == 19:
            assert is_tree(course)
            route = course.route.tolist()
            assert shortest_ways(course)[course.side - 1, course.side - 1] == route
            assert course.steps == 64 * (len(route) // 2)
            assert all(point in route for point in course.waypoints[:, :2].tolist())
    assert course.side > 20
    assert len(course.waypoints) > 2


def test_routes_by_hand():
    genes = [(0.5, 0.5, 0)]
    back = maze.ExpandingMaze(genes, 7, [(1, 3, True), (4, 1, True)])
    assert back.route[:11].tolist() == [
        [0, 0],
        [0, 1],
        [0, 2],
        [0, 3],
        [1, 3],
        [2, 3],
        [3, 3],
        [3, 2],
        [3, 1],
        [4, 1],
        [4, 2],
    ]
    down, across = (maze.ExpandingMaze(genes, 3, [(1, 1, flag)]) for flag in (True, False))
    assert route_diversity([down, across]) == pytest.approx(4 / 5)
    assert waypoint_distance(back, down) == pytest.approx(np.sqrt(4 + 16 + 1))
    with pytest.raises(mw.InputError, match="no route"):
        maze.ExpandingMaze(genes, 7, [(3, 3, True), (4, 4, True)])


def test_an_edited_copy_of_a_maze(tmp_path):
    course = maze.Maze.from_genes([(0.5, 0.25, True)])
    with pytest.raises(AttributeError, match=r"maze\.changed\(segments="):
        course.start = (50, 50)
    assert course.changed(steps=9, side=4).key == maze.Maze.from_genes(course.genes, 4, 9).key
    moved = course.changed(start=(50, 50), steps=9)
    assert (type(moved), moved.start, moved.goal) == (maze.Maze, (50, 50), course.goal)
    walls = course.walls.copy()
    walls[1, 0, 0] = False
    opened = course.changed(walls=walls)
    assert maze.senses(course, 16, 16, -90)[3] == pytest.approx(0.16)
    assert maze.senses(opened, 16, 16, -90)[3] == 1
    for call, message in [
        (lambda: course.changed(step=9), "did you mean 'steps'"),
        (lambda: course.changed(walls=walls[0]), "shape"),
        (lambda: moved.changed(steps=0), "steps"),
        (lambda: maze.save(course, tmp_path / "maze.json", steps=9), "not 'steps'"),
        (lambda: DividedMaze(np.array([[9.0, 9, 0]]), 10, 600), r"genes\[0\]"),
        (lambda: GridMaze(walls, course.genes, 600), "from_genes"),
    ]:
        with pytest.raises(mw.InputError, match=message):
            call()


def test_an_expanding_maze_keeps_its_own_steps_and_its_children_follow_their_routes():
    rng = np.random.default_rng(0)
    course = maze.random_expanding_maze(rng).changed(steps=77)
    assert maze.ExpandingMaze.from_state(course.state()).steps == 77
    child = maze.ExpandingMutation()(course, rng)
    assert child.steps == 64 * (len(child.route) // 2)


def test_a_grid_of_any_size_can_be_given_by_its_walls():
    course = maze.random_maze(np.random.default_rng(0), 20_000, side=160)
    assert len(course.segments) > 10_000
    assert maze.Maze(course.segments, course.start, course.goal, steps=600).key == course.key


def test_any_ordered_collection_serves_and_a_robot_may_be_a_dict(crowd):
    networks, mazes, robot = crowd
    steps, wide = maze.solve_all(networks, mazes, robot=robot), {"goal_radius": 45}
    assert np.array_equal(maze.solve_all(iter(networks), iter(mazes), robot=wide), steps)
    pairs = zip(*steps.nonzero(), strict=True)
    found = maze.solve_pairs(iter(networks), iter(mazes), pairs, robot=wide)
    assert np.array_equal(found, steps[steps > 0])
    assert np.array_equal(maze.explore(iter(networks), mazes[1], robot=wide)[0], steps[:, 1])
    assert maze.Walk(mazes[1], wide).robot == robot
    assert maze.senses(mazes[1], 16, 16, 180, {"sight": 32})[3] == pytest.approx(0.5)


def test_bad_shapes_and_indices_never_reach_the_kernel(crowd):
    networks, mazes, _ = crowd
    for call, message in [
        (lambda: maze.solve_all(grown(1, 3, 2), mazes), "needs 10 inputs"),
        (lambda: maze.solve_all(networks[0], mazes), "list of networks"),
        (lambda: maze.solve_all(networks, ["maze.txt"]), "expected mazes"),
        (lambda: maze.solve_all(networks, mazes, threads=0), "threads"),
        (lambda: maze.solve_pairs(networks, mazes, [(0, 0), (0, 7)]), r"pairs\[1\]"),
        (lambda: maze.solve_pairs(networks, mazes, [(-1, 0)]), r"pairs\[0\]"),
        (lambda: maze.solve_all(networks, mazes[0]), "list of mazes"),
        (lambda: maze.solve_all(networks, mazes, robot=8), "Robot"),
        (lambda: maze.solve_all(networks, mazes, robot={"radius": 99}), "radius"),
        (lambda: maze.Walk(mazes[0]).step([0.5, np.nan]), r"outputs\[1\] is nan"),
        (lambda: maze.Walk("maze.txt"), "expected mazes"),
        (lambda: maze.draw(mazes[0], [(1, 2)]), "Trial"),
        (lambda: maze.diversity([np.zeros((3, 2)), [1, 2]]), r"paths\[1\]"),
        (lambda: maze.random_maze(0), "generator"),
        (lambda: maze.random_maze(np.random.default_rng(0), -1), "walls"),
        (lambda: maze.random_expanding_maze(np.random.default_rng(0), side=1), "side"),
        (lambda: maze.MazeMutation()(mazes[4], np.random.default_rng(0)), "from_genes"),
        (lambda: maze.ExpandingMutation()(mazes[0], np.random.default_rng(0)), "ExpandingMaze"),
        (lambda: maze.maze_distance(mazes[0], mazes[4]), "with genes"),
        (lambda: maze.Maze([(0, 0, 9, 0)], (30, 30), (60, 60), heading=(1, 0)), "heading"),
        (lambda: maze.senses(mazes[4], 1e300, 5, 0), "outside"),
        (lambda: maze.senses(mazes[0], 500, 5, 0), "outside"),
    ]:
        with pytest.raises(mw.InputError, match=message):
            call()
    assert maze.solve_all([], mazes).shape == (0, 7)
    assert maze.solve_all(networks, []).shape == (70, 0)
