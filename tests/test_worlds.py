"""A user's own simulator: its episodes, its runs, and what its mistakes are told."""

import copy
import csv
import math
import random
import runpy
from dataclasses import replace

import gymnasium
import numpy as np
import pytest
from conftest import ROOT, differences
from gymnasium.utils.env_checker import check_env
from reference import grown

import manyways as mw
import manyways.gym
from manyways import lanes
from manyways.app.plans import plan_from
from manyways.domain.bound import Resources

POLE, RACER = (runpy.run_path(str(ROOT / f"examples/{n}_world.py")) for n in ("pole", "racer"))
BALANCER = POLE["world"].compiled()
CROWD = [
    network
    for kind in ({}, {"recurrent": True, "activation": "tanh"}, {"activation": "identity"})
    for network in grown(25, 4, 2, **kind)
]


def metrics(folder):
    with open(folder / "metrics.csv", newline="") as file:
        return list(csv.DictReader(file))


def test_the_pole_is_gymnasiums_cartpole_step_by_step():
    env, rng, lengths = gymnasium.make("CartPole-v1"), np.random.default_rng(0), []
    for seed, care in enumerate([0] * 20 + [0.7] * 5 + [1] * 3):
        episode, steps = BALANCER.start(seed), 0
        assert abs(episode.inputs).max() <= 0.05
        env.reset()
        while not episode.over:
            env.unwrapped.state = episode.inputs.astype(float)
            steady = int(episode.inputs @ [0.05, 0.2, 2, 0.5] > 0)
            action = steady if rng.random() < care else int(rng.integers(2))
            episode.step([1 - action, action])
            seen, reward, fell, timed_out, _ = env.step(action)
            assert episode.inputs == pytest.approx(seen, abs=1e-6)
            assert (episode.done, episode.over) == (fell, fell or timed_out)
            steps += reward
            assert episode.result.score == steps
        lengths.append(steps)
    assert min(lengths) < 20 and max(lengths) == 500


def test_results_depend_on_neither_threads_nor_company_nor_width():
    together = BALANCER.play(CROWD, range(5), threads=1)
    assert np.array_equal(BALANCER.play(CROWD, range(5), threads=4).behavior, together.behavior)
    for at, network in enumerate(CROWD):
        assert np.array_equal(
            BALANCER.play([network], [3]).behavior[0, 0], together.behavior[at, 3]
        )
        last = BALANCER.states(network, 3, debug=at % 10 == 0)[-1]
        assert [last.x, last.speed] == together.behavior[at, 3].tolist()
        assert last.steps == together.steps[at, 3] == together.score[at, 3]


def test_a_copy_of_an_episode_goes_its_own_way_and_an_ended_one_stops():
    for debug in (False, True):
        episode = BALANCER.start(1, debug=debug)
        twin, first = copy.copy(episode), episode.state
        while not episode.over:
            episode.step([0, 1e300])
        assert twin.state == first != episode.state
        with pytest.raises(mw.InputError, match="is over"):
            episode.step([0, 1])
        with pytest.raises(mw.InputError, match="finite"):
            twin.step([0, math.nan])


def test_a_world_is_a_gymnasium_environment():
    env = gymnasium.make("manyways/World-v0", world=POLE["world"], render_mode="rgb_array")
    check_env(env.unwrapped, skip_render_check=True)
    for seed, network in enumerate(CROWD[:5]):
        (seen, _), total, ended = env.reset(seed=seed), 0, False
        while not ended:
            seen, reward, ended, timed_out, _ = env.step(network(seen))
            total, ended = total + reward, ended or timed_out
        assert total == BALANCER.play([network], [seed]).score.item()
    assert env.render().std() > 0


def fragile():
    """Its task says from which step the observation, or at the end the score, is bad."""

    def reset(s):
        s.sum, s.lucky = 0, lanes.random() < 0.5

    def observe(s, task):
        return lanes.where((s.steps < task["until"]) | s.lucky, s.sum, task["bad"][s.steps])

    def act(s, outputs):
        s.sum += outputs[0]

    def finish(s, task):
        return mw.Result(s.sum + lanes.where(s.lucky, 0, task["bad"][-1]), solved=True)

    return mw.World(reset, observe, act, finish, outputs=1, steps=10)


@pytest.mark.parametrize("bad", [math.nan, math.inf, -1e39])
def test_a_number_that_is_not_finite_ends_only_its_own_episode(bad):
    world, networks, seeds = fragile().compiled(), grown(20, 1, 1, recurrent=True), range(8)
    sound = world.play(networks, seeds, {"until": 99, "bad": []})
    lucky = np.array([world.start(seed, {"until": 0, "bad": []}).state.lucky for seed in seeds])
    assert sound.viable.all() and 0 < lucky.sum() < len(seeds)
    for until, values, steps in [(0, [bad, 0], 0), (4, [bad] * 5 + [0], 4), (99, [bad], 10)]:
        task = {"until": until, "bad": values}
        result = world.play(networks, seeds, task)
        assert (result.viable == lucky).all() and (result.solved == lucky).all()
        assert np.array_equal(result.score[:, lucky], sound.score[:, lucky])
        assert (result.steps == np.where(lucky, 10, steps)).all()
        for debug in (False, True):
            assert world.states(networks[0], lucky.argmin(), task, debug)[-1].steps == steps


