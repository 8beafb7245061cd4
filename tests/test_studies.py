import csv
import json
import math
import re
import shutil

import numpy as np
import pytest
from conftest import ROOT, SMALL, contents, differences, manyways
from own_domain import Walk, WalkSettings
from scipy import stats

import manyways as mw
from manyways.app.plans import design_from
from manyways.maze.formats.files import OUR_MAZE
from manyways.report.comparisons import result_figure
from manyways.report.statistics import difference, holm, rank_difference
from manyways.runs.records import Group
from manyways.workers.executor import Here


def table(path):
    with open(path, newline="", encoding="utf-8") as file:
        return list(csv.DictReader(file))


def test_the_papers_designs():
    mcc, blends = design_from("mcc-paper", {}), design_from("asteroids-paper", {})
    assert [
        (c.plan.settings.niches, c.runs, c.plan.settings.run_length) for c in mcc.conditions
    ] == [
        ("queue", 20, 2000),
        ("species", 20, 2000),
    ]
    main = [c.plan.settings for c in blends.conditions if c.runs == 40]
    assert len({(s.behavior, s.novelty, s.selection) for s in main}) == len(main) == 32
    assert [c.plan.settings.game.cells for c in blends.conditions if c.aside] == [20] * 6
    assert not blends.caveat
    assert design_from("mcc-paper", {"steps": 9}).caveat == "changed: steps"
    assert design_from("asteroids-paper", {"runs": 10}).caveat.startswith(
        "reduced: 10 runs of 1,000"
    )


def test_welchs_test_and_effect_size():
    a, b = [1.0, 2, 3, 4], [3.0, 6, 9]
    expected = stats.ttest_ind(a, b, equal_var=False)
    assert difference(a, b) == pytest.approx(
        (expected.statistic, expected.pvalue, -3.5 / np.sqrt(23 / 5) * 16 / 19)
    )
    assert np.isnan(difference([1.0, 1], [2.0, 2])).all()
    assert np.isnan(difference([1.0], b)).all()


def test_mann_whitneys_test_and_holms_correction():
    # Of the 35 ways to rank 3 among 7, two are this low and two this high.
    assert rank_difference([1.0, 2, 4], [3.0, 5, 6, 1e9]) == pytest.approx((1, 4 / 35))
    assert rank_difference([2.0, 2], [2.0]) == (1, 1)
    assert np.isnan(rank_difference([1.0], [])).all()
    assert holm([0.01, math.nan, 0.04, 0.03, 0.005]) == pytest.approx(
        [0.03, math.nan, 0.06, 0.06, 0.02], nan_ok=True
    )
    assert holm([0.6, 0.7]) == [1, 1]


def test_a_study_gives_what_single_runs_give_and_later_does_only_what_is_missing(tmp_path):
    sweep, out = {"drift": [0, "1/2"]}, tmp_path / "study"
    mw.study(Walk, sweep=sweep, runs=2, out=out, progress=False)
    written = {path: path.stat().st_mtime_ns for path in out.glob("records/*/*")}
    done = mw.study(Walk, sweep=sweep, runs=4, out=out, progress=False)
    assert len(written) == 4
    assert all(path.stat().st_mtime_ns == time for path, time in written.items())
    rows = table(out / "runs.csv")
    assert [(row["drift"], row["seed"]) for row in rows] == [
        (drift, seed) for drift in ("0", "0.5") for seed in "0123"
    ]
    (config,) = out.glob("drift-1-2-*.toml")
    assert (
        mw.run(config, seed=3, experiment=Walk, out=tmp_path / "one", progress=False).result[
            "place"
        ]
        == done.result["runs"][-1]["place"]
    )
    places = np.array([row["place"] for row in rows], float).reshape(2, 4)
    assert float(table(out / "statistics.csv")[1]["p"]) == pytest.approx(
        stats.ttest_ind(*places, equal_var=False).pvalue
    )
    assert (out / "figures/place.pdf").read_bytes().startswith(b"%PDF")
    before = contents(out)
    with pytest.raises(mw.InputError, match="made with generations = 20"):
        mw.study(Walk, sweep=sweep, generations=5, out=out, progress=False)
    with pytest.raises(mw.InputError, match="'drift=0', which this study lacks"):
        mw.study(Walk, out=out, progress=False)
    mw.write_report(out)
    assert contents(out) == before


