"""Different networks side by side, one a lane, run as one program: the union of their links.

A lane's weight is 0 for a link that its network lacks, so each gets exactly its own result.
"""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from manyways.lanes.jit import inlined, shared
from manyways.lanes.rows import by_width, rows, width
from manyways.neat.packed import Packed
from manyways.neat.program import HEADER, LINK, NODE, activate, in_order, node_slot
from manyways.neat.wide import activate_wide

_SEATED, _LAPSED = range(2)
_LISTED = 1 << 16
_OWN = 2  # a node's numbers begin with its activation and bias


class Team(NamedTuple):
    """One thread's scratch space. A kernel writes inputs to the first rows of `values`."""

    values: np.ndarray
    numbers: np.ndarray
    users: np.ndarray  # how many lanes use each number, plus _LISTED if the program has it
    program: np.ndarray
    seats: np.ndarray  # rows _SEATED (a lane's network + 1) and _LAPSED (first lane: a count)

    @classmethod
    def of(cls, packed: Packed) -> "Team":
        size = packed.nodes * (packed.slots + _OWN)
        program = np.zeros(HEADER + packed.nodes * NODE + size * LINK, np.int32)
        return cls(
            rows(packed.slots),
            rows(size, np.int32),
            np.zeros(size, np.int32),
            program,
            rows(2, np.int32),
        )

    @classmethod
    def alone(cls, values: Any, rows: Callable[..., Any]) -> "Team":
        """For a GPU thread: a team of one, which runs its network's own wide program."""
        unused = np.zeros(0, np.int32)
        return cls(values, rows(1, np.int32), unused, unused, rows(2, np.int32))


def _together(values: np.ndarray, team: Team, packed: Packed) -> None:
    activate(team.program, team.numbers, values)


def _alone(values: np.ndarray, team: Team, packed: Packed) -> None:
    activate_wide(packed.programs[packed.starts[team.seats[_SEATED, 0] - 1] :], values)


_activate = by_width(_together, _alone)


@shared
def activate_team(team: Team, packed: Packed) -> None:
    _activate(team.values, team, packed)


@shared
def put_in_lane(team: Team, packed: Packed, lane: int, network: int) -> bool:
    """Put a network in a lane, with no memory. Returns whether `regroup` is due."""
    for node in range(packed.programs[packed.starts[network]]):
        team.values[node_slot(packed.inputs, node), lane] = 0
    leaving, team.seats[_SEATED, lane] = team.seats[_SEATED, lane] - 1, network + 1
    if network == leaving or width(team.values) == 1:
        return False
    if leaving >= 0:
        _enter(team, packed, lane, leaving, np.int64(-1))
    missing = _enter(team, packed, lane, network, np.int64(1))  # a literal would compile it again
    # A lapsed link only adds zeros, so a few are cheaper to keep than to remove.
    nodes = team.program[0]
    return (
        missing
        or team.seats[_LAPSED, 0] > 2 * nodes
        or team.users[(nodes - 1) * (len(team.values) + _OWN)] == _LISTED
    )


@inlined
def _enter(team: Team, packed: Packed, lane: int, network: int, change: int) -> bool:
    """Write (1) or erase (-1) a network's numbers. Returns whether the program lacks any."""
    program, stride = packed.programs[packed.starts[network] :], len(team.values) + _OWN
    numbers, users, kept = team.numbers[:, lane], team.users, 1 if change > 0 else 0
    at, listed, lapsed = HEADER, _LISTED, 0
    for _ in range(program[0]):
        row = (program[at] - packed.inputs >> 1) * stride
        own = program[at + 1]
        links = program[at + 2]
        numbers[row], numbers[row + 1] = program[own] * kept, program[own + 1] * kept
        listed &= users[row]
        users[row] += change
        sources, weights = program[at + NODE :], program[own + _OWN :]
        for link in range(links):
            index = np.uint64(row + _OWN + sources[np.uint64(link * LINK)])
            numbers[index] = weights[link] * kept
            listed &= users[index]
            lapsed += np.int64(users[index] + change == _LISTED) - (users[index] == _LISTED)
            users[index] += change
        at += NODE + links * LINK
    team.seats[_LAPSED, 0] += lapsed
    return not listed


@shared
def regroup(team: Team, packed: Packed) -> None:
    """Rewrite the shared program from the links that some lane uses."""
    program, users, stride = team.program, team.users, len(team.values) + _OWN
    for number in range(program[0] * stride):
        users[number] &= _LISTED - 1
    nodes = packed.outputs
    while nodes < packed.nodes and users[nodes * stride]:
        nodes += 1
    program[0], program[1], team.seats[_LAPSED, 0] = nodes, packed.inputs, 0
    at = HEADER
    for turn in range(nodes):
        node = in_order(turn, nodes, packed.outputs)
        row, end = node * stride, at + NODE
        users[row] |= _LISTED
        for slot in range(node_slot(packed.inputs, nodes)):
            index = np.uint64(row + _OWN + slot)
            used = users[index] > 0
            program[np.uint64(end)], program[np.uint64(end + 1)] = slot, index
            users[index] |= _LISTED * used
            end += LINK * used
        program[at], program[at + 1] = node_slot(packed.inputs, node), row
        program[at + 2], at = (end - at - NODE) // LINK, end
