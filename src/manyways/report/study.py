"""A study's CSV files, figures and page."""

import math
import re
import statistics
from collections import Counter
from collections.abc import Iterator
from itertools import chain, combinations
from pathlib import Path
from typing import Any

from matplotlib.figure import Figure

from manyways.base.files import read_text, write_csv
from manyways.drawing.render import figure_bytes, sheet
from manyways.drawing.scene import Scene
from manyways.report.comparisons import curve_figure, result_figure
from manyways.report.figures import COLORS, data_uri
from manyways.report.page import write_page
from manyways.report.statistics import (
    difference,
    holm,
    is_yes_or_no,
    mean_and_deviation,
    rank_difference,
    share_difference,
)
from manyways.runs.folder import REPORT
from manyways.runs.publishing import Log, publishing
from manyways.runs.records import Group, read_study

_Rows = list[list[Any]]
_ORDER = ("Plot", "Gallery", "Table")
_SUMMARY = ("condition", "runs", "mean", "deviation", "median")
_TEST = ("Welch's t", "p", "Hedges' g", "test")
_TESTS = (*_TEST, "p (Holm)", "Mann-Whitney's U", "U's p", "U's p (Holm)")
_SHARES = ("condition", "runs", "yes", "share")
_PAIR = ("condition", "against", "difference")
_NOTE = "Tests are two-sided. Holm's correction is for the number of comparisons in this table."


def write_study_report(folder: Path, log: Log) -> Path:
    with publishing(folder, log) as stage:
        _Report(folder, stage).write()
    return folder / REPORT


