"""What holds for every network, maze and public object, on seeded random cases."""

import copy
import dataclasses
import json
import pickle
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest
from reference import grown
from tampering import SUBJECTS

import manyways as mw
from manyways import asteroids, maze
from manyways.maze.formats.files import OUR_MAZE

ROBOTS = [None, {"goal_radius": 150}, {"radius": 4, "max_turn": 30, "goal_radius": 60}]
RULES = [
    None,
    {"timer": 60, "lives": 1},
    {"sectors": 3, "rings": 4, "timer": 90},
    {"sectors": 5, "rings": 4, "timer": 70, "shot_speed": 0.08},
]


def crowd(seed, domain, choices, shape):
    """Networks of every kind, each with saved settings or none, in a random order."""
    networks = []
    for number, settings in enumerate(choices):
        for recurrent, activation in ((False, "sigmoid"), (True, "tanh"), (True, "identity")):
            kind = {"recurrent": recurrent, "activation": activation}
            for network in grown(3, *shape(settings or {}), 10 * seed + number, 12, **kind):
                saved = network.described(domain=domain, settings=settings)
                networks.append(saved if settings else network)
    return [networks[index] for index in np.random.default_rng(seed).permutation(len(networks))]


def agents(seed):
    return crowd(seed, "maze", ROBOTS, lambda _: (10, 2))


def pilots(seed):
    return crowd(seed, "asteroids", RULES, lambda rules: (asteroids.Rules(**rules).cells, 4))


def slanted(rng):
    """Walls at any angle that leave the start and goal free."""
    angles = np.sort(rng.uniform(0, 2 * np.pi, 9))
    corners = rng.uniform(150, 250, 9) * np.exp(1j * angles)
    walls = np.column_stack([corners, np.roll(corners, 1)])[np.diff(angles, prepend=-9) < 1.5]
    return maze.Maze([*walls.view(float), (40, -70, 55, 30)], (0, 0), (90, 10), 30, 200)


def mazes(rng):
    return [
        maze.random_maze(rng, 2, side=4, steps=150),
        slanted(rng),
        maze.random_maze(rng, 30, side=9, steps=90),
        maze.load(OUR_MAZE, steps=120),
        maze.random_expanding_maze(rng, side=6, waypoints=1),
    ]


@pytest.mark.parametrize("seed", range(3))
def test_an_agent_does_in_any_company_what_it_does_alone(seed):
    rng = np.random.default_rng(seed)
    networks, courses = agents(seed), mazes(rng)
    alone = [[maze.navigate(network, course) for course in courses] for network in networks]
    steps = np.array([[trial.steps * trial.solved for trial in row] for row in alone])
    assert 0 < np.count_nonzero(steps) < steps.size
    assert np.array_equal(maze.solve_all(networks, courses, threads=seed + 1), steps)
    pairs = rng.integers(steps.shape, size=(70, 2))
    assert np.array_equal(maze.solve_pairs(networks, courses, pairs), steps[*pairs.T])
    for column, course in enumerate(courses):
        ends = maze.explore(networks, course)[1]
        assert np.array_equal(ends, [row[column].path[-1] for row in alone])
    alike = [index for index, network in enumerate(networks) if network.recurrent]
    together = mw.Networks.of(networks[index] for index in alike)
    assert np.array_equal(maze.solve_all(together, courses), steps[alike])


def test_a_maze_need_fit_only_the_robots_that_enter_it():
    small, usual = grown(2, 10, 2)
    small = small.described(domain="maze", settings={"radius": 3})
    courses = [maze.Maze([(0, 0, 90, 0)], (30, y), (30, y + 1)) for y in (6, 30)]
    assert maze.solve_pairs([small, usual], courses, [(0, 0), (1, 1)]).tolist() == [1, 1]


