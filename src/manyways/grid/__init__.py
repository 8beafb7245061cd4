"""The grid maze of unsupervised environment design, as in JaxUED. It uses only public names."""

from manyways.grid.levels import edit, from_text, load, perfect_maze, random_level, to_text
from manyways.grid.player import Player, WallFollower
from manyways.grid.world import world

__all__ = [
    "Player",
    "WallFollower",
    "edit",
    "from_text",
    "load",
    "perfect_maze",
    "random_level",
    "to_text",
    "world",
]
