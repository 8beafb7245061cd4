"""Pickles that give a worker a user's code, and all that it can reach, as they are now.

A worker imports none of the user's modules, whose globals may have been set and whose files may
have been edited since. It gets empty ones of the same names, and the pickle fills them.
"""

import builtins
import dis
import io
import marshal
import os
import pickle
import sys
import threading
from collections.abc import Callable, Collection, Iterable, Iterator
from contextlib import suppress
from functools import WRAPPER_ASSIGNMENTS, lru_cache, partial
from importlib import import_module
from importlib.util import module_from_spec, spec_from_file_location
from itertools import starmap
from types import BuiltinMethodType, CellType, CodeType, FunctionType, MethodType, ModuleType
from typing import Any, NewType, NoReturn, ParamSpec, TypeVar

import cloudpickle
import numpy as np
from cloudpickle.cloudpickle import _dynamic_class_reduce

from manyways.workers.executor import Unsent
from manyways.workers.packages import (
    SCRIPT,
    constants_of,
    has_a_name,
    home_of,
    is_own,
    is_own_code,
    loaded_packages,
    set_constants,
)

_PROTOCOL = 5
_OF_A_FUNCTION = (*WRAPPER_ASSIGNMENTS, "__defaults__", "__kwdefaults__", "__dict__")
_OF_AN_IMPORT = {"__builtins__", "__spec__", "__loader__", "__path__", "__warningregistry__"}
_LOCKS = {type(threading.Lock()): "Lock", type(threading.RLock()): "RLock"}
# These would be pickled by name, which a worker's module does not have until it is filled.
_NAMED: dict[Any, Callable[[Any], Any]] = {
    type(lru_cache(int)): lambda each: (_cached, (each.cache_parameters(), each.__wrapped__)),
    TypeVar: lambda each: (TypeVar, (each.__name__,)),
    ParamSpec: lambda each: (ParamSpec, (each.__name__,)),
    NewType: lambda each: (NewType, (each.__name__, each.__supertype__)),
}
_RESTORING = threading.Lock()
_KNOWN: list[Any] = []  # in a worker: the classes and functions that later pickles name by number
_MADE: set[str] = set()  # in a worker: the names of the user's modules


class _Portable(bytes):
    """Until it leaves this process, it also holds the value itself."""

    value: Any
    has_code: bool

    def __reduce__(self) -> tuple[Any, ...]:
        return bytes, (bytes(self),)


def portable(value: Any) -> bytes:
    """A pickle with the user's code that the value reaches, and the constants of packages."""
    try:
        return Sender().portable(value)
    except Exception as error:  # the worker will say so, as it does of any other lack
        data = _Portable(pickle.dumps(f"cannot be sent to other processes ({error})"))
        data.value, data.has_code = value, True
        return data


def holds_own_code(data: bytes) -> bool:
    return isinstance(data, _Portable) and data.has_code


def restored(data: bytes) -> Any:
    """The value that `portable` was given. In a worker, its modules replace any earlier ones."""
    if isinstance(data, _Portable):
        return data.value
    if isinstance(content := pickle.loads(data), str):
        raise Unsent(content)
    python, modules, constants, code = content
    if python != sys.implementation.cache_tag:
        raise Unsent(f"is for {python}, and the worker has {sys.implementation.cache_tag}")
    with _RESTORING:
        for name in _MADE - modules.keys():
            sys.modules.pop(name, None)
        _MADE.update(modules)
        sys.modules.update({name: _empty(name, *about[:2]) for name, about in modules.items()})
        unpickler = pickle.Unpickler(io.BytesIO(code))
        value = unpickler.load()
        while isinstance(last := unpickler.load(), list):
            pass
        _KNOWN[:], named, environment = last
        for each in named:
            vars(sys.modules[each.__module__]).setdefault(each.__qualname__, each)
        for name, text in environment.items():
            os.environ.pop(name, None) if text is None else os.environ.update({name: text})
        for name, (*_, names) in modules.items():
            if lacking := set(names) - vars(sys.modules[name]).keys() - _OF_AN_IMPORT:
                vars(sys.modules[name])["__getattr__"] = partial(_lacks, name, lacking)
        set_constants({name: partial(pickle.loads, each) for name, each in constants.items()})
    return value


