"""NEAT's reproduction: first genomes, crossover, and independent chances of each mutation."""

from operator import attrgetter
from typing import Literal, NamedTuple

import numpy as np

from manyways.base.settings import Settings, setting
from manyways.lanes.jit import inlined, kernel
from manyways.lanes.random_streams import below, chance, normal
from manyways.lanes.threads import fork, next_part, threads_for, together
from manyways.neat.activations import ACTIVATIONS, Activation
from manyways.neat.genes import GENE, MAX_HIDDEN, Layout, marking_at
from manyways.neat.networks import Networks
from manyways.neat.ragged_arrays import buffer, hand_in, join_parts, take_parts
from manyways.neat.scaling import Scale, folded, unfolded
from manyways.neat.structural_mutations import (
    INHERIT,
    ROOM,
    add_connection,
    add_neuron,
    change_activation,
    copy_genes,
    delete_connection,
    within_limit,
)

CLONE = -1  # in place of a mate: copy the parent unchanged
_AT_ONCE = 512  # children that share a random stream, and so a thread


class Anatomy(Settings):
    """How networks may differ from NEAT's plain ones."""

    output_activation: Literal["same", Activation] = setting(
        "same", "The function of the outputs, if it is another."
    )
    mixed_activations: tuple[Activation, ...] = setting(
        (), "If given, each hidden neuron draws its function from these."
    )
    change_activation: float = setting(
        0.05, "With those, the chance that one hidden neuron of a child draws again.", 0, 1
    )
    hidden: int = setting(0, "Hidden neurons of the first networks, in one layer.", 0, MAX_HIDDEN)
    first_spread: float = setting(
        0.0,
        "If above 0, first weights suit the number of inputs: a neuron's sum has this deviation.",
        0,
        1000,
    )
    input_center: tuple[float, ...] = setting((), "Each input's usual value, if it is not 0.")
    input_spread: tuple[float, ...] = setting(
        (), "How far each input strays from that, if not by about 1. Weights are bred to suit."
    )

    def first_connections(self, layout: Layout) -> int:
        return (layout.inputs + 1) * (layout.outputs + self.hidden) + self.hidden * layout.outputs

    @property
    def _scale(self) -> Scale | None:
        if not (self.input_center or self.input_spread):
            return None
        return {"input_center": list(self.input_center), "input_spread": list(self.input_spread)}


