"""A network as a plain list of neurons, which is what every target is written from."""

from collections import defaultdict
from typing import NamedTuple

from manyways.neat.activations import ACTIVATIONS, IDENTITY
from manyways.neat.controller_file import evaluation_order
from manyways.neat.network import Network


class Neuron(NamedTuple):
    activation: str
    bias: float
    sources: list[int]  # places among the values: the inputs, and then the neurons
    weights: list[float]
    depth: int  # it reads no neuron of its own depth or more, except from the step before


class Circuit(NamedTuple):
    inputs: int
    neurons: list[Neuron]  # by depth, and then by activation
    outputs: list[int]  # places among the values
    recurrent: bool


def circuit_of(network: Network) -> Circuit:
    """Neurons that reach no output are left out, and so are sources that always read 0."""
    genes, layout = network.genes, network.layout
    kinds = dict.fromkeys(range(layout.outputs), IDENTITY)
    kinds |= dict(genes[["target", "activation"]].tolist())
    links: dict[int, dict[int, float]] = defaultdict(dict)
    for (target, source, *_), digits in zip(
        genes.tolist(), genes["weight"].astype(str), strict=True
    ):
        if source < 0 or source in kinds:
            links[target][source] = float(digits)

    depths = dict.fromkeys(waiting := list(range(layout.outputs)), 0)
    while waiting:
        found = [source for source in links[waiting.pop()] if source >= 0 and source not in depths]
        depths |= dict.fromkeys(found, 0)
        waiting += found
    for node in () if layout.recurrent else evaluation_order(genes, layout):
        if node in depths:
            depths[node] = max((depths.get(source, -1) + 1 for source in links[node]), default=0)

    order = sorted(depths, key=lambda node: (depths[node], kinds[node], node))
    places = {node: place for place, node in enumerate([*range(-layout.inputs, 0), *order])}

    def neuron(node: int) -> Neuron:
        bias = links[node].pop(layout.bias, 0.0)
        sources, weights = [places[source] for source in links[node]], list(links[node].values())
        return Neuron(ACTIVATIONS[kinds[node]], bias, sources, weights, depths[node])

    outputs = [places[node] for node in range(layout.outputs)]
    return Circuit(layout.inputs, list(map(neuron, order)), outputs, layout.recurrent)
