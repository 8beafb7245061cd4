"""The maze domain: a robot with rangefinders, mazes from genes or files, and their experiments."""

from manyways.maze.domain_parts import Simulator
from manyways.maze.drawing import draw, draw_construction
from manyways.maze.formats.files import deceptive_maze, load, save
from manyways.maze.formats.legend import Legend
from manyways.maze.genomes.divided import MazeMutation, maze_distance, random_maze
from manyways.maze.genomes.expanding import (
    ExpandingMaze,
    ExpandingMutation,
    random_expanding_maze,
    route_diversity,
    waypoint_distance,
)
from manyways.maze.genomes.winding import WindingMaze, WindingMutation, random_winding_maze
from manyways.maze.maze import DividedMaze, Maze
from manyways.maze.simulator.robot import Robot
from manyways.maze.simulator.robustness import Robustness, shifted
from manyways.maze.simulator.trials import Trial, explore, navigate, solve_all, solve_pairs
from manyways.maze.simulator.walk import Walk, senses
from manyways.maze.trajectories import diversity

__all__ = [
    "DividedMaze",
    "ExpandingMaze",
    "ExpandingMutation",
    "Legend",
    "Maze",
    "MazeMutation",
    "Robot",
    "Robustness",
    "Simulator",
    "Trial",
    "Walk",
    "WindingMaze",
    "WindingMutation",
    "deceptive_maze",
    "diversity",
    "draw",
    "draw_construction",
    "explore",
    "load",
    "maze_distance",
    "navigate",
    "random_expanding_maze",
    "random_maze",
    "random_winding_maze",
    "route_diversity",
    "save",
    "senses",
    "shifted",
    "solve_all",
    "solve_pairs",
    "waypoint_distance",
]
