"""The controller file: neat-python's JSON 1.0, where a node is act(bias + response * sum)."""

import graphlib
from typing import Any

import numpy as np
from pydantic import Field

from manyways.base.errors import InputError
from manyways.base.files import Record, check_version, checked
from manyways.neat.activations import ACTIVATIONS, IDENTITY, SIGMOID, TANH
from manyways.neat.genes import (
    GENE,
    KINDS,
    MAX_GENES,
    MAX_HIDDEN,
    MAX_INPUTS,
    MAX_OUTPUTS,
    SEQUENTIAL,
    Layout,
)

# The format's sigmoid has slope 5 and its tanh 2.5; ours have 4.9 and 2.45.
_RESPONSE = [0.98 if index in (SIGMOID, TANH) else 1.0 for index in range(len(ACTIVATIONS))]
_MAX_WEIGHT = 1e30
_TYPES = [kind.replace("-", "") for kind in KINDS]


class _Function(Record):
    name: str
    custom: bool = False


class _Node(Record):
    id: int = Field(lt=2**31)
    activation: _Function
    aggregation: _Function
    bias: float
    response: float


class _Connection(Record):
    source: int = Field(alias="from")
    to: int
    weight: float
    enabled: bool = True


class _Topology(Record):
    num_inputs: int = Field(ge=1, le=MAX_INPUTS)
    num_outputs: int = Field(ge=1, le=MAX_OUTPUTS)
    input_keys: list[int]
    output_keys: list[int]


class _Version(Record):
    format_version: float


class _File(Record):
    network_type: str
    metadata: dict[str, Any] = Field(default_factory=dict)
    topology: _Topology
    nodes: list[_Node] = Field(max_length=MAX_INPUTS + MAX_OUTPUTS + MAX_HIDDEN, fail_fast=True)
    connections: list[_Connection] = Field(max_length=MAX_GENES, fail_fast=True)


def encode(genes: np.ndarray, layout: Layout, metadata: dict[str, Any]) -> dict[str, Any]:
    """Neurons that reach no output are left out."""
    genes = genes[np.isin(genes["target"], _live_nodes(genes, layout))]
    activations = dict.fromkeys(range(layout.outputs), IDENTITY)
    biases, connections = {}, []
    for (target, source, _, activation), digits in zip(
        genes.tolist(), genes["weight"].astype(str), strict=True
    ):
        activations[target] = activation
        if source == layout.bias:
            biases[target] = float(digits) * _RESPONSE[activation]
        else:
            connections.append(
                {
                    "from": _mirror(source, layout),
                    "to": target,
                    "weight": float(digits),
                    "enabled": True,
                }
            )
    inputs, outputs = list(range(-1, layout.bias, -1)), list(range(layout.outputs))

    def node(key: int, activation: int) -> dict[str, Any]:
        return {
            "id": key,
            "type": "input" if key < 0 else "output" if key < layout.outputs else "hidden",
            "activation": {"name": ACTIVATIONS[activation], "custom": False},
            "aggregation": {"name": "none" if key < 0 else "sum", "custom": False},
            "bias": biases.get(key, 0.0),
            "response": _RESPONSE[activation],
        }

    order = list(activations)
    if layout.recurrent == SEQUENTIAL:
        order = order[layout.outputs :] + outputs
    elif not layout.recurrent:
        order = [key for key in evaluation_order(genes, layout) if key in activations]
    return {
        "format_version": "1.0",
        "network_type": _TYPES[layout.recurrent],
        "metadata": metadata,
        "topology": {
            "num_inputs": layout.inputs,
            "num_outputs": layout.outputs,
            "input_keys": inputs,
            "output_keys": outputs,
        },
        "nodes": (
            [node(key, activations[key]) for key in order] + [node(key, IDENTITY) for key in inputs]
        ),
        "connections": connections,
    }


