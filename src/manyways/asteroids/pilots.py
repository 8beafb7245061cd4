"""Choose a champion and a roster on validation games, and score them on games nothing has seen."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from manyways.asteroids.fly import DISTANCE, GRID, GROUND, STYLE
from manyways.asteroids.games import described, styles
from manyways.asteroids.rules import Rules
from manyways.experiments.protocol import Table
from manyways.neat.network import Network
from manyways.search.hall import Entry
from manyways.search.variety import most_different

# Held-out games have the seeds from 0, in every run; the others start here.
VALIDATION_SEEDS, TRAINING_SEEDS = 2**31, 2**32


@dataclass
class Jury:
    rules: Rules
    validation_games: int
    held_out_games: int
    quality: float
    threads: int

    def choose(self, entries: Sequence[Entry], size: int) -> list[Network]:
        """The champion, then good pilots whose styles differ most. Metadata has their figures."""
        seeds = range(VALIDATION_SEEDS, VALIDATION_SEEDS + self.validation_games)
        scores, style = styles(
            [entry.network for entry in entries], seeds, self.threads, self.rules
        )
        order = np.argsort(-scores.mean(axis=1), kind="stable")
        validation, style = scores.mean(axis=1)[order], style[order]
        style[:, GROUND] /= GRID * GRID  # now every measure spans about 1
        style[:, DISTANCE] *= 2
        good = int((validation >= self.quality * validation[0]).sum())
        chosen = most_different(
            lambda index: np.sqrt(np.square(style - style[index]).sum(axis=1)), size, good
        )

        networks = [entries[order[index]].network for index in chosen]
        scores, style = styles(networks, range(self.held_out_games), self.threads, self.rules)
        return [
            described(
                network,
                self.rules,
                generation=entries[order[index]].generation + 1,
                training_score=entries[order[index]].score,
                validation_score=validation[index],
                held_out_score=games.mean(),
                held_out_games=games,
                style=dict(zip(STYLE, measures.round(4).tolist(), strict=True)),
            )
            for network, index, games, measures in zip(networks, chosen, scores, style, strict=True)
        ]


def roster_table(pilots: dict[str, Network], quality: float) -> Table:
    scores = [pilot.metadata["validation_score"] for pilot in pilots.values()]
    good = int(sum(score >= quality * scores[0] for score in scores))
    shortfall = (
        f"Only the first {good} reach {quality:.0%} of the champion's validation score; the rest"
        " are the next best. " * (good < len(scores))
    )
    header = ["controller", "held-out score", "generation", *STYLE, "connections", "hidden"]
    rows = [
        [
            name,
            pilot.metadata["held_out_score"],
            pilot.metadata["generation"],
            *pilot.metadata["style"].values(),
            pilot.connections,
            pilot.hidden,
        ]
        for name, pilot in pilots.items()
    ]
    return Table(
        "The roster",
        header,
        rows,
        shortfall
        + "Means over held-out games: thrust, turn (right minus left), spin (either way), share of "
        f"steps on the trigger, distance to the rocks, and cells entered of {GRID * GRID}.",
    )
