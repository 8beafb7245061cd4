"""Share a list of jobs between threads that each run the same kernel."""

import os
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import cache
from typing import Any

import loky
import numpy as np
from numba import types
from numba.extending import intrinsic

from manyways.base.arrays import checked_int
from manyways.lanes.jit import inlined
from manyways.lanes.rows import WIDTH

MAX_THREADS = 1024
_SPAN, _ROWS = 1, 2  # places in a queue, whose first item counts the jobs taken


@cache
def all_cores() -> int:
    """Those that this process may use, within its affinity and a container's quota."""
    return loky.cpu_count()


def thread_count(threads: int | None) -> int:
    return all_cores() if threads is None else checked_int(threads, "threads", 1, MAX_THREADS)


def job_queue(rows: np.ndarray, span: int) -> np.ndarray:
    """For each of these rows in turn, the `span` job numbers from `row * span`."""
    return np.concatenate([[0, span], rows])


def share(
    work: Callable[[np.ndarray], None], rows: np.ndarray, span: int, threads: int | None
) -> None:
    """Call `work(queue)` on each thread; it draws the rows' job numbers with `take(queue)`."""
    queue = job_queue(rows, span)
    helpers = min(thread_count(threads), len(rows) * span // WIDTH) - 1
    running = [_pool(os.getpid()).submit(work, queue) for _ in range(helpers)]
    work(queue)
    for helper in running:
        if not helper.cancel():
            helper.result()


@cache
def _pool(process: int) -> ThreadPoolExecutor:
    """One pool a process, because threads do not survive a fork."""
    return ThreadPoolExecutor(MAX_THREADS, "manyways")


@inlined
def take(queue: np.ndarray) -> int:
    """The next job number, which no other thread gets; -1 when none is left."""
    taken, span = _advance(queue), queue[_SPAN]
    if taken >= (len(queue) - _ROWS) * span:
        return -1
    turn = np.int64(np.uint32(taken) // np.uint32(span))  # a GPU divides these much faster
    return taken + (queue[_ROWS + turn] - turn) * span


@intrinsic
def _advance(_: Any, queue: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, values: Sequence[Any]) -> Any:
        pointer = context.make_array(queue)(context, builder, values[0]).data
        return builder.atomic_rmw("add", pointer, context.get_constant(types.int64, 1), "monotonic")

    return types.int64(queue), emit
