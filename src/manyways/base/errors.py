"""The one error that means "fix your input", and checks that raise it."""

import sysconfig
from collections.abc import Iterator
from contextlib import contextmanager
from types import TracebackType
from typing import Any

_STDLIB = sysconfig.get_path("stdlib")


class InputError(ValueError):
    """A setting, file or argument cannot be used. The message names the place and the cause."""

    @staticmethod
    @contextmanager
    def about(place: Any) -> Iterator[None]:
        """A `with` block that puts a place, such as a file's name, before any such message."""
        try:
            yield
        except InputError as error:
            error.args = (f"{place}: {error}",)
            raise


about = InputError.about


class DeviceError(InputError, OSError):
    """The GPU cannot be used. It is a fault of the machine, so a study keeps its checkpoints."""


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


def is_library(file: str) -> bool:
    """Whether a file of code came with Python or was installed, as against a user's own."""
    return file.startswith((_STDLIB, "<frozen")) or "-packages" in file


def own_traceback(error: BaseException) -> TracebackType | None:
    """The traceback from where our code first called the user's, if the error came through there.

    An InputError that their code raised itself is a message, and has none.
    """
    own, link, called, last_was_own = None, error.__traceback__, False, False
    while link:
        frame = link.tb_frame
        ours = frame.f_globals.get("__name__", "").startswith("manyways.")
        is_own = called and not ours and not is_library(frame.f_code.co_filename)
        own = own or (link if is_own else None)
        called, last_was_own, link = called or ours, is_own, link.tb_next
    return None if last_was_own and isinstance(error, InputError) else own
