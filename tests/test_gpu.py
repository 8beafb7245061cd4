"""The GPU path, on a mock of the driver, and on a real GPU where there is one."""

import os
import re
import runpy
import subprocess
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from importlib.metadata import PackageNotFoundError, files
from types import SimpleNamespace
from unittest.mock import patch

import numpy as np
import pytest
from conftest import ROOT, SMALL, differences, manyways
from reference import grown, sequential

import manyways as mw
from manyways import asteroids, lanes, maze
from manyways.base.errors import DeviceError
from manyways.maze.formats.files import OUR_MAZE
from manyways.neat.activations import ACTIVATIONS

cu = pytest.importorskip("cuda.bindings.driver", reason="the cuda extra is not installed")

import mock_driver  # noqa: E402

from manyways.lanes import jit  # noqa: E402
from manyways.lanes.gpu import driver as gpu  # noqa: E402
from manyways.lanes.gpu import ptx  # noqa: E402
from manyways.lanes.gpu.arguments import Rows  # noqa: E402
from manyways.worlds.gpu import launching  # noqa: E402
from manyways.worlds.gpu.merging import Merging  # noqa: E402

RNG = np.random.default_rng(0)
STATUS = cu.CUresult
AGENTS = grown(10, 10, 2) + grown(10, 10, 2, recurrent=True, activation="tanh")
MAZES = [maze.random_maze(RNG, 2, side) for side in range(4, 10)]
AGENTS[-3:] = map(sequential, AGENTS[-3:])
PILOTS = grown(8, 12, 4, recurrent=True)


@pytest.fixture
def driver():
    with mock_driver.mocked() as mocked:
        yield mocked
    assert not mocked.allocated


@pytest.fixture(params=["driver", "real_gpu"])
def any_gpu(request):
    """The mock, and then None for a real one."""
    return request.getfixturevalue(request.param)


@pytest.fixture
def real_gpu():
    try:
        gpu.find_gpu()
    except DeviceError:
        pytest.skip("there is no NVIDIA GPU here")


def in_mazes(device):
    rare = [each for name in ACTIVATIONS for each in grown(2, 10, 2, activation=name)]
    mazes = [MAZES[0], maze.load(OUR_MAZE), MAZES[0]]  # with both kinds of wall
    steps = maze.solve_all(AGENTS, mazes, robot=maze.Robot(goal_radius=45), device=device)
    assert steps.any()
    pairs = maze.solve_pairs(AGENTS, MAZES, [(3, 1), (0, 5), (3, 1), (19, 0)], device=device)
    return [steps, pairs, *(maze.explore(AGENTS + rare, m, device=device)[1] for m in mazes[:2])]


def in_asteroids(device):
    fast = asteroids.Level([(2, 0.8, 0.5, -0.09, 0.02), (1, 0.2, 0.1, 0.03, 0.1)])
    starts = [0, 1, 2, asteroids.Level([(1, 0.8, 0.5, 0, 0)]), fast]
    games = [asteroids.play(PILOTS, starts, behavior=b, device=device) for b in ("MTR", "MAD")]
    radar = {"radar": 2, "foresight": 30}  # twelve inputs too
    games.append(asteroids.play(PILOTS, starts, settings=radar, behavior="MTR", device=device))
    assert games[0].scores.all(axis=1).any()
    return [array for each in games for array in vars(each).values()]


def played(world, networks, task, device):
    result = world.play(networks, range(5), task, device=device)
    assert len(np.unique(result.behavior)) > len(networks)
    return [result.score, result.behavior, result.viable, result.steps]


def on_poles(device):
    world = runpy.run_path(ROOT / "examples/pole_world.py")["world"]
    return played(world, grown(20, 4, 2), None, device)


