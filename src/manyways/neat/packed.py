"""The programs of many networks, end to end, and the means to pick from and join such arrays."""

from typing import NamedTuple

import numpy as np

from manyways.base.frozen import read_only
from manyways.lanes.jit import kernel

Parts = tuple[np.ndarray, np.ndarray]  # items end to end; where each part starts, and the last ends


class Packed(NamedTuple):
    """The programs of many networks, end to end."""

    programs: np.ndarray
    starts: np.ndarray
    inputs: int
    outputs: int
    nodes: int  # of the largest

    @classmethod
    def of(cls, programs: np.ndarray, starts: np.ndarray, inputs: int, outputs: int) -> "Packed":
        nodes = programs[starts[:-1]]
        most = nodes.item(nodes.argmax()) if len(nodes) else outputs
        return cls(read_only(programs), read_only(starts), inputs, outputs, most)

    @property
    def slots(self) -> int:
        return self.inputs + 2 * self.nodes

    def order(self, jobs: np.ndarray) -> np.ndarray:
        """An order for rows of (network, problem) in which like networks share the lanes."""
        firsts = self.starts[:-1]
        size = (self.programs[firsts].astype(np.int64) << 32) + self.starts[1:] - firsts
        return np.argsort(-size[jobs[:, 0]], kind="stable")


def take_parts(parts: Parts, indices: np.ndarray) -> Parts:
    """The parts at these indices, which must be in range."""
    items, starts = parts
    words, new_starts = _take(items.view(np.int32), starts, indices, items.itemsize // 4)
    return words.view(items.dtype), new_starts


def join_parts(first: Parts, second: Parts) -> Parts:
    # As words, since NumPy copies records field by field.
    words = np.concatenate([first[0].view(np.int32), second[0].view(np.int32)])
    return words.view(first[0].dtype), np.concatenate([first[1][:-1], second[1] + len(first[0])])


@kernel
def _take(words: np.ndarray, starts: np.ndarray, indices: np.ndarray, size: int) -> Parts:
    new_starts = np.zeros(len(indices) + 1, np.int64)
    for at, index in enumerate(indices):
        new_starts[at + 1] = new_starts[at] + starts[index + 1] - starts[index]
    taken = np.empty(new_starts[len(indices)] * size, np.int32)
    for at, index in enumerate(indices):
        part, place = words[starts[index] * size :], taken[new_starts[at] * size :]
        for word in range((new_starts[at + 1] - new_starts[at]) * size):
            place[word] = part[word]
    return taken, new_starts
