"""What a `Search` steps: a strategy makes each generation, and is told how it did."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from manyways.base.errors import InputError
from manyways.base.state import State
from manyways.neat.breeding import CLONE
from manyways.neat.genes import MAX_GENES, Layout
from manyways.neat.networks import Networks
from manyways.search.behavior_map import Map
from manyways.search.hall_of_fame import Elites, Entry
from manyways.search.novelty import Novelty
from manyways.search.selection import Generation, Parents, Pedigree, Selection, checked_parents

MAX_POPULATION_GENES = 50_000_000
OWN_PARENTS = "manyways.parents"  # our key in the state of a user's selection


class Context(NamedTuple):
    """What a search gives its strategy. The map has had each generation before the strategy."""

    settings: Any  # its SearchSettings
    layout: Layout
    novelty: Novelty
    keep_map: Callable[[], Map]


class Strategy(ABC):
    """The defaults suit one that has no species and keeps no elites."""

    needs_scores, needs_behaviors = True, False
    why_scores = why_behaviors = "for this selection"  # for the error where they are missing
    has_lineages = True  # if not, a history keeps only the first network of a generation
    scales_inputs = False  # whether a run should measure its inputs for it

    def __init__(self, context: Context) -> None:
        self._settings, self._layout = context.settings, context.layout

    @abstractmethod
    def first(self, ancestors: Networks | None, rng: np.random.Generator) -> Networks:
        """The first generation."""

    @abstractmethod
    def add(self, generation: Generation, rng: np.random.Generator) -> None:
        """Take in a generation. One with no viable network is left out."""

    @abstractmethod
    def offspring(self, rng: np.random.Generator) -> tuple[Networks, Pedigree]:
        """The next generation, whether or not the last was added."""

    @abstractmethod
    def state(self) -> State: ...

    @abstractmethod
    def restore(self, state: State) -> None: ...

    def recall(self, networks: Networks | None, ids: np.ndarray) -> None:  # noqa: B027
        """Before `restore`: the generation that was added last, if any. The search stores it."""

    @property
    def leaders(self) -> np.ndarray:
        """The fittest of each species, as indices into the generation that was added last."""
        return np.zeros(0, np.int64)

    def name_species(self, names: np.ndarray, members: np.ndarray) -> None:
        """Write the species of each viable member of that generation into `names`."""
        names[members] = 0

    @property
    def favorite(self) -> Entry | None:
        """The network that is the champion unless another is clearly better."""
        return None

    def elites(self) -> Elites | None:
        return None

    def entries(self) -> list[Entry]:
        """The elites that rosters are drawn from, best first."""
        return []


class Genetic(Strategy, Selection):
    """NEAT's breeding, from the parents that `choose` names."""

    def first(self, ancestors: Networks | None, rng: np.random.Generator) -> Networks:
        population, genes = (
            self._settings.population,
            self._settings.first_connections(self._layout),
        )
        if genes > MAX_GENES or genes * population > MAX_POPULATION_GENES:
            raise InputError(
                f"{population:,} networks of {genes:,} connections are over the"
                f" limits: {MAX_GENES:,} each, {MAX_POPULATION_GENES:,} in all"
            )
        if not ancestors:
            return self._settings.newborn(population, self._layout, rng)
        count = len(ancestors)
        parents = np.arange(population) * max(count, population) // population % count
        couples = np.column_stack([parents, parents])
        couples[:count, 1] = CLONE
        return self._settings.breed(ancestors, couples, rng)

    def offspring(self, rng: np.random.Generator) -> tuple[Networks, Pedigree]:
        count = self._settings.population
        if (parents := self.choose(count, rng)) is None:
            return self.first(None, rng), Pedigree.of_none(count)
        children = self._settings.breed(parents.networks, parents.couples, rng)
        return children, Pedigree(parents.ids, parents.couples)


class OwnSelection(Genetic):
    """A user's `Selection`. It chooses once for each `add`, and its choice is checked."""

    def __init__(self, context: Context, selection: Selection) -> None:
        super().__init__(context)
        self._selection, self._may_choose = selection, False
        self._parents: Parents | None = None

    needs_scores: Any = property(lambda self: self._selection.needs_scores)
    needs_behaviors: Any = property(lambda self: self._selection.needs_behaviors)

    def add(self, generation: Generation, rng: np.random.Generator) -> None:
        self._selection.add(generation, rng)
        self._may_choose = True

    def choose(self, count: int, rng: np.random.Generator) -> Parents | None:
        if self._may_choose:
            chosen, self._may_choose = self._selection.choose(count, rng), False
            self._parents = None if chosen is None else checked_parents(chosen, count, self._layout)
        elif self._parents and ((couples := self._parents.couples)[:, 1] == CLONE).all():
            # Exact copies have just failed, and might for ever.
            return self._parents._replace(couples=couples[:, :1].repeat(2, axis=1))
        return self._parents

    def state(self) -> State:
        parents = self._parents and [self._parents.networks.state(), *self._parents[1:]]
        return self._selection.state() | {OWN_PARENTS: parents}

    def restore(self, state: State) -> None:
        own, self._parents = dict(state), None
        if stored := own.pop(OWN_PARENTS, None):
            parents = Parents(Networks.from_state(stored[0]), *stored[1:])
            self._parents = checked_parents(parents, self._settings.population, self._layout)
        self._selection.restore(own)
