"""NEAT, novelty search and any blend of the two, behind ask and tell."""

from typing import Any, Literal

import numpy as np
from numpy.typing import ArrayLike

from manyways.base.arrays import checked_int, finite_array, generator
from manyways.base.errors import InputError
from manyways.base.files import AnyPath
from manyways.base.settings import Settings, setting
from manyways.base.state import State, expecting_state, load_state, require, save_state
from manyways.neat.breeding import Breeding
from manyways.neat.genes import MAX_GENES, checked_layout
from manyways.neat.network import Network
from manyways.neat.networks import Networks
from manyways.search.hall import Hall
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
        self, inputs: int, outputs: int, seed: int, distance: Distance = "euclidean"
    ) -> "Search":
        """A Search with these settings, leaving out any that a subclass adds."""
        return Search(
            inputs,
            outputs,
            seed,
            distance,
            **{name: getattr(self, name) for name in SearchSettings.model_fields},
        )


class Search:
    """Ask for networks, evaluate them your way, and tell the results.

    Further keywords are the settings in SearchSettings, such as population, recurrent and novelty.
    """

    def __init__(
        self,
        inputs: int,
        outputs: int,
        seed: int = 0,
        distance: Distance = "euclidean",
        **settings: Any,
    ) -> None:
        self.settings = SearchSettings(**settings)
        self.layout = checked_layout((inputs, outputs, self.settings.recurrent))
        genes = (self.layout.inputs + 1) * self.layout.outputs
        if genes > MAX_GENES or genes * self.settings.population > MAX_POPULATION_GENES:
            raise InputError(
                f"{self.settings.population:,} networks of {genes:,} connections are over the"
                f" limits: {MAX_GENES:,} each, {MAX_POPULATION_GENES:,} in all"
            )
        self.generation = 0
        self.novelty = Novelty(
            distance,
            **{name: getattr(self.settings, name) for name in NoveltySettings.model_fields},
        )
        self.hall = Hall(self.novelty)
        self._rng = generator(seed)
        self._networks = self._newborn()
        self._selection = Selection(self.settings, self._networks)
        self._asked, self._behavior_size = False, 0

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
        """Give a score (higher is better) and, for novelty, a behavior for each network.

        Networks that are not `viable` do not breed. A refused call changes nothing.
        """
        scores, behaviors, members = self._checked(scores, behaviors, viable)
        if len(members):
            counted = scores[members]
            fitness = self._fitness(counted, None if behaviors is None else behaviors[members])
            self._selection.rank(
                self._networks, members, fitness, counted if self._uses_scores else None
            )
            self.hall.consider(
                self._networks, members, self._selection.leaders, scores, behaviors, self.generation
            )
        if self.species:  # if none was viable, the last viable parents breed again
            self._networks = self.settings.breed(
                self._selection.parents, self._selection.couples(self._rng), self._rng
            )
        else:
            self._networks = self._newborn()
        self._behavior_size = self._behavior_size if behaviors is None else behaviors.shape[1]
        self.generation, self._asked = self.generation + 1, False

    @property
    def best(self) -> Network:
        """The viable network with the highest score so far."""
        return self._hall().champion.network

    @property
    def best_score(self) -> float:
        return self._hall().champion.score

    @property
    def evaluations(self) -> int:
        return self.generation * self.settings.population

    @property
    def species(self) -> int:
        return len(self._selection.table)

    def roster(self, size: int = 5, quality: float = 0.75) -> list[Network]:
        """The best network, then good ones from the whole search whose behaviors differ most.

        Good is at least `quality` of the way from the first generation's median to the best score.
        """
        if not 0 <= quality <= 1:
            raise InputError(f"quality must be from 0 to 1, not {quality!r}")
        return [
            entry.network
            for entry in self._hall().roster(checked_int(size, "size", 1, 10**6), quality)
        ]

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
            if not (distance or saved["distance"]):
                raise InputError("this search used your own distance; pass it again as distance=")
            inputs, outputs = saved["shape"]
            search = cls(inputs, outputs, 0, distance or saved["distance"], **saved["settings"])
            search.restore(saved["search"])
        return search

    def state(self) -> State:
        return {
            "clock": [self.generation, self._asked, self._behavior_size],
            "rng": self._rng.bit_generator.state,
            "networks": self._networks.state(),
            "selection": self._selection.state(),
            "novelty": self.novelty.state(),
            "hall": self.hall.state(),
        }

    def restore(self, state: State) -> None:
        self.generation, self._asked, self._behavior_size = state["clock"]
        self._rng.bit_generator.state = state["rng"]
        self._networks = Networks.from_state(state["networks"])
        self._selection.restore(state["selection"])
        require(self._networks.layout == self._selection.parents.layout == self.layout, "layout")
        require(len(self._networks) == self.settings.population, "population")
        self.novelty.restore(state["novelty"])
        self.hall.restore(state["hall"])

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
        return (1 - share) * scaled(scores) + share * scaled(self.novelty(behaviors))

    def _newborn(self) -> Networks:
        return self.settings.newborn(self.settings.population, self.layout, self._rng)

    def _hall(self) -> Hall:
        if self.hall.baseline is None:
            raise InputError("nothing is on record yet: tell the results of a viable network first")
        return self.hall

    def _checked(
        self, scores: Any, behaviors: Any, viable: Any
    ) -> tuple[np.ndarray, np.ndarray | None, np.ndarray]:
        count = self.settings.population
        if not self._asked:
            raise InputError("call ask() before each tell()")
        if scores is None and self._uses_scores:
            raise InputError("tell() needs scores, unless novelty is 1")
        if behaviors is None and self._uses_behaviors:
            raise InputError("tell() needs behaviors=, since novelty is above 0")
        scores = np.zeros(count) if scores is None else _one_each(scores, "scores", count)
        if behaviors is not None:
            behaviors = self.novelty.checked(behaviors)
            if len(behaviors) != count or self._behavior_size not in (0, behaviors.shape[1]):
                raise InputError(
                    f"behaviors must have the shape ({count}, {self._behavior_size or 'any'}), not"
                    f" {behaviors.shape}"
                )
        return (
            scores,
            behaviors,
            (
                np.arange(count)
                if viable is None
                else np.flatnonzero(_one_each(viable, "viable", count))
            ),
        )


def _one_each(given: Any, name: str, count: int) -> np.ndarray:
    array = finite_array(given, name)
    if array.shape not in ((count,), (count, 1)):
        raise InputError(
            f"{name} must have one value for each of the {count} networks, not the shape"
            f" {array.shape}"
        )
    return array.ravel()


def scaled(values: np.ndarray) -> np.ndarray:
    """Min-max scaling; 0 for all when all are equal."""
    halves = values * 0.5  # their differences cannot overflow
    halves -= halves[halves.argmin()]
    return halves / (halves[halves.argmax()] or 1)
