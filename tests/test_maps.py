"""How a map is divided, how it follows behaviors where no bounds are given, and what compares."""

import numpy as np
import pytest

import manyways as mw
from manyways.search.migration import upgraded


def told(generations, selection="elites", **settings):
    """A search that has had these behaviors, with random scores."""
    usual = {"cells": 100, "population": len(generations[0]), "retest": 0}
    return advanced(mw.Search(2, 1, selection=selection, **usual | settings), generations)


def advanced(search, generations):
    for behaviors in generations:
        scores = np.random.default_rng(search.generation).random(len(search.ask()))
        search.tell(scores, behaviors)
    return search


def squares(*sizes, count=300, axes=2):
    rng = np.random.default_rng(0)
    return [size * rng.random((count, axes)) for size in sizes]


@pytest.mark.parametrize("unit", [1e-9, 0.001, 1, 1e6])
@pytest.mark.parametrize("sizes", [(0, 0, 1, 1), (1e-4, 1e-2, 1, 1), (0.5, 0.7, 0.9, 1)])
def test_the_map_follows_behaviors_of_any_unit(unit, sizes):
    search = told([unit * (7 + each) for each in squares(*sizes)])
    assert len(search.elites.networks) == round(100 * search.map.coverage) > 90
    assert search.map.behavior_at(1) == pytest.approx([8 * unit] * 2, abs=0.05 * unit)


@pytest.mark.parametrize("axes", [2, 6])
@pytest.mark.parametrize("selection", ["elites", "local"])
def test_records_and_elites_move_to_their_new_cells(selection, axes):
    search = told(squares(1, 2, 3, 9, count=40, axes=axes), selection)
    _, scores, behaviors, _ = search.elites
    expected = np.full(100, np.nan)
    expected[search.map.cells_of(behaviors)] = scores
    np.testing.assert_array_equal(search.map.scores.ravel(), expected)
    assert len(scores) == np.count_nonzero(expected >= 0)
    assert scores[0] == search.best_score


def test_outliers_do_not_squeeze_the_rest_into_one_cell():
    generations = squares(1, 1, 1)
    for behaviors in generations:
        behaviors[:3] = [[1e9, 0], [0, -1e5], [40, 40]]
    assert told(generations).map.coverage > 0.9


def test_a_growing_noisy_map_resumes_to_the_byte(tmp_path):
    generations = squares(0, 1, 1, 2, 2, 5, 5, count=30)
    whole, part = (told(generations[:1], retest=0.25) for _ in range(2))
    for behaviors in generations[1:]:
        part.save(tmp_path / "part.npz")
        part = advanced(mw.Search.load(tmp_path / "part.npz"), [behaviors])
    advanced(whole, generations[1:]).save(tmp_path / "whole.npz")
    part.save(tmp_path / "part.npz")
    assert (tmp_path / "part.npz").read_bytes() == (tmp_path / "whole.npz").read_bytes()


@pytest.mark.parametrize("axes", [2, 6])
def test_a_map_of_format_2_keeps_its_records_and_then_follows(axes):
    search = told(squares(1, axes=axes))
    state, figures = search.state(), (search.map.coverage, search.map.qd_score)
    del state["map"]["shape"], state["map"]["behaviors"]
    search.restore(upgraded({"a user's key": [state]})["a user's key"][0])
    assert (search.map.coverage, search.map.qd_score) == figures
    assert advanced(search, squares(50, 50, axes=axes)).map.behavior_at(1).min() > 49


def test_cells_are_a_count_or_one_for_each_axis():
    few = told(squares(1, axes=4), cells=15, bounds=[0, 1])
    assert (few.map.scores.shape, len(few.elites.networks)) == ((15,), 15)
    search = told([[[0.7, 0.03]]], cells=[2, 50], bounds=[0, 1])
    assert search.map.scores.shape == (2, 50)
    assert np.argwhere(search.map.scores >= 0).tolist() == [[1, 1]]

    class Finer(mw.SearchRunSettings):
        cells: int = 900

    assert Finer(cells=[3, 4]).cells == (3, 4)


def test_a_domain_takes_one_pair_of_bounds_and_cells_by_axis(tmp_path):
    def play(network, seed):
        return mw.Result(1, behavior=[network([0])[0], network([1])[0]])

    domain = mw.Domain(play, 1, 1, bounds=[0, 1], defaults={"cells": [2, 3]})
    quick = {"threads": 1, "progress": False}
    mw.run(domain, generations=1, out=tmp_path / "run", **quick)
    assert mw.open(tmp_path / "run").settings["cells"] == [2, 3]
    assert mw.open(tmp_path / "run").result["qd_score"] == 6


@pytest.mark.parametrize(
    ("settings", "score", "expected"),
    [
        ({}, 1, {"coverage": "bounds", "qd_score": "bounds"}),
        ({}, -1, {"coverage": "bounds", "qd_score": "bounds and score_floor"}),
        ({"bounds": [0, 1]}, -1, {"qd_score": "score_floor"}),
        ({"bounds": [0, 1]}, 1, {}),
        ({"bounds": [0, 1], "score_floor": -5}, -1, {}),
    ],
)
def test_a_map_says_which_figures_do_not_compare(settings, score, expected, tmp_path):
    search = mw.Search(2, 1, selection="elites", population=1, **settings)
    search.ask(), search.tell([score], [[0.5]])
    search.save(tmp_path / "search.npz")
    assert search.map.incomparable == expected
    assert mw.Search.load(tmp_path / "search.npz").map.incomparable == expected


def below_zero(networks, seeds):
    outputs = networks([[0], [1]])[:, :, 0]
    return mw.Result(-outputs[:, 0], behavior=outputs)


def test_a_study_averages_only_the_figures_that_compare(tmp_path, monkeypatch):
    monkeypatch.setattr("manyways.report.study.figure_bytes", lambda *_, **__: b"")
    monkeypatch.setattr("manyways.report.study.data_uri", lambda _: "")
    domain = mw.Domain(mw.Batched(below_zero), 1, 1, bounds=[0, 1])
    few = dict.fromkeys(("episodes", "validation_episodes", "held_out_episodes"), 2)
    done = mw.study(
        domain,
        sweep={"novelty": [0, 0.5]},
        report={"curves": {"coverage": "Coverage", "qd_score": "QD-score"}},
        **few | {"generations": 2, "population": 10, "runs": 2, "workers": 1, "progress": False},
        out=tmp_path,
    )
    for name in ("statistics.csv", "curves.csv"):
        text = (tmp_path / name).read_text()
        assert ("coverage" in text, "qd_score" in text) == (True, False)
    assert "qd_score" in (tmp_path / "runs.csv").read_text()
    advice = "qd_score differs by seed, so it is not averaged; state score_floor."
    assert advice in done.message
    assert advice in done.report.read_text()
    assert "No run has" not in done.report.read_text()
