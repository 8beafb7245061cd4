"""Many networks of one layout, stored end to end and activated in one call."""

from collections.abc import Iterable, Sequence
from functools import cached_property
from typing import Any, NamedTuple, TypeVar

import numpy as np
from numpy.typing import ArrayLike

from manyways.base.arrays import checked_int, finite_array, starts_of
from manyways.base.errors import InputError, about
from manyways.base.settings import Settings
from manyways.base.state import State
from manyways.lanes.rows import rows
from manyways.neat.activation import probe_each, step_each
from manyways.neat.genes import Layout, checked_genomes, checked_layout, genes_from
from manyways.neat.network import Network
from manyways.neat.program import pack

S = TypeVar("S", bound=Settings)


class Packed(NamedTuple):
    """The programs of many networks, end to end."""

    programs: np.ndarray
    starts: np.ndarray
    inputs: int
    outputs: int
    nodes: int  # of the largest

    @property
    def slots(self) -> int:
        return self.inputs + 2 * self.nodes

    def order(self, jobs: np.ndarray) -> np.ndarray:
        """An order for (network, problem) jobs in which like networks share the lanes."""
        firsts = self.starts[:-1]
        size = (self.programs[firsts].astype(np.int64) << 32) + self.starts[1:] - firsts
        return np.argsort(-size[jobs[:, 0]], kind="stable")


class Networks(Sequence[Network]):
    """What `Search.ask` returns. `Networks.of` makes one from any networks of one layout."""

    def __init__(self, genes: np.ndarray, starts: np.ndarray, layout: Layout) -> None:
        self.genes, self.starts, self.layout = genes, starts, layout
        self._members: dict[int, Network] = {}

    @classmethod
    def of(cls, networks: Iterable[Network]) -> "Networks":
        if isinstance(networks, Networks):
            return networks
        members = list(networks)
        if len({network.layout for network in checked_networks(members)}) != 1:
            raise InputError("give one or more networks, alike in inputs, outputs and recurrence")
        genomes = [network.genes for network in members]
        genes = genes_from(b"".join([genome.tobytes() for genome in genomes]))
        together = cls(genes, starts_of(genomes), members[0].layout)
        together._members = dict(enumerate(members))
        return together

    def __len__(self) -> int:
        return len(self.starts) - 1

    def __getitem__(self, index: Any) -> Any:
        chosen = range(len(self))[index]
        if isinstance(chosen, range):
            return [self[each] for each in chosen]
        if chosen not in self._members:
            self._members[chosen] = Network(genes_from(self.genome_bytes(chosen)), self.layout)
        return self._members[chosen]

    def genome_bytes(self, index: int) -> bytes:
        return self.genes[self.starts.item(index) : self.starts.item(index + 1)].tobytes()

    @cached_property
    def packed(self) -> Packed:
        programs, starts = pack(self.genes, self.starts, *self.layout)
        return _packed(programs, starts, self.layout.inputs, self.layout.outputs)

    def __call__(self, cases: ArrayLike) -> np.ndarray:
        """(cases, inputs) to (networks, cases, outputs).

        Recurrent networks start cleared and take the cases in order, as one episode.
        """
        if not self.layout.recurrent:
            return self.probe(cases, updates=1)
        return self._step(self._cleared(), self._rows(cases, "cases")[None])

    def probe(self, cases: ArrayLike, updates: int = 5) -> np.ndarray:
        """Like a call, but each case meets a cleared network and is held for some updates."""
        table, packed = self._rows(cases, "cases"), self.packed
        outputs = np.empty((len(self), len(table), packed.outputs), np.float32)
        probe_each(
            packed.programs,
            packed.starts,
            rows(packed.slots),
            table,
            checked_int(updates, "updates", 1, 10**6),
            outputs,
        )
        return outputs

    def step(self, observations: ArrayLike) -> np.ndarray:
        """(networks, inputs) to (networks, outputs): a row each, remembered until `reset`."""
        table = self._rows(observations, "observations")
        if len(table) != len(self):
            raise InputError(
                f"observations must have a row for each of the {len(self)} networks, not"
                f" {len(table)}"
            )
        return self._step(self._values, table[:, None])[:, 0]

    def reset(self, which: Any = slice(None)) -> None:
        """Clear what `step` remembers: of all networks, or of those at an index or mask."""
        self._values[which] = 0

    def sizes(self) -> tuple[np.ndarray, np.ndarray]:
        """Each network's connections and hidden neurons."""
        targets = self.genes["target"]
        first = np.diff(targets, prepend=-1) != 0
        hidden = np.concatenate([[0], np.cumsum(first & (targets >= self.layout.outputs))])
        return np.diff(self.starts), np.diff(hidden[self.starts])

    def state(self) -> State:
        return {"genes": self.genes, "starts": self.starts, "layout": list(self.layout)}

    @classmethod
    def from_state(cls, state: State) -> "Networks":
        layout = checked_layout(state["layout"])
        return cls(
            checked_genomes(state["genes"], state["starts"], layout), state["starts"], layout
        )

    @cached_property
    def _values(self) -> np.ndarray:
        return self._cleared()

    def _cleared(self) -> np.ndarray:
        return np.zeros((len(self), self.packed.slots), np.float32)

    def _step(self, values: np.ndarray, inputs: np.ndarray) -> np.ndarray:
        outputs = np.empty((len(self), inputs.shape[1], self.layout.outputs), np.float32)
        step_each(self.packed.programs, self.packed.starts, values, inputs, outputs)
        return outputs

    def _rows(self, given: ArrayLike, name: str) -> np.ndarray:
        table = finite_array(given, name, np.float32)
        if table.ndim != 2 or table.shape[1] != self.layout.inputs:
            raise InputError(
                f"{name} must have the shape (rows, {self.layout.inputs}), not {table.shape}"
            )
        return table


