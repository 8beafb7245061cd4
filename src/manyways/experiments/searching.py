"""A search on any domain without tasks, and what it hands out."""

import math
import re
from collections.abc import Iterator
from copy import deepcopy
from dataclasses import replace
from functools import partial
from itertools import groupby
from pathlib import Path
from typing import Any, ClassVar

import numpy as np

from manyways.base.arrays import generator
from manyways.base.errors import InputError
from manyways.base.state import State
from manyways.drawing.sizes import ROOM, shortened
from manyways.experiments.bases import SearchExperiment
from manyways.experiments.domain import SEEDS
from manyways.experiments.episodes import Results
from manyways.experiments.history import AGENT
from manyways.experiments.hosting import Host
from manyways.experiments.jury import Jury
from manyways.experiments.mapping import Drawer, map_gallery, plotted, scatter
from manyways.experiments.migration import upgraded
from manyways.experiments.protocol import Curves, Exhibit, Gallery, Outcome, Table, readable
from manyways.experiments.settings import DomainSearchSettings
from manyways.experiments.telling import about_search, told
from manyways.neat.network import Network
from manyways.neat.networks import Networks
from manyways.search.hall_of_fame import Entry, revived_entry, stored_entry
from manyways.search.search import Search

_MOST_POINTS = 20_000


