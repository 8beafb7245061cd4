"""A plain function's run on one core, on two, and on a Dask cluster of this machine."""

import filecmp
import logging
import os
import statistics
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from itertools import count
from pathlib import Path

from timing import command, show, span

EXAMPLES = Path(__file__).parent.parent / "examples"
PATH = os.pathsep.join([str(EXAMPLES), *sys.path])
SEEDS = range(21, 24)
LANDER = ["env=LunarLander-v3", "generations=8", "stop_when_solved=false", "render=false"]


def compared(folder, source, settings, ways):
    """Each way has a name and its options. Two one-core runs at once show the machine's limit."""
    numbers, changes = count(), [part for each in settings for part in ("--set", each)]
    home = Path(tempfile.mkdtemp(dir=folder))

    def timed_run(seed, *options):
        out = home / str(next(numbers))
        line = ["run", source, "--seed", seed, "--out", out, *changes, *options]
        return command(*line, PYTHONPATH=PATH)[0], out

    times = {name: [] for name in ("one", "both", *ways)}
    for seed in SEEDS:
        seconds, first = timed_run(seed, "--threads", 1)
        times["one"].append(seconds)
        with ThreadPoolExecutor(2) as pool:
            both = [pool.submit(timed_run, seed, "--threads", 1) for _ in range(2)]
        times["both"].append(statistics.mean(each.result()[0] for each in both))
        for name, options in ways.items():
            seconds, out = timed_run(seed, *options)
            times[name].append(seconds)
            # The manifest has a digest of every find, and the checkpoint one of the history.
            for file in ("files.sha256", "checkpoint.npz"):
                assert filecmp.cmp(out / file, first / file, False)

    def gain(name):
        return statistics.median(a / b for a, b in zip(times["one"], times[name], strict=True))

    work = ", ".join([f"`run {source}`", *settings])
    limit = f"two such runs at once do {2 * gain('both'):.2f} x the work"
    show(f"{work}, one core", span(statistics.median(times["one"])), limit)
    for name in ways:
        against = f"{gain(name):.2f} x one core, to the same bytes"
        show(f"the same, {name}", span(statistics.median(times[name])), against)


def run(_):
    from distributed import LocalCluster

    two = {"two cores": ["--threads", 2]}
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        warm = ["run", "racer:racer", "--set", "generations=2", "--out", folder / "warm"]
        command(*warm, PYTHONPATH=PATH)
        compared(folder, "racer:racer", ["generations=25"], two)
        compared(folder, "racer:racer", ["generations=160"], two)
        where = {"host": "127.0.0.1", "dashboard_address": None, "silence_logs": logging.ERROR}
        with LocalCluster(n_workers=2, threads_per_worker=1, **where) as cluster:
            spread = {"a local cluster of two": ["--scheduler", cluster.scheduler_address]}
            compared(folder, "gym", LANDER, two | spread)
