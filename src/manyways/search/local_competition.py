"""Novelty search with local competition (Lehman and Stanley, 2011)."""

from typing import Any

import numpy as np

from manyways.base.state import State
from manyways.lanes.jit import lean_kernel
from manyways.search.blend import Speciated, scaled
from manyways.search.hall_of_fame import Elites, Entry
from manyways.search.map_elites import MapElites
from manyways.search.selection import Generation, Parents
from manyways.search.strategy import Context


class LocalCompetition(Speciated):
    """Ranks by two aims: novelty, and how many of its nearest neighbors a network outscores.

    A population forgets, so an archive collects the elites. It chooses only whom to test again.
    """

    needs_behaviors = True

    def __init__(self, context: Context) -> None:
        super().__init__(context)
        self._archive = MapElites(context)

    def add(self, generation: Generation, rng: np.random.Generator) -> None:
        super().add(generation, rng)
        self._archive.add(generation, rng)

    def choose(self, count: int, rng: np.random.Generator) -> Parents | None:
        if not (bred := super().choose(count, rng)):
            return None
        elites = self._archive.retests(rng)
        if not (tested := len(elites.couples)):
            return bred
        rows = elites.couples[:, 0].copy()
        elites.couples[:, 0] = count + np.arange(tested)
        # Children give way evenly, so that each species loses its share.
        kept = np.delete(bred.couples, np.arange(1, tested + 1) * count // tested - 1, axis=0)
        return Parents(
            bred.networks.joined(elites.networks.take(rows)),
            np.concatenate([bred.ids, elites.ids[rows]]),
            np.concatenate([elites.couples, kept]),
        )

    def elites(self) -> Elites:
        return self._archive.elites()

    def entries(self) -> list[Entry]:
        return self._archive.entries()

    def state(self) -> State:
        return super().state() | {"archive": self._archive.state()}

    def restore(self, state: State) -> None:
        super().restore(state)
        self._archive.restore(state["archive"])

    def _fitness(self, scores: np.ndarray, behaviors: Any, rng: np.random.Generator) -> np.ndarray:
        novelty, beaten = self._novelty.compete(behaviors, scores)
        fronts, deepest = np.empty(len(scores)), np.zeros(beaten.max() + 1)
        _find_fronts(np.lexsort((-beaten, -novelty)), beaten, deepest, fronts)
        return scaled(0.5 * scaled(novelty) - fronts)


@lean_kernel
def _find_fronts(
    order: np.ndarray, beaten: np.ndarray, deepest: np.ndarray, fronts: np.ndarray
) -> None:
    """Pareto fronts, from 1, of networks in falling order of novelty. A twin is a front behind.

    `deepest[n]` is the last front so far among those that beat at least n neighbors.
    """
    for member in order:
        fronts[member] = deepest[beaten[member]] + 1
        for level in range(beaten[member] + 1):
            deepest[level] = max(deepest[level], fronts[member])
