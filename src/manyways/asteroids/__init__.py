"""The Asteroids domain: the game, its senses and behaviors, levels, and their experiments."""

from manyways.asteroids.drawing import film
from manyways.asteroids.game import Game
from manyways.asteroids.games import Games, clears, play
from manyways.asteroids.level import Level, load_level
from manyways.asteroids.measures import action_distances
from manyways.asteroids.rules import Rules
from manyways.asteroids.tracks import track

__all__ = [
    "Game",
    "Games",
    "Level",
    "Rules",
    "action_distances",
    "clears",
    "film",
    "load_level",
    "play",
    "track",
]
