"""How the paper's mazes are born, mutate and differ."""

import math
from collections.abc import Callable, Sequence
from functools import partial

import numpy as np

from manyways.base.arrays import checked_int
from manyways.base.errors import InputError
from manyways.base.frozen import read_only
from manyways.base.settings import Settings, setting
from manyways.lanes.jit import inlined, lean_kernel
from manyways.lanes.random_streams import roulette
from manyways.maze.genomes.rooms import decode
from manyways.maze.maze import MAX_SEGMENTS, DividedMaze, GridMaze
from manyways.maze.simulator.courses import DIVIDED, FULL, GRID, Mazes
from manyways.neat.ragged_arrays import Parts, copy_into


def random_genes(count: int, rng: np.random.Generator, horizontal: float = 0.5) -> np.ndarray:
    genes = rng.random((count, 3))
    genes[:, 2] = genes[:, 2] < horizontal
    return genes


def check_random_genes(rng: np.random.Generator, walls: int) -> None:
    checked_int(walls, "walls", 0, MAX_SEGMENTS)
    check_generator(rng)


def check_generator(rng: np.random.Generator) -> None:
    if not isinstance(rng, np.random.Generator | np.random.RandomState):
        raise InputError(f"expected a generator, such as np.random.default_rng(0), not {rng!r:.60}")


def random_maze(
    rng: np.random.Generator, walls: int = 8, side: int = 10, steps: int = 600
) -> DividedMaze:
    """The paper's maze, with this many random wall genes, or as many as find a room."""
    check_random_genes(rng, walls)
    return DividedMaze(random_genes(walls, rng), side, steps)


class GeneMoves(Settings):
    move_wall: float = setting(0.05, "Roulette weight of moving walls.", 0, 1)
    move_passage: float = setting(0.05, "Roulette weight of moving passages.", 0, 1)
    move_chance: float = setting(
        0.05, "Chance of each gene to shift in a move; at least one does.", 0, 1
    )
    move_size: float = setting(0.1, "The largest shift of a gene's value.", 0, 1)


@inlined
def move_genes(values: np.ndarray, chance: float, size: float, draws: np.ndarray) -> int:
    """Shift some values in place, by `draws` from `drawn_ahead`. Returns how many it used."""
    used, picked = len(values), 0
    for index in range(len(values)):
        picked += draws[index] < chance
    only, used = (-1, used) if picked else (int(draws[used] * len(values)), used + 1)
    for index in range(len(values)):
        if draws[index] < chance or index == only:
            values[index] = min(max(values[index] + size * (2 * draws[used] - 1), 0), 1)
            used += 1
    return used


def drawn_ahead(rng: np.random.Generator, genes: int, use: Callable[[np.ndarray], int]) -> None:
    """Give `use` uniform numbers enough for so many genes. It returns how many `rng` must spend.

    To pass a generator to a kernel takes much longer.
    """
    before = rng.bit_generator.state
    used = use(rng.random(2 * genes + 2))
    rng.bit_generator.state = before
    rng.random(used)


class MazeMutation(GeneMoves):
    """The paper's mutation of a maze from genes."""

    add_wall: float = setting(0.7, "Roulette weight of adding a wall.", 0, 1)

    def check(self) -> None:
        if not self.move_wall + self.move_passage + self.add_wall:
            raise InputError("add_wall, move_wall and move_passage are all 0")

    def __call__(self, maze: DividedMaze, rng: np.random.Generator) -> DividedMaze:
        """A child of the maze."""
        if not isinstance(maze, DividedMaze):
            raise InputError(f"MazeMutation needs a maze from Maze.from_genes, not {maze!r:.60}")
        check_generator(rng)
        genes, starts = self._mutated(
            maze.genes.copy(),
            np.array([0, len(maze.genes)]),
            np.zeros(1, np.int64),
            np.array([DIVIDED + maze.full]),
            rng,
        )
        _, used, full = decode(genes[: starts[1]], maze.side)
        return maze._child(read_only(genes[:used]), full)

    def children(
        self, mazes: Sequence[DividedMaze], parents: np.ndarray, rng: np.random.Generator
    ) -> Sequence[DividedMaze]:
        """A child of the maze at each index: the same as one call after another, but faster."""
        mazes = Mazes.of(mazes)
        if not mazes.are_all(DIVIDED):
            return [self(mazes[parent], rng) for parent in parents]
        parents = np.arange(len(mazes)).take(parents)
        kinds = mazes.columns["kinds"].take(parents)
        genes, starts = mazes.columns["genes"]
        return mazes.with_genes(parents, *self._mutated(genes, starts, parents, kinds, rng))

    def _mutated(
        self,
        genes: np.ndarray,
        starts: np.ndarray,
        parents: np.ndarray,
        kinds: np.ndarray,
        rng: np.random.Generator,
    ) -> Parts:
        room = (starts.take(parents + 1) - starts.take(parents)).sum() + len(parents)
        children = np.empty((room, 3)), np.zeros(len(parents) + 1, np.int64)
        rates = self.move_wall, self.move_passage, self.add_wall, self.move_chance, self.move_size
        drawn_ahead(
            rng,
            room + len(parents),
            partial(_mutate_all, genes, starts, parents, kinds, rates, *children),
        )
        return children


