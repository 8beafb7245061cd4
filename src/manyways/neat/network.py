"""A network: an unchanging genome, and the node values that it remembers between calls."""

import math
import struct
from collections.abc import Sequence
from copy import copy
from functools import cache, cached_property
from typing import Any, Self

import numpy as np

from manyways.base.arrays import finite_array, generator
from manyways.base.errors import InputError, about
from manyways.base.files import AnyPath, read_json, write_json
from manyways.base.frozen import Frozen, read_only
from manyways.base.state import State
from manyways.drawing.scene import Scene
from manyways.neat.activations import ACTIVATIONS
from manyways.neat.controller_file import decode, encode, evaluation_order
from manyways.neat.decoder import pack
from manyways.neat.drawing import draw_network
from manyways.neat.genes import GENE, MAX_GENES, Layout, checked_genomes, checked_layout
from manyways.neat.inference import update

_TRACE_SCALES = (1, 1, 1, 1 / 4, 1 / 8, 1 / 16)  # small inputs keep the outputs from saturating
SCALE = "input_scale"  # in metadata: the `input_center` and `input_spread` that it was bred with
_INHERITED = ("domain", "inputs", "outputs", "settings", SCALE)  # true of a changed network too
_MAX_WEIGHT = 1e30


class Network(Frozen):
    """A controller. Call it with a row of inputs to get an array of outputs.

    `genes` is a record array with a `target`, `source`, `weight` and `activation` for each
    connection. It cannot change; `changed` gives an edited copy. `metadata` is a dict that the
    network's file will hold.
    """

    _how_to_edit = "use network.changed(genes=...) for an edited copy"
    genes: np.ndarray
    layout: Layout
    metadata: dict[str, Any]

    def __init__(self, genes: Any, layout: Layout, metadata: dict[str, Any] | None = None) -> None:
        layout = checked_layout(layout)
        genes = read_only(_checked_genes(genes, layout))
        self._fix(genes=genes, layout=layout, metadata=_copied(metadata))

    @classmethod
    def _of_sound(cls, genes: np.ndarray, layout: Layout, metadata: Any = None) -> Self:
        """From read-only genes that our own operators made, which need no check."""
        network = cls.__new__(cls)
        network._fix(genes=genes, layout=layout, metadata=_copied(metadata))
        return network

    @property
    def inputs(self) -> int:
        """How many it takes."""
        return self.layout.inputs

    @property
    def outputs(self) -> int:
        """How many it gives."""
        return self.layout.outputs

    @property
    def recurrent(self) -> bool:
        """Whether it may have cycles, and so a memory. A sequential network may too."""
        return bool(self.layout.recurrent)

    @property
    def connections(self) -> int:
        """How many it has. Biases count, as connections from a bias node."""
        return len(self.genes)

    @cached_property
    def hidden(self) -> int:
        """How many hidden neurons it has."""
        return sum(node >= self.outputs for node in set(self.genes["target"].tolist()))

    @cached_property
    def key(self) -> bytes:
        """The program's bytes: equal for networks that differ only in what reaches no output."""
        starts = read_only(np.array([0, len(self.genes)]))
        return pack(self.genes, starts, *self.layout)[0].tobytes()

    @cached_property
    def program(self) -> np.ndarray:
        """The packed form that `update` runs."""
        return np.frombuffer(self.key, np.int32)

    def new_values(self) -> np.ndarray:
        """Cleared node values, for `update(network.program, values)` in a compiled loop."""
        return np.zeros(self.inputs + 2 * self.program[0], np.float32)

    def _new_memory(self) -> tuple[Any, ...]:
        values = self.new_values()
        # One struct call checks the count, converts and stores, faster than NumPy can.
        write = struct.Struct(f"={self.inputs}f").pack_into
        # Numba takes a writable array by a quicker way.
        return write, self.program.copy(), values, values[self.inputs :: 2][: self.outputs]

    @cached_property
    def _memories(self) -> list[tuple[Any, ...]]:
        """Those that no call is using. A call takes one out, so that threads never share one."""
        return [self._new_memory()]

    def __call__(self, inputs: Sequence[float] | np.ndarray) -> np.ndarray:
        """(inputs,) to (outputs,). A recurrent network remembers its calls until `reset`."""
        numbers: Any = inputs
        if type(inputs) is np.ndarray:
            numbers = inputs.tolist()
        elif type(inputs) is not list and type(inputs) is not tuple:
            numbers = finite_array(inputs, "inputs").tolist()
        memories = self._memories
        try:
            memory = memories.pop()
        except IndexError:
            if self.recurrent:
                raise InputError(
                    "two threads are calling one recurrent network; give each its network.copy()"
                ) from None
            memory = self._new_memory()
        write, program, values, outputs = memory
        try:
            write(values, 0, *numbers)
            if math.isfinite(sum(numbers)):
                update(program, values)
                return outputs.copy()
        except (struct.error, TypeError, OverflowError):
            pass
        finally:
            memories.append(memory)
        many = getattr(inputs, "ndim", 1) != 1
        given = f"the shape {np.shape(inputs)}; for many rows, call Networks.of([network])"
        raise InputError(
            f"this network was made with inputs={self.inputs}, so it takes one row of that many"
            f" finite numbers, not {given if many else f'{numbers!r:.100}'}"
        )

    def reset(self) -> None:
        """Forget the past. Call it at the start of each episode of a recurrent network."""
        if self.recurrent:
            self._memories[:] = [self._new_memory()]

    def copy(self) -> "Network":
        """The same network, with a cleared memory of its own."""
        return self.described()

    def described(self, **metadata: Any) -> "Network":
        """A copy with more metadata, which its file will hold."""
        return self._of_sound(self.genes, self.layout, self.metadata | metadata)

    def changed(self, genes: Any) -> "Network":
        """A network with other genes, such as an edited `network.genes.copy()`, in any order.

        It keeps this one's robot or rules, and drops its scores.
        """
        return Network(genes, self.layout, inherited(self))

    def save(self, path: AnyPath) -> None:
        """Write a controller file, with a short trace that a port can check itself against."""
        fresh = self.copy()
        inputs = _trace_inputs(self.inputs)
        trace = {"inputs": inputs, "outputs": [fresh(row) for row in inputs]}
        write_json(path, encode(self.genes, self.layout, self.metadata | {"trace": trace}))

    def draw(self) -> Scene:
        """A picture; `network.draw().save("network.png")` writes it."""
        return draw_network(self.genes, self.layout, self.metadata)

    def _repr_svg_(self) -> str:
        return self.draw()._repr_svg_()

    def state(self) -> State:
        """All that `from_state` needs, as arrays and JSON values."""
        state = {"genes": self.genes, "layout": list(self.layout)}
        return state | {"metadata": rules} if (rules := inherited(self)) else state

    @classmethod
    def from_state(cls, state: State) -> "Network":
        """From what `state` gave."""
        layout, starts = checked_layout(state["layout"]), np.array([0, len(state["genes"])])
        genes = checked_genomes(read_only(state["genes"].copy()), read_only(starts), layout)
        return cls._of_sound(genes, layout, state.get("metadata"))

    @classmethod
    def from_json(cls, content: Any) -> "Network":
        """From the parsed content of a controller file."""
        genes, layout, metadata = decode(content)
        return cls._of_sound(read_only(genes), layout, metadata)

    def __reduce__(self) -> tuple[Any, ...]:
        return _unpickled, (self.genes.tobytes(), self.layout, self.metadata)

    def __repr__(self) -> str:
        return (
            f"<Network: {self.layout.kind}, {self.inputs} inputs, {self.hidden} hidden,"
            f" {self.outputs} outputs, {self.connections} connections>"
        )


