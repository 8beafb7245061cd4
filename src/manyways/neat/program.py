"""The packed form of a network, and its activation.

A program is a flat int32 array: the counts of nodes and inputs, then for each node in the order
of evaluation (slot, where its activation and bias lie, count of links), each followed by its links
(source slot, where the weight lies), sorted by source. Its numbers follow, as float32 bits.

Slots hold the inputs, then two values a node: this step's and the last one's. Outputs are the
first nodes. A recurrent link reads the last step's value, so one routine runs both kinds.
"""

import numpy as np

from manyways.lanes.crew import fork, next_part, together
from manyways.lanes.jit import inlined, kernel
from manyways.lanes.operations import bits_as_float, float_bits, fma
from manyways.lanes.rows import load, store
from manyways.lanes.threads import threads_for
from manyways.neat.genes import end_of_node, first_into, leads_into
from manyways.neat.neurons import IDENTITY, neuron_value
from manyways.neat.parts import Parts, hand_in

HEADER, NODE, LINK = 2, 3, 2  # sizes, in words
_UNSEEN, _OPEN = -1, -2
_AT_ONCE, _GENES_A_THREAD, _HINTS = 64, 4000, 512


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


def pack(
    genes: np.ndarray, starts: np.ndarray, inputs: int, outputs: int, recurrent: bool
) -> Parts:
    """The programs of genomes that lie end to end, and where each starts."""
    programs = np.empty(_room(len(starts) - 1, len(genes), outputs), np.int32)
    program_starts = np.zeros(len(starts), np.int64)
    arguments = genes, starts, inputs, outputs, recurrent, programs, program_starts
    together(_pack, arguments, threads_for(len(genes) // _GENES_A_THREAD))
    return programs[: program_starts.item(-1)], program_starts


@inlined
def _room(count: int, genes: int, outputs: int) -> int:
    return count * (HEADER + outputs * (NODE + 2)) + genes * 2 * (NODE + LINK + 3)


@kernel
def _pack(
    genes: np.ndarray,
    starts: np.ndarray,
    inputs: int,
    outputs: int,
    recurrent: bool,
    programs: np.ndarray,
    program_starts: np.ndarray,
    board: np.ndarray,
) -> None:
    if fork(board) < 0:
        return
    while True:
        turn = next_part(board)
        if turn * _AT_ONCE >= len(starts) - 1:
            break
        own = starts[turn * _AT_ONCE : (turn + 1) * _AT_ONCE + 1]
        count, longest, at = len(own) - 1, 0, 0
        for index in range(count):
            longest = max(longest, own[index + 1] - own[index])
        made = np.empty(_room(count, own[count] - own[0], outputs), np.int32)
        ends = program_starts[turn * _AT_ONCE + 1 :][:count]
        scratch = np.empty((4, max(longest + outputs, _HINTS)), np.int32)
        first, number, feeder, stack = scratch[0], scratch[1], scratch[2], scratch[3]
        for index in range(count):
            genome = genes[own[index] : own[index + 1]]
            _find_feeders(genome, feeder, stack)
            nodes = _order_nodes(genome, outputs, recurrent, first, number, feeder, stack)
            at += _write(
                genome, inputs, outputs, recurrent, first[:nodes], number, feeder, made[at:]
            )
            ends[index] = at
        hand_in(board, turn, made, ends, programs)


@inlined
def _find_feeders(genes: np.ndarray, feeder: np.ndarray, hints: np.ndarray) -> None:
    """For each gene, the first gene of its source, or -1. `hints` mostly save a search."""
    for index in range(len(genes) - 1, -1, -1):
        hints[np.uint64(genes[np.uint64(index)].target & _HINTS - 1)] = index
    for index in range(len(genes)):
        source = genes[index].source
        hint = min(np.uint32(hints[np.uint64(source & _HINTS - 1)]), np.uint32(len(genes) - 1))
        found = genes[hint].target == source
        feeder[index] = np.int32(hint) if found else -1
        if (source >= 0) > found:
            feeder[index] = first_into(genes, source)


@inlined
def _order_nodes(
    genes: np.ndarray,
    outputs: int,
    recurrent: bool,
    first: np.ndarray,
    number: np.ndarray,
    feeder: np.ndarray,
    stack: np.ndarray,
) -> int:
    """Number the nodes that reach an output, each after those that it reads. Returns their count.

    `first` gets each number's first gene, and `number` the reverse. In a feed-forward network, an
    output that feeds another node gets a second number, as a hidden node.
    """
    for index in range(len(genes)):
        number[index] = _UNSEEN
    for output in range(outputs):
        first[output] = first_into(genes, output)
        if recurrent and first[output] >= 0:
            number[first[output]] = output
    nodes = outputs
    for output in range(outputs):
        stack[0], depth = first[output], 0 if first[output] >= 0 else -1
        while depth >= 0:
            gene = genes[stack[depth]]
            source = feeder[stack[depth]]
            if source >= 0 and number[source] == _UNSEEN:
                number[source] = _OPEN
                depth += 1
                stack[depth] = source
            elif leads_into(genes, stack[depth] + 1, gene.target):
                stack[depth] += 1
            else:
                if depth:
                    first[nodes] = feeder[stack[depth - 1]]
                    number[first[nodes]] = nodes
                    nodes += 1
                depth -= 1
    return nodes


@inlined
def in_order(turn: int, nodes: int, outputs: int) -> int:
    """The node to evaluate at a turn: hidden ones, then the outputs."""
    return turn + outputs if turn + outputs < nodes else turn + outputs - nodes


@inlined
def _write(
    genes: np.ndarray,
    inputs: int,
    outputs: int,
    recurrent: bool,
    first: np.ndarray,
    number: np.ndarray,
    feeder: np.ndarray,
    program: np.ndarray,
) -> int:
    program[0], program[1] = len(first), inputs
    at = HEADER
    for turn in range(len(first)):
        node = in_order(turn, len(first), outputs)
        links = at + NODE
        program[at], program[at + 1], end = node_slot(inputs, node), 0, links
        for index in range(first[node], end_of_node(genes, first[node])):
            source, bits = genes[index].source, float_bits(genes[index].weight)
            if source < -inputs:
                program[at + 1] = bits
            elif source < 0:
                end = _add_link(program, links, end, source + inputs, bits)
            elif feeder[index] >= 0 and number[feeder[index]] >= 0:
                slot = node_slot(inputs, number[feeder[index]]) + recurrent
                end = _add_link(program, links, end, slot, bits)
        program[at + 2], at = (end - links) // LINK, end

    # So far biases and weights lie in place. Move them behind, and leave their positions.
    at, size = HEADER, at
    for turn in range(len(first)):
        index = first[in_order(turn, len(first), outputs)]
        program[size] = genes[index].activation if index >= 0 else IDENTITY
        program[size + 1], program[at + 1] = program[at + 1], size
        links, at, size = program[at + 2], at + NODE, size + 2
        for _ in range(links):
            program[size], program[at + 1] = program[at + 1], size
            at, size = at + LINK, size + 1
    return size


@inlined
def _add_link(program: np.ndarray, start: int, end: int, slot: int, bits: int) -> int:
    at = end
    while at > start and program[at - LINK] > slot:
        program[at], program[at + 1] = program[at - LINK], program[at - LINK + 1]
        at -= LINK
    program[at], program[at + 1] = slot, bits
    return end + LINK
