"""State-action distances: Table 1 of Smith, Tokarchuk and Fernando (2015)."""

from collections.abc import Sequence

import numpy as np

from manyways.asteroids.games import NO_ACTION, trace
from manyways.asteroids.rules import Rules
from manyways.base.arrays import generator
from manyways.neat.network import Network
from manyways.neat.networks import Networks

_MOST_STATES = 2**20
_CHUNK = 2**14
_STEPS_MET = 5000


def action_distances(
    networks: Sequence[Network], states: np.ndarray | None = None, counts: np.ndarray | None = None
) -> np.ndarray:
    """For each two networks, the percentage of input states in which their probed actions differ.

    A state is an integer with a bit for each input, and weighs as its count. By default they are
    all states, or for a dartboard of over 20 cells, a fixed sample of 2**20.
    """
    pilots = Networks.of(networks)
    cells = pilots.layout.inputs
    if states is None:
        states = (
            np.arange(2**cells)
            if 2**cells <= _MOST_STATES
            else generator(0).integers(2**cells, size=_MOST_STATES)
        )
    counts = np.ones(len(states)) if counts is None else counts
    differing = np.zeros((len(pilots), len(pilots)))
    for first in range(0, len(states), _CHUNK):
        words = states[first : first + _CHUNK].astype("<u4").view(np.uint8).reshape(-1, 4)
        pressed = pilots.probe(np.unpackbits(words, axis=1, count=cells, bitorder="little")) > 0.5
        actions = pressed.view(np.uint32)[..., 0]
        for index, own in enumerate(actions):
            differing[index] += ((actions != own) * counts[first : first + _CHUNK]).sum(axis=1)
    return 100 * differing / counts.sum()


def states_met(
    networks: Sequence[Network], seeds: Sequence[int], threads: int | None, rules: Rules
) -> tuple[np.ndarray, np.ndarray]:
    """The input states in these networks' games, and how often each was met."""
    games = trace(networks, seeds, _STEPS_MET, threads, rules)
    return np.unique(games.boards[games.actions != NO_ACTION], return_counts=True)
