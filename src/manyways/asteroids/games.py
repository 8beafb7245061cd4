"""Play networks in Asteroids. Everything is checked here, before it reaches the kernel."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Literal, get_args

import numpy as np
from numpy.typing import ArrayLike

from manyways.asteroids.fly import (
    DISTANCE,
    GAMES,
    GROUND,
    STYLE,
    THRUST,
    TURN,
    Results,
    Watch,
)
from manyways.asteroids.level import MAX_SEED, Level, checked_starts, openings_of
from manyways.asteroids.radar import random_readings
from manyways.asteroids.rules import OUTPUTS, Rules, physics_of
from manyways.base.arrays import (
    MAX_PAIRS,
    checked_int,
    checked_pairs,
    generator,
    limit_pairs,
)
from manyways.base.errors import InputError
from manyways.base.settings import Given
from manyways.neat.network import Network
from manyways.neat.networks import checked_networks, pack_all
from manyways.worlds.driver import Batch
from manyways.worlds.grouping import by_layout, run_in_groups, settings_of
from manyways.worlds.jobs import Jobs, each_on_all
from manyways.worlds.simulation import Device, simulate

Behavior = Literal["AC", "GC", "MAD", "MTR", "NA"]
NO_ACTION = 16  # pads the actions of a game that ended early
_UNLIMITED = 2**31 - 1
UNWATCHED = Watch(False, False, _UNLIMITED)
_PROBE_STREAM = 100
_COLUMNS = {"GC": [GROUND], "MAD": [DISTANCE], "MTR": [THRUST, TURN]}  # of a game's style


@dataclass
class Games:
    """How the games of `play` went.

    `scores`, `steps` and `cleared` are (networks, seeds). `behaviors` is (networks, size), if asked
    for.
    """

    scores: np.ndarray
    steps: np.ndarray
    cleared: np.ndarray  # whether the level, or the last wave, was cleared
    behaviors: np.ndarray | None = None


def play(
    networks: Iterable[Network],
    seeds: Iterable[int | Level],
    threads: int | None = None,
    settings: Given[Rules] = None,
    behavior: str | None = None,
    behavior_seed: int = 0,
    behavior_size: int = 100,
    device: Device = "cpu",
) -> Games:
    """Every network plays the game of every seed or level.

    `settings` is Rules or a dict; without it, each network plays by the rules in its file.
    GC, MAD and MTR come from the first game. `behavior_seed` fixes AC's input states and NA's
    short game, and `behavior_size` is their number of states or actions.
    """
    networks, seeds = checked_networks(networks), checked_starts(seeds)
    behavior = behavior.upper() if isinstance(behavior, str) else behavior
    if behavior not in (None, *get_args(Behavior)):
        raise InputError(
            f"behavior must be one of {', '.join(get_args(Behavior))}, not {behavior!r}"
        )
    if behavior in _COLUMNS and not seeds:
        raise InputError(f"{behavior} is measured in the first game; give a seed or a level")
    seed = checked_int(
        behavior_seed, "behavior_seed", 0, MAX_SEED if behavior == "NA" else 2**64 - 1
    )
    size = checked_int(behavior_size, "behavior_size", 1, MAX_PAIRS)
    if behavior in ("AC", "NA"):
        limit_pairs(len(networks), size)

    watch = Watch(behavior == "MAD", behavior == "GC", _UNLIMITED)
    styled = behavior in _COLUMNS
    results = run_games(networks, seeds, None, threads, settings, watch, 0, device, styled)
    games = Games(*(column.reshape(len(networks), len(seeds)) for column in results[:3]))
    if behavior == "AC":
        games.behaviors = _probed(networks, settings, seed, size)
    elif behavior == "NA":
        games.behaviors = trace(networks, [seed], size, threads, settings).actions
    elif behavior:
        games.behaviors = results.style[:: len(seeds), _COLUMNS[behavior]]
    return games


def _probed(
    networks: Sequence[Network], settings: Given[Rules], seed: int, size: int
) -> np.ndarray:
    """(networks, 4 * size): each one's outputs for random input states."""
    outputs = np.empty((len(networks), size, len(OUTPUTS)), np.float32)
    rules, played = settings_of(networks, settings, "asteroids", Rules)
    for group, own in enumerate(rules):
        rng = generator(seed, _PROBE_STREAM)
        states = (
            random_readings(rng, size, own.radar)
            if own.radar
            else rng.integers(2, size=(size, own.cells))
        )
        chosen = np.flatnonzero(played == group)
        pilots = networks if len(rules) == 1 else [networks[at] for at in chosen.tolist()]
        for alike, members in by_layout(pilots):
            outputs[chosen[members]] = alike.probe(states)
    return outputs.reshape(len(networks), size * len(OUTPUTS))