class Trial(Walk):
    """Has a yes-or-no result and a find. It is interrupted at the step that `STOP` names."""

    class settings_type(WalkSettings):
        wins: int = mw.setting(0, "How many seeds succeed.")
        limit: int | None = mw.setting(None, "It has no value at first.")

    def step(self):
        STEPS.append(self.settings.seed)
        if len(STEPS) in STOP:
            raise MemoryError
        return super().step() | {"won": self.settings.seed < self.settings.wins}

    def hand_out(self, folder):
        (folder / "walks").mkdir()
        (folder / "walks/last.txt").write_text(str(self.place))
        return mw.Outcome({"won": self.settings.seed < self.settings.wins, "place": self.place})


STEPS, STOP = [], set()


@pytest.fixture
def study(tmp_path, monkeypatch):
    """Studies of Trial in this process, without the pilot and figures that take most time."""
    monkeypatch.setattr("manyways.app.study.Processes", lambda *_: Here())
    monkeypatch.setattr("manyways.runs.dispatch.pilot", lambda job: ("", 1))
    monkeypatch.setattr("manyways.runs.dispatch.holds_own_code", lambda _: False)
    monkeypatch.setattr("manyways.report.study._Report.save", lambda *_: [])
    monkeypatch.setattr("manyways.report.study.data_uri", lambda _: "")
    STEPS.clear()
    STOP.clear()
    usual = {"out": tmp_path / "study", "runs": 2, "workers": 1, "progress": False}
    return lambda source=Trial, **more: mw.study(source, **usual | more)


def test_yes_or_no_results_get_fishers_exact_test(study):
    done = study(sweep={"wins": [10, 0, 6]}, runs=10, generations=1)
    # Two-sided, from the hypergeometric distribution.
    expected = [2 / math.comb(20, 10), 2 * math.comb(10, 4) / math.comb(20, 4)]
    for name, key in (("statistics.csv", "result"), ("curves.csv", "metric")):
        rows = table(done.folder / name)
        won = [row for row in rows if row[key] == "won"]
        assert [float(row["p"]) for row in won[1:]] == pytest.approx(expected)
        assert {(row["test"], row["Welch's t"]) for row in won} == {("Fisher", "")}
        assert {row["test"] for row in rows if row not in won} == {"Welch"}
    cells = ("wins=6", "10", "6", "0.6", "0.0867")
    assert re.search("<td[^>]*>".join(f"{cell}</td>" for cell in cells), done.report.read_text())


def test_every_pair_is_compared_on_request(study):
    design = {"sweep": {"wins": [4, 0], "drift": [0, 1]}, "runs": 4, "generations": 2}
    assert not (study(**design).folder / "pairs.csv").exists()
    done = study(**design, report={"pairs": True})
    places = {}
    for run in done.result["runs"]:
        places.setdefault(run["condition"], []).append(run["place"])
    for file, count in (("pairs.csv", 6), ("statistics.csv", 3)):
        rows = [r for r in table(done.folder / file) if r["result"] == "place" and r["p"]]
        samples = [
            (places[r["condition"]], places[r.get("against", "wins=4, drift=0")]) for r in rows
        ]
        assert len(rows) == count
        for column, p in (
            ("p", [stats.ttest_ind(*pair, equal_var=False).pvalue for pair in samples]),
            ("U's p", [stats.mannwhitneyu(*pair).pvalue for pair in samples]),
        ):
            assert [float(row[column]) for row in rows] == pytest.approx(p)
            assert [float(row[f"{column} (Holm)"]) for row in rows] == pytest.approx(holm(p))
    assert "Won: every pair" in done.report.read_text()
    with pytest.raises(mw.InputError, match="up to 50 conditions"):
        study(sweep={"wins": list(range(51))}, report={"pairs": True})


def test_a_study_records_library_versions(study):
    done = study()
    record = json.loads(min(done.folder.glob("records/*/*")).read_text())
    assert record["versions"]["numpy"] == np.__version__
    assert f"numpy {np.__version__}" in done.report.read_text()


