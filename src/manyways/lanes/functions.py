"""The functions that a world's step can use. On ordinary numbers they give ordinary numbers."""

import math
from collections.abc import Callable
from functools import reduce, wraps
from typing import Any

from manyways.lanes.elementary import exp2
from manyways.lanes.elementary import log as _log
from manyways.lanes.elementary import sin as _sin
from manyways.lanes.plain import as_value
from manyways.lanes.values import Value, converted, operate

_TINY = 2.0**-126
_LARGEST_WHOLE = 2.0**31 - 128  # that a float32 holds
_ARC_TANGENTS = tuple((-1) ** n / (2 * n + 1) for n in range(8))


def _on_values(function: Callable[..., Any]) -> Callable[..., Any]:
    @wraps(function)
    def call(*given: Any, **named: Any) -> Any:
        result = function(*map(as_value, given), **{k: as_value(v) for k, v in named.items()})
        is_value = any(isinstance(each, Value) for each in (*given, *named.values()))
        return result if is_value else result.kind(result)

    return call


@_on_values
def where(condition: Any, a: Any, b: Any) -> Any:
    """`a` where the condition holds, else `b`. Both are computed; the one not chosen may be NaN."""
    return operate("where", condition, a, b)


@_on_values
def minimum(first: Any, *others: Any) -> Any:
    """The smallest. A NaN among the `others` is passed over."""
    return reduce(lambda least, other: operate("minimum", other, least), others, first)


@_on_values
def maximum(first: Any, *others: Any) -> Any:
    """The largest. A NaN among the `others` is passed over."""
    return reduce(lambda most, other: operate("maximum", other, most), others, first)


@_on_values
def clip(x: Any, low: Any, high: Any) -> Any:
    """`x`, or the bound that it passes."""
    return minimum(maximum(x, low), high)


@_on_values
def sign(x: Any) -> Any:
    """-1, 0 or 1."""
    return where(x > 0, 1, where(x < 0, -1, x))


@_on_values
def floor(x: Any) -> Any:
    """Rounded down. A float stays a float."""
    return operate("floor", x) if x.kind is float else x


@_on_values
def to_int(x: Any) -> Any:
    """A whole number, rounded towards 0. Beyond 32 bits it stops at the limit, and NaN gives 0."""
    if x.kind is not float:
        return converted(x, int)
    return operate("to_int", where(x == x, clip(x, -(2.0**31), _LARGEST_WHOLE), 0.0))


@_on_values
def sqrt(x: Any) -> Any:
    """The square root; NaN below 0."""
    return operate("sqrt", x)


@_on_values
def hypot(x: Any, y: Any) -> Any:
    """The length of (x, y)."""
    x, y = converted(x, float), converted(y, float)
    return sqrt(x * x + y * y)


@_on_values
def sin(radians: Any) -> Any:
    """The sine. Its error grows by 1e-7 with each radian, so keep an angle within a few turns."""
    return _sin(radians) + (radians - radians)  # which keeps a NaN


@_on_values
def cos(radians: Any) -> Any:
    """The cosine, as exact as `sin`."""
    return sin(radians + math.pi / 2)


@_on_values
def atan2(y: Any, x: Any) -> Any:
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


@_on_values
def exp(x: Any) -> Any:
    """e to the power of x; 0 below -87, and infinite above 87."""
    power = x * (1 / math.log(2))
    return where(abs(power) <= 126, exp2(power), where(power < 0, 0.0, power * math.inf))


@_on_values
def log(x: Any) -> Any:
    """The natural logarithm; minus infinity at 0, and NaN below."""
    edge = where(x == 0, -math.inf, sqrt(x))
    return where((x > 0) & (x < math.inf), _log(maximum(x, _TINY)), edge)


@_on_values
def tanh(x: Any) -> Any:
    """The hyperbolic tangent, within 2e-7."""
    return 1 - 2 / (exp(2.0 * x) + 1)
