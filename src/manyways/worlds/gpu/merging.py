"""One run cannot fill a GPU, so batches that threads bring while it is busy share a launch."""

import threading
from collections.abc import Callable, Hashable, Sequence
from concurrent.futures import Future
from typing import Any

import numpy as np

from manyways.base.thread_pool import ThreadPool
from manyways.lanes.jit import fingerprint
from manyways.lanes.threads import MAX_THREADS
from manyways.worlds.driver import Batch, Simulator
from manyways.worlds.jobs import Jobs


class Merging:
    """Each kind of batch has a thread that launches it, so that none waits for another kind."""

    def __init__(self, launch: Callable[[Simulator, Batch], None]) -> None:
        self._launch, self._lock = launch, threading.Lock()
        self._launchers = ThreadPool(MAX_THREADS, "manyways-gpu")
        self._waiting: dict[Hashable, list[tuple[Batch, Future]]] = {}

    def submit(self, simulator: Simulator, batch: Batch) -> None:
        """Fill in the batch's results."""
        kind, done = _kind(simulator, batch), Future[None]()
        with self._lock:
            served = kind in self._waiting
            self._waiting.setdefault(kind, []).append((batch, done))
        if not served:
            self._launchers.submit(self._serve, simulator, kind)
        done.result()

    def _serve(self, simulator: Simulator, kind: Hashable) -> None:
        while True:
            with self._lock:
                if not (waiting := self._waiting.pop(kind, None)):
                    return
                self._waiting[kind] = []
            batches, futures = zip(*waiting, strict=True)
            try:
                self._launch_together(simulator, batches)
            except BaseException as error:
                for future in futures:
                    future.set_exception(error)
            else:
                for future in futures:
                    future.set_result(None)

    def _launch_together(self, simulator: Simulator, batches: Sequence[Batch]) -> None:
        if len(batches) == 1:
            return self._launch(simulator, batches[0])
        merged, first = _merged(batches), 0
        self._launch(simulator, merged)
        for batch in batches:
            for own, whole in zip(batch.results, merged.results, strict=True):
                own[:] = whole[first : first + len(own)]
            first += batch.jobs.total


def _kind(simulator: Simulator, batch: Batch) -> Hashable:
    """The kernel goes by its fingerprint, since each run of a study has its own copy of a world."""
    widths = tuple(np.shape(part)[1:] for part in (*batch.problems, *batch.results))
    wanted = tuple(len(array) > 0 for array in batch.results)
    shape = batch.packed.inputs, batch.packed.outputs, batch.jobs.span
    return fingerprint(simulator.kernel), batch.constants, shape, widths, wanted


def _merged(batches: Sequence[Batch]) -> Batch:
    packed, problems, constants, jobs, results = zip(*batches, strict=True)
    counts = np.array([list(map(_count, packed)), list(map(_count, problems))]).T
    offsets = counts.cumsum(axis=0) - counts
    firsts = [each.firsts + offset for each, offset in zip(jobs, offsets, strict=True)]
    together = Jobs(np.concatenate(firsts), jobs[0].span)
    return Batch(_joined(packed), _joined(problems), constants[0], together, _joined(results))


def _count(things: Any) -> int:
    return len(things.starts) - 1 if "starts" in things._fields else len(things[0])


def _joined(parts: tuple[Any, ...]) -> Any:
    """Arrays end to end, offsets continued, and of plain numbers the largest."""

    def join(name: str, values: tuple[Any, ...]) -> Any:
        if name == "starts":
            return np.concatenate([[0], *map(np.diff, values)]).cumsum()
        return np.concatenate(values) if isinstance(values[0], np.ndarray) else max(values)

    return parts[0]._make(map(join, parts[0]._fields, zip(*parts, strict=True)))
