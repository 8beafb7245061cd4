"""The functions that a world's step can use. On ordinary numbers they give ordinary numbers."""

import math
from collections.abc import Callable
from functools import reduce, wraps
from typing import Any

import numpy as np

from manyways.lanes.elementary import exp2
from manyways.lanes.elementary import log as _log
from manyways.lanes.elementary import sin as _sin
from manyways.lanes.tracing.plain import as_value
from manyways.lanes.tracing.values import Value, converted, kind_of, operate

Function = Callable[..., Any]

_TINY = 2.0**-126
_LARGEST_WHOLE = 2.0**31 - 128  # that a float32 holds
_ARC_TANGENTS = tuple((-1) ** n / (2 * n + 1) for n in range(8))


def _or_plainly(ordinary: Function) -> Callable[[Function], Function]:
    """The function gets values. Where it would get none, `ordinary` stands in for it."""

    def decorate(function: Function) -> Function:
        @wraps(function)
        def call(*given: Any) -> Any:
            if any(isinstance(each, Value) for each in given):
                return function(*map(as_value, given))
            with np.errstate(all="ignore"):
                return np.asarray(ordinary(*(kind_of(each)(each) for each in given))).item()

        return call

    return decorate


@_or_plainly(np.where)
def where(condition: Any, a: Any, b: Any, /) -> Any:
    """`a` where the condition holds, else `b`. Both are computed; the one not chosen may be NaN."""
    return operate("where", condition, a, b)


@_or_plainly(lambda *numbers: min(numbers))
def minimum(first: Any, /, *others: Any) -> Any:
    """The smallest. A NaN among the `others` is passed over."""
    return reduce(lambda least, other: operate("minimum", other, least), others, first)


@_or_plainly(lambda *numbers: max(numbers))
def maximum(first: Any, /, *others: Any) -> Any:
    """The largest. A NaN among the `others` is passed over."""
    return reduce(lambda most, other: operate("maximum", other, most), others, first)


@_or_plainly(np.clip)
def clip(x: Any, low: Any, high: Any, /) -> Any:
    """`x`, or the bound that it passes."""
    return minimum(maximum(x, low), high)


@_or_plainly(lambda x: np.sign(x + 0))
def sign(x: Any, /) -> Any:
    """-1, 0 or 1."""
    return where(x > 0, 1, where(x < 0, -1, x))


@_or_plainly(lambda x: np.floor(x) if type(x) is float else x)
def floor(x: Any, /) -> Any:
    """Rounded down. A float stays a float."""
    return operate("floor", x) if x.kind is float else x


@_or_plainly(lambda x: int(to_int(as_value(x))))
def to_int(x: Any, /) -> Any:
    """A whole number, rounded towards 0. Beyond 32 bits it stops at the limit, and NaN gives 0."""
    if x.kind is not float:
        return converted(x, int)
    return operate("to_int", where(x == x, clip(x, -(2.0**31), _LARGEST_WHOLE), 0.0))


@_or_plainly(np.sqrt)
def sqrt(x: Any, /) -> Any:
    """The square root; NaN below 0."""
    return operate("sqrt", x)


@_or_plainly(np.hypot)
def hypot(x: Any, y: Any, /) -> Any:
    """The length of (x, y)."""
    x, y = converted(x, float), converted(y, float)
    return sqrt(x * x + y * y)


@_or_plainly(np.sin)
def sin(radians: Any, /) -> Any:
    """The sine. Its error grows by 1e-7 with each radian, so keep an angle within a few turns."""
    return _sin(radians) + (radians - radians)  # which keeps a NaN


@_or_plainly(np.cos)
def cos(radians: Any, /) -> Any:
    """The cosine, as exact as `sin`."""
    return sin(radians + math.pi / 2)


@_or_plainly(np.arctan2)
def atan2(y: Any, x: Any, /) -> Any:
    """The angle of (x, y), from -pi to pi."""
    x, y = converted(x, float), converted(y, float)
    steep = abs(y) > abs(x)
    short, long = where(steep, abs(x), abs(y)), where(steep, abs(y), abs(x))
    turned = short > math.tan(math.pi / 8) * long  # the series is for small angles
    ratio = where(turned, short - long, short) / maximum(where(turned, short + long, long), _TINY)
    series = reduce(lambda total, term: total * (ratio * ratio) + term, reversed(_ARC_TANGENTS))
    angle = ratio * series + where(turned, math.pi / 4, 0.0)
    angle = where(steep, math.pi / 2 - angle, angle)
    angle = where(x < 0, math.pi - angle, angle)
    return where(y < 0, -angle, angle)


@_or_plainly(np.exp)
def exp(x: Any, /) -> Any:
    """e to the power of x; 0 below -87, and infinite above 87."""
    power = x * (1 / math.log(2))
    return where(abs(power) <= 126, exp2(power), where(power < 0, 0.0, power * math.inf))


@_or_plainly(np.log)
def log(x: Any, /) -> Any:
    """The natural logarithm; minus infinity at 0, and NaN below."""
    edge = where(x == 0, -math.inf, sqrt(x))
    return where((x > 0) & (x < math.inf), _log(maximum(x, _TINY)), edge)


@_or_plainly(np.tanh)
def tanh(x: Any, /) -> Any:
    """The hyperbolic tangent, within 2e-7."""
    return 1 - 2 / (exp(2.0 * x) + 1)
