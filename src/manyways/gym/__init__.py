"""Gymnasium, both ways. Importing this registers manyways/Maze-v0, Asteroids-v0 and World-v0."""

from manyways.base.errors import extra

with extra("gym", "gymnasium"):
    import gymnasium

from manyways.gym.evolve import GymSearch, domain
from manyways.gym.playing import Trajectory, episode
from manyways.gym.policy import Policy
from manyways.gym.settings import GymSettings

gymnasium.register("manyways/Maze-v0", "manyways.gym.envs:MazeEnv")
gymnasium.register("manyways/Asteroids-v0", "manyways.gym.envs:AsteroidsEnv")
gymnasium.register("manyways/World-v0", "manyways.gym.envs:WorldEnv")

__all__ = ["GymSearch", "GymSettings", "Policy", "Trajectory", "domain", "episode"]
