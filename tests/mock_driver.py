"""NVIDIA's driver, mocked: the CPU runs the GPU's own entry point on the GPU's own argument block.

Memory is separate from the host's and starts as garbage, and a stream's work is done only when
something waits for it. So a copy or a wait that is left out gives wrong results here too.
It keeps the documented rules on contexts, memory pools, stacks and a display's watchdog.
"""

import ctypes
import re
import threading
from contextlib import contextmanager
from functools import wraps
from unittest.mock import patch

import numpy as np
from cuda.bindings import driver as cu

from manyways.lanes.gpu import driver as gpu
from manyways.lanes.gpu import ptx
from manyways.lanes.jit import fingerprint

STATUS = cu.CUresult
OK, PRIMARY, RESIDENT = STATUS.CUDA_SUCCESS, 1, 2048  # the last is threads a multiprocessor
_NEED_A_CONTEXT = ("cuModule", "cuMem", "cuLaunch", "cuStream")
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


class _Own(threading.local):
    def __init__(self):
        self.contexts, self.stream = [], []


class Driver:
    def __init__(self):
        self.version, self.capability, self.multiprocessors = cu.CUDA_VERSION, (9, 0), 132
        self.memory, self.pools, self.watchdog = 80 * 2**30, True, False
        self.flags, self.active = 0, False  # of the primary context
        self.fails = {}  # a function's name, and the status that it returns
        self.allocated, self.peak = {}, 0
        self.loaded, self.launches = [], []  # PTX texts, and the thread of each launch
        self.on_launch = lambda: None
        self.own = _Own()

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
            "MAX_THREADS_PER_MULTIPROCESSOR": RESIDENT,
            "MEMORY_POOLS_SUPPORTED": int(self.pools),
            "KERNEL_EXEC_TIMEOUT": int(self.watchdog),
        }[attribute.name.removeprefix("CU_DEVICE_ATTRIBUTE_")]

    def cuDeviceTotalMem(self, device):
        return OK, self.memory

    def cuDevicePrimaryCtxGetState(self, device):
        return OK, self.flags, int(self.active)

    def cuDevicePrimaryCtxSetFlags(self, device, flags):
        self.flags = flags
        return (OK,)

    def cuDevicePrimaryCtxRetain(self, device):
        self.active = True
        return OK, cu.CUcontext(PRIMARY)

    def cuCtxPushCurrent(self, context):
        self.own.contexts.append(int(context))
        return (OK,)

    def cuCtxPopCurrent(self):
        return OK, cu.CUcontext(self.own.contexts.pop())

    def cuCtxSetCurrent(self, context):
        self.own.contexts[-1:] = [int(context)]
        return (OK,)

    def cuModuleLoadData(self, image):
        assert image.endswith(b"\0")
        self.loaded.append(image[:-1].decode())
        return OK, self.loaded[-1]

    def cuModuleGetFunction(self, module, name):
        assert f".entry {name.decode()}(" in module
        stack = sum(map(int, re.findall(r"__local_depot\d+\[(\d+)\]", module)))
        return OK, (*SOURCES[module], stack)

    def cuMemAllocAsync(self, size, stream):
        return self.cuMemAlloc(size) if self.pools else (STATUS.CUDA_ERROR_NOT_SUPPORTED, None)

    def cuMemAlloc(self, size):
        if size > self._free():
            return STATUS.CUDA_ERROR_OUT_OF_MEMORY, None
        buffer = np.full(size + 256, 0xA5, np.uint8)
        buffer = buffer[-buffer.ctypes.data % 256 :][:size]
        self.allocated[buffer.ctypes.data], self.peak = buffer, max(self.peak, size)
        return OK, cu.CUdeviceptr(buffer.ctypes.data)

    def cuMemFree(self, address):
        assert not self.own.stream  # the driver may wait for it, but need not
        del self.allocated[address]
        return (OK,)

    def cuMemFreeAsync(self, address, stream):
        if not self.pools:
            return (STATUS.CUDA_ERROR_NOT_SUPPORTED,)
        return self._later(stream, self.allocated.pop, address)

    def cuMemcpyHtoDAsync(self, address, source, size, stream):
        assert self._holds(address, size)
        return self._later(stream, ctypes.memmove, address, source, size)

    def cuMemcpyDtoHAsync(self, place, address, size, stream):
        assert self._holds(address, size)
        return self._later(stream, ctypes.memmove, place, address, size)

    def cuLaunchKernel(self, function, x, y, z, bx, by, bz, shared, stream, parameters, extra):
        assert min(x, y, z, bx, by, bz) > 0
        kernel, layout, words, stack = function
        if stack > 2**19:
            return (STATUS.CUDA_ERROR_INVALID_VALUE,)
        if stack * self.multiprocessors * RESIDENT > self._free():
            return (STATUS.CUDA_ERROR_OUT_OF_MEMORY,)
        first = ctypes.c_void_p.from_address(parameters).value
        block = np.frombuffer(ctypes.string_at(first, 8 * words), np.uint64)  # by value
        # The queue comes last. Here two jobs in a row are too long for a watchdog.
        _, span, *rows = np.frombuffer(self._read(*block[-2:].tolist()), np.int64)
        if self.watchdog and span * len(rows) > min(x * bx, self.multiprocessors * RESIDENT):
            return (STATUS.CUDA_ERROR_LAUNCH_TIMEOUT,)
        self.launches.append(threading.get_ident())
        return self._later(stream, self._run, entry(kernel, layout), block)

    def cuStreamSynchronize(self, stream):
        while self.own.stream:
            function, arguments = self.own.stream.pop(0)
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
        self.own.stream.append((function, arguments))
        return (OK,)

    def _read(self, address, words):
        """What lies there once the stream has come this far."""
        (source,) = (each[1] for _, each in self.own.stream if each[0] == address)
        return ctypes.string_at(source, 8 * words)

    def _free(self):
        return self.memory - sum(map(len, list(self.allocated.values())))

    def _holds(self, address, size):
        spans = list(self.allocated.items())
        return any(first <= address <= first + len(each) - size for first, each in spans)

    def function(self, name):
        @wraps(getattr(cu, name))
        def call(*arguments):
            if name.startswith(_NEED_A_CONTEXT) and self.own.contexts[-1:] != [PRIMARY]:
                return (STATUS.CUDA_ERROR_INVALID_CONTEXT,)
            if isinstance(failure := self.fails.get(name), Exception):
                raise failure
            return (failure,) if failure else getattr(self, name)(*arguments)

        return call


def forget():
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
        forget()
        try:
            yield driver
        finally:
            forget()


def for_this_process():
    """A driver that stays, for a study's worker, which gets this module anew with each run."""
    installing, installed = vars(cu).setdefault("_mock", (threading.Lock(), []))
    with installing:
        if not installed:
            installed.extend([context := mocked(), context.__enter__()])
    return installed[1]
