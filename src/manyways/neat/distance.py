"""Distances between genomes, whose genes are matched by historical marking."""

import math

import numpy as np

from manyways.lanes.jit import inlined, lean_kernel
from manyways.neat.genes import marking_at
from manyways.neat.network import Network
from manyways.neat.networks import Networks


def weight_distance(a: Network, b: Network) -> float:
    """Euclidean over all weights, a missing one being 0."""
    return _euclidean(a.genes, b.genes)


def nearest_by_weights(networks: Networks, others: Networks) -> np.ndarray:
    """(networks,): for each, the index of the first other at the least `weight_distance`."""
    distances = np.empty((len(networks), len(others)))
    _all_euclidean(networks.genes, networks.starts, others.genes, others.starts, distances)
    return distances.argmin(axis=1)


def compatibility_distance(
    a: Network, b: Network, structure: float = 1.0, weights: float = 0.4
) -> float:
    """NEAT's: `structure` for each unshared gene, plus `weights` times the others' mean gap."""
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
def _euclidean(a: np.ndarray, b: np.ndarray) -> float:
    i = j = 0
    squares = 0.0
    while i < len(a) or j < len(b):
        left, right = _marking(a, i), _marking(b, j)
        gap = (a[i].weight if left <= right else 0.0) - (b[j].weight if right <= left else 0.0)
        squares += gap * gap
        i, j = i + (left <= right), j + (right <= left)
    return math.sqrt(squares)


@lean_kernel
def _all_euclidean(
    a: np.ndarray, a_starts: np.ndarray, b: np.ndarray, b_starts: np.ndarray, table: np.ndarray
) -> None:
    for i in range(len(a_starts) - 1):
        for j in range(len(b_starts) - 1):
            table[i, j] = _euclidean(
                a[a_starts[i] : a_starts[i + 1]], b[b_starts[j] : b_starts[j + 1]]
            )


@inlined
def _marking(genes: np.ndarray, index: int) -> int:
    return marking_at(genes, index) if index < len(genes) else 2**63 - 1
