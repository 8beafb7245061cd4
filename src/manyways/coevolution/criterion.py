"""The minimal criterion: find for each child a member of the other population that admits it."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from manyways.base.errors import InputError
from manyways.coevolution.population import Member

_LIKELY = 8  # how many of its niche stand in for a partner that has left
_UNTRIED, _FAILED, _SOLVED = range(3)


@dataclass
class Batched:
    """Marks a criterion that judges many pairs at once.

    `function(agents, tasks, pairs)` gets two lists and an (n, 2) array of indices into them, and
    returns n truth values. It may be asked about more pairs than turn out to be needed. A batch
    makes up to `waves` calls; more waves waste fewer pairs, which pays where pairs are costly.
    """

    function: Callable[[Sequence[Any], Sequence[Any], np.ndarray], ArrayLike]
    waves: int = 2


Solves = Callable[[Any, Any], bool] | Batched


class Applicants:
    """The children of one population, and the members of the other that may admit them.

    Each child goes to the first that it succeeds with, in an order fixed beforehand. Without a
    resource limit the order only saves work, so it starts with the likeliest.
    """

    def __init__(
        self,
        genomes: list[Any],
        parents: Sequence[Member],
        judges: list[Member],
        limit: int | None,
        rng: np.random.Generator,
    ) -> None:
        self.genomes, self.limit = genomes, limit
        self.judges = judges if limit is None else [judge for judge in judges if judge.used < limit]
        shape = len(genomes), len(self.judges)
        self.verdicts = np.full(shape, _UNTRIED, np.int8)
        self.likely = np.zeros(shape, bool)
        if limit is None:
            self._mark_likely(parents)
            self.turns: np.ndarray = np.where(self.likely, -shape[1], 0) - np.arange(
                shape[1]
            )  # youngest first
        else:
            self.turns = rng.random(shape)

    def _mark_likely(self, parents: Sequence[Member]) -> None:
        places = {judge.id: [place] for place, judge in enumerate(self.judges)}
        niches: dict[int, list[int]] = {}
        for place, judge in enumerate(self.judges):
            niches.setdefault(judge.niche, []).append(place)
        rows, columns = [], []
        for row, parent in enumerate(parents):
            likely = (
                places.get(parent.partner_id) or niches.get(parent.partner_niche, [])[-_LIKELY:]
            )
            rows += [row] * len(likely)
            columns += likely
        self.likely[rows, columns] = True

    def unsettled(self, share: float) -> np.ndarray:
        """The untried pairs of children that have not yet succeeded, with a share of the judges."""
        pairs = (self.verdicts == _UNTRIED) & ~(self.verdicts == _SOLVED).any(axis=1, keepdims=True)
        if self.limit is None:  # under a limit, a first success may turn out to be used up
            pairs[:, : int(len(self.judges) * (1 - share))] = False
        return pairs

    def record(self, asked: np.ndarray, solved: np.ndarray) -> None:
        self.verdicts[asked] = np.where(solved, _SOLVED, _FAILED)

    def admit(self, succeeds: Callable[[Any, Any], bool] | None = None) -> list[Member | None]:
        """Each child's partner or None, from the verdicts or else by calling `succeeds`."""
        hopeful = np.ones_like(self.likely) if succeeds else self.verdicts == _SOLVED
        partners: list[Member | None] = [None] * len(self.genomes)
        for child in np.flatnonzero(hopeful.any(axis=1)).tolist():
            places = hopeful[child].nonzero()[0]
            for place in places[self.turns[child, places].argsort()].tolist():
                judge = self.judges[place]
                if judge.used != self.limit and (
                    not succeeds or succeeds(self.genomes[child], judge.genome)
                ):
                    judge.used += 1
                    partners[child] = judge
                    break
        return partners


def find_partners(
    solves: Solves, agents: Applicants, tasks: Applicants
) -> tuple[list[Member | None], list[Member | None]]:
    """The partners of the agent children and of the task children."""
    if not isinstance(solves, Batched):
        return agents.admit(solves), tasks.admit(lambda task, agent: solves(agent, task))
    all_agents = agents.genomes + [judge.genome for judge in tasks.judges]
    all_tasks = tasks.genomes + [judge.genome for judge in agents.judges]

    def judge(by_agents: np.ndarray, by_tasks: np.ndarray) -> None:
        agent_children, task_judges = np.divmod(
            np.flatnonzero(by_agents), max(len(agents.judges), 1)
        )
        task_children, agent_judges = np.divmod(np.flatnonzero(by_tasks), max(len(tasks.judges), 1))
        split = len(agent_children)
        pairs = np.empty((split + len(task_children), 2), np.int64)
        pairs[:split, 0], pairs[:split, 1] = agent_children, task_judges + len(tasks.genomes)
        pairs[split:, 0], pairs[split:, 1] = agent_judges + len(agents.genomes), task_children
        if len(pairs):
            solved = np.asarray(solves.function(all_agents, all_tasks, pairs))
            if solved.shape != (len(pairs),):
                raise InputError(
                    f"a batched criterion must return a value for each of the {len(pairs)} pairs,"
                    f" not the shape {solved.shape}"
                )
            agents.record(by_agents, solved[:split])
            tasks.record(by_tasks, solved[split:])

    judge(agents.likely, tasks.likely)
    for waves_left in reversed(range(max(solves.waves - 1, 1))):
        judge(agents.unsettled(0.35**waves_left), tasks.unsettled(0.35**waves_left))
    return agents.admit(), tasks.admit()
