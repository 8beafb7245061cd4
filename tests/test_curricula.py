"""One agent for many tasks: curricula, tests, baselines and budgets of steps."""

import csv
from itertools import count

import numpy as np
import pytest
from conftest import differences
from toys import archer, ranges, run

import manyways as mw
from manyways.curricula.frontier import Frontier

QUICK = {"population": 21, "layers": [4], "episodes": 8, "validation_episodes": 20}


def point(network, mark, seed):
    miss = abs(network([mark])[0] - mark)
    return mw.Result(-miss, solved=miss < 0.05, steps=10)


def new_mark(rng):
    return rng.uniform(0.3, 0.7)


def moved(mark, rng):
    return float(np.clip(mark + rng.normal(0, 0.05), 0.1, 0.9))


marks = mw.Domain(point, 1, 1, new_task=new_mark, mutate=moved)


def rows(path):
    with open(path, newline="") as file:
        return list(csv.DictReader(file))


class Stairs(mw.Curriculum):
    """It goes on to the next mark once a network has solved this one."""

    def __init__(self):
        self.mark = 0.5

    def choose(self, count, source, rng):
        return [self.mark] * count

    def add(self, tasks, scores, solved):
        self.mark += 0.01 * bool(solved.any())

    def state(self):
        return {"mark": self.mark}

    def restore(self, state):
        self.mark = state["mark"]


def test_a_list_of_tasks_is_enough_to_train_one_agent(tmp_path):
    levels = [0.2, 0.5, 0.8]
    done = run(mw.Domain(point, 1, 1, tasks=levels), tmp_path, generations=80, **QUICK)
    assert done.result["held_out_solved"] == 1
    assert set(mw.open(tmp_path).tasks()) == set(levels)


@pytest.mark.parametrize("curriculum", ["random", "frontier", Stairs()])
@pytest.mark.parametrize("selection", ["es", "blend"])
def test_each_resumes_to_the_same_bytes(curriculum, selection, tmp_path):
    settings = QUICK | {"curriculum": curriculum, "selection": selection, "keep_every": 2}
    own = marks if isinstance(curriculum, str) else marks.changed(curriculum=curriculum)
    run(own, tmp_path / "whole", generations=9, **settings)
    run(own, tmp_path / "parts", generations=4, **settings)
    mw.resume(tmp_path / "parts", generations=9, experiment=own, threads=2, progress=False)
    assert differences(tmp_path / "whole", tmp_path / "parts") == []


def test_your_own_curriculum_chooses_the_tasks_and_is_not_changed(tmp_path):
    stairs = Stairs()
    run(marks.changed(curriculum=stairs), tmp_path, generations=20, **QUICK)
    assert mw.open(tmp_path).tasks() == [pytest.approx(0.68, abs=0.03)] * 8
    assert stairs.mark == 0.5
    with pytest.raises(mw.InputError, match="curriculum of your own"):
        mw.resume(tmp_path, generations=21, experiment=marks, progress=False)


def test_the_frontier_keeps_what_some_but_not_most_solve():
    frontier, numbers, rng = Frontier(), count(100), np.random.default_rng(0)
    source = mw.TaskSource(lambda rng: next(numbers), lambda task, rng: -task)
    solved = np.arange(10)[:, None] < [0, 1, 5, 9, 10]
    frontier.add([1, 2, 3, 4, 5], None, solved)
    chosen = frontier.choose(20, source, rng)
    assert len(chosen) == 20
    assert {task for task in chosen if task < 100} == {2, 3, -2, -3}
    frontier.add([2], None, np.ones((10, 1), bool))
    assert frontier.state() == {"tasks": [3]}


@pytest.mark.parametrize("curriculum", ["random", "frontier", "mcc"])
def test_tests_and_baselines_are_scored_and_never_trained_on(curriculum, tmp_path):
    met = set()

    def noted(network, mark, seed, phase):
        met.add((mark, phase))
        return point(network, mark, seed)

    tests = {"near": 0.512345, "far": 5.0}
    domain = marks.changed(
        function=noted, tests=tests, baselines={"echo": lambda x: [min(x[0], 1)]}
    )
    settings = {"batches": 5} if curriculum == "mcc" else QUICK | {"generations": 40}
    result = run(domain, tmp_path, curriculum=curriculum, **settings).result
    assert {phase for mark, phase in met if mark in tests.values()} == {"held_out"}
    champion, (near, far) = (
        mw.load(tmp_path / "controllers/champion.json"),
        rows(tmp_path / "tests.csv"),
    )
    assert float(near["score"]) == pytest.approx(point(champion, tests["near"], 0).score)
    assert (far["test"], far["share"], far["echo score"], near["echo share"]) == (
        "far",
        "0",
        "-4",
        "1",
    )
    assert result["test_score"] == pytest.approx((float(near["score"]) + float(far["score"])) / 2)
    assert (result["echo_test_share"], result["echo_held_out_share"]) == (0.5, 1)


def test_without_tasks_a_test_is_other_settings(tmp_path):
    domain = archer.changed(tests={"gale": {"wind": 1}}, baselines={"still": lambda x: [x[0], 0]})
    result = run(domain, tmp_path, generations=3).result
    assert result["still_held_out_score"] == pytest.approx(0, abs=1e-6)
    assert result["still_test_score"] == pytest.approx(-1)
    assert result["test_score"] < result["held_out_score"] - 0.5


