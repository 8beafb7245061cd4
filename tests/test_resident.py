"""Tasks in arrays, the bootstrap on threads, and checkpoints that are written meanwhile."""

import threading
from functools import partial

import numpy as np
import pytest
from conftest import SMALL, differences
from toys import run

import manyways as mw
from manyways import maze
from manyways.base.state import load_state, saving
from manyways.maze.simulator.courses import Mazes
from manyways.runs import background, loop


def test_columns_follow_their_tasks():
    def collect(words):
        letters = [np.array([[ord(each), 1] for each in word], np.int16) for word in words]
        return mw.Resident(words, lengths=np.array(list(map(len, words))), letters=letters)

    mixed = collect(["a", "bcd"]).joined(collect(["ef"])).take([-1, 1, 1])
    wanted = collect(["ef", "bcd", "bcd"])
    assert list(mixed) == mixed[:] == list(wanted)
    np.testing.assert_equal(mixed.columns, wanted.columns)
    with pytest.raises(IndexError):
        mixed.take([3])
    with pytest.raises(mw.InputError, match=r"column lengths .* each of the 2 tasks"):
        mw.Resident("ab", lengths=np.ones(3))


def test_mazes_bred_in_arrays_are_those_bred_one_by_one():
    rng, mutation = np.random.default_rng(0), maze.MazeMutation(move_wall=0.5, move_chance=0.1)
    seeds = [maze.random_maze(rng, walls, side) for walls, side in ((0, 4), (50, 5), (9, 10))]
    single, bulk, ours, theirs = seeds, Mazes.of(seeds), *map(np.random.default_rng, (1, 1))
    for _ in range(30):
        parents = rng.permutation(len(single) * 3)[:9] % len(single)
        single = [mutation(single[parent], theirs) for parent in parents]
        bulk = mutation.children(bulk, parents, ours)
        np.testing.assert_equal(bulk.columns, Mazes.of(single).columns)
        assert [(each.key, each.full) for each in bulk] == [(m.key, m.full) for m in single]
        nearest = [np.argmin([maze.maze_distance(m, seed) for seed in seeds]) for m in single]
        assert maze.maze_distance.nearest(bulk, seeds).tolist() == nearest
    assert ours.random() == theirs.random()
    alike = [seeds[2], seeds[2].changed(), seeds[2].changed(steps=9), seeds[2].changed(heading=1)]
    assert np.unique(Mazes.of(alike).columns["keys"], return_counts=True)[1].tolist().count(1) == 2


def hits(networks, marks, pairs, seed):
    misses = abs(networks([[1]])[pairs[:, 0], 0, 0] - np.array(marks[:])[pairs[:, 1]])
    return mw.Result(-misses, solved=misses < 0.02)


class Shift:
    def __call__(self, mark, rng):
        return mark + rng.normal(0, 0.02)


class ShiftMany(Shift):
    def children(self, marks, parents, rng):
        return (marks.columns["places"][parents] + rng.normal(0, 0.02, len(parents))).tolist()


def archery(mutate, resident=True, **parts):
    def collect(marks):
        return mw.Resident(marks, places=np.array(marks))

    function = mw.Batched(hits, collect=collect if resident else None)
    defaults = {"batches": 30, "niches": "species"}
    return mw.Domain(function, 1, 1, tasks=[0.3, 0.6], mutate=mutate, defaults=defaults, **parts)


def test_a_users_resident_tasks_evolve_as_those_in_a_list(tmp_path):
    run(archery(Shift(), False), tmp_path / "list")
    run(archery(ShiftMany()), tmp_path / "arrays", batches=12, threads=2)
    mw.resume(tmp_path / "arrays", batches=30, experiment=archery(ShiftMany()), progress=False)
    assert differences(tmp_path / "list", tmp_path / "arrays") == []
    assert len(set(mw.open(tmp_path / "list").tasks())) > 10


def test_parts_that_work_on_many_are_checked(tmp_path):
    class Barren(Shift):
        def children(self, marks, parents, rng):
            return [0.5]

    def distance(one, other):
        return abs(one - other)

    distance.nearest = lambda marks, seeds: [-1] * len(marks)
    with pytest.raises(mw.InputError, match="a child for each of the 2 parents"):
        run(archery(Barren()), tmp_path / "a")
    with pytest.raises(mw.InputError, match="nearest must give each genome the index of a seed"):
        run(archery(Shift(), task_distance=distance), tmp_path / "b")


def test_the_bootstrap_gives_the_same_distinct_seeds_on_any_number_of_threads():
    def attempt(networks, mark):
        result = hits(networks, [mark], np.column_stack([range(150), [0] * 150]), 0)
        return result.solved, result.score, None

    def seeds(threads, **more):
        agents, tasks = mw.bootstrap(
            [0.5, 7, 0.5, 0.5], attempt, agents=9, budget=900, log=len, threads=threads, **more
        )
        return [agent.key for agent in agents], tasks

    known = mw.bootstrap([0.5], attempt, partial(mw.Search, 1, 1), 1)[0]  # solves three tasks
    warm = partial(mw.Search, 1, 1, start=known)
    one, three = (seeds(n, new_search=warm, new_task=lambda rng: rng.random()) for n in (1, 3))
    assert one == three
    assert len(set(one[0])) == 9
    with pytest.raises(mw.InputError, match="seed task 2 was not solved"):
        seeds(3, new_search=warm)


def test_a_state_may_change_while_it_is_written(tmp_path):
    state = {"numbers": np.arange(6).reshape(2, 3).T, "list": [1]}
    finish = saving(tmp_path / "state.npz", state, before=lambda: None)
    state["numbers"] += 1
    state["list"].append(2)
    finish()
    np.testing.assert_equal(
        load_state(tmp_path / "state.npz"), {"numbers": [[0, 3], [1, 4], [2, 5]], "list": [1]}
    )


def test_a_checkpoint_that_fails_meanwhile_ends_the_run_and_loses_nothing(small_run, tmp_path):
    def third_fails(*arguments, **more):
        finish = saving(*arguments, **more)

        def failing():
            threads.append(threading.current_thread())
            if len(threads) == 3:
                raise OSError(28, "No space left on device")
            finish()

        return failing

    threads = []
    with pytest.MonkeyPatch.context() as patch, pytest.raises(OSError, match="No space"):
        patch.setattr(background, "_SECONDS", 0)
        patch.setattr(background, "_SHARE", np.inf)
        patch.setattr(loop, "saving", third_fails)
        run("mcc", tmp_path, seed=1, **SMALL["mcc"])
    assert threading.current_thread() not in threads
    assert mw.open(tmp_path).steps == 2
    mw.resume(tmp_path, progress=False)
    assert differences(tmp_path, small_run("mcc")) == []
