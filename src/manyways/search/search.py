"""Evolving networks under any selection, behind ask and tell."""

from collections.abc import Callable, Iterable, Sized
from numbers import Real
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from manyways.base.arrays import Seed, checked_int, finite_array, generator, in_order, truth_values
from manyways.base.errors import InputError
from manyways.base.files import AnyPath
from manyways.base.state import State, expecting_state, load_state, require, save_state
from manyways.neat.breeding import Breeding
from manyways.neat.genes import RECURRENT, SEQUENTIAL, Layout, checked_layout
from manyways.neat.network import SCALE, Network
from manyways.neat.networks import Networks
from manyways.neat.scaling import scale_table
from manyways.search.behavior_map import Map, MapSettings
from manyways.search.blend import Blend, Random
from manyways.search.evolution_strategy import EvolutionSettings, EvolutionStrategy
from manyways.search.hall_of_fame import UNSCORED, Elites, Entry, Hall
from manyways.search.local_competition import LocalCompetition
from manyways.search.map_elites import EliteSettings, MapElites
from manyways.search.migration import upgraded
from manyways.search.novelty import Distance, Novelty, NoveltySettings
from manyways.search.selection import Generation, Pedigree, Selection, SelectionSettings
from manyways.search.species import SpeciesSettings
from manyways.search.strategy import OWN_PARENTS, Context, OwnSelection, Strategy

STRATEGIES: dict[str, Callable[[Context], Strategy]] = {  # by the setting `selection`
    "blend": Blend,
    "random": Random,
    "elites": MapElites,
    "local": LocalCompetition,
    "es": EvolutionStrategy,
}


