"""Scaling, behaviors, films and coevolution on Gymnasium environments."""

import base64
import io
import json
import shutil
from pathlib import Path

import gymnasium
import numpy as np
import pytest
from conftest import SMALL
from gymnasium import spaces
from PIL import Image

import manyways as mw
from manyways import gym

BRIEF = SMALL["gym"] | {"generations": 1}


class Fever(gymnasium.Env):
    """Say whether a reading is over 300.01, in each of `rounds`. The other inputs tell nothing."""

    metadata = {"render_modes": ["rgb_array"]}  # noqa: RUF012
    observation_space = spaces.Box(-np.inf, np.inf, (4,), np.float64)
    action_space = spaces.MultiBinary(1)

    def __init__(self, rounds=10, limit=300.01, render_mode=None):
        if rounds < 1:
            raise ValueError("too few rounds")
        self.rounds, self.limit, self.render_mode = rounds, limit, render_mode
        self.seen, self.said = np.zeros(4), np.zeros(2)  # written in place, as simulators do

    def reset(self, seed=None, options=None):
        super().reset(seed=seed)
        self.said[:] = 0
        return self.look(), {}

    def look(self):
        reading, noise, flag = self.np_random.normal(size=3)
        self.seen[:] = 300 + 0.05 * reading, 1e4 * noise, flag > 2, 7
        return self.seen

    def step(self, action):
        right = action[0] == (self.seen[0] > self.limit)
        self.said[action[0]] += 1
        info = {"said": self.said, "round": self.said.sum(), "name": "fever"}
        return self.look(), right / self.rounds, info["round"] == self.rounds, False, info

    def render(self):
        return np.full((30, 50, 3), 25 * self.said.sum() % 256, np.uint8)


gymnasium.register("Fever-v0", Fever, reward_threshold=0.8)


def run(source, out, settings=BRIEF, **more):
    return mw.run(source, settings | more, out=out, threads=1, progress=False)


def film(folder):
    exhibits = json.loads((folder / "history/exhibits.json").read_text())
    return exhibits[0]["pages"][0][1][0]


def test_the_scale_is_measured_for_offset_large_rare_and_constant_inputs():
    center, spread = gym.Environment(Fever, max_steps=100).scale().values()
    assert center == pytest.approx([300, 0, 0, 7], abs=0.01)
    upper_quartile = 1.15  # of a standard normal's size
    assert spread == pytest.approx([0.05 * upper_quartile, 1e4 * upper_quartile, 1, 7], rel=0.1)


def test_scaling_makes_it_learn_and_every_network_takes_raw_observations(tmp_path):
    small = {"env": "Fever-v0", "generations": 8, "population": 40, "episodes": 3}
    done = run("gym", tmp_path / "on", small)
    assert done.result["held_out_score"] > 0.85
    assert run("gym", tmp_path / "off", small, scale_observations=False).result["solved"] is False
    champion = mw.load(done.folder / "controllers/champion.json")
    scores = [gym.episode(champion, Fever(), seed).score for seed in range(100)]
    assert scores == champion.metadata["held_out_episodes"]
    assert mw.open(done.folder).genome(champion.metadata["id"]).key == champion.key
    again = run("gym", tmp_path / "again", small, generations=1, population=1, start=champion)
    assert again.result["held_out_score"] == done.result["held_out_score"]


def test_a_run_of_the_first_release_goes_on_unscaled(tmp_path):
    shutil.unpack_archive(
        Path(__file__).parent / "fixtures/format-1.tar.xz", tmp_path, filter="data"
    )
    mw.resume(tmp_path / "gym", generations=10, threads=1, progress=False)
    genes = mw.Networks.of(mw.open(tmp_path / "gym").agents()).genes
    assert abs(genes["weight"]).max() <= 5
    assert not genes["activation"].any()
    shown = mw.replay(tmp_path / "gym/controllers/champion.json", out=tmp_path / "old.png")
    assert shown.message.startswith("episode 0: score ")


@pytest.mark.parametrize(("noise", "refine", "steps"), [(1, 0, 1), (1, 5, 6), (0, 5, 1)])
def test_a_solved_run_refines_unless_it_is_at_a_ceiling(noise, refine, steps, tmp_path):
    def score(network, seed):
        return network([1])[0] + noise * np.random.default_rng(seed).random() / 10

    done = run(mw.Domain(score, 1, 1, target=0.2), tmp_path, {"population": 10}, refine=refine)
    assert mw.open(done.folder).steps == steps


def by_function(trajectory):
    ones = np.sum(trajectory.actions)
    assert trajectory.infos[0]["said"].sum() == 1
    assert len(np.unique(trajectory.observations[:, 0])) == len(trajectory.rewards) == 10
    return ones, 10 - ones


