"""Elementary functions on lanes. Polynomials, unlike library calls, give the same bits anywhere."""

import math

from manyways.lanes.jit import inlined
from manyways.lanes.operations import (
    Lanes,
    bits_as_float,
    bits_as_int,
    fma,
    maximum,
    minimum,
    to_float,
    where,
)

_ROUNDER = 1.5 * 2**23  # adding it leaves the nearest integer in a float32's low bits
_POWERS = tuple(math.log(2) ** n / math.factorial(n) for n in range(7))
_SINES = tuple(
    (-1) ** n * (math.pi / 2) ** (2 * n + 1) / math.factorial(2 * n + 1) for n in range(6)
)
_ROOT_HALF = 0x3F3504F3  # the bits of the square root of 1/2


@inlined
def clamp(value: Lanes, limit: float) -> Lanes:
    return minimum(maximum(value, -limit), limit)


@inlined
def exp2(value: Lanes) -> Lanes:
    """2 to a power between -126 and 126."""
    rounded = value + _ROUNDER
    f = value - (rounded - _ROUNDER)
    square = f * f
    high = fma(
        square,
        fma(square, _POWERS[6], fma(f, _POWERS[5], _POWERS[4])),
        fma(f, _POWERS[3], _POWERS[2]),
    )
    power = fma(square, high, fma(f, _POWERS[1], 1.0))
    return bits_as_float(bits_as_int(power) + (bits_as_int(rounded) << 23))


@inlined
def log(value: Lanes) -> Lanes:
    """The natural logarithm of a number from 2**-126 up."""
    # The value is 2**exponent * near_one, and log(near_one) is 2 * atanh(ratio).
    exponent = bits_as_int(value) - _ROOT_HALF >> 23
    near_one = bits_as_float(bits_as_int(value) - (exponent << 23))
    ratio = (near_one - 1.0) / (near_one + 1.0)
    square = ratio * ratio
    series = fma(square, fma(square, fma(square, 2 / 7, 2 / 5), 2 / 3), 2.0)
    return fma(to_float(exponent), math.log(2), ratio * series)


@inlined
def _sine(degrees: Lanes) -> Lanes:
    """Between -90 and 90 degrees."""
    a = degrees * (1 / 90)
    square = a * a
    fourth = square * square
    high = fma(fourth, fma(square, _SINES[5], _SINES[4]), fma(square, _SINES[3], _SINES[2]))
    return a * fma(fourth, high, fma(square, _SINES[1], _SINES[0]))


@inlined
def direction(degrees: Lanes) -> tuple[Lanes, Lanes]:
    """The cosine and sine of an angle between -180 and 180 degrees."""
    folded = maximum(minimum(degrees, 180.0 - degrees), -180.0 - degrees)
    return _sine(90.0 - abs(degrees)), _sine(folded)


@inlined
def sin(radians: Lanes) -> Lanes:
    """The sine of an angle of a few turns; its error grows by 1e-7 with each radian."""
    turns = radians * (1 / math.tau)
    return clamp(direction(360.0 * (turns - (turns + _ROUNDER - _ROUNDER)))[1], 1.0)


@inlined
def turned(heading: Lanes, degrees: Lanes) -> Lanes:
    """A heading after a turn, between -180 and 180 degrees."""
    heading += degrees
    return where(
        heading > 180.0, heading - 360.0, where(heading < -180.0, heading + 360.0, heading)
    )
