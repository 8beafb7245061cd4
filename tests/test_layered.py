"""Networks from other optimizers' weight vectors."""

from itertools import pairwise

import numpy as np
import pytest
import reference

import manyways as mw


@pytest.mark.parametrize("layers", [(1, 1), (10, 2), (10, 8, 2), (3, 5, 1, 4, 2)])
def test_they_compute_what_matrices_do_and_are_ordinary_networks(layers, tmp_path):
    rng, count = np.random.default_rng(0), sum((a + 1) * b for a, b in pairwise(layers))
    matrix, cases = rng.normal(size=(7, count)), rng.normal(size=(4, layers[0]))
    matrix[0] = 0
    networks = mw.Networks.from_weights(matrix, layers, "relu", output_activation="identity")
    for row, outputs in zip(matrix, networks(cases), strict=True):
        values = cases
        for before, after in pairwise(layers):
            weights, biases, row = np.split(row, [before * after, (before + 1) * after])
            total = values @ weights.reshape(after, before).T + biases
            values = np.maximum(total, 0)
        assert outputs == pytest.approx(total, abs=1e-4)
    repacked = mw.Networks(networks.genes, networks.starts, networks.layout).packed
    assert all(map(np.array_equal, networks.packed, repacked))
    networks[3].save(tmp_path / "network.json")
    assert np.array_equal(mw.load(tmp_path / "network.json")(cases[0]), networks(cases)[3, 0])
    for child in mw.Search(layers[0], layers[-1], start=networks, add_neuron=1).ask()[:30]:
        reference.check_genome(child)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ((np.ones((2, 5)), (2, 2)), r"shape \(networks, 6\)"),
        ((np.ones(6), (2, 2)), r"shape \(networks, 6\)"),
        ((np.ones((0, 6)), (2, 2)), r"shape \(networks, 6\)"),
        (([[1, 1e99]], (1, 1)), r"matrix\[0, 1\]"),
        (([[1, 1]], 2), "layers must list"),
        (([[1, 1]], (1, 0, 1)), "each of layers"),
        (([[1, 1]], (1, 5000, 1)), "over the limits"),
        (([[1, 1]], (1, 1), "tanh", "tanh", -1), "memory"),
        (([[1, 1]], (1, 1), "tanh", "tanh", 2), r"memory of 2, matrix .* \(networks, 12\)"),
        (([[1, 1]], (1, 999, 1), "tanh", "tanh", 2), "over the limits"),
        (([[1, 1]], (1, 1), "swish"), "activation must be one of"),
    ],
)
def test_bad_weights_and_layers_are_refused(arguments, message):
    with pytest.raises(mw.InputError, match=message):
        mw.Networks.from_weights(*arguments)


SHAPES = [((1, 1), 1), ((3, 2), 3), ((3, 2, 2), 2), ((10, 8, 2), 4), ((3, 5, 1, 4, 2), 2)]


@pytest.mark.parametrize(("layers", "memory"), SHAPES)
def test_memory_is_further_outputs_that_come_back_as_inputs(layers, memory):
    rng, outputs = np.random.default_rng(0), layers[-1]
    wider = (layers[0] + memory, *layers[1:-1], outputs + memory)
    matrix = rng.normal(size=(5, sum((a + 1) * b for a, b in pairwise(wider)))) / 2
    cases = rng.normal(size=(8, layers[0]))
    networks = mw.Networks.from_weights(matrix, layers, "relu", "identity", memory)
    plain = mw.Networks.from_weights(matrix, wider, "relu", "identity")
    for network, given in zip(plain, networks(cases), strict=True):
        cells = np.zeros(memory)
        for case, row in zip(cases, given, strict=True):
            sums = network([*case, *cells])
            cells = np.clip(sums[outputs:] + 0.7 * cells, -1, 1)
            assert row == pytest.approx(sums[:outputs], abs=1e-4)
    repacked = mw.Networks(networks.genes, networks.starts, networks.layout).packed
    assert all(map(np.array_equal, networks.packed, repacked))
    assert networks[0].recurrent is True and "sequential" in repr(networks[0])
