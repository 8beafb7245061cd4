"""Small domains of a user's own."""

import math
import os

import numpy as np

import manyways as mw
from manyways.runs.loop import Watcher


class AimSettings(mw.Settings):
    wind: float = mw.setting(0.0, "What a shot drifts by.", -1, 1)


def aim(network, seed, settings):
    """Point at a random mark. Where the second output lies is a matter of style."""
    mark = np.random.default_rng(seed).uniform(0.2, 0.8)
    shot, style = network([mark]).tolist()
    return mw.Result(-abs(shot + settings.wind - mark), behavior=[style, shot], viable=style < 0.9)


def picture(network, *arguments):
    frames = [mw.Frame([mw.Shape("discs", [x, network([x])[0], 0.1])]) for x in (0, 0.5, 1)]
    return mw.Scene((0, 0, 1, 1), [], frames=frames)


def slowly(network, seed, settings):
    """Long enough to be worth other processes, and it notes which they were."""
    if "TOY_PIDS" in os.environ:
        with open(os.environ["TOY_PIDS"], "a") as file:
            print(os.getpid(), file=file)
    math.factorial(4000)
    return aim(network, seed, settings)


def reach(network, task, seed):
    (shot,) = network([task["wind"]]) + np.random.default_rng(seed).normal(0, 0.01)
    miss = abs(shot - task["marks"].mean())
    task["marks"] += 9  # no harm may come of this
    return mw.Result(-miss, behavior=[shot], solved=miss < 0.05)


def shift(task, rng):
    task["marks"] += rng.normal(0, 0.03, 2)
    task["wind"] += rng.normal(0, 0.1)
    return task


archer = mw.Domain(aim, ["mark"], ["shot", "style"], settings=AimSettings, draw=picture)
slow_archer = archer.changed(function=slowly)
ranges = mw.Domain(
    reach, 1, 1, tasks=[{"wind": 0.0, "marks": np.array([0.4, 0.5])}], mutate=shift, draw=picture
)


class Listener(Watcher):
    def __init__(self):
        self.lines = []

    def log(self, message):
        self.lines.append(message)


def run(domain, out, **more):
    return mw.run(domain, out=out, **{"progress": False, "threads": 1} | more)
