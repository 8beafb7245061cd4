"""A run folder, read back as columns, networks and tasks, with none of its domain's code."""

import pkgutil
from collections.abc import Sequence
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np

from manyways.base.arrays import checked_int
from manyways.base.config import read_toml
from manyways.base.errors import InputError
from manyways.base.files import AnyPath, read_json
from manyways.base.state import UNRECORDED, expecting_state, state_from
from manyways.coevolution.genomes import collected
from manyways.history.checkpoint import Checkpoint, read_checkpoint
from manyways.history.genomes import network_from, networks_bytes
from manyways.history.layout import CHECKPOINT, CONFIG, HISTORY, SUMMARY, run_folder
from manyways.history.logs import AGENT, KINDS, TASK
from manyways.neat.network import Network
from manyways.neat.networks import Networks
from manyways.search.hall_of_fame import Elites
from manyways.search.search import elites_of

# A file may name only these, so that opening one never imports code of its choosing.
_TASK_TYPES = {
    "manyways:DividedMaze": "manyways.maze:DividedMaze",
    "manyways:ExpandingMaze": "manyways.maze:ExpandingMaze",
    "manyways:WindingMaze": "manyways.maze:WindingMaze",
    "manyways:Level": "manyways.asteroids:Level",
}


class OpenedRun:
    """A run as of its last checkpoint, even while it goes on. `manyways.open` makes one.

    `steps` is how far it has come. `metrics` and `births` are dicts of columns, which
    `pandas.DataFrame` takes.
    """

    def __init__(self, folder: AnyPath, _checkpoint: Checkpoint | None = None) -> None:
        self.folder = Path(folder) if _checkpoint else run_folder(folder)
        self.checkpoint = checkpoint = _checkpoint or read_checkpoint(self.folder)
        self._history, self._state = checkpoint.history, checkpoint.experiment
        self.metrics, self.steps = checkpoint.metrics.state(), len(checkpoint.metrics)
        if self.steps:
            self.metrics[next(iter(self.metrics))] = np.arange(1, self.steps + 1)

    @cached_property
    def settings(self) -> dict[str, Any]:
        """Its config."""
        return read_toml(self.folder / CONFIG)

    @property
    def result(self) -> dict[str, Any] | None:
        """The figures of its summary.json, if it has one."""
        path = self.folder / SUMMARY
        return read_json(path)["result"] if path.exists() else None

    @property
    def missing(self) -> list[str]:
        """What the run did not record, in words."""
        notes, missing = self._history.notes, []
        if notes["since"]:
            missing.append(
                f"Its first {notes['since'] - 1:,} steps were made by manyways 0.1.0, which kept no"
                " history. They have no earlier populations, and a coevolution's evaluations"
                " count from then on. `births`"
                f" holds only those that were still on record, with {UNRECORDED} for what is"
                " unknown, and the dates of those that had left are estimates."
            )
        if not notes.get("lineages", True):
            missing.append(
                "Of an evolution strategy it kept the last generation, and the first network, its"
                f" average, of each multiple of {notes['keep_every']}."
            )
        elif (every := notes.get("keep_every", 1)) > 1:
            missing.append(
                f"Of generations other than the last and multiples of"
                f" {every}, it kept only the top scorer's genome;"
                " keep_every = 1 keeps all."
            )
        if self.steps and not any(len(self._history.births(kind)) for kind in KINDS):
            missing += [] if notes["since"] else ["Its experiment keeps no history."]
        return missing

    @cached_property
    def births(self) -> dict[str, np.ndarray]:
        """A row for every agent and task that ever entered, by id. -1 stands for none.

        `step` is when it entered and `left` when it left. `partner` admitted it to a coevolution,
        and `niche` is its species. A search also has `score`, and the first two numbers of the
        behavior as `x` and `y`.
        """
        parts = [self._births_of(kind) for kind in KINDS]
        columns = {name: np.concatenate([part[name] for part in parts]) for name in parts[0]}
        order = columns["id"].argsort(kind="stable")
        return {name: column[order] for name, column in columns.items()}

    @cached_property
    def elites(self) -> Elites:
        """Those of its search, as `Search.elites` gives them."""
        self._step(None)
        if not (state := self._state.get("search")):
            raise InputError(f"{self.folder} is a coevolution, which has no elites")
        with expecting_state(self.folder / CHECKPOINT):
            elites = elites_of(state, self.checkpoint.settings)
        metadata = self._history.notes.get("metadata", {})
        return elites._replace(
            networks=Networks.of(n.described(**metadata) for n in elites.networks)
        )

    def agents(self, at: int | None = None) -> Sequence[Network]:
        """The population after a step, by default the last. Each has its `id` in its metadata."""
        return collected(self._genomes(AGENT, self._population(AGENT, self._step(at))))

    def tasks(self, at: int | None = None) -> list[Any]:
        """Like `agents`. A task of your own class comes as its `state()`.

        Under a curriculum they are those that a generation met, for each multiple of `keep_every`.
        """
        return self._genomes(TASK, self._population(TASK, self._step(at)))

    def ids(self, kind: str = AGENT, at: int | None = None) -> np.ndarray:
        """The ids of the "agent"s or "task"s after a step, in the order of `agents` or `tasks`."""
        if kind not in KINDS:
            raise InputError(f"kind must be 'agent' or 'task', not {kind!r}")
        return self._population(kind, self._step(at))["id"]

    def genome(self, id: int) -> Any:
        """The network or task with this id."""
        return self._genomes(*self._birth(id))[0]

    def lineage(self, id: int) -> list[int]:
        """This id, its parent's, and so on back to a seed. Of two parents, the fitter counts."""
        kind, birth = self._birth(id)
        births, ids = self._history.births(kind), [int(id)]
        known, parents = births["id"].copy(), births["parent"].copy()
        parent = birth["parent"].item()
        while parent >= 0:
            ids.append(parent)
            at = known.searchsorted(parent)
            parent = parents.item(at) if known[at : at + 1].tolist() == [parent] else UNRECORDED
            parent = UNRECORDED if parent >= ids[-1] else parent
        if parent == UNRECORDED:
            raise InputError(f"the parent of {ids[-1]} is not on record. {self.missing[0]}")
        return ids

    def __repr__(self) -> str:
        return f"<run {self.folder}: {self.settings.get('preset')}, {self.steps:,} steps>"

    def _births_of(self, kind: str) -> dict[str, np.ndarray]:
        births, gone = self._history.births(kind), self._history.departures(kind)
        left = np.full(len(births), -1, np.int32)
        left[births["id"].searchsorted(gone["id"])] = gone["step"]
        names = ("step", "parent", "other_parent", "partner", "niche")
        columns = {"id": births["id"], "kind": np.full(len(births), kind)}
        columns |= {name: births[name] for name in names} | {"left": left, "score": births["score"]}
        if self._history.notes.get("generational"):
            columns["left"] = np.where(births["step"] < self.steps, births["step"] + 1, -1)
            columns["x"], columns["y"] = births["behavior"].T
        return columns

    def _step(self, at: int | None) -> int:
        if not self._state.keys() & {"search", "mcc"}:
            cause = "its experiment keeps none" if self.steps else "it has no checkpoint yet"
            raise InputError(f"{self.folder} has no population: {cause}")
        first = 1 if "search" in self._state else 0
        step = self.steps if at is None else checked_int(at, "at", first, self.steps)
        if step < self._history.notes["since"] - 1:
            raise InputError(f"step {step} is not on record. {self.missing[0]}")
        return step

    def _population(self, kind: str, step: int) -> np.ndarray:
        return next(self._history.populations(kind, [step]))

    def _birth(self, id: int) -> tuple[str, np.ndarray]:
        for kind in KINDS:
            if len(birth := self._history.look_up(kind, [checked_int(id, "id", 0, 2**63 - 1)])):
                return kind, birth
        raise InputError(" ".join([f"{self.folder} has no id {id} on record.", *self.missing[:1]]))

    def _genomes(self, kind: str, births: np.ndarray) -> list[Any]:
        genomes = self._history.genomes(births)
        if (
            kind == AGENT and (search := self._state.get("search")) and search["last"]
        ):  # the last generation
            last = networks_bytes(Networks.from_state(search["last"]["parents"]))
            by_id = dict(enumerate(last, search["last_viable"] * len(last)))
            genomes = list(map(by_id.get, births["id"].tolist(), genomes))
        if not all(genomes) or (kind == AGENT and not genomes):
            raise InputError(" ".join(["not every genome asked for was kept.", *self.missing]))
        with expecting_state(self.folder / HISTORY):
            if kind == AGENT:
                return list(map(self._labeled, map(network_from, genomes), births["id"].tolist()))
            tasks = list(map(state_from, genomes))
            if name := _TASK_TYPES.get(self._history.notes.get("task_type") or ""):
                return list(map(pkgutil.resolve_name(name).from_state, tasks))
            return tasks

    def _labeled(self, network: Network, id: int) -> Network:
        return network.described(**self._history.notes.get("metadata", {}), id=id)


def open(folder: AnyPath) -> OpenedRun:
    """Read a run's folder, finished or in progress."""
    return OpenedRun(folder)
