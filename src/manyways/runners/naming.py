"""The name of a user's domain, from where its code lies."""

import sys
from collections.abc import Iterator
from dataclasses import is_dataclass
from functools import partial
from pathlib import Path
from typing import Any

from manyways.base.errors import is_library
from manyways.domain.domain import Domain


def name_of(domain: Domain) -> str:
    """module:name, by which the command would find it, or else after its first function."""
    functions = list(_functions(domain))
    own = [each.__module__ for each in functions if not is_ours(each)]
    own.sort(key=lambda name: is_library(_file_of(name)))
    named = [
        (home, name)
        for home in [*own[:1], "__main__"]
        for name, value in getattr(sys.modules.get(home), "__dict__", {}).items()
        if value is domain and not name.startswith("_")
    ]
    first = getattr(functions[0], "__name__", "_") if functions else "_"
    home, name = (named or [([*own, "__main__"][0], "domain" if first[0] in "_<" else first)])[0]
    return f"{Path(_file_of(home) or home).stem if home == '__main__' else home}:{name}"


def _functions(part: Any) -> Iterator[Any]:
    """Those in a domain, and in what wraps or holds them."""
    inner: list[Any] = []
    if isinstance(part, partial):
        inner = [part.func, *part.keywords.values()]
    elif is_dataclass(part) and is_ours(type(part)):
        inner = list(vars(part).values())
    elif callable(part) and not isinstance(part, type) and getattr(part, "__module__", None):
        yield part
    for each in inner:
        yield from _functions(each)
    if isinstance(part, partial):  # such as the class of an environment
        yield from (each for each in inner if isinstance(each, type))


def is_ours(code: Any) -> bool:
    return code.__module__.startswith("manyways.")


def _file_of(module: str) -> str:
    return getattr(sys.modules.get(module), "__file__", None) or ""
