"""Run a world's kernel on (network, problem) jobs: on CPU threads, or on a GPU."""

from functools import partial
from typing import Literal

from manyways.base.errors import InputError
from manyways.lanes.rows import WIDTH, rows
from manyways.lanes.threads import job_queue, threads_for, together
from manyways.worlds.driver import Batch, Simulator
from manyways.worlds.network_union import NetworkUnion

Device = Literal["cpu", "cuda"]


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
    tables = NetworkUnion.of(packed, for_each), simulator.scratch(problems, constants, for_each)
    queue = job_queue(packed.order(jobs.firsts), jobs.span)
    return together(simulator.kernel, (*batch, tables, queue), count)
