"""A network's phenotype is a *program*: the packed form in which it runs.

A program is a flat int32 array: the counts of nodes and inputs, then for each node in the order
of evaluation (slot, where its activation and bias lie, count of links), each followed by its links
(source slot, where the weight lies), sorted by source. Its numbers follow, as float32 bits.

Slots hold the inputs, then two values a node: this step's and the last one's. Outputs are the
first nodes. Each link says which of the two it reads, so one routine runs every kind of network.
"""

from typing import NamedTuple

import numpy as np

from manyways.base.frozen import read_only
from manyways.lanes.jit import inlined, lean_kernel
from manyways.lanes.operations import bits_as_float, fma
from manyways.lanes.rows import load, store
from manyways.neat.activations import neuron_value

HEADER, NODE, LINK = 2, 3, 2  # sizes, in words
_ROW_BITS = 31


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


class Packed(NamedTuple):
    """The programs of many networks, end to end."""

    programs: np.ndarray
    starts: np.ndarray
    inputs: int
    outputs: int
    nodes: int  # the most in a program
    longest: int  # in words

    @classmethod
    def of(cls, programs: np.ndarray, starts: np.ndarray, inputs: int, outputs: int) -> "Packed":
        programs, starts = read_only(programs), read_only(starts)
        return cls(programs, starts, inputs, outputs, *_largest(programs, starts, outputs))

    @property
    def slots(self) -> int:
        return self.inputs + 2 * self.nodes

    def order(self, jobs: np.ndarray) -> np.ndarray:
        """An order for rows of (network, problem) in which like networks share the lanes."""
        keys = np.empty(len(jobs), np.int64)
        _sorting_keys(self.programs, self.starts, jobs, keys)
        keys.sort()
        return keys & 2**_ROW_BITS - 1


@lean_kernel
def _largest(programs: np.ndarray, starts: np.ndarray, outputs: int) -> tuple[int, int]:
    nodes, longest = outputs, 0
    for network in range(len(starts) - 1):
        nodes = max(nodes, programs[starts[network]])
        longest = max(longest, starts[network + 1] - starts[network])
    return nodes, longest


@lean_kernel
def _sorting_keys(
    programs: np.ndarray, starts: np.ndarray, jobs: np.ndarray, keys: np.ndarray
) -> None:
    """By nodes and length, most first, then by network. Wrapping round costs only some speed."""
    for row in range(len(jobs)):
        network = jobs[row, 0]
        length = starts[network + 1] - starts[network]
        size = (programs[starts[network]] << 10) + (length & 1023)
        keys[row] = ((-size << 11) + (network & 2047) << _ROW_BITS) + row
