"""Kernels that run packed networks on data from Python."""

from typing import Any

import numpy as np
from numba import types
from numba.extending import intrinsic

from manyways.base.errors import InputError
from manyways.lanes.jit import inlined, lean_kernel
from manyways.lanes.rows import WIDTH, of_thread, rows, store
from manyways.lanes.threads import fork, next_part, threads_for, together
from manyways.neat.phenotypes import Packed, activate, node_slot

_WORDS_A_SHARE = 30_000  # of programs run: less is not worth a thread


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


def step_each(packed: Packed, values: np.ndarray, inputs: np.ndarray, outputs: np.ndarray) -> None:
    """Each network takes its own sequence, `inputs[network]`, or all take `inputs[0]`."""
    threads, at_once = _division(packed, inputs.shape[1])
    together(_step_each, (*packed[:2], values, inputs, outputs, at_once), threads)


def probe_each(packed: Packed, cases: np.ndarray, updates: int, outputs: np.ndarray) -> None:
    """Each network, cleared, holds each case for some updates. Cases lie side by side in lanes."""
    threads, at_once = _division(packed, -(-len(cases) // WIDTH) * updates)
    values = rows(packed.slots, np.float32, threads)
    together(_probe_each, (*packed[:2], values, cases, updates, outputs, at_once), threads)


def _division(packed: Packed, updates: int) -> tuple[int, int]:
    """The threads for so many updates of each network, and the networks that one takes at once."""
    shares = len(packed.programs) * updates // _WORDS_A_SHARE
    threads = threads_for(shares)
    return threads, len(packed.starts) // min(max(shares, 1), 8 * threads) + 1


@lean_kernel
def _step_each(
    programs: np.ndarray,
    starts: np.ndarray,
    values: np.ndarray,
    inputs: np.ndarray,
    outputs: np.ndarray,
    at_once: int,
    board: np.ndarray,
) -> None:
    if fork(board) < 0:
        return
    while True:
        first = next_part(board) * at_once
        if first >= len(outputs):
            break
        for network in range(first, min(first + at_once, len(outputs))):
            program, sequence = programs[starts[network] :], inputs[min(network, len(inputs) - 1)]
            for step in range(len(sequence)):
                _respond(program, values[network], sequence[step], outputs[network, step])


@lean_kernel
def _probe_each(
    programs: np.ndarray,
    starts: np.ndarray,
    tables: np.ndarray,
    cases: np.ndarray,
    updates: int,
    outputs: np.ndarray,
    at_once: int,
    board: np.ndarray,
) -> None:
    thread = fork(board)
    if thread < 0:
        return
    values = of_thread(tables, thread)
    while True:
        first = next_part(board) * at_once
        if first >= len(outputs):
            break
        _probe(programs, starts[first:], values, cases, updates, outputs[first : first + at_once])


@inlined
def _probe(
    programs: np.ndarray,
    starts: np.ndarray,
    values: np.ndarray,
    cases: np.ndarray,
    updates: int,
    outputs: np.ndarray,
) -> None:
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
