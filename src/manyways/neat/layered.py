"""Networks of one layered topology, from the weight vectors that other optimizers work on."""

from collections.abc import Sequence
from functools import lru_cache
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from manyways.base.arrays import checked_int, finite_array
from manyways.base.errors import InputError
from manyways.lanes.jit import lean_kernel
from manyways.neat.activations import ACTIVATIONS
from manyways.neat.decoder import pack
from manyways.neat.genes import GENE, MAX_GENES, MAX_HIDDEN, MAX_OUTPUTS, Layout, checked_layout
from manyways.neat.phenotypes import Packed

_MOST_WEIGHTS = 50_000_000


class _Form(NamedTuple):
    """A genome or program as words, with the places that a row of weights fills in."""

    words: np.ndarray
    places: np.ndarray

    def filled(self, weights: np.ndarray) -> np.ndarray:
        copies = np.empty((len(weights), len(self.words)), np.int32)
        _fill(self.words, self.places, weights.view(np.int32), copies)
        return copies.ravel()


def layered(
    matrix: ArrayLike, layers: Sequence[int], activation: str, output_activation: str
) -> tuple[np.ndarray, np.ndarray, Layout, Packed]:
    """The genes, starts, layout and programs of a network for each row."""
    sizes = _checked_layers(layers)
    count = sum((before + 1) * after for before, after in pairwise(sizes))
    if count > MAX_GENES or sum(sizes[1:-1]) > MAX_HIDDEN:
        raise InputError(
            f"layers {sizes} are over the limits of {MAX_GENES:,} weights and {MAX_HIDDEN:,} hidden"
            " neurons"
        )
    if isinstance(matrix, np.ndarray) and matrix.size > _MOST_WEIGHTS:
        raise InputError(f"{matrix.size:,} weights are over the limit of {_MOST_WEIGHTS:,} at once")
    weights = finite_array(matrix, "matrix", np.float32)
    if weights.shape[1:] != (count,) or not len(weights):
        raise InputError(
            f"for layers {sizes}, matrix must have the shape (networks, {count}), not"
            f" {weights.shape}"
        )
    kinds = _index(activation, "activation"), _index(output_activation, "output_activation")
    layout, genome, program = _forms(sizes, *kinds)
    rows = np.arange(len(weights) + 1)
    packed = Packed.of(program.filled(weights), rows * len(program.words), *layout[:2])
    return genome.filled(weights).view(GENE), rows * count, layout, packed


def _checked_layers(layers: Any) -> tuple[int, ...]:
    if not isinstance(layers, list | tuple | np.ndarray) or len(layers) < 2:
        raise InputError(
            f"layers must list the inputs, any hidden layers and the outputs, as (10, 8, 2) does,"
            f" not {layers!r:.60}"
        )
    return tuple(checked_int(size, "each of layers", 1, MAX_GENES) for size in layers)


def _index(activation: str, name: str) -> int:
    if (plain := str(activation).strip().lower()) not in ACTIVATIONS:
        raise InputError(f"{name} must be one of {', '.join(ACTIVATIONS)}, not {activation!r:.60}")
    return ACTIVATIONS.index(plain)


@lru_cache(maxsize=8)
def _forms(sizes: tuple[int, ...], hidden: int, output: int) -> tuple[Layout, _Form, _Form]:
    """One network is packed, with each weight's column for its value, to see where they land."""
    layout = checked_layout((sizes[0], sizes[-1], False))
    firsts = [-layout.inputs, *np.cumsum([MAX_OUTPUTS, *sizes[1:-1]])[:-1], 0]
    nodes = [range(first, first + size) for first, size in zip(firsts, sizes, strict=True)]
    links: list[tuple[int, int]] = []
    for sources, targets in pairwise(nodes):
        links += [(target, source) for target in targets for source in sources]
        links += [(target, layout.bias) for target in targets]
    genes = np.array(
        sorted(
            (target, source, column + 1, output if target < layout.outputs else hidden)
            for column, (target, source) in enumerate(links)
        ),
        GENE,
    )
    negated = genes.copy()
    negated["weight"] *= -1
    programs = [pack(each, np.array([0, len(genes)]), *layout)[0] for each in (genes, negated)]
    return layout, _form(genes.view(np.int32), negated.view(np.int32)), _form(*programs)


def _form(words: np.ndarray, negated: np.ndarray) -> _Form:
    places = np.flatnonzero(words != negated)
    return _Form(words, places[words.view(np.float32)[places].argsort()].astype(np.uint32))


@lean_kernel
def _fill(words: np.ndarray, places: np.ndarray, weights: np.ndarray, copies: np.ndarray) -> None:
    for row in range(len(copies)):
        for word in range(len(words)):
            copies[row, word] = words[word]
        for column in range(len(places)):
            copies[row, places[column]] = weights[row, column]
