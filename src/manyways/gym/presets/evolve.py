"""A search for controllers of any Gymnasium environment, as a domain."""

from collections.abc import Callable
from functools import partial
from typing import Any

import manyways as mw
from manyways.gym import Trajectory
from manyways.gym.presets.settings import GymSettings, environment, input_scale, recorded

Maker = Callable[..., Any]
Behavior = Callable[[Trajectory], Any]


def gym(
    settings: GymSettings, make_env: Maker | None = None, behavior: Behavior | None = None
) -> mw.Domain:
    """The setup of the preset. A user's domain that has no name of its own gets this one's."""
    if behavior and (settings.behavior_info or settings.behavior != "final"):
        raise mw.InputError("behavior and behavior_info have no effect beside a function for it")
    env = environment(settings, make_env, behavior)

    def check() -> None:
        if make_env and settings.env:
            raise mw.InputError("env has no effect, since this domain makes its own environment")
        env.check()

    # An environment that takes the user's code to make also takes it to replay.
    metadata = {"env": env.name, "settings": recorded(settings, env)}
    read = ", ".join(settings.behavior_info) or "observation"
    source = "your function" if behavior else f"its {settings.behavior} {read}"
    return mw.Domain(
        env.play,
        *env.shape,
        draw=env.film,
        check=check,
        target=env.threshold,
        measured=input_scale(settings, env, settings),
        presentation=mw.Presentation(
            title=f"Controllers for {env.name}",
            about=f"The environment is {env.name}. A score is an episode's total reward, and"
            f" behavior 0, 1 and so on are the numbers of {source}.",
            agent="controller",
            handed_out=1,
            metadata=metadata if make_env else metadata | {"domain": "gym"},
        ),
    )


GYM = mw.Domain(setup=gym, settings=GymSettings)


def domain(env: str | Maker, behavior: Behavior | None = None) -> mw.Domain:
    """The `gym` preset on an environment: a registered id, or a function that makes one.

    Such a function gets the setting `options` as keywords. `behavior(trajectory)` returns the
    numbers that say what a network did in an episode, from its `Trajectory`.
    """
    make_env = None if isinstance(env, str) else env
    if not all(callable(each) for each in (make_env, behavior) if each is not None) or env is None:
        raise mw.InputError(
            "env must be an id or a function that makes one, and behavior a function"
        )

    setup = partial(gym, behavior=behavior, make_env=make_env)
    return mw.Domain(setup=setup, settings=GymSettings, defaults={"env": "" if make_env else env})
