"""The selections that give each network one fitness, and let NEAT's species breed by it."""

from typing import Any

import numpy as np

from manyways.base.state import State, require
from manyways.search.novelty import Novelty
from manyways.search.selection import Generation, Parents, Selection
from manyways.search.species import Ranking


class Blend(Selection):
    """Fitness is novelty for a `share`, and the score for the rest."""

    def __init__(self, species: Ranking, novelty: Novelty, share: float) -> None:
        self._species, self._novelty, self._share = species, novelty, share
        self.needs_scores, self.needs_behaviors = share < 1, share > 0
        self._ids = np.zeros(0, np.int64)  # of the last generation that was added

    def add(self, generation: Generation, rng: np.random.Generator) -> None:
        networks, members, scores, behaviors, _ = generation
        scores, self._ids = scores[members], generation.ids
        table = behaviors[members] if self.needs_behaviors else None  # type: ignore[index]
        fitness = self._fitness(scores, table, rng)
        self._species.rank(networks, members, fitness, scores if self._share < 1 else None)

    def choose(self, count: int, rng: np.random.Generator) -> Parents | None:
        if not len(self._species.table):
            return None
        return Parents(self._species.parents, self._ids, self._species.couples(rng))

    def state(self) -> State:
        return self._species.state()

    def restore(self, state: State) -> None:
        layout, count = self._species.parents.layout, len(self._species.parents)
        self._species.restore(state)
        require(self._species.parents.layout == layout, "layout")
        require(len(self._species.parents) == count, "population")

    def resume_after(self, generation: int) -> None:
        """The state does not say which generation was the last to be added."""
        count = len(self._species.parents)
        self._ids = generation * count + np.arange(count)

    def _fitness(self, scores: np.ndarray, behaviors: Any, rng: np.random.Generator) -> np.ndarray:
        if not (share := self._share):
            return scaled(scores)
        novelty = scaled(self._novelty(behaviors))
        return (1 - share) * scaled(scores) + share * novelty if share < 1 else novelty


class Random(Blend):
    def __init__(self, species: Ranking, novelty: Novelty) -> None:
        super().__init__(species, novelty, 1)
        self.needs_behaviors = False

    def _fitness(self, scores: np.ndarray, behaviors: Any, rng: np.random.Generator) -> np.ndarray:
        return rng.random(len(scores))


def scaled(values: np.ndarray) -> np.ndarray:
    """Min-max scaling; 0 for all when all are equal."""
    top, halves = values.argmax(), values * 0.5  # their differences cannot overflow
    halves -= halves[halves.argmin()]
    if np.count_nonzero(halves == halves[top]) > np.count_nonzero(values == values[top]):
        # A huge penalty has rounded the others together; their ranks keep them apart.
        return scaled(np.unique(values, return_inverse=True)[1].astype(float))
    return halves / (halves[top] or 1)
