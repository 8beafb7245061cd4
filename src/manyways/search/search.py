"""Evolving networks under any selection, behind ask and tell."""

from collections.abc import Iterable
from numbers import Real
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from manyways.base.arrays import checked_int, generator, in_order
from manyways.base.errors import InputError
from manyways.base.files import AnyPath
from manyways.base.state import State, expecting_state, load_state, require, save_state
from manyways.neat.breeding import CLONE, Anatomy, Breeding
from manyways.neat.genes import MAX_GENES, Layout, checked_layout
from manyways.neat.network import Network
from manyways.neat.networks import Networks
from manyways.search.behavior_map import Map, MapSettings
from manyways.search.blend import Blend, Random
from manyways.search.hall_of_fame import UNSCORED, Entry, Hall
from manyways.search.local_competition import LocalCompetition
from manyways.search.map_elites import Elites, EliteSettings, MapElites
from manyways.search.migration import upgraded
from manyways.search.novelty import Distance, Novelty, NoveltySettings
from manyways.search.results import checked_results
from manyways.search.selection import (
    Generation,
    Pedigree,
    Selection,
    SelectionSettings,
    checked_parents,
)
from manyways.search.species import Ranking, SpeciesSettings

MAX_POPULATION_GENES = 50_000_000


class SearchSettings(
    Breeding, EliteSettings, MapSettings, NoveltySettings, SpeciesSettings, SelectionSettings
):
    """The keywords of `Search`, with their defaults and ranges."""

    def search(
        self,
        inputs: int,
        outputs: int,
        seed: int,
        distance: Distance = "euclidean",
        start: Iterable[Network] = (),
        **changes: Any,
    ) -> "Search":
        """A Search with these settings, leaving out any that a subclass adds."""
        settings = {name: getattr(self, name) for name in SearchSettings.model_fields}
        newer = MapSettings.model_fields | EliteSettings.model_fields | Anatomy.model_fields
        for name, field in newer.items():
            if type(self).model_fields[name].description != field.description:
                del settings[name]  # a subclass has taken the name
        return Search(inputs, outputs, seed, distance, start, **settings | changes)


