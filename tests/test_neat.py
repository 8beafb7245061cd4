import json
import pickle

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from reference import PlainNetwork, check_genome, grown

import manyways as mw
from manyways.neat.activations import ACTIVATIONS
from manyways.neat.breeding import CLONE, Breeding
from manyways.neat.genes import GENE, MAX_HIDDEN, Layout

seeds = st.integers(0, 2**32)


def built(links, inputs=2, outputs=1, recurrent=False, activation=0):
    genes = np.array(sorted((*link, activation) for link in links), GENE)
    return mw.Network(genes, Layout(inputs, outputs, recurrent))


@given(seeds, st.booleans(), st.sampled_from(["sigmoid", "tanh", "relu", "identity", "clamped"]))
def test_every_way_of_calling_agrees_with_a_plain_network(seed, recurrent, activation):
    networks = grown(5, 3, 2, seed, recurrent=recurrent, activation=activation)
    cases = np.random.default_rng(seed).uniform(-1, 1, (4, 3))
    together = mw.Networks.of(networks)
    stepped = np.stack([together.step([case] * 5) for case in cases], axis=1)
    assert np.array_equal(stepped, together(cases))
    for network, outputs in zip(networks, stepped, strict=True):
        check_genome(network)
        plain = PlainNetwork(network)
        assert np.array_equal([network(case) for case in cases], outputs)
        assert outputs == pytest.approx(
            np.array([plain(case) for case in cases]), abs=2e-4, rel=1e-4
        )


def test_a_recurrent_link_carries_the_last_steps_value():
    network = built(
        [(0, 600, 1), (600, -1, 1), (600, 600, 0.5)], inputs=1, recurrent=True, activation=3
    )
    assert [network([x])[0] for x in (1, 0, 0, 0)] == [0, 1, 0.5, 0.25]
    network.reset()
    assert network([0])[0] == 0
    assert mw.Networks.of([network]).probe([[1], [2]], updates=3).ravel().tolist() == [1.5, 3]


def test_reset_can_clear_some_networks():
    networks = mw.Networks.of(
        [built([(0, -1, 1), (0, 0, 1)], inputs=1, recurrent=True, activation=3)] * 2
    )
    networks.step([[1], [1]])
    networks.reset([True, False])
    assert networks.step([[1], [1]]).ravel().tolist() == [1, 2]


def test_an_output_may_feed_another():
    network = built([(0, 1, 2), (1, -1, 3)], inputs=1, outputs=2, activation=3)
    assert network([1]).tolist() == [6, 3]


def test_values_stay_finite():
    network = built([(0, -1, 1e30), (0, 0, -1e30)], inputs=1, recurrent=True, activation=3)
    assert all(np.isfinite(network([1e30])).all() for _ in range(5))


def test_nodes_that_reach_no_output_cost_no_time():
    links = [(0, -2, 0.5), (0, -1, 2)]
    idle = [(600 + n, 599 + n if n else -1, 1) for n in range(50)]
    assert built(links + idle).hidden == 50
    assert np.array_equal(built(links + idle).program, built(links).program)


def test_mutation_makes_one_change_by_roulette():
    rng, mutate = np.random.default_rng(0), mw.Mutation(delete_connection=0.05)
    parent = mw.Mutation(weights=0, add_connection=0, delete_connection=0)(
        grown(1, 10, 2, changes=0)[0], rng
    )
    children = [mutate(parent, rng) for _ in range(6000)]
    growth = np.array(
        [(child.connections - parent.connections, child.hidden - 1) for child in children]
    )
    shares = [np.mean((growth == kind).all(axis=1)) for kind in [(0, 0), (1, 0), (1, 1), (-1, 0)]]
    assert shares == pytest.approx(np.array([0.7, 0.1, 0.01, 0.05]) / 0.86, abs=0.015)
    changes = np.array(
        [
            c.genes["weight"] - parent.genes["weight"]
            for c in children
            if c.connections == parent.connections
        ]
    )
    assert np.bincount(np.count_nonzero(changes, axis=1), minlength=4) / len(
        changes
    ) == pytest.approx([0, 0.59, 0.3, 0.11], abs=0.03)
    assert np.mean(np.abs(changes).max(axis=1) > 0.06) == pytest.approx(0.043, abs=0.012)
    assert np.std(changes[(changes != 0) & (np.abs(changes) < 0.06)]) == pytest.approx(
        0.01, rel=0.1
    )
    assert max(np.abs(child.genes["weight"]).max() for child in children) <= 5


def test_a_new_neuron_replaces_a_connection_with_the_same_marking_in_any_lineage():
    split = mw.Mutation(weights=0, add_connection=0, delete_connection=0)
    one, other = (
        split(built([(0, -1, weight)]), np.random.default_rng(int(weight))) for weight in (2.0, 3.0)
    )
    node = one.genes[1]["target"]
    assert one.genes.tolist() == [(0, node, 5, 0), (node, -1, 2, 0)]
    assert other.genes[1]["target"] == node


def test_an_operator_that_cannot_apply_is_drawn_again():
    full, rng = grown(1, 3, 1, changes=0)[0], np.random.default_rng(0)
    mutate = mw.Mutation(weights=0.001, add_connection=1, add_neuron=0, delete_connection=0)
    assert all(0 < mw.weight_distance(full, mutate(full, rng)) < 20 for _ in range(20))


def test_growth_stops_at_the_limit():
    network, rng = built([(0, -1, 1)]), np.random.default_rng(0)
    split = mw.Mutation(weights=0, add_connection=0, delete_connection=0)
    for _ in range(MAX_HIDDEN + 5):
        network = split(network, rng)
    check_genome(network)
    assert network.hidden == MAX_HIDDEN
    assert network([0, 1]) == pytest.approx(1)


