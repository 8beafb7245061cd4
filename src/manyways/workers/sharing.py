"""Call a Python function on many jobs with all cores, where that is faster than with one."""

import math
import pickle
import time
import traceback
from collections.abc import Callable, Sequence
from functools import cache, partial
from typing import Any

from manyways.base.errors import InputError

_PATIENCE = 0.25  # seconds of work before processes are worth starting
_WORTH_SENDING = 0.002  # seconds of work that repay a round trip to one
_SENDING = 30e-6  # seconds that this process spends to send a job and read its result
_RECEIVED: list[bytes] = []  # in a worker: the pickled function


class Workers:
    """`map` works in this process until others have started, and whenever the work is slight."""

    def __init__(
        self, threads: int, log: Callable[[str], None], scheduler: str | None = None
    ) -> None:
        self._count, self._log, self._scheduler = threads, log, scheduler
        self._function: Any = None
        self._pool: Any = None
        self._trial: Any = None  # a first job, its result here, and its futures in the pool

    def map(self, function: Callable[[Any], Any], jobs: Sequence[Any]) -> list[Any]:
        """The result of each job, which must follow from the job alone."""
        if function is not self._function:
            self.close()
            self._function, self._spent, self._pace = function, 0.0, 0.0
        results: list[Any] = []
        while len(results) < len(jobs):
            rest = jobs[len(results) :]
            gain = len(rest) * (self._pace - _SENDING)
            if self._ready() and len(rest) > 1 and gain > 3 * _WORTH_SENDING:
                return results + self._share(rest)
            some = rest[: math.ceil(0.05 / self._pace) if self._pace else 1]
            done, seconds = _timed(function, some)
            results, self._pace = results + done, max(seconds / len(some), 1e-9)
            self._spent += max(seconds - len(some) * _SENDING, 0)
            if self._count > 1 and not self._pool and self._spent > _PATIENCE:
                self._start(some[-1], done[-1])
        return results

    def close(self) -> None:
        if self._pool:
            self._pool.shutdown()
        self._pool = self._trial = None

    def _start(self, job: Any, result: Any) -> None:
        from manyways.workers.pickling import portable
        from manyways.workers.processes import Pool  # loky is slow to import

        try:
            code = portable(self._function)
        except Exception as error:
            self._stay_alone(f"cannot be sent to other processes ({error})")
        else:
            self._pool = Pool(self._count, partial(_receive, code))
            # One for each process, so that none loads its code while the others wait.
            self._trial = job, result, [self._pool.submit(_call, [job]) for _ in range(self._count)]

    def _ready(self) -> bool:
        """Whether the processes have started, and given what this one gave for a first job."""
        if self._trial and all(future.done() for future in self._trial[2]):
            (job, result, (trial, *_)), self._trial = self._trial, None
            if isinstance(failure := trial.exception() or trial.result(), Exception):
                self._stay_alone(f"fails in other processes ({str(failure).splitlines()[-1]})")
            elif repr(trial.result()[0][0]) == repr(result):
                pass
            elif repr(self._function(job)) == repr(result):
                self._stay_alone("gives other results in other processes")
            else:
                self._log(
                    "The domain's function gave two results for one seed, so this run will not"
                    " repeat. Draw its random numbers from the seed."
                )
        return bool(self._pool) and not self._trial

    def _stay_alone(self, reason: str) -> None:
        self._log(f"Using one core: the domain's function {reason}.")
        self.close()
        self._count = 1

    def _share(self, jobs: Sequence[Any]) -> list[Any]:
        """In ever smaller parts, so that all the processes end together."""
        from loky import BrokenProcessPool

        parts, first, least = [], 0, math.ceil(_WORTH_SENDING / self._pace)
        while first < len(jobs):
            parts.append(jobs[first : first + max((len(jobs) - first) // (2 * self._count), least)])
            first += len(parts[-1])
        results: list[Any] = []
        spent = 0.0
        for part, future in zip(parts, [self._pool.submit(_call, p) for p in parts], strict=True):
            if isinstance(error := future.exception() or future.result(), BrokenProcessPool):
                self.close()
                raise InputError(
                    "a worker process died in the domain's function; with --threads 1 it runs in"
                    " this one"
                ) from None
            if isinstance(error, Exception):
                self.close()
                # Failing here too gives the error itself, which a debugger can enter.
                _timed(self._function, part)
                raise error
            done, seconds = future.result()
            results, spent = results + done, spent + seconds
        self._pace = max(spent / len(jobs), 1e-9)
        return results


def _receive(code: bytes) -> None:
    _RECEIVED.append(code)


@cache
def _received() -> Callable[[Any], Any]:
    return pickle.loads(_RECEIVED[0])


def _call(jobs: Sequence[Any]) -> tuple[list[Any], float] | RuntimeError:
    try:
        return _timed(_received(), jobs)
    except Exception:  # as text, since an error of the user's own class may not unpickle
        return RuntimeError(f"in a worker process:\n{traceback.format_exc()}")


def _timed(function: Callable[[Any], Any], jobs: Sequence[Any]) -> tuple[list[Any], float]:
    began = time.perf_counter()
    return list(map(function, jobs)), time.perf_counter() - began
