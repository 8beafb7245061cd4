"""The two checks of test_gpu.py. Both keep the arrays that would go to a device in memory."""

import sys
from pathlib import Path
from types import SimpleNamespace
from unittest.mock import patch

import numpy as np
from conftest import SMALL, differences
from numba import cuda
from reference import grown

import manyways as mw
from manyways import asteroids, maze
from manyways.lanes import gpu
from manyways.maze.file import OUR_MAZE


class InMemory(np.ndarray):
    """The simulator's own arrays cannot enter compiled functions."""

    def copy_to_host(self):
        return np.array(self)


cuda.to_device = lambda array: np.array(array).view(InMemory)
cuda.device_array = lambda shape, dtype: np.full(shape, 77, dtype).view(InMemory)
folder, rng = Path(sys.argv[2]), np.random.default_rng(0)
agents = grown(10, 10, 2) + grown(10, 10, 2, recurrent=True, activation="tanh")
mazes = [maze.random_maze(rng, 2, 4), maze.random_expanding_maze(rng), maze.load(OUR_MAZE)]
pilots, starts = grown(8, 12, 4, recurrent=True), [0, 1, asteroids.Level([(1, 0.8, 0.5, 0, 0)])]


def results(device):
    steps = maze.solve_all(agents, mazes, robot=maze.Robot(goal_radius=45), device=device)
    assert steps.any()
    yield steps
    yield from (maze.explore(agents, course, device=device)[1] for course in mazes)
    for behavior in ("GC", "MAD"):
        yield from vars(asteroids.play(pilots, starts, behavior=behavior, device=device)).values()


def simulate():
    gpu.MOST_THREADS, gpu._BLOCK = 7, 4  # so that threads take several jobs, and one is idle
    for on_cpu, on_gpu in zip(results("cpu"), results("cuda"), strict=True):
        assert np.array_equal(on_cpu, on_gpu)
    for device in ("cpu", "cuda"):
        mw.run("mcc", SMALL["mcc"], device=device, out=folder / device, progress=False)
        mw.study(
            "asteroids",
            SMALL["asteroids"],
            device=device,
            runs=3,
            workers=1 if device == "cpu" else 3,
            out=folder / f"{device}-study",
            progress=False,
        )
    assert differences(folder / "cpu", folder / "cuda") == []
    assert "runs.csv" not in differences(folder / "cpu-study", folder / "cuda-study")

    print("agrees")


def compile_to_ptx(name):
    def launch(body, count, arguments):
        kernel = gpu.device_kernel(body)
        signature = kernel.typeof_pyval(count), kernel.typeof_pyval(arguments)
        (folder / f"{name}.ptx").write_text(
            cuda.compile_ptx(kernel.py_func, signature, cc=(9, 0))[0]
        )

    h100 = SimpleNamespace(compute_capability=(9, 0))
    with (
        patch.multiple(gpu, launch=launch, require_gpu=lambda: None),
        patch("numba.cuda.dispatcher.get_current_device", lambda: h100),
    ):
        if name == "maze":
            maze.solve_all(agents, mazes[:1], device="cuda")
        else:
            asteroids.play(pilots, starts, device="cuda")


if sys.argv[1] == "simulate":
    simulate()
else:
    compile_to_ptx("maze")
    compile_to_ptx("asteroids")
