"""The Numba type behind lanes, and how an operation on it is defined."""

from collections.abc import Callable, Sequence
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.core.typing.templates import AbstractTemplate, infer_global
from numba.extending import lower_builtin, models, register_model

Emitter = Callable[..., Any]  # (llvmlite's builder, *operands)

_ELEMENTS = {
    types.float32: ir.FloatType(),
    types.int32: ir.IntType(32),
    types.boolean: ir.IntType(1),
}


class LanesType(types.Type):
    def __init__(self, dtype: Any, width: int) -> None:
        self.dtype, self.width = dtype, width
        super().__init__(f"Lanes({dtype} x {width})")


_PATTERNS: list[tuple[Any, ...]] = [(LanesType,), (LanesType, LanesType), (types.Any,) * 3]
for _plain in (types.Number, types.Boolean):
    _PATTERNS += [(LanesType, _plain), (_plain, LanesType)]


@register_model(LanesType)
class _Model(models.PrimitiveModel):
    def __init__(self, manager: Any, lanes: LanesType) -> None:
        super().__init__(manager, lanes, _vector(_ELEMENTS[lanes.dtype], lanes.width))


def _vector(element: Any, width: int) -> Any:
    return element if width == 1 else ir.VectorType(element, width)


def like(value: Any, element: Any) -> Any:
    return _vector(element, getattr(value.type, "count", 1))


def broadcast(context: Any, builder: Any, value: Any, given: Any, wanted: LanesType) -> Any:
    """Copy a number or a single lane into every lane."""
    if not isinstance(given, LanesType):
        value = context.cast(builder, value, given, wanted.dtype)
    if wanted.width == 1 or isinstance(value.type, ir.VectorType):
        return value
    empty = ir.Constant(ir.VectorType(value.type, wanted.width), ir.Undefined)
    first = builder.insert_element(empty, value, cgutils.int32_t(0))
    return builder.shuffle_vector(first, empty, ir.Constant(like(empty, cgutils.int32_t), None))


def define(key: Any, emit: Emitter, gives: Any, masks: int) -> None:
    """Define `key` on lanes. The first `masks` arguments are truth values, the rest alike."""

    def operand_type(arguments: Sequence[Any]) -> LanesType | None:
        lanes = [argument for argument in arguments if isinstance(argument, LanesType)]
        if not lanes or not all(
            isinstance(a, LanesType | types.Number | types.Boolean) for a in arguments
        ):
            return None
        dtypes = {a.dtype for a in arguments[masks:] if isinstance(a, LanesType)}
        if not dtypes:
            fractional = any(isinstance(argument, types.Float) for argument in arguments)
            dtypes = {types.float32 if fractional else types.int32}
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
        return emit(builder, *(broadcast(context, builder, *pair, lanes) for pair in given))

    infer_global(key, types.Function(Typing))
    for pattern in _PATTERNS:
        lower_builtin(key, *pattern)(lower)
