"""Many networks of one layout, stored end to end and activated in one call."""

import operator
from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property
from typing import Any, Self, TypeVar

import numpy as np
from numpy.typing import ArrayLike

from manyways.base.arrays import checked_int, finite_array, starts_of
from manyways.base.errors import InputError, about
from manyways.base.frozen import Frozen, read_only
from manyways.base.settings import Settings
from manyways.base.state import State
from manyways.lanes.jit import lean_kernel
from manyways.neat.decoder import pack
from manyways.neat.genes import GENE, Layout, checked_genomes, checked_layout, count_hidden
from manyways.neat.inference import probe_each, step_each
from manyways.neat.layered import layered
from manyways.neat.network import SCALE, Network, inherited
from manyways.neat.phenotypes import Packed
from manyways.neat.ragged_arrays import hash_parts, join_parts, take_parts
from manyways.neat.topology import Topology

S = TypeVar("S", bound=Settings)


class Networks(Frozen, Sequence[Network]):
    """Many networks of one shape, as `Search.ask` returns them. `Networks.of` makes one.

    The genomes lie end to end in `genes`, and network i has those from `starts[i]`. A `Network` is
    made only when it is asked for.
    """

    genes: np.ndarray
    starts: np.ndarray
    layout: Layout
    _scale: Any = None  # of the inputs, if all have the same: the one metadata that costs no time

    def __init__(self, genes: np.ndarray, starts: np.ndarray, layout: Layout) -> None:
        genes, starts = read_only(np.array(genes)), read_only(np.array(starts))
        layout = checked_layout(layout)
        self._fix(genes=checked_genomes(genes, starts, layout), starts=starts, layout=layout)

    @classmethod
    def _of_sound(
        cls, genes: np.ndarray, starts: np.ndarray, layout: Layout, scale: Any = None
    ) -> Self:
        """From new arrays that our own operators made, which need no check."""
        networks = cls.__new__(cls)
        networks._fix(genes=read_only(genes), starts=read_only(starts), layout=layout, _scale=scale)
        return networks

    @classmethod
    def of(cls, networks: Iterable[Network]) -> "Networks":
        """From any networks that are alike in inputs, outputs and recurrence."""
        members = checked_networks(networks)
        if isinstance(members, Networks):
            return members
        if len({network.layout for network in members}) != 1:
            raise InputError("give one or more networks, alike in inputs, outputs and recurrence")
        genomes = [network.genes for network in members]
        genes = np.frombuffer(b"".join([genome.tobytes() for genome in genomes]), GENE)
        scale = members[0].metadata.get(SCALE)
        if scale and any(network.metadata.get(SCALE) != scale for network in members):
            scale = None
        together = cls._of_sound(genes, starts_of(genomes), members[0].layout, scale)
        together._fix(_members=np.fromiter(members, object))
        return together

    @classmethod
    def from_weights(
        cls,
        matrix: ArrayLike,
        layers: Sequence[int],
        activation: str = "sigmoid",
        output_activation: str = "sigmoid",
        memory: int = 0,
    ) -> "Networks":
        """A layered network for each row of `matrix`, (networks, weights).

        `layers` counts the inputs, the neurons of each hidden layer and the outputs. For each layer
        after the inputs, a row has its weights as (neurons, sources), and then its biases.
        `memory` counts neurons that are written like further outputs, and read at the next step
        like further inputs. A row then has their weights too, and the networks are sequential.
        """
        return cls._of_topology(*layered(matrix, layers, activation, output_activation, memory))

    @classmethod
    def _of_topology(cls, topology: Topology, weights: np.ndarray, scale: Any = None) -> "Networks":
        genes, starts, packed = topology.filled(weights)
        networks = cls._of_sound(genes, starts, topology.layout, scale)
        networks._fix(packed=packed)
        return networks

    def __len__(self) -> int:
        return len(self.starts) - 1

    def __getitem__(self, index: Any) -> Any:
        chosen = range(len(self))[index]
        if isinstance(chosen, range):
            return [self[each] for each in chosen]
        if self._members[chosen] is None:
            self._members[chosen] = network = self._made(chosen)
            if "packed" in vars(self):
                programs, starts = self.packed[:2]
                network._fix(key=programs[starts.item(chosen) : starts.item(chosen + 1)].tobytes())
        return self._members[chosen]

    def __iter__(self) -> Iterator[Network]:
        if "_members" not in vars(self):
            self.packed  # noqa: B018 (they will be called, and one by one they pack far more slowly)
        return map(self.__getitem__, range(len(self)))

    def copy_of(self, index: int) -> Network:
        """`self[index].copy()`, without first making a network that nobody has asked for."""
        if "_members" in vars(self) and self._members[index] is not None:
            return self._members[index].copy()
        return self._made(index)

    def _made(self, index: int) -> Network:
        genes = np.frombuffer(self.genome_bytes(index), GENE)
        return Network._of_sound(genes, self.layout, self._scale and {SCALE: self._scale})

    def genome_bytes(self, index: int) -> bytes:
        return self.genes[self.starts.item(index) : self.starts.item(index + 1)].tobytes()

    def take(self, indices: ArrayLike) -> "Networks":
        """The networks at these indices, or under this mask. None is packed again."""
        chosen = np.arange(len(self))[np.asarray(indices)].ravel()
        genomes = take_parts((self.genes, self.starts), chosen)
        taken = self._of_sound(*genomes, self.layout, self._scale)
        taken._fix(_members=self._members[chosen])
        if "packed" in vars(self):
            taken._fix(packed=Packed.of(*take_parts(self.packed[:2], chosen), *self.layout[:2]))
        if "hashes" in vars(self):
            taken._fix(hashes=self.hashes.take(chosen))
        return taken

    def copy(self) -> "Networks":
        """The same networks, with cleared memories of their own."""
        fresh = self._offspring(self.genes, self.starts, np.arange(len(self)))
        fresh._fix(packed=self.packed)
        return fresh

    def joined(self, others: "Networks") -> "Networks":
        """These networks and then the others, which have the same layout. None is packed again."""
        if others.layout != self.layout:
            raise InputError("give networks that are alike in inputs, outputs and recurrence")
        if others._scale != self._scale:
            return self.of([*self, *others])
        genomes = join_parts((self.genes, self.starts), (others.genes, others.starts))
        both = self._of_sound(*genomes, self.layout, self._scale)
        both._fix(
            _members=np.concatenate([self._members, others._members]),
            hashes=np.concatenate([self.hashes, others.hashes]),
            packed=Packed.of(*join_parts(self.packed[:2], others.packed[:2]), *self.layout[:2]),
        )
        return both

    def _offspring(self, genes: np.ndarray, starts: np.ndarray, parents: np.ndarray) -> "Networks":
        """Children of the networks at `parents`, each with its parent's robot or rules."""
        children = self._of_sound(genes, starts, self.layout, self._scale)
        if self._has_metadata():
            for child, parent in zip(children, parents.tolist(), strict=True):
                child._fix(metadata=child.described(**inherited(self[parent])).metadata)
        return children

    def _rescaled(self, scale: Any) -> "Networks":
        """Note another scale, or none, on networks that nobody else holds yet."""
        self._fix(_scale=scale)
        for network in self._made_so_far():
            rest = {key: value for key, value in network.metadata.items() if key != SCALE}
            network._fix(metadata=rest | ({SCALE: dict(scale)} if scale else {}))
        return self

    def _has_metadata(self) -> bool:
        """Whether any has more than the scale of all."""
        if "_members" not in vars(self):
            return False
        shared = {SCALE: self._scale} if self._scale else {}
        return any(network.metadata != shared for network in self._made_so_far())

    def _made_so_far(self) -> Iterable[Network]:
        made = vars(self).get("_members")
        return () if made is None else made[made.nonzero()]

    @cached_property
    def _members(self) -> np.ndarray:
        """Each Network that has been asked for, or None."""
        return np.empty(len(self), object)

    @cached_property
    def packed(self) -> Packed:
        programs, starts = pack(self.genes, self.starts, *self.layout)
        return Packed.of(programs, starts, *self.layout[:2])

    @cached_property
    def hashes(self) -> np.ndarray:
        """(networks,): 64 bits that stand for each one's program."""
        return hash_parts(self.packed[:2])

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
        probe_each(packed, table, checked_int(updates, "updates", 1, 10**6), outputs)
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
        """Two arrays, (networks,): each one's connections, and its hidden neurons."""
        hidden = np.empty(len(self), np.int64)
        _count_hidden(self.genes, self.starts, self.layout.outputs, hidden)
        return self.starts[1:] - self.starts[:-1], hidden

    def state(self) -> State:
        """All that `from_state` needs, as arrays and JSON values."""
        state = {"genes": self.genes, "starts": self.starts, "layout": list(self.layout)}
        state |= {SCALE: self._scale} if self._scale else {}
        return state | {"metadata": list(map(inherited, self))} if self._has_metadata() else state

    @classmethod
    def from_state(cls, state: State) -> "Networks":
        """From what `state` gave."""
        # Sharing the memory of a state that was just read saves a copy of the largest array.
        genes, starts = read_only(state["genes"]), read_only(state["starts"])
        layout = checked_layout(state["layout"])
        genes = checked_genomes(genes, starts, layout)
        networks = cls._of_sound(genes, starts, layout, state.get(SCALE))
        for index, metadata in enumerate(state.get("metadata", ())):
            networks[index].metadata.update(metadata)
        return networks

    def __reduce__(self) -> tuple[Any, ...]:
        return self.from_state, (self.state(),)

    def __repr__(self) -> str:
        return (
            f"<Networks: {len(self)}, {self.layout.inputs} inputs, {self.layout.outputs} outputs>"
        )

    @cached_property
    def _values(self) -> np.ndarray:
        return self._cleared()

    def _cleared(self) -> np.ndarray:
        return np.zeros((len(self), self.packed.slots), np.float32)

    def _step(self, values: np.ndarray, inputs: np.ndarray) -> np.ndarray:
        outputs = np.empty((len(self), inputs.shape[1], self.layout.outputs), np.float32)
        step_each(self.packed, values, inputs, outputs)
        return outputs

    def _rows(self, given: ArrayLike, name: str) -> np.ndarray:
        table = finite_array(given, name, np.float32)
        if table.ndim != 2 or table.shape[1] != self.layout.inputs:
            raise InputError(
                f"{name} must have the shape (rows, {self.layout.inputs}), not {table.shape}"
            )
        return table


