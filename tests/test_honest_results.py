"""On a user's own problem, each figure is what it says, and two games are never mixed."""

import json

import numpy as np
import pytest
from conftest import contents, differences
from toys import Listener, ranges, reach, run

import manyways as mw

PRIZE = [0]


def test_a_game_may_use_its_arrays_dicts_and_results_again(tmp_path):
    place, stats, score = np.zeros(2), {}, np.zeros(1)
    result = mw.Result(score, place, metrics=stats)

    def play(network, seed):
        place[:] = network([1])
        stats["x"], score[0] = place[:1], place[0]
        return result

    run(mw.Domain(play, 1, 2), tmp_path, generations=3, population=50, novelty=0.5)
    opened = mw.open(tmp_path)
    truth = opened.agents()([[1]])[:, 0, 0]
    assert np.array_equal([opened.births[name][-50:] for name in ("x", "score")], [truth, truth])
    assert opened.metrics["x"] == pytest.approx(opened.metrics["mean_score"])


def test_tasks_and_frames_may_come_in_one_array_too(tmp_path):
    def domain(kept):
        def mutate(task, rng):
            return kept(task + rng.normal(0, 0.05, 2))

        def solves(network, task, seed):
            return bool(abs(network([1])[0] - task[0]) < 0.2)

        return mw.Domain(solves, 1, 1, new_task=lambda rng: kept(rng.random(2)), mutate=mutate)

    def in_buffer(values):
        buffer[:] = values
        return buffer

    buffer = np.zeros(2)
    run(domain(in_buffer), tmp_path / "reused", batches=8)
    run(domain(np.array), tmp_path / "fresh", batches=8)
    assert differences(tmp_path / "reused", tmp_path / "fresh") == []
    shapes = [mw.Shape("path", in_buffer([step, 0])) for step in range(3)]
    assert [shape.rows[0] for shape in shapes] == [0, 1, 2]


def prized(network, seed):
    return PRIZE[0] + float(network([1])[0]) + seed % 7 / 100


def edged(network, task, seed):
    return bool(abs(network([1])[0] - task) < 0.2 + PRIZE[0])


def drifting(task, rng):
    return task + rng.normal(0, 0.05)


SEARCH = mw.Domain(prized, 1, 1, defaults={"generations": 3, "population": 10})
TASKS = mw.Domain(edged, 1, 1, tasks=[0.5], mutate=drifting, defaults={"batches": 20})
MUTATION = TASKS.changed(
    function=lambda network, task, seed: True, mutate=lambda task, rng: task + 1 + PRIZE[0]
)


@pytest.fixture
def edit():
    yield lambda prize: PRIZE.__setitem__(0, prize)
    PRIZE[0] = 0


@pytest.mark.parametrize(
    ("domain", "key"), [(SEARCH, "generations"), (TASKS, "batches"), (MUTATION, "batches")]
)
def test_a_resume_refuses_an_edited_game_and_loses_nothing(domain, key, edit, tmp_path):
    run(domain, tmp_path)
    before = contents(tmp_path)
    edit(-0.15)
    with pytest.raises(mw.InputError, match=r"now gives other results.*start="):
        mw.resume(tmp_path, {key: 25}, experiment=domain, progress=False)
    assert contents(tmp_path) == before
    edit(0)
    mw.resume(tmp_path, {key: 25}, experiment=domain, threads=1, progress=False)
    assert mw.open(tmp_path).steps == 25


def test_a_study_does_not_pool_two_games(edit, tmp_path):
    def study(*populations):
        sweep = {"population": populations}
        return mw.study(SEARCH, sweep=sweep, runs=1, out=tmp_path, workers=1, progress=False)

    study(10)
    before = contents(tmp_path)
    edit(100)
    with pytest.raises(mw.InputError, match="now gives other results"):
        study(10, 11)
    assert contents(tmp_path) == before
    edit(0)
    assert len(study(10).result["runs"]) == 1


def test_a_game_that_on_step_has_changed_resumes_as_it_was_left(edit, tmp_path):
    run(SEARCH, tmp_path, on_step=lambda step, row: edit(step))
    mw.resume(tmp_path, generations=4, experiment=SEARCH, threads=1, progress=False)
    assert mw.open(tmp_path).metrics["max_score"].astype(int).tolist()[-1] in (3, 4)


def test_a_game_that_never_repeats_resumes_and_says_so(tmp_path):
    unseeded, heard = np.random.default_rng(0), Listener()
    noisy = SEARCH.changed(function=lambda network, seed: unseeded.random())
    run(noisy, tmp_path)
    mw.resume(tmp_path, generations=4, experiment=noisy, threads=1, progress=heard)
    assert sum("would not be noticed" in line for line in heard.lines) == 1


def test_a_mended_crash_resumes(tmp_path):
    def crashing(network, seed):
        return prized(network, seed) if network([1])[0] < 1 - 1e-7 else 1 / 0

    settings = {"generations": 60, "weight_start": 0.1}
    with pytest.raises(ZeroDivisionError):
        run(SEARCH.changed(function=crashing), tmp_path / "mended", **settings)
    assert mw.open(tmp_path / "mended").steps > 1
    mw.resume(tmp_path / "mended", experiment=SEARCH, threads=1, progress=False)
    run(SEARCH, tmp_path / "whole", **settings)
    assert "metrics.csv" not in differences(tmp_path / "mended", tmp_path / "whole")


