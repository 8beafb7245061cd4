"""When a checkpoint is due, and writing it while the run goes on."""

import time
from collections.abc import Callable
from concurrent.futures import Future
from contextlib import suppress

from manyways.base.files import FileHeld
from manyways.base.thread_pool import ThreadPool

_SECONDS = 2.0  # between two checkpoints, at least
_SHARE = 0.03  # of the time that they take, at most
_TRIES = 60  # of a second each, at a checkpoint that may be the last
# It runs at once, and returns the writing, which must need nothing that changes.
Prepare = Callable[[], Callable[[], None]]


class Background:
    """Writes one thing at a time. What fails is raised by this call or the next."""

    def __init__(self) -> None:
        self._pool, self._writing = ThreadPool(1, "manyways-checkpoint"), Future[None]()
        self._writing.set_result(None)
        self._began, self._cost = time.monotonic(), 0.0

    @property
    def due(self) -> bool:
        return time.monotonic() > self._began + max(_SECONDS, self._cost / _SHARE)

    def offer(self, prepare: Prepare, wait: bool) -> None:
        """It is skipped if another program holds the file, which then stays as it was."""
        with suppress(FileHeld):
            self._start(prepare)
            if wait:
                self._writing.result()

    def insist(self, prepare: Prepare, log: Callable[[str], None]) -> None:
        """Write it now, or else as soon as the file is free."""
        for left in reversed(range(_TRIES)):
            try:
                self._start(prepare)
                return self._writing.result()
            except FileHeld as error:
                if not left:
                    raise
                if left == _TRIES - 1:
                    log(f"Waiting to write {error.filename}: {error.strerror}.")

    def close(self) -> None:
        self._pool.shutdown()

    def _start(self, prepare: Prepare) -> None:
        def write() -> None:
            began = time.thread_time()
            writing()
            self._cost += time.thread_time() - began

        self._began = time.monotonic()
        with suppress(FileHeld):
            self._writing.result()
        writing = prepare()
        self._cost = time.monotonic() - self._began
        self._writing = self._pool.submit(write)
