"""Remember a batched criterion's answers, since mutation often gives back a known phenotype."""

from collections.abc import Callable, Hashable, Sequence
from typing import Any

import numpy as np

from manyways.lanes.jit import lean_kernel
from manyways.lanes.streams import scramble
from manyways.neat.networks import Networks

_SLOTS = 2**19
_MIXER = np.int64(0x5851F42D4C957F2D)


class Memo:
    """For a criterion whose answer, a whole number, follows from the program and the task's key.

    Pairs are known by a 64-bit hash, in a table where a new entry overwrites an old one.
    """

    def __init__(
        self,
        judge: Callable[[Networks, Sequence[Any], np.ndarray], np.ndarray],
        key: Callable[[Any], Hashable],
    ) -> None:
        self._judge, self._key = judge, key
        self._known, self._answers = np.zeros((_SLOTS, 2), np.int64).T  # neighbors in memory

    def __call__(self, agents: Networks, tasks: Sequence[Any], pairs: np.ndarray) -> np.ndarray:
        of_agents = np.empty(len(agents), np.int64)
        _hash_programs(agents.packed.programs, agents.packed.starts, of_agents)
        of_tasks = np.array([hash(self._key(task)) for task in tasks], np.int64)
        hashes = of_agents[pairs[:, 0]] + of_tasks[pairs[:, 1]] * _MIXER
        slots = hashes & (_SLOTS - 1)
        answers = self._answers[slots]
        new = np.flatnonzero(self._known[slots] != hashes)
        if len(new):
            distinct, firsts, copies = np.unique(hashes[new], True, True)
            found = self._judge(agents, tasks, pairs[new[firsts]])
            answers[new], slots = found[copies], distinct & (_SLOTS - 1)
            self._known[slots], self._answers[slots] = distinct, found
        return answers


@lean_kernel
def _hash_programs(programs: np.ndarray, starts: np.ndarray, hashes: np.ndarray) -> None:
    for network in range(len(hashes)):
        program, total = programs[starts[network] : starts[network + 1]], np.uint64(0)
        for at in range(len(program)):
            total += scramble((at + 1 << 32) + program[at])
        hashes[network] = total
