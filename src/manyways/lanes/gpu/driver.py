"""Run a kernel on an NVIDIA GPU, a thread for each lane. The only module that calls the driver."""

import threading
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from functools import cache
from typing import Any, NamedTuple

import numba
import numpy as np

from manyways.base.errors import DeviceError, InputError, extra
from manyways.lanes.gpu.arguments import WORD, Layout, Rows, block_of, layout_of, leaves, room_for
from manyways.lanes.gpu.ptx import CAPABILITY, ENTRY, ptx_of
from manyways.lanes.jit import Compiled, fingerprint

with extra("cuda", "cuda-bindings"):
    from cuda.bindings import driver as cu

_BLOCK = 64  # threads
_THREADS_A_MULTIPROCESSOR = 512  # more only crowd each other's rows out of its cache
_ALIGNMENT, _USUAL_STACK = 256, 2**13  # bytes
_SPARE = 2**30  # bytes, for a process's context and launches
_MOST_STACK, _MOST_ARGUMENTS = 500_000, 4096  # bytes: what the driver allows a thread
_NEEDS = "device 'cuda' needs an NVIDIA GPU"
_FUNCTIONS: dict[tuple[str, str], Any] = {}
_LOADING = threading.Lock()


class Gpu(NamedTuple):
    handle: Any
    threads: int  # that keep it busy
    processes: int  # that its memory has room for
    stack: int  # bytes that a thread may have
    pools: bool  # whether memory can be allocated in a stream
    watchdog: bool  # whether a launch is killed after a few seconds, as where it drives a display


