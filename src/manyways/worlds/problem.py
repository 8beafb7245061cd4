"""What a network is set, such as a maze or a level: checked once, and then unchangeable."""

import inspect
from collections.abc import Hashable, Sequence
from functools import cached_property
from typing import Any, Self

from manyways.base.errors import InputError
from manyways.base.frozen import Frozen
from manyways.base.hints import hint
from manyways.base.state import State


class Problem(Frozen):
    """Every copy, edited, stored or pickled, is made from `state` by the checking constructor."""

    def state(self) -> State:
        """The constructor's arguments."""
        raise NotImplementedError

    @cached_property
    def key(self) -> Hashable:
        """Equal for problems in which every trial goes the same way."""
        raise NotImplementedError

    def as_json(self) -> dict[str, Any]:
        """What its file holds."""
        raise NotImplementedError

    @classmethod
    def from_state(cls, state: State) -> Self:
        """From what `state` gave."""
        return cls(**state)

    def changed(self, **changes: Any) -> Self:
        """An edited copy, with any of the constructor's arguments replaced."""
        known = inspect.signature(type(self)).parameters
        for name in changes.keys() - known.keys():
            raise InputError(f"{type(self).__name__} has no {name!r} to change{hint(name, known)}")
        return self.from_state(self.state() | changes)

    def __reduce__(self) -> tuple[Any, ...]:
        return self.from_state, (self.state(),)


def checked_notes(notes: dict[str, Any], allowed: Sequence[str]) -> dict[str, Any]:
    """What a problem's file may hold besides it. Any other key would alter it, or not load."""
    for name in notes.keys() - set(allowed):
        raise InputError(
            f"save takes only {', '.join(allowed)}, not {name!r}; to save other values, use"
            " changed(...) first"
        )
    return notes
