"""Distances between genomes, whose genes are matched by historical marking."""

import math

import numpy as np

from manyways.lanes.jit import inlined, lean_kernel
from manyways.neat.genes import marking_at
from manyways.neat.network import Network
from manyways.neat.networks import Networks

_GLANCE = 4  # genes


def weight_distance(a: Network, b: Network) -> float:
    """The Euclidean distance between two networks' weights, a missing one being 0."""
    return math.sqrt(_squares(a.genes, b.genes, math.inf))


def nearest_by_weights(networks: Networks, others: Networks) -> np.ndarray:
    """(networks,): for each, the index of the first other at the least `weight_distance`."""
    nearest = np.empty(len(networks), np.int64)
    _find_nearest(networks.genes, networks.starts, others.genes, others.starts, nearest)
    return nearest


weight_distance.nearest = nearest_by_weights  # type: ignore[attr-defined]


def compatibility_distance(
    a: Network, b: Network, structure: float = 1.0, weights: float = 0.4
) -> float:
    """NEAT's distance between two networks.

    It is `structure` for each unshared gene, plus `weights` times the others' mean gap.
    """
    return _compatibility(a.genes, b.genes, float(structure), float(weights))


@lean_kernel
def _compatibility(a: np.ndarray, b: np.ndarray, structure: float, weights: float) -> float:
    i = j = shared = 0
    gaps = 0.0
    while i < len(a) and j < len(b):
        left, right = marking_at(a, i), marking_at(b, j)
        if left == right:
            gaps += abs(np.float64(a[np.uint64(i)].weight) - b[np.uint64(j)].weight)
            shared += 1
        i, j = i + (left <= right), j + (right <= left)
    return structure * (len(a) + len(b) - 2 * shared) + weights * gaps / max(shared, 1)


@lean_kernel
def _squares(a: np.ndarray, b: np.ndarray, enough: float) -> float:
    """The sum of the squared gaps, or a part of it that is over `enough`."""
    i = j = 0
    squares = 0.0
    while (i < len(a) or j < len(b)) and squares <= enough:
        left, right = _marking(a, i), _marking(b, j)
        gap = (a[i].weight if left <= right else 0.0) - (b[j].weight if right <= left else 0.0)
        squares += gap * gap
        i, j = i + (left <= right), j + (right <= left)
    return squares


@lean_kernel
def _find_nearest(
    a: np.ndarray, a_starts: np.ndarray, b: np.ndarray, b_starts: np.ndarray, nearest: np.ndarray
) -> None:
    for i in range(len(nearest)):
        genome, least, likeliest = a[a_starts[i] : a_starts[i + 1]], math.inf, 0
        # Starting with one whose first genes are near lets the other comparisons stop early.
        for j in range(len(b_starts) - 1):
            other = b[b_starts[j] : b_starts[j + 1]]
            squares = _squares(genome[:_GLANCE], other[:_GLANCE], least)
            if squares < least:
                least, likeliest = squares, j
        least, nearest[i] = math.inf, likeliest
        for turn in range(-1, len(b_starts) - 1):
            j = likeliest if turn < 0 else turn
            squares = _squares(genome, b[b_starts[j] : b_starts[j + 1]], least)
            if (squares, j) < (least, nearest[i]):
                least, nearest[i] = squares, j


@inlined
def _marking(genes: np.ndarray, index: int) -> int:
    return marking_at(genes, index) if index < len(genes) else 2**63 - 1
