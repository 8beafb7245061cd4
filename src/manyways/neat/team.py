"""Different networks side by side, one a lane, run as one program: the union of their links.

A lane's weight is 0 for a link that its network lacks, so each gets exactly its own result.
"""

from typing import NamedTuple

import numpy as np

from manyways.core.jit import inlined
from manyways.core.lanes import WIDTH, rows
from manyways.neat.program import HEADER, LINK, NODE, activate, in_order, node_slot

_OWN = 2  # a node's numbers begin with its activation and bias


class Packed(NamedTuple):
    """The programs of many networks, end to end."""

    programs: np.ndarray
    starts: np.ndarray
    inputs: int
    outputs: int
    nodes: int  # of the largest

    @property
    def slots(self) -> int:
        return self.inputs + 2 * self.nodes


class Team(NamedTuple):
    """One thread's scratch space. A kernel writes inputs to the first rows of `values`."""

    values: np.ndarray
    numbers: np.ndarray
    users: np.ndarray  # how many lanes use each number
    program: np.ndarray
    seated: np.ndarray  # each lane's network, or -1

    @classmethod
    def of(cls, packed: Packed) -> "Team":
        size = packed.nodes * (packed.slots + _OWN)
        program = np.zeros(HEADER + packed.nodes * NODE + size * LINK, np.int32)
        return cls(
            rows(packed.slots),
            rows(size, np.int32),
            np.zeros(size, np.int32),
            program,
            np.full(WIDTH, -1),
        )


@inlined
def think(team: Team) -> None:
    activate(team.program, team.numbers, team.values)


@inlined
def seat(team: Team, packed: Packed, lane: int, network: int) -> bool:
    """Put a network in a lane, with no memory. Returns whether `regroup` is due."""
    changed, leaving = False, team.seated[lane]
    if network != leaving:
        # Count the newcomer first, so that a link that both have is never seen to lapse.
        changed = _count(team, packed, lane, network, 1)
        if leaving >= 0:
            changed |= _count(team, packed, lane, leaving, -1)
        _count(team, packed, lane, network, 0)
        team.seated[lane] = network
    for node in range(packed.programs[packed.starts[network]]):
        team.values[node_slot(packed.inputs, node), lane] = 0
    return changed


@inlined
def _count(team: Team, packed: Packed, lane: int, network: int, change: int) -> bool:
    """Count a network's numbers in (1) or out (-1, which erases them), or write them (0)."""
    program, stride = packed.programs[packed.starts[network] :], len(team.values) + _OWN
    at, changed = HEADER, False
    for _ in range(program[0]):
        row, own, links = (
            (program[at] - packed.inputs >> 1) * stride,
            program[at + 1],
            program[at + 2],
        )
        changed |= _set(team, row, lane, program[own], change)
        _set(team, row + 1, lane, program[own + 1], change)
        at += NODE
        for link in range(links):
            changed |= _set(
                team, row + _OWN + program[at], lane, program[own + _OWN + link], change
            )
            at += LINK
    return changed


@inlined
def _set(team: Team, index: int, lane: int, bits: int, change: int) -> bool:
    at = np.uint64(index)
    if change <= 0:
        team.numbers[at, lane] = 0 if change else bits
    team.users[at] += change
    return change != 0 and team.users[at] == (change > 0)


@inlined
def regroup(team: Team, packed: Packed) -> None:
    """Rewrite the shared program from the links that some lane uses."""
    program, stride = team.program, len(team.values) + _OWN
    nodes = packed.outputs
    while nodes < packed.nodes and team.users[nodes * stride]:
        nodes += 1
    program[0], program[1] = nodes, packed.inputs
    at = HEADER
    for turn in range(nodes):
        node = in_order(turn, nodes, packed.outputs)
        row, end = node * stride, at + NODE
        for slot in range(node_slot(packed.inputs, nodes)):
            program[np.uint64(end)], program[np.uint64(end + 1)] = slot, row + _OWN + slot
            end += LINK * (team.users[np.uint64(row + _OWN + slot)] > 0)
        program[at], program[at + 1] = node_slot(packed.inputs, node), row
        program[at + 2], at = (end - at - NODE) // LINK, end
