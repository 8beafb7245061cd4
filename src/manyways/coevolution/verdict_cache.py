"""Remember a batched criterion's answers, since mutation often gives back a known phenotype."""

from collections.abc import Callable, Hashable, Sequence
from typing import Any

import numpy as np

from manyways.lanes.jit import lean_kernel
from manyways.neat.networks import Networks
from manyways.worlds.resident import Resident

_SLOTS = 2**17
_MIXER = np.int64(0x5851F42D4C957F2D)


class Memo:
    """For a criterion whose answer, 0 or more, follows from the program and the task's key.

    Pairs are known by a 64-bit hash, in a table where a new entry overwrites an old one.
    """

    def __init__(
        self,
        judge: Callable[[Networks, Sequence[Any], np.ndarray], np.ndarray],
        key: Callable[[Any], Hashable],
    ) -> None:
        self._judge, self._key = judge, key
        self._table = np.zeros((_SLOTS, 2), np.int64)  # rows of (hash, answer)

    def __call__(self, agents: Networks, tasks: Sequence[Any], pairs: np.ndarray) -> np.ndarray:
        of_tasks = tasks.columns.get("keys") if isinstance(tasks, Resident) else None
        if of_tasks is None:
            of_tasks = np.array([hash(self._key(task)) for task in tasks], np.int64)
        hashes = agents.hashes.take(pairs[:, 0]) + (of_tasks * _MIXER).take(pairs[:, 1])
        answers, new = np.empty((2, len(pairs)), np.int64)
        if count := _recall(self._table, hashes, answers, new):
            found = np.asarray(self._judge(agents, tasks, pairs.take(new[:count], 0)), np.int64)
            _learn(self._table, hashes, answers, found)
        return answers


@lean_kernel
def _recall(table: np.ndarray, hashes: np.ndarray, answers: np.ndarray, new: np.ndarray) -> int:
    """List the distinct unknown pairs in `new`, and count them. The nth has the answer ~n."""
    for pair in range(
        len(hashes)
    ):  # with no branch between them, these misses of the cache overlap
        answers[pair] = table[hashes[pair] & _SLOTS - 1, 1]
    count = 0
    for pair in range(len(hashes)):
        slot = hashes[pair] & _SLOTS - 1
        known, answer = table[slot, 0] == hashes[pair], table[slot, 1]
        # A call that raised has left such marks too.
        if not known or (answer < 0 and (~answer >= count or hashes[new[~answer]] != hashes[pair])):
            new[count], answer, count = pair, ~count, count + 1
            table[slot, 0], table[slot, 1] = hashes[pair], answer
        answers[pair] = answer
    return count


@lean_kernel
def _learn(table: np.ndarray, hashes: np.ndarray, answers: np.ndarray, found: np.ndarray) -> None:
    for pair in range(len(hashes)):
        if answers[pair] < 0:
            answers[pair], slot = found[~answers[pair]], hashes[pair] & _SLOTS - 1
            table[slot, 0], table[slot, 1] = hashes[pair], answers[pair]
