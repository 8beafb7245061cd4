"""Networks and tasks as the history's bytes, and what can be said of any task."""

import math
import struct
from collections.abc import Hashable, Iterator
from copy import deepcopy
from itertools import pairwise, zip_longest
from numbers import Real
from pathlib import Path
from typing import Any

import numpy as np

from manyways.base.errors import InputError, about
from manyways.base.files import AnyPath, Record, check_version, checked, read_json, write_json
from manyways.base.frozen import Frozen
from manyways.base.state import state_bytes
from manyways.coevolution.genomes import revived, stored
from manyways.experiments.domain import Find
from manyways.neat.genes import GENE
from manyways.neat.network import Network
from manyways.neat.networks import Networks
from manyways.worlds.problem import Problem

TASK_FORMAT = 1
_LAYOUT = struct.Struct("<3i")
_MOST_TRAITS = 6


def network_bytes(genes: bytes, layout: Any) -> bytes:
    return _LAYOUT.pack(*layout) + genes


def networks_bytes(networks: Any) -> list[bytes]:
    if not isinstance(networks, Networks):
        return [network_bytes(each.genes.tobytes(), each.layout) for each in networks]
    head, genes = _LAYOUT.pack(*networks.layout), networks.genes.tobytes()
    starts = (networks.starts * GENE.itemsize).tolist()
    return [head + genes[first:end] for first, end in pairwise(starts)]


def network_from(data: bytes) -> Network:
    genes, layout = np.frombuffer(data, GENE, offset=_LAYOUT.size), _LAYOUT.unpack_from(data)
    return Network.from_state({"genes": genes, "layout": layout})


def task_bytes(task: Any) -> bytes:
    with about("a task must be JSON values and arrays, or have state() and from_state()"):
        return state_bytes(stored(task))


def task_key(task: Any) -> Hashable:
    """Equal for like tasks."""
    return task.key if isinstance(task, Problem) else task_bytes(task)


def private(task: Any) -> Any:
    """A task that a user's function may edit in place without harm."""
    return task if isinstance(task, float | int | str | Frozen) else deepcopy(task)


def numbers_in(value: Any) -> Iterator[float]:
    value = stored(value)
    if isinstance(value, Real | np.bool_):
        yield float(value)
    elif isinstance(value, np.ndarray) and value.dtype.kind in "biuf":
        yield from value.astype(float).ravel().tolist()
    elif isinstance(value, dict | list | tuple):
        for item in value.values() if isinstance(value, dict) else value:
            yield from numbers_in(item)
    elif isinstance(value, str):
        yield from map(ord, value)


def number_distance(a: Any, b: Any) -> float:
    """Euclidean over all the numbers in two tasks, a missing one being 0."""
    pairs = zip_longest(numbers_in(a), numbers_in(b), fillvalue=0)
    return math.sqrt(sum((one - other) ** 2 for one, other in pairs))


def plain_traits(task: Any) -> dict[str, float]:
    """A number itself, the first numbers of a dict, or else the length."""
    value = stored(task)
    if isinstance(value, Real):
        return {"task": float(value)}
    parts = value if isinstance(value, dict) else {"task": value}
    traits: dict[str, float] = {}
    for name, part in parts.items():
        if isinstance(part, Real):
            traits[str(name)] = float(part)
        elif isinstance(part, list | tuple | str) or np.ndim(part):
            traits[f"{name}_length"] = len(part)
    return dict(list(traits.items())[:_MOST_TRAITS])


def save_task(find: Find, path: Path, solved_by: str) -> None:
    content = {"task": stored(find.task), "solved_by": solved_by, "seed": find.seed}
    write_json(path, {"format_version": TASK_FORMAT, **content})


def load_task(path: AnyPath, kin: Any) -> Any:
    """JSON has only lists, so `kin`, any task of the domain, says which were arrays or tuples."""
    content = read_json(path)
    with about(path):
        if not isinstance(content, dict) or "task" not in content:
            raise InputError('this is not a task\'s file: it needs the key "task"')
        check_version(checked(_Version, content).format_version, TASK_FORMAT)
        try:
            return revived(_like(stored(kin), content["task"]), kin)
        except (TypeError, ValueError, LookupError) as error:
            raise InputError(f"its task does not fit this domain: {error}") from None


class _Version(Record):
    format_version: int = TASK_FORMAT


def _like(model: Any, value: Any) -> Any:
    if isinstance(model, np.ndarray):
        array = np.array(value)
        return array.astype(model.dtype) if array.dtype.kind == model.dtype.kind else array
    if isinstance(model, dict) and isinstance(value, dict):
        keys = {str(key): key for key in model}
        return {keys.get(k, k): _like(model.get(keys.get(k)), item) for k, item in value.items()}
    if isinstance(model, list | tuple) and isinstance(value, list) and model:
        items = [_like(model[min(at, len(model) - 1)], item) for at, item in enumerate(value)]
        return tuple(items) if isinstance(model, tuple) else items
    return value
