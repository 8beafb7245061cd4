"""A search's champion and roster: chosen on validation episodes, and scored on held-out ones."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from manyways.domain.bound import BoundDomain
from manyways.domain.episodes import Results
from manyways.history.logs import TASK
from manyways.history.opened import OpenedRun
from manyways.neat.network import Network
from manyways.results.outcome import Table
from manyways.search.diversity import Distances, by_outputs, by_rows, evenly, most_different
from manyways.search.hall_of_fame import Entry, revived_entry

_CLEAR = 3  # standard errors by which a finalist must beat the favorite of a strategy
_OPPONENTS = 20  # networks in a held-out episode of self-play, at most


class SearchRoster:
    """The champion, then the good networks that differ most, by the `files` that they go to.

    Their metadata has their figures. Held-out episodes have the seeds from 0, in every run.
    """

    def __init__(self, domain: BoundDomain, run: OpenedRun, files: Sequence[str]) -> None:
        self._domain, self.search, state = domain, domain.new_search(), run.checkpoint.experiment
        first_generation = self.search.ask()
        self.search.restore(state["search"])
        self.networks: dict[str, Network] = {}
        self.opponents: list[Network] = []  # under self-play, those that the roster is scored among
        if not self.search.hall.recent:
            return
        finalists, settled = self._finalists(state, len(files))
        chosen = self._choose(finalists, len(files), settled, run)
        self._find_opponents(chosen[0], [each.network for each in finalists], first_generation)
        self._test(chosen)
        self.networks = dict(zip(files, map(domain.described, chosen), strict=False))

    def save(self, folder: Path) -> None:
        for file, network in self.networks.items():
            network.save(folder / file)

    def table(self) -> Table:
        s, files = self._domain.settings, [each.metadata for each in self.networks.values()]
        note = f"Means over {s.held_out_episodes} held-out {self._domain.presentation.episode}s"
        note += ", against the first generation." if self.opponents else "."
        note += " The champion was chosen on others, so it need not lead here."
        if self._good < len(files):
            note += (
                f" Only the first {self._good} come {s.roster_quality:.0%} of the way to the"
                " champion's validation score and are as often viable; the rest are the next best."
            )
        extras = [name for name in ("held_out_viable", "held_out_solved") if name in files[0]]
        header = ["controller", "held-out score", "generation", *files[0].get("style", {})]
        header += [f"share {name.rpartition('_')[2]}" for name in extras]
        rows = [
            [name, file["held_out_score"], file["generation"], *file.get("style", {}).values()]
            + [file[extra] for extra in extras]
            + [network.connections, network.hidden]
            for (name, network), file in zip(self.networks.items(), files, strict=True)
        ]
        return Table("The roster", [*header, "connections", "hidden"], rows, note)

    def _finalists(self, state: Any, size: int) -> tuple[list[Entry], bool]:
        """And whether the first, which ended the run by passing the target, is the champion."""
        s = self._domain.settings
        finalists = self.search.hall.finalists(max(s.finalists, size), s.roster_quality)
        if not state["solver"]:
            return finalists, False
        solver = revived_entry(state["solver"])
        # After refining, it is only one good network among many.
        if getattr(s, "refine", 0) and s.is_refined(state["reached_at"], self.search.evaluations):
            return [solver, *(each for each in finalists if each.id != solver.id)], False
        return [solver, *(finalists if size > 1 else [])], True

    def _choose(
        self, finalists: Sequence[Entry], size: int, settled: bool, run: OpenedRun
    ) -> list[Network]:
        domain, networks = self._domain, [entry.network for entry in finalists]
        seeds = domain.seeds.of_validation(domain.settings.validation_episodes)
        if domain.tasks:
            tasks = self._validation_tasks(run, seeds)
            results = domain.episodes.on_tasks(networks, tasks, seeds, "validation")
        else:
            results = domain.play(networks, seeds, "validation")
        scores, viable = _ranked_scores(results), results.viable.mean(axis=1)
        validation = scores.mean(axis=1)
        champion = 0 if settled else self._best(finalists, scores)
        baseline, quality = domain.presentation.baseline, domain.settings.roster_quality
        baseline = self.search.hall.baseline or 0 if baseline is None else baseline
        best = validation[champion]
        good = validation >= min(best, quality * best + (1 - quality) * baseline)
        good &= viable >= viable[champion]
        order = np.lexsort((-validation, ~good, np.arange(len(good)) != champion))
        distances = self._distances(networks, seeds, results)
        chosen = order[most_different(lambda at: distances(order[at])[order], size, good.sum())]
        self._good = int(good[chosen].sum())
        return [
            networks[index].described(
                id=finalists[index].id,
                generation=finalists[index].generation + 1,
                training_score=finalists[index].score,
                validation_score=float(validation[index]),
            )
            for index in chosen.tolist()
        ]

    def _best(self, finalists: Sequence[Entry], scores: np.ndarray) -> int:
        best, favorite = int(scores.mean(axis=1).argmax()), self.search.strategy.favorite
        for index, entry in enumerate(finalists):
            if favorite and entry.id == favorite.id:
                leads = scores[best] - scores[index]
                return best if leads.mean() > _CLEAR * leads.std() / len(leads) ** 0.5 else index
        return best

    def _validation_tasks(self, run: OpenedRun, seeds: range) -> list[Any]:
        """Half are new, and half are from all along the run.

        The last frontier alone would not do: it is what the last networks happen to fail.
        """
        tasks, births, met = self._domain.tasks, run.checkpoint.history.births(TASK), []
        if tasks.mutate or self._domain.settings.curriculum == "own":
            ids = evenly(births["id"].tolist(), len(seeds) // 2)
            met = [tasks.revived(run.genome(each)) for each in ids]
        return met + [tasks.of_seed(seed) for seed in seeds[len(met) :]]

    def _distances(self, networks: list[Network], seeds: range, results: Results) -> Distances:
        if style := self._domain.presentation.style:
            return by_rows(np.column_stack(list(style(networks, seeds).values())), scaled=True)
        if results.behaviors is None:
            return by_outputs(networks)
        table = np.nan_to_num(results.behaviors, posinf=0, neginf=0)
        return lambda index: self.search.novelty.distances(table[index], table)

    def _find_opponents(self, champion: Network, finalists: list[Network], first: Any) -> None:
        """It is self-play if the champion's score depends on who plays beside it, and repeats."""
        domain = self._domain
        if not domain.episodes.batched:
            return
        strangers = evenly(first, max(min(domain.settings.finalists, _OPPONENTS) - 1, 1))
        peers = (finalists * len(strangers))[: len(strangers)]

        def score(others: list[Network]) -> Any:
            seeds = domain.seeds.of_validation(1)
            return _scores(domain.play([champion, *others], seeds, "validation"))[0]

        def alike(one: Any, other: Any) -> bool:
            return np.allclose(one, other, 1e-4, equal_nan=True)

        if not alike(among := score(strangers), score(peers)) and alike(among, score(strangers)):
            self.opponents = strangers

    def _held_out(self, networks: list[Network], seeds: range) -> Results:
        play = self._domain.play
        if not self.opponents:
            return play(networks, seeds, "held_out")
        each = [vars(play([own, *self.opponents], seeds, "held_out")) for own in networks]
        rows: Any = {
            name: np.array([one[name][0] for one in each]) if isinstance(part, np.ndarray) else part
            for name, part in each[0].items()
        }
        return Results(**rows)

    def _test(self, networks: list[Network]) -> None:
        shown, seeds = self._domain.presentation, range(self._domain.settings.held_out_episodes)
        results = self._held_out(networks, seeds)
        scores = _scores(results)
        finite, means = np.isfinite(scores), held_out_means(results)
        if finite.all() and (scores == scores.clip(-(2**53), 2**53).round()).all():
            scores = scores.astype(np.int64)
        figures: dict[str, Any] = {"score": means, f"{shown.episode}s": scores}
        if not results.viable.all():
            figures["viable"] = results.viable.mean(axis=1)
        if results.solved is not None:
            figures["solved"] = results.solved.mean(axis=1)
        style = dict(shown.style(networks, seeds)) if shown.style else {}
        if not style and results.behaviors is not None and results.behaviors.shape[1] <= 4:
            names = dict(enumerate(shown.behaviors))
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


def held_out_means(results: Results) -> np.ndarray:
    """An episode that was not viable counts for no more than the network's worst one that was."""
    finite = np.isfinite(scores := _scores(results))
    worst = np.where(finite & results.viable, scores, np.inf).min(axis=1, keepdims=True)
    counted = np.where(results.viable, scores, np.minimum(np.where(finite, scores, np.inf), worst))
    return np.where(np.isfinite(counted), counted, np.nan).mean(axis=1)


def _ranked_scores(results: Results) -> np.ndarray:
    """An episode that was not viable counts as the worst of all."""
    scores, viable = np.broadcast_arrays(_scores(results), results.viable)
    finite = scores[np.isfinite(scores)]
    return np.where(viable, scores, finite.min() if finite.size else 0)


def _scores(results: Results) -> np.ndarray:
    return np.zeros(results.viable.shape) if results.scores is None else results.scores


def _rounded(value: Any) -> Any:
    return round(value, 4) if isinstance(value, float) else value
