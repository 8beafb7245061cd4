"""Processes that each do many jobs at once, as a study on a GPU has."""

import os
import time
from concurrent.futures import BrokenExecutor

import pytest

from manyways.workers.crowds import Crowds


@pytest.fixture
def crowds():
    executor = Crowds(2, 3)
    yield executor
    executor.shutdown()


def meeting(folder):
    """A job that ends only when six are under way at once. As a closure, it travels by value."""

    def meet(number, then=os.getpid):
        (folder / str(number)).touch()
        deadline = time.monotonic() + 120
        while len(list(folder.iterdir())) < 6:
            assert time.monotonic() < deadline
            time.sleep(0.01)
        return then()

    return meet


def test_jobs_spread_evenly_and_an_error_fails_only_its_own(crowds, tmp_path):
    def odd_error():
        class Odd(Exception):
            def __init__(self, one, other):  # so that it cannot be unpickled
                super().__init__(one + other)

        raise Odd("mine", " alone")

    futures = [crowds.submit(meeting(tmp_path), number) for number in range(5)]
    failing = crowds.submit(meeting(tmp_path), 5, odd_error)
    processes = [future.result(120) for future in futures]
    assert sorted(map(processes.count, set(processes))) == [2, 3]
    assert str(failing.exception(120)) == "Odd: mine alone"


def test_a_process_that_dies_or_meets_a_fault_is_replaced(tmp_path):
    def fault():
        raise OSError(os.getpid())

    crowds = Crowds(1, 1)
    try:
        jobs = [os.getpid, fault, os.getpid, lambda: os._exit(1), os.getpid]
        first, faulty, second, dead, third = [crowds.submit(job) for job in jobs]
        assert faulty.exception(120).args == (first.result(),)
        assert isinstance(dead.exception(120), BrokenExecutor)
        assert len({first.result(), second.result(), third.result(120)}) == 3
    finally:
        crowds.shutdown()
