"""Searches that were stored in an older format, as they are stored now."""

import numpy as np

from manyways.base.arrays import generator
from manyways.base.state import UNRECORDED, State, upgraded_parts
from manyways.search.species import SPECIES


def upgraded(state: State) -> State:
    """A search's state, or any state that holds some."""
    return upgraded_parts(state, {"clock", "hall", "networks", "selection"}, _search)


def _search(state: State) -> State:
    if "parents" not in state:
        state = _from_format_1(state)
    last, selection, cells = state.get("last"), state["selection"], state.get("map")
    if last is None and {"parents", "ranked", "founded"} <= selection.keys():
        # Species held the last generation.
        selection = dict(selection)
        parents, members = selection.pop("parents"), np.sort(selection["ranked"])
        last = {"parents": parents, "members": members} if len(members) else None
    if cells and "shape" not in cells:
        cells = _map(cells)
    unscored = {"scores": np.full(len(state["novelty"]["archive"]), -np.inf)}
    novelty = unscored | state["novelty"]
    return state | {"last": last, "selection": selection, "map": cells, "novelty": novelty}


def _from_format_1(state: State) -> State:
    """It had no ids, parents, names of species or recent entrants."""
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


def _map(old: State) -> State:
    """Without bounds, cells widened outward, and did not note who reached them.

    Each record stays in its cell until the map next grows, and stands for that cell's old middle.
    """
    (middle, half), cells = old["frame"], len(old["records"])
    size = len(middle)
    shape = [round(cells ** (1 / size))] * size if 0 < size <= 4 else [cells]
    if len(old["bounds"]) or not size:
        return old | {"shape": shape, "behaviors": np.zeros((0, size))}
    if len(shape) == size:
        shares = (np.indices(shape).reshape(size, -1).T + 0.5) / shape
    else:
        shares = generator(0).random((size, cells), np.float32).T.clip(0.01, 0.99)
    places = 2 * shares - 1
    behaviors = middle + half * places / (1 - abs(places))
    return old | {"shape": shape, "frame": np.array([middle, 2 * half]), "behaviors": behaviors}
