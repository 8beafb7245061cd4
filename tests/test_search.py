"""Search, including each thing that users of other NEAT libraries report."""

import random
from typing import get_args

import numpy as np
import pytest
import reference
from searching import DISTANCES, advance, genes, results
from tasks import XOR_CASES, recall, xor

import manyways as mw
from manyways.search.blend import scaled


def test_xor_is_solved():
    assert all(0 < xor(seed) < 20_000 for seed in range(5))


def test_memory_needs_recurrence():
    assert all(recall(seed, recurrent=True) for seed in range(3))
    assert not recall(0, recurrent=False)


def test_one_seed_fixes_a_run_whatever_else_goes_on():
    alone = genes(advance(mw.Search(2, 1, seed=3, novelty=0.5), 10))
    random.seed(1)
    np.random.seed(1)
    before = random.getstate(), np.random.get_state()[1].tobytes(), np.random.get_state()[2]
    one, other = mw.Search(2, 1, seed=3, novelty=0.5), mw.Search(2, 1, seed=4, novelty=0.5)
    for _ in range(10):
        advance(one, 1), advance(other, 1)
    assert alone == genes(one) != genes(other)
    assert before == (
        random.getstate(),
        np.random.get_state()[1].tobytes(),
        np.random.get_state()[2],
    )


@pytest.mark.parametrize("stop", [0, 1, 37, 95])
@pytest.mark.parametrize(
    "settings",
    [
        {},
        {"novelty": 0.5, "archive": 20, "recurrent": True},
        {"selection": "random"},
        {"selection": "elites"},
        {"selection": "local", "archive": 20},
    ],
)
def test_a_restored_search_goes_on_to_the_bit(stop, settings, tmp_path):
    advance(mw.Search(2, 1, population=40, **settings), 100).save(tmp_path / "whole.npz")
    advance(mw.Search(2, 1, population=40, **settings), stop).save(tmp_path / "part.npz")
    advance(mw.Search.load(tmp_path / "part.npz"), 100 - stop).save(tmp_path / "part.npz")
    assert (tmp_path / "part.npz").read_bytes() == (tmp_path / "whole.npz").read_bytes()


def test_a_saved_search_asks_for_its_own_distance_again(tmp_path):
    search = advance(mw.Search(2, 1, population=10, novelty=1, distance=DISTANCES["euclidean"]), 2)
    search.save(tmp_path / "search.npz")
    with pytest.raises(mw.InputError, match="distance="):
        mw.Search.load(tmp_path / "search.npz")
    assert genes(
        advance(mw.Search.load(tmp_path / "search.npz", DISTANCES["euclidean"]), 2)
    ) == genes(advance(search, 2))


@pytest.mark.parametrize("population", [1, 2, 7, 50])
@pytest.mark.parametrize(
    "settings",
    [
        {"species": 1000, "threshold": 1e-6, "elitism": 3},
        {
            "add_neuron": 1,
            "add_connection": 1,
            "delete_connection": 1,
            "weight_sigma": 1000,
            "interspecies": 1,
            "recurrent": True,
        },
        {
            "add_neuron": 1,
            "add_connection": 1,
            "delete_connection": 0.5,
            "crossover": 1,
            "stagnation": 1,
        },
    ],
)
def test_the_population_size_is_exact(population, settings):
    search = mw.Search(2, 1, population=population, **settings)
    for _ in range(25):
        assert len(advance(search, 1).ask()) == population
    for network in search.ask():
        reference.check_genome(network)


@pytest.mark.parametrize("value", [0, 7, -3])
def test_constant_scores_and_total_stagnation_end_nothing(value):
    search = advance(
        mw.Search(2, 1, population=30, stagnation=2), 40, lambda scores: np.full(30, value)
    )
    assert (len(search.ask()), search.best_score) == (30, value)


def test_adding_a_constant_to_all_scores_changes_no_selection():
    runs = [
        advance(mw.Search(2, 1, novelty=0.25), 30, lambda s, c=c: (s * 1024).round() + c)
        for c in (0, -1e6, 1e6)
    ]
    assert len({genes(run) for run in runs}) == 1
    assert runs[1].best_score < -1e6


