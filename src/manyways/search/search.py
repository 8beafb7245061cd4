"""NEAT, novelty search and any blend of the two, behind ask and tell."""

from collections.abc import Iterable, Sized
from copy import copy
from numbers import Real
from typing import Any, Literal

import numpy as np
from numpy.typing import ArrayLike

from manyways.base.arrays import checked_int, finite_array, generator, in_order, truth_values
from manyways.base.errors import InputError
from manyways.base.files import AnyPath
from manyways.base.settings import Settings, setting
from manyways.base.state import State, expecting_state, load_state, require, save_state
from manyways.neat.breeding import CLONE, Breeding
from manyways.neat.genes import MAX_GENES, Layout, checked_layout
from manyways.neat.network import Network
from manyways.neat.networks import Networks
from manyways.search.hall import UNSCORED, Entry, Hall
from manyways.search.migration import upgraded
from manyways.search.novelty import Distance, Novelty, NoveltySettings
from manyways.search.species import Selection, SelectionSettings

MAX_POPULATION_GENES = 50_000_000


class _Blend(Settings):
    novelty: float = setting(0.0, "Lambda: 0 selects by score alone, 1 by novelty alone.", 0, 1)
    selection: Literal["blend", "random"] = setting(
        "blend", "Random selection is a baseline that ignores both."
    )
    recurrent: bool = setting(False, "Whether networks may have cycles, and so memory.")


class SearchSettings(Breeding, NoveltySettings, SelectionSettings, _Blend):
    def search(
        self,
        inputs: int,
        outputs: int,
        seed: int,
        distance: Distance = "euclidean",
        start: Iterable[Network] = (),
    ) -> "Search":
        """A Search with these settings, leaving out any that a subclass adds."""
        settings = {name: getattr(self, name) for name in SearchSettings.model_fields}
        return Search(inputs, outputs, seed, distance, start, **settings)


