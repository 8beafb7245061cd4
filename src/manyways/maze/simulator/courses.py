"""Many mazes side by side, as the kernels read them."""

from collections.abc import Iterable, Sequence
from itertools import pairwise
from typing import Any

import numpy as np

from manyways.base.arrays import in_order, objects, starts_of
from manyways.base.errors import InputError
from manyways.base.frozen import read_only
from manyways.lanes.jit import kernel, lean_kernel
from manyways.lanes.random_streams import scramble
from manyways.maze.genomes.rooms import decode
from manyways.maze.maze import DividedMaze, GridMaze, Maze
from manyways.maze.simulator.drive import Courses
from manyways.maze.simulator.grid_walls import WORDS, wall_table
from manyways.neat.ragged_arrays import Parts, copy_into, hash_parts
from manyways.worlds.resident import Resident

PLAIN, GRID, DIVIDED, FULL = range(4)  # kinds of maze; each is a case of those before it
_NO_GENES = np.zeros((0, 3))


class Mazes(Resident):
    """The mazes of a coevolution: the columns of `Courses`, and `genes`, `kinds` and `keys`."""

    @classmethod
    def of(cls, mazes: Sequence[Maze]) -> "Mazes":
        if isinstance(mazes, Mazes):
            return mazes
        mazes = checked_mazes(mazes)
        genes = [getattr(maze, "genes", _NO_GENES) for maze in mazes]
        genomes = np.concatenate(genes), starts_of(genes)
        courses = _laid_out(mazes, [maze.table for maze in mazes])
        return cls._of(mazes, courses, genomes, np.array(list(map(_kind, mazes))))

    @classmethod
    def _of(cls, mazes: list[Maze], courses: Courses, genes: Parts, kinds: np.ndarray) -> "Mazes":
        tables, starts, poses, sides, budgets = courses
        keys = hash_parts((read_only(tables.ravel()), read_only(starts * WORDS)))
        _mix_in(keys, poses.view(np.int32), sides, budgets)
        columns: dict[str, Any] = {
            "poses": poses,
            "sides": sides,
            "budgets": budgets,
            "kinds": kinds,
            "keys": keys,
        }
        return cls._of_sound(objects(mazes), columns | {"tables": (tables, starts), "genes": genes})

    def with_genes(self, parents: np.ndarray, genes: np.ndarray, starts: np.ndarray) -> "Mazes":
        """A child of the divided maze at each index, from new genes that need no check."""
        poses, sides, budgets = (
            self.columns[name].take(parents, 0) for name in Courses._fields[2:]
        )
        tables, table_starts, kinds = _decode_all(genes, starts, sides)
        own, ends = read_only(genes[: starts.item(-1)]), starts.tolist()
        mazes: list[Maze] = [
            self[parent]._child(own[ends[at] : ends[at + 1]], full=kind == FULL)
            for at, (parent, kind) in enumerate(zip(parents.tolist(), kinds.tolist(), strict=True))
        ]
        courses = Courses(tables, table_starts, poses, sides, budgets)
        return self._of(mazes, courses, (genes[: len(own)].copy(), starts), kinds)

    def are_all(self, kind: int) -> bool:
        kinds = self.columns["kinds"]
        return not len(kinds) or kinds.item(kinds.argmin()) >= kind


def _kind(maze: Maze) -> int:
    return DIVIDED + maze.full if isinstance(maze, DividedMaze) else int(isinstance(maze, GridMaze))


def checked_mazes(mazes: Iterable[Maze]) -> list[Maze]:
    if not isinstance(mazes, Iterable) or isinstance(mazes, str):
        raise InputError(f"expected a list of mazes, not {mazes!r:.100}")
    mazes = list(in_order(mazes, "mazes"))
    if not all(issubclass(kind, Maze) for kind in set(map(type, mazes))):
        wrong = next(each for each in mazes if not isinstance(each, Maze))
        raise InputError(f"expected mazes, such as maze.load(path) gives, not {wrong!r:.100}")
    return mazes


def courses_of(mazes: Sequence[Maze]) -> Courses:
    if isinstance(mazes, Mazes):
        own = mazes.columns
        return Courses(*own["tables"], own["poses"], own["sides"], own["budgets"])  # type: ignore[call-arg]
    tables = [maze.table for maze in mazes]  # shifted copies have the very same
    return _laid_out(mazes, [b"" if a is b else a for a, b in pairwise([*tables, None])])


def _laid_out(mazes: Sequence[Maze], tables: list[Any]) -> Courses:
    words = np.frombuffer(bytearray().join(tables), np.int32).reshape(-1, WORDS)
    poses = np.frombuffer(bytearray().join(maze.pose for maze in mazes), np.float32)
    return Courses(
        words,
        starts_of(tables) // words.strides[0],
        poses.reshape(len(mazes), -1),
        np.array([maze.side or len(maze.table) // words.strides[0] for maze in mazes]),
        np.array([maze.steps for maze in mazes]),
    )


@kernel
def _decode_all(genes: np.ndarray, starts: np.ndarray, sides: np.ndarray) -> tuple[np.ndarray, ...]:
    """Their tables, the tables' starts, and their kinds. Genes that find no room are cut out."""
    table_starts, kinds = np.zeros(len(starts), np.int64), np.empty(len(sides), np.int64)
    for maze, side in enumerate(sides):
        table_starts[maze + 1] = table_starts[maze] + side * side
    tables, first = np.empty((table_starts[len(sides)], WORDS), np.int32), 0
    for maze, side in enumerate(sides):
        walls, used, full = decode(genes[first : starts[maze + 1]], side)
        copy_into(tables[table_starts[maze] :], wall_table(walls))
        for gene in range(used):
            for part in range(3):
                genes[starts[maze] + gene, part] = genes[first + gene, part]
        first, starts[maze + 1], kinds[maze] = starts[maze + 1], starts[maze] + used, DIVIDED + full
    return tables, table_starts, kinds


@lean_kernel
def _mix_in(keys: np.ndarray, poses: np.ndarray, sides: np.ndarray, budgets: np.ndarray) -> None:
    for maze in range(len(keys)):
        for word in poses[maze]:
            keys[maze] = scramble(keys[maze] + word)
        keys[maze] = scramble(keys[maze] + (budgets[maze] << 32) + sides[maze])
