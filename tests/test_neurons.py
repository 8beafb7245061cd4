"""Every activation: its values, its files, its evolution, and its company in the lanes."""

import json
import re
import runpy
import sys

import numpy as np
import pytest
from conftest import ROOT
from numba import njit
from reference import FUNCTIONS, PlainNetwork, grown

import manyways as mw
from manyways import asteroids, maze
from manyways.base.hints import NEAT_PYTHON
from manyways.neat.activations import ACTIVATIONS, SIGNED
from manyways.neat.genes import Layout

SUMS = np.float32(
    [0, *np.linspace(-13, 13, 521), *np.outer([-1, 1], np.geomspace(1e-9, 1e9, 73)).flat]
)


def neuron(name, response=1.0):
    """As neat-python would export it."""
    functions = {"activation": {"name": name}, "aggregation": {"name": "sum"}}
    return mw.Network.from_json(
        {
            "format_version": "1.0",
            "network_type": "feedforward",
            "topology": {"num_inputs": 1, "num_outputs": 1, "input_keys": [-1], "output_keys": [0]},
            "nodes": [{"id": 0, "bias": 0.0, "response": response, **functions}],
            "connections": [{"from": -1, "to": 0, "weight": 1.0}],
        }
    )


def mixed(network, rng, names=ACTIVATIONS):
    """With an activation drawn for each neuron."""
    genes = network.genes.copy()
    nodes, node_of = np.unique(genes["target"], return_inverse=True)
    genes["activation"] = rng.choice([ACTIVATIONS.index(n) for n in names], len(nodes))[node_of]
    return network.changed(genes)


def close(expected):
    return pytest.approx(np.array(expected, float), abs=1e-5, rel=1e-5)


@pytest.mark.parametrize("name", ACTIVATIONS)
def test_a_neuron_follows_its_formula_alone_and_in_lanes(name):
    network = neuron(name)
    alone = np.concatenate([network([z]) for z in SUMS])
    assert alone == close([FUNCTIONS[name](z) for z in SUMS.tolist()])
    assert alone.tobytes() == mw.Networks.of([network])(SUMS[:, None]).tobytes()


@pytest.mark.parametrize("name", ACTIVATIONS)
def test_a_neuron_stays_finite(name):
    extremes = [[sign * size] for sign in (-1, 1) for size in (0, 1e-45, 1e-38, 1e19, 3e38)]
    values = mw.Networks.of([neuron(name), neuron(name, 9e29)])(extremes)
    assert (abs(values) <= np.float32(1e30)).all()


def test_neat_python_agrees():
    neat = pytest.importorskip("neat")
    export = pytest.importorskip("neat.export").export_network_json
    theirs = neat.activations.ActivationFunctionSet().functions
    assert set(theirs) == set(ACTIVATIONS)
    add = neat.aggregations.sum_aggregation
    for name, function in theirs.items():
        assert mw.Networks.of([neuron(name)])(SUMS[:, None]).ravel() == close(
            [function(z) for z in SUMS.tolist()]
        )
        nodes = [
            (1, function, add, 0.3, 0.9, [(-1, 0.7), (-2, -0.4)]),
            (0, function, add, -0.2, 1.1, [(1, 0.5), (-2, 0.6)]),
        ]
        for kind in (neat.nn.FeedForwardNetwork, neat.nn.RecurrentNetwork):
            peer = kind([-1, -2], [0], nodes)
            ours = mw.Network.from_json(json.loads(export(peer)))
            for case in np.random.default_rng(0).uniform(-1, 1, (50, 2)).tolist():
                assert ours(case) == pytest.approx(peer.activate(case), abs=1e-4, rel=1e-4), name


def test_the_hints_know_every_key_of_neat_pythons_genes():
    genes = pytest.importorskip("neat.genes")
    kinds = genes.DefaultNodeGene, genes.DefaultConnectionGene
    assert {key.name for kind in kinds for key in kind.get_config_params()} < NEAT_PYTHON.keys()


