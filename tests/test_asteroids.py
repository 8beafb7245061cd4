"""Each rule of the game on a worked scene, and the fast game against a plain one."""

import math

import numpy as np
import pytest
from reference import grown
from reference_game import PlainGame, offset

import manyways as mw
from manyways import asteroids
from manyways.asteroids import Game, Level, Rules
from manyways.asteroids.measures import states_met
from manyways.neat.activations import IDENTITY
from manyways.neat.genes import GENE, Layout

IDLE, FIRE, THRUST, RIGHT = (0, 0, 0, 0), (0, 0, 0, 1), (0, 0, 1, 0), (0, 1, 0, 0)
FAR = (0, 0.1, 0.1, 0, 0)  # a small rock at rest, out of the way


def after(game, outputs, steps):
    for _ in range(steps):
        game.step(outputs)
    return game


def constant(outputs, inputs=12):
    genes = np.array([(n, -inputs - 1, value, IDENTITY) for n, value in enumerate(outputs)], GENE)
    return mw.Network(genes, Layout(inputs, 4, True))


def test_the_ship_turns_gains_speed_up_to_its_limit_and_coasts():
    assert after(Game(Level([FAR])), RIGHT, 10).ship[4] == pytest.approx(42.2, abs=1e-4)
    assert after(Game(Level([FAR])), (1, 0.25, 0, 0), 10).ship[4] == pytest.approx(-31.65, abs=1e-4)
    game = after(Game(Level([FAR])), THRUST, 10)
    assert game.ship[:4] == pytest.approx((0.5 + 55 * 6.1e-5, 0.5, 6.1e-4, 0), abs=1e-7)
    assert after(game, IDLE, 100).ship[2] == pytest.approx(6.1e-4)
    assert after(game, THRUST, 200).ship[2] == pytest.approx(0.0078)


@pytest.mark.parametrize(
    ("size", "points", "radius"), [(2, 20, 0.0322), (1, 50, 0.0176), (0, 100, 0.0103)]
)
def test_a_hit_scores_and_splits_a_rock(size, points, radius):
    game = after(Game(Level([(size, 0.8, 0.5, 0, 0), FAR])), FIRE, 1)
    flight = math.ceil((0.3 - radius) / 0.0077)
    assert after(game, IDLE, flight - 1).score == 0
    assert after(game, IDLE, 1).score == points
    fragments = game.rocks[1:]
    assert fragments[:, 0].tolist() == [size - 1] * (2 if size else 0)
    assert np.allclose(fragments[:, 1:3], (0.8, 0.5))
    assert (np.abs(fragments[:, 3:]) <= 0.0015).all()
    assert len(game.shots) == 0


def test_fragments_have_a_top_speed():
    game = after(Game(Level([(2, 0.8, 0.5, -0.006, 0)])), FIRE, 21)
    assert np.hypot(*game.rocks[:, 3:].T) == pytest.approx([0.004, 0.004])


def test_shots_are_limited_in_rate_number_and_life():
    game, counts = Game(Level([FAR])), []
    for _ in range(74):
        counts.append(len(after(game, FIRE, 1).shots))
    assert counts == [1] * 10 + [2] * 10 + [3] * 10 + [4] * 44
    single = after(Game(Level([FAR])), FIRE, 1)
    assert len(after(single, IDLE, 71).shots) == 1
    assert len(after(single, IDLE, 1).shots) == 0
    assert len(after(Game(Level([FAR])), (0, 0, 0, 0.5), 1).shots) == 0


def test_a_shot_has_the_ships_speed_too():
    game = after(after(Game(Level([FAR])), THRUST, 20), FIRE, 1)
    before = game.shots[0, 0]
    assert after(game, IDLE, 1).shots[0, 0] - before == pytest.approx(
        0.0077 + 20 * 6.1e-5, abs=1e-8
    )


