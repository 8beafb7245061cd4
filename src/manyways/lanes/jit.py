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
from numba.core.serialize import dumps

Compiled = Callable[..., Any]

_SOURCE = Path(__file__).parents[2]
_CACHE = Path(numba.config.CACHE_DIR or platformdirs.user_cache_dir("manyways"))
_TOOLS = (sys.implementation.cache_tag, numba.__version__, llvmlite.__version__, np.__version__)
_OPTIONS = {"error_model": "numpy", "nogil": True, "no_cfunc_wrapper": True}


def inlined(function: Compiled) -> Compiled:
    """A part of a kernel that allocates nothing. Only compiled code can call it."""
    return numba.njit(function, forceinline=True, no_cpython_wrapper=True, _nrt=False, **_OPTIONS)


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
    dispatcher._cache = _Cache(dispatcher.py_func)
    return dispatcher


class _Cache(NullCache):
    """A file of machine code for each signature, named by all that the code depends on.

    Numba's own cache watches only a kernel's own file, and trusts an index that a full disk or a
    second process can put out of step. Here a file starts with the digest of its content, so one
    that is not whole is a miss, and no lock is needed.
    """

    def __init__(self, function: Any) -> None:
        self._function, self._folder = function, _CACHE / source_digest(function.__module__)

    def load_overload(self, signature: Any, context: Any) -> Any:
        context.refresh()
        with suppress(Exception):  # whatever is wrong with the file, compiling mends it
            stored = self._path(signature, context.codegen()).read_bytes()
            if stored[:32] == hashlib.sha256(stored[32:]).digest():
                compiled_for, code = pickle.loads(stored[32:])
                if compiled_for == signature:
                    return CompileResult._rebuild(context, *code)
        return None

    def save_overload(self, signature: Any, compiled: Any) -> None:
        if compiled.library.has_dynamic_globals:  # addresses that hold only in this process
            return
        content = dumps((signature, compiled._reduce()))
        with suppress(OSError):  # a full disk only costs a later compile
            self._folder.mkdir(parents=True, exist_ok=True)
            path = self._path(signature, compiled.codegen)
            path.write_bytes(hashlib.sha256(content).digest() + content)

    def _path(self, signature: Any, codegen: Any) -> Path:
        function = self._function
        closure = dumps([cell.cell_contents for cell in function.__closure__ or ()])
        key = function.__code__.co_firstlineno, closure, signature, codegen.magic_tuple(), _TOOLS
        digest = hashlib.sha256(repr(key).encode()).hexdigest()[:16]
        return self._folder / f"{function.__name__}-{digest}.bin"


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
