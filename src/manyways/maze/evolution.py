"""How the paper's mazes are born, mutate and differ."""

import math

import numpy as np

from manyways.base.arrays import checked_int, weighted_choice
from manyways.base.errors import InputError
from manyways.base.settings import Settings, setting
from manyways.lanes.jit import inlined, lean_kernel
from manyways.maze.maze import MAX_SEGMENTS, DividedMaze, GridMaze


def random_genes(count: int, rng: np.random.Generator, horizontal: float = 0.5) -> np.ndarray:
    genes = rng.random((count, 3))
    genes[:, 2] = genes[:, 2] < horizontal
    return genes


def check_random_genes(rng: np.random.Generator, walls: int) -> None:
    checked_int(walls, "walls", 0, MAX_SEGMENTS)
    if not isinstance(rng, np.random.Generator | np.random.RandomState):
        raise InputError(f"expected a generator, such as np.random.default_rng(0), not {rng!r:.60}")


def random_maze(
    rng: np.random.Generator, walls: int = 8, side: int = 10, steps: int = 600
) -> DividedMaze:
    """One with this many wall genes, or as many as find a room, drawn from a NumPy generator."""
    check_random_genes(rng, walls)
    return DividedMaze(random_genes(walls, rng), side, steps)


class GeneMoves(Settings):
    move_wall: float = setting(0.05, "Roulette weight of moving walls.", 0, 1)
    move_passage: float = setting(0.05, "Roulette weight of moving passages.", 0, 1)
    move_chance: float = setting(
        0.05, "Chance of each gene to shift in a move; at least one does.", 0, 1
    )
    move_size: float = setting(0.1, "The largest shift of a gene's value.", 0, 1)

    def moved(self, genes: np.ndarray, column: int, rng: np.random.Generator) -> np.ndarray:
        genes = genes.copy()
        picked = (rng.random(len(genes)) < self.move_chance).nonzero()[0].tolist()
        for index in picked or [int(rng.random() * len(genes))]:
            genes[index, column] = min(
                max(genes[index, column] + self.move_size * (2 * rng.random() - 1), 0), 1
            )
        return genes


class MazeMutation(GeneMoves):
    """Call it with a maze from genes and a NumPy generator to get a child."""

    add_wall: float = setting(0.7, "Roulette weight of adding a wall.", 0, 1)

    def check(self) -> None:
        if not self.move_wall + self.move_passage + self.add_wall:
            raise InputError("add_wall, move_wall and move_passage are all 0")

    def __call__(self, maze: DividedMaze, rng: np.random.Generator) -> DividedMaze:
        if not isinstance(maze, DividedMaze):
            raise InputError(f"MazeMutation needs a maze from Maze.from_genes, not {maze!r:.60}")
        genes, movable = maze.genes, len(maze.genes) > 0
        choice = weighted_choice(
            [
                self.move_wall * movable,
                self.move_passage * movable,
                self.add_wall * (not maze.full),
            ],
            rng,
        )
        if choice < 0:
            return maze
        if choice == 2:
            return maze._child(np.concatenate([genes, random_genes(1, rng)]))
        return maze._child(self.moved(genes, choice, rng))


def maze_distance(a: GridMaze, b: GridMaze) -> float:
    """Euclidean over the Cantor pairings of the genes, a missing one being 0."""
    if not (isinstance(a, GridMaze) and isinstance(b, GridMaze)):
        raise InputError(f"maze_distance needs two mazes with genes, not {a!r:.60} and {b!r:.60}")
    return _distance(a.genes, b.genes)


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
