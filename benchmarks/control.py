"""Held-out scores on four Gymnasium tasks within 50,000 episodes: our defaults, or neat-python.

python benchmarks/control.py [--peer] [--tasks ID ...] [--seeds N ...]

LunarLander needs `pip install "gymnasium[box2d]"`. Each run uses one core.
"""

import argparse
import configparser
import random
import tempfile
import time
from pathlib import Path
from unittest import mock

import gymnasium
import numpy as np
from gymnasium.wrappers import TimeLimit

TASKS = ("MountainCar-v0", "Pendulum-v1", "Acrobot-v1", "LunarLander-v3")
BUDGET, HELD_OUT = 50_000, range(100)
PEER_POPULATION, PEER_EPISODES = 150, 5


def ours(task, seed, folder):
    """Every episode counts, also those that measure, validate, test and film."""
    import manyways as mw

    resets, reset = [], TimeLimit.reset

    def counted(env, **keywords):
        resets.append(1)
        return reset(env, **keywords)

    with mock.patch.object(TimeLimit, "reset", counted):
        done = mw.run("gym", env=task, seed=seed, out=folder, threads=1, progress=False)
    return {"held-out": done.result["held_out_score"], "episodes": len(resets)}


def peer_config(inputs, outputs, path):
    """The values of neat-python's lunar-lander example, but for its early end."""
    import neat

    genome = {"num_inputs": inputs, "num_outputs": outputs, "num_hidden": 0, "feed_forward": True}
    genome |= {"initial_connection": "partial_direct 0.5", "enabled_default": True}
    genome |= {"enabled_mutate_rate": 0.01}
    for kind in ("disjoint", "weight"):
        genome[f"compatibility_{kind}_coefficient"] = 1
    for part in ("conn", "node"):
        genome |= {f"{part}_add_prob": 0.15, f"{part}_delete_prob": 0.1}
    for part, only in (("activation", "clamped"), ("aggregation", "sum")):
        genome |= {f"{part}_default": only, f"{part}_options": only, f"{part}_mutate_rate": 0}
    names = "init_mean", "init_stdev", "mutate_rate", "mutate_power", "replace_rate"
    usual = 0, 1, 0.8, 0.4, 0.02
    for part, values in (("weight", usual), ("bias", usual), ("response", (1, 0, 0.1, 0.01, 0))):
        genome |= {f"{part}_{name}": value for name, value in zip(names, values, strict=True)}
        genome |= {f"{part}_min_value": -30, f"{part}_max_value": 30}
    parser = configparser.ConfigParser()
    parser["DefaultGenome"] = genome
    parser["NEAT"] = {"pop_size": PEER_POPULATION, "reset_on_extinction": False}
    parser["NEAT"].update(
        fitness_criterion="max", fitness_threshold="200", no_fitness_termination="True"
    )
    parser["DefaultSpeciesSet"] = {"compatibility_threshold": 3}
    parser["DefaultStagnation"] = {"max_stagnation": 15, "species_elitism": 4}
    parser["DefaultStagnation"]["species_fitness_func"] = "mean"
    parser["DefaultReproduction"] = {"elitism": 2, "survival_threshold": 0.2, "min_species_size": 2}
    with open(path, "w") as file:
        parser.write(file)
    kinds = neat.DefaultReproduction, neat.DefaultSpeciesSet, neat.DefaultStagnation
    return neat.Config(neat.DefaultGenome, *kinds, str(path))


def peer(task, seed, folder):
    """Its best genome of the whole budget, and the one at which the example would have ended."""
    import neat

    env, rng = gymnasium.make(task, disable_env_checker=True), np.random.default_rng(seed)
    actions, threshold = env.action_space, env.spec.reward_threshold
    discrete = isinstance(actions, gymnasium.spaces.Discrete)
    sizes = map(gymnasium.spaces.flatdim, (env.observation_space, actions))
    config, figures = peer_config(*sizes, Path(folder, "config")), {"episodes": 0}

    def score(genome, seeds):
        network, total = neat.nn.FeedForwardNetwork.create(genome, config), 0.0
        for each in seeds:
            (observation, _), over = env.reset(seed=each), False
            while not over:
                outputs = network.activate(observation.tolist())
                action = outputs.index(max(outputs)) if discrete else actions.high * outputs
                observation, reward, terminated, truncated, _ = env.step(action)
                total, over = total + reward, terminated or truncated
        return total / len(seeds)

    def evaluate(genomes, _):
        for _, genome in genomes:
            genome.fitness = score(genome, rng.integers(2**21, 2**31, PEER_EPISODES).tolist())
        figures["episodes"] += len(genomes) * PEER_EPISODES
        top = max((genome for _, genome in genomes), key=lambda genome: genome.fitness)
        if top.fitness > best[0]:  # kept here, since an elite's fitness is overwritten
            best[:] = top.fitness, top
        if threshold is not None and top.fitness >= threshold and "early end" not in figures:
            figures.update(
                {"early end": figures["episodes"], "held-out then": score(top, HELD_OUT)}
            )

    random.seed(seed)
    best, population = [-np.inf, None], neat.Population(config)
    while figures["episodes"] + len(population.population) * PEER_EPISODES <= BUDGET:
        population.run(evaluate, 1)
    return {"held-out": score(best[1], HELD_OUT)} | figures


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--peer", action="store_true", help="run neat-python, and not manyways")
    parser.add_argument("--tasks", nargs="+", default=TASKS)
    parser.add_argument("--seeds", nargs="+", type=int, default=range(900, 905))
    arguments = parser.parse_args()
    for task in arguments.tasks:
        for seed in arguments.seeds:
            began = time.process_time()
            with tempfile.TemporaryDirectory() as folder:
                figures = (peer if arguments.peer else ours)(task, seed, folder)
            figures["CPU seconds"] = time.process_time() - began
            shown = (f"{name} {value:,.0f}" for name, value in figures.items())
            print(f"{task}, seed {seed}: {', '.join(shown)}", flush=True)