@pytest.mark.parametrize("settings", [{"novelty": 1}, {"selection": "random", "novelty": 0.5}])
def test_scores_affect_nothing_in_pure_novelty_or_random_search(settings):
    shuffled = np.random.default_rng(0).permutation
    one, other = (mw.Search(2, 1, stagnation=1, **settings) for _ in range(2))
    assert genes(advance(one, 25)) == genes(advance(other, 25, shuffled))


def test_the_champion_stays_on_record_and_has_no_right_to_breed():
    search = mw.Search(
        2,
        1,
        population=30,
        novelty=0.9,
        survival=0.1,
        threshold=100,
        add_neuron=0,
        weight_mutation=0,
        crossover=0,
    )
    champion = search.ask()[7]
    search.tell(np.eye(30)[7], behaviors=[0.0] * 20 + [100.0 * n for n in range(1, 11)])
    assert champion.key not in {network.key for network in search.ask()}
    for _ in range(40):
        search.tell(results(search.ask())[0], behaviors=np.arange(30))
    assert (search.best.key, search.best_score) == (champion.key, 1)


def test_a_stagnant_species_gets_no_children():
    search = mw.Search(2, 1, population=40, stagnation=3, species=4, threshold=0.5, add_neuron=0)
    before, after = [
        advance(search, steps, lambda scores: np.zeros(40)).strategy._species.table
        for steps in (3, 1)
    ]
    assert np.count_nonzero(before["quota"]) > 3
    assert (
        np.count_nonzero(after["quota"][after["stalled"] >= 3])
        == 1
        < np.count_nonzero(after["stalled"] >= 3)
    )


def test_the_threshold_adapts_to_the_number_of_species_aimed_for():
    for wanted in (4, 16):
        search = advance(mw.Search(2, 1, species=wanted, threshold=100, selection="random"), 60)
        assert np.mean([advance(search, 1).species for _ in range(150)]) == pytest.approx(
            wanted, rel=0.35
        )


def test_the_fittest_is_kept_unchanged():
    search = mw.Search(2, 1)
    for _ in range(20):
        scores, _ = results(search.ask())
        fittest = search.ask()[scores.argmax()]
        search.tell(scores)
        assert results(search.ask())[0].max() >= scores.max()
    assert search.best_score == results(mw.Networks.of([fittest]))[0][0]


def test_only_viable_networks_breed():
    search = mw.Search(2, 1, population=20, add_neuron=0, weight_mutation=0, crossover=0)
    first = search.ask()
    search.tell(np.arange(20), viable=np.arange(20) == 4)
    for _ in range(2):  # when none is viable, the last viable ones breed again
        assert {network.key for network in search.ask()} == {first[4].key}
        search.tell(np.full(20, 99), viable=[False] * 20)
    assert search.best_score == 4


def test_a_search_with_nothing_viable_yet_starts_afresh():
    search = mw.Search(2, 1, population=5)
    first = genes(search)
    search.tell([1] * 5, viable=[False] * 5)
    assert genes(search) != first
    with pytest.raises(mw.InputError, match="nothing is on record"):
        search.roster(1)


@pytest.mark.parametrize(
    ("told", "message"),
    [
        ({"scores": [1, 2]}, "each of the 3 networks"),
        ({"scores": [1, None, 2]}, r"scores\[1\] is None"),
        ({"scores": [1, 2, float("nan")]}, r"scores\[2\] is nan"),
        ({"scores": [float("-inf"), 1, 2]}, r"scores\[0\] is -inf"),
        ({"scores": [1, "high", 2]}, r"scores\[1\] is 'high'"),
        ({"scores": None}, "needs scores"),
        ({"behaviors": None}, "needs behaviors"),
        ({"behaviors": [[1, 2], [3], [4, 5]]}, r"behaviors\[1\]"),
        ({"behaviors": [[1, 2], [3, np.nan], [4, 5]]}, r"behaviors\[1, 1\]"),
        ({"behaviors": [1, 2, 3]}, "earlier ones had 2"),
        ({"behaviors": [[1, 2]] * 4}, r"shape \(3, 2\)"),
        ({"viable": [True, None, True]}, r"viable\[1\]"),
    ],
)
def test_a_bad_tell_is_refused_and_can_be_retried(told, message):
    good = {"scores": [1, 2, 3], "behaviors": [[0, 0], [1, 0], [5, 5]]}
    search, undisturbed = (mw.Search(2, 1, population=3, novelty=0.5) for _ in range(2))
    for each in (search, undisturbed):
        each.ask(), each.tell(**good), each.ask()
    with pytest.raises(mw.InputError, match=message):
        search.tell(**good | told)
    search.tell(**good), undisturbed.tell(**good)
    assert genes(search) == genes(undisturbed)


