"""The numbers and words that go into a report."""

import base64
import json
import shlex
import subprocess
import sys

import numpy as np
import pytest
import toys
from scipy import stats

import manyways as mw
from manyways.history.logs import BIRTH
from manyways.report.comparisons import result_figure
from manyways.report.conclusions import conclusion
from manyways.report.curves import chart
from manyways.report.page import repeating
from manyways.report.statistics import difference_interval, mean_and_range
from manyways.results.family_tree import branches
from manyways.runs.records import Group


def test_a_long_curve_has_only_measured_points_and_all_extremes():
    columns = np.random.default_rng(0).normal(size=(2, 50_000)).astype(np.float32)
    columns[1, ::3] = np.nan
    shown = chart("batch", np.arange(50_000), dict(zip("ab", columns, strict=True)))
    x, *ys = (
        np.frombuffer(base64.b64decode(text), "<f4")
        for text in (shown["x"], *(each["y"] for each in shown["series"]))
    )
    assert len(x) < 2100
    assert (x[0], x[-1]) == (0, 49_999)
    assert np.array_equal(ys, columns[:, x.astype(int)], equal_nan=True)
    for extreme in (np.nanmin, np.nanmax):
        assert np.array_equal(extreme(ys, axis=1), extreme(columns, axis=1))


@pytest.mark.parametrize("seed", range(5))
def test_the_family_tree_forks_at_the_last_common_ancestor(seed):
    rng, births = np.random.default_rng(seed), np.zeros(300, BIRTH)
    births["id"], births["step"] = 3 * np.arange(300), np.arange(300)
    births["parent"] = [-1, -1, 1] + [3 * rng.integers(max(n - 20, 0), n) for n in range(3, 300)]
    parents = dict(births[["id", "parent"]].tolist())

    def line(number):
        return {number} | line(parents[number]) if number in parents else set()

    ids = rng.choice(births["id"], 40, replace=False).tolist()
    rows = list(branches(births, ids))
    order = [number for number, _, _ in rows]
    assert sorted(order) == sorted(ids)
    for row, (number, stem, step) in enumerate(rows):
        if stem is None:
            assert 3 * step == min(line(number))
            assert not any(line(number) & line(other) for other in order[:row])
        else:
            assert 3 * step == max(line(number) & line(stem))
            assert all(later >= step for _, _, later in rows[order.index(stem) + 1 : row])


def test_no_bar_of_a_share_passes_1():
    shares = [1.0] * 9 + [0.0]
    assert mean_and_range(shares, True) == pytest.approx((0.9, 0.596, 0.982), abs=1e-3)
    assert mean_and_range([0.99, 0.98, 0.97, 0.2], False)[2] == 0.99
    records = {seed: {"result": {"won": won}} for seed, won in enumerate(shares)}
    (axes,) = result_figure([Group("a", "a", {}, False, {}, range(10), records, {})], "won").axes
    assert axes.collections[0].get_segments()[0][:, 1].max() < 1


def test_the_interval_of_a_difference_is_welchs():
    a, b = np.random.default_rng(0).normal(2, 3, 7), np.random.default_rng(1).normal(0, 1, 12)
    expected = stats.ttest_ind(a, b, equal_var=False).confidence_interval()
    assert difference_interval(a.tolist(), b.tolist()) == pytest.approx(tuple(expected))


@pytest.mark.parametrize(
    ("name", "p", "claim", "grounds"),
    [
        ("best_score", 0.01, "c did better than a", "not clearly ahead of b"),
        ("best_score", 0.2, "no clear difference", "could give such a gap (p = 0.2, corrected"),
        ("evaluations", 0.01, "a did better than b", "10 apart (95% interval 7.73 to 12.3)"),
        ("height", 0.01, "c is higher than a", "13, and a has a mean of 2: 11 apart"),
        ("height", np.nan, "no clear difference", "too few"),
    ],
)
def test_a_conclusion_claims_no_more_than_its_test(name, p, claim, grounds):
    samples = {"a": [1, 2, 3], "b": [11, 12, 13], "c": [12, 13, 14], "failed": []}
    said = conclusion(name, samples, "a", dict.fromkeys("bc", p))
    assert claim in said[0]
    assert grounds in said[1]


@pytest.mark.parametrize("near", [[10, 11, 12.5], [9.5, 11, 12]])
def test_a_conclusion_names_a_condition_that_is_clearly_worse(near):
    samples = {"a": [10, 11, 12], "b": near, "c": [1, 2, 3]}
    claim, grounds = conclusion("score", samples, "a", {"b": 0.9, "c": 0.001})
    assert claim == "Score: none is clearly ahead of a, and 1 clearly behind."
    assert grounds.endswith("Clearly behind a: c, with a mean of 2.")


def test_a_users_name_stays_one_word_in_the_command():
    name = "my game; $(x):it's"
    assert shlex.split(repeating("config.toml", name))[3:5] == ["--experiment", name]
    assert "experiment=game," in repeating("config.toml", "__main__:game")


def run_and_list_imports(folder, preset, **settings):
    code = (
        f"import sys, manyways as mw; mw.run({preset!r}, out={str(folder)!r}, **{settings});"
        " print(*sys.modules)"
    )
    return subprocess.check_output([sys.executable, "-c", code], text=True).split()


def test_a_run_does_not_import_matplotlib(tmp_path):
    assert "matplotlib" not in run_and_list_imports(tmp_path, "maze-novelty", generations=1)
    assert (tmp_path / "report.html").exists()


@pytest.mark.slow
def test_the_default_runs_page_is_under_4_mb(tmp_path):
    assert "matplotlib" not in run_and_list_imports(tmp_path, "mcc")
    assert (tmp_path / "report.html").stat().st_size < 4_000_000


def test_the_rosters_table_names_the_behaviors_numbers(tmp_path):
    def throw(network, seed):
        return mw.Result(0, behavior=network([1]))

    domain = mw.Domain(throw, 1, 2, presentation=mw.Presentation(behaviors=["far"]))
    mw.run(domain, generations=1, population=5, threads=1, out=tmp_path / "run")
    assert mw.roster(tmp_path / "run", experiment=domain).header[3:5] == ["far", "behavior 1"]


def test_with_a_preview_only_the_hardest_task_is_filmed(tmp_path):
    filmed = []

    def draw(network, task, seed):
        filmed.append(task)
        return toys.picture(network)

    shown = mw.Presentation(preview=lambda find: toys.picture(find.solver))
    toys.run(toys.ranges.changed(draw=draw, presentation=shown), tmp_path, batches=10)
    hardest, finals, *_ = json.loads((tmp_path / "history/exhibits.json").read_text())
    assert len(filmed) == len(hardest["pages"][0][1]) == 1
    assert len(finals["pages"][0][1]) == len(mw.open(tmp_path).tasks()) > 1
