"""The settings of runs on a Gymnasium environment."""

from collections.abc import Callable
from typing import Any, Literal

import manyways as mw
from manyways.gym import Environment


class EnvSettings(mw.Settings):
    env: str = mw.setting("CartPole-v1", "The id of a registered environment.")
    options: dict[str, Any] = mw.setting({}, "Keywords for gymnasium.make, as a table.")
    max_steps: int = mw.setting(10_000, "Ends an episode that the environment does not.", 1, 10**9)
    scale_observations: bool = mw.setting(
        True, "Whether to measure input_center and input_spread, if neither is given."
    )
    behavior: Literal["final", "mean"] = mw.setting(
        "final", "What novelty is measured on: an episode's last or mean observation."
    )
    behavior_info: tuple[str, ...] = mw.setting(
        (), "Keys of a step's info, whose numbers then stand in for that observation."
    )
    render: bool = mw.setting(
        True, "Whether films show the environment's own pictures, or else plot the observations."
    )
    reuse: bool = mw.setting(
        False, "Whether episodes share an environment that is slow to make. It must keep no state."
    )

    def check(self) -> None:
        super().check()
        if ":" in self.env:
            raise mw.InputError(
                f"env {self.env!r} would import a module, which a setting may not; import it in a"
                " module of yours that has a manyways.gym.domain"
            )


def environment(
    settings: EnvSettings,
    make_env: Callable[..., Any] | None = None,
    behavior: Callable[..., Any] | None = None,
    task: dict[str, Any] | None = None,
) -> Environment:
    return Environment(
        make_env or settings.env,
        settings.options,
        task,
        max_steps=settings.max_steps,
        behavior=behavior or settings.behavior,
        behavior_info=settings.behavior_info,
        render=settings.render,
        reuse=settings.reuse,
    )


def input_scale(settings: EnvSettings, env: Environment, breeding: Any) -> dict[str, Any]:
    """`input_center` and `input_spread`: as `breeding` has them, or else as measured."""
    given = {name: getattr(breeding, name) for name in ("input_center", "input_spread")}
    return given if any(given.values()) or not settings.scale_observations else given | env.scale()


def recorded(settings: EnvSettings, env: Environment, *more: str) -> dict[str, Any]:
    """The settings that a controller's file needs for a replay."""
    values = settings.model_dump(mode="json", include={"env", "options", "max_steps", *more})
    return values | {"env": env.name} if settings.env else values  # with its version


class GymSettings(EnvSettings, mw.DomainSearchSettings):
    """The settings of the `gym` preset."""

    population: int = 100
    episodes: int = 4
    validation_episodes: int = 50
    held_out_episodes: int = 100
    refine: int = 20
    learners: int = 1
    species: int = 3
    stagnation: int = 0  # a species' record is mostly luck where scores are noisy
    crossover: float = 1.0
    hidden: int = 8
    activation: Any = "tanh"
    output_activation: Any = "identity"  # saturated outputs would tie
    first_spread: float = 1.0
    weight_start: float = 1.0
    weight_share: float = 0.2
