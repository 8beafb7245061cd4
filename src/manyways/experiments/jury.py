"""Choose a champion and a roster on validation episodes, and score them on held-out ones."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from manyways.experiments.domain import Presentation
from manyways.experiments.episodes import Episodes, Results
from manyways.experiments.protocol import Table
from manyways.neat.network import Network
from manyways.search.diversity import Distances, by_outputs, by_rows, most_different
from manyways.search.hall_of_fame import Entry
from manyways.search.novelty import Novelty


@dataclass
class Jury:
    """Held-out episodes have the seeds from 0, in every run."""

    episodes: Episodes
    shown: Presentation
    novelty: Novelty
    validation_seeds: Sequence[int]
    held_out_count: int
    quality: float
    baseline: float
    _good: int = 0  # how many of those last chosen were good enough

    def choose(self, finalists: Sequence[Entry], size: int, settled: bool) -> list[Network]:
        """The champion, then good networks that differ most. Their metadata has their figures.

        If the championship is `settled`, the first finalist has it.
        """
        networks = [entry.network for entry in finalists]
        results = self.episodes.play(networks, self.validation_seeds)
        validation = mean_scores(results)
        champion, viable = 0 if settled else validation.argmax(), results.viable.mean(axis=1)
        best = validation[champion]
        bar = min(best, self.quality * best + (1 - self.quality) * self.baseline)
        good = (validation >= bar) & (viable >= viable[champion])
        order = np.lexsort((-validation, ~good, np.arange(len(good)) != champion))
        distances = self._distances(networks, results)
        chosen = order[most_different(lambda at: distances(order[at])[order], size, good.sum())]
        self._good = int(good[chosen].sum())
        described = [
            networks[index].described(
                id=finalists[index].id,
                generation=finalists[index].generation + 1,
                training_score=finalists[index].score,
                validation_score=float(validation[index]),
            )
            for index in chosen.tolist()
        ]
        return self._tested(described)

    def table(self, roster: dict[str, Network]) -> Table:
        """Of the networks last chosen, by their files."""
        files = [network.metadata for network in roster.values()]
        note = f"Means over {self.held_out_count} held-out {self.shown.episode}s."
        note += " The champion was chosen on others, so it need not lead here."
        if self._good < len(files):
            note += (
                f" Only the first {self._good} come {self.quality:.0%} of the way to the champion's"
                " validation score and are as often viable; the rest are the next best."
            )
        extras = [name for name in ("held_out_viable", "held_out_solved") if name in files[0]]
        header = ["controller", "held-out score", "generation", *files[0].get("style", {})]
        header += [f"share {name.rpartition('_')[2]}" for name in extras]
        rows = [
            [name, file["held_out_score"], file["generation"], *file.get("style", {}).values()]
            + [file[extra] for extra in extras]
            + [network.connections, network.hidden]
            for (name, network), file in zip(roster.items(), files, strict=True)
        ]
        return Table("The roster", [*header, "connections", "hidden"], rows, note)

    def _distances(self, networks: list[Network], results: Results) -> Distances:
        if self.shown.style:
            style = self.shown.style(networks, self.validation_seeds)
            return by_rows(np.column_stack(list(style.values())), scaled=True)
        if results.behaviors is None:
            return by_outputs(networks)
        table = np.nan_to_num(results.behaviors, posinf=0, neginf=0)
        return lambda index: self.novelty.distances(table[index], table)

    def _tested(self, networks: list[Network]) -> list[Network]:
        seeds = range(self.held_out_count)
        results = self.episodes.play(networks, seeds)
        scores = _scores(results)
        finite = np.isfinite(scores)
        # An episode that was not viable counts for no more than the network's worst one that was.
        worst = np.where(finite & results.viable, scores, np.inf).min(axis=1, keepdims=True)
        counted = np.where(
            results.viable, scores, np.minimum(np.where(finite, scores, np.inf), worst)
        )
        means = np.where(np.isfinite(counted), counted, np.nan).mean(axis=1)
        if finite.all() and (scores == scores.clip(-(2**53), 2**53).round()).all():
            scores = scores.astype(np.int64)
        figures: dict[str, Any] = {"score": means, f"{self.shown.episode}s": scores}
        if not results.viable.all():
            figures["viable"] = results.viable.mean(axis=1)
        if results.solved is not None:
            figures["solved"] = results.solved.mean(axis=1)
        style = dict(self.shown.style(networks, seeds)) if self.shown.style else {}
        if not style and results.behaviors is not None and results.behaviors.shape[1] <= 4:
            names = dict(enumerate(self.shown.behaviors))
            style = {
                names.get(axis, f"behavior {axis}"): each
                for axis, each in enumerate(results.behaviors.T)
            }
        for index, network in enumerate(networks):
            network.metadata.update(
                {f"held_out_{name}": column[index].tolist() for name, column in figures.items()}
            )
            if style:
                network.metadata["style"] = {
                    name: _rounded(column[index].item()) for name, column in style.items()
                }
        return networks


def mean_scores(results: Results) -> np.ndarray:
    """Each network's, where an episode that was not viable counts as the worst of all."""
    scores, viable = np.broadcast_arrays(_scores(results), results.viable)
    finite = scores[np.isfinite(scores)]
    return np.where(viable, scores, finite.min() if finite.size else 0).mean(axis=1)


def _scores(results: Results) -> np.ndarray:
    return np.zeros(results.viable.shape) if results.scores is None else results.scores


def _rounded(value: Any) -> Any:
    return round(value, 4) if isinstance(value, float) else value
