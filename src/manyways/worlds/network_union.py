"""Different networks side by side, one a lane, run as one program: the union of their links.

A lane's weight is 0 for a link that its network lacks, so each gets exactly its own result.

Node n has rows 2n and 2n + 1 of `numbers`, its activation and bias. A link gets a later row when a
lane first brings it, and gives it back when `regroup` finds it unused. `links` says of each row:

    KEY     node * slots + source slot
    USERS   how many lanes use it; a link with none has lapsed
    NEXT    its node's link with the next higher key. A node's own row leads to its first
    CHAIN   the next row in its bucket, or among those given back

Buckets find a link by the low bits of its key. Row 0 is never a link, so 0 ends any list.
"""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from manyways.lanes.jit import inlined, shared
from manyways.lanes.rows import WIDTH, by_width, width
from manyways.neat.gpu_phenotypes import activate_wide
from manyways.neat.phenotypes import HEADER, LINK, NODE, Packed, activate, in_order, node_slot

_KEY, _USERS, _NEXT, _CHAIN = range(4)
_LAPSED, _SPARE, _GIVEN = range(3)  # counts of links, but _SPARE is the first row given back
_OWN = 2  # a node's numbers begin with its activation and bias


class NetworkUnion(NamedTuple):
    """One thread's scratch space. A kernel writes inputs to the first rows of `values`."""

    values: np.ndarray
    seats: np.ndarray  # each lane's network + 1
    numbers: np.ndarray
    links: np.ndarray
    buckets: np.ndarray
    counts: np.ndarray
    program: np.ndarray

    @classmethod
    def of(cls, packed: Packed, rows: Callable[..., Any]) -> "NetworkUnion":
        def words(count: int) -> np.ndarray:
            return rows(-(-count // WIDTH), np.int32).ravel()

        # Before a regrouping, each lane's last network may still have rows beside its new one.
        held = min(2 * WIDTH * packed.longest, len(packed.programs)) // (LINK + 1)
        links = min(held, packed.nodes * packed.slots)
        size = _OWN * packed.nodes + links
        return cls(
            rows(packed.slots),
            rows(1, np.int32),
            rows(size, np.int32),
            words(4 * size).reshape(-1, 4),
            words(1 << links.bit_length()),
            words(3),
            words(HEADER + packed.nodes * NODE + links * LINK),
        )

    @classmethod
    def alone(cls, values: Any, rows: Callable[..., Any]) -> "NetworkUnion":
        """For a GPU thread: one network, which runs its network's own wide program."""
        flat, table = np.zeros(0, np.int32), np.zeros((0, 0), np.int32)
        return cls(values, rows(1, np.int32), table, table, flat, flat, flat)


def _together(values: np.ndarray, union: NetworkUnion, packed: Packed) -> None:
    activate(union.program, union.numbers, values)


def _alone(values: np.ndarray, union: NetworkUnion, packed: Packed) -> None:
    activate_wide(packed.programs[packed.starts[union.seats[0, 0] - 1] :], values)


_activate = by_width(_together, _alone)


@shared
def activate_union(union: NetworkUnion, packed: Packed) -> None:
    _activate(union.values, union, packed)


@shared
def put_in_lane(union: NetworkUnion, packed: Packed, lane: int, network: int) -> bool:
    """Put a network in a lane, with no memory. Returns whether `regroup` is due."""
    for node in range(packed.programs[packed.starts[network]]):
        union.values[node_slot(packed.inputs, node), lane] = 0
    leaving, union.seats[0, lane] = union.seats[0, lane] - 1, network + 1
    if network == leaving or width(union.values) == 1:
        return False
    if leaving >= 0:
        if _has_shape_of_union(union, packed, leaving) and _are_alike(packed, leaving, network):
            _copy_numbers(union, packed, lane, network)
            return False
        _enter(union, packed, lane, leaving, np.int64(-1))
    missing = _enter(union, packed, lane, network, np.int64(1))  # a literal would compile it again
    # A lapsed link only adds zeros, so a few are cheaper to keep than to remove.
    nodes = union.program[0]
    return (
        missing or union.counts[_LAPSED] > 2 * nodes or not union.links[_OWN * (nodes - 1), _USERS]
    )


@inlined
def _has_shape_of_union(union: NetworkUnion, packed: Packed, network: int) -> bool:
    """Of a network that has run. The program has all of its links, so their counts decide."""
    program, at = packed.programs[packed.starts[network] :], HEADER
    if program[0] != union.program[0]:
        return False
    while at < program[HEADER + 1] and program[at + 2] == union.program[at + 2]:
        at += NODE + program[at + 2] * LINK
    return at == program[HEADER + 1]  # the first node's numbers follow the last node's links


@inlined
def _are_alike(packed: Packed, network: int, other: int) -> bool:
    """Whether their programs differ in their numbers alone."""
    ours, theirs = (
        packed.programs[packed.starts[network] :],
        packed.programs[packed.starts[other] :],
    )
    unlike = ours[HEADER + 1] ^ theirs[HEADER + 1]
    for at in range(np.uint64(0 if unlike else ours[HEADER + 1])):
        unlike |= ours[at] ^ theirs[at]
    return not unlike


@inlined
def _copy_numbers(union: NetworkUnion, packed: Packed, lane: int, network: int) -> None:
    """For a network with just the links of the union's program, which names the row of each."""
    program, numbers = packed.programs[packed.starts[network] :], union.numbers[:, lane]
    at = HEADER
    for _ in range(program[0]):
        row, own, count = union.program[at + 1], program[at + 1], program[at + 2]
        numbers[row], numbers[row + 1] = program[own], program[own + 1]
        rows, weights = union.program[at + NODE + 1 :], program[own + _OWN :]
        for link in range(count):
            numbers[np.uint32(rows[np.uint64(link * LINK)])] = weights[np.uint64(link)]
        at += NODE + count * LINK


@inlined
def _enter(union: NetworkUnion, packed: Packed, lane: int, network: int, change: int) -> bool:
    """Write (1) or erase (-1) a network's numbers. Returns whether the program lacks any."""
    program, links = packed.programs[packed.starts[network] :], union.links
    numbers, kept = union.numbers[:, lane], 1 if change > 0 else 0
    at, missing, lapsed = HEADER, program[0] > union.program[0], 0
    for _ in range(program[0]):
        node, own, count = program[at] - packed.inputs >> 1, program[at + 1], program[at + 2]
        numbers[_OWN * node] = program[own] * kept
        numbers[_OWN * node + 1] = program[own + 1] * kept
        links[_OWN * node, _USERS] += change
        sources, weights = program[at + NODE :], program[own + _OWN :]
        for link in range(count):
            key = node * len(union.values) + sources[np.uint64(link * LINK)]
            row = np.uint32(union.buckets[_bucket(union, key)])
            while row and links[row, _KEY] != key:
                row = np.uint32(links[row, _CHAIN])
            if not row:
                row, missing = np.uint32(_add_link(union, packed, node, key)), True
            numbers[row] = weights[link] * kept
            lapsed += np.int64(links[row, _USERS] + change == 0) - (links[row, _USERS] == 0)
            links[row, _USERS] += change
        at += NODE + count * LINK
    union.counts[_LAPSED] += lapsed
    return missing


@inlined
def _bucket(union: NetworkUnion, key: int) -> np.uint64:
    return np.uint64(key & len(union.buckets) - 1)


@inlined
def _add_link(union: NetworkUnion, packed: Packed, node: int, key: int) -> int:
    links, counts, bucket = union.links, union.counts, _bucket(union, key)
    row = counts[_SPARE]
    if row > 0:
        counts[_SPARE] = links[row, _CHAIN]
    else:
        row, counts[_GIVEN] = _OWN * packed.nodes + counts[_GIVEN], counts[_GIVEN] + 1
    before = _OWN * node
    while links[before, _NEXT] and links[links[before, _NEXT], _KEY] < key:
        before = links[before, _NEXT]
    links[row, _KEY], links[row, _NEXT], links[before, _NEXT] = key, links[before, _NEXT], row
    links[row, _CHAIN], union.buckets[bucket] = union.buckets[bucket], row
    return row


@inlined
def _drop_link(union: NetworkUnion, before: int, row: int) -> None:
    links, bucket = union.links, _bucket(union, union.links[row, _KEY])
    links[before, _NEXT] = links[row, _NEXT]
    other = union.buckets[bucket]
    if other == row:
        union.buckets[bucket] = links[row, _CHAIN]
    else:
        while links[other, _CHAIN] != row:
            other = links[other, _CHAIN]
        links[other, _CHAIN] = links[row, _CHAIN]
    links[row, _CHAIN], union.counts[_SPARE] = union.counts[_SPARE], row


@shared
def regroup(union: NetworkUnion, packed: Packed) -> None:
    """Rewrite the shared program from the links that some lane uses."""
    if width(union.values) == 1:
        return
    program, links, nodes = union.program, union.links, packed.outputs
    while nodes < packed.nodes and links[_OWN * nodes, _USERS]:
        nodes += 1
    at, union.counts[_LAPSED] = HEADER, 0
    for turn in range(max(nodes, program[0])):  # those past `nodes` only lose their links
        node = in_order(turn, nodes, packed.outputs) if turn < nodes else turn
        before, end = np.uint32(_OWN * node), at + NODE
        while True:
            row = np.uint32(links[before, _NEXT])
            if row == 0:
                break
            if links[row, _USERS]:
                program[np.uint64(end)] = links[row, _KEY] - node * len(union.values)
                program[np.uint64(end + 1)] = row
                before, end = row, end + LINK
            else:
                _drop_link(union, before, row)
        program[at], program[at + 1] = node_slot(packed.inputs, node), _OWN * node
        program[at + 2], at = (end - at - NODE) // LINK, end
    program[0], program[1] = nodes, packed.inputs
