"""Bases that do the bookkeeping for experiments on a Search or on a Coevolution."""

from abc import abstractmethod
from collections.abc import Mapping, Sequence
from itertools import compress
from typing import Any, ClassVar, NamedTuple

import numpy as np

from manyways.base.settings import setting
from manyways.base.state import State
from manyways.coevolution.algorithm import Coevolution
from manyways.experiments.protocol import MAX_STEPS, Curves, Experiment, RunSettings
from manyways.neat.network import Network
from manyways.neat.networks import Networks
from manyways.search.search import Search, SearchSettings

_MOST_SNAPSHOTS = 24
_SIZE_CURVES = (
    Curves("Connections in a network", ["connections_max", "connections_mean", "connections_min"]),
    Curves("Hidden neurons in a network", ["hidden_max", "hidden_mean", "hidden_min"]),
)


class SearchRunSettings(SearchSettings, RunSettings):
    generations: int = setting(100, "The length of the run.", 1, MAX_STEPS)


class SearchExperiment(Experiment):
    """Write `new_search`, `evaluate` and `hand_out`."""

    settings_type: ClassVar[Any] = SearchRunSettings
    live = ("best_score", "mean_score", "species")
    curves = (
        Curves("Score", ["best_score", "max_score", "mean_score"]),
        *_SIZE_CURVES,
        Curves("Species", ["species"]),
    )

    @abstractmethod
    def new_search(self) -> Search: ...

    @abstractmethod
    def evaluate(self, networks: Networks) -> tuple[Any, Any]:
        """Scores, and behaviors or None. Key any randomness by `self.search.generation`."""

    def setup(self) -> None:
        self.search = self.new_search()

    def step(self) -> Mapping[str, float]:
        networks = self.search.ask()
        scores, behaviors = self.evaluate(networks)
        self.search.tell(scores, behaviors)
        connections, hidden = networks.sizes()
        scores = 0 if scores is None else scores  # as pure novelty may leave them out
        return {
            "best_score": self.search.best_score,
            "max_score": np.max(scores),
            "mean_score": np.mean(scores),
            "species": self.search.species,
            **spread("connections", connections.tolist()),
            **spread("hidden", hidden.tolist()),
        }

    def state(self) -> State:
        return {"search": self.search.state()}

    def restore(self, state: State) -> None:
        self.search.restore(state["search"])


class Find(NamedTuple):
    """A task, and an agent that solves it."""

    task_id: int
    task: Any
    solver_id: int
    solver: Network


class CoevolutionSettings(RunSettings):
    batches: int = setting(2000, "The length of the run.", 1, MAX_STEPS)


class CoevolutionExperiment(Experiment):
    """Networks coevolve with tasks of `task_type`. Keeps a bounded history of solved tasks."""

    task_type: Any  # with state() and from_state(), and a `key` that is equal for like tasks
    task_name = "tasks"

    @abstractmethod
    def seeds(self) -> tuple[Sequence[Network], Sequence[Any]]:
        """The first agents and tasks. It is called at the first step, so it may take a while."""

    @abstractmethod
    def coevolution(self, agents: Sequence[Network], tasks: Sequence[Any]) -> Coevolution: ...

    def setup(self) -> None:
        self.snapshots: dict[int, list[Any]] = {}  # stored, since a decoded task can be large
        self._stride = 25

    def step(self) -> dict[str, float]:
        if not self.snapshots:
            self.mcc = self.coevolution(*self.seeds())
            self.mcc.introduce_seeds()
            self.snapshots[0] = list(map(self.stored, self.finds()))
        viable = self.mcc.step()
        if self.mcc.batches % self._stride == 0:
            self.snapshots[self.mcc.batches] = list(map(self.stored, self.finds()))
        if len(self.snapshots) > _MOST_SNAPSHOTS:
            self._stride *= 2
            self.snapshots = {
                batch: finds for batch, finds in self.snapshots.items() if batch % self._stride == 0
            }
        agents = [member.genome for queue in self.mcc.agents.queues for member in queue]
        return {
            "agents": len(agents),
            self.task_name: len(self.mcc.tasks),
            "viable_agents": viable["viable_agents"],
            f"viable_{self.task_name}": viable["viable_tasks"],
            **spread("connections", [len(agent.genes) for agent in agents]),
            **spread("hidden", [agent.hidden for agent in agents]),
        }

    def curves(self) -> list[Curves]:
        """Plots of the metrics that `step` gives."""
        return [
            *_SIZE_CURVES,
            Curves(
                "Share of children that are viable", ["viable_agents", f"viable_{self.task_name}"]
            ),
        ]

    def finds(self) -> list[Find]:
        """The current tasks, each with the agent that admitted it."""
        return [
            Find(member.id, member.genome, member.partner_id, member.partner)
            for member in self.mcc.tasks.members
            if member.partner
        ]

    def history(self) -> dict[int, list[Find]]:
        """The snapshots and the present, by batch."""
        past = {batch: list(map(self.revived, finds)) for batch, finds in self.snapshots.items()}
        return {
            batch: self.confirmed(finds)
            for batch, finds in (past | {self.mcc.batches: self.finds()}).items()
        }

    def confirmed(self, finds: list[Find]) -> list[Find]:
        """A GPU rounds differently, so what it admitted is handed out only if the CPU agrees."""
        if getattr(self.settings, "device", "cpu") == "cpu":
            return finds
        return list(compress(finds, self.confirm(finds)))

    def confirm(self, finds: Sequence[Find]) -> Sequence[bool]:
        """Whether each solver solves its task on the CPU. Needed only with a `device` setting."""
        raise NotImplementedError

    def state(self) -> State:
        return {"mcc": self.mcc.state(), "snapshots": self.snapshots, "stride": self._stride}

    def restore(self, state: State) -> None:
        agents = [Network.from_state(seed) for seed in state["mcc"]["agents"]["seeds"]]
        self.mcc = self.coevolution(
            agents, [self.task_type.from_state(seed) for seed in state["mcc"]["tasks"]["seeds"]]
        )
        self.mcc.restore(state["mcc"])
        self.snapshots, self._stride = state["snapshots"], state["stride"]

    def stored(self, find: Find) -> list[Any]:
        return [find.task_id, find.task.state(), find.solver_id, find.solver.state()]

    def revived(self, stored: list[Any]) -> Find:
        task_id, task, solver_id, solver = stored
        return Find(task_id, self.task_type.from_state(task), solver_id, Network.from_state(solver))


def distinct(finds: Sequence[Find]) -> list[Find]:
    return list({find.task.key: find for find in finds}.values())


def evenly(finds: Sequence[Any], most: int) -> Sequence[Any]:
    return (
        finds
        if len(finds) <= most
        else [finds[index * len(finds) // most] for index in range(most)]
    )


def spread(name: str, values: Sequence[float]) -> dict[str, float]:
    return {
        f"{name}_min": min(values),
        f"{name}_mean": sum(values) / len(values),
        f"{name}_max": max(values),
    }
