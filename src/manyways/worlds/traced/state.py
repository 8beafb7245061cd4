"""The state that a world's functions get: numbers in lists and tuples, which keep their form."""

from collections import Counter
from collections.abc import Callable, Container, Iterator
from copy import deepcopy
from typing import Any

import numpy as np

from manyways.base.errors import InputError
from manyways.base.hints import hint
from manyways.lanes.tracing.tables import Table
from manyways.lanes.tracing.values import as_value, converted, widest

TWO_PLACES = (
    "a list that is kept in two places cannot be changed in place; give each its own copy, as in"
    " s.b = list(s.a)"
)
_SEQUENCES = list, tuple, range, Iterator, Table


class Shared(list[Any]):
    """A list that the state has held in two places, or that is also kept outside it.

    Each place is stored by itself, so a change would reach only one of them.
    """

    def _refuse(self, *_: Any, **__: Any) -> Any:
        raise InputError(TWO_PLACES)

    __setitem__ = __delitem__ = __iadd__ = __imul__ = _refuse
    append = extend = insert = pop = remove = clear = sort = reverse = _refuse
    __copy__ = list.copy

    def __deepcopy__(self, memo: Any) -> "Shared":
        return Shared(deepcopy(list(self), memo))


class State:
    """What the functions get first: the fields as attributes, and the `steps` taken so far."""

    __slots__ = "__dict__", "_role", "_stored"

    def __init__(self, role: str, fields: dict[str, Any], stored: Callable[..., Any]) -> None:
        object.__setattr__(self, "_role", role)
        object.__setattr__(self, "_stored", stored)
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
        checked = mapped(self._stored, value)
        vars(self)[name] = value if isinstance(value, list | tuple) else checked

    def __repr__(self) -> str:
        return f"State({', '.join(f'{name}={value!r}' for name, value in vars(self).items())})"


def mapped(function: Callable[[Any], Any], tree: Any, shared: Container[int] | None = ()) -> Any:
    """A field with the function applied to each number.

    The lists with the ids in `shared` become Shared. With None, none stays so.
    """
    if isinstance(tree, list | tuple):
        items = [mapped(function, item, shared) for item in tree]
        if shared is None and isinstance(tree, list):
            return items
        return Shared(items) if type(tree) is list and id(tree) in shared else _like(tree, items)  # type: ignore[operator]
    if isinstance(tree, (np.ndarray, *_SEQUENCES)):
        raise InputError(
            f"the state cannot hold a {type(tree).__name__}; make a list of it, and loop over that"
            " for arithmetic"
        )
    return function(tree)


def _like(tree: Any, items: list[Any]) -> Any:
    if hasattr(tree, "_make"):
        return tree._make(items)
    if type(tree) not in (list, tuple, Shared):
        raise InputError(f"the state cannot hold a {type(tree).__name__}; use a list or a tuple")
    return type(tree)(items)


def leaves(tree: Any) -> list[Any]:
    """The numbers or lanes in any nested sequences."""
    tree = tree.tolist() if isinstance(tree, np.ndarray) else tree
    if not isinstance(tree, _SEQUENCES):
        return [tree]
    return [leaf for item in tree for leaf in leaves(item)]


def lists_in(tree: Any) -> Iterator[list[Any]]:
    if isinstance(tree, list):
        yield tree
    for item in tree if isinstance(tree, list | tuple) else ():
        yield from lists_in(item)


def kept(fields: dict[str, Any], outside: Container[int]) -> dict[str, Any]:
    """A copy that holds only values. `outside` has the ids of the lists that live elsewhere."""
    counts = Counter(map(id, lists_in(tuple(fields.values()))))
    shared = {each for each, count in counts.items() if count > 1 or each in outside}
    return {name: mapped(as_value, field, shared) for name, field in fields.items()}


def followed(old: Any, new: Any, name: str) -> Any:
    """A field after a step. What has been a float stays one, and a Shared list stays Shared."""
    if _form(old) != _form(new):
        raise InputError(
            f"act changed the length of {name!r}, or whether it is a number, a list or a tuple; it"
            " must stay as in reset"
        )
    if not isinstance(new, list | tuple):
        return converted(new, widest(old.kind, new.kind))
    items = [followed(*pair, name) for pair in zip(old, new, strict=True)]
    return _like(old if isinstance(old, Shared) else new, items)


def _form(tree: Any) -> Any:
    if isinstance(tree, list | tuple):
        return len(tree), isinstance(tree, list), getattr(tree, "_fields", None)
    return tree is None
