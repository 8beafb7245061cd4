"""Programs as a GPU thread reads them: in loads of four words, since its loads bound its speed.

A wide program is the counts of nodes and inputs and two unused words. Then comes, for each node,
(slot, activation, count of pairs of links, bias), and after it each pair of links as (source slot,
weight, source slot, weight). Sums keep their order, so results are those of the plain program.
"""

from collections.abc import Sequence
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

from manyways.lanes.jit import inlined, kernel
from manyways.lanes.lanetype import LanesType
from manyways.lanes.operations import bits_as_float, fma
from manyways.lanes.rows import load, store
from manyways.neat.activations import neuron_value
from manyways.neat.phenotypes import HEADER, LINK, NODE, Packed, node_slot

_QUAD = 4
_SIGN = -(2**31)


def widened(packed: Packed, networks: np.ndarray) -> Packed:
    """The wide programs of the networks at these indices."""
    programs, starts = _widen(packed.programs, packed.starts, networks)
    return packed._replace(programs=programs, starts=starts)


@kernel
def _widen(
    programs: np.ndarray, starts: np.ndarray, networks: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    room = 0
    for network in networks:  # only the header and a node with an odd count of links can grow
        room += starts[network + 1] - starts[network] + _QUAD + programs[starts[network]]
    wide, wide_starts, to = np.empty(room, np.int32), np.zeros(len(networks) + 1, np.int64), 0
    for index, network in enumerate(networks):
        to += _write(programs[starts[network] :], wide[to:])
        wide_starts[index + 1] = to
    return wide[:to], wide_starts


@inlined
def _write(program: np.ndarray, wide: np.ndarray) -> int:
    wide[0], wide[1], wide[2], wide[3] = program[0], program[1], 0, 0
    at, to = HEADER, _QUAD
    for _ in range(program[0]):
        slot, own, links = program[at], program[at + 1], program[at + 2]
        bias = program[own + 1]
        wide[to], wide[to + 1], wide[to + 2], wide[to + 3] = (
            slot,
            program[own],
            links + 1 >> 1,
            bias,
        )
        at, to = at + NODE, to + _QUAD
        sources, weights, pairs = program[at:], program[own + 2 :], wide[to:]
        for link in range(links):
            pairs[2 * link], pairs[2 * link + 1] = sources[LINK * link], weights[link]
        at, to = at + LINK * links, to + 2 * links
        if links & 1:  # the node's slot holds its bias, so this link adds -0, which changes no bit
            wide[to], wide[to + 1] = slot, ~bias & _SIGN
            to += 2
    return to


@inlined
def activate_wide(program: np.ndarray, values: np.ndarray) -> None:
    """One update of one lane. The program must start at a multiple of 16 bytes."""
    nodes, inputs = program[0], program[1]
    for node in range(nodes):
        store(values, node_slot(inputs, node) + 1, load(values, node_slot(inputs, node)))
    at = _QUAD
    for _ in range(nodes):
        slot, activation, pairs, bias = _quad(program, at)
        store(values, slot, bits_as_float(bias))
        total = load(values, slot)
        for _ in range(pairs):
            at += _QUAD
            first, first_weight, second, second_weight = _quad(program, at)
            total = fma(bits_as_float(first_weight), load(values, first), total)
            total = fma(bits_as_float(second_weight), load(values, second), total)
        at += _QUAD
        store(values, slot, neuron_value(total, activation))


@intrinsic
def _quad(_: Any, program: Any, at: Any) -> Any:
    """Four words in one load: the first and third as plain numbers, the others as a lane."""
    kind = types.Tuple([types.int32, LanesType(types.int32, 1)] * 2)

    def emit(context: Any, builder: Any, signature: Any, values: Sequence[Any]) -> Any:
        first = builder.gep(
            context.make_array(program)(context, builder, values[0]).data, [values[1]]
        )
        pointer = builder.bitcast(first, ir.VectorType(cgutils.int32_t, _QUAD).as_pointer())
        words = builder.load(pointer, align=16)
        each = [builder.extract_element(words, cgutils.int32_t(n)) for n in range(_QUAD)]
        return context.make_tuple(builder, kind, each)

    return kind(program, types.int64), emit
