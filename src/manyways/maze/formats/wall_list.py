"""The text layouts of novelty search programs: a few lines of numbers, and then a line a wall."""

import re
from itertools import chain, repeat
from typing import Any

from manyways.base.errors import InputError
from manyways.maze.maze import MAX_SEGMENTS

COMMENT = re.compile("(#|//).*")
_SIZES = {"start": 2, "goal": 2, "point of interest": 2, "wall": 4}  # in numbers; the rest have 1
# The lines before the walls. No two layouts have the same sizes.
_LAYOUTS = [
    (*before, "wall count", "start", "heading", "goal", *after)
    for before in ((), ("steps",), ("flag", "steps"))
    for after in ((), ("point of interest",))
] + [("start", "goal")]


def lists_walls(text: str) -> bool:
    """Whether a text begins with a point and a wall, and not just with the numbers of tiles."""
    lines = COMMENT.sub("", text).lstrip().splitlines()
    rows = [_numbers(line[:1000]) or [] for line in lines[:100]]
    return {2, 4} <= set(map(len, rows)) and not set(chain(*rows)) <= {0, 1, 2, 3}


def parse_wall_list(text: str) -> dict[str, Any]:
    """The arguments of a Maze. `heading` and `steps` are None where the layout has none."""
    lines, rows = [], []
    for line, content in enumerate(COMMENT.sub("", text).splitlines(), 1):
        if numbers := _numbers(content):
            lines.append(line)
            rows.append(numbers)
        elif numbers is None and rows:  # above the numbers, words are a title
            raise InputError(f"line {line}: expected numbers, found {content.strip()!r:.60}")
        if len(rows) > MAX_SEGMENTS + max(map(len, _LAYOUTS[-2:])):
            raise InputError(f"the maze is over the limit of {MAX_SEGMENTS:,} walls")
    layout = max(_LAYOUTS, key=lambda layout: _fitting(rows, layout))
    end = after = _fitting(rows, layout)
    header, walls = dict(zip(layout, rows, strict=False)), rows[len(layout) : end]
    # Other programs put more lists after the walls, each with its own count.
    while walls and "wall count" in header and after < len(rows) and len(rows[after]) == 1:
        after += 1 + int(min(max(0, rows[after][0]), len(rows)))
    if after != len(rows):
        name = layout[end] if end < len(layout) else "wall"
        expected = f"{_SIZES[name]} numbers" if name in _SIZES else "1 number"
        found = len(rows[end])
        raise InputError(f"line {lines[end]}: expected {expected} for the {name}, found {found}")
    (count,) = header.get("wall count", [len(walls)])
    if count != len(walls):
        raise InputError(f"the wall count is {count:g}, but {len(walls)} walls follow")
    (steps,), (heading,) = header.get("steps", [None]), header.get("heading", [None])
    if steps in (0, 1) and "flag" not in header:  # no budget, but a flag on its own
        steps = None
    steps = int(steps) if steps is not None and steps.is_integer() else steps
    return header | {"segments": walls, "heading": heading, "steps": steps}


def _fitting(rows: list[list[float]], layout: tuple[str, ...]) -> int:
    """How many of the first rows have the sizes of a layout and its walls."""
    sizes = (_SIZES.get(name, 1) for name in chain(layout, repeat("wall")))
    return next((at for at, row in enumerate(rows) if len(row) != next(sizes)), len(rows))


def _numbers(line: str) -> list[float] | None:
    try:
        return [float(word) for word in re.findall(r"""[^\s,;|()"']+""", line)]
    except ValueError:
        return None