class Search:
    """Evolves networks: `ask` for a generation, evaluate it your way, and `tell` the results.

    `distance` compares two behaviors. With `start`, the first generation is those networks and
    mutated copies of them, or an even sample if they are too many. Further keywords are the
    settings in SearchSettings, such as population, recurrent and novelty.
    """

    def __init__(
        self,
        inputs: int,
        outputs: int,
        seed: int | np.random.SeedSequence = 0,
        distance: Distance = "euclidean",
        start: Network | Iterable[Network] = (),
        **settings: Any,
    ) -> None:
        given = [start] if isinstance(start, Network) else in_order(start, "start")
        ancestors = Networks.of(given) if given else None
        defaults: Any = {"recurrent": ancestors.layout.recurrent} if ancestors else {}
        self._settings = SearchSettings(**defaults | settings)
        layout = checked_layout((inputs, outputs, self.settings.recurrent))
        population, genes = self.settings.population, (layout.inputs + 1) * layout.outputs
        if genes > MAX_GENES or genes * population > MAX_POPULATION_GENES:
            raise InputError(
                f"{population:,} networks of {genes:,} connections are over the"
                f" limits: {MAX_GENES:,} each, {MAX_POPULATION_GENES:,} in all"
            )
        self._novelty = Novelty(
            distance,
            **{name: getattr(self.settings, name) for name in NoveltySettings.model_fields},
        )
        self._hall, self._rng = Hall(self._novelty), generator(seed)
        self._networks = (
            self._descendants(ancestors, layout)
            if ancestors
            else self.settings.newborn(population, layout, self._rng)
        )
        self._selection = Selection(self.settings, self._networks)
        self._parents = np.full((population, 2), -1)
        self._generation, self._last_viable, self._asked, self._behavior_size = 0, -1, False, 0

    def ask(self) -> Networks:
        """This generation's networks; the same ones until `tell`."""
        self._asked = True
        return self._networks

    def tell(
        self,
        scores: ArrayLike | None = None,
        behaviors: ArrayLike | None = None,
        viable: ArrayLike | None = None,
    ) -> None:
        """Give the results of the networks of `ask`, in their order, and breed the next ones.

        `scores` is (networks,), and higher is better. `behaviors` is (networks, size).
        Networks that are not `viable` do not breed, and their results are not read. A refused call
        changes nothing.
        """
        scores, behaviors, members = self._checked(scores, behaviors, viable)
        selection, layout = self._selection, self.layout
        if len(members):
            counted = scores[members]
            fitness = self._fitness(counted, None if behaviors is None else behaviors[members])
            selection.rank(self._networks, members, fitness, counted if self._uses_scores else None)
            self._hall.consider(
                self._networks, members, selection.leaders, scores, behaviors, self._generation
            )
            self._last_viable = self._generation
        if self.species:  # if none was viable, the last viable parents breed again
            couples = selection.couples(self._rng)
            self._networks = self.settings.breed(selection.parents, couples, self._rng)
            self._parents = couples + self._last_viable * len(couples)
            self._parents[(couples[:, 1] == CLONE) | (couples[:, 1] == couples[:, 0]), 1] = -1
        else:
            self._networks = self.settings.newborn(self.settings.population, layout, self._rng)
        self._behavior_size = self._behavior_size if behaviors is None else behaviors.shape[1]
        self._generation, self._asked = self._generation + 1, False

    @property
    def best(self) -> Network:
        """The viable network with the highest score so far; among equals, the latest."""
        return self._scored(self._hall.champion).network

    @property
    def best_score(self) -> float:
        return self._scored(self._hall.champion).score

    @property
    def last_best(self) -> Network:
        """The top scorer of the last generation: the one to take after self-play."""
        return self._scored(next(iter(self._hall.recent), None)).network

    @property
    def generation(self) -> int:
        """How many generations have been told."""
        return self._generation

    @property
    def evaluations(self) -> int:
        return self._generation * self.settings.population

    @property
    def species(self) -> int:
        return len(self._selection.table)

    @property
    def settings(self) -> SearchSettings:
        return self._settings

    @property
    def layout(self) -> Layout:
        return self._networks.layout

    @property
    def novelty(self) -> Novelty:
        return self._novelty

    @property
    def hall(self) -> Hall:
        return self._hall

    @property
    def parents(self) -> np.ndarray:
        """(networks, 2): the ids of each network's parents, or -1. Ids count from 0, in order."""
        return self._parents.copy()

    def last_species(self) -> np.ndarray:
        """(networks,): the species of each network last told; -1 for one that was not viable."""
        if self._last_viable < max(self._generation - 1, 0):
            return np.full(self.settings.population, -1)
        return self._selection.species_names()

    def roster(self, size: int = 5, quality: float = 0.75) -> list[Network]:
        """The best network, then good ones from the whole search whose behaviors differ most.

        Good is at least `quality` of the way from the first generation's median to the best score.
        """
        return [entry.network for entry in self._hall.roster(*self._choice(size, quality))]

    def finalists(self, size: int = 20, quality: float = 0.75) -> list[Network]:
        """Networks to test again where scores are noisy: top scorers, recent ones and a roster."""
        return [entry.network for entry in self._hall.finalists(*self._choice(size, quality))]

    def save(self, path: AnyPath) -> None:
        """Write the whole search to an .npz file, from which `Search.load` goes on exactly."""
        distance = None if callable(self.novelty.distance) else self.novelty.distance
        save_state(
            path,
            {
                "shape": self.layout[:2],
                "distance": distance,
                "settings": self.settings.model_dump(),
                "search": self.state(),
            },
        )

    @classmethod
    def load(cls, path: AnyPath, distance: Distance | None = None) -> "Search":
        """Files hold no code, so give your own distance function again."""
        saved = load_state(path)
        with expecting_state(path):
            if "experiment" in saved:
                raise InputError(
                    "this is a run's checkpoint, not a saved Search; mw.open or mw.resume takes its"
                    " folder, and Search(start=mw.open(folder).agents()) goes on from its networks"
                )
            if not (distance or saved["distance"]):
                raise InputError("this search used your own distance; pass it again as distance=")
            inputs, outputs = saved["shape"]
            search = cls(inputs, outputs, 0, distance or saved["distance"], **saved["settings"])
            search.restore(saved["search"])
        return search

    def state(self) -> State:
        """All that `restore` needs, as arrays and JSON values."""
        return {
            "clock": [self._generation, self._asked, self._behavior_size],
            "last_viable": self._last_viable,
            "rng": self._rng.bit_generator.state,
            "networks": self._networks.state(),
            "parents": self._parents.copy(),
            "selection": self._selection.state(),
            "novelty": self._novelty.state(),
            "hall": self._hall.state(),
        }

    def restore(self, state: State) -> None:
        state = upgraded(state)
        networks, selection = Networks.from_state(state["networks"]), copy(self._selection)
        selection.restore(state["selection"])
        require(networks.layout == selection.parents.layout == self.layout, "layout")
        require(len(networks) == len(state["parents"]) == self.settings.population, "population")
        self._networks, self._selection = networks, selection
        self._generation, self._asked, self._behavior_size = state["clock"]
        self._parents, self._last_viable = state["parents"], state["last_viable"]
        self._rng.bit_generator.state = state["rng"]
        self._novelty.restore(state["novelty"])
        self._hall.restore(state["hall"])

    @property
    def _uses_scores(self) -> bool:
        return self.settings.selection == "blend" and self.settings.novelty < 1

    @property
    def _uses_behaviors(self) -> bool:
        return self.settings.selection == "blend" and self.settings.novelty > 0

    def _fitness(self, scores: np.ndarray, behaviors: Any) -> np.ndarray:
        if self.settings.selection == "random":
            return self._rng.random(len(scores))
        share = self.settings.novelty
        if not share:
            return scaled(scores)
        novelty = scaled(self._novelty(behaviors))
        return (1 - share) * scaled(scores) + share * novelty if share < 1 else novelty

    def _descendants(self, ancestors: Networks, layout: Layout) -> Networks:
        count, population = len(ancestors), self.settings.population
        if ancestors.layout != layout:
            raise InputError(f"start holds networks of {ancestors.layout}, not {layout}")
        couples = (
            (np.arange(population) * max(count, population) // population % count)
            .repeat(2)
            .reshape(-1, 2)
        )
        couples[:count, 1] = CLONE
        return self.settings.breed(ancestors, couples, self._rng)

    def _scored(self, entry: Entry | None) -> Entry:
        if entry is None or entry.score == UNSCORED:
            raise InputError("no score is on record: tell the scores of a viable network first")
        return entry

    def _choice(self, size: int, quality: float) -> tuple[int, float]:
        if not self._hall.recent:
            raise InputError("nothing is on record yet: tell the results of a viable network first")
        if not isinstance(quality, Real) or not 0 <= quality <= 1:
            raise InputError(f"quality must be from 0 to 1, not {quality!r}")
        return checked_int(size, "size", 1, 10**6), quality

    def _checked(
        self, scores: Any, behaviors: Any, viable: Any
    ) -> tuple[np.ndarray, np.ndarray | None, np.ndarray]:
        count = self.settings.population
        if not self._asked:
            raise InputError("call ask() before each tell()")
        if scores is None and self._uses_scores:
            raise InputError("tell() needs scores, unless novelty is 1")
        members = np.arange(count)
        if viable is not None:
            viable = truth_values(viable, "viable", count)
            scores, behaviors = (_blanked(each, viable) for each in (scores, behaviors))
            members = members[viable]
        if scores is None:
            scores = np.full(count, UNSCORED)
        elif (scores := finite_array(scores, "scores")).shape not in ((count,), (count, 1)):
            raise InputError(
                f"scores must have one value for each of the {count} networks, not the shape"
                f" {scores.shape}"
            )
        if not len(members):
            return scores, None, members
        if behaviors is None and self._uses_behaviors:
            raise InputError("tell() needs behaviors=, since novelty is above 0")
        if behaviors is not None:
            behaviors = self._novelty.checked(behaviors)
            if len(behaviors) != count or self._behavior_size not in (0, behaviors.shape[1]):
                raise InputError(
                    f"behaviors must have the shape ({count}, {self._behavior_size or 'any'}), not"
                    f" {behaviors.shape}"
                )
        return scores.ravel(), behaviors, members


def _blanked(results: Any, viable: np.ndarray) -> Any:
    """With a viable network's result in place of each that will not be read, and may be NaN."""
    results = in_order(results, "the results")
    if viable.all() or not isinstance(results, Sized) or len(results) != len(viable):
        return results
    rows = list(results)  # type: ignore[call-overload]
    stand_in = rows[viable.argmax()] if viable.any() else 0.0
    return [row if counts else stand_in for row, counts in zip(rows, viable, strict=True)]


def scaled(values: np.ndarray) -> np.ndarray:
    """Min-max scaling; 0 for all when all are equal."""
    top, halves = values.argmax(), values * 0.5  # their differences cannot overflow
    halves -= halves[halves.argmin()]
    if np.count_nonzero(halves == halves[top]) > np.count_nonzero(values == values[top]):
        # A huge penalty has rounded the others together; their ranks keep them apart.
        return scaled(np.unique(values, return_inverse=True)[1].astype(float))
    return halves / (halves[top] or 1)
