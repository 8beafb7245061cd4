"""The only module that imports numba-cuda. It runs a kernel with a GPU thread for each lane."""

from collections.abc import Callable
from functools import cache
from importlib.metadata import distribution
from typing import Any

import numpy as np

from manyways.base.errors import InputError, extra
from manyways.lanes.jit import Compiled
from manyways.lanes.lanetype import teach

with extra("cuda", '"numba-cuda[cu13]"'):
    distribution("numba-cuda")  # without it, numba.cuda is an older backend inside Numba
    from numba import cuda

MOST_THREADS = 2**17
_BLOCK = 128


@cache
def require_gpu() -> None:
    if not cuda.is_available():
        raise InputError(
            "device 'cuda' needs an NVIDIA GPU and its driver, and none was found; use 'cpu'"
        )


@cache
def device_kernel(body: Compiled) -> Any:
    """A GPU kernel in which each of `count` threads calls `body(thread, arguments)`."""
    _teach_lanes()

    @cuda.jit
    def kernel(count: int, arguments: Any) -> None:
        thread = cuda.grid(1)
        if thread < count:
            body(thread, arguments)

    return kernel


def launch(body: Compiled, count: int, arguments: tuple[Any, ...]) -> None:
    device_kernel(body)[-(-count // _BLOCK), _BLOCK](count, arguments)


def to_device(value: Any) -> Any:
    """The same value, with every array in it on the GPU."""
    if hasattr(value, "_fields"):
        return type(value)(*map(to_device, value))
    return cuda.to_device(value) if isinstance(value, np.ndarray) else value


def row_maker(threads: int) -> Callable[..., Any]:
    """Like `rows.rows`, with a column for each thread, so that neighbors' accesses coalesce."""

    def rows(count: int, dtype: type = np.float32) -> Any:
        array = cuda.device_array((count, threads), dtype)
        if count:
            array[:] = 0
        return array

    return rows


@cache
def _teach_lanes() -> None:
    if not getattr(cuda.config, "ENABLE_CUDASIM", False):  # the simulator runs the CPU's code
        from numba.cuda import cudadecl, cudaimpl, models

        teach(cudadecl.registry.register_global, cudaimpl.registry.lower, models.register_model)
