"""Maze trials and the whole mcc run."""

import json
import statistics
import tempfile
from pathlib import Path

import numpy as np
from timing import best_time, best_times, command, show, span, yardstick

import manyways as mw
from manyways import maze


def steps_in(results, mazes):
    """As the yardstick counts them: a failed trial is its whole budget."""
    return np.where(results > 0, results, [each.steps for each in mazes]).sum()


def with_hidden(networks, hidden, rng):
    """Each network with that many hidden neurons, and a further connection for each."""
    split = mw.Mutation(weights=0, add_connection=0, delete_connection=0)
    connect = mw.Mutation(weights=0, add_neuron=0, delete_connection=0)
    for network in networks:
        while network.hidden < hidden:
            network = connect(split(network, rng), rng)
        yield network


def workload(yardsticks):
    """The yardstick's evolved networks and mazes, or else those of a run of ours."""
    if yardsticks:
        return json.loads((yardsticks / "maze_workload.json").read_text())
    with tempfile.TemporaryDirectory() as folder:
        mw.run("mcc", batches=500, seed=99, out=folder, progress=False)
        return {
            name: [json.loads(path.read_text()) for path in sorted(Path(folder, part).iterdir())]
            for name, part in (("networks", "controllers"), ("mazes", "mazes"))
        }


def as_files(networks):
    """Parsed controller files, with the small hidden ids that the yardstick can sort."""
    with tempfile.TemporaryDirectory() as folder:
        for network in networks:
            network.save(Path(folder, "network.json"))
            yield json.loads(Path(folder, "network.json").read_text())


def compare(name, work, lanes):
    """Returns the yardstick's steps a second."""
    networks = [mw.Network.from_json(each) for each in work["networks"]]
    genes = [each["genes"] for each in work["mazes"]]

    def solve(threads):  # from bare genomes, so that decoding and packing count
        fresh = [network.described() for network in networks]
        return maze.solve_all(fresh, [maze.Maze.from_genes(each) for each in genes], threads)

    steps = steps_in(solve(1), [maze.Maze.from_genes(each) for each in genes])
    theirs = [lanes.prepare(work)] if lanes else []
    one, two, *other = best_times(lambda: solve(1), lambda: solve(2), *theirs, repeats=15)
    against = (
        f"{other[0] / one:.2f} x the yardstick's {steps / other[0] / 1e6:.0f} M" if lanes else ""
    )
    show(f"`maze.solve_all`, {name}, 1 thread", f"{steps / one / 1e6:.0f} M steps/s", against)
    show(
        "the same, 2 threads", f"{steps / two / 1e6:.0f} M steps/s", f"{one / two:.2f} x one thread"
    )
    return steps / other[0] if lanes else None


def step_cost(networks, side, rng):
    """Every trial runs its whole budget here; `solve_all` would give hopeless ones up."""
    genes = maze.random_maze(rng, side**2, side).genes
    course = maze.Maze.from_genes(genes, side, steps=3000)
    steps = steps_in(maze.explore(networks, course, 1)[0][:, None], [course])
    return best_time(lambda: maze.explore(networks, course, 1)) / steps


def run(yardsticks):
    lanes = yardstick(yardsticks, "maze_lanes")
    work = workload(yardsticks)
    rng = np.random.default_rng(5)
    pace = compare("evolved agents and mazes", work, lanes)
    networks = [mw.Network.from_json(each) for each in work["networks"]]
    compare(
        "12 sparse hidden neurons",
        work | {"networks": list(as_files(with_hidden(networks, 12, rng)))},
        lanes,
    )
    small, large = (step_cost(networks * 4, side, rng) for side in (10, 60))
    show(
        "a step in a 60 x 60 maze", f"{large * 1e9:.1f} ns", f"{large / small:.2f} x one in 10 x 10"
    )

    with tempfile.TemporaryDirectory() as folder:
        brief = ("run", "mcc", "--set", "batches=100")
        cold, warm = (
            command(*brief, "--out", Path(folder, name), NUMBA_CACHE_DIR=f"{folder}/cache")[0]
            for name in "ab"
        )
        show("compiling for a first `run mcc`", span(cold - warm))
        command(*brief, "--out", Path(folder, "warm"))
        runs = [
            command("run", "mcc", "--seed", seed, "--out", Path(folder, str(seed)))
            for seed in range(11, 16)
        ]
    seconds = statistics.median(seconds for seconds, _ in runs)
    against = f"the yardstick's time for {seconds * pace / 1e9:.2f} billion steps" if pace else ""
    show(
        "`manyways run mcc`, whole process, median of 5 seeds",
        f"{span(seconds)}, {max(mb for _, mb in runs):.0f} MB",
        against,
    )
    show("`manyways --help`", span(min(command("--help")[0] for _ in range(5))))
