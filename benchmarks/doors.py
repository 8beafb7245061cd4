"""Every preset, command and public function, small and large. The baseline is the smaller size."""

import tempfile
from functools import partial
from pathlib import Path

import numpy as np
from mazes import with_hidden
from timing import best_time, command, show, span

import manyways as mw
from manyways import asteroids, maze
from manyways.maze.formats.files import OUR_MAZE

RNG = np.random.default_rng(77)


def scaling(work, unit, sizes, prepare):
    """`prepare(size)` gives the function to time. Shows how the cost of one unit grows."""
    costs = [best_time(prepare(size), 2) / size for size in sizes]
    each = ", ".join(span(cost) for cost in costs)
    show(
        f"{work}: {', '.join(f'{size:,}' for size in sizes)} {unit}s",
        f"{each} each",
        f"{costs[-1] / costs[0]:.2f} x the smallest",
    )


def generation(population, **settings):
    search = mw.Search(10, 2, 77, population=population, **settings)
    behaviors = RNG.random((population, 2))

    def once():
        search.ask()
        search.tell(RNG.random(population), behaviors)

    for _ in range(15):
        once()
    return once


def networks_of(count, inputs=10, outputs=2, hidden=0, **settings):
    """Kin, as in one run: they share their structure and differ in weights."""
    (founder,) = with_hidden(
        mw.Search(inputs, outputs, 77, population=1, weight_start=1, **settings).ask(), hidden, RNG
    )
    vary = mw.Mutation(add_connection=0, add_neuron=0, delete_connection=0, weight_sigma=0.5)
    return mw.Networks.of([vary(founder, RNG) for _ in range(count)])


def library(folder):
    sizes, mazes = (150, 1_500, 10_000), [maze.random_maze(RNG, 30) for _ in range(10)]
    scaling("`Search` ask and tell", "network", sizes, generation)
    scaling(
        "the same with novelty, which compares all pairs",
        "network",
        sizes,
        partial(generation, novelty=0.5),
    )
    scaling(
        "`networks(cases)`, 100 cases",
        "network",
        sizes,
        lambda n: partial(networks_of(n), RNG.random((100, 10))),
    )
    scaling(
        "`networks.step`",
        "network",
        sizes,
        lambda n: partial(networks_of(n).step, RNG.random((n, 10))),
    )
    scaling(
        "`maze.solve_all`, 10 mazes",
        "network",
        sizes,
        lambda n: partial(maze.solve_all, networks_of(n), mazes, 1),
    )
    scaling(
        "`maze.explore`, walls at any angle",
        "network",
        sizes,
        lambda n: partial(maze.explore, networks_of(n), maze.load(OUR_MAZE), 1),
    )
    scaling(
        "`asteroids.play`, 3 games",
        "network",
        sizes,
        lambda n: partial(asteroids.play, networks_of(n, 12, 4, recurrent=True), range(3), 1),
    )

    def round_trip(population):
        search = mw.Search(10, 2, population=population)
        return lambda: search.save(folder / "search.npz") or mw.Search.load(folder / "search.npz")

    scaling("`Search.save` and `load`", "network", sizes, round_trip)
    scaling(
        "`Maze.from_genes` and `navigate`",
        "cell",
        (100, 10_000),
        lambda n: partial(
            decode_and_drive, networks_of(1)[0], maze.random_maze(RNG, n, int(n**0.5))
        ),
    )
    scaling(
        "`maze.diversity`",
        "pair",
        (200**2, 2000**2),
        lambda n: partial(maze.diversity, list(RNG.random((int(n**0.5), 500, 2)))),
    )

    hiddens = (0, 12, 50)
    agents = [networks_of(150, hidden=hidden) for hidden in hiddens]
    pilots = [networks_of(150, 12, 4, hidden, recurrent=True) for hidden in hiddens]
    row, rng = [0.5] * 10, np.random.default_rng(0)
    for work, costs in {
        "a maze step": [
            best_time(partial(maze.explore, each, mazes[0], 1)) / 150 / 600 for each in agents
        ],
        "an Asteroids step": [
            best_time(partial(asteroids.play, each, range(10), 1), 2)
            / asteroids.play(each, range(10)).steps.sum()
            for each in pilots
        ],
        "one call of a network": [repeated(each[0], row) for each in agents],
        "`Mutation`": [repeated(mw.Mutation(), each[0], rng) for each in agents],
        "`weight_distance`": [repeated(mw.weight_distance, each[0], each[1]) for each in agents],
        "`Network.save` and `load`": [
            best_time(lambda n=each[0]: n.save(folder / "n.json") or mw.load(folder / "n.json"))
            for each in agents
        ],
    }.items():
        show(
            f"{work}: 0, 12, 50 hidden neurons",
            ", ".join(map(span, costs)),
            f"{costs[-1] / costs[0]:.1f} x with none",
        )
    show("`maze.Walk.step`", span(repeated(maze.Walk(mazes[0]).step, [0.6, 0.6])))
    show(
        "`asteroids.Game.step`",
        span(
            repeated(
                asteroids.Game(0, asteroids.Rules(timer=10_000, lives=1000)).step, [0, 1, 0, 1]
            )
        ),
    )


def decode_and_drive(network, course):
    return maze.navigate(network, maze.Maze.from_genes(course.genes, course.side))


def repeated(function, *arguments):
    return best_time(lambda: [function(*arguments) for _ in range(1000)], 3) / 1000


def commands(folder):
    def run(name, preset, **settings):
        changes = [part for key, value in settings.items() for part in ("--set", f"{key}={value}")]
        seconds, megabytes = command("run", preset, "--seed", 77, "--out", folder / name, *changes)
        return seconds, f"{span(seconds)}, {megabytes:.0f} MB"

    run("mcc", "mcc")
    for preset, settings in {
        "mcc-control": {},
        "mcc-expanding": {"batches": 500},
        "mcc-asteroids": {"batches": 200},
        "asteroids": {"generations": 50},
        "maze-novelty": {},
        "gym": {},
    }.items():
        show(
            f"`run {preset}`" + "".join(f", {value} {key}" for key, value in settings.items()),
            run(preset, preset, **settings)[1],
        )
    for name, preset in (("mcc", "mcc"), ("asteroids", "asteroids")):
        controller = max((folder / name / "controllers").iterdir())
        picture = folder / ("replay.gif" if name == "asteroids" else "replay.png")
        calls = [
            ("resume", folder / name),
            ("report", folder / name),
            ("roster", folder / name),
            ("replay", controller, "--out", picture),
        ]
        show(
            f"`resume` at the end, `report`, `roster`, `replay`: {preset}",
            ", ".join(span(command(*call)[0]) for call in calls),
        )
    show("`config mcc`", span(command("config", "mcc")[0]))
    show(
        "`study maze-novelty --runs 20`",
        span(command("study", "maze-novelty", "--runs", 20, "--out", folder / "study")[0]),
    )


def run(_):
    with tempfile.TemporaryDirectory() as folder:
        library(Path(folder))
        commands(Path(folder))
