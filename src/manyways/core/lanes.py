"""Lanes: a Numba type that holds one float32, int32 or truth value for each of many trials.

A rule is written once, with the usual operators, and compiles to vector instructions. `load` from
a (rows, WIDTH) array gives WIDTH lanes; from a flat array it gives one, and the same rule then
serves a single trial. A plain number takes the type of the lanes it meets, so nothing widens.
Every operation is exactly rounded: results depend on neither the width nor the instruction set.
"""

import operator
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.core.typing.templates import AbstractTemplate, infer_global
from numba.extending import intrinsic, lower_builtin, models, register_model

WIDTH = 32

Lanes = Any  # how annotations name a value of LanesType
Operation = Callable[..., Any]

_ELEMENTS = {
    types.float32: ir.FloatType(),
    types.int32: ir.IntType(32),
    types.boolean: ir.IntType(1),
}


def rows(count: int, dtype: type = np.float32) -> np.ndarray:
    """Zeroed rows of lanes that start on a cache line; a split load would cost double."""
    buffer: np.ndarray = np.zeros(count * WIDTH + 16, dtype)
    start = -buffer.ctypes.data % 64 // 4
    return buffer[start : start + count * WIDTH].reshape(count, WIDTH)


class LanesType(types.Type):
    def __init__(self, dtype: Any, width: int) -> None:
        self.dtype, self.width = dtype, width
        super().__init__(f"Lanes({dtype} x {width})")


@register_model(LanesType)
class _Model(models.PrimitiveModel):
    def __init__(self, manager: Any, lanes: LanesType) -> None:
        super().__init__(manager, lanes, _vector(_ELEMENTS[lanes.dtype], lanes.width))


def _vector(element: Any, width: int) -> Any:
    return element if width == 1 else ir.VectorType(element, width)


def _like(value: Any, element: Any) -> Any:
    return _vector(element, getattr(value.type, "count", 1))


def _spread(context: Any, builder: Any, value: Any, given: Any, wanted: LanesType) -> Any:
    """Copy a number or a single lane into every lane."""
    if not isinstance(given, LanesType):
        value = context.cast(builder, value, given, wanted.dtype)
    if wanted.width == 1 or isinstance(value.type, ir.VectorType):
        return value
    empty = ir.Constant(ir.VectorType(value.type, wanted.width), ir.Undefined)
    first = builder.insert_element(empty, value, cgutils.int32_t(0))
    return builder.shuffle_vector(first, empty, ir.Constant(_like(empty, cgutils.int32_t), None))


def _define(key: Any, emit: Operation, gives: Any = None, masks: int = 0) -> Operation:
    """Teach Numba `key` on lanes. The first `masks` arguments are truth values, the rest alike."""

    def operand_type(arguments: Sequence[Any]) -> LanesType | None:
        lanes = [argument for argument in arguments if isinstance(argument, LanesType)]
        if not lanes or not all(
            isinstance(a, LanesType | types.Number | types.Boolean) for a in arguments
        ):
            return None
        dtypes = {a.dtype for a in arguments[masks:] if isinstance(a, LanesType)}
        if not dtypes:
            dtypes = {types.float32 if isinstance(arguments[-1], types.Float) else types.int32}
        width = max(argument.width for argument in lanes)
        return LanesType(dtypes.pop(), width) if len(dtypes) == 1 else None

    class Typing(AbstractTemplate):
        def generic(self, arguments: Sequence[Any], _: Any) -> Any:
            lanes = operand_type(arguments)
            return lanes and LanesType(gives or lanes.dtype, lanes.width)(*arguments)

    Typing.key = key
    infer_global(key, types.Function(Typing))

    def lower(context: Any, builder: Any, signature: Any, values: Sequence[Any]) -> Any:
        lanes: Any = operand_type(signature.args)
        given = zip(values, signature.args, strict=True)
        return emit(builder, *(_spread(context, builder, *pair, lanes) for pair in given))

    patterns: list[tuple[Any, ...]] = [(LanesType,), (LanesType, LanesType), (types.Any,) * 3]
    for plain in (types.Number, types.Boolean):
        patterns += [(LanesType, plain), (plain, LanesType)]
    for pattern in patterns:
        lower_builtin(key, *pattern)(lower)
    return key


def _operation(gives: Any = None, masks: int = 0) -> Callable[[Operation], Operation]:
    return lambda emit: _define(emit, emit, gives, masks)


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
    return lambda builder, *values: getattr(
        builder, on_floats if _is_float(values[0]) else on_integers
    )(*values)


def _comparison(symbol: str) -> Operation:
    return lambda builder, a, b: (builder.fcmp_ordered if _is_float(a) else builder.icmp_signed)(
        symbol, a, b
    )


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
        _define(getattr(operator, _form), _instruction(_on_floats, _on_integers))
for _name, _symbol in {
    "lt": "<",
    "le": "<=",
    "gt": ">",
    "ge": ">=",
    "eq": "==",
    "ne": "!=",
}.items():
    _define(getattr(operator, _name), _comparison(_symbol), types.boolean)
