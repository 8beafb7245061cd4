"""The one error that means "fix your input", and checks that raise it."""

import difflib
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from typing import Any


class InputError(ValueError):
    """A setting, file or argument cannot be used. The message names the place and the cause."""


@contextmanager
def about(place: Any) -> Iterator[None]:
    """Put a place, such as a file's name, before the message of any InputError raised inside."""
    try:
        yield
    except InputError as error:
        raise InputError(f"{place}: {error}") from None


def nearest(word: str, known: Iterable[str]) -> str:
    return difflib.get_close_matches(word.lower(), list(known), n=1, cutoff=0)[0]
