"""Whole runs, as processes with warm kernels, and a generation of a large search."""

import itertools
import os
import statistics
import tempfile

import numpy as np
from mazes import budgeted_steps, workload
from timing import command, show, span, timed, yardstick

import manyways as mw
from manyways import maze
from manyways.app.plans import plan_from
from manyways.domain.bound import Resources

SEEDS = range(701, 706)
# The src folder of another version, to run Asteroids beside this one.
OTHER = os.environ.get("MANYWAYS_OTHER")


def pace_meter(yardsticks):
    """A function that gives the maze yardstick's steps a second as the machine is now, or NaN."""
    if not (lanes := yardstick(yardsticks, "maze_lanes")):
        return lambda: np.nan
    work = workload(yardsticks)
    networks = map(mw.Network.from_json, work["networks"])
    mazes = [maze.Maze.from_genes(each["genes"]) for each in work["mazes"]]
    steps, theirs = budgeted_steps(maze.solve_all(networks, mazes), mazes), lanes.prepare(work)
    return lambda: steps / statistics.median(timed(theirs) for _ in range(5))


def process(preset, seed, threads=2, environment=None, **settings):
    """Its seconds and megabytes."""
    changes = [part for key, value in settings.items() for part in ("--set", f"{key}={value}")]
    with tempfile.TemporaryDirectory() as folder:
        line = "run", preset, "--seed", seed, "--threads", threads, "--out", folder, *changes
        return command(*line, **environment or {})


def mcc(pace):
    """Returns the seconds of the first seed."""
    with tempfile.TemporaryDirectory() as cache:
        cold, warm = (process("mcc", 0, 2, {"NUMBA_CACHE_DIR": cache}, batches=100) for _ in "ab")
    show("compiling for a first `run mcc`", span(cold[0] - warm[0]))
    process("mcc", 0, batches=100)
    rows = np.array([(*process("mcc", seed), pace(), process("mcc", seed, 1)[0]) for seed in SEEDS])
    two, megabytes, paces, one = rows.T
    show(
        f"`run mcc` on two cores, median of {len(SEEDS)} seeds",
        f"{span(np.median(two))}, {megabytes.max():.0f} MB",
        f"the yardstick's time for {np.median(two * paces) / 1e9:.2f} billion steps",
    )
    show("the same on one core", span(np.median(one)), f"{np.median(one / two):.2f} x as long")
    return two[0]


def larger_mcc(usual):
    seconds, megabytes = process("mcc", SEEDS[0], batches=20_000)
    show("20,000 batches", f"{span(seconds)}, {megabytes:.0f} MB", f"{seconds / usual:.1f} x 2,000")
    fixed = {"agents.add_connection": 0, "agents.add_neuron": 0}
    usual, seconds = (process("mcc", SEEDS[0], batches=n, **fixed)[0] for n in (2000, 20_000))
    show("the same with networks of fixed size", span(seconds), f"{seconds / usual:.1f} x 2,000")
    wide = {"agents.capacity": 2500, "agents.batch": 400, "mazes.capacity": 500, "mazes.batch": 100}
    brief, _ = process("mcc", SEEDS[0], batches=200)
    seconds, megabytes = process("mcc", SEEDS[0], batches=200, **wide)
    show(
        "200 batches, with queues and batches ten times as large: 100 times the pairs",
        f"{span(seconds)}, {megabytes:.0f} MB",
        f"{seconds / brief:.1f} x 200 of the paper's",
    )


def parity(pace, generations=100):
    cases = np.array(list(itertools.product([0, 1], repeat=3)))
    answers = cases.sum(axis=1) % 2

    def evolve(seed, threads):
        search = mw.Search(3, 1, seed, population=10_000)

        def generation():
            search.tell(-np.square(search.ask()(cases)[:, :, 0] - answers).sum(axis=1))

        with mw.using_threads(threads):
            return [timed(generation) for _ in range(generations)]

    evolve(0, 2)
    rows = [(evolve(seed, 2), pace(), evolve(seed, 1)) for seed in SEEDS]
    two, paces, one = map(np.array, zip(*rows, strict=True))
    for first in (generations // 2, generations):
        means = two[:, :first].mean(axis=1)
        show(
            f"a generation of 10,000 on 3-bit parity, two cores, mean of the first {first}",
            span(np.median(means)),
            f"{np.median(means * paces) / 1e6:.2f} million yardstick steps;"
            f" {np.median(one[:, :first].mean(axis=1) / means):.2f} x as fast as one core",
        )


def bootstrap(preset):
    def seconds(seed):
        plan = plan_from(preset, {"seed": seed})
        with plan.started(Resources(2)) as run:
            return timed(run.seeds)

    seconds(0)
    times = list(map(seconds, range(SEEDS[0], SEEDS[0] + 10)))
    show(
        f"the bootstrap of `{preset}`, 10 seeds",
        span(np.median(times)),
        f"at most {span(max(times))}",
    )


def asteroids(seeds=SEEDS[:2]):
    versions = [{}, {"PYTHONPATH": OTHER}] if OTHER else [{}]
    for each in versions:
        process("asteroids", 0, 2, each, generations=2)
    times = np.array([[process("asteroids", seed, 2, each) for each in versions] for seed in seeds])
    (ours, megabytes), (theirs, _) = times.mean(axis=0)[[0, -1]]
    against = f"{ours / theirs:.2f} x the other version's {span(theirs)}" if OTHER else ""
    show(
        f"`run asteroids`, mean of {len(seeds)} seeds", f"{span(ours)}, {megabytes:.0f} MB", against
    )


def run(yardsticks):
    pace = pace_meter(yardsticks)
    larger_mcc(mcc(pace))
    parity(pace)
    bootstrap("mcc")
    bootstrap("mcc-expanding")
    asteroids()
    show("`manyways --help`", span(min(command("--help")[0] for _ in range(5))))
