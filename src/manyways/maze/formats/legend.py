"""What a user says about a maze file that does not say it itself."""

import re
from typing import Any

import numpy as np
from pydantic import field_validator

from manyways.base.errors import InputError
from manyways.base.settings import Settings, setting

ENDS = ("start", "goal")


class Legend(Settings):
    """The `start`, `goal` and `wall` of `maze.load`, as a section of settings."""

    start: str = setting("", "The start: a mark such as P, or a place such as 3,4.")
    goal: str = setting("", "The goal, in the same way.")
    wall: str = setting("", "What is wall: symbols, colors, or Tiled's layers and tile numbers.")

    @field_validator("*", mode="before")
    @classmethod
    def _as_text(cls, value: Any) -> str:
        parts = value if isinstance(value, list | tuple | set | np.ndarray) else [value]
        return ",".join(str(part) for part in parts if part is not None).strip(", \t\r\n")


def listed(text: str) -> set[str]:
    return {each.strip() for each in text.upper().split(",")} - {""}


def place(text: str) -> tuple[float, float] | None:
    found = re.fullmatch(r"\(?(-?\d{1,9}(?:\.\d*)?), *(-?\d{1,9}(?:\.\d*)?)\)?", text)
    return (float(found[1]), float(found[2])) if found else None


def unclear(cause: str, name: str, how: str) -> InputError:
    """A refusal that names the argument that settles it."""
    return InputError(f"{cause}; give {name} (--{name}, or the setting legend.{name}) as {how}")
