"""The GPU path without a GPU: in Numba's simulator, and compiled to PTX."""

import os
import subprocess
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from importlib.metadata import packages_distributions
from pathlib import Path
from unittest.mock import patch

import numpy as np
import pytest
from conftest import manyways
from reference import grown

from manyways import asteroids, maze
from manyways.worlds import simulation

HAS_EXTRA = "numba_cuda" in packages_distributions()
needs_extra = pytest.mark.skipif(not HAS_EXTRA, reason="the cuda extra is not installed")


def without_gpu(check, folder, **environment):
    """numba.cuda reads its mode once, so each check has a process of its own."""
    script = Path(__file__).with_name("without_gpu.py")
    done = subprocess.run(
        [sys.executable, script, check, folder],
        env=os.environ | environment,
        capture_output=True,
        text=True,
    )
    assert done.returncode == 0, done.stderr
    return done.stdout


@needs_extra
def test_the_simulator_agrees_with_the_cpu(tmp_path):
    assert without_gpu("simulate", tmp_path, NUMBA_ENABLE_CUDASIM="1") == "agrees\n"


@needs_extra
def test_the_kernels_compile_to_ptx(tmp_path):
    without_gpu("compile", tmp_path)
    for name in ("maze", "asteroids"):
        ptx = (tmp_path / f"{name}.ptx").read_text()
        assert ".entry" in ptx
        assert "fma.rn.f32" in ptx
        assert "atom" in ptx
        assert "call" not in ptx  # all is inlined


def test_asking_for_a_gpu_that_is_not_there_is_a_clear_error(tmp_path, monkeypatch):
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "")
    for command in ("run", "study"):
        refused = manyways(command, "asteroids", "--device", "cuda", cwd=tmp_path)
        assert refused.returncode == 2
        assert ("needs an NVIDIA GPU" if HAS_EXTRA else "pip install") in refused.stderr
    assert not list(tmp_path.iterdir())


def test_batches_that_wait_share_a_launch_and_get_their_own_results():
    rng, launches, first = np.random.default_rng(0), [], threading.Event()

    def launch(simulator, batch):
        launches.append(len(batch.jobs))
        first.wait()
        simulation.simulate(simulator, batch, 1, "cpu")
        return list(batch.results)

    def games(number, device):
        starts = [number, asteroids.Level([(number % 3, 0.7, 0.5, 0, 0)] * (number + 1))]
        played = asteroids.play(
            grown(number + 2, 12, 4, number), starts, behavior="MTR", device=device
        )
        return played.scores.tolist(), played.behaviors.tolist()

    mazes = [maze.random_maze(rng, 2, side) for side in range(4, 10)]

    def trials(number, device):
        return maze.explore(grown(number + 2, 10, 2, number), mazes[number], device=device)[
            1
        ].tolist()

    merging = simulation.Merging(launch)
    calls = [(call, n) for call in (games, trials) for n in range(6)]
    with (
        patch.multiple(simulation, _merging=merging, check_device=lambda _: None),
        ThreadPoolExecutor(12) as pool,
    ):
        futures = [pool.submit(call, number, "cuda") for call, number in calls]
        while not any(future.done() for future in futures) and not first.is_set():
            time.sleep(0.01)
            waiting = [batch for batches in list(merging._waiting.values()) for batch, _ in batches]
            if sum(launches) + sum(len(batch.jobs) for batch in waiting) == 3 * sum(range(2, 8)):
                first.set()
        first.set()
        assert [future.result() for future in futures] == [
            call(number, "cpu") for call, number in calls
        ]
    assert len(launches) <= 3
