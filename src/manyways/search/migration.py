"""A search that was stored in format 1, as it is stored now."""

import numpy as np

from manyways.base.state import UNRECORDED, State
from manyways.search.species import SPECIES


def upgraded(state: State) -> State:
    """Format 1 had no ids, parents, names of species or recent entrants."""
    if "parents" in state:
        return state
    old, hall = state["selection"]["table"], state["hall"]
    table = np.zeros(len(old), SPECIES)
    for name in old.dtype.names:
        table[name] = old[name]
    table["name"] = np.arange(len(table))
    entries = [[score, age, UNRECORDED, *rest] for score, age, *rest in hall["entries"]]
    count, generation = len(state["networks"]["starts"]) - 1, state["clock"][0]
    return state | {
        "parents": np.full((count, 2), UNRECORDED if generation else -1),
        "last_viable": generation - 1,
        "selection": state["selection"] | {"table": table, "founded": len(table)},
        "hall": hall | {"entries": entries, "recent": sorted(entries, key=_latest)[:1]},
    }


def _latest(entry: list) -> tuple[int, float]:
    return -entry[1], -entry[0]
