"""A search for controllers of any Gymnasium environment, as a domain."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

from manyways.base.errors import InputError
from manyways.coevolution.criterion import Batched
from manyways.experiments.domain import Domain, Presentation, Result
from manyways.experiments.searching import DomainSearch
from manyways.experiments.settings import settings_for
from manyways.gym.arena import Arena, registered
from manyways.gym.playing import Maker, Trajectory
from manyways.gym.settings import USUAL, GymSettings
from manyways.neat.networks import Networks
from manyways.workers.sharing import Workers

Behavior = Callable[[Trajectory], Any]


def _setup(
    settings: GymSettings,
    workers: Workers,
    make_env: Maker | None = None,
    behavior: Behavior | None = None,
) -> Domain:
    arena = Arena(settings, workers, make_env, behavior)

    def play(networks: Networks, seeds: Sequence[int]) -> Result:
        return arena.play([(each, {}, seed) for each in networks for seed in seeds], len(seeds))

    # An environment that takes the user's code to make also takes it to replay.
    own = type(settings).model_fields.keys() - GymSettings.model_fields.keys() if make_env else ()
    metadata = {"env": arena.name, "settings": arena.recorded(*own)}
    read = ", ".join(settings.behavior_info) or "observation"
    source = "your function" if behavior else f"its {settings.behavior} {read}"
    return Domain(
        Batched(play),
        *arena.shape,
        draw=lambda network, seed: arena.film(network, {}, seed),
        target=arena.threshold,
        measured=arena.scale(settings),
        presentation=Presentation(
            title=f"Controllers for {arena.name}",
            about=f"The environment is {arena.name}. A score is an episode's total reward, and"
            f" behavior 0, 1 and so on are the numbers of {source}.",
            agent="controller",
            handed_out=1,
            metadata=metadata if make_env else metadata | {"domain": "gym"},
        ),
    )


GYM = Domain(setup=_setup, settings=GymSettings)


def domain(env: str | Maker, behavior: Behavior | None = None) -> Domain:
    """The `gym` preset on an environment: a registered id, or a function that makes one.

    Such a function gets the setting `options` as keywords. `behavior(trajectory)` returns the
    numbers that say what a network did in an episode, from its `Trajectory`.
    """
    make_env = None if isinstance(env, str) else env
    if not all(callable(each) for each in (make_env, behavior) if each is not None) or env is None:
        raise InputError("env must be an id or a function that makes one, and behavior a function")

    def setup(settings: GymSettings, workers: Workers) -> Domain:
        if make_env and settings.env:
            raise InputError("env has no effect, since this domain makes its own environment")
        if behavior and (settings.behavior_info or settings.behavior != "final"):
            raise InputError("behavior and behavior_info have no effect beside a function for it")
        own = make_env and partial(make_env, **settings.options)
        return _setup(settings, workers, own, behavior)

    # The module of a domain's functions is the one whose code travels to the workers.
    for function in filter(None, (make_env, behavior)):
        home = getattr(getattr(function, "func", function), "__module__", None) or "__main__"
        setup.__module__ = setup.__module__ if home.startswith("gymnasium") else home
    setup.__name__ = "gym"
    return Domain(setup=setup, settings=GymSettings, defaults={"env": "" if make_env else env})


class GymSearch(DomainSearch):
    """Subclass it, with `env_maker`, for an environment that depends on settings of your own."""

    settings_type = GymSettings
    name = "gym"

    def __init_subclass__(cls) -> None:
        """With a maker of its own, a run's config must not name an environment that it ignores."""
        cls.name = f"{cls.__module__}:{cls.__qualname__}"
        if "env_maker" in vars(cls) and cls.settings_type.model_fields["env"].default == USUAL:
            cls.settings_type = settings_for(cls.settings_type, GymSettings, {"env": ""})

    def env_maker(self) -> Maker:
        """A function that makes the environment. It is sent to the worker processes."""
        return registered(self.settings)

    def declare(self) -> Domain:
        return Domain(setup=partial(_setup, make_env=self.env_maker()))
