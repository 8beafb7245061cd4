"""Mazes in text: drawn with a symbol a tile or with lines between posts, or listed wall by wall."""

import re
from functools import lru_cache
from itertools import chain, repeat
from typing import Any

import numpy as np

from manyways.base.errors import InputError
from manyways.maze.cells import with_posts
from manyways.maze.formats.legend import Legend, listed, place, unclear
from manyways.maze.formats.tilemap import MAX_TILES, check_size, free_tile, from_tiles, gaps_in_rim
from manyways.maze.maze import MAX_SEGMENTS

_WALLS, _FLOORS = set("#1X█%"), {"", *".0OSG"}
_MARKS = {"start": ("S2", "AP"), "goal": ("G3E", "BF")}  # the latter only where they occur once
_RAILS = set("-─━═")
_LINES = {*"+|", *map(chr, range(0x2500, 0x2580))} | _RAILS  # Unicode's box drawing
_HOW = "its symbol, or its column,row counted from 0"
COMMENT = re.compile("(#|//).*")
_SIZES = {"start": 2, "goal": 2, "point of interest": 2, "wall": 4}  # in numbers; the rest have 1
# The lines before the walls. No two layouts have the same sizes.
_LAYOUTS = [
    (*before, "wall count", "start", "heading", "goal", *after)
    for before in ((), ("steps",), ("flag", "steps"))
    for after in ((), ("point of interest",))
] + [("start", "goal")]
Rows = dict[str, Any]  # each row's symbols, by its place in the file


def parse_text(text: str, legend: Legend) -> dict[str, Any]:
    """The arguments of a Maze. Words above and below a drawing are skipped."""
    first = [_numbers(line) or [] for line in COMMENT.sub("", text[:100_000]).splitlines()[:100]]
    if {2, 4} <= set(map(len, first)) and not set(chain(*first)) <= {0, 1, 2, 3}:
        return _wall_list(text)  # it has a point and a wall, whose numbers are no tiles
    check_size(1, text.count("\n"), 3 * MAX_TILES)
    lines = {f"line {at}": line for at, line in enumerate(text.upper().splitlines(), 1)}
    known = (listed(legend.wall) or _WALLS) | _FLOORS | {"E", "F"}
    plain = [at for at, line in lines.items() if line.strip(' \t,;"') and not _words(line, known)]
    if len(plain) < 2:
        raise unclear("this is not a maze of #, S and G, or a list of walls", "wall", "its symbol")
    if re.fullmatch(rf"(\d+ )?{len(plain) - 1}( \d+)?", lines[plain[0]].strip()):
        del plain[0]  # it gives the size
    top = lines[plain[0]].strip()
    lined = bool(re.match("[O+.┌┏╔╭].*[-─━═]", top))
    indent = min(len(lines[at]) - len(lines[at].lstrip()) for at in plain)
    rows: Rows = lines
    if found := [each for each in "\t;,|" if each in top and each not in known and not lined]:
        rows = {at: line.split(found[0]) for at, line in lines.items()}
    elif all(re.fullmatch(r"-?\d", _symbol(field)) for field in top.split()):
        rows = {at: line.split() for at, line in lines.items()}
    elif not any(lines[at][indent + 1 :: 2].strip() for at in plain):  # spaced out
        rows = {at: line[indent % 2 :: 2] for at, line in lines.items()}
    rows = _symbols(rows)
    for order in (list(rows), list(rows)[::-1]):
        for at in order[: min(order.index(plain[0]), order.index(plain[-1]))]:
            tiles = [symbol in known for symbol in rows[at] if symbol]
            # A line as wide as the drawing that is mostly tiles is a row, whatever it spells.
            if tiles and (len(rows[at]) != len(rows[plain[0]]) or np.mean(tiles) <= 0.5):
                del rows[at]
    typed = "".join(line for at, line in enumerate(text.splitlines(), 1) if f"line {at}" in rows)
    for end in _MARKS:
        for mark in listed(getattr(legend, end)):
            if mark != mark.lower() and mark in typed and mark.lower() in typed:
                cause = f"the maze has both {mark.lower()!r} and {mark!r}, which count as one"
                raise unclear(cause, end, "its column,row counted from 0")
    return _maze(rows, legend, lined)


