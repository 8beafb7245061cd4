"""The environment of a run: how it is made, checked, measured, played and filmed."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import closing, contextmanager
from functools import partial
from typing import Any

import gymnasium

from manyways.base.errors import InputError, about
from manyways.experiments.domain import Result
from manyways.experiments.episodes import stacked
from manyways.gym.film import film
from manyways.gym.measuring import observation_scale
from manyways.gym.playing import Job, Maker, Player, Trajectory, mean_info, mean_observation
from manyways.gym.policy import shape_of
from manyways.gym.settings import USUAL, EnvSettings
from manyways.neat.genes import checked_layout
from manyways.workers.sharing import Workers

_SHARE = 25  # episodes on one environment; fixed, since its state may outlast a reset


class Arena:
    """Without `make_env`, the environment is the registered one that the settings name.

    `first` has the keywords of the task on which it is checked and measured.
    """

    def __init__(
        self,
        settings: EnvSettings,
        workers: Workers,
        make_env: Maker | None = None,
        behavior: Callable[[Trajectory], Any] | None = None,
        first: dict[str, Any] | None = None,
    ) -> None:
        self.settings, self._workers, self._first = settings, workers, first or {}
        self._is_own = make_env is not None
        self.make_env = make_env or registered(settings, **self._first)
        with closing(self.make_env(**self._first)) as env:
            self.name = env.spec.id if env.spec else type(env.unwrapped).__qualname__
            self.threshold = env.spec.reward_threshold if env.spec else None
            renders = settings.render and "rgb_array" in env.metadata.get("render_modes", ())
            with about(f"env {self.name!r}"):
                self.shape = checked_layout((*shape_of(env), False))[:2]
                _require_current(env.unwrapped)
        keys = settings.behavior_info
        usual = partial(mean_info, keys) if keys else mean_observation
        whole = bool(behavior) or settings.behavior == "mean"
        self._play = Player(self.make_env, settings.max_steps, behavior or usual, whole).play
        camera = partial(self.make_env, render_mode="rgb_array")
        if make_env:  # which may take no keywords
            camera = partial(_rendering, make_env)
        self.film = partial(film, self.make_env, camera if renders else None, settings.max_steps)

    def play(self, jobs: Sequence[Job], episodes: int) -> Result:
        """A row for each `episodes` jobs."""
        shares = [jobs[at : at + _SHARE] for at in range(0, len(jobs), _SHARE)]
        done = self._workers.map(self._play, shares)
        return stacked([result for share in done for result in share], episodes)

    def scale(self, breeding: Any) -> dict[str, Any]:
        """`input_center` and `input_spread`: as `breeding` has them, or else as measured."""
        given = {name: getattr(breeding, name) for name in ("input_center", "input_spread")}
        if any(given.values()) or not self.settings.scale_observations:
            return given
        with closing(self.make_env(**self._first)) as env:
            return given | observation_scale(env, self.settings.max_steps)

    def recorded(self, *more: str) -> dict[str, Any]:
        """The settings that a controller's file needs for a replay."""
        names = {"env", "options", "max_steps", *more}
        values = self.settings.model_dump(mode="json", include=names)
        return values if self._is_own else values | {"env": self.name}  # with its version


def registered(settings: EnvSettings, **first: Any) -> Maker:
    """The worker processes get the whole spec, as they may lack the module that registered it."""
    name, options = settings.env or USUAL, {"disable_env_checker": True} | settings.options
    with refusing(f"env {name!r}"), closing(gymnasium.make(name, **options | first)) as env:
        spec = gymnasium.spec(env.spec.id)  # type: ignore[union-attr]
    return partial(gymnasium.make, spec, **options)


@contextmanager
def refusing(place: str) -> Iterator[None]:
    """An environment may refuse its keywords with any kind of error."""
    try:
        yield
    except Exception as error:
        cause = f"{type(error).__name__}: {error}".splitlines()[0][:300]
        raise InputError(f"{place}: {cause}") from None


def _rendering(make_env: Maker) -> gymnasium.Env:
    env = make_env()
    env.unwrapped.render_mode = "rgb_array"
    return env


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