def test_a_study_never_leaves_out_or_mixes_finished_runs(study):
    folder = study(runs=3, seed=5).folder
    before = contents(folder)
    for changes in ({"runs": 2, "seed": 5}, {"runs": 3, "seed": 6}, {"runs": 3}):
        with pytest.raises(mw.InputError, match="seeds from 5 to 7"):
            study(**changes)
    with pytest.raises(mw.InputError, match="made with limit = None"):
        study(runs=3, seed=5, limit=1)
    assert contents(folder) == before
    assert len(study(runs=4, seed=4).result["runs"]) == 4


def test_a_study_keeps_edits_to_its_files(study):
    folder = study(keep=True).folder
    edited = [folder / "runs.csv", *folder.glob("*.toml"), min(folder.glob("finds/*/*/walks/*"))]
    for path in edited:
        path.write_text(f"{path.read_text()}\n# mine")
    study(runs=3)
    assert sorted(name for name, text in contents(folder).items() if text.endswith(b"# mine")) == [
        edited[2].relative_to(folder).as_posix(),
        "runs.csv.kept-1",
        f"{edited[1].name}.kept-1",
    ]


@pytest.mark.parametrize(("changes", "steps"), [({}, 6), ({"drift": 1}, 20)])
def test_a_broken_off_run_goes_on_from_a_checkpoint_of_the_same_settings(
    changes, steps, study, tmp_path, monkeypatch
):
    monkeypatch.setattr("manyways.runs.background._SECONDS", 0)
    monkeypatch.setattr("manyways.runs.background._SHARE", math.inf)
    STOP.add(15)
    assert study(runs=1).result["failed"] == 1
    done = study(runs=1, **changes)
    assert len(STEPS) == 15 + steps
    assert not (done.folder / "unfinished").exists()
    whole = study(runs=1, out=tmp_path / "whole", **changes)
    for name in ("runs.csv", "curves.csv"):
        assert (done.folder / name).read_text() == (whole.folder / name).read_text()


def test_a_study_keeps_the_finds_of_earlier_and_later_runs(study, tmp_path):
    assert not (study().folder / "finds").exists()
    study(keep=True)
    done = study(runs=3)
    assert STEPS[::20] == [0, 1, 0, 1, 2]
    assert [
        float(path.read_text()) for path in sorted(done.folder.glob("finds/*/seed-*/walks/*"))
    ] == [row["place"] for row in done.result["runs"]]
    assert not list(done.folder.rglob("*.kept-*"))


class Keeper(Trial):
    class settings_type(Trial.settings_type):
        keep: int = mw.setting(0, "The experiment's own.")


def test_keep_is_the_studys_and_a_setting_of_that_name_goes_in_a_condition(study, tmp_path):
    (tmp_path / "mine.toml").write_text("keep = 1")
    assert design_from(tmp_path / "mine.toml", {}, Trial).keep_finds is True
    folder = study(Keeper, conditions={"mine": {"keep": 3}}, keep=True).folder
    assert "keep = 3" in next(folder.glob("mine-*.toml")).read_text()
    assert len(list(folder.glob("finds/*/*/walks/*"))) == 2


def test_a_failed_run_is_reported_and_costs_the_others_nothing(tmp_path):
    shutil.copy(ROOT / "tests/own_domain.py", tmp_path)
    done = manyways(
        "study",
        "own_domain:Walk",
        "--runs",
        6,
        "--set",
        "raise_on=1",
        "--set",
        "crash_on=2",
        "--keep",
        cwd=tmp_path,
    )
    assert done.returncode == 1
    assert "6 runs to do" in done.stderr
    assert [row["seed"] for row in table(tmp_path / "runs/walk-study/runs.csv")] == list("0345")
    assert "ZeroDivisionError: as asked" in (tmp_path / "runs/walk-study/report.html").read_text()
    assert "2 failed" in done.stdout
    assert len(list(tmp_path.glob("runs/walk-study/finds/*/seed-*/summary.json"))) == 4


