"""Levels coevolve with pilots. The minimal criterion is to clear a level with one life."""

from collections.abc import Sequence
from functools import partial
from operator import attrgetter
from typing import Any

import numpy as np

from manyways.asteroids.blend import PilotSearchSettings, about_pilots
from manyways.asteroids.drawing import WHOLE, draw_level, film
from manyways.asteroids.evolution import LevelMutation, random_level
from manyways.asteroids.games import UNWATCHED, play, run_games
from manyways.asteroids.level import Level, checked_starts, load_level
from manyways.asteroids.rules import OUTPUTS, Rules
from manyways.base.settings import setting
from manyways.coevolution.criterion import Batched
from manyways.coevolution.population import MAX_CAPACITY, QueueSettings
from manyways.experiments.domain import Domain, Find, Presentation, Result
from manyways.experiments.genomes import task_key
from manyways.experiments.settings import AgentSettings, BootstrapSettings, CriterionSettings
from manyways.neat.networks import Networks
from manyways.search.diversity import Distances, by_rows
from manyways.worlds.resident import Resident


class PilotBootstrap(PilotSearchSettings, BootstrapSettings):
    levels: int = setting(10, "Random seed levels, of two medium rocks.", 1, MAX_CAPACITY)
    tasks = property(attrgetter("levels"))


class LevelSettings(LevelMutation, QueueSettings):
    capacity: int = 50
    batch: int = 10


class MccAsteroidsSettings(CriterionSettings):
    batches: int = 1000
    measure_every: int = 50
    agents: AgentSettings = AgentSettings(weight_sigma=0.2)
    levels: LevelSettings = setting(LevelSettings(), "The levels' queue and mutation.")
    game: Rules = setting(Rules(), "The game. A level has one life and no waves.")
    bootstrap: PilotBootstrap = PilotBootstrap()
    tasks = property(attrgetter("levels"))


def _setup(settings: MccAsteroidsSettings, threads: int, device: Any) -> Domain:
    rules = settings.game

    def cleared(pilots: Networks, levels: Sequence[Level], pairs: np.ndarray, seed: int) -> Result:
        games = run_games(
            pilots,
            levels if isinstance(levels, Resident) else _collect(levels),
            pairs,
            threads,
            rules,
            UNWATCHED,
            device=device,
        )
        return Result(solved=games.cleared, steps=games.steps)

    def guide(pilots: Networks, level: Level) -> Result:
        games = play(pilots, [level], threads, rules, "MTR")
        return Result(games.scores, games.behaviors, solved=games.cleared, steps=games.steps)

    return Domain(
        Batched(cleared, waves=4, deterministic=True, collect=_collect),
        rules.inputs,
        OUTPUTS,
        new_task=partial(random_level, rules=rules),
        mutate=partial(settings.levels.mutate, rules=rules),
        guide=guide,
        draw=lambda pilot, level, seed: film(pilot, level, rules, frames=WHOLE),
        task_distance=lambda one, other: abs(one.hits - other.hits),
        presentation=Presentation(
            title="Asteroids levels and pilots",
            about=f"{about_pilots(rules)} A level is a set of rocks, to be cleared with one life."
            " In its picture, a yellow line shows where a rock is heading.",
            terms={"hits": "The shots that clear a level.", "rocks": "A level's first rocks."},
            agent="pilot",
            task="level",
            solved="cleared",
            metadata={"domain": "asteroids", "settings": rules.model_dump()},
            traits=lambda level: {"hits": level.hits, "rocks": len(level.rocks)},
            differences=_differences,
            picture=lambda find: draw_level(find.task, rules),
            save=lambda find, path, solved_by: find.task.save(path, solved_by=solved_by),
            load=load_level,
        ),
    )


def _collect(levels: Sequence[Level]) -> Resident:
    checked: list[Any] = checked_starts(levels)
    return Resident(checked, keys=np.array([hash(task_key(level)) for level in checked]))


def _differences(finds: Sequence[Find]) -> Distances:
    """By their numbers of each size of rock, and the rocks' speed."""
    rocks = [find.task.rocks for find in finds]
    rows = [
        [*np.bincount(r[:, 0].astype(int), minlength=3), np.abs(r[:, 3:]).mean()] for r in rocks
    ]
    return by_rows(rows, scaled=True)


LEVELS = Domain(
    setup=_setup,
    settings=MccAsteroidsSettings,
    live=("hits_mean", "rocks_mean", "share_cleared", "seed_share_cleared"),
)
