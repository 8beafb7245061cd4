"""The one error that means "fix your input", and checks that raise it."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any


class InputError(ValueError):
    """A setting, file or argument cannot be used. The message names the place and the cause."""


class MissingExtra(InputError, ImportError):
    """An optional package is not installed."""


@contextmanager
def extra(name: str, package: str) -> Iterator[None]:
    """Wrap the import of an optional package, to say what to install."""
    try:
        yield
    except ModuleNotFoundError:
        raise MissingExtra(
            f"this needs manyways' {name} extra; add it with: pip install {package}"
        ) from None


@contextmanager
def about(place: Any) -> Iterator[None]:
    """Put a place, such as a file's name, before the message of any InputError raised inside."""
    try:
        yield
    except InputError as error:
        raise InputError(f"{place}: {error}") from None