@lean_kernel
def _count_hidden(genes: np.ndarray, starts: np.ndarray, outputs: int, hidden: np.ndarray) -> None:
    for index in range(len(hidden)):
        hidden[index] = count_hidden(genes[starts[index] : starts[index + 1]], outputs)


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
    return Packed.of(np.frombuffer(b"".join(keys), np.int32), starts_of(keys) // 4, inputs, outputs)


def _check_shapes(layouts: set[Layout], inputs: int, outputs: int) -> None:
    for layout in layouts:
        if layout[:2] != (inputs, outputs):
            raise InputError(
                f"a network here needs {inputs} inputs and {outputs} outputs, "
                f"not {layout.inputs} and {layout.outputs}"
            )


def by_saved_settings(
    networks: Sequence[Network], domain: str, kind: type[S]
) -> list[tuple[S, np.ndarray]]:
    """Each robot or set of rules that the networks' files name, and the indices of its networks.

    A network that names none for this domain has the defaults.
    """
    if isinstance(networks, Networks) and not networks._has_metadata():
        return [(kind(), np.arange(len(networks)))]
    read: dict[str, list[int]] = {}  # the same lists by text, since settings are slow to hash
    groups: dict[S, list[int]] = {}
    last: Any = None
    for index, network in enumerate(checked_networks(networks)):
        saved = network.metadata.get("settings", {})
        saved = saved if network.metadata.get("domain") == domain else {}
        if not _shallow_copies(saved, last):  # as those of kin are, which is quick to see
            if (text := repr(saved)) not in read:
                with about("the controller's settings"):
                    if not isinstance(saved, dict):
                        raise InputError(f"expected an object, not {saved!r:.60}")
                    read[text] = groups.setdefault(kind(**saved), [])
            last, group = saved, read[text]
        group.append(index)
    return [(each, np.array(indices, int)) for each, indices in (groups or {kind(): []}).items()]


def _shallow_copies(one: Any, other: Any) -> bool:
    return (
        type(one) is type(other) is dict
        and list(one) == list(other)
        and all(map(operator.is_, one.values(), other.values()))
    )


def checked_networks(networks: Iterable[Network]) -> Sequence[Network]:
    if isinstance(networks, Networks):
        return networks
    members: list[Any] = list(networks) if isinstance(networks, Iterable) else [None]
    if not all(issubclass(kind, Network) for kind in set(map(type, members))):
        raise InputError(f"expected a list of networks, not {networks!r:.100}")
    return members
