"""A coevolution's finds, read from its history: solved tasks, its champion, and its roster."""

from collections.abc import Sequence
from functools import cached_property
from itertools import zip_longest
from pathlib import Path
from typing import Any

import numpy as np

from manyways.base.files import write_csv
from manyways.base.state import state_from
from manyways.coevolution.genomes import revived
from manyways.domain.bound import BoundDomain
from manyways.domain.presentation import Find
from manyways.domain.tasks import numbers_in, task_key
from manyways.history.genomes import network_from
from manyways.history.logs import AGENT, KINDS, TASK
from manyways.history.opened import OpenedRun
from manyways.neat.network import Network
from manyways.neat.networks import Networks
from manyways.results.measures import Measurement, Populations, between_behaviors, measured
from manyways.results.outcome import Table
from manyways.search.diversity import Distances, by_rows, evenly, most_different, weighted

CHAMPION = "controllers/champion.json"
_FIRST_STRIDE, _MOST_SNAPSHOTS = 25, 24
_CANDIDATES = 600  # that a roster is chosen from


class Finds:
    """`agents` and `tasks` are the births of the final populations."""

    def __init__(self, domain: BoundDomain, run: OpenedRun) -> None:
        self.domain, self.batches, self.history = domain, run.steps, run.checkpoint.history
        self._last = Measurement(*run.checkpoint.experiment["measurement"])
        self.held_out_seeds = range(1, getattr(domain.settings, "held_out_episodes", 1) + 1)
        self.agents, self.tasks = (next(self.history.populations(k, [run.steps])) for k in KINDS)

    @cached_property
    def populations(self) -> Populations:
        agents = Networks.of(self._genomes(AGENT, self.agents))
        tasks = self.domain.episodes.laid_out(self._genomes(TASK, self.tasks))
        return Populations(agents, self.agents["id"], tasks, self.tasks["id"], self.seeds(AGENT))

    @cached_property
    def measurement(self) -> Measurement:
        return measured(self.domain, self.populations, self.batches, self._last)

    @cached_property
    def final(self) -> list[Find]:
        """The final tasks, each with the agent that admitted it."""
        return self.recalled(self._solved(self.tasks))

    @cached_property
    def telling_traits(self) -> list[str]:
        """A domain's own, or of those guessed from the tasks, the ones that have varied."""
        rows = list(map(self.domain.tasks.traits, (*self.populations.tasks, *self.seeds(TASK))))
        varied = [name for name in rows[0] if len({row.get(name) for row in rows}) > 1]
        return list(rows[0]) if self.domain.presentation.traits else varied

    def seeds(self, kind: str) -> list[Any]:
        births = self.history.births(kind)
        return self._genomes(kind, births[: births["step"].searchsorted(0, "right")])

    def snapshots(self) -> dict[int, np.ndarray]:
        """For some batches over the whole run, rows of (task id, its solver's id, seed)."""
        stride = _FIRST_STRIDE
        while self.batches // stride >= _MOST_SNAPSHOTS:
            stride *= 2
        batches = [*range(0, self.batches, stride), self.batches]
        populations = self.history.populations(TASK, batches)
        return dict(zip(batches, map(self._solved, populations), strict=True))

    def recalled(self, rows: Any) -> list[Find]:
        """The finds that rows of (task id, solver id, seed) stand for."""
        task_ids, solver_ids, seeds = np.array(rows, np.int64).reshape(-1, 3).T.tolist()
        tasks = self._genomes(TASK, self.history.look_up(TASK, task_ids))
        solvers = self._genomes(AGENT, self.history.look_up(AGENT, solver_ids))
        return [Find(*row) for row in zip(task_ids, tasks, solver_ids, solvers, seeds, strict=True)]

    def held_out(self, agents: Sequence[Network], tasks: Sequence[Any], pairs: Any) -> np.ndarray:
        """(pairs,): the share solved of episodes that nothing was chosen on."""
        episodes, agents = self.domain.episodes, Networks.of(agents)
        seeds, tasks = self.held_out_seeds, episodes.laid_out(tasks)
        verdicts = [episodes.verdicts(agents, tasks, pairs, seed, "held_out") for seed in seeds]
        return np.mean([each.solved for each in verdicts], axis=0)

    def solver_shares(self, finds: Sequence[Find]) -> list[float]:
        """How often each solver solves its task again; nothing where no seed matters."""
        if self.domain.episodes.deterministic or not finds:
            return []
        pairs = np.arange(len(finds)).repeat(2).reshape(-1, 2)
        return self.held_out([f.solver for f in finds], [f.task for f in finds], pairs).tolist()

    def champion(self) -> Network:
        """The agent that solved most tasks when measured; among equals, the youngest."""
        shares, (agents, ids, tasks, *_) = self.measurement.by_agent, self.populations
        best = len(shares) - 1 - int(shares[::-1].argmax())
        figures = {"champion_share": float(shares[best])}
        if not self.domain.episodes.deterministic:
            pairs = np.column_stack([np.zeros(len(tasks), int), np.arange(len(tasks))])
            share = float(self.held_out([agents[best]], tasks, pairs).mean())
            figures = {"champion_share": share, "held_out_share": share}
        return self._controller(ids.item(best), agents[best]).described(**figures)

    def save_population(self, folder: Path) -> None:
        births = self.agents[["id", "step", "niche"]].tolist()
        shares, rows = self.measurement.by_agent.tolist(), []
        for agent, birth, share in zip(self.populations.agents, births, shares, strict=True):
            self._controller(birth[0], agent).save(folder / self.agent_file(birth[0]))
            rows.append([self.agent_file(birth[0]), *birth, share])
        header = ["controller", "id", "born", "niche", f"share {self.domain.presentation.solved}"]
        write_csv(folder / "population.csv", header, rows)

    def save(self, finds: Sequence[Find], folder: Path) -> None:
        """Write each task, and the controller that it names."""
        for number, solver in {find.solver_id: find.solver for find in finds}.items():
            self._controller(number, solver).save(folder / self.agent_file(number))
        for find in finds:
            path = folder / self.task_file(find.task_id)
            self.domain.tasks.save(find, path, self.agent_file(find.solver_id))

    def save_roster(self, folder: Path, size: int) -> Table:
        """From the whole run, the solved tasks that differ most."""
        shown = self.domain.presentation
        rows = np.unique(np.concatenate(list(self.snapshots().values())), axis=0)[::-1]
        finds = distinct(self.recalled(evenly(rows.tolist(), 2 * max(size, _CANDIDATES))))
        finds = evenly(finds, max(size, _CANDIDATES))
        chosen = [finds[index] for index in most_different(self._differences(finds), size)]
        self.save(chosen, folder)
        measures = shown.difficulty(chosen) if shown.difficulty else [{}] * len(chosen)
        shares = self.solver_shares(chosen)
        names = [*dict.fromkeys([*self.telling_traits, *measures[0]])]
        table = []
        for at in sorted(range(len(chosen)), key=lambda at: [*measures[at].values()]):
            find = chosen[at]
            figures = {**self.domain.tasks.traits(find.task), **measures[at]}
            files = self.task_file(find.task_id), self.agent_file(find.solver_id)
            table.append([*files, *map(figures.get, names), *shares[at : at + 1]])
        header = [shown.task, f"{shown.solved} by", *names, *(["solver share"] if shares else [])]
        return Table("The roster", header, table, "Easiest first." if measures[0] else "")

    def agent_file(self, number: int) -> str:
        return f"controllers/{self.domain.presentation.agent}-{number:06}.json"

    def task_file(self, number: int) -> str:
        return f"{self.domain.presentation.task}s/{self.domain.presentation.task}-{number:06}.json"

    def _differences(self, finds: Sequence[Find]) -> Distances:
        """By default, by the tasks' numbers, times the behaviors of their solvers."""
        shown, traits = self.domain.presentation, self.domain.tasks.traits
        if shown.differences:
            own = shown.differences(finds)
            return own if callable(own) else by_rows(own, scaled=True)
        rows = [traits(f.task).values() if shown.traits else numbers_in(f.task) for f in finds]
        columns = list(zip_longest(*rows, fillvalue=0)) or [tuple(range(len(finds)))]
        by_numbers = by_rows(np.transpose(columns), scaled=True)
        return weighted(by_numbers, between_behaviors(self.domain, finds))

    def _solved(self, tasks: np.ndarray) -> np.ndarray:
        solved = tasks[tasks["partner"] >= 0]
        seeds = list(map(self.domain.episode_seed, solved["step"].tolist()))
        return np.column_stack([solved["id"], solved["partner"], seeds])

    def _genomes(self, kind: str, births: np.ndarray) -> list[Any]:
        genomes = self.history.genomes(births)
        if kind == AGENT:
            return list(map(network_from, genomes))
        return [revived(state_from(each), self.domain.tasks.kind) for each in genomes]

    def _controller(self, number: int, agent: Network) -> Network:
        noted = self.history.notes.get("metadata", {}) | self.domain.metadata
        return agent.described(**noted, id=number, in_population=number in self.agents["id"])


def distinct(finds: Sequence[Find]) -> list[Find]:
    return list({task_key(find.task): find for find in finds}.values())