def test_a_run_says_once_that_an_episode_gave_nan():
    domain = fragile().domain(tasks=[{"until": 3, "bad": [math.nan]}], mutate=lambda t, rng: t)
    said, agents = [], grown(3, 1, 1)
    with plan_from(domain, {}).bound(Resources(log=said.append)) as bound:
        solved = [bound.episodes.cross(agents, domain.tasks, seed, "training") for seed in range(8)]
    assert {each.all() for each in solved} == {True, False}
    assert len(said) == 1 and "NaN" in said[0]


def test_a_changed_global_is_seen_and_a_compiled_copy_keeps_its_own():
    speeds = [1.0]

    def act(s, outputs):
        s.x += speeds[0]

    world = mw.World(
        lambda s: setattr(s, "x", 0), lambda s: 1, act, lambda s: s.x, outputs=1, steps=3
    )
    kept, networks = world.compiled(), grown(1, 1, 1)
    assert kept.states(networks[0])[-1].x == 3
    speeds[0] = 0.25
    assert (world.states(networks[0])[-1].x, kept.states(networks[0])[-1].x) == (0.75, 3)


def test_settings_reach_the_step():
    def fall(world):
        episode = world.start(0, debug=True)
        episode.step([0, 1])
        return episode.state.speed - world.start(0, debug=True).state.speed

    assert fall(POLE["world"].compiled({"force": 20})) == pytest.approx(2 * fall(BALANCER), 0.01)
    assert plan_from(POLE["world"].compiled({"force": 20}).domain(), {}).settings.force == 20
    with pytest.raises(mw.InputError, match="unknown setting 'forse'"):
        POLE["world"].compiled({"forse": 1})


def test_a_search_counts_its_steps_and_resumes_to_the_same_bytes(tmp_path):
    pole, settings = POLE["pole"], {"population": 70, "stop_when_solved": False, "episodes": 2}
    for name, length, threads in (("whole", 4, 1), ("parts", 2, 3)):
        mw.run(
            pole, settings, generations=length, out=tmp_path / name, threads=threads, progress=False
        )
    mw.resume(tmp_path / "parts", generations=4, experiment=pole, progress=False)
    assert differences(tmp_path / "whole", tmp_path / "parts") == []
    rows = metrics(tmp_path / "whole")
    scored = np.cumsum([float(row["mean_score"]) * 70 * 2 for row in rows])
    assert [int(row["steps"]) for row in rows] == scored.round().tolist()
    champion = tmp_path / "whole/controllers/champion.json"
    assert mw.load(champion).metadata["inputs"] == ["x", "speed", "angle", "spin"]


def test_a_coevolution_counts_its_steps_and_resumes_to_the_same_bytes(tmp_path):
    racer = replace(RACER["world"], draw=None).domain(
        **{name: getattr(RACER["racer"], name) for name in ("tasks", "mutate", "presentation")}
    )
    for name, length, threads in (("whole", 30, 1), ("parts", 13, 3)):
        mw.run(
            racer,
            batches=length,
            measure_every=10,
            out=tmp_path / name,
            threads=threads,
            progress=False,
        )
    mw.resume(tmp_path / "parts", batches=30, experiment=racer, progress=False)
    assert differences(tmp_path / "whole", tmp_path / "parts") == []
    steps = [int(row["steps"]) for row in metrics(tmp_path / "whole")]
    assert (np.diff(steps) > 0).all()
    track = max(tmp_path.glob("whole/tracks/*"))
    shown = mw.replay(track, experiment=RACER["racer"], out=tmp_path / "lap.png")
    assert shown.message.endswith(": solved")


def test_tasks_of_other_lengths_share_a_call():
    def reset(s, task):
        s.sum = sum(task)  # a loop over the task, so each length has its own code

    world = mw.World(reset, lambda s: 0, lambda s, _: True, lambda s: s.sum, outputs=1, steps=1)
    tasks, pairs = [[1], [2, 3], [4], [5, 6]], np.array([[0, 3], [1, 0], [0, 1], [1, 2]])
    domain = world.domain(tasks=tasks, mutate=lambda task, rng: task)
    attempt = domain.set_up(mw.Settings(), threads=1, device="cpu").function.function
    assert attempt(grown(2, 1, 1), tasks, pairs, 0).score.ravel().tolist() == [11, 1, 5, 4]


def test_with_a_task_a_truth_value_says_whether_it_was_solved():
    world = mw.World(
        lambda s: None, lambda s: 0, lambda s, _: True, lambda s, bar: bar < 1, outputs=1, steps=1
    )
    assert [world.start(0, bar, debug=True).result.solved for bar in (0, 2)] == [True, False]


