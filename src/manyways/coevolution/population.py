"""One side of a coevolution: queues of members that have met the minimal criterion."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from manyways.base.errors import InputError
from manyways.base.settings import Settings, setting
from manyways.base.state import State, require
from manyways.coevolution.genomes import Mutate, collect, revived, stored, take
from manyways.coevolution.niches import Niches, Queue, Species
from manyways.neat.distance import nearest_by_weights, weight_distance
from manyways.neat.networks import Networks

MAX_CAPACITY = 100_000
NOBODY = -1  # in place of an id or index
ID, BORN, NICHE, USED, PARENT, PARTNER, PARTNER_NICHE = range(7)  # the columns of a table


@dataclass(frozen=True, slots=True, eq=False)
class Member:
    genome: Any
    partner: Any  # the genome of the other side that admitted it, kept after that has left
    id: int  # counts the entries on both sides, so the lowest is the oldest
    born: int  # the batch
    niche: int
    used: int  # how many children of the other side it has admitted
    parent_id: int
    partner_id: int
    partner_niche: int


class Members(NamedTuple):
    """Members side by side, oldest first. A change makes new arrays, so it is easy to undo."""

    table: np.ndarray  # (members, columns)
    genomes: Sequence[Any]
    partners: Sequence[Any]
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
    """

    def __init__(
        self,
        seeds: Iterable[Any],
        mutate: Mutate,
        capacity: int = 250,
        batch: int = 40,
        niches: Niches | None = None,
    ) -> None:
        sizes = QueueSettings(capacity=capacity, batch=batch)
        self.capacity, self.batch = sizes.capacity, sizes.batch
        self.seeds, self.mutate, self.niches = list(seeds), mutate, niches or Queue()
        if not self.seeds:
            raise InputError("a population needs at least one seed")
        self._niche_count, self._centroids = self.niches.count(self.seeds), collect(self.seeds)
        if not 0 < self._niche_count <= self.capacity:
            raise InputError(
                f"a capacity of {self.capacity} cannot be shared between {self._niche_count} niches"
            )
        table = self._rows(self.seeds, first_id=0, born=0)
        queue = table[:, NICHE].argsort(kind="stable")
        self._now = Members(table, collect(self.seeds), [None] * len(table), queue)
        self.turnover = Turnover(table[:0], [], queue[:0])

    @property
    def genomes(self) -> Sequence[Any]:
        """Oldest first: `Networks` if they are networks of one shape, or else a list."""
        return self._now.genomes

    @property
    def ids(self) -> np.ndarray:
        return self._now.table[:, ID].copy()

    @property
    def members(self) -> list[Member]:
        table, genomes, partners, _ = self._now
        return [
            Member(genome, partner, *row)
            for genome, partner, row in zip(genomes, partners, table.tolist(), strict=True)
        ]

    def __iter__(self) -> Iterator[Any]:
        return iter(self.genomes)

    def __len__(self) -> int:
        return len(self.genomes)

    def next_parents(self, batch_number: int) -> np.ndarray:
        """Take parents from the front of each queue, put them back at its end, and give indices."""
        queue, count = self._now.queue, self._niche_count
        niches = self._now.table[queue, NICHE]
        share, spare = divmod(self.batch, count)
        due = share + ((niches - batch_number * spare) % count < spare)  # the spares go round
        taken = np.arange(len(queue)) - niches.searchsorted(niches) < due
        self._now = self._now._replace(queue=queue[(2 * niches + taken).argsort(kind="stable")])
        return queue[taken]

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
        old, viable = self._now, np.flatnonzero(partners != NOBODY)
        children = take(everyone, len(self) + viable)
        rows = self._rows(children, first_id, born)
        rows[:, PARENT] = old.table[parents[viable], ID]
        rows[:, [PARTNER, PARTNER_NICHE]] = judges.table[partners[viable]][:, [ID, NICHE]]
        table = np.concatenate([old.table, rows])

        by_niche = table[:, NICHE].argsort(kind="stable")
        niches, stays = table[by_niche, NICHE], np.empty(len(table), bool)
        younger = niches.searchsorted(niches, "right") - np.arange(len(table)) - 1
        stays[by_niche] = younger < self.capacity // self._niche_count

        kept = np.flatnonzero(stays)
        queue = np.concatenate([old.queue, np.arange(len(self), len(table))])
        queue = queue[stays[queue]]
        self._now = Members(
            table[kept],
            take(everyone, np.concatenate([np.arange(len(self)), len(self) + viable])[kept]),
            take([*old.partners, *(judges.genomes[at] for at in partners[viable].tolist())], kept),
            kept.searchsorted(queue[table[queue, NICHE].argsort(kind="stable")]),
        )
        self.turnover = Turnover(rows, children, table[~stays, ID])

    def pair_seeds(self, partners: np.ndarray, judges: Members) -> None:
        """Give each seed its partner: an index among the judges, or NOBODY."""
        rows = judges.table[partners][:, [ID, NICHE]]
        self._set([PARTNER, PARTNER_NICHE], np.where(partners[:, None] == NOBODY, NOBODY, rows))
        genomes = [None if at == NOBODY else judges.genomes[at] for at in partners.tolist()]
        self._now = self._now._replace(partners=genomes)
        self.turnover = Turnover(self._now.table, self.genomes, partners[:0])

    def state(self) -> State:
        table, genomes, partners, queue = self._now
        lists = {"seeds": self.seeds, "genomes": genomes, "partners": partners}
        return {"table": table, "queue": queue} | {
            name: [stored(genome) for genome in each] for name, each in lists.items()
        }

    def restore(self, state: State, partner_kin: Any) -> None:
        """`partner_kin` is any genome of the other side."""
        self.seeds = [revived(seed, self.seeds[0]) for seed in state["seeds"]]
        self._niche_count, self._centroids = self.niches.count(self.seeds), collect(self.seeds)
        genomes = collect([revived(genome, self.seeds[0]) for genome in state["genomes"]])
        partners = [revived(partner, partner_kin) for partner in state["partners"]]
        table, queue = state["table"].astype(np.int64), state["queue"]
        require(table.shape == (len(genomes), PARTNER_NICHE + 1), "table of members")
        require(sorted(queue) == list(range(len(partners))) == list(range(len(table))), "queue")
        self._now = Members(table, genomes, partners, queue)

    def _set(self, column: int | list[int], values: Any) -> None:
        table = self._now.table.copy()
        table[:, column] = values
        self._now = self._now._replace(table=table)

    def _rows(self, genomes: Sequence[Any], first_id: int, born: int) -> np.ndarray:
        rows = np.full((len(genomes), PARTNER_NICHE + 1), NOBODY)
        rows[:, ID], rows[:, BORN], rows[:, USED] = first_id + np.arange(len(rows)), born, 0
        if (
            type(self.niches) is Species
            and self.niches.distance is weight_distance
            and isinstance(genomes, Networks)
            and isinstance(self._centroids, Networks)
        ):
            rows[:, NICHE] = nearest_by_weights(genomes, self._centroids)  # the same, in one call
        else:
            rows[:, NICHE] = [self._niche(genome) for genome in genomes]
        return rows

    def _niche(self, genome: Any) -> int:
        niche = self.niches.assign(genome, self.seeds)
        if not isinstance(niche, int | np.integer) or not 0 <= niche < self._niche_count:
            raise InputError(
                f"assign() must return a niche from 0 to {self._niche_count - 1}, not {niche!r}"
            )
        return niche
