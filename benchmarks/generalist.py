"""Default runs of `grid` on levels that they never met, beside the wall follower.

python benchmarks/generalist.py [--seeds N ...] [--jaxued FILE] [--out FOLDER]

FILE is JSON whose "tests" has JaxUED's levels by name, as rows of text. Use a quiet machine.
"""

import argparse
import json
import tempfile
from pathlib import Path

import numpy as np
from timing import command

import manyways as mw
from manyways import grid

RANDOM, WORST, LARGE, SIDE = 10_000, 100, 100, 51


def by_network(network):
    return lambda world, levels, seeds: world.play([network], seeds, tasks=levels).solved[0]


def by_script(world, levels, seeds):
    """It has no chance in it, so one episode stands for all."""
    script, solved = grid.WallFollower(), []
    for level in levels:
        episode = world.start(0, level)
        script.reset()
        while not episode.over:
            episode.step(script(episode.inputs))
        solved.append([episode.result.solved])
    return np.array(solved)


def shares(play, named):
    """The worst levels are found in some episodes, and scored in others."""
    rng, world = np.random.default_rng(2027), grid.world().compiled()
    levels = [grid.random_level(rng) for _ in range(RANDOM)]
    large = [grid.perfect_maze(rng, SIDE) for _ in range(LARGE)]
    solved = play(world, levels, range(10)).mean(axis=1)
    worst = [levels[index] for index in solved.argsort(kind="stable")[:WORST]]
    return [
        play(world, named, range(100)).mean() if named else np.nan,
        solved.mean(),
        play(world, worst, range(10, 20)).mean(),
        play(grid.world(2 * SIDE**2).compiled(), large, [0]).mean(),
    ]


def show(name, figures, *more):
    print("|", " | ".join([name, *(f"{each:.3f}" for each in figures), *more]), "|", flush=True)


parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("--seeds", type=int, nargs="+", default=range(801, 806))
parser.add_argument("--jaxued", type=Path)
parser.add_argument("--out", type=Path, help="where to keep the runs")
arguments = parser.parse_args()
texts = json.loads(arguments.jaxued.read_text())["tests"].values() if arguments.jaxued else []
named, rows = [grid.from_text("\n".join(text)) for text in texts], []
print("| | JaxUED's | random | worst 1% | 51 x 51 | steps | time | memory |\n" + "|---" * 8 + "|")
with tempfile.TemporaryDirectory() as temporary:
    command("run", "grid", "--set", "generations=1", "--out", Path(temporary, "compiling"))
    for seed in arguments.seeds:
        folder = Path(arguments.out or temporary, str(seed))
        seconds, memory = command("run", "grid", "--seed", seed, "--out", folder)
        rows.append(shares(by_network(mw.load(folder / "controllers/champion.json")), named))
        steps = mw.open(folder).metrics["steps"][-1]
        show(
            f"seed {seed}", rows[-1], f"{steps / 1e9:.1f} G", f"{seconds:.0f} s", f"{memory:.0f} MB"
        )
show("mean", np.mean(rows, axis=0), "", "", "")
show("the wall follower", shares(by_script, named), "", "", "")
