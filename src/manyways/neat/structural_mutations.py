"""Changes of structure. Each works in place on the first `count` genes of a buffer that has ROOM
to spare, and returns the new count, which is the old one if the change cannot be made.
"""

import numpy as np

from manyways.lanes.jit import inlined
from manyways.lanes.random_streams import below, between, scramble
from manyways.neat.activations import SIGMOID
from manyways.neat.genes import (
    MAX_GENES,
    MAX_HIDDEN,
    MAX_OUTPUTS,
    Layout,
    count_hidden,
    end_of_node,
    first_into,
    leads_into,
    marking,
    marking_at,
    position,
    starts_node,
)
from manyways.neat.ragged_arrays import copy_into

ROOM = 4
INHERIT = -1  # in place of an activation: that of a neuron which is there
_TRIES = 30


@inlined
def copy_genes(source: np.ndarray, buffer: np.ndarray) -> int:
    copy_into(buffer, source)
    return len(source)


@inlined
def within_limit(weight: float, old: float, limit: float) -> float:
    """A weight that was bred under a wider limit only cannot grow, so that a child stays like it.

    The margin is for the rounding of scaled weights, and for the 1 that leads into a new neuron.
    """
    bound = abs(old) if abs(old) > 1.001 * max(limit, 1.0) else limit
    return min(max(weight, -bound), bound)


@inlined
def _insert(
    genes: np.ndarray, count: int, target: int, source: int, weight: float, activation: int
) -> int:
    at = position(genes[:count], marking(target, source))
    for index in range(count, at, -1):
        genes[index] = genes[index - 1]
    gene = genes[at]
    gene.target, gene.source, gene.weight, gene.activation = target, source, weight, activation
    return count + 1


@inlined
def _remove(genes: np.ndarray, count: int, at: int) -> int:
    for index in range(at, count - 1):
        genes[index] = genes[index + 1]
    return count - 1


@inlined
def _node(genes: np.ndarray, outputs: int, number: int) -> int:
    """A node by its number among the outputs and then the hidden nodes."""
    left, last = number - outputs + 1, outputs - 1
    for index in range(len(genes) if left > 0 else 0):
        left -= genes[index].target > last
        last = max(last, genes[index].target)
        if left == 0:
            return last
    return number


@inlined
def _depends_on(genes: np.ndarray, node: int, other: int, scratch: np.ndarray) -> bool:
    """Whether `node` is `other` or lies downstream of it."""
    seen, stack = scratch[0], scratch[1]
    for index in range(len(genes)):
        seen[index] = False
    stack[0], size = node, 1
    while size and stack[size - 1] != other:
        size -= 1
        index = first = first_into(genes, stack[size])
        if first >= 0 and not seen[first]:
            seen[first], target = True, stack[size]
            while leads_into(genes, index, target):
                source, index = genes[np.uint64(index)].source, index + 1
                if source == other:
                    return True
                stack[size], size = source, size + (source >= 0)  # an input depends on nothing
    return size > 0


@inlined
def add_connection(
    genes: np.ndarray,
    count: int,
    layout: Layout,
    limit: float,
    stream: np.ndarray,
    scratch: np.ndarray,
) -> int:
    genome = genes[:count]
    nodes = layout.outputs + count_hidden(genome, layout.outputs)
    barred = 0 if layout.recurrent else layout.outputs
    saturated = count == nodes * (layout.inputs + 1 + nodes - barred)
    for _ in range(0 if saturated or count + ROOM > MAX_GENES else _TRIES):
        target = _node(genome, layout.outputs, below(stream, nodes))
        source = below(stream, layout.inputs + 1 + nodes - barred) - layout.inputs - 1
        if source >= 0:
            source = _node(genome, layout.outputs, source + barred)
        at = position(genome, marking(target, source))
        if at < count and marking_at(genome, at) == marking(target, source):
            continue
        if layout.recurrent or source < 0 or not _depends_on(genome, source, target, scratch):
            first = first_into(genome, target)
            activation = genome[first].activation if first >= 0 else SIGMOID
            return _insert(genes, count, target, source, between(stream, -limit, limit), activation)
    return count


@inlined
def add_neuron(
    genes: np.ndarray,
    count: int,
    layout: Layout,
    lead_out: float,
    stream: np.ndarray,
    activation: int = INHERIT,
) -> int:
    """Split a connection. Its weight leads in and `lead_out` leads out.

    With `lead_out` 0 it is NEAT's way: 1 leads in, the weight leads out, and there is a bias.
    """
    fits = (
        0 < count <= MAX_GENES - ROOM and count_hidden(genes[:count], layout.outputs) < MAX_HIDDEN
    )
    for _ in range(_TRIES if fits else 0):
        at = below(stream, count)
        target = genes[at].target
        source = genes[at].source
        weight = genes[at].weight
        old = genes[at].activation
        if source < -layout.inputs:
            continue
        # Outputs may have a function of their own, so a hidden neuron is the better model.
        model = count - 1 if target < layout.outputs <= genes[count - 1].target else at
        new = genes[model].activation if activation == INHERIT else activation
        node = _new_node(genes[:count], marking(target, source))
        count = _remove(genes, count, at)
        count = _insert(genes, count, node, source, weight if lead_out else 1.0, new)
        count = _insert(genes, count, target, node, lead_out if lead_out else weight, old)
        return count if lead_out else _insert(genes, count, node, -layout.inputs - 1, 0.0, new)
    return count


@inlined
def _new_node(genes: np.ndarray, split: int) -> int:
    node = MAX_OUTPUTS + int(np.int64(scramble(split + 1) >> np.uint64(34)))
    while first_into(genes, node) >= 0:  # this genome has split the same connection before
        node += 1
    return node


@inlined
def delete_connection(genes: np.ndarray, count: int, stream: np.ndarray) -> int:
    """Never the last one into a node, so that every source keeps existing."""
    for _ in range(_TRIES if count else 0):
        at = below(stream, count)
        if not starts_node(genes, at) or leads_into(genes[:count], at + 1, genes[at].target):
            return _remove(genes, count, at)
    return count


@inlined
def change_activation(genes: np.ndarray, outputs: int, activation: int, stream: np.ndarray) -> None:
    """Of one hidden neuron, if there is any."""
    hidden = count_hidden(genes, outputs)
    if hidden:
        first = first_into(genes, _node(genes, outputs, outputs + below(stream, hidden)))
        for index in range(first, end_of_node(genes, first)):
            genes[index].activation = activation
