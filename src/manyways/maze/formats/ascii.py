"""Mazes drawn in text: a character or a number a tile, or posts and rails as in micromouse."""

import re
from itertools import pairwise
from typing import Any

import numpy as np

from manyways.base.errors import InputError
from manyways.maze.cells import with_posts
from manyways.maze.formats.tilemap import (
    FLOOR,
    GOAL,
    MAX_TILES,
    START,
    WALL,
    check_size,
    from_tiles,
)
from manyways.maze.simulator.grid_walls import MAX_SIDE

_SYMBOLS = {FLOOR: " .0", WALL: "#1X█", START: "S2", GOAL: "G3E"}
_TILES = {symbol: tile for tile, symbols in _SYMBOLS.items() for symbol in symbols} | {"": FLOOR}
_MARKING = "mark the start with S or 2, and the goal with G or 3"
_POSTS = "O+."
_SEPARATOR = re.compile(r"[,;\t]")
_WORD = re.compile(r"[^\W\d_XSGEO][^\W\d_]|[^\W\d_][^\W\d_XSGEO]|^```|^//")
_DECIMAL = re.compile(r"\d([.,]0+|([.,]0+)?E\+0+)")  # a digit, as NumPy and spreadsheets write it
_MOST_CHARACTERS = 32 * MAX_TILES  # in a line

Rows = dict[str, Any]  # each row's symbols, by its place in the file


def parse_art(text: str) -> dict[str, Any]:
    """The arguments of a Maze. Blank lines, and words above and below the drawing, are skipped."""
    lines = text.upper().replace("\xa0", " ").splitlines()
    kept = [at for at, line in enumerate(lines) if line.strip(' \t,;"')]
    if len(kept) > 2 * MAX_TILES or max(map(len, lines), default=0) > _MOST_CHARACTERS:
        raise InputError(f"this is no maze, or one over the limit of {MAX_SIDE} cells a side")
    drawn = [at for at in kept if not _is_note(lines[at])]
    if len(drawn) < 2:
        raise InputError(
            "this is not a maze: draw one with #, S and G, or give lines for the start, the goal"
            " and each wall's x1 y1 x2 y2"
        )
    rows = {f"line {at + 1}": lines[at].rstrip() for at in kept if drawn[0] <= at <= drawn[-1]}
    indent = min(len(line) - len(line.lstrip()) for line in rows.values())
    if re.match(rf"\s*[{_POSTS}].*-", lines[drawn[0]]):
        return from_tiles(_rails(rows, indent), _MARKING)
    if found := _SEPARATOR.findall(lines[drawn[0]].strip()):
        separator = min(found, key="\t;,".index)  # beside the others, a comma is a decimal one
        fields = {place: line.split(separator) for place, line in rows.items()}
    elif all(map(_DECIMAL.fullmatch, lines[drawn[0]].split())):
        fields = {place: line.split() for place, line in rows.items()}
    else:
        return from_tiles(_characters(rows, indent), _MARKING)
    return from_tiles(_tiles(_trimmed(fields)), _MARKING)


def parse_rows(rows: Any) -> dict[str, Any]:
    """The same from JSON: a list of rows, each a list of numbers or a text."""
    if not (isinstance(rows, list) and rows and all(isinstance(r, list | str) and r for r in rows)):
        raise InputError(f"tiles must be a list of rows, not {rows!r:.60}")
    check_size(max(map(len, rows)), len(rows))
    symbols = {f"row {at + 1}": [_symbol(each) for each in row] for at, row in enumerate(rows)}
    return from_tiles(_tiles(symbols), _MARKING)


def _is_note(line: str) -> bool:
    """Words make a line a title or a note, unless it is clearly a row with a slip in it."""
    return bool(_WORD.search(line)) and not (
        sum(_symbol(field) in _TILES for field in _SEPARATOR.split(line) if field.strip()) > 2
        or line.count("#") > 3 * sum(map(str.isalpha, line))
    )


def _symbol(field: Any) -> str:
    text = str(field).upper().strip(' "')
    return text[0] if len(text) > 1 and _DECIMAL.fullmatch(text) else text


def _tiles(rows: Rows, indent: int = 0) -> np.ndarray:
    lengths = [len(row) for row in rows.values()]
    width = int(np.bincount(lengths).argmax())
    for place, row in rows.items():
        if unknown := set(row) - _TILES.keys():
            at = min(map(row.index, unknown))
            raise InputError(
                f"{place}, column {indent + at + 1}: {row[at]!r:.20} is not a tile; use # or 1 for"
                f" wall, and a space, a dot or 0 for floor, and {_MARKING}"
            )
        if len(row) != width:
            raise InputError(f"{place} has {len(row)} tiles, but others have {width}")
    return np.array([[_TILES[symbol] for symbol in row] for row in rows.values()], np.int8)


def _trimmed(rows: Rows) -> Rows:
    """A spreadsheet's fields, without quotes or the empty columns to either side."""
    fields = {place: [_symbol(each) for each in row] for place, row in rows.items()}
    used = {at for row in fields.values() for at, each in enumerate(row) if each}
    return {place: row[min(used) : max(used) + 1] for place, row in fields.items()}


def _characters(rows: Rows, indent: int) -> np.ndarray:
    # Editors drop the spaces of a way out on the right. But one character more or less is a slip.
    lengths = [len(line) for line in rows.values()]
    slipped = (abs(np.subtract(lengths, np.bincount(lengths).argmax())) == 1).any()
    if not slipped and not any("." in line or "0" in line for line in rows.values()):
        rows = {place: line.ljust(max(lengths)) for place, line in rows.items()}
    tiles = _tiles({place: line[indent:] for place, line in rows.items()}, indent)
    solid = tiles == WALL
    if all(not line[indent + 1 :: 2].strip() for line in rows.values()):  # spaced out
        return tiles[:, ::2]
    if np.array_equal(solid[:, ::2], solid[:, 1::2]):  # doubled, so that tiles look square
        return np.maximum(tiles[:, ::2], tiles[:, 1::2])
    return tiles


def _rails(rows: Rows, indent: int) -> np.ndarray:
    """Lines of posts and ---, between lines of | and marks. The first line places the posts."""
    top = next(iter(rows.values()))
    posts = [at for at, symbol in enumerate(top) if symbol in _POSTS]
    if len(rows) % 2 == 0 or len(posts) < 2:
        raise InputError(f"{list(rows)[-1]}: a maze begins and ends with a line such as o---o---o")
    tiles = np.zeros((len(rows), 2 * len(posts) - 1), np.int8)
    columns = {at: 2 * number for number, at in enumerate(posts)}
    for number, (left, right) in enumerate(pairwise(posts)):
        columns |= dict.fromkeys(range(left + 1, right), 2 * number + 1)
    for y, (place, line) in enumerate(rows.items()):
        for at, symbol in enumerate(line):
            x = columns.get(at, -1)
            fitting = ((_POSTS + "-|", "-SGE"), ("|SGE", ".SGE"))[y % 2][x % 2] if x >= 0 else ""
            if symbol in fitting:
                tiles[y, x] = max(tiles[y, x], WALL if symbol in "-|" else _TILES.get(symbol, 0))
            elif symbol != " " and at >= indent:
                raise InputError(
                    f"{place}, column {at + 1}: {symbol!r} is out of place; posts and | go under"
                    " the first line's posts, and ---, S and G between them"
                )
    tiles[::2, ::2] = with_posts(tiles == WALL)[::2, ::2]
    return tiles
