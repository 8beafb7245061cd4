"""The Asteroids domain: the game, its senses and behaviors, levels, and their experiments."""

from manyways.asteroids.domain_parts import criterion, presentation
from manyways.asteroids.drawing import draw_level, film
from manyways.asteroids.evolution import LevelMutation, random_level
from manyways.asteroids.game import Game
from manyways.asteroids.games import Games, clears, play, styles
from manyways.asteroids.level import Level, load_level
from manyways.asteroids.measures import action_distances, states_met
from manyways.asteroids.rules import Rules
from manyways.asteroids.tracks import track

__all__ = [
    "Game",
    "Games",
    "Level",
    "LevelMutation",
    "Rules",
    "action_distances",
    "clears",
    "criterion",
    "draw_level",
    "film",
    "load_level",
    "play",
    "presentation",
    "random_level",
    "states_met",
    "styles",
    "track",
]
