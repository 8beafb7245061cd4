"""Run a world's kernel on (network, problem) jobs: on CPU threads, or on a GPU."""

from collections.abc import Callable
from functools import partial
from typing import Any, Literal, NamedTuple

from manyways.base.errors import InputError
from manyways.lanes.jit import Compiled
from manyways.lanes.rows import WIDTH, rows
from manyways.lanes.threads import job_queue, threads_for, together
from manyways.neat.phenotypes import Packed
from manyways.worlds.team import Team

Device = Literal["cpu", "cuda"]


class Simulator(NamedTuple):
    kernel: Compiled  # (*batch, (team, scratch), queue, board)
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
        from manyways.lanes.gpu.driver import find_gpu

        find_gpu()
    elif device != "cpu":
        raise InputError(f"device must be 'cpu' or 'cuda', not {device!r}")


def simulate(simulator: Simulator, batch: Batch, threads: int | None, device: str) -> None:
    """Fill in the batch's results."""
    check_device(device)
    if device == "cuda":
        from manyways.worlds.gpu.launching import on_gpu

        return on_gpu(simulator, batch)

    packed, problems, constants, jobs, _ = batch
    count = threads_for(jobs.total // WIDTH, threads)
    for_each = partial(rows, threads=count)
    tables = Team.of(packed, for_each), simulator.scratch(problems, constants, for_each)
    queue = job_queue(packed.order(jobs.firsts), jobs.span)
    return together(simulator.kernel, (*batch, tables, queue), count)
