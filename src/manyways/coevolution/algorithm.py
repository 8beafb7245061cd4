"""Minimal criterion coevolution: Algorithm 1 of Brant and Stanley (2017), for any domain."""

from collections.abc import Sequence
from dataclasses import fields
from typing import Any

import numpy as np

from manyways.base.arrays import generator, limit_pairs
from manyways.base.errors import InputError
from manyways.base.state import State
from manyways.coevolution.criterion import Applicants, Solves, find_partners
from manyways.coevolution.population import Member, Population

_NUMBERS = [field.name for field in fields(Member) if field.name not in ("genome", "partner")]


class Coevolution:
    """An agent is viable if it solves a task, and a task if an agent solves it."""

    def __init__(
        self, agents: Population, tasks: Population, solves: Solves, seed: int = 0
    ) -> None:
        self.agents, self.tasks, self.solves = agents, tasks, solves
        limit_pairs(agents.batch, tasks.capacity)
        limit_pairs(tasks.batch, agents.capacity)
        self.batches = 0
        self.rng = generator(seed)

    def step(self) -> dict[str, float]:
        """Run one batch. Returns the share of each side's children that were viable."""
        if not self.batches:
            self.introduce_seeds()
        self.batches += 1
        sides = (self.agents, self.tasks), (self.tasks, self.agents)

        # Reproduce, and put the parents back in their queues.
        broods = []
        for population, other in sides:
            parents = population.next_parents(self.batches)
            children = [population.mutate(parent.genome, self.rng) for parent in parents]
            broods.append(Applicants(children, parents, other.members, other.niches.uses, self.rng))

        # Judge both sides against the other as it stood when the batch began.
        verdicts = find_partners(self.solves, *broods)

        # Admit the viable; over capacity, the oldest leave.
        shares = []
        for (population, _), brood, partners in zip(sides, broods, verdicts, strict=True):
            viable = [pair for pair in zip(brood.genomes, partners, strict=True) if pair[1]]
            for child, partner in viable:
                _pair(population.enqueue(child, born=self.batches), partner)
            population.remove_oldest()
            shares.append(len(viable) / max(len(partners), 1))
        return {"viable_agents": shares[0], "viable_tasks": shares[1]}

    def introduce_seeds(self) -> None:
        """Find each seed a partner, at no cost in uses. The first step does this."""
        if any(seed.partner is not None for seed in self.agents.members):
            return
        sides = self.agents.members, self.tasks.members
        broods = [
            Applicants([seed.genome for seed in own], own, other, None, self.rng)
            for own, other in (sides, sides[::-1])
        ]
        verdicts = find_partners(self.solves, *broods)
        if not any(verdicts[0]):
            raise InputError(
                "no seed agent solves any seed task; evolve the seeds first, as manyways.bootstrap"
                " does"
            )
        for seeds, partners in zip(sides, verdicts, strict=True):
            for seed, partner in zip(seeds, partners, strict=True):
                seed.used = 0
                _pair(seed, partner)

    def state(self) -> State:
        """Genomes must be arrays or JSON values, or have `state()` and `from_state()`."""
        state: State = {"batches": self.batches, "rng": self.rng.bit_generator.state}
        for name, population in (("agents", self.agents), ("tasks", self.tasks)):
            queued = [member for queue in population.queues for member in queue]
            state[name] = {
                "entered": population.entered,
                "seeds": [_stored(seed) for seed in population.seeds],
                "genomes": [[_stored(member.genome), _stored(member.partner)] for member in queued],
                "numbers": np.array(
                    [[getattr(member, number) for number in _NUMBERS] for member in queued]
                ),
            }
        return state

    def restore(self, state: State) -> None:
        """Go on from `state()`, which replaces this coevolution's seeds and members."""
        self.batches, self.rng.bit_generator.state = state["batches"], state["rng"]
        for name, population, other in (
            ("agents", self.agents, self.tasks),
            ("tasks", self.tasks, self.agents),
        ):
            saved = state[name]
            population.entered = saved["entered"]
            population.seeds = [_revived(seed, population.seeds) for seed in saved["seeds"]]
            population.queues = [[] for _ in range(population.niches.count(population.seeds))]
            for (genome, partner), numbers in zip(
                saved["genomes"], saved["numbers"].tolist(), strict=True
            ):
                member = Member(
                    _revived(genome, population.seeds),
                    partner=_revived(partner, other.seeds),
                    **dict(zip(_NUMBERS, numbers, strict=True)),
                )
                population.queues[member.niche].append(member)


def _pair(member: Member, partner: Member | None) -> None:
    if partner:
        member.partner = partner.genome
        member.partner_id = partner.id
        member.partner_niche = partner.niche


def _stored(genome: Any) -> Any:
    return genome.state() if hasattr(genome, "from_state") else genome


def _revived(stored: Any, kin: Sequence[Any]) -> Any:
    return (
        kin[0].from_state(stored)
        if stored is not None and hasattr(kin[0], "from_state")
        else stored
    )
