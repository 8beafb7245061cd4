"""Compile with Numba, and cache the machine code where it cannot go stale."""

import hashlib
import pickle
import re
import sys
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any

import llvmlite
import numba
import numpy as np
import platformdirs
from numba.core.caching import NullCache
from numba.core.compiler import CompileResult
from numba.core.registry import CPUDispatcher
from numba.core.runtime import rtsys
from numba.core.serialize import dumps

Compiled = Callable[..., Any]

_SOURCE = Path(__file__).parents[2]
_CACHE = Path(numba.config.CACHE_DIR or platformdirs.user_cache_dir("manyways"))
_TOOLS = (sys.implementation.cache_tag, numba.__version__, llvmlite.__version__, np.__version__)
_OPTIONS = {"error_model": "numpy", "nogil": True, "no_cfunc_wrapper": True}
INLINED = {"forceinline": True, "no_cpython_wrapper": True, "_nrt": False, **_OPTIONS}


def inlined(function: Compiled) -> Compiled:
    """A part of a kernel that allocates nothing. Called from Python, it runs as plain Python."""
    part = numba.njit(function, **INLINED)
    part.__class__ = _Part
    return part


class _Part(CPUDispatcher):
    def __call__(self, *arguments: Any) -> Any:
        return self.py_func(*arguments)


def shared(function: Compiled) -> Compiled:
    """An inlined part that is cached too, since every new world would compile it again."""
    return _cached(inlined(function))


def spliced(function: Compiled) -> Compiled:
    """A short part that is compiled only within its caller, and so adds no compile time."""
    return numba.njit(function, inline="always")


def kernel(function: Compiled) -> Compiled:
    """A cached function that Python can call."""
    return _cached(numba.njit(function, **_OPTIONS))


def lean_kernel(function: Compiled) -> Compiled:
    """A kernel that allocates nothing, so that its loops count no references."""
    return _cached(uncached(function))


def uncached(function: Compiled) -> Compiled:
    """A lean kernel that is made at run time."""
    return numba.njit(function, _nrt=False, **_OPTIONS)


def _cached(dispatcher: Any) -> Compiled:
    function = dispatcher.py_func
    if function.__closure__:  # kernels from one factory need symbols of their own
        function.__qualname__ += f"_{fingerprint(function)}"
    dispatcher._cache = _Cache(function)
    return dispatcher


def fingerprint(part: Any) -> str:
    """A hash of all that a function's code follows from, the parts that it closes over included.

    A part that is generated, not written, names its own as `fingerprint`.
    """
    if hasattr(part, "fingerprint"):
        return part.fingerprint
    function = getattr(part, "py_func", part)
    closure = [fingerprint(cell.cell_contents) for cell in function.__closure__ or ()]
    key = source_digest(function.__module__), function.__code__.co_firstlineno, closure
    return hashlib.sha256(repr(key).encode()).hexdigest()[:16]


class _Cache(NullCache):
    """A file of machine code for each signature, named by all that the code depends on.

    Numba's own cache watches only a kernel's own file, and trusts an index that a full disk or a
    second process can put out of step. Here a file starts with the digest of its content, so one
    that is not whole is a miss, and no lock is needed.
    """

    def __init__(self, function: Any) -> None:
        self._function, self._folder = function, _CACHE / source_digest(function.__module__)

    def load_overload(self, signature: Any, context: Any) -> Any:
        rtsys.initialize(context)  # all that finished code needs; a whole refresh takes 0.2 s
        with suppress(Exception):  # whatever is wrong with the file, compiling mends it
            if content := _stored(self._path(signature, context.codegen())):
                compiled_for, code = pickle.loads(content)
                if compiled_for == signature:
                    return CompileResult._rebuild(context, *code)
        return None

    def save_overload(self, signature: Any, compiled: Any) -> None:
        if compiled.library.has_dynamic_globals:  # addresses that hold only in this process
            return
        _store(self._path(signature, compiled.codegen), dumps((signature, compiled._reduce())))

    def _path(self, signature: Any, codegen: Any) -> Path:
        key = fingerprint(self._function), signature, codegen.magic_tuple(), _TOOLS
        digest = hashlib.sha256(repr(key).encode()).hexdigest()[:16]
        return self._folder / f"{self._function.__name__}-{digest}.bin"


def cached_text(kind: str, key: Any, make: Callable[[], str]) -> str:
    """Code of another kind, kept under a key whose `repr` says all that it depends on."""
    digest = hashlib.sha256(repr((key, _TOOLS)).encode()).hexdigest()[:32]
    if not (content := _stored(path := _CACHE / kind / f"{digest}.bin")):
        _store(path, content := make().encode())
    return content.decode()


def _stored(path: Path) -> bytes | None:
    with suppress(OSError):
        stored = path.read_bytes()
        if stored[:32] == hashlib.sha256(stored[32:]).digest():
            return stored[32:]
    return None


def _store(path: Path, content: bytes) -> None:
    with suppress(OSError):  # a full disk only costs a later compile
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(hashlib.sha256(content).digest() + content)


@cache
def source_digest(module: str) -> str:
    """A hash of a module's source and of all our source that it imports."""
    texts = {module: _read(module)}
    waiting = [module]
    while waiting:
        for name in re.findall(r"^from (manyways[\w.]+) import", texts[waiting.pop()], re.M):
            if name not in texts:
                texts[name] = _read(name)
                waiting.append(name)
    checked = f"boundscheck={numba.config.BOUNDSCHECK}"
    return hashlib.sha256("".join([checked, *texts.values()]).encode()).hexdigest()[:16]


@cache
def _read(module: str) -> str:
    return _SOURCE.joinpath(*module.split(".")).with_suffix(".py").read_text(encoding="utf-8")
