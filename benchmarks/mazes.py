"""Maze trials."""

import json
import tempfile
from pathlib import Path

import numpy as np
from timing import best_time, best_times, show, yardstick

import manyways as mw
from manyways import maze
from manyways.maze.simulator.trials import run_trials
from manyways.worlds.jobs import each_on_all


def budgeted_steps(results, mazes):
    """Those that the yardstick simulates: it gives no trial up early."""
    return np.where(results > 0, results, [each.steps for each in mazes]).sum()


def simulated_steps(networks, mazes):
    """Those that `solve_all` simulates. It skips repeated mazes, and gives hopeless trials up."""
    distinct = list({each.key: each for each in mazes}.values())
    networks, jobs = each_on_all(networks, len(distinct))
    return np.abs(run_trials(networks, distinct, jobs, None, None).steps).sum()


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
    networks = [mw.Network.from_json(each) for each in work["networks"]]
    genes = [each["genes"] for each in work["mazes"]]

    def solve(threads):  # from bare genomes, so that decoding and packing count
        fresh = [network.described() for network in networks]
        return maze.solve_all(fresh, [maze.Maze.from_genes(each) for each in genes], threads)

    mazes = [maze.Maze.from_genes(each) for each in genes]
    steps, whole = simulated_steps(networks, mazes), budgeted_steps(solve(1), mazes)
    theirs = [lanes.prepare(work)] if lanes else []
    one, two, *other = best_times(lambda: solve(1), lambda: solve(2), *theirs, repeats=15)
    against = lanes and (
        f"{steps / one / (whole / other[0]):.2f} x the yardstick's {whole / other[0] / 1e6:.0f} M;"
        f" done {other[0] / one:.2f} x sooner"
    )
    show(f"`maze.solve_all`, {name}, 1 thread", f"{steps / one / 1e6:.0f} M steps/s", against or "")
    show(
        "the same, 2 threads", f"{steps / two / 1e6:.0f} M steps/s", f"{one / two:.2f} x one thread"
    )


def step_cost(networks, side, rng):
    """Every trial runs its whole budget here; `solve_all` would give hopeless ones up."""
    genes = maze.random_maze(rng, side**2, side).genes
    course = maze.Maze.from_genes(genes, side, steps=3000)
    steps = budgeted_steps(maze.explore(networks, course, 1)[0][:, None], [course])
    return best_time(lambda: maze.explore(networks, course, 1)) / steps


def run(yardsticks):
    lanes = yardstick(yardsticks, "maze_lanes")
    work = workload(yardsticks)
    rng = np.random.default_rng(5)
    compare("evolved agents and mazes", work, lanes)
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
