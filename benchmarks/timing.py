"""What the benchmarks share: timers, the yardsticks, and the table that they print."""

import importlib.util
import os
import subprocess
import sys
import time


def best_time(function, repeats=7):
    function()
    return min(timed(function) for _ in range(repeats))


def best_times(*functions, repeats=7):
    """Taken in turns, so that a noisy spell hits all alike."""
    rounds = [[timed(function) for function in functions] for _ in range(repeats + 1)]
    return [min(times) for times in zip(*rounds[1:], strict=True)]


def timed(function):
    began = time.perf_counter()
    function()
    return time.perf_counter() - began


# A child's peak memory starts at its parent's, so a small process stands between.
LAUNCHER = """
import resource, subprocess, sys, time
began = time.perf_counter()
subprocess.run(sys.argv[1:], stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL, check=True)
print(time.perf_counter() - began, resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)
"""


def command(*arguments, **environment):
    """Run manyways in a new process. Returns its seconds and its peak memory in MB."""
    line = [sys.executable, "-c", LAUNCHER, sys.executable, "-m", "manyways", *map(str, arguments)]
    seconds, peak = map(float, subprocess.check_output(line, env=os.environ | environment).split())
    return seconds, peak / (2**20 if sys.platform == "darwin" else 2**10)


def yardstick(folder, name):
    """A yardstick program as a module, or None if no folder was given."""
    if folder is None:
        return None
    spec = importlib.util.spec_from_file_location(name, folder / f"{name}.py")
    module = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    return module


def show(work, ours, against=""):
    print(f"| {work} | {ours} | {against} |", flush=True)


def span(seconds):
    for unit, scale in (("s", 1), ("ms", 1e-3), ("us", 1e-6), ("ns", 1e-9)):
        if seconds >= scale or unit == "ns":
            return f"{seconds / scale:.3g} {unit}"
