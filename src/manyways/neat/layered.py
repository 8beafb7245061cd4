"""Networks of one layered topology, from the weight vectors that other optimizers work on."""

from collections.abc import Sequence
from functools import lru_cache
from itertools import pairwise
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from manyways.base.arrays import checked_int, finite_array
from manyways.base.errors import InputError
from manyways.neat.activations import ACTIVATIONS, CLAMPED, IDENTITY
from manyways.neat.genes import (
    FEED_FORWARD,
    GENE,
    MAX_GENES,
    MAX_HIDDEN,
    MAX_OUTPUTS,
    SEQUENTIAL,
    checked_layout,
)
from manyways.neat.topology import Topology

_MOST_WEIGHTS = 50_000_000
_KEPT = 0.7  # the weight of a memory neuron's link from itself


def layered(
    matrix: ArrayLike, layers: Sequence[int], activation: str, output_activation: str, memory: int
) -> tuple[Topology, np.ndarray]:
    """The topology of these layers, and the checked weights."""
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
    return _topology(sizes, memory, *kinds), weights


def weight_count(layers: Sequence[int], memory: int) -> int:
    """The length of a row."""
    sizes = layers[0] + memory, *layers[1:-1], layers[-1] + memory
    return sum((before + 1) * after for before, after in pairwise(sizes))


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


@lru_cache(maxsize=8)
def _topology(
    sizes: tuple[int, ...], memory: int, activation: int, output_activation: int
) -> Topology:
    layout = checked_layout((sizes[0], sizes[-1], SEQUENTIAL if memory else FEED_FORWARD))
    hidden = sizes[1:-1]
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
    free = [(target, source, 0, own.get(target, activation)) for target, source in links]
    genes = np.array(free + fixed, GENE)
    order = np.lexsort((genes["source"], genes["target"]))
    return Topology(genes[order], layout, np.where(order < len(free), order, -1))
