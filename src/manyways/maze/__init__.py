"""The maze domain: a robot with rangefinders, mazes from genes or files, and their experiments."""

from manyways.maze.drawing import draw
from manyways.maze.evolution import MazeMutation, maze_distance, random_maze
from manyways.maze.file import load, save
from manyways.maze.growth import ExpandingMaze, ExpandingMutation, random_expanding_maze
from manyways.maze.maze import Maze
from manyways.maze.measures import diversity
from manyways.maze.robot import Robot
from manyways.maze.shifting import shifted
from manyways.maze.tree import WindingMaze, WindingMutation, random_winding_maze
from manyways.maze.trials import Trial, explore, navigate, solve_all, solve_pairs
from manyways.maze.walk import Walk, senses

__all__ = [
    "ExpandingMaze",
    "ExpandingMutation",
    "Maze",
    "MazeMutation",
    "Robot",
    "Trial",
    "Walk",
    "WindingMaze",
    "WindingMutation",
    "diversity",
    "draw",
    "explore",
    "load",
    "maze_distance",
    "navigate",
    "random_expanding_maze",
    "random_maze",
    "random_winding_maze",
    "save",
    "senses",
    "shifted",
    "solve_all",
    "solve_pairs",
]
