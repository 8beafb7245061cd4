"""A run's page."""

import csv
import json
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np

from manyways.base.files import check_version, read_text, write_csv
from manyways.base.state import FORMAT, expecting_state
from manyways.history.layout import CONFIG, EXHIBITS, METRICS, REPORT, SUMMARY
from manyways.report.curves import chart
from manyways.report.page import Page, Terms, capitalized, plain, repeating, stem
from manyways.runs.publishing import Log, current, publishing

_VERDICTS = {True: "Solved.", False: "Not solved."}
_HOW = "In this folder, this gives the same run again."


def write_run_report(folder: Path, log: Log) -> Path:
    metrics = current(folder, METRICS)
    with expecting_state(metrics), open(metrics, encoding="utf-8-sig", newline="") as file:
        header, *rows = csv.reader(file)
        values = np.array([[float(cell or "nan") for cell in row] for row in rows])
        columns = dict(zip((name.removeprefix("'") for name in header), values.T, strict=True))
    with expecting_state(folder / EXHIBITS):
        stored = json.loads((folder / EXHIBITS).read_bytes())
        about: dict[str, Any] = next((each for each in stored if each["kind"] == "About"), {})
        terms = Terms(about.get("terms", {}))
    with expecting_state(folder / SUMMARY):
        summary = json.loads((folder / SUMMARY).read_bytes())
        check_version(summary["format_version"], FORMAT)
        page = _page(folder, summary, about, terms)
    page.config = read_text(folder / CONFIG)
    with expecting_state(folder / EXHIBITS):
        if not any(each["kind"] == "Curves" for each in stored):
            names = list(columns)[1:]
            stored += [{"kind": "Curves", "title": plain(n), "columns": [n]} for n in names]
        shown = (_shown(each, page, columns, metrics.name) for each in stored)
        page.exhibits = list(filter(None, shown))
    with publishing(folder, log, drop=()) as stage:
        page.folders = [stage, folder]
        tables = [each for each in page.exhibits if each["kind"] == "Table"]
        for number, table in enumerate(tables, 1):
            table["files"] = [name := f"report/table-{number}.csv"]
            write_csv(stage / name, table["header"], table["rows"])
        page.write(stage / REPORT)
    return folder / REPORT


def _page(folder: Path, summary: dict[str, Any], about: dict[str, Any], terms: Terms) -> Page:
    """All but the exhibits and the settings."""
    preset, result = str(summary["preset"]), summary["result"]
    name = about.get("title") or preset.rpartition(":")[2]
    unit = "batches" if "batches" in summary else "generations"
    solved = _VERDICTS[result["solved"]] if isinstance(result.get("solved"), bool) else ""
    return Page(
        folders=[folder],
        title=f"{name}{'' if summary['complete'] else ' (unfinished)'}",
        subtitle=f"{preset}, seed {summary['seed']}; {unit} done: {summary[unit]:,}",
        findings=[(f"{solved} {about.get('verdict', '')}".strip(), summary["message"])],
        opening=[(f"The {key}.", about[key]) for key in ("task", "rule") if about.get(key)],
        terms=terms,
        exhibits=[],
        how=_HOW + (" Python must be able to import your code." if ":" in preset else ""),
        command=repeating(CONFIG, preset),
        files=[
            CONFIG,
            SUMMARY,
            METRICS,
            "tests.csv",
            "population.csv",
            "controllers/champion.json",
        ],
        config="",
        facts={key: each for key, each in result.items() if isinstance(each, int | float | str)},
    )


def _shown(
    exhibit: dict[str, Any], page: Page, columns: Mapping[str, np.ndarray], metrics: str
) -> dict[str, Any] | None:
    """As the page takes it, or None if it has nothing to show."""
    if exhibit["kind"] == "Table":
        return exhibit
    if exhibit["kind"] == "Gallery":
        scenes = [scene for _, scenes in exhibit["pages"] for scene in scenes]
        for scene in scenes:
            scene["files"] = page.present(scene.get("files", ()))
        files = [] if all(scene["files"] for scene in scenes) else [EXHIBITS]
        return exhibit | {"content": exhibit["pages"], "files": files} if scenes else None
    if not (names := [name for name in exhibit.get("columns", ()) if name in columns]):
        return None
    step = next(iter(columns))
    content = chart(step, columns[step], {name: columns[name] for name in names})
    return exhibit | {
        "content": content | {"label": exhibit.get("label") or _label(names)},
        "note": exhibit.get("note") or _note(names, step, page.terms),
        "files": [metrics],
    }


def _label(names: list[str]) -> str:
    """The words that all the names have."""
    first, *others = (plain(name).split() for name in names)
    return " ".join(word for word in first if all(word in other for other in others)) or "value"


def _note(names: list[str], step: str, terms: Terms) -> str:
    if len(names) > 1 and len({*map(stem, names)}) == 1:
        *most, last = (plain(name).split()[-1] for name in names)
        spread = f"The lines are the {', '.join(most)} and {last} at each {step}."
        return f"{terms.of(stem(names[0]))} {spread}".strip()
    if len(names) == 1 and terms.of(names[0]):
        return terms.of(names[0])
    known = [
        f"{capitalized(plain(name))}: {_lowered(terms.of(name))}"
        for name in names
        if terms.of(name)
    ]
    return " ".join(known) or f"The run's {' and '.join(map(plain, names))} at each {step}."


def _lowered(sentence: str) -> str:
    return sentence[:1].lower() + sentence[1:]
