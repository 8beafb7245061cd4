"""Call a user's four functions, on lanes or on plain numbers, and check what they do."""

import inspect
import math
import sys
import traceback
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import reduce
from operator import and_
from pathlib import Path
from typing import Any

import numpy as np

from manyways.base.errors import InputError, about
from manyways.base.hints import hint
from manyways.lanes.tracing.functions import where
from manyways.lanes.tracing.plain import as_value
from manyways.lanes.tracing.random_draws import drawing
from manyways.lanes.tracing.tables import Table
from manyways.lanes.tracing.values import Value, converted, kind_of
from manyways.worlds.traced.encoding import Form, decoded

ROLES = "reset", "observe", "act", "finish"
_LISTS = list, tuple, range, Iterator, Table


@dataclass(frozen=True)
class Script:
    functions: Mapping[str, Callable[..., Any]]  # by their roles
    outputs: int
    steps: int
    settings: Any


def mapped(function: Callable[[Any], Any], tree: Any) -> Any:
    """Nested lists, with the function applied to each number or lane in them."""
    tree = tree.tolist() if isinstance(tree, np.ndarray) else tree
    return [mapped(function, item) for item in tree] if isinstance(tree, _LISTS) else function(tree)


def leaves(tree: Any) -> list[Any]:
    found: list[Any] = []
    mapped(found.append, tree)
    return found


def called(function: Callable[..., Any], arguments: Sequence[Any], task: Any, settings: Any) -> Any:
    """A further parameter `settings` gets them, and any other without a default gets the task."""
    given = []
    for each in list(inspect.signature(function).parameters.values())[len(arguments) :]:
        needed = each.default is each.empty and each.kind is each.POSITIONAL_OR_KEYWORD
        if each.name == "settings":
            given.append((each.name, settings))
        elif needed and task is None:
            name = getattr(function, "__name__", "a function")
            raise InputError(f"{name} has the parameter {each.name!r}, but was given no task")
        elif needed or (each.name == "task" and task is not None):
            given.append((each.name, task))
    return function(*arguments, **dict(given))


class State:
    """What the functions get first: the fields as attributes, and the `steps` taken so far."""

    __slots__ = "__dict__", "_role"

    def __init__(self, role: str, fields: dict[str, Any]) -> None:
        object.__setattr__(self, "_role", role)
        vars(self).update(fields)

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_"):
            raise AttributeError(name)
        raise InputError(f"reset has set no field {name!r}{hint(name, vars(self))}")

    def __setattr__(self, name: str, value: Any) -> None:
        if name in ("steps", "inputs"):
            raise InputError(f"the world itself keeps {name!r}; give your field another name")
        if self._role in ("observe", "finish"):
            raise InputError(f"{self._role} may only read the state; change it in act")
        if self._role != "reset":
            getattr(self, name)
        vars(self)[name] = mapped(as_value, value)

    def __repr__(self) -> str:
        return f"State({', '.join(f'{name}={value!r}' for name, value in vars(self).items())})"


class Moment:
    """An episode between two steps. It is `broken` by an observation that is not finite."""

    def __init__(self, script: Script, form: Form, word: Callable[[Any], Any]) -> None:
        self.script, self._form, self._word = script, form, word
        self.fields: dict[str, Any] = {}
        self.steps, self.done, self.broken = map(as_value, (0, False, False))

    @property
    def over(self) -> Any:
        return self.done | self.broken | (self.steps >= self.script.steps)

    def reset(self) -> None:
        if self._call("reset") is not None:
            raise InputError("reset must set the state's fields, as in s.x = 0, and return nothing")

    def observe(self) -> dict[Any, Any]:
        """The inputs by their names, or else by their numbers."""
        seen = self._call("observe")
        with about("observe must return a list or a dict of numbers"):
            named = seen if isinstance(seen, Mapping) else dict(enumerate(leaves(seen)))
            inputs = {name: _float(value) for name, value in named.items()}
            if not inputs:
                raise InputError("it is empty")
        self.broken = ~(_finite(inputs.values()) | self.over)
        return {name: where(_finite([value]), value, 0.0) for name, value in inputs.items()}

    def act(self, outputs: Sequence[Any]) -> None:
        # Adding 0 clears the sign of a zero, which can depend on the networks in the other lanes.
        done = self._call("act", tuple(_float(output) + 0.0 for output in outputs))
        with about("act must return whether the episode is over, or nothing"):
            self.done = as_value(False if done is None else done)
            if self.done.kind is float:
                raise InputError("it returned a float; keep a reward in the state, for finish")
        self.done, self.steps = converted(self.done, bool), self.steps + ~self.broken

    def finish(self) -> dict[tuple[str, Any], Any]:
        """Floats by (part of a Result, its index or name). If one is not finite, all are NaN."""
        result = self._call("finish")
        parts: Any = vars(result) if hasattr(result, "viable") else {"score": result}
        figures: dict[tuple[str, Any], Any] = {("viable", None): _float(True)}
        with about("finish must return a score or a Result"):
            if self._form is not None and isinstance(result, Value | bool):
                parts["solved"] = result if kind_of(result) is bool else None
            for name, part in parts.items():
                if name == "behavior" and part is not None:
                    figures |= {(name, at): _float(each) for at, each in enumerate(leaves(part))}
                elif name == "metrics":
                    figures |= {(name, key): _float(each) for key, each in part.items()}
                elif name in ("score", "viable", "solved") and part is not None:
                    figures[name, None] = _float(part)
            if result is None:
                raise InputError("it returned nothing")
        needed = [value for (name, _), value in figures.items() if name != "metrics"]
        sound = _finite(needed) & ~self.broken
        return {key: where(sound, value, math.nan) for key, value in figures.items()}

    def _call(self, role: str, *arguments: Any) -> Any:
        before, (seed, task) = self.fields, decoded(self._form, self._word)
        copies = {name: mapped(as_value, field) for name, field in before.items()}
        state = State(role, copies | {"steps": self.steps})
        try:
            with drawing(seed, self.steps, ROLES.index(role)):
                function, settings = self.script.functions[role], self.script.settings
                result = called(function, (state, *arguments), task, settings)
                result = list(result) if isinstance(result, Iterator) else result
        except InputError as error:
            raise InputError(f"{_place(error)}{error}") from None
        names = [name for name in vars(state) if name != "steps"]
        with about(f"the state after {role}"):
            self.fields = {name: mapped(as_value, vars(state)[name]) for name in names}
        for name, old in before.items():
            if mapped(id, new := self.fields.get(name)) == mapped(id, old):
                continue
            if role != "act":
                raise InputError(f"{role} may only read the state, but changed {name!r}")
            if new is None or mapped(callable, new) != mapped(callable, old):
                raise InputError(f"act changed the length of {name!r}; it must stay as in reset")
        return result


def _float(value: Any) -> Any:
    return converted(as_value(value), float)


def _finite(values: Any) -> Any:
    return reduce(and_, [abs(value) < math.inf for value in values], as_value(True))


def _place(error: Exception) -> str:
    """The file, number and text of the user's line that the error came from."""
    place, libraries = "", {"manyways", "numpy", *sys.stdlib_module_names}
    frames = traceback.walk_tb(error.__traceback__), traceback.extract_tb(error.__traceback__)
    for (frame, _), line in zip(*frames, strict=True):
        if frame.f_globals.get("__name__", "").partition(".")[0] not in libraries:
            text = f" `{line.line}`" if line.line else ""
            place = f"{Path(line.filename).name}, line {line.lineno}{text}: "
    return place