@pytest.mark.parametrize("recurrent", [False, True])
def test_mixed_networks_agree_with_a_plain_one(recurrent):
    rng = np.random.default_rng(0)
    gentle = [name for name in ACTIVATIONS if name not in ("inv", "log", "exp", "cube", "square")]
    for network in grown(20, 3, 2, changes=12, recurrent=recurrent):
        network = mixed(network, rng, gentle)
        plain = PlainNetwork(network)
        for case in rng.uniform(-1, 1, (3, 3)):
            assert network(case) == pytest.approx(plain(case), abs=1e-4, rel=1e-4)


def test_a_mixed_network_comes_back_from_its_file(tmp_path):
    rng = np.random.default_rng(0)
    for network in grown(20, 3, 2, recurrent=True):
        network = mixed(network, rng)
        network.save(tmp_path / "net.json")
        assert mw.load(tmp_path / "net.json").key == network.key


def test_activations_in_other_lanes_change_nothing():
    rng = np.random.default_rng(0)

    def company(inputs, outputs):
        networks = grown(36, inputs, outputs, recurrent=True, changes=10)
        kinds = [[name] for name in ACTIVATIONS] + [ACTIVATIONS] * 18
        return [mixed(network, rng, names) for network, names in zip(networks, kinds, strict=True)]

    course, agents, pilots = maze.random_maze(rng), company(10, 2), company(12, 4)
    ends = maze.explore(agents, course)[1]
    assert np.isfinite(ends).all()
    assert np.array_equal(ends, [maze.explore([agent], course)[1][0] for agent in agents])
    steps = asteroids.play(pilots, [0]).steps
    assert np.array_equal(steps, [asteroids.play([pilot], [0]).steps[0] for pilot in pilots])


@pytest.mark.parametrize("name", ACTIVATIONS)
def test_each_activation_evolves(name):
    cases = np.linspace(0.2, 1, 20)[:, None]
    wanted = [FUNCTIONS[name](0.6 * x + 0.1) for x in cases.ravel()]
    search, errors = mw.Search(1, 1, activation=name), []
    for _ in range(30):
        networks = search.ask()
        errors.append(abs(networks(cases)[..., 0] - wanted).clip(0, 1).mean(axis=1, dtype=float))
        search.tell(-errors[-1])
    assert errors[-1].min() < min(errors[0].min(), 0.1)
    assert set(networks.genes["activation"]) == {ACTIVATIONS.index(name)}


@pytest.mark.parametrize("activations", [(-1, -1), (18, 18), (2**31 - 1,) * 2, (0, 1)])
def test_stored_genes_need_one_known_activation_for_each_neuron(activations):
    genes = grown(1, 1, 1, changes=0)[0].genes.copy()
    genes["activation"] = activations
    with pytest.raises(mw.InputError):
        mw.Network.from_state({"genes": genes, "layout": [1, 1, False]})
    with pytest.raises(mw.InputError):
        mw.Network(genes, Layout(1, 1, False))


def test_update_refuses_values_that_it_would_overrun():
    network, update = grown(1, 3, 2)[0], mw.update
    program, values = network.program, network.new_values()
    for call in (update, njit(lambda program, values: update(program, values))):
        for wrong, cause in [
            (values[:-1], "too short"),
            (values.astype(float), "float32"),
            (values.reshape(-1, 1), "float32"),
            (np.frombuffer(values.tobytes(), np.float32), "readonly"),
        ]:
            with pytest.raises(mw.InputError, match=cause):
                call(program, wrong)
        with pytest.raises(mw.InputError, match="program must"):
            call(values, program)
        call(program, values)
        assert values[[3, 5]].tolist() == network([0, 0, 0]).tolist()


def test_the_manual_lists_every_activation():
    rows = re.findall(
        r"^\| `(\w+)` \|.*\| (yes|no) \|$", (ROOT / "docs/formats.md").read_text(), re.M
    )
    assert rows == [(name, "yes" if i in SIGNED else "no") for i, name in enumerate(ACTIVATIONS)]


def test_the_port_runs_the_activations_that_it_lists(tmp_path, monkeypatch, capsys):
    port = ROOT / "examples/port.py"
    names = re.findall(r'"(\w+)": lambda', port.read_text())
    monkeypatch.setattr(sys, "argv", [port, tmp_path / "net.json"])
    for name in names:
        grown(1, 3, 2, recurrent=True, activation=name)[0].save(tmp_path / "net.json")
        runpy.run_path(str(port))
    assert capsys.readouterr().out.count("matches") == len(names) > 0
