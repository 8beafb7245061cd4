"""Evolve the seeds of a coevolution: agents that solve tasks, and the tasks that they solve."""

import threading
from collections.abc import Callable, Sequence
from concurrent.futures import CancelledError
from functools import partial
from typing import Any

import numpy as np

from manyways.base.arrays import Seed, generator, seed_sequence, truth_values
from manyways.base.errors import InputError
from manyways.base.thread_pool import ThreadPool
from manyways.lanes.threads import thread_count, using_threads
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
    seed: Seed = 0,
    new_task: Callable[[np.random.Generator], Any] | None = None,
    names: Sequence[str] = (),
    log: Callable[[str], None] = print,
    threads: int = 1,
) -> tuple[list[Network], list[Any]]:
    """Return `agents` solvers, each from a search of its own, and the tasks, every one solved.

    `attempt(networks, task)` returns (solved, scores, behaviors) with an item for each network, and
    may add which are viable. `new_search(seed)` returns a Search. No two solvers are the same.
    A task that a search has not solved in `budget` evaluations is replaced by `new_task(rng)`, or
    without that, is an error. With several `threads`, tasks are solved at once, to the same result.
    """
    if not 0 < len(tasks) <= agents:
        raise InputError(
            f"there must be from 1 to {agents} seed tasks, one or more agents for each, not"
            f" {len(tasks)}"
        )
    seed = seed_sequence(seed)
    names = names or [f"seed task {index + 1}" for index in range(len(tasks))]
    unfinished, failed, making = set(range(len(tasks))), threading.Event(), threading.Lock()

    def settle(index: int, others: list[Network]) -> tuple[list[Network], Any, int]:
        """A task's solvers, apart from the others; its last replacement; and their count."""
        rng, task, replaced = generator(seed, _STREAM, index), tasks[index], 0
        found: list[Network] = []
        while len(found) < len(range(index, agents, len(tasks))):
            search, solver = new_search(int(rng.integers(2**63))), None
            taken = {each.key for each in (*others, *found)}
            while search.evaluations < budget and not solver:
                if failed.is_set():
                    raise CancelledError
                with using_threads(max(cores // min(threads, len(unfinished) or 1), 1)):
                    solver = _generation(search, attempt, task, taken)
            if solver:
                found.append(solver)
            elif new_task is None or replaced == _MOST_REPLACEMENTS:
                tried = f", nor were {replaced} replacements" if replaced else ""
                raise InputError(
                    f"{names[index]} was not solved in {budget:,} evaluations{tried}; raise the"
                    " bootstrap's budget or make it easier"
                )
            else:
                with making:
                    task, found, replaced = new_task(rng), [], replaced + 1
        unfinished.discard(index)
        return found, task, replaced

    solvers, solved_tasks, cores = list[Network](), [], thread_count()
    with ThreadPool(thread_count(threads)) as pool:
        try:
            mapping = pool.map if threads > 1 else map
            firsts = mapping(partial(settle, others=[]), range(len(tasks)))
            for index, (found, task, replaced) in enumerate(firsts):
                # Searches that start from the same networks can find the same solver.
                if len({solver.key for solver in solvers + found}) < len(solvers + found):
                    found, task, replaced = settle(index, solvers)
                solvers += found
                solved_tasks.append(task)
                if replaced:
                    times = f" {replaced} times" if replaced > 1 else ""
                    log(f"Replaced {names[index]}{times}: unsolved after {budget:,} evaluations.")
        finally:
            failed.set()
    return solvers, solved_tasks


def _generation(search: Search, attempt: Attempt, task: Any, taken: set[bytes]) -> Network | None:
    """A new solver among the search's networks; if there is none, the search goes on."""
    networks = search.ask()
    solved, *results = attempt(networks, task)
    for index in np.flatnonzero(truth_values(solved, "solved", len(networks))).tolist():
        if networks[index].key not in taken:
            return networks[index]
    search.tell(*results)
    return None
