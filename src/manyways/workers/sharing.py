"""Call a Python function on many jobs with all cores or a cluster, with the results of one core."""

import math
import sys
import time
from collections.abc import Callable, Sequence
from functools import lru_cache, partial
from typing import Any

import numpy as np

from manyways.base.errors import InputError
from manyways.workers.cluster import Cluster
from manyways.workers.executor import Executor, Failure, SchedulerLost, Unsent
from manyways.workers.packages import loaded_packages
from manyways.workers.pickling import Sender, code_of, referred, referring, restored
from manyways.workers.processes import SPARES, Processes

Function = Callable[[Any], Any]

_PATIENCE = 0.1  # seconds of work before processes are worth starting
_TURN = 0.001  # seconds of work here between two looks at the workers
_TRIAL = 0.01  # seconds of work that a trial repeats
_TRIAL_SHARE = 0.005  # of the work, that is repeated by trials
_SENDING = 30e-6  # seconds that this process spends to send a job and read its result
_COUNT_SECONDS = 2.0


class Workers:
    """`map` works in this process, and gives the others what is worth sending once they are ready.

    Before each call they get whatever has changed of the function's code and data. Now and then
    one repeats some jobs, as a trial. After a trial or a job that goes wrong, this process does all
    the rest.
    """

    def __init__(
        self, threads: int, log: Callable[[str], None], scheduler: str | None = None
    ) -> None:
        self._log, self._sender, self._is_local = log, Sender(), scheduler is None
        self._executor: Executor | None = None
        self._until_trial = _PATIENCE  # seconds of work
        if scheduler is not None:
            self._executor = Cluster(scheduler)
        elif threads > 1:
            self._executor = Processes(threads - 1, ahead=1)
            self._until_trial = _TRIAL if SPARES else _PATIENCE
        self._least = 0.0005 if self._is_local else 0.02  # seconds of work that repay a round trip
        self._function: Any = None
        self._watched: set[str] = set()  # the packages that workers have imported
        self._pace = self._packing = 0.0  # seconds for a job, and to look for changes
        self._trials, self._trusted = 0, False
        self._slots, self._count_due = 0, 0.0
        self._round = 0

    def map(self, function: Function, jobs: Sequence[Any]) -> list[Any]:
        """The result of each job, which must follow from the job and what the function reaches."""
        if function != self._function:
            self._function, self._pace, self._trusted = function, 0.0, False
            self._until_trial = min(self._until_trial, _PATIENCE)
        self._jobs, self._results, self._trouble = jobs, list[Any](), ""
        self._take_back()
        try:
            while self._executor and len(self._results) < len(jobs):
                self._advance(self._executor)
        except SchedulerLost:
            self._stay_alone("the Dask scheduler is lost")
        results = self._results + list(map(function, jobs[len(self._results) :]))
        if self._trouble:  # only now, since the function's own error would need no explaining
            self._log(f"Using one core: {self._trouble}.")
        return results

    def close(self) -> None:
        if self._executor:
            self._executor.close()
        self._executor = None

    def _take_back(self) -> None:
        """Begin a round, in which no worker has a job yet and older answers do not count."""
        self._round, self._code, self._kept = self._round + 1, b"", len(self._jobs)
        self._out: dict[range, int] = {}  # parts under way, and how often each has died
        self._done: dict[int, list[Any]] = {}  # results of parts, by their first job

    def _advance(self, executor: Executor) -> None:
        """This process works from the first job on, and the workers from the last one back."""
        at = len(self._results)
        for first in sorted(self._done):
            if first <= at < first + len(self._done[first]):
                self._results += self._done.pop(first)[at - first :]
                return
        if time.monotonic() > self._count_due:
            self._count(executor)
        tries = self._until_trial <= 0 and not self._trials and self._slots > 0
        if self._trusted and self._slots and not (tries and at < self._kept):
            self._hand_out(executor)
        # A quick job is done sooner here than a worker's whole part is.
        is_awaited = any(at in part for part in self._out) and self._slots > 0
        waits = is_awaited and (self._pace > 2 * _TURN or not self._is_local)
        if not waits and self._executor:
            self._play(executor, tries and not is_awaited)
        if self._executor and (self._out or self._trials):
            for (receive, *about), outcome in executor.finished(_COUNT_SECONDS if waits else 0):
                receive(outcome, *about)

    def _count(self, executor: Executor) -> None:
        before, self._slots = self._slots if self._count_due else None, executor.slots()
        self._count_due = time.monotonic() + _COUNT_SECONDS
        if not self._is_local and self._slots != before:
            self._log(f"Workers on the cluster: {self._slots or 'none, so this process plays'}.")

    def _play(self, executor: Executor, tries: bool) -> None:
        at, busy = len(self._results), self._out or self._trusted
        size = math.ceil((_TURN if busy and not tries else _TRIAL) / (self._pace or math.inf))
        end = self._kept if at < self._kept else len(self._jobs)
        jobs = self._jobs[at : min(at + max(size, 1), end)]
        packed = self._packed(jobs) if tries else None
        results, seconds = _timed(self._function, jobs)
        self._results += results
        self._note(len(jobs), seconds)
        if packed:
            # At first one for each process, so that none loads its code while the others wait.
            self._trials = 1 if self._trusted else self._slots
            # A trial plays its jobs twice at most.
            self._until_trial = 2 * max(seconds, self._least) / _TRIAL_SHARE
            key = self._judge, exact_text(results)
            for _ in range(self._trials):
                executor.submit(key, partial(_trial, packed), self._code)

    def _note(self, count: int, seconds: float) -> None:
        weight = min(seconds / _TRIAL, 1) if self._pace else 1
        self._pace += weight * (max(seconds / count, 1e-9) - self._pace)
        self._until_trial -= max(seconds - count * _SENDING, 0)

    def _hand_out(self, executor: Executor) -> None:
        """In ever smaller parts, so that all end together. Each worker has its next one waiting."""
        while self._executor and len(self._out) < self._slots * (2 if self._is_local else 8):
            left, hands = self._kept - len(self._results), self._slots + self._is_local
            size = max(left // (2 * hands), math.ceil(self._least / self._pace))
            if self._is_local:  # keep here as much as each worker has
                is_due = (left - size) * self._slots >= sum(map(len, self._out)) + size / 2
            else:
                is_due = left > 0
            gain = left * (self._pace - _SENDING) - 3 * (self._least + self._packing)
            if not is_due or (self._kept == len(self._jobs) and gain < 0):
                return
            part = range(self._kept - min(size, left), self._kept)
            self._kept, self._out[part] = part.start, 0
            self._send(executor, part)

    def _send(self, executor: Executor, part: range) -> None:
        if packed := self._packed(self._jobs[part.start : part.stop]):
            executor.submit((self._take, self._round, part), partial(_work, packed), self._code)

    def _packed(self, jobs: Sequence[Any]) -> bytes | None:
        """The jobs, with `_code` made ready for them."""
        known = len(self._sender.known)
        try:
            packed, began = referring(jobs, self._sender.known), time.thread_time()
            if not self._code or len(self._sender.known) > known:
                self._code = self._sender.portable(self._function, self._watched)
                self._packing = time.thread_time() - began if self._trusted else 0
        except Exception as error:
            return self._stay_alone(f"the domain's function or a task cannot be sent ({error})")
        return packed

    def _take(self, outcome: Any, asked_in: int, part: range) -> None:
        if asked_in != self._round or not self._executor:
            return
        if isinstance(outcome, Failure) and outcome.blame == "death":
            if self._out[part]:
                self.close()
                raise InputError(
                    "a worker process died in the domain's function; with --threads 1 it runs in"
                    " this one"
                )
            self._out[part] = 1
            return self._send(self._executor, part)
        del self._out[part]
        if results := self._opened(outcome):
            self._done[part.start] = results
            self._note(len(part), outcome[1])

    def _judge(self, outcome: Any, expected: str) -> None:
        self._trials -= 1
        if not self._executor:
            return
        if not (results := self._opened(outcome)):
            self._until_trial = 0
        elif exact_text(results) == expected:
            self._trusted |= not self._trials or not self._is_local
        else:
            self._stay_alone(
                "the domain's function gives other results in other processes"
                + (", so the last steps may not repeat" if self._trusted else "")
                + ". If it uses random numbers, draw them from the seed"
            )

    def _opened(self, outcome: Any) -> list[Any] | None:
        """A worker's results, unless it failed or had an old constant of a package."""
        if isinstance(outcome, Failure):
            failed = f"fails in other processes ({outcome.cause})"
            is_told = outcome.blame == "sending"
            return self._stay_alone(f"the domain's function {outcome.cause if is_told else failed}")
        results, _, packages = outcome
        news, self._watched = packages - self._watched, self._watched | packages
        if news and self._sender.refresh(news):
            self._take_back()
            return None
        return referred(results, self._sender.known)

    def _stay_alone(self, reason: str) -> Any:
        self._trouble = reason
        self.close()


def exact_text(value: Any) -> str:
    """For comparing results, whose arrays have no one truth value and may hold NaN."""
    with np.printoptions(threshold=sys.maxsize, floatmode="unique"):
        return repr(value)


def _timed(function: Function, jobs: Sequence[Any]) -> tuple[list[Any], float]:
    began = time.perf_counter()
    return list(map(function, jobs)), time.perf_counter() - began


# The rest runs in a worker.

_function_in = lru_cache(1)(restored)


def _work(jobs: bytes, code: bytes) -> tuple[bytes, float, frozenset[str]]:
    results, seconds = _timed(_function_in(code), referred(jobs))
    return referring(results), seconds, frozenset(loaded_packages())


def _trial(jobs: bytes, code: bytes) -> tuple[bytes, float, frozenset[str]]:
    """Also whether a job leaves the same behind when it is repeated, as a counter would not."""
    outcome, function = _work(jobs, code), _function_in(code)
    before = code_of(function)
    function(referred(jobs)[-1])
    if code_of(function) != before:
        raise Unsent("changes a global or an attribute from one episode to the next")
    return outcome
