"""Choose the items that differ most."""

from collections.abc import Callable, Sequence
from typing import TypeVar

import numpy as np
from numpy.typing import ArrayLike

from manyways.neat.network import Network
from manyways.neat.networks import Networks

T = TypeVar("T")
Distances = Callable[[int], np.ndarray]  # from the item at an index to every item
_PROBES = 16
_ALIKE = 0.25  # what another task counts for, as a share, where its solution is the same


def most_different(distances_from: Distances, count: int, good: int | None = None) -> list[int]:
    """Item 0, then each time the item farthest from all chosen so far; never a duplicate.

    Only once the first `good` items are used up does it take the next ones, in order. A shorter
    choice is always the start of a longer one.
    """
    chosen, gaps = [0], distances_from(0).copy()
    gaps[0] = 0
    while len(chosen) < count and gaps.max() > 0:
        chosen.append(int(gaps[:good].argmax() if gaps[:good].any() else (gaps > 0).argmax()))
        gaps = np.minimum(gaps, distances_from(chosen[-1]))
        gaps[chosen[-1]] = 0
    return chosen


def by_rows(rows: ArrayLike, scaled: bool = False) -> Distances:
    """Euclidean between the rows of a table; if `scaled`, every column counts alike."""
    table = np.array(rows, float)
    if scaled:
        table /= np.maximum(np.ptp(table, axis=0), 1e-12)
    return lambda index: np.sqrt(np.square(table - table[index]).sum(axis=1))


def by_outputs(networks: Sequence[Network]) -> Distances:
    """For networks of which no behavior is known: by their outputs for fixed random inputs."""
    together = Networks.of(networks)
    probes = np.random.default_rng(0).uniform(-1, 1, (_PROBES, together.layout.inputs))
    return by_rows(together.probe(probes).reshape(len(together), -1))


def weighted(tasks: Distances, solutions: Distances | None) -> Distances:
    """Distances between tasks, which count for less where their solutions are alike."""
    if solutions is None:
        return tasks
    scale = solutions(int(solutions(0).argmax())).max() or 1
    return lambda index: tasks(index) * (_ALIKE + solutions(index) / scale)


def evenly(items: Sequence[T], most: int) -> list[T]:
    """At most so many items, spaced evenly from the first."""
    count = min(len(items), most)
    return [items[index * len(items) // count] for index in range(count)]
