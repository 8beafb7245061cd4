"""The rows of the table of operations that are formulas, for a world's step to use."""

import math
from functools import partial, reduce
from typing import Any

import numpy as np

from manyways.lanes.elementary import exp2
from manyways.lanes.elementary import log as _log
from manyways.lanes.elementary import sin as _sin
from manyways.lanes.operations import bits_as_int, kind_of, operation, sqrt, where
from manyways.lanes.operations import maximum as _larger
from manyways.lanes.operations import minimum as _smaller
from manyways.lanes.operations import to_int as _truncated

_TINY = 2.0**-126
_LARGEST_WHOLE = 2.0**31 - 128  # that a float32 holds
_ARC_TANGENTS = tuple((-1) ** n / (2 * n + 1) for n in range(8))

_formula = partial(operation, formula=True)
_on_floats = partial(_formula, takes=(float,))


@_formula(lambda *numbers: min(numbers))
def minimum(first: Any, /, *others: Any) -> Any:
    """The smallest. A NaN among the `others` is passed over."""
    return reduce(lambda least, other: _smaller(other, least), others, first)


@_formula(lambda *numbers: max(numbers))
def maximum(first: Any, /, *others: Any) -> Any:
    """The largest. A NaN among the `others` is passed over."""
    return reduce(lambda most, other: _larger(other, most), others, first)


@_formula(np.clip)
def clip(x: Any, low: Any, high: Any, /) -> Any:
    """`x`, or the bound that it passes."""
    return minimum(maximum(x, low), high)


@_formula(lambda x: np.sign(x + 0))
def sign(x: Any, /) -> Any:
    """-1, 0 or 1."""
    return where(x > 0, 1, where(x < 0, -1, abs(x)))


def _python_int(x: Any) -> int:
    return int(np.nan_to_num(x).clip(-(2**31), _LARGEST_WHOLE) if kind_of(x) is float else x)


@_formula(_python_int, gives=int)
def to_int(x: Any, /) -> Any:
    """A whole number, rounded towards 0. Beyond 32 bits it stops at the limit, and NaN gives 0."""
    if x.kind is int:
        return x
    return _truncated(where(x == x, clip(x, -(2.0**31), _LARGEST_WHOLE), 0.0))


@_on_floats(np.hypot)
def hypot(x: Any, y: Any, /) -> Any:
    """The length of (x, y)."""
    longer = _larger(abs(x), abs(y))
    huge, tiny = longer > 2.0**60, longer < 2.0**-60  # their squares would not fit
    x, y = (each * where(huge, 2.0**-70, where(tiny, 2.0**100, 1.0)) for each in (x, y))
    return sqrt(x * x + y * y) * where(huge, 2.0**70, where(tiny, 2.0**-100, 1.0))


@_on_floats(np.sin)
def sin(radians: Any, /) -> Any:
    """The sine. Its error grows by 1e-7 with each radian, so keep an angle within a few turns."""
    return _sin(radians) + (radians - radians)  # which keeps a NaN


@_on_floats(np.cos)
def cos(radians: Any, /) -> Any:
    """The cosine, as exact as `sin`."""
    return sin(radians + math.pi / 2)


@_on_floats(np.arctan2)
def atan2(y: Any, x: Any, /) -> Any:
    """The angle of (x, y), from -pi to pi."""
    steep = abs(y) > abs(x)
    short, long = where(steep, abs(x), abs(y)), where(steep, abs(y), abs(x))
    scale = where(long > 2.0**126, 0.25, 1.0)  # so that the two can be added
    short, long = short * scale, long * scale
    turned = short > math.tan(math.pi / 8) * long  # the series is for small angles
    ratio = where(turned, short - long, short) / maximum(where(turned, short + long, long), _TINY)
    series = reduce(lambda total, term: total * (ratio * ratio) + term, reversed(_ARC_TANGENTS))
    angle = ratio * series + where(turned, math.pi / 4, 0.0)
    angle = where((short == long) & (long == math.inf), math.pi / 4, angle)
    angle = where(steep, math.pi / 2 - angle, angle)
    angle = where(bits_as_int(x) < 0, math.pi - angle, angle)
    return where(bits_as_int(y) < 0, -angle, angle)


@_on_floats(np.exp)
def exp(x: Any, /) -> Any:
    """e to the power of x; 0 below -87, and infinite above 87."""
    power = x * (1 / math.log(2))
    return where(abs(power) <= 126, exp2(power), where(power < 0, 0.0, power * math.inf))


@_on_floats(np.log)
def log(x: Any, /) -> Any:
    """The natural logarithm; minus infinity at 0, and NaN below."""
    edge = where(x == 0, -math.inf, sqrt(x))
    return where((x > 0) & (x < math.inf), _log(maximum(x, _TINY)), edge)


@_on_floats(np.tanh)
def tanh(x: Any, /) -> Any:
    """The hyperbolic tangent, within 2e-7."""
    return 1 - 2 / (exp(2.0 * x) + 1)
