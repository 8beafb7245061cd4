"""The networks of one topology, as points in a space in which every direction matters alike."""

import numpy as np

from manyways.neat.activations import SIGMOID, SLOPE, TANH
from manyways.neat.network import Network
from manyways.neat.networks import Networks
from manyways.neat.scaling import Scale, scale_table
from manyways.neat.topology import Topology

_BIAS, _SELF = 0.5, 0.1  # what a unit adds to a bias, and to a neuron's link from itself


class WeightSpace:
    """The point 0 is the `origin`. A standard normal one moves each neuron's sum by about 1.

    That holds for inputs that lie as their `scale` says, and for the usual slope of 1 in place of
    NEAT's. The scale is folded into the weights.
    """

    def __init__(self, origin: Network, scale: Scale | None) -> None:
        self.origin, self.scale, self.size = origin, scale, len(origin.genes)
        genes, layout = origin.genes, origin.layout
        _, firsts, neuron, counts = np.unique(
            genes["target"], return_index=True, return_inverse=True, return_counts=True
        )
        is_bias = genes["source"] == layout.bias
        gains = 1 / np.sqrt(np.maximum(counts - is_bias[firsts], 1))[neuron]
        gains[is_bias], gains[genes["source"] == genes["target"]] = _BIAS, _SELF
        gains[np.isin(genes["activation"], (SIGMOID, TANH))] /= SLOPE / 2
        centers = np.zeros(self.size)
        if scale:
            reads = (genes["source"] < 0) & ~is_bias
            center, spread = scale_table(scale, layout.inputs)[:, genes["source"][reads]]
            gains[reads] /= spread
            centers[reads] = center * is_bias[firsts][neuron][reads]
        self._gains, self._centers = gains.astype(np.float32), centers.astype(np.float32)
        self._firsts, self._topology = firsts, Topology(genes, layout, np.arange(self.size))

    def networks(self, points: np.ndarray) -> Networks:
        """One for each row of (networks, size)."""
        weights = points * self._gains
        if self._centers.any():  # a neuron's first gene is its bias
            weights[:, self._firsts] -= np.add.reduceat(weights * self._centers, self._firsts, 1)
        weights += self.origin.genes["weight"]
        return Networks._of_topology(self._topology, weights, self.scale)
