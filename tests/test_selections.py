"""Maps, elites and users' selections, in a Search and in runs."""

import json

import numpy as np
import pytest
from conftest import SMALL, differences
from searching import advance, genes, results

import manyways as mw
from manyways.app.plans import plan_from
from manyways.domain.bound import Resources

KEEPERS = ["elites", "local"]
UNIT = [(0, 1)]


def traits(networks, size=2):
    """A score from 0 to 1, and a behavior that does not depend on it."""
    outputs = networks(np.eye(size + 1))[:, :, 0].astype(float)
    return outputs[:, 0], outputs[:, 1:]


def searcher(selection, size=2, **settings):
    usual = {"population": 60, "bounds": UNIT, "cells": 25, "weight_start": 0.5}
    return mw.Search(size + 1, 1, selection=selection, **usual | settings)


@pytest.mark.parametrize("selection", ["blend", "random", *KEEPERS])
def test_the_map_and_elites_are_the_best_ever_told_in_each_cell(selection):
    search, best = searcher(selection, bounds=[(0, 1), (0.2, 0.8)], score_floor=-1), {}
    for generation in range(30):
        scores, behaviors = traits(search.ask())
        viable = (scores < 0.9) & (generation != 4)
        for score, (x, y) in zip(scores[viable], behaviors[viable], strict=True):
            cell = min(int(x * 5), 4), min(max(int((y - 0.2) / 0.12), 0), 4)
            best[cell] = max(best.get(cell, 0), score)
        search.tell(scores, behaviors, viable)
    assert {cell: search.map.scores[cell] for cell in best} == best
    assert search.map.coverage == len(best) / 25
    assert search.map.qd_score == pytest.approx(sum(best.values()) + len(best))
    elites = search.elites
    assert np.array_equal(np.column_stack(traits(elites.networks)), np.column_stack(elites[1:3]))
    if selection in KEEPERS:
        assert elites.scores.tolist() == sorted(best.values(), reverse=True)
        assert search.ask().sizes()[1].max() > 0  # topologies evolve
        assert elites.retests.sum() <= 30  # no noise, so hardly any are spent


def test_in_many_dimensions_a_cell_is_that_of_the_nearest_centroid():
    search, seen = searcher("elites", size=6, cells=40), set()
    for _ in range(20):
        scores, behaviors = traits(search.ask(), 6)
        search.tell(scores, behaviors)
        gaps = np.linalg.norm(behaviors[:, :, None] - search.map._centroids, axis=1)
        seen |= set(gaps.argmin(axis=1).tolist())
    assert set(np.flatnonzero(~np.isnan(search.map.scores))) == seen
    assert len(search.elites.networks) == len(seen) > 30


def noisy(search, generations):
    """One score in fifty is 100 too high, and all results are blurred."""
    for _ in range(generations):
        rng = np.random.default_rng(search.generation)
        scores, behaviors = traits(search.ask())
        luck = rng.normal(0, 0.2, len(scores)) + 100 * (rng.random(len(scores)) < 0.02)
        luck[luck > 50] *= search.generation < 30
        search.tell(scores + luck, behaviors + rng.normal(0, 0.03, behaviors.shape))
    return search


@pytest.mark.parametrize("selection", KEEPERS)
def test_lucky_elites_do_not_stay(selection):
    naive, careful = (noisy(searcher(selection, retest=r), 300) for r in (0, 0.25))
    assert naive.elites.scores.mean() > 20
    elites = careful.elites
    true = traits(elites.networks)[0]
    assert abs((elites.scores - true).mean()) < 0.15
    assert true.mean() > max(0.85, traits(naive.elites.networks)[0].mean())
    assert careful.best_score > 50
    assert {each.key for each in careful.roster(5)} < {each.key for each in elites.networks}


def test_an_elite_that_fails_a_retest_leaves():
    search = searcher("elites", cells=1, population=10)
    first = search.ask()[3]
    search.tell(np.eye(10)[3], np.zeros((10, 2)))
    assert (search.ask()[0].key, search.parents[0].tolist()) == (first.key, [3, -1])
    search.tell(np.zeros(10), np.zeros((10, 2)), viable=np.arange(10) > 0)
    assert search.elites.scores.tolist() == [0]


@pytest.mark.parametrize("selection", KEEPERS)
def test_a_noisy_search_goes_on_to_the_bit_from_any_generation(selection, tmp_path):
    whole, part = (searcher(selection, population=12) for _ in range(2))
    for generation in range(14):
        for search in (whole, part):
            if generation % 6:
                noisy(search, 1)
            else:
                search.ask(), search.tell(np.zeros(12), viable=np.zeros(12))
        part.save(tmp_path / "part.npz")
        part = mw.Search.load(tmp_path / "part.npz")
        assert np.array_equal(part.last_species(), whole.last_species())
    whole.save(tmp_path / "whole.npz")
    assert (tmp_path / "part.npz").read_bytes() == (tmp_path / "whole.npz").read_bytes()


@pytest.mark.parametrize("selection", KEEPERS)
@pytest.mark.parametrize("population", [1, 2, 20])
def test_children_of_elites_name_their_parents_and_keep_their_rules(selection, population):
    start = [each.described(domain="d") for each in searcher("blend").ask()]
    still = {"weight_mutation": 0, "add_neuron": 0, "add_connection": 0, "retest": 0.9}
    search, everyone = searcher(selection, population=population, start=start, **still), []
    for _ in range(15):
        everyone += search.ask()
        noisy(search, 1)
        for child, parents in zip(search.ask(), search.parents.tolist(), strict=True):
            sources = [everyone[each].genes["weight"] for each in parents if each >= 0]
            assert (child.genes["weight"] == sources).any(axis=0).all()
            assert child.metadata["domain"] == "d"


