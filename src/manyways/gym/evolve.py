"""Any Gymnasium environment with discrete or box actions, as a domain."""

import json
import math
from collections.abc import Callable, Sequence
from contextlib import closing
from functools import partial
from typing import Any, Literal

import gymnasium
import numpy as np

from manyways.base.errors import InputError, about
from manyways.base.settings import setting
from manyways.base.workers import Workers
from manyways.coevolution.criterion import Batched
from manyways.experiments.domain import Domain, Presentation, Result
from manyways.experiments.searching import DomainSearch
from manyways.experiments.settings import DomainSearchSettings, settings_for
from manyways.gym.policy import Policy, shape_of
from manyways.neat.network import Network
from manyways.neat.networks import Networks

Maker = Callable[[], gymnasium.Env]
_USUAL = "CartPole-v1"
_SHARE = 25  # episodes on one environment; fixed, since its state may outlast a reset


class GymSettings(DomainSearchSettings):
    env: str = setting(_USUAL, "The id of a registered environment.")
    options: dict[str, Any] = setting({}, "Keywords for gymnasium.make, as a table.")
    behavior: Literal["final", "mean"] = setting(
        "final", "What novelty is measured on: an episode's last or mean observation."
    )
    max_steps: int = setting(10_000, "Ends an episode that the environment does not.", 1, 10**9)
    finalists: int = 10
    episodes: int = 3
    validation_episodes: int = 50
    held_out_episodes: int = 100

    def check(self) -> None:
        super().check()
        if ":" in self.env:
            raise InputError(
                f"env {self.env!r} would import a module, which a setting may not; subclass"
                " GymSearch in a module that imports it"
            )


def episode(network: Network, env: gymnasium.Env, seed: int, max_steps: int = 10_000) -> Result:
    """Play one episode. The score is the return, and the behavior the last observation.

    `solved` says whether the return reached the environment's reward threshold, if it has one.
    """
    total, last, _ = _play(network, env, seed, max_steps)
    threshold = env.spec.reward_threshold if env.spec else None
    return Result(total, last, solved=None if threshold is None else total >= threshold)


def _play(network: Network, env: Any, seed: int, max_steps: int) -> tuple[float, Any, Any]:
    """The return, the last inputs and the mean inputs."""
    policy, (observation, _) = Policy(network.copy(), env), env.reset(seed=seed)
    total, seen, steps = 0.0, np.zeros(network.inputs), 0
    while steps < max_steps:
        try:
            action = policy(observation)
        except InputError:
            if np.isfinite(policy.inputs(observation)).all():
                raise
            return math.nan, seen, seen
        observation, reward, terminated, truncated, _ = env.step(action)
        total, steps = total + float(reward), steps + 1
        seen += policy.inputs(observation)
        if terminated or truncated:
            break
    return total, np.array(policy.inputs(observation), float), seen / steps


def _play_share(make_env: Maker, max_steps: int, jobs: Sequence[tuple[Network, int]]) -> list[Any]:
    with closing(make_env()) as env:
        return [_play(network, env, seed, max_steps) for network, seed in jobs]


def _registered(settings: GymSettings) -> Maker:
    """The worker processes get the whole spec, as they may lack the module that registered it."""
    name, options = settings.env or _USUAL, {"disable_env_checker": True} | settings.options
    with about(f"env {name!r}"):
        try:
            with closing(gymnasium.make(name, **options)) as env:
                spec = gymnasium.spec(env.spec.id)  # type: ignore[union-attr]
        except Exception as error:
            raise InputError(f"{type(error).__name__}: {error}".splitlines()[0][:300]) from None
    return partial(gymnasium.make, spec, **options)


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


def _setup(settings: GymSettings, workers: Workers, own: Any = None) -> Domain:
    """`own` is a GymSearch, which may make the environment its own way."""
    make_env = own.env_maker() if own else _registered(settings)
    with closing(env := make_env()):
        spec = env.spec
        made_by = {"made_by": f"{type(own).__qualname__}.env_maker"} if own else {}
        name = spec.id if spec else type(env.unwrapped).__qualname__
        with about(f"env {name!r}"):
            shape = shape_of(env)
    share = partial(_play_share, make_env, settings.max_steps)

    def play(networks: Networks, seeds: Sequence[int]) -> Result:
        jobs = [(network, seed) for network in networks for seed in seeds]
        shares = workers.map(share, [jobs[at : at + _SHARE] for at in range(0, len(jobs), _SHARE)])
        returns, finals, means = (
            np.reshape(column, (len(networks), len(seeds), -1))
            for column in zip(*(result for each in shares for result in each), strict=True)
        )
        return Result(returns[..., 0], (finals if settings.behavior == "final" else means).mean(1))

    def check() -> None:
        with closing(make_env()) as env, about(f"env {name!r}"):
            _require_current(env.unwrapped)

    recorded = {"env": name, "options": _plain(spec.kwargs) if spec else {}} | made_by
    return Domain(
        Batched(play),
        *shape,
        target=spec.reward_threshold if spec else None,
        check=check,
        presentation=Presentation(
            agent="controller", handed_out=1, metadata={"domain": "gym", "settings": recorded}
        ),
    )


def _plain(options: dict[str, Any]) -> dict[str, Any]:
    return json.loads(json.dumps(options, default=lambda value: type(value).__name__))


GYM = Domain(setup=_setup, settings=GymSettings)


class GymSearch(DomainSearch):
    """Subclass it, with `env_maker`, for an environment that is not registered by Gymnasium."""

    settings_type = GymSettings
    name = "gym"

    def __init_subclass__(cls) -> None:
        """With a maker of its own, a run's config must not name an environment that it ignores."""
        if "env_maker" in vars(cls) and cls.settings_type.model_fields["env"].default == _USUAL:
            cls.settings_type = settings_for(cls.settings_type, GymSettings, {"env": ""})

    def env_maker(self) -> Maker:
        """A function that makes the environment. It is sent to the worker processes."""
        return _registered(self.settings)

    def declare(self) -> Domain:
        return Domain(setup=partial(_setup, own=self))
