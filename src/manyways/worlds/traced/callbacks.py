"""Call a user's four functions, on lanes or on plain numbers, and check what they do."""

import copy
import inspect
import math
import traceback
import warnings
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import reduce
from operator import and_
from typing import Any

import numpy as np

from manyways.base.errors import InputError, about
from manyways.base.settings import JoinedSettings, Settings
from manyways.lanes.operations import bits_as_float, condition, kind_of, where
from manyways.lanes.tracing.overflow import Overflows, Site
from manyways.lanes.tracing.random_draws import drawing
from manyways.lanes.tracing.source_lines import first_line, users_line
from manyways.lanes.tracing.values import Value, as_value, checking, converted
from manyways.worlds.traced.encoding import Form, decoded
from manyways.worlds.traced.state import TWO_PLACES, State, followed, kept, leaves, lists_in, mapped
from manyways.worlds.traced.surroundings import Surroundings

ROLES = "reset", "observe", "act", "finish"
_NAN = 0x7FC00000  # the bits of a broken episode's figures; `broken` is added to them
_NOT_FINITE = 1  # the sites' numbers come after it
_WARNED: dict[Any, Any] = {}  # Python's record of what it has shown


@dataclass
class Script:
    functions: Mapping[str, Callable[..., Any]]  # by their roles
    outputs: int
    steps: int
    settings: Any

    def __post_init__(self) -> None:
        self.settings = _with_truths(self.settings)
        self.survey()

    def survey(self) -> None:
        self.surroundings = Surroundings(self.functions.values(), self.settings)

    def __deepcopy__(self, _: Any) -> "Script":
        return self


def _with_truths(given: Any) -> Any:
    """Settings in which `~` turns a truth value around, as it does a lane."""
    if isinstance(given, JoinedSettings):
        return JoinedSettings(_with_truths(given._parts))
    if isinstance(given, Settings):
        given = copy.copy(given)
        vars(given).update({name: _with_truths(value) for name, value in given})
    elif type(given) in (list, tuple):
        return type(given)(map(_with_truths, given))
    return as_value(given) if isinstance(given, bool) else given


def warn_of_overflow(sites: Sequence[Site], broken: Iterable[int]) -> None:
    for line, what in (sites[each - 2] for each in broken if each > _NOT_FINITE):
        message = f"{what}. The episode is not viable"
        warnings.warn_explicit(message, RuntimeWarning, *line, registry=_WARNED)


def broken_of(figures: np.ndarray) -> list[int]:
    """The values of `Moment.broken` that are in these episodes' figures."""
    first = figures[..., :1]
    return np.unique(first[np.isnan(first)].view(np.int32) - _NAN).tolist()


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


