"""Operations on lanes: one float32, int32 or truth value for each of many trials.

A rule is written once, with the usual operators, and compiles to vector instructions. A plain
number takes the type of the lanes that it meets, so nothing widens. Every operation is exactly
rounded: results depend on neither the width nor the instruction set. `/` is for floats, and a shift
is by 0 to 31.

The same functions serve in Python, on the values of `values.py`.
"""

import operator
from collections.abc import Callable, Sequence
from functools import wraps
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

from manyways.lanes.lanetype import Operation, define, like

Lanes = Any  # how annotations name a value of LanesType


def _operation(gives: Any = None, masks: int = 0) -> Callable[[Operation], Operation]:
    def defined(emit: Operation) -> Operation:
        @wraps(emit)
        def in_python(*values: Any) -> Any:
            operate = next(value.operate for value in values if hasattr(value, "operate"))
            return operate(emit.__name__, *values)

        return define(in_python, emit, gives, masks)

    return defined


def _is_float(value: Any) -> bool:
    return getattr(value.type, "element", value.type) == ir.FloatType()


def _llvm(builder: Any, name: str, *values: Any) -> Any:
    kind = values[0].type
    suffix = f"v{kind.count}" if isinstance(kind, ir.VectorType) else ""
    suffix += "f32" if _is_float(values[0]) else "i32"
    signature = ir.FunctionType(kind, [value.type for value in values])
    function = cgutils.get_or_insert_function(builder.module, signature, f"llvm.{name}.{suffix}")
    return builder.call(function, values)


def _instruction(on_floats: str, on_integers: str) -> Operation:
    def emit(builder: Any, *values: Any) -> Any:
        return getattr(builder, on_floats if _is_float(values[0]) else on_integers)(*values)

    return emit


def _negate(builder: Any, a: Any) -> Any:
    return builder.fsub(a.type(-0.0), a) if _is_float(a) else builder.neg(a)


def _absolute(builder: Any, a: Any) -> Any:
    if not _is_float(a):
        return builder.select(builder.icmp_signed("<", a, a.type(0)), builder.neg(a), a)
    word = builder.bitcast(a, like(a, cgutils.int32_t))
    return builder.bitcast(builder.and_(word, word.type(2**31 - 1)), a.type)


def _comparison(symbol: str) -> Operation:
    def emit(builder: Any, a: Any, b: Any) -> Any:
        on_floats = builder.fcmp_unordered if symbol == "!=" else builder.fcmp_ordered  # for NaN
        return (on_floats if _is_float(a) else builder.icmp_signed)(symbol, a, b)

    return emit


for _name, _on_floats, _on_integers in [
    ("add", "fadd", "add"),
    ("sub", "fsub", "sub"),
    ("mul", "fmul", "mul"),
    ("truediv", "fdiv", ""),
    ("and", "", "and_"),
    ("or", "", "or_"),
    ("xor", "", "xor"),
    ("lshift", "", "shl"),
    ("rshift", "", "ashr"),
]:
    for _form in (f"__{_name}__", f"__i{_name}__"):
        define(getattr(operator, _form), _instruction(_on_floats, _on_integers))
for _name, _symbol in [
    ("lt", "<"),
    ("le", "<="),
    ("gt", ">"),
    ("ge", ">="),
    ("eq", "=="),
    ("ne", "!="),
]:
    define(getattr(operator, _name), _comparison(_symbol), types.boolean)
define(operator.invert, _instruction("", "not_"))
define(operator.neg, _negate)
define(abs, _absolute)


@_operation(masks=1)
def where(builder: Any, condition: Any, a: Any, b: Any) -> Any:
    return builder.select(condition, a, b)


@_operation()
def minimum(builder: Any, a: Any, b: Any) -> Any:
    """The smaller; `b` where either is not a number."""
    return builder.select(_comparison("<")(builder, a, b), a, b)


@_operation()
def maximum(builder: Any, a: Any, b: Any) -> Any:
    """The larger; `b` where either is not a number."""
    return builder.select(_comparison(">")(builder, a, b), a, b)


@_operation()
def fma(builder: Any, a: Any, b: Any, c: Any) -> Any:
    """`a * b + c`, rounded once."""
    return _llvm(builder, "fma", a, b, c)


@_operation()
def floor(builder: Any, a: Any) -> Any:
    return _llvm(builder, "floor", a)


@_operation()
def sqrt(builder: Any, a: Any) -> Any:
    return _llvm(builder, "sqrt", a)


@_operation()
def quotient(builder: Any, a: Any, b: Any) -> Any:
    """Of whole numbers, rounded towards zero. `b` must be neither 0 nor -1."""
    return builder.sdiv(a, b)


@_operation()
def rotate_left(builder: Any, word: Any, count: Any) -> Any:
    return _llvm(builder, "fshl", word, word, count)


@_operation(gives=types.int32)
def to_int(builder: Any, a: Any) -> Any:
    """Round towards zero. The value must fit."""
    return builder.fptosi(a, like(a, cgutils.int32_t))


@_operation(gives=types.float32)
def to_float(builder: Any, a: Any) -> Any:
    return builder.sitofp(a, like(a, ir.FloatType()))


@_operation(gives=types.int32)
def bits_as_int(builder: Any, a: Any) -> Any:
    return builder.bitcast(a, like(a, cgutils.int32_t))


@_operation(gives=types.float32)
def bits_as_float(builder: Any, a: Any) -> Any:
    return builder.bitcast(a, like(a, ir.FloatType()))


@_operation(gives=types.boolean)
def unsigned_less(builder: Any, a: Any, b: Any) -> Any:
    return builder.icmp_unsigned("<", a, b)


def _halves(builder: Any, word: Any) -> Any:
    return builder.bitcast(word, ir.VectorType(ir.IntType(16), 2 * getattr(word.type, "count", 1)))


@_operation()
def subtract_pairs(builder: Any, a: Any, b: Any) -> Any:
    """Each word is a pair of int16; they wrap separately."""
    return builder.bitcast(builder.sub(_halves(builder, a), _halves(builder, b)), a.type)


@_operation()
def dot_pairs(builder: Any, a: Any, b: Any) -> Any:
    """The dot product of two pairs of int16: one instruction on x86."""
    left, right = _halves(builder, a), _halves(builder, b)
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
