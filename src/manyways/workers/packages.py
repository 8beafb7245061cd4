"""The constants of installed packages, which a worker imports and a script may have set."""

import dataclasses
import operator
import sys
import threading
import warnings
from collections.abc import Callable, Iterator
from contextlib import nullcontext, suppress
from enum import Enum
from functools import cache, lru_cache, partial
from importlib.machinery import PathFinder, SourceFileLoader
from itertools import chain
from pathlib import Path, PurePath
from types import FunctionType, ModuleType, SimpleNamespace
from typing import Any

import numpy as np

from manyways.base.errors import is_library

Place = tuple[str, str, str]  # a module, any class or object in it, and a name

# Their state is that of a process, not of a game.
_MACHINERY = {
    *sys.stdlib_module_names,
    *("manyways", "numba", "llvmlite", "pydantic", "pydantic_core", "rich", "typer", "tomlkit"),
    *("loky", "psutil", "cloudpickle", "dask", "distributed", "tornado", "filelock", "jinja2"),
    *("typing_extensions", "typing_inspection", "annotated_types", "platformdirs", "yaml", "cuda"),
}
_SCALARS = {type(None), bool, int, float, complex, bytes}
SCRIPT = ("__main__", "__mp_main__")  # the latter in a process of multiprocessing
_DEPTH = 6
_IMMUTABLE = 1 << 8  # a flag of compiled classes
_UNSET = object()


def is_own(name: Any) -> bool:
    """Whether the module of this name is a user's Python, as against installed or compiled."""
    module = sys.modules.get(name)
    if not issubclass(type(module), ModuleType):
        return False
    space = object.__getattribute__(module, "__dict__")  # which wakes no lazy module
    if not (file := space.get("__file__")) and hasattr(space.get("__spec__"), "origin"):
        file = next((f"{folder}/__init__.py" for folder in space.get("__path__", ())), None)
    return name in SCRIPT or (isinstance(file, str) and _is_own_file(name, file))


@cache
def _is_own_file(name: str, file: str) -> bool:
    if name.partition(".")[0] == "manyways" or is_library(file) or not file.endswith(".py"):
        return False
    folders = Path(file).parents[name.count(".") + file.endswith("__init__.py") :]
    return not any(folders and folders[0].glob("*.dist-info"))  # as from pip install --target


def home_of(code: Any) -> Any:
    return getattr(code, "__module__", None)  # some compiled classes have none


def is_own_code(value: Any) -> bool:
    if type(value) is FunctionType and is_own(value.__globals__.get("__name__")):
        return True
    return issubclass(type(value), type | FunctionType) and is_own(home_of(value))


@lru_cache(1)
def _installed(count: int) -> dict[str, tuple[str, ...]]:
    found: dict[str, list[str]] = {}
    for name, module in sys.modules.copy().items():
        package = name.partition(".")[0]
        if package in _MACHINERY or name.startswith(("numpy.", "_")):
            continue
        if issubclass(type(module), ModuleType) and not is_own(name):
            found.setdefault(package, []).append(name)
    return {package: tuple(names) for package, names in found.items()}


def loaded_packages() -> dict[str, tuple[str, ...]]:
    """The names of the modules of each installed one."""
    return _installed(len(sys.modules))


def constants_of(modules: tuple[str, ...]) -> dict[Place, Any]:
    return _constants(modules).now()


class _Constants:
    """The plain data, and a user's code, in some modules and in their classes and objects."""

    def __init__(self, modules: tuple[str, ...]) -> None:
        self._modules = modules
        self._scan()

    def now(self) -> dict[Place, Any]:
        held = list(chain.from_iterable(self._views))
        if len(held) != len(self._held) or not all(map(operator.is_, held, self._held)):
            self._scan()
        return self._values

    def _scan(self) -> None:
        spaces = {(name, owner): space for name in self._modules for owner, space in _spaces(name)}
        self._views = [space.values() for space in spaces.values()]
        self._held = list(chain.from_iterable(self._views))
        self._values = {
            (*where, name): value
            for where, space in spaces.items()
            for name, value in list(space.items())
            if _is_constant(name, value)
        }


_constants = lru_cache(2**10)(_Constants)


def _spaces(module: str) -> Iterator[tuple[str, Any]]:
    top = object.__getattribute__(sys.modules[module], "__dict__") if module in sys.modules else {}
    yield "", top
    for name, value in list(top.items()):
        kind = value if issubclass(type(value), type) else type(value)
        is_fixed = kind.__flags__ & _IMMUTABLE or issubclass(kind, Enum)
        if not is_fixed and home_of(kind) == module:
            with suppress(AttributeError):
                yield (
                    name,
                    vars(value) if kind is value else object.__getattribute__(value, "__dict__"),
                )


