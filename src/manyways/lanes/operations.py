"""The table of operations on lanes: one float32, int32 or truth value for each of many trials.

A rule is written once, with the usual operators, and compiles to vector instructions. A plain
number takes the type of the lanes that it meets, so nothing widens. Every operation is exactly
rounded: results depend on neither the width nor the instruction set.

Written kernels, the tracer, its plain numbers and ordinary numbers all read the same row.
"""

import inspect
import math
import operator
from collections.abc import Callable, Sequence
from functools import partial, wraps
from typing import Any, NamedTuple

import numpy as np
from llvmlite import ir
from numba import from_dtype, types
from numba.core import cgutils
from numba.extending import intrinsic

from manyways.base.errors import InputError
from manyways.lanes.instructions import (
    absolute,
    call,
    compare,
    divide,
    halves,
    instruction,
    is_float,
    negate,
    shift_left,
    shift_right,
)
from manyways.lanes.lanetype import Emitter, define, like

Lanes = Any  # how annotations name a value of LanesType
Function = Callable[..., Any]

DTYPES: dict[type, Any] = {bool: np.bool_, int: np.int32, float: np.float32}  # by kind
KINDS = tuple(DTYPES)  # each can stand for those before it
NUMBERS = int, float, np.bool_, np.integer, np.floating
_LEAST = -(2**31)


class Operation(NamedTuple):
    name: str
    code: Function  # an Emitter, or for a formula a Python function of other operations
    numpy: Function  # what it means. An emitter gives exactly this; a formula may approximate it
    takes: tuple[type, ...] = (int, float)  # operands widen to the first of these that holds them
    gives: type | None = None  # if not the operands' kind
    masks: int = 0  # how many truth values come before those operands
    overflows: Function | None = None  # (*operands, result): whether a whole number wrapped
    formula: bool = False


OPERATIONS: dict[str, Operation] = {}


def kind_of(value: Any) -> type:
    if hasattr(type(value), "operate"):
        return value.kind
    if not isinstance(value, NUMBERS):
        raise InputError(f"expected a number or a lane, not {value!r:.60}")
    if isinstance(value, float | np.floating):
        return float
    return bool if isinstance(value, bool | np.bool_) else int


def condition(value: Any) -> Any:
    """Python's ~ makes -2 of True and -1 of False, and both would pass for true."""
    if type(value) is int and value in (-1, -2):
        raise InputError(f"{value} is no condition; on an ordinary truth value, write not for ~")
    return value


def operation(numpy: Function, **columns: Any) -> Callable[[Function], Function]:
    """Add a row to the table. The function that results takes lanes or ordinary numbers."""

    def add(code: Function) -> Function:
        name = f"lanes.{code.__name__}" if columns.get("formula") else code.__name__
        row = OPERATIONS[name] = Operation(name, code, numpy, **columns)

        @wraps(code)
        def function(*operands: Any) -> Any:
            if len(operands) != len(signature.parameters):
                signature.bind(*operands)  # for its TypeError
            for mask in operands[: row.masks]:
                condition(mask)
            for each in operands:
                if hasattr(type(each), "operate"):
                    return each.operate(row, *operands)
            with np.errstate(all="ignore"):
                return np.asarray(numpy(*(kind_of(each)(each) for each in operands))).item()

        signature = inspect.signature(code)
        if not row.formula:
            signature = signature.replace(parameters=list(signature.parameters.values())[1:])
            _for_kernels(function, row)
        function.__signature__ = signature  # type: ignore[attr-defined]
        return function

    return add


def _operator(name: str, emit: Emitter, **columns: Any) -> None:
    """Add the row of one of Python's operators, by the name of its method."""
    function = getattr(operator, name)
    row = OPERATIONS[name] = Operation(name, emit, function, **columns)
    _for_kernels(abs if name == "__abs__" else function, row)
    if in_place := getattr(operator, f"__i{name[2:]}", None):
        _for_kernels(in_place, row)


def _for_kernels(key: Function, row: Operation) -> None:
    define(key, row.code, row.gives and from_dtype(DTYPES[row.gives]), row.masks)


_operator("__add__", instruction("fadd", "add"), overflows=lambda a, b, r: (r < a) ^ (b < 0))
_operator("__sub__", instruction("fsub", "sub"), overflows=lambda a, b, r: (r < a) ^ (b > 0))
_operator("__mul__", instruction("fmul", "mul"), overflows=lambda a, b, _: product_wraps(a, b))
_operator("__truediv__", instruction("fdiv", ""), takes=(float,))
_operator(
    "__floordiv__",
    lambda *operands: divide(*operands)[0],
    overflows=lambda a, b, _: (a == _LEAST) & (b == -1),
)
_operator("__mod__", lambda *operands: divide(*operands)[1], overflows=lambda *_: False)
_operator("__neg__", negate, overflows=lambda a, _: a == _LEAST)
_operator("__abs__", absolute, overflows=lambda a, _: a == _LEAST)
_operator("__and__", instruction("", "and_"), takes=(bool, int))
_operator("__or__", instruction("", "or_"), takes=(bool, int))
_operator("__xor__", instruction("", "xor"), takes=(bool, int))
_operator("__invert__", instruction("", "not_"), takes=(bool, int))
_operator("__lshift__", shift_left, takes=(int,))
_operator("__rshift__", shift_right, takes=(int,))
_operator("__lt__", partial(compare, symbol="<"), gives=bool)
_operator("__le__", partial(compare, symbol="<="), gives=bool)
_operator("__gt__", partial(compare, symbol=">"), gives=bool)
_operator("__ge__", partial(compare, symbol=">="), gives=bool)
_operator("__eq__", partial(compare, symbol="=="), gives=bool)
_operator("__ne__", partial(compare, symbol="!="), gives=bool)


