"""A few episodes and their results, by which a resume or a study notices an edited game."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from manyways.base.arrays import all_pairs, generator
from manyways.base.errors import InputError
from manyways.base.state import State
from manyways.coevolution.genomes import revived, stored
from manyways.domain.bound import BoundDomain
from manyways.domain.tasks import numbers_in
from manyways.neat.network import Network
from manyways.neat.networks import Networks
from manyways.search.diversity import evenly

_NETWORKS, _SEEDS, _TASKS = 8, 4, 4


def fingerprint(domain: BoundDomain, networks: Sequence[Network], tasks: Sequence[Any]) -> State:
    sample = {
        "seed": domain.settings.seed,
        "networks": Networks.of(evenly(networks, _NETWORKS)).state(),
        "tasks": [stored(task) for task in evenly(tasks, _TASKS)],
    }
    return sample | {"results": _results(domain, sample)}


def require_same_game(domain: BoundDomain, earlier: State, log: Callable[[str], None]) -> None:
    if _alike(now := _results(domain, earlier), earlier["results"]):
        return
    if not _alike(now, _results(domain, earlier)):
        log("The domain gives other results each time, so an edit of it would not be noticed.")
        return
    raise InputError(
        f"the domain {domain.name} now gives other results than it did, so its code, its tasks or a"
        " value that it reads has changed, and the two cannot be mixed. Undo that, or choose a new"
        " folder; start= begins a run from an earlier one's controllers"
    )


def _results(domain: BoundDomain, sample: State) -> np.ndarray:
    networks, seed = Networks.from_state(sample["networks"]), domain.seeds.training
    if networks.layout[:2] != domain.shape:
        return np.zeros(0)
    tasks = []
    if domain.coevolves:
        tasks = [revived(task, domain.tasks.kind) for task in sample["tasks"]]
        pairs = all_pairs(len(networks), len(tasks))
        results = domain.episodes.attempt(networks, tasks, pairs, seed, "training")
    else:
        results = domain.play(networks, range(seed, seed + _SEEDS), "training")
        if domain.tasks and domain.tasks.mutate:
            tasks = list(map(domain.tasks.of_seed, range(seed, seed + _TASKS)))
    rng = generator(0)
    children = [domain.tasks.child(task, rng) for task in tasks]
    parts = [results.scores, results.behaviors, results.viable, results.solved]
    parts += [np.fromiter(numbers_in(child), float) for child in children]
    return np.concatenate([np.ravel(part) for part in parts if part is not None], dtype=float)


def _alike(one: np.ndarray, other: np.ndarray) -> bool:
    """Another machine may round a game in plain Python a little otherwise."""
    return one.shape == other.shape and np.allclose(one, other, 1e-6, 0, equal_nan=True)