class Moment:
    """An episode between two steps.

    `broken` is 0, or else says why the episode cannot count: an observation that is not finite, or
    the number of one of the `sites`, where a whole number overflowed.
    """

    def __init__(self, script: Script, form: Form, word: Callable[[Any], Any]) -> None:
        self.script, self._form, self._word = script, form, word
        self.fields: dict[str, Any] = {}
        self._borrowed: dict[int, Any] = {}  # lists from outside, and what the state took of them
        self.sites: dict[Site, int] = {}
        self.steps, self.done, self.broken = map(as_value, (0, False, 0))

    @property
    def over(self) -> Any:
        return self.done | (self.broken != 0) | (self.steps >= self.script.steps)

    def reset(self) -> None:
        result, self.broken = self._call("reset")
        with self._about("reset", "must set the state's fields, as in s.x = 0, and return nothing"):
            if result is not None:
                raise InputError(f"it returned {result!r:.60}")

    def observe(self) -> dict[Any, Any]:
        """The inputs by their names, or else by their numbers."""
        seen, site = self._call("observe")
        with self._about("observe", "must return a list or a dict of numbers"):
            named = seen if isinstance(seen, Mapping) else dict(enumerate(leaves(seen)))
            inputs = {name: _float(value) for name, value in named.items()}
            if not inputs:
                raise InputError("it is empty")
        broken = _first(site, where(_finite(inputs.values()), 0, _NOT_FINITE))
        self.broken = where(self.over, self.broken, broken)
        return {name: where(_finite([value]), value, 0.0) for name, value in inputs.items()}

    def act(self, outputs: Sequence[Any]) -> None:
        # Adding 0 clears the sign of a zero, which can depend on the networks in the other lanes.
        done, site = self._call("act", tuple(_float(output) + 0.0 for output in outputs))
        with self._about("act", "must return whether the episode is over, or nothing"):
            self.done = as_value(False if done is None else condition(done))
            if self.done.kind is float:
                raise InputError("it returned a float; keep a reward in the state, for finish")
        self.done, self.steps = converted(self.done, bool), self.steps + (self.broken == 0)
        self.broken = _first(self.broken, site)

    def finish(self) -> dict[tuple[str, Any], Any]:
        """Floats by (part of a Result, its index or name). If one is not finite, all are NaN."""
        result, site = self._call("finish")
        parts: Any = dict(vars(result)) if hasattr(result, "viable") else {"score": result}
        figures: dict[tuple[str, Any], Any] = {("viable", None): _float(True)}
        with self._about("finish", "must return a score or a Result"):
            if self._form is not None and isinstance(result, Value | bool):
                parts["solved"] = result if kind_of(result) is bool else None
            for name, part in parts.items():
                if name == "behavior" and part is not None:
                    figures |= {(name, at): _float(each) for at, each in enumerate(leaves(part))}
                elif name == "metrics":
                    figures |= {(name, key): _float(each) for key, each in part.items()}
                elif name in ("score", "viable", "solved") and part is not None:
                    figures[name, None] = _float(part if name == "score" else condition(part))
            if result is None:
                raise InputError("it returned nothing")
        needed = [value for (name, _), value in figures.items() if name != "metrics"]
        broken = _first(self.broken, site)
        sound, nan = _finite(needed) & (broken == 0), bits_as_float(_NAN + broken)
        return {key: where(sound, value, nan) for key, value in figures.items()}

    def stored(self, number: Any) -> Any:
        """What the state keeps for a number."""
        return as_value(number)

    def _about(self, role: str, rule: str) -> Any:
        return about(f"{first_line(self.script.functions[role])}: {role} {rule}")

    def _call(self, role: str, *arguments: Any) -> tuple[Any, Any]:
        """What it returns, and the number of the first site at which it overflows, or 0."""
        function, settings = self.script.functions[role], self.script.settings
        before, (seed, task) = self.fields, decoded(self._form, self._word)
        copies = {name: mapped(as_value, field) for name, field in before.items()}
        state = State(role, copies | {"steps": self.steps}, self.stored)
        overflows = Overflows(self.steps, first_line(function))
        try:
            with drawing(seed, self.steps, ROLES.index(role)), checking(overflows):
                result = called(function, (state, *arguments), task, settings)
                result = list(result) if isinstance(result, Iterator) else result
            vars(state).pop("steps", None)
            self._keep(role, vars(state))
        except InputError as error:
            line = users_line(reversed(list(traceback.walk_tb(error.__traceback__))))
            raise InputError(f"{line or first_line(function)}: {error}") from None
        first = as_value(0)
        for site, overflowed in reversed(overflows.found.items()):
            first = where(overflowed, self.sites.setdefault(site, len(self.sites) + 2), first)
        return result, first

    def _keep(self, role: str, fields: dict[str, Any]) -> None:
        outside = self.script.surroundings.seen
        if any(mapped(repr, each) != copied for each, copied in self._borrowed.values()):
            raise InputError(TWO_PLACES)
        borrowed = (each for each in lists_in(tuple(fields.values())) if id(each) in outside)
        self._borrowed |= {id(each): (each, mapped(repr, each)) for each in borrowed}
        fields = kept(fields, outside)
        if role == "reset":
            self.fields = fields
        elif role == "act":
            olds = self.fields.items()
            self.fields = {name: followed(old, fields.get(name), name) for name, old in olds}
        else:
            for name, old in self.fields.items():
                if mapped(id, old) != mapped(id, fields.get(name)):
                    raise InputError(f"{role} may only read the state, but changed {name!r}")


def _first(fault: Any, other: Any) -> Any:
    return where(fault != 0, fault, other)


def _float(value: Any) -> Any:
    return as_value(converted(value, float))


def _finite(values: Any) -> Any:
    return reduce(and_, [abs(value) < math.inf for value in values], as_value(True))
