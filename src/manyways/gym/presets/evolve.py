"""A search for controllers of any Gymnasium environment, as a domain."""

from collections.abc import Callable
from typing import Any

from manyways.base.errors import InputError
from manyways.experiments.domain import Domain, Presentation
from manyways.gym import Trajectory
from manyways.gym.presets.settings import GymSettings, environment, input_scale, recorded

Maker = Callable[..., Any]
Behavior = Callable[[Trajectory], Any]


def _setup(
    settings: GymSettings, make_env: Maker | None = None, behavior: Behavior | None = None
) -> Domain:
    env = environment(settings, make_env, behavior)

    def check() -> None:
        if make_env and settings.env:
            raise InputError("env has no effect, since this domain makes its own environment")
        env.check()

    # An environment that takes the user's code to make also takes it to replay.
    metadata = {"env": env.name, "settings": recorded(settings, env)}
    read = ", ".join(settings.behavior_info) or "observation"
    source = "your function" if behavior else f"its {settings.behavior} {read}"
    return Domain(
        env.play,
        *env.shape,
        draw=env.film,
        check=check,
        target=env.threshold,
        measured=input_scale(settings, env, settings),
        presentation=Presentation(
            title=f"Controllers for {env.name}",
            about=f"The environment is {env.name}. A score is an episode's total reward, and"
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

    def setup(settings: GymSettings) -> Domain:
        if behavior and (settings.behavior_info or settings.behavior != "final"):
            raise InputError("behavior and behavior_info have no effect beside a function for it")
        return _setup(settings, make_env, behavior)

    # The module of a domain's functions is the one whose code travels to the workers.
    for function in filter(None, (make_env, behavior)):
        home = getattr(getattr(function, "func", function), "__module__", None) or "__main__"
        setup.__module__ = setup.__module__ if home.startswith("gymnasium") else home
    setup.__name__ = "gym"
    return Domain(setup=setup, settings=GymSettings, defaults={"env": "" if make_env else env})
