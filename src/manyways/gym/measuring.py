"""How large an environment's observations are, as met under random actions.

Their declared bounds would not do: many are infinite, or far wider than what occurs.
"""

from copy import deepcopy

import gymnasium
import numpy as np

from manyways.experiments.domain import SEEDS
from manyways.gym.policy import flattened
from manyways.neat.scaling import MOST_SCALE

_STEPS, _LONGEST = 2000, 200
_FIRST_SEED = SEEDS[1]  # those of training, so that no held-out episode is seen


def observation_scale(env: gymnasium.Env, max_steps: int) -> dict[str, list[float]]:
    """The settings `input_center` and `input_spread`. They do not depend on a run's seed."""
    rows = _sample(env, min(max_steps, _LONGEST))
    if not len(rows := rows[np.isfinite(rows).all(axis=1)].clip(-MOST_SCALE, MOST_SCALE)):
        return {}
    low, high = rows.min(axis=0), rows.max(axis=0)
    # Where 0 occurs it mostly means something, such as upright or at rest, so it stays the center.
    center = np.where((low <= 0) & (high >= 0), 0, rows.mean(axis=0))
    # A quantile ignores the spikes of a crash, but a rare event must not become a huge input.
    usual, most = np.quantile(abs(rows - center), (0.75, 1), axis=0)
    spread = np.where(usual > 0, np.maximum(usual, most / 20), most)
    varies = spread > np.maximum(1e-6 * abs(center), 1 / MOST_SCALE)  # by more than rounding
    spread = np.where(varies, spread, np.maximum(abs(center), 1)).clip(max=MOST_SCALE)
    return {"input_center": center.tolist(), "input_spread": spread.tolist()}


def _sample(env: gymnasium.Env, longest: int) -> np.ndarray:
    rows: list[np.ndarray] = []
    actions = deepcopy(env.action_space)
    actions.seed(0)
    while len(rows) < _STEPS:
        observation, _ = env.reset(seed=_FIRST_SEED + len(rows))
        rows.append(np.array(flattened(env.observation_space, observation), float))
        for _ in range(longest):
            observation, _, terminated, truncated, _ = env.step(actions.sample())
            rows.append(np.array(flattened(env.observation_space, observation), float))
            if terminated or truncated:
                break
    return np.array(rows)
