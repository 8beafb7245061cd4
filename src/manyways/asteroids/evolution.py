"""How levels are born and mutate. The drift is towards more rocks; the criterion holds it back."""

import numpy as np

from manyways.asteroids.game_state import LARGE, MEDIUM, SMALL
from manyways.asteroids.level import MAX_ROCKS, MAX_SEED, Level
from manyways.asteroids.rules import Rules
from manyways.base.settings import Settings, setting
from manyways.lanes.random_streams import roulette

_LEAST_HITS = 6  # as for the two medium rocks of a seed level


def random_rock(size: int, rules: Rules, rng: np.random.Generator) -> np.ndarray:
    while not _clear_of_ship(place := rng.random(2), rules):
        pass
    heading = rng.normal(size=2)
    return np.array(
        [
            size,
            *place,
            *heading * rng.uniform(rules.rock_slowest, rules.rock_fastest) / _length(heading),
        ]
    )


def random_level(rng: np.random.Generator, rules: Rules) -> Level:
    """Two medium rocks, clear of the ship."""
    return Level([random_rock(MEDIUM, rules, rng) for _ in range(2)], int(rng.integers(MAX_SEED)))


class LevelMutation(Settings):
    """The mutation of a `Level`, which drifts towards more and faster rocks."""

    add_rock: float = setting(0.3, "Roulette weight of adding a small rock.", 0, 1)
    enlarge: float = setting(0.2, "Roulette weight of enlarging a rock.", 0, 1)
    speed_up: float = setting(0.2, "Roulette weight of speeding a rock up.", 0, 1)
    nudge: float = setting(0.28, "Roulette weight of shifting a rock.", 0, 1)
    remove_rock: float = setting(0.02, "Roulette weight of removing a rock.", 0, 1)
    speed_factor: float = setting(
        1.2, "What speeding up multiplies by, up to a fragment's top speed.", 1, 10
    )
    nudge_size: float = setting(0.03, "The largest shift on each axis.", 0, 0.5)

    def mutate(self, level: Level, rng: np.random.Generator, rules: Rules) -> Level:
        """A child with one change; the level itself if none can be made."""
        rocks = level.rocks.copy()
        speeds, shift = _length(rocks[:, 3:]), rng.uniform(-self.nudge_size, self.nudge_size, 2)
        candidates = [
            np.full(len(rocks), len(rocks) < MAX_ROCKS),
            rocks[:, 0] < LARGE,
            (speeds > 0) & (speeds < 0.999 * rules.fragment_fastest),
            _clear_of_ship((rocks[:, 1:3] + shift) % 1, rules),
            level.hits - (2 ** (rocks[:, 0] + 1) - 1) >= _LEAST_HITS,
        ]
        odds = self.add_rock, self.enlarge, self.speed_up, self.nudge, self.remove_rock
        choice = roulette(
            rng.random(),
            [weight * able.any() for weight, able in zip(odds, candidates, strict=True)],
        )
        if choice < 0:
            return level
        index = rng.choice(np.flatnonzero(candidates[choice]))
        if choice == 0:
            rocks = np.vstack([rocks, random_rock(SMALL, rules, rng)])
        elif choice == 1:
            rocks[index, 0] += 1
        elif choice == 2:
            rocks[index, 3:] *= min(self.speed_factor, rules.fragment_fastest / speeds[index])
        elif choice == 3:
            rocks[index, 1:3] = (rocks[index, 1:3] + shift) % 1
        else:
            rocks = np.delete(rocks, index, axis=0)
        return Level(rocks, level.seed)


def _length(vectors: np.ndarray) -> np.ndarray:
    return np.sqrt(np.square(vectors).sum(axis=-1))


def _clear_of_ship(places: np.ndarray, rules: Rules) -> np.ndarray:
    return _length(places - 0.5) >= rules.rock_distance
