"""Fit a network to another domain, by the names of its inputs and outputs."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from manyways.base.errors import InputError
from manyways.neat.genes import Layout
from manyways.neat.network import SCALE, Network
from manyways.neat.scaling import scale_table


def rewired(network: Network, inputs: int | Sequence[str], outputs: int | Sequence[str]) -> Network:
    """A network that acts alike on a domain's inputs and outputs, which are counts or names.

    Where either side has no names, they go by position. New inputs begin without connections. Of
    the metadata it keeps only the scale of the inputs, since the rest describes another domain.
    """
    sources, count = _places(network, "inputs", inputs)
    targets, _ = _places(network, "outputs", outputs)
    layout = Layout(count, network.outputs, network.recurrent)
    nodes = dict(enumerate(np.subtract(sources, count).tolist(), -network.inputs))
    nodes |= dict(enumerate(targets)) | {network.layout.bias: layout.bias}
    genes = [
        (nodes.get(target, target), nodes.get(source, source), *rest)
        for target, source, *rest in network.genes.tolist()
    ]
    if SCALE not in network.metadata:
        return Network(genes, layout)
    center, spread = np.zeros(count), np.ones(count)
    center[sources], spread[sources] = scale_table(network.metadata[SCALE], network.inputs)
    scale = {"input_center": center.tolist(), "input_spread": spread.tolist()}
    return Network(genes, layout, {SCALE: scale})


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
