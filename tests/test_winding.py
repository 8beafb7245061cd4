"""Mazes that are trees, the ladder that they climb, and their preset."""

import numpy as np
import pytest
from conftest import SMALL
from hypothesis import given
from hypothesis import strategies as st

import manyways as mw
from manyways import maze
from manyways.base.files import read_json
from manyways.maze.cells import route_figures


def only_way(tiles):
    """By a plain depth-first walk, which also checks that the passages form one tree."""
    ways, stack = {(0, 0): [(0, 0)]}, [(0, 0)]
    while stack:
        x, y = cell = stack.pop()
        for dx, dy in ((1, 0), (-1, 0), (0, 1), (0, -1)):
            onward = x + dx, y + dy
            if not tiles[2 * y + 1 + dy, 2 * x + 1 + dx] and [onward] != ways[cell][-2:-1]:
                assert onward not in ways
                ways[onward] = [*ways[cell], onward]
                stack.append(onward)
    height, width = tiles[1::2, 1::2].shape
    assert len(ways) == width * height
    return ways[width - 1, height - 1]


@given(st.integers(0, 2**32), st.integers(2, 9), st.integers(2, 7), st.sampled_from([0, 2, 6]))
def test_a_mutation_moves_one_wall_of_a_tree_and_never_shortens_its_route(
    seed, width, height, most
):
    rng, mutate = np.random.default_rng(seed), maze.WindingMutation(longest_detour=most)
    parent = maze.random_winding_maze(rng, width, height, 50)
    assert len(only_way(parent.tiles)) == width + height - 1
    for _ in range(15):
        child = mutate(parent, rng)
        assert child.route.tolist() == list(map(list, only_way(child.tiles)))
        assert 0 <= len(child.route) - len(parent.route) <= most
        assert child.steps == 50 * len(child.route)
        moved = child.walls.astype(int) - parent.walls
        all_route = len(parent.route) == width * height
        assert sorted(moved[moved != 0]) == [-1, 1] or (all_route and not moved.any())
        parent = child


def test_detours_alone_fill_most_of_a_maze():
    rng = np.random.default_rng(0)
    course = maze.random_winding_maze(rng, 8, 6)
    for _ in range(300):
        course = maze.WindingMutation()(course, rng)
    assert len(course.route) > 40


@pytest.mark.parametrize("name", ["tall.json", "tall.tmx"])
def test_a_saved_rectangle_loads_as_the_same_problem(name, tmp_path):
    course = maze.random_winding_maze(np.random.default_rng(0), 3, 7)
    maze.save(course, tmp_path / name)
    assert maze.load(tmp_path / name).key == course.key == course.changed().key


@pytest.mark.parametrize(
    ("tiles", "cause"),
    [
        (np.zeros((5, 5)), "a loop"),
        (np.ones((5, 5)), "cannot be reached"),
        (np.ones((6, 5)), "an odd number"),
        (np.ones((3, 9)), "2 to 500 cells"),
        ("maze", "tiles"),
    ],
)
def test_what_is_not_a_tree_is_refused(tiles, cause):
    with pytest.raises(mw.InputError, match=cause):
        maze.WindingMaze(tiles)


def test_a_ladder_keeps_the_youngest_of_the_highest_ranks():
    def mutate(number, rng):
        born.append(max(number + rng.normal(0, 1.5), 0))
        return born[-1]

    born = [0.5, 1.5, 2.5, 4.5, 8.5]
    tasks = mw.Population(born, mutate, 7, 4, mw.Ladder(int, 3))
    mcc = mw.Coevolution(mw.Population([0], lambda agent, rng: agent, 1, 1), tasks, lambda *_: True)
    for _ in range(40):
        mcc.step()
        ranks = sorted({int(each) for each in born})[-3:]
        kept = [each for rank in ranks for each in [x for x in born if int(x) == rank][-2:]]
        assert list(tasks) == [each for each in born if each in kept]
        assert (np.diff(tasks.ids) > 0).all() and not {*tasks.ids} & {*mcc.agents.ids}
    assert min(tasks) > 20
    mcc.restore(mcc.state())
    assert [member.niche for member in tasks.members] == list(map(int, tasks))


def test_a_run_climbs_and_its_figures_are_its_files(small_run):
    folder = small_run("mcc-winding")
    result, routes = read_json(folder / "summary.json")["result"], {}
    for file in folder.glob("mazes/*.json"):
        course, solver = maze.load(file), mw.load(folder / read_json(file)["solved_by"])
        assert np.shape(read_json(file)["tiles"]) == (9, 11)
        starts = maze.shifted(course, 100, np.random.default_rng(np.random.SeedSequence(1000)))
        share = (maze.solve_all([solver], starts) > 0).mean()
        routes.setdefault(route_figures(course)["route"], []).append(share)
    assert len(routes) <= 3 and result["route_max"] == max(routes) > 8
    assert result["robust_route"] == max(cells for cells in routes if max(routes[cells]) >= 0.9)
    shares = [share for row in routes.values() for share in row]
    assert result["shifted_starts_solved"] == pytest.approx(np.mean(shares))
    assert (np.diff(mw.open(folder).metrics["route_max"]) >= 0).all()


