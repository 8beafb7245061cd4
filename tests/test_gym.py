import gymnasium
import numpy as np
import pytest
from conftest import SMALL, contents
from gymnasium import spaces
from gymnasium.utils.env_checker import check_env
from reference import grown

import manyways as mw
from manyways import asteroids, gym, maze
from manyways.gym import Policy


def episode(env, network, seed):
    policy = Policy(network.copy(), env)
    observation, _ = env.reset(seed=seed)
    rewards = []
    over = False
    while not over:
        observation, reward, terminated, truncated, info = env.step(policy(observation))
        rewards.append(reward)
        over = terminated or truncated
    return rewards, info


@pytest.mark.filterwarnings("error::UserWarning")
@pytest.mark.parametrize("name", ["manyways/Maze-v0", "manyways/Asteroids-v0"])
def test_our_environments_pass_the_checker_and_render(name):
    env = gymnasium.make(name, render_mode="rgb_array")
    check_env(env.unwrapped)
    env.reset(seed=0)
    before = env.render()
    for _ in range(20):
        env.step(np.ones(env.action_space.shape, np.float32))
    assert before.shape[2] == 3
    assert not np.array_equal(before, env.render())


def test_our_environments_are_the_fast_domains():
    pilot, agent = grown(1, 20, 4, 1, recurrent=True)[0], grown(1, 10, 2, 1)[0]
    rewards, _ = episode(gymnasium.make("manyways/Asteroids-v0", sectors=5, rings=4), pilot, 7)
    games = asteroids.play([pilot], [7], settings={"sectors": 5, "rings": 4})
    assert (sum(rewards), len(rewards)) == (games.scores[0, 0], games.steps[0, 0])
    course = maze.random_maze(np.random.default_rng(0))
    rewards, info = episode(gymnasium.make("manyways/Maze-v0", maze=course), agent, 0)
    trial = maze.navigate(agent, course)
    assert (len(rewards), info["pose"][:2]) == (trial.steps, tuple(trial.path[-1]))


@pytest.mark.parametrize(
    "settings",
    [
        {"env": "Pendulum-v1", "options": {"g": 5.0}, "novelty": 0.5},
        {"env": "FrozenLake-v1", "behavior": "mean", "novelty": 1},
        {"env": "manyways/Maze-v0", "render": False},
    ],
)
def test_other_spaces_and_blends(settings, tmp_path):
    done = mw.run(
        "gym",
        SMALL["gym"] | settings | {"max_steps": 1000},
        out=tmp_path,
        threads=1,
        progress=False,
    )
    env = gymnasium.make(settings["env"], **settings.get("options", {}))
    champion = mw.load(tmp_path / "controllers/champion.json")
    assert np.mean([sum(episode(env, champion, seed)[0]) for seed in range(3)]) == pytest.approx(
        done.result["held_out_score"]
    )
    assert len(mw.roster(tmp_path, 2, threads=1, progress=False).rows) == 2


class Guess(gymnasium.Env):
    observation_space, action_space = spaces.Box(0, 1, (1,)), spaces.Discrete(3, start=5)

    def reset(self, seed=None, options=None):
        return np.ones(1, np.float32), {}

    def step(self, action):
        return np.ones(1, np.float32), float(action == 6), True, False, {}


def test_an_unregistered_environment_in_worker_processes(tmp_path):
    assert (
        mw.run(gym.domain(Guess), SMALL["gym"], out=tmp_path, threads=2, progress=False).result[
            "held_out_score"
        ]
        == 1
    )


def test_other_kinds_of_action_are_refused():
    env = Guess()
    env.action_space = spaces.Dict(say=spaces.Text(2))
    with pytest.raises(mw.InputError, match=r"action\['say'\] must be Discrete"):
        Policy(grown(1, 1, 2)[0], env)


class Shaky(Guess):
    def step(self, action):
        return np.ones(1, np.float32), np.nan if action == 7 else float(action), True, False, {}


class Blind(Guess):
    def step(self, action):
        return np.full(1, np.nan if action == 7 else 1, np.float32), float(action), False, False, {}


class Outdated(Guess):
    def step(self, action):
        return np.ones(1, np.float32), 0.0, True, {}


@pytest.mark.parametrize("env", [Shaky, Blind])
def test_an_episode_that_blows_up_costs_only_its_network(env, tmp_path):
    done = mw.run(gym.domain(env), SMALL["gym"], max_steps=2, out=tmp_path, progress=False)
    assert done.result["held_out_score"] == (6 if env is Shaky else 12)
    assert mw.open(tmp_path).metrics["not_viable"][0] > 0


def test_files_name_the_environment_that_really_ran(tmp_path):
    mw.run(gym.domain(Guess), SMALL["gym"], out=tmp_path / "own", progress=False)
    assert not [name for name, data in contents(tmp_path / "own").items() if b"CartPole" in data]
    recorded = mw.load(tmp_path / "own/controllers/champion.json").metadata
    assert (recorded["env"], recorded["domain"].partition(":")[2]) == ("Guess", "gym")
    mw.run("gym", SMALL["gym"], env="CartPole", out=tmp_path / "latest", progress=False)
    assert (
        mw.load(tmp_path / "latest/controllers/champion.json").metadata["settings"]["env"]
        == "CartPole-v1"
    )


def test_an_environment_that_cannot_work_is_refused_with_the_cause(tmp_path):
    for source, settings, message in (
        ("gym", {"env": "Ant-v2"}, "env 'Ant-v2': "),
        ("gym", {"options": {"gravity": 1}}, "gravity"),
        (gym.domain(Outdated), {}, "returns 4 values"),
    ):
        with pytest.raises(mw.InputError, match=message):
            mw.run(source, settings, out=tmp_path / "out", progress=False)
    assert not (tmp_path / "out").exists()


class Sign(gymnasium.Env):
    """Name the sign of a sum. Half of all networks score the ceiling by luck."""

    observation_space, action_space = spaces.Box(-1, 1, (6,)), spaces.Discrete(2)

    def reset(self, seed=None, options=None):
        self.numbers = np.random.default_rng(seed).uniform(-1, 1, 6).astype(np.float32)
        return self.numbers, {}

    def step(self, action):
        return self.numbers, float(action == (self.numbers.sum() > 0)), True, False, {}


def test_a_longer_run_finds_a_better_champion_under_a_ceiling(tmp_path):
    linear = {"generations": 2, "population": 50, "hidden": 0}
    short = mw.run(gym.domain(Sign), linear, out=tmp_path, threads=1, progress=False)
    long = mw.resume(
        tmp_path, generations=120, experiment=gym.domain(Sign), threads=1, progress=False
    )
    assert mw.load(tmp_path / "controllers/champion.json").metadata["generation"] > 2
    assert long.result["held_out_score"] > short.result["held_out_score"]
