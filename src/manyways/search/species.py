"""NEAT's selection: species under a threshold that adapts, sharing, elitism and stagnation."""

import numpy as np

from manyways.base.settings import Settings, setting
from manyways.base.state import State, require
from manyways.lanes.jit import inlined, kernel
from manyways.lanes.random_streams import below, chance, new_stream
from manyways.lanes.sorting import stable_order
from manyways.neat.breeding import CLONE
from manyways.neat.networks import Networks
from manyways.search.speciation import speciate

_ADAPTATION = 1.1
_MOST_SPECIES = 3  # times the number aimed for; past it a genome joins the nearest
_ELITE_SIZE = 5  # smaller species keep no elite, unless they hold the fittest
# A species' members are a stretch of the ranking. `record` is the best score that it has had, and
# `name` counts the species founded before it.
SPECIES = np.dtype(
    [(name, "i8") for name in ("first", "size", "stalled", "quota", "name")]
    + [("record", "f8"), ("share", "f8")]
)


class SpeciesSettings(Settings):
    population: int = setting(150, "Networks in a generation.", 1, 1_000_000)
    species: int = setting(10, "The number of species that the threshold aims for.", 1, 10_000)
    threshold: float = setting(3.0, "The first compatibility threshold.", 1e-6, 10**6)
    structure_coefficient: float = setting(
        1.0, "Distance for each unshared gene (c1, c2).", 0, 1000
    )
    weight_coefficient: float = setting(
        0.4, "Distance for the mean gap of shared weights (c3).", 0, 1000
    )
    survival: float = setting(0.15, "Share of a species, fittest first, that may breed.", 0, 1)
    elitism: int = setting(1, "How many of a species' fittest are copied unchanged.", 0, 1_000_000)
    stagnation: int = setting(
        15,
        "Generations that a species may go without a better score; 0 for no limit.",
        0,
        10_000_000,
    )
    crossover: float = setting(0.5, "Chance that a child has two parents.", 0, 1)
    interspecies: float = setting(0.001, "Chance that a mate comes from any species.", 0, 1)


class Ranking:
    """Sorts a generation into species and chooses the parents of the next."""

    def __init__(self, settings: SpeciesSettings) -> None:
        self.settings, self.threshold = settings, settings.threshold
        # The last generation that bred, and its members by species and then by fitness.
        self.parents: Networks | None = None
        self.ranked, self.fitness = np.zeros(0, np.int64), np.zeros(0)
        self.table, self.founded = np.zeros(0, SPECIES), 0

    def rank(
        self,
        networks: Networks,
        members: np.ndarray,
        fitness: np.ndarray,
        scores: np.ndarray | None,
    ) -> None:
        """Take the viable `members` as the new parents. Without scores nothing stagnates."""
        settings = self.settings
        coefficients = settings.structure_coefficient, settings.weight_coefficient
        most = _MOST_SPECIES * settings.species
        before = self.parents or networks
        species = speciate(
            networks, members, before, self.leaders, most, self.threshold, coefficients
        )
        order = _by_species_and_fitness(species, fitness, fitness.argsort())
        self.parents, self.ranked, self.fitness = networks, members[order], fitness[order]
        patience = 0 if scores is None else settings.stagnation
        ranked_scores = np.zeros(len(order)) if scores is None else scores[order]
        self.table = _take_stock(
            self.table,
            species[order],
            self.fitness,
            ranked_scores,
            patience,
            settings.population,
            self.founded,
        )
        self.founded = max(self.founded, self.table["name"].item(-1) + 1)
        surplus = (len(self.table) > settings.species) - (len(self.table) < settings.species)
        self.threshold = min(max(self.threshold * _ADAPTATION**surplus, 1e-6), 1e6)

    @property
    def leaders(self) -> np.ndarray:
        """The fittest of each species, which also stands for it in the next generation."""
        return self.ranked[self.table["first"]]

    def name_species(self, names: np.ndarray) -> None:
        names[self.ranked] = self.table["name"].repeat(self.table["size"])

    def couples(self, rng: np.random.Generator) -> np.ndarray:
        s = self.settings
        return _couples(
            self.ranked,
            self.fitness,
            self.table,
            s.population,
            s.survival,
            s.elitism,
            s.crossover,
            s.interspecies,
            new_stream(rng),
        )

    def state(self) -> State:
        arrays = {"ranked": self.ranked, "fitness": self.fitness, "table": self.table}
        numbers = {"threshold": self.threshold, "founded": self.founded}
        return numbers | arrays

    def restore(self, state: State) -> None:
        self.threshold, self.founded = float(state["threshold"]), int(state["founded"])
        self.ranked = state["ranked"].astype(np.int64).ravel()
        self.fitness = state["fitness"].astype(float).ravel()
        self.table = table = state["table"].astype(SPECIES).ravel()
        firsts = table["first"]
        sizes = table["size"]
        quotas = table["quota"]
        most = self.settings.population
        require(((self.ranked >= 0) & (self.ranked < len(self.parents or ()))).all(), "ranking")
        require(
            len(self.ranked) == len(self.fitness) == sizes.sum()
            and len(table) <= _MOST_SPECIES * self.settings.species,
            "ranking",
        )
        require(
            ((sizes > 0) & (sizes <= most) & (firsts == sizes.cumsum() - sizes)).all(), "species"
        )
        require(
            ((quotas >= 0) & (quotas <= most)).all() and quotas.sum() == most * bool(len(table)),
            "quota",
        )


