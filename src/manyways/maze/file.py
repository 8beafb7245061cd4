"""Maze files: our JSON, or text as novelty search programs write it."""

import re
from pathlib import Path
from typing import Any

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
from manyways.maze.maze import Maze
from manyways.maze.robot import Robot
from manyways.maze.text import COMMENT, parse_text
from manyways.maze.trials import checked_mazes
from manyways.worlds.groups import Given, as_settings
from manyways.worlds.problem import checked_notes

FORMAT = 1
OUR_MAZE = Path(__file__).with_name("lure.txt")


class _File(TypedRecord):
    format_version: int = FORMAT
    genes: list[tuple[float, float, bool]] | None = Field(None, fail_fast=True)
    side: int = 10
    waypoints: list[tuple[int, int, bool]] | None = Field(None, fail_fast=True)
    segments: list[tuple[float, float, float, float]] | None = Field(None, fail_fast=True)
    start: tuple[float, float] | None = None
    goal: tuple[float, float] | None = None
    heading: float | None = None
    steps: int | None = None
    tiles: Any = None  # these are for other readers
    route: Any = None
    path: Any = None
    solved_by: Any = None
    metadata: Any = None


def save(maze: Maze, path: AnyPath, /, **more: Any) -> None:
    """Write a maze as JSON, with `solved_by`, `path` or `metadata` if given."""
    checked_mazes([maze])
    notes = checked_notes(more, ("solved_by", "path", "metadata"))
    write_json(path, {"format_version": FORMAT, **maze.as_json(), **notes})


def load(
    path: AnyPath,
    steps: int | None = None,
    robot: Given[Robot] = None,
    *,
    default_steps: int | None = None,
) -> Maze:
    """Read a maze from JSON or text. `robot` must fit its start.

    `steps` replaces the file's own budget, and `default_steps` serves where it has none.
    """
    text, robot = read_text(path), as_settings(robot, Robot)
    with about(path):
        content = _json_content(text) if _is_json(text) else parse_text(text)
        budgets = (each for each in (steps, content["steps"], default_steps) if each is not None)
        maze = _built(content, next(budgets, None))
        maze.check(robot)
    return maze


def _is_json(text: str) -> bool:
    return bool(re.search(r"""\A\s*\{|\{\s*["']""", COMMENT.sub("", text)))


def _json_content(text: str) -> dict[str, Any]:
    file = checked(_File, parse_json(text))
    check_version(file.format_version, FORMAT)
    return dict(file)


def _built(content: dict[str, Any], steps: int | None) -> Maze:
    budget: dict[str, Any] = {} if steps is None else {"steps": steps}
    drawn = {
        name: content[name]
        for name in ("segments", "start", "goal", "heading")
        if content[name] is not None
    }
    if content.get("genes") is None:
        if not drawn.keys() >= {"segments", "start", "goal"}:
            raise InputError("a maze needs genes, or else segments, start and goal")
        return Maze(**drawn, **budget)
    maze: Maze
    if content["waypoints"] is None:
        maze = Maze.from_genes(content["genes"], content["side"], **budget)
    else:
        maze = ExpandingMaze(content["genes"], content["side"], content["waypoints"], **budget)
    if drawn and maze.changed(**drawn).key != maze.key:
        raise InputError(
            "its segments, start, goal or heading are not those of its genes; delete one or the"
            " other"
        )
    return maze
