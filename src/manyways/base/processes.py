"""Worker processes for jobs in Python, where one that dies takes only its own job with it."""

import os
import signal
import sys
import threading
from collections.abc import Callable
from concurrent.futures import Executor, Future, ThreadPoolExecutor
from contextlib import suppress
from multiprocessing import Pipe, resource_tracker
from typing import Any

import cloudpickle
from loky import BrokenProcessPool, ProcessPoolExecutor

_BY_VALUE = threading.Lock()


class Processes(Executor):
    """A pool of one-process pools. Workers are new interpreters; they do not rerun `__main__`."""

    def __init__(self, count: int) -> None:
        self._threads, self._own = ThreadPoolExecutor(count), threading.local()
        self._pools: list[Any] = []
        self._lifeline, self._held = Pipe(duplex=False)  # it closes when this process ends

    def submit(self, function: Callable[..., Any], /, *args: Any, **kwargs: Any) -> Future:
        return self._threads.submit(self._call, function, *args, **kwargs)

    def shutdown(self, wait: bool = True, *, cancel_futures: bool = True) -> None:
        self._threads.shutdown(wait=False, cancel_futures=True)
        for pool in self._pools:
            pool.shutdown(kill_workers=True)
        self._threads.shutdown(wait)

    def _call(self, function: Callable[..., Any], *args: Any, **kwargs: Any) -> Any:
        if not getattr(self._own, "pool", None):
            self._own.pool = ProcessPoolExecutor(1, initializer=_serve, initargs=(self._lifeline,))
            self._pools.append(self._own.pool)
            _hold_interrupts()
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


def _serve(lifeline: Any) -> None:
    """Leave Ctrl-C to the parent, and do not outlive it."""

    def follow() -> None:
        with suppress(EOFError, OSError):
            lifeline.recv_bytes()
        os._exit(1)

    signal.signal(signal.SIGINT, signal.SIG_IGN)
    threading.Thread(target=follow, daemon=True).start()


def portable(value: Any, module_name: str) -> bytes:
    """A pickle that carries the code of a user's module, for a worker that lacks its file."""
    module = sys.modules.get(module_name)
    if module is None or module_name.partition(".")[0] == "manyways":
        return cloudpickle.dumps(value)
    with _BY_VALUE:
        cloudpickle.register_pickle_by_value(module)
        try:
            return cloudpickle.dumps(value)
        finally:
            cloudpickle.unregister_pickle_by_value(module)
