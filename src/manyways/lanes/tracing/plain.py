"""Plain numbers that round as lanes do, so that a world can run in Python, under a debugger."""

import math
import operator
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from manyways.base.errors import InputError
from manyways.lanes.tracing.values import Value, kind_of


def _fma(a: np.float32, b: np.float32, c: np.float32) -> float:
    """The float64 sum is rounded to odd, so that it rounds to float32 as the exact one would."""
    product = float(a) * float(b)
    total = product + float(c)
    error = math.fsum([product, float(c), -total]) if math.isfinite(total) else 0
    even = not np.float64(total).view(np.int64) & 1
    return math.nextafter(total, math.copysign(math.inf, error)) if error and even else total


_IN_NUMPY: dict[str, Callable[..., Any]] = {
    "where": lambda condition, a, b: a if condition else b,
    "minimum": lambda a, b: a if a < b else b,
    "maximum": lambda a, b: a if a > b else b,
    "fma": _fma,
    "floor": np.floor,
    "sqrt": np.sqrt,
    "quotient": lambda a, b: int(int(a) / int(b)),
    "to_int": int,
    "to_float": float,
    "bits_as_int": lambda a: a.view(np.int32),
    "bits_as_float": lambda a: a.view(np.float32),
}


def rounded(number: Any) -> Any:
    """As NumPy's float32, int32 or truth value. An unsigned 32-bit number keeps its bits."""
    kind = kind_of(number)
    if kind is float:
        with np.errstate(all="ignore"):
            return np.float32(float(number))
    if kind is bool:
        return np.bool_(int(number))
    if not -(2**31) <= int(number) < 2**32:
        raise InputError(f"{number} is too large for a 32-bit whole number; write it as a float")
    return np.int32((int(number) + 2**31) % 2**32 - 2**31)


def as_value(number: Any) -> Any:
    if isinstance(number, Value):
        return number
    return {bool: Truth, int: Whole, float: Real}[kind_of(number)](rounded(number))


class Plain(Value):
    precedence = 1

    def compute(self, name: str, kind: type, operands: Sequence[Any]) -> Any:
        function = _IN_NUMPY.get(name) or getattr(operator, name)
        with np.errstate(all="ignore"):
            return as_value(function(*map(rounded, operands)))

    def __repr__(self) -> str:
        return str(rounded(self))

    def __hash__(self) -> int:
        return hash(self.kind(self))


class Real(Plain, float):
    kind = float


class Whole(Plain, int):
    kind = int


class Truth(Plain, int):
    kind = bool
