"""The radar on worked scenes and against the plain game, and all that works with it."""

import json
import math
import re
import runpy
import sys

import gymnasium
import numpy as np
import pytest
from conftest import ROOT, SMALL
from gymnasium.utils.env_checker import check_env
from reference import grown
from reference_game import PlainGame

import manyways as mw
import manyways.gym
from manyways import asteroids
from manyways.asteroids import Game, Level, Rules

RADAR = Rules(radar=2, foresight=30)
PILOTS = [
    pilot.described(domain="asteroids", settings=RADAR.model_dump())
    for pilot in grown(40, 12, 4, recurrent=True)
]  # with as many inputs as the dartboard has, so that only their rules tell them apart


def test_the_readings_of_a_worked_scene():
    level = Level([(2, 0.9, 0.5, 0, 0), (0, 0.5, 0.6, 0.0039, -0.00078)])
    rules = Rules(radar=3)
    readings = dict(zip(rules.inputs, Game(level, rules).inputs.tolist(), strict=True))
    assert {name: round(value, 3) for name, value in readings.items() if value} == {
        "rock 1 right": 1,
        "rock 1 closeness": 0.5,
        "rock 1 radial": -0.1,
        "rock 1 tangential": -0.5,
        "rock 2 ahead": 1,
        "rock 2 closeness": 0.2,
    }


def test_foresight_puts_a_rock_that_closes_in_before_a_nearer_one():
    level = Level([(0, 0.6, 0.5, 0.001, 0), (0, 0.3, 0.5, 0.003, 0)])
    bearings = [Game(level, {"radar": 1, "foresight": steps}).inputs[2] for steps in (0, 24, 26)]
    assert bearings == pytest.approx([1, 1, -1])


def test_rocks_at_one_place_are_each_shown_once():
    rocks = [(0, 0, 0, 0.001 * number, 0) for number in (1, 2, 3)]  # the farthest place
    readings = Game(Level(rocks), {"radar": 4}).inputs[2:].reshape(4, 5)
    assert np.hypot(*readings[:, 3:].T) * 7.8 == pytest.approx([1, 2, 3, 0], abs=1e-4)
    assert np.isfinite(Game(Level([(0, 0.5, 0.5, 0, 0)]), {"radar": 1}).inputs).all()


@pytest.mark.parametrize("rules", [Rules(radar=1), Rules(radar=8, foresight=40, max_speed=0.002)])
def test_the_radar_agrees_with_the_plain_games(rules):
    """On the same actions. Rounding may swap two rocks that are about as near."""
    steps = misread = 0
    for seed, pilot in enumerate(grown(6, len(rules.inputs), 4, recurrent=True)):
        fast, plain = Game(seed, rules), PlainGame(seed, rules)
        while not fast.over and (fast.score, fast.lives) == (plain.score, plain.lives):
            steps, misread = steps + 1, misread + (abs(fast.inputs - plain.radar).max() > 0.01)
            outputs = pilot(fast.inputs).round(1).tolist()
            fast.step(outputs)
            plain.step(outputs)
    assert steps > 3000
    assert misread < 0.005 * steps


def test_lanes_single_steps_and_gymnasium_play_the_same_game():
    games = asteroids.play(PILOTS, range(4), threads=3)
    assert np.array_equal(games.steps[::-1], asteroids.play(PILOTS[::-1], range(4), 1).steps)
    assert (games.steps != asteroids.play(PILOTS, range(4), settings={}).steps).any()
    env = gymnasium.make("manyways/Asteroids-v0", radar=2, foresight=30)
    check_env(env.unwrapped, skip_render_check=True)
    for index in (0, 17, 39):
        pilot, (inputs, _), rewards, over = PILOTS[index].copy(), env.reset(seed=3), [], False
        while not over:
            inputs, reward, lost, timed_out, _ = env.step(pilot(inputs))
            over = lost or timed_out
            rewards.append(reward)
        assert (sum(rewards), len(rewards)) == (games.scores[index, 3], games.steps[index, 3])
    env.unwrapped.rules = Rules()
    with pytest.raises(mw.InputError, match="another dartboard or radar"):
        env.reset()


