"""The loop of a search: play a generation, tell its results, and write the history."""

import math
from collections import defaultdict
from collections.abc import Sequence
from typing import Any, ClassVar

import numpy as np

from manyways.base.arrays import generator
from manyways.base.errors import InputError
from manyways.base.state import State
from manyways.coevolution.queues import NOBODY
from manyways.domain.episodes import Results
from manyways.domain.fingerprint import fingerprint
from manyways.domain.settings import SearchRunSettings
from manyways.history.genomes import network_bytes, networks_bytes, task_bytes
from manyways.history.logs import AGENT, TASK
from manyways.neat.networks import Networks
from manyways.results.measures import map_figures, network_sizes
from manyways.results.search_exhibits import SEARCH_CURVES
from manyways.runners.experiment import Experiment, StepCounts
from manyways.search.hall_of_fame import UNSCORED, Entry, revived_entry, stored_entry
from manyways.search.search import Search

_TASKS = 3  # the key of the curriculum's random stream
_FIRST_TASK = 2**40  # their ids begin far above the networks'


class SearchExperiment(Experiment):
    """Steps `self.search`. A `Domain`, or you, supply `new_search`, `evaluate` and `hand_out`."""

    settings_type: ClassVar[Any] = SearchRunSettings
    live: ClassVar[Sequence[str]] = ("best_score", "mean_score", "species")
    curves = SEARCH_CURVES
    _to_define = ("new_search", "evaluate", "hand_out")

    def setup(self) -> None:
        self.search = self.new_search()
        self.search.keep_map()
        self._solver: Entry | None = None  # the network that ended the run by passing the target
        self._reached_at = 0  # the evaluations when a score first reached the target
        self._own_names: list[str] = []  # of every metric that the domain has given
        self._steps, self._evaluating = StepCounts(), False
        self._curriculum = self.bound_domain and self.bound_domain.new_curriculum()
        self._tasks: Sequence[Any] = ()  # those that the last generation met

    def new_search(self) -> Search:
        """The `Search` that the run steps."""
        return self.bound_domain.new_search()

    def evaluate(self, networks: Networks) -> Sequence[Any]:
        """The arguments of `Search.tell`. Key any randomness by `self.search.generation`."""
        domain, s, self._evaluating = self.bound_domain, self.settings, True
        seeds = domain.seeds.of_generation(s.seed, self.search.generation, s.episodes)
        asked = domain.episodes.steps
        if self._curriculum:
            results = self._on_tasks(networks, seeds)
        else:
            results = domain.episodes.play(networks, seeds, "training")
        viable, behaviors = results.may_breed, None
        scores: Any = np.zeros(len(networks))
        if viable.any():
            self._check_needs(results)
            scores, behaviors = results.scores, results.behaviors
            if scores is not None:
                scores = np.where(viable[:, None], scores, 0).mean(axis=1)
                self._try_for_target(networks, np.where(viable, scores, -np.inf))
        if self._curriculum:
            self._curriculum.add(self._tasks, results.scores, results.solved)
        self._counts = self._steps.add(int(results.steps.sum()), domain.episodes.steps - asked)
        solved = {} if results.solved is None else {"share_solved": results.solved.mean()}
        self._own, self._evaluating = results.metrics | solved, False
        return scores, behaviors, viable

    def step(self) -> dict[str, float]:
        search = self.search
        networks, parents = search.ask(), search.parents
        scores, behaviors, *viable = self.evaluate(networks)
        search.tell(scores, behaviors, *viable)
        species = search.last_species()
        counted = species != NOBODY
        values = np.full(len(networks), np.nan)
        row: dict[str, float] = {}
        if scores is not None and counted.any():
            values[counted] = np.array(scores, float).ravel()[counted]
            row = {"max_score": values[counted].max(), "mean_score": values[counted].mean()}
        if (champion := search.hall.champion) and champion.score != UNSCORED:
            row = {"best_score": champion.score} | row
        self._write_history(networks, parents, species, values, behaviors)
        row |= {"species": search.species, **network_sizes(networks)}
        row |= {"evaluations": search.evaluations, **map_figures(search)}
        row |= {} if counted.all() else {"not_viable": int((~counted).sum())}
        return self._with_domains(row | self._counts) if self.bound_domain else row

    def check_new_run(self) -> None:
        if self.bound_domain and self.bound_domain.check:
            self.bound_domain.check()

    def can_save_after_error(self) -> bool:
        return self._evaluating and self.search.generation > 0

    def fingerprint(self) -> State | None:
        if not (self.bound_domain and (hall := self.search.hall).champion):
            return None
        networks = [entry.network for entry in (hall.champion, *hall.recent)]
        return fingerprint(self.bound_domain, networks, ())

    def state(self) -> State:
        if recent := self.search.hall.recent:
            self._note_metadata(recent[0].network)
        self._note_task_type(self.bound_domain.tasks.kind if self._curriculum else None)
        state = {"search": self.search.state()}
        if not self.bound_domain:
            return state
        return state | {
            "solver": self._solver and stored_entry(self._solver),
            "reached_at": self._reached_at,
            "metrics": self._own_names,
            "step_counts": self._steps.counts,
            "curriculum": self._curriculum
            and self.bound_domain.tasks.stored_in(self._curriculum.state()),
        }

    def restore(self, state: State) -> None:
        self.search.restore(state["search"])
        if self.bound_domain:
            self._solver = state["solver"] and revived_entry(state["solver"])
            self._reached_at, self._own_names = state["reached_at"], state["metrics"]
            self._steps = StepCounts(state["step_counts"])
        if self._curriculum:
            self._curriculum.restore(self.bound_domain.tasks.revived_in(state["curriculum"]))

    def _on_tasks(self, networks: Networks, seeds: list[int]) -> Results:
        """Tasks share a seed, so that one call plays them all. One that repeats takes the next."""
        domain, rng = (
            self.bound_domain,
            generator(self.settings.seed, _TASKS, self.search.generation),
        )
        self._tasks = domain.tasks.chosen(self._curriculum, len(seeds), rng)
        turns = defaultdict[int, Any](lambda: iter(seeds))
        own = [next(turns[id(task)]) for task in self._tasks]
        return domain.episodes.on_tasks(networks, self._tasks, own, "training")

    def _check_needs(self, results: Results) -> None:
        strategy = self.search.strategy
        if strategy.needs_behaviors and results.behaviors is None:
            raise InputError(
                f"{strategy.why_behaviors}, the function must return Result(score, behavior=...)"
            )
        if strategy.needs_scores and results.scores is None:
            raise InputError(f"{strategy.why_scores}, the function must return a score")

    def _try_for_target(self, networks: Networks, scores: np.ndarray) -> None:
        """End the run if validation puts a network three standard errors over the target."""
        domain, s, best = self.bound_domain, self.settings, int(scores.argmax())
        if (target := domain.search.target) is None or scores[best] < target:
            return
        now = self.search.evaluations + len(networks)
        if s.stop_when_solved:
            seeds = domain.seeds.of_validation(s.validation_episodes)
            results = domain.play([networks[best]], seeds, "validation")
            checks = results.scores
            at_ceiling = (checks == checks.max()).mean() > 0.5
            may_end = at_ceiling or s.is_refined(self._reached_at or now, now)
            if (may_end and results.viable.all()) and (
                checks.mean() - 3 * checks.std() / math.sqrt(checks.size) >= target
            ):
                number, generation = self.search.evaluations + best, self.search.generation
                self._solver = Entry(scores.item(best), generation, number, networks[best], None)
                self.finished = True
        self._reached_at = self._reached_at or now

    def _with_domains(self, row: dict[str, float]) -> dict[str, float]:
        """With the domain's own metrics, under names that ours leave free."""
        own = {
            f"own_{name}" if name in {*row, "generation"} else name: each
            for name, each in self._own.items()
        }
        self._own_names += [name for name in own if name not in self._own_names]
        return row | own

    def _write_history(
        self,
        networks: Networks,
        parents: np.ndarray,
        species: np.ndarray,
        scores: np.ndarray,
        behaviors: Any,
    ) -> None:
        step, count, counted = self.search.generation, len(networks), species != NOBODY
        every = getattr(self.settings, "keep_every", 1)
        # With none viable, the checkpoint does not hold this generation either.
        lineages, is_kept = self.search.strategy.has_lineages, step % every == 0
        if (is_kept and lineages) or not counted.any():
            genomes = networks_bytes(networks)
        else:
            genomes, top = [b""] * count, self.search.hall.recent[0].id % count if lineages else 0
            if lineages or is_kept:
                genomes[top] = network_bytes(networks.genome_bytes(top), networks.layout)
        if is_kept and self._tasks:
            ids = _FIRST_TASK + (step - 1) * len(self._tasks) + np.arange(len(self._tasks))
            self.run_history.record(TASK, list(map(task_bytes, self._tasks)), id=ids, step=step)
        place = np.full((count, 2), np.nan)
        if behaviors is not None and counted.any():
            rows = behaviors if counted.all() else [behaviors[at] for at in counted.nonzero()[0]]
            table = np.asarray(rows).reshape(np.count_nonzero(counted), -1)[:, :2]
            place[counted, : table.shape[1]] = table.clip(-1e38, 1e38)
        self.run_history.notes |= {"generational": True, "keep_every": every}
        self.run_history.notes |= {} if lineages else {"lineages": False}
        self.run_history.record(
            AGENT,
            genomes,
            id=(step - 1) * count + np.arange(count),
            step=step,
            parent=parents[:, 0],
            other_parent=parents[:, 1],
            niche=species,
            score=scores,
            behavior=place,
        )