def parse_rows(rows: Any, legend: Legend) -> dict[str, Any]:
    """The same from JSON: a list of rows, each a list of numbers or a text."""
    if not (isinstance(rows, list) and rows and all(isinstance(r, list | str) for r in rows)):
        raise InputError(f"tiles must be a list of rows, not {rows!r:.60}")
    return _maze(_symbols({f"row {at}": row for at, row in enumerate(rows, 1)}), legend, False)


def _words(line: str, known: set[str]) -> bool:
    words = map(set, re.findall(r"[^\W\d_]{2,}", line))
    return line.startswith(("```", "//")) or any(len(word) > 1 and word - known for word in words)


def _symbols(rows: Rows) -> Rows:
    check_size(max(map(len, rows.values())), len(rows), 4 * MAX_TILES)
    return {at: [_symbol(str(field)) for field in row] for at, row in rows.items()}


@lru_cache(256)
def _symbol(field: str) -> str:
    """Without quotes, or the decimals that NumPy and spreadsheets give a whole number."""
    return re.sub(r"(?<=\d)([.,]0+)?(E\+0+)?$", "", field.upper().strip().strip('"'))[:12]


def _maze(rows: Rows, legend: Legend, lined: bool) -> dict[str, Any]:
    walls = list((listed(legend.wall) or _WALLS) | (_LINES if lined else set()))
    grid, names, left = _rectangle(rows, walls, lined)
    solid, ends = np.isin(grid, walls), {}
    if legend.wall and not solid.any():
        raise unclear(f"no tile is {legend.wall!r}", "wall", "symbols with commas between them")
    understood = solid | np.isin(grid, list(_FLOORS))
    for end, (usual, rare) in _MARKS.items():
        if xy := place(given := getattr(legend, end)):
            ends[end] = np.array([free_tile(solid, end, *xy)])
            continue
        marks = listed(given) or [*usual, *(mark for mark in rare if (grid == mark).sum() == 1)]
        marked = np.isin(grid, list(marks)) & ~solid
        if len(set(grid[marked])) > 1 or (marked.sum() > 1 and end == "start"):
            one, other = (f"{names[y]}, column {left + x + 1}" for y, x in np.argwhere(marked)[:2])
            raise unclear(f"the maze has a {end} at {one}, and another at {other}", end, _HOW)
        if marked.any():
            ends[end], understood = np.argwhere(marked), understood | marked
        elif given:
            raise unclear(f"no floor is marked {given!r}", end, _HOW)
    for y, x in np.argwhere(~understood).tolist():
        if not (legend.wall and re.fullmatch(r".|-?[\w.]+", grid[y, x])):
            cause = f"{names[y]}, column {left + x + 1}: {grid.item(y, x)!r} is not a known tile"
            raise unclear(f"{cause}, unless it is the start or goal", "wall", "every wall's symbol")
    columns = np.arange(grid.shape[1])  # the tile of each
    if lined:
        columns = _between_posts(grid, solid, names, left)
    elif np.array_equal(solid[:, ::2], solid[:, 1::2]):  # doubled, so that tiles look square
        columns //= 2
    solid = np.logical_or.reduceat(solid, np.unique(columns, return_index=True)[1], axis=1)
    places = {end: [(y, columns[x]) for y, x in tiles] for end, tiles in ends.items()}
    if lined:
        solid[::2, ::2] = with_posts(solid)[::2, ::2]
    return from_tiles(solid, places, _HOW)


