"""Worker processes that each do many jobs at once, in threads: for jobs that mostly wait."""

import pickle
import threading
from collections.abc import Callable
from concurrent.futures import FIRST_COMPLETED, Executor, Future, ThreadPoolExecutor, wait
from functools import cache, partial
from itertools import count
from typing import Any

import cloudpickle

from manyways.workers.processes import Pool

_POLL_SECONDS = 0.2
_RUNNING: dict[Future, int] = {}  # in a worker: the number of each job
Job = Callable[[], Any]


class Crowds(Executor):
    """The jobs are spread evenly. A process that dies takes only those that it was doing.

    After an OSError, as from a device, a process gets no more jobs, and a new one takes its place.
    """

    def __init__(self, processes: int, threads: int) -> None:
        self._processes, self._threads = processes, threads
        self._changed, self._numbers = threading.Condition(), count()
        self._waiting: dict[int, Job] = {}
        self._futures: dict[int, Future] = {}  # of the jobs that wait or run
        self._pools: set[Pool] = set()
        self._closed = False
        for _ in range(processes):
            threading.Thread(target=self._tend, daemon=True).start()

    def submit(self, function: Callable[..., Any], /, *args: Any, **kwargs: Any) -> Future:
        with self._changed:
            self._waiting[number := next(self._numbers)] = partial(function, *args, **kwargs)
            self._futures[number] = future = Future[Any]()
            self._changed.notify_all()
        return future

    def shutdown(self, wait: bool = True, *, cancel_futures: bool = True) -> None:
        with self._changed:
            self._closed, pools, self._pools = True, self._pools, set()
            self._changed.notify_all()
        for pool in pools:
            pool.shutdown()

    def _tend(self) -> None:
        """See one process after another through its life."""
        while first := self._take(set(), block=True):
            running = set(first)
            try:
                self._feed(first, running)
            except Exception as error:
                for number in running:
                    self._futures.pop(number).set_exception(error)

    def _feed(self, jobs: dict[int, Job], running: set[int]) -> None:
        pool, sound = Pool(1), True
        with self._changed:
            self._pools.add(pool)
        try:
            while running and not self._closed:
                for number, error, result in pool.submit(_trade, jobs, self._threads).result():
                    running.remove(number)
                    sound &= not isinstance(error, OSError)
                    future = self._futures.pop(number)
                    future.set_exception(error) if error else future.set_result(result)
                jobs = self._take(running, block=not running) if sound else {}
                running.update(jobs)
        finally:
            with self._changed:
                ours = pool in self._pools
                self._pools.discard(pool)
            if ours:
                pool.shutdown()

    def _take(self, running: set[int], block: bool) -> dict[int, Job]:
        """Waiting jobs, up to this process's share of all that are unfinished."""
        with self._changed:
            self._changed.wait_for(lambda: self._waiting or self._closed or not block)
            share = min(self._threads, -(-len(self._futures) // self._processes))
            room = 0 if self._closed else max(share - len(running), 0)
            return {number: self._waiting.pop(number) for number in list(self._waiting)[:room]}


def _trade(jobs: dict[int, Job], threads: int) -> list[tuple[int, BaseException | None, Any]]:
    """In a worker: start these jobs, and return the number, error and result of any that end."""
    for number, job in jobs.items():
        _RUNNING[_threads(threads).submit(job)] = number
    ended, _ = wait(_RUNNING, _POLL_SECONDS, FIRST_COMPLETED)
    return [(_RUNNING.pop(future), *_outcome(future)) for future in ended]


def _outcome(future: Future) -> tuple[BaseException | None, Any]:
    if not (error := future.exception()):
        return None, future.result()
    try:  # one that cannot travel would fail the other jobs too
        return pickle.loads(cloudpickle.dumps(error)), None
    except Exception:
        return RuntimeError(f"{type(error).__name__}: {error}"), None


_threads = cache(ThreadPoolExecutor)
