"""Between a network's numbers and an environment's observations and actions."""

from collections.abc import Callable, Iterator
from typing import Any

import gymnasium
import numpy as np
from gymnasium import spaces

from manyways.base.errors import InputError
from manyways.lanes.jit import inlined, kernel
from manyways.neat.activations import IDENTITY, SIGNED
from manyways.neat.network import Network

_ACTIONS = spaces.Discrete, spaces.MultiDiscrete, spaces.MultiBinary, spaces.Box


class Outputs(spaces.Box):
    """Our environments' actions: a network's outputs, as they are.

    With a `domain`, only the networks that evolved there are known to mean them so.
    """

    domain: str | None = None


class Policy:
    """A network as a function from an environment's observations to its actions.

    A discrete action is the largest output, and each part of a MultiDiscrete one the largest of its
    own outputs. For a box, each output's range (0 to 1, or -1 to 1 if its activation is signed,
    like tanh) spans the bounds, and whole numbers get equal shares of it. A missing bound is taken
    to lie 2 from the other, and with neither they are -1 and 1. MultiBinary is a box of 0 and 1.
    The parts of a Dict or Tuple take the outputs in turn.
    """

    def __init__(self, network: Network, env: gymnasium.Env) -> None:
        self.network = network
        self._observations = env.observation_space
        if (network.inputs, network.outputs) != (needed := shape_of(env)):
            raise InputError(
                f"this environment needs {needed[0]} inputs and {needed[1]} outputs, not"
                f" {network.inputs} and {network.outputs}"
            )
        actions = env.action_space
        if isinstance(actions, Outputs) and actions.domain in (
            None,
            network.metadata.get("domain"),
        ):
            self._action: Callable[[np.ndarray], Any] = lambda outputs: outputs.astype(np.float32)
        else:
            self._action = _action_maker(actions, network, 0)

    def inputs(self, observation: Any) -> Any:
        """An observation as the (inputs,) array that the network gets."""
        return flattened(self._observations, observation)

    def __call__(self, observation: Any) -> Any:
        """An action in the environment's space: an int, an array, or a dict or tuple of them."""
        return self._action(self.network(flattened(self._observations, observation)))


def flattened(space: gymnasium.Space, observation: Any) -> Any:
    if isinstance(space, spaces.Box):
        return np.asarray(observation).ravel()
    return spaces.flatten(space, observation)


def shape_of(env: gymnasium.Env) -> tuple[int, int]:
    """How many inputs and outputs a network needs for an environment."""
    if isinstance(env, gymnasium.vector.VectorEnv):
        raise InputError(
            "this is a vector environment; make a single one, as episodes run on all cores anyway"
        )
    for place, space in _leaves(env.action_space, "action"):
        if not isinstance(space, _ACTIONS):
            raise InputError(
                f"{place} must be Discrete, MultiDiscrete, MultiBinary or Box, or a Dict or Tuple"
                f" of them, not {space}; convert it with a gymnasium.ActionWrapper"
            )
    inputs = sum(_size(*leaf) for leaf in _leaves(env.observation_space, "observation"))
    return inputs, spaces.flatdim(env.action_space)


def output_names(actions: gymnasium.Space) -> list[str]:
    """What each output stands for, such as `action['jump'] = 1` or `action[0] from -1 to 1`."""
    names = []
    for place, space in _leaves(actions, "action"):
        cells = [place + (str(list(at)) if at else "") for at in np.ndindex(space.shape)]
        if isinstance(space, spaces.Discrete | spaces.MultiDiscrete):
            counts = space.n if isinstance(space, spaces.Discrete) else space.nvec
            for cell, start, count in zip(cells, space.start.flat, counts.flat, strict=True):
                names += [f"{cell} = {int(start) + choice}" for choice in range(count)]
        else:
            box = _as_box(space)
            ends = zip(cells, *(end.astype(box.dtype) for end in _bounds(box)), strict=True)
            names += [f"{cell} from {low:g} to {high:g}" for cell, low, high in ends]
    return names


def _parts(space: Any) -> dict[Any, gymnasium.Space]:
    return dict(space.items() if isinstance(space, spaces.Dict) else enumerate(space))


def _leaves(space: gymnasium.Space, place: str) -> Iterator[tuple[str, Any]]:
    """The spaces within any Dict and Tuple, in the order of `spaces.flatten`."""
    if not isinstance(space, spaces.Dict | spaces.Tuple):
        yield place, space
        return
    for key, part in _parts(space).items():
        yield from _leaves(part, f"{place}[{key!r}]")


def _size(place: str, space: gymnasium.Space) -> int:
    try:
        return spaces.flatdim(space)
    except (NotImplementedError, ValueError):
        raise InputError(
            f"{place} is a {type(space).__name__}, which is no fixed count of numbers; wrap the"
            " environment to drop it (gymnasium.wrappers.FilterObservation) or to turn it into"
            " numbers (gymnasium.ObservationWrapper)"
        ) from None


def _action_maker(space: Any, network: Network, first: int) -> Callable[[np.ndarray], Any]:
    """It takes the outputs of this space alone, which are the network's from `first` on."""
    if isinstance(space, spaces.Dict | spaces.Tuple):
        makers, at = {}, 0
        for key, part in _parts(space).items():
            share = slice(at, at + spaces.flatdim(part))
            makers[key], at = (_action_maker(part, network, first + at), share), share.stop

        def action(outputs: np.ndarray) -> Any:
            made = {key: make(outputs[share]) for key, (make, share) in makers.items()}
            return made if isinstance(space, spaces.Dict) else tuple(made.values())

        return action
    if isinstance(space, spaces.Discrete):
        start = int(space.start)
        return lambda outputs: start + int(outputs.argmax())
    shape, dtype = space.shape, space.dtype
    if isinstance(space, spaces.MultiDiscrete):
        counts, starts = space.nvec.ravel().astype(np.int64), space.start
        return lambda outputs: (_largest(outputs, counts).reshape(shape) + starts).astype(dtype)
    genes = network.genes[network.genes["target"] < network.outputs]
    activations = np.full(network.outputs, IDENTITY)
    activations[genes["target"]] = genes["activation"]
    low, high = _bounds(_as_box(space))
    signed = np.array([each in SIGNED for each in activations[first:][: len(low)].tolist()])
    stretch = _to_floats if dtype.kind == "f" else _to_integers
    return lambda outputs: stretch(outputs, signed, low, high).astype(dtype).reshape(shape)


def _as_box(space: Any) -> spaces.Box:
    is_switches = isinstance(space, spaces.MultiBinary)
    return spaces.Box(0, 1, space.shape, space.dtype) if is_switches else space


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
