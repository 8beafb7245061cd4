"""Checkpoints and settings of earlier formats, as they are stored now. Only loading uses this.

Format 1 had no history, but snapshots, a pool of solutions and end points, which go into one.
Format 2 had one count of steps, and no fingerprint or measurement.
"""

from pathlib import Path
from typing import Any

import numpy as np

from manyways.base.state import UNRECORDED, State, state_bytes
from manyways.coevolution.migration import upgraded as upgraded_coevolution
from manyways.coevolution.queues import BORN, ID, NICHE, NOBODY, PARTNER
from manyways.history.genomes import network_bytes
from manyways.history.layout import CHECKPOINT, STUDY
from manyways.history.logs import AGENT, KINDS, TASK, History
from manyways.search.migration import upgraded as upgraded_search

_TASK_TYPES = {
    "seed_waypoints": "ExpandingMaze",
    "seed_walls": "DividedMaze",
    "levels.add_rock": "Level",
}
# What a Gymnasium run of format 1 did, in the settings that came later.
_FIRST_GYM = {"hidden": 0, "output_activation": "same", "first_spread": 0.0, "refine": 0}
_FIRST_GYM |= {"scale_observations": False, "finalists": 10}


def upgraded_settings(values: dict[str, Any], file: Path, known: Any) -> dict[str, Any]:
    """Format 1 stored the device, and fewer settings. `known` has the names of today's."""
    is_stored = any(file.with_name(name).exists() for name in (CHECKPOINT, STUDY))
    if "device" not in known and (is_stored or values.get("device") == "cpu"):
        values = {key: value for key, value in values.items() if key != "device"}
    robust = values.get("robust")
    if is_stored and "robust_steps" in known and isinstance(robust, dict) and robust.get("starts"):
        values = {"robust_steps": 400} | values  # all that a robust search had in format 2
    # A file that names a seed lists every setting that there was, unlike a typed study.
    is_gym = is_stored and {"seed", "env", "stagnation"} <= values.keys()
    return _FIRST_GYM | values if is_gym and "scale_observations" in known else values


def upgrade(checkpoint: State, version: int, history: History) -> None:
    """In place. One of format 1 also fills the empty history."""
    state = checkpoint["experiment"]
    if version < 2:
        history.notes |= _notes_of(checkpoint["settings"])
        checkpoint["settings"].pop("device", None)
        state = _with_history(state, history)
    if version < 3:
        state = upgraded_search(upgraded_coevolution(state))
    if version < 3 and (history.notes["since"] or "metadata" in history.notes):
        steps = state.get("steps")
        state = {"solver": None, "reached_at": 0, "metrics": []} | state
        state["step_counts"] = None if steps is None else [steps, 0]
        state["measurement"] = [-1, None, None, {}, state.get("pool", [])]
    checkpoint["experiment"] = state


def _with_history(state: Any, history: History) -> Any:
    """A user's subclass may hold the state of its base at any depth."""
    if not isinstance(state, dict):
        return state
    if {"snapshots", "mcc"} <= state.keys():
        return _coevolution(state, history)
    if isinstance(state.get("search"), dict) and "hall" in state["search"]:
        return _search(state, history)
    return {key: _with_history(part, history) for key, part in state.items()}


def _notes_of(settings: State) -> dict[str, Any]:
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
    history.notes |= {"since": generations + 1, "generational": True}
    # Those whose end point was kept, and the last generation.
    ends, stride = old.get("ends", np.zeros((0, 2))), old.get("stride", 1)
    last = np.arange(max(generations - 1, 0) * count, generations * count)
    ids = np.union1d(np.arange(len(ends)) * stride, last)
    places = np.full((len(ids), 2), np.nan)
    places[ids.searchsorted(np.arange(len(ends)) * stride)] = ends
    unknown = dict.fromkeys(("parent", "other_parent", "niche"), UNRECORDED)
    history.record(
        AGENT, [b""] * len(ids), id=ids, step=ids // count + 1, behavior=places, **unknown
    )
    solver = old.get("solver") and [np.nan, generations - 1, UNRECORDED, old["solver"], None]
    return old | {"search": search, "solver": solver, "reached_at": old.get("solved_at", 0)}


def _coevolution(old: State, history: History) -> State:
    mcc, pool = upgraded_coevolution(old["mcc"]), old.get("pool", [])
    history.notes["since"] = mcc["batches"] + 1
    _record_known(mcc, old["snapshots"], [find for _, find in pool], history)
    return old | {"mcc": mcc, "pool": [[key, find[0], find[2]] for key, find in pool]}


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
