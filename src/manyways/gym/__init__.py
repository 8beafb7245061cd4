"""Gymnasium, both ways. Importing this registers manyways/Maze-v0, Asteroids-v0 and World-v0."""

from manyways.base.errors import extra

with extra("gym", "gymnasium"):
    import gymnasium

from manyways.gym.environment import Environment
from manyways.gym.episodes import Trajectory, episode
from manyways.gym.policy import Policy
from manyways.gym.presets.evolve import domain

gymnasium.register("manyways/Maze-v0", "manyways.gym.builtin_envs:MazeEnv")
gymnasium.register("manyways/Asteroids-v0", "manyways.gym.builtin_envs:AsteroidsEnv")
gymnasium.register("manyways/World-v0", "manyways.gym.builtin_envs:WorldEnv")

__all__ = ["Environment", "Policy", "Trajectory", "domain", "episode"]
