"""The mutation that MCC uses: exactly one small change a child, chosen by roulette."""

import numpy as np
from numpy.typing import ArrayLike

from manyways.base.errors import InputError
from manyways.base.frozen import read_only
from manyways.base.settings import Settings, setting
from manyways.lanes.jit import inlined, kernel
from manyways.lanes.random_streams import below, between, chance, normal, roulette
from manyways.neat.breeding import room_for_children
from manyways.neat.genes import Layout
from manyways.neat.network import SCALE, Network, inherited
from manyways.neat.networks import Networks
from manyways.neat.ragged_arrays import Parts
from manyways.neat.scaling import folded, unfolded
from manyways.neat.structural_mutations import (
    add_connection,
    add_neuron,
    copy_genes,
    delete_connection,
    within_limit,
)

_WEIGHTS, _CONNECTION, _NEURON, _DELETION = range(4)
# Noise on 1, 2 or 3 connections, then new weights on 1, 2 or 3.
_WEIGHT_CHANGES = np.array([0.5985, 0.2985, 0.0985, 0.015, 0.015, 0.015])


class Mutation(Settings):
    """MCC's mutation of a network: one change of its weights or its structure."""

    weights: float = setting(0.7, "Roulette weight of changing 1 to 3 weights.", 0, 1)
    add_connection: float = setting(0.1, "Roulette weight of adding a connection.", 0, 1)
    add_neuron: float = setting(0.01, "Roulette weight of adding a neuron.", 0, 1)
    delete_connection: float = setting(0.0001, "Roulette weight of deleting a connection.", 0, 1)
    weight_sigma: float = setting(0.01, "Deviation of the noise on a weight.", 0, 1000)
    weight_limit: float = setting(5.0, "Weights stay within plus or minus this.", 0.001, 1000)

    def check(self) -> None:
        if not self.weights + self.add_connection + self.add_neuron + self.delete_connection:
            raise InputError("weights and the three other roulette weights are all 0")

    def __call__(self, network: Network, rng: np.random.Generator) -> Network:
        """A child of the network. One that was bred with scaled inputs is mutated to suit."""
        if network.metadata.get(SCALE):
            return Mutation.children(self, Networks.of([network]), [0], rng)[0]
        starts = read_only(np.array([0, len(network.genes)]))
        genes, _ = self._mutated(network.genes, starts, np.zeros(1, np.int64), network.layout, rng)
        return Network._of_sound(read_only(genes), network.layout, inherited(network))

    def children(
        self, networks: Networks, parents: ArrayLike, rng: np.random.Generator
    ) -> Networks:
        """A child of the network at each index: the same as one call after another, but faster."""
        parents = np.arange(len(networks))[np.asarray(parents)]
        if scale := networks._scale:
            plain = unfolded(networks.take(parents), scale)
            return folded(Mutation.children(self, plain, np.arange(len(plain)), rng), scale)
        if networks._has_metadata() and any(each.metadata.get(SCALE) for each in networks):
            return Networks.of(Mutation.__call__(self, networks[at], rng) for at in parents)
        genomes = self._mutated(networks.genes, networks.starts, parents, networks.layout, rng)
        return networks._offspring(*genomes, parents)

    def _mutated(
        self,
        genes: np.ndarray,
        starts: np.ndarray,
        parents: np.ndarray,
        layout: Layout,
        rng: np.random.Generator,
    ) -> Parts:
        odds = np.array(
            [self.weights, self.add_connection, self.add_neuron, self.delete_connection]
        )
        streams = rng.bit_generator.random_raw(len(parents))
        return _mutate_all(
            genes, starts, parents, layout, odds, self.weight_sigma, self.weight_limit, streams
        )


@kernel
def _mutate_all(
    genes: np.ndarray,
    starts: np.ndarray,
    parents: np.ndarray,
    layout: Layout,
    odds: np.ndarray,
    sigma: float,
    limit: float,
    streams: np.ndarray,
) -> Parts:
    children, child_starts, scratch = room_for_children(genes, starts, parents)
    left = np.empty(len(odds))
    for index, parent in enumerate(parents):
        for operator in range(len(odds)):
            left[operator] = odds[operator]
        child, stream = children[child_starts[index] :], streams[index:]
        count = copy_genes(genes[starts[parent] : starts[parent + 1]], child)
        count = _mutate(child, count, layout, left, sigma, limit, stream, scratch)
        child_starts[index + 1] = child_starts[index] + count
    return children[: child_starts[len(parents)]], child_starts


@inlined
def _mutate(
    genes: np.ndarray,
    count: int,
    layout: Layout,
    odds: np.ndarray,
    sigma: float,
    limit: float,
    stream: np.ndarray,
    scratch: np.ndarray,
) -> int:
    before = count
    while count == before:
        operator = roulette(chance(stream), odds)
        if operator == _CONNECTION:
            count = add_connection(genes, count, layout, limit, stream, scratch)
        elif operator == _NEURON:
            count = add_neuron(genes, count, layout, limit, stream)
        elif operator == _DELETION:
            count = delete_connection(genes, count, stream)
        else:
            if operator == _WEIGHTS:
                _change_weights(genes[:count], sigma, limit, stream)
            break
        odds[operator] = 0  # if it could not apply, another is drawn
    return count


@inlined
def _change_weights(genes: np.ndarray, sigma: float, limit: float, stream: np.ndarray) -> None:
    kind = roulette(chance(stream), _WEIGHT_CHANGES)
    wanted = kind % 3 + 1
    for index in range(len(genes)):  # selection sampling: every set of that size is as likely
        if below(stream, len(genes) - index) < wanted:
            wanted -= 1
            weight = (
                genes[index].weight + sigma * normal(chance(stream))
                if kind < 3
                else between(stream, -limit, limit)
            )
            genes[index].weight = within_limit(weight, genes[index].weight, limit)
