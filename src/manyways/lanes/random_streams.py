"""Random numbers inside kernels: SplitMix64, whose whole state is one integer in an array."""

from statistics import NormalDist
from typing import Any

import numpy as np

from manyways.lanes.jit import inlined

_QUANTILES = np.array([NormalDist().inv_cdf((n + 0.25) / 4095.5) for n in range(4096)], np.float32)
_STEP = np.uint64(0x9E3779B97F4A7C15)


def new_stream(rng: np.random.Generator) -> np.ndarray:
    return rng.bit_generator.random_raw(1)


@inlined
def scramble(value: int) -> np.uint64:
    z = np.uint64(value)
    z = (z ^ z >> np.uint64(30)) * np.uint64(0xBF58476D1CE4E5B9)
    z = (z ^ z >> np.uint64(27)) * np.uint64(0x94D049BB133111EB)
    return z ^ z >> np.uint64(31)


@inlined
def chance(stream: np.ndarray) -> float:
    """Uniform in [0, 1)."""
    stream[0] += _STEP
    return np.int64(scramble(stream[0]) >> np.uint64(11)) * 2.0**-53


@inlined
def between(stream: np.ndarray, low: float, high: float) -> float:
    return low + (high - low) * chance(stream)


@inlined
def below(stream: np.ndarray, count: int) -> int:
    return int(chance(stream) * count)


@inlined
def in_disc(stream: np.ndarray) -> tuple[float, float, float]:
    """A point inside the unit circle, and its squared distance from the center."""
    while True:
        x, y = between(stream, -1.0, 1.0), between(stream, -1.0, 1.0)
        if 0 < x * x + y * y < 1:
            return x, y, x * x + y * y


@inlined
def normal(share: float) -> float:
    """The standard normal value for a uniform one in [0, 1), within 3.8 deviations.

    A table is quicker than a logarithm, and does not depend on the machine's math library.
    """
    place = share * (len(_QUANTILES) - 1)
    low = np.uint64(min(int(place), len(_QUANTILES) - 2))
    return _QUANTILES[low] + (place - low) * (_QUANTILES[low + np.uint64(1)] - _QUANTILES[low])


@inlined
def roulette(share: float, weights: Any) -> int:
    """For a uniform share in [0, 1), an index in proportion to its weight; -1 if all are zero."""
    total, chosen = 0.0, -1
    for weight in weights:
        total += weight
    left = share * total
    for index in range(len(weights)):
        if weights[index] > 0 and left >= 0:
            chosen = index
            left -= weights[index]
    return chosen
