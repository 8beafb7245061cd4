"""What a world's functions can reach besides the state: globals, closures, defaults, attributes.

They are called only to be traced, so whatever they changed there would freeze.
"""

import dis
import gc
import io
import pickle
import random
import sys
import traceback
from array import array
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from functools import cache, partial
from itertools import pairwise
from operator import is_
from types import CellType, CodeType, FrameType, FunctionType, MethodType, ModuleType
from typing import Any

import numpy as np

from manyways.base.errors import InputError, is_library
from manyways.lanes.tracing.source_lines import LIBRARIES, Line, users_line

_ATOMS = {int, float, complex, bool, str, bytes, type(None)}
_WRAPPERS = CellType, MethodType, type(len), partial, property, staticmethod, classmethod
_IMMUTABLE = 1 << 8  # the flag of a type that is written in C
_GENERATORS = random.Random, np.random.Generator, np.random.RandomState


class Surroundings:
    """A note of every object in reach. Attributes are followed only if some function names them."""

    def __init__(self, functions: Iterable[Any], settings: Any) -> None:
        self.seen: dict[int, tuple[Any, list[Any]]] = {}  # by id, with the contents
        self.changed: list[Any] = []
        roots = list(functions)
        self._own = {_package(getattr(each, "func", each)) for each in roots} - LIBRARIES
        waiting, attributes, names = [*roots, settings], list[tuple[str, Any]](), {"__wrapped__"}
        while waiting:
            thing = waiting.pop()
            if self._enters(thing):
                self.seen[id(thing)] = thing, _contents(thing)
                waiting += _parts(thing)
                attributes += _attributes(thing).items()
                if isinstance(thing, FunctionType):
                    names |= _read(thing.__code__)[1]
            if not waiting:
                named = (
                    value for name, value in attributes if name in names or _called(name, value)
                )
                waiting = [each for each in named if self._enters(each)]

    def _enters(self, thing: Any) -> bool:
        if type(thing) in _ATOMS or id(thing) in self.seen:
            return False
        if not isinstance(thing, FunctionType | ModuleType) or _package(thing) in self._own:
            return True
        file = getattr(sys.modules.get(_package(thing)), "__file__", None) or ""
        return _package(thing) not in LIBRARIES and not is_library(file)

    def iterators(self) -> list[Any]:
        """There is no telling whether one of these has moved on."""
        things = (thing for thing, _ in self.seen.values())
        return [it for it in things if isinstance(it, Iterator) and not isinstance(it, io.IOBase)]

    def look(self) -> None:
        """Add to `changed` whatever differs from its note."""
        if not self.changed:
            notes = self.seen.values()
            self.changed = [thing for thing, old in notes if not _same(old, _contents(thing))]

    def culprit(self, run: Callable[[], Any]) -> Line | None:
        """Call this a line at a time, to find the first that changes those things again."""
        notes = [(thing, _contents(thing)) for thing in self.changed]
        last = found = None

        def follow(frame: FrameType, event: str, _: Any) -> Any:
            nonlocal last, found
            if found or users_line([(frame, 0)]) is None:
                return None
            if not all(_same(old, _contents(thing)) for thing, old in notes):
                found = last
            last = users_line(traceback.walk_stack(frame.f_back if event == "return" else frame))
            return follow

        debugger = sys.gettrace()
        sys.settrace(follow)
        try:
            run()
        finally:
            sys.settrace(debugger)
        return found


def _package(thing: Any) -> str:
    name = thing.__name__ if isinstance(thing, ModuleType) else getattr(thing, "__module__", "")
    return (name or "").partition(".")[0]


def _called(name: str, value: Any) -> bool:
    """Whether Python calls it unnamed, as it does `__call__`."""
    return name.startswith("__") and isinstance(value, FunctionType)


@cache
def _read(code: CodeType) -> tuple[list[str], set[str]]:
    """The globals that it uses, and all that could name an attribute."""
    used, names = [], {*code.co_names, *(each for each in code.co_consts if type(each) is str)}
    for first, second in pairwise(dis.get_instructions(code)):
        if first.opname.endswith("_GLOBAL"):
            used.append(first.argval)
        if second.opname == "IS_OP" and type(first.argval) is bool:
            line = Line(code.co_filename, second.positions.lineno or 0)  # type: ignore[union-attr]
            raise InputError(
                f"{line}: a lane or a setting never `is {first.argval}`; use the condition itself"
            )
    for inner in (each for each in code.co_consts if isinstance(each, CodeType)):
        used, names = used + _read(inner)[0], names | _read(inner)[1]
    return used, names


def _parts(thing: Any) -> list[Any]:
    """What it holds, other than attributes."""
    if isinstance(thing, FunctionType):
        used = map(thing.__globals__.get, _read(thing.__code__)[0])
        return [*used, thing.__closure__, thing.__defaults__, thing.__kwdefaults__]
    if isinstance(thing, _WRAPPERS):
        return gc.get_referents(thing)
    if isinstance(thing, type(_read)):  # a cache; a full one changes whenever it is read
        info = thing.cache_info()
        return [] if info.currsize == info.maxsize else sorted(gc.get_referents(thing), key=id)
    if isinstance(thing, type):
        return list(thing.__bases__)
    if isinstance(thing, dict):
        return [type(thing), *thing, *thing.values()]
    holds = isinstance(thing, list | tuple | set | deque)
    if holds or (isinstance(thing, np.ndarray) and thing.dtype == object):
        return [type(thing), *(thing if holds else thing.flat)]
    return [type(thing)]


def _attributes(thing: Any) -> dict[str, Any]:
    if isinstance(thing, type):
        return {} if thing.__flags__ & _IMMUTABLE else dict(vars(thing))
    slots = (name for kind in type(thing).__mro__ for name in vars(kind).get("__slots__", ()))
    named = {name: getattr(thing, name, None) for name in slots if not name.startswith("__")}
    return named | dict(getattr(thing, "__dict__", {}))


def _contents(thing: Any) -> list[Any]:
    contents = [*_parts(thing), *_attributes(thing).values()]
    if isinstance(thing, np.ndarray | bytearray | array):
        contents.append(bytes(thing) if isinstance(thing, bytearray) else thing.tobytes())
    elif isinstance(thing, _GENERATORS):
        contents.append(pickle.dumps(thing))
    return contents


def _same(old: list[Any], new: list[Any]) -> bool:
    def equal(a: Any, b: Any) -> bool:
        return a is b or (type(a) is type(b) and type(a) in _ATOMS and a == b)

    return len(old) == len(new) and (all(map(is_, old, new)) or all(map(equal, old, new)))
