"""A pool of Python threads that outlasts a system's limit on threads."""

from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from functools import partial
from typing import Any


class ThreadPool(ThreadPoolExecutor):
    """When the system refuses a thread, `submit` does the work before it returns."""

    def submit(self, function: Callable[..., Any], /, *arguments: Any, **named: Any) -> Future:
        work, future = [partial(function, *arguments, **named)], Future[Any]()

        def run() -> None:
            try:
                call = work.pop()
            except IndexError:  # a refused job stays queued, so two threads may come for it
                return
            if future.set_running_or_notify_cancel():
                try:
                    future.set_result(call())
                except BaseException as error:
                    future.set_exception(error)
                    raise

        try:
            super().submit(run)
        except RuntimeError:
            run()
        return future
