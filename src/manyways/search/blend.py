"""The selections that give each network one fitness, and let NEAT's species breed by it."""

from abc import abstractmethod
from typing import Any

import numpy as np

from manyways.base.state import State
from manyways.neat.networks import Networks
from manyways.search.selection import Generation, Parents
from manyways.search.species import Ranking
from manyways.search.strategy import Context, Genetic


class Speciated(Genetic):
    """Gives each network one fitness. Species stagnate only where the scores count."""

    def __init__(self, context: Context) -> None:
        super().__init__(context)
        self._species, self._novelty = Ranking(context.settings), context.novelty
        self._ids = np.zeros(0, np.int64)  # of the last generation that was added
        self._stagnates = False

    @abstractmethod
    def _fitness(self, scores: np.ndarray, behaviors: Any, rng: np.random.Generator) -> np.ndarray:
        """From 0 to 1, for the viable."""

    def add(self, generation: Generation, rng: np.random.Generator) -> None:
        networks, members, scores, behaviors, _ = generation
        scores, self._ids = scores[members], generation.ids
        table = behaviors[members] if self.needs_behaviors else None  # type: ignore[index]
        fitness = self._fitness(scores, table, rng)
        self._species.rank(networks, members, fitness, scores if self._stagnates else None)

    def choose(self, count: int, rng: np.random.Generator) -> Parents | None:
        if not self._species.parents or not len(self._species.table):
            return None
        return Parents(self._species.parents, self._ids, self._species.couples(rng))

    def state(self) -> State:
        return self._species.state()

    def restore(self, state: State) -> None:
        self._species.restore(state)

    def recall(self, networks: Networks | None, ids: np.ndarray) -> None:
        self._species.parents, self._ids = networks, ids

    @property
    def leaders(self) -> np.ndarray:
        return self._species.leaders

    def name_species(self, names: np.ndarray, members: np.ndarray) -> None:
        self._species.name_species(names)


class Blend(Speciated):
    """Fitness is novelty for a share, and the score for the rest."""

    why_scores, why_behaviors = "unless novelty is 1", "for novelty"

    def __init__(self, context: Context) -> None:
        super().__init__(context)
        self._share = context.settings.novelty
        self.needs_scores = self._stagnates = self._share < 1
        self.needs_behaviors = self._share > 0

    def _fitness(self, scores: np.ndarray, behaviors: Any, rng: np.random.Generator) -> np.ndarray:
        if not (share := self._share):
            return scaled(scores)
        novelty = scaled(self._novelty(behaviors))
        return (1 - share) * scaled(scores) + share * novelty if share < 1 else novelty


class Random(Speciated):
    needs_scores = False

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