@pytest.mark.parametrize(
    ("source", "settings", "total"),
    [
        ("gym", {"env": "Fever-v0", "behavior_info": "said"}, 10),
        ("gym", {"env": "Fever-v0", "behavior_info": ["said", "round"], "behavior": "mean"}, 5.5),
        (gym.domain("Fever-v0", by_function), {}, 10),
        (gym.domain(Fever, by_function), {"options": {"limit": 300}}, 10),
    ],
)
def test_a_behavior_comes_from_info_or_a_function(source, settings, total, tmp_path):
    run(source, tmp_path, novelty=1, **settings)
    births = mw.open(tmp_path).births
    assert births["x"] + births["y"] == pytest.approx(total)
    assert births["x"].std() > 0


def test_a_film_shows_the_held_out_episode_and_a_replay_needs_no_code(tmp_path):
    run("gym", tmp_path, env="Fever-v0", options={"rounds": 7})
    champion = tmp_path / "controllers/champion.json"
    score = mw.load(champion).metadata["held_out_episodes"][0]
    frames = film(tmp_path)["frames"]
    images = [Image.open(io.BytesIO(base64.b64decode(shapes[0][4]))) for shapes, _ in frames]
    assert [each.convert("L").getpixel((0, 0)) for each in images] == list(range(25, 200, 25))
    assert frames[-1][1] == f"step 7, score {score:.3g}"
    assert mw.replay(champion, out=tmp_path / "a.gif").message == f"episode 0: score {score:.3g}"
    with Image.open(tmp_path / "a.gif") as gif:
        gif.seek(6)
        assert gif.convert("L").getpixel((200, 150)) == pytest.approx(175, abs=8)


class Blindfold(Fever):
    def render(self):
        raise RuntimeError("no display")


def test_without_pictures_a_film_is_a_plot_and_own_code_is_asked_for(tmp_path):
    blind = gym.domain(Blindfold)
    run(blind, tmp_path)
    shapes, champion = film(tmp_path)["shapes"], tmp_path / "controllers/champion.json"
    assert shapes[0][4] == "No pictures: RuntimeError: no display"
    assert [len(shape[1]) for shape in shapes if shape[0] == "path"] == [20] * 5
    with pytest.raises(mw.InputError, match="--experiment test_gym_runs:gym"):
        mw.replay(champion)
    assert mw.replay(champion, experiment=blind, out=tmp_path / "a.png").picture.exists()


class Camera(Fever):
    observation_space = spaces.Box(0, 255, (210, 160, 3), np.uint8)


VARY = {"env": "Fever-v0", "vary": {"rounds": [5, 10, 12], "limit": [299.9, 300.0, 300.1]}}
COEVOLVING = SMALL["mcc-gym"] | VARY | {"goal": "threshold", "batches": 25, "render": True}


def test_keywords_coevolve_and_each_solver_solves_its_task(tmp_path):
    run("mcc-gym", tmp_path, COEVOLVING)
    files = {path: json.loads(path.read_text()) for path in tmp_path.glob("tasks/*.json")}
    for file in files.values():
        task, solver = file["task"], mw.load(tmp_path / file["solved_by"])
        assert type(task["rounds"]) is int
        assert all(low <= task[name] <= high for name, (low, _, high) in VARY["vary"].items())
        assert gym.episode(solver, Fever(**task), file["seed"]).score >= 0.8
    assert all(len({file["task"][name] for file in files.values()}) > 1 for name in VARY["vary"])
    assert mw.open(tmp_path).metrics["viable_agents"].mean() > 0.5  # mutations suit the scale
    path, file = files.popitem()
    assert mw.replay(path, out=tmp_path / "a.png").message == f"{path.name}: solved"
    path.write_text(json.dumps(file | {"task": file["task"] | {"render_mode": "human"}}))
    with pytest.raises(mw.InputError, match="just the keys rounds, limit"):
        mw.replay(path, out=tmp_path / "a.png")


@pytest.mark.parametrize(
    ("source", "settings", "message"),
    [
        ("mcc-gym", {"vary": {}}, "must name a keyword"),
        ("mcc-gym", {"vary": {"g": [10, 2, 20]}}, r"g must be \[least, first, most\]"),
        ("mcc-gym", {"env": "Pendulum-v1"}, "goal_velocity"),
        ("mcc-gym", {"env": "Pendulum-v1", "vary": {"g": [2, 9, 20]}}, "set goal"),
        ("mcc-gym", {"options": {"goal_velocity": 0}}, "both options and vary"),
        ("mcc-gym", VARY | {"vary": {"rounds": [0, 3, 5]}}, "rounds = 0: ValueError: too few"),
        ("gym", {"env": "Fever-v0", "behavior_info": "x"}, "'x'.* has 'said', 'round', 'name'"),
        ("gym", {"env": "Fever-v0", "behavior_info": "name"}, r"info\['name'\]"),
        (gym.domain(Fever), {"env": "CartPole-v1"}, "env has no effect"),
        (gym.domain(Camera), {}, "env 'Camera': inputs"),
    ],
)
def test_settings_that_cannot_work_are_refused(source, settings, message, tmp_path):
    with pytest.raises(mw.InputError, match=message):
        run(source, tmp_path, settings)