def test_episode_order_does_not_affect_scores():
    networks = advance(mw.Search(2, 1, recurrent=True, add_connection=1), 10).ask()
    episodes = np.random.default_rng(0).random((3, 5, 2))
    forward = [networks(episode) for episode in episodes]
    for index in (2, 0, 1):
        networks.reset()
        assert np.array_equal(
            np.stack([networks.step([row] * 150) for row in episodes[index]], 1), forward[index]
        )
        assert np.array_equal(networks(episodes[index]), forward[index])


def extremes(field):
    if field.annotation is bool:
        return [False, True]
    return get_args(field.annotation) or [
        getattr(limit, "ge", None) or getattr(limit, "le", 0) for limit in field.metadata
    ]


WITHOUT_RANGE = {"bounds", "cells", "score_floor", "mixed_activations"}
WITHOUT_RANGE |= {"input_center", "input_spread", "layers"}


@pytest.mark.parametrize("name", sorted({*mw.SearchSettings.model_fields} - WITHOUT_RANGE))
def test_every_setting_has_a_default_and_runs_at_its_extremes(name):
    field = mw.SearchSettings.model_fields[name]
    assert not field.is_required()
    assert field.description
    for value in extremes(field):
        settings = {
            "population": 12,
            "novelty": 0.5,
            "selection": {"rarity": "elites", "retest": "elites", "learners": "es"}.get(
                name, "blend"
            ),
            name: min(value, 20_000) if name == "population" else value,
        }
        search = advance(mw.Search(2, 1, **settings), 3)
        assert len(search.ask()) == settings["population"]
        assert np.isfinite(search.best([0, 1])).all()


def test_settings_are_checked():
    for settings, message in [
        ({"populaton": 5}, "did you mean 'population'"),
        ({"novelty": 1.5}, "novelty should be less than or equal to 1"),
        ({"population": True}, "should be a number"),
        ({"distance": "cosine"}, "'euclidean', 'hamming' or a function"),
        ({"seed": -1}, "seed"),
        ({"inputs": 10_000, "population": 10**6}, "over the limits"),
    ]:
        with pytest.raises(mw.InputError, match=message):
            mw.Search(**{"inputs": 2, "outputs": 1} | settings)


def test_the_roster_holds_good_networks_that_differ():
    search = mw.Search(2, 1, novelty=0.5)
    for _ in range(150):  # any output for the last case is as good, and is the behavior
        outputs = search.ask()(XOR_CASES)[:, :, 0]
        search.tell(-np.abs(outputs[:, :3] - [0, 1, 1]).sum(axis=1), behaviors=outputs[:, 3])
    roster = search.roster(3, quality=0.9)
    outputs = mw.Networks.of(roster)(XOR_CASES)[:, :, 0]
    assert roster[0] is search.best
    assert np.abs(outputs[:, :3] - [0, 1, 1]).sum(axis=1).max() < 0.2
    assert np.diff(np.sort(outputs[:, 3])).min() > 0.25
    assert len(search.hall.entries()) < 256


def test_a_roster_needs_no_behaviors():
    search = mw.Search(2, 1)
    for _ in range(5):
        search.tell(results(search.ask())[0])
    assert len({network.key for network in search.roster(4)}) == 4


def test_scaling():
    assert scaled(np.array([2.0, 4, 3])).tolist() == [0, 1, 0.5]
    assert scaled(np.array([0.2, -1e26, 0.1])).tolist() == [1, 0, 0.5]
    assert scaled(np.array([5.0, 5])).tolist() == [0, 0]
    assert scaled(np.array([-1.7e308, 1.7e308])).tolist() == [0, 1]


def test_luck_at_a_ceiling_does_not_keep_the_championship():
    search, rng = mw.Search(2, 1, population=40), np.random.default_rng(0)
    for _ in range(100):
        networks, lucky = search.ask(), rng.random(40) < 0.5
        search.tell(lucky)
    assert search.hall.champion.generation > 95
    assert min(entry.generation for entry in search.hall.finalists(20, 0.75)) < 25
    finalists = {network.key for network in search.finalists()}
    assert {search.best.key, networks[lucky.argmax()].key} < finalists