def with_tables(device):
    """A task and a constant table, read at a lane's own index, and more rows than are fixed."""
    gains = lanes.table(np.linspace(0.5, 2, 50))

    def reset(s):
        s.trail = [lanes.normal() for _ in range(70)]

    def act(s, outputs, task):
        s.trail = [*s.trail[1:], gains[50 * outputs[0]] * task[s.steps] + lanes.tanh(s.trail[0])]
        return (s.trail[-1] % 9.1 // 2 == 1) & (s.steps * s.steps > 3)

    def finish(s):
        return mw.Result(s.steps, behavior=s.trail[-2:])

    world = mw.World(reset, lambda s: s.trail[-2:], act, finish, outputs=1, steps=30)
    return played(world, grown(6, 2, 1), np.linspace(0, 1, 30), device)


WORLDS = [in_mazes, in_asteroids, on_poles, with_tables]


@pytest.mark.parametrize("world", WORLDS)
def test_the_gpu_gives_the_bits_of_the_vector_path(world, any_gpu):
    assert [each.tobytes() for each in world("cuda")] == [each.tobytes() for each in world("cpu")]


@pytest.mark.parametrize("world", WORLDS)
def test_the_ptx_rounds_exactly_and_assembles_with_no_spills(world, driver, tmp_path):
    try:
        (ptxas,) = (file.locate() for file in files("nvidia-cuda-nvcc") if file.name == "ptxas")
    except PackageNotFoundError:
        pytest.skip("nvidia-cuda-nvcc, of the dev extra, is not installed")
    world("cuda")
    assert driver.loaded
    for text in driver.loaded:
        # Without .rn, the driver may fuse a product and a sum.
        assert not re.findall(r"\b(?:add|sub|mul|mad|div)\.f\d\d|\.approx|\.ftz|\.full", text)
        assert not re.findall(r"\bcall\b|\b(?:ld|st)\.[bsuf]\d", text)  # all inlined, spaces known
        assert "ld.global.v4" in text
        (tmp_path / "kernel.ptx").write_text(text)
        line = [ptxas, "-v", "-arch=sm_90", "kernel.ptx"]
        said = subprocess.run(line, cwd=tmp_path, capture_output=True, text=True, check=True).stderr
        assert " 0 bytes spill stores, 0 bytes spill loads" in said
        assert int(re.search(r"(\d+) registers", said)[1]) <= 128  # so that 512 threads fit


def test_ptx_is_cached_and_a_broken_or_outdated_file_is_a_miss(driver, tmp_path, monkeypatch):
    maze.explore(AGENTS, MAZES[0], device="cuda")
    (text,) = driver.loaded
    kernel, layout, words = mock_driver.SOURCES[text]
    monkeypatch.setattr(jit, "_CACHE", tmp_path)
    with patch.object(ptx, "entry") as entry, patch.object(ptx, "_retargeted", return_value=text):
        assert [ptx.ptx_of(kernel, layout, words) for _ in range(2)] == [text, text]
        assert entry.call_count == 1
        (file,) = tmp_path.rglob("*.bin")
        file.write_bytes(file.read_bytes()[:-9])
        assert (ptx.ptx_of(kernel, layout, words), entry.call_count) == (text, 2)
        for changed in ("fingerprint", "source_digest"):
            with patch.object(ptx, changed, return_value="edited"):
                ptx.ptx_of(kernel, layout, words)
        assert entry.call_count == 4


def test_a_large_call_is_bounded_in_memory(any_gpu, monkeypatch):
    monkeypatch.setattr(launching, "MOST_BYTES", 20_000)
    many, robot = AGENTS * 60, maze.Robot(goal_radius=100)
    steps = maze.solve_all(many, MAZES, robot=robot, device="cuda")
    assert np.array_equal(steps, np.tile(maze.solve_all(AGENTS, MAZES, robot=robot), (60, 1)))
    assert len(np.unique(steps)) > 5
    if any_gpu:
        assert len(any_gpu.launches) > 10
        assert any_gpu.peak < 30_000 + sum(len(each.table) for each in MAZES)


def test_empty_calls_launch_nothing(driver):
    assert maze.solve_all(AGENTS, [], device="cuda").shape == (20, 0)
    assert asteroids.play([], [1], device="cuda").scores.shape == (0, 1)
    assert asteroids.play(PILOTS, [], device="cuda").scores.shape == (8, 0)
    assert not driver.launches


def trials(number, device):
    return maze.explore(grown(number + 2, 10, 2, number), MAZES[number], device=device)[1].tolist()


def games(number, device):
    starts = [number, asteroids.Level([(number % 3, 0.7, 0.5, 0, 0)] * (number + 1))]
    played = asteroids.play(grown(number + 2, 12, 4, number), starts, behavior="MTR", device=device)
    return played.scores.tolist(), played.behaviors.tolist()


def until(condition):
    deadline = time.monotonic() + 120
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.005)


@pytest.mark.parametrize("call", [trials, games])
def test_like_batches_share_a_launch_and_unlike_ones_do_not_wait(call, driver):
    go, other = threading.Event(), games if call is trials else trials
    driver.on_launch = lambda: len(driver.launches) > 1 or go.wait(120)
    with ThreadPoolExecutor(6) as pool:
        futures = [pool.submit(call, 0, "cuda")]
        until(lambda: driver.launches)
        futures += [pool.submit(call, number, "cuda") for number in range(1, 6)]
        until(lambda: sum(map(len, list(launching._merging._waiting.values()))) == 5)
        assert other(0, "cuda") == other(0, "cpu")
        assert not any(future.done() for future in futures)
        go.set()
        assert [future.result() for future in futures] == [call(n, "cpu") for n in range(6)]
    held, unlike, shared = driver.launches
    assert held == shared != unlike  # their threads, each of which has its own stream


