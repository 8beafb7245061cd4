"""A network's episodes in an environment, and the behaviors that are read from them."""

import math
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import gymnasium
import numpy as np

from manyways.base.arrays import checked_int, number_array
from manyways.base.errors import InputError
from manyways.domain.episodes import Result
from manyways.gym.policy import Outputs, Policy
from manyways.neat.network import Network

MOST_STEPS = 10**9
_NUMBERS = float, int, np.number


class Trajectory(NamedTuple):
    """An episode, with a row for each step: its action, and what the environment answered."""

    actions: list[Any]  # as the environment got them
    observations: np.ndarray  # (steps, inputs), flat as the network gets them
    rewards: np.ndarray  # (steps,)
    infos: list[dict[str, Any]]  # the environment's `info` after each step


def episode(
    network: Network, env: gymnasium.Env, seed: int, max_steps: int | None = None
) -> Result:
    """Play one episode. The score is the return, and the behavior the last observation.

    `solved` says whether the return reached the environment's reward threshold, if it has one.
    By default an episode is cut at 10,000 steps, but in our own environments, which always end.
    """
    if max_steps is None:
        max_steps = MOST_STEPS if isinstance(env.action_space, Outputs) else 10_000
    max_steps = checked_int(max_steps, "max_steps", 1, MOST_STEPS)
    total, _, path = played(network, env, seed, max_steps, whole=False)
    threshold = env.spec.reward_threshold if env.spec else None
    solved = None if threshold is None else total >= threshold
    return Result(total, mean_observation(path), solved=solved)


def steps_of(policy: Policy, env: Any, seed: int, max_steps: int) -> Iterator[tuple[Any, ...]]:
    """(action, observation, reward, info). An observation that is not finite ends it with NaN."""
    (observation, info), step = env.reset(seed=checked_seed(seed)), env.step
    for _ in range(max_steps):
        try:
            action = policy(observation)
        except InputError:
            if np.isfinite(policy.inputs(observation)).all():
                raise
            yield None, observation, math.nan, info
            return
        observation, reward, terminated, truncated, info = step(action)
        yield action, observation, as_number(reward), info
        if terminated or truncated:
            return


def checked_seed(seed: Any) -> int:
    """Gymnasium takes only Python's own whole numbers."""
    return checked_int(seed, "seed", 0, 2**64 - 1)


def as_number(reward: Any) -> float:
    if isinstance(reward, _NUMBERS):
        return float(reward)
    if np.size(reward) != 1 or np.asarray(reward).dtype.kind not in "biuf":
        raise InputError(
            f"a reward must be one number, not {reward!r:.60}; combine several with"
            " gymnasium.wrappers.TransformReward"
        )
    return float(np.asarray(reward).item())


def played(
    network: Network, env: gymnasium.Env, seed: int, max_steps: int, whole: bool
) -> tuple[float, int, Trajectory]:
    """The return, the count of steps, and the `whole` trajectory or else its last step."""
    policy, total, steps, rows = Policy(network.copy(), env), 0.0, 0, []

    def kept(action: Any, observation: Any, reward: float, info: Any) -> tuple[Any, ...]:
        """Copies, as an environment may write the next step into the same arrays."""
        facts = {k: v.copy() if isinstance(v, np.ndarray) else v for k, v in (info or {}).items()}
        return action, np.array(policy.inputs(observation), float), reward, facts

    for step in steps_of(policy, env, seed, max_steps):
        total, steps = total + step[2], steps + 1
        if whole:
            rows.append(kept(*step))
    actions, observations, rewards, infos = map(list, zip(*rows or [kept(*step)], strict=True))
    return total, steps, Trajectory(actions, np.array(observations), np.array(rewards), infos)


def mean_observation(path: Trajectory) -> np.ndarray:
    return path.observations.mean(axis=0)


def mean_info(keys: Sequence[str], path: Trajectory) -> np.ndarray:
    """The numbers under these keys, end to end. Each is the mean over the steps that have it."""
    parts = []
    for key in keys:
        if not (values := [info[key] for info in path.infos if key in info]):
            known = ", ".join(map(repr, path.infos[-1])) or "no key"
            raise InputError(f"behavior_info names {key!r}, but an episode's last info has {known}")
        parts.append(number_array(values, f"info[{key!r}]").mean(axis=0).ravel())
    return np.concatenate(parts)
