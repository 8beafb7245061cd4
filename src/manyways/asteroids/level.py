"""A level: rocks to clear with one life, and a seed for their fragments."""

from collections.abc import Hashable, Iterable, Sequence
from functools import cached_property
from typing import Any, Literal

import numpy as np
from numpy.typing import ArrayLike
from pydantic import Field, field_validator

from manyways.asteroids.game_state import Openings
from manyways.asteroids.rules import FIELD, SIZES, Rules
from manyways.base.arrays import checked_int, finite_array, in_order, starts_of
from manyways.base.errors import InputError, about
from manyways.base.files import AnyPath, TypedRecord, check_version, checked, read_json, write_json
from manyways.base.frozen import read_only
from manyways.base.state import State
from manyways.worlds.problem import Problem, checked_notes

FORMAT = 1
MAX_ROCKS = 1_000
MAX_ROCK_SPEED = 0.1
MAX_SEED = 2**63 - 1


class Level(Problem):
    """Rocks round a ship at (0.5, 0.5). `changed` gives an edited copy.

    `rocks` is (rocks, 5): rows of size (0 small to 2 large), x, y, vx, vy.
    """

    _how_to_edit = "use level.changed(rocks=..., seed=...) for an edited copy"
    rocks: np.ndarray
    seed: int  # fixes how the rocks split

    def __init__(self, rocks: ArrayLike, seed: int = 0) -> None:
        self._fix(
            rocks=read_only(finite_array(rocks, "rocks")),
            seed=checked_int(seed, "seed", 0, MAX_SEED),
        )
        if self.rocks.shape[1:] != (5,) or not 0 < len(self.rocks) <= MAX_ROCKS:
            raise InputError(
                f"rocks must be 1 to {MAX_ROCKS:,} rows of size, x, y, vx, vy, not the shape"
                f" {self.rocks.shape}"
            )
        wrong = (
            np.abs(self.rocks - (1, 0.5, 0.5, 0, 0)) > (1, 0.5, 0.5, MAX_ROCK_SPEED, MAX_ROCK_SPEED)
        ).any(axis=1) | (self.rocks[:, 0] % 1 != 0)
        if wrong.any():
            raise InputError(
                f"rocks[{wrong.argmax()}] needs a size of 0, 1 or 2, x and y from 0 to 1, and vx"
                f" and vy within {MAX_ROCK_SPEED}"
            )

    @cached_property
    def table(self) -> np.ndarray:
        """The rocks as the kernel reads them."""
        table = (self.rocks - (0, 0.5, 0.5, 0, 0)) * (1, FIELD, FIELD, FIELD, FIELD)
        return read_only(np.rint(table).astype(np.int64))

    @cached_property
    def key(self) -> Hashable:
        return self.rocks.tobytes(), self.seed

    @cached_property
    def hits(self) -> int:
        """How many it takes to clear the level."""
        return int((2 ** (self.rocks[:, 0] + 1) - 1).sum())

    def as_json(self) -> dict[str, Any]:
        rocks = [
            {"size": SIZES[int(size)], "x": x, "y": y, "vx": vx, "vy": vy}
            for size, x, y, vx, vy in self.rocks.tolist()
        ]
        return {"seed": self.seed, "rocks": rocks}

    def save(self, path: AnyPath, **more: Any) -> None:
        """Write it as JSON, with `solved_by` or `metadata` if given."""
        notes = checked_notes(more, ("solved_by", "metadata"))
        write_json(path, {"format_version": FORMAT, **self.as_json(), **notes})

    def state(self) -> State:
        return {"rocks": self.rocks, "seed": self.seed}

    def __repr__(self) -> str:
        return f"<Level: {len(self.rocks)} rocks, {self.hits} hits>"


class _Rock(TypedRecord):
    size: Literal["small", "medium", "large"]
    x: float
    y: float
    vx: float
    vy: float

    @field_validator("size", mode="before")
    @classmethod
    def _lowercase(cls, size: Any) -> Any:
        return size.lower() if isinstance(size, str) else size


class _File(TypedRecord):
    format_version: int = FORMAT
    seed: int = 0
    solved_by: Any = None
    metadata: Any = None
    rocks: list[_Rock] = Field(max_length=MAX_ROCKS, fail_fast=True)


def load_level(path: AnyPath) -> Level:
    """Read a level from its JSON file."""
    content = read_json(path)
    with about(path):
        file = checked(_File, content)
        check_version(file.format_version, FORMAT)
        return Level(
            [(SIZES.index(rock.size), rock.x, rock.y, rock.vx, rock.vy) for rock in file.rocks],
            file.seed,
        )


def checked_starts(starts: Iterable[int | Level]) -> list[int | Level]:
    """Each is a level, or the seed of an ordinary game."""
    if (
        not isinstance(starts, Iterable)
        or isinstance(starts, str)
        or getattr(starts, "ndim", 1) != 1
    ):
        raise InputError(f"expected a list of seeds or levels, not {starts!r:.60}")
    return [
        start if isinstance(start, Level) else checked_int(start, f"seeds[{index}]", 0, MAX_SEED)
        for index, start in enumerate(in_order(starts, "seeds"))
    ]


def openings_of(games: Sequence[int | Level], rules: Rules) -> Openings:
    """From checked seeds and levels."""
    none = np.zeros((0, 5), np.int64)
    seeds = [game.seed if isinstance(game, Level) else game for game in games]
    tables = [game.table if isinstance(game, Level) else none for game in games]
    most = max(
        (len(table) or rules.first_rocks + rules.last_wave - 1 for table in tables), default=0
    )
    return Openings(
        np.array(seeds, np.int64), np.concatenate([none, *tables]), starts_of(tables), 4 * most
    )
