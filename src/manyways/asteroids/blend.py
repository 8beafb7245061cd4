"""Evolve pilots on blended novelty and score (Smith, Tokarchuk and Fernando, 2015)."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial
from itertools import chain
from operator import attrgetter
from pathlib import Path
from typing import Any

import numpy as np

from manyways.asteroids.drawing import film
from manyways.asteroids.fly import STYLE
from manyways.asteroids.games import Behavior, play, styles
from manyways.asteroids.measures import action_distances, states_met
from manyways.asteroids.rules import OUTPUTS, Rules
from manyways.base.arrays import generator, limit_pairs, mean_between
from manyways.base.settings import setting
from manyways.coevolution.criterion import Batched
from manyways.experiments.domain import Domain, Presentation, Result
from manyways.experiments.protocol import Exhibit, Outcome, Table
from manyways.experiments.searching import DomainSearch
from manyways.experiments.settings import JurySettings
from manyways.neat.networks import Networks
from manyways.search.novelty import Novelty
from manyways.search.search import SearchSettings

GAME_SEEDS = 2**31, 2**32, 2**63
_BEHAVIOR_STREAM = 1
_TOP_SCORERS, _GAMES_MET = 4, 10
_BEHAVIOR_NAMES = {"GC": ["ground"], "MAD": ["distance"], "MTR": ["thrust", "turn"]}
_BOUNDS: dict[str, list[tuple[float, float]]] = {
    "AC": [(0, 1)],
    "GC": [(0, 400)],
    "MAD": [(0, 0.7)],
    "MTR": [(0, 1), (-1, 1)],
    "NA": [(0, 16)],
}
_BEHAVIORS = {
    "AC": "its outputs in a fixed set of random input states",
    "GC": "the ground covered: how many cells of a 20 x 20 grid the ship enters",
    "MAD": "the ship's mean distance to the rocks",
    "MTR": "the ship's mean thrust and rotation",
    "NA": "its first actions in a short game",
}
TERMS = {
    "ground": "How many cells of a 20 x 20 grid the ship enters.",
    "distance": "The ship's mean distance to the rocks, in field widths.",
    "thrust": "The engine's mean power, from 0 to 1.",
    "turn": "The mean turn, from -1, always one way, to 1, always the other.",
    "spin": "The mean size of a turn, either way, from 0 to 1.",
    "fire": "The share of steps with the trigger held.",
    "game steps": "The length of a game.",
    "behavior spread": "The mean distance between two pilots' behaviors.",
    "action distance": "The percentage of input states in which two top scorers act differently.",
    "action distance met": "Action distance over the states that they meet in play.",
}


def about_pilots(rules: Rules) -> str:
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


class GameSearchSettings(PilotSearchSettings, JurySettings):
    games: int = setting(
        10, "Games that a score is the mean of; new ones each generation.", 1, 10_000
    )
    validation_games: int = setting(30, "Games that choose the champion and the roster.", 1, 10_000)
    held_out_games: int = setting(100, "Games that nothing is chosen on.", 1, 100_000)
    game: Rules = setting(Rules(), "The game. Lengths are in field widths, times in steps.")

    def check(self) -> None:
        limit_pairs(self.population, self.games)

    episodes = property(attrgetter("games"))
    validation_episodes = property(attrgetter("validation_games"))
    held_out_episodes = property(attrgetter("held_out_games"))


class AsteroidsSettings(GameSearchSettings):
    generations: int = 1000
    novelty: float = 1 / 6
    archive: int = 1000
    # Scores are too noisy to tell that a species has stalled. Ending one only hands its share to
    # the newest structure, so networks would grow and grow, for no gain in score.
    stagnation: int = 0
    add_connection: float = 0.03
    add_neuron: float = 0.0005
    keep_every: int = 100
    finalists: int = 300
    behavior: Behavior = setting("MTR", "What novelty is measured on.")
    behavior_size: int = setting(100, "AC's input states, and NA's actions.", 1, 10_000)

    def check(self) -> None:
        limit_pairs(self.population, max(self.games, self.behavior_size))


def _setup(settings: AsteroidsSettings, threads: int, device: Any) -> Domain:
    rules, kind = settings.game, settings.behavior
    distance: Any = "hamming" if kind == "NA" else "euclidean"
    fixed = int(generator(settings.seed, _BEHAVIOR_STREAM).integers(*GAME_SEEDS[1:]))
    apart = Novelty(distance).distances

    def fly(networks: Networks, seeds: Sequence[int]) -> Result:
        games = play(networks, seeds, threads, rules, kind, fixed, settings.behavior_size, device)
        behaviors: Any = games.behaviors
        spread = apart(behaviors, np.roll(behaviors, len(behaviors) // 2, 0))
        metrics = {"game_steps": games.steps, "behavior_spread": spread}
        for name, column in zip(_BEHAVIOR_NAMES.get(kind, []), behaviors.T, strict=False):
            metrics |= {f"{name}_mean": column.mean(), f"{name}_deviation": column.std()}
        return Result(games.scores, behaviors, metrics=metrics, steps=games.steps)

    def style(networks: Networks, seeds: Sequence[int]) -> dict[str, np.ndarray]:
        return dict(zip(STYLE, styles(networks, seeds, threads, rules)[1].T, strict=False))

    return Domain(
        Batched(fly),
        rules.inputs,
        OUTPUTS,
        draw=partial(film, rules=rules),
        distance=distance,
        bounds=_BOUNDS[kind],
        score_floor=0,
        seeds=GAME_SEEDS,
        presentation=Presentation(
            title="Asteroids pilots",
            about=f"{about_pilots(rules)} A pilot's behavior here is {kind}, {_BEHAVIORS[kind]}.",
            terms=TERMS | {kind: f"A behavior: {_BEHAVIORS[kind]}."},
            agent="pilot",
            episode="game",
            metadata={"domain": "asteroids", "settings": rules.model_dump()},
            behaviors=_BEHAVIOR_NAMES.get(kind, ()),
            baseline=0,
            style=style,
            conclude=None if rules.radar else _conclude,  # it counts a dartboard's states
        ),
    )


def _conclude(run: DomainSearch, folder: Path, outcome: Outcome) -> Outcome:
    """Add the paper's Table 1: how differently the top scorers act."""
    best = [
        run.described(entry.network, generation=entry.generation + 1, training_score=entry.score)
        for entry in run.search.hall.entries()[:_TOP_SCORERS]
    ]
    for number, network in enumerate(best, 1):
        network.save(folder / f"controllers/top-{number}.json")
    met = states_met(
        best, range(GAME_SEEDS[0], GAME_SEEDS[0] + _GAMES_MET), run.threads, run.settings.game
    )
    overall, in_play = action_distances(best), action_distances(best, *met)
    result = outcome.result | {
        "action_distance": mean_between(overall),
        "action_distance_met": mean_between(in_play),
        "action_distances": overall.round(2).tolist(),
        "action_distances_met": in_play.round(2).tolist(),
    }

    def tables() -> Iterator[Exhibit]:
        names = [f"top-{number + 1}" for number in range(len(best))]
        note = "Percentage of states in which the top scorers act differently."
        for table, states in (
            (overall, "all input states"),
            (in_play, "the states that they meet"),
        ):
            rows = [
                [f"controllers/{name}.json", *row]
                for name, row in zip(names, table.round().tolist(), strict=True)
            ]
            yield Table(f"Action distance over {states}", ["pilot", *names], rows, note)

    return replace(outcome, result=result, exhibits=chain(outcome.exhibits, tables()))


BLEND = Domain(
    setup=_setup, settings=AsteroidsSettings, live=("best_score", "mean_score", "connections_mean")
)
