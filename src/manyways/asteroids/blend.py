"""Evolve pilots on blended novelty and score (Smith, Tokarchuk and Fernando, 2015)."""

from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

import numpy as np

from manyways.asteroids.drawing import film
from manyways.asteroids.games import Behavior, described, play
from manyways.asteroids.measures import action_distances, states_met
from manyways.asteroids.pilots import TRAINING_SEEDS, VALIDATION_SEEDS, Jury, roster_table
from manyways.asteroids.rules import OUTPUTS, Rules
from manyways.base.arrays import generator, limit_pairs, mean_between
from manyways.base.settings import setting
from manyways.experiments.bases import SearchExperiment, SearchRunSettings
from manyways.experiments.protocol import Curves, Exhibit, Gallery, Outcome, Table
from manyways.neat.network import Network
from manyways.neat.networks import Networks
from manyways.search.search import Search, SearchSettings
from manyways.worlds.simulation import DeviceSettings

_GAMES, _BEHAVIOR = range(2)  # keys of random streams
_BEST, _ROSTER, _GAMES_MET = 4, 6, 10
_BEHAVIOR_NAMES = {"GC": ["ground"], "MAD": ["distance"], "MTR": ["thrust", "turn"]}


class PilotSearchSettings(SearchSettings):
    """The defaults of a search for pilots."""

    recurrent: bool = True
    add_connection: float = 0.1
    add_neuron: float = 0.005
    delete_connection: float = 0.03
    species: int = 3
    weight_share: float = 0.2
    weight_sigma: float = 0.3
    weight_start: float = 1.0


class AsteroidsSettings(PilotSearchSettings, DeviceSettings, SearchRunSettings):
    generations: int = 1000
    novelty: float = 1 / 6
    archive: int = 1000
    behavior: Behavior = setting("MTR", "What novelty is measured on.")
    behavior_size: int = setting(100, "AC's input states, and NA's actions.", 1, 10_000)
    games: int = setting(
        10, "Games that a score is the mean of; new ones each generation.", 1, 10_000
    )
    validation_games: int = setting(30, "Games that choose the champion and the roster.", 1, 10_000)
    held_out_games: int = setting(100, "Games that nothing is chosen on.", 1, 100_000)
    roster_quality: float = setting(
        0.75, "Share of the champion's validation score that a roster asks for.", 0, 1
    )
    game: Rules = setting(Rules(), "The game. Lengths are in field widths, times in steps.")

    def check(self) -> None:
        limit_pairs(self.population, max(self.games, self.behavior_size))


class Asteroids(SearchExperiment):
    settings_type = AsteroidsSettings
    settings: AsteroidsSettings
    live = ("best_score", "mean_score", "connections_mean")

    def new_search(self) -> Search:
        s = self.settings
        return s.search(
            s.game.cells, len(OUTPUTS), s.seed, "hamming" if s.behavior == "NA" else "euclidean"
        )

    def evaluate(self, networks: Networks) -> tuple[Any, Any]:
        s = self.settings
        seeds = generator(s.seed, _GAMES, self.search.generation).integers(
            TRAINING_SEEDS, 2**63, s.games
        )
        behavior_seed = int(generator(s.seed, _BEHAVIOR).integers(TRAINING_SEEDS, 2**63))
        self._games = play(
            networks,
            seeds.tolist(),
            self.threads,
            s.game,
            s.behavior,
            behavior_seed,
            s.behavior_size,
            s.device,
        )
        return self._games.scores.mean(axis=1), self._games.behaviors

    def step(self) -> Mapping[str, float]:
        row = dict(super().step())
        behaviors: Any = self._games.behaviors
        row["game_steps"] = self._games.steps.mean()
        row["behavior_spread"] = self.search.novelty.distances(
            behaviors, np.roll(behaviors, len(behaviors) // 2, 0)
        ).mean()
        for name, column in zip(
            _BEHAVIOR_NAMES.get(self.settings.behavior, []), behaviors.T, strict=False
        ):
            row |= {f"{name}_mean": column.mean(), f"{name}_deviation": column.std()}
        return row

    def hand_out(self, folder: Path) -> Outcome:
        s = self.settings
        pilots = self._pilots(_ROSTER)
        champion = pilots[0]
        roster = {
            f"controllers/{f'pilot-{n + 1}' if n else 'champion'}.json": pilot
            for n, pilot in enumerate(pilots)
        }
        for name, pilot in roster.items():
            pilot.save(folder / name)
        best = [
            described(
                entry.network, s.game, generation=entry.generation + 1, training_score=entry.score
            )
            for entry in self.search.hall.entries()[:_BEST]
        ]
        for number, network in enumerate(best, 1):
            network.save(folder / f"controllers/top-{number}.json")

        met = states_met(
            best, range(VALIDATION_SEEDS, VALIDATION_SEEDS + _GAMES_MET), self.threads, s.game
        )
        tables = action_distances(best), action_distances(best, *met)
        result = {
            "best_score": self.search.best_score,
            "held_out_score": champion.metadata["held_out_score"],
            "action_distance": mean_between(tables[0]),
            "action_distance_met": mean_between(tables[1]),
            "action_distances": tables[0].round(2).tolist(),
            "action_distances_met": tables[1].round(2).tolist(),
        }
        message = (
            f"The best training score was {result['best_score']:,.0f}. The champion,"
            f" controllers/champion.json, scores {result['held_out_score']:,.0f} on"
            f" {s.held_out_games} games that nothing was chosen on."
        )
        return Outcome(result, message, self._exhibits(roster, tables))

    def roster(self, folder: Path, size: int) -> Table:
        pilots = {
            f"pilot-{number}.json": pilot for number, pilot in enumerate(self._pilots(size), 1)
        }
        for name, pilot in pilots.items():
            pilot.save(folder / name)
        return roster_table(pilots, self.settings.roster_quality)

    def _pilots(self, size: int) -> list[Network]:
        s = self.settings
        return Jury(
            s.game, s.validation_games, s.held_out_games, s.roster_quality, self.threads
        ).choose(self.search.hall.entries(), size)

    def _exhibits(
        self, roster: dict[str, Network], tables: tuple[np.ndarray, np.ndarray]
    ) -> Iterator[Exhibit]:
        films = [film(pilot, 0, self.settings.game) for pilot in roster.values()]
        for scene, name in zip(films, roster, strict=True):
            scene.caption = Path(name).stem
        yield Gallery(
            "The roster at play", {"": films}, "The first minute of the same held-out game."
        )
        yield roster_table(roster, self.settings.roster_quality)
        yield from self.curves
        yield Curves(
            f"Behavior ({self.settings.behavior}): distance between two pilots", ["behavior_spread"]
        )
        for name in _BEHAVIOR_NAMES.get(self.settings.behavior, []):
            yield Curves(f"Behavior: {name}", [f"{name}_mean", f"{name}_deviation"])
        yield Curves("Steps in a game", ["game_steps"])
        for table, states in zip(
            tables, ("all input states", "the states that they meet"), strict=True
        ):
            names = [f"top-{number + 1}" for number in range(len(table))]
            rows = [[name, *row] for name, row in zip(names, table.round().tolist(), strict=True)]
            yield Table(
                f"Action distance over {states}",
                ["", *names],
                rows,
                "Percentage of states in which the top scorers act differently.",
            )
        yield Gallery("The champion's network", {"": [next(iter(roster.values())).draw()]})
