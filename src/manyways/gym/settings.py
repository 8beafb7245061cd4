"""The settings of runs on a Gymnasium environment."""

from typing import Any, Literal

from manyways.base.errors import InputError
from manyways.base.settings import Settings, setting
from manyways.experiments.settings import DomainSearchSettings
from manyways.neat.activations import Activation

USUAL = "CartPole-v1"


class EnvSettings(Settings):
    env: str = setting(USUAL, "The id of a registered environment.")
    options: dict[str, Any] = setting({}, "Keywords for gymnasium.make, as a table.")
    max_steps: int = setting(10_000, "Ends an episode that the environment does not.", 1, 10**9)
    scale_observations: bool = setting(
        True, "Whether to measure input_center and input_spread, if neither is given."
    )
    behavior: Literal["final", "mean"] = setting(
        "final", "What novelty is measured on: an episode's last or mean observation."
    )
    behavior_info: tuple[str, ...] = setting(
        (), "Keys of a step's info, whose numbers then stand in for that observation."
    )
    render: bool = setting(
        True, "Whether films show the environment's own pictures, or else plot the observations."
    )

    def check(self) -> None:
        super().check()
        if ":" in self.env:
            raise InputError(
                f"env {self.env!r} would import a module, which a setting may not; import it in a"
                " module of yours that has a manyways.gym.domain"
            )


class GymSettings(EnvSettings, DomainSearchSettings):
    """The settings of the `gym` preset. Subclass it to add your own."""

    population: int = 100
    episodes: int = 4
    validation_episodes: int = 50
    held_out_episodes: int = 100
    refine: int = 20
    species: int = 3
    stagnation: int = 0  # a species' record is mostly luck where scores are noisy
    crossover: float = 1.0
    hidden: int = 8
    activation: Activation = "tanh"
    output_activation: Literal["same", Activation] = "identity"  # saturated outputs would tie
    first_spread: float = 1.0
    weight_start: float = 1.0
    weight_share: float = 0.2

    @classmethod
    def _former_values(cls) -> dict[str, Any]:
        first = {"hidden": 0, "output_activation": "same", "first_spread": 0.0}
        return first | {"scale_observations": False, "refine": 0, "finalists": 10}
