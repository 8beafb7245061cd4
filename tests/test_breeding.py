"""The shape, functions and scale of first networks, and what breeding keeps of them."""

import numpy as np
import pytest
from reference import grown

import manyways as mw
from manyways.neat.activations import ACTIVATIONS
from manyways.neat.breeding import CLONE
from manyways.neat.scaling import folded, unfolded

CENTER, SPREAD = (300.0, 0.0, -0.5), (20.0, 1e-3, 1.0)
SCALE = {"input_center": CENTER, "input_spread": SPREAD}
UNIT = np.random.default_rng(0).normal(size=(20, 3))
RAW = CENTER + UNIT * SPREAD


def functions(networks):
    """The names of the outputs' activations, and of the hidden neurons'."""
    genes = mw.Networks.of(networks).genes
    is_output = genes["target"] < networks[0].outputs
    return [
        {ACTIVATIONS[each] for each in genes["activation"][part]}
        for part in (is_output, ~is_output)
    ]


def evolved(search, generations=12):
    rng = np.random.default_rng(1)
    for _ in range(generations):
        search.tell(rng.random(len(search.ask())))
    return search.ask()


def assert_sound(networks):
    """A new Network checks order, cycles, and that a neuron's genes agree on its activation."""
    for network in networks:
        assert mw.Network(network.genes, network.layout).key == network.key


def test_first_networks_have_a_hidden_layer_beside_the_direct_connections():
    network = mw.Search(3, 2, hidden=4, activation="relu", output_activation="identity").ask()[0]
    assert (network.hidden, network.connections) == (4, 4 * 6 + 4 * 2)
    weights = np.zeros((6, 10))
    weights[network.genes["target"], network.genes["source"] + 4] = network.genes["weight"]
    inputs = np.append(1, UNIT[0])
    hidden = np.maximum(weights[2:, :4] @ inputs, 0)
    expected = weights[:2, :4] @ inputs + weights[:2, 6:] @ hidden
    assert network(UNIT[0]) == pytest.approx(expected, abs=1e-4)


@pytest.mark.parametrize("recurrent", [False, True])
@pytest.mark.parametrize(
    ("settings", "hidden"),
    [
        ({"activation": "relu"}, {"relu"}),
        ({"mixed_activations": ["sin", "gauss"]}, {"sin", "gauss"}),
        ({"mixed_activations": ["sin", "gauss", "abs"], "hidden": 2}, {"sin", "gauss", "abs"}),
    ],
)
def test_outputs_keep_their_function_and_hidden_neurons_get_theirs(settings, hidden, recurrent):
    rates = {"add_neuron": 0.5, "delete_connection": 0.2, "change_activation": 0.5}
    search = mw.Search(3, 2, output_activation="tanh", recurrent=recurrent, **settings | rates)
    networks = evolved(search)
    mutation, rng = mw.Mutation(add_neuron=0.5, delete_connection=0.1), np.random.default_rng(0)
    children = networks.take(networks.sizes()[1] > 0)
    for _ in range(15):
        children = mutation.children(children, range(len(children)), rng)
    assert children.sizes()[1].mean() > networks.sizes()[1].mean() + 2
    for each in (networks, children):
        assert functions(each) == [{"tanh"}, hidden]
        assert_sound(each)


@pytest.mark.parametrize(("chance", "expected"), [(0, {"sigmoid"}), (1, {"sin", "abs"})])
def test_a_hidden_neuron_draws_its_function_again(chance, expected):
    start = mw.Search(3, 2, hidden=1).ask()[0]
    mixed = {"mixed_activations": ["sin", "abs"], "change_activation": chance, "add_neuron": 0}
    assert functions(mw.Search(3, 2, start=start, **mixed).ask()[1:]) == [{"sigmoid"}, expected]


@pytest.mark.parametrize("inputs", [2, 30, 500])
def test_first_outputs_do_not_saturate_at_any_number_of_inputs(inputs):
    cases = np.random.default_rng(0).normal(size=(50, inputs))

    def saturated(**settings):
        return (abs(mw.Search(inputs, 2, **settings).ask()(cases) - 0.5) > 0.49).mean()

    assert saturated() > 0.6
    assert saturated(first_spread=0.3) < 0.02
    sums = mw.Search(inputs, 2, first_spread=0.3, activation="identity").ask()(cases)
    assert sums.std() == pytest.approx(0.3, rel=0.1)


@pytest.mark.parametrize("recurrent", [False, True])
def test_folding_a_scale_equals_scaling_the_inputs(recurrent):
    mutation, rng = mw.Mutation(add_neuron=0.5, delete_connection=0.3), np.random.default_rng(0)
    networks = mw.Networks.of(grown(20, 3, 2, 3, recurrent=recurrent))
    for _ in range(5):  # these neurons have no bias, and some others lose theirs
        networks = mutation.children(networks, range(20), rng)
    raw = folded(networks, SCALE)
    assert len(raw.genes) > len(networks.genes)
    assert_sound(raw)
    assert raw(RAW[:4]) == pytest.approx(networks(UNIT[:4]), abs=5e-3)
    assert unfolded(raw, SCALE)(UNIT[:4]) == pytest.approx(networks(UNIT[:4]), abs=5e-3)


def test_a_search_on_raw_inputs_breeds_as_one_on_scaled_inputs_would(tmp_path):
    settings = {"hidden": 2, "add_neuron": 0.3, "weight_coefficient": 0, "population": 30}
    search = mw.Search(3, 2, **settings | SCALE)
    plain, raw = evolved(mw.Search(3, 2, **settings), 5), evolved(search, 5)
    assert raw(RAW) == pytest.approx(plain(UNIT), abs=5e-3)
    clones = search.settings.breed(raw, np.array([[3, CLONE], [3, 3]]), np.random.default_rng(0))
    assert clones[0].key == raw[3].key != clones[1].key
    search.save(tmp_path / "search.npz")
    loaded = mw.Search.load(tmp_path / "search.npz")
    assert evolved(loaded, 2).genes.tobytes() == evolved(search, 2).genes.tobytes()


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"input_center": [1, 2]}, "each of the 300 inputs, not 2"),
        ({"input_spread": [0] * 300}, "input_spread from"),
        ({"mixed_activations": ["sin", "swish"]}, "swish"),
        ({"hidden": 1000}, "over the limits"),
    ],
)
def test_bad_settings_are_refused(settings, message):
    with pytest.raises(mw.InputError, match=message):
        mw.Search(300, 2, **settings)