@pytest.mark.parametrize(
    ("settings", "told", "message"),
    [
        ({"bounds": [(1, 1)]}, {}, "low under high"),
        ({"bounds": [0, 1, 2]}, {}, "a list of such pairs"),
        ({"cells": [5, 5, 5]}, {}, "3 axes, but a behavior has 2"),
        ({"cells": [1000, 1000]}, {}, "cells: .* 250,000, not 1000000"),
        ({"cells": [5, 0]}, {}, "cells: each axis"),
        ({"cells": 0}, {}, "cells: .* from 1 to 250,000"),
        ({"bounds": UNIT * 3}, {}, "3 pairs, but a behavior has 2"),
        ({}, {"behaviors": None}, "needs behaviors=, for this selection"),
        ({}, {"scores": None}, "needs scores, for this selection"),
        ({"cells": 250_000}, {"behaviors": np.ones((60, 1000))}, "at most 100,000"),
    ],
)
def test_bad_maps_and_results_are_refused(settings, told, message):
    with pytest.raises(mw.InputError, match=message):
        (search := searcher("elites", **settings)).ask()
        search.tell(**{"scores": np.ones(60), "behaviors": np.ones((60, 2))} | told)


class Fittest(mw.Selection):
    spoil = staticmethod(lambda parents: parents)
    kept = None

    def add(self, generation, rng):
        top = generation.members[generation.scores[generation.members].argmax()]
        self.kept = generation.networks.take([top]), generation.ids[[top]]

    def choose(self, count, rng):
        return self.spoil(mw.Parents(*self.kept, [(0, -1)] + [(0, 0)] * (count - 1)))

    def state(self):
        return {"kept": self.kept and [self.kept[0].state(), self.kept[1]]}

    def restore(self, state):
        self.kept = state["kept"] and (mw.Networks.from_state(state["kept"][0]), state["kept"][1])


def test_a_users_selection_breeds_saves_and_is_checked(tmp_path):
    search = advance(mw.Search(2, 1, population=20, selection=Fittest()), 5)
    assert search.ask()[0].key == search.last_best.key
    assert (search.parents == [search.hall.recent[0].id, -1]).all()
    search.save(tmp_path / "search.npz")
    with pytest.raises(mw.InputError, match="selection="):
        mw.Search.load(tmp_path / "search.npz")
    loaded = mw.Search.load(tmp_path / "search.npz", selection=Fittest())
    assert genes(advance(loaded, 3)) == genes(advance(search, 3))
    for spoil, message in [
        (tuple, "must return Parents"),
        (lambda parents: parents._replace(couples=[(0, 1)] * 20), "outside its 1 networks"),
        (lambda parents: parents._replace(couples=[(-1, 0)] * 20), "outside its 1 networks"),
        (lambda parents: parents._replace(couples=[(0, 0)]), r"shape \(20, 2\)"),
        (lambda parents: parents._replace(networks=[mw.Search(3, 1).ask()[0]]), "inputs=3"),
    ]:
        search.selection.spoil = spoil
        with pytest.raises(mw.InputError, match=message):
            advance(search, 1)
    with pytest.raises(mw.InputError, match="an instance of a Selection"):
        mw.Search(2, 1, selection=Fittest)


def xor(networks, seeds):
    return mw.Result(*results(networks))


XOR = mw.Domain(mw.Batched(xor), 2, 1, defaults={"population": 30})


def test_a_domain_has_one_map_under_every_selection_and_may_bring_its_own(tmp_path):
    own, firsts = XOR.changed(selection=Fittest()), set()
    for name in ("blend", "random", *KEEPERS, "own"):
        domain, settings = (own, {}) if name == "own" else (XOR, {"selection": name})
        plan = plan_from(domain, settings)
        with plan.started(Resources()) as experiment:
            rows = [experiment.step() for _ in range(4)]
        firsts.add((rows[0]["qd_score"], experiment.search.map.behavior_at(0.3).tobytes()))
        assert rows[0]["coverage"] <= rows[-1]["coverage"] == experiment.search.map.coverage
    assert len(firsts) == 1
    assert own.selection.kept is None
    with pytest.raises(mw.InputError, match="its own selection"):
        mw.run(own, selection="elites", out=tmp_path, progress=False)
    with pytest.raises(mw.InputError, match="defaults="):
        XOR.changed(selection="elites")


@pytest.mark.parametrize(
    ("preset", "selection"),
    [("asteroids", "elites")]
    + [pytest.param(preset, "local", marks=pytest.mark.slow) for preset in ("maze-novelty", "gym")],
)
def test_a_run_resumes_to_the_same_bytes_and_shows_its_map(preset, selection, tmp_path):
    settings = SMALL[preset] | {"selection": selection, "threads": 1, "progress": False}
    done = mw.run(preset, **settings, out=tmp_path / "whole")
    mw.run(preset, **settings | {"generations": 2}, out=tmp_path / "part")
    mw.resume(tmp_path / "part", generations=settings["generations"], threads=1, progress=False)
    assert differences(tmp_path / "whole", tmp_path / "part") == []
    run = mw.open(done.folder)
    assert len(run.agents()) == settings["population"]
    assert run.lineage(run.ids()[-1])[-1] < settings["population"]
    assert 0 < done.result["coverage"] == run.metrics["coverage"][-1] < 1
    assert 0 < done.result["qd_score"] == run.metrics["qd_score"][-1]
    exhibits = json.loads((done.folder / "history/exhibits.json").read_text())
    (shown,) = [each for each in exhibits if each["title"] == "The map of behaviors"]
    assert any(shape[0] == "boxes" for shape in shown["pages"][0][1][0]["shapes"])
