"""Levels coevolve with pilots. The minimal criterion is to clear a level with one life."""

from collections.abc import Sequence
from functools import partial
from operator import attrgetter
from typing import Any

import numpy as np

import manyways as mw
from manyways import asteroids
from manyways.asteroids.presets.blend import PilotSearchSettings

_WHOLE = 2**31  # as `frames`, it films a game to its end
_ABOUT = (
    "A level is a set of rocks, to be cleared with one life. In its picture, a yellow line shows"
    " where a rock is heading."
)


class PilotBootstrap(PilotSearchSettings, mw.BootstrapSettings):
    levels: int = mw.setting(10, "Random seed levels, of two medium rocks.", 1, 100_000)
    tasks = property(attrgetter("levels"))


class LevelSettings(asteroids.LevelMutation, mw.QueueSettings):
    capacity: int = 50
    batch: int = 10


class MccAsteroidsSettings(mw.CriterionSettings):
    batches: int = 1000
    measure_every: int = 50
    agents: mw.AgentSettings = mw.AgentSettings(weight_sigma=0.2)
    levels: LevelSettings = mw.setting(LevelSettings(), "The levels' queue and mutation.")
    game: asteroids.Rules = mw.setting(
        asteroids.Rules(), "The game. A level has one life and no waves."
    )
    bootstrap: PilotBootstrap = PilotBootstrap()
    tasks = property(attrgetter("levels"))


def _setup(settings: MccAsteroidsSettings, threads: int, device: Any) -> mw.Domain:
    rules = settings.game

    def guide(pilots: mw.Networks, level: asteroids.Level) -> mw.Result:
        games = asteroids.play(pilots, [level], threads, rules, "MTR")
        return mw.Result(games.scores, games.behaviors, solved=games.cleared, steps=games.steps)

    return mw.Domain(
        asteroids.criterion(rules, threads, device),
        rules.inputs,
        rules.outputs,
        new_task=partial(asteroids.random_level, rules=rules),
        mutate=partial(settings.levels.mutate, rules=rules),
        guide=guide,
        draw=lambda pilot, level, seed: asteroids.film(pilot, level, rules, frames=_WHOLE),
        task_distance=lambda one, other: abs(one.hits - other.hits),
        presentation=asteroids.presentation(rules, _ABOUT),
    ).changed(
        presentation=mw.Presentation(
            title="Asteroids levels and pilots",
            terms={"hits": "The shots that clear a level.", "rocks": "A level's first rocks."},
            task="level",
            solved="cleared",
            traits=lambda level: {"hits": level.hits, "rocks": len(level.rocks)},
            differences=_differences,
            picture=lambda find: asteroids.draw_level(find.task, rules),
            save=lambda find, path, solved_by: find.task.save(path, solved_by=solved_by),
            load=asteroids.load_level,
        )
    )


def _differences(finds: Sequence[mw.Find]) -> list[list[float]]:
    """Their numbers of each size of rock, and the rocks' speed."""
    rocks = [find.task.rocks for find in finds]
    return [
        [*np.bincount(r[:, 0].astype(int), minlength=3), np.abs(r[:, 3:]).mean()] for r in rocks
    ]


LEVELS = mw.Domain(
    setup=_setup,
    settings=MccAsteroidsSettings,
    live=("hits_mean", "rocks_mean", "share_cleared", "seed_share_cleared"),
)
