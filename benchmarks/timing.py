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


def command(*arguments, **environment):
    """Run manyways in a new process. Returns its seconds and its peak memory in MB."""
    began = time.perf_counter()
    line = [sys.executable, "-m", "manyways", *map(str, arguments)]
    process = subprocess.Popen(
        line, env=os.environ | environment, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL
    )
    _, status, usage = os.wait4(process.pid, 0)
    if status:
        raise SystemExit(f"failed: {' '.join(line)}")
    return time.perf_counter() - began, usage.ru_maxrss / (
        2**20 if sys.platform == "darwin" else 2**10
    )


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
