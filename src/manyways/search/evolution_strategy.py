"""An evolution strategy: the weights of one topology follow the slope that their samples show.

A *learner* is a mean, around which a generation has mirrored pairs of samples. It steps along their
centered ranks (Salimans et al., 2017), and its deviation follows the length of its recent path
(Hansen's cumulative adaptation) and whether nearer samples do better. What it hands out is the
running average of its mean, which has less of the noise of single steps.
"""

import math
from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from manyways.base.errors import InputError
from manyways.base.settings import Settings, setting
from manyways.base.state import State, require
from manyways.neat.genes import MAX_GENES, MAX_HIDDEN
from manyways.neat.layered import weight_count
from manyways.neat.network import Network
from manyways.neat.networks import Networks
from manyways.neat.weight_space import WeightSpace
from manyways.search.blend import scaled
from manyways.search.hall_of_fame import Elites, Entry, revived_entry, stored_entry
from manyways.search.selection import Generation, Pedigree
from manyways.search.strategy import Context, Strategy

_FIRST, _DEVIATION, _NARROWEST, _WIDEST = 0.5, 0.25, 0.002, 2.0  # of coordinates
_RATE, _DECAY = 0.2, 0.003  # a step in deviations, and the pull towards the start
_NARROWING, _WIDENING = 5, 1.05
_AVERAGED = 0.02  # the latest mean's least share of the running average
_LEAST_SAMPLES = 9  # of a learner that is steered
_GOOD = 0.9  # of the way from the first median to the first learner's
_APART = 10  # generations between the starts of two of them
_PATIENCE = 50  # generations with no good sample, after which a steered learner starts again
_MOST_SNAPSHOTS = 12


class EvolutionSettings(Settings):
    layers: tuple[int, ...] = setting((24,), "Under es, the neurons of each hidden layer.")
    memory: int = setting(0, "Under es, neurons that keep a value between steps.", 0, MAX_HIDDEN)
    learners: int = setting(
        5, "Under es, with behaviors: one learner for the score, and others steered apart.", 1, 100
    )


@dataclass
class Learner:
    mean: np.ndarray
    average: np.ndarray
    path: np.ndarray
    deviation: float = _DEVIATION
    steps: int = 0
    behind: int = 0  # generations since it had a good sample

    def samples(self, noise: np.ndarray, count: int) -> np.ndarray:
        """(count, coordinates): the average, the pairs, and in any place left the mean."""
        offsets = np.float32(self.deviation) * noise
        rows = [self.average[None], self.mean + offsets, self.mean - offsets, self.mean[None]]
        return np.concatenate(rows)[:count]

    def step(self, noise: np.ndarray, fitness: np.ndarray) -> None:
        """`fitness` is that of its pairs."""
        ranks = _ranks(fitness)
        slopes = ranks[: len(noise)] - ranks[len(noise) :]
        if not slopes.any():
            self.deviation = min(self.deviation * _WIDENING, _WIDEST)
            return
        # Standard normal where the ranks are random. BLAS would not sum in the same order anywhere.
        slopes = (slopes / math.sqrt(np.square(slopes).sum())).astype(np.float32)
        direction = (slopes[:, None] * noise).sum(axis=0)
        pull = _DECAY * min(self.deviation / _DEVIATION, 1) ** 2
        self.mean = (1 - pull) * self.mean + _RATE * self.deviation * direction
        self.steps += 1
        self.average = self.average + max(_AVERAGED, 3 / (self.steps + 2)) * (
            self.mean - self.average
        )

        fading = (len(noise) / 2 + 2) / (len(direction) + len(noise) / 2 + 5)
        self.path = (1 - fading) * self.path + math.sqrt(fading * (2 - fading)) * direction
        length = math.sqrt(np.square(self.path, dtype=float).mean())
        # On a peak the path is as long as a random one, but the nearer samples do better.
        heights = (ranks[: len(noise)] + ranks[len(noise) :]) / (len(ranks) - 1) - 1
        farther = (heights * np.square(noise).mean(axis=1)).mean()
        change = fading / (1 + fading) * (length - 1 + _NARROWING * farther)
        deviation = self.deviation * (1 + min(max(change, -0.2), 0.2))
        widest = max(_DEVIATION, self.deviation / _WIDENING)  # only a plateau takes it beyond
        self.deviation = float(min(max(deviation, _NARROWEST), widest))


