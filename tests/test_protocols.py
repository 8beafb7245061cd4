"""A search and a population step any strategy and any niches, and take any kind of seed."""

import numpy as np
import pytest
from searching import advance, genes

import manyways as mw
from manyways.search.search import STRATEGIES
from manyways.search.selection import Pedigree
from manyways.search.strategy import Strategy


class Climber(Strategy):
    """It makes its own networks, around the weights of the last top scorer."""

    middle = np.zeros(3)

    def first(self, ancestors, rng):
        self.rows = self.middle + rng.normal(0, 0.3, (self._settings.population, 3))
        return mw.Networks.from_weights(self.rows, (2, 1))

    def add(self, generation, rng):
        self.middle = self.rows[generation.scores.argmax()]

    def offspring(self, rng):
        return self.first(None, rng), Pedigree.of_none(len(self.rows))

    def state(self):
        return {"rows": self.rows, "middle": self.middle}

    def restore(self, state):
        self.rows, self.middle = state["rows"], state["middle"]


def test_a_strategy_that_makes_its_own_networks_needs_only_a_name(monkeypatch, tmp_path):
    monkeypatch.setitem(STRATEGIES, "random", Climber)
    search = mw.Search(2, 1, selection="random", population=20)
    for _ in range(20):
        search.tell(-abs(search.ask()([[1, 1]])[:, 0, 0] - 0.9))
    assert search.best([1, 1]) == pytest.approx(0.9, abs=0.01)
    assert (search.species, len(search.roster(3)), set(search.last_species())) == (0, 3, {0})
    search.save(tmp_path / "search.npz")
    assert genes(advance(mw.Search.load(tmp_path / "search.npz"), 2)) == genes(advance(search, 2))


class Logged(mw.Selection):
    def __init__(self, mate=0):
        self.calls, self.mate = [], mate

    def add(self, generation, rng):
        self.calls.append("add")
        self.generation = generation

    def choose(self, count, rng):
        self.calls.append("choose")
        return mw.Parents(self.generation.networks, self.generation.ids, [(0, self.mate)] * count)

    def state(self):
        return {}

    def restore(self, state):
        assert state == {}


@pytest.mark.parametrize("mate", [0, -1])
def test_add_and_choose_alternate_and_the_same_parents_breed_if_none_is_viable(mate, tmp_path):
    search = mw.Search(1, 1, population=9, selection=Logged(mate))

    def tell(search, viable):
        search.ask(), search.tell(np.zeros(9), viable=np.full(9, viable))

    tell(search, False), tell(search, True)
    search.save(tmp_path / "search.npz")
    failed, loaded = genes(search), mw.Search.load(tmp_path / "search.npz", selection=Logged(mate))
    tell(search, False), tell(loaded, False)
    assert search.parents.tolist() == [[9, -1]] * 9
    assert genes(loaded) == genes(search) != failed
    tell(search, True)
    assert search.selection.calls == ["add", "choose"] * 2


def test_niches_need_only_the_protocol():
    class Signs:
        uses = None

        def count(self, seeds):
            return 2

        def assign(self, genome, seeds):
            return int(genome > 0)

    agents = mw.Population([-1, 1], lambda genome, rng: 2 * genome, 6, 2, Signs())
    mcc = mw.Coevolution(agents, mw.Population([0], lambda task, rng: task), lambda *pair: True)
    for _ in range(9):
        mcc.step()
    assert sorted((m.niche, m.genome > 0) for m in agents.members) == [(0, 0)] * 3 + [(1, 1)] * 3


def test_a_seed_is_any_whole_number_or_a_generator():
    def first(seed):
        return genes(mw.Search(2, 1, seed))

    rng = np.random.default_rng(1)
    assert first(rng) == first(np.random.default_rng(1)) != first(rng)
    assert first(2**127) == first(np.random.SeedSequence(2**127)) != first(2**127 + 2**64)
    assert first(np.uint8(3)) == first(3)
    for seed in (-1, 1.5, "1", True, None):
        with pytest.raises(mw.InputError, match="seed must be a whole number"):
            first(seed)


def test_settings_do_not_change_in_place():
    with pytest.raises(mw.InputError, match="give add_neuron= when"):
        mw.Search(2, 1).settings.add_neuron = 0.5
