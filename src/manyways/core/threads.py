"""Share a list of jobs between threads that each run the same kernel."""

import os
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import cache
from typing import Any

import numpy as np
from numba import types
from numba.extending import intrinsic

from manyways.core.arrays import whole
from manyways.core.lanes import WIDTH

MAX_THREADS = 1024


def all_cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def thread_count(threads: int | None) -> int:
    return all_cores() if threads is None else whole(threads, "threads", 1, MAX_THREADS)


def share(work: Callable[[np.ndarray], None], jobs: int, threads: int | None) -> None:
    """Call `work(counter)` on each thread; it draws job numbers with `take(counter)`."""
    counter = np.zeros(1, np.int64)
    helpers = min(thread_count(threads), jobs // WIDTH) - 1
    running = [_pool(os.getpid()).submit(work, counter) for _ in range(helpers)]
    work(counter)
    for helper in running:
        if not helper.cancel():
            helper.result()


@cache
def _pool(process: int) -> ThreadPoolExecutor:
    """One pool a process, because threads do not survive a fork."""
    return ThreadPoolExecutor(MAX_THREADS, "manyways")


@intrinsic
def take(_: Any, counter: Any) -> Any:
    """The next job number, which no other thread gets."""

    def emit(context: Any, builder: Any, signature: Any, values: Sequence[Any]) -> Any:
        pointer = context.make_array(counter)(context, builder, values[0]).data
        return builder.atomic_rmw("add", pointer, context.get_constant(types.int64, 1), "monotonic")

    return types.int64(counter), emit
