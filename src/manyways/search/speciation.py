"""Sort genomes into species, each against the leaders of 32 species at once, one a lane."""

import math
from typing import NamedTuple

import numpy as np

from manyways.lanes.jit import inlined, kernel
from manyways.lanes.operations import Lanes, maximum, where
from manyways.lanes.rows import WIDTH, bitmask, item, load, lowest_lane, store
from manyways.lanes.threads import fork, next_part, threads_for, together
from manyways.neat.genes import marking_at
from manyways.neat.networks import Networks

_AT_ONCE, _GENES_A_THREAD = 128, 10_000
_MIXER = np.uint64(0x9E3779B97F4A7C15)
_ABSENT, _LENGTHS = range(2)  # the first rows of weights


class _Leaders(NamedTuple):
    """A row for each gene that some leader has, found by a hash of its marking."""

    slots: np.ndarray  # rows; 0 for none. A taken slot sends a marking on to the next
    markings: np.ndarray  # the first item counts the rows of genes
    weights: np.ndarray  # NaN where a leader lacks the gene


def speciate(
    networks: Networks,
    members: np.ndarray,
    parents: Networks,
    leaders: np.ndarray,
    most: int,
    threshold: float,
    coefficients: tuple[float, float],
) -> np.ndarray:
    """Each member's species: the first whose leader is within the `compatibility_distance`.

    `leaders` are among the parents. A member near none of them founds a species, and leads it. Once
    there are `most`, it joins the nearest.
    """
    species, least = np.zeros_like(members), np.full(len(members), math.inf)

    def compare(known: np.ndarray, first: int, room: int) -> None:
        threads = 1 if room else threads_for(len(networks.genes) // _GENES_A_THREAD)
        genomes = networks.genes, networks.starts, members, parents.genes, parents.starts, known
        together(
            _compare, (*genomes, first, room, threshold, *coefficients, species, least), threads
        )

    for first in range(0, count := len(leaders), WIDTH):
        compare(leaders[first : first + WIDTH], first, 0)
    while count < most and least.item(least.argmax()) >= threshold:
        compare(leaders[:0], count, min(most - count, WIDTH))
        count += WIDTH
    return species


@kernel
def _compare(
    genes: np.ndarray,
    starts: np.ndarray,
    members: np.ndarray,
    old_genes: np.ndarray,
    old_starts: np.ndarray,
    known: np.ndarray,
    first: int,
    room: int,
    threshold: float,
    structure: float,
    weights: float,
    species: np.ndarray,
    least: np.ndarray,
    board: np.ndarray,
) -> None:
    """Try members that have no species yet on those from `first`: `known` ones, or `room` new."""
    if fork(board) < 0:
        return
    size, longest, count = 2, 0, len(known)
    for leader in known:
        size += old_starts[leader + 1] - old_starts[leader]
    for member in members[: len(members) * min(room, 1)]:
        longest = max(longest, starts[member + 1] - starts[member])
    size, slots = size + room * longest, 64
    while slots < 4 * size:
        slots *= 2
    table = _Leaders(
        np.zeros(slots, np.int32), np.zeros(size, np.int64), np.empty((size, WIDTH), np.float32)
    )
    store(table.weights, _ABSENT, math.nan)
    store(table.weights, _LENGTHS, math.inf)
    for lane, leader in enumerate(known):
        _add(table, lane, old_genes[old_starts[leader] : old_starts[leader + 1]])

    while True:
        start = next_part(board) * _AT_ONCE
        if start >= len(members):
            break
        for at in range(start, min(start + _AT_ONCE, len(members))):
            if least[at] < threshold:
                continue
            genome = genes[starts[members[at]] : starts[members[at] + 1]]
            distances = _distances(table, genome, structure, weights)
            # No lane before the first that is near enough can be the nearest.
            near = bitmask(distances <= threshold)
            for lane in range(np.int64(lowest_lane(near)) if near else 0, count):
                if item(distances, lane) < least[at] and least[at] >= threshold:
                    least[at], species[at] = item(distances, lane), first + lane
                if least[at] < threshold:
                    break
            if least[at] >= threshold and count < room:
                _add(table, count, genome)
                least[at], species[at], count = 0, first + count, count + 1


@inlined
def _slot(table: _Leaders, marking: int) -> np.uint64:
    """The one that holds a marking's row, or else the empty one that would."""
    mask = np.uint64(len(table.slots) - 1)
    slot = np.uint64(marking) * _MIXER >> np.uint64(36) & mask
    while table.slots[slot] and table.markings[np.uint32(table.slots[slot])] != marking:
        slot = slot + np.uint64(1) & mask
    return slot


@inlined
def _add(table: _Leaders, lane: int, genome: np.ndarray) -> None:
    table.weights[_LENGTHS, lane] = len(genome)
    for index in range(len(genome)):
        slot = _slot(table, marking_at(genome, index))
        if not table.slots[slot]:
            table.markings[0] += 1
            table.slots[slot] = row = _LENGTHS + table.markings[0]
            table.markings[row] = marking_at(genome, index)
            store(table.weights, row, math.nan)
        table.weights[table.slots[slot], lane] = genome[index].weight


@inlined
def _distances(table: _Leaders, genome: np.ndarray, structure: float, weights: float) -> Lanes:
    lengths = load(table.weights, _LENGTHS)
    gaps = shared = where(lengths < 0.0, lengths, 0.0)
    for index in range(len(genome)):
        row = table.slots[_slot(table, marking_at(genome, index))]
        gap = abs(load(table.weights, row) - genome[np.uint64(index)].weight)
        gaps, shared = where(gap >= 0.0, gaps + gap, gaps), where(gap >= 0.0, shared + 1.0, shared)
    return structure * (lengths + len(genome) - 2.0 * shared) + weights * gaps / maximum(
        shared, 1.0
    )