def test_a_runs_mazes_seed_another_and_other_mazes_are_refused(small_run, tmp_path):
    settings = SMALL["mcc-winding"] | {"batches": 1}
    file = min(small_run("mcc-winding").glob("mazes/*.json"))
    result = mw.run(
        "mcc-winding", settings, seed_mazes=file, out=tmp_path / "a", progress=False
    ).result
    assert result["route_min"] == len(read_json(file)["route"])
    for course, cause in (
        (maze.Maze.from_genes([]), "a loop"),
        (maze.load(file).changed(goal=(48, 48)), "bottom right"),
    ):
        maze.save(course, tmp_path / "seed.json")
        with pytest.raises(mw.InputError, match=f"seed.json: .*{cause}"):
            mw.run("mcc-winding", settings, seed_mazes=tmp_path / "seed.json", out=tmp_path / "b")


@pytest.mark.parametrize(
    ("settings", "cause"),
    [({"pace": 3}, "at pace = 3.*raise pace"), ({"rungs": 51}, "at least rungs")],
)
def test_hopeless_settings_are_refused(settings, cause, tmp_path):
    with pytest.raises(mw.InputError, match=cause):
        mw.run("mcc-winding", settings, out=tmp_path, progress=False)


def test_both_shields_the_families_of_mazes_and_limits_their_uses(tmp_path):
    settings = SMALL["mcc-expanding"] | {"niches": "both", "uses": 2}
    result = mw.run("mcc-expanding", settings, out=tmp_path, progress=False).result
    run = mw.open(tmp_path)
    births = run.births
    mazes, children = births["kind"] == "task", births["step"] > 0
    assert set(births["niche"][mazes]) == {0, 1} and set(births["niche"][~mazes]) == {0}
    assert np.bincount(births["partner"][children & ~mazes]).max() == 2
    final = [int(file.stem[5:]) for file in tmp_path.glob("mazes/*.json")]
    assert result["families"] == len({run.lineage(number)[-1] for number in final})


def ladder(seeds, mutate, capacity, batch, rungs, solves=lambda agent, task: True):
    agents = mw.Population([0], lambda agent, rng: agent + 1, 1, 1)
    tasks = mw.Population(seeds, mutate, capacity, batch, mw.Ladder(int, rungs))
    return mw.Coevolution(agents, tasks, solves)


@pytest.mark.parametrize("gap", [1, 4, 10**6])
def test_rungs_share_a_batch_in_turns_however_far_apart_their_ranks_are(gap):
    def mutate(number, rng):
        parents.append(number)
        return number

    parents, ranks = [], [gap * rung for rung in range(4)]
    mcc = ladder(ranks, mutate, 8, 1, 4)
    for batch in range(1, 9):
        mcc.step()
        assert len(parents) == batch
    assert sorted(parents) == sorted(2 * ranks)
    assert [member.niche for member in mcc.tasks.members] == list(mcc.tasks)


def test_the_id_of_a_seed_below_the_ladder_is_not_given_again():
    mcc = ladder([5, 1], lambda *_: next(children), 1, 1, 1, lambda a, t: not a and t != 99)
    children = iter([99, 99, 7, 7])
    mcc.introduce_seeds()
    last = mcc.tasks.ids.max()
    while 7 not in mcc.tasks:
        mcc.step()
    assert list(mcc.tasks) == [7] and mcc.tasks.ids[0] > last


@pytest.mark.parametrize("rank", [-1, 1.5, None, 2**31])
def test_a_bad_rank_is_named(rank):
    with pytest.raises(mw.InputError, match="a ladder's rank must be a whole number"):
        mw.Population([0], max, 3, 1, mw.Ladder(lambda _: rank, 3))
    with pytest.raises(mw.InputError, match="a ladder's rank must be a function"):
        mw.Ladder(rank)


def test_a_winding_maze_takes_other_steps_like_any_maze():
    course = maze.random_winding_maze(np.random.default_rng(0), 5, 3)
    longer = course.changed(steps=999, heading=90)
    assert (longer.steps, longer.heading, longer.table) == (999, 90, course.table)
    assert course.changed(steps=course.steps).key == course.key
    assert course.changed(pace=10).steps == 10 * len(course.route)
    with pytest.raises(mw.InputError, match="expected a generator"):
        maze.WindingMutation()(course, 0)


def test_a_runs_history_gives_winding_mazes_that_start_another(small_run, tmp_path):
    folder = small_run("mcc-winding")
    run = mw.open(folder)
    files = [maze.load(file).key for file in sorted(folder.glob("mazes/*.json"))]
    assert [course.key for course in run.tasks()] == files
    course = run.genome(run.ids("task")[-1])
    assert isinstance(course, maze.WindingMaze)
    settings = SMALL["mcc-winding"] | {"batches": 1, "niches": "species"}
    mw.run("mcc-winding", settings, start=[course], out=tmp_path, progress=False)
    assert [seed.key for seed in mw.open(tmp_path).tasks(at=0)] == [course.key]
    assert "The agents are divided into species" in (tmp_path / "report.html").read_text()


def test_a_typed_maze_starts_a_run_if_it_is_of_cells(tmp_path):
    def run(*rows):
        (file := tmp_path / "typed.txt").write_text("\n".join(rows))
        settings = SMALL["mcc-winding"] | {"batches": 1}
        return mw.run("mcc-winding", settings, start=file, out=tmp_path / "run", progress=False)

    for rows in (["######", "#S  ##", "###  #", "####G#", "######"], ["#####", "#S G#", "#####"]):
        with pytest.raises(mw.InputError, match=r"typed\.txt: .* 2 x 2 cells with thin walls"):
            run(*rows)
    assert run("#######", "#S    #", "### ###", "#    G#", "#######").result["route_min"] == 4
