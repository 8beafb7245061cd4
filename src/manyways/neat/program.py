"""The packed form of a network, and its activation.

A program is a flat int32 array: the counts of nodes and inputs, then for each node in the order
of evaluation (slot, where its activation and bias lie, count of links), each followed by its links
(source slot, where the weight lies), sorted by source. Its numbers follow, as float32 bits.

Slots hold the inputs, then two values a node: this step's and the last one's. Outputs are the
first nodes. A recurrent link reads the last step's value, so one routine runs both kinds.
"""

import numpy as np

from manyways.lanes.jit import inlined
from manyways.lanes.operations import bits_as_float, fma
from manyways.lanes.rows import load, store
from manyways.neat.neurons import neuron_value

HEADER, NODE, LINK = 2, 3, 2  # sizes, in words


@inlined
def node_slot(inputs: int, node: int) -> int:
    return inputs + 2 * node


@inlined
def activate(program: np.ndarray, numbers: np.ndarray, values: np.ndarray) -> None:
    """One update. `numbers` is the program itself, or rows of lanes for networks side by side."""
    nodes, inputs = program[0], program[1]
    for node in range(nodes):
        store(values, node_slot(inputs, node) + 1, load(values, node_slot(inputs, node)))
    at = np.uint64(HEADER)
    for _ in range(nodes):
        slot, own, links = program[at], program[at + np.uint64(1)], program[at + np.uint64(2)]
        at += np.uint64(NODE)
        store(values, slot, bits_as_float(load(numbers, own + 1)))
        total = load(values, slot)
        for _ in range(links):
            weight = bits_as_float(load(numbers, program[at + np.uint64(1)]))
            total = fma(weight, load(values, program[at]), total)
            at += np.uint64(LINK)
        store(values, slot, neuron_value(total, load(numbers, own)))


@inlined
def in_order(turn: int, nodes: int, outputs: int) -> int:
    """The node to evaluate at a turn: hidden ones, then the outputs."""
    return turn + outputs if turn + outputs < nodes else turn + outputs - nodes