def test_rocks_and_shots_wrap():
    assert after(Game(Level([(0, 0.99, 0.01, 0.002, -0.002)])), IDLE, 10).rocks[
        0, 1:3
    ] == pytest.approx((0.01, 0.99))
    game = after(Game(Level([(0, 0.04, 0.5, 0, 0), FAR])), FIRE, 1)
    assert after(game, IDLE, 68).score == 0
    assert after(game, IDLE, 1).score == 100


@pytest.mark.parametrize(
    ("shape", "angle", "distance", "cell"),
    [
        ((4, 3), 0, 0.1, 0),
        ((4, 3), 44, 0.14, 1),
        ((4, 3), 46, 0.39, 5),
        ((4, 3), 180, 0.2, 7),
        ((4, 3), -90, 0.3, 11),
        ((4, 3), -44, 0.3, 2),
        ((4, 3), 0, 0.41, None),
        ((5, 4), 35, 0.15, 1),
        ((5, 4), 37, 0.05, 4),
        ((5, 4), 179, 0.25, 10),
        ((5, 4), 181, 0.35, 15),
        ((8, 4), -45, 0.35, 31),
    ],
)
def test_the_dartboard(shape, angle, distance, cell):
    x = 0.5 + distance * math.cos(math.radians(angle))
    y = 0.5 + distance * math.sin(math.radians(angle))
    game = Game(Level([(0, x, y, 0, 0)]), Rules(sectors=shape[0], rings=shape[1]))
    assert np.flatnonzero(game.inputs).tolist() == ([] if cell is None else [cell])


def test_the_dartboard_turns_with_the_ship_and_sees_over_the_edge():
    assert np.flatnonzero(after(Game(Level([(0, 0.5, 0.8, 0, 0)])), RIGHT, 21).inputs).tolist() == [
        2
    ]
    game = after(Game(Level([(0, 0.1, 0.55, 0, 0)])), THRUST, 120)
    assert game.ship[0] == pytest.approx(0.943, abs=1e-3)
    assert np.flatnonzero(game.inputs).tolist() == [1]


def test_the_farthest_point_of_the_field_is_not_mistaken_for_the_nearest():
    game = after(Game(Level([(2, 0, 0, 0, 0)])), FIRE, 1)
    assert (game.lives, game.score, game.inputs.any()) == (1, 0, False)


def test_a_collision_costs_a_life_and_leaves_the_rock():
    game = Game(3, Rules(timer=10_000))
    while game.lives == 3:
        game.step((0, 0.1, 1, 0))
    assert (game.lives, game.score, len(game.rocks)) == (2, 0, 3)
    assert game.ship[:4] == (0.5, 0.5, 0, 0)
    assert after(game, IDLE, 128).safe
    assert not after(game, IDLE, 1).safe
    while not game.over:
        game.step((0, 0.1, 1, 0))
    assert game.lives == 0


def test_a_safe_ship_ignores_rocks():
    rules = Rules(
        rock_distance=0, large_radius=0.2, ship_radius=0.1, first_rocks=50, rock_fastest=0.001
    )
    game = Game(0, rules)
    lives = [after(game, IDLE, 1).lives for _ in range(261)]
    assert lives == [2] * 130 + [1] * 130 + [0]


def test_a_level_has_one_life_and_ends_when_cleared():
    crash = after(Game(Level([(0, 0.6, 0.5, -0.001, 0)])), IDLE, 83)
    assert (crash.over, crash.cleared) == (True, False)
    win = after(Game(Level([(0, 0.6, 0.5, 0, 0)])), FIRE, 13)
    assert (win.over, win.cleared, win.score) == (True, True, 100)


@pytest.mark.parametrize("speed", [0.0077, 0.015, 0.05, 0.1])
def test_no_shot_passes_through_a_rock(speed):
    levels = [Level([(0, x, 0.505, 0, 0)]) for x in np.linspace(0.6, 0.9, 100)]
    beside = [level.changed(rocks=level.rocks + np.array([0, 0, 0.006, 0, 0])) for level in levels]
    rules = {"shot_speed": speed, "shot_life": int(0.5 / speed), "timer": 100}
    cleared = asteroids.play([constant(FIRE)], levels + beside, settings=rules).cleared
    assert cleared[0].tolist() == [True] * 100 + [False] * 100


