"""Distances between genomes, whose genes are matched by historical marking."""

import math

import numpy as np

from manyways.core.jit import inlined, lean_kernel
from manyways.neat.genes import marking_at
from manyways.neat.network import Network


def weight_distance(a: Network, b: Network) -> float:
    """Euclidean over all weights, a missing one being 0."""
    return math.sqrt(_compare(a.genes, b.genes)[2])


def compatibility_distance(
    a: Network, b: Network, structure: float = 1.0, weights: float = 0.4
) -> float:
    """NEAT's: `structure` for each unshared gene, plus `weights` times the shared ones' mean gap."""
    return compatibility(a.genes, b.genes, float(structure), float(weights))


@lean_kernel
def compatibility(a: np.ndarray, b: np.ndarray, structure: float, weights: float) -> float:
    shared, gaps, _ = _compare(a, b)
    return structure * (len(a) + len(b) - 2 * shared) + weights * gaps / max(shared, 1)


@lean_kernel
def _compare(a: np.ndarray, b: np.ndarray) -> tuple[int, float, float]:
    """The count of shared genes, the sum of their gaps, and the sum of all squared gaps."""
    i = j = shared = 0
    gaps = squares = 0.0
    while i < len(a) or j < len(b):
        left, right = _marking(a, i), _marking(b, j)
        gap = (a[i].weight if left <= right else 0.0) - (b[j].weight if right <= left else 0.0)
        squares += gap * gap
        if left == right:
            shared, gaps = shared + 1, gaps + abs(gap)
        i, j = i + (left <= right), j + (right <= left)
    return shared, gaps, squares


@inlined
def _marking(genes: np.ndarray, index: int) -> int:
    return marking_at(genes, index) if index < len(genes) else 2**63 - 1
