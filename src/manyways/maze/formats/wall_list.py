"""The text layouts of novelty search programs: a few lines of numbers, and then a line a wall."""

import re
from contextlib import suppress
from itertools import chain, repeat
from typing import Any, NamedTuple

from manyways.base.errors import InputError
from manyways.maze.maze import MAX_SEGMENTS

COMMENT = re.compile("(#|//).*")
_WORD = re.compile(r"""[^\s,;|()"']+""")
_SIZES = {"start": 2, "goal": 2, "point of interest": 2, "wall": 4}  # in numbers; the rest have 1
# The lines before the walls. No two layouts have the same sizes.
_LAYOUTS = [
    *(
        (*before, "wall count", "start", "heading", "goal", *after)
        for before in ((), ("steps",), ("flag", "steps"))
        for after in ((), ("point of interest",))
    ),
    ("start", "goal"),
]
_MOST_ROWS = MAX_SEGMENTS + max(map(len, _LAYOUTS))


class _Row(NamedTuple):
    line: int
    numbers: list[float]


def lists_walls(text: str) -> bool:
    """Whether a text has a point and a wall. A drawing has neither, and a tile map no point."""
    sizes = set()
    for line in COMMENT.sub("", text).splitlines():
        words = _WORD.findall(line, 0, 1000)
        with suppress(ValueError):
            sizes.add(min(len([float(word) for word in words]), 3))
        if sizes >= {2, 3}:
            return True
    return False


def parse_text(text: str) -> dict[str, Any]:
    """The arguments of a Maze. `heading` and `steps` are None where the layout has none."""
    rows = _number_rows(text)
    layout = max(_LAYOUTS, key=lambda layout: _fitting(rows, layout))
    end = _fitting(rows, layout)
    header = {name: row.numbers for name, row in zip(layout, rows, strict=False)}
    walls = [row.numbers for row in rows[len(layout) : end]]
    if end < len(rows) and not (walls and "wall count" in header and _are_sections(rows[end:])):
        name = layout[end] if end < len(layout) else "wall"
        expected = f"{_SIZES[name]} numbers" if name in _SIZES else "1 number"
        raise InputError(
            f"line {rows[end].line}: expected {expected} for the {name}, found"
            f" {len(rows[end].numbers)}"
        )
    (count,) = header.get("wall count", [len(walls)])
    if count != len(walls):
        raise InputError(f"the wall count is {count:g}, but {len(walls)} walls follow")
    (steps,), (heading,) = header.get("steps", [None]), header.get("heading", [None])
    if steps in (0, 1) and "flag" not in header:  # no budget, but a flag on its own
        steps = None
    return {
        "segments": walls,
        "start": header["start"],
        "goal": header["goal"],
        "heading": heading,
        "steps": int(steps) if steps is not None and steps.is_integer() else steps,
    }


def _fitting(rows: list[_Row], layout: tuple[str, ...]) -> int:
    """How many of the first rows have the sizes of a layout and its walls."""
    for index, (row, name) in enumerate(zip(rows, chain(layout, repeat("wall")), strict=False)):
        if len(row.numbers) != _SIZES.get(name, 1):
            return index
    return len(rows)


def _are_sections(rows: list[_Row]) -> bool:
    """Whether these are lists that other programs put after the walls: a count, and its rows."""
    at = 0
    while at < len(rows):
        count, *more = rows[at].numbers
        if more or count < 0 or not count.is_integer():
            return False
        at += 1 + int(count)
    return at == len(rows)


def _number_rows(text: str) -> list[_Row]:
    """The numbers of each line that has any, without comments or a title."""
    rows: list[_Row] = []
    for line, content in enumerate(text.splitlines(), 1):
        words = _WORD.findall(COMMENT.sub("", content))
        try:
            if words:
                rows.append(_Row(line, [float(word) for word in words]))
        except ValueError:
            if rows:
                raise InputError(
                    f"line {line}: expected numbers, found {content.strip()!r:.60}"
                ) from None
        if len(rows) > _MOST_ROWS:
            raise InputError(f"the maze is over the limit of {MAX_SEGMENTS:,} walls")
    return rows
