"""Levels coevolve with pilots. The minimal criterion is to clear a level with one life."""

from collections.abc import Iterator, Sequence
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from manyways.asteroids.blend import PilotSearchSettings
from manyways.asteroids.drawing import draw_level, film
from manyways.asteroids.evolution import LevelMutation, random_level
from manyways.asteroids.games import clears, described, play
from manyways.asteroids.level import Level
from manyways.asteroids.rules import OUTPUTS, Rules
from manyways.base.arrays import generator, limit_pairs
from manyways.base.errors import InputError
from manyways.base.settings import setting
from manyways.coevolution.algorithm import Coevolution
from manyways.coevolution.bootstrap import bootstrap
from manyways.coevolution.criterion import Batched
from manyways.coevolution.niches import ResourceLimit
from manyways.coevolution.population import MAX_CAPACITY, Population, QueueSettings
from manyways.experiments.bases import (
    CoevolutionExperiment,
    CoevolutionSettings,
    Find,
    distinct,
    evenly,
    spread,
)
from manyways.experiments.protocol import MAX_STEPS, Curves, Exhibit, Gallery, Outcome, Table
from manyways.neat.mutation import Mutation
from manyways.neat.network import Network
from manyways.neat.networks import Networks
from manyways.search.variety import most_different
from manyways.worlds.simulation import DeviceSettings

_SHOWN, _FILMED = 12, 3


class BootstrapSettings(PilotSearchSettings):
    agents: int = setting(20, "Seed pilots, each from a search of its own.", 1, MAX_CAPACITY)
    levels: int = setting(10, "Random seed levels, of two medium rocks.", 1, MAX_CAPACITY)
    budget: int = setting(
        50_000, "Evaluations after which a search gives up on its level.", 1, 10**10
    )


class PilotSettings(Mutation, QueueSettings):
    weight_sigma: float = 0.2


class LevelSettings(LevelMutation, QueueSettings):
    capacity: int = 50
    batch: int = 10


class MccAsteroidsSettings(DeviceSettings, CoevolutionSettings):
    batches: int = 1000
    uses: int = setting(5, "How many pilots a level may admit in its life.", 1, 10**9)
    measure_every: int = setting(
        50, "Batches between runs of every pilot on every level.", 1, MAX_STEPS
    )
    agents: PilotSettings = setting(PilotSettings(), "The pilots' queue and mutation.")
    levels: LevelSettings = setting(LevelSettings(), "The levels' queue and mutation.")
    game: Rules = setting(Rules(), "The game. A level has one life and no waves.")
    bootstrap: BootstrapSettings = setting(
        BootstrapSettings(), "The search that finds the seed pilots."
    )

    def check(self) -> None:
        seeds = self.bootstrap
        limit_pairs(self.agents.capacity, self.levels.capacity)
        if (
            not seeds.levels <= min(seeds.agents, self.levels.capacity)
            or seeds.agents > self.agents.capacity
        ):
            raise InputError(
                "bootstrap.levels must be at most bootstrap.agents, and each at most its queue's"
                " capacity"
            )


