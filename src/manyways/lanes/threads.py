"""How many threads a call may use, and a queue of jobs that they share."""

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from functools import cache

import loky
import numpy as np

from manyways.base.arrays import checked_int
from manyways.lanes.crew import count_up
from manyways.lanes.jit import inlined

MAX_THREADS = 1024
_TAKEN, _SPAN, _ROWS = range(3)  # places in a queue
_MOST = ContextVar("threads", default=0)


@cache
def all_cores() -> int:
    """Those that this process may use, within its affinity and a container's quota."""
    return loky.cpu_count()


def thread_count(threads: int | None = None) -> int:
    if threads is None:
        return _MOST.get() or all_cores()
    return min(checked_int(threads, "threads", 1, MAX_THREADS), _MOST.get() or MAX_THREADS)


def threads_for(shares: int, threads: int | None = None) -> int:
    """For work that is worth dividing into this many shares at most."""
    return max(min(thread_count(threads), shares), 1)


@contextmanager
def using_threads(threads: int | None) -> Iterator[None]:
    """Within this block, calls use this many threads in place of all the cores, and never more."""
    token = _MOST.set(thread_count(threads))
    try:
        yield
    finally:
        _MOST.reset(token)


def job_queue(rows: np.ndarray, span: int) -> np.ndarray:
    """For each of these rows in turn, the `span` job numbers from `row * span`."""
    return np.concatenate([[0, span], rows])


@inlined
def take(queue: np.ndarray) -> int:
    """The next job number, which no other thread gets; -1 when none is left."""
    taken, span = count_up(queue, _TAKEN, 1), queue[_SPAN]
    if taken >= (len(queue) - _ROWS) * span:
        return -1
    turn = np.int64(np.uint32(taken) // np.uint32(span))  # a GPU divides these much faster
    return taken + (queue[_ROWS + turn] - turn) * span