@pytest.mark.parametrize("order", [1, -1])
def test_a_fast_shot_hits_the_first_rock_on_its_way(order):
    level = Level([(0, 0.53, 0.5, 0, 0), (1, 0.59, 0.5, 0, 0)][::order])
    game = after(Game(level, {"shot_speed": 0.1}), FIRE, 2)
    assert (game.score, game.rocks[:, 0].tolist()) == (100, [1])


def test_a_fast_shot_does_not_hit_what_lies_behind_the_ship():
    game = Game(Level([(0, 0.45, 0.5, 0, 0)]), {"shot_speed": 0.1, "shot_life": 5})
    assert after(game, FIRE, 30).score == 0


def test_a_fast_rock_or_ship_does_not_pass_through_the_other():
    places = np.linspace(0.6, 0.9, 50)
    rushing = [Level([(0, x, 0.5, -0.1, 0)]) for x in places]
    assert (asteroids.play([constant(IDLE)], rushing).steps <= 4).all()
    still, rocket = [Level([(0, x, 0.5, 0, 0)]) for x in places], {"thrust": 0.1, "max_speed": 0.1}
    assert (asteroids.play([constant(THRUST)], still, settings=rocket).steps <= 4).all()


def test_the_timer_counts_from_the_last_hit():
    assert asteroids.play([constant(IDLE)], [Level([FAR])]).steps[0, 0] == 1000
    assert asteroids.play([constant(FIRE)], [Level([(0, 0.6, 0.5, 0, 0), FAR])]).steps[0, 0] == 1013


def test_each_wave_has_one_more_rock_until_the_last():
    game, waves = Game(5, Rules(lives=1000, timer=10_000, last_wave=3)), []
    while not game.over:
        rocks = game.rocks
        if (rocks[:, 0] == 2).all() and game.score not in [score for score, _ in waves]:
            waves.append((game.score, len(rocks)))
            assert all(
                abs(offset(complex(x, y), complex(*game.ship[:2]))) >= 0.25
                for x, y in rocks[:, 1:3]
            )
            assert all(0.001 <= speed <= 0.0025 for speed in np.hypot(*rocks[:, 3:].T))
        game.step((0, 0.7, 0, 1))
    assert waves == [(0, 3), (3 * 520, 4), (7 * 520, 5)]
    assert (game.cleared, game.score) == (True, 12 * 520)


def behavior(name, outputs, start, **more):
    return asteroids.play([constant(outputs)], [start, 0], behavior=name, **more).behaviors[0]


def test_mean_thrust_and_rotation():
    assert behavior("MTR", (0.75, 0.25, 0.125, 0), Level([FAR])) == pytest.approx([0.125, -0.5])


def test_ground_covered():
    assert behavior("GC", IDLE, Level([FAR])) == [1]
    assert behavior("gc", THRUST, Level([FAR])) == [20]


def test_mean_asteroid_distance():
    level = Level([(0, 0.8, 0.5, 0, 0), (2, 0.5, 0.1, 0, 0)])
    assert behavior("MAD", IDLE, level) == pytest.approx([0.35], abs=1e-4)


def test_n_actions_come_from_a_game_of_their_own():
    assert behavior("NA", (0.6, 0.4, 0.9, 1), 0).tolist() == [0b1101] * 100
    pilot = grown(1, 12, 4, seed=4, recurrent=True)[0]
    actions = asteroids.play([pilot], [1], behavior="NA", behavior_seed=9).behaviors[0]
    game = Game(9)
    for action in actions:
        outputs = pilot(game.inputs)
        assert action == sum(1 << bit for bit in range(4) if outputs[bit] > 0.5)
        game.step(outputs)


