"""A study's CSV files, figures and page."""

import math
import re
import statistics
from collections import Counter
from collections.abc import Iterator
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
    is_yes_or_no,
    mean_and_deviation,
    share_difference,
)
from manyways.runs.folder import REPORT
from manyways.runs.publishing import Log, publishing
from manyways.runs.records import Group, read_study

_ORDER = ("Plot", "Gallery", "Table")
_SUMMARY = (
    "condition",
    "runs",
    "mean",
    "deviation",
    "median",
    "Welch's t",
    "p",
    "Hedges' g",
    "test",
)
_SHARES = ("condition", "runs", "yes", "share", "Fisher's p")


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
        write_csv(
            self.stage / "statistics.csv",
            ["result", *_SUMMARY],
            ([name, *row] for name, rows in summaries.items() for row in rows),
        )
        note = (
            f"Tests are two-sided, against {self.baseline.name}, with no correction for their"
            " number."
        )
        for name, title in (self.plan["results"] or _titled(summaries)).items():
            if name in summaries:
                yield self.plot(name, "", title, result_figure(self.compared, name))
                yield _table(name.replace("_", " "), *_for_page(summaries[name]), note)
            else:
                yield _table(
                    title,
                    ["result"],
                    [[known] for known in summaries],
                    f"No run has a result {name!r}. They have these.",
                )

    def summaries(self, name: str) -> list[list[Any]]:
        """A row of _SUMMARY for each condition."""
        yes_or_no = is_yes_or_no(group.results(name) for group in self.compared)
        rows = []
        for group in self.compared:
            values = group.results(name)
            against = [] if group is self.baseline else self.baseline.results(name)
            median = statistics.median(values) if values else math.nan
            rows.append(
                [
                    group.name,
                    len(values),
                    *mean_and_deviation(values),
                    median,
                    *_test(values, against, yes_or_no),
                ]
            )
        return rows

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
            ["metric", "condition", self.study.step, *_SUMMARY[1:4], *_SUMMARY[5:]],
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
    """The last four cells of _SUMMARY."""
    if yes_or_no:
        return [*share_difference(values, against), "Fisher"]
    return [*difference(values, against), "Welch"]


def _for_page(rows: list[list[Any]]) -> tuple[tuple[str, ...], list[list[Any]]]:
    """A header and rows from rows of _SUMMARY. Yes and no are shown as counts."""
    if rows[0][-1] == "Welch":
        return _SUMMARY[:-1], [row[:-1] for row in rows]
    return _SHARES, [
        [name, runs, round(runs * mean) if runs else 0, mean, p]
        for name, runs, mean, *_, p, _, _ in rows
    ]


def _table(title: str, header: Any, rows: Any, note: str = "") -> dict[str, Any]:
    return {"kind": "Table", "title": title, "header": header, "rows": rows, "note": note}


def _titled(names: Any) -> dict[str, str]:
    return {name: name.replace("_", " ") for name in names}


def _file_name(name: str) -> str:
    return re.sub(r"[^\w-]", "-", name)[:100]