def _is_constant(name: Any, value: Any) -> bool:
    if type(value) is FunctionType:
        return is_own(value.__globals__.get("__name__"))
    if not isinstance(name, str) or name.startswith("__") or "cache" in name.lower():
        return False
    # Private flags say what a process has done so far, such as starting a display.
    is_flag = name.startswith("_") and (value is None or type(value) in (bool, set))
    return not is_flag and _is_plain(value, _DEPTH)


def _is_plain(value: Any, depth: int) -> bool:
    kind: Any = type(value)
    match _sort_of(kind):
        case "text":
            return sys.prefix not in str(value)  # another machine has its packages elsewhere
        case "array":
            return not value.dtype.hasobject
        case "code":  # a package's own counts only as an entry, as of a registry
            return is_own_code(value) or (depth < _DEPTH and has_a_name(value))
        case "items":
            parts = [*value, *value.values()] if kind is dict else [*value]
        case "fields":
            parts = [*vars(value).values()]
        case sort:
            return sort == "whole"
    return depth > 0 and all(_is_plain(part, depth - 1) for part in parts)


@lru_cache(2**12)
def _sort_of(kind: type) -> str:
    if issubclass(kind, type | FunctionType):
        return "code"
    if kind in _SCALARS or is_own(home_of(kind)):
        return "whole"
    if not has_a_name(kind):
        return "opaque"
    if kind is str or issubclass(kind, PurePath):
        return "text"
    if kind is SimpleNamespace or (dataclasses.is_dataclass(kind) and kind.__dictoffset__):
        return "fields"
    if kind in (tuple, list, set, frozenset, dict):
        return "items"
    if kind is np.ndarray:
        return "array"
    return "whole" if issubclass(kind, np.number | np.bool_ | Enum) else "opaque"


def has_a_name(code: Any) -> bool:
    return getattr(sys.modules.get(home_of(code)), "__dict__", {}).get(code.__qualname__) is code


class _Setter:
    """In a worker: gives modules their sender's constants, now or when they are imported."""

    def __init__(self) -> None:
        self._wanted: dict[str, Callable[[], dict[Place, Any]]] = {}
        self._done: set[str] = set()
        self._before: dict[Place, Any] = {}  # what was replaced
        self._importing = threading.local()

    def want(self, packages: dict[str, Callable[[], dict[Place, Any]]]) -> None:
        if self not in sys.meta_path:
            sys.meta_path.insert(sys.meta_path.index(PathFinder), self)
        self._wanted, self._done = {name: cache(load) for name, load in packages.items()}, set()
        self._then_set(lambda: None)

    def find_spec(self, name: str, path: Any = None, target: Any = None) -> Any:
        if name.partition(".")[0] not in self._wanted:
            return None
        spec: Any = PathFinder.find_spec(name, path, target)
        if spec and type(spec.loader) is SourceFileLoader:
            vars(spec.loader)["exec_module"] = partial(self._then_set, spec.loader.exec_module)
        return spec

    def _then_set(self, load: Callable[..., None], *module: Any) -> None:
        """Only after the outermost import, since a package sets itself up in many modules."""
        if getattr(self._importing, "now", False):
            return load(*module)
        self._importing.now = True
        try:
            # A package that fills a registry would warn of each entry that was sent ahead of it.
            with warnings.catch_warnings(action="ignore") if self._before else nullcontext():
                load(*module)
            while new := sys.modules.keys() - self._done:
                self._done |= new
                for package in self._wanted.keys() & {name.partition(".")[0] for name in new}:
                    self._set(package, new)
        finally:
            self._importing.now = False

    def _set(self, package: str, modules: set[str]) -> None:
        undone = {at: old for at, old in self._before.items() if at[0].partition(".")[0] == package}
        for place, value in (undone | self._wanted[package]()).items():
            if place[0] not in modules:
                continue
            module, name = sys.modules[place[0]], place[2]
            owner = vars(module).get(place[1]) if place[1] else module
            if owner is None or _same(old := vars(owner).get(name, _UNSET), value):
                continue
            self._before.setdefault(place, old)
            kind: Any = type if isinstance(owner, type) else object
            with suppress(TypeError, AttributeError):  # a property, which sets itself
                if value is _UNSET:
                    kind.__delattr__(owner, name)
                else:
                    kind.__setattr__(owner, name, value)


def _same(one: Any, other: Any) -> bool:
    with suppress(ValueError):  # as from arrays, which are then set again
        return type(one) is type(other) and bool(one == other)
    return False


set_constants = _Setter().want
