"""State-action distances: Table 1 of Smith, Tokarchuk and Fernando (2015)."""

from collections.abc import Iterable

import numpy as np
from numpy.typing import ArrayLike

from manyways.asteroids.games import NO_ACTION, trace
from manyways.asteroids.level import checked_starts
from manyways.asteroids.rules import MAX_CELLS, OUTPUTS, Rules
from manyways.base.arrays import finite_array, generator
from manyways.base.errors import InputError
from manyways.base.settings import Given
from manyways.neat.network import Network
from manyways.neat.networks import checked_networks
from manyways.worlds.grouping import by_layout, settings_of

_MOST_STATES = 2**20
_CHUNK = 2**14
_STEPS_MET = 5000


def action_distances(
    networks: Iterable[Network], states: ArrayLike | None = None, counts: ArrayLike | None = None
) -> np.ndarray:
    """(networks, networks): the percentage of input states in which their probed actions differ.

    A state is an integer with a bit for each input, and weighs as its count. By default they are
    all states, or for a dartboard of over 20 cells, a fixed sample of 2**20.
    """
    pilots = checked_networks(networks)
    if any(rules.radar for rules in settings_of(pilots, None, "asteroids", Rules)[0]):
        raise InputError(
            "action distances count the states of a dartboard, and a radar has none; compare such"
            ' pilots by play(..., behavior="AC")'
        )
    groups = by_layout(pilots)
    shapes = sorted({alike.layout[:2] for alike, _ in groups})
    if len(shapes) != 1 or shapes[0][0] > MAX_CELLS or shapes[0][1] != len(OUTPUTS):
        raise InputError(
            f"give pilots with one number of inputs, up to {MAX_CELLS}, and {len(OUTPUTS)} outputs;"
            f" these have the (inputs, outputs) {shapes}"
        )
    cells = shapes[0][0]
    words, weights = _weighted_states(cells, states, counts)
    differing = np.zeros((len(pilots), len(pilots)))
    for first in range(0, len(words), _CHUNK):
        octets = words[first : first + _CHUNK].view(np.uint8).reshape(-1, 4)
        inputs = np.unpackbits(octets, axis=1, count=cells, bitorder="little")
        actions = np.empty((len(pilots), len(inputs)), np.uint32)
        for alike, members in groups:
            actions[members] = (alike.probe(inputs) > 0.5).view(np.uint32)[..., 0]
        for index, own in enumerate(actions):
            differing[index] += ((actions != own) * weights[first : first + _CHUNK]).sum(axis=1)
    return 100 * differing / weights.sum()


def _weighted_states(
    cells: int, states: ArrayLike | None, counts: ArrayLike | None
) -> tuple[np.ndarray, np.ndarray]:
    if states is None:
        states = (
            np.arange(2**cells)
            if 2**cells <= _MOST_STATES
            else generator(0).integers(2**cells, size=_MOST_STATES)
        )
    numbers = finite_array(states, "states")
    if numbers.ndim != 1 or not len(numbers) or (numbers != numbers.round() % 2**cells).any():
        raise InputError(f"states must be one or more whole numbers from 0 to {2**cells - 1:,}")
    weights = np.ones(len(numbers)) if counts is None else finite_array(counts, "counts")
    if weights.shape != numbers.shape or weights.min() < 0 or not weights.any():
        raise InputError("counts must be a number for each state: none negative, and not all 0")
    return numbers.astype("<u4"), weights


def states_met(
    networks: Iterable[Network],
    seeds: Iterable[int],
    threads: int | None = None,
    settings: Given[Rules] = None,
) -> tuple[np.ndarray, np.ndarray]:
    """For `action_distances`: the input states early in these games, and how often each was met."""
    games = trace(checked_networks(networks), checked_starts(seeds), _STEPS_MET, threads, settings)
    return np.unique(games.boards[games.actions != NO_ACTION], return_counts=True)
