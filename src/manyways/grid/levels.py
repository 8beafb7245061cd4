"""Levels of the grid: at random, by edits, and as text.

A level is a dict. `walls` is (rows, columns), true for wall, with a rim. `start` and `goal` are
each a row and a column of it, and `facing` is 0 to 3: right, down, left or up.
"""

import re
from pathlib import Path
from typing import Any

import numpy as np

import manyways as mw

Level = dict[str, Any]
SIDE, _WALLS, _EDITS, _MOST_SIDE = 13, 60, 5, 255
_AGENT = ">v<^"


def random_level(rng: np.random.Generator) -> Level:
    """JaxUED's: 60 draws of a wall, and then a free start and goal. It is drawn until solvable."""
    while True:
        walls = np.zeros(SIDE**2, bool)
        walls[rng.integers(SIDE**2, size=_WALLS)] = True
        start, goal = (
            divmod(cell, SIDE) for cell in rng.permutation(np.flatnonzero(~walls))[:2].tolist()
        )
        level = _level(walls.reshape(SIDE, SIDE), start, int(rng.integers(4)), goal)
        if _is_solvable(level):
            return level


def edit(level: Level, rng: np.random.Generator) -> Level:
    """A solvable child: a few cells change between wall and floor, or become the start or goal."""
    for _ in range(100):
        child = level | {"walls": level["walls"].copy()}
        cells = rng.integers(1, np.subtract(level["walls"].shape, 1), (_EDITS, 2)).tolist()
        for cell, chance in zip(cells, rng.random(_EDITS).tolist(), strict=True):
            if cell not in (child["start"], child["goal"]):
                child["walls"][*cell] = chance < 0.9 and not child["walls"][*cell]
                if chance >= 0.9:
                    child["start" if chance < 0.95 else "goal"] = cell
        if _is_solvable(child):
            return child
    return level


def perfect_maze(rng: np.random.Generator, side: int = SIDE) -> Level:
    """It has one way between any two cells, and leads from a corner to any cell. `side` is odd."""
    if side not in range(3, _MOST_SIDE + 1, 2):
        raise mw.InputError(f"side must be an odd number from 3 to {_MOST_SIDE}, not {side!r}")
    walls, trail = np.ones((side, side), bool), [(0, 0)]
    walls[0, 0] = False
    while trail:
        y, x = trail[-1]
        ways = [(y + dy, x + dx) for dy, dx in ((0, 2), (2, 0), (0, -2), (-2, 0))]
        if ways := [way for way in ways if min(way) >= 0 and max(way) < side and walls[way]]:
            trail.append(way := ways[rng.integers(len(ways))])
            walls[way] = walls[(y + way[0]) // 2, (x + way[1]) // 2] = False
        else:
            trail.pop()
    goal = divmod(int(rng.integers(1, (side // 2 + 1) ** 2)), side // 2 + 1)
    return _level(walls, (0, 0), int(rng.integers(4)), (2 * goal[0], 2 * goal[1]))


def from_text(text: str) -> Level:
    """From rows of `#` for wall, `.` for floor, `G` for the goal, and `>`, `v`, `<` or `^`."""
    lines = [(n, re.sub(r"[\s,;\"']", "", line)) for n, line in enumerate(text.splitlines(), 1)]
    rows = [(n, row.replace("g", "G").replace("V", "v")) for n, row in lines if row]
    if rows and re.search("[a-zA-Z]{3}", rows[0][1]):  # a title
        del rows[0]
    for number, row in rows:
        if unknown := re.search("[^#.G>v<^]", row):
            raise mw.InputError(f"line {number}: {unknown[0]!r} is none of # . G > v < ^")
        if len(row) != len(rows[0][1]):
            raise mw.InputError(
                f"line {number}: it has {len(row)} cells, and the first row {len(rows[0][1])}"
            )
    if not rows or max(len(rows), len(rows[0][1])) > _MOST_SIDE:
        raise mw.InputError(f"a level has from 1 to {_MOST_SIDE} rows and columns")
    cells = np.array([list(row) for _, row in rows])
    starts, goals = np.argwhere(np.isin(cells, list(_AGENT))), np.argwhere(cells == "G")
    if len(starts) != 1 or len(goals) != 1:
        raise mw.InputError(
            f"a level needs one of > v < ^ and one G, not {len(starts)} and {len(goals)}"
        )
    return _level(cells == "#", starts[0], _AGENT.index(cells[*starts[0]]), goals[0])


def to_text(level: Level) -> str:
    """The reverse of `from_text`."""
    cells = np.where(level["walls"], "#", ".")
    cells[*level["start"]], cells[*level["goal"]] = _AGENT[level["facing"]], "G"
    return "".join("".join(row) + "\n" for row in cells[1:-1, 1:-1])


def load(path: str | Path) -> Level:
    """From a file of such text, or one that a run wrote."""
    if Path(path).suffix.lower() == ".json":
        return mw.load_task(path, like=from_text(">G"))
    with mw.InputError.about(path):
        try:
            with open(path, encoding="utf-8-sig") as file:
                return from_text(file.read(2**20))
        except (OSError, UnicodeDecodeError) as error:
            raise mw.InputError(getattr(error, "strerror", "save it as UTF-8 text")) from None


def _level(walls: np.ndarray, start: Any, facing: int, goal: Any) -> Level:
    rimmed = np.ones(np.add(walls.shape, 2), bool)
    rimmed[1:-1, 1:-1] = walls
    start, goal = ([int(each) + 1 for each in cell] for cell in (start, goal))
    return {"walls": rimmed, "start": start, "facing": facing, "goal": goal}


def _is_solvable(level: Level) -> bool:
    """A flood of bits, one a cell, which is far quicker in Python than a search."""
    width = level["walls"].shape[1]
    floor = int.from_bytes(np.packbits(~level["walls"], bitorder="little").tobytes(), "little")
    reached, goal = (1 << y * width + x for y, x in (level["start"], level["goal"]))
    before = 0
    while reached != before and not reached & goal:
        spread = reached | reached << 1 | reached >> 1 | reached << width | reached >> width
        before, reached = reached, spread & floor
    return reached != before