def test_a_coevolution_quotes_only_held_out_shares(tmp_path):
    done = run(ranges, tmp_path, batches=40)
    files = sorted(tmp_path.glob("tasks/*"))

    def share(solver_of):
        solved = [
            reach(mw.load(solver_of(file)), mw.load_task(file, ranges.tasks[0]), seed).solved
            for file in files
            for seed in range(1, 6)
        ]
        return np.mean(solved)

    champion = share(lambda file: tmp_path / "controllers/champion.json")
    solvers = share(lambda file: tmp_path / json.loads(file.read_text())["solved_by"])
    quoted = [done.result[name] for name in ("champion_share", "held_out_share", "solver_share")]
    assert quoted == pytest.approx([champion, champion, solvers])
    assert solvers < 1
    assert f"champion.json has solved {champion:.1%}" in done.message
    assert f"own solver has solved it {solvers:.1%}" in done.message


def test_self_play_is_scored_against_the_first_generation_and_says_so(tmp_path):
    def auction(networks, seeds):
        bids = networks([[1]])[:, 0, 0]
        return (bids[:, None] > bids).mean(axis=1)

    done = run(mw.Domain(mw.Batched(auction), 1, 1), tmp_path / "a", generations=20, keep_every=1)
    first = mw.open(done.folder).agents(at=1)([[1]])[[150 * n // 19 for n in range(19)], 0, 0]
    bid = mw.load(done.folder / "controllers/champion.json")([1])[0]
    assert done.result["held_out_score"] == (bid > first).sum() / 20 > 0.5
    assert "against networks of the first generation" in done.message
    alone = mw.Domain(mw.Batched(lambda networks, seeds: networks([[1]])[:, 0, 0]), 1, 1)
    assert "against" not in run(alone, tmp_path / "b", generations=2).message


def roaming(network, seed):
    return mw.Result(float(network([1])[0]), network([seed % 3]))


def test_a_study_averages_a_map_only_where_it_is_the_same_for_all_seeds(tmp_path):
    for name, stated in (("free", {}), ("stated", {"bounds": [0, 1], "score_floor": 0})):
        domain, out = SEARCH.changed(function=roaming, **stated), tmp_path / name
        done = mw.study(domain, runs=2, out=out, workers=1, progress=False)
        assert "qd_score" in done.result["runs"][0]
        assert ("qd_score" in (out / "statistics.csv").read_text()) == bool(stated)
        assert ("is not averaged; state bounds" in done.message) != bool(stated)


def ten_steps(network, task, seed):
    miss = abs(network([1])[0] + seed % 5 / 100 - task)
    return mw.Result(-miss, solved=miss < 0.05, steps=10)


def test_steps_are_those_that_evolution_needed_and_the_rest_have_their_own_column(tmp_path):
    domain, others = TASKS.changed(function=ten_steps), []
    for every in (1000, 10, 2):
        metrics = mw.open(run(domain, tmp_path / str(every), measure_every=every).folder).metrics
        assert np.array_equal(metrics["steps"], 10 * metrics["evaluations"])
        others.append(metrics["other_steps"][-1])
    assert 0 < others[0] < others[1] < others[2]

    aim = mw.Domain(lambda network, seed: ten_steps(network, 0.5, seed), 1, 1, target=-0.02)
    metrics = mw.open(run(aim, tmp_path / "search", generations=5, episodes=2).folder).metrics
    assert np.array_equal(metrics["steps"], 20 * metrics["evaluations"])
    assert metrics["other_steps"][-1] >= 10 * 20


def test_a_warm_start_wires_inputs_by_name(tmp_path):
    def before(network, seed):
        return -abs(network([seed % 5 / 5, 0])[0] - seed % 5 / 5)

    run(mw.Domain(before, ["x", "wind"], 1), tmp_path / "a", generations=2, population=10)
    parent = mw.load(file := tmp_path / "a/controllers/champion.json")
    run(mw.Domain(before, ["wind", "x"], 1), tmp_path / "b", generations=1, start=file)
    assert mw.open(tmp_path / "b").agents()[0]([0.1, 0.7]) == pytest.approx(parent([0.7, 0.1]))


def test_controllers_from_the_history_keep_the_scale_of_their_inputs(tmp_path):
    run(TASKS, tmp_path / "a", batches=2, **{"bootstrap.input_spread": [0.5]})
    run(SEARCH, tmp_path / "b", input_spread=[0.5])
    for folder in tmp_path.iterdir():
        for network in (mw.load(folder / "controllers/champion.json"), mw.open(folder).agents()[0]):
            assert network.metadata["input_scale"]["input_spread"] == [0.5]


def test_a_task_file_loads_back_and_other_doors_say_what_it_is(tmp_path):
    run(ranges, tmp_path, batches=1)
    file, task = max(tmp_path.glob("tasks/*")), mw.open(tmp_path).tasks()[-1]
    assert repr(mw.load_task(file, like=ranges.tasks[0])) == repr(task)
    assert mw.load_task(file) == task | {"marks": task["marks"].tolist()}
    with pytest.raises(mw.InputError, match=r"a task, not a controller; mw.load_task reads it"):
        mw.load(file)
    with pytest.raises(mw.InputError, match="a task of your own domain, not a maze"):
        mw.export(file, tmp_path / "level.tmx")
