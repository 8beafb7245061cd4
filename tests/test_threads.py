"""Large populations on several threads, and the helpers that stay awake."""

import os
import subprocess
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from unittest.mock import patch

import numpy as np
import pytest
from conftest import SMALL, differences
from reference import grown

import manyways as mw
from manyways import maze
from manyways.base.thread_pool import ThreadPool
from manyways.lanes import threads as kernel_threads
from manyways.lanes.rows import rows
from manyways.maze.simulator.trials import navigate_each
from manyways.search.speciation import speciate
from manyways.worlds.network_union import NetworkUnion

CASES = np.random.default_rng(0).random((40, 3))


def evolved(threads, recurrent):
    with mw.using_threads(threads):
        search = mw.Search(
            3, 1, 4, population=3000, add_neuron=0.3, recurrent=recurrent, novelty=0.3
        )
        for _ in range(12):
            outputs = search.ask()(CASES)
            search.tell(outputs.std(axis=(1, 2)).round(2), outputs[:, :2])
        networks = search.ask()
        arrays = networks.genes, networks.starts, networks.packed.programs, networks(CASES)
    return networks, [each.tobytes() for each in (*arrays, search.last_species())]


@pytest.mark.parametrize("recurrent", [False, True])
def test_a_large_search_has_the_same_bytes_on_any_number_of_threads(recurrent):
    networks, wanted = evolved(1, recurrent)
    with ThreadPoolExecutor(3) as pool:  # which also call at the same time
        assert [each for _, each in pool.map(evolved, (2, 3, 7), [recurrent] * 3)] == [wanted] * 3
    for index in range(0, 3000, 97):
        alone = networks[index].copy()
        assert np.array_equal([alone(case) for case in CASES], networks(CASES)[index])
    assert len({each.genes.tobytes() for each in networks}) > 2500  # no stream is used twice


@pytest.mark.parametrize(("old", "most"), [(0, 5), (3, 100), (40, 45), (70, 200), (9, 9)])
def test_species_are_those_of_a_plain_loop(old, most):
    search = mw.Search(4, 2, old, population=200, add_neuron=0.3, species=60)
    for _ in range(8):
        parents = search.ask()
        search.tell(np.random.default_rng(0).random(200))
    networks, members, leaders, wanted = search.ask(), np.arange(0, 200, 2), parents[:old], []
    for member in members:
        distances = [mw.compatibility_distance(networks[member], each) for each in leaders]
        near = [number for number, distance in enumerate(distances) if distance < 4.4]
        if not near and len(leaders) < most:
            near, leaders = [len(leaders)], [*leaders, networks[member]]
        wanted.append(near[0] if near else np.argmin(distances))
    assert len(leaders) >= min(most, old + 33)
    found = speciate(networks, members, parents, np.arange(old), most, 4.4, (1.0, 0.4))
    assert found.tolist() == wanted


def test_the_table_of_links_follows_the_links_in_use():
    split, rng = (
        mw.Mutation(weights=0, add_connection=0, delete_connection=0),
        np.random.default_rng(1),
    )
    networks = grown(40, 10, 2)
    for at in range(0, 40, 4):
        while networks[at].hidden < 300:
            networks[at] = split(networks[at], rng)
    packed = mw.Networks.of(networks).packed
    assert len(NetworkUnion.of(packed, rows).numbers) < 3 * sum(
        each.connections for each in networks
    )
    assert (
        len(NetworkUnion.of(packed, rows).buckets) < packed.nodes * packed.slots / 4
    )  # so links collide
    mazes = [maze.random_maze(rng, 3, 4, steps) for steps in (40, 55, 90)] * 40
    together = navigate_each(networks * 3, mazes, threads=1)
    for network, course, trial in zip(networks * 3, mazes, together, strict=True):
        assert np.array_equal(trial.path, maze.navigate(network, course).path)


@pytest.mark.skipif(not hasattr(os, "fork"), reason="there is no fork here")
def test_helpers_outlast_a_fork_and_let_the_process_end():
    program = """
import os, numpy as np, manyways as mw
networks, cases = mw.Search(3, 1, population=5000).ask(), np.ones((200, 3))
with mw.using_threads(4):
    wanted = networks(cases)
    child = os.fork()
    assert all(np.array_equal(networks(cases), wanted) for _ in range(20))
    assert not child or os.wait()[1] == 0
    networks(cases)
"""
    subprocess.run([sys.executable, "-c", program], check=True, timeout=300)


@contextmanager
def threads_allowed(count):
    """As under a container's limit on processes."""
    start, asked = threading.Thread.start, []

    def limited(thread):
        asked.append(thread)
        if len(asked) > count:
            raise RuntimeError("can't start new thread")
        start(thread)

    with (
        patch.object(kernel_threads, "_IDLE", {}),
        patch.object(threading.Thread, "start", limited),
    ):
        yield asked
    assert len(asked) > count


@pytest.mark.skipif(not hasattr(time, "pthread_getcpuclockid"), reason="threads have no clocks")
def test_a_call_goes_on_with_the_threads_that_it_has_and_they_then_sleep():
    networks, cases = mw.Search(3, 1, population=5000).ask(), CASES.repeat(5, axis=0)
    with mw.using_threads(1):
        wanted = networks(cases)
    with threads_allowed(1) as asked, mw.using_threads(4):
        assert networks(cases).tobytes() == wanted.tobytes()
    clock, used = time.pthread_getcpuclockid(asked[0].ident), None
    while used != (used := time.clock_gettime(clock)):
        assert used < 3  # seconds of processor time, which a spinning helper would pass
        time.sleep(0.1)


@pytest.mark.parametrize("count", [0, 1])
def test_a_pool_short_of_threads_does_each_job_once(count):
    done = []

    def job(number):
        time.sleep(0.001)
        done.append(number)
        return 1 / number

    with threads_allowed(count), ThreadPool(4) as pool:
        assert list(pool.map(job, range(1, 30))) == [1 / number for number in range(1, 30)]
        with pytest.raises(ZeroDivisionError):
            pool.submit(job, 0).result()
    assert sorted(done) == list(range(30))


def test_a_run_that_gets_no_thread_bootstraps_and_checkpoints_alike(small_run, tmp_path):
    with threads_allowed(0):
        mw.run("mcc", SMALL["mcc"], seed=1, out=tmp_path, threads=3, progress=False)
    assert differences(tmp_path, small_run("mcc")) == []


def test_ctrl_c_is_heard_with_no_thread_to_wait_for_it():
    program = """
import signal, threading, time, unittest.mock
from manyways.app.interrupts import stop_on_interrupt
threading.Thread.start = unittest.mock.Mock(side_effect=RuntimeError)
stop_on_interrupt()
signal.raise_signal(signal.SIGINT)
time.sleep(60)
"""
    ended = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True)
    assert (ended.returncode, ended.stderr.strip()) == (130, "Stopped.")
