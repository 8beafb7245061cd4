"""The loop of a coevolution: run a batch, measure it, and write the history."""

from collections.abc import Mapping, Sequence
from typing import Any, ClassVar

import numpy as np

from manyways.base.state import State
from manyways.coevolution.algorithm import Coevolution
from manyways.coevolution.criterion import Batched, Verdicts
from manyways.coevolution.genomes import breeds_many, revived
from manyways.coevolution.population import Population
from manyways.coevolution.queues import BORN, ID, NICHE, PARENT, PARTNER
from manyways.domain.fingerprint import fingerprint
from manyways.domain.presentation import Find
from manyways.domain.settings import CoevolutionSettings
from manyways.history.genomes import networks_bytes, task_bytes
from manyways.history.logs import KINDS
from manyways.neat.network import Network
from manyways.neat.networks import Networks
from manyways.results.measures import Census, Measurement, Populations, measured, network_sizes
from manyways.results.outcome import Curves
from manyways.results.task_exhibits import batch_curves
from manyways.runners.bootstrap import Bootstrap
from manyways.runners.experiment import Experiment, StepCounts


class CoevolutionExperiment(Experiment):
    """Steps `self.mcc`. A `Domain`, or you, supply `seeds`, `coevolution` and `hand_out`."""

    settings_type: ClassVar[Any] = CoevolutionSettings
    task_type: Any = None  # a class with state() and from_state(); None for plain values
    task_name = "tasks"
    mcc: Any = None  # the Coevolution, from the first step on
    _to_define = ("seeds", "coevolution", "hand_out")

    def setup(self) -> None:
        if domain := self.bound_domain:
            self.task_name, self.task_type = f"{domain.presentation.task}s", domain.tasks.kind
            self._bootstrap, self._census = Bootstrap(domain, self.threads), Census(domain)
            self._steps, self._measurement = StepCounts(), Measurement()

    def seeds(self) -> tuple[Sequence[Network], Sequence[Any]]:
        """The first agents and tasks. It is called at the first step, so it may take a while."""
        return self._bootstrap.seeds(self.log)

    def coevolution(self, agents: Sequence[Network], tasks: Sequence[Any]) -> Coevolution:
        """The `Coevolution` that the run steps, from these seeds."""
        s, domain = self.settings, self.bound_domain
        episodes, mutate = domain.episodes, domain.tasks.mutate
        agent_niches, task_niches = domain.niches()

        def judge(agents: Networks, tasks: Sequence[Any], pairs: np.ndarray) -> Verdicts:
            return domain.criterion(Networks.of(agents), tasks, pairs, mcc.batches)

        mcc = Coevolution(
            Population(
                agents,
                domain.coevolution.mutate_agent or s.agents,
                s.agents.capacity,
                s.agents.batch,
                agent_niches,
            ),
            Population(
                tasks,
                mutate if episodes.collect and breeds_many(mutate) else domain.tasks.child,
                s.tasks.capacity,
                s.tasks.batch,
                task_niches,
                episodes.collect,
            ),
            Batched(judge, episodes.waves),
            s.seed,
            getattr(s, "too_easy", 1),
        )
        mcc.evaluations = self._bootstrap.evaluations
        return mcc

    def batch_metrics(self) -> Mapping[str, float]:
        """Further metrics of the batch that has just run."""
        if not (domain := self.bound_domain):
            return {}
        agents, tasks, batch = self.mcc.agents, self.mcc.tasks, self.mcc.batches
        if batch % self.settings.measure_every:
            return self._census.of(tasks.genomes, thorough=False)
        row = self._census.of(tasks.genomes, thorough=True)
        now = Populations(agents.genomes, agents.ids, tasks.genomes, tasks.ids, agents.seeds)
        self._measurement = measured(domain, now, batch, self._measurement)
        return row | self._measurement.metrics

    def step(self) -> dict[str, float]:
        if not self.mcc:
            self._begin()
        before = self._simulated()
        with self.mcc.undone_on_error():
            viable = self.mcc.step()
            row = {
                "agents": len(self.mcc.agents),
                self.task_name: len(self.mcc.tasks),
                "viable_agents": viable["viable_agents"],
                f"viable_{self.task_name}": viable["viable_tasks"],
                **network_sizes(self.mcc.agents.genomes),
                "evaluations": self.mcc.evaluations,
                **self.batch_metrics(),
            }
            self._write_history()
        return row | self._count_since(before)

    def curves(self) -> list[Curves]:
        """Plots of the metrics that `step` gives."""
        return batch_curves(self.task_name)

    def finds(self) -> list[Find]:
        """The current tasks, each with the agent that admitted it."""
        tasks = self.mcc.tasks.members
        return [Find(t.id, t.genome, t.partner_id, t.partner) for t in tasks if t.partner]

    def check_new_run(self) -> None:
        if self.bound_domain:
            self._bootstrap.check()

    def can_save_after_error(self) -> bool:
        return bool(self.bound_domain and self.mcc)

    def fingerprint(self) -> State | None:
        domain = self.bound_domain
        return domain and fingerprint(domain, self.mcc.agents.genomes, self.mcc.tasks.genomes)

    def state(self) -> State:
        state = {"mcc": self.mcc.state()}
        self._note_task_type(self.task_type)
        self._note_metadata(self.mcc.agents.genomes[-1])
        if not self.bound_domain:
            return state
        return state | {"step_counts": self._steps.counts, "measurement": list(self._measurement)}

    def restore(self, state: State) -> None:
        saved = state["mcc"]
        agents = [Network.from_state(seed) for seed in saved["agents"]["seeds"]]
        tasks = [revived(seed, self.task_type) for seed in saved["tasks"]["seeds"]]
        self.mcc = self.coevolution(agents, tasks)
        self.mcc.restore(saved)
        if self.bound_domain:
            self._steps = StepCounts(state["step_counts"])
            self._measurement = Measurement(*state["measurement"])

    def _begin(self) -> None:
        before = self._simulated()
        mcc = self.coevolution(*self.seeds())
        mcc.introduce_seeds()
        self.mcc = mcc
        self._write_history()
        self._count_since(before)

    def _simulated(self) -> np.ndarray:
        """The steps that were needed, and those asked for, since this object was made."""
        if not self.bound_domain:
            return np.zeros(2, int)
        needed = self._bootstrap.steps + (self.mcc.needed_steps if self.mcc else 0)
        return np.array([needed, self.bound_domain.episodes.steps])

    def _count_since(self, before: np.ndarray) -> dict[str, int]:
        return self._steps.add(*(self._simulated() - before).tolist()) if self.bound_domain else {}

    def _write_history(self) -> None:
        agents, tasks = self.mcc.agents.turnover, self.mcc.tasks.turnover
        encoded = networks_bytes(agents.genomes), list(map(task_bytes, tasks.genomes))
        for kind, (table, _, left), genomes in zip(KINDS, (agents, tasks), encoded, strict=True):
            ids, born, niche, parent, partner = table.T[[ID, BORN, NICHE, PARENT, PARTNER]]
            self.run_history.record(
                kind, genomes, id=ids, step=born, niche=niche, parent=parent, partner=partner
            )
            self.run_history.record_departures(kind, left, self.mcc.batches)
