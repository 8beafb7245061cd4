"""Strong pilots that fly in different ways: radar, and MAP-Elites over thrust and speed."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

import manyways as mw
from manyways import asteroids
from manyways.asteroids.presets.blend import GAME_SEEDS, TERMS, GameSearchSettings

_TRACK_STEPS, _STEPS_A_FRAME = 3000, 4
_AT_REST = 0.01  # keeps the weave of a ship that hardly moves near 0
_TERMS = {
    "roster lowest": "The lowest held-out score in the roster.",
    "thrust span": "The roster's highest thrust, less its lowest.",
    "speed": "The ship's mean speed, as a share of its top speed.",
    "weave": "Thrust as a share of thrust and speed: low for straight lines, and high for loops.",
    "behavior": "The square roots of thrust and speed, which give slow pilots more of the map.",
}


class Training(mw.Settings):
    first_rocks: int = asteroids.Rules.inherit("first_rocks", 11)
    lives: int = asteroids.Rules.inherit("lives", 1)
    steps: int = mw.setting(4000, "Steps after which a training game is cut off.", 1, 10**9)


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
    game: asteroids.Rules = asteroids.Rules(radar=1, foresight=40)
    training: Training = mw.setting(Training(), "How training games differ from whole ones.")


def _setup(settings: PilotsSettings, threads: int, device: Any) -> mw.Domain:
    whole, training = settings.game, settings.training
    short = whole.changed({"first_rocks": training.first_rocks, "lives": training.lives})
    styles = partial(asteroids.styles, threads=threads, settings=whole, device=device)

    def fly(networks: mw.Networks, seeds: Sequence[int], phase: str) -> mw.Result:
        cut: Any = {"settings": short, "steps": training.steps} if phase == "training" else {}
        games, means = styles(networks, seeds, ("thrust", "speed"), **cut)
        behaviors = np.sqrt(np.column_stack([*means.values()]))
        return mw.Result(
            games.scores, behaviors, metrics={"game_steps": games.steps}, steps=games.steps
        )

    def style(networks: mw.Networks, seeds: Sequence[int]) -> dict[str, np.ndarray]:
        thrust, speed, ground = styles(networks, seeds, ("thrust", "speed", "ground"))[1].values()
        weave = thrust / (thrust + speed + _AT_REST)
        return {"thrust": thrust, "speed": speed, "weave": weave, "ground": ground}

    about = (
        f"Training games are crowded, and end within {training.steps:,} steps, so the curves and"
        " the map have far lower scores than the roster, which plays whole games. In films, green"
        " shows what a pilot senses, and pink how a rock in view moves relative to the ship."
    )
    frames = _TRACK_STEPS // _STEPS_A_FRAME
    return mw.Domain(
        mw.Batched(fly),
        whole.inputs,
        whole.outputs,
        draw=partial(asteroids.film, rules=whole, frames=frames, dartboard=True),
        bounds=[(0, 0.85)],
        score_floor=0,
        seeds=GAME_SEEDS,
        presentation=asteroids.presentation(whole, about),
    ).changed(
        presentation=mw.Presentation(
            title="Asteroids pilots of different styles",
            terms={name: TERMS[name] for name in ("thrust", "ground", "game steps")} | _TERMS,
            handed_out=5,
            behaviors=["root of thrust", "root of speed"],
            baseline=0,
            style=style,
            conclude=_conclude,
        )
    )


def _conclude(found: mw.Findings, folder: Path, outcome: mw.Outcome) -> mw.Outcome:
    """Add the roster's lowest score, its span of thrust, and its tracks."""
    pilots = [pilot.metadata for pilot in found.controllers.values()]
    result = outcome.result | {
        "roster_lowest": min(pilot["held_out_score"] for pilot in pilots),
        "thrust_span": round(float(np.ptp([pilot["style"]["thrust"] for pilot in pilots])), 4),
    }

    def exhibits() -> Iterator[Any]:
        note = (
            f"Each pilot's first {_TRACK_STEPS:,} steps of the same held-out game. The line is blue"
            " where the ship coasts and red under thrust, and goes on across the edges. A yellow"
            " tick is a shot."
        )
        tracks = [track_of(file, pilot) for file, pilot in found.controllers.items()]
        yield mw.Gallery("The roster's tracks", {"": tracks}, note)
        yield from outcome.exhibits

    return replace(outcome, result=result, exhibits=exhibits())


def track_of(file: str, pilot: mw.Network) -> mw.Scene:
    score, thrust = pilot.metadata["held_out_score"], pilot.metadata["style"]["thrust"]
    caption = f"{Path(file).stem}: score {score:,.0f}, thrust {thrust:.2f}"
    return replace(asteroids.track(pilot, 0, steps=_TRACK_STEPS), caption=caption, files=[file])


PILOTS = mw.Domain(
    setup=_setup,
    settings=PilotsSettings,
    defaults={"selection": "elites"},
    live=("best_score", "coverage", "qd_score"),
)
