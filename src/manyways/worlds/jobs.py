"""Which network meets which problem, without a row for each of millions of pairs."""

import operator
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from numba.extending import overload

from manyways.base.arrays import limit_pairs
from manyways.lanes.jit import INLINED
from manyways.neat.network import Network

_MANY = 1000  # networks, from which it pays to look for repeats


class Jobs(NamedTuple):
    """Each row of `firsts`, (network, problem), stands for `span` jobs on consecutive problems.

    In a kernel, `jobs[job, 0]` is a job's network and `jobs[job, 1]` its problem.
    """

    firsts: np.ndarray
    span: int = 1

    @property
    def total(self) -> int:
        return len(self.firsts) * self.span

    def pairs(self) -> np.ndarray:
        """(jobs, 2): a row for each."""
        pairs = self.firsts.repeat(self.span, axis=0)
        pairs[:, 1] += np.tile(np.arange(self.span), len(self.firsts))
        return pairs


@overload(operator.getitem, jit_options=INLINED)
def _part_of_job(jobs: Any, at: Any) -> Any:
    def part(jobs: Any, at: Any) -> Any:
        job, span = np.uint32(at[0]), np.uint32(jobs.span)  # a GPU divides these much faster
        row = np.int64(job // span)
        return jobs.firsts[row, at[1]] + at[1] * (at[0] - row * jobs.span)

    return part if getattr(jobs, "instance_class", None) is Jobs and hasattr(at, "types") else None


def each_on_all(networks: Sequence[Network], problems: int) -> tuple[Sequence[Network], Jobs]:
    """Jobs for every pair, network by network, and the networks that they refer to.

    One that a long list repeats is kept once, so that it is checked, packed and sent once.
    """
    limit_pairs(len(networks), problems)
    firsts = np.zeros((len(networks), 2), np.int64)
    if isinstance(networks, list) and len(networks) >= _MANY:
        identities = np.fromiter(map(id, networks), np.uintp, len(networks))
        _, kept, numbers = np.unique(identities, return_index=True, return_inverse=True)
        if len(kept) < len(networks):
            firsts[:, 0] = numbers
            return [networks[at] for at in kept.tolist()], Jobs(firsts, problems)
    firsts[:, 0] = np.arange(len(networks))
    return networks, Jobs(firsts, problems)
