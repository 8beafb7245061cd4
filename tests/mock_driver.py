"""NVIDIA's driver, mocked: the CPU runs the GPU's own entry point on the GPU's own argument block.

Memory is separate from the host's and starts as garbage, and a stream's work is done only when
something waits for it. So a copy or a wait that is left out gives wrong results here too.
"""

import ctypes
import threading
from contextlib import contextmanager
from functools import wraps
from unittest.mock import patch

import numpy as np
from cuda.bindings import driver as cu

from manyways.lanes.gpu import driver as gpu
from manyways.lanes.gpu import ptx
from manyways.lanes.jit import fingerprint

OK = cu.CUresult.CUDA_SUCCESS
SOURCES = {}  # for each PTX text, its kernel, layout and words
_ENTRIES = {}
_real_entry = ptx.entry


def entry(kernel, layout):
    """Compiled once, for both the PTX and the launches."""
    if (key := (fingerprint(kernel), repr(layout))) not in _ENTRIES:
        _ENTRIES[key] = _real_entry(kernel, layout)
    return _ENTRIES[key]


def _recorded(kernel, layout, words):
    text = ptx.ptx_of(kernel, layout, words)
    SOURCES[text] = kernel, layout, words
    return text


class Driver:
    def __init__(self):
        self.version, self.capability, self.multiprocessors = cu.CUDA_VERSION, (9, 0), 132
        self.memory = 2**36
        self.fails = {}  # a function's name, and the status that it returns
        self.allocated, self.peak = {}, 0
        self.loaded, self.launches = [], []  # PTX texts, and the thread of each launch
        self.on_launch = lambda: None
        self._own = threading.local()

    def cuDriverGetVersion(self):
        return OK, self.version

    def cuInit(self, flags):
        return (OK,)

    def cuDeviceGet(self, ordinal):
        return OK, cu.CUdevice(ordinal)

    def cuDeviceGetAttribute(self, attribute, device):
        return OK, {
            "COMPUTE_CAPABILITY_MAJOR": self.capability[0],
            "COMPUTE_CAPABILITY_MINOR": self.capability[1],
            "MULTIPROCESSOR_COUNT": self.multiprocessors,
            "MAX_THREADS_PER_MULTIPROCESSOR": 2048,
        }[attribute.name.removeprefix("CU_DEVICE_ATTRIBUTE_")]

    def cuDeviceTotalMem(self, device):
        return OK, self.memory

    def cuDevicePrimaryCtxSetFlags(self, device, flags):
        return (OK,)

    def cuDevicePrimaryCtxRetain(self, device):
        return OK, cu.CUcontext(1)

    def cuCtxSetCurrent(self, context):
        self._own.stream = getattr(self._own, "stream", [])  # a thread without a context has none
        return (OK,)

    def cuModuleLoadData(self, image):
        assert image.endswith(b"\0")
        self.loaded.append(image[:-1].decode())
        return OK, self.loaded[-1]

    def cuModuleGetFunction(self, module, name):
        assert f".entry {name.decode()}(" in module
        return OK, SOURCES[module]

    def cuMemAllocAsync(self, size, stream):
        if sum(map(len, list(self.allocated.values()))) + size > self.memory:
            return cu.CUresult.CUDA_ERROR_OUT_OF_MEMORY, None
        buffer = np.full(size + 256, 0xA5, np.uint8)
        buffer = buffer[-buffer.ctypes.data % 256 :][:size]
        self.allocated[buffer.ctypes.data], self.peak = buffer, max(self.peak, size)
        return OK, cu.CUdeviceptr(buffer.ctypes.data)

    def cuMemFreeAsync(self, address, stream):
        return self._later(stream, self.allocated.pop, address)

    def cuMemcpyHtoDAsync(self, address, source, size, stream):
        assert self._holds(address, size)
        return self._later(stream, ctypes.memmove, address, source, size)

    def cuMemcpyDtoHAsync(self, place, address, size, stream):
        assert self._holds(address, size)
        return self._later(stream, ctypes.memmove, place, address, size)

    def cuLaunchKernel(self, function, x, y, z, bx, by, bz, shared, stream, parameters, extra):
        assert min(x, y, z, bx, by, bz) > 0
        kernel, layout, words = function
        first = ctypes.c_void_p.from_address(parameters).value
        block = np.frombuffer(ctypes.string_at(first, 8 * words), np.uint64)  # by value
        self.launches.append(threading.get_ident())
        return self._later(stream, self._run, entry(kernel, layout), block)

    def cuStreamSynchronize(self, stream):
        while self._own.stream:
            function, arguments = self._own.stream.pop(0)
            function(*arguments)
        return (OK,)

    def _run(self, thread, block):
        """Two threads draw on the queue, and the second finds it empty."""
        self.on_launch()
        (compiled,) = thread.overloads.values()
        address = compiled.library.get_pointer_to_function(compiled.fndesc.mangled_name)
        function, unused = (
            ctypes.CFUNCTYPE(ctypes.c_int, *[ctypes.c_void_p] * 3)(address),
            np.zeros(2),
        )
        for _ in range(2):
            function(unused.ctypes.data, unused[1:].ctypes.data, block.ctypes.data)

    def _later(self, stream, function, *arguments):
        assert int(stream) == cu.CU_STREAM_PER_THREAD
        self._own.stream.append((function, arguments))
        return (OK,)

    def _holds(self, address, size):
        spans = list(self.allocated.items())
        return any(first <= address <= first + len(each) - size for first, each in spans)

    def function(self, name):
        @wraps(getattr(cu, name))
        def call(*arguments):
            if isinstance(failure := self.fails.get(name), Exception):
                raise failure
            return (failure,) if failure else getattr(self, name)(*arguments)

        return call


def _forget():
    gpu.find_gpu.cache_clear()
    gpu._context.cache_clear()
    gpu._FUNCTIONS.clear()


@contextmanager
def mocked():
    driver = Driver()
    functions = {name: driver.function(name) for name in vars(Driver) if name.startswith("cu")}
    with (
        patch.multiple(cu, **functions),
        patch.object(gpu, "ptx_of", _recorded),
        patch.object(ptx, "entry", entry),
    ):
        _forget()
        try:
            yield driver
        finally:
            _forget()


_INSTALLING, _installed = threading.Lock(), []


def for_this_process():
    """A driver that stays, for a study's worker."""
    with _INSTALLING:
        if not _installed:
            _installed.extend([context := mocked(), context.__enter__()])
    return _installed[1]
