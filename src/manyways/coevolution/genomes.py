"""The genomes of one population: networks lie in arrays, and any other kind in a list."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from manyways.neat.mutation import Mutation
from manyways.neat.network import Network
from manyways.neat.networks import Networks

Mutate = Callable[[Any, np.random.Generator], Any]


def collect(genomes: list[Any]) -> Sequence[Any]:
    layouts = {genome.layout if type(genome) is Network else None for genome in genomes}
    return Networks.of(genomes) if len(layouts) == 1 and None not in layouts else genomes


def take(genomes: Sequence[Any], indices: np.ndarray) -> Sequence[Any]:
    if isinstance(genomes, Networks):
        return genomes.take(indices)
    return [genomes[index] for index in indices.tolist()]


def with_children(
    genomes: Sequence[Any], parents: np.ndarray, mutate: Mutate, rng: np.random.Generator
) -> Sequence[Any]:
    """The genomes, followed by a child of the one at each index."""
    if isinstance(mutate, Mutation) and mutate.is_plain and isinstance(genomes, Networks):
        children: Sequence[Any] = mutate.children(genomes, parents, rng)
    else:
        children = collect([mutate(genomes[parent], rng) for parent in parents.tolist()])
    if isinstance(genomes, Networks) and getattr(children, "layout", None) == genomes.layout:
        return genomes.joined(Networks.of(children))
    return [*genomes, *children]


def stored(genome: Any) -> Any:
    """A genome as arrays and JSON values."""
    return genome.state() if hasattr(genome, "from_state") else genome


def revived(state: Any, kin: Any) -> Any:
    """The reverse of `stored`, given any genome of the same class, or the class."""
    return kin.from_state(state) if state is not None and hasattr(kin, "from_state") else state
