"""A study folder, read back."""

import json
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

from manyways.base.files import check_version
from manyways.base.state import FORMAT, expecting_state
from manyways.base.wording import duration
from manyways.history.layout import STUDY, record_path


@dataclass
class Group:
    """A condition, with the record of each finished seed and the error of each failed one."""

    name: str
    slug: str
    swept: dict[str, str]
    aside: bool
    settings: dict[str, Any]
    seeds: range
    records: dict[int, dict[str, Any]]
    failures: dict[int, str]

    @cached_property
    def incomparable(self) -> dict[str, str]:
        """The figures whose scale differs by seed, with the settings that would fix it."""
        known = [record.get("incomparable", {}) for record in self.records.values()]
        return dict(sorted(pair for figures in known for pair in figures.items()))

    def results(self, name: str) -> list[float]:
        if name in self.incomparable:
            return []
        values = [record["result"].get(name) for record in self.records.values()]
        return [
            float(value) for value in values if isinstance(value, int | float) and value == value
        ]

    def curve(self, name: str) -> dict[int, list[float]]:
        """Every run's value of a metric, by step."""
        steps: dict[int, list[float]] = {}
        for record in () if name in self.incomparable else self.records.values():
            for step, value in zip(*record["curves"].get(name, ([], [])), strict=True):
                steps.setdefault(step, []).append(value)
        return dict(sorted(steps.items()))


@dataclass
class Study:
    title: str
    caveat: str
    step: str
    live: list[str]
    report: dict[str, Any]
    groups: list[Group]

    def rows(self) -> list[dict[str, Any]]:
        """A row a finished run: its condition, the settings that vary, and its plain results."""
        return [
            {"condition": group.name, **group.settings, "seed": seed}
            | {
                name: value
                for name, value in record["result"].items()
                if not isinstance(value, list | dict)
            }
            for group in self.groups
            for seed, record in group.records.items()
        ]

    @property
    def incomparable(self) -> dict[str, str]:
        return dict(sorted(pair for group in self.groups for pair in group.incomparable.items()))

    @property
    def left_out(self) -> str:
        """Which figures are not averaged, and what to state so that they are."""
        return " ".join(
            f"The scale of {name} differs by seed, so it is not averaged; state {settings}."
            for name, settings in self.incomparable.items()
        )

    @property
    def message(self) -> str:
        records = [record for group in self.groups for record in group.records.values()]
        planned = sum(len(g.seeds) for g in self.groups)
        failed = sum(len(g.failures) for g in self.groups)
        seconds = sum(record["seconds"] for record in records)
        caveat = f" ({self.caveat})" if self.caveat else ""
        failures = f" {failed:,} failed; the same command tries them again." if failed else ""
        return (
            f"{len(records):,} of {planned:,} runs are done{caveat}, in {duration(seconds)} of one"
            f" core's time. runs.csv has a row for each.{failures} {self.left_out}"
        ).rstrip()


def read_study(folder: Path) -> Study:
    content = _read(folder / STUDY)
    with expecting_state(folder / STUDY):
        conditions = [(each, range(*each.pop("seeds"))) for each in content.pop("conditions")]
        study = Study(
            **content,
            groups=[
                Group(**each, seeds=seeds, records={}, failures={}) for each, seeds in conditions
            ],
        )
    for group in study.groups:
        for seed in group.seeds:
            path = record_path(folder, group.slug, seed)
            if path.exists():
                group.records[seed] = _read(path)
            elif path.with_suffix(".failed").exists():
                group.failures[seed] = path.with_suffix(".failed").read_text(encoding="utf-8")
    return study


def _read(path: Path) -> dict[str, Any]:
    with expecting_state(path):
        content = json.loads(path.read_bytes())
        check_version(content.pop("format_version"), FORMAT)
        return content
