"""The maze domain: a robot with rangefinders, mazes from genes or files, and their experiments."""

from manyways.maze.drawing import draw
from manyways.maze.evolution import MazeMutation, maze_distance, random_maze
from manyways.maze.file import load, save
from manyways.maze.maze import Maze
from manyways.maze.measures import diversity
from manyways.maze.robot import Robot
from manyways.maze.trials import Trial, explore, navigate, solve_all, solve_pairs

__all__ = [
    "Maze",
    "MazeMutation",
    "Robot",
    "Trial",
    "diversity",
    "draw",
    "explore",
    "load",
    "maze_distance",
    "navigate",
    "random_maze",
    "save",
    "solve_all",
    "solve_pairs",
]