@pytest.mark.parametrize(("seed", "behavior"), list(enumerate(["AC", "GC", "MAD", "MTR", "NA"])))
def test_a_pilot_does_in_any_company_what_it_does_alone(seed, behavior):
    rng, networks = np.random.default_rng(seed), pilots(seed)
    rocks = np.column_stack([rng.integers(3, size=9), rng.random((9, 2)), rng.normal(size=(9, 2))])
    slow, fast = (asteroids.Level(rocks * (1, 1, 1, speed, speed)) for speed in (0.001, 0.02))
    starts = [seed, slow, fast, asteroids.Level([(0, 0.55, 0.5, 0, 0)])]
    together = asteroids.play(networks, starts, threads=seed + 1, behavior=behavior)
    assert together.cleared.any()
    for row, network in enumerate(networks):
        for column, start in enumerate(starts):
            alone = asteroids.play([network], [start], behavior=None if column else behavior)
            for name in ("scores", "steps", "cleared"):
                assert getattr(alone, name) == getattr(together, name)[row, column]
            assert column or np.array_equal(alone.behaviors[0], together.behaviors[row])
    pairs = rng.integers(together.cleared.shape, size=(70, 2))
    assert np.array_equal(asteroids.clears(networks, starts, pairs), together.cleared[*pairs.T])


def test_the_action_distance_of_two_pilots_is_the_same_in_any_company():
    networks = [network for network in pilots(0) if network.inputs == 12][:6]
    assert len({network.recurrent for network in networks}) == 2
    table = asteroids.action_distances(networks)
    for one, other in zip(*np.triu_indices(6, 1), strict=True):
        assert (
            asteroids.action_distances([networks[one], networks[other]])[0, 1] == table[one, other]
        )


def test_results_are_the_same_from_any_thread():
    def calls():
        """On new objects, so that the threads also race to fill their caches."""
        rng = np.random.default_rng(0)
        drivers, flyers, courses = agents(0), pilots(0), mazes(rng)
        shared, rows = grown(1, 10, 2, changes=200)[0], rng.random((8, 300, 10))
        batch = mw.Networks.of(grown(5, 10, 2, recurrent=True))
        return [
            call
            for cases in rows
            for call in (
                lambda cases=cases: [shared(row) for row in cases],
                lambda cases=cases: batch(cases),
                lambda cases=cases: batch.probe(cases),
                lambda: maze.solve_all(drivers, courses),
                lambda: maze.navigate(batch[0], courses[1]).path,
                lambda: asteroids.play(flyers[:8], [0], behavior="AC").behaviors,
                lambda: asteroids.play(flyers[:8], [1]).steps,
            )
        ]

    usual = sys.getswitchinterval()
    sys.setswitchinterval(1e-5)
    try:
        with ThreadPoolExecutor(16) as pool:
            threaded = list(pool.map(lambda call: call(), calls()))
    finally:
        sys.setswitchinterval(usual)
    for result, call in zip(threaded, calls(), strict=True):
        assert np.array_equal(result, call())


def retold(segments, rng):
    """The same walls in overlapping pieces, some repeated or of no length, shuffled and turned."""
    pieces = []
    for first, last in np.asarray(segments, float).reshape(-1, 2, 2):
        cuts = [first, *(first + share * (last - first) for share in np.sort(rng.random(3))), last]
        ranges = [(0, 1), (1, 3), (2, 4), (1, 3), (2, 2)] if rng.random() < 0.7 else [(0, 4)]
        pieces += [np.ravel(rng.permutation([cuts[one], cuts[other]])) for one, other in ranges]
    return rng.permutation(pieces)


@pytest.mark.parametrize("seed", range(4))
def test_equal_walls_give_equal_trials_however_they_were_given(seed, tmp_path):
    rng, networks = np.random.default_rng(seed), grown(40, 10, 2, seed, changes=5)
    large = maze.random_maze(rng, 60, side=15)
    moved = large.changed(start=(80, 48), goal=(40, 300), heading=45)
    for course in (*mazes(rng), large, moved):
        ends = maze.explore(networks, course)[1]
        start, goal = " ".join(map(str, course.start)), " ".join(map(str, course.goal))
        walls = [" ".join(map(repr, wall)) for wall in retold(course.segments, rng).tolist()]
        lines = [course.steps, len(walls), start, course.heading + 360, goal, *walls]
        (tmp_path / "maze.txt").write_text("\n".join(map(str, lines)))
        maze.save(course, tmp_path / "saved.json")
        content = json.loads((tmp_path / "saved.json").read_text())
        content["segments"] = retold(course.segments, rng).tolist()
        (tmp_path / "retold.json").write_text(json.dumps(content))
        content.pop("genes", None)
        (tmp_path / "no-genes.json").write_text(json.dumps(content))
        for same in (
            *map(maze.load, tmp_path.iterdir()),
            course.changed(segments=course.segments[::-1, [2, 3, 0, 1]]),
            pickle.loads(pickle.dumps(course)),
            copy.deepcopy(course),
        ):
            assert same.key == course.key
            assert np.array_equal(maze.explore(networks, same)[1], ends)


