"""Worker processes for jobs in Python."""

import os
import signal
import sys
import threading
from collections.abc import Callable
from concurrent.futures import Executor, Future, ThreadPoolExecutor
from contextlib import suppress
from multiprocessing import Pipe, resource_tracker
from typing import Any

from loky import BrokenProcessPool, ProcessPoolExecutor

# Loky would take the memory of compiling for a leak, warn of it, and restart the warm worker.
_NO_RESTARTS = {"LOKY_MAX_MEMORY_LEAK_SIZE": "1e18"}


class Pool(Executor):
    """New interpreters, which do not rerun `__main__`, ignore Ctrl-C and end with this process."""

    def __init__(self, count: int, prepare: Callable[[], None] | None = None) -> None:
        lifeline, self._held = Pipe(duplex=False)  # it closes when this process ends
        self._pool = ProcessPoolExecutor(
            count, initializer=_serve, initargs=(lifeline, prepare), env=_NO_RESTARTS
        )
        with ThreadPoolExecutor(1, initializer=_hold_interrupts) as starter:
            starter.submit(self._pool.submit, int).result()

    def submit(self, function: Callable[..., Any], /, *args: Any, **kwargs: Any) -> Future:
        return self._pool.submit(function, *args, **kwargs)

    def shutdown(self, wait: bool = True, *, cancel_futures: bool = True) -> None:
        self._pool.shutdown(kill_workers=True)


class Processes(Executor):
    """A pool of one-process pools, so that one that dies takes only its own job with it."""

    def __init__(self, count: int) -> None:
        self._threads, self._own = ThreadPoolExecutor(count), threading.local()
        self._pools: list[Pool] = []

    def submit(self, function: Callable[..., Any], /, *args: Any, **kwargs: Any) -> Future:
        return self._threads.submit(self._call, function, *args, **kwargs)

    def shutdown(self, wait: bool = True, *, cancel_futures: bool = True) -> None:
        self._threads.shutdown(wait=False, cancel_futures=True)
        for pool in self._pools:
            pool.shutdown()
        self._threads.shutdown(wait)

    def _call(self, function: Callable[..., Any], *args: Any, **kwargs: Any) -> Any:
        if not getattr(self._own, "pool", None):
            self._own.pool = Pool(1)
            self._pools.append(self._own.pool)
        try:
            return self._own.pool.submit(function, *args, **kwargs).result()
        except BrokenProcessPool:
            self._own.pool = None
            raise


def _hold_interrupts() -> None:
    """Block Ctrl-C in this thread, so that a worker that it starts is deaf to it while loading."""
    if sys.platform != "win32":
        resource_tracker.ensure_running()  # its start would unblock the signal
        signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGINT])


def _serve(lifeline: Any, prepare: Callable[[], None] | None) -> None:
    """Leave Ctrl-C to the parent, and do not outlive it."""

    def follow() -> None:
        with suppress(EOFError, OSError):
            lifeline.recv_bytes()
        os._exit(1)

    signal.signal(signal.SIGINT, signal.SIG_IGN)
    threading.Thread(target=follow, daemon=True).start()
    if prepare:
        prepare()
