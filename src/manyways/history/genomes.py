"""Networks and tasks as the history's bytes."""

import struct
from itertools import pairwise
from typing import Any

import numpy as np

from manyways.base.errors import about
from manyways.base.state import state_bytes
from manyways.coevolution.genomes import stored
from manyways.neat.genes import GENE
from manyways.neat.network import Network
from manyways.neat.networks import Networks

_LAYOUT = struct.Struct("<3i")


def network_bytes(genes: bytes, layout: Any) -> bytes:
    return _LAYOUT.pack(*layout) + genes


def networks_bytes(networks: Any) -> list[bytes]:
    if not isinstance(networks, Networks):
        return [network_bytes(each.genes.tobytes(), each.layout) for each in networks]
    head, genes = _LAYOUT.pack(*networks.layout), networks.genes.tobytes()
    starts = (networks.starts * GENE.itemsize).tolist()
    return [head + genes[first:end] for first, end in pairwise(starts)]


def network_from(data: bytes) -> Network:
    genes, layout = np.frombuffer(data, GENE, offset=_LAYOUT.size), _LAYOUT.unpack_from(data)
    return Network.from_state({"genes": genes, "layout": layout})


def task_bytes(task: Any) -> bytes:
    with about("a task must be JSON values and arrays, or have state() and from_state()"):
        return state_bytes(stored(task))
