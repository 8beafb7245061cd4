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
from manyways.neat.activations import ACTIVATIONS, CLAMPED, IDENTITY
from manyways.neat.decoder import pack
from manyways.neat.genes import (
    FEED_FORWARD,
    GENE,
    MAX_GENES,
    MAX_HIDDEN,
    MAX_OUTPUTS,
    SEQUENTIAL,
    Layout,
    checked_layout,
)
from manyways.neat.network import Network
from manyways.neat.phenotypes import Packed

_MOST_WEIGHTS = 50_000_000
_KEPT = 0.7  # the weight of a memory neuron's link from itself

Weights = tuple[np.ndarray, tuple[int, ...], str, str, int]


class _Form(NamedTuple):
    """A genome or program as words, with the places that a row of weights fills in."""

    words: np.ndarray
    places: np.ndarray

    def filled(self, weights: np.ndarray) -> np.ndarray:
        copies = np.empty((len(weights), len(self.words)), np.int32)
        _fill(self.words, self.places, weights.view(np.int32), copies)
        return copies.ravel()


def layered(
    matrix: ArrayLike, layers: Sequence[int], activation: str, output_activation: str, memory: int
) -> tuple[np.ndarray, np.ndarray, Layout, Packed]:
    """The genes, starts, layout and programs of a network for each row."""
    sizes, memory = _checked_layers(layers), checked_int(memory, "memory", 0, MAX_HIDDEN)
    count, shape = weight_count(sizes, memory), f"layers {sizes}"
    shape += f" and a memory of {memory}" if memory else ""
    if not _fits(sizes, memory):
        raise InputError(
            f"{shape} are over the limits of {MAX_GENES:,} weights and {MAX_HIDDEN:,} hidden"
            " neurons"
        )
    if isinstance(matrix, np.ndarray) and matrix.size > _MOST_WEIGHTS:
        raise InputError(f"{matrix.size:,} weights are over the limit of {_MOST_WEIGHTS:,} at once")
    weights = finite_array(matrix, "matrix", np.float32)
    if weights.shape[1:] != (count,) or not len(weights):
        raise InputError(
            f"for {shape}, matrix must have the shape (networks, {count}), not {weights.shape}"
        )
    kinds = _index(activation, "activation"), _index(output_activation, "output_activation")
    layout, genome, program = _forms(sizes, memory, *kinds)
    rows = np.arange(len(weights) + 1)
    packed = Packed.of(program.filled(weights), rows * len(program.words), *layout[:2])
    genes = genome.filled(weights).view(GENE)
    return genes, rows * (len(genes) // len(weights)), layout, packed


def weight_count(layers: Sequence[int], memory: int) -> int:
    """The length of a row."""
    sizes = layers[0] + memory, *layers[1:-1], layers[-1] + memory
    return sum((before + 1) * after for before, after in pairwise(sizes))


def weights_of(network: Network) -> Weights | None:
    """The row, layers, activation, output activation and memory that give this network, if any.

    A link that it lacks has the weight 0. With no hidden layer, both activations are the outputs'.
    """
    genes, layout = network.genes, network.layout
    memory = int(np.count_nonzero(genes["target"] == genes["source"]))
    nodes = [*range(layout.outputs), *range(MAX_OUTPUTS, MAX_OUTPUTS + network.hidden)]
    found, firsts = np.unique(genes["target"], return_index=True)
    if found.tolist() != nodes or layout.recurrent != (SEQUENTIAL if memory else FEED_FORWARD):
        return None
    end = MAX_OUTPUTS + network.hidden - memory
    starts = [MAX_OUTPUTS]  # a layer begins with the first neuron that reads the one before
    for target, source in genes[["target", "source"]].tolist():
        if starts[-1] <= source < target < end:
            starts.append(target)
    functions = genes["activation"][firsts].tolist()
    widths: list[int] = np.diff([*starts, end]).tolist()
    for hidden in (widths[:0], widths):  # they may be delays, in place of a hidden layer
        layers = layout.inputs, *hidden, layout.outputs
        if min(layers) < 1 or not _fits(layers, memory):
            continue
        kinds = functions[layout.outputs if hidden else 0], functions[0]
        if (row := _row(genes, *_genes(layout, hidden, memory, *kinds))) is not None:
            return row, layers, ACTIVATIONS[kinds[0]], ACTIVATIONS[kinds[1]], memory
    return None


def _row(genes: np.ndarray, model: np.ndarray, is_free: np.ndarray) -> np.ndarray | None:
    """The weights by column, if the genes differ from the model in its free weights alone."""
    has = np.isin(_markings(model), _markings(genes))
    if has.sum() != len(genes) or (model["activation"][has] != genes["activation"]).any():
        return None
    weights = np.zeros(len(model), np.float32)
    weights[has] = genes["weight"]
    if (weights != model["weight"])[~is_free].any():
        return None
    return weights[is_free][model["weight"][is_free].argsort()]


def _fits(sizes: Sequence[int], memory: int) -> bool:
    added = memory if len(sizes) > 2 else 2 * memory  # neurons, each with one fixed link
    genes, hidden = weight_count(sizes, memory) + added, sum(sizes[1:-1]) + added
    return genes <= MAX_GENES and hidden <= MAX_HIDDEN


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


def _genes(
    layout: Layout, hidden: Sequence[int], memory: int, activation: int, output_activation: int
) -> tuple[np.ndarray, np.ndarray]:
    """A genome whose weights count the columns from 1, and a mask of those that are not fixed."""
    # Without a hidden layer, the memory's last values need neurons of their own to be read from.
    firsts = np.cumsum([MAX_OUTPUTS, *(hidden or [memory]), memory]).tolist()
    *inner, cells = (list(range(first, end)) for first, end in pairwise(firsts))
    fixed = [(cell, cell, _KEPT, CLAMPED) for cell in cells]
    past = cells
    if not hidden:
        past = inner.pop()
        fixed += [(delay, cell, 1, IDENTITY) for delay, cell in zip(past, cells, strict=True)]
    nodes = [[*range(-layout.inputs, 0), *past], *inner, [*range(layout.outputs), *cells]]
    links: list[tuple[int, int]] = []
    for sources, targets in pairwise(nodes):
        links += [(target, source) for target in targets for source in sources]
        links += [(target, layout.bias) for target in targets]
    own = dict.fromkeys(range(layout.outputs), output_activation) | dict.fromkeys(cells, CLAMPED)
    free = [
        (target, source, column, own.get(target, activation))
        for column, (target, source) in enumerate(links, 1)
    ]
    genes = np.array(free + fixed, GENE)
    order = _markings(genes).argsort()
    return genes[order], order < len(free)


def _markings(genes: np.ndarray) -> np.ndarray:
    return (genes["target"].astype(np.int64) << 32) + genes["source"]


@lru_cache(maxsize=8)
def _forms(
    sizes: tuple[int, ...], memory: int, hidden: int, output: int
) -> tuple[Layout, _Form, _Form]:
    """One network is packed, with each weight's column for its value, to see where they land."""
    layout = checked_layout((sizes[0], sizes[-1], SEQUENTIAL if memory else FEED_FORWARD))
    genes, is_free = _genes(layout, sizes[1:-1], memory, hidden, output)
    negated = genes.copy()
    negated["weight"][is_free] *= -1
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