def test_ac_probes_each_pilot_with_its_own_kind_of_senses():
    on_dartboard = grown(2, 12, 4, recurrent=True)
    mixed = asteroids.play([PILOTS[0], *on_dartboard, PILOTS[1]], [], behavior="AC").behaviors
    by_radar = asteroids.play(on_dartboard, [], settings=RADAR, behavior="AC").behaviors
    assert np.array_equal(mixed[1:3], asteroids.play(on_dartboard, [], behavior="AC").behaviors)
    assert np.array_equal(mixed[[0, 3]], asteroids.play(PILOTS[:2], [], behavior="AC").behaviors)
    assert not np.array_equal(mixed[1:3], by_radar)
    with pytest.raises(mw.InputError, match="a radar has none"):
        asteroids.action_distances(PILOTS[:2])


def test_a_film_draws_a_line_to_each_rock_in_view():
    level = Level([(0, 0.7, 0.6, 0.001, 0), (0, 0.2, 0.3, 0, 0), (0, 0.05, 0.05, 0, 0)])
    (frame,) = asteroids.film(PILOTS[0], level, frames=1, dartboard=True).frames
    lines = np.vstack([shape.rows for shape in frame.shapes if shape.kind == "lines"])
    assert lines.round().tolist() == [
        [500, 500, 700, 600],
        [500, 500, 200, 300],
        [700, 600, 730, 600],
        [200, 300, 200, 300],
    ]


def test_a_track_has_the_ships_whole_way_and_each_shot():
    weights = np.zeros((1, 8 * 4))
    weights[0, -2:] = 1  # full thrust and fire
    (rocket,) = mw.Networks.from_weights(weights, (7, 4), output_activation="identity")
    level = Level([(0, 0.1, 0.1, 0, 0)])
    shots, *shades = (
        shape.rows for shape in asteroids.track(rocket, level, {"radar": 1}, 200).shapes
    )
    assert [len(lines) > 0 for lines in shades] == [False, False, False, True]
    assert len(shots) == 12  # four in each 72 steps
    flown = sum(min(step * 6.1e-5, 0.0078) for step in range(1, 201))
    starts, ends = shades[-1][:, ::2].clip(0, 1000).T
    assert abs(ends - starts).sum() == pytest.approx(1000 * flown, abs=0.01)
    assert flown > 1  # so it went over the edge


@pytest.mark.parametrize(
    ("preset", "more"), [("asteroids", {"behavior": "NA"}), ("mcc-asteroids", {"batches": 3})]
)
def test_a_preset_runs_on_radar_and_its_pilots_say_so(preset, more, tmp_path):
    settings = SMALL[preset] | more | {"game.radar": 1}
    done = mw.run(preset, settings, out=tmp_path, threads=1, progress=False)
    assert "action_distance" not in done.result
    assert "Its radar gives" in (tmp_path / "report.html").read_text()
    champion = tmp_path / "controllers/champion.json"
    assert mw.load(champion).metadata["inputs"] == Rules(radar=1).inputs
    legend = mw.export(champion, tmp_path / "pilot.js").read_text()
    assert all(part in legend for part in ('"rock 1 closeness"', "0.1 / (0.1 +", "sideways:"))


def test_the_roster_of_pilots_is_scored_on_whole_games_by_the_default_physics(small_run):
    folder = small_run("pilots")
    pilots = [mw.load(file) for file in sorted(folder.glob("controllers/*.json"))]
    games = asteroids.play(pilots, range(5), settings={"radar": 1, "foresight": 40})
    assert games.scores.tolist() == [pilot.metadata["held_out_games"] for pilot in pilots]
    result = json.loads((folder / "summary.json").read_text())["result"]
    assert (len(pilots), result["roster_lowest"]) == (5, games.scores.mean(axis=1).min())
    assert games.steps.max() > SMALL["pilots"]["training.steps"]
    assert mw.open(folder).metrics["game_steps"].max() <= SMALL["pilots"]["training.steps"]

    game, pilot, speeds = Game(0, pilots[1].metadata["settings"]), pilots[1].copy(), []
    while not game.over:
        speeds.append(math.hypot(*game.ship[2:4]) / 0.0078)
        game.step(pilot(game.inputs))
    assert asteroids.styles(pilots[1:2], [0])[1]["speed"] == pytest.approx(
        [np.mean(speeds)], rel=1e-3
    )


def test_the_script_that_leads_a_rock_far_outscores_that_on_the_dartboard(monkeypatch, capsys):
    monkeypatch.setattr(sys, "argv", ["scripted.py", "1"])
    runpy.run_path(str(ROOT / "examples/scripted.py"))
    found = re.findall(r"([\d,]+) \+-", capsys.readouterr().out)
    sweep, *leads = (int(score.replace(",", "")) for score in found)
    assert min(leads) > 5 * sweep > 0