@operation(np.where, takes=KINDS, masks=1)
def where(builder: Any, condition: Any, a: Any, b: Any, /) -> Any:
    """`a` where the condition holds, else `b`. Both are computed; the one not chosen may be NaN."""
    return builder.select(condition, a, b)


@operation(lambda a, b: np.where(a < b, a, b))
def minimum(builder: Any, a: Any, b: Any) -> Any:
    """The smaller; `b` where either is not a number."""
    return builder.select(compare(builder, a, b, "<"), a, b)


@operation(lambda a, b: np.where(a > b, a, b))
def maximum(builder: Any, a: Any, b: Any) -> Any:
    """The larger; `b` where either is not a number."""
    return builder.select(compare(builder, a, b, ">"), a, b)


def _exact_fma(a: Any, b: Any, c: Any) -> float:
    """The float64 sum is rounded to odd, so that it rounds to float32 as the exact one would."""
    product = float(a) * float(b)
    total = product + float(c)
    error = math.fsum([product, float(c), -total]) if math.isfinite(total) else 0
    even = not np.float64(total).view(np.int64) & 1
    return math.nextafter(total, math.copysign(math.inf, error)) if error and even else total


@operation(_exact_fma, takes=(float,))
def fma(builder: Any, a: Any, b: Any, c: Any) -> Any:
    """`a * b + c`, rounded once."""
    return call(builder, "fma", a, b, c)


@operation(lambda x: np.floor(x) if kind_of(x) is float else int(x))
def floor(builder: Any, x: Any, /) -> Any:
    """Rounded down. A float stays a float."""
    return call(builder, "floor", x) if is_float(x) else x


@operation(np.sqrt, takes=(float,))
def sqrt(builder: Any, x: Any, /) -> Any:
    """The square root; NaN below 0."""
    return call(builder, "sqrt", x)


@operation(
    lambda word, count: word << count % 32 | word >> 32 - count % 32 & ~(-1 << count % 32),
    takes=(int,),
)
def rotate_left(builder: Any, word: Any, count: Any) -> Any:
    return call(builder, "fshl", word, word, count)


@operation(np.trunc, takes=(float,), gives=int)
def to_int(builder: Any, a: Any) -> Any:
    """Round towards zero. The value must fit."""
    return builder.fptosi(a, like(a, cgutils.int32_t))


@operation(np.float32, takes=(int,), gives=float)
def to_float(builder: Any, a: Any) -> Any:
    return builder.sitofp(a, like(a, ir.FloatType()))


@operation(lambda a: a.view(np.int32), takes=(float,), gives=int)
def bits_as_int(builder: Any, a: Any) -> Any:
    return builder.bitcast(a, like(a, cgutils.int32_t))


@operation(lambda a: a.view(np.float32), takes=(int,), gives=float)
def bits_as_float(builder: Any, a: Any) -> Any:
    return builder.bitcast(a, like(a, ir.FloatType()))


@operation(lambda a, b: a.view(np.uint32) < b.view(np.uint32), takes=(int,), gives=bool)
def unsigned_less(builder: Any, a: Any, b: Any) -> Any:
    return builder.icmp_unsigned("<", a, b)


@operation(lambda a, b: np.int64(a) * b != a * b, takes=(int,), gives=bool)
def product_wraps(builder: Any, a: Any, b: Any) -> Any:
    wide = like(a, ir.IntType(64))
    exact = builder.mul(builder.sext(a, wide), builder.sext(b, wide))
    return builder.icmp_signed("!=", exact, builder.sext(builder.trunc(exact, a.type), wide))


def _pair(word: Any) -> np.ndarray:
    return np.array([word]).view(np.int16)


@operation(lambda a, b: (_pair(a) - _pair(b)).view(np.int32)[0], takes=(int,))
def subtract_pairs(builder: Any, a: Any, b: Any) -> Any:
    """Each word is a pair of int16; they wrap separately."""
    return builder.bitcast(builder.sub(halves(builder, a), halves(builder, b)), a.type)


@operation(lambda a, b: _pair(a).astype(np.int32) @ _pair(b), takes=(int,))
def dot_pairs(builder: Any, a: Any, b: Any) -> Any:
    """The dot product of two pairs of int16: one instruction on x86."""
    left, right = halves(builder, a), halves(builder, b)
    wide, count = like(left, cgutils.int32_t), left.type.count
    products = builder.mul(builder.sext(left, wide), builder.sext(right, wide))
    picks = ir.VectorType(cgutils.int32_t, count // 2)
    even, odd = (
        builder.shuffle_vector(products, products, picks(list(range(first, count, 2))))
        for first in (0, 1)
    )
    return builder.bitcast(builder.add(even, odd), a.type)


@intrinsic
def float_bits(_: Any, number: Any) -> Any:
    """`bits_as_int` for a plain number."""

    def emit(context: Any, builder: Any, signature: Any, values: Sequence[Any]) -> Any:
        return builder.bitcast(values[0], cgutils.int32_t)

    return types.int32(types.float32), emit
