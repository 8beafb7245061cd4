"""Send a study's missing runs to its workers, and store each as it comes back."""

import shutil
import time
from collections.abc import Callable, Iterator
from concurrent.futures import BrokenExecutor, Executor, Future
from contextlib import contextmanager, suppress
from queue import Empty, SimpleQueue

from manyways.base.wording import duration
from manyways.runs.loop import Watcher
from manyways.runs.study import Missing
from manyways.runs.worker import estimate_seconds, perform
from manyways.workers.cluster import Cluster, SchedulerLost
from manyways.workers.crowds import Crowds
from manyways.workers.processes import Processes

Slots = Callable[[], int]  # how many runs the workers can do at once, just now

_COUNT_SECONDS = 2.0


@contextmanager
def executor_for(
    scheduler: str | None, workers: int, runs_each: int
) -> Iterator[tuple[Executor, Slots]]:
    """Local processes, which do up to `runs_each` at a time, or a Dask cluster."""
    if scheduler is not None:
        with Cluster(scheduler) as cluster:
            yield cluster, cluster.slots
        return
    local = Processes(workers) if runs_each == 1 else Crowds(workers, runs_each)
    try:
        yield local, lambda: workers * runs_each
    finally:
        local.shutdown(cancel_futures=True)


class Dispatch:
    """`on_pause` is called when the last worker leaves."""

    def __init__(
        self, executor: Executor, slots: Slots, watcher: Watcher, on_pause: Callable[[], object]
    ) -> None:
        self._executor, self._slots = executor, slots
        self._watcher, self._on_pause = watcher, on_pause
        self._ended: SimpleQueue[Future] = SimpleQueue()
        self._under_way: dict[Future, Missing] = {}
        self._seconds = 0.0  # that a run should take
        self._counted: int | None = None
        self._count_due = 0.0

    def complete(self, missing: list[Missing], paced: bool) -> int:
        """Returns how many runs failed. Each leaves a note in place of its record.

        `paced` says whether one run alone tells how long each will take among the others.
        """
        self._executor.submit(estimate_seconds, missing[0].job).add_done_callback(self._ended.put)
        pilot = self._next()
        self._seconds = pilot.result() if paced and not pilot.exception() else 0.0
        for run in missing:
            future = self._executor.submit(perform, run.job)
            self._under_way[future] = run
            future.add_done_callback(self._ended.put)
        self._counted = None
        self._count()

        failed = 0
        self._watcher.progress(0, len(missing), {})
        for done in range(1, len(missing) + 1):
            future = self._next()
            run = self._under_way.pop(future)
            if error := future.exception():
                failed += 1
                run.fail(f"{type(error).__name__}: {error}".splitlines()[0], self._watcher.log)
            else:
                run.store(*future.result(), self._watcher.log)
            # A checkpoint outlasts a fault of the machine, but not of code that will be mended.
            if run.job.folder and not isinstance(error, BrokenExecutor | MemoryError | OSError):
                shutil.rmtree(run.job.folder, ignore_errors=True)
            self._watcher.progress(done, len(missing), {"failed": failed} if failed else {})
        return failed

    def _next(self) -> Future:
        """Wait for a job to end, with an eye on the workers."""
        while True:
            if self._ended.empty() and time.monotonic() >= self._count_due:
                self._count()
            with suppress(Empty):
                future = self._ended.get(timeout=_COUNT_SECONDS)
                if future.cancelled():
                    raise SchedulerLost
                return future

    def _count(self) -> None:
        before, slots, left = self._counted, self._slots(), len(self._under_way)
        self._counted, self._count_due = slots, time.monotonic() + _COUNT_SECONDS
        if slots == before:
            return
        if not slots:
            if before:
                self._on_pause()
            news = "All workers have left; the report has the runs so far. " if before else ""
            self._watcher.log(f"{news}Waiting for a worker to join the scheduler.")
        elif left:
            pace = (
                f": about {duration(self._seconds * -(-left // slots))} at the pace of the first"
                " steps, and longer if networks grow"
            )
            self._watcher.log(
                f"{left:,} runs to do, {slots:,} at a time{pace if self._seconds else ''}."
            )