class Sender:
    """Makes a series of portable pickles, and tells cheaply whether a new one is needed."""

    def __init__(self) -> None:
        self.known: list[Any] = []
        self._loaded, self._environment = 0, set[str]()
        self._packages: dict[str, tuple[str, ...]] = {}
        self._constants: dict[str, bytes] = {}
        self._searched: dict[Any, Any] = {}
        self._last: tuple[Any, _Portable] | None = None

    def portable(self, value: Any, watched: Collection[str] = ()) -> bytes:
        """The same bytes again if nothing has changed, looking only at the `watched` packages."""
        before, self._packages = self._packages, loaded_packages()
        grown = [name for name, modules in self._packages.items() if before.get(name) != modules]
        self.refresh([*watched, *grown])
        if self._loaded != len(sys.modules):
            self._loaded, self._own = len(sys.modules), list(filter(is_own, sys.modules.copy()))
        state = self._own, dict(self._constants), self._code(value)
        if not self._last or self._last[0] != state:
            modules = {name: _outline(sys.modules[name]) for name in self._own if is_own(name)}
            data = _Portable(pickle.dumps((sys.implementation.cache_tag, modules, *state[1:])))
            data.value, data.has_code, self._last = value, self._has_code, (state, data)
        return self._last[1]

    def refresh(self, packages: Iterable[str]) -> bool:
        """Read these packages' constants again. Returns whether any had changed."""
        before = dict(self._constants)
        for name in sorted(self._packages.keys() & packages):
            self._constants[name] = referring(constants_of(self._packages[name]), self.known)
        return before != self._constants

    def _code(self, value: Any) -> bytes:
        pickler = _ByValue(file := io.BytesIO(), self.known)
        pickler.dump(value)
        sent: list[Any] = []
        while True:
            texts: dict[Any, bytes] = {len(sent): file.getvalue(), **self._constants}
            mentioned = pickler.words.union(*starmap(self._entry_points, texts.items()))
            named = [
                sys.modules.get(name)
                for name in self._own  # which code may import as it runs
                if name not in SCRIPT and not mentioned.isdisjoint((name, name.rpartition(".")[2]))
            ]
            if len(sent) == len(wanted := [*self.known, *named]):
                break
            pickler.dump(sent := wanted)
        self._has_code = bool(pickler.words or self.known)
        self._environment |= pickler.words.intersection(os.environ)
        environment = {name: os.getenv(name) for name in sorted(self._environment)}
        pickler.dump((self.known, list(filter(has_a_name, self.known)), environment))
        return file.getvalue()

    def _entry_points(self, key: Any, text: bytes) -> list[str]:
        """The user's modules that a pickle names in the way of "mygame:Env"."""
        if self._searched.get(key, ())[:2] != (text, self._own):
            found = [name for name in self._own if f"{name}:".encode() in text]
            self._searched[key] = text, self._own, found
        return self._searched[key][2]


def code_of(value: Any) -> bytes:
    """Equal for as long as all that the value reaches of a user's code and data is."""
    for _ in range(2):  # the first pickling of an object leaves a note in its class
        _ByValue(file := io.BytesIO(), []).dump(value)
    return file.getvalue()


def referring(value: Any, known: list[Any] = _KNOWN) -> bytes:
    """A small pickle, which names a user's code by its place in `known`, and adds what is new."""
    before = len(known)
    _Referring(file := io.BytesIO(), known).dump(value)
    if known is _KNOWN and len(known) > before:
        raise Unsent(f"returns a {known[-1].__name__}, which cannot be sent between processes")
    return file.getvalue()