def decode(content: Any) -> tuple[np.ndarray, Layout, dict[str, Any]]:
    if isinstance(content, dict) and "nodes" not in content and "topology" not in content:
        if "task" in content:
            raise InputError("this is a task, not a controller; mw.load_task reads it")
        raise InputError("this is not a controller file: it has no nodes or topology")
    check_version(int(checked(_Version, content).format_version), 1)
    file = checked(_File, content)
    layout = _layout(file)
    nodes = {node.id: node for node in file.nodes if node.id >= 0}
    if len({node.id for node in file.nodes}) < len(file.nodes):
        raise InputError("two nodes have the same id")
    if sum(key >= layout.outputs for key in nodes) > MAX_HIDDEN:
        raise InputError(f"the network is over the limit of {MAX_HIDDEN:,} hidden nodes")
    activations = {key: _activation(node) for key, node in nodes.items()}

    weights = {}
    for index, link in enumerate(file.connections):
        if link.to < 0 or link.source < -layout.inputs:
            raise InputError(
                f"connections[{index}] leads into an input, or from one that does not exist"
            )
        if link.enabled and link.to in nodes and (link.source < 0 or link.source in nodes):
            pair = link.to, _mirror(link.source, layout)
            if pair in weights:
                raise InputError(
                    f"connections[{index}] repeats the connection from {link.source} to {link.to}"
                )
            weights[pair] = link.weight * (
                nodes[link.to].response / _RESPONSE[activations[link.to]]
            )
    fed = {target for target, _ in weights}
    for key, node in nodes.items():
        if node.bias or key not in fed:
            weights[key, layout.bias] = node.bias / _RESPONSE[activations[key]]
    for (target, _), weight in weights.items():
        if not abs(weight) <= _MAX_WEIGHT:
            raise InputError(
                f"node {target} has a weight or bias over the limit of {_MAX_WEIGHT:g}"
            )

    genes = np.array(
        [(*pair, weight, activations[pair[0]]) for pair, weight in sorted(weights.items())], GENE
    )
    if not layout.recurrent:
        evaluation_order(genes, layout)
    return genes, layout, file.metadata


def evaluation_order(genes: np.ndarray, layout: Layout) -> list[int]:
    """The nodes of a feed-forward network, each after its sources."""
    sorter: graphlib.TopologicalSorter[int] = graphlib.TopologicalSorter(
        {key: [] for key in range(layout.outputs)}
    )
    for target, source, *_ in genes.tolist():
        sorter.add(target, source)
    try:
        return list(sorter.static_order())
    except graphlib.CycleError as error:
        raise InputError(
            f"network_type is feedforward, but nodes {error.args[1]} form a cycle"
        ) from None


def _live_nodes(genes: np.ndarray, layout: Layout) -> np.ndarray:
    live = new = np.arange(layout.outputs)
    while len(new):
        new = np.setdiff1d(genes["source"][np.isin(genes["target"], new)], live)
        live = np.append(live, new)
    return live


def _mirror(node: int, layout: Layout) -> int:
    """Between our number for a node and the file's, which counts inputs down from -1."""
    return node if node >= 0 else layout.bias - node


def _layout(file: _File) -> Layout:
    kind, topology = file.network_type.lower(), file.topology
    if kind not in _TYPES:
        raise InputError(
            f"network_type {file.network_type!r} is not supported; use one of {', '.join(_TYPES)}"
        )
    layout = Layout(topology.num_inputs, topology.num_outputs, _TYPES.index(kind))
    if topology.input_keys != list(range(-1, layout.bias, -1)) or topology.output_keys != list(
        range(layout.outputs)
    ):
        raise InputError(
            f"topology must list input_keys -1 to {-layout.inputs} and output_keys 0 to"
            f" {layout.outputs - 1}, in order"
        )
    return layout


def _activation(node: _Node) -> int:
    for part, function, known in (
        ("aggregation", node.aggregation, ("sum",)),
        ("activation", node.activation, ACTIVATIONS),
    ):
        if function.custom or function.name.lower() not in known:
            kind = f"custom {part}" if function.custom else part
            raise InputError(
                f"node {node.id} has the {kind} {function.name!r}; supported: {', '.join(known)}"
            )
    return ACTIVATIONS.index(node.activation.name.lower())
