"""Worker processes on this machine."""

import gc
import multiprocessing
import os
import pickle
import signal
import sys
import threading
from collections import deque
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from functools import partial
from importlib import import_module
from itertools import count
from multiprocessing.connection import wait
from queue import SimpleQueue
from typing import Any

from loky.backend.process import LokyProcess
from loky.backend.spawn import get_preparation_data

from manyways.workers.executor import Call, Executor, Failure, attempt

SPARES: list["_Worker"] = []
_SPARE_SECONDS = 20
_STARTING = threading.Lock()


def start_a_spare(*modules: str) -> None:
    """A worker that imports these while this process does. It ends if no job soon needs it."""

    def dismiss() -> None:
        with suppress(IndexError):
            SPARES.pop().close()

    with suppress(OSError, RuntimeError):  # the system allows no more processes or threads
        timer = threading.Timer(_SPARE_SECONDS, dismiss)
        timer.daemon = True
        timer.start()
        SPARES.append(spare := _Worker(1))
        for name in modules:
            spare.tell(partial(import_module, name))


class Processes(Executor):
    """Up to `most` processes, each of which does `threads` jobs at once and holds `ahead` more.

    One that dies takes only its own jobs with it. One that meets an OSError, as from a GPU, gets no
    more. New ones take their places.
    """

    def __init__(self, most: int, threads: int = 1, ahead: int = 0) -> None:
        self._most, self._threads, self._room = most, threads, threads + ahead
        self._waiting: deque[tuple[Any, Call, tuple[bytes, ...]]] = deque()
        self._workers: list[_Worker] = []

    def slots(self) -> int:
        return self._most * self._threads

    def submit(self, key: Any, call: Call, *common: bytes) -> None:
        self._waiting.append((key, call, common))
        self._hand_out()

    def finished(self, timeout: float) -> list[tuple[Any, Any]]:
        self._hand_out()
        if not self._most and self._waiting:
            return [(self._waiting.popleft()[0], Failure("can get no other process", "sending"))]
        ready = wait([worker.pipe for worker in self._workers], timeout)
        ended = [job for each in self._workers if each.pipe in ready for job in each.receive()]
        for worker in [each for each in self._workers if not each.sound and not each.jobs]:
            self._workers.remove(worker)
            worker.close()
        return ended

    def close(self) -> None:
        while self._workers:
            self._workers.pop().close()

    def _hand_out(self) -> None:
        while self._waiting:
            if len(self._workers) < self._most and all(each.jobs for each in self._workers):
                try:
                    self._workers.append(self._new_worker())
                except OSError:  # the system allows no more
                    self._most = len(self._workers)
            free = [each for each in self._workers if each.sound and len(each.jobs) < self._room]
            if not free:
                return
            min(free, key=lambda each: len(each.jobs)).send(*self._waiting.popleft())

    def _new_worker(self) -> "_Worker":
        with suppress(IndexError):
            if self._threads == 1 and (spare := SPARES.pop()):
                spare.tell(partial(_follow, sys.path, os.getcwd(), dict(os.environ)))
                return spare
        return _Worker(self._threads)


class _Worker:
    """A new interpreter, which does not rerun `__main__`, ignores Ctrl-C and ends with this one."""

    def __init__(self, threads: int) -> None:
        self.jobs: dict[int, Any] = {}  # their keys, by number
        self.sound, self._numbers = True, count()
        self._common: tuple[bytes, ...] = ()
        self.pipe, theirs = multiprocessing.Pipe()
        self._process = LokyProcess(target=_serve, args=(theirs, threads), daemon=True)
        with theirs, _starting():
            self._process.start()

    def send(self, key: Any, call: Call, common: tuple[bytes, ...]) -> None:
        self.jobs[number := next(self._numbers)] = key
        news, self._common = None if common == self._common else common, common
        self.tell(call, number, news)

    def tell(self, call: Call, number: int | None = None, news: Any = None) -> None:
        """A call with no number gets no answer."""
        with suppress(OSError):  # it has died, which `receive` will tell
            self.pipe.send_bytes(pickle.dumps((number, pickle.dumps(call), news)))

    def receive(self) -> list[tuple[Any, Any]]:
        try:
            number, outcome = self.pipe.recv()
        except (EOFError, OSError):
            lost, self.jobs, self.sound = self.jobs.values(), {}, False
            return [(key, Failure("its worker process died", "death")) for key in lost]
        self.sound &= not (isinstance(outcome, Failure) and outcome.blame == "device")
        return [(self.jobs.pop(number), outcome)]

    def close(self) -> None:
        with suppress(OSError):
            os.kill(self._process.pid, getattr(signal, "SIGKILL", signal.SIGTERM))
        self.pipe.close()
        self._process.join()


@contextmanager
def _starting() -> Iterator[None]:
    with _STARTING, ExitStack() as undo:
        # A worker of a Pool or of Dask may have no children, lest they be orphaned. Ours cannot be.
        parent = multiprocessing.current_process()
        undo.callback(setattr, parent, "daemon", parent.daemon)
        parent.daemon = False
        if sys.platform != "win32":  # it inherits the mask, and is deaf to Ctrl-C as it loads
            get_preparation_data("", False)  # starts the trackers, which would clear the mask
            mask = signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGINT])
            undo.callback(signal.pthread_sigmask, signal.SIG_SETMASK, mask)
        yield


def _serve(pipe: Any, threads: int) -> None:
    jobs: SimpleQueue[tuple[int | None, bytes, Any]] = SimpleQueue()
    sending = threading.Lock()

    def listen() -> None:
        common = ()
        with suppress(EOFError, OSError):
            while True:
                number, call, news = pipe.recv()
                jobs.put((number, call, common := common if news is None else news))
        os._exit(1)

    def work() -> None:
        try:
            while True:
                number, call, common = jobs.get()
                outcome = attempt(_call, call, common)
                for stream in filter(None, (sys.stdout, sys.stderr)):
                    stream.flush()
                if number is not None:
                    with sending:
                        pipe.send((number, outcome))
        finally:
            os._exit(1)

    signal.signal(signal.SIGINT, signal.SIG_IGN)
    gc.set_threshold(50_000)  # Numba's many objects make each full collection slow
    for target in [listen, *[work] * (threads - 1)]:
        threading.Thread(target=target, daemon=True).start()
    work()


def _follow(path: list[str], folder: str, environment: dict[str, str]) -> None:
    sys.path[:] = path
    os.chdir(folder)
    os.environ.update(environment)


def _call(call: bytes, common: tuple[bytes, ...]) -> Any:
    return pickle.loads(call)(*common)
