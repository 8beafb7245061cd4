"""Kernels that run packed networks on data from Python."""

from typing import Any

import numpy as np
from numba import types
from numba.extending import intrinsic

from manyways.base.errors import InputError
from manyways.lanes.jit import inlined, lean_kernel
from manyways.lanes.rows import WIDTH, store
from manyways.neat.program import activate, node_slot


@lean_kernel
def update(program: np.ndarray, values: np.ndarray) -> None:
    """One update of one network, from Python or from your own compiled loop.

    `program` is `network.program`, and `values` is from `network.new_values()`. Write input i to
    `values[i]` first; output j is then at `values[inputs + 2 * j]`.
    """
    _check_types(program, values)
    if len(values) < node_slot(program[1], program[0]):
        raise InputError("values is too short for this program; use its network's new_values()")
    activate(program, program, values)


@intrinsic
def _check_types(_: Any, program: Any, values: Any) -> Any:
    """Runs when a call compiles, and adds no code to it."""
    if not _is_flat(program, types.int32):
        raise InputError(f"program must be a network's program, not {program}")
    if not _is_flat(values, types.float32) or not values.mutable:
        raise InputError(f"values must be a float32 array from new_values(), not {values}")
    return types.void(program, values), lambda *_: None


def _is_flat(kind: Any, dtype: Any) -> bool:
    return isinstance(kind, types.Array) and (kind.dtype, kind.ndim) == (dtype, 1)


@inlined
def _respond(
    program: np.ndarray, values: np.ndarray, inputs: np.ndarray, outputs: np.ndarray
) -> None:
    for index in range(len(inputs)):
        values[index] = inputs[index]
    activate(program, program, values)
    for index in range(len(outputs)):
        outputs[index] = values[node_slot(len(inputs), index)]


@lean_kernel
def step_each(
    programs: np.ndarray,
    starts: np.ndarray,
    values: np.ndarray,
    inputs: np.ndarray,
    outputs: np.ndarray,
) -> None:
    """Each network takes its own sequence, `inputs[network]`, or all take `inputs[0]`."""
    for network in range(len(outputs)):
        sequence = inputs[min(network, len(inputs) - 1)]
        for step in range(len(sequence)):
            _respond(
                programs[starts[network] :], values[network], sequence[step], outputs[network, step]
            )


@lean_kernel
def probe_each(
    programs: np.ndarray,
    starts: np.ndarray,
    values: np.ndarray,
    cases: np.ndarray,
    updates: int,
    outputs: np.ndarray,
) -> None:
    """Each network, cleared, holds each case for some updates. Cases lie side by side in lanes."""
    inputs = cases.shape[1]
    for first in range(0, len(cases), WIDTH):
        lanes = min(WIDTH, len(cases) - first)
        for lane in range(lanes):
            for index in range(inputs):
                values[index, lane] = cases[first + lane, index]
        for network in range(len(outputs)):
            program = programs[starts[network] :]
            for node in range(program[0]):
                store(values, node_slot(inputs, node), 0.0)
            for _ in range(updates):
                activate(program, program, values)
            for lane in range(lanes):
                for index in range(outputs.shape[2]):
                    outputs[network, first + lane, index] = values[node_slot(inputs, index), lane]