def test_action_count_probes_fixed_states_and_needs_no_game():
    pilots = grown(3, 12, 4, recurrent=True)
    behaviors = asteroids.play(pilots, [], behavior="AC").behaviors
    assert behaviors.shape == (3, 400)
    assert np.array_equal(behaviors, asteroids.play(pilots, [5], behavior="AC").behaviors)
    assert behavior("AC", (0.1, 0.2, 0.3, 0.4), 0) == pytest.approx([0.1, 0.2, 0.3, 0.4] * 100)


@pytest.mark.parametrize(
    "rules",
    [
        Rules(),
        Rules(sectors=5, rings=4, shots=7, reload=3, lives=5),
        Rules(
            shot_speed=0.09,
            shot_life=9,
            rock_fastest=0.05,
            fragment_fastest=0.05,
            thrust=0.002,
            max_speed=0.04,
            safe_steps=20,
        ),
    ],
)
def test_the_fast_game_agrees_with_a_plain_one(rules):
    """On the same actions, until a game ends or rounding could decide a hit."""
    steps = misread = ended = 0
    for seed, pilot in enumerate(grown(12, rules.cells, 4, recurrent=True)):
        fast, plain = Game(seed, rules), PlainGame(seed, rules)
        while not fast.over:
            misread += fast.inputs.tolist() != plain.inputs
            outputs = pilot(fast.inputs).round(1).tolist()
            fast.step(outputs)
            plain.step(outputs)
            drift = abs(offset(plain.ship.place, complex(*fast.ship[:2])))
            same = (fast.score, fast.lives, len(fast.rocks), fast.over) == (
                plain.score,
                plain.lives,
                len(plain.rocks),
                plain.over,
            )
            if not same:
                assert plain.closest_call < 1e-4
                break
            assert drift < 2e-3
            steps, plain.closest_call = steps + 1, math.inf
        ended += same
    assert ended >= 9
    assert misread < 0.005 * steps


def test_results_depend_on_neither_threads_nor_company():
    pilots, seeds = grown(40, 12, 4, recurrent=True), list(range(5))
    together = asteroids.play(pilots, seeds, threads=1, behavior="MAD")
    threaded = asteroids.play(pilots[::-1], seeds, threads=3, behavior="MAD")
    assert np.array_equal(together.scores, threaded.scores[::-1])
    assert np.array_equal(together.behaviors, threaded.behaviors[::-1])
    assert np.array_equal(together.steps, asteroids.play(pilots, seeds[::-1]).steps[:, ::-1])
    for index in (0, 17, 39):
        game = Game(3)
        while not game.over:
            game.step(pilots[index](game.inputs))
        assert (game.score, game.steps) == (together.scores[index, 3], together.steps[index, 3])


