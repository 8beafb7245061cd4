"""From a traced routine to machine code, by the same operations as written kernels use."""

import hashlib
from collections.abc import Sequence
from typing import Any

import numpy as np
from llvmlite import ir
from numba import from_dtype
from numba.core import cgutils, types
from numba.extending import intrinsic

from manyways.lanes.jit import Compiled, source_digest
from manyways.lanes.lanetype import LanesType, like
from manyways.lanes.operations import DTYPES, OPERATIONS
from manyways.lanes.rows import lanes_of, row_pointer
from manyways.lanes.tracing.trace import Node, Place, Routine

_WORD = cgutils.int32_t


def compiled(routine: Routine) -> Compiled:
    """`run(tables, words)` for a kernel to call, at the width of that tuple of tables."""

    @intrinsic
    def run(_: Any, tables: Any, words: Any) -> Any:
        return types.void(tables, words), lambda *arguments: _emit(routine, *arguments)

    run.fingerprint = source_digest(__name__) + routine.digest()
    return run


def _emit(
    routine: Routine, context: Any, builder: Any, signature: Any, arguments: Sequence[Any]
) -> None:
    kinds, tables = signature.args[0], cgutils.unpack_tuple(builder, arguments[0])
    words = context.make_array(signature.args[1])(context, builder, arguments[1]).data
    width = lanes_of(kinds[0]).width

    def pointer(place: Place, kind: Any) -> Any:
        table, row = place
        found = row_pointer(context, builder, kinds[table], tables[table], cgutils.intp_t(row))
        return builder.bitcast(found, kind.as_pointer())

    def value(node: Node, operands: list[Any]) -> Any:
        kind = context.get_value_type(LanesType(from_dtype(DTYPES[node.kind]), width))
        if node.name == "constant":
            return kind(np.frombuffer(node.detail, DTYPES[node.kind]).item())
        if node.name == "row":
            return builder.load(pointer(node.detail, kind), align=4)
        if node.name in ("word", "entry"):
            source = words if node.name == "word" else _constant(context, builder, node.detail)
            return builder.bitcast(_gather(builder, source, *operands), kind)
        return OPERATIONS[node.name].code(builder, *operands)

    values: list[Any] = []
    for node in routine.nodes:
        values.append(value(node, [values[each] for each in node.operands]))
    for place, number in routine.stores:
        builder.store(values[number], pointer(place, values[number].type), align=4)


def _constant(context: Any, builder: Any, content: bytes) -> Any:
    name = f"table.{hashlib.sha256(content).hexdigest()[:16]}"
    table = builder.module.globals.get(name) or context.insert_unique_const(
        builder.module, name, cgutils.make_bytearray(content)
    )
    table.align = 4
    return builder.bitcast(table, _WORD.as_pointer())


def _gather(builder: Any, source: Any, index: Any) -> Any:
    """Each lane's own word."""
    if not isinstance(index.type, ir.VectorType):
        return builder.load(builder.gep(source, [index]))
    places = builder.gep(source, [_WORD(0)])
    # LLVM takes a vector of indices here, but llvmlite cannot work out the type.
    places.indices, places.type = [index], like(index, source.type)
    operands = places, _WORD(4), like(index, cgutils.bool_t)(True), index.type(None)
    signature = ir.FunctionType(index.type, [operand.type for operand in operands])
    name = f"llvm.masked.gather.v{index.type.count}i32"
    return builder.call(cgutils.get_or_insert_function(builder.module, signature, name), operands)