class Search:
    """Evolves networks: `ask` for a generation, evaluate it your way, and `tell` the results.

    `distance` compares two behaviors. With `start`, the first generation is those networks and
    mutated copies of them, or an even sample if they are too many. Further keywords are the
    settings in SearchSettings, such as population, recurrent and novelty. `selection` is a name, or
    a `Selection` of your own.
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
        own = settings.pop("selection") if hasattr(settings.get("selection"), "choose") else None
        if own is not None and not isinstance(own, Selection):
            raise InputError(
                f"selection must be a name or an instance of a Selection, not {own!r:.60}"
            )
        self._settings = SearchSettings(**defaults | settings)
        layout = checked_layout((inputs, outputs, self.settings.recurrent))
        population, genes = self.settings.population, self.settings.first_connections(layout)
        if genes > MAX_GENES or genes * population > MAX_POPULATION_GENES:
            raise InputError(
                f"{population:,} networks of {genes:,} connections are over the"
                f" limits: {MAX_GENES:,} each, {MAX_POPULATION_GENES:,} in all"
            )
        self._novelty = Novelty(
            distance,
            **{name: getattr(self.settings, name) for name in NoveltySettings.model_fields},
        )
        self._rng = generator(seed)
        self._networks = (
            self._descendants(ancestors, layout)
            if ancestors
            else self.settings.newborn(population, layout, self._rng)
        )
        self._map: Map | None = None
        self._archive: MapElites | None = None
        self._species: Ranking | None = None
        self._last: tuple[Networks, np.ndarray] | None = None  # if no species hold that generation
        if self.settings.bounds:
            self.keep_map()
        self._is_own = own is not None
        self._selection: Selection = self._built_in() if own is None else own
        self._hall = Hall(self._novelty, self._archive.entries if self._archive else list)
        self._pedigree = Pedigree.of(np.full((population, 2), -1))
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
        told = self._checked(scores, behaviors, viable)
        networks, members, scores, behaviors, number = told
        if len(members):
            if self._map and behaviors is not None:
                self._map.add(scores, behaviors, members)
            self._selection.add(told, self._rng)
            leaders = self._species.leaders if self._species else members[:0]
            self._hall.consider(networks, members, leaders, scores, behaviors, number)
            self._last_viable, self._last = number, None if self._species else (networks, members)
        self._breed()
        self._behavior_size = self._behavior_size if behaviors is None else behaviors.shape[1]
        self._generation, self._asked = number + 1, False

    def keep_map(self) -> Map:
        """Keep `map` under any selection, with or without `bounds`, from the next `tell` on."""
        s = self.settings
        self._map = self._map or Map(s.cells, s.bounds, s.score_floor)
        return self._map

    @property
    def map(self) -> Map | None:
        """The best score in each cell of behaviors so far, with `coverage` and `qd_score`."""
        return self._map

    @property
    def elites(self) -> Elites:
        """The best network of each cell, under "elites" and "local".

        Under other selections they are the high scorers on record, from which rosters are drawn.
        """
        self._require_record()
        return self._archive.elites() if self._archive else Elites.of(self._hall.entries())

    @property
    def selection(self) -> Selection:
        """The `Selection` that chooses its parents."""
        return self._selection

    @property
    def best(self) -> Network:
        """The viable network with the highest score so far; among equals, the latest."""
        return self._scored(self._hall.champion).network

    @property
    def best_score(self) -> float:
        """The score that `best` got."""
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
        """How many networks have been told."""
        return self._generation * self.settings.population

    @property
    def species(self) -> int:
        """How many species there are; 0 under a selection that has none."""
        return len(self._species.table) if self._species else 0

    @property
    def settings(self) -> SearchSettings:
        """Its `SearchSettings`."""
        return self._settings

    @property
    def layout(self) -> Layout:
        return self._networks.layout

    @property
    def novelty(self) -> Novelty:
        """Its `Novelty`, with the archive."""
        return self._novelty

    @property
    def hall(self) -> Hall:
        return self._hall

    @property
    def parents(self) -> np.ndarray:
        """(networks, 2): the ids of each network's parents, or -1. Ids count from 0, in order."""
        return self._pedigree.parents()

    def last_species(self) -> np.ndarray:
        """(networks,): the species of each network last told; -1 for one that was not viable."""
        is_last = self._last_viable >= max(self._generation - 1, 0)
        if is_last and self._species:
            return self._species.species_names()
        names = np.full(self.settings.population, -1)
        if is_last and self._last:
            names[self._last[1]] = 0
        return names

    def roster(self, size: int = 5, quality: float = 0.75) -> list[Network]:
        """The best network, then good ones from the whole search whose behaviors differ most.

        Good is at least `quality` of the way from the first generation's median to the best score.
        Under "elites" and "local" all are elites, the first one too.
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
                "own_selection": self._is_own,
                "settings": self.settings.model_dump(),
                "search": self.state(),
            },
        )

    @classmethod
    def load(
        cls, path: AnyPath, distance: Distance | None = None, selection: Selection | None = None
    ) -> "Search":
        """Read a saved search. Files hold no code, so give your own distance or selection again."""
        saved = load_state(path)
        with expecting_state(path):
            if "experiment" in saved:
                raise InputError(
                    "this is a run's checkpoint, not a saved Search; mw.open or mw.resume takes its"
                    " folder, and Search(start=mw.open(folder).agents()) goes on from its networks"
                )
            if not (distance or saved["distance"]):
                raise InputError("this search used your own distance; pass it again as distance=")
            if saved.get("own_selection", False) == (selection is None):
                raise InputError(
                    "this search used your own selection; pass a new one as selection="
                    if selection is None
                    else "this search used a built-in selection; leave out selection="
                )
            inputs, outputs = saved["shape"]
            settings = saved["settings"] | ({} if selection is None else {"selection": selection})
            search = cls(inputs, outputs, 0, distance or saved["distance"], **settings)
            search.restore(saved["search"])
        return search

    def state(self) -> State:
        """All that `restore` needs, as arrays and JSON values."""
        return {
            "clock": [self._generation, self._asked, self._behavior_size],
            "last_viable": self._last_viable,
            "rng": self._rng.bit_generator.state,
            "networks": self._networks.state(),
            "parents": self.parents,
            "selection": self._selection.state(),
            "last": self._last and {"parents": self._last[0].state(), "members": self._last[1]},
            "map": self._map and self._map.state(),
            "novelty": self._novelty.state(),
            "hall": self._hall.state(),
        }

    def restore(self, state: State) -> None:
        """Go on from what `state` gave."""
        state = upgraded(state)
        networks = Networks.from_state(state["networks"])
        require(networks.layout == self.layout, "layout")
        require(state["parents"].shape == (len(networks), 2), "population")
        require(len(networks) == self.settings.population, "population")
        self._generation, self._asked, self._behavior_size = state["clock"]
        self._pedigree, self._last_viable = Pedigree.of(state["parents"]), state["last_viable"]
        if state.get("map"):
            self.keep_map().restore(state["map"])
        else:  # one that began now would miss what the search has found
            require(not self._archive, "map")
            self._map = None
        self._selection.restore(state["selection"])
        if isinstance(self._selection, Blend):
            self._selection.resume_after(self._last_viable)
        elif last := state["last"]:
            self._last = Networks.from_state(last["parents"]), last["members"]
            require(np.isin(last["members"], range(len(networks))).all(), "last generation")
        self._networks, self._rng.bit_generator.state = networks, state["rng"]
        self._novelty.restore(state["novelty"])
        self._hall.restore(state["hall"])

    def _built_in(self) -> Selection:
        s, first = self.settings, self._networks
        if s.selection in ("elites", "local"):
            self._archive = MapElites(self.keep_map(), first, s, s.crossover)
            if s.selection == "elites":
                return self._archive
        self._species = species = Ranking(s, first)
        if self._archive:
            return LocalCompetition(species, self._novelty, self._archive)
        if s.selection == "random":
            return Random(species, self._novelty)
        return Blend(species, self._novelty, s.novelty)

    def _breed(self) -> None:
        """If none was viable, the selection chooses again from what it had."""
        count, layout = self.settings.population, self.layout
        parents = self._selection.choose(count, self._rng) if self._last_viable >= 0 else None
        if parents is None:
            self._networks = self.settings.newborn(count, layout, self._rng)
            self._pedigree = Pedigree.of(np.full((count, 2), -1))
            return
        if self._is_own:
            parents = checked_parents(parents, count, layout)
        self._networks = self.settings.breed(parents.networks, parents.couples, self._rng)
        self._pedigree = Pedigree(parents.ids, parents.couples)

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

    def _require_record(self) -> None:
        if not self._hall.recent:
            raise InputError("nothing is on record yet: tell the results of a viable network first")

    def _choice(self, size: int, quality: float) -> tuple[int, float]:
        self._require_record()
        if not isinstance(quality, Real) or not 0 <= quality <= 1:
            raise InputError(f"quality must be from 0 to 1, not {quality!r}")
        return checked_int(size, "size", 1, 10**6), quality

    def _checked(self, scores: Any, behaviors: Any, viable: Any) -> Generation:
        if not self._asked:
            raise InputError("call ask() before each tell()")
        count = self.settings.population
        members, scores, behaviors = checked_results(
            scores, behaviors, viable, count, self._selection
        )
        if behaviors is not None:
            behaviors = self._novelty.checked(behaviors)
            if len(behaviors) != count or self._behavior_size not in (0, behaviors.shape[1]):
                raise InputError(
                    f"behaviors must have the shape ({count}, {self._behavior_size or 'any'}), not"
                    f" {behaviors.shape}"
                )
            if self._map:
                self._map.check(behaviors.shape[1])
        return Generation(self._networks, members, scores, behaviors, self._generation)
