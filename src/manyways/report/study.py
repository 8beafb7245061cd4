"""A study's CSV files, figures and page."""

import math
import re
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from statistics import median_high
from typing import Any

from matplotlib.figure import Figure

from manyways.base.config import read_toml
from manyways.base.files import read_text, write_csv
from manyways.base.wording import readable
from manyways.drawing.render import figure_bytes, sheet
from manyways.drawing.scene import Scene
from manyways.history.layout import REPORT, record_path
from manyways.report.comparisons import bands, curve_chart, curve_figure, result_figure
from manyways.report.conclusions import LEADING, conclusion
from manyways.report.figures import COLORS, data_uri
from manyways.report.page import Page, Terms, capitalized, plain, repeating
from manyways.report.statistics import is_yes_or_no, mean_and_deviation
from manyways.report.tables import (
    NOTE,
    PAIR,
    SUMMARY,
    TERMS,
    TEST,
    TESTS,
    Rows,
    for_page,
    one_test,
    pairs,
    summaries,
)
from manyways.runs.publishing import Log, publishing
from manyways.runs.records import Group, read_study

_MOST_FINDINGS = 4
_WILSON = "the 95% interval of the share"
_DEVIATION = "one standard deviation between runs, cut off at the lowest and the highest run"
_FILES = ("runs.csv", "statistics.csv", "pairs.csv", "curves.csv")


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
        records = [record for group in self.compared for record in group.records.values()]
        self.summaries = {
            name: summaries(self.compared, self.baseline, name)
            for name in dict.fromkeys(name for record in records for name in record["result"])
            if any(group.results(name) for group in self.compared)
        }
        self.abouts = {
            group.name: next(iter(group.records.values())).get("about") or {} for group in finished
        }
        known = (about.get("terms", {}).items() for about in self.abouts.values())
        self.terms = Terms(dict(term for terms in known for term in terms) | TERMS)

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
            exhibits += sorted(self.results(), key=lambda each: each["kind"] != "Plot")
            exhibits += sorted(self.curves(), key=lambda each: each["kind"] != "Curves")
            exhibits += [*self.tables(), *self.galleries(), *self.pairs()]
            exhibits += [self.conditions(), self.versions()]
        first = study.groups[0]
        config, planned = (
            self.folder / f"{first.slug}.toml",
            sum(len(g.seeds) for g in study.groups),
        )
        Page(
            folders=[self.stage, self.folder],
            title=f"Study: {study.title}"
            + f" ({study.caveat.partition(':')[0]})" * bool(study.caveat),
            subtitle=f"{len(rows):,} of {planned:,} runs are done. {capitalized(study.caveat)}",
            findings=list(map(self.finding, self.leading())) or [("No results yet.", "")],
            opening=list(self.opening()) if rows else [],
            terms=self.terms,
            exhibits=exhibits,
            how=f"In this folder, this gives the first run of {first.name} in full, with its own"
            " report. Each condition has such a file.",
            command=repeating(config.name, str(read_toml(config).get("preset"))),
            files=[*(name for name in _FILES if (self.stage / name).exists()), config.name],
            config=read_text(config),
        ).write(self.stage / REPORT)

    def opening(self) -> Iterator[tuple[str, str]]:
        if task := self.abouts[self.baseline.name].get("task"):
            yield "The task.", task
        if len(self.compared) > 1:
            design = (
                f"Each of {len(self.compared)} conditions, or choices of settings, is run on"
                f" several seeds and tested against {self.baseline.name}. A table has their rules."
            )
            yield "The design.", design
        if self.study.left_out:
            yield "Left out.", self.study.left_out

    def leading(self) -> list[str]:
        """The results that the page opens with. Those in which the runs differ come first."""
        names = [name for name in self.plan["results"] or LEADING if name in self.summaries]
        if "solved" not in self.summaries and not self.plan["results"]:
            names = [name for name in names if name != "evaluations"]  # which then is no measure
        alike = {
            name: len({value for group in self.compared for value in group.results(name)}) == 1
            for name in names or self.summaries
        }
        return sorted(alike, key=alike.__getitem__)[:_MOST_FINDINGS]

    def finding(self, name: str) -> tuple[str, str]:
        column = (*SUMMARY, *TESTS).index("p (Holm)")
        samples = {group.name: group.results(name) for group in self.compared}
        corrected = {row[0]: row[column] for row in self.summaries[name]}
        return conclusion(name, samples, self.baseline.name, corrected)

    def conditions(self) -> dict[str, Any]:
        rows = [
            [
                group.name,
                len(group.records),
                f"{group.slug}.toml",
                self.abouts.get(group.name, {}).get("rule", ""),
            ]
            for group in self.study.groups
        ]
        header = ["condition", "runs", "settings", "rule"]
        return _table("The conditions", header, rows, files=["runs.csv"])

    def versions(self) -> dict[str, Any]:
        counts = Counter(
            ", ".join(map(" ".join, record.get("versions", {}).items())) or "not recorded"
            for group in self.study.groups
            for record in group.records.values()
        )
        first = _record(self.baseline, min(self.baseline.records))
        note = "Each run's record has its versions."
        return _table("Software", ["versions", "runs"], list(counts.items()), note, [first])

    def galleries(self) -> Iterator[dict[str, Any]]:
        for group in self.study.groups:
            pictured = [seed for seed, record in group.records.items() if record["scenes"]]
            if pictured and group.name in self.plan["galleries"]:
                seed, note = self.typical(group, pictured)
                scenes = [scene | {"files": []} for scene in group.records[seed]["scenes"]]
                stills = sheet(list(map(Scene.from_json, scenes)), min(len(scenes), 6), 1.7)
                yield {
                    "kind": "Gallery",
                    "title": self.plan["galleries"][group.name],
                    "note": f"{note} {group.records[seed].get('scenes_note', '')}",
                    "content": [["", scenes]],
                    "files": [*self.save(f"gallery-{group.slug}", stills), _record(group, seed)],
                }

    def typical(self, group: Group, seeds: list[int]) -> tuple[int, str]:
        """The seed whose leading result is nearest the condition's median, and a note on it."""
        name = next(iter(self.leading()), "")
        values = {seed: group.records[seed]["result"].get(name) for seed in seeds}
        if not (
            known := {k: v for k, v in values.items() if isinstance(v, int | float) and v == v}
        ):
            return seeds[0], f"Seed {seeds[0]}."
        middle = median_high(group.results(name))
        middle = bool(middle) if isinstance(known[min(known)], bool) else middle
        seed = min(known, key=lambda seed: abs(known[seed] - middle))
        return seed, (
            f"The run of seed {seed} ({plain(name)}: {readable(known[seed])}; in the median run of"
            f" {len(group.records)}: {readable(middle)})."
        )

    def results(self) -> Iterator[dict[str, Any]]:
        self.write_tests("statistics.csv", SUMMARY, self.summaries)
        note = f"Each condition against {self.baseline.name}. {NOTE}"
        for name, title in self.shown_results().items():
            if name not in self.summaries and name in self.study.incomparable:
                continue
            if name not in self.summaries:
                lack = f"No run has a result {name!r}. They have these."
                yield _table(title, ["result"], [[known] for known in self.summaries], lack)
                continue
            figure = result_figure(self.compared, name)
            shares = is_yes_or_no(group.results(name) for group in self.compared)
            swept = any(group.swept for group in self.compared)
            shows = "A point is a mean" if swept else "A bar is a mean, a dot is one run"
            files = self.save_plot(name, "", figure)
            yield {
                "kind": "Plot",
                "title": title,
                "note": f"{self.terms.of(name)} {shows}, and a whisker is"
                f" {_WILSON if shares else _DEVIATION}.",
                "image": data_uri(figure),
                "files": [*files, "runs.csv"],
            }
            tested = for_page(SUMMARY, self.summaries[name])
            yield _table(
                f"{capitalized(plain(name))}: the tests", *tested, note, ["statistics.csv"]
            )

    def pairs(self) -> Iterator[dict[str, Any]]:
        if not self.plan.get("pairs") or not self.summaries:
            return
        paired = {name: pairs(self.compared, name) for name in self.summaries}
        self.write_tests("pairs.csv", PAIR, paired)
        for name in filter(paired.get, self.shown_results()):
            tested = for_page(PAIR, paired[name])
            yield _table(f"{capitalized(plain(name))}: every pair", *tested, NOTE, ["pairs.csv"])

    def shown_results(self) -> dict[str, str]:
        """Their names and titles."""
        return self.plan["results"] or _titled([*self.leading(), *self.summaries])

    def write_tests(self, file: str, first: tuple[str, ...], tables: dict[str, Rows]) -> None:
        rows = ([name, *row] for name, rows in tables.items() for row in rows)
        write_csv(self.stage / file, ["result", *first, *TESTS], rows)

    def curves(self) -> Iterator[dict[str, Any]]:
        named = [group for group in self.compared if group.name in self.plan["plotted"]]
        chosen = named or sorted(self.compared, key=lambda group: group is not self.baseline)
        # In the order of the bars, so that a condition keeps its color.
        shown = [g for g in self.compared if any(g is each for each in chosen[: len(COLORS)])]
        partial = len(shown) < len(self.compared)
        partly = f" ({len(shown)} of {len(self.compared)} conditions)" if partial else ""
        first = next(iter(self.baseline.records.values()))["curves"]
        rows: list[list[Any]] = []
        tests: dict[tuple[str, str], list[tuple[bool, float]]] = {}  # whether lower, and p
        for name, title in (
            self.plan["curves"] or _titled(self.study.live or list(first)[:3])
        ).items():
            if not any(group.curve(name) for group in shown):
                if name in self.study.incomparable:
                    continue
                yield _table(
                    title,
                    ["metric"],
                    [[known] for known in first],
                    f"No run has a metric {name!r}. They have these.",
                )
                continue
            against, curves = self.baseline.curve(name), [g.curve(name) for g in self.compared]
            yes_or_no = is_yes_or_no(values for curve in curves for values in curve.values())
            yield self.curve(shown, name, title + partly, yes_or_no)
            for group, curve in zip(self.compared, curves, strict=True):
                for step, values in curve.items():
                    other = [] if group is self.baseline else against.get(step, [])
                    mean, deviation = mean_and_deviation(values)
                    test = one_test(values, other, yes_or_no)
                    rows.append([name, group.name, step, len(values), mean, deviation, *test])
                    if not math.isnan(p := test[1]):
                        lower = mean < mean_and_deviation(other)[0]
                        tests.setdefault((name, group.name), []).append((lower, p))
        write_csv(
            self.stage / "curves.csv",
            ["metric", "condition", self.study.step, *SUMMARY[1:4], *TEST],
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
                ["curves.csv"],
            )

    def curve(self, groups: list[Group], name: str, title: str, shares: bool) -> dict[str, Any]:
        lines, step = bands(groups, name, shares), self.study.step
        label = self.plan["labels"].get(name, plain(name))
        note = f"A line is a mean, and its band is {_WILSON if shares else _DEVIATION}."
        if any(line.ended.any() for line in lines):
            note += " Where it is dashed, some runs had ended, and count with their last value."
        files = self.save_plot(name, f"-by-{step}", curve_figure(lines, label, step))
        return {
            "kind": "Curves",
            "title": title,
            "note": f"{self.terms.of(name)} {note}",
            "content": curve_chart(lines, label, step),
            "files": [*files, "curves.csv"],
        }

    def tables(self) -> Iterator[dict[str, Any]]:
        for name, title in self.plan["tables"].items():
            rows = []
            for group in [group for group in self.study.groups if group.aside] or self.compared:
                for seed, record in group.records.items():
                    cells = record["result"].get(name, [])
                    upper = {
                        f"{a + 1}-{b + 1}": cells[a][b]
                        for a in range(len(cells))
                        for b in range(a + 1, len(cells))
                    }
                    rows.append(
                        {
                            "condition": group.name,
                            "seed": seed,
                            "mean": mean_and_deviation(list(upper.values()))[0],
                        }
                        | upper
                    )
            header = list(dict.fromkeys(key for row in rows for key in row))
            body = [[row.get(key, "") for key in header] for row in rows]
            write_csv(self.stage / (file := f"figures/{_file_name(name)}.csv"), header, body)
            yield _table(title, header, body, "Each pair of a run's top scorers.", [file])

    def save_plot(self, name: str, suffix: str, figure: Figure) -> list[str]:
        if name in self.plan["labels"]:
            figure.axes[0].set_ylabel(self.plan["labels"][name], parse_math=False)
        if self.study.caveat:
            figure.text(0.99, 0.01, self.study.caveat.partition(";")[0], ha="right", size=7)
        return self.save(name + suffix, figure)

    def save(self, name: str, figure: Figure) -> list[str]:
        """Returns the files' names."""
        (self.stage / "figures").mkdir(exist_ok=True)
        files = {kind: f"figures/{_file_name(name)}.{kind}" for kind in ("pdf", "png")}
        for kind, file in files.items():
            (self.stage / file).write_bytes(figure_bytes(figure, kind, dpi=200))
        return list(files.values())


def _table(title: str, header: Any, rows: Any, note: str = "", files: Any = ()) -> dict[str, Any]:
    table = {"kind": "Table", "title": title, "header": header, "rows": rows}
    return table | {"note": note, "files": files}


def _record(group: Group, seed: int) -> str:
    return record_path(Path(), group.slug, seed).as_posix()


def _titled(names: Any) -> dict[str, str]:
    return {name: capitalized(plain(name)) for name in names}


def _file_name(name: str) -> str:
    return re.sub(r"[^\w-]", "-", name)[:100]
