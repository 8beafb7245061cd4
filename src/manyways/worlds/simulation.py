"""Run a domain's kernel on (network, problem) jobs: on CPU threads, or on a GPU.

One run cannot fill a GPU, so the batches that threads bring while it is busy go in one launch.
"""

import threading
from collections.abc import Callable, Hashable
from concurrent.futures import Future
from functools import cache
from typing import Any, Literal, NamedTuple

import numpy as np

from manyways.base.errors import InputError
from manyways.lanes.jit import Compiled, uncached
from manyways.lanes.rows import columns, rows
from manyways.lanes.threads import job_queue, share
from manyways.neat.packed import Packed
from manyways.worlds.team import Team

Device = Literal["cpu", "cuda"]


class Simulator(NamedTuple):
    kernel: Compiled  # (*batch, team, scratch, queue)
    scratch: Callable[..., Any]  # (problems, constants, rows)


class Batch(NamedTuple):
    """`problems` and `results` are named tuples of arrays, with a row a problem and a row a job.

    In `problems` a field named `starts` holds offsets into the other fields' rows.
    """

    packed: Packed
    problems: Any
    constants: Any  # hashable
    jobs: np.ndarray
    results: Any


def check_device(device: str) -> None:
    if device == "cuda":
        from manyways.lanes.gpu import require_gpu

        require_gpu()
    elif device != "cpu":
        raise InputError(f"device must be 'cpu' or 'cuda', not {device!r}")


def simulate(simulator: Simulator, batch: Batch, threads: int | None, device: str) -> None:
    """Fill in the batch's results."""
    check_device(device)
    if device == "cuda":
        return _merging.submit(simulator, batch)

    def work(queue: np.ndarray) -> None:
        simulator.kernel(
            *batch,
            Team.of(batch.packed),
            simulator.scratch(batch.problems, batch.constants, rows),
            queue,
        )

    return share(work, batch.packed.order(batch.jobs), threads)


class Merging:
    """Whichever caller gets its turn launches all the like batches that are waiting."""

    def __init__(self, launch: Callable[[Simulator, Batch], Any]) -> None:
        self._launch, self._turn, self._list = launch, threading.Lock(), threading.Lock()
        self._waiting: dict[Hashable, list[tuple[Batch, Future]]] = {}

    def submit(self, simulator: Simulator, batch: Batch) -> None:
        shapes = tuple((len(array) > 0, array.shape[1:]) for array in batch.results)
        kind, done = (simulator, batch.constants, shapes), Future[None]()
        with self._list:
            self._waiting.setdefault(kind, []).append((batch, done))
        with self._turn:
            if not done.done():
                with self._list:
                    batches, futures = zip(*self._waiting.pop(kind), strict=True)
                try:
                    _split(self._launch(simulator, _merged(batches)), batches)
                    for future in futures:
                        future.set_result(None)
                except Exception as error:
                    for future in futures:
                        future.set_exception(error)
        done.result()


def _merged(batches: tuple[Batch, ...]) -> Batch:
    counts = np.array(
        [(len(batch.packed.starts) - 1, len(batch.problems.starts) - 1) for batch in batches]
    )
    jobs = [
        batch.jobs + first
        for batch, first in zip(batches, counts.cumsum(axis=0) - counts, strict=True)
    ]
    packed, problems, constants, _, results = zip(*batches, strict=True)
    return Batch(
        _joined(packed), _joined(problems), constants[0], np.concatenate(jobs), _joined(results)
    )


def _joined(parts: tuple[Any, ...]) -> Any:
    """Arrays end to end, offsets continued, and of plain numbers the largest."""

    def join(name: str, values: tuple[Any, ...]) -> Any:
        if name == "starts":
            return np.concatenate([[0], *map(np.diff, values)]).cumsum()
        return np.concatenate(values) if isinstance(values[0], np.ndarray) else max(values)

    return type(parts[0])(*map(join, parts[0]._fields, zip(*parts, strict=True)))


def _split(results: list[np.ndarray], batches: tuple[Batch, ...]) -> None:
    first = 0
    for batch in batches:
        for own, whole in zip(batch.results, results, strict=True):
            own[:] = whole[first : first + len(own)]
        first += len(batch.jobs)


def _on_gpu(simulator: Simulator, batch: Batch) -> list[np.ndarray]:
    from manyways.lanes import gpu

    count = max(1, min(len(batch.jobs), gpu.MOST_THREADS))
    sent, table = gpu.to_device(batch), gpu.row_maker(count)
    team = Team.of_columns(batch.packed, table)
    scratch = simulator.scratch(batch.problems, batch.constants, table)
    queue = job_queue(batch.packed.order(batch.jobs))
    gpu.launch(
        _in_column(simulator.kernel),
        count,
        (*sent, gpu.to_device(team), scratch, gpu.to_device(queue)),
    )
    return [array.copy_to_host() for array in sent.results]


@cache
def _in_column(kernel: Compiled) -> Compiled:
    """What a GPU thread does: the CPU's own kernel, on one column of the scratch rows."""

    @uncached
    def run(lane: int, arguments: Any) -> None:
        packed, problems, constants, jobs, results, team, scratch, queue = arguments
        kernel(
            packed,
            problems,
            constants,
            jobs,
            results,
            columns(team, lane),
            columns(scratch, lane),
            queue,
        )

    return run


_merging = Merging(_on_gpu)