def styles(
    networks: Iterable[Network],
    seeds: Iterable[int | Level],
    measures: Sequence[str] = STYLE,
    threads: int | None = None,
    settings: Given[Rules] = None,
    steps: int = _UNLIMITED,
    device: Device = "cpu",
) -> tuple[Games, dict[str, np.ndarray]]:
    """Like `play`, for at most `steps`. It also gives each network's mean of some `measures`.

    They are thrust, turn, spin, fire, distance, ground and speed; the last three cost time.
    """
    networks, seeds = checked_networks(networks), checked_starts(seeds)
    if not seeds or {*measures} - {*STYLE}:
        raise InputError(f"give one or more seeds, and measures among {', '.join(STYLE)}")
    steps = checked_int(steps, "steps", 1, _UNLIMITED)
    watch = Watch("distance" in measures, "ground" in measures, steps, "speed" in measures)
    results = run_games(networks, seeds, None, threads, settings, watch, 0, device, styled=True)
    games = Games(*(column.reshape(len(networks), len(seeds)) for column in results[:3]))
    means = results.style.reshape(len(networks), len(seeds), len(STYLE)).mean(axis=1)
    return games, {name: means[:, STYLE.index(name)] for name in measures}


def trace(
    networks: Sequence[Network],
    seeds: Sequence[int | Level],
    steps: int,
    threads: int | None,
    rules: Given[Rules],
) -> Results:
    """The first steps of every game, with the input state and the action of each."""
    return run_games(
        networks, seeds, None, threads, rules, Watch(False, False, steps), traced=steps
    )


def clears(
    networks: Iterable[Network],
    levels: Iterable[Level],
    pairs: ArrayLike,
    threads: int | None = None,
    settings: Given[Rules] = None,
    device: Device = "cpu",
) -> np.ndarray:
    """(pairs,): for rows of (network index, level index), whether that one clears that level."""
    networks, starts = checked_networks(networks), checked_starts(levels)
    jobs = checked_pairs(pairs, len(networks), len(starts))
    return run_games(networks, starts, jobs, threads, settings, UNWATCHED, device=device).cleared


def run_games(
    networks: Sequence[Network],
    games: Sequence[int | Level],
    pairs: np.ndarray | None,
    threads: int | None,
    settings: Given[Rules],
    watch: Watch,
    traced: int = 0,
    device: Device = "cpu",
    styled: bool = False,
) -> Results:
    """Play checked (network, game) pairs, or else all. Only `styled` results have a style."""
    networks, jobs = each_on_all(networks, len(games)) if pairs is None else (networks, Jobs(pairs))
    rules, played = settings_of(networks, settings, "asteroids", Rules)
    count = jobs.total
    results = Results(
        np.zeros(count, np.int64),
        np.zeros(count, np.int64),
        np.zeros(count, bool),
        np.zeros((count if styled else 0, len(STYLE))),
        np.zeros((count, traced), np.uint32),
        np.full((count, traced), NO_ACTION, np.uint8),
    )

    def run(
        networks: Sequence[Network],
        games: Sequence[int | Level],
        jobs: Jobs,
        results: Results,
        group: int,
    ) -> None:
        own = rules[group]
        packed = pack_all(networks, len(own.inputs), len(OUTPUTS))
        batch = Batch(packed, openings_of(games, own), (physics_of(own), watch), jobs, results)
        simulate(GAMES, batch, threads, device)

    if len(rules) == 1:
        run(networks, games, jobs, results, 0)
    else:
        for network, group in zip(networks, played.tolist(), strict=True):
            pack_all([network], len(rules[group].inputs), len(OUTPUTS))  # also those with no job
        pairs = jobs.pairs()
        run_in_groups(run, networks, games, pairs, results, played[pairs[:, 0]])
    return results