@pytest.mark.parametrize("curriculum", ["random", "mcc"])
def test_a_budget_ends_a_run_at_the_first_step_past_it(curriculum, tmp_path):
    settings = {"curriculum": curriculum} | ({} if curriculum == "mcc" else QUICK)
    run(marks, tmp_path / "whole", step_budget=60_000, **settings)
    steps = mw.open(tmp_path / "whole").metrics["steps"]
    assert steps[-2] < 60_000 <= steps[-1]
    run(marks, tmp_path / "parts", step_budget=30_000, **settings)
    mw.resume(tmp_path / "parts", step_budget=60_000, experiment=marks, progress=False)
    assert differences(tmp_path / "whole", tmp_path / "parts") == []


def test_a_study_compares_curricula_and_domains_at_one_budget(tmp_path):
    tested, more = marks.changed(tests={"edge": 0.75}), {"runs": 2, "workers": 1, "progress": False}
    sweep = {"curriculum": ["random", "frontier", "mcc"]}
    mw.study(tested, sweep=sweep, step_budget=30_000, out=tmp_path / "a", **QUICK, **more)
    found = rows(tmp_path / "a/runs.csv")
    assert len(found) == 6 and all(float(row["test_score"]) < 0 for row in found)

    conditions = {"wide": tested, "one": tested.changed(new_task=None, tasks=[0.2])}
    common = QUICK | {"curriculum": "random", "step_budget": 60_000}
    mw.study(tested, conditions=conditions, out=tmp_path / "b", **common, **more)
    scores = [float(row["test_score"]) for row in rows(tmp_path / "b/runs.csv")]
    assert min(scores[:2]) > max(scores[2:])


def test_a_solver_must_succeed_in_every_episode(tmp_path):
    def gamble(network, task, seed):
        luck = np.random.default_rng([seed, task, *network.genes.view("u4")]).random()
        return mw.Result(0, solved=luck < 0.5 or task < 1)

    def admitted(episodes):
        settings = {
            "agents.capacity": 5,
            "niches": "queue",
            "too_easy": 1,
            "batches": 40,
        }
        domain = mw.Domain(gamble, 1, 1, tasks=[0], mutate=lambda task, rng: task + 1)
        run(domain, tmp_path / str(episodes), episodes=episodes, **settings)
        return mw.open(tmp_path / str(episodes)).metrics["viable_tasks"].mean()

    assert admitted(1) == pytest.approx(1 - 0.5**5, abs=0.06)
    assert admitted(4) == pytest.approx(1 - (1 - 0.5**4) ** 5, abs=0.12)


def test_a_resume_notices_an_edited_mutation(tmp_path):
    run(marks, tmp_path, curriculum="frontier", generations=2, **QUICK)
    edited = marks.changed(mutate=lambda mark, rng: 0.9)
    with pytest.raises(mw.InputError, match="other results"):
        mw.resume(tmp_path, generations=3, experiment=edited, progress=False)


@pytest.mark.parametrize("part", [{"new_task": lambda: 1}, {"baselines": {"a": lambda x, y: x}}])
def test_a_part_with_other_parameters_is_named(part, tmp_path):
    with pytest.raises(mw.InputError, match=r"is called with \((rng|inputs)\)"):
        run(marks.changed(**part), tmp_path)


def test_a_game_of_much_chance_still_starts(tmp_path):
    domain = mw.Domain(lambda network, task, seed: seed % 3 > 0, 1, 1, tasks=[0], mutate=moved)
    assert run(domain, tmp_path, batches=3, episodes=3).result["tasks"] == 1


def test_tasks_that_are_easier_than_their_parents_are_kept_out():
    def heights(too_easy):
        agents = mw.Population(list(range(8)), lambda agent, rng: -1, capacity=8)
        tasks = mw.Population([6], lambda task, rng: task + int(rng.integers(-2, 2)), 20, 5)
        mcc = mw.Coevolution(agents, tasks, lambda agent, task: agent >= max(task, 0), 0, too_easy)
        for _ in range(60):
            mcc.step()
        return list(tasks)

    assert min(heights(1)) < 0
    assert min(heights(0.5)) >= 3


@pytest.mark.parametrize(
    ("domain", "settings", "message"),
    [
        (ranges, {"curriculum": "random", "step_budget": 100}, "steps="),
        (marks.changed(mutate=None), {"curriculum": "mcc"}, "mutate="),
        (
            marks,
            {"curriculum": "fronteir"},
            "^'fronteir' is no curriculum; did you mean 'frontier'",
        ),
        (marks, {"generations": 2}, "under the curriculum mcc, whose length is in batches"),
        (marks.changed(new_task=lambda rng: None), {}, "new_task must return"),
        (marks, {"selection": "es"}, "bootstrap.selection"),
        (mw.Domain(lambda n, t, s: 0.0, 1, 1, tasks=[1]), {"curriculum": "frontier"}, "solved="),
        (archer.changed(tests={"gale": {"wnid": 1}}), {}, "the test 'gale'.*wind"),
        (archer.changed(baselines={"mute": lambda x: []}), {"generations": 1}, "'mute'.*2 outputs"),
    ],
)
def test_what_cannot_work_is_refused(domain, settings, message, tmp_path):
    with pytest.raises(mw.InputError, match=message):
        run(domain, tmp_path, **settings)