def with_step(line, folder):
    path = folder / "game.py"
    path.write_text(f"def act(s, outputs):\n    {line}\n")
    names = {"lanes": lanes, "math": math, "np": np, "random": random, "kept": []}

    def reset(s):
        s.x, s.row = 0.5, [1, 2]

    act = runpy.run_path(str(path), names)["act"]
    return mw.World(reset, lambda s: s.row, act, lambda s: s.x, outputs=1, steps=5)


@pytest.mark.parametrize(
    ("line", "fix"),
    [
        ("if s.x > 0: s.x = 0", "lanes.where"),
        ("return s.x > 0 and s.x < 1", "&, | and ~"),
        ("while s.x < 9: s.x += 1", "lanes.where"),
        ("s.x = min(s.x, 1)", "lanes.minimum"),
        ("s.x = math.sin(s.x)", "lanes.sin"),
        ("s.x = np.sin(s.x)", "lanes.sin"),
        ("s.x = np.clip(s.x, 0, 1)", "lanes.where"),
        ("s.x = np.ones(2) * s.x", "loop over its items"),
        ("s.x = int(s.x)", "lanes.to_int"),
        ("s.x = round(s.x)", "lanes.floor"),
        ("s.x = s.row[s.steps]", "lanes.table"),
        ("s.x = np.zeros(3)[s.steps]", "lanes.table"),
        ("s.x = {0: 1}[s.steps]", "lanes.table"),
        ("s.x = sum(range(s.steps))", "fixed number of times"),
        ("return s.x > 0 & s.x < 1", "parentheses"),
        ("return ~s.row[0]", "start the field as False"),
        ("s.x = 2 ** s.x", "lanes.exp"),
        ("s.x = s.steps * 10**10", "as a float"),
        ("s.rwo = 1", "no field 'rwo'; did you mean 'row'"),
        ("s.steps += 1", "another name"),
        ("s.x = 'left'", "expected a number"),
        ("s.x = lanes.table([[1], [2, 3]])", "same length"),
        ("kept.append(s.x); s.x += kept[0]", "kept from an earlier call"),
    ],
)
def test_a_mistake_names_its_line_and_the_fix(line, fix, tmp_path):
    with pytest.raises(mw.InputError) as caught:
        with_step(line, tmp_path).start()
    message = str(caught.value)
    assert message.startswith(f"game.py, line 2 `{line}`: ") and fix in message
    assert len(message) < 300


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("s.x += random.random()", "draw numbers with lanes.random"),
        ("s.x += random.choice([0, 1])", "draw numbers with lanes.random"),
        ("s.x += np.random.randint(2)", "draw numbers with lanes.random"),
        ("s.x += np.random.default_rng().random()", "draw numbers with lanes.random"),
        ("s.row.append(3)", "changed the length of 'row'"),
        ("return s.x", "keep a reward in the state"),
        ("for n in range(10**9): s.x += n", "loop over fewer things"),
    ],
)
def test_a_step_that_cannot_be_compiled_is_refused(line, message, tmp_path):
    with pytest.raises(mw.InputError, match=message):
        with_step(line, tmp_path).start()


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"observe": lambda s: []}, "observe must return"),
        ({"observe": lambda s: None}, "observe must return"),
        ({"observe": lambda s: setattr(s, "x", 1)}, "only read"),
        ({"finish": lambda s: None}, "finish must return"),
        ({"finish": lambda s: (1, 2)}, "finish must return"),
        ({"reset": lambda s: {"x": 0}}, "return nothing"),
        ({"reset": lambda s, track: None}, "'track', but was given no task"),
        ({"act": lambda s: None}, r"function of \(state, outputs\)"),
        ({"steps": 0}, "steps must be"),
        ({"outputs": "push"}, "outputs"),
        ({"settings": {"gravity": 1}}, "subclass"),
    ],
)
def test_a_world_with_a_wrong_part_is_refused(changes, message):
    with pytest.raises(mw.InputError, match=message):
        replace(POLE["world"], **changes).start()


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ((grown(1, 3, 2),), "needs 4 inputs"),
        ((CROWD, []), "seeds must be"),
        ((CROWD, 5), "seeds must be"),
        ((CROWD, [-1]), "seed must be"),
        ((CROWD, [0], {"name": "ring"}), r"task\['name'\] must be"),
        ((CROWD, [0], [[1], [2, 3]]), r"task\[1\]"),
    ],
)
def test_a_bad_call_is_refused(arguments, message):
    with pytest.raises(mw.InputError, match=message):
        BALANCER.play(*arguments)


def test_under_debug_a_step_gets_plain_numbers(tmp_path, capsys):
    line = "if s.x > 0: print(f'{s.x:.2f}', math.sqrt(s.x * 8), int(s.x), s.row, ~(s.x > 0))"
    with_step(line, tmp_path).start(debug=True).step([0])
    assert capsys.readouterr().out == "0.50 2.0 0 [1, 2] False\n"


def test_the_examples_are_short():
    for name in ("pole", "racer"):
        assert len((ROOT / f"examples/{name}_world.py").read_text().splitlines()) < 100
