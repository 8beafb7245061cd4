"""Time a GPU beside this machine's cores, as a Markdown table. Without one, only the host."""

import argparse
import tempfile
import time
from pathlib import Path
from types import SimpleNamespace
from unittest.mock import patch

import numpy as np
from cuda.bindings import driver as cu
from mazes import simulated_steps
from timing import best_time, show, span, timed

import manyways as mw
from manyways import asteroids, maze
from manyways.base.errors import DeviceError
from manyways.lanes.gpu.driver import find_gpu
from manyways.lanes.threads import all_cores
from manyways.worlds import simulation
from manyways.worlds.gpu import launching

SEEDS = range(500, 510)


def calls(folder, scale):
    """Each call's name, a function from a device to its results, and their count of steps."""
    mw.run("mcc", seed=99, out=folder / "mcc", progress=False)
    run = mw.open(folder / "mcc")
    agents = list(run.agents())[:240]
    distinct = {each.key: each for at in range(0, run.steps + 1, 10) for each in run.tasks(at)}
    mazes = list(distinct.values())[-2000:]
    mw.run("asteroids", generations=60, seed=11, out=folder / "asteroids", progress=False)
    pilots = mw.open(folder / "asteroids").agents()
    rng, mutate = np.random.default_rng(0), mw.Mutation()
    varied = mw.Networks.of(mutate(pilots[n % 150], rng) for n in range(round(40_000 * scale)))

    def trials(name, networks, mazes):
        def call(device):
            return maze.solve_all(networks, mazes, device=device)

        return (
            f"{len(networks) * len(mazes):,} {name}",
            call,
            lambda _: simulated_steps(networks, mazes),
        )

    def games(name, networks):
        def call(device):
            played = asteroids.play(networks, SEEDS, device=device)
            return played.steps, played.scores

        return f"{len(networks) * len(SEEDS):,} {name}", call, lambda found: found[0].sum()

    repeats = max(round(3.8e6 * scale / len(agents) / len(mazes)), 1)
    yield trials("maze trials", agents * repeats, mazes)
    yield trials("maze trials", agents, mazes[-50:])
    yield games("games of ten pilots", pilots[:10] * round(9000 * scale))
    yield games("games of different pilots", varied)
    yield games("games, one generation", pilots)


def host_seconds(call):
    """With a launch that only touches its results, as a copy from the GPU would."""

    def launch(kernel, arguments, results, jobs):
        for array in results:
            array.fill(0)

    an_h100 = SimpleNamespace(threads=132 * 512, watchdog=False)
    with (
        patch.multiple(launching, launch=launch, find_gpu=lambda: an_h100),
        patch.object(simulation, "check_device"),
    ):
        return best_time(lambda: call("cuda"))


def kernel_seconds(call):
    real, spent = cu.cuLaunchKernel, []

    def launch(*arguments):
        stream = arguments[-3]
        cu.cuStreamSynchronize(stream)
        began, status = time.perf_counter(), real(*arguments)
        cu.cuStreamSynchronize(stream)
        spent.append(time.perf_counter() - began)
        return status

    with patch.object(cu, "cuLaunchKernel", launch):
        return min(spent.clear() or (call("cuda"), sum(spent))[1] for _ in range(3))


def compare(name, call, count):
    began, wanted = time.perf_counter(), call("cpu")
    on_cpu, found = time.perf_counter() - began, call("cuda")
    steps, whole, kernel = count(wanted), best_time(lambda: call("cuda"), 3), kernel_seconds(call)
    show(f"{name}, kernel", f"{steps / kernel / 1e9:.2f} G steps/s")
    show(
        "the same, whole call",
        f"{steps / whole / 1e9:.2f} G steps/s, {span(whole)}",
        f"{steps / on_cpu / 1e9:.2f} G on {all_cores()} cores",
    )
    show("results that differ from the CPU's", np.count_nonzero(np.not_equal(found, wanted)))


def study_pace(folder, device, runs, generations=50):
    settings = {"runs": runs, "generations": generations, "device": device}
    seconds = timed(lambda: mw.study("asteroids", settings, out=folder / device, progress=False))
    return f"{runs * generations / seconds:.0f} generations/s"


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--scale", type=float, default=1, help="a share of the usual sizes")
    scale = parser.parse_args().scale
    try:
        present = find_gpu()
    except DeviceError as error:
        present = print(f"{error}\n")
    print("| work | manyways | against |\n|---|---|---|")
    with tempfile.TemporaryDirectory() as scratch:
        for name, call, count in calls(folder := Path(scratch), scale):
            show(f"{name}, the host's share", span(host_seconds(call)))
            if present:
                compare(name, call, count)
        if present:
            runs = max(round(1280 * scale), 1)
            on_cpu = f"{study_pace(folder, 'cpu', min(runs, 4 * all_cores()))} on the cores alone"
            show(
                f"a study of {runs:,} runs, start to report",
                study_pace(folder, "cuda", runs),
                on_cpu,
            )


if __name__ == "__main__":
    main()
