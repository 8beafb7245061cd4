"""One HTML file that works offline, from a list of exhibits."""

import csv
import json
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
from jinja2 import Environment, PackageLoader, StrictUndefined

from manyways.base.files import check_version, read_text, write_text
from manyways.base.state import expecting_state
from manyways.experiments.protocol import readable
from manyways.report.curves import chart
from manyways.runs.folder import CONFIG, EXHIBITS, FORMAT, METRICS, REPORT, SUMMARY
from manyways.runs.publishing import Log, current, publishing


def write_page(
    path: Path,
    title: str,
    message: str,
    facts: Mapping[str, Any],
    exhibits: Sequence[Mapping[str, Any]],
    config: str,
) -> None:
    """An exhibit is a Gallery, Table or Curves as JSON, or a Plot with a title and an `image`."""
    environment = Environment(
        loader=PackageLoader("manyways.report", "."),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.globals["verbatim"] = lambda name: read_text(Path(__file__).parent / name)
    environment.filters["figure"] = readable
    environment.policies["json.dumps_kwargs"] = {"separators": (",", ":")}
    page = environment.get_template("page.html").render(
        title=title, message=message, facts=facts, exhibits=exhibits, config=config
    )
    write_text(path, page)


def write_run_report(folder: Path, log: Log) -> Path:
    with expecting_state(folder / SUMMARY):
        summary = json.loads((folder / SUMMARY).read_bytes())
        check_version(summary["format_version"], FORMAT)
        title, message = f"{summary['preset']}, seed {summary['seed']}", summary["message"]
        title += "" if summary["complete"] else " (unfinished)"
        facts = {
            name: value
            for name, value in summary["result"].items()
            if isinstance(value, int | float | str)
        }
    metrics = current(folder, METRICS)
    with expecting_state(metrics), open(metrics, encoding="utf-8-sig", newline="") as file:
        header, *rows = csv.reader(file)
        table = np.array([[float(cell or "nan") for cell in row] for row in rows])
        step_name, *names = (name.removeprefix("'") for name in header)
        columns = dict(zip(names, table.T[1:], strict=True))
    with expecting_state(folder / EXHIBITS):
        exhibits = json.loads((folder / EXHIBITS).read_bytes())
        if not any(exhibit["kind"] == "Curves" for exhibit in exhibits):
            exhibits += [
                {"kind": "Curves", "title": name.replace("_", " "), "columns": [name]}
                for name in names
            ]
        for exhibit in exhibits:
            if shown := {
                name: columns[name] for name in exhibit.get("columns", ()) if name in columns
            }:
                exhibit |= {"chart": chart(step_name, table[:, 0], shown)}
    with publishing(folder, log, drop=()) as stage:
        write_page(stage / REPORT, title, message, facts, exhibits, read_text(folder / CONFIG))
    return folder / REPORT