def _rectangle(rows: Rows, walls: list[str], lined: bool) -> tuple[np.ndarray, list[str], int]:
    """The drawing without its margins, the names of its rows, and its first column."""
    spans = {at: np.flatnonzero(list(map(bool, row))) for at, row in rows.items() if any(row)}
    if not (names := list(spans)):
        raise InputError("the drawing is empty")
    widest = max(spans, key=lambda at: spans[at][-1])
    left, right = min(span[0] for span in spans.values()), spans[widest][-1] + 1
    # Editors drop the spaces of a way out on the right, which only an unmarked maze needs.
    trimmed = lined or {symbol for at in names for symbol in rows[at]} <= {"", *walls}
    for at in names:
        if len(rows[at]) < right and not (trimmed and at not in (names[0], names[-1])):
            raise InputError(f"{at} has {len(rows[at])} tiles, but {widest} has {right}")
    kept = [at for at, row in rows.items() if any(row) or len(row) >= right]
    grid = np.array([(rows[at] + [""] * right)[left:right] for at in kept])
    drawn = grid[[at in spans for at in kept]]
    if (drawn == "").any():  # blanks are floor here, so a blank row or column may be too
        inner = kept[kept.index(names[0]) : kept.index(names[-1])]
        solid, corners = np.isin(drawn, walls), np.ix_([0, -1], [0, -1])
        if lined or (solid[corners].all() and gaps_in_rim(solid) is not None):
            doubts = [at for at in inner if at not in spans]
        else:
            doubts = [at for at in (kept[0], kept[-1]) if at not in spans]
            doubts += ["a column"] * int(left or all(len(rows[at]) > right for at in names))
            drawn, names = grid, kept
        if doubts:
            raise InputError(f"{doubts[0]} is blank: delete it, or if it is floor, put a . in it")
    return drawn, names, left


def _between_posts(grid: np.ndarray, solid: np.ndarray, names: list[str], left: int) -> np.ndarray:
    """Each column's tile, where rows of posts and --- lie between rows of | and marks."""
    posts = np.isin(grid[::2], [*_LINES - _RAILS, *"O."]).nonzero()[1]
    cells, rest = np.divmod(np.arange(grid.shape[1]), pitch := max(np.gcd.reduce(posts), 1))
    if len(grid) % 2 == 0 or pitch == 1 or rest[-1]:
        raise InputError(f"{names[0]} and {names[-1]} must be evenly spaced posts, as in o---o---o")
    for y, x in np.argwhere(solid[1::2] & (rest > 0))[:1]:
        raise InputError(f"{names[2 * y + 1]}, column {left + x + 1}: a wall is not under a post")
    return 2 * cells + (rest > 0)


def _wall_list(text: str) -> dict[str, Any]:
    """The layouts of novelty search programs: a few lines of numbers, then a line a wall."""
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
        expected = f"{_SIZES.get(name, 1)} number{'s' * (name in _SIZES)} for the {name}"
        raise InputError(f"line {lines[end]}: expected {expected}, found {len(rows[end])}")
    (count,) = header.get("wall count", [len(walls)])
    if count != len(walls):
        raise InputError(f"the wall count is {count:g}, but {len(walls)} walls follow")
    (steps,), (heading,) = header.get("steps", [None]), header.get("heading", [None])
    if steps is not None and steps.is_integer():  # 0 or 1 on its own is a flag, and no budget
        steps = None if steps in (0, 1) and "flag" not in header else int(steps)
    return header | {"segments": walls, "heading": heading, "steps": steps, "listed": True}


def _fitting(rows: list[list[float]], layout: tuple[str, ...]) -> int:
    """How many of the first rows have the sizes of a layout and its walls."""
    sizes = (_SIZES.get(name, 1) for name in chain(layout, repeat("wall")))
    return next((at for at, row in enumerate(rows) if len(row) != next(sizes)), len(rows))


def _numbers(line: str) -> list[float] | None:
    try:
        return [float(word) for word in re.findall(r"""[^\s,;|()"']+""", line)]
    except ValueError:
        return None
