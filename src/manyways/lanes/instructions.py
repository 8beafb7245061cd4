"""LLVM instructions on lanes of any width. Each function takes llvmlite's builder first."""

from typing import Any

from llvmlite import ir
from numba.core import cgutils

from manyways.lanes.lanetype import Emitter, like


def is_float(value: Any) -> bool:
    return getattr(value.type, "element", value.type) == ir.FloatType()


def call(builder: Any, name: str, *values: Any) -> Any:
    """One of LLVM's intrinsic functions."""
    kind = values[0].type
    suffix = f"v{kind.count}" if isinstance(kind, ir.VectorType) else ""
    suffix += "f32" if is_float(values[0]) else "i32"
    signature = ir.FunctionType(kind, [value.type for value in values])
    function = cgutils.get_or_insert_function(builder.module, signature, f"llvm.{name}.{suffix}")
    return builder.call(function, values)


def instruction(on_floats: str, on_integers: str) -> Emitter:
    def emit(builder: Any, *values: Any) -> Any:
        return getattr(builder, on_floats if is_float(values[0]) else on_integers)(*values)

    return emit


def compare(builder: Any, a: Any, b: Any, symbol: str) -> Any:
    on_floats = builder.fcmp_unordered if symbol == "!=" else builder.fcmp_ordered  # for NaN
    return (on_floats if is_float(a) else builder.icmp_signed)(symbol, a, b)


def negate(builder: Any, a: Any) -> Any:
    return builder.fsub(a.type(-0.0), a) if is_float(a) else builder.neg(a)


def absolute(builder: Any, a: Any) -> Any:
    if not is_float(a):
        return builder.select(compare(builder, a, a.type(0), "<"), builder.neg(a), a)
    word = builder.bitcast(a, like(a, cgutils.int32_t))
    return builder.bitcast(builder.and_(word, word.type(2**31 - 1)), a.type)


def shift_left(builder: Any, a: Any, count: Any) -> Any:
    within = builder.icmp_unsigned("<", count, a.type(32))
    return builder.select(within, builder.shl(a, count), a.type(0))


def shift_right(builder: Any, a: Any, count: Any) -> Any:
    within = builder.icmp_unsigned("<", count, a.type(32))
    return builder.ashr(a, builder.select(within, count, a.type(31)))


def halves(builder: Any, word: Any) -> Any:
    return builder.bitcast(word, ir.VectorType(ir.IntType(16), 2 * getattr(word.type, "count", 1)))


def divide(builder: Any, a: Any, b: Any) -> tuple[Any, Any]:
    """NumPy's divmod, to the bit. No operands can make it fault."""
    zero, add = a.type(0), instruction("fadd", "add")

    def less_one(whole: Any, rest: Any) -> tuple[Any, Any]:
        """From a quotient that was rounded towards 0 to one that is rounded down."""
        signs = compare(builder, rest, zero, "<"), compare(builder, b, zero, "<")
        over = builder.and_(compare(builder, rest, zero, "!="), builder.xor(*signs))
        whole = builder.select(over, add(builder, whole, a.type(-1)), whole)
        return whole, builder.select(over, add(builder, rest, b), rest)

    def unless_zero(test: Any, value: Any, instead: Any) -> Any:
        return builder.select(compare(builder, test, zero, "=="), instead, value)

    if not is_float(a):
        unsafe = builder.or_(*(compare(builder, b, a.type(each), "==") for each in (0, -1)))
        top = builder.select(unsafe, builder.mul(a, b), a)  # which is the quotient for these two
        safe = builder.select(unsafe, a.type(1), b)
        whole = builder.sdiv(top, safe)
        return less_one(whole, builder.sub(top, builder.mul(whole, safe)))

    rest = call(builder, "copysign", _rest(builder, absolute(builder, a), absolute(builder, b)), a)
    near, rest = less_one(builder.fdiv(builder.fsub(a, rest), b), rest)
    whole, ratio = call(builder, "floor", near), builder.fdiv(a, b)
    short = compare(builder, builder.fsub(near, whole), a.type(0.5), ">")
    whole = builder.select(short, builder.fadd(whole, a.type(1)), whole)
    whole = unless_zero(near, whole, call(builder, "copysign", zero, ratio))
    return unless_zero(b, whole, ratio), call(builder, "copysign", rest, b)


def _rest(builder: Any, a: Any, b: Any) -> Any:
    """The exact remainder of floats from 0 up. Each turn takes 23 bits off the quotient."""
    before, loop, after = builder.block, *(builder.append_basic_block() for _ in range(2))
    builder.branch(loop)
    builder.position_at_end(loop)
    left = builder.phi(a.type)
    size, step = absolute(builder, left), b
    for _ in range(2):  # a multiple of b, where the quotient could be infinite
        larger = builder.fmul(step, a.type(2.0**100))
        step = builder.select(compare(builder, larger, size, "<"), larger, step)
    times = call(builder, "floor", builder.fdiv(left, step))
    rest = call(builder, "fma", negate(builder, times), step, left)
    rest = builder.select(compare(builder, size, b, "<"), left, rest)
    left.add_incoming(a, before)
    left.add_incoming(rest, loop)
    more = compare(builder, absolute(builder, rest), b, ">=")
    more = builder.bitcast(more, ir.IntType(getattr(a.type, "count", 1)))
    builder.cbranch(builder.icmp_unsigned("!=", more, more.type(0)), loop, after)
    builder.position_at_end(after)
    return builder.select(compare(builder, rest, a.type(0), "<"), builder.fadd(rest, b), rest)
