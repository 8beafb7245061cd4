"""Inputs of any size. Weights are bred as if each input had been scaled to a size of about 1.

The scaling is folded into the weights and biases, so every network takes the inputs as they are.
Its metadata notes the scale, so that it is mutated to suit wherever it goes.
"""

from typing import Any

import numpy as np

from manyways.base.arrays import finite_array
from manyways.base.errors import InputError
from manyways.neat.networks import Networks

Scale = dict[str, Any]  # the settings "input_center" and "input_spread"
_USUAL = {"input_center": 0.0, "input_spread": 1.0}
MOST_SCALE = 1e9  # keeps folded weights finite


def folded(networks: Networks, scale: Scale) -> Networks:
    """Networks that give for `x` what these give for `(x - center) / spread`."""
    centers, spreads = scale_table(scale, networks.layout.inputs)
    return _composed(networks, 1 / spreads, -centers / spreads)._rescaled(scale)


def unfolded(networks: Networks, scale: Scale) -> Networks:
    """The reverse of `folded`, but for rounding."""
    centers, spreads = scale_table(scale, networks.layout.inputs)
    return _composed(networks, spreads, centers)._rescaled(None)


def scale_table(scale: Scale, inputs: int) -> np.ndarray:
    """(2, inputs): the centers and the spreads. An empty list stands for the usual ones."""
    if not isinstance(scale, dict) or scale.keys() != _USUAL.keys():
        raise InputError(f"input_scale must hold input_center and input_spread, not {scale!r:.60}")
    table = np.empty((2, inputs))
    for row, (name, usual) in zip(table, _USUAL.items(), strict=True):
        values = finite_array(scale[name], name).ravel()
        if len(values) not in (0, inputs):
            raise InputError(
                f"{name} must have a number for each of the {inputs} inputs, not {len(values)}"
            )
        row[:] = values if len(values) else usual
    if abs(table).max() > MOST_SCALE or table[1].min() < 1 / MOST_SCALE:
        raise InputError(
            f"input_center must lie within {MOST_SCALE:g} of 0, and input_spread from"
            f" {1 / MOST_SCALE:g} to {MOST_SCALE:g}"
        )
    return table


def _composed(networks: Networks, gain: np.ndarray, shift: np.ndarray) -> Networks:
    """Networks that give for `x` what these give for `gain * x + shift`."""
    genes, starts, layout = networks.genes.copy(), networks.starts, networks.layout
    is_first = np.diff(genes["target"], prepend=-1) != 0
    is_first[starts[:-1][starts[:-1] < len(genes)]] = True
    firsts = np.flatnonzero(is_first)  # of each neuron's genes, where its bias would be

    # Sources count up from the bias, and neurons share the last place.
    place = np.minimum(genes["source"], 0) - layout.bias
    offsets = np.bincount(is_first.cumsum() - 1, genes["weight"] * np.pad(shift, 1)[place])
    genes["weight"] *= np.pad(gain, 1, constant_values=1)[place]

    biased = place[firsts] == 0
    genes["weight"][firsts[biased]] += offsets[biased]
    lacking = ~biased & (offsets != 0)
    if lacking.any():
        biases = genes[firsts[lacking]]
        biases["source"], biases["weight"] = layout.bias, offsets[lacking]
        genes = np.insert(genes, firsts[lacking], biases)
        starts = starts + firsts[lacking].searchsorted(starts)
    return networks._offspring(genes, starts, np.arange(len(networks)))
