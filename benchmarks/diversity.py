"""Quality diversity in one maze, beside pyribs on the same simulator; and elites under noise.

Times are processor time on one core. Each method's settings were tuned on seeds under 10.
"""

import statistics
import time
from functools import partial
from itertools import pairwise

import numpy as np
from ribs.archives import GridArchive
from ribs.emitters import EvolutionStrategyEmitter, IsoLineEmitter
from ribs.schedulers import Scheduler
from threadpoolctl import threadpool_limits
from timing import show, span

import manyways as mw
from manyways import asteroids, maze
from manyways.asteroids.presets.blend import PilotSearchSettings
from manyways.maze.formats.files import OUR_MAZE
from manyways.maze.presets.novelty import MazeSearchSettings, attempt, extent

EVALUATIONS, SIDE, SEEDS = 250_000, 50, range(900, 910)
# A hidden layer helped CMA-MAE, and made MAP-Elites slower and no better.
DIRECT, LAYERED = (10, 2), (10, 8, 2)
TUNED = {
    "selection": "elites",
    "recurrent": False,
    "population": 500,
    "rarity": 2,
    "crossover": 0,
    "weight_mutation": 1,
    "weight_share": 1,
    "weight_sigma": 0.3,
    "weight_replace": 0,
}


def weights_in(layers):
    return sum((before + 1) * after for before, after in pairwise(layers))


def floor_of(course):
    return -np.hypot(*np.ptp(extent(course), axis=1))


def grid(course, seed, size, **more):
    shape = {"solution_dim": size, "dims": (SIDE, SIDE), "ranges": extent(course)}
    return GridArchive(**shape, qd_score_offset=floor_of(course), seed=seed, **more)


def ours(course, seed, **settings):
    usual = dict(MazeSearchSettings(recurrent=True, cells=SIDE**2, bounds=extent(course)))
    search = mw.Search(10, 2, seed, **usual | settings)
    return search.ask, search.tell


def map_elites(course, seed):
    archive = grid(course, seed, weights_in(DIRECT))
    first = np.random.default_rng(seed).normal(0, 0.5, (500, archive.solution_dim))
    emitter = IsoLineEmitter(
        archive, initial_solutions=first, iso_sigma=0.3, line_sigma=0.2, batch_size=500, seed=seed
    )
    return on_weights(Scheduler(archive, [emitter]), DIRECT)


def cma_mae(course, seed):
    size = weights_in(LAYERED)
    archive = grid(course, seed, size, learning_rate=0.5, threshold_min=floor_of(course))
    rules = {"ranker": "imp", "selection_rule": "mu", "restart_rule": "basic", "batch_size": 36}
    emitters = [
        EvolutionStrategyEmitter(
            archive, x0=np.zeros(size), sigma0=0.5, seed=100 * seed + n, **rules
        )
        for n in range(15)
    ]
    return on_weights(
        Scheduler(archive, emitters, result_archive=grid(course, seed, size)), LAYERED
    )


def on_weights(scheduler, layers):
    return lambda: mw.Networks.from_weights(scheduler.ask(), layers, "tanh"), scheduler.tell


def one_run(method, course, seed, budget=EVALUATIONS):
    """Afterwards, the results of any method go into one kind of archive, which is pyribs'."""
    began, results, count, simulating, solved_after = time.process_time(), [], 0, 0, np.inf
    ask, tell = method(course, seed)
    while count < budget:
        networks = ask()
        _ = networks.packed  # counts as the method's time, as it does within from_weights
        before = time.process_time()
        results.append(result := attempt(networks, course, threads=1))
        simulating += time.process_time() - before
        if result.solved.any():
            solved_after = min(solved_after, time.process_time() - began)
        tell(result.score, result.behavior)
        count += len(networks)
    seconds, judge = time.process_time() - began, grid(course, 0, 1)
    judge.add(
        np.zeros((budget, 1)),
        np.concatenate([result.score for result in results])[:budget],
        np.concatenate([result.behavior for result in results])[:budget],
    )
    return judge.stats.coverage, judge.stats.qd_score, seconds, seconds - simulating, solved_after


def in_maze(course):
    methods = {
        "pyribs' MAP-Elites": map_elites,
        "pyribs' CMA-MAE": cma_mae,
        "elites, tuned": partial(ours, **TUNED),
        "elites, the preset's settings": partial(ours, selection="elites"),
        "local, the preset's settings": partial(ours, selection="local"),
    }
    for method in methods.values():
        one_run(method, course, 0, 20_000)  # compiles
    runs = [[one_run(method, course, seed) for method in methods.values()] for seed in SEEDS]
    table = np.array(runs, float).transpose(1, 2, 0)  # (methods, figures, seeds)
    quickest = table[:2, 2].mean(axis=1).min()
    for name, (coverage, qd, seconds, own, solved_after) in zip(methods, table, strict=True):
        show(
            f"{name}, {len(SEEDS)} seeds of {EVALUATIONS:,}",
            f"solved {np.isfinite(solved_after).sum()}, after a median of"
            f" {statistics.median(solved_after):.2f} s; coverage {coverage.mean():.2%} ±"
            f" {coverage.std(ddof=1):.2%}; QD-score {qd.mean():,.0f} ± {qd.std(ddof=1):,.0f}",
            f"{span(seconds.mean())}, {span(own.mean())} of it outside the simulator:"
            f" {quickest / seconds.mean():.2f} x the speed of pyribs' faster",
        )


def building(course, layers):
    matrix, times = np.random.default_rng(0).normal(size=(5000, weights_in(layers))), []
    for _ in range(12):
        began = time.process_time()
        networks = mw.Networks.from_weights(matrix, layers)
        built = time.process_time()
        maze.explore(networks, course, threads=1)
        times.append((built - began, time.process_time() - built))
    build, explore = np.median(times, axis=0)
    show(
        f"`Networks.from_weights`, 5,000 of layers {layers}, packed",
        span(build),
        f"{build / explore:.2f} of one `explore`, {span(explore)}",
    )


def under_noise(retest):
    """What the elites of a search for pilots are said to score, and what they do in new games."""
    figures = []
    for seed in SEEDS[:5]:
        own = {"selection": "elites", "bounds": [(0, 1), (-1, 1)], "cells": 100, "retest": retest}
        search, rng = PilotSearchSettings(**own).search(12, 4, seed), np.random.default_rng(seed)
        for _ in range(300):
            games = asteroids.play(
                search.ask(), rng.integers(100, 2**31, size=3), 1, behavior="MTR"
            )
            search.tell(games.scores.mean(axis=1), games.behaviors)
        held_out = asteroids.play(search.elites.networks, range(100), 1).scores
        figures.append((search.elites.scores.mean(), held_out.mean()))
    (claimed, true), (_, spread) = np.mean(figures, axis=0), np.std(figures, axis=0, ddof=1)
    show(
        f"Asteroids elites, retest = {retest}, 5 seeds",
        f"{true:,.0f} ± {spread:,.0f} in new games",
        f"{claimed:,.0f} on record",
    )


def run(maze_file):
    course = maze.load(maze_file or OUR_MAZE)
    with threadpool_limits(1), mw.using_threads(1):
        building(course, DIRECT)
        building(course, LAYERED)
        under_noise(0)
        under_noise(0.25)
        in_maze(course)