def test_crossover_keeps_the_fitter_structure_and_mixes_shared_weights():
    fitter = built([(0, -3, 1), (0, -2, 1), (0, 600, 1), (600, -1, 1)])
    mate = built([(0, -3, 2), (0, -2, 2), (0, -1, 2)])
    quiet = Breeding(add_connection=0, add_neuron=0, weight_mutation=0)
    children = quiet.breed(
        mw.Networks.of([fitter, mate]),
        np.array([[0, 1]] * 50 + [[1, CLONE]]),
        np.random.default_rng(0),
    )
    assert {tuple(child.genes["weight"]) for child in children[:50]} == {
        (a, b, 1, 1) for a in (1, 2) for b in (1, 2)
    }
    assert children[-1].genes.tolist() == mate.genes.tolist()


def test_distances():
    one = built([(0, -3, 1), (0, -2, 3), (0, 600, 2), (600, -1, 1)])
    other = built([(0, -3, 2), (0, -2, 0), (0, -1, 4)])
    assert mw.weight_distance(one, other) == pytest.approx(np.sqrt(1 + 9 + 16 + 4 + 1))
    assert mw.compatibility_distance(one, other) == pytest.approx(3 + 0.4 * 2)
    assert mw.compatibility_distance(one, one) == mw.weight_distance(one, one) == 0


@given(seeds, st.booleans(), st.sampled_from(ACTIVATIONS))
def test_a_file_gives_back_the_same_program(tmp_path_factory, seed, recurrent, activation):
    network = grown(1, 3, 2, seed, recurrent=recurrent, activation=activation)[0].described(
        note="é <b>"
    )
    path = tmp_path_factory.mktemp("file") / "new folder" / "network.json"
    network.save(path)
    for copy in (mw.load(path), pickle.loads(pickle.dumps(network))):
        assert (copy.key, copy.metadata["note"]) == (network.key, "é <b>")
    trace, loaded = mw.load(path).metadata["trace"], mw.load(path)
    assert [loaded(row).tolist() for row in trace["inputs"]] == trace["outputs"]


def saved(tmp_path):
    built([(0, -3, 1), (0, 600, 1), (600, -1, 1)]).save(tmp_path / "net.json")
    return (tmp_path / "net.json").read_text()


def test_a_file_as_people_save_it(tmp_path):
    text = saved(tmp_path)
    key = mw.load(tmp_path / "net.json").key
    for variant in (
        "\ufeff" + text.replace("\n", "\r\n"),
        text.replace("sigmoid", "Sigmoid"),
        json.dumps(json.loads(text), indent=4),
    ):
        (tmp_path / "net.json").write_bytes(variant.encode())
        assert mw.load(tmp_path / "net.json").key == key


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ('"sigmoid"', '"swish"', "activation 'swish'; supported: sigmoid, tanh"),
        ('"sum"', '"product"', "aggregation 'product'"),
        ('"custom":false', '"custom":true', "custom"),
        ('"1.0"', '"2.0"', "upgrade"),
        ('"feedforward"', '"ctrnn"', "'ctrnn' is not supported"),
        ('"from":-2,"to":600', '"from":0,"to":600', "cycle"),
        ('"from":-2,"to":600', '"from":600,"to":0', "repeats"),
        ('"from":-2', '"from":-3', r"connections\[1\]"),
        ('"weight":1.0', '"weight":NaN', r"connections\[0\].weight should be a finite"),
        ('"weight":1.0', '"weight":1e99', "limit"),
        ('"num_inputs":2', '"num_inputs":1000000000', "num_inputs"),
        ('"id":600', '"id":0', "same id"),
        ('"topology"', '"shape"', "topology is missing"),
        ("]", "", "not valid JSON"),
    ],
)
def test_a_bad_file_names_the_cause(old, new, message, tmp_path):
    text = saved(tmp_path)
    assert old in text
    (tmp_path / "net.json").write_text(text.replace(old, new))
    with pytest.raises(mw.InputError, match=rf"net\.json: .*{message}"):
        mw.load(tmp_path / "net.json")


def test_a_bad_shape_or_index_raises_before_a_kernel():
    networks = mw.Search(2, 1, population=3).ask()
    for call in [
        lambda: networks[0]([1]),
        lambda: networks[0]([1, 2, 3]),
        lambda: networks[0](np.zeros((2, 2))),
        lambda: networks[0]([1, None]),
        lambda: networks[0]([1, float("nan")]),
        lambda: networks[0]([1, 1e300]),
        lambda: networks([1, 2]),
        lambda: networks([[1, 2], [3]]),
        lambda: networks([[1, 1e300]]),
        lambda: networks.step([[1, 2]] * 2),
        lambda: networks.probe([[1, 2]], updates=0),
        lambda: mw.Networks.of([networks[0], built([], inputs=3)]),
    ]:
        with pytest.raises(mw.InputError):
            call()
    with pytest.raises(IndexError):
        networks[3]


def test_drawing_needs_no_display_and_shows_in_a_notebook(tmp_path):
    network = grown(1, 3, 2, 5, recurrent=True)[0].described(inputs=["a", "$b$ <x>", "c"])
    assert "<svg" in network._repr_svg_()
    assert "<x>" not in network._repr_svg_()
    network.draw().save(tmp_path / "network.png")
    assert (tmp_path / "network.png").read_bytes().startswith(b"\x89PNG")
