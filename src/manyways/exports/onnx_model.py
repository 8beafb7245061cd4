"""A controller as an ONNX graph: a matrix product for each group of neurons that are alike.

ONNX has no fused multiply-add, and leaves the order of a sum to the runtime, so no graph of float32
can give our bits. This one takes the same steps and cut-offs, so that it saturates where we do.
"""

import ast
from itertools import groupby
from typing import Any

import numpy as np

from manyways.base.errors import extra
from manyways.exports.formulas import FORMULAS
from manyways.exports.neuron_list import Neuron, circuit_of
from manyways.exports.usage_notes import legend_of, literal
from manyways.neat.network import Network

with extra("onnx", "onnx"):
    from onnx import TensorProto, helper, numpy_helper

_OPSET = 13  # old enough for the runtimes of game engines
# The rest keep their names.
_OPERATORS = {"Mult": "Mul", "USub": "Neg", "Lt": "Less", "Eq": "Equal", "Ln": "Log", "Sine": "Sin"}


def onnx_model(network: Network) -> bytes:
    """From `inputs` to `outputs`, a row each; if recurrent, from `memory` to `next_memory` too."""
    circuit, legend, graph = circuit_of(network), legend_of(network), _Graph()
    given, made = {"inputs": circuit.inputs}, {"outputs": len(circuit.outputs)}
    notes = [*legend.notes, "", f"inputs: {literal(legend.inputs)}"]
    notes.append(f"outputs: {literal(legend.outputs)}")
    values = "inputs"
    if circuit.recurrent:
        given["memory"] = made["next_memory"] = len(circuit.neurons)
        notes.append("memory: zeros at the start of an episode, and then the last next_memory")
        values = graph.add("Concat", "inputs", "memory", axis=1)
    neurons_so_far = []
    for _, layer in groupby(circuit.neurons, lambda neuron: neuron.depth):
        alike = groupby(layer, lambda neuron: neuron.activation)
        parts = [graph.neurons(list(neurons), values) for _, neurons in alike]
        values = graph.add("Concat", values, *parts, axis=1)
        neurons_so_far += parts
    if circuit.recurrent:
        graph.add("Concat", *neurons_so_far, axis=1, name="next_memory")
    graph.add("Gather", values, graph.constant(circuit.outputs, np.int64), axis=1, name="outputs")

    def tensors(widths: dict[str, int]) -> list[Any]:
        return [
            helper.make_tensor_value_info(name, TensorProto.FLOAT, ["batch", width])
            for name, width in widths.items()
        ]

    model = helper.make_model_gen_version(
        helper.make_graph(
            graph.nodes, "controller", tensors(given), tensors(made), graph.constants
        ),
        opset_imports=[helper.make_opsetid("", _OPSET)],
        producer_name="manyways",
        doc_string="\n".join(notes),
    )
    names = {"inputs": literal(legend.inputs), "outputs": literal(legend.outputs)}
    helper.set_model_props(model, names)
    return model.SerializeToString()


class _Graph:
    """Each method returns the name of the tensor that it adds."""

    def __init__(self) -> None:
        self.nodes: list[Any] = []
        self.constants: list[Any] = []

    def add(self, operator: str, *operands: str, name: str = "", **attributes: Any) -> str:
        name = name or f"{operator.lower()}_{len(self.nodes)}"
        self.nodes.append(helper.make_node(operator, operands, [name], **attributes))
        return name

    def constant(self, value: Any, kind: type = np.float32) -> str:
        name = f"constant_{len(self.constants)}"
        self.constants.append(numpy_helper.from_array(np.array(value, kind), name))
        return name

    def neurons(self, neurons: list[Neuron], values: str) -> str:
        read = sorted({source for neuron in neurons for source in neuron.sources}) or [0]
        weights = np.zeros((len(read), len(neurons)))
        for column, neuron in enumerate(neurons):
            weights[np.searchsorted(read, neuron.sources), column] = neuron.weights
        sources = self.add("Gather", values, self.constant(read, np.int64), axis=1)
        biases = self.constant([neuron.bias for neuron in neurons])
        z = self.add("Gemm", sources, self.constant(weights), biases)
        return self.formula(FORMULAS[neurons[0].activation][0].value, z)

    def formula(self, node: ast.expr, z: str) -> str:
        match node:
            case ast.Name():
                return z
            case ast.Constant(number):
                return self.constant(number)
            case ast.Call(ast.Name("clamp"), [value, ast.Constant(int() | float() as limit)]):
                bounds = self.constant(-limit), self.constant(limit)
                return self.add("Clip", self.formula(value, z), *bounds)
            case ast.Call(ast.Name("fma"), [a, b, c]):
                name, operands = "Add", [ast.BinOp(a, ast.Mult(), b), c]
            case ast.Call(ast.Name("exp2"), [power]):
                name, operands = "Pow", [ast.Constant(2), power]
            case ast.Call(ast.Name("sigmoid" | "exp" as function), [value]):
                return self.formula(FORMULAS[function][0].value, self.formula(value, z))
            case ast.Call(ast.Name(function), operands):
                name = function.capitalize()
            case ast.IfExp(test, yes, no):
                name, operands = "Where", [test, yes, no]
            case ast.BinOp(left, operator, right) | ast.Compare(left, [operator], [right]):
                name, operands = type(operator).__name__, [left, right]
            case ast.UnaryOp(sign, operand):
                name, operands = type(sign).__name__, [operand]
        return self.add(_OPERATORS.get(name, name), *(self.formula(each, z) for each in operands))
