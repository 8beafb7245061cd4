"""The two experiments: one steps a Search, the other a Coevolution, and both keep a history."""

from abc import abstractmethod
from collections.abc import Mapping, Sequence
from typing import Any, ClassVar

import numpy as np

from manyways.base.state import State, state_from
from manyways.coevolution.algorithm import Coevolution
from manyways.coevolution.genomes import revived
from manyways.coevolution.queues import BORN, ID, NICHE, NOBODY, PARENT, PARTNER
from manyways.experiments.domain import Find
from manyways.experiments.genomes import network_bytes, network_from, networks_bytes, task_bytes
from manyways.experiments.history import AGENT, KINDS, TASK
from manyways.experiments.migration import upgraded
from manyways.experiments.protocol import Curves, Experiment
from manyways.experiments.settings import CoevolutionSettings, SearchRunSettings
from manyways.neat.network import Network
from manyways.neat.networks import Networks
from manyways.search.hall_of_fame import UNSCORED
from manyways.search.search import Search

_FIRST_STRIDE, _MOST_SNAPSHOTS = 25, 24
_SIZE_CURVES = (
    Curves("Connections in a network", ["connections_max", "connections_mean", "connections_min"]),
    Curves("Hidden neurons in a network", ["hidden_max", "hidden_mean", "hidden_min"]),
)


class SearchExperiment(Experiment):
    """Steps `self.search`. A `Domain`, or you, supply `new_search`, `evaluate` and `hand_out`."""

    settings_type: ClassVar[Any] = SearchRunSettings
    live: ClassVar[Sequence[str]] = ("best_score", "mean_score", "species")
    curves = (
        Curves("Score", ["best_score", "max_score", "mean_score"]),
        *_SIZE_CURVES,
        Curves("Species", ["species"]),
    )
    map_curves = (
        Curves("Coverage: the share of the map's cells reached", ["coverage"]),
        Curves("QD-score: the sum of the cells' best scores", ["qd_score"]),
    )

    @abstractmethod
    def new_search(self) -> Search:
        """The `Search` that the run steps."""

    @abstractmethod
    def evaluate(self, networks: Networks) -> Sequence[Any]:
        """The arguments of `Search.tell`. Key any randomness by `self.search.generation`."""

    def setup(self) -> None:
        self.search = self.new_search()
        self.search.keep_map()

    def step(self) -> dict[str, float]:
        search = self.search
        networks, parents = search.ask(), search.parents
        scores, behaviors, *viable = self.evaluate(networks)
        search.tell(scores, behaviors, *viable)
        species = search.last_species()
        counted = species != NOBODY
        values = np.full(len(networks), np.nan)
        row: dict[str, float] = {}
        if scores is not None and counted.any():
            values[counted] = np.array(scores, float).ravel()[counted]
            row = {"max_score": values[counted].max(), "mean_score": values[counted].mean()}
        if (champion := search.hall.champion) and champion.score != UNSCORED:
            row = {"best_score": champion.score} | row
        self._write_history(networks, parents, species, values, behaviors)
        row |= {"species": search.species, **_sizes(networks), "evaluations": search.evaluations}
        row |= self.map_figures()
        return row | ({} if counted.all() else {"not_viable": int((~counted).sum())})

    def map_figures(self) -> dict[str, float]:
        """The coverage, once there are behaviors, and the QD-score if there are scores too."""
        if not (cells := self.search.map) or not (coverage := cells.coverage):
            return {}
        return {"coverage": coverage} | (
            {} if cells.floor is None else {"qd_score": cells.qd_score}
        )

    def _write_history(
        self,
        networks: Networks,
        parents: np.ndarray,
        species: np.ndarray,
        scores: np.ndarray,
        behaviors: Any,
    ) -> None:
        step, count, counted = self.search.generation, len(networks), species != NOBODY
        every = getattr(self.settings, "keep_every", 1)
        # With none viable, the checkpoint does not hold this generation either.
        if step % every == 0 or not counted.any():
            genomes = networks_bytes(networks)
        else:
            genomes, top = [b""] * count, self.search.hall.recent[0].id % count
            genomes[top] = network_bytes(networks.genome_bytes(top), networks.layout)
        place = np.full((count, 2), np.nan)
        if behaviors is not None and counted.any():
            rows = behaviors if counted.all() else [behaviors[at] for at in counted.nonzero()[0]]
            table = np.asarray(rows).reshape(np.count_nonzero(counted), -1)[:, :2]
            place[counted, : table.shape[1]] = table.clip(-1e38, 1e38)
        self.run_history.notes |= {"generational": True, "keep_every": every}
        self.run_history.record(
            AGENT,
            genomes,
            id=(step - 1) * count + np.arange(count),
            step=step,
            parent=parents[:, 0],
            other_parent=parents[:, 1],
            niche=species,
            score=scores,
            behavior=place,
        )

    def state(self) -> State:
        return {"search": self.search.state()}

    def restore(self, state: State) -> None:
        self.search.restore(upgraded(state, self.run_history)["search"])