@kernel
def _by_species_and_fitness(
    species: np.ndarray, fitness: np.ndarray, rising: np.ndarray
) -> np.ndarray:
    """The members in that order, the fittest first, and equals as they came.

    `rising` sorts them by fitness, but NumPy's quick sort may leave equals in any order.
    """
    ranks, rank = np.empty_like(rising), 0
    for at in range(len(rising) - 1, -1, -1):
        ranks[rising[at]] = rank
        rank += fitness[rising[at]] != fitness[rising[at - 1]]
    by_fitness = stable_order(ranks)
    for at, member in enumerate(by_fitness):
        ranks[at] = species[member]
    order = stable_order(ranks)
    for at in range(len(order)):
        order[at] = by_fitness[order[at]]
    return order


@kernel
def _take_stock(
    old: np.ndarray,
    species: np.ndarray,
    fitness: np.ndarray,
    scores: np.ndarray,
    patience: int,
    population: int,
    founded: int,
) -> np.ndarray:
    """A row for each living species, from members sorted by species and then by fitness."""
    table, count = np.zeros(species[-1] + 1, old.dtype), 0
    for member in range(len(species)):
        if member == 0 or species[member] != species[member - 1]:
            known, row = species[member] < len(old), table[count]
            row.record = old[species[member]].record if known else -np.inf
            row.stalled = old[species[member]].stalled + 1 if known else 0
            row.name = old[species[member]].name if known else founded + species[member] - len(old)
            row.first, count = member, count + 1
        row = table[count - 1]
        row.size, row.share = row.size + 1, row.share + fitness[member]
        if scores[member] > row.record:
            row.record, row.stalled = scores[member], 0
    _share_out(table[:count], _fittest(table[:count], fitness), fitness, patience, population)
    return table[:count]


@inlined
def _share_out(
    table: np.ndarray, fittest: int, fitness: np.ndarray, patience: int, population: int
) -> None:
    """Children in proportion to mean fitness. The fittest's species always gets some."""
    total, all_equal = 0.0, fitness[table[fittest].first] == 0
    for species in range(len(table)):
        row = table[species]
        active = not patience or row.stalled < patience or species == fittest
        row.share = active * (row.size if all_equal else row.share / row.size)
        total += row.share
    given, so_far = 0, 0.0
    for species in range(len(table)):
        so_far += table[species].share
        due = int(so_far / total * (population - 1) + 0.5)
        table[species].quota, given = due - given + (species == fittest), due


@inlined
def _fittest(table: np.ndarray, fitness: np.ndarray) -> int:
    fittest = 0
    for species in range(len(table)):
        if fitness[table[species].first] > fitness[table[fittest].first]:
            fittest = species
    return fittest


@kernel
def _couples(
    ranked: np.ndarray,
    fitness: np.ndarray,
    table: np.ndarray,
    population: int,
    survival: float,
    elitism: int,
    crossover: float,
    interspecies: float,
    stream: np.ndarray,
) -> np.ndarray:
    def parent_from(species: int) -> int:
        return table[species].first + below(
            stream, max(1, int(survival * table[species].size + 0.5))
        )

    couples, child, fittest = np.empty((population, 2), np.int64), 0, _fittest(table, fitness)
    for species in range(len(table)):
        first, size = table[species].first, table[species].size
        elites = min(elitism, size) if size >= _ELITE_SIZE or species == fittest else 0
        for turn in range(table[species].quota):
            if turn < elites:
                couples[child, 0], couples[child, 1] = ranked[first + turn], CLONE
            else:
                parent = mate = parent_from(species)
                if chance(stream) < crossover:
                    mate = parent_from(
                        below(stream, len(table)) if chance(stream) < interspecies else species
                    )
                if fitness[mate] > fitness[parent]:
                    parent, mate = mate, parent
                couples[child, 0], couples[child, 1] = ranked[parent], ranked[mate]
            child += 1
    return couples
