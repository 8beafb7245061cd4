"""Games of Asteroids as the parts of a `Domain`: the levels' criterion, and how pilots show."""

from collections.abc import Sequence
from functools import partial
from typing import Any

import numpy as np

from manyways.asteroids.drawing import REAL_TIME, film
from manyways.asteroids.games import UNWATCHED, play, run_games
from manyways.asteroids.level import Level, checked_starts
from manyways.asteroids.rules import Rules
from manyways.base.settings import Given, as_settings
from manyways.coevolution.criterion import Batched
from manyways.domain.episodes import Result
from manyways.domain.presentation import Presentation
from manyways.drawing.scene import Scene
from manyways.neat.network import Network
from manyways.neat.networks import Networks
from manyways.worlds.resident import Resident

_MOST_FRAMES = 1000


def criterion(
    rules: Given[Rules] = None, threads: int | None = None, device: Any = "cpu"
) -> Batched:
    """The function of a domain whose tasks are levels: whether each pilot clears its level."""
    rules = as_settings(rules, Rules)

    def cleared(pilots: Networks, levels: Sequence[Level], pairs: np.ndarray, seed: int) -> Result:
        games = run_games(pilots, levels, pairs, threads, rules, UNWATCHED, device=device)
        return Result(solved=games.cleared, steps=games.steps)

    return Batched(cleared, waves=4, deterministic=True, collect=_collect)


def presentation(rules: Given[Rules] = None, about: str = "") -> Presentation:
    """How pilots are named, described and replayed. `about` follows the words on the game."""
    rules = as_settings(rules, Rules)
    return Presentation(
        agent="pilot",
        episode="game",
        about=f"{_about(rules)} {about}".strip(),
        metadata={"domain": "asteroids", "settings": rules.model_dump()},
        replay=partial(_replay, rules),
    )


def _collect(levels: Sequence[Level]) -> Resident:
    checked: list[Any] = checked_starts(levels)
    return Resident(checked, keys=np.array([hash(level.key) for level in checked]))


def _replay(rules: Rules, pilot: Network, start: Any, *seed: int, senses: bool = False) -> Scene:
    """`start` is a level or a game's seed. A long game is shown faster, but whole."""
    games = play([pilot], [start], settings=rules)
    score, steps = games.scores.item(), games.steps.item()
    stride = max(REAL_TIME, -(-steps // _MOST_FRAMES))
    scene = film(pilot, start, rules, stride, _MOST_FRAMES + 1, senses)
    verdict = "cleared, " if games.cleared.item() else "not cleared, "
    scene.caption = f"{verdict * isinstance(start, Level)}{score:,} points in {steps:,} steps"
    return scene


def _about(rules: Rules) -> str:
    rocks = f"{rules.radar} rocks" if rules.radar > 1 else "rock"
    nearest = (
        f"that will be nearest in {rules.foresight} steps" if rules.foresight else "nearest it"
    )
    return (
        "A pilot steers the blue ship, and shoots rocks, the rings, which split when hit and"
        " destroy the ship on contact. "
    ) + (
        f"Its radar gives its own speed, and the place and motion of the {rocks} {nearest}."
        if rules.radar
        else "It sees only which cells of a dartboard around the ship hold a rock."
    )