@lean_kernel
def _mutate_all(
    genes: np.ndarray,
    starts: np.ndarray,
    parents: np.ndarray,
    kinds: np.ndarray,
    rates: tuple[float, ...],
    children: np.ndarray,
    child_starts: np.ndarray,
    draws: np.ndarray,
) -> int:
    (move_wall, move_passage, add_wall, chance, size), used = rates, 0
    for index, parent in enumerate(parents):
        child, count = children[child_starts[index] :], starts[parent + 1] - starts[parent]
        copy_into(child, genes[starts[parent] : starts[parent + 1]])
        odds = (
            move_wall * (count > 0),
            move_passage * (count > 0),
            add_wall * (kinds[index] != FULL),
        )
        choice, used = roulette(draws[used], odds), used + 1
        if choice == 2:
            child[count, 0], child[count, 1], child[count, 2] = (
                draws[used],
                draws[used + 1],
                draws[used + 2] < 0.5,
            )
            count, used = count + 1, used + 3
        elif choice >= 0:
            used += move_genes(child[:count, choice], chance, size, draws[used:])
        child_starts[index + 1] = child_starts[index] + count
    return used


def maze_distance(a: GridMaze, b: GridMaze) -> float:
    """How far apart two mazes' genes are.

    It is Euclidean over the Cantor pairings of the genes, a missing one being 0.
    """
    if not all(isinstance(each, GridMaze) and hasattr(each, "genes") for each in (a, b)):
        raise InputError(f"maze_distance needs two mazes with genes, not {a!r:.60} and {b!r:.60}")
    return _distance(a.genes, b.genes)


def _nearest(mazes: Sequence[GridMaze], others: Sequence[GridMaze]) -> np.ndarray:
    mazes, others, distances = (
        Mazes.of(mazes),
        Mazes.of(others),
        np.empty((len(mazes), len(others))),
    )
    if not (mazes.are_all(GRID) and others.are_all(GRID)):
        raise InputError("maze_distance needs mazes with genes")
    _all_distances(*mazes.columns["genes"], *others.columns["genes"], distances)
    return distances.argmin(axis=1)


maze_distance.nearest = _nearest  # type: ignore[attr-defined]


@lean_kernel
def _all_distances(
    a: np.ndarray, a_starts: np.ndarray, b: np.ndarray, b_starts: np.ndarray, table: np.ndarray
) -> None:
    for i in range(len(a_starts) - 1):
        for j in range(len(b_starts) - 1):
            table[i, j] = _distance(
                a[a_starts[i] : a_starts[i + 1]], b[b_starts[j] : b_starts[j + 1]]
            )


@lean_kernel
def _distance(a: np.ndarray, b: np.ndarray) -> float:
    total = 0.0
    for index in range(max(len(a), len(b))):
        total += (_pairing(a, index) - _pairing(b, index)) ** 2
    return math.sqrt(total)


@inlined
def _pairing(genes: np.ndarray, index: int) -> float:
    if index >= len(genes):
        return 0.0
    both = genes[index, 0] + genes[index, 1]
    return both * (both + 1) / 2 + genes[index, 1]
