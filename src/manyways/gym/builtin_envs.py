"""Our two domains and any World as Gymnasium environments. An action is a network's outputs."""

import math
from typing import Any

import gymnasium
import numpy as np
from gymnasium.spaces import Box, MultiBinary

from manyways.asteroids.drawing import still
from manyways.asteroids.game import Game
from manyways.asteroids.level import MAX_SEED, Level, load_level
from manyways.asteroids.rules import OUTPUTS as PILOT_OUTPUTS
from manyways.asteroids.rules import Rules
from manyways.base.errors import InputError
from manyways.base.files import AnyPath
from manyways.domain.world import World
from manyways.drawing.scene import Scene
from manyways.drawing.shapes import BLUE, PAPER, Shape
from manyways.gym.episodes import checked_seed
from manyways.gym.policy import Outputs
from manyways.maze.drawing import draw
from manyways.maze.formats.files import OUR_MAZE, load
from manyways.maze.maze import Maze
from manyways.maze.simulator.robot import OUTPUTS, Robot
from manyways.maze.simulator.walk import Walk

Start = tuple[np.ndarray, dict[str, Any]]
Step = tuple[np.ndarray, float, bool, bool, dict[str, Any]]


class _Drawn(gymnasium.Env):
    metadata = {"render_modes": ["rgb_array"], "render_fps": 60}  # noqa: RUF012

    def __init__(self, render_mode: str | None, outputs: int, domain: str | None = None) -> None:
        """What a world does with its outputs is its own affair, so they have no bounds."""
        if render_mode not in (None, "rgb_array"):
            raise InputError(f"render_mode must be 'rgb_array' or None, not {render_mode!r}")
        actions = Outputs(0, 1, (outputs,)) if domain else Outputs(-np.inf, np.inf, (outputs,))
        self.render_mode, self.action_space, actions.domain = render_mode, actions, domain

    def reset(self, *, seed: int | None = None, options: Any = None) -> Start:
        seed = None if seed is None else checked_seed(seed)
        super().reset(seed=seed)
        return self._begin(seed)

    def render(self) -> Any:
        from manyways.drawing.render import scene_pixels

        return scene_pixels(self._scene()) if self.render_mode else None

    def _begin(self, seed: int | None) -> Start:
        raise NotImplementedError

    def _scene(self) -> Scene:
        raise NotImplementedError


class MazeEnv(_Drawn):
    """The reward is the share of the first distance to the goal gained, plus 1 on arrival.

    Another `maze` or `robot` may be assigned; it takes effect at the next `reset`.
    """

    def __init__(
        self, maze: Maze | AnyPath = OUR_MAZE, render_mode: str | None = None, **robot: Any
    ) -> None:
        super().__init__(render_mode, len(OUTPUTS), "maze")
        self.robot = Robot(**robot)
        self.observation_space = Box(0, 1, (len(self.robot.inputs),))
        self.maze = maze if isinstance(maze, Maze) else load(maze, robot=self.robot)

    def _begin(self, seed: int | None) -> Start:
        walk = Walk(self.maze, self.robot)
        if walk.inputs.shape != self.observation_space.shape:
            raise InputError("this robot has another number of inputs; make a new environment")
        self.walk = walk
        return self.walk.inputs, {"pose": self.walk.pose}

    def step(self, action: Any) -> Step:
        walk, goal = self.walk, self.walk.maze.goal
        before = math.dist(walk.pose[:2], goal)
        walk.step(action)
        progress = (before - math.dist(walk.pose[:2], goal)) / (
            math.dist(walk.maze.start, goal) or 1
        )
        out_of_time = walk.steps >= walk.maze.steps and not walk.solved
        return walk.inputs, progress + walk.solved, walk.solved, out_of_time, {"pose": walk.pose}

    def _scene(self) -> Scene:
        scene, (x, y, heading), radius = (
            draw(self.walk.maze),
            self.walk.pose,
            self.walk.robot.radius,
        )
        nose = (
            x + radius * math.cos(math.radians(heading)),
            y + radius * math.sin(math.radians(heading)),
        )
        scene.shapes = [
            *scene.shapes,
            Shape("discs", [x, y, radius], BLUE),
            Shape("lines", [x, y, *nose], PAPER, radius / 4),
        ]
        return scene


class AsteroidsEnv(_Drawn):
    """The reward is the points scored. `reset(seed=n)` starts the game that `play` has for n.

    Another `level` or `rules` may be assigned; it takes effect at the next `reset`.
    """

    def __init__(
        self, level: Level | AnyPath | None = None, render_mode: str | None = None, **rules: Any
    ) -> None:
        super().__init__(render_mode, len(PILOT_OUTPUTS), "asteroids")
        self.rules = Rules(**rules)
        self.observation_space = _pilot_senses(self.rules)
        self.level = level if level is None or isinstance(level, Level) else load_level(level)

    def _begin(self, seed: int | None) -> Start:
        start: int | Level | None = self.level
        if start is None:
            start = int(self.np_random.integers(MAX_SEED)) if seed is None else seed
        game = Game(start, self.rules)
        if _pilot_senses(game.rules) != self.observation_space:
            raise InputError("these rules have another dartboard or radar; make a new environment")
        self.game = game
        return game.inputs.astype(self.observation_space.dtype), {"lives": self.game.lives}

    def step(self, action: Any) -> Step:
        game, before = self.game, self.game.score
        game.step(action)
        inputs, points = game.inputs.astype(self.observation_space.dtype), game.score - before
        # The pilot cannot see the timer, so running out of it truncates the game.
        ended = game.over and (game.cleared or game.lives <= 0)
        return inputs, float(points), ended, game.over and not ended, {"lives": game.lives}

    def _scene(self) -> Scene:
        return still(self.game)


def _pilot_senses(rules: Rules) -> gymnasium.Space:
    return _unbounded(len(rules.inputs)) if rules.radar else MultiBinary(rules.cells)


def _unbounded(size: int) -> Box:
    largest = np.finfo(np.float32).max
    return Box(-largest, largest, (size,))


class WorldEnv(_Drawn):
    """The reward is the change in the score. `reset(seed=n)` starts the world's episode of n."""

    def __init__(
        self, world: World, task: Any = None, render_mode: str | None = None, **settings: Any
    ) -> None:
        if not isinstance(world, World):
            raise InputError(f"world must be a manyways.World, not {world!r:.60}")
        self.world, self.task = world.compiled(settings or None), task
        super().__init__(render_mode, world.output_count)
        if not world.draw:
            if render_mode:
                raise InputError("this World has no way to render; give it draw=")
            self.metadata = {**self.metadata, "render_modes": []}
        self.observation_space = _unbounded(len(self.world.start(0, task).inputs))

    def _begin(self, seed: int | None) -> Start:
        seed = int(self.np_random.integers(2**63)) if seed is None else seed
        self.episode, self._score = self.world.start(seed, self.task), 0.0
        self._states = [self.episode.state]
        return self.episode.inputs, {}

    def step(self, action: Any) -> Step:
        episode, before = self.episode, self._score
        if episode.steps or not episode.over:  # an observation may break it from the start
            episode.step(action)
        if self.render_mode:
            self._states.append(episode.state)
        result = episode.result
        if result.score is not None and (math.isfinite(result.score) or episode.over):
            self._score = float(result.score)
        out_of_time = episode.steps >= self.world.steps and not episode.done
        ended = episode.over and not out_of_time
        return episode.inputs, self._score - before, ended, out_of_time, {}

    def _scene(self) -> Scene:
        return self.world.scene(self._states, self.task).still()