class SearchSettings(
    EvolutionSettings,
    Breeding,
    EliteSettings,
    MapSettings,
    NoveltySettings,
    SpeciesSettings,
    SelectionSettings,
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
        return Search(inputs, outputs, seed, distance, start, **settings | changes)


class Search:
    """Evolves networks: `ask` for a generation, evaluate it your way, and `tell` the results.

    `distance` compares two behaviors. With `start`, the first generation is those networks and
    mutated copies of them, or an even sample if they are too many; they bring the scale of
    their inputs. Further keywords are the settings in SearchSettings, such as population,
    recurrent and novelty. `selection` is a name, or a `Selection` of your own.
    """

    def __init__(
        self,
        inputs: int,
        outputs: int,
        seed: Seed = 0,
        distance: Distance = "euclidean",
        start: Network | Iterable[Network] = (),
        **settings: Any,
    ) -> None:
        given = [start] if isinstance(start, Network) else in_order(start, "start")
        ancestors = Networks.of(given) if given else None
        defaults: Any = {"recurrent": ancestors[0].recurrent} if ancestors else {}
        own = settings.pop("selection") if hasattr(settings.get("selection"), "choose") else None
        if own is not None and not isinstance(own, Selection):
            raise InputError(
                f"selection must be a name or an instance of a Selection, not {own!r:.60}"
            )
        self._settings = SearchSettings(**defaults | settings)
        kind = ancestors.layout.recurrent if ancestors else 0
        remembers = self.settings.recurrent or self.settings.memory > 0
        layout = checked_layout((inputs, outputs, remembers and (kind or RECURRENT)))
        if ancestors and ancestors.layout != layout:
            raise InputError(f"start holds networks of {ancestors.layout}, not {layout}")
        scale = next(filter(None, (each.metadata.get(SCALE) for each in given)), None)
        if scale and not self.settings._scale:
            center, spread = scale_table(scale, layout.inputs).tolist()
            self._settings = self.settings.changed({"input_center": center, "input_spread": spread})
        self._novelty = Novelty(
            distance,
            **{name: getattr(self.settings, name) for name in NoveltySettings.model_fields},
        )
        self._map: Map | None = None
        if self.settings.bounds:
            self.keep_map()
        context = Context(self.settings, layout, self._novelty, self.keep_map)
        self._own: Selection | None = own
        self._strategy = (
            STRATEGIES[self.settings.selection](context)
            if own is None
            else OwnSelection(context, own)
        )
        self._hall = Hall(self._novelty, self._strategy.entries)
        self._rng = generator(seed)
        self._networks = self._strategy.first(ancestors, self._rng)
        self._pedigree = Pedigree.of_none(len(self._networks))
        self._last: tuple[Networks, np.ndarray] | None = None  # and its viable members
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
            self._strategy.add(told, self._rng)
            leaders = self._strategy.leaders
            self._hall.consider(networks, members, leaders, scores, behaviors, number)
            self._last_viable, self._last = number, (networks, members)
        self._networks, self._pedigree = self._strategy.offspring(self._rng)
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

        Under "es" they are the learners' averages and then earlier ones, in that order, each with
        its generation's score. Under other selections they are the high scorers on record, from
        which rosters are drawn.
        """
        self._require_record()
        return self._strategy.elites() or Elites.of(self._hall.entries())

    @property
    def selection(self) -> Selection | Strategy:
        """The `Selection` that chooses its parents."""
        return self._strategy if self._own is None else self._own

    @property
    def strategy(self) -> Strategy:
        return self._strategy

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
        return len(self._strategy.leaders)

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
        names = np.full(self.settings.population, -1)
        if self._last and self._last_viable == self._generation - 1:
            self._strategy.name_species(names, self._last[1])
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
                "own_selection": self._own is not None,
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
            state = saved["search"]
            search = cls(
                inputs, outputs, 0, distance or saved["distance"], _start(state), **settings
            )
            search.restore(state)
        return search

    def state(self) -> State:
        """All that `restore` needs, as arrays and JSON values."""
        return {
            "clock": [self._generation, self._asked, self._behavior_size],
            "last_viable": self._last_viable,
            "rng": self._rng.bit_generator.state,
            "networks": self._networks.state(),
            "parents": self.parents,
            "selection": self._strategy.state(),
            "last": self._last and {"parents": self._last[0].state(), "members": self._last[1]},
            "map": self._map and self._map.state(),
            "novelty": self._novelty.state(),
            "hall": self._hall.state(),
        }

    def restore(self, state: State) -> None:
        """Go on from what `state` gave."""
        state = upgraded(state)  # a user may have stored it
        count, last = self.settings.population, state["last"]
        self._networks, self._last = self._revived(state["networks"]), None
        require(state["parents"].shape == (count, 2), "population")
        self._generation, self._asked, self._behavior_size = state["clock"]
        self._pedigree, self._last_viable = Pedigree.of(state["parents"]), state["last_viable"]
        if last:
            require(np.isin(last["members"], range(count)).all(), "last generation")
            self._last = self._revived(last["parents"]), last["members"].astype(np.int64)
        if state["map"]:
            self.keep_map().restore(state["map"])
        else:  # one that began now would miss what the search has found
            self._map = None
        ids = self._last_viable * count + np.arange(count)
        self._strategy.recall(self._last and self._last[0], ids)
        self._strategy.restore(state["selection"])
        self._rng.bit_generator.state = state["rng"]
        self._novelty.restore(state["novelty"])
        self._hall.restore(state["hall"])

    def _revived(self, state: State) -> Networks:
        networks = Networks.from_state(state)
        require(networks.layout == self.layout, "layout")
        require(len(networks) == self.settings.population, "population")
        return networks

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
        count, strategy = self.settings.population, self._strategy
        members = np.arange(count)
        if scores is None and strategy.needs_scores:
            raise InputError(f"tell() needs scores, {strategy.why_scores}")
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
        behaviors = self._checked_behaviors(behaviors) if len(members) else None
        return Generation(self._networks, members, scores.ravel(), behaviors, self._generation)

    def _checked_behaviors(self, behaviors: Any) -> np.ndarray | None:
        if behaviors is None:
            if self._strategy.needs_behaviors:
                raise InputError(f"tell() needs behaviors=, {self._strategy.why_behaviors}")
            return None
        table, count = self._novelty.checked(behaviors), self.settings.population
        if len(table) != count or self._behavior_size not in (0, table.shape[1]):
            raise InputError(
                f"behaviors must have the shape ({count}, {self._behavior_size or 'any'}), not"
                f" {table.shape}"
            )
        if self._map:
            self._map.check(table.shape[1])
        return table


def elites_of(state: State, settings: State) -> Elites:
    """From a search's state and any settings that hold its own, without a user's selection."""
    own = {name: settings[name] for name in SearchSettings.model_fields.keys() & settings.keys()}
    inputs, outputs, recurrent = state["networks"]["layout"]
    own["recurrent"] = bool(recurrent)
    search = Search(inputs, outputs, start=_start(state), **own)
    if OWN_PARENTS in state["selection"]:
        search.hall.restore(state["hall"])
    else:
        search.restore(state)
    return search.elites


def _start(state: State) -> list[Network]:
    """What a new search needs in order to have this one's kind of network."""
    networks = state["networks"]
    return Networks.from_state(networks)[:1] if networks["layout"][2] == SEQUENTIAL else []


def _blanked(results: Any, viable: np.ndarray) -> Any:
    """With a viable network's result in place of each that will not be read, and may be NaN."""
    results = in_order(results, "the results")
    if viable.all() or not isinstance(results, Sized) or len(results) != len(viable):
        return results
    rows = list(results)  # type: ignore[call-overload]
    stand_in = rows[viable.argmax()] if viable.any() else 0.0
    return [row if counts else stand_in for row, counts in zip(rows, viable, strict=True)]
