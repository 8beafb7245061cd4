"""Asteroids: play, everything around it, and the state-action table."""

import statistics
from typing import get_args
from unittest.mock import patch

import numpy as np
from mazes import with_hidden
from timing import best_time, best_times, show, span, timed, yardstick

import manyways as mw
from manyways import asteroids
from manyways.app.plans import plan_from
from manyways.asteroids import games
from manyways.domain.bound import BoundDomain, Resources
from manyways.worlds import simulation

SEEDS = range(500, 510)


def pilots(**settings):
    plan = plan_from("asteroids", {"seed": 11, **settings})
    domain = BoundDomain(plan.source, plan.preset, plan.settings, Resources(2))
    return mw.SearchExperiment(domain.settings, 2, domain=domain)


def compare(name, networks, pace):
    def play(threads):  # from bare genomes, so that packing counts
        return asteroids.play(mw.Networks.from_state(networks.state()), SEEDS, threads)

    steps, (connections, hidden) = play(1).steps.sum(), networks.sizes()
    one, two = best_times(lambda: play(1), lambda: play(2), repeats=15)
    size = f"{connections.mean():.0f} connections, {hidden.mean():.1f} hidden"
    against = f"{steps / one / pace:.1f} x the yardstick's {pace / 1e6:.1f} M" if pace else ""
    show(
        f"`asteroids.play`, 150 x 10, {name} ({size}), 1 thread",
        f"{steps / one / 1e6:.0f} M steps/s",
        against,
    )
    show(
        "the same, 2 threads", f"{steps / two / 1e6:.0f} M steps/s", f"{one / two:.2f} x one thread"
    )


def overhead(behavior):
    """A generation less its ten games, with the archive full. NA's short game counts."""
    experiment = pilots(behavior=behavior)
    playing = []
    play = simulation.together
    for _ in range(14):
        experiment.search.novelty.add(experiment.evaluate(experiment.search.ask())[1])
        experiment.step()
    with patch.object(
        simulation, "together", lambda *job: playing.append(timed(lambda: play(*job)))
    ):
        return statistics.mean(
            playing.clear() or timed(experiment.step) - playing[0] for _ in range(40)
        )


def run(yardsticks):
    scalar = yardstick(yardsticks, "asteroids_scalar")
    pace = scalar and scalar.steps_per_second()
    experiment = pilots()
    compare("fresh", experiment.search.ask(), pace)
    for _ in range(200):
        experiment.step()
    compare("generation 200", experiment.search.ask(), pace)
    grown = with_hidden(experiment.search.ask(), 16, np.random.default_rng(0))
    compare("the same grown", mw.Networks.of(grown), pace)

    costs = ", ".join(f"{name} {overhead(name) * 1e3:.1f}" for name in get_args(games.Behavior))
    show("all but play in a generation", f"{costs} ms")
    wide = pilots(games=2, game={"sectors": 5, "rings": 4})
    for _ in range(200):
        wide.step()
    best = [entry.network for entry in wide.search.hall.entries()[:4]]
    show(
        "Table 1: four pilots on 2^20 states",
        span(best_time(lambda: asteroids.action_distances(best), 2)),
    )
