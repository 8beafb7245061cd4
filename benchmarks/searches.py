"""Search and novelty, beside neat-python and pyribs, on one core."""

import random
import tempfile
from pathlib import Path

import neat
import numpy as np
from ribs.archives import ProximityArchive
from threadpoolctl import threadpool_limits
from timing import best_times, show, span, timed

import manyways as mw

CASES, ANSWERS = [(0.0, 0.0), (0.0, 1.0), (1.0, 0.0), (1.0, 1.0)], [0, 1, 1, 0]
GENERATIONS = 50


def neat_python(population, inputs, outputs):
    """A neat-python population with the same rates of change as our defaults."""
    ours = mw.SearchSettings()
    genome = {
        "num_inputs": inputs, "num_outputs": outputs, "num_hidden": 0, "feed_forward": True,
        "initial_connection": "full_direct", "conn_add_prob": ours.add_connection,
        "conn_delete_prob": 0, "compatibility_weight_coefficient": 0.4,
        "node_add_prob": ours.add_neuron, "node_delete_prob": 0, "enabled_default": True,
        "enabled_mutate_rate": 0, "compatibility_disjoint_coefficient": 1,
    }  # fmt: skip
    for name, default in (("activation", "sigmoid"), ("aggregation", "sum")):
        genome |= {f"{name}_default": default, f"{name}_options": default, f"{name}_mutate_rate": 0}
    for name, mean, varies in (("weight", 0, 1), ("bias", 0, 1), ("response", 1, 0)):
        rates = {
            "init_mean": mean,
            "init_stdev": varies,
            "mutate_rate": 0.4 * varies,
            "mutate_power": 0.5,
        }
        rates |= {"replace_rate": 0.02 * varies, "min_value": -5, "max_value": 5}
        genome |= {f"{name}_{key}": value for key, value in rates.items()}
    sections = {
        "NEAT": (
            {"fitness_criterion": "max", "fitness_threshold": 1e9, "pop_size": population}
            | {"reset_on_extinction": True, "no_fitness_termination": True}
        ),
        "DefaultGenome": genome,
        "DefaultSpeciesSet": {"compatibility_threshold": 3},
        "DefaultStagnation": {
            "species_fitness_func": "max",
            "max_stagnation": 15,
            "species_elitism": 1,
        },
        "DefaultReproduction": {"elitism": 1, "survival_threshold": 0.15, "min_species_size": 1},
    }
    with tempfile.TemporaryDirectory() as folder:
        text = "".join(
            f"[{name}]\n" + "".join(f"{k} = {v}\n" for k, v in keys.items())
            for name, keys in sections.items()
        )
        Path(folder, "config").write_text(text)
        kinds = (
            neat.DefaultGenome,
            neat.DefaultReproduction,
            neat.DefaultSpeciesSet,
            neat.DefaultStagnation,
        )
        random.seed(0)
        return neat.Population(neat.Config(*kinds, str(Path(folder, "config"))))


def reproduction(population):
    scores = np.random.default_rng(0).random((GENERATIONS, population))

    def ours():
        search = mw.Search(10, 2, population=population)
        for row in scores:
            search.ask()
            search.tell(row)

    def at_random(genomes, _):
        for _, genome in genomes:
            genome.fitness = random.random()

    times = best_times(
        ours, lambda: neat_python(population, 10, 2).run(at_random, GENERATIONS), repeats=3
    )
    mine, theirs = (seconds / scores.size for seconds in times)
    show(
        f"reproduction and speciation, population {population:,}",
        f"{span(mine)} a genome",
        f"{theirs / mine:.0f} x neat-python's {span(theirs)}",
    )


def xor():
    def ours():
        search = mw.Search(2, 1)
        for _ in range(GENERATIONS):
            search.tell((4 - np.abs(search.ask()(CASES)[:, :, 0] - ANSWERS).sum(axis=1)) ** 2)

    def evaluate(genomes, config):
        for _, genome in genomes:
            network = neat.nn.FeedForwardNetwork.create(genome, config)
            errors = (
                abs(network.activate(case)[0] - answer)
                for case, answer in zip(CASES, ANSWERS, strict=True)
            )
            genome.fitness = (4 - sum(errors)) ** 2

    mine, theirs = best_times(ours, lambda: neat_python(150, 2, 1).run(evaluate, GENERATIONS))
    show(
        "XOR, population 150",
        f"{GENERATIONS / mine:,.0f} generations/s",
        f"{theirs / mine:.0f} x neat-python's {GENERATIONS / theirs:.0f}",
    )


def one_call(inputs, outputs):
    """The smallest networks, with no hidden neuron, where our overhead weighs most."""
    peer, row, calls = neat_python(2, inputs, outputs), [0.5] * inputs, 20_000
    functions = (
        mw.Search(inputs, outputs).ask()[0],
        neat.nn.FeedForwardNetwork.create(peer.population[1], peer.config).activate,
    )
    times = best_times(
        *(lambda f=function: [f(row) is None for _ in range(calls)] for function in functions)
    )
    mine, theirs = (seconds / calls for seconds in times)
    show(
        f"one call of one network, {inputs} inputs",
        span(mine),
        f"{theirs / mine:.2f} x neat-python's {span(theirs)}",
    )


def novelty(size):
    rng, mine, theirs = np.random.default_rng(0), [], []
    stored = rng.random((10_000, size))
    ours = mw.Novelty(archive=20_000)
    ours.add(stored)
    peer = ProximityArchive(solution_dim=1, measure_dim=size, k_neighbors=15, novelty_threshold=0.0)
    peer.add(np.zeros((10_000, 1)), None, stored)
    for _ in range(6):
        batch, results = rng.random((250, size)), []
        everyone = np.concatenate([batch, ours.archive])
        brute = [np.sort(np.linalg.norm(everyone - row, axis=1))[1:16].mean() for row in batch[:20]]
        mine.append(timed(lambda: results.append(ours(batch))))  # noqa: B023
        theirs.append(timed(lambda: peer.add(np.zeros((250, 1)), None, batch)))  # noqa: B023
        np.testing.assert_allclose(results[0][:20], brute, rtol=1e-12)
    show(
        f"novelty of 250 against 10,000, {size} dimensions",
        span(min(mine)),
        f"{min(theirs) / min(mine):.1f} x pyribs' {span(min(theirs))}",
    )


def run(_):
    with threadpool_limits(1), mw.using_threads(1):
        reproduction(250)
        xor()
        one_call(2, 1)
        one_call(10, 2)
        novelty(2)
        novelty(400)
