"""Between a network's numbers and an environment's observations and actions."""

from collections.abc import Callable
from typing import Any

import gymnasium
import numpy as np
from gymnasium import spaces

from manyways.base.errors import InputError
from manyways.lanes.jit import inlined, kernel
from manyways.neat.activations import IDENTITY, SIGNED
from manyways.neat.network import Network

_ACTIONS = spaces.Discrete, spaces.MultiDiscrete, spaces.MultiBinary, spaces.Box


class Policy:
    """A network as a function from an environment's observations to its actions.

    A discrete action is the largest output, and each part of a MultiDiscrete one the largest of its
    own outputs. For a box, each output's range (0 to 1, or -1 to 1 if its activation is signed,
    like tanh) spans the bounds, and whole numbers get equal shares of it. A missing bound is taken
    to lie 2 from the other, and with neither they are -1 and 1. MultiBinary is a box of 0 and 1.
    """

    def __init__(self, network: Network, env: gymnasium.Env) -> None:
        self.network = network
        self._observations = env.observation_space
        if (network.inputs, network.outputs) != (needed := shape_of(env)):
            raise InputError(
                f"this environment needs {needed[0]} inputs and {needed[1]} outputs, not"
                f" {network.inputs} and {network.outputs}"
            )
        self._action = _action_maker(env.action_space, network)

    def inputs(self, observation: Any) -> Any:
        """An observation as the (inputs,) array that the network gets."""
        return flattened(self._observations, observation)

    def __call__(self, observation: Any) -> Any:
        """An action in the environment's space: an int, or an array of its shape and type."""
        return self._action(self.network(flattened(self._observations, observation)))


def flattened(space: gymnasium.Space, observation: Any) -> Any:
    if isinstance(space, spaces.Box):
        return np.asarray(observation).ravel()
    return spaces.flatten(space, observation)


def shape_of(env: gymnasium.Env) -> tuple[int, int]:
    """How many inputs and outputs a network needs for an environment."""
    if not isinstance(env.action_space, _ACTIONS):
        raise InputError(
            f"actions must be Discrete, MultiDiscrete, MultiBinary or Box, not {env.action_space};"
            " convert them with a gymnasium.ActionWrapper"
        )
    return _size(env.observation_space, "observation"), spaces.flatdim(env.action_space)


def _size(space: gymnasium.Space, place: str) -> int:
    if isinstance(space, spaces.Dict | spaces.Tuple):
        parts = space.items() if isinstance(space, spaces.Dict) else enumerate(space)
        return sum(_size(part, f"{place}[{key!r}]") for key, part in parts)
    try:
        return spaces.flatdim(space)
    except (NotImplementedError, ValueError):
        raise InputError(
            f"{place} is a {type(space).__name__}, which is no fixed count of numbers; wrap the"
            " environment to drop it (gymnasium.wrappers.FilterObservation) or to turn it into"
            " numbers (gymnasium.ObservationWrapper)"
        ) from None


def _action_maker(space: Any, network: Network) -> Callable[[np.ndarray], Any]:
    if isinstance(space, spaces.Discrete):
        start = int(space.start)
        return lambda outputs: start + int(outputs.argmax())
    shape, dtype = space.shape, space.dtype
    if isinstance(space, spaces.MultiDiscrete):
        counts, first = space.nvec.ravel().astype(np.int64), space.start
        return lambda outputs: (_largest(outputs, counts).reshape(shape) + first).astype(dtype)
    if isinstance(space, spaces.MultiBinary):
        space = spaces.Box(0, 1, shape, dtype)
    genes = network.genes[network.genes["target"] < network.outputs]
    activations = np.full(network.outputs, IDENTITY)
    activations[genes["target"]] = genes["activation"]
    signed = np.array([activation in SIGNED for activation in activations.tolist()])
    low, high = _bounds(space)
    stretch = _to_floats if dtype.kind == "f" else _to_integers
    return lambda outputs: stretch(outputs, signed, low, high).astype(dtype).reshape(shape)


def _bounds(box: spaces.Box) -> tuple[np.ndarray, np.ndarray]:
    """Flat and finite: as float64, or for whole numbers modulo 2**64, which holds any kind."""
    whole = box.low.dtype.kind != "f"
    least, most = (
        end.ravel().astype(object if whole else end.dtype) for end in (box.low, box.high)
    )
    below, above = box.bounded_below.ravel(), box.bounded_above.ravel()
    low = np.maximum(np.where(below, least, np.where(above, most - 2, -1)), least)
    high = np.minimum(np.where(above, most, low + 2), most)
    if whole:
        return (low % 2**64).astype(np.uint64), (high % 2**64).astype(np.uint64)
    return low.astype(float), high.astype(float)


@kernel
def _largest(outputs: np.ndarray, counts: np.ndarray) -> np.ndarray:
    """Within each group of outputs, the index of the first of the largest."""
    chosen, first = np.zeros_like(counts), 0
    for group, count in enumerate(counts):
        for index in range(count):
            if outputs[first + index] > outputs[first + chosen[group]]:
                chosen[group] = index
        first += count
    return chosen


@inlined
def _share(output: float, signed: bool) -> float:
    """How far an output lies along its range, from 0 to 1."""
    return min(max((output + 1.0) / 2 if signed else output, 0.0), 1.0)


@kernel
def _to_floats(
    outputs: np.ndarray, signed: np.ndarray, low: np.ndarray, high: np.ndarray
) -> np.ndarray:
    actions = np.empty_like(low)
    for i in range(len(low)):
        share = _share(outputs[i], signed[i])
        action = (1 - share) * low[i] + share * high[i]  # high - low could overflow
        actions[i] = min(max(action, low[i]), high[i])
    return actions


@kernel
def _to_integers(
    outputs: np.ndarray, signed: np.ndarray, low: np.ndarray, high: np.ndarray
) -> np.ndarray:
    actions = np.empty_like(low)
    for i in range(len(low)):
        span = high[i] - low[i]
        steps = _share(outputs[i], signed[i]) * (span + 1.0)
        actions[i] = low[i] + np.uint64(steps) if steps < span else high[i]
    return actions