def test_walls_that_differ_by_a_hair_stay_different():
    whole = maze.Maze([(0, 0, 90, 30)], (20, 50), (60, 60))
    for walls in (
        [(0, 0, 30, 10), (30.003, 10.001, 90, 30)],
        [(0, 0, 30, 10.001), (30, 10.001, 90, 30)],
        [(0, 0, 90, 30), (0, 0.001, 90, 30.001)],
        [(0, 0, 90, 30), (93, 31, 93, 31)],
    ):
        assert whole.changed(segments=walls).key != whole.key


@pytest.fixture(scope="module")
def tampered(tmp_path_factory):
    """The edits that were tried and their faults, from a process of its own."""
    script, folder = Path(__file__).with_name("tampering.py"), tmp_path_factory.mktemp("tampered")
    done = subprocess.run([sys.executable, script, folder], capture_output=True, text=True)
    tried = done.stdout.splitlines()
    assert done.returncode == 0, (tried[-1:], done.stderr)
    return tried, done.stderr.splitlines()


@pytest.mark.parametrize("kind", SUBJECTS)
def test_no_edit_of_a_public_object_crashes_or_makes_its_file_differ(kind, tampered):
    tried, faults = ([line for line in lines if line.startswith(f"{kind} ")] for lines in tampered)
    assert tried
    assert faults == []


def test_every_public_class_with_data_is_tampered_with():
    exported = [getattr(module, name) for module in (maze, asteroids) for name in module.__all__]
    classes = {kind for kind in exported if isinstance(kind, type)}
    assert classes <= {type(subject.make()) for subject in SUBJECTS.values()}


def test_nothing_shares_memory_with_what_it_was_made_from():
    rng = np.random.default_rng(0)
    grid, growing = maze.random_maze(rng), maze.random_expanding_maze(rng)
    for problem in (
        grid,
        growing,
        maze.random_winding_maze(rng),
        slanted(rng),
        asteroids.Level([(0, 0.1, 0.1, 0, 0)]),
    ):
        given = copy.deepcopy(problem.state())
        made = type(problem)(**given)
        for value in given.values():
            if isinstance(value, np.ndarray):
                value[...] = 1
        assert made.key == problem.key
        assert all(map(np.array_equal, made.state().values(), problem.state().values()))


@pytest.mark.parametrize("duplicate", [copy.copy, lambda it: pickle.loads(pickle.dumps(it))])
def test_a_copy_of_a_walk_or_game_goes_its_own_way(duplicate):
    for world, outputs, place in (
        (maze.Walk(maze.load(OUR_MAZE)), (0.6, 1), "pose"),
        (asteroids.Game(0), (0, 1, 1, 1), "ship"),
    ):
        world.step(outputs)
        twin, before = duplicate(world), getattr(world, place)
        twin.step(outputs)
        assert getattr(world, place) == before
        world.step(outputs)
        assert getattr(world, place) == getattr(twin, place) != before


@pytest.mark.parametrize("seed", range(3))
def test_huge_outputs_keep_a_robot_inside_and_a_game_sound(seed):
    rng = np.random.default_rng(seed)
    course, robot = maze.random_maze(rng, 3, side=3), {"max_speed": 8, "max_turn": 180}
    walk, game = maze.Walk(course, robot), asteroids.Game(seed, {"lives": 1000})
    for outputs in rng.choice([-1e308, -1e38, -7, 0, 0.5, 7, 1e38, 1e308], (300, 4)):
        walk.step(outputs[:2])
        game.step(outputs)
        assert 8 <= min(walk.pose[:2]) <= max(walk.pose[:2]) <= 88
        assert np.isfinite([*walk.inputs, *game.ship]).all()

    def wild(inputs, outputs):
        for network in grown(20, inputs, outputs, seed, recurrent=True, activation="identity"):
            genes = network.genes.copy()
            genes["weight"] *= 1e29
            yield network.changed(genes)

    ends = maze.explore(wild(10, 2), course, robot=robot)[1]
    assert 8 <= ends.min() <= ends.max() <= 88
    games = asteroids.play(wild(12, 4), [seed], behavior="MTR")
    assert all(np.isfinite(part).all() for part in dataclasses.astuple(games))