_define(operator.neg, _instruction("fneg", "neg"))
_define(operator.invert, _instruction("", "not_"))
_define(abs, lambda builder, a: _llvm(builder, "fabs", a))


@_operation(masks=1)
def where(builder: Any, condition: Any, a: Any, b: Any) -> Any:
    return builder.select(condition, a, b)


@_operation()
def minimum(builder: Any, a: Any, b: Any) -> Any:
    """The smaller; `b` where `a` is not a number."""
    return builder.select(_comparison("<")(builder, a, b), a, b)


@_operation()
def maximum(builder: Any, a: Any, b: Any) -> Any:
    """The larger; `b` where `a` is not a number."""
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
def rotate_left(builder: Any, word: Any, count: Any) -> Any:
    return _llvm(builder, "fshl", word, word, count)


@_operation(gives=types.int32)
def to_int(builder: Any, a: Any) -> Any:
    """Round towards zero. The value must fit."""
    return builder.fptosi(a, _like(a, cgutils.int32_t))


@_operation(gives=types.float32)
def to_float(builder: Any, a: Any) -> Any:
    return builder.sitofp(a, _like(a, ir.FloatType()))


@_operation(gives=types.int32)
def bits_as_int(builder: Any, a: Any) -> Any:
    return builder.bitcast(a, _like(a, cgutils.int32_t))


@_operation(gives=types.float32)
def bits_as_float(builder: Any, a: Any) -> Any:
    return builder.bitcast(a, _like(a, ir.FloatType()))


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
    wide, count = _like(left, cgutils.int32_t), left.type.count
    products = builder.mul(builder.sext(left, wide), builder.sext(right, wide))
    picks = ir.VectorType(cgutils.int32_t, count // 2)
    even, odd = (
        builder.shuffle_vector(products, products, picks(list(range(first, count, 2))))
        for first in (0, 1)
    )
    return builder.bitcast(builder.add(even, odd), a.type)


def _lanes_of(array: Any) -> LanesType | None:
    if array.ndim == 2 and array.layout != "C":
        return None
    return LanesType(array.dtype, WIDTH if array.ndim == 2 else 1)


def _row_pointer(context: Any, builder: Any, signature: Any, values: Sequence[Any]) -> Any:
    kind = signature.args[0]
    array = context.make_array(kind)(context, builder, values[0])
    row = context.cast(builder, values[1], signature.args[1], types.intp)
    if context.enable_boundscheck:
        cgutils.do_boundscheck(context, builder, row, builder.extract_value(array.shape, 0))
    lanes = context.get_value_type(_lanes_of(kind))
    if kind.ndim == 1:
        return cgutils.get_item_pointer(context, builder, kind, array, [row])
    return builder.gep(builder.bitcast(array.data, lanes.as_pointer()), [row])


@intrinsic
def load(_: Any, array: Any, row: Any) -> Any:
    """Row `row` of an array from `rows`, or one item of a flat array."""

    def emit(context: Any, builder: Any, signature: Any, values: Sequence[Any]) -> Any:
        return builder.load(_row_pointer(context, builder, signature, values), align=4)

    lanes = _lanes_of(array)
    return lanes and (lanes(array, row), emit)


@intrinsic
def store(_: Any, array: Any, row: Any, value: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, values: Sequence[Any]) -> None:
        spread = _spread(context, builder, values[2], value, lanes)
        builder.store(spread, _row_pointer(context, builder, signature, values), align=4)

    lanes: Any = _lanes_of(array)
    return lanes and (types.void(array, row, value), emit)


@intrinsic
def bitmask(_: Any, condition: Any) -> Any:
    """An integer whose bit i says whether the condition holds in lane i."""

    def emit(context: Any, builder: Any, signature: Any, values: Sequence[Any]) -> Any:
        packed = builder.bitcast(values[0], ir.IntType(condition.width))
        return builder.zext(packed, ir.IntType(64))

    return types.int64(condition), emit


@intrinsic
def lowest_lane(_: Any, mask: Any) -> Any:
    """The position of the lowest set bit."""

    def emit(context: Any, builder: Any, signature: Any, values: Sequence[Any]) -> Any:
        return builder.cttz(values[0], cgutils.true_bit)

    return types.uint64(types.int64), emit


@intrinsic
def float_bits(_: Any, number: Any) -> Any:
    """`bits_as_int` for a plain number."""

    def emit(context: Any, builder: Any, signature: Any, values: Sequence[Any]) -> Any:
        return builder.bitcast(values[0], cgutils.int32_t)

    return types.int32(types.float32), emit


@intrinsic
def item(_: Any, lanes: Any, lane: Any) -> Any:
    """One lane's value, as a plain number."""

    def emit(context: Any, builder: Any, signature: Any, values: Sequence[Any]) -> Any:
        return values[0] if lanes.width == 1 else builder.extract_element(*values)

    return lanes.dtype(lanes, lane), emit
