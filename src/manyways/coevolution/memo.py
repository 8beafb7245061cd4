"""Remember a batched criterion's verdicts, since mutation often gives back a known phenotype."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

_SLOTS = 2**19
_MIXER = np.int64(0x5851F42D4C957F2D)


class Memo:
    """For a criterion whose verdict follows from the agent's and the task's `key` alone.

    Pairs are known by a 64-bit hash, in a table where a new entry overwrites an old one.
    """

    def __init__(
        self, judge: Callable[[Sequence[Any], Sequence[Any], np.ndarray], np.ndarray]
    ) -> None:
        self._judge = judge
        self._known, self._verdicts = np.zeros(_SLOTS, np.int64), np.zeros(_SLOTS, bool)

    def __call__(
        self, agents: Sequence[Any], tasks: Sequence[Any], pairs: np.ndarray
    ) -> np.ndarray:
        hashes = _hashes(agents)[pairs[:, 0]] + _hashes(tasks)[pairs[:, 1]] * _MIXER
        slots = hashes & (_SLOTS - 1)
        verdicts = self._verdicts[slots]
        new = np.flatnonzero(self._known[slots] != hashes)
        if len(new):
            verdicts[new] = self._judge(agents, tasks, pairs[new])
            self._known[slots[new]], self._verdicts[slots[new]] = hashes[new], verdicts[new]
        return verdicts


def _hashes(items: Sequence[Any]) -> np.ndarray:
    return np.array([hash(item.key) for item in items], np.int64)
