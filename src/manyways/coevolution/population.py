"""One side of a coevolution: queues of members that have met the minimal criterion."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from manyways.base.arrays import objects
from manyways.base.errors import InputError
from manyways.base.settings import Settings, setting
from manyways.base.state import State, require
from manyways.coevolution.genomes import (
    Collect,
    Mutate,
    children_of,
    collected,
    copies,
    joined,
    revived,
    revived_all,
    stored,
    stored_all,
    take,
)
from manyways.coevolution.niches import Niches, Queue, Seeds, as_queue
from manyways.coevolution.queues import (
    BORN,
    COLUMNS,
    ID,
    NICHE,
    NOBODY,
    PARTNER,
    PARTNER_NICHE,
    USED,
    admitted,
    turned,
)

MAX_CAPACITY = 100_000


@dataclass(frozen=True, slots=True, eq=False)
class Member:
    """An agent or task in `Population.members`: its `genome` and its `niche`.

    `parent_id`, `partner_id` and `partner_niche` are -1 where there is none.
    """

    genome: Any
    partner: Any  # the genome of the other side that admitted it, kept after that has left
    id: int  # counts the entries on both sides, so the lowest is the oldest
    born: int  # the batch in which it entered
    niche: int
    used: int  # how many children of the other side it has admitted
    parent_id: int
    partner_id: int
    partner_niche: int


class Members(NamedTuple):
    """Members side by side, oldest first. A change makes new arrays, so it is easy to undo."""

    table: np.ndarray  # (members, columns)
    genomes: Sequence[Any]
    partners: np.ndarray  # of genomes
    queue: np.ndarray  # indices of members: niche by niche, each from its front to its end


class Turnover(NamedTuple):
    """Who came and who went in a batch."""

    table: np.ndarray
    genomes: Sequence[Any]
    left: np.ndarray  # ids


class QueueSettings(Settings):
    """The size of a population, as a section of a coevolution's settings."""

    capacity: int = setting(250, "Most members; the oldest leave first.", 1, MAX_CAPACITY)
    batch: int = setting(40, "Parents in a batch, each with one child.", 1, MAX_CAPACITY)


