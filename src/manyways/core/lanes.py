"""Lanes: a Numba type that holds one float32, int32 or truth value for each of many trials.

A rule is written once, with the usual operators, and compiles to vector instructions. `load` from
a (rows, WIDTH) array gives WIDTH lanes; from a flat array or a column it gives one, and the same
rule then serves a single trial or a GPU thread.
 A plain number takes the type of the lanes it meets, so nothing widens.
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

_DEFINITIONS: list[tuple[Any, type, Operation]] = []
_ELEMENTS = {
    types.float32: ir.FloatType(),
    types.int32: ir.IntType(32),
    types.boolean: ir.IntType(1),
}


def rows(count: int, dtype: type = np.float32) -> np.ndarray:
    """Zeroed rows of lanes that start on a cache line; a split load would cost double."""
    buffer: np.ndarray = np.zeros(count * WIDTH + 64, dtype)
    start = -buffer.ctypes.data % 64 // buffer.itemsize
    return buffer[start : start + count * WIDTH].reshape(count, WIDTH)


class LanesType(types.Type):
    def __init__(self, dtype: Any, width: int) -> None:
        self.dtype, self.width = dtype, width
        super().__init__(f"Lanes({dtype} x {width})")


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
    """Define `key` on lanes. The first `masks` arguments are truth values, the rest alike."""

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

    def lower(context: Any, builder: Any, signature: Any, values: Sequence[Any]) -> Any:
        lanes: Any = operand_type(signature.args)
        given = zip(values, signature.args, strict=True)
        return emit(builder, *(_spread(context, builder, *pair, lanes) for pair in given))

    _DEFINITIONS.append((key, Typing, lower))
    return key


def teach(declare: Operation, implement: Operation, model: Operation) -> None:
    """Register lanes and their operations with a compiler: Numba's, or numba-cuda's."""
    model(LanesType)(_Model)
    patterns: list[tuple[Any, ...]] = [(LanesType,), (LanesType, LanesType), (types.Any,) * 3]
    for plain in (types.Number, types.Boolean):
        patterns += [(LanesType, plain), (plain, LanesType)]
    for key, typing, lower in _DEFINITIONS:
        declare(key, types.Function(typing))
        for pattern in patterns:
            implement(key, *pattern)(lower)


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


def _clear_sign(builder: Any, a: Any) -> Any:
    word = builder.bitcast(a, _like(a, cgutils.int32_t))
    return builder.bitcast(builder.and_(word, word.type(2**31 - 1)), a.type)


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
# Without fneg and fabs, which the GPU's compiler refuses.
_define(
    operator.neg,
    lambda builder, a: builder.fsub(a.type(-0.0), a) if _is_float(a) else builder.neg(a),
)
_define(operator.invert, _instruction("", "not_"))
_define(abs, _clear_sign)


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


teach(infer_global, lower_builtin, register_model)


def _lanes_of(array: Any) -> LanesType:
    return LanesType(array.dtype, WIDTH if array.ndim == 2 and array.layout == "C" else 1)


def _row_pointer(context: Any, builder: Any, signature: Any, values: Sequence[Any]) -> Any:
    kind = signature.args[0]
    array = context.make_array(kind)(context, builder, values[0])
    row = context.cast(builder, values[1], signature.args[1], types.intp)
    if context.enable_boundscheck:
        cgutils.do_boundscheck(context, builder, row, builder.extract_value(array.shape, 0))
    lanes = _lanes_of(kind)
    if lanes.width == 1:
        return cgutils.get_item_pointer(
            context, builder, kind, array, [row, row.type(0)][: kind.ndim]
        )
    return builder.gep(
        builder.bitcast(array.data, context.get_value_type(lanes).as_pointer()), [row]
    )


@intrinsic
def load(_: Any, array: Any, row: Any) -> Any:
    """Row `row` of an array from `rows`, or one item of a flat array or of a column."""

    def emit(context: Any, builder: Any, signature: Any, values: Sequence[Any]) -> Any:
        return builder.load(_row_pointer(context, builder, signature, values), align=4)

    return _lanes_of(array)(array, row), emit


@intrinsic
def store(_: Any, array: Any, row: Any, value: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, values: Sequence[Any]) -> None:
        spread = _spread(context, builder, values[2], value, _lanes_of(array))
        builder.store(spread, _row_pointer(context, builder, signature, values), align=4)

    return types.void(array, row, value), emit


@intrinsic
def width(_: Any, array: Any) -> Any:
    """How many lanes `load` gives from this array. The compiler knows it as a constant."""
    return types.int64(array), lambda context, *_: context.get_constant(
        types.int64, _lanes_of(array).width
    )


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


@intrinsic
def columns(_: Any, scratch: Any, lane: Any) -> Any:
    """The same nested tuples, with each table in them replaced by `table[:, lane : lane + 1]`."""

    def narrowed(kind: Any) -> Any:
        if isinstance(kind, types.BaseTuple):
            return types.BaseTuple.from_types(
                list(map(narrowed, kind)), getattr(kind, "instance_class", None)
            )
        return kind.copy(layout="A") if kind.ndim == 2 else kind

    def emit(context: Any, builder: Any, signature: Any, values: Sequence[Any]) -> Any:
        def narrow(kind: Any, value: Any) -> Any:
            if isinstance(kind, types.BaseTuple):
                return context.make_tuple(
                    builder,
                    narrowed(kind),
                    list(map(narrow, kind, cgutils.unpack_tuple(builder, value))),
                )
            array = context.make_array(kind)(context, builder, value)
            if kind.ndim == 2:
                array.data = builder.gep(array.data, [values[1]])
                array.shape = builder.insert_value(
                    array.shape, context.get_constant(types.intp, 1), 1
                )
            return array._getvalue()

        return narrow(scratch, values[0])

    return narrowed(scratch)(scratch, types.intp), emit
