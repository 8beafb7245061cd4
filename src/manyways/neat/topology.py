"""Networks that differ only in their weights, made without decoding each."""

from typing import NamedTuple

import numpy as np

from manyways.lanes.jit import lean_kernel
from manyways.neat.decoder import pack
from manyways.neat.genes import GENE, Layout
from manyways.neat.phenotypes import Packed


class _Form(NamedTuple):
    """A genome or program as words, with the places that a row of weights fills in."""

    words: np.ndarray
    places: np.ndarray
    columns: np.ndarray

    @classmethod
    def of(cls, words: np.ndarray, negated: np.ndarray) -> "_Form":
        places = np.flatnonzero(words != negated)
        columns = words.view(np.float32)[places] - 1
        return cls(words, places.astype(np.uint32), columns.astype(np.uint32))

    def filled(self, weights: np.ndarray) -> np.ndarray:
        copies = np.empty((len(weights), len(self.words)), np.int32)
        _fill(*self, weights.view(np.int32), copies)
        return copies.ravel()


class Topology:
    """`columns` says for each gene where a row has its weight, or is -1 if it keeps its own."""

    def __init__(self, genes: np.ndarray, layout: Layout, columns: np.ndarray) -> None:
        # One network is packed, with each weight's column for its value, to see where they land.
        marked = [genes.copy(), genes.copy()]
        for each, sign in zip(marked, (1, -1), strict=True):
            each["weight"] = np.where(columns < 0, genes["weight"], sign * (columns + 1))
        self.layout = layout
        self._genome = _Form.of(*(each.view(np.int32) for each in marked))
        self._program = _Form.of(
            *(pack(each, np.array([0, len(genes)]), *layout)[0] for each in marked)
        )

    def filled(self, weights: np.ndarray) -> tuple[np.ndarray, np.ndarray, Packed]:
        """The genes, starts and programs of a network for each row of float32."""
        rows, genes = np.arange(len(weights) + 1), self._genome.filled(weights).view(GENE)
        programs = self._program.filled(weights), rows * len(self._program.words)
        return genes, rows * (len(genes) // len(weights)), Packed.of(*programs, *self.layout[:2])


@lean_kernel
def _fill(
    words: np.ndarray,
    places: np.ndarray,
    columns: np.ndarray,
    weights: np.ndarray,
    copies: np.ndarray,
) -> None:
    for row in range(len(copies)):
        for word in range(len(words)):
            copies[row, word] = words[word]
        for at in range(len(places)):
            copies[row, places[at]] = weights[row, columns[at]]
