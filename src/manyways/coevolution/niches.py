"""Ways to keep a coevolving population diverse: implementations of one small protocol."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, Protocol

from manyways.base.arrays import checked_int
from manyways.base.errors import InputError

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


class Queue:
    """One queue for the whole population: the paper's control."""

    uses: int | None = None

    def count(self, seeds: Sequence[Any]) -> int:
        return 1

    def assign(self, genome: Any, seeds: Sequence[Any]) -> int:
        return 0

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


class ResourceLimit(Queue):
    """One queue whose members can each admit only so many children of the other population."""

    def __init__(self, uses: int = 5) -> None:
        self.uses = _checked_uses(uses)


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


def _checked_uses(uses: int) -> int:
    return checked_int(uses, "uses", 1, 10**9)
