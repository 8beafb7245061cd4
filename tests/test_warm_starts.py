"""The children of a network act like it, whatever its scale, and its inputs go by their names."""

import json

import numpy as np
import pytest
from reference import grown

import manyways as mw
from manyways.neat.genes import Layout
from manyways.neat.rewiring import rewired

CENTER, SPREAD = np.array([0, 290, 1e5]), np.array([0.001, 10, 2e3])
SCALE = {"input_center": CENTER.tolist(), "input_spread": SPREAD.tolist()}
LINEAR = {"activation": "identity", "add_neuron": 0}
UNITS = np.random.default_rng(0).normal(size=(8, 3))
CASES = CENTER + SPREAD * UNITS


def strays(children, parent, cases=CASES):
    """How far each child's outputs are from the parent's."""
    return abs(mw.Networks.of(children)(cases) - mw.Networks.of([parent])(cases)).mean(axis=(1, 2))


@pytest.fixture
def file(tmp_path):
    mw.Search(3, 1, **LINEAR, **SCALE).ask()[0].save(tmp_path / "parent.json")
    return tmp_path / "parent.json"


@pytest.mark.parametrize("selection", ["blend", "elites"])
def test_children_stray_as_far_as_those_of_a_parent_without_a_scale(selection, file, tmp_path):
    plain, parent = mw.Search(3, 1, **LINEAR).ask()[0], mw.load(file)
    expected = strays(mw.Search(3, 1, start=plain, **LINEAR).ask(), plain, UNITS)
    search = mw.Search(3, 1, start=parent, selection=selection, **LINEAR)
    assert strays(search.ask(), parent) == pytest.approx(expected, abs=1e-3)
    for _ in range(2):
        outputs = search.ask()(CASES)[:, :, 0]
        search.tell(outputs[:, 0], outputs[:, 1])
    search.save(tmp_path / "search.npz")
    search = mw.Search.load(tmp_path / "search.npz")
    for heir in (search.best, search.ask()[5], *search.roster(2), search.elites.networks[0]):
        assert heir.metadata == {"input_scale": SCALE}


def test_a_run_starts_at_the_scale_of_its_file(file, tmp_path):
    parent, seen = mw.load(file), []

    def play(networks, seeds):
        seen.append(strays(networks, parent))
        return np.zeros((len(networks), len(seeds)))

    domain = mw.Domain(mw.Batched(play), 3, 1, defaults=LINEAR)
    mw.run(domain, start=file, generations=1, out=tmp_path / "run", threads=1, progress=False)
    assert 0.1 < np.median(seen[0]) < 1
    assert mw.load(tmp_path / "run/controllers/champion.json").metadata["input_scale"] == SCALE


@pytest.mark.parametrize("company", [0, 1])
def test_a_coevolution_mutates_at_the_scale_of_each_agent(company, file):
    parent, small = mw.load(file), mw.Mutation(weights=1, add_connection=0, add_neuron=0)
    agents = mw.Population([parent, *mw.Search(3, 1).ask()[:company]], small, 100, 20)
    mcc = mw.Coevolution(agents, mw.Population([0], lambda task, rng: task), lambda *pair: True)
    for _ in range(5):
        mcc.step()
        mcc.restore(mcc.state())
    heirs = [each for each in agents if each.metadata.get("input_scale") == SCALE]
    assert len(heirs) > 20
    assert 0 < np.median(strays(heirs, parent)) < 0.05
    rng = np.random.default_rng(0)
    assert np.median(strays([small(parent, rng) for _ in range(9)], parent)) < 0.05


def test_weights_over_the_limit_are_not_cut_down_and_do_not_grow():
    parent = mw.Network([(0, -2, -40, 3), (0, -1, 900, 3)], Layout(1, 1, False))
    small, rng = mw.Mutation(add_neuron=0), np.random.default_rng(0)
    bred = mw.Search(1, 1, start=parent, **LINEAR).ask()
    for children in (bred, [small(parent, rng) for _ in range(50)]):
        weights = np.array([child.genes["weight"] for child in children])
        assert np.median(weights, axis=0) == pytest.approx([-40, 900], abs=0.1)
        assert abs(weights).max(axis=0).tolist() == [40, 900]


def test_a_scale_that_is_not_one_is_refused():
    for scale in (5, {"input_center": []}, SCALE | {"input_spread": "abc"}):
        parent = grown(1, 3, 1)[0].described(input_scale=scale)
        with pytest.raises(mw.InputError, match="input_s"):
            mw.Search(3, 1, start=parent)
        with pytest.raises(mw.InputError, match="input_s"):
            mw.Mutation()(parent, np.random.default_rng(0))


@pytest.mark.parametrize("recurrent", [False, True])
def test_a_network_is_rewired_by_its_names(recurrent):
    names = {"inputs": ["x", "y", "wind"], "outputs": ["turn", "speed"], "input_scale": SCALE}
    old = grown(1, 3, 2, changes=30, recurrent=recurrent)[0].described(**names, domain="old")
    new = rewired(old, ["wind", "fuel", "x", "y"], ["speed", "turn"])
    for x, y, wind in UNITS:
        assert new([wind, 9, x, y])[::-1] == pytest.approx(old([x, y, wind]), abs=1e-4)
    scale = {"input_center": [1e5, 0, 0, 290], "input_spread": [2e3, 1, 0.001, 10]}
    assert new.metadata == {"input_scale": scale}
    assert rewired(old, 3, 2).key == old.key
    assert rewired(old.described(inputs=None), list("abc"), 2).key == old.key
    for inputs, outputs, message in [
        (["x", "y", "rain"], 2, "input 'wind' matches no"),
        (["x", "x", "y", "wind"], 2, "input 'x' matches no"),
        (3, ["turn", "brake"], "output 'speed' matches no"),
        (3, ["turn", "speed", "brake"], "2 outputs, and this run needs 3"),
        (4, 2, "3 inputs, and this run needs 4"),
    ]:
        with pytest.raises(mw.InputError, match=message):
            rewired(old, inputs, outputs)


@pytest.mark.parametrize("recurrent", [False, True])
def test_a_file_has_no_neuron_that_reaches_no_output(recurrent, tmp_path):
    live = [(0, 5, 1, 0), (5, 6, 2, 0), (6, -1, 3, 0)]
    dead = [(7, 6, 1, 0), (7, 8, 1, 0), (8, 0, 1, 0)] + [(8, 7, 1, 0)] * recurrent
    network = mw.Network(live + dead, Layout(1, 1, recurrent))
    network.save(path := tmp_path / "network.json")
    assert {node["id"] for node in json.loads(path.read_text())["nodes"]} == {-1, 0, 5, 6}
    assert mw.load(path).genes.tolist() == live
    assert mw.load(path).key == network.key
