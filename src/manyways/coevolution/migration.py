"""A coevolution that was stored in format 1, as it is stored now."""

import numpy as np

from manyways.base.state import UNRECORDED, State, upgraded_parts
from manyways.coevolution.queues import NOBODY, PARENT


def upgraded(state: State) -> State:
    """A coevolution's state, or any state that holds some."""
    return upgraded_parts(state, {"batches", "rng", "agents", "tasks"}, _coevolution)


def _coevolution(state: State) -> State:
    """Format 1 listed members in the order of their queues, and kept no parents or evaluations."""
    if "evaluations" in state:
        return state
    return state | {"evaluations": 0} | {side: _side(state[side]) for side in ("agents", "tasks")}


def _side(old: State) -> State:
    numbers = old["numbers"]  # id, born, niche, used, partner, partner's niche
    by_age = numbers[:, 0].argsort()
    table = np.insert(numbers, PARENT, np.where(numbers[:, 1], UNRECORDED, NOBODY), axis=1)
    genomes, partners = zip(*(old["genomes"][index] for index in by_age), strict=True)
    return {
        "table": table[by_age],
        "queue": by_age.argsort(),
        "seeds": old["seeds"],
        "genomes": list(genomes),
        "partners": list(partners),
    }
