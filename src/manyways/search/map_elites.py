"""MAP-Elites (Mouret and Clune, 2015): the best network of each cell of a map is kept, and breeds.

Where results are noisy, a newcomer that outscores an elite may only be lucky. So a cell has a place
for each tier of evidence: not yet tested again, once, and so on. A network holds its place unless
one with as much evidence scores as well, and the cell's elite is the one with the most evidence.
Until some retest differs from its first result, all are of one tier, which is plain MAP-Elites.
"""

import math

import numpy as np

from manyways.base.settings import Settings, setting
from manyways.base.state import State, require
from manyways.lanes.jit import inlined, kernel, lean_kernel
from manyways.lanes.random_streams import below, chance, new_stream
from manyways.neat.breeding import CLONE
from manyways.neat.networks import Networks
from manyways.search.hall_of_fame import Elites, Entry
from manyways.search.network_table import NetworkTable
from manyways.search.selection import Generation, Parents
from manyways.search.strategy import Context, Genetic

_SCORE, _ID, _RETESTS, _CELL, _BEHAVIOR = range(5)  # a network's row; the behavior is the rest
_TIERS, _VACANT = 4, -1
_MEMORY = 8  # retests; past so many the older ones fade, and with them any luck
_WATCH = 0.01  # the share of a generation that is retested while no noise has shown


class EliteSettings(Settings):
    rarity: int = setting(
        1, "Under elites, a parent is the one of so many whose cell was reached least.", 1, 1000
    )
    retest: float = setting(
        0.25, "Share of a generation that tests elites again, if results prove noisy.", 0, 0.9
    )


