"""Random numbers for worlds. Each is a hash of the seed, the step and which draw of the step it is.

So there is no stream to store, and an episode's numbers depend on nothing but its seed.
"""

import math
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from itertools import count
from typing import Any

from manyways.base.errors import InputError
from manyways.lanes.operations import sqrt
from manyways.lanes.tracing.functions import cos, log
from manyways.lanes.tracing.values import as_value, checking

_GOLDEN = 0x9E3779B9 - 2**32
_DRAWS: ContextVar[Iterator[Any]] = ContextVar("draws")


def _mixed(word: Any) -> Any:
    """MurmurHash3's last step: each bit of the result depends on all of the word's."""
    word = (word ^ word >> 16 & 0xFFFF) * (0x85EBCA6B - 2**32)
    word = (word ^ word >> 13 & 0x7FFFF) * (0xC2B2AE35 - 2**32)
    return word ^ word >> 16 & 0xFFFF


def _shares(seed: tuple[Any, Any], step: Any, purpose: int) -> Iterator[Any]:
    low = _mixed(seed[0] + _GOLDEN)
    high = _mixed(low ^ seed[1])
    key = _mixed(_mixed(low + high) + step * _GOLDEN) ^ high
    for draw in count(purpose << 24):
        yield (_mixed(key + as_value(draw) * _GOLDEN) >> 8 & 0xFFFFFF) * 2.0**-24


@contextmanager
def drawing(seed: tuple[Any, Any], step: Any, purpose: int) -> Iterator[None]:
    """Within this, `random` draws for a step of the seed with these two halves."""
    token = _DRAWS.set(_shares(seed, step, purpose))
    try:
        yield
    finally:
        _DRAWS.reset(token)


def random(low: Any = 0.0, high: Any = 1.0) -> Any:
    """Uniform between the bounds, and new at each call. It follows from the episode's seed."""
    if (draws := _DRAWS.get(None)) is None:
        raise InputError(
            "lanes.random needs an episode's seed, so only a World's reset, observe, act and finish"
            " can use it; world.start(debug=True) runs them on plain numbers"
        )
    with checking(None):
        share = next(draws)
    return low + (high - low) * share


def normal(mean: Any = 0.0, deviation: Any = 1.0) -> Any:
    """Like `random`, with the normal distribution."""
    return mean + deviation * sqrt(-2 * log(1 - random())) * cos(random(0, math.tau))
