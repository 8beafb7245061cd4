"""When a checkpoint is due, and writing it while the run goes on."""

import time
from collections.abc import Callable
from concurrent.futures import Future

from manyways.base.thread_pool import ThreadPool

_SECONDS = 2.0  # between two checkpoints, at least
_SHARE = 0.03  # of the time that they take, at most


class Background:
    """Writes one thing at a time. What fails is raised by the next `start` or `wait`."""

    def __init__(self) -> None:
        self._pool, self._writing = ThreadPool(1, "manyways-checkpoint"), Future[None]()
        self._writing.set_result(None)
        self._began, self._cost = time.monotonic(), 0.0

    @property
    def due(self) -> bool:
        return time.monotonic() > self._began + max(_SECONDS, self._cost / _SHARE)

    def start(self, prepare: Callable[[], Callable[[], None]]) -> None:
        """`prepare` runs now, and returns the writing, which must need nothing that changes."""

        def write() -> None:
            began = time.thread_time()
            writing()
            self._cost += time.thread_time() - began

        self._began = time.monotonic()
        self.wait()
        writing = prepare()
        self._cost = time.monotonic() - self._began
        self._writing = self._pool.submit(write)

    def wait(self) -> None:
        self._writing.result()

    def close(self) -> None:
        self._pool.shutdown()
