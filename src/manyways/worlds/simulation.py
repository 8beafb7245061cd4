"""Run a world's kernel on (network, problem) jobs: on CPU threads, or on a GPU."""

from collections.abc import Callable
from typing import Any, Literal, NamedTuple

import numpy as np

from manyways.base.errors import InputError
from manyways.lanes.jit import Compiled
from manyways.lanes.rows import rows
from manyways.lanes.threads import share
from manyways.neat.packed import Packed
from manyways.worlds.team import Team

Device = Literal["cpu", "cuda"]


class Simulator(NamedTuple):
    kernel: Compiled  # (*batch, team, scratch, queue)
    scratch: Callable[..., Any]  # (problems, constants, rows)


class Batch(NamedTuple):
    """`problems` and `results` are named tuples of arrays, with a row a problem and a row a job.

    In `problems` a field named `starts` holds offsets into the other fields' rows, and a plain
    number is a bound for all of them. An array of `results` has no rows if it is not wanted.
    """

    packed: Packed
    problems: Any
    constants: Any  # hashable
    jobs: Any  # Jobs, which a kernel indexes like a table
    results: Any


def check_device(device: str) -> None:
    if device == "cuda":
        from manyways.lanes.gpu import find_gpu

        find_gpu()
    elif device != "cpu":
        raise InputError(f"device must be 'cpu' or 'cuda', not {device!r}")


def simulate(simulator: Simulator, batch: Batch, threads: int | None, device: str) -> None:
    """Fill in the batch's results."""
    check_device(device)
    if device == "cuda":
        from manyways.worlds.launching import on_gpu

        return on_gpu(simulator, batch)

    def work(queue: np.ndarray) -> None:
        simulator.kernel(
            *batch,
            Team.of(batch.packed),
            simulator.scratch(batch.problems, batch.constants, rows),
            queue,
        )

    return share(work, batch.packed.order(batch.jobs.firsts), batch.jobs.span, threads)
