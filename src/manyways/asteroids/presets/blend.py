"""Evolve pilots on blended novelty and score (Smith, Tokarchuk and Fernando, 2015)."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial
from itertools import chain
from operator import attrgetter
from pathlib import Path
from typing import Any, Literal

import numpy as np

import manyways as mw
from manyways import asteroids

GAME_SEEDS = 2**31, 2**32, 2**63
_BEHAVIOR_STREAM = 1
_TOP_SCORERS, _GAMES_MET = 4, 10
_STYLE = "thrust", "turn", "spin", "fire", "distance", "ground"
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


class PilotSearchSettings(mw.SearchSettings):
    """The defaults of a search for pilots."""

    recurrent: bool = True
    add_connection: float = 0.1
    add_neuron: float = 0.005
    delete_connection: float = 0.03
    species: int = 3
    weight_share: float = 0.2
    weight_sigma: float = 0.3
    weight_start: float = 1.0


class GameSearchSettings(PilotSearchSettings, mw.ChampionSettings):
    games: int = mw.setting(
        10, "Games that a score is the mean of; new ones each generation.", 1, 10_000
    )
    validation_games: int = mw.setting(
        30, "Games that choose the champion and the roster.", 1, 10_000
    )
    held_out_games: int = mw.setting(100, "Games that nothing is chosen on.", 1, 100_000)
    game: asteroids.Rules = mw.setting(
        asteroids.Rules(), "The game. Lengths are in field widths, times in steps."
    )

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
    behavior: Literal["AC", "GC", "MAD", "MTR", "NA"] = mw.setting(
        "MTR", "What novelty is measured on."
    )
    behavior_size: int = mw.setting(100, "AC's input states, and NA's actions.", 1, 10_000)

    def check(self) -> None:
        super().check()
        if self.population * self.behavior_size > 50_000_000:
            raise mw.InputError("population x behavior_size is over the limit of 50,000,000")


def _setup(settings: AsteroidsSettings, threads: int, device: Any) -> mw.Domain:
    rules, kind, size = settings.game, settings.behavior, settings.behavior_size
    distance: Any = "hamming" if kind == "NA" else "euclidean"
    stream = np.random.SeedSequence(settings.seed, spawn_key=[_BEHAVIOR_STREAM])
    fixed = int(np.random.default_rng(stream).integers(*GAME_SEEDS[1:]))
    apart = mw.Novelty(distance).distances

    def fly(networks: mw.Networks, seeds: Sequence[int]) -> mw.Result:
        games = asteroids.play(networks, seeds, threads, rules, kind, fixed, size, device)
        behaviors: Any = games.behaviors
        spread = apart(behaviors, np.roll(behaviors, len(behaviors) // 2, 0))
        metrics = {"game_steps": games.steps, "behavior_spread": spread}
        for name, column in zip(_BEHAVIOR_NAMES.get(kind, []), behaviors.T, strict=False):
            metrics |= {f"{name}_mean": column.mean(), f"{name}_deviation": column.std()}
        return mw.Result(games.scores, behaviors, metrics=metrics, steps=games.steps)

    def style(networks: mw.Networks, seeds: Sequence[int]) -> dict[str, np.ndarray]:
        return asteroids.styles(networks, seeds, _STYLE, threads, rules)[1]

    about = f"A pilot's behavior here is {kind}, {_BEHAVIORS[kind]}."
    return mw.Domain(
        mw.Batched(fly),
        rules.inputs,
        rules.outputs,
        draw=partial(asteroids.film, rules=rules),
        distance=distance,
        bounds=_BOUNDS[kind],
        score_floor=0,
        seeds=GAME_SEEDS,
        presentation=asteroids.presentation(rules, about),
    ).changed(
        presentation=mw.Presentation(
            title="Asteroids pilots",
            terms=TERMS | {kind: f"A behavior: {_BEHAVIORS[kind]}."},
            behaviors=_BEHAVIOR_NAMES.get(kind, ()),
            baseline=0,
            style=style,
            conclude=None if rules.radar else _conclude,  # it counts a dartboard's states
        )
    )


def _conclude(found: mw.Findings, folder: Path, outcome: mw.Outcome) -> mw.Outcome:
    """Add the paper's Table 1: how differently the top scorers act."""
    best = found.top_scorers[:_TOP_SCORERS]
    for number, network in enumerate(best, 1):
        network.save(folder / f"controllers/top-{number}.json")
    met = asteroids.states_met(best, range(GAME_SEEDS[0], GAME_SEEDS[0] + _GAMES_MET))
    overall, in_play = asteroids.action_distances(best), asteroids.action_distances(best, *met)
    pairs = max(len(best) * (len(best) - 1), 1)
    result = outcome.result | {
        "action_distance": float(overall.sum() / pairs),
        "action_distance_met": float(in_play.sum() / pairs),
        "action_distances": overall.round(2).tolist(),
        "action_distances_met": in_play.round(2).tolist(),
    }

    def tables() -> Iterator[mw.Table]:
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
            yield mw.Table(f"Action distance over {states}", ["pilot", *names], rows, note)

    return replace(outcome, result=result, exhibits=chain(outcome.exhibits, tables()))


BLEND = mw.Domain(
    setup=_setup, settings=AsteroidsSettings, live=("best_score", "mean_score", "connections_mean")
)
