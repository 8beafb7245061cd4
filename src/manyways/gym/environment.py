"""An environment as a domain's parts: it is checked, measured, played and filmed."""

import math
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import closing, contextmanager
from copy import deepcopy
from functools import partial
from typing import Any, Literal

import gymnasium
import numpy as np

from manyways.base.errors import InputError, about
from manyways.drawing.scene import Scene
from manyways.experiments.domain import SEEDS, Result
from manyways.gym.episodes import Trajectory, mean_info, mean_observation, played
from manyways.gym.film import film, plot
from manyways.gym.policy import flattened, shape_of
from manyways.neat.genes import checked_layout
from manyways.neat.network import Network
from manyways.neat.scaling import MOST_SCALE

Maker = Callable[..., gymnasium.Env]
Task = Mapping[str, Any] | None
_SAMPLE, _LONGEST = 2000, 200  # steps of random actions, in all and in one episode
_FIRST_SEED = SEEDS[1]  # those of training, so that no held-out episode is seen


class Environment:
    """A Gymnasium environment as the parts of a `Domain`. Both presets are built from it.

    `env` is a registered id or a function that makes one, and `options` are its keywords. A `task`
    is further keywords; that given here is the one on which the environment is measured. The rest
    are as the `gym` preset's settings, but `behavior` may be a function of a `Trajectory`.
    """

    name: str  # the id with its version, or else the name of its class
    threshold: float | None  # the return that solves it, if it has one
    shape: tuple[int, int]  # how many inputs and outputs a network needs

    def __init__(
        self,
        env: str | Maker,
        options: Mapping[str, Any] | None = None,
        task: Task = None,
        *,
        max_steps: int = 10_000,
        behavior: Literal["final", "mean"] | Callable[[Trajectory], Any] = "final",
        behavior_info: Sequence[str] = (),
        render: bool = True,
    ) -> None:
        self._first, self._max_steps = dict(task or {}), max_steps
        self._is_registered = isinstance(env, str)
        self._make: Maker = partial(
            _registered(env, {**(options or {}), **self._first}) if isinstance(env, str) else env,
            **options or {},
        )
        with closing(self._made()) as made:
            self.name = made.spec.id if made.spec else type(made.unwrapped).__qualname__
            self.threshold = made.spec.reward_threshold if made.spec else None
            self._renders = render and "rgb_array" in made.metadata.get("render_modes", ())
            with about(f"env {self.name!r}"):
                self.shape = checked_layout((*shape_of(made), False))[:2]
                _require_current(made.unwrapped)
        usual = partial(mean_info, behavior_info) if behavior_info else mean_observation
        self._behavior = behavior if callable(behavior) else usual
        self._whole = behavior != "final"  # whether the behavior needs more than the last step

    def play(self, network: Network, seed: int, task: Task = None) -> Result:
        """One episode. The score is its return, and the result has its behavior and steps."""
        with closing(self._made(task)) as env:
            total, steps, path = played(network, env, seed, self._max_steps, self._whole)
        return Result(total, self._behavior(path) if math.isfinite(total) else None, steps=steps)

    def film(self, network: Network, seed: int, task: Task = None) -> Scene:
        """That episode in the environment's own pictures, or else as `plot` has it."""
        path = self._trajectory(network, seed, task)
        if not self._renders:
            return plot(path)
        return film(partial(self._camera, task), network, seed, path)

    def plot(self, network: Network, seed: int, task: Task = None) -> Scene:
        """That episode's score and observations over time, which is quicker than a film."""
        return plot(self._trajectory(network, seed, task))

    def scale(self) -> dict[str, list[float]]:
        """The settings `input_center` and `input_spread`, as met under random actions."""
        with closing(self._made()) as env:
            return _scale(_sample(env, min(self._max_steps, _LONGEST)))

    def check(self, task: Task = None) -> None:
        """Raise `InputError` unless a run can use the environment with this task."""
        keywords = ", ".join(f"{name} = {value}" for name, value in (task or {}).items())
        place = f"env {self.name!r}" + (f" with {keywords}" if task else "")
        with _refusing(place), closing(self._made(task)) as env:
            shape = shape_of(env)
        if shape != self.shape:
            raise InputError(f"{place} needs another number of inputs or outputs")

    def _made(self, task: Task = None) -> gymnasium.Env:
        return self._make(**{**self._first, **(task or {})})

    def _camera(self, task: Task) -> gymnasium.Env:
        if self._is_registered:
            return self._made({**(task or {}), "render_mode": "rgb_array"})
        env = self._made(task)  # a user's function may take no such keyword
        env.unwrapped.render_mode = "rgb_array"
        return env

    def _trajectory(self, network: Network, seed: int, task: Task) -> Trajectory:
        with closing(self._made(task)) as env:
            return played(network, env, seed, self._max_steps, whole=True)[2]


def _registered(name: str, keywords: dict[str, Any]) -> Maker:
    """The worker processes get the whole spec, as they may lack the module that registered it."""
    make = partial(gymnasium.make, disable_env_checker=True)
    with _refusing(f"env {name!r}"), closing(make(name, **keywords)) as env:
        return partial(make, gymnasium.spec(env.spec.id))  # type: ignore[union-attr]


@contextmanager
def _refusing(place: str) -> Iterator[None]:
    """An environment may refuse its keywords with any kind of error."""
    try:
        yield
    except Exception as error:
        cause = f"{type(error).__name__}: {error}".splitlines()[0][:300]
        raise InputError(f"{place}: {cause}") from None


def _require_current(env: Any) -> None:
    """Environments of the older Gym library give other numbers of values."""
    start = env.reset(seed=0)
    if not (isinstance(start, tuple) and len(start) == 2 and isinstance(start[1], dict)):
        raise InputError("its reset() must return (observation, info), as in Gymnasium")
    if (count := len(env.step(env.action_space.sample()))) != 5:
        raise InputError(
            f"its step() returns {count} values, and must return 5: observation, reward,"
            " terminated, truncated and info"
        )


def _sample(env: gymnasium.Env, longest: int) -> np.ndarray:
    """Declared bounds would not do: many are infinite, or far wider than what occurs."""
    rows: list[np.ndarray] = []
    actions = deepcopy(env.action_space)
    actions.seed(0)
    while len(rows) < _SAMPLE:
        observation, _ = env.reset(seed=_FIRST_SEED + len(rows))
        rows.append(np.array(flattened(env.observation_space, observation), float))
        for _ in range(longest):
            observation, _, terminated, truncated, _ = env.step(actions.sample())
            rows.append(np.array(flattened(env.observation_space, observation), float))
            if terminated or truncated:
                break
    return np.array(rows)


def _scale(rows: np.ndarray) -> dict[str, list[float]]:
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
