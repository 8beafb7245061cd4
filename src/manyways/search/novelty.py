"""Novelty: the mean distance to the k nearest among the rest of the population and an archive."""

import math
from collections.abc import Callable
from typing import Any, Literal

import numpy as np
from numpy.typing import ArrayLike

from manyways.base.arrays import finite_array
from manyways.base.errors import InputError
from manyways.base.frozen import read_only
from manyways.base.settings import Settings, setting
from manyways.base.state import State, require
from manyways.search.neighbors import nearest_distances

Distance = Literal["euclidean", "hamming"] | Callable[[np.ndarray, np.ndarray], float]
_ADAPTATION = 0.3
_LARGEST = 1e150  # squares of behaviors must stay finite


class NoveltySettings(Settings):
    neighbors: int = setting(15, "How many nearest behaviors novelty averages over.", 1, 10_000)
    archive: int = setting(2_000, "Most behaviors kept; the oldest leave first.", 0, 10_000_000)
    archive_rate: float = setting(0.02, "Share of a generation meant to enter the archive.", 0, 1)


class Novelty:
    """How unlike the others, and an archive of earlier ones, each behavior is.

    Further keywords are `neighbors`, `archive` and `archive_rate`.
    """

    def __init__(self, distance: Distance = "euclidean", **settings: Any) -> None:
        self._distance: Any = distance.lower() if isinstance(distance, str) else distance
        if not callable(distance) and self._distance not in ("euclidean", "hamming"):
            raise InputError(
                "distance must be 'euclidean', 'hamming' or a function of two behaviors, not"
                f" {distance!r}"
            )
        self._settings = NoveltySettings(**settings)
        self.threshold: float | None = None
        self._store, self._added = np.zeros((0, 0)), 0
        self._scores = np.zeros(0)  # of the store's rows, for local competition

    @property
    def distance(self) -> Any:
        """ "euclidean", "hamming" or your function of two behaviors."""
        return self._distance

    @property
    def settings(self) -> NoveltySettings:
        """Its further keywords."""
        return self._settings

    @property
    def archive(self) -> np.ndarray:
        """A copy of the behaviors kept, a row each; `add` puts more in."""
        return read_only(self._archive.copy())

    @property
    def _archive(self) -> np.ndarray:
        return self._store[: min(self._added, self.settings.archive)]

    def __call__(self, behaviors: ArrayLike) -> np.ndarray:
        """(networks, size) behaviors to their (networks,) novelty. It also updates the archive."""
        table = self.checked(behaviors)
        novelty = self._measure(table)
        self._add(table[self._admitted(novelty)])
        return novelty

    def compete(self, behaviors: ArrayLike, scores: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Like a call, and also how many of those same neighbors each network outscores."""
        table = self.checked(behaviors)
        others = len(table) - 1 + len(self._archive)
        who = np.zeros((len(table), min(self.settings.neighbors, others)), np.int64)
        novelty = self._measure(table, who)
        beaten = (np.concatenate([scores, self._scores])[who] < scores[:, None]).sum(axis=1)
        admitted = self._admitted(novelty)
        self._add(table[admitted], scores[admitted])
        return novelty, beaten

    def add(self, behaviors: ArrayLike) -> None:
        """Put behaviors in the archive, whatever their novelty."""
        self._add(self.checked(behaviors))

    def checked(self, behaviors: ArrayLike) -> np.ndarray:
        """Behaviors as a table with a flat row each."""
        table = finite_array(behaviors, "behaviors")
        if not table.ndim or not table.size:
            raise InputError("behaviors must hold one or more numbers for each network")
        table = table.reshape(len(table), -1)
        if self._store.shape[1] not in (0, table.shape[1]):
            raise InputError(
                f"each behavior has {table.shape[1]} numbers, but earlier ones had"
                f" {self._store.shape[1]}"
            )
        if max(table.max(), -table.min()) > _LARGEST:
            raise InputError(
                f"behaviors[{np.abs(table).max(axis=1).argmax()}] is over the limit of {_LARGEST:g}"
            )
        return table

    def distances(self, behavior: np.ndarray, others: np.ndarray) -> np.ndarray:
        """From one behavior to each of the others, or row by row between two tables."""
        if self.distance == "euclidean":
            return np.sqrt(np.square(others - behavior).sum(axis=1))
        if self.distance == "hamming":
            return np.count_nonzero(others != behavior, axis=1).astype(float)
        pairs = zip(np.broadcast_to(behavior, others.shape), others, strict=True)
        distances = finite_array([self.distance(*pair) for pair in pairs], "distances")
        if distances.size != len(others):
            raise InputError(
                f"distance must return one number, not the shape {distances.shape[1:]}; add a sum"
            )
        return distances.ravel()

    def state(self) -> State:
        """The archive and its threshold, for `restore`."""
        kept = {
            "archive": self._archive.copy(),
            "scores": self._scores[: len(self._archive)].copy(),
        }
        return kept | {"added": self._added, "threshold": self.threshold}

    def restore(self, state: State) -> None:
        """Go on from what `state` gave."""
        self._store, self._added = np.array(state["archive"], float), int(state["added"])
        self.threshold = None if state["threshold"] is None else float(state["threshold"])
        require(
            self._store.ndim == 2 and len(self._store) == min(self._added, self.settings.archive),
            "archive",
        )
        self._scores = np.array(state["scores"], float)
        require(self._scores.shape == self._store.shape[:1], "archive")
        if len(self._store):
            self.checked(self._store)

    def _measure(self, table: np.ndarray, who: np.ndarray | None = None) -> np.ndarray:
        k = self.settings.neighbors
        if callable(self.distance):
            everyone = np.concatenate([table, self._archive.reshape(-1, table.shape[1])])
            nearest = np.empty((len(table), min(k, len(everyone) - 1)))
            for index, row in enumerate(table):
                distances = self.distances(row, np.delete(everyone, index, 0))
                order = distances.argsort(kind="stable")[:k]
                nearest[index] = distances[order]
                if who is not None:
                    who[index] = order + (order >= index)
        else:
            nearest = nearest_distances(table, self._archive, k, self.distance == "hamming", who)
        return nearest.sum(axis=1) / max(nearest.shape[1], 1)

    def _admitted(self, novelty: np.ndarray) -> np.ndarray:
        """The threshold follows the novelty that would admit the wanted share, at any scale."""
        if not (wanted := math.ceil(self.settings.archive_rate * len(novelty))):
            return np.zeros(0, np.int64)
        bar = float(np.partition(novelty, -wanted)[-wanted])
        self.threshold = (
            bar if self.threshold is None else self.threshold + _ADAPTATION * (bar - self.threshold)
        )
        above = np.flatnonzero((novelty >= self.threshold) & (novelty > 0))
        return above[np.argsort(-novelty[above], kind="stable")[: 3 * wanted]]

    def _add(self, table: np.ndarray, scores: Any = -math.inf) -> None:
        capacity, kept = self.settings.archive, len(self._archive)
        needed = min(self._added + len(table), capacity)
        if needed > len(self._store) or not self._store.shape[1]:
            grown = np.zeros((min(2 * needed, capacity), table.shape[1]))
            grown[:kept] = self._archive.reshape(-1, table.shape[1])
            self._store, self._scores = grown, np.resize(self._scores, len(grown))
        if capacity:  # where rows share a place, the last stays
            places = np.arange(self._added, self._added + len(table)) % capacity
            self._store[places], self._scores[places] = table, scores
            self._added += len(table)
