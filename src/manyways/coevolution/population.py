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
    in_arrays,
    joined,
    revived,
    revived_all,
    stored,
    stored_all,
    take,
)
from manyways.coevolution.niches import MAX_RANK, Ladder, Niches, Queue, ResourceLimit, Species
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
        self._collect = collect or collected
        self._take_seeds()
        if not 0 < self._niche_count <= self.capacity:
            raise InputError(
                f"a capacity of {self.capacity} cannot be shared between {self._niche_count} niches"
            )
        table = np.full((len(self.seeds), COLUMNS), NOBODY)
        table[:, ID], table[:, [BORN, USED]] = np.arange(len(table)), 0
        table[:, NICHE] = self._niches_of(self._centroids)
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
        by_rung = isinstance(self.niches, Ladder)
        numbered = _by_rung(table, np.unique(table[:, NICHE])) if by_rung else table
        parents, queue = turned(numbered, queue, self._niche_count, self.batch, batch_number)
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
        table, niches, lowest, ranks = old.table, self._niches_of(children), 0, None
        if isinstance(self.niches, Ladder):
            ranks = np.union1d(table[:, NICHE], niches)
            table, niches = _by_rung(table, ranks), ranks.searchsorted(niches)
            high = niches >= (lowest := len(ranks) - self._niche_count)
            partners[viable[~high]] = NOBODY
            viable, niches, children = viable[high], niches[high], take(children, high.nonzero()[0])
            # Low seeds stay until a child enters, since the next id follows the youngest member's.
            lowest *= bool(len(viable))
        newcomers = parents, partners, judges.table, niches, first_id, born
        room = self.capacity // self._niche_count
        rows, table, kept, queue, left = admitted(table, old.queue, *newcomers, room, lowest)
        if ranks is not None:
            rows[:, NICHE], table[:, NICHE] = ranks[rows[:, NICHE]], ranks[table[:, NICHE]]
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
        require(((table[:, NICHE] >= 0) & (table[:, NICHE] < self._niche_limit)).all(), "niche")
        require((np.diff(table[queue, NICHE]) >= 0).all(), "queue")
        self._now = Members(table, genomes, objects(partners), queue)

    def _take_seeds(self) -> None:
        self._niche_count = self.niches.count(self.seeds)
        self._niche_limit = MAX_RANK + 1 if isinstance(self.niches, Ladder) else self._niche_count
        self._centroids = self._collect(self.seeds)

    def _set(self, column: int | list[int], values: Any) -> None:
        table = self._now.table.copy()
        table[:, column] = values
        self._now = self._now._replace(table=table)

    def _niches_of(self, genomes: Sequence[Any]) -> np.ndarray:
        niches = self.niches
        if type(niches) in (Queue, ResourceLimit) or not len(genomes):
            return np.zeros(len(genomes), np.int64)
        if type(niches) is Species and in_arrays(genomes) and hasattr(niches.distance, "nearest"):
            found = np.asarray(niches.distance.nearest(genomes, self._centroids), np.int64)
            unknown = set(found.ravel().tolist()).difference(range(self._niche_count))
            if unknown or found.shape != (len(genomes),):
                raise InputError(f"nearest must give each genome the index of a seed, not {found}")
            return found
        return np.array([self._niche(genome) for genome in genomes], np.int64)

    def _niche(self, genome: Any) -> int:
        niche = self.niches.assign(genome, self.seeds)
        if not isinstance(niche, int | np.integer) or not 0 <= niche < self._niche_limit:
            raise InputError(
                f"assign() must return a niche from 0 to {self._niche_limit - 1}, not {niche!r}"
            )
        return niche


def _by_rung(table: np.ndarray, ranks: np.ndarray) -> np.ndarray:
    """A copy with each rank's index in its place: the kernels need niches numbered without gaps."""
    table = table.copy()
    table[:, NICHE] = ranks.searchsorted(table[:, NICHE])
    return table
