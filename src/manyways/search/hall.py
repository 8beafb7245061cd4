"""A bounded record of distinct high scorers from a whole search, from which rosters are drawn."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from manyways.base.state import State
from manyways.neat.network import Network
from manyways.neat.networks import Networks
from manyways.search.novelty import Novelty
from manyways.search.variety import most_different

_ENTRANTS = 3  # a generation
_FULL, _CONTENDERS, _KEPT_BEST, _KEPT_DIFFERENT = 256, 192, 32, 64
_PROBES = 16


class Entry(NamedTuple):
    score: float
    generation: int
    network: Network
    behavior: np.ndarray | None


def _rank(entry: Entry) -> tuple[float, int]:
    """Highest score first; among equals, the earliest."""
    return -entry.score, entry.generation


class Hall:
    def __init__(self, novelty: Novelty) -> None:
        self._novelty = novelty
        self._entries: dict[bytes, Entry] = {}
        self.baseline: float | None = None  # the first generation's median score

    @property
    def champion(self) -> Entry:
        return min(self._entries.values(), key=_rank)

    def entries(self) -> list[Entry]:
        return sorted(self._entries.values(), key=_rank)

    def consider(
        self,
        networks: Networks,
        members: np.ndarray,
        leaders: np.ndarray,
        scores: np.ndarray,
        behaviors: np.ndarray | None,
        generation: int,
    ) -> None:
        """Enter the top scorer among `members`, and the best leaders of species."""
        if self.baseline is None:
            self.baseline = float(np.median(scores[members]))
        best_leaders = sorted(leaders.tolist(), key=scores.item, reverse=True)[:_ENTRANTS]
        for index in dict.fromkeys([int(members[scores[members].argmax()]), *best_leaders]):
            key, score = networks.genome_bytes(index), scores.item(index)
            if key not in self._entries or score > self._entries[key].score:
                network = networks[index].copy()
                behavior = None if behaviors is None else behaviors[index].copy()
                self._entries[key] = Entry(score, generation, network, behavior)
        if len(self._entries) >= _FULL:
            entries = self.entries()[:_CONTENDERS]
            kept = {*range(_KEPT_BEST), *most_different(self._distances(entries), _KEPT_DIFFERENT)}
            self._keep([entries[index] for index in sorted(kept)])

    def roster(self, size: int, quality: float) -> list[Entry]:
        entries = self.entries()
        scores = np.array([entry.score for entry in entries])
        bar = quality * scores[0] + (1 - quality) * (self.baseline or 0)
        return [
            entries[index]
            for index in most_different(self._distances(entries), size, int((scores >= bar).sum()))
        ]

    def _distances(self, entries: list[Entry]) -> Callable[[int], np.ndarray]:
        """By behavior, or where none was told, by the outputs for fixed random inputs."""
        if all(entry.behavior is not None for entry in entries):
            table, measure = np.array([entry.behavior for entry in entries]), self._novelty
        else:
            networks = Networks.of(entry.network for entry in entries)
            probes = np.random.default_rng(0).uniform(-1, 1, (_PROBES, networks.layout.inputs))
            table = networks.probe(probes).reshape(len(entries), -1).astype(float)
            measure = Novelty()
        return lambda index: measure.distances(table[index], table)

    def _keep(self, entries: list[Entry]) -> None:
        self._entries = {entry.network.genes.tobytes(): entry for entry in entries}

    def state(self) -> State:
        entries = [
            [score, generation, network.state(), behavior]
            for score, generation, network, behavior in self._entries.values()
        ]
        return {"baseline": self.baseline, "entries": entries}

    def restore(self, state: State) -> None:
        self.baseline = state["baseline"]
        self._keep(
            [
                Entry(score, generation, Network.from_state(network), behavior)
                for score, generation, network, behavior in state["entries"]
            ]
        )