@pytest.mark.parametrize(
    ("fault", "said"),
    [
        ({"fails": {"cuDriverGetVersion": RuntimeError("no library")}}, "no such driver was found"),
        ({"fails": {"cuInit": STATUS.CUDA_ERROR_NO_DEVICE}}, "the driver shows none"),
        ({"version": cu.CUDA_VERSION - 1000}, "update the driver"),
        ({"capability": (6, 1)}, "compute capability 7.5 or more, not 6.1"),
        ({"memory": 1000}, "too little free memory"),
        ({"fails": {"cuLaunchKernel": STATUS.CUDA_ERROR_OUT_OF_MEMORY}}, "too little free memory"),
        ({"fails": {"cuMemcpyHtoDAsync": STATUS.CUDA_ERROR_UNKNOWN}}, "UNKNOWN in cuMemcpyHtoD"),
        ({"fails": {"cuMemcpyDtoHAsync": STATUS.CUDA_ERROR_UNKNOWN}}, "UNKNOWN in cuMemcpyDtoH"),
    ],
)
def test_a_fault_is_a_clear_error_and_leaks_nothing(fault, said, driver):
    with patch.multiple(driver, **fault), pytest.raises(mw.InputError, match=said):
        trials(0, "cuda")
    assert not driver.allocated
    assert trials(0, "cuda") == trials(0, "cpu")


@pytest.mark.parametrize(
    ("memory", "rows", "most"), [(80, 98_304, "313,778"), (140, 131_072, "500,000")]
)
def test_a_stack_that_the_memory_lacks_for_every_thread_is_refused(memory, rows, most, driver):
    driver.memory = memory * 2**30  # an H100 and an H200
    with pytest.raises(mw.InputError, match=f"bytes of state.* only {most}; use device 'cpu'"):
        gpu.launch(SimpleNamespace(fingerprint="none"), (Rows(rows),), [], 1)
    assert not driver.loaded


def test_a_state_at_the_limit_fits_though_the_compiler_adds_to_it(driver, monkeypatch):
    driver.memory, stacks = 2**30, driver.multiprocessors * mock_driver.RESIDENT
    with pytest.raises(DeviceError, match="too little free memory"):  # the mock's own limit
        games(0, "cuda")
    monkeypatch.setattr(gpu, "_USUAL_STACK", 0)
    mock_driver.forget()
    with pytest.raises(mw.InputError, match="bytes of state") as refused:
        games(0, "cuda")
    driver.memory += stacks * int(re.search(r"[\d,]+", str(refused.value))[0].replace(",", ""))
    mock_driver.forget()
    assert games(0, "cuda") == games(0, "cpu")


def test_a_gpu_without_memory_pools_gives_the_same_results(driver):
    driver.pools = False
    assert trials(0, "cuda") == trials(0, "cpu")
    driver.fails["cuLaunchKernel"] = STATUS.CUDA_ERROR_UNKNOWN  # with copies under way
    with pytest.raises(DeviceError, match="UNKNOWN in cuLaunchKernel"):
        trials(0, "cuda")


def overfilling(device):
    """1,200 games, for a GPU of 512 threads. Each pilot alone has more than that."""
    played = asteroids.play(PILOTS[:2], range(600), behavior="MTR", device=device)
    return np.hstack([played.steps, played.scores, played.behaviors])


def test_under_a_watchdog_a_launch_has_one_job_a_thread(driver):
    driver.multiprocessors, driver.watchdog = 1, True
    assert np.array_equal(found := overfilling("cuda"), overfilling("cpu"))
    assert (len(np.unique(found)) > 100, len(driver.launches)) == (True, 3)
    with (
        patch.object(launching, "_waves", lambda batch: [batch]),
        pytest.raises(DeviceError, match="a display's GPU"),
    ):
        overfilling("cuda")


def test_the_caller_keeps_its_context(driver):
    own = [7]
    driver.multiprocessors, driver.own.contexts = 1, list(own)  # a large call is on its thread
    overfilling("cuda")
    assert (driver.launches, driver.own.contexts) == ([threading.get_ident()], own)
    driver.fails["cuLaunchKernel"] = STATUS.CUDA_ERROR_UNKNOWN
    with pytest.raises(DeviceError):
        overfilling("cuda")
    assert driver.own.contexts == own