class _Report:
    def __init__(self, folder: Path, stage: Path) -> None:
        self.folder, self.stage, self.study = folder, stage, read_study(folder)
        finished = [group for group in self.study.groups if group.records]
        self.compared = [group for group in finished if not group.aside] or finished
        self.plan = self.study.report

    @property
    def baseline(self) -> Group:
        return next((g for g in self.compared if g.name == self.plan["baseline"]), self.compared[0])

    def write(self) -> None:
        study, rows = self.study, self.study.rows()
        header = list(dict.fromkeys(key for row in rows for key in row))
        write_csv(
            self.stage / "runs.csv", header, ([row.get(key, "") for key in header] for row in rows)
        )
        failures = [
            [group.name, seed, error]
            for group in study.groups
            for seed, error in group.failures.items()
        ]
        exhibits = (
            [_table("Failed runs", ["condition", "seed", "error"], failures)] if failures else []
        )
        if rows:
            shown = [*self.galleries(), *self.results(), *self.curves(), *self.tables()]
            shown.append(self.versions())
            exhibits += sorted(shown, key=lambda exhibit: _ORDER.index(exhibit["kind"]))
        config = f"# {study.groups[0].name}; each condition has such a file\n" + read_text(
            self.folder / f"{study.groups[0].slug}.toml"
        )
        title = f"{study.title} ({study.caveat.partition(':')[0]})" if study.caveat else study.title
        write_page(self.stage / REPORT, title, study.message, {}, exhibits, config)

    def versions(self) -> dict[str, Any]:
        counts = Counter(
            ", ".join(map(" ".join, record.get("versions", {}).items())) or "not recorded"
            for group in self.study.groups
            for record in group.records.values()
        )
        return _table("Software", ["versions", "runs"], list(counts.items()))

    def galleries(self) -> Iterator[dict[str, Any]]:
        for group in self.study.groups:
            scenes = next(
                (record["scenes"] for record in group.records.values() if record["scenes"]), None
            )
            if scenes and group.name in self.plan["galleries"]:
                self.save(
                    f"gallery-{group.slug}",
                    sheet([Scene.from_json(scene) for scene in scenes], min(len(scenes), 6), 1.7),
                )
                yield {
                    "kind": "Gallery",
                    "title": self.plan["galleries"][group.name],
                    "note": "",
                    "pages": [["", scenes]],
                }

    def results(self) -> Iterator[dict[str, Any]]:
        names = dict.fromkeys(
            name
            for group in self.compared
            for record in group.records.values()
            for name in record["result"]
        )
        summaries = {
            name: self.summaries(name)
            for name in names
            if any(g.results(name) for g in self.compared)
        }
        self.write_tests("statistics.csv", _SUMMARY, summaries)
        pairs = {name: self.pairs(name) for name in summaries if self.plan.get("pairs")}
        if pairs:
            self.write_tests("pairs.csv", _PAIR, pairs)
        note = f"Each condition against {self.baseline.name}. {_NOTE}"
        for name, title in (self.plan["results"] or _titled(summaries)).items():
            if name in summaries:
                plain = name.replace("_", " ")
                yield self.plot(name, "", title, result_figure(self.compared, name))
                yield _table(plain, *_for_page(_SUMMARY, summaries[name]), note)
                if pairs.get(name):
                    yield _table(f"{plain}: every pair", *_for_page(_PAIR, pairs[name]), _NOTE)
            else:
                yield _table(
                    title,
                    ["result"],
                    [[known] for known in summaries],
                    f"No run has a result {name!r}. They have these.",
                )

    def write_tests(self, file: str, first: tuple[str, ...], tables: dict[str, _Rows]) -> None:
        rows = ([name, *row] for name, rows in tables.items() for row in rows)
        write_csv(self.stage / file, ["result", *first, *_TESTS], rows)

    def summaries(self, name: str) -> _Rows:
        """A row of _SUMMARY and _TESTS for each condition."""
        samples, baseline = [group.results(name) for group in self.compared], self.baseline
        tests = _tests(
            [
                (values, [] if group is baseline else baseline.results(name))
                for group, values in zip(self.compared, samples, strict=True)
            ]
        )
        return [
            [group.name, len(values), *mean_and_deviation(values), _median(values), *test]
            for group, values, test in zip(self.compared, samples, tests, strict=True)
        ]

    def pairs(self, name: str) -> _Rows:
        """A row of _PAIR and _TESTS for every two conditions."""
        samples = {group.name: group.results(name) for group in self.compared}
        means = {key: mean_and_deviation(values)[0] for key, values in samples.items()}
        pairs = [(later, earlier) for earlier, later in combinations(samples, 2)]
        tests = _tests([(samples[one], samples[other]) for one, other in pairs])
        return [
            [one, other, means[one] - means[other], *test]
            for (one, other), test in zip(pairs, tests, strict=True)
        ]

    def curves(self) -> Iterator[dict[str, Any]]:
        named = [group for group in self.compared if group.name in self.plan["plotted"]]
        shown = (named or sorted(self.compared, key=lambda group: group is not self.baseline))[
            : len(COLORS)
        ]
        partial = len(shown) < len(self.compared)
        partly = f" ({len(shown)} of {len(self.compared)} conditions)" if partial else ""
        first = next(iter(self.baseline.records.values()))["curves"]
        rows: list[list[Any]] = []
        tests: dict[tuple[str, str], list[tuple[bool, float]]] = {}  # whether lower, and p
        for name, title in (
            self.plan["curves"] or _titled(self.study.live or list(first)[:3])
        ).items():
            if not any(group.curve(name) for group in shown):
                yield _table(
                    title,
                    ["metric"],
                    [[known] for known in first],
                    f"No run has a metric {name!r}. They have these.",
                )
                continue
            yield self.plot(
                name,
                f"-by-{self.study.step}",
                title + partly,
                curve_figure(shown, name, self.study.step),
            )
            against, curves = self.baseline.curve(name), [g.curve(name) for g in self.compared]
            yes_or_no = is_yes_or_no(values for curve in curves for values in curve.values())
            for group, curve in zip(self.compared, curves, strict=True):
                for step, values in curve.items():
                    other = [] if group is self.baseline else against.get(step, [])
                    mean, deviation = mean_and_deviation(values)
                    test = _test(values, other, yes_or_no)
                    rows.append([name, group.name, step, len(values), mean, deviation, *test])
                    if not math.isnan(p := test[1]):
                        lower = mean < mean_and_deviation(other)[0]
                        tests.setdefault((name, group.name), []).append((lower, p))
        write_csv(
            self.stage / "curves.csv",
            ["metric", "condition", self.study.step, *_SUMMARY[1:4], *_TEST],
            rows,
        )
        if tests:
            table = [
                [
                    *key,
                    len(found),
                    sum(lower for lower, _ in found),
                    sum(p < 0.001 for _, p in found),
                    max(p for _, p in found),
                ]
                for key, found in tests.items()
            ]
            yield _table(
                "The curves, tested at each sample",
                ["metric", "condition", "samples", "lower", "p < 0.001", "largest p"],
                table,
                f"At how many sampled steps the mean is lower than that of {self.baseline.name},"
                " and at how many the difference has p < 0.001. curves.csv has every test.",
            )

    def tables(self) -> Iterator[dict[str, Any]]:
        for name, title in self.plan["tables"].items():
            rows = []
            for group in [group for group in self.study.groups if group.aside] or self.compared:
                for seed, record in group.records.items():
                    cells = record["result"].get(name, [])
                    pairs = {
                        f"{a + 1}-{b + 1}": cells[a][b]
                        for a in range(len(cells))
                        for b in range(a + 1, len(cells))
                    }
                    rows.append(
                        {
                            "condition": group.name,
                            "seed": seed,
                            "mean": mean_and_deviation(list(pairs.values()))[0],
                        }
                        | pairs
                    )
            header = list(dict.fromkeys(key for row in rows for key in row))
            body = [[row.get(key, "") for key in header] for row in rows]
            write_csv(self.stage / f"figures/{_file_name(name)}.csv", header, body)
            yield _table(title, header, body, "Each pair of a run's top scorers.")

    def plot(self, name: str, suffix: str, title: str, figure: Figure) -> dict[str, Any]:
        if name in self.plan["labels"]:
            figure.axes[0].set_ylabel(self.plan["labels"][name], parse_math=False)
        if self.study.caveat:
            figure.text(0.99, 0.01, self.study.caveat.partition(";")[0], ha="right", size=7)
        self.save(name + suffix, figure)
        return {"kind": "Plot", "title": title, "image": data_uri(figure)}

    def save(self, name: str, figure: Figure) -> None:
        (self.stage / "figures").mkdir(exist_ok=True)
        for kind in ("pdf", "png"):
            (self.stage / f"figures/{_file_name(name)}.{kind}").write_bytes(
                figure_bytes(figure, kind, dpi=200)
            )