def test_a_study_file_with_input_files(tmp_path):
    shutil.copy(OUR_MAZE, tmp_path / "far.txt")
    (tmp_path / "near.txt").write_text(OUR_MAZE.read_text().replace("215 170", "130 125"))
    (tmp_path / "mazes.toml").write_text(
        'preset = "maze-novelty"\nruns = 2\ngenerations = 2\n[sweep]\nmaze = ["far.txt",'
        ' "near.txt"]'
    )
    rows = mw.study(tmp_path / "mazes.toml", out=tmp_path / "out", progress=False).result["runs"]
    assert [row["solved"] for row in rows] == [False, False, True, True]
    assert {row["runs"] for row in table(tmp_path / "out/curves.csv")} == {"2"}
    assert len(table(tmp_path / "out/curves.csv")) == 3 * 2 * 2  # the solved runs ended after one
    assert str(tmp_path).encode() not in b"".join(contents(tmp_path / "out").values())


def test_the_mcc_study_draws_the_papers_figures(small_run, tmp_path):
    done = mw.study("mcc-paper", SMALL["mcc"], runs=2, out=tmp_path, progress=False)
    page = done.report.read_text()
    assert all(f"Figure {number}:" in page for number in range(2, 7))
    assert "mcc-paper (reduced)" in page
    assert len(list(tmp_path.glob("figures/*.pdf"))) == 8
    alone = table(small_run("mcc") / "metrics.csv")[-1]
    assert done.result["runs"][-1]["diversity"] == pytest.approx(float(alone["diversity"]))


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"sweep": {"drft": [1]}}, "did you mean 'drift'"),
        ({"sweep": {"drift": 1}}, "must be a list"),
        ({"sweep": {"drift": [1, 1]}}, "appears twice"),
        ({"sweep": {"seed": [1]}}, "seeds come from"),
        ({"conditions": {"a": {"generations": 0}}}, "conditions.a: generations"),
        ({"report": {"baseline": "none"}}, "no condition 'none'"),
        ({"report": {"result": {}}}, "report.result is not a known key"),
        ({"runs": 100_000, "sweep": {"drift": [1, 2]}}, "over the limit"),
    ],
)
def test_a_bad_design_stops_before_any_run(changes, message, tmp_path):
    with pytest.raises(mw.InputError, match=message):
        mw.study(Walk, changes, out=tmp_path / "out", progress=False)
    assert not (tmp_path / "out").exists()


def test_an_own_experiment_resumes_only_when_named_again(tmp_path):
    shutil.copy(ROOT / "tests/own_domain.py", tmp_path)
    for out, length in (("whole", 9), ("part", 4)):
        assert (
            manyways(
                "run",
                "own_domain:Walk",
                "--out",
                out,
                "--set",
                f"generations={length}",
                cwd=tmp_path,
            ).returncode
            == 0
        )
    assert "add --experiment own_domain:Walk" in manyways("resume", "part", cwd=tmp_path).stderr
    manyways(
        "resume", "part", "--experiment", "own_domain:Walk", "--set", "generations=9", cwd=tmp_path
    )
    assert differences(tmp_path / "whole", tmp_path / "part") == []
    assert manyways("report", "part", cwd=tmp_path).returncode == 0


def test_a_sweep_is_plotted_along_its_number_in_order():
    groups = [
        Group(
            "",
            "",
            {"size": str(size), "kind": kind},
            False,
            {"size": size, "kind": kind},
            range(1),
            {0: {"result": {"y": size}}},
            {},
        )
        for size in (10, 200, 50)
        for kind in "ab"
    ]
    (axes,) = result_figure(groups, "y").axes
    assert [text.get_text() for text in axes.get_legend().get_texts()] == ["kind=a", "kind=b"]
    assert axes.containers[0].lines[0].get_xydata() == pytest.approx(
        np.array([[10, 10], [50, 50], [200, 200]]), abs=3
    )


def test_labels_stay_text_in_csv(tmp_path):
    label = '=HYPERLINK("x"),\n-1'
    mw.run(Walk, label=label, out=tmp_path / "run", progress=False)
    assert list(table(tmp_path / "run/metrics.csv")[0]) == ["generation", "'" + label]
    mw.study(
        Walk, conditions={label: {"label": label}}, runs=1, out=tmp_path / "study", progress=False
    )
    (row,) = table(tmp_path / "study/runs.csv")
    assert row["condition"] == row["label"] == row["'" + label] == "'" + label
