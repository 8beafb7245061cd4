"""Own domains, selections, the history and exports: small and large, called and as commands."""

import runpy
import tempfile
from functools import partial
from itertools import count
from pathlib import Path

from doors import RNG, generation, networks_of, scaling
from timing import command, show, span

import manyways as mw
from manyways import maze

EXAMPLES = Path(__file__).parent.parent / "examples"
SIZES = 150, 10_000


def example(name):
    return runpy.run_path(EXAMPLES / f"{name}.py")


def aim(network, seed):
    return mw.Result(network([0.5])[0], behavior=network([1]))


def hits(network, mark, seed):
    miss = abs(network([1])[0] - mark[0])
    return mw.Result(-miss, solved=miss < 0.05)


def library(folder):
    names = (folder / str(number) for number in count())

    def run(domain, **settings):
        return lambda: mw.run(domain, settings, seed=77, out=next(names), progress=False).folder

    for selection in ("elites", "local"):
        scaling(
            f"`Search`, {selection}", "network", SIZES, partial(generation, selection=selection)
        )
    scaling(
        "`Networks.from_weights`",
        "network",
        SIZES,
        lambda n: partial(mw.Networks.from_weights, RNG.random((n, 106)), (10, 8, 2)),
    )
    scaling(
        "`Search(start=...)`",
        "network",
        SIZES,
        lambda n: partial(mw.Search, 10, 2, start=networks_of(n), population=n),
    )
    pole, racer = example("pole_world"), example("racer_world")
    scaling(
        "`World.play`",
        "seed",
        (3, 3000),
        lambda n: partial(pole["world"].play, networks_of(10, 4, 2), range(n)),
    )
    scaling(
        "`mw.run`, a plain function",
        "evaluation",
        (1500, 50_000),
        lambda n: run(mw.Domain(aim, 1, 2), population=n // 10, generations=10),
    )
    marks = mw.Domain(
        hits, 1, 1, tasks=[[0.5]], mutate=lambda mark, rng: [mark[0] + rng.normal(0, 0.05)]
    )
    scaling("the same with tasks", "step", (50, 500), lambda n: run(marks, batches=n))
    scaling(
        "`mw.run`, a `World`",
        "step",
        (20, 200),
        lambda n: run(pole["pole"], generations=n, stop_when_solved=False),
    )
    scaling("the same with tasks", "step", (50, 500), lambda n: run(racer["racer"], batches=n))

    def reading(batches):
        done = run("mcc", batches=batches)()
        return lambda: (
            mw.open(done).births,
            mw.open(done).agents(batches // 2),
            mw.open(done).tasks(),
        )

    scaling("`mw.open`, its births and a population", "step", (100, 1000), reading)
    for ending in ("js", "cs", "onnx"):
        scaling(
            f"`mw.export` to .{ending}",
            "neuron",
            (10, 500),
            lambda n, to=folder / f"a.{ending}": partial(
                mw.export, networks_of(1, hidden=n)[0], to, force=True
            ),
        )
    for ending in ("tmx", "png"):

        def there_and_back(cells, to=folder / f"a.{ending}"):
            course = maze.random_maze(RNG, cells, int(cells**0.5))
            return lambda: (mw.export(course, to, force=True), to.suffix == ".png" or maze.load(to))

        scaling(
            f"a maze to .{ending}" + (" and back" if ending == "tmx" else ""),
            "cell",
            (100, 10_000),
            there_and_back,
        )


def commands(folder):
    def run(name, *line):
        return command("run", *line, "--seed", 77, "--out", folder / name, PYTHONPATH=str(EXAMPLES))

    calls = {
        "`run pole_world:pole`": lambda: run("pole", "pole_world:pole"),
        "`run racer_world:racer`": lambda: run("racer", "racer_world:racer"),
        "`run maze-novelty`, elites": lambda: run(
            "elites", "maze-novelty", "--set", "selection=elites"
        ),
        "`export`": lambda: command(
            "export", folder / "pole/controllers/champion.json", folder / "pole.js"
        ),
    }
    for name, call in calls.items():
        seconds, megabytes = call()
        show(name, f"{span(seconds)}, {megabytes:.0f} MB")


def run(_):
    with tempfile.TemporaryDirectory() as folder:
        library(Path(folder))
        commands(Path(folder))
