"""The genomes of one population: `Networks`, `Resident` tasks, or else a list."""

from collections.abc import Callable, Iterator, Sequence
from typing import Any

import numpy as np

from manyways.neat.network import Network
from manyways.neat.networks import Networks
from manyways.worlds.resident import Resident

Mutate = Callable[[Any, np.random.Generator], Any]
Collect = Callable[[Sequence[Any]], Sequence[Any]]


def collected(genomes: Sequence[Any]) -> Sequence[Any]:
    """`Networks` if they are networks of one shape."""
    if in_arrays(genomes):
        return genomes
    layouts = {genome.layout if type(genome) is Network else None for genome in genomes}
    return Networks.of(genomes) if len(layouts) == 1 and None not in layouts else genomes


def in_arrays(genomes: Sequence[Any]) -> bool:
    return type(genomes) is not list and isinstance(genomes, Networks | Resident)


def take(genomes: Any, indices: np.ndarray) -> Sequence[Any]:
    return genomes.take(indices) if in_arrays(genomes) else [genomes[at] for at in indices.tolist()]


def copies(genomes: Sequence[Any], indices: np.ndarray) -> Iterator[Any]:
    """Single genomes to keep. `Networks` would remember each that they made, at a cost."""
    return map(getattr(genomes, "copy_of", genomes.__getitem__), indices.tolist())


def children_of(
    genomes: Sequence[Any], parents: np.ndarray, mutate: Any, rng: np.random.Generator
) -> Sequence[Any]:
    """A child of the genome at each index."""
    if in_arrays(genomes) and breeds_many(mutate):
        return mutate.children(genomes, parents, rng)
    return [mutate(genomes[parent], rng) for parent in parents.tolist()]


def breeds_many(mutate: Mutate) -> bool:
    """Whether a mutation has `children`, and no subclass has since changed what a call does."""
    for each in type(mutate).__mro__:
        if "children" in vars(each) or "__call__" in vars(each):
            return "children" in vars(each)
    return False


def joined(genomes: Any, more: Any) -> Sequence[Any]:
    alike = getattr(genomes, "layout", None) == getattr(more, "layout", None)
    if in_arrays(genomes) and type(more) is type(genomes) and alike:
        return genomes.joined(more)
    return [*genomes, *more]


def stored(genome: Any) -> Any:
    """A genome as arrays and JSON values."""
    return genome.state() if hasattr(genome, "from_state") else genome


def revived(state: Any, kin: Any) -> Any:
    """The reverse of `stored`, given any genome of the same class, or the class."""
    return kin.from_state(state) if state is not None and hasattr(kin, "from_state") else state


def stored_all(genomes: Sequence[Any]) -> Any:
    return genomes.state() if isinstance(genomes, Networks) else list(map(stored, genomes))


def revived_all(state: Any, kin: Any) -> Sequence[Any]:
    return (
        Networks.from_state(state)
        if isinstance(state, dict)
        else [revived(each, kin) for each in state]
    )
