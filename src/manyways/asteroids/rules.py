"""The settings of the game, and the same numbers as kernels read them."""

import math
from functools import lru_cache
from typing import NamedTuple

from manyways.base.errors import InputError
from manyways.base.settings import Settings, setting

FIELD = 2**32  # positions are int32, so the field wraps as they overflow
COARSE = 2**16  # distances are measured on their top halves
MAX_CELLS = 32
OUTPUTS = ("left", "right", "thrust", "fire")
SHIP_SENSES = ("forward", "sideways")  # the radar's inputs: these, then the next for each rock
ROCK_SENSES = ("ahead", "right", "closeness", "radial", "tangential")
SIZES = ("small", "medium", "large")


class Rules(Settings):
    """The rules of the game.

    Lengths are in field widths, and times in steps, of which about 67 make a second.
    """

    sectors: int = setting(
        4, "Sectors of the dartboard; the first is centered ahead.", 2, MAX_CELLS
    )
    rings: int = setting(3, "Rings of the dartboard, of equal width.", 1, MAX_CELLS // 2)
    board_diameter: float = setting(0.8, "The dartboard's diameter, in field widths.", 0.01, 1)
    radar: int = setting(0, "Nearest rocks that a radar shows, in place of the dartboard.", 0, 8)
    foresight: int = setting(
        0, "The radar shows the rocks that will be nearest in so many steps.", 0, 1000
    )
    ship_radius: float = setting(0.0068, "The ship's radius.", 0, 0.1)
    turn_rate: float = setting(4.22, "Degrees of a full turn in a step.", 0, 180)
    thrust: float = setting(6.1e-5, "Speed gained from a step of full thrust.", 0, 0.1)
    max_speed: float = setting(0.0078, "The ship's top speed.", 1e-6, 0.1)
    shots: int = setting(4, "Most shots in flight.", 1, 64)
    shot_speed: float = setting(0.0077, "A shot's speed, added to the ship's.", 0, 0.1)
    shot_life: int = setting(72, "Steps that a shot lives.", 1, 10_000)
    reload: int = setting(10, "Least steps between shots.", 1, 10_000)
    small_radius: float = setting(0.0103, "A small rock's radius.", 0.001, 0.2)
    medium_radius: float = setting(0.0176, "A medium rock's radius.", 0.001, 0.2)
    large_radius: float = setting(0.0322, "A large rock's radius.", 0.001, 0.2)
    small_points: int = setting(100, "Points for a small rock.", 0, 10_000)
    medium_points: int = setting(50, "Points for a medium rock.", 0, 10_000)
    large_points: int = setting(20, "Points for a large rock.", 0, 10_000)
    rock_slowest: float = setting(0.001, "A new rock's least speed.", 0, 0.1)
    rock_fastest: float = setting(0.0025, "A new rock's greatest speed.", 0, 0.1)
    rock_distance: float = setting(0.25, "A new rock's least distance from the ship.", 0, 0.5)
    fragment_kick: float = setting(
        0.0015, "Most that a fragment's velocity differs from its parent's, on each axis.", 0, 0.1
    )
    fragment_fastest: float = setting(0.004, "A fragment's top speed.", 1e-6, 0.1)
    first_rocks: int = setting(3, "Large rocks in the first wave; each wave has one more.", 1, 100)
    last_wave: int = setting(30, "The game ends when this wave is cleared.", 1, 200)
    lives: int = setting(3, "Collisions that end a game.", 1, 1000)
    safe_steps: int = setting(129, "Steps that the ship is safe after a collision.", 0, 10_000)
    timer: int = setting(1000, "Steps without a hit that end a game.", 1, 10_000)

    def check(self) -> None:
        if self.cells > MAX_CELLS:
            raise InputError(
                f"sectors x rings is {self.cells}, over the limit of {MAX_CELLS} cells"
            )
        if self.rock_slowest > self.rock_fastest:
            raise InputError("rock_slowest must be at most rock_fastest")

    @property
    def cells(self) -> int:
        """How many cells the dartboard has."""
        return self.sectors * self.rings

    @property
    def outputs(self) -> tuple[str, ...]:
        """The names of a pilot's outputs."""
        return OUTPUTS

    @property
    def inputs(self) -> list[str]:
        """The names of a pilot's inputs."""
        if self.radar:
            return [f"ship {sense}" for sense in SHIP_SENSES] + [
                f"rock {rock + 1} {sense}" for rock in range(self.radar) for sense in ROCK_SENSES
            ]
        return [
            f"sector {sector} ring {ring}"
            for sector in range(self.sectors)
            for ring in range(self.rings)
        ]

    @property
    def slow_rock(self) -> float:
        """The top speed of a rock that no shot can cross in one step; negative if rocks are faster.

        What holds for a shot holds for the ship, which is slower and larger.
        """
        speed = 2 * min(self.radii) - self.shot_speed - self.max_speed
        return speed if speed > max(self.rock_fastest, self.fragment_fastest) else -1.0

    @property
    def radii(self) -> tuple[float, float, float]:
        """Of a small, a medium and a large rock."""
        return self.small_radius, self.medium_radius, self.large_radius


class Physics(NamedTuple):
    """Speeds are in FIELD units, and reaches are squared distances in COARSE ones."""

    # Tuples, because their lengths are part of their type: loops over them unroll.
    cotangents: tuple[float, ...]  # of the sector boundaries on one side
    ring_reaches: tuple[int, ...]
    shot_reaches: tuple[int, ...]  # by size of rock
    ship_reaches: tuple[int, ...]
    points: tuple[int, ...]
    thrust: float
    max_speed: float
    shot_speed: float
    rock_slowest: float
    rock_fastest: float
    rock_distance: float
    fragment_kick: float
    fragment_fastest: float
    slow_rock: float
    turn_rate: float
    sectors: int
    radar: int
    foresight: int
    shots: int
    shot_life: int
    reload: int
    first_rocks: int
    last_wave: int
    lives: int
    safe_steps: int
    timer: int


@lru_cache
def physics_of(rules: Rules) -> Physics:
    def reach(distance: float) -> int:
        return round((distance * COARSE) ** 2)

    boundaries = [(k + 0.5) * math.tau / rules.sectors for k in range(rules.sectors // 2)]
    first_length, first_copied = Physics._fields.index("thrust"), Physics._fields.index("turn_rate")
    return Physics(
        tuple(1 / math.tan(angle) for angle in boundaries),
        tuple(
            reach(rules.board_diameter / 2 * (ring + 1) / rules.rings)
            for ring in range(rules.rings)
        ),
        tuple(reach(radius) for radius in rules.radii),
        tuple(reach(radius + rules.ship_radius) for radius in rules.radii),
        (rules.small_points, rules.medium_points, rules.large_points),
        *(getattr(rules, name) * FIELD for name in Physics._fields[first_length:first_copied]),
        *(getattr(rules, name) for name in Physics._fields[first_copied:]),
    )
