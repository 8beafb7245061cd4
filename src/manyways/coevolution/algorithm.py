"""Minimal criterion coevolution: Algorithm 1 of Brant and Stanley (2017), for any domain."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import numpy as np

from manyways.base.arrays import Seed, generator, limit_pairs
from manyways.base.errors import InputError
from manyways.base.state import State
from manyways.coevolution.criterion import Brood, Solves, find_partners, judged
from manyways.coevolution.migration import upgraded
from manyways.coevolution.population import Population
from manyways.coevolution.queues import ID, NOBODY, PARTNER, USED

_PANEL = 4  # agents, from the oldest to the youngest


class Coevolution:
    """Minimal criterion coevolution of two populations, `agents` and `tasks`.

    An agent is viable if it solves a task, and a task if an agent solves it. `solves(agent, task)`
    is that criterion, or a `Batched` one. `batches` counts the steps so far, and `evaluations` the
    (agent, task) pairs whose verdict was needed.

    A new task is kept out if over the share `too_easy` of a panel of agents solve it, and more of
    them than solve its parent.
    """

    def __init__(
        self,
        agents: Population,
        tasks: Population,
        solves: Solves,
        seed: Seed = 0,
        too_easy: float = 1.0,
    ) -> None:
        if not isinstance(too_easy, int | float) or not 0 <= too_easy <= 1:
            raise InputError(f"too_easy must be from 0 to 1, not {too_easy!r:.60}")
        self._too_easy = too_easy
        self.agents, self.tasks, self.solves = agents, tasks, solves
        limit_pairs(agents.batch, tasks.capacity)
        limit_pairs(tasks.batch, agents.capacity)
        self.batches = self.evaluations = 0
        self.needed_steps = 0  # of those pairs, since this object was made
        self.rng = generator(seed)

    def step(self) -> dict[str, float]:
        """Run one batch. Returns the share of each side's children that were viable."""
        with self.undone_on_error():
            if not self.batches:
                self.introduce_seeds()
            self.batches += 1
            sides = self.agents, self.tasks
            before = self.agents._now, self.tasks._now

            # Reproduce, and put the parents back in their queues.
            parents, everyone, broods = [], [], []
            for own, other in (sides, sides[::-1]):
                parents.append(chosen := own.next_parents(self.batches))
                everyone.append(own.with_children(chosen, self.rng))
                table, judges = own._now.table.take(chosen, 0), other._now.table
                broods.append(Brood(len(own), table, judges, other.niches.uses, self.rng))

            # Judge both sides against the other as it stood when the batch began.
            find_partners(self.solves, everyone[0], everyone[1], broods)
            for other, brood in zip(sides[::-1], broods, strict=True):
                other._set(USED, brood.used)
            self._count(broods)
            if self._too_easy < 1:
                self._keep_out_easy(everyone[1], parents[1], broods[1].partners)

            # Admit the viable; over capacity, the oldest leave.
            for side, own in enumerate(sides):
                partners, judges_then = broods[side].partners, before[1 - side]
                own.admit(
                    everyone[side],
                    parents[side],
                    partners,
                    judges_then,
                    self._next_id,
                    self.batches,
                )
        return {
            f"viable_{name}": len(own.turnover.table) / len(chosen) if len(chosen) else 0.0
            for name, own, chosen in zip(("agents", "tasks"), sides, parents, strict=True)
        }

    def introduce_seeds(self) -> None:
        """Find each seed a partner, at no cost in uses. The first step does this."""
        agents, tasks = self.agents._now, self.tasks._now
        if (agents.table[:, PARTNER] != NOBODY).any():
            return
        broods = [
            Brood(0, own.table, other.table, None, self.rng)
            for own, other in ((agents, tasks), (tasks, agents))
        ]
        find_partners(self.solves, agents.genomes, tasks.genomes, broods)
        if (broods[0].partners == NOBODY).all():
            raise InputError(
                "no seed agent solves any seed task; evolve the seeds first, as manyways.bootstrap"
                " does"
            )
        self.tasks._set(ID, agents.table[-1, ID] + 1 + np.arange(len(tasks.table)))
        self.agents.pair_seeds(broods[0].partners, self.tasks._now)
        self.tasks.pair_seeds(broods[1].partners, agents)
        self._count(broods)

    @contextmanager
    def undone_on_error(self) -> Iterator[None]:
        """If the block raises, as a user's criterion may, all is as it was before."""
        now = self.agents._now, self.tasks._now, self.batches, self.evaluations
        rng = self.rng.bit_generator.state
        try:
            yield
        except BaseException:
            self.agents._now, self.tasks._now, self.batches, self.evaluations = now
            self.rng.bit_generator.state = rng
            raise

    def _keep_out_easy(
        self, tasks: Sequence[Any], parents: np.ndarray, partners: np.ndarray
    ) -> None:
        """`tasks` are the members and then the children, who lose their `partners`."""
        panel = np.unique(np.linspace(0, len(self.agents) - 1, _PANEL).astype(np.int64))

        def shares(indices: np.ndarray) -> np.ndarray:
            if not len(indices):
                return np.zeros(0)
            pairs = np.column_stack([np.tile(panel, len(indices)), indices.repeat(len(panel))])
            solved, steps = judged(self.solves, self.agents.genomes, tasks, pairs)
            self.evaluations += len(pairs)
            self.needed_steps += int(steps.sum())
            return solved.reshape(len(indices), -1).mean(axis=1)

        viable = np.flatnonzero(partners != NOBODY)
        bars = np.maximum(shares(parents[viable]), self._too_easy)
        doubtful, bars = viable[bars < 1], bars[bars < 1]
        partners[doubtful[shares(doubtful + len(self.tasks)) > bars]] = NOBODY

    def _count(self, broods: list[Brood]) -> None:
        for brood in broods:
            self.evaluations += brood.evaluations
            self.needed_steps += brood.steps

    @property
    def _next_id(self) -> int:
        """The youngest member never leaves, so no counter is needed."""
        return 1 + max(side._now.table.item(-1, ID) for side in (self.agents, self.tasks))

    def state(self) -> State:
        """All that `restore` needs.

        Genomes must be arrays or JSON values, or have `state()` and `from_state()`.
        """
        return {
            "batches": self.batches,
            "evaluations": self.evaluations,
            "rng": self.rng.bit_generator.state,
            "agents": self.agents.state(),
            "tasks": self.tasks.state(),
        }

    def restore(self, state: State) -> None:
        """Go on from `state()`, which replaces this coevolution's seeds and members."""
        state = upgraded(state)  # a user may have stored it
        self.batches, self.evaluations = state["batches"], state["evaluations"]
        self.rng.bit_generator.state = state["rng"]
        self.agents.restore(state["agents"], self.tasks.seeds[0])
        self.tasks.restore(state["tasks"], self.agents.seeds[0])
