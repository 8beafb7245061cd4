"""A genome is an array of connection genes, sorted by (target, source).

That pair is the gene's historical marking. Outputs are nodes 0 and up; input i of n is node i - n,
and the bias is node -n - 1. A hidden node is named by a hash of the connection that it split, so
the same innovation gets the same marking in any lineage, search or process, with no table to keep.
A node exists as long as a gene leads into it; any other reads 0. Each gene holds its target's
activation, as an index into ACTIVATIONS.
"""

from typing import Any, NamedTuple

import numpy as np

from manyways.base.arrays import checked_int
from manyways.base.state import require
from manyways.lanes.jit import inlined, lean_kernel
from manyways.neat.activations import ACTIVATIONS

GENE = np.dtype([("target", "i4"), ("source", "i4"), ("weight", "f4"), ("activation", "i4")])

MAX_INPUTS = 10_000
MAX_OUTPUTS = 500
MAX_HIDDEN = 1_000
MAX_GENES = 200_000

# A recurrent network's neurons read each other's values of the last step. A sequential one's are
# updated in order, hidden ones by id and then outputs, and read this step's of those before them.
KINDS = ("feed-forward", "recurrent", "sequential")
FEED_FORWARD, RECURRENT, SEQUENTIAL = range(3)


class Layout(NamedTuple):
    """What all the networks of a population have in common."""

    inputs: int
    outputs: int
    recurrent: int  # an index into KINDS, so true if it may have cycles

    @property
    def kind(self) -> str:
        return KINDS[self.recurrent]

    @property
    def bias(self) -> int:
        return -self.inputs - 1


@inlined
def marking(target: int, source: int) -> int:
    return (int(np.int64(target)) << 32) + source


@inlined
def marking_at(genes: np.ndarray, index: int) -> int:
    gene = genes[np.uint64(index)]
    return marking(gene.target, gene.source)


@inlined
def position(genes: np.ndarray, wanted: int) -> int:
    """The index of the first gene whose marking is not below `wanted`."""
    low, left = 0, len(genes)
    while left > 1:  # halving without a branch, which no processor could predict
        half = left >> 1
        low += half * (marking_at(genes, low + half - 1) < wanted)
        left -= half
    return low + (left > 0 and marking_at(genes, low) < wanted)


@inlined
def first_into(genes: np.ndarray, node: int) -> int:
    """The index of the first gene that leads into a node, or -1."""
    at = position(genes, marking(node, -(2**31)))
    return at if leads_into(genes, at, node) else -1


@inlined
def leads_into(genes: np.ndarray, index: int, node: int) -> bool:
    return 0 <= index < len(genes) and genes[np.uint64(index)].target == node


@inlined
def end_of_node(genes: np.ndarray, first: int) -> int:
    """Just past the genes that share a target with gene `first`; no further if that is -1."""
    end = first
    while 0 <= end < len(genes) and genes[end].target == genes[first].target:
        end += 1
    return end


@inlined
def starts_node(genes: np.ndarray, index: int) -> bool:
    return not leads_into(genes, index - 1, genes[index].target)


@inlined
def count_hidden(genes: np.ndarray, outputs: int) -> int:
    count, last = 0, outputs - 1
    for index in range(len(genes)):  # targets only rise, so each new high is a hidden node
        count += genes[index].target > last
        last = max(last, genes[index].target)
    return count


def checked_layout(stored: Any) -> Layout:
    inputs, outputs, recurrent = stored
    require(recurrent in range(len(KINDS)), "kind of network")
    return Layout(
        checked_int(inputs, "inputs", 1, MAX_INPUTS),
        checked_int(outputs, "outputs", 1, MAX_OUTPUTS),
        int(recurrent),
    )


def checked_genomes(genes: np.ndarray, starts: np.ndarray, layout: Layout) -> np.ndarray:
    """Stored genomes that lie end to end, once they are known to be safe for the kernels."""
    require(
        genes.ndim == 1 and genes.dtype == GENE and starts.ndim == 1 and starts.dtype == np.int64,
        "kind of genes",
    )
    require(_are_sound(genes.view(GENE), starts, layout), "genome")
    return genes.view(GENE)


@lean_kernel
def _are_sound(genes: np.ndarray, starts: np.ndarray, layout: Layout) -> bool:
    for genome in range(len(starts) - 1):
        if not 0 <= starts[genome] <= starts[genome + 1] <= len(genes):
            return False
        own = genes[starts[genome] : starts[genome + 1]]
        for index in range(len(own)):
            gene = own[index]
            ordered = index == 0 or marking_at(own, index - 1) < marking_at(own, index)
            agreed = starts_node(own, index) or own[index - 1].activation == gene.activation
            if (
                not (ordered and agreed)
                or not 0 <= gene.activation < len(ACTIVATIONS)
                or gene.target < 0
                or gene.source < -layout.inputs - 1
                or not abs(gene.weight) < np.inf
            ):
                return False
        if count_hidden(own, layout.outputs) > MAX_HIDDEN:
            return False
    return len(starts) > 1