class Breeding(Anatomy):
    activation: Activation = setting("sigmoid", "The function of the neurons.")
    add_connection: float = setting(0.3, "Chance that a child gains a connection.", 0, 1)
    add_neuron: float = setting(0.04, "Chance that a child gains a neuron.", 0, 1)
    delete_connection: float = setting(0.0, "Chance that a child loses a connection.", 0, 1)
    weight_mutation: float = setting(0.8, "Chance that a child's weights mutate.", 0, 1)
    weight_share: float = setting(0.5, "Chance of each weight to change when they do.", 0, 1)
    weight_replace: float = setting(0.05, "Chance that a change is a new weight, not noise.", 0, 1)
    weight_sigma: float = setting(0.5, "Deviation of the noise on a weight.", 0, 1000)
    weight_start: float = setting(2.5, "New weights lie within plus or minus this.", 0, 1000)
    weight_limit: float = setting(5.0, "Weights stay within plus or minus this.", 0.001, 1000)

    def newborn(self, count: int, layout: Layout, rng: np.random.Generator) -> Networks:
        """Each input feeds every neuron, and each hidden neuron every output."""
        nodes = layout.outputs + self.hidden
        targets, sources = np.mgrid[:nodes, layout.bias : nodes]
        linked = (sources < 0) | ((sources >= layout.outputs) & (targets < layout.outputs))
        genes = np.empty((count, np.count_nonzero(linked)), GENE)
        genes["target"], genes["source"] = targets[linked], sources[linked]
        # A sum of n terms that are uniform within r has the deviation r * sqrt(n / 3).
        reach = self.first_spread * np.sqrt(3 / linked.sum(axis=1)[targets[linked]])
        reach = np.minimum(reach if self.first_spread else self.weight_start, self.weight_limit)
        genes["weight"] = rng.uniform(-1, 1, genes.shape) * reach
        functions = np.full((count, nodes), ACTIVATIONS.index(self.activation))
        if self.output_activation != "same":
            functions[:, : layout.outputs] = ACTIVATIONS.index(self.output_activation)
        if self.mixed_activations:
            functions[:, layout.outputs :] = rng.choice(self._new_functions(), (count, self.hidden))
        genes["activation"] = functions[:, targets[linked]]
        networks = Networks._of_sound(genes.ravel(), np.arange(count + 1) * genes[0].size, layout)
        return folded(networks, scale) if (scale := self._scale) else networks

    def breed(self, parents: Networks, couples: np.ndarray, rng: np.random.Generator) -> Networks:
        """A child for each (fitter parent, mate) row. One that is its own mate only mutates."""
        if not (scale := self._scale):
            return self._children(parents, couples, rng)
        children = folded(self._children(unfolded(parents, scale), couples, rng), scale)
        # The way there and back rounds, so a clone is taken from its parent.
        both = join_parts((parents.genes, parents.starts), (children.genes, children.starts))
        own = len(parents) + np.arange(len(couples))
        genomes = take_parts(both, np.where(couples[:, 1] == CLONE, couples[:, 0], own))
        return parents._offspring(*genomes, couples[:, 0])._rescaled(scale)

    def _new_functions(self) -> np.ndarray:
        """What a new hidden neuron draws its activation from."""
        if not self.mixed_activations and self.output_activation == "same":
            return np.array([INHERIT])
        return np.array(list(map(ACTIVATIONS.index, self.mixed_activations or [self.activation])))

    def _children(
        self, parents: Networks, couples: np.ndarray, rng: np.random.Generator
    ) -> Networks:
        rates = _Rates(self._new_functions(), *attrgetter(*_Rates._fields[1:])(self))
        room = (parents.starts[1:] - parents.starts[:-1] + ROOM)[couples[:, 0]].sum()
        genes, starts = buffer(int(room), GENE), np.zeros(len(couples) + 1, np.int64)
        streams = rng.bit_generator.random_raw(-(-len(couples) // _AT_ONCE))
        given = parents.genes, parents.starts, couples, parents.layout, rates, streams
        together(_breed, (*given, genes, starts), threads_for(len(streams)))
        return parents._offspring(genes[: starts.item(-1)], starts, couples[:, 0])


class _Rates(NamedTuple):
    functions: np.ndarray
    change_activation: float
    add_connection: float
    add_neuron: float
    delete_connection: float
    weight_mutation: float
    weight_share: float
    weight_replace: float
    weight_sigma: float
    weight_start: float
    weight_limit: float


@kernel
def room_for_children(
    genes: np.ndarray, starts: np.ndarray, parents: np.ndarray
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Empty genes and starts for a child of each parent, and scratch for the operators."""
    total = longest = 0
    for parent in parents:
        size = starts[parent + 1] - starts[parent] + ROOM
        total, longest = total + size, max(longest, size)
    children, child_starts = np.empty(total, genes.dtype), np.zeros(len(parents) + 1, np.int64)
    return children, child_starts, np.empty((2, longest), np.int64)


@kernel
def _breed(
    genes: np.ndarray,
    starts: np.ndarray,
    couples: np.ndarray,
    layout: Layout,
    rates: _Rates,
    streams: np.ndarray,
    children: np.ndarray,
    child_starts: np.ndarray,
    board: np.ndarray,
) -> None:
    if fork(board) < 0:
        return
    while True:
        turn = next_part(board)
        if turn >= len(streams):
            break
        own, stream = couples[turn * _AT_ONCE :][:_AT_ONCE], streams[turn : turn + 1].copy()
        made, _, scratch = room_for_children(genes, starts, own[:, 0].copy())
        ends, at = child_starts[turn * _AT_ONCE + 1 :][: len(own)], 0
        for index in range(len(own)):
            parent, mate, child = own[index, 0], own[index, 1], made[at:]
            count = copy_genes(genes[starts[parent] : starts[parent + 1]], child)
            if mate != CLONE:
                if mate != parent:
                    _cross(child[:count], genes[starts[mate] : starts[mate + 1]], stream)
                count = _mutate(child, count, layout, rates, stream, scratch)
            ends[index] = at = at + count
        hand_in(board, turn, made, ends, children)


@inlined
def _cross(child: np.ndarray, mate: np.ndarray, stream: np.ndarray) -> None:
    """The child has the fitter parent's structure, and each shared weight from either."""
    other = 0
    for index in range(len(child)):
        while other < len(mate) and marking_at(mate, other) < marking_at(child, index):
            other += 1
        if other < len(mate) and marking_at(mate, other) == marking_at(child, index):
            child[index].weight = (child[index].weight, mate[other].weight)[below(stream, 2)]


@inlined
def _mutate(
    genes: np.ndarray,
    count: int,
    layout: Layout,
    rates: _Rates,
    stream: np.ndarray,
    scratch: np.ndarray,
) -> int:
    limit, choices = rates.weight_limit, len(rates.functions)
    start = min(rates.weight_start, limit)
    if chance(stream) < rates.add_neuron:
        function = rates.functions[below(stream, choices) if choices > 1 else 0]
        count = add_neuron(genes, count, layout, 0.0, stream, function)
    if choices > 1 and chance(stream) < rates.change_activation:
        function = rates.functions[below(stream, choices)]
        change_activation(genes[:count], layout.outputs, function, stream)
    if chance(stream) < rates.add_connection:
        count = add_connection(genes, count, layout, start, stream, scratch)
    if chance(stream) < rates.delete_connection:
        count = delete_connection(genes, count, stream)
    share = rates.weight_share if chance(stream) < rates.weight_mutation else 0.0
    for index in range(count):  # every draw is made, so that the loop has no branch to mispredict
        old, kind, amount = genes[index].weight, chance(stream), chance(stream)
        weight = old + rates.weight_sigma * normal(amount) * (kind < share)
        weight = start * (2 * amount - 1) if kind < share * rates.weight_replace else weight
        genes[index].weight = within_limit(weight, old, limit)
    return count
