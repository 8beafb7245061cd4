"""From genomes to programs, in two steps, since kin mostly differ in their weights alone.

A *pattern* is a program in which each number says where in the genome's words its value lies. One
below 0 is the complement of a value. A thread works a pattern out once for each topology it meets.
"""

import numpy as np

from manyways.lanes.jit import inlined, kernel
from manyways.lanes.random_streams import scramble
from manyways.lanes.threads import fork, next_part, threads_for, together
from manyways.neat.activations import IDENTITY
from manyways.neat.genes import (
    RECURRENT,
    SEQUENTIAL,
    end_of_node,
    first_into,
    leads_into,
    marking_at,
)
from manyways.neat.phenotypes import HEADER, LINK, NODE, in_order, node_slot
from manyways.neat.ragged_arrays import Parts, buffer, copy_into, hand_in

_UNSEEN, _OPEN = -1, -2
_AT_ONCE, _GENES_A_THREAD, _HINTS = 64, 4000, 512
_PATTERN_WORDS = 2**16
_WEIGHT, _ACTIVATION, _GENE = 2, 3, 4  # places in a gene, and its size, in words
_GENOME, _START, _NUMBERS, _END = range(4)  # of a known pattern; the first is an index + 1


def pack(genes: np.ndarray, starts: np.ndarray, inputs: int, outputs: int, recurrent: int) -> Parts:
    """The programs of genomes that lie end to end, and where each starts."""
    programs = buffer(_room(len(starts) - 1, len(genes), outputs), np.int32)
    program_starts = np.zeros(len(starts), np.int64)
    arguments = (
        genes,
        genes.view(np.int32),
        starts,
        inputs,
        outputs,
        recurrent,
        programs,
        program_starts,
    )
    together(_pack, arguments, threads_for(len(genes) // _GENES_A_THREAD))
    return programs[: program_starts.item(-1)], program_starts


@inlined
def _room(count: int, genes: int, outputs: int) -> int:
    """A gene is at most a link and a node, or a link of an output that is packed twice."""
    return count * (HEADER + 2 * outputs * (NODE + 2)) + genes * (NODE + LINK + 3)


@kernel
def _pack(
    genes: np.ndarray,
    words: np.ndarray,
    starts: np.ndarray,
    inputs: int,
    outputs: int,
    recurrent: int,
    programs: np.ndarray,
    program_starts: np.ndarray,
    board: np.ndarray,
) -> None:
    if fork(board) < 0:
        return
    count, longest, slots = len(starts) - 1, 0, 1
    for index in range(count):
        longest = max(longest, starts[index + 1] - starts[index])
    while slots < min(2 * count, 2**11):
        slots *= 2
    most = _room(1, longest, outputs)
    known, patterns, used = (
        np.zeros((slots, 4), np.int64),
        np.empty(min(_PATTERN_WORDS + most, len(programs)), np.int32),
        0,
    )
    scratch = np.empty((4, max(longest + outputs, _HINTS)), np.int32)
    made = np.empty(min(_AT_ONCE * most, len(programs)), np.int32)
    while True:
        turn, at = next_part(board), 0
        first, last = turn * _AT_ONCE, min((turn + 1) * _AT_ONCE, count)
        if first >= count:
            break
        for index in range(first, last):
            genome = genes[starts[index] : starts[index + 1]]
            row = known[_topology(genome) & slots - 1]
            if not (
                row[_GENOME]
                and _alike(genome, genes[starts[row[_GENOME] - 1] : starts[row[_GENOME]]])
            ):
                if used > _PATTERN_WORDS:  # kin lie together, so old patterns are of little use
                    known, used = np.zeros_like(known), 0
                    row = known[_topology(genome) & slots - 1]
                numbers, size = _write_pattern(
                    genome, inputs, outputs, recurrent, scratch, patterns[used:]
                )
                row[_GENOME], row[_START], row[_NUMBERS], row[_END] = (
                    index + 1,
                    used,
                    numbers,
                    used + size,
                )
                used += size
            pattern = patterns[row[_START] : row[_END]]
            _fill(made[at:], pattern, row[_NUMBERS], words[_GENE * starts[index] :])
            program_starts[index + 1] = at = at + len(pattern)
        hand_in(board, turn, made, program_starts[first + 1 : last + 1], programs)


@inlined
def _topology(genes: np.ndarray) -> int:
    total = 0
    for index in range(len(genes)):
        total += marking_at(genes, index) * (2 * index + 1)
    return int(np.int64(scramble(total)))


@inlined
def _alike(genes: np.ndarray, others: np.ndarray) -> bool:
    unlike = len(genes) ^ len(others)
    for index in range(0 if unlike else len(genes)):
        unlike |= marking_at(genes, index) ^ marking_at(others, index)
    return not unlike


@inlined
def _fill(program: np.ndarray, pattern: np.ndarray, numbers: int, words: np.ndarray) -> None:
    copy_into(program, pattern[:numbers])
    for at in range(np.uint64(numbers), np.uint64(len(pattern))):
        place = pattern[at]
        program[at] = words[np.uint32(place)] if place >= 0 else ~place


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
    recurrent: int,
    first: np.ndarray,
    number: np.ndarray,
    feeder: np.ndarray,
    stack: np.ndarray,
) -> int:
    """Number the nodes that reach an output, each after those that it reads. Returns their count.

    `first` gets each number's first gene, and `number` the reverse. In a feed-forward network, an
    output that feeds another node gets a second number, as a hidden node. In a sequential one,
    hidden nodes are numbered by id.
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
    if recurrent == SEQUENTIAL:
        nodes = outputs
        for index in range(len(genes)):
            if number[index] >= outputs:
                first[nodes], number[index] = index, nodes
                nodes += 1
    return nodes


@inlined
def _write_pattern(
    genes: np.ndarray,
    inputs: int,
    outputs: int,
    recurrent: int,
    scratch: np.ndarray,
    program: np.ndarray,
) -> tuple[int, int]:
    """Returns where its numbers begin, and its size."""
    number, feeder, stack = scratch[1], scratch[2], scratch[3]
    _find_feeders(genes, feeder, stack)
    first = scratch[0, : _order_nodes(genes, outputs, recurrent, scratch[0], number, feeder, stack)]
    program[0], program[1] = len(first), inputs
    at = HEADER
    for turn in range(len(first)):
        node = in_order(turn, len(first), outputs)
        links = at + NODE
        program[at], program[at + 1], end = node_slot(inputs, node), ~0, links
        for index in range(first[node], end_of_node(genes, first[node])):
            source, place = genes[index].source, _GENE * index + _WEIGHT
            if source < -inputs:
                program[at + 1] = place
            elif source < 0:
                end = _add_link(program, links, end, source + inputs, place)
            elif feeder[index] >= 0 and number[feeder[index]] >= 0:
                read = number[feeder[index]]
                its_turn = read - outputs + (len(first) if read < outputs else 0)
                is_past = recurrent == RECURRENT or its_turn >= turn
                end = _add_link(program, links, end, node_slot(inputs, read) + is_past, place)
        program[at + 2], at = (end - links) // LINK, end

    # So far biases and weights lie in place. Move them behind, and leave their positions.
    at, numbers, size = HEADER, at, at
    for turn in range(len(first)):
        index = first[in_order(turn, len(first), outputs)]
        program[size] = _GENE * index + _ACTIVATION if index >= 0 else ~IDENTITY
        program[size + 1], program[at + 1] = program[at + 1], size
        links, at, size = program[at + 2], at + NODE, size + 2
        for _ in range(links):
            program[size], program[at + 1] = program[at + 1], size
            at, size = at + LINK, size + 1
    return numbers, size


@inlined
def _add_link(program: np.ndarray, start: int, end: int, slot: int, place: int) -> int:
    at = end
    while at > start and program[at - LINK] > slot:
        program[at], program[at + 1] = program[at - LINK], program[at - LINK + 1]
        at -= LINK
    program[at], program[at + 1] = slot, place
    return end + LINK