def inherited(parent: Network) -> dict[str, Any]:
    """The metadata that a child keeps: which domain it acts in, by which rules, at what scale."""
    return {key: parent.metadata[key] for key in _INHERITED if key in parent.metadata}


def _copied(metadata: dict[str, Any] | None) -> dict[str, Any]:
    """So that an edit of one network's settings never reaches its kin."""
    return {key: copy(value) for key, value in metadata.items()} if metadata else {}


def _unpickled(genes: bytes, layout: Layout, metadata: dict[str, Any]) -> Network:
    return Network._of_sound(np.frombuffer(genes, GENE), layout, metadata)


def _checked_genes(given: Any, layout: Layout) -> np.ndarray:
    try:
        rows = given if getattr(given, "dtype", None) == GENE else list(map(tuple, given))
        genes = np.sort(np.array(rows, GENE).reshape(len(rows)), order=["target", "source"])
    except (TypeError, ValueError, OverflowError):
        raise InputError(
            f"genes must be rows of (target, source, weight, activation), not {given!r:.60}"
        ) from None
    if len(genes) > MAX_GENES:
        raise InputError(f"the network is over the limit of {MAX_GENES:,} connections")
    alike = {name: np.append(np.diff(genes[name]) == 0, False) for name in GENE.names or ()}
    for wrong, cause in (
        (alike["target"] & alike["source"], "is given twice"),
        (alike["target"] & ~alike["activation"], "disagrees on its target's activation"),
        (~np.isin(genes["activation"], range(len(ACTIVATIONS))), "has an unknown activation"),
        (genes["target"] < 0, "leads into an input"),
        (genes["source"] < layout.bias, "comes from an input that does not exist"),
        (~(abs(genes["weight"]) <= _MAX_WEIGHT), f"needs a weight within {_MAX_WEIGHT:g}"),
    ):
        if wrong.any():
            raise InputError(f"the gene {genes[wrong.argmax()].tolist()} {cause}")
    checked_genomes(read_only(genes), read_only(np.array([0, len(genes)])), layout)
    if not layout.recurrent:
        evaluation_order(genes, layout)
    return genes


@cache
def _trace_inputs(count: int) -> np.ndarray:
    scales = np.array(_TRACE_SCALES)[:, None]
    return scales * generator(0).integers(17, size=(len(scales), count)) / 16


def load(path: AnyPath) -> Network:
    """Read a controller file, ours or one exported by neat-python."""
    content = read_json(path)
    with about(path):
        return Network.from_json(content)
