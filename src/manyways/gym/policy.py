"""Between a network's numbers and an environment's observations and actions."""

from typing import Any

import gymnasium
import numpy as np
from gymnasium import spaces

from manyways.base.errors import InputError
from manyways.neat.network import Network


class Policy:
    """A network as a function from an environment's observations to its actions.

    A discrete action is the largest output; a box action stretches [0, 1] over its bounds, or
    over [-1, 1] where it has none.
    """

    def __init__(self, network: Network, env: gymnasium.Env) -> None:
        self.network = network
        self._observations = env.observation_space
        self._actions = env.action_space
        if (network.inputs, network.outputs) != (needed := shape_of(env)):
            raise InputError(
                f"this environment needs {needed[0]} inputs and {needed[1]} outputs, not"
                f" {network.inputs} and {network.outputs}"
            )
        if isinstance(box := self._actions, spaces.Box):
            self._low = np.where(
                box.bounded_below, box.low, np.where(box.bounded_above, box.high - 2, -1)
            )
            self._span = np.where(box.bounded_above, box.high, self._low + 2) - self._low.astype(
                float
            )

    def inputs(self, observation: Any) -> Any:
        flat = isinstance(self._observations, spaces.Box)
        return np.ravel(observation) if flat else spaces.flatten(self._observations, observation)

    def __call__(self, observation: Any) -> Any:
        outputs, actions = self.network(self.inputs(observation)), self._actions
        if isinstance(actions, spaces.Discrete):
            return int(outputs.argmax() + actions.start)
        return (self._low + outputs.clip(0, 1).reshape(self._low.shape) * self._span).astype(
            actions.dtype
        )


def shape_of(env: gymnasium.Env) -> tuple[int, int]:
    if not isinstance(env.action_space, spaces.Discrete | spaces.Box):
        raise InputError(f"actions must be Discrete or Box, not {env.action_space}")
    if not env.observation_space.is_np_flattenable:
        raise InputError(f"observations must have a fixed size, not {env.observation_space}")
    return spaces.flatdim(env.observation_space), spaces.flatdim(env.action_space)
