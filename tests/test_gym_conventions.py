"""A quoted score can be had again, and Gymnasium's conventions hold in both directions."""

import pickle
import warnings

import gymnasium
import numpy as np
import pytest
from conftest import SMALL
from gymnasium import spaces, wrappers
from gymnasium.envs.registration import EnvSpec
from gymnasium.utils.env_checker import check_env

import manyways as mw
from manyways import asteroids, gym, maze

BRIEF = SMALL["gym"] | {"generations": 1, "render": False, "scale_observations": False}


def run(domain, out, settings=BRIEF, **more):
    return mw.run(domain, settings | more, out=out, threads=1, progress=False)


def pole():
    return gymnasium.make("CartPole-v1", max_episode_steps=30)


class Tiring(gymnasium.Wrapper):
    """Pays less after a dozen episodes, which is later than a check would look."""

    games = 0

    def reset(self, **keywords):
        self.games += 1
        return super().reset(**keywords)

    def step(self, action):
        observation, reward, *rest = super().step(action)
        return observation, reward / (1 + self.games // 13), *rest


@pytest.mark.parametrize("wrap", [wrappers.NormalizeObservation, wrappers.NormalizeReward, Tiring])
def test_the_file_gives_the_quoted_score_whatever_outlasts_a_reset(wrap, tmp_path):
    done = run(gym.domain(lambda: wrap(pole())), tmp_path, held_out_episodes=20)
    champion = mw.load(tmp_path / "controllers/champion.json")
    scores = [gym.episode(champion, wrap(pole()), seed).score for seed in range(20)]
    assert np.mean(scores) == pytest.approx(done.result["held_out_score"], rel=1e-12)


class Counted(gymnasium.Wrapper):
    """Its count is the class's, so a new one does not start afresh."""

    games = 0

    def reset(self, *, seed=None, options=None):
        Counted.games += 1
        return super().reset(seed=seed + Counted.games)


ONE_POLE = pole()


@pytest.mark.parametrize(
    ("make", "settings", "message"),
    [
        (lambda: Counted(pole()), {}, "same seed and actions differ"),
        (lambda: wrappers.NormalizeReward(ONE_POLE), {}, "a new environment in each call"),
        (lambda: wrappers.NormalizeReward(pole()), {"reuse": True}, "leave reuse off"),
        (lambda: gymnasium.make_vec("CartPole-v1", 2), {}, "vector environment; make a single"),
        (lambda: gymnasium.make_vec("Acrobot-v1", 2, "sync"), {}, "vector environment"),
        (lambda: wrappers.TransformReward(pole(), lambda r: [r, r]), {}, "must be one number"),
        (lambda: None, {}, "must make a gymnasium.Env, not None"),
    ],
)
def test_an_environment_whose_scores_would_mean_nothing_is_refused(
    make, settings, message, tmp_path
):
    with pytest.raises(mw.InputError, match=message):
        run(gym.domain(make), tmp_path, **settings)


def test_an_environment_may_say_that_it_does_not_repeat():
    entry = EnvSpec("Windy-v0", lambda: Counted(pole().unwrapped), nondeterministic=True)
    with pytest.raises(mw.InputError, match="nondeterministic=True"):
        gym.Environment(entry.entry_point).check()
    gym.Environment(entry.make).check()


def test_reuse_makes_one_environment_for_each_task_in_turn_and_sends_none_along():
    made, network = [], mw.Search(3, 1, seed=0).ask()[0]

    def make(g=10):
        made.append(g)
        return gymnasium.make("Pendulum-v1", g=g)

    shared, tasks = gym.Environment(make, max_steps=5, reuse=True), [2, 2, 2, 5, 5]
    scores = [shared.play(network, seed, {"g": g}).score for seed, g in enumerate(tasks)]
    assert made == [10, 2, 5]
    assert scores == [gym.episode(network, make(g), seed, 5).score for seed, g in enumerate(tasks)]
    lake = gym.Environment("FrozenLake-v1")
    before = pickle.dumps(lake)
    lake.play(mw.Search(16, 4).ask()[0], 0)
    assert pickle.dumps(lake) == before


@pytest.mark.parametrize("form", [lambda r: np.array([r]), lambda r: [[r]], np.float32, bool])
def test_a_reward_and_a_seed_count_in_any_form_of_one_number(form):
    network = mw.Search(4, 2, seed=0).ask()[0]
    odd = gym.episode(network, wrappers.TransformReward(pole(), form), np.int64(3))
    assert odd.score == gym.episode(network, pole(), 3).score > 1


@pytest.mark.parametrize(
    ("tasks", "message"),
    [([2.0], "a dict with just the keys g"), ([{}], "just the keys"), ([{"g": 50}], "from 1 to 9")],
)
def test_first_tasks_must_be_choices_of_the_keywords_that_vary(tasks, message, tmp_path):
    swing = {
        "env": "Pendulum-v1",
        "vary": {"g": [1, 3, 9]},
        "goal": -9,
        "scale_observations": False,
    }
    with pytest.raises(mw.InputError, match=message):
        run(mw.preset("mcc-gym").changed(tasks=tasks), tmp_path, swing)


def test_a_search_that_is_given_tasks_names_the_preset_for_them(tmp_path):
    with pytest.raises(mw.InputError, match=r"takes no task.*mcc-gym"):
        run(gym.domain("Pendulum-v1").changed(tasks=[{"g": 2}], mutate=dict), tmp_path)


class Hero(gymnasium.Env):
    observation_space = spaces.Box(-1, 1, (1,))
    action_space = spaces.Dict(
        jump=spaces.Discrete(2, start=1),
        limbs=spaces.Tuple([spaces.Box(-2, 2, (2,)), spaces.MultiBinary(1)]),
        say=spaces.MultiDiscrete([1, 2]),
    )

    def reset(self, seed=None, options=None):
        return np.ones(1, np.float32), {}

    def step(self, action):
        assert action in self.action_space
        return np.ones(1, np.float32), action["jump"] + action["limbs"][0][1], True, False, {}


def test_the_parts_of_a_dict_or_tuple_take_the_outputs_in_turn():
    from test_policy import policy

    kinds = ["identity", "abs", "identity", "relu", "identity", "relu", "abs", "identity"]
    act = policy(Hero.action_space, kinds)
    for x, jump, walk, switch in [(0.25, 1, [0.5, -1], 1), (-0.5, 2, [-1, -2], 0)]:
        action = act([x])
        assert action in Hero.action_space
        assert (action["jump"], action["say"].tolist()) == (jump, [0, 0])
        assert [part.tolist() for part in action["limbs"]] == [walk, [switch]]


def test_a_run_on_nested_actions_names_each_output_in_its_export(tmp_path):
    run(gym.domain(Hero), tmp_path / "run")
    champion = mw.load(tmp_path / "run/controllers/champion.json")
    names = champion.metadata["outputs"]
    assert names == [
        "action['jump'] = 1",
        "action['jump'] = 2",
        "action['limbs'][0][0] from -2 to 2",
        "action['limbs'][0][1] from -2 to 2",
        "action['limbs'][1][0] from 0 to 1",
        "action['say'][0] = 0",
        "action['say'][1] = 0",
        "action['say'][1] = 1",
    ]
    text = mw.export(champion, tmp_path / "hero.js").read_text()
    assert all(part in text for part in [*names, "discrete action"])


def ending(env, action):
    env.reset(seed=np.int64(0))
    for step in range(1, 10**5):
        _, _, terminated, truncated, _ = env.step(np.array(action, np.float32))
        if terminated or truncated:
            return step, terminated, truncated


def test_a_limit_of_time_truncates_and_the_games_own_end_terminates():
    def game(**keywords):
        return gymnasium.make("manyways/Asteroids-v0", **keywords)

    assert ending(game(timer=50), [0, 0, 0, 0]) == (50, False, True)
    died = game(lives=1, timer=10_000)
    assert (ending(died, [0, 0, 1, 0])[1:], died.unwrapped.game.lives) == ((True, False), 0)
    course = maze.random_maze(np.random.default_rng(0)).changed(steps=7)
    assert ending(gymnasium.make("manyways/Maze-v0", maze=course), [0.5, 0.5]) == (7, False, True)


def test_our_controllers_act_in_their_environments_as_at_home_with_any_activation():
    pilots = mw.Search(12, 4, activation="tanh", population=3, seed=0).ask()
    games, env = asteroids.play(pilots, [5]), gymnasium.make("manyways/Asteroids-v0")
    for pilot, score, steps in zip(pilots, games.scores[:, 0], games.steps[:, 0], strict=True):
        assert gym.episode(pilot.described(domain="asteroids"), env, 5).score == score
        assert env.unwrapped.game.steps == steps
    agent = mw.Search(10, 2, activation="tanh", seed=0).ask()[0].described(domain="maze")
    env = gymnasium.make("manyways/Maze-v0")
    gym.episode(agent, env, 0)
    assert env.unwrapped.walk.pose[:2] == tuple(maze.navigate(agent, env.unwrapped.maze).path[-1])


def test_a_world_takes_any_outputs_for_all_its_steps_and_needs_no_draw():
    def reset(s):
        s.x = 0.0

    def act(s, outputs):
        s.x += outputs[0]
        return False

    world = mw.World(reset, lambda s: [3.0], act, lambda s: s.x, outputs=1, steps=10_001)
    env = gymnasium.make("manyways/World-v0", world=world)
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", ".*Box action space")  # advice against having no bounds
        warnings.filterwarnings("error", "^(?!.*Box action space)", UserWarning)
        check_env(env.unwrapped)
    networks = mw.Search(1, 1, activation="identity", seed=0).ask()
    network = min(networks, key=lambda each: each([3.0])[0])
    action = gym.Policy(network, env)([3.0])
    assert action in env.action_space
    assert action[0] == network([3.0])[0] < -1
    assert gym.episode(network, env, 0).score == world.play([network]).score.item()
    with pytest.raises(mw.InputError, match="give it draw="):
        gymnasium.make("manyways/World-v0", world=world, render_mode="rgb_array")
