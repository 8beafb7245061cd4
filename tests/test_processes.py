"""Worker processes, each of which may do many jobs at once, as for a study on a GPU."""

import multiprocessing
import os
import time
from contextlib import closing
from functools import partial
from operator import call

from loky.backend.process import LokyProcess

from manyways.workers.executor import Failure
from manyways.workers.pickling import portable, restored
from manyways.workers.processes import Processes


def outcomes(executor, jobs):
    with closing(executor):
        for number, job in enumerate(jobs):
            executor.submit(number, partial(call, Later(job)))
        found = {}
        while len(found) < len(jobs):
            ended = executor.finished(120)
            assert ended
            found.update(ended)
    return [found[number] for number in range(len(jobs))]


class Later:
    """It arrives as the job, with its code."""

    def __init__(self, job):
        self.code = portable(job)

    def __reduce__(self):
        return restored, (self.code,)


def test_jobs_spread_evenly_and_an_error_fails_only_its_own(tmp_path):
    def meet(number):
        """It ends only when six are under way at once."""
        (tmp_path / str(number)).touch()
        deadline = time.monotonic() + 120
        while len(list(tmp_path.iterdir())) < 6:
            assert time.monotonic() < deadline
            time.sleep(0.01)

        class Odd(Exception):
            def __init__(self, one, other):  # so that it cannot be unpickled
                super().__init__(one + other)

        if number == 5:
            raise Odd("mine", " alone")
        return os.getpid()

    *processes, failure = outcomes(Processes(2, 3), [partial(meet, n) for n in range(6)])
    assert sorted(map(processes.count, set(processes))) == [2, 3]
    assert failure == Failure("Odd: mine alone", "job")


def test_a_process_that_dies_or_meets_a_fault_is_replaced():
    def fault():
        raise OSError(os.getpid())

    jobs = [os.getpid, fault, os.getpid, partial(os._exit, 1), os.getpid]
    first, faulty, second, dead, third = outcomes(Processes(1), jobs)
    assert faulty == Failure(f"OSError: {first}", "device")
    assert dead.blame == "death"
    assert len({first, second, third}) == 3


def test_a_worker_of_a_pool_may_have_workers(monkeypatch):
    monkeypatch.setattr(multiprocessing.current_process(), "daemon", True)
    assert outcomes(Processes(1), [os.getppid]) == [os.getpid()]
    assert multiprocessing.current_process().daemon


def test_a_refused_process_gives_its_jobs_back(monkeypatch):
    def refuse(_):
        raise BlockingIOError

    monkeypatch.setattr(LokyProcess, "start", refuse)
    assert [each.blame for each in outcomes(Processes(2), [os.getpid] * 2)] == ["sending"] * 2