def _test(values: list[float], against: list[float], yes_or_no: bool) -> list[Any]:
    """The cells of _TEST."""
    if yes_or_no:
        return [*share_difference(values, against), "Fisher"]
    return [*difference(values, against), "Welch"]


def _tests(pairs: list[tuple[list[float], list[float]]]) -> _Rows:
    """The cells of _TESTS for each pair of samples. The pairs are one family for Holm."""
    yes_or_no = is_yes_or_no(chain(*pairs))
    means = [_test(*pair, yes_or_no) for pair in pairs]
    ranks = [(math.nan, math.nan) if yes_or_no else rank_difference(*pair) for pair in pairs]
    corrected = [holm([test[1] for test in tests]) for tests in (means, ranks)]
    return [
        [*mean, mean_p, *rank, rank_p]
        for mean, rank, mean_p, rank_p in zip(means, ranks, *corrected, strict=True)
    ]


def _median(values: list[float]) -> float:
    return statistics.median(values) if values else math.nan


def _for_page(first: tuple[str, ...], rows: _Rows) -> tuple[list[str], _Rows]:
    """A header and rows from rows of `first` and _TESTS. Yes and no are shown as counts."""
    table = [dict(zip((*first, *_TESTS), row, strict=True)) for row in rows]
    header = [name for name in table[0] if name != "test"]
    if table[0]["test"] == "Fisher":
        header = [*(_PAIR if first is _PAIR else _SHARES), "Fisher's p", "p (Holm)"]
        for row in table:
            row["Fisher's p"], row["share"] = row["p"], row.get("mean")
            row["yes"] = round(row["runs"] * row["mean"]) if row.get("runs") else 0
    return header, [[row[name] for name in header] for row in table]


def _table(title: str, header: Any, rows: Any, note: str = "") -> dict[str, Any]:
    return {"kind": "Table", "title": title, "header": header, "rows": rows, "note": note}


def _titled(names: Any) -> dict[str, str]:
    return {name: name.replace("_", " ") for name in names}


def _file_name(name: str) -> str:
    return re.sub(r"[^\w-]", "-", name)[:100]
