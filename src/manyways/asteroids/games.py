"""Play networks in Asteroids. Everything is checked here, before it reaches the kernel."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal, get_args

import numpy as np
from numpy.typing import ArrayLike

from manyways.asteroids.fly import DISTANCE, GAMES, GROUND, STYLE, THRUST, TURN, Results, Watch
from manyways.asteroids.level import Level, openings_of
from manyways.asteroids.rules import OUTPUTS, Rules, physics_of
from manyways.base.arrays import all_pairs, checked_pairs, generator
from manyways.base.errors import InputError
from manyways.neat.network import Network
from manyways.neat.networks import Networks, pack_all, saved_settings
from manyways.worlds.simulation import Batch, Device, simulate

Behavior = Literal["AC", "GC", "MAD", "MTR", "NA"]
NO_ACTION = 16  # pads the actions of a game that ended early
_UNLIMITED = 2**31 - 1
_PROBE_STREAM = 100


@dataclass
class Games:
    """All but `behaviors` are (networks, seeds); those are (networks, size) if asked for."""

    scores: np.ndarray
    steps: np.ndarray
    cleared: np.ndarray  # whether the level, or the last wave, was cleared
    behaviors: np.ndarray | None = None


def described(network: Network, rules: Rules, **more: object) -> Network:
    """A network with what its controller file needs to say of this domain."""
    return network.described(
        domain="asteroids",
        inputs=rules.inputs,
        outputs=OUTPUTS,
        settings=rules.model_dump(),
        **more,
    )


def rules_for(networks: Sequence[Network], settings: Rules | dict | None) -> Rules:
    """The given rules, or else those in the networks' files, or else the defaults."""
    return (
        saved_settings(networks, "asteroids", Rules)
        if settings is None
        else Rules(**settings)
        if isinstance(settings, dict)
        else settings
    )


def play(
    networks: Sequence[Network],
    seeds: Sequence[int | Level],
    threads: int | None = None,
    settings: Rules | dict | None = None,
    behavior: str | None = None,
    behavior_seed: int = 0,
    behavior_size: int = 100,
    device: Device = "cpu",
) -> Games:
    """Every network plays the game of every seed or level.

    GC, MAD and MTR come from the first game. `behavior_seed` fixes AC's input states and NA's
    short game, and `behavior_size` is their number of states or actions.
    """
    rules, behavior = rules_for(networks, settings), behavior and behavior.upper()
    if behavior not in (None, *get_args(Behavior)):
        raise InputError(
            f"behavior must be one of {', '.join(get_args(Behavior))}, not {behavior!r}"
        )
    results = run_games(
        networks,
        seeds,
        None,
        threads,
        rules,
        Watch(behavior == "MAD", behavior == "GC", _UNLIMITED),
        device=device,
    )
    games = Games(*(column.reshape(len(networks), len(seeds)) for column in results[:3]))
    if behavior == "AC":
        states = generator(behavior_seed, _PROBE_STREAM).integers(
            2, size=(behavior_size, rules.cells)
        )
        games.behaviors = Networks.of(networks).probe(states).reshape(len(networks), -1)
    elif behavior == "NA":
        games.behaviors = trace(networks, [behavior_seed], behavior_size, threads, rules).actions
    elif behavior:
        columns = {"GC": [GROUND], "MAD": [DISTANCE], "MTR": [THRUST, TURN]}[behavior]
        games.behaviors = results.style[:: max(len(seeds), 1), columns]
    return games


def styles(
    networks: Sequence[Network], seeds: Sequence[int], threads: int | None, rules: Rules
) -> tuple[np.ndarray, np.ndarray]:
    """Each network's score in each game, and its mean of each measure in STYLE."""
    results = run_games(networks, seeds, None, threads, rules, Watch(True, True, _UNLIMITED))
    return results.scores.reshape(len(networks), -1), results.style.reshape(
        len(networks), -1, len(STYLE)
    ).mean(axis=1)


def trace(
    networks: Sequence[Network], seeds: Sequence[int], steps: int, threads: int | None, rules: Rules
) -> Results:
    """The first steps of every game, with the input state and the action of each."""
    return run_games(
        networks, seeds, None, threads, rules, Watch(False, False, steps), traced=steps
    )


def clears(
    networks: Sequence[Network],
    levels: Sequence[Level],
    pairs: ArrayLike,
    threads: int | None = None,
    settings: Rules | dict | None = None,
    device: Device = "cpu",
) -> np.ndarray:
    """For rows of (network index, level index), whether that network clears that level."""
    return run_games(
        networks,
        levels,
        pairs,
        threads,
        rules_for(networks, settings),
        Watch(False, False, _UNLIMITED),
        device=device,
    ).cleared


def run_games(
    networks: Sequence[Network],
    games: Sequence[int | Level],
    pairs: ArrayLike | None,
    threads: int | None,
    rules: Rules,
    watch: Watch,
    traced: int = 0,
    device: Device = "cpu",
) -> Results:
    packed = pack_all(networks, rules.cells, len(OUTPUTS))
    openings = openings_of(games, rules)
    physics = physics_of(rules)
    jobs = (
        all_pairs(len(networks), len(games))
        if pairs is None
        else checked_pairs(pairs, len(networks), len(games))
    )
    count = len(jobs)
    results = Results(
        np.zeros(count, np.int64),
        np.zeros(count, np.int64),
        np.zeros(count, bool),
        np.zeros((count, len(STYLE))),
        np.zeros((count, traced), np.uint32),
        np.full((count, traced), NO_ACTION, np.uint8),
    )
    simulate(GAMES, Batch(packed, openings, (physics, watch), jobs, results), threads, device)
    return results
