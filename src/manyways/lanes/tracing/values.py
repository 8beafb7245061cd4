"""Python's operators for the values that a user's world computes with.

A value is a float32, an int32 or a truth value. It is either a plain number (`plain.py`) or a lane
that records what is done to it (`trace.py`). Both follow the rules here, and so give the same bits.
No operator can fault, whatever its operands hold.
"""

from collections.abc import Callable, Sequence
from functools import reduce
from typing import Any, ClassVar

import numpy as np

from manyways.base.errors import InputError

KINDS = bool, int, float  # each can stand for those before it
_ON_BITS = {"and_", "or_", "xor", "lshift", "rshift"}
_LEAST = {
    **dict.fromkeys(["and_", "or_", "xor", "invert", "where"], bool),
    **dict.fromkeys(["truediv", "fma", "floor", "sqrt", "to_int", "bits_as_int"], float),
}
_GIVES = {
    **dict.fromkeys(["lt", "le", "gt", "ge", "eq", "ne"], bool),
    **dict.fromkeys(["to_int", "bits_as_int"], int),
    **dict.fromkeys(["to_float", "bits_as_float"], float),
}
_NUMBERS = int, float, np.bool_, np.integer, np.floating


def kind_of(value: Any) -> type:
    if isinstance(value, Value):
        return value.kind
    if not isinstance(value, _NUMBERS):
        raise InputError(f"expected a number or a lane, not {value!r:.60}")
    if isinstance(value, float | np.floating):
        return float
    return bool if isinstance(value, bool | np.bool_) else int


def widest(*kinds: type) -> type:
    return max(kinds, key=KINDS.index)


def converted(value: Any, kind: type) -> Any:
    """As a wider kind. As a truth value, any number says whether it is not 0."""
    if not isinstance(value, Value):
        return kind(value)
    if value.kind is kind:
        return value
    if kind is bool:
        return value != 0
    if value.kind is bool:
        return operate("where", value, kind(1), kind(0))
    return operate("to_float", value)


def operate(name: str, *operands: Any) -> Any:
    """An operation of `operations.py`, by its name. One operand must be a Value."""
    masks = operands[:1] if name == "where" else ()
    alike = operands[len(masks) :]
    kind = widest(_LEAST.get(name, int), *map(kind_of, alike))
    if kind is float and name in _ON_BITS:
        raise InputError(
            "& and | need conditions or whole numbers; put each comparison in parentheses, as in"
            " (x > 0) & (y > 0)"
        )
    leader = max(operands, key=lambda operand: getattr(operand, "precedence", 0))
    given = [*(converted(mask, bool) for mask in masks), *(converted(each, kind) for each in alike)]
    return leader.compute(name, _GIVES.get(name, kind), given)


def _divided(a: Any, b: Any) -> tuple[Any, Any]:
    """Python's divmod. Whole numbers divided by 0 give 0 and 0, as in NumPy."""
    if float in (kind_of(a), kind_of(b)):
        whole = operate("floor", a / b)
    else:
        unsafe = (b == 0) | (b == -1)
        safe = operate("where", unsafe, 1, b) if isinstance(b, Value) else 1 if unsafe else b
        a = operate("where", unsafe, a * b, a)  # which is the quotient for these two
        whole, b = operate("quotient", a, safe), safe
    rest = a - whole * b
    over = (rest != 0) & ((rest < 0) ^ (b < 0))
    return whole - over, operate("where", over, rest + b, rest)


def _power(base: Any, exponent: Any) -> Any:
    if not isinstance(exponent, Value) and exponent == 0.5:
        return operate("sqrt", base)
    if isinstance(exponent, Value) or exponent not in range(-64, 65):
        raise InputError(
            "** takes 0.5 or a small whole number; for x ** y, use lanes.exp(y * lanes.log(x))"
        )
    factor = converted(base, widest(base.kind, kind_of(exponent)))
    product = reduce(lambda a, b: a * b, [factor] * abs(int(exponent)) or [1])
    return product if exponent >= 0 else 1 / product


def _both_ways(operation: str | Callable[[Any, Any], Any]) -> tuple[Any, Any]:
    """An operator's method, and its reflected one."""

    def apply(a: Any, b: Any) -> Any:
        if isinstance(a, np.ndarray) or isinstance(b, np.ndarray):
            raise InputError("a lane cannot meet a whole array; loop over its items")
        if not isinstance(a, _OPERANDS) or not isinstance(b, _OPERANDS):
            return NotImplemented
        return operate(operation, a, b) if isinstance(operation, str) else operation(a, b)

    return apply, lambda a, b: apply(b, a)


class Value:
    kind: type
    precedence: ClassVar[int]  # of mixed operands, the one with the highest computes the result
    operate = staticmethod(operate)
    __array_priority__ = 100  # NumPy's numbers leave their operators to ours

    def compute(self, name: str, kind: type, operands: Sequence[Any]) -> "Value":
        raise NotImplementedError

    __add__, __radd__ = _both_ways("add")
    __sub__, __rsub__ = _both_ways("sub")
    __mul__, __rmul__ = _both_ways("mul")
    __truediv__, __rtruediv__ = _both_ways("truediv")
    __divmod__, __rdivmod__ = _both_ways(_divided)
    __floordiv__, __rfloordiv__ = _both_ways(lambda a, b: _divided(a, b)[0])
    __mod__, __rmod__ = _both_ways(lambda a, b: _divided(a, b)[1])
    __pow__, __rpow__ = _both_ways(_power)
    __and__, __rand__ = _both_ways("and_")
    __or__, __ror__ = _both_ways("or_")
    __xor__, __rxor__ = _both_ways("xor")
    __lshift__, __rlshift__ = _both_ways(lambda a, b: operate("lshift", a, b & 31))
    __rshift__, __rrshift__ = _both_ways(lambda a, b: operate("rshift", a, b & 31))
    __lt__, __gt__ = _both_ways("lt")
    __le__, __ge__ = _both_ways("le")
    __eq__ = _both_ways("eq")[0]
    __ne__ = _both_ways("ne")[0]

    def __neg__(self) -> Any:
        return operate("neg", self)

    def __pos__(self) -> Any:
        return self

    def __abs__(self) -> Any:
        return operate("abs", self)

    def __invert__(self) -> Any:
        if self.kind is not bool:  # ~1 is -2, which would pass for true
            raise InputError(
                "~ needs a condition; write x == 0, or start the field as False and not as 0"
            )
        return operate("invert", self)


_OPERANDS = Value, *_NUMBERS
