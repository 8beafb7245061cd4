"""A network as a plain list of neurons, which is what every target is written from."""

from typing import NamedTuple

import numpy as np

from manyways.neat.activations import ACTIVATIONS
from manyways.neat.network import Network
from manyways.neat.phenotypes import HEADER, LINK, NODE


class Neuron(NamedTuple):
    activation: str
    bias: float
    sources: list[int]  # places among the values
    weights: list[float]  # in the order in which they are summed
    depth: int  # it reads no neuron of its own depth or more, except from the step before


class Circuit(NamedTuple):
    """Its values are the inputs, the neurons' of the step before if it is recurrent, and theirs."""

    inputs: int
    first: int  # the place of the first neuron
    neurons: list[Neuron]  # by depth, and then by activation
    outputs: list[int]  # places among the values
    recurrent: bool


def circuit_of(network: Network) -> Circuit:
    """Read from the network's program, which is what manyways itself runs."""
    inputs, program = network.inputs, network.program.tolist()
    numbers = network.program.view(np.float32)
    neurons: dict[int, Neuron] = {}  # by slot, as are their sources so far
    at = HEADER
    for _ in range(program[0]):
        slot, own, count = program[at : at + NODE]
        links = program[at + NODE : (at := at + NODE + count * LINK)]
        bias, *weights = map(float, numbers[[own + 1, *links[1::LINK]]].astype(str))
        sources = links[::LINK]
        depth = max((neurons[each].depth + 1 for each in sources if each in neurons), default=0)
        neurons[slot] = Neuron(ACTIVATIONS[program[own]], bias, sources, weights, depth)

    order = sorted(neurons, key=lambda slot: (neurons[slot].depth, neurons[slot].activation, slot))
    before = [slot + 1 for slot in order if network.recurrent]
    places = {slot: place for place, slot in enumerate([*range(inputs), *before, *order])}
    listed = [
        neuron._replace(sources=[places[each] for each in neuron.sources])
        for neuron in map(neurons.__getitem__, order)
    ]
    outputs = [places[inputs + 2 * output] for output in range(network.outputs)]
    return Circuit(inputs, inputs + len(before), listed, outputs, network.recurrent)
