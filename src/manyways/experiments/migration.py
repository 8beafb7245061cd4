"""An experiment that was stored in format 1, as it is stored now.

That format had no history, but snapshots, a pool of solutions and end points, which go into one.
"""

from typing import Any

import numpy as np

from manyways.base.state import UNRECORDED, State, state_bytes
from manyways.coevolution.migration import upgraded as upgraded_coevolution
from manyways.coevolution.queues import BORN, ID, NICHE, NOBODY, PARTNER
from manyways.experiments.genomes import network_bytes
from manyways.experiments.history import AGENT, KINDS, TASK, History
from manyways.search.migration import upgraded as upgraded_search

_TASK_TYPES = {
    "seed_waypoints": "ExpandingMaze",
    "seed_walls": "DividedMaze",
    "levels.add_rock": "Level",
}


def upgraded(state: State, history: History) -> State:
    """Also fills the history, which must be empty, unless an earlier call has."""
    if {"snapshots", "mcc"} <= state.keys():
        state = _coevolution(state, history)
    if "hall" in state.get("search", {}) and "parents" not in state["search"]:
        state = _search(state, history)
    return upgraded_search(upgraded_coevolution(state))


def notes_of(settings: State) -> dict[str, Any]:
    """What a run's flat settings tell of its tasks' class, and of its networks' robot or rules."""
    kinds = [f"manyways:{name}" for key, name in _TASK_TYPES.items() if key in settings]
    notes: dict[str, Any] = {"task_type": next(iter(kinds), None)}
    for domain, section, sign in (
        ("maze", "robot.", "max_turn"),
        ("asteroids", "game.", "sectors"),
    ):
        if section + sign in settings:
            rules = {
                k.removeprefix(section): v for k, v in settings.items() if k.startswith(section)
            }
            notes["metadata"] = {"domain": domain, "settings": rules}
    return notes


def _search(old: State, history: History) -> State:
    search = upgraded_search(old["search"])
    generations, count = search["clock"][0], len(search["parents"])
    if not history.notes["since"]:
        history.notes |= {"since": generations + 1, "generational": True}
        # Those whose end point was kept, and the last generation.
        ends, stride = old.get("ends", np.zeros((0, 2))), old.get("stride", 1)
        last = np.arange(max(generations - 1, 0) * count, generations * count)
        ids = np.union1d(np.arange(len(ends)) * stride, last)
        places = np.full((len(ids), 2), np.nan)
        places[ids.searchsorted(np.arange(len(ends)) * stride)] = ends
        unknown = dict.fromkeys(("parent", "other_parent", "niche"), UNRECORDED)
        step = ids // count + 1
        history.record(AGENT, [b""] * len(ids), id=ids, step=step, behavior=places, **unknown)
    solver = old.get("solver") and [np.nan, generations - 1, UNRECORDED, old["solver"], None]
    own = {"solver": solver, "reached_at": old.get("solved_at", 0), "metrics": []}
    return old | {"search": search} | own


def _coevolution(old: State, history: History) -> State:
    mcc, pool = upgraded_coevolution(old["mcc"]), old.get("pool", [])
    if not history.notes["since"]:
        history.notes["since"] = mcc["batches"] + 1
        _record_known(mcc, old["snapshots"], [find for _, find in pool], history)
    rest = {name: part for name, part in old.items() if name not in ("snapshots", "stride")}
    return rest | {"mcc": mcc, "pool": [[key, find[0], find[2]] for key, find in pool]}


def _record_known(mcc: State, snapshots: dict[int, list], pool: list, history: History) -> None:
    """Each genome that the checkpoint holds. Where dates are unknown, they fit the snapshots."""
    now, batches = mcc["batches"], sorted(snapshots)
    known: dict[str, dict[int, dict[str, Any]]] = {kind: {} for kind in KINDS}

    def note(kind: str, number: int, genome: Any, **facts: int) -> None:
        blank = {"step": now, "left": now, "niche": UNRECORDED, "partner": UNRECORDED}
        member = known[kind].setdefault(number, blank | {"genome": genome})
        member |= facts | {"step": min(member["step"], facts.get("step", now))}

    for task_id, task, agent_id, agent in pool:
        note(TASK, task_id, task, left=0)
        note(AGENT, agent_id, agent, left=0)
    for batch, later in zip(batches, [*batches[1:], now], strict=True):
        for task_id, task, agent_id, agent in snapshots[batch]:
            note(TASK, task_id, task, step=batch, left=later, partner=agent_id)
            note(AGENT, agent_id, agent, step=batch)
    for kind, other in (KINDS, KINDS[::-1]):
        side = mcc[f"{kind}s"]
        for number, seed in enumerate(side["seeds"]):
            note(kind, number, seed, step=0)
        for row, genome, partner in zip(
            side["table"].tolist(), side["genomes"], side["partners"], strict=True
        ):
            facts = {"step": row[BORN], "niche": row[NICHE], "partner": row[PARTNER]}
            note(kind, row[ID], genome, left=NOBODY, **facts)
            if partner is not None:
                note(other, row[PARTNER], partner, step=row[BORN])
    for kind in KINDS:
        _record(kind, known[kind], len(mcc[f"{kind}s"]["seeds"]), history)


def _record(kind: str, members: dict[int, dict[str, Any]], seeds: int, history: History) -> None:
    ids = np.array(sorted(members))
    genomes, step, left, niche, partner = (
        [members[number][name] for number in ids.tolist()]
        for name in ("genome", "step", "left", "niche", "partner")
    )
    born = np.minimum.accumulate(step[::-1])[::-1]  # no later than any younger one
    encoded = [
        state_bytes(each)
        if kind == TASK
        else network_bytes(each["genes"].tobytes(), each["layout"])
        for each in genomes
    ]
    parent = np.where(ids < seeds, NOBODY, UNRECORDED)
    history.record(kind, encoded, id=ids, step=born, niche=niche, partner=partner, parent=parent)
    when = np.maximum(left, born)
    order = [index for index in when.argsort(kind="stable") if left[index] != NOBODY]
    history.record_departures(kind, ids[order], when[order])
