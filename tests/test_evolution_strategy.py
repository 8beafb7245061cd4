"""The selection `es`, in a `Search` and in runs."""

import numpy as np
import pytest
from conftest import differences
from toys import archer, run

import manyways as mw

CASES, XOR = np.array([[0, 0], [0, 1], [1, 0], [1, 1]]), np.array([0, 1, 1, 0])


def errors(networks, cases=CASES, wanted=XOR):
    return np.square(networks(cases)[:, :, 0] - wanted).mean(axis=1)


def evolved(search, generations, score=lambda networks: -errors(networks)):
    for _ in range(generations):
        search.tell(score(search.ask()))
    return search


@pytest.mark.parametrize("seed", range(3))
def test_it_learns_xor_and_never_grows(seed):
    search = evolved(mw.Search(2, 1, seed, selection="es", layers=[6]), 60)
    assert errors(search.elites.networks)[0] < 0.01
    assert {(each.hidden, each.connections) for each in search.ask()} == {(6, 25)}


def test_its_steps_shrink_towards_an_exact_answer():
    settings = {"selection": "es", "layers": [], "output_activation": "identity", "population": 31}
    cases = np.random.default_rng(0).normal(size=(20, 4))
    wanted = cases @ [0.3, -1.2, 2, 0] + 0.7
    search = evolved(mw.Search(4, 1, **settings), 400, lambda each: -errors(each, cases, wanted))
    assert -search.best_score < 1e-4


def test_memory_solves_what_no_reflex_can():
    def recall(networks):
        """The cue comes three steps before the answer is due."""
        misses = np.zeros(len(networks))
        for cue in (0, 1):
            for index, network in enumerate(networks.copy()):
                misses[index] += abs([network([x]) for x in (2 * cue - 1, 0, 0, 0)][-1][0] - cue)
        return -misses

    settings = {"selection": "es", "layers": [4], "population": 21}
    assert evolved(mw.Search(1, 1, **settings), 20, recall).best_score == pytest.approx(-1)
    assert evolved(mw.Search(1, 1, memory=2, **settings), 60, recall).best_score > -0.1


@pytest.mark.parametrize("memory", [0, 3])
def test_a_saved_search_goes_on_exactly(memory, tmp_path):
    def step(search):
        outputs = search.ask()(CASES)[:, :, 0]
        search.tell(-abs(outputs - XOR).sum(axis=1), outputs)

    search = mw.Search(2, 1, selection="es", layers=[3], memory=memory, novelty=0.3)
    for _ in range(5):
        step(search)
    search.save(tmp_path / "search.npz")
    again = mw.Search.load(tmp_path / "search.npz")
    for each in (search, again) * 4:
        step(each)
    assert np.array_equal(search.ask().genes, again.ask().genes)


def test_it_starts_from_any_network_and_keeps_its_topology():
    neat = evolved(mw.Search(2, 1, 1), 40)
    search = mw.Search(2, 1, selection="es", start=neat.best)
    assert np.array_equal(search.ask()[0](CASES[1]), neat.best(CASES[1]))
    repacked = mw.Networks.of(list(search.ask()))
    assert np.array_equal(repacked(CASES), search.ask()(CASES))
    assert evolved(search, 40).best_score > neat.best_score
    assert search.best.connections == neat.best.connections


def test_networks_that_are_not_viable_rank_last():
    search = mw.Search(1, 1, selection="es", layers=[], population=41)
    for _ in range(80):
        outputs = search.ask()([[1]])[:, 0, 0]
        search.tell(outputs, viable=outputs < 0.7)
    assert 0.6 < search.best_score < 0.7
    assert (search.ask()([[1]]) < 0.7).mean() > 0.3


def test_a_run_scales_inputs_of_any_size_into_its_files(tmp_path):
    def guess(network, seed):
        height = np.random.default_rng(seed).uniform(5000, 5002)
        return -abs(network([height, 1e-4 * (seed % 2)])[0] - (height > 5001) * (seed % 2))

    settings = {"selection": "es", "layers": [6], "episodes": 16, "population": 31}
    done = run(mw.Domain(guess, 2, 1), tmp_path, generations=80, **settings)
    champion = mw.load(tmp_path / "controllers/champion.json")
    assert done.result["held_out_score"] > -0.1
    assert np.mean([guess(champion, seed) for seed in range(50)]) == pytest.approx(
        done.result["held_out_score"]
    )


def test_with_behaviors_the_roster_is_strong_and_varied(tmp_path):
    def throw(network, seed):
        angle, force = network([1]).tolist()
        return mw.Result(-abs(force * np.sin(np.pi * angle) - 0.5), behavior=[angle, force])

    run(mw.Domain(throw, 1, 2), tmp_path, selection="es", layers=[], generations=120)
    elites = mw.open(tmp_path).elites
    assert elites.scores[:5].min() > -0.06
    assert elites.scores == pytest.approx([throw(each, 0).score for each in elites.networks])
    assert np.ptp(elites.behaviors[:5, 0]) > 0.4
    assert elites.networks[0].metadata["domain"].endswith("throw")


def test_a_run_resumes_to_the_same_bytes(tmp_path):
    settings = {"selection": "es", "layers": [3], "memory": 1, "population": 40}
    run(archer, tmp_path / "whole", generations=12, **settings)
    run(archer, tmp_path / "parts", generations=5, **settings)
    mw.resume(tmp_path / "parts", generations=12, experiment=archer, threads=2, progress=False)
    assert differences(tmp_path / "whole", tmp_path / "parts") == []


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"population": 2}, "at least 3"),
        ({"layers": [0]}, "layers"),
        ({"layers": [10**6, 10**6]}, "layers"),
    ],
)
def test_settings_that_cannot_work_are_refused(settings, message):
    with pytest.raises(mw.InputError, match=message):
        mw.Search(2, 1, selection="es", **settings)
