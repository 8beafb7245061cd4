"""Evolve the seeds of a coevolution: agents that solve tasks, and the tasks that they solve."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from manyways.base.arrays import generator, truth_values
from manyways.base.errors import InputError
from manyways.neat.network import Network
from manyways.neat.networks import Networks
from manyways.search.search import Search

Attempt = Callable[[Networks, Any], Sequence[Any]]
_MOST_REPLACEMENTS = 50
_STREAM = 1000  # apart from the keys that experiments use


def bootstrap(
    tasks: Sequence[Any],
    attempt: Attempt,
    new_search: Callable[[int], Search],
    agents: int = 20,
    budget: int = 50_000,
    seed: int = 0,
    new_task: Callable[[np.random.Generator], Any] | None = None,
    names: Sequence[str] = (),
    log: Callable[[str], None] = print,
) -> tuple[list[Network], list[Any]]:
    """Return `agents` solvers, each from a search of its own, and the tasks, every one solved.

    `attempt(networks, task)` returns (solved, scores, behaviors) with an item for each network, and
    may add which are viable. `new_search(seed)` returns a Search. No two solvers are the same.
    A task that a search has not solved in `budget` evaluations is replaced by `new_task(rng)`, or
    without that, is an error.
    """
    if not 0 < len(tasks) <= agents:
        raise InputError(
            f"there must be from 1 to {agents} seed tasks, one or more agents for each, not"
            f" {len(tasks)}"
        )
    solvers: list[Network] = []
    solved_tasks = []
    for index, task in enumerate(tasks):
        rng = generator(seed, _STREAM, index)
        name = names[index] if names else f"seed task {index + 1}"
        wanted = len(range(index, agents, len(tasks)))
        found: list[Network] = []
        replacements = 0
        while len(found) < wanted:
            search, taken = new_search(int(rng.integers(2**63))), [*solvers, *found]
            solver = _solve(search, attempt, task, budget, {each.key for each in taken})
            if solver:
                found.append(solver)
            elif new_task is None or replacements == _MOST_REPLACEMENTS:
                others = f", nor were {replacements} replacements" if replacements else ""
                raise InputError(
                    f"{name} was not solved in {budget:,} evaluations{others}; raise the"
                    " bootstrap's budget or make it easier"
                )
            else:
                log(f"Replaced {name}: unsolved after {budget:,} evaluations.")
                task, found, replacements = new_task(rng), [], replacements + 1
        solvers += found
        solved_tasks.append(task)
    return solvers, solved_tasks


def _solve(
    search: Search, attempt: Attempt, task: Any, budget: int, taken: set[bytes]
) -> Network | None:
    while search.evaluations < budget:
        networks = search.ask()
        solved, *results = attempt(networks, task)
        for index in np.flatnonzero(truth_values(solved, "solved", len(networks))).tolist():
            if networks[index].key not in taken:
                return networks[index]
        search.tell(*results)
    return None
