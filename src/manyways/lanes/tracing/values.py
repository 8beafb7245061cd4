"""The values that a user's world computes with, and Python's operators for them.

A value is a float32, an int32 or a truth value. It is either a plain number or a lane that records
what is done to it (`trace.py`). Both go through `operate`, and so give the same bits.
"""

import math
import operator
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from functools import reduce
from typing import Any, ClassVar

import numpy as np

from manyways.base.errors import InputError
from manyways.lanes.operations import (
    DTYPES,
    KINDS,
    NUMBERS,
    OPERATIONS,
    Operation,
    condition,
    kind_of,
    sqrt,
    to_float,
    where,
)

Check = Callable[[Operation, Sequence[Any], Any], Any]  # (row, operands, result) to the result
_CHECK: ContextVar[Check | None] = ContextVar("check", default=None)


@contextmanager
def checking(check: Check | None) -> Iterator[None]:
    """Show this every operation within. Our own formulas wrap on purpose, and so give None."""
    token = _CHECK.set(check)
    try:
        yield
    finally:
        _CHECK.reset(token)


def widest(*kinds: type) -> type:
    return max(kinds, key=KINDS.index)


def rounded(number: Any) -> Any:
    """As NumPy's float32, int32 or truth value."""
    if isinstance(number, Plain):
        return number.number
    kind = kind_of(number)
    if kind is int and not -(2**31) <= int(number) < 2**31:
        raise InputError(f"{number} is too large for a 32-bit whole number; write it as a float")
    with np.errstate(all="ignore"):
        return DTYPES[kind](number)


def as_value(number: Any) -> Any:
    return number if isinstance(number, Value) else Plain(rounded(number))


def converted(value: Any, kind: type) -> Any:
    """As a wider kind. As a truth value, any number says whether it is not 0."""
    if kind_of(value) is kind:
        return value
    if not isinstance(value, Value):
        return kind(value)
    if kind is bool:
        return value != 0
    return where(value, kind(1), kind(0)) if value.kind is bool else to_float(value)


def operate(row: Operation, *operands: Any) -> Any:
    """One operand must be a Value."""
    masks, alike = operands[: row.masks], operands[row.masks :]
    kind = widest(row.takes[0], *map(kind_of, alike))
    if kind not in row.takes:
        raise InputError(
            "& and | need conditions or whole numbers; put each comparison in parentheses, as in"
            " (x > 0) & (y > 0)"
        )
    if check := _CHECK.get():
        with checking(None):
            return check(row, alike, operate(row, *operands))
    given = [converted(each, bool) for each in masks] + [converted(each, kind) for each in alike]
    if row.formula:
        return row.code(*map(as_value, given))
    leader = max(operands, key=lambda operand: getattr(operand, "precedence", 0))
    return leader.compute(row, row.gives or kind, given)


def _power(base: Any, exponent: Any) -> Any:
    exponent = exponent.number.item() if isinstance(exponent, Plain) else exponent
    if isinstance(exponent, Value) or (exponent != 0.5 and exponent not in range(-64, 65)):
        raise InputError(
            "** takes 0.5 or a small whole number; for x ** y, use lanes.exp(y * lanes.log(x))"
        )
    if exponent == 0.5:
        return as_value(sqrt(base))
    factor = as_value(base) * 1.0 if kind_of(exponent) is float or exponent < 0 else +as_value(base)
    product = reduce(operator.mul, [factor] * abs(int(exponent)) or [as_value(factor.kind(1))])
    return product if exponent >= 0 else 1 / product


def _methods(function: Callable[..., Any]) -> tuple[Any, Any]:
    """An operator's method, and its reflected one."""

    def method(*operands: Any) -> Any:
        for each in operands:
            if isinstance(each, np.ndarray):
                raise InputError("a lane cannot meet a whole array; loop over its items")
            if not isinstance(each, Value) and not isinstance(each, NUMBERS):
                return NotImplemented
        return function(*operands)

    return method, lambda a, b: method(b, a)


class Value:
    kind: type
    precedence: ClassVar[int]  # of mixed operands, the one with the highest computes the result
    whole_for = 0  # in how many first steps Python would have a whole number for this float
    operate = staticmethod(operate)
    __array_priority__ = 100  # NumPy's numbers leave their operators to ours

    def compute(self, row: Operation, kind: type, operands: Sequence[Any]) -> "Value":
        raise NotImplementedError

    def __deepcopy__(self, _: Any) -> "Value":
        return self

    __pow__, __rpow__ = _methods(_power)
    __divmod__, __rdivmod__ = _methods(lambda a, b: (a // b, a % b))

    def __pos__(self) -> Any:
        return converted(self, widest(self.kind, int))


def _operator(row: Operation) -> Callable[..., Any]:
    def apply(*operands: Any) -> Any:
        if row.name == "__invert__" and operands[0].kind is not bool:  # -2 would pass for true
            raise InputError(
                "~ needs a condition; write x == 0, or start the field as False and not as 0"
            )
        if row.name in ("__or__", "__xor__") and bool in map(kind_of, operands):
            operands = tuple(map(condition, operands))
        return operate(row, *operands)

    return apply


for _name, _row in OPERATIONS.items():
    if _name.startswith("__"):
        _method, _reflected = _methods(_operator(_row))
        setattr(Value, _name, _method)
        if hasattr(int, f"__r{_name[2:]}"):
            setattr(Value, f"__r{_name[2:]}", _reflected)


class Plain(Value):
    """A number that rounds as a lane does, so that a world can run in Python, under a debugger.

    It is no `int` or `float`: Python's own would take those as operands, and compute with 64 bits.
    """

    precedence = 1

    def __init__(self, number: Any) -> None:
        self.number, self.kind = number, kind_of(number)

    def compute(self, row: Operation, kind: type, operands: Sequence[Any]) -> "Plain":
        with np.errstate(all="ignore"):
            return Plain(DTYPES[kind](row.numpy(*map(rounded, operands))))

    def __repr__(self) -> str:
        return str(self.number)

    def __format__(self, form: str) -> str:
        return format(self.number.item(), form) if form else repr(self)

    def __array__(self, *given: Any, **named: Any) -> np.ndarray:
        return np.array(self.number, *given, **named)


def _as_in_python(function: Callable[..., Any]) -> Callable[..., Any]:
    return lambda plain, *more: function(plain.number.item(), *more)


for _function in (bool, int, float, hash, round, math.trunc):
    setattr(Plain, f"__{_function.__name__}__", _as_in_python(_function))
Plain.__index__ = _as_in_python(lambda number: +operator.index(number))  # type: ignore[attr-defined]