def pack_all(networks: Sequence[Network], inputs: int, outputs: int) -> Packed:
    """Pack any networks for a domain's kernel, refusing those of another shape."""
    if isinstance(networks, Networks):
        _check_shapes({networks.layout}, inputs, outputs)
        return networks.packed
    layouts = {network.layout for network in checked_networks(networks)}
    _check_shapes(layouts, inputs, outputs)
    if len(layouts) == 1 and "key" not in vars(networks[-1]):  # not packed yet: one call is faster
        return Networks.of(networks).packed
    keys = [network.key for network in networks]
    return _packed(
        np.frombuffer(bytearray().join(keys), np.int32), starts_of(keys) // 4, inputs, outputs
    )


def _check_shapes(layouts: set[Layout], inputs: int, outputs: int) -> None:
    for layout in layouts:
        if layout[:2] != (inputs, outputs):
            raise InputError(
                f"a network here needs {inputs} inputs and {outputs} outputs, "
                f"not {layout.inputs} and {layout.outputs}"
            )


def saved_settings(networks: Sequence[Network], domain: str, kind: type[S]) -> S:
    """The settings of a domain that the networks' files agree on, or else the defaults."""
    members = (
        networks._members.values() if isinstance(networks, Networks) else checked_networks(networks)
    )
    files = [network.metadata for network in members if network.metadata]
    found = [file.get("settings", {}) for file in files if file.get("domain") == domain]
    if any(settings != found[0] or not isinstance(settings, dict) for settings in found):
        raise InputError(
            f"these networks do not name one set of {domain} settings; pass the one to use"
        )
    with about("the controller's settings"):
        return kind(**found[0]) if found else kind()


def _packed(programs: np.ndarray, starts: np.ndarray, inputs: int, outputs: int) -> Packed:
    nodes = programs[starts[:-1]]
    return Packed(
        programs, starts, inputs, outputs, nodes.item(nodes.argmax()) if len(nodes) else outputs
    )


def checked_networks(networks: Sequence[Network]) -> Sequence[Network]:
    if isinstance(networks, Networks):
        return networks
    if not isinstance(networks, Sequence) or not all(
        issubclass(kind, Network) for kind in set(map(type, networks))
    ):
        raise InputError(f"expected a list of networks, not {networks!r:.100}")
    return networks
