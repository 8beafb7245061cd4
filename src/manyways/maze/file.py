"""Maze files: our JSON, and the two text layouts of the novelty search literature."""

import re
from pathlib import Path
from typing import Any

import numpy as np
from pydantic import Field

from manyways.base.errors import InputError, about
from manyways.base.files import (
    AnyPath,
    TypedRecord,
    check_version,
    checked,
    parse_json,
    read_text,
    write_json,
)
from manyways.maze.growth import ExpandingMaze
from manyways.maze.maze import MAX_SEGMENTS, Maze
from manyways.maze.robot import Robot

FORMAT = 1
OUR_MAZE = Path(__file__).with_name("lure.txt")
# The lines before the walls: what each holds, and how many numbers.
_PLAIN = (("wall count", 1), ("start", 2), ("heading", 1), ("goal", 2))
_LEHMAN = (("flag", 1), ("steps", 1), *_PLAIN, ("point of interest", 2))


class _File(TypedRecord):
    format_version: int = FORMAT
    genes: list[tuple[float, float, bool]] | None = Field(None, fail_fast=True)
    side: int = 10
    waypoints: list[tuple[int, int, bool]] | None = Field(None, fail_fast=True)
    segments: list[tuple[float, float, float, float]] | None = Field(None, fail_fast=True)
    start: tuple[float, float] | None = None
    goal: tuple[float, float] | None = None
    heading: float = 0
    steps: int | None = None
    tiles: Any = None  # these are for other readers
    route: Any = None
    path: Any = None
    solved_by: Any = None
    metadata: Any = None


def save(maze: Maze, path: AnyPath, /, **more: Any) -> None:
    """Write a maze as JSON, with `solved_by`, `path` or `metadata` if given."""
    write_json(path, {"format_version": FORMAT, **maze.as_json(), **more})


def load(path: AnyPath, steps: int | None = None, robot: Robot | None = None) -> Maze:
    """Read a maze. `steps` replaces the file's own budget; `robot` must fit the start."""
    text = read_text(path)
    with about(path):
        maze = (
            _from_json(parse_json(text), steps)
            if text.lstrip().startswith("{")
            else _from_text(text, steps)
        )
        maze.check(robot or Robot())
    return maze


def _from_json(content: dict[str, Any], steps: int | None) -> Maze:
    file = checked(_File, content)
    check_version(file.format_version, FORMAT)
    steps = file.steps if steps is None else steps
    budget = {} if steps is None else {"steps": steps}
    if file.genes is None:
        if file.segments is None or file.start is None or file.goal is None:
            raise InputError("a maze needs genes, or else segments, start and goal")
        return Maze(file.segments, file.start, file.goal, file.heading, **budget)
    maze: Maze
    if file.waypoints is None:
        maze = Maze.from_genes(file.genes, file.side, **budget)
    else:
        maze = ExpandingMaze(file.genes, file.side, file.waypoints, steps)
    walls_agree = file.segments is None or sorted(file.segments) == sorted(
        map(tuple, maze.segments.tolist())
    )
    if not walls_agree or (file.start or maze.start, file.goal or maze.goal, file.heading) != (
        maze.start,
        maze.goal,
        0,
    ):
        raise InputError(
            "its segments, start, goal or heading are not those of its genes; delete one or the"
            " other"
        )
    return maze


def _from_text(text: str, steps: int | None) -> Maze:
    rows = _number_rows(text)
    if len(rows) <= len(_PLAIN):
        raise InputError(
            "this is not a maze: it needs lines for the wall count, start, heading, goal and each"
            " wall"
        )
    layout = _LEHMAN if [len(numbers) for _, numbers in rows[:3]] == [1, 1, 1] else _PLAIN
    expected = [*layout, *[("wall", 4)] * (len(rows) - len(layout))]
    for (line, numbers), (name, count) in zip(rows, expected, strict=False):
        if len(numbers) != count:
            raise InputError(
                f"line {line}: expected {count} number{'s' * (count > 1)} for the {name}, found"
                f" {len(numbers)}"
            )
    header = {name: numbers for (name, _), (_, numbers) in zip(layout, rows, strict=False)}
    walls = [numbers for _, numbers in rows[len(layout) :]]
    if header["wall count"] != [len(walls)]:
        raise InputError(
            f"the wall count is {header['wall count'][0]:g}, but {len(walls)} walls follow"
        )
    own: Any = header.get("steps", [400.0])[0]
    budget = steps if steps is not None else int(own) if own.is_integer() else own
    return Maze(
        np.array(walls),
        header.get("start", ()),
        header.get("goal", ()),
        header["heading"][0],
        budget,
    )


def _number_rows(text: str) -> list[tuple[int, list[float]]]:
    """The numbers of each line that has any, without comments or a title."""
    rows: list[tuple[int, list[float]]] = []
    for line, content in enumerate(text.splitlines(), 1):
        words = re.findall(r"""[^\s,;|()"']+""", re.split("#|//", content)[0])
        try:
            if words:
                rows.append((line, [float(word) for word in words]))
        except ValueError:
            if rows:
                raise InputError(
                    f"line {line}: expected numbers, found {content.strip()!r:.60}"
                ) from None
        if len(rows) > MAX_SEGMENTS + len(_LEHMAN):
            raise InputError(f"the maze is over the limit of {MAX_SEGMENTS:,} walls")
    return rows
