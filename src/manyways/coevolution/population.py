"""One side of a coevolution: queues of members that have met the minimal criterion."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from operator import attrgetter
from typing import Any

import numpy as np

from manyways.base.errors import InputError
from manyways.base.settings import Settings, setting
from manyways.coevolution.niches import Niches, Queue

MAX_CAPACITY = 100_000


@dataclass(slots=True, eq=False)
class Member:
    genome: Any
    id: int  # counts entries, so the lowest is the oldest
    born: int  # the batch
    niche: int
    used: int = 0  # how many children of the other population it has admitted
    # The member of the other population that admitted this one. It is kept after it has left.
    partner: Any = None
    partner_id: int = -1
    partner_niche: int = -1


class QueueSettings(Settings):
    capacity: int = setting(250, "Most members; the oldest leave first.", 1, MAX_CAPACITY)
    batch: int = setting(40, "Parents in a batch, each with one child.", 1, MAX_CAPACITY)


class Population:
    """`mutate(genome, rng)` returns a child and leaves the parent as it is.

    Iterating gives the genomes, oldest first; `members` adds their ages, niches and partners.
    """

    def __init__(
        self,
        seeds: Iterable[Any],
        mutate: Callable[[Any, np.random.Generator], Any],
        capacity: int = 250,
        batch: int = 40,
        niches: Niches | None = None,
    ) -> None:
        sizes = QueueSettings(capacity=capacity, batch=batch)
        self.capacity, self.batch = sizes.capacity, sizes.batch
        self.seeds, self.mutate, self.niches = list(seeds), mutate, niches or Queue()
        if not self.seeds:
            raise InputError("a population needs at least one seed")
        self.queues: list[list[Member]] = [[] for _ in range(self.niches.count(self.seeds))]
        if not 0 < len(self.queues) <= self.capacity:
            raise InputError(
                f"a capacity of {self.capacity} cannot be shared between {len(self.queues)} niches"
            )
        self.entered = 0
        for seed in self.seeds:
            self.enqueue(seed, born=0)

    @property
    def members(self) -> list[Member]:
        return sorted((member for queue in self.queues for member in queue), key=attrgetter("id"))

    def __iter__(self) -> Iterator[Any]:
        return (member.genome for member in self.members)

    def __len__(self) -> int:
        return sum(map(len, self.queues))

    def next_parents(self, batch_number: int) -> list[Member]:
        """Take parents from the front of each queue and put them back at its end."""
        share, spare = divmod(self.batch, len(self.queues))
        parents = []
        for niche, queue in enumerate(self.queues):
            count = share + (
                (niche - batch_number * spare) % len(self.queues) < spare
            )  # spares go round
            parents += queue[:count]
            queue[:] = queue[count:] + queue[:count]
        return parents

    def enqueue(self, genome: Any, born: int) -> Member:
        niche = self.niches.assign(genome, self.seeds)
        if not isinstance(niche, int | np.integer) or not 0 <= niche < len(self.queues):
            raise InputError(
                f"assign() must return a niche from 0 to {len(self.queues) - 1}, not {niche!r}"
            )
        member = Member(genome, self.entered, born, int(niche))
        self.queues[niche].append(member)
        self.entered += 1
        return member

    def remove_oldest(self) -> None:
        room = self.capacity // len(self.queues)
        for queue in self.queues:
            if len(queue) > room:
                oldest_kept = sorted(member.id for member in queue)[-room]
                queue[:] = [member for member in queue if member.id >= oldest_kept]