@cache
def find_gpu() -> Gpu:
    """The first that the driver shows, or an error that says what is missing."""
    if numba.version_info.short < (0, 68):  # other packages bring cuda-bindings too
        raise DeviceError("device 'cuda' needs a newer Numba: pip install \"numba>=0.68\"")
    try:
        version = _call(cu.cuDriverGetVersion)
    except RuntimeError as error:  # its library did not load, or is older than CUDA 12
        raise DeviceError(
            f"{_NEEDS} with a driver for CUDA 12 or newer, and no such driver was found; use 'cpu'"
        ) from error
    if (major := version // 1000) < cu.CUDA_VERSION // 1000:
        raise DeviceError(
            f"the NVIDIA driver is for CUDA {major}, too old for this cuda-bindings; update the"
            f' driver, or: pip install "cuda-bindings=={major}.*"'
        )
    _call(cu.cuInit, 0)
    handle = _call(cu.cuDeviceGet, 0)

    def attribute(name: str) -> int:
        known = getattr(cu.CUdevice_attribute, f"CU_DEVICE_ATTRIBUTE_{name}")
        return _call(cu.cuDeviceGetAttribute, known, handle)

    capability = attribute("COMPUTE_CAPABILITY_MAJOR"), attribute("COMPUTE_CAPABILITY_MINOR")
    if capability < CAPABILITY:
        needed, found = ("{}.{}".format(*each) for each in (CAPABILITY, capability))
        raise DeviceError(f"{_NEEDS} of compute capability {needed} or more, not {found}")
    multiprocessors = attribute("MULTIPROCESSOR_COUNT")
    memory = _call(cu.cuDeviceTotalMem, handle)
    # The driver keeps a stack for each thread that could run, however few are launched.
    stacks = multiprocessors * attribute("MAX_THREADS_PER_MULTIPROCESSOR")
    return Gpu(
        handle,
        threads=multiprocessors * _THREADS_A_MULTIPROCESSOR,
        processes=max(memory // (_SPARE + stacks * _USUAL_STACK), 1),
        stack=min(max((memory - _SPARE) // stacks, _USUAL_STACK), _MOST_STACK),
        pools=bool(attribute("MEMORY_POOLS_SUPPORTED")),
        watchdog=bool(attribute("KERNEL_EXEC_TIMEOUT")),
    )


@contextmanager
def _in_context() -> Iterator[None]:
    """The calling thread may have a context of its own, from PyTorch say, and gets it back."""
    _call(cu.cuCtxPushCurrent, _context())
    try:
        yield
    finally:
        cu.cuCtxPopCurrent()


@_in_context()
def launch(
    kernel: Compiled, arguments: tuple[Any, ...], results: Iterable[np.ndarray], jobs: int
) -> None:
    """Call `kernel(*arguments)` on up to `jobs` threads, and copy back the arrays in `results`.

    Each calling thread has a stream of its own, so that launches from several overlap.
    """
    function, stream = _function(kernel, arguments), cu.CUstream(cu.CU_STREAM_PER_THREAD)
    arrays = [leaf for leaf in leaves(arguments) if isinstance(leaf, np.ndarray)]
    with _on_gpu(arrays, stream) as address_of:
        block = block_of(arguments, address_of)
        parameters = np.array([block.ctypes.data], np.uint64)
        grid = -(-min(jobs, find_gpu().threads) // _BLOCK), 1, 1
        _call(
            cu.cuLaunchKernel, function, *grid, _BLOCK, 1, 1, 0, stream, parameters.ctypes.data, 0
        )
        _call(cu.cuStreamSynchronize, stream)
        for array in results:
            if array.nbytes:
                assert array.flags.c_contiguous
                place = array.ctypes.data
                _call(cu.cuMemcpyDtoHAsync, place, address_of(array), array.nbytes, stream)
        _call(cu.cuStreamSynchronize, stream)


@contextmanager
def _on_gpu(arrays: Sequence[np.ndarray], stream: Any) -> Iterator[Callable[[np.ndarray], int]]:
    """Copies of the arrays in one allocation, as a function from an array to its address."""
    offsets, size = {}, 0
    for array in arrays:
        offsets[id(array)] = size
        size += (array.nbytes // _ALIGNMENT + 1) * _ALIGNMENT
    sources = {id(array): np.ascontiguousarray(array) for array in arrays if array.nbytes}
    pools = find_gpu().pools
    first = int(_call(cu.cuMemAllocAsync, size, stream) if pools else _call(cu.cuMemAlloc, size))
    try:
        for key, array in sources.items():
            _call(
                cu.cuMemcpyHtoDAsync, first + offsets[key], array.ctypes.data, array.nbytes, stream
            )
        yield lambda array: first + offsets[id(array)]
    finally:  # unchecked, since after a failure these only repeat its error
        if pools:
            cu.cuMemFreeAsync(first, stream)
        cu.cuStreamSynchronize(stream)
        if not pools:
            cu.cuMemFree(first)


@cache
def _context() -> Any:
    handle = find_gpu().handle
    _, active = _call(cu.cuDevicePrimaryCtxGetState, handle)
    if not active:  # or else another library shares it, and has chosen its flags
        # By default a waiting thread spins, and takes a core from the runs that breed meanwhile.
        sleep = cu.CUctx_flags.CU_CTX_SCHED_BLOCKING_SYNC.value
        _call(cu.cuDevicePrimaryCtxSetFlags, handle, sleep)
    return _call(cu.cuDevicePrimaryCtxRetain, handle)


def _function(kernel: Compiled, arguments: tuple[Any, ...]) -> Any:
    layout = layout_of(arguments)
    if (key := (fingerprint(kernel), repr(layout))) not in _FUNCTIONS:
        with _LOADING:
            if key not in _FUNCTIONS:
                _FUNCTIONS[key] = _loaded(kernel, layout, arguments)
    return _FUNCTIONS[key]


def _loaded(kernel: Compiled, layout: Layout, arguments: tuple[Any, ...]) -> Any:
    words = len(block_of(arguments, lambda _: 0))
    tables = [leaf for leaf in leaves(arguments) if isinstance(leaf, Rows)]
    stack = sum(room_for(rows) * np.dtype(rows.dtype).itemsize for rows in tables)
    for name, size, most in (
        ("state", stack, find_gpu().stack),
        ("constants", words * WORD, _MOST_ARGUMENTS),
    ):
        if size > most:
            raise InputError(
                f"a trial here has {size:,} bytes of {name}, and a thread of this GPU holds only"
                f" {most:,}; use device 'cpu'"
            )
    module = _call(cu.cuModuleLoadData, ptx_of(kernel, layout, words).encode() + b"\0")
    return _call(cu.cuModuleGetFunction, module, ENTRY.encode())


def _call(function: Callable[..., Any], *arguments: Any) -> Any:
    status, *values = function(*arguments)
    if status == cu.CUresult.CUDA_SUCCESS:
        return values[0] if len(values) == 1 else values
    if status == cu.CUresult.CUDA_ERROR_NO_DEVICE:
        raise DeviceError(f"{_NEEDS}, and the driver shows none; use 'cpu'")
    if status == cu.CUresult.CUDA_ERROR_OUT_OF_MEMORY:
        raise DeviceError(
            "the GPU has too little free memory; end other programs on it, give a study fewer"
            " --workers, or use device 'cpu'"
        )
    if status == cu.CUresult.CUDA_ERROR_LAUNCH_TIMEOUT:
        raise DeviceError(
            "an episode outlasted the few seconds that a display's GPU allows, and this process"
            " cannot use the GPU again; use device 'cpu', or choose a GPU with no display in"
            " CUDA_VISIBLE_DEVICES"
        )
    raise DeviceError(f"the NVIDIA driver reports {status.name} in {function.__name__}")