class MapElites(Genetic):
    needs_behaviors = True

    def __init__(self, context: Context) -> None:
        super().__init__(context)
        self._keep_map, self._map = context.keep_map, context.keep_map()
        self._population = context.settings.population
        self._archive: NetworkTable  # holders of places, and until it is full, former ones
        self._places = np.zeros((0, _TIERS), np.int64)  # (cells, tiers): rows of the archive
        self._retested = np.zeros(0, np.int64)  # the rows whose copies lead the next generation
        self._visits = np.zeros(0, np.int64)  # (cells,): how many have competed for each
        self._noisy = False

    def add(self, generation: Generation, rng: np.random.Generator) -> None:
        networks, members = generation.networks, generation.members
        behaviors: np.ndarray = generation.behaviors  # type: ignore[assignment]
        table = np.zeros((len(networks), _BEHAVIOR + behaviors.shape[1]))
        table[:, _SCORE], table[:, _ID] = generation.scores, generation.ids
        table[:, _BEHAVIOR:] = behaviors
        if not len(self._places):
            self._places = np.full((self._map.scores.size, _TIERS), _VACANT)
            self._visits = np.zeros(len(self._places), np.int64)
            self._archive = NetworkTable((networks, table))
            return self._enter(members)
        copies = members.searchsorted(len(self._retested))
        self._noisy |= _revise(
            self._archive.table, self._places, self._retested, members[:copies], table
        )
        if self._map.has_moved:
            rows = self._places[self._places != _VACANT]
            self._places[:], self._visits[:] = _VACANT, 0
            self._enter(rows)
        self._enter(self._retested[members[:copies]])
        self._retested = self._retested[:0]
        if self._archive.has_room(networks):
            self._archive.add(networks, table)
        else:
            held = self._places != _VACANT
            self._archive = NetworkTable(self._archive.take(self._places[held]), (networks, table))
            self._places[held] = np.arange(np.count_nonzero(held))
        self._enter(members[copies:] + (len(self._archive) - len(networks)))

    def choose(self, count: int, rng: np.random.Generator) -> Parents | None:
        return self._parents(count, rng) if len(self._places) else None

    def retests(self, rng: np.random.Generator) -> Parents:
        """Only the exact copies with which the next generation must begin."""
        return self._parents(0, rng)

    def elites(self) -> Elites:
        networks, table = self._archive.take(self._best_first())
        retests = table[:, _RETESTS].astype(np.int64)
        return Elites(networks.copy(), table[:, _SCORE], table[:, _BEHAVIOR:], retests)

    def entries(self) -> list[Entry]:
        """For rosters: the elites, best first. Under noise, only those that were tested again."""
        if not len(self._places):
            return []
        rows = self._best_first()
        if self._noisy and (retests := self._archive.table[rows, _RETESTS]).any():
            rows = rows[retests > 0]
        networks, table = self._archive.take(rows)
        return [
            Entry(score, int(number) // self._population, int(number), networks.copy_of(at), row)
            for at, ((score, number), row) in enumerate(
                zip(table[:, :_RETESTS].tolist(), table[:, _BEHAVIOR:], strict=True)
            )
        ]

    def state(self) -> State:
        if not len(self._places):
            return {}
        rows = self._places[held := self._places != _VACANT]
        networks, table = self._archive.take(rows)
        order = rows.argsort()
        retested = order[rows.searchsorted(self._retested, sorter=order)]
        arrays = {"held": np.flatnonzero(held), "table": table, "retested": retested}
        arrays["visits"] = self._visits.copy()
        return arrays | {"networks": networks.state(), "noisy": self._noisy}

    def restore(self, state: State) -> None:
        self._places, self._retested, self._noisy = self._places[:0], self._retested[:0], False
        require(self._map is self._keep_map(), "map")
        if not state:
            return
        networks, table = Networks.from_state(state["networks"]), np.array(state["table"], float)
        held, retested = (state[name].astype(np.int64).ravel() for name in ("held", "retested"))
        places = np.full((self._map.scores.size, _TIERS), _VACANT)
        width = _BEHAVIOR + len(self._map.behavior_at(0.5))
        require(networks.layout == self._layout, "layout")
        require(table.shape == (len(networks), width) and np.isfinite(table).all(), "elites")
        require(len(held) == len(table) and (np.diff([-1, *held, places.size]) > 0).all(), "elites")
        require(((table[:, _RETESTS] >= 0) & (table[:, _RETESTS] < 2**53)).all(), "retests")
        require(((retested >= 0) & (retested < len(table))).all(), "retests")
        require(len(retested) < self._population, "retests")
        self._visits = state["visits"].astype(np.int64)
        require(self._visits.shape == places.shape[:1], "visits")
        places.flat[held], table[:, _CELL] = np.arange(len(held)), held // _TIERS
        self._archive, self._places = NetworkTable((networks, table)), places
        self._retested, self._noisy = retested, bool(state["noisy"])

    def _enter(self, rows: np.ndarray) -> None:
        table = self._archive.table
        cells = self._map.cells_of(table[rows, _BEHAVIOR:])
        _compete(table, self._places, self._visits, rows, cells, self._noisy)

    def _parents(self, count: int, rng: np.random.Generator) -> Parents:
        s, table = self._settings, self._archive.table
        share = s.retest if self._noisy else min(s.retest, _WATCH)
        most = min(math.ceil(share * self._population), self._population - 1)
        held = table, self._places.ravel(), self._visits
        couples, copies = _couples(*held, most, count, s.rarity, s.crossover, new_stream(rng))
        self._retested = couples[:copies, 0].copy()
        return Parents(self._archive.networks, table[:, _ID], couples)

    def _best_first(self) -> np.ndarray:
        places = self._places[(self._places != _VACANT).any(axis=1), ::-1]
        rows = places[np.arange(len(places)), (places != _VACANT).argmax(axis=1)]
        return rows[np.argsort(-self._archive.table[rows, _SCORE], kind="stable")]


@lean_kernel
def _revise(
    table: np.ndarray, places: np.ndarray, rows: np.ndarray, viable: np.ndarray, results: np.ndarray
) -> bool:
    """Take retested rows out of their places, and update the viable. Says if any result differs.

    The first result won the place, and so is biased. The first retest replaces it.
    """
    differs = len(viable) < len(rows)
    for row in rows:
        for tier in range(_TIERS):
            if places[int(table[row, _CELL]), tier] == row:
                places[int(table[row, _CELL]), tier] = _VACANT
    for copy in viable:
        row = rows[copy]
        table[row, _RETESTS] += 1
        weight = 1 / min(table[row, _RETESTS], _MEMORY)
        for column in range(table.shape[1]):
            old, new = table[row, column], results[copy, column]
            if (column == _SCORE or column >= _BEHAVIOR) and new != old:
                table[row, column], differs = (1 - weight) * old + weight * new, True
    return differs


@lean_kernel
def _compete(
    table: np.ndarray,
    places: np.ndarray,
    visits: np.ndarray,
    rows: np.ndarray,
    cells: np.ndarray,
    noisy: bool,
) -> None:
    for index, row in enumerate(rows):
        cell, score = cells[index], table[row, _SCORE]
        visits[cell] += 1
        own = min(int(table[row, _RETESTS]), _TIERS - 1) if noisy else 0
        beaten = False
        for tier in range(own, _TIERS):
            beaten |= places[cell, tier] != _VACANT and table[places[cell, tier], _SCORE] >= score
        if not beaten:
            for tier in range(own):
                if places[cell, tier] != _VACANT and table[places[cell, tier], _SCORE] <= score:
                    places[cell, tier] = _VACANT
            places[cell, own], table[row, _CELL] = row, cell


@kernel
def _couples(
    table: np.ndarray,
    places: np.ndarray,
    visits: np.ndarray,
    retests: int,
    count: int,
    rarity: int,
    crossover: float,
    stream: np.ndarray,
) -> tuple[np.ndarray, int]:
    """Up to so many exact copies, then children of any holders up to `count`; and the copies."""
    rows, held = np.empty(len(places) + 1, np.int64), 0
    for row in places:
        rows[held] = row
        held += row != _VACANT
    copies = min(retests, held)
    couples = np.empty((max(count, copies), 2), np.int64)
    for child in range(copies):  # of two that are not yet chosen, the one with less evidence
        one, other = child + below(stream, held - child), child + below(stream, held - child)
        at = other if table[rows[other], _RETESTS] < table[rows[one], _RETESTS] else one
        rows[child], rows[at] = rows[at], rows[child]
        couples[child, 0], couples[child, 1] = rows[child], CLONE
    for child in range(copies, count):
        parent = mate = _rarest(table, rows[:held], visits, rarity, stream)
        if chance(stream) < crossover:
            mate = _rarest(table, rows[:held], visits, rarity, stream)
        couples[child, 0], couples[child, 1] = parent, mate
    return couples, copies


@inlined
def _rarest(
    table: np.ndarray, rows: np.ndarray, visits: np.ndarray, draws: int, stream: np.ndarray
) -> int:
    chosen = rows[below(stream, len(rows))]
    for _ in range(draws - 1):
        other = rows[below(stream, len(rows))]
        if visits[int(table[other, _CELL])] < visits[int(table[chosen, _CELL])]:
            chosen = other
    return chosen
