"""Ways to keep a coevolving population diverse: implementations of one small protocol."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple, Protocol

import numpy as np

from manyways.base.arrays import checked_int
from manyways.base.errors import InputError
from manyways.coevolution.genomes import in_arrays

MAX_RANK = 2**31 - 1


class Niches(Protocol):
    """The protocol of what keeps a population diverse. Subclass `Queue` for your own.

    Each niche is a queue of its own, with an equal share of the capacity and the batch.
    """

    @property
    def uses(self) -> int | None:
        """How many children of the other population a member may admit in its life, or None."""

    def count(self, seeds: Sequence[Any]) -> int:
        """How many niches there are."""

    def assign(self, genome: Any, seeds: Sequence[Any]) -> int:
        """The niche that a genome joins, from 0."""


class Seeds(NamedTuple):
    """A population's first genomes, as given and side by side, and their count of niches."""

    listed: Sequence[Any]
    collected: Sequence[Any]
    niches: int


class Queue:
    """One queue for the whole population: the paper's control."""

    uses: int | None = None

    def count(self, seeds: Sequence[Any]) -> int:
        return 1

    def assign(self, genome: Any, seeds: Sequence[Any]) -> int:
        return 0

    def _assign_all(self, genomes: Sequence[Any], seeds: Seeds) -> np.ndarray:
        if type(self).assign is Queue.assign:
            return np.zeros(len(genomes), np.int64)
        niches = [self.assign(genome, seeds.listed) for genome in genomes]
        highest = self._highest_niche(seeds)
        for niche in niches:
            if not isinstance(niche, int | np.integer) or not 0 <= niche <= highest:
                raise InputError(f"assign() must return a niche from 0 to {highest}, not {niche!r}")
        return np.array(niches, np.int64)

    def _assign_children(
        self, children: Sequence[Any], seeds: Seeds, niches: np.ndarray, parents: np.ndarray
    ) -> np.ndarray:
        """`niches` has those of the members, and `parents` an index among them for each child."""
        return self._assign_all(children, seeds)

    def _highest_niche(self, seeds: Seeds) -> int:
        return seeds.niches - 1

    def _queues_of(self, niches: np.ndarray) -> np.ndarray:
        """The queue of each, from 0 and in their order. Only the highest `count` queues stay."""
        return niches

    def _limit_to(self, uses: int | None) -> None:
        if uses is not None:
            self.uses = _checked_uses(uses)


@dataclass(init=False)
class Species(Queue):
    """Each seed is the fixed centroid of a species, and a genome joins the nearest.

    With `uses`, its members also have a resource limit.
    """

    distance: Callable[[Any, Any], float]

    def __init__(self, distance: Callable[[Any, Any], float], uses: int | None = None) -> None:
        self.distance = distance
        self._limit_to(uses)

    def count(self, seeds: Sequence[Any]) -> int:
        return len(seeds)

    def assign(self, genome: Any, seeds: Sequence[Any]) -> int:
        distances = [self.distance(genome, seed) for seed in seeds]
        try:
            sound = not math.isnan(math.fsum(distances))
        except TypeError:
            sound = False
        if not sound:
            raise InputError(
                f"a species' distance must return a number, but gave {distances!r:.60}"
            )
        return distances.index(min(distances))

    def _assign_all(self, genomes: Sequence[Any], seeds: Seeds) -> np.ndarray:
        nearest = type(self).assign is Species.assign and getattr(self.distance, "nearest", None)
        if not (nearest and in_arrays(genomes) and len(genomes)):
            return super()._assign_all(genomes, seeds)
        found = np.asarray(nearest(genomes, seeds.collected), np.int64)
        unknown = set(found.ravel().tolist()).difference(range(seeds.niches))
        if unknown or found.shape != (len(genomes),):
            raise InputError(f"nearest must give each genome the index of a seed, not {found}")
        return found


class ResourceLimit(Queue):
    """One queue whose members can each admit only so many children of the other population."""

    def __init__(self, uses: int = 5) -> None:
        self.uses = _checked_uses(uses)


class Families(Queue):
    """A queue for the descendants of each seed, so that none can displace another's.

    If there are fewer seeds than `least`, the first children found the other families.
    With `uses`, its members also have a resource limit.
    """

    def __init__(self, least: int = 1, uses: int | None = None) -> None:
        self.least = checked_int(least, "least", 0, 10**9)
        self._limit_to(uses)

    def count(self, seeds: Sequence[Any]) -> int:
        return max(len(seeds), self.least)

    def _assign_all(self, genomes: Sequence[Any], seeds: Seeds) -> np.ndarray:
        return np.arange(len(genomes))

    def _assign_children(
        self, children: Sequence[Any], seeds: Seeds, niches: np.ndarray, parents: np.ndarray
    ) -> np.ndarray:
        founded = np.arange(niches.max() + 1, seeds.niches)[: len(parents)]
        return np.concatenate([founded, niches[parents[len(founded) :]]])


class Ladder(Queue):
    """A queue for each of the `rungs` highest ranks so far; members of lower ranks leave.

    `rank(genome)` is a whole number from 0, such as a size. So a population only climbs.
    With `uses`, its members also have a resource limit.
    """

    def __init__(
        self, rank: Callable[[Any], int], rungs: int = 10, uses: int | None = None
    ) -> None:
        if not callable(rank):
            raise InputError(f"a ladder's rank must be a function of a genome, not {rank!r:.60}")
        self.rank, self.rungs = rank, checked_int(rungs, "rungs", 1, 10**9)
        self._limit_to(uses)

    def count(self, seeds: Sequence[Any]) -> int:
        return self.rungs

    def assign(self, genome: Any, seeds: Sequence[Any]) -> int:
        return checked_int(self.rank(genome), "a ladder's rank", 0, MAX_RANK)

    def _highest_niche(self, seeds: Seeds) -> int:
        return MAX_RANK

    def _queues_of(self, niches: np.ndarray) -> np.ndarray:
        return np.unique(niches).searchsorted(niches)


class _Borrowed(Queue):
    def __init__(self, niches: Niches) -> None:
        self._niches = niches

    def assign(self, genome: Any, seeds: Sequence[Any]) -> int:
        return self._niches.assign(genome, seeds)


def as_queue(niches: Niches) -> Queue:
    """Niches that have only the protocol get the rest of what a population calls."""
    return niches if isinstance(niches, Queue) else _Borrowed(niches)


def _checked_uses(uses: int) -> int:
    return checked_int(uses, "uses", 1, 10**9)