def test_action_distances_match_probing_by_hand():
    pilots = grown(3, 6, 4, seed=2, recurrent=True)

    def action(pilot, state):
        pilot.reset()
        return tuple([pilot([state >> bit & 1 for bit in range(6)]) for _ in range(5)][-1] > 0.5)

    differ = np.array(
        [[[action(a, s) != action(b, s) for s in range(64)] for b in pilots] for a in pilots]
    )
    assert asteroids.action_distances(pilots) == pytest.approx(100 * differ.mean(axis=2))
    states, counts = states_met(pilots, [0], 1, Rules(sectors=3, rings=2))
    assert (
        counts.sum()
        == asteroids.play(pilots, [0], settings={"sectors": 3, "rings": 2})
        .steps.clip(max=5000)
        .sum()
    )
    assert asteroids.action_distances(pilots, states, counts) == pytest.approx(
        100 * differ[:, :, states] @ counts / counts.sum()
    )


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: asteroids.play([constant(IDLE, 20)], [0]), "needs 12 inputs"),
        (lambda: asteroids.play([constant(IDLE)], [0, -1]), r"seeds\[1\]"),
        (lambda: asteroids.play([constant(IDLE)], 3), "list of seeds"),
        (lambda: asteroids.play([constant(IDLE)], [0], behavior="XY"), "AC, GC"),
        (lambda: asteroids.clears([constant(IDLE)], [Level([FAR])], [(0, 1)]), r"pairs\[0\]"),
        (lambda: asteroids.play([constant(IDLE)], [0], behavior=1), "AC, GC"),
        (lambda: asteroids.play([constant(IDLE)], [], behavior="GC"), "give a seed"),
        (lambda: asteroids.play([constant(IDLE)], [0], behavior_size=-1), "behavior_size"),
        (lambda: asteroids.play([constant(IDLE)], [0], behavior_seed=0.5), "behavior_seed"),
        (lambda: asteroids.play([constant(IDLE)], {0, 1}), "in order"),
        (lambda: asteroids.play([constant(IDLE)], [0], settings="fast"), "Rules"),
        (lambda: asteroids.play(constant(IDLE), [0]), "list of networks"),
        (lambda: asteroids.film("pilot.json", 0), "list of networks"),
        (lambda: asteroids.film(constant(IDLE, 20), 0), "needs 12 inputs"),
        (lambda: asteroids.film(constant(IDLE), 0, stride=0), "stride"),
        (lambda: asteroids.action_distances(grown(2, 10, 2)), "4 outputs"),
        (lambda: asteroids.action_distances([constant(IDLE), constant(IDLE, 6)]), "one number"),
        (lambda: asteroids.action_distances([constant(IDLE)], [4096]), "0 to 4,095"),
        (lambda: asteroids.action_distances([constant(IDLE)], [1, 2], [1]), "counts"),
        (lambda: Game("level.json"), r"seeds\[0\]"),
        (lambda: Level([(3, 0.1, 0.1, 0, 0)]), r"rocks\[0\]"),
        (lambda: Rules(sectors=9, rings=4), "limit of 32"),
    ],
)
def test_bad_input_is_refused(call, message):
    with pytest.raises(mw.InputError, match=message):
        call()


def test_any_ordered_collection_serves():
    pilots, levels = grown(3, 12, 4), [Level([(0, 0.6, 0.5, 0, 0)]), Level([FAR])]
    games = asteroids.play(pilots, levels, settings=Rules(timer=50))
    lazy = asteroids.play(iter(pilots), iter(levels), settings={"timer": 50})
    assert np.array_equal(lazy.steps, games.steps)
    pairs = zip(range(3), (0, 1, 0), strict=True)
    cleared = asteroids.clears(iter(pilots), iter(levels), pairs, settings={"timer": 50})
    assert np.array_equal(cleared, games.cleared[range(3), (0, 1, 0)])
    assert asteroids.action_distances(iter(pilots), [1, 2], (3, 1)).shape == (3, 3)
    assert asteroids.play([], [0], behavior="AC").behaviors.shape == (0, 400)


def test_an_edited_copy_of_a_level(tmp_path):
    level = Level([FAR], seed=3)
    with pytest.raises(AttributeError, match=r"level\.changed\(rocks="):
        level.seed = 4
    larger = level.changed(rocks=[(2, *FAR[1:])])
    assert (larger.hits, larger.seed, level.hits) == (7, 3, 1)
    with pytest.raises(mw.InputError, match="did you mean 'rocks'"):
        level.changed(rock=[FAR])
    with pytest.raises(mw.InputError, match="not 'seed'"):
        level.save(tmp_path / "level.json", seed=4)


def test_level_mutation_keeps_levels_fair_and_drifts_upward():
    from manyways.asteroids.evolution import LevelMutation, random_level

    rng, rules = np.random.default_rng(0), Rules()
    level = random_level(rng, rules)
    assert level.rocks[:, 0].tolist() == [1, 1]
    for mutation in (LevelMutation(remove_rock=1), LevelMutation()):
        for _ in range(200):
            level = mutation.mutate(level, rng, rules)
            assert level.hits >= 6
            assert (np.hypot(*(level.rocks[:, 1:3] - 0.5).T) >= 0.25).all()
            assert (np.hypot(*level.rocks[:, 3:].T) <= 0.004 + 1e-12).all()
    assert level.hits > 60