def referred(data: bytes, known: list[Any] = _KNOWN) -> Any:
    """The value that `referring` was given."""

    class Unpickler(pickle.Unpickler):
        def find_class(self, module: str, name: str) -> Any:
            found = super().find_class(module, name)
            return known.__getitem__ if found is _known else found

    return Unpickler(io.BytesIO(data)).load() if b"_known" in data else pickle.loads(data)


class _Referring(pickle.Pickler):
    def __init__(self, file: io.BytesIO, known: list[Any]) -> None:
        super().__init__(file, _PROTOCOL)
        self._known = known

    def reducer_override(self, value: Any) -> Any:
        if isinstance(value, type | FunctionType) and is_own_code(value):
            return _known, (_number(value, self._known),)
        return NotImplemented


class _ByValue(cloudpickle.Pickler):
    """Cloudpickle, but a module's functions share its globals, and closures share their cells."""

    def __init__(self, file: io.BytesIO, known: list[Any]) -> None:
        super().__init__(file, _PROTOCOL)
        self.words: set[str] = set()  # the names and texts in the code so far
        self._known, self._spaces = known, dict[int, dict[str, Any]]()

    def reducer_override(self, value: Any) -> Any:
        kind: Any = type(value)
        if kind is FunctionType:
            return self._function(value)
        if kind is CellType:
            with suppress(ValueError):  # an empty one
                return _cell, (), {"cell_contents": value.cell_contents}, None, None, _set
            return _cell, ()
        if issubclass(kind, type):
            return self._class(value)
        if issubclass(kind, ModuleType):
            if not is_own(name := value.__name__):
                return import_module, (name,)
            content = {key: each for key, each in vars(value).items() if key not in _OF_AN_IMPORT}
            return _module, (name,), content, None, None, _set
        if kind in _LOCKS:
            return _lock, (_LOCKS[kind],)
        if kind in _NAMED and is_own(home_of(value)):
            return _NAMED[kind](value)
        if kind in (MethodType, BuiltinMethodType):
            for name in ("random", "numpy.random"):  # whose functions share one generator
                if getattr(sys.modules.get(name), method := value.__name__, None) is value:
                    return getattr, (sys.modules[name], method)
        with suppress(Exception):
            reduce = self.dispatch_table.get(kind)
            reduced = reduce(value) if reduce else value.__reduce_ex__(_PROTOCOL)
            if reduced[2:] and type(reduced[2]) is dict and "_ezpickle_args" in reduced[2]:
                # Gymnasium's physics pickle only how they were made, and not what was set since.
                numbers = {name: x for name, x in vars(value).items() if np.isscalar(x)}
                return *reduced[:2], (reduced[2], numbers), None, None, _remake
            if not isinstance(reduced, str) or not is_own(home_of(value)):
                return reduced
        return _Absent, (f"{home_of(kind)}.{kind.__qualname__}",)

    def _function(self, function: Any) -> Any:
        space, home = function.__globals__, function.__globals__.get("__name__")
        if not is_own_code(function):
            found = sys.modules.get(function.__module__)
            for name in function.__qualname__.split("."):
                found = getattr(found, name, None)
            if found is function:
                return NotImplemented
        code, names, words = _read(function.__code__)
        if getattr(sys.modules.get(home), "__dict__", None) is not space:  # it was made by exec
            home = self._spaces.setdefault(id(space), {"__name__": home})
        elif not is_own(home):
            names, words = (), frozenset()
        self.words |= words
        if "globals" in names:
            names = [name for name in space if name not in _OF_AN_IMPORT]
        used = {name: space[name] for name in names if name in space}
        attributes = {name: getattr(function, name) for name in _OF_A_FUNCTION}
        state = used, attributes, list(_submodules(used.values(), words))
        return _function, (code, home, function.__closure__), state, None, None, _fill

    def _class(self, kind: type) -> Any:
        reduce = _dynamic_class_reduce if is_own(home_of(kind)) else super().reducer_override
        reduced = reduce(kind)
        if reduced is NotImplemented or len(reduced) == 2:
            return reduced
        _number(kind, self._known)
        # Without its tracking id it is made anew, and keeps no attribute of an earlier copy.
        make, (*arguments, _, extra), *rest = reduced
        return make, (*arguments, None, extra), *rest


