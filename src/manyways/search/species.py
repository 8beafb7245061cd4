"""NEAT's selection: species under a threshold that adapts, sharing, elitism and stagnation."""

import numpy as np

from manyways.core.jit import kernel
from manyways.core.settings import Settings, setting
from manyways.core.state import State
from manyways.core.streams import below, chance, new_stream
from manyways.neat.breeding import CLONE
from manyways.neat.distance import compatibility
from manyways.neat.networks import Networks

_ADAPTATION = 1.1
_MOST_SPECIES = 3  # times the number aimed for; past it a genome joins the nearest
_ELITE_SIZE = 5  # smaller species keep no elite, unless they hold the fittest


class SelectionSettings(Settings):
    population: int = setting(150, "Networks in a generation.", 1, 1_000_000)
    species: int = setting(10, "The number of species that the threshold aims for.", 1, 10_000)
    threshold: float = setting(3.0, "The first compatibility threshold.", 1e-6, 1e6)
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


class Selection:
    """Sorts a generation into species and chooses the parents of the next."""

    def __init__(self, settings: SelectionSettings, first: Networks) -> None:
        self.settings, self.threshold = settings, settings.threshold
        # The last generation that bred, and its members by species and then by fitness.
        self.parents, self.ranked = first, np.zeros(0, np.int64)
        self.fitness = np.zeros(0)
        self.sizes, self.quotas, self.stalled = (np.zeros(0, np.int64) for _ in range(3))
        self.records = np.zeros(0)

    @property
    def leaders(self) -> np.ndarray:
        """The fittest of each species, which also stands for it in the next generation."""
        return self.ranked[self.sizes.cumsum() - self.sizes]

    def rank(
        self,
        networks: Networks,
        members: np.ndarray,
        fitness: np.ndarray,
        scores: np.ndarray | None,
    ) -> None:
        """Take the viable `members` as the new parents. Without scores nothing stagnates."""
        settings = self.settings
        old = self.parents.genes, self.parents.starts, self.leaders
        weights = settings.structure_coefficient, settings.weight_coefficient
        most = _MOST_SPECIES * settings.species
        species = _speciate(
            networks.genes, networks.starts, members, *old, self.threshold, *weights, most
        )
        sizes = np.bincount(species, minlength=len(self.sizes))
        order = np.lexsort((-fitness, species))
        founded, alive = len(sizes) - len(self.sizes), sizes > 0
        records = np.concatenate([self.records, np.full(founded, -np.inf)])[alive]
        stalled = np.concatenate([self.stalled, np.zeros(founded, np.int64)])[alive]
        self.parents, self.ranked, self.fitness, self.sizes = (
            networks,
            members[order],
            fitness[order],
            sizes[alive],
        )

        firsts = self.sizes.cumsum() - self.sizes
        best = records if scores is None else np.maximum.reduceat(scores[order], firsts)
        self.records = np.maximum(records, best)
        self.stalled = np.where((best > records) | (scores is None), 0, stalled + 1)
        self.quotas = self._quotas(
            np.add.reduceat(self.fitness, firsts) / self.sizes, self.fitness[firsts].argmax()
        )
        self.threshold = min(
            max(self.threshold * _ADAPTATION ** np.sign(len(self.sizes) - settings.species), 1e-6),
            1e6,
        )

    def _quotas(self, shared_fitness: np.ndarray, fittest: np.intp) -> np.ndarray:
        """Children in proportion to shared fitness; the fittest's species always gets one."""
        active = self.stalled < (self.settings.stagnation or np.inf)
        active[fittest] = True
        shares = shared_fitness * active
        bounds = (shares if shares.any() else self.sizes * active).cumsum()
        edges = np.rint(bounds * ((self.settings.population - 1) / bounds[-1])).astype(np.int64)
        quotas = edges.copy()
        quotas[1:] -= edges[:-1]
        quotas[fittest] += 1
        return quotas

    def couples(self, rng: np.random.Generator) -> np.ndarray:
        s = self.settings
        return _couples(
            self.ranked,
            self.fitness,
            self.sizes,
            self.quotas,
            s.population,
            s.survival,
            s.elitism,
            s.crossover,
            s.interspecies,
            new_stream(rng),
        )

    def state(self) -> State:
        return {name: value for name, value in vars(self).items() if name != "settings"} | {
            "parents": self.parents.state()
        }

    def restore(self, state: State) -> None:
        vars(self).update(state, parents=Networks.from_state(state["parents"]))


@kernel
def _speciate(
    genes: np.ndarray,
    starts: np.ndarray,
    members: np.ndarray,
    old_genes: np.ndarray,
    old_starts: np.ndarray,
    leaders: np.ndarray,
    threshold: float,
    structure: float,
    weights: float,
    most: int,
) -> np.ndarray:
    """Each member joins the first species within the threshold, or founds one."""
    species, founders = np.empty(len(members), np.int64), np.empty(len(members), np.int64)
    old = count = len(leaders)
    for index, member in enumerate(members):
        genome = genes[starts[member] : starts[member + 1]]
        least, nearest = np.inf, 0
        for tried in range(count):
            if tried < old:
                other = old_genes[old_starts[leaders[tried]] : old_starts[leaders[tried] + 1]]
            else:
                other = genes[starts[founders[tried - old]] : starts[founders[tried - old] + 1]]
            distance = compatibility(genome, other, structure, weights)
            if distance < least:
                least, nearest = distance, tried
            if least < threshold:
                break
        if least >= threshold and count < most:
            founders[count - old], nearest = member, count
            count += 1
        species[index] = nearest
    return species


@kernel
def _couples(
    ranked: np.ndarray,
    fitness: np.ndarray,
    sizes: np.ndarray,
    quotas: np.ndarray,
    population: int,
    survival: float,
    elitism: int,
    crossover: float,
    interspecies: float,
    stream: np.ndarray,
) -> np.ndarray:
    firsts, fittest = np.zeros(len(sizes), np.int64), 0
    for species in range(1, len(sizes)):
        firsts[species] = firsts[species - 1] + sizes[species - 1]
        if fitness[firsts[species]] > fitness[firsts[fittest]]:
            fittest = species

    def parent_from(species: int) -> int:
        return firsts[species] + below(stream, max(1, int(survival * sizes[species] + 0.5)))

    couples, child = np.empty((population, 2), np.int64), 0
    for species in range(len(sizes)):
        elites = (
            min(elitism, sizes[species])
            if sizes[species] >= _ELITE_SIZE or species == fittest
            else 0
        )
        for turn in range(quotas[species]):
            if turn < elites:
                couples[child, 0], couples[child, 1] = ranked[firsts[species] + turn], CLONE
            else:
                parent = mate = parent_from(species)
                if chance(stream) < crossover:
                    mate = parent_from(
                        below(stream, len(sizes)) if chance(stream) < interspecies else species
                    )
                if fitness[mate] > fitness[parent]:
                    parent, mate = mate, parent
                couples[child, 0], couples[child, 1] = ranked[parent], ranked[mate]
            child += 1
    return couples