class Population:
    """The agents or the tasks of a coevolution, beginning with `seeds`.

    `mutate(genome, rng)` returns a child and leaves the parent as it is. Each batch, `batch`
    parents have a child each. `niches` divide the `capacity` equally, rounding down.
    Iterating gives the genomes, oldest first; `members` adds their ages, niches and partners.
    `collect(genomes)` may lay new ones out as a `Resident`.
    """

    def __init__(
        self,
        seeds: Iterable[Any],
        mutate: Mutate,
        capacity: int = 250,
        batch: int = 40,
        niches: Niches | None = None,
        collect: Collect | None = None,
    ) -> None:
        sizes = QueueSettings(capacity=capacity, batch=batch)
        self.capacity, self.batch = sizes.capacity, sizes.batch
        self.seeds, self.mutate, self.niches = list(seeds), mutate, niches or Queue()
        if not self.seeds:
            raise InputError("a population needs at least one seed")
        self._collect, self._niches = collect or collected, as_queue(self.niches)
        self._take_seeds()
        if not 0 < (count := self._seeds.niches) <= self.capacity:
            raise InputError(
                f"a capacity of {self.capacity} cannot be shared between {count} niches"
            )
        table = np.full((len(self.seeds), COLUMNS), NOBODY)
        table[:, ID], table[:, [BORN, USED]] = np.arange(len(table)), 0
        table[:, NICHE] = self._niches._assign_all(self._seeds.collected, self._seeds)
        queue = table[:, NICHE].argsort(kind="stable")
        self._now = Members(table, self._collect(self.seeds), np.empty(len(table), object), queue)
        self.turnover = Turnover(table[:0], [], queue[:0])

    @property
    def genomes(self) -> Sequence[Any]:
        """Oldest first: `Networks` if they are networks of one shape, a `Resident`, or a list."""
        return self._now.genomes

    @property
    def ids(self) -> np.ndarray:
        """(members,): their ids, oldest first."""
        return self._now.table[:, ID].copy()

    @property
    def members(self) -> list[Member]:
        """A `Member` for each, oldest first."""
        table, genomes, partners, _ = self._now
        return [
            Member(genome, partner, *row)
            for genome, partner, row in zip(genomes, partners, table.tolist(), strict=True)
        ]

    def __iter__(self) -> Iterator[Any]:
        return iter(self.genomes)

    def __len__(self) -> int:
        return len(self._now.table)

    def next_parents(self, batch_number: int) -> np.ndarray:
        """Take parents from the front of each queue, put them back at its end, and give indices."""
        table, genomes, partners, queue = self._now
        queues = self._niches._queues_of(table[:, NICHE].copy())
        parents, queue = turned(queues, queue, self._seeds.niches, self.batch, batch_number)
        self._now = Members(table, genomes, partners, queue)
        return parents

    def with_children(self, parents: np.ndarray, rng: np.random.Generator) -> Sequence[Any]:
        """The members, followed by a child of the one at each index."""
        if not len(parents):
            return self.genomes
        children = self._collect(children_of(self.genomes, parents, self.mutate, rng))
        if len(children) != len(parents):
            raise InputError(
                f"there must be a child for each of the {len(parents)} parents, not {len(children)}"
            )
        return joined(self.genomes, children)

    def admit(
        self,
        everyone: Sequence[Any],
        parents: np.ndarray,
        partners: np.ndarray,
        judges: Members,
        first_id: int,
        born: int,
    ) -> None:
        """Enqueue the children that found a partner; from a full niche, the oldest leave.

        `everyone` is the members and then the children. For each child, `parents` has an index
        among the members, and `partners` one among the `judges` or NOBODY.
        """
        old, viable = self._now, (partners != NOBODY).nonzero()[0]
        children = take(everyone, viable + len(old.table))
        niches = self._niches._assign_children(
            children, self._seeds, old.table[:, NICHE], parents[viable]
        )
        queues = self._niches._queues_of(np.concatenate([old.table[:, NICHE], niches]))
        if (lowest := queues.item(queues.argmax()) + 1 - self._seeds.niches) > 0:
            high = queues[len(old.table) :] >= lowest
            partners[viable[~high]] = NOBODY
            viable, niches, children = viable[high], niches[high], take(children, high.nonzero()[0])
            queues = np.delete(queues, len(old.table) + (~high).nonzero()[0])
            # Low seeds stay until a child enters, since the next id follows the youngest member's.
            lowest *= bool(len(viable))
        newcomers = parents, partners, judges.table, niches, queues, first_id, born
        room = self.capacity // self._seeds.niches
        rows, table, kept, queue, left = admitted(old.table, old.queue, *newcomers, room, lowest)
        found = np.empty(len(parents), object)
        found[viable] = objects(copies(judges.genomes, partners[viable]))
        self._now = Members(
            table, take(everyone, kept), np.concatenate([old.partners, found])[kept], queue
        )
        self.turnover = Turnover(rows[len(old.table) :], children, left)

    def pair_seeds(self, partners: np.ndarray, judges: Members) -> None:
        """Give each seed its partner: an index among the judges, or NOBODY."""
        rows = judges.table[partners][:, [ID, NICHE]]
        self._set([PARTNER, PARTNER_NICHE], np.where(partners[:, None] == NOBODY, NOBODY, rows))
        genomes = [None if at == NOBODY else judges.genomes[at] for at in partners.tolist()]
        self._now = self._now._replace(partners=objects(genomes))
        self.turnover = Turnover(self._now.table, self.genomes, partners[:0])

    def state(self) -> State:
        table, genomes, partners, queue = self._now
        state = {"table": table, "queue": queue, "genomes": stored_all(genomes)}
        return state | {
            "seeds": list(map(stored, self.seeds)),
            "partners": list(map(stored, partners)),
        }

    def restore(self, state: State, partner_kin: Any) -> None:
        """`partner_kin` is any genome of the other side."""
        self.seeds = [revived(seed, self.seeds[0]) for seed in state["seeds"]]
        self._take_seeds()
        genomes = self._collect(revived_all(state["genomes"], self.seeds[0]))
        partners = [revived(partner, partner_kin) for partner in state["partners"]]
        table, queue = (np.ascontiguousarray(state[name], np.int64) for name in ("table", "queue"))
        require(table.shape == (len(genomes), COLUMNS), "table of members")
        require(sorted(queue) == list(range(len(partners))) == list(range(len(table))), "queue")
        highest = self._niches._highest_niche(self._seeds)
        require(((table[:, NICHE] >= 0) & (table[:, NICHE] <= highest)).all(), "niche")
        require((np.diff(table[queue, NICHE]) >= 0).all(), "queue")
        self._now = Members(table, genomes, objects(partners), queue)

    def _take_seeds(self) -> None:
        self._seeds = Seeds(self.seeds, self._collect(self.seeds), self.niches.count(self.seeds))

    def _set(self, column: int | list[int], values: Any) -> None:
        table = self._now.table.copy()
        table[:, column] = values
        self._now = self._now._replace(table=table)
