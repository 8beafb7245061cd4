"""Players of the grid: a network in JaxUED's own environment, and a script to compare it with."""

from collections.abc import Sequence
from typing import Any

import numpy as np

import manyways as mw
from manyways.grid.world import ACTIONS, INPUTS, NOISE, VIEW, senses

_WALL, _GOAL = 2, 8  # in JaxUED's images
_SEEN = [(ahead, right) for ahead in range(5) for right in range(-2, 3)]


class Player:
    """One episode of a network. Call it with JaxUED's `image` and direction to get an action."""

    def __init__(self, network: mw.Network, seed: int = 0) -> None:
        self._network, self._rng, self._action = network.copy(), np.random.default_rng(seed), -1

    def __call__(self, image: Any, direction: Any = None) -> int:
        """0 turns left, 1 turns right and 2 goes forward. The direction is not used."""
        if (cells := np.asarray(image)).shape != (5, 5, 3):
            raise mw.InputError(f"image must have the shape (5, 5, 3), not {cells.shape}")
        view = {(ahead, right): cells[2 + right, 4 - ahead, 0] for ahead, right in _SEEN}
        goal = next((cell for cell, kind in view.items() if kind == _GOAL), (-1, 0))
        inputs = senses([view[cell] == _WALL for cell in VIEW], goal, self._action)
        outputs = self._network([float(each) for each in inputs.values()])
        self._action = int(np.argmax(outputs + self._rng.uniform(-NOISE, NOISE, 3)))
        return self._action


class WallFollower:
    """A baseline: it keeps a wall on its left, and heads for a goal with a clear way to it."""

    def __init__(self) -> None:
        self.reset()

    def reset(self) -> None:
        """Begin an episode, with no wall at hand."""
        self._at_wall = False

    def __call__(self, inputs: Sequence[float]) -> list[float]:
        """From a network's inputs to its outputs."""
        given = dict(zip(INPUTS, inputs, strict=True))
        wall = dict(zip(VIEW, inputs, strict=False))
        ahead, right = int(given["goal ahead"]), int(given["goal right"])
        way = [(step, 0) for step in range(1, ahead + 1)]
        way += [(ahead, step) for step in range(0, right, 1 if right > 0 else -1) if step]
        if given["goal seen"] and not any(wall.get(cell) for cell in way):
            action, self._at_wall = "forward" if ahead else "right" if right > 0 else "left", False
        elif self._at_wall and given["went forward"] and not wall[0, -1]:
            action = "left"
        else:
            action = "right" if wall[1, 0] else "forward"
            self._at_wall |= bool(wall[1, 0] or wall[0, -1])
        return [4 * NOISE * (action == each) for each in ACTIONS]
