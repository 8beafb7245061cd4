"""Strong pilots that fly in different ways: radar, and MAP-Elites over thrust and speed."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from manyways.asteroids.blend import GAME_SEEDS, TERMS, GameSearchSettings, about_pilots
from manyways.asteroids.drawing import REAL_TIME, film
from manyways.asteroids.fly import GROUND, SPEED, STYLE, THRUST, Watch
from manyways.asteroids.games import UNWATCHED, run_games
from manyways.asteroids.rules import OUTPUTS, Rules
from manyways.asteroids.tracks import TRACK_STEPS, track
from manyways.base.settings import Settings, setting
from manyways.coevolution.criterion import Batched
from manyways.drawing.scene import Scene
from manyways.experiments.domain import Domain, Presentation, Result
from manyways.experiments.protocol import Exhibit, Gallery, Outcome, readable
from manyways.experiments.searching import DomainSearch
from manyways.neat.network import load
from manyways.neat.networks import Networks

_FILM_FRAMES = TRACK_STEPS // REAL_TIME
_AT_REST = 0.01  # keeps the weave of a ship that hardly moves near 0
_TERMS = {
    "roster lowest": "The lowest held-out score in the roster.",
    "thrust span": "The roster's highest thrust, less its lowest.",
    "speed": "The ship's mean speed, as a share of its top speed.",
    "weave": "Thrust as a share of thrust and speed: low for straight lines, and high for loops.",
    "behavior": "The square roots of thrust and speed, which give slow pilots more of the map.",
}


class Training(Settings):
    first_rocks: int = Rules.inherit("first_rocks", 11)
    lives: int = Rules.inherit("lives", 1)
    steps: int = setting(4000, "Steps after which a training game is cut off.", 1, 10**9)


class PilotsSettings(GameSearchSettings):
    generations: int = 3000
    population: int = 128
    cells: int = 64
    recurrent: bool = False
    hidden: int = 3
    crossover: float = 1.0
    add_connection: float = 0.03
    add_neuron: float = 0.003
    delete_connection: float = 0.0
    weight_share: float = 0.1
    weight_sigma: float = 0.5
    weight_replace: float = 0.02
    weight_limit: float = 10.0
    keep_every: int = 500
    finalists: int = 100
    roster_quality: float = 0.2
    games: int = 8
    validation_games: int = 40
    game: Rules = Rules(radar=1, foresight=40)
    training: Training = setting(Training(), "How training games differ from whole ones.")


def _setup(settings: PilotsSettings, threads: int, device: Any) -> Domain:
    whole, training = settings.game, settings.training
    short = whole.changed({"first_rocks": training.first_rocks, "lives": training.lives})

    def played(networks: Networks, seeds: Sequence[int]) -> tuple[Result, np.ndarray]:
        """Training has seeds of its own. Validation and held-out games are whole."""
        in_training = min(seeds) >= GAME_SEEDS[1]
        rules, steps = (short, training.steps) if in_training else (whole, UNWATCHED.steps)
        watch = Watch(distance=False, ground=not in_training, steps=steps, speed=True)
        shape = len(networks), len(seeds)
        games = run_games(networks, seeds, None, threads, rules, watch, 0, device, styled=True)
        style = games.style.reshape(*shape, len(STYLE)).mean(axis=1)
        behaviors, lengths = np.sqrt(style[:, [THRUST, SPEED]]), games.steps.reshape(shape)
        metrics = {"game_steps": lengths}
        return Result(games.scores.reshape(shape), behaviors, metrics=metrics, steps=lengths), style

    def style(networks: Networks, seeds: Sequence[int]) -> dict[str, np.ndarray]:
        thrust, speed, ground = played(networks, seeds)[1].T[[THRUST, SPEED, GROUND]]
        weave = thrust / (thrust + speed + _AT_REST)
        return {"thrust": thrust, "speed": speed, "weave": weave, "ground": ground}

    return Domain(
        Batched(lambda networks, seeds: played(networks, seeds)[0]),
        whole.inputs,
        OUTPUTS,
        draw=partial(film, rules=whole, frames=_FILM_FRAMES, dartboard=True),
        bounds=[(0, 0.85)],
        score_floor=0,
        seeds=GAME_SEEDS,
        presentation=Presentation(
            title="Asteroids pilots of different styles",
            about=(
                f"{about_pilots(whole)} Training games are crowded, and end within"
                f" {training.steps:,} steps, so the curves and the map have far lower scores than"
                " the roster, which plays whole games. In films, green shows what a pilot senses,"
                " and pink how a rock in view moves relative to the ship."
            ),
            terms={name: TERMS[name] for name in ("thrust", "ground", "game steps")} | _TERMS,
            agent="pilot",
            episode="game",
            metadata={"domain": "asteroids", "settings": whole.model_dump()},
            handed_out=5,
            behaviors=["root of thrust", "root of speed"],
            baseline=0,
            style=style,
            conclude=_conclude,
        ),
    )


def roster_tracks(folder: Path) -> list[Scene]:
    """Of the pilots that a run handed out, in the first held-out game."""
    scenes = []
    for file in sorted(folder.glob("controllers/*.json")):
        pilot = load(file)
        score, thrust = pilot.metadata["held_out_score"], pilot.metadata["style"]["thrust"]
        caption = f"{file.stem}: score {readable(score)}, thrust {thrust:.2f}"
        scenes.append(replace(track(pilot, 0), caption=caption, files=[f"controllers/{file.name}"]))
    return scenes


def _conclude(run: DomainSearch, folder: Path, outcome: Outcome) -> Outcome:
    """Add the roster's lowest score, its span of thrust, and its tracks."""
    pilots = [load(file).metadata for file in folder.glob("controllers/*.json")]
    result = outcome.result | {
        "roster_lowest": min(pilot["held_out_score"] for pilot in pilots),
        "thrust_span": round(float(np.ptp([pilot["style"]["thrust"] for pilot in pilots])), 4),
    }

    def exhibits() -> Iterator[Exhibit]:
        note = (
            f"Each pilot's first {TRACK_STEPS:,} steps of the same held-out game. The line is blue"
            " where the ship coasts and red under thrust, and goes on across the edges. A yellow"
            " tick is a shot."
        )
        yield Gallery("The roster's tracks", {"": roster_tracks(folder)}, note)
        yield from outcome.exhibits

    return replace(outcome, result=result, exhibits=exhibits())


PILOTS = Domain(
    setup=_setup,
    settings=PilotsSettings,
    defaults={"selection": "elites"},
    live=("best_score", "coverage", "qd_score"),
)