class MccAsteroids(CoevolutionExperiment):
    settings_type = MccAsteroidsSettings
    settings: MccAsteroidsSettings
    task_type = Level
    task_name = "levels"
    live = ("hits_mean", "rocks_mean", "share_cleared", "seed_share_cleared")

    def seeds(self) -> tuple[Sequence[Network], Sequence[Level]]:
        s, rng = self.settings, generator(self.settings.seed, 0)

        def attempt(networks: Networks, level: Level) -> tuple[Any, Any, Any]:
            games = play(networks, [level], self.threads, s.game, "MTR")
            return games.cleared[:, 0], games.scores[:, 0], games.behaviors

        new_level = partial(random_level, rules=s.game)
        new_search = partial(s.bootstrap.search, s.game.cells, len(OUTPUTS))
        levels = [new_level(rng) for _ in range(s.bootstrap.levels)]
        return bootstrap(
            levels,
            attempt,
            new_search,
            s.bootstrap.agents,
            s.bootstrap.budget,
            s.seed,
            new_level,
            log=self.log,
        )

    def coevolution(self, agents: Sequence[Network], tasks: Sequence[Level]) -> Coevolution:
        s = self.settings
        return Coevolution(
            Population(agents, s.agents, s.agents.capacity, s.agents.batch),
            Population(
                tasks,
                partial(s.levels.mutate, rules=s.game),
                s.levels.capacity,
                s.levels.batch,
                ResourceLimit(s.uses),
            ),
            Batched(
                partial(clears, threads=self.threads, settings=s.game, device=s.device), waves=4
            ),
            s.seed,
        )

    def step(self) -> dict[str, float]:
        row = super().step() | self._sizes()
        return row | self._shares() if self.mcc.batches % self.settings.measure_every == 0 else row

    def confirm(self, finds: Sequence[Find]) -> Sequence[bool]:
        pilots, levels = [find.solver for find in finds], [find.task for find in finds]
        pairs = [(index, index) for index in range(len(finds))]
        return clears(pilots, levels, pairs, self.threads, self.settings.game).tolist()

    def _sizes(self) -> dict[str, float]:
        levels = list(self.mcc.tasks)
        return spread("rocks", [len(level.rocks) for level in levels]) | spread(
            "hits", [level.hits for level in levels]
        )

    def _shares(self) -> dict[str, float]:
        levels = list(self.mcc.tasks)
        return {
            "share_cleared": self._share(list(self.mcc.agents), levels),
            "seed_share_cleared": self._share(self.mcc.agents.seeds, levels),
        }

    def _share(self, pilots: Sequence[Network], levels: Sequence[Level]) -> float:
        return float(play(pilots, levels, self.threads, self.settings.game).cleared.mean())

    def hand_out(self, folder: Path) -> Outcome:
        finds = self.confirmed(self.finds())
        for member in self.mcc.agents.members:
            described(member.genome, self.settings.game).save(folder / _pilot_file(member.id))
        self._save(finds, folder)
        result = {
            "agents": len(self.mcc.agents),
            "levels": len(finds),
            **self._sizes(),
            **self._shares(),
            "seed_share_of_first": self._share(self.mcc.agents.seeds, self.mcc.tasks.seeds),
        }
        message = (
            f"Found {len(finds)} cleared levels, of {result['rocks_min']} to {result['rocks_max']}"
            f" rocks, and {result['agents']} pilots. A seed pilot clears"
            f" {result['seed_share_of_first']:.1%} of the first levels and"
            f" {result['seed_share_cleared']:.1%} of these; a final pilot clears"
            f" {result['share_cleared']:.1%}."
        )
        return Outcome(result, message, self._exhibits(finds))

    def roster(self, folder: Path, size: int) -> Table:
        """The levels that differ most in their numbers of each size of rock, and in speed."""
        finds = distinct([find for finds in self.history().values() for find in finds])[::-1]
        traits = np.array(
            [
                [*np.bincount(f.task.table[:, 0], minlength=3), np.abs(f.task.rocks[:, 3:]).mean()]
                for f in finds
            ]
        )
        traits /= np.maximum(np.ptp(traits, axis=0), 1e-9)
        chosen = [
            finds[i]
            for i in most_different(lambda index: np.abs(traits - traits[index]).sum(axis=1), size)
        ]
        self._save(chosen, folder)
        rows = [
            [_level_file(f.task_id), _pilot_file(f.solver_id), len(f.task.rocks), f.task.hits]
            for f in chosen
        ]
        return Table("Roster", ["level", "cleared by", "rocks", "hits"], rows)

    def _save(self, finds: Sequence[Find], folder: Path) -> None:
        for find in finds:
            described(find.solver, self.settings.game).save(folder / _pilot_file(find.solver_id))
            find.task.save(
                folder / _level_file(find.task_id), solved_by=_pilot_file(find.solver_id)
            )

    def _exhibits(self, finds: list[Find]) -> Iterator[Exhibit]:
        rules, films = self.settings.game, []
        for find in evenly(sorted(finds, key=lambda find: -find.task.hits), _FILMED):
            steps = int(play([find.solver], [find.task], 1, rules).steps[0, 0])
            films.append(film(find.solver, find.task, rules, max(4, -(-steps // 600))))
            films[-1].caption = f"level {find.task_id}"
        yield Gallery("Final levels, cleared by their pilots", {"": films})
        pages = {
            f"batch {batch:,}": [
                draw_level(f.task, rules, f"level {f.task_id}: {f.task.hits} hits")
                for f in evenly(finds, _SHOWN)
            ]
            for batch, finds in self.history().items()
        }
        yield Gallery(
            "The levels over time",
            pages,
            "Each at its start; a line shows a rock's first 40 steps.",
        )
        yield Curves("Hits that it takes to clear a level", ["hits_max", "hits_mean", "hits_min"])
        yield Curves(
            "Share of the current levels that a pilot clears",
            ["share_cleared", "seed_share_cleared"],
        )
        yield Curves("Rocks in a level", ["rocks_max", "rocks_mean", "rocks_min"])
        yield from self.curves()


def _pilot_file(number: int) -> str:
    return f"controllers/pilot-{number:06}.json"


def _level_file(number: int) -> str:
    return f"levels/level-{number:06}.json"