def test_finalists_are_both_old_and_recent():
    search = mw.Search(2, 1, population=40)
    first = search.ask()[7]
    for generation in range(100):
        search.tell(100 * np.eye(40)[7] if generation == 0 else results(search.ask())[0])
        search.ask()
    assert [network.key for network in search.finalists(2)] == [first.key, search.last_best.key]


def test_the_last_best_is_the_strongest_in_self_play():
    search = mw.Search(1, 1, population=30, activation="identity", weight_start=0.1)
    for _ in range(20):
        bids = search.ask()([[1]])[:, 0, 0]
        search.tell((bids[:, None] > bids).sum(axis=1))
    assert search.last_best([1])[0] == bids.max() > 2


def test_without_scores_there_is_no_best_but_a_roster():
    search = mw.Search(2, 1, novelty=1)
    for _ in range(100):
        search.tell(behaviors=results(search.ask())[1])
    for name in ("best", "best_score", "last_best"):
        with pytest.raises(mw.InputError, match="no score"):
            getattr(search, name)
    assert len({network.key for network in search.roster(8)}) == 8
    search.tell(results(search.ask())[0] - 5, results(search.ask())[1])
    assert search.best_score < -5


def test_the_results_of_networks_that_are_not_viable_are_not_read():
    clean, untidy = (mw.Search(2, 1, population=3, novelty=0.5) for _ in range(2))
    clean.ask(), untidy.ask()
    clean.tell([1, 0, 2], [[0, 1], [0, 0], [3, 1]], viable=[True, False, True])
    untidy.tell(iter([1, np.nan, 2]), [[0, 1], None, [3, 1]], viable=(n != 1 for n in range(3)))
    assert genes(clean) == genes(untidy)
    untidy.tell([np.nan] * 3, [None] * 3, viable=[False] * 3)
    assert untidy.best_score == 2


def test_a_warm_start_holds_its_networks_and_their_kin(tmp_path):
    known = [
        each.described(domain="d", settings={"g": 1})
        for each in reference.grown(3, 2, 1, recurrent=True)
    ]
    search = mw.Search(2, 1, start=known, population=20)
    first = search.ask()
    assert [network.key for network in first[:3]] == [network.key for network in known]
    assert len({network.key for network in first}) > 12
    assert all(mw.compatibility_distance(first[n], known[n % 3]) < 8 for n in range(20))
    advance(search, 3).save(tmp_path / "search.npz")
    assert mw.Search.load(tmp_path / "search.npz").ask()[9].metadata["settings"] == {"g": 1}
    few = mw.Search(2, 1, start=first, population=4).ask()
    assert [network.key for network in few] == [network.key for network in first[::5]]
    with pytest.raises(mw.InputError, match="Layout"):
        mw.Search(2, 1, start=known, recurrent=False)


def test_parents_are_named_by_id():
    search = mw.Search(
        2, 1, population=20, weight_mutation=0, add_neuron=0, add_connection=0, crossover=0.3
    )
    everyone = []
    for generation in range(6):
        for child, (parent, other) in zip(search.ask(), search.parents.tolist(), strict=True):
            assert (parent == -1) == (generation == 0)
            if generation:
                sources = [everyone[each].genes["weight"] for each in (parent, other) if each >= 0]
                assert (child.genes["weight"] == sources).any(axis=0).all()
        everyone += search.ask()
        search.tell(results(search.ask())[0], viable=[generation != 3] * 20)


def test_other_seeds_distances_and_files_work_or_name_the_cause(small_run):
    assert genes(mw.Search(2, 1, np.random.SeedSequence(5))) == genes(mw.Search(2, 1, 5))
    assert len({genes(mw.Search(2, 1, each)) for each in np.random.SeedSequence(5).spawn(3)}) == 3
    with pytest.raises(mw.InputError, match="one number"):
        advance(mw.Search(2, 1, novelty=1, population=5, distance=lambda a, b: abs(a - b)), 1)
    with pytest.raises(mw.InputError, match="a run's checkpoint, not a saved Search"):
        mw.Search.load(small_run("maze-novelty") / "checkpoint.npz")
