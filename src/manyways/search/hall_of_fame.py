"""A bounded record of distinct high scorers from a whole search, from which rosters are drawn."""

import math
from collections import deque
from collections.abc import Callable, Iterable, Sequence
from itertools import chain, zip_longest
from operator import attrgetter
from typing import NamedTuple

import numpy as np

from manyways.base.state import State
from manyways.neat.network import Network
from manyways.neat.networks import Networks
from manyways.search.diversity import Distances, by_outputs, most_different
from manyways.search.novelty import Novelty

UNSCORED = -math.inf
_MIX = (5**0.5 - 1) / 2  # its multiples fall evenly between whole numbers
_LEADERS = 3  # that enter in a generation, besides its top scorer
_FULL, _CONTENDERS, _KEPT_BEST, _KEPT_DIFFERENT, _RECENT = 256, 192, 32, 64, 12


class Entry(NamedTuple):
    score: float
    generation: int
    id: int  # counts the networks of the whole search
    network: Network
    behavior: np.ndarray | None


class Elites(NamedTuple):
    """Networks, the best first, with `scores`, (networks,), and `behaviors`, (networks, size).

    These are means over each network's `retests`, in which the latest count most, or its first
    result if it has had none.
    """

    networks: Networks
    scores: np.ndarray
    behaviors: np.ndarray
    retests: np.ndarray

    @classmethod
    def of(cls, entries: list[Entry]) -> "Elites":
        known = all(entry.behavior is not None for entry in entries)
        return cls(
            Networks.of(entry.network for entry in entries),
            np.array([entry.score for entry in entries]),
            np.array([entry.behavior if known else () for entry in entries]),
            np.zeros(len(entries), np.int64),
        )


class Hall:
    """Where a selection keeps `elites`, which it gives best first, rosters come from those."""

    def __init__(self, novelty: Novelty, elites: Callable[[], list[Entry]] = list) -> None:
        self._novelty, self._elites = novelty, elites
        self._entries: dict[bytes, Entry] = {}
        self.recent: deque[Entry] = deque(maxlen=_RECENT)  # the last top scorer is first
        self.baseline: float | None = None  # the median of the first scores

    @property
    def champion(self) -> Entry | None:
        """Among equals the latest, or luck at a ceiling would stay on top."""
        return max(self._entries.values(), key=attrgetter("score", "generation"), default=None)

    def entries(self) -> list[Entry]:
        """The champion, then by score. Equals are shuffled, so that all ages stay on record."""
        champion = self.champion
        return sorted(
            self._entries.values(),
            key=lambda each: (each is not champion, -each.score, (each.generation + 1) * _MIX % 1),
        )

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
        top = int(members[scores[members].argmax()])
        if self.baseline is None and scores[top] != UNSCORED:
            self.baseline = float(np.median(scores[members]))
        best_leaders = sorted(leaders.tolist(), key=scores.item, reverse=True)[:_LEADERS]
        entrants = []
        for index in dict.fromkeys([top, *best_leaders]):
            behavior = None if behaviors is None else behaviors[index].copy()
            number, key = generation * len(networks) + index, networks.genome_bytes(index)
            entry = Entry(scores.item(index), generation, number, networks.copy_of(index), behavior)
            entrants.append(entry)
            if key not in self._entries or entry.score > self._entries[key].score:
                self._entries[key] = entry
        self.recent.extendleft(reversed(entrants))
        if len(self._entries) >= _FULL:
            entries = self.entries()
            entries = [each for each in entries if each.score >= entries[_CONTENDERS - 1].score]
            kept = {*range(_KEPT_BEST), *most_different(self._distances(entries), _KEPT_DIFFERENT)}
            self._entries = _distinct(entries[index] for index in sorted(kept))

    def roster(self, size: int, quality: float) -> list[Entry]:
        entries = self._elites() or self.entries()
        bar = UNSCORED
        if self.baseline is not None:
            bar = quality * entries[0].score + (1 - quality) * self.baseline
        good = sum(entry.score >= bar for entry in entries)
        return [entries[index] for index in most_different(self._distances(entries), size, good)]

    def finalists(self, count: int, quality: float) -> list[Entry]:
        """By turns the highest scorers, the latest entrants, and the good that differ most.

        With elites, those that differ most take every other turn, and the best join the rest.
        """
        different = self.roster(count, quality)
        if elites := self._elites():
            turns = _by_turns(different, _by_turns(self.entries(), elites, self.recent))
        else:
            turns = _by_turns(self.entries(), self.recent, different)
        return list(_distinct(turns).values())[:count]

    def _distances(self, entries: Sequence[Entry]) -> Distances:
        if any(entry.behavior is None for entry in entries):
            return by_outputs([entry.network for entry in entries])
        table = np.array([entry.behavior for entry in entries])
        return lambda index: self._novelty.distances(table[index], table)

    def state(self) -> State:
        return {
            "baseline": self.baseline,
            "entries": list(map(stored_entry, self._entries.values())),
            "recent": list(map(stored_entry, self.recent)),
        }

    def restore(self, state: State) -> None:
        self.baseline = state["baseline"]
        self._entries = _distinct(map(revived_entry, state["entries"]))
        self.recent = deque(map(revived_entry, state["recent"]), _RECENT)


def stored_entry(entry: Entry) -> list[object]:
    return [*entry[:3], entry.network.state(), entry.behavior]


def revived_entry(stored: list) -> Entry:
    score, generation, number, network, behavior = stored
    return Entry(score, generation, number, Network.from_state(network), behavior)


def _by_turns(*lists: Iterable[Entry]) -> Iterable[Entry]:
    return filter(None, chain(*zip_longest(*lists)))


def _distinct(entries: Iterable[Entry]) -> dict[bytes, Entry]:
    """The first entry of each genome."""
    distinct: dict[bytes, Entry] = {}
    for entry in entries:
        distinct.setdefault(entry.network.genes.tobytes(), entry)
    return distinct