class EvolutionStrategy(Strategy):
    """The first learner has half of each generation, or with no behaviors all of it."""

    why_scores, why_behaviors = "unless novelty is 1", "for novelty"
    has_lineages, scales_inputs = False, True

    def __init__(self, context: Context) -> None:
        super().__init__(context)
        self._novelty, share = context.novelty, self._settings.novelty
        self.needs_scores, self.needs_behaviors = share < 1, share > 0
        if self._settings.population < 3:
            raise InputError("an evolution strategy needs a population of at least 3")
        self._latest: list[Entry] = []  # each learner's average, as it was last told
        self._snapshots: list[Entry] = []  # the first learner's, spread over the whole search
        self._baseline: float | None = None
        self._stride, self._seed = 1, 0
        self._noise: list[tuple[int, np.ndarray]] | None = None

    def first(self, ancestors: Networks | None, rng: np.random.Generator) -> Networks:
        s = self._settings
        origin = ancestors[0] if ancestors else self._blank()
        self._space = WeightSpace(origin, s._scale)
        mean = rng.standard_normal(self._space.size, np.float32) * (0 if ancestors else _FIRST)
        deviation = _DEVIATION / 4 if ancestors else _DEVIATION  # it has something to lose
        self._learners = [Learner(mean, mean, np.zeros_like(mean), deviation)]
        return self.offspring(rng)[0]

    def add(self, generation: Generation, rng: np.random.Generator) -> None:
        networks, members, scores, behaviors, number = generation
        fitness, share = np.full(len(networks), -np.inf), self._settings.novelty
        fitness[members] = scores[members]
        if share:
            novelty = scaled(self._novelty(behaviors[members]))  # type: ignore[index]
            by_score = scaled(scores[members]) if share < 1 else 0
            fitness[members] = (1 - share) * by_score + share * novelty
        if self._baseline is None:
            self._baseline = float(np.median(scores[members]))
        self._latest, earned = [], np.where(fitness > -np.inf, scores, -np.inf)
        pairs = [
            np.arange(first + 1, first + 1 + 2 * len(noise)) for first, noise in self._shares()
        ]
        fitnesses = [fitness[each] for each in pairs]
        if behaviors is not None and len(pairs) > 1:
            fitnesses[1:] = self._steered(pairs, earned, behaviors)
        for learner, (first, noise), own in zip(
            self._learners, self._shares(), fitnesses, strict=True
        ):
            if first in members:
                facts = scores.item(first), number, generation.ids.item(first)
                behavior = None if behaviors is None else behaviors[first].copy()
                self._latest.append(Entry(*facts, networks.copy_of(first), behavior))
            learner.step(noise, own)
        self._keep_snapshot(number)
        if behaviors is not None and self.needs_scores and number % _APART == _APART - 1:
            self._renew_others()

    def offspring(self, rng: np.random.Generator) -> tuple[Networks, Pedigree]:
        self._seed, self._noise = int(rng.integers(2**63)), None
        places = [first for first, _ in self._shares()] + [self._settings.population]
        parts = zip(self._learners, self._shares(), np.diff(places).tolist(), strict=True)
        rows = np.concatenate([each.samples(noise, count) for each, (_, noise), count in parts])
        return self._space.networks(rows), Pedigree.of_none(len(rows))

    def elites(self) -> Elites | None:
        return Elites.of(entries) if (entries := self.entries()) else None

    def entries(self) -> list[Entry]:
        """The learners' averages, and then earlier ones, the latest first."""
        known = {entry.id for entry in self._latest}
        return self._latest + [each for each in self._snapshots[::-1] if each.id not in known]

    @property
    def favorite(self) -> Entry | None:
        return next(iter(self._latest), None)

    def state(self) -> State:
        return {
            "origin": self._space.origin.state(),
            "scale": self._space.scale,
            "learners": [vars(learner).copy() for learner in self._learners],
            "latest": list(map(stored_entry, self._latest)),
            "snapshots": list(map(stored_entry, self._snapshots)),
            "numbers": [self._baseline, self._stride, self._seed],
        }

    def restore(self, state: State) -> None:
        self._space = WeightSpace(Network.from_state(state["origin"]), state["scale"])
        self._learners = [Learner(**learner) for learner in state["learners"]]
        arrays = [part for each in self._learners for part in (each.mean, each.average, each.path)]
        require({array.shape for array in arrays} == {(self._space.size,)}, "learner")
        self._latest = list(map(revived_entry, state["latest"]))
        self._snapshots = list(map(revived_entry, state["snapshots"]))
        (self._baseline, self._stride, self._seed), self._noise = state["numbers"], None

    def _blank(self) -> Network:
        """Dense layers whose weights are 0. Hidden sigmoids are centered, which makes them tanh."""
        s, (inputs, outputs, recurrent) = self._settings, self._layout
        memory, layers = s.memory or 8 * bool(recurrent), (inputs, *s.layers, outputs)
        count = weight_count(layers, memory)
        hidden = "tanh" if s.activation == "sigmoid" else s.activation
        output = s.activation if s.output_activation == "same" else s.output_activation
        return Networks.from_weights(
            np.zeros((1, min(count, MAX_GENES + 1))), layers, hidden, output, memory
        )[0]

    def _shares(self) -> list[tuple[int, np.ndarray]]:
        """For each learner, its first place in this generation and its noise, a row a pair."""
        if self._noise is None:
            population, others = self._settings.population, len(self._learners) - 1
            each = population // 2 // others if others else 0
            counts = np.array([population - each * others] + [each] * others)
            rng, size = np.random.default_rng(self._seed), self._space.size
            noise = [rng.standard_normal(((count - 1) // 2, size), np.float32) for count in counts]
            self._noise = list(zip((counts.cumsum() - counts).tolist(), noise, strict=True))
        return self._noise

    def _steered(
        self, pairs: list[np.ndarray], scores: np.ndarray, behaviors: np.ndarray
    ) -> Iterator[np.ndarray]:
        """For each learner but the first: good samples rank highest, by how unlike the others'."""
        viable, baseline = [each[scores[each] > -np.inf] for each in pairs], self._baseline or 0
        lead = np.median(scores[viable[0]]) if len(viable[0]) else baseline
        places = {at: behaviors[each].mean(axis=0) for at, each in enumerate(viable) if len(each)}
        for at, own in enumerate(pairs[1:], 1):
            ranks, good = _ranks(scores[own]), scores[own] >= _GOOD * lead + (1 - _GOOD) * baseline
            self._learners[at].behind = 0 if good.any() else self._learners[at].behind + 1
            if good.any() and (others := [place for other, place in places.items() if other != at]):
                apart = [self._novelty.distances(place, behaviors[own[good]]) for place in others]
                ranks[good] = len(ranks) + _ranks(np.min(apart, axis=0))
            yield ranks

    def _renew_others(self) -> None:
        """One at a time begins where the first is, so that it knows where the rest have gone."""
        s, lead = self._settings, self._learners[0]
        count = min(s.learners - 1, s.population // 2 // _LEAST_SAMPLES)
        others = [each for each in self._learners[1:] if each.behind < _PATIENCE]
        self._learners = [lead, *others, replace(lead, deviation=_DEVIATION)][: count + 1]

    def _keep_snapshot(self, generation: int) -> None:
        if self._latest and generation % self._stride == 0:
            self._snapshots.append(self._latest[0])
        if len(self._snapshots) > _MOST_SNAPSHOTS:
            self._snapshots, self._stride = self._snapshots[::2], 2 * self._stride


def _ranks(values: np.ndarray) -> np.ndarray:
    """From 0 up. Equal values share one."""
    ordered = np.sort(values)
    return (ordered.searchsorted(values) + ordered.searchsorted(values, "right") - 1) / 2
