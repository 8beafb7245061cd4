"""Which of a user's lines is running, for a message to name."""

import inspect
import linecache
import sys
from collections.abc import Iterable
from pathlib import Path
from types import FrameType
from typing import Any, NamedTuple

LIBRARIES = {"manyways", "numpy", *sys.stdlib_module_names}


class Line(NamedTuple):
    file: str
    number: int

    def __str__(self) -> str:
        text = linecache.getline(self.file, self.number).strip()
        return f"{Path(self.file).name}, line {self.number}" + (f" `{text}`" if text else "")


def users_line(frames: Iterable[tuple[FrameType, int]]) -> Line | None:
    """The first that is no library's, of frames as `traceback` walks them."""
    for frame, number in frames:
        if frame.f_globals.get("__name__", "").partition(".")[0] not in LIBRARIES:
            return Line(frame.f_code.co_filename, number)
    return None


def first_line(function: Any) -> Line:
    function = inspect.unwrap(getattr(function, "func", function))
    code = getattr(function, "__code__", None) or getattr(function.__call__, "__code__", None)
    return Line(code.co_filename, code.co_firstlineno) if code else Line(repr(function), 0)
