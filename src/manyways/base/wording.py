"""Numbers as people read them."""

from typing import Any


def readable(value: Any) -> str:
    """A number as messages and reports give it: to three digits, or whole from 1,000 up."""
    if isinstance(value, bool):
        return "yes" if value else "no"
    if isinstance(value, int | float):
        return f"{value:,.0f}" if abs(value) >= 1000 else f"{value:.3g}" if value == value else ""
    return "" if value is None else str(value)


def duration(seconds: float) -> str:
    if seconds < 90:
        return f"{max(seconds, 1):.0f} s"
    return f"{seconds / 60:.0f} min" if seconds < 5400 else f"{seconds / 3600:.1f} h"


def counted(number: int, word: str) -> str:
    return f"{number:,} {word}{'s' * (number != 1)}"
