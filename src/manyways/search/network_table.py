"""Networks with a row of numbers each, to which more can be added without moving the rest."""

import numpy as np

from manyways.neat.genes import GENE
from manyways.neat.networks import Networks

_ROOM = 3  # times what it starts with


class NetworkTable:
    def __init__(self, *parts: tuple[Networks, np.ndarray]) -> None:
        rows = _ROOM * sum(len(table) for _, table in parts)
        self._layout, self._count = parts[0][0].layout, 0
        self._genes = np.empty(_ROOM * sum(len(networks.genes) for networks, _ in parts), GENE)
        self._starts = np.zeros(rows + 1, np.int64)
        self._table = np.empty((rows, parts[0][1].shape[1]))
        self._described: np.ndarray | None = None  # networks with metadata that children inherit
        for part in parts:
            self.add(*part)

    def __len__(self) -> int:
        return self._count

    @property
    def table(self) -> np.ndarray:
        return self._table[: self._count]

    @property
    def networks(self) -> Networks:
        starts = self._starts[: self._count + 1]
        networks = Networks._of_sound(self._genes[: starts[-1]], starts, self._layout, self._scale)
        if self._described is not None:
            networks._fix(_members=self._described[: self._count])
        return networks

    def has_room(self, networks: Networks) -> bool:
        spare_genes = len(self._genes) - self._starts.item(self._count)
        return (
            len(networks) <= len(self._table) - self._count and len(networks.genes) <= spare_genes
        )

    def add(self, networks: Networks, table: np.ndarray) -> None:
        first, end, at = self._count, self._count + len(table), self._starts.item(self._count)
        # As words, since NumPy copies records field by field.
        self._genes[at : at + len(networks.genes)].view(np.int32)[:] = networks.genes.view(np.int32)
        self._starts[first : end + 1] = networks.starts + at
        self._table[first:end], self._count, self._scale = table, end, networks._scale
        if networks._has_metadata():
            if self._described is None:
                self._described = np.empty(len(self._table), object)
            self._described[first:end] = networks._members

    def take(self, rows: np.ndarray) -> tuple[Networks, np.ndarray]:
        return self.networks.take(rows), self._table[rows]
