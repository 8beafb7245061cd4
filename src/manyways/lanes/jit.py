"""Compile with Numba, and cache the machine code where it cannot go stale."""

import hashlib
import os
import re
from collections.abc import Callable
from contextlib import suppress
from functools import cache, partial
from pathlib import Path
from typing import Any

import numba
import platformdirs

Compiled = Callable[..., Any]

_SOURCE = Path(__file__).parents[2]
_CACHE = Path(numba.config.CACHE_DIR or platformdirs.user_cache_dir("manyways"))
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
    # Numba watches only a kernel's own file, so the folder's name covers all that it imports.
    folder = _CACHE / source_digest(dispatcher.py_func.__module__)
    with suppress(OSError):
        folder.mkdir(parents=True, exist_ok=True)
    if os.access(folder, os.W_OK):
        usual, numba.config.CACHE_DIR = numba.config.CACHE_DIR, str(folder)
        dispatcher.enable_caching()
        numba.config.CACHE_DIR = usual
        store = dispatcher._cache
        store.save_overload = partial(_save_alone, store.save_overload, folder)
    return dispatcher


def _save_alone(save: Callable[..., None], folder: Path, *what: Any) -> None:
    """Two processes that saved different signatures at once could swap their machine code."""
    from filelock import FileLock

    with suppress(OSError), FileLock(folder / ".lock"):  # a full disk only costs a later compile
        save(*what)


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
