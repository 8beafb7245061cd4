"""Fit a network to another domain, by the names of its inputs and outputs."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from manyways.base.errors import InputError
from manyways.neat.activations import IDENTITY
from manyways.neat.genes import MAX_OUTPUTS, SEQUENTIAL
from manyways.neat.network import SCALE, Network
from manyways.neat.scaling import scale_table


def rewired(network: Network, inputs: int | Sequence[str], outputs: int | Sequence[str]) -> Network:
    """A network that acts alike on a domain's inputs and outputs, which are counts or names.

    Where either side has no names, they go by position. New inputs begin without connections. Of
    the metadata it keeps only the scale of the inputs, since the rest describes another domain.
    """
    sources, count = _places(network, "inputs", inputs)
    targets, _ = _places(network, "outputs", outputs)
    layout = network.layout._replace(inputs=count)
    nodes = dict(enumerate(np.subtract(sources, count).tolist(), -network.inputs))
    nodes |= dict(enumerate(targets)) | {network.layout.bias: layout.bias}
    genes = [
        (nodes.get(target, target), nodes.get(source, source), *rest)
        for target, source, *rest in _keeping_order(network, targets)
    ]
    if SCALE not in network.metadata:
        return Network(genes, layout)
    center, spread = np.zeros(count), np.ones(count)
    center[sources], spread[sources] = scale_table(network.metadata[SCALE], network.inputs)
    scale = {"input_center": center.tolist(), "input_spread": spread.tolist()}
    return Network(genes, layout, {SCALE: scale})


def _keeping_order(network: Network, places: list[int]) -> list[tuple[Any, ...]]:
    """Genes that act alike when the outputs move to these places.

    In a sequential network, the outputs' order says which step's values they read of each other.
    So they read hidden neurons instead: a delay for the last step's value, a twin for this one's.
    """
    genes, outputs = network.genes.tolist(), range(network.outputs)
    between = [gene[:2] for gene in genes if gene[0] in outputs and gene[1] in outputs]
    if network.layout.recurrent != SEQUENTIAL or all(
        (source < target) == (places[source] < places[target]) for target, source in between
    ):
        return genes
    delay = max(MAX_OUTPUTS, *(max(gene[:2]) + 1 for gene in genes))
    twin = delay + len(outputs)
    twinned = {source for target, source in between if source < target}
    delayed = {source for target, source in between if source >= target}
    kept = [(delay + source, source, 1.0, IDENTITY) for source in delayed]
    for target, source, *rest in genes:
        if target in outputs and source in outputs:
            source += twin if source < target else delay
        kept.append((target, source, *rest))
        if target in twinned:
            kept.append((twin + target, source, *rest))
    return kept


def _places(network: Network, kind: str, wanted: Any) -> tuple[list[int], int]:
    """Where each of the network's inputs or outputs is among those wanted, and their count."""
    names: Any = network.metadata.get(kind)
    count = getattr(network, kind)
    total = len(wanted) if isinstance(wanted, Sequence) else wanted
    has_names = isinstance(names, list | tuple) and len(names) == count
    by_name = has_names and isinstance(wanted, Sequence) and list(names) != list(wanted)
    if total != count and not (by_name and kind == "inputs" and total > count):
        raise InputError(f"it has {count} {kind}, and this run needs {total}")
    if not by_name:
        return list(range(count)), total
    for name in names:
        if wanted.count(name) != 1 or names.count(name) != 1:
            raise InputError(
                f"its {kind[:-1]} {name!r:.40} matches no single one of this run's,"
                f" {wanted!r:.200}; to say which is which, save network.described({kind}=[...])"
                " with this run's names"
            )
    return list(map(wanted.index, names)), total