@pytest.mark.parametrize(("active", "flag"), [(True, "SPIN"), (False, "BLOCKING_SYNC")])
def test_a_context_in_use_keeps_its_flags(active, flag, driver):
    driver.active, driver.flags = active, cu.CUctx_flags.CU_CTX_SCHED_SPIN.value
    trials(0, "cuda")
    assert driver.flags == getattr(cu.CUctx_flags, f"CU_CTX_SCHED_{flag}").value


def test_with_no_thread_to_spare_the_caller_launches(driver, monkeypatch):
    monkeypatch.setattr(launching, "_merging", Merging(launching._launch_in_parts))
    with patch.object(threading.Thread, "start", side_effect=RuntimeError):
        assert [trials(n, "cuda") for n in range(2)] == [trials(n, "cpu") for n in range(2)]
    assert driver.launches == [threading.get_ident()] * 2


def test_asking_for_a_gpu_that_is_not_there_leaves_no_folder(tmp_path, monkeypatch):
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "")
    for command in ("run", "study"):
        refused = manyways(command, "asteroids", "--device", "cuda", cwd=tmp_path)
        assert (refused.returncode, "needs an NVIDIA GPU" in refused.stderr) == (2, True)
    assert not list(tmp_path.iterdir())


def test_a_run_moves_between_devices_with_the_same_bytes(any_gpu, small_run, tmp_path):
    quietly = {"threads": 1, "progress": False}
    mw.run("mcc", SMALL["mcc"], batches=10, seed=1, device="cuda", out=tmp_path, **quietly)
    for batches, device in ((20, "cpu"), (30, "cuda")):
        before = any_gpu and len(any_gpu.launches)
        mw.resume(tmp_path, batches=batches, device=device, **quietly)
        assert not any_gpu or (len(any_gpu.launches) > before) == (device == "cuda")
    assert differences(tmp_path, small_run("mcc")) == []


def test_a_real_gpu_that_is_full_gives_the_same_results(real_gpu, tmp_path):
    seeds = range(2 * gpu.find_gpu().threads // len(PILOTS))
    on_gpu, on_cpu = (asteroids.play(PILOTS, seeds, device=each) for each in ("cuda", "cpu"))
    assert np.array_equal([on_gpu.scores, on_gpu.steps], [on_cpu.scores, on_cpu.steps])
    plan = SMALL["asteroids"] | {"runs": 10, "sweep": {"behavior": ["MTR", "GC"]}}
    on_gpu, on_cpu = (
        mw.study("asteroids", plan, device=each, workers=2, out=tmp_path / each, progress=False)
        for each in ("cuda", "cpu")
    )
    assert on_gpu.result == on_cpu.result


def study_domain(notes):
    """Asteroids, with the mock in each worker. Seed 3 breaks its GPU after a checkpoint."""
    parent = os.getpid()

    def setup(settings, threads, device):
        import mock_driver

        from manyways.asteroids.presets.blend import BLEND
        from manyways.runs import background

        domain, calls = BLEND.setup(settings, threads, device), []
        if os.getpid() == parent or device == "cpu":
            return domain
        mocked, background._SECONDS = mock_driver.for_this_process(), 0
        mocked.on_launch = (notes / str(os.getpid())).touch

        def fly(networks, seeds):
            calls.append(seeds)
            if settings.seed == 3 and len(calls) == 4:
                mocked.fails["cuLaunchKernel"] = mock_driver.cu.CUresult.CUDA_ERROR_LAUNCH_FAILED
            return domain.function.function(networks, seeds)

        return domain.changed(function=mw.Batched(fly))

    return mw.preset("asteroids").changed(setup=setup)


@pytest.mark.slow
def test_a_study_uses_several_processes_and_outlasts_a_fault(driver, tmp_path):
    (notes := tmp_path / "notes").mkdir()

    def study(out, device, workers):
        plan, domain = SMALL["asteroids"] | {"runs": 4}, study_domain(notes)
        return mw.study(
            domain, plan, out=out, device=device, workers=workers, progress=False
        ).result

    assert study(tmp_path / "moved", "cuda", 2)["failed"] in (1, 2)  # of the one process
    assert len(list(notes.iterdir())) == 2
    (kept,) = tmp_path.glob("moved/unfinished/*/seed-3/checkpoint.npz")
    (note,) = tmp_path.glob("moved/records/*/seed-3.failed")
    assert "CUDA_ERROR_LAUNCH_FAILED" in note.read_text()
    assert study(tmp_path / "moved", "cpu", 1) == study(tmp_path / "whole", "cpu", 1)
    assert not kept.exists()
