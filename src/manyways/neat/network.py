"""A network: an unchanging genome, and the node values that it remembers between calls."""

import math
import struct
from collections.abc import Callable, Sequence
from functools import cache, cached_property
from typing import Any

import numpy as np

from manyways.base.arrays import generator
from manyways.base.errors import InputError, about
from manyways.base.files import AnyPath, read_json, write_json
from manyways.base.state import State
from manyways.drawing.scene import Scene
from manyways.neat.activation import update
from manyways.neat.drawing import draw_network
from manyways.neat.file import decode, encode
from manyways.neat.genes import Layout, checked_genomes, checked_layout
from manyways.neat.program import pack

_TRACE_SCALES = (1, 1, 1, 1 / 4, 1 / 8, 1 / 16)  # small inputs keep the outputs from saturating


class Network:
    """Call it with a sequence of inputs to get an array of outputs."""

    def __init__(
        self, genes: np.ndarray, layout: Layout, metadata: dict[str, Any] | None = None
    ) -> None:
        self.genes, self.layout, self.metadata = genes, layout, metadata or {}

    @property
    def inputs(self) -> int:
        return self.layout.inputs

    @property
    def outputs(self) -> int:
        return self.layout.outputs

    @property
    def recurrent(self) -> bool:
        return self.layout.recurrent

    @property
    def connections(self) -> int:
        """Biases count, as connections from a bias node."""
        return len(self.genes)

    @cached_property
    def hidden(self) -> int:
        return sum(node >= self.outputs for node in set(self.genes["target"].tolist()))

    @cached_property
    def key(self) -> bytes:
        """The program's bytes: equal for networks that differ only in what reaches no output."""
        return pack(self.genes, np.array([0, len(self.genes)]), *self.layout)[0].tobytes()

    @cached_property
    def program(self) -> np.ndarray:
        """The packed form that kernels run."""
        return np.frombuffer(bytearray(self.key), np.int32)

    def new_values(self) -> np.ndarray:
        """Cleared node values, for `update(network.program, values)` in a compiled loop."""
        return np.zeros(self.inputs + 2 * self.program[0], np.float32)

    @cached_property
    def _memory(self) -> tuple[Callable[..., None], np.ndarray, np.ndarray]:
        values = self.new_values()
        # One struct call checks the count, converts and stores, faster than NumPy can.
        write = struct.Struct(f"={self.inputs}f").pack_into
        return write, values, values[self.inputs :: 2][: self.outputs]

    def __call__(self, inputs: Sequence[float] | np.ndarray) -> np.ndarray:
        write, values, outputs = self._memory
        numbers = inputs.tolist() if type(inputs) is np.ndarray else inputs
        try:
            write(values, 0, *numbers)
            finite = math.isfinite(sum(numbers))
        except (struct.error, TypeError, OverflowError):
            finite = False
        if not finite:
            given = (
                f"the shape {np.shape(inputs)}"
                if getattr(inputs, "ndim", 1) != 1
                else f"{inputs!r:.100}"
            )
            raise InputError(
                f"this network takes one row of {self.inputs} finite numbers, not {given}; "
                "for many rows, call Networks.of([network])"
            )
        update(self.program, values)
        return outputs.copy()

    def reset(self) -> None:
        """Forget the past. Call it at the start of each episode of a recurrent network."""
        self._memory[1].fill(0)

    def described(self, **metadata: Any) -> "Network":
        """A fresh copy with more metadata, which its file will hold."""
        return Network(self.genes, self.layout, self.metadata | metadata)

    def save(self, path: AnyPath) -> None:
        """Write a controller file, with a short trace that a port can check itself against."""
        fresh = self.described()
        inputs = _trace_inputs(self.inputs)
        trace = {"inputs": inputs, "outputs": [fresh(row) for row in inputs]}
        write_json(path, encode(self.genes, self.layout, self.metadata | {"trace": trace}))

    def draw(self) -> Scene:
        """A picture; `network.draw().save("network.png")` writes it."""
        return draw_network(self.genes, self.layout, self.metadata)

    def _repr_svg_(self) -> str:
        return self.draw()._repr_svg_()

    def state(self) -> State:
        return {"genes": self.genes, "layout": list(self.layout)}

    @classmethod
    def from_state(cls, state: State) -> "Network":
        layout, starts = checked_layout(state["layout"]), np.array([0, len(state["genes"])])
        return cls(checked_genomes(state["genes"], starts, layout), layout)

    @classmethod
    def from_json(cls, content: Any) -> "Network":
        """From the parsed content of a controller file."""
        return cls(*decode(content))

    def __reduce__(self) -> tuple[Any, ...]:
        return Network, (self.genes, self.layout, self.metadata)

    def __repr__(self) -> str:
        kind = "recurrent" if self.recurrent else "feed-forward"
        return (
            f"<Network: {kind}, {self.inputs} inputs, {self.hidden} hidden, {self.outputs} outputs,"
            f" {self.connections} connections>"
        )


@cache
def _trace_inputs(count: int) -> np.ndarray:
    scales = np.array(_TRACE_SCALES)[:, None]
    return scales * generator(0).integers(17, size=(len(scales), count)) / 16


def load(path: AnyPath) -> Network:
    """Read a controller file, ours or one exported by neat-python."""
    content = read_json(path)
    with about(path):
        return Network.from_json(content)
