"""An environment as a domain's parts: it is checked, measured, played and filmed."""

import math
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import closing, contextmanager
from copy import deepcopy
from functools import partial
from typing import Any, Literal

import gymnasium
import numpy as np
from gymnasium import spaces

from manyways.base.arrays import checked_int
from manyways.base.errors import InputError, about
from manyways.domain.episodes import Result, Seeds
from manyways.drawing.scene import Scene
from manyways.gym.episodes import (
    MOST_STEPS,
    Trajectory,
    as_number,
    mean_info,
    mean_observation,
    played,
)
from manyways.gym.film import film, plot
from manyways.gym.policy import flattened, output_names, shape_of
from manyways.neat.genes import checked_layout
from manyways.neat.network import Network
from manyways.neat.scaling import MOST_SCALE

Maker = Callable[..., gymnasium.Env]
Task = Mapping[str, Any] | None
_SAMPLE, _LONGEST = 2000, 200  # steps of random actions, in all and in one episode
_FIRST_SEED = Seeds().training  # those of training, so that no held-out episode is seen
# Of Gymnasium's own, those that are slow to make and that forget all at a reset.
_REUSABLE = "gymnasium.envs.mujoco.", "gymnasium.envs.toy_text."


class Environment:
    """A Gymnasium environment as the parts of a `Domain`. Both presets are built from it.

    `env` is a registered id or a function that makes one, and `options` are its keywords. A `task`
    is further keywords; that given here is the one on which the environment is measured. The rest
    are as the `gym` preset's settings, but `behavior` may be a function of a `Trajectory`.

    Each episode gets a new environment, so that none depends on those before it.
    """

    name: str  # the id with its version, or else the name of its class
    threshold: float | None  # the return that solves it, if it has one
    # A domain's `inputs` and `outputs`: counts, but names for the outputs of a Dict or Tuple.
    shape: tuple[int, int | list[str]]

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
        reuse: bool = False,
    ) -> None:
        self._spares: list[tuple[Task, gymnasium.Env]] = []
        self._first = _keywords(options) | _keywords(task)
        self._max_steps = checked_int(max_steps, "max_steps", 1, MOST_STEPS)
        self._is_registered = isinstance(env, str)
        self._make = _registered(env, self._first) if isinstance(env, str) else env
        if not isinstance(made := self._made(), gymnasium.Env | gymnasium.vector.VectorEnv):
            raise InputError(f"env must make a gymnasium.Env, not {made!r:.60}")
        with closing(made):
            spec = made.spec
            self.name = spec.id if spec else type(made.unwrapped).__qualname__
            self.threshold = spec.reward_threshold if spec else None
            self._renders = render and "rgb_array" in made.metadata.get("render_modes", ())
            with about(f"env {self.name!r}"):
                self.shape = _shape(made)
                _require_current(made.unwrapped)
        is_plain = spec and self._is_registered and not spec.additional_wrappers
        self._reuse = reuse or bool(
            is_plain and type(made.unwrapped).__module__.startswith(_REUSABLE)
        )
        usual = partial(mean_info, behavior_info) if behavior_info else mean_observation
        self._behavior = behavior if callable(behavior) else usual
        self._whole = behavior != "final"  # whether the behavior needs more than the last step

    def play(self, network: Network, seed: int, task: Task = None) -> Result:
        """One episode. The score is its return, and the result has its behavior and steps."""
        with self._lent(task) as env:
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
        rows: list[np.ndarray] = []
        with self._lent(None) as env:
            actions = _seeded(env.action_space)
        while len(rows) < _SAMPLE:
            with self._lent(None) as env:
                rows += self._at_random(env, _FIRST_SEED + len(rows), actions)[0]
        return _scale(np.array(rows))

    def check(self, task: Task = None) -> None:
        """Raise `InputError` unless a run can use this task, and a seed settles its episode."""
        keywords = ", ".join(f"{name} = {value}" for name, value in _keywords(task).items())
        place = f"env {self.name!r}" + (f" with {keywords}" if task else "")
        with _refusing(place):
            one, other = self._made(task), self._made(task)
        with about(place), closing(one), closing(other):
            if _shape(one) != self.shape:
                raise InputError("it needs other inputs or outputs than the first task")
            if one.unwrapped is other.unwrapped and not self._reuse:
                raise InputError("its function must make a new environment in each call")
            if one.spec and one.spec.nondeterministic:
                return
            first = self._trace(one, _FIRST_SEED)
            if self._trace(other, _FIRST_SEED) != first:
                raise InputError(
                    "two episodes with the same seed and actions differ, so no score could be had"
                    " again. Keep no state outside the environment, and draw random numbers from"
                    " self.np_random, after super().reset(seed=seed). If chance cannot be seeded,"
                    " say so: gymnasium.register(..., nondeterministic=True)"
                )
            seeds = range(_FIRST_SEED + 10, _FIRST_SEED - 1, -1)
            if self._reuse and [self._trace(one, seed) for seed in seeds][-1] != first:
                raise InputError(
                    "an episode depends on those before it, so leave reuse off. A run needs no"
                    " wrapper that normalizes, since it has scale_observations"
                )

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"_spares": []}

    def __del__(self) -> None:
        for _, env in self._spares:
            env.close()

    @contextmanager
    def _lent(self, task: Task) -> Iterator[gymnasium.Env]:
        """For one episode. It is out of the spares meanwhile, so no two threads share it."""
        try:
            spare_task, env = self._spares.pop()
        except IndexError:
            spare_task, env = task, self._made(task)
        if spare_task != task:
            env.close()
            env = self._made(task)
        try:
            yield env
        finally:
            if self._reuse:
                self._spares.append((deepcopy(task), env))
            else:
                env.close()

    def _made(self, task: Task = None) -> gymnasium.Env:
        return self._make(**self._first | _keywords(task))

    def _camera(self, task: Task) -> gymnasium.Env:
        if self._is_registered:
            return self._made({**(task or {}), "render_mode": "rgb_array"})
        env = self._made(task)  # a user's function may take no such keyword
        env.unwrapped.render_mode = "rgb_array"
        return env

    def _trajectory(self, network: Network, seed: int, task: Task) -> Trajectory:
        with self._lent(task) as env:
            return played(network, env, seed, self._max_steps, whole=True)[2]

    def _at_random(self, env: Any, seed: int, actions: Any) -> tuple[list[np.ndarray], list[float]]:
        """The observations and rewards at the beginning of an episode of random actions."""
        space, rewards = env.observation_space, []
        rows = [np.array(flattened(space, env.reset(seed=seed)[0]), float)]
        for _ in range(min(self._max_steps, _LONGEST)):
            observation, reward, terminated, truncated, _ = env.step(actions.sample())
            rows.append(np.array(flattened(space, observation), float))
            rewards.append(as_number(reward))
            if terminated or truncated:
                break
        return rows, rewards

    def _trace(self, env: gymnasium.Env, seed: int) -> bytes:
        rows, rewards = self._at_random(env, seed, _seeded(env.action_space))
        return np.concatenate([*rows, rewards]).tobytes()


def _keywords(given: Task) -> dict[str, Any]:
    if not isinstance(given, Mapping | None):
        raise InputError(
            f"a task or options must be a dict of the environment's keywords, not {given!r:.60}"
        )
    return dict(given or {})


def _shape(env: Any) -> tuple[int, int | list[str]]:
    inputs, outputs, _ = checked_layout((*shape_of(env), False))
    is_nested = isinstance(env.action_space, spaces.Dict | spaces.Tuple)
    return inputs, output_names(env.action_space) if is_nested else outputs


def _seeded(actions: gymnasium.Space) -> gymnasium.Space:
    actions = deepcopy(actions)
    actions.seed(0)
    return actions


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


def _scale(rows: np.ndarray) -> dict[str, list[float]]:
    """From what was observed. Declared bounds are often infinite, or far wider than that."""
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