class CoevolutionExperiment(Experiment):
    """Steps `self.mcc`. A `Domain`, or you, supply `seeds`, `coevolution` and `hand_out`."""

    settings_type: ClassVar[Any] = CoevolutionSettings
    task_type: Any = None  # a class with state() and from_state(); None for plain values
    task_name = "tasks"
    mcc: Any = None  # the Coevolution, from the first step on

    @abstractmethod
    def seeds(self) -> tuple[Sequence[Network], Sequence[Any]]:
        """The first agents and tasks. It is called at the first step, so it may take a while."""

    @abstractmethod
    def coevolution(self, agents: Sequence[Network], tasks: Sequence[Any]) -> Coevolution:
        """The `Coevolution` that the run steps, from these seeds."""

    def batch_metrics(self) -> Mapping[str, float]:
        """Further metrics of the batch that has just run."""
        return {}

    def episode_seed(self, batch: int) -> int:
        return 0

    def step(self) -> dict[str, float]:
        if not self.mcc:
            mcc = self.coevolution(*self.seeds())
            mcc.introduce_seeds()
            self.mcc = mcc
            self._write_history()
        with self.mcc.undone_on_error():
            viable = self.mcc.step()
            row = {
                "agents": len(self.mcc.agents),
                self.task_name: len(self.mcc.tasks),
                "viable_agents": viable["viable_agents"],
                f"viable_{self.task_name}": viable["viable_tasks"],
                **_sizes(self.mcc.agents.genomes),
                "evaluations": self.mcc.evaluations,
                **self.batch_metrics(),
            }
            self._write_history()
        return row

    def _write_history(self) -> None:
        agents, tasks = self.mcc.agents.turnover, self.mcc.tasks.turnover
        encoded = networks_bytes(agents.genomes), list(map(task_bytes, tasks.genomes))
        for kind, (table, _, left), genomes in zip(KINDS, (agents, tasks), encoded, strict=True):
            ids, born, niche, parent, partner = table.T[[ID, BORN, NICHE, PARENT, PARTNER]]
            self.run_history.record(
                kind, genomes, id=ids, step=born, niche=niche, parent=parent, partner=partner
            )
            self.run_history.record_departures(kind, left, self.mcc.batches)

    def curves(self) -> list[Curves]:
        """Plots of the metrics that `step` gives."""
        shares = ["viable_agents", f"viable_{self.task_name}"]
        return [*_SIZE_CURVES, Curves("Share of children that are viable", shares)]

    def finds(self) -> list[Find]:
        """The current tasks, each with the agent that admitted it."""
        return [
            Find(task.id, task.genome, task.partner_id, task.partner, self.episode_seed(task.born))
            for task in self.mcc.tasks.members
            if task.partner
        ]

    def snapshots(self) -> dict[int, np.ndarray]:
        """For some batches over the whole run, rows of (task id, its solver's id, seed)."""
        stride, now = _FIRST_STRIDE, self.mcc.batches
        while now // stride >= _MOST_SNAPSHOTS:
            stride *= 2
        batches = [*range(0, now, stride), now]
        snapshots = {}
        for batch, tasks in zip(batches, self.run_history.populations(TASK, batches), strict=True):
            solved = tasks[tasks["partner"] >= 0]
            seeds = list(map(self.episode_seed, solved["step"].tolist()))
            snapshots[batch] = np.column_stack([solved["id"], solved["partner"], seeds])
        return snapshots

    def recalled(self, rows: Any) -> list[Find]:
        """The finds that rows of (task id, solver id, seed) stand for, from the history."""
        table, history = np.array(rows, np.int64).reshape(-1, 3), self.run_history
        tasks = history.genomes(history.look_up(TASK, table[:, 0].tolist()))
        agents = history.genomes(history.look_up(AGENT, table[:, 1].tolist()))
        return [
            Find(number, revived(state_from(task), self.task_type), by, network_from(agent), seed)
            for (number, by, seed), task, agent in zip(table.tolist(), tasks, agents, strict=True)
        ]

    def state(self) -> State:
        kind = self.task_type
        self.run_history.notes["task_type"] = (
            kind and f"{kind.__module__.split('.')[0]}:{kind.__name__}"
        )
        return {"mcc": self.mcc.state()}

    def restore(self, state: State) -> None:
        saved = upgraded(state, self.run_history)["mcc"]
        agents = [Network.from_state(seed) for seed in saved["agents"]["seeds"]]
        tasks = [revived(seed, self.task_type) for seed in saved["tasks"]["seeds"]]
        self.mcc = self.coevolution(agents, tasks)
        self.mcc.restore(saved)


def least_mean_most(name: str, values: Any) -> dict[str, float]:
    values = np.asarray(values)
    least, most = values.item(values.argmin()), values.item(values.argmax())
    mean = sum(values.tolist()) / len(values)
    return {f"{name}_min": least, f"{name}_mean": mean, f"{name}_max": most}


def _sizes(networks: Sequence[Network]) -> dict[str, float]:
    if isinstance(networks, Networks):
        connections, hidden = networks.sizes()
    else:
        connections, hidden = np.array([(each.connections, each.hidden) for each in networks]).T
    return least_mean_most("connections", connections) | least_mean_most("hidden", hidden)