@lru_cache(2**14)
def _read(code: CodeType) -> tuple[bytes, Any, frozenset[str]]:
    """Its bytes, the globals that it and its inner functions use, and their names and texts."""
    loads = ("LOAD_GLOBAL", "LOAD_NAME", "STORE_GLOBAL", "DELETE_GLOBAL")
    names = {step.argval for step in dis.get_instructions(code) if step.opname in loads}
    words = {*code.co_names, *(each for each in code.co_consts if isinstance(each, str))}
    for inner in code.co_consts:
        if isinstance(inner, CodeType):
            names.update(_read(inner)[1])
            words.update(_read(inner)[2])
    return marshal.dumps(code), sorted(names), frozenset(words)


def _submodules(values: Iterable[Any], words: frozenset[str]) -> Iterator[ModuleType]:
    """Those that code may reach by a package's name, which importing the package may not load."""
    for value in values:
        if type(value) is ModuleType and "__path__" in vars(value):
            names = (f"{value.__name__}.{word}" for word in sorted(vars(value).keys() & words))
            inner = [sys.modules[name] for name in names if name in sys.modules]
            yield from inner
            yield from _submodules(inner, words)


def _number(code: Any, known: list[Any]) -> int:
    if code not in known:
        known.append(code)
    return known.index(code)


def _outline(module: ModuleType) -> tuple[Any, ...]:
    space = vars(module)
    return space.get("__file__"), list(space["__path__"]) if "__path__" in space else None, [*space]


# The rest runs in a worker.


class _Absent:
    """Stands for an object that cannot be pickled, and does no harm until it is used."""

    def __init__(self, kind: str) -> None:
        vars(self)["_kind"] = kind

    def __reduce__(self) -> tuple[Any, ...]:
        return _Absent, (self._kind,)

    def _refuse(self, *_: Any, **__: Any) -> NoReturn:
        raise Unsent(f"uses a {self._kind}, which cannot be sent to other processes")

    def __getattr__(self, name: str) -> Any:
        return object.__getattribute__(self, name) if name.startswith("__") else self._refuse()

    __call__ = __bool__ = __len__ = __iter__ = __next__ = __enter__ = __exit__ = _refuse
    __getitem__ = __setitem__ = __setattr__ = _refuse


def _empty(name: str, file: str | None, path: list[str] | None) -> ModuleType:
    spec = file and spec_from_file_location(name, file, submodule_search_locations=path)
    module = module_from_spec(spec) if spec else ModuleType(name)
    if path is not None:
        module.__path__ = path
    return module


def _lacks(module: str, lacking: set[str], name: str) -> NoReturn:
    if name in lacking and not name.startswith("__"):
        raise Unsent(f"finds {module}.{name} by a way that other processes cannot follow")
    raise AttributeError(f"module {module!r} has no attribute {name!r}")


def _function(code: bytes, home: Any, cells: Any) -> FunctionType:
    space = home if isinstance(home, dict) else vars(_module(home))
    space.setdefault("__builtins__", vars(builtins))  # compiled code imports through its caller's
    return FunctionType(marshal.loads(code), space, closure=cells)


def _fill(function: FunctionType, state: tuple[Any, ...]) -> None:
    function.__globals__.update(state[0])
    _set(function, state[1])


def _remake(env: Any, state: tuple[Any, dict[str, Any]]) -> None:
    env.__setstate__(state[0])
    vars(env).update(state[1])


def _set(owner: Any, attributes: dict[str, Any]) -> None:
    for name, value in attributes.items():
        setattr(owner, name, value)


def _module(name: str) -> ModuleType:
    return sys.modules.get(name) or import_module(name)


def _cell() -> CellType:
    return CellType()


def _lock(kind: str) -> Any:
    return getattr(threading, kind)()


def _cached(parameters: dict[str, Any], function: Any) -> Any:
    return lru_cache(**parameters)(function)


def _known(number: int) -> Any:
    return _KNOWN[number]
