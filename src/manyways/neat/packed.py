"""The programs of many networks, end to end."""

from typing import NamedTuple

import numpy as np

from manyways.base.frozen import read_only
from manyways.lanes.jit import lean_kernel


class Packed(NamedTuple):
    programs: np.ndarray
    starts: np.ndarray
    inputs: int
    outputs: int
    nodes: int  # the most in a program
    longest: int  # in words

    @classmethod
    def of(cls, programs: np.ndarray, starts: np.ndarray, inputs: int, outputs: int) -> "Packed":
        programs, starts = read_only(programs), read_only(starts)
        return cls(programs, starts, inputs, outputs, *_largest(programs, starts, outputs))

    @property
    def slots(self) -> int:
        return self.inputs + 2 * self.nodes

    def order(self, jobs: np.ndarray) -> np.ndarray:
        """An order for rows of (network, problem) in which like networks share the lanes."""
        keys = np.empty(len(jobs), np.int64)
        _sorting_keys(self.programs, self.starts, jobs, keys)
        keys.sort()
        return keys & 2**_ROW_BITS - 1


_ROW_BITS = 31


@lean_kernel
def _largest(programs: np.ndarray, starts: np.ndarray, outputs: int) -> tuple[int, int]:
    nodes, longest = outputs, 0
    for network in range(len(starts) - 1):
        nodes = max(nodes, programs[starts[network]])
        longest = max(longest, starts[network + 1] - starts[network])
    return nodes, longest


@lean_kernel
def _sorting_keys(
    programs: np.ndarray, starts: np.ndarray, jobs: np.ndarray, keys: np.ndarray
) -> None:
    """By nodes and length, most first, then by network. Wrapping round costs only some speed."""
    for row in range(len(jobs)):
        network = jobs[row, 0]
        length = starts[network + 1] - starts[network]
        size = (programs[starts[network]] << 10) + (length & 1023)
        keys[row] = ((-size << 11) + (network & 2047) << _ROW_BITS) + row
