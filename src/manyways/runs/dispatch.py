"""Send a study's missing runs to its workers, and store each as it comes back."""

import shutil
import time
from collections import deque
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any

from manyways.base.wording import duration
from manyways.runs.loop import Watcher
from manyways.runs.study import Missing
from manyways.runs.worker import Job, first_step, perform, pilot
from manyways.workers.executor import Executor, Failure, Here, attempt
from manyways.workers.pickling import holds_own_code

_COUNT_SECONDS = 2.0


class Dispatch:
    """`on_pause` is called when the last worker leaves."""

    def __init__(
        self, executor: Executor, watcher: Watcher, on_pause: Callable[[], object]
    ) -> None:
        self._executor, self._watcher, self._on_pause = executor, watcher, on_pause
        self._ended: deque[tuple[Any, Any]] = deque()
        self._under_way: dict[int, Missing] = {}
        self._seconds = 0.0  # that a run should take
        self._counted: int | None = None
        self._count_due = 0.0

    def complete(self, missing: list[Missing], paced: bool) -> int:
        """Returns how many runs failed. Each leaves a note in place of its record.

        `paced` says whether one run alone tells how long each will take among the others.
        """
        self._submit(None, pilot, missing[0].job)
        _, trial = self._next()
        self._seconds = trial[1] if paced and not isinstance(trial, Failure) else 0.0
        self._under_way = dict(enumerate(missing))
        self._submit_all()
        if doubt := _doubt(missing[0].job, trial):
            self._stay_alone(doubt)
            for run in missing:
                _forget(run)

        failed = 0
        self._watcher.progress(0, len(missing), {})
        while self._under_way:
            number, outcome = self._next()
            blame = outcome.blame if isinstance(outcome, Failure) else None
            if blame == "sending":
                self._stay_alone(outcome.cause)
                continue
            run = self._under_way.pop(number)
            if blame:
                failed += 1
                run.fail(outcome.cause, self._watcher.log)
            else:
                record, finds, fingerprint = outcome
                run.store(record, finds, fingerprint, self._watcher.log)
            # A checkpoint outlasts a fault of the machine, but not of code that will be mended.
            if blame in (None, "job"):
                _forget(run)
            done = len(missing) - len(self._under_way)
            self._watcher.progress(done, len(missing), {"failed": failed} if failed else {})
        return failed

    def _submit(self, key: int | None, task: Callable[[Job], Any], job: Job) -> None:
        call = partial(_with_code, task, replace(job, plan=b""))
        self._executor.submit(key, call, job.plan)

    def _submit_all(self) -> None:
        for number, run in self._under_way.items():
            self._submit(number, perform, run.job)
        self._counted = None
        self._count()

    def _stay_alone(self, reason: str) -> None:
        self._watcher.log(f"Using one core: the experiment {reason}.")
        self._executor.close()
        self._executor = Here()
        self._ended.clear()
        self._submit_all()

    def _next(self) -> tuple[Any, Any]:
        """Wait for a job to end, with an eye on the workers."""
        while not self._ended:
            if time.monotonic() >= self._count_due:
                self._count()
            self._ended += self._executor.finished(_COUNT_SECONDS)
        return self._ended.popleft()

    def _count(self) -> None:
        before, slots, left = self._counted, self._executor.slots(), len(self._under_way)
        self._counted, self._count_due = slots, time.monotonic() + _COUNT_SECONDS
        if slots == before:
            return
        if not slots:
            if before:
                self._on_pause()
            news = "All workers have left; the report has the runs so far. " if before else ""
            self._watcher.log(f"{news}Waiting for a worker to join the scheduler.")
        elif left:
            pace = (
                f": about {duration(self._seconds * -(-left // slots))} at the pace of the first"
                " steps, and longer if networks grow"
            )
            self._watcher.log(
                f"{left:,} runs to do, {slots:,} at a time{pace if self._seconds else ''}."
            )


def _doubt(job: Job, trial: Any) -> str | None:
    """Why workers cannot be trusted with a user's code, if its first step is another here."""
    failed = isinstance(trial, Failure)
    if not holds_own_code(job.plan) or (failed and trial.blame != "job"):
        return None
    if isinstance(here := attempt(first_step, job), Failure):
        return None
    if failed:
        return f"fails in other processes ({trial.cause})"
    if here != trial[0] and here == attempt(first_step, job):
        return "gives other results in other processes"
    return None


def _forget(run: Missing) -> None:
    if run.job.folder:
        shutil.rmtree(run.job.folder, ignore_errors=True)


def _with_code(task: Callable[[Job], Any], job: Job, plan: bytes) -> Any:
    return task(replace(job, plan=plan))