class DomainSearch(Host, SearchExperiment):
    settings_type: ClassVar[Any] = DomainSearchSettings
    live = SearchExperiment.live

    def new_search(self) -> Search:
        first, _, _ = self.domain.seeds or SEEDS
        self.validation_seeds = range(first, first + self.settings.validation_episodes)
        self.solver: Entry | None = None  # the network that ended the run by passing the target
        self.reached_at = 0  # the evaluations when a score first reached the target
        self._steps = 0  # when the last step began
        self._metrics: dict[str, float] = {}
        self.own_metrics: list[str] = []  # every name that the domain has given
        distance = self.domain.distance or "euclidean"
        s, own = self.settings, {}
        if self.domain.selection is not None:
            if s.selection != type(s).model_fields["selection"].default:
                raise InputError("this domain has its own selection, so that setting has no use")
            own["selection"] = deepcopy(self.domain.selection)
        search = s.search(*self.domain.shape, s.seed, distance, **own)
        search.keep_map().suggest(self.domain.bounds, self.domain.score_floor)
        return search

    def check_new_run(self) -> None:
        if self.domain.check:
            self.domain.check()

    def evaluate(self, networks: Networks) -> tuple[Any, Any, Any]:
        s = self.settings
        _, low, high = self.domain.seeds or SEEDS
        seeds = generator(s.seed, 0, self.search.generation).integers(low, high, s.episodes)
        results = self.episodes.play(networks, seeds.tolist())
        viable, scores = results.may_breed, results.scores
        if viable.any():
            self._check_needs(results)
        self._metrics = results.metrics
        if results.solved is not None:
            self._metrics["share_solved"] = results.solved.mean()
        if not viable.any():
            return np.zeros(len(networks)), None, viable
        if scores is not None:
            scores = np.where(viable[:, None], scores, 0).mean(axis=1)
            best = int(np.where(viable, scores, -np.inf).argmax())
            if self.domain.target is not None and scores[best] >= self.domain.target:
                self._try_for_target(networks, best, float(scores[best]))
        return scores, results.behaviors, viable

    def _check_needs(self, results: Results) -> None:
        strategy = self.search.strategy
        if strategy.needs_behaviors and results.behaviors is None:
            raise InputError(
                f"{strategy.why_behaviors}, the function must return Result(score, behavior=...)"
            )
        if strategy.needs_scores and results.scores is None:
            raise InputError(f"{strategy.why_scores}, the function must return a score")

    def _try_for_target(self, networks: Networks, best: int, score: float) -> None:
        """End the run if validation puts a network three standard errors over the target."""
        now = self.search.evaluations + len(networks)
        if self.settings.stop_when_solved:
            results = self.episodes.play([networks[best]], self.validation_seeds)
            checks: Any = results.scores
            at_ceiling = (checks == checks.max()).mean() > 0.5
            may_end = at_ceiling or self._left_to_refine(now) <= 0
            if (may_end and results.viable.all()) and (
                checks.mean() - 3 * checks.std() / math.sqrt(checks.size) >= self.domain.target
            ):
                number = self.search.evaluations + best
                self.solver = Entry(score, self.search.generation, number, networks[best], None)
                self.finished = True
        self.reached_at = self.reached_at or now

    def _left_to_refine(self, evaluations: int) -> int:
        """In generations."""
        since = evaluations - (self.reached_at or evaluations)
        return getattr(self.settings, "refine", 0) - since // self.settings.population

    def step(self) -> dict[str, float]:
        self._steps = self.search.generation
        row = super().step()
        own = {
            f"own_{name}" if name in {*row, "generation"} else name: each
            for name, each in self._metrics.items()
        }
        self.own_metrics += [name for name in own if name not in self.own_metrics]
        return row | own

    def can_save_after_error(self) -> bool:
        return self.search.generation == self._steps > 0

    def state(self) -> State:
        solver = self.solver and stored_entry(self.solver)
        own = {"solver": solver, "reached_at": self.reached_at, "metrics": self.own_metrics}
        return super().state() | own

    def restore(self, state: State) -> None:
        super().restore(state := upgraded(state, self.run_history))
        self.solver = state["solver"] and revived_entry(state["solver"])
        self.reached_at, self.own_metrics = state["reached_at"], state["metrics"]

    def hand_out(self, folder: Path) -> Outcome:
        return told(self._found(folder), about_search, self)

    def _found(self, folder: Path) -> Outcome:
        result: dict[str, Any] = {"evaluations": self.search.evaluations}
        if not self.search.hall.recent:
            return Outcome(result, "No network was viable, so there is no champion.", self.curves)
        names = [self.shown.champion]
        names += [f"{self.shown.agent}-{number + 1}" for number in range(1, self.shown.handed_out)]
        roster, table = self._save_roster([f"controllers/{name}.json" for name in names], folder)
        file, champion = next(iter(roster.items()))
        held_out = champion.metadata["held_out_score"]
        message = f"The champion is {file}, after {result['evaluations']:,} evaluations."
        if self.search.hall.baseline is not None:
            result = {"best_score": self.search.best_score, "held_out_score": held_out} | result
            message = (
                f"The champion, {file}, scores {readable(held_out)} on"
                f" {self.settings.held_out_episodes} {self.shown.episode}s that nothing was chosen"
                f" on, after {result['evaluations']:,} evaluations."
            )
        for name in sorted(champion.metadata.keys() & {"held_out_viable", "held_out_solved"}):
            result[name] = champion.metadata[name]
        if self.domain.target is not None:
            result["solved"] = held_out >= self.domain.target
        outcome = Outcome(result | self.map_figures(), message, self._exhibits(roster, table))
        self.champion = champion
        return self.shown.conclude(self, folder, outcome) if self.shown.conclude else outcome

    def roster(self, folder: Path, size: int) -> Table:
        if not self.search.hall.recent:
            raise InputError("no network of this run was viable, so it has no roster")
        names = [f"{self.shown.agent}-{number + 1}.json" for number in range(size)]
        return self._save_roster(names, folder)[1]

    def behaviors(self) -> tuple[np.ndarray, int]:
        """The first two numbers of every nth behavior of the whole run, and that n."""
        births = self.run_history.births(AGENT)
        places = births["behavior"][:: max(-(-len(births) // _MOST_POINTS), 1)]
        stride = round(self.search.evaluations / max(len(places), 1))
        return places[np.isfinite(places).all(axis=1)].astype(float), stride

    def map_exhibits(self, draw: Drawer | None = None) -> Iterator[Exhibit]:
        """The map and its curves, if there is one."""
        if (figures := self.map_figures()) and self.search.map:
            yield map_gallery(self.search.map, draw or partial(plotted, self.shown.behaviors))
            yield from self.map_curves[: len(figures)]

    def _save_roster(self, names: list[str], folder: Path) -> tuple[dict[str, Network], Table]:
        s, baseline = self.settings, self.shown.baseline
        jury = Jury(
            self.episodes,
            self.shown,
            self.search.novelty,
            self.validation_seeds,
            s.held_out_episodes,
            s.roster_quality,
            (self.search.hall.baseline or 0) if baseline is None else baseline,
        )
        finalists = self.search.hall.finalists(max(s.finalists, len(names)), s.roster_quality)
        # After refining, the network that ended the run is only one good one among many.
        refined = getattr(s, "refine", 0) and self._left_to_refine(self.search.evaluations) <= 0
        settled = bool(self.solver) and not refined
        if self.solver:
            others = [each for each in finalists if settled or each.id != self.solver.id]
            finalists = [self.solver, *([] if settled and len(names) == 1 else others)]
        chosen = jury.choose(finalists, len(names), settled)
        roster = dict(zip(names, map(self.described, chosen), strict=False))
        for name, network in roster.items():
            network.save(folder / name)
        return roster, jury.table(roster)

    def _exhibits(self, roster: dict[str, Network], table: Table) -> Iterator[Exhibit]:
        if self.domain.draw:
            films = [
                replace(
                    shortened(self.drawn(network, 0), ROOM // len(roster)),
                    caption=Path(name).stem,
                    files=[name],
                )
                for name, network in roster.items()
            ]
            who, where = ("roster", "Each in the same") if films[1:] else ("champion", "In a")
            note = f"{where} held-out {self.shown.episode}."
            yield Gallery(f"The {who} at play", {"": films}, note)
        if len(roster) > 1:
            yield table
        yield from self.map_exhibits()
        yield from self.curves if self.search.species else self.curves[:-1]
        for stem, names in groupby(self.own_metrics, partial(re.sub, "_(mean|deviation)$", "")):
            yield Curves(stem.replace("_", " ").capitalize(), list(names))
        behavior = self.search.hall.recent[0].behavior
        if behavior is not None and 2 <= len(behavior) <= 4 and len(places := self.behaviors()[0]):
            yield scatter(places, self.shown.behaviors)
        yield network_gallery("The champion's network", self.champion, next(iter(roster)))


def network_gallery(title: str, network: Network, file: str) -> Gallery:
    note = "Inputs are on the left and outputs on the right. A thicker link has a larger weight."
    return Gallery(title, {"": [replace(network.draw(), files=[file])]}, note)
