"""What a run says that it found, and the exhibits that its report can show."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import asdict, dataclass, field
from typing import Any

from manyways.drawing.scene import Scene


@dataclass
class Curves:
    """Columns of metrics.csv, plotted against the step. `label` names the y axis."""

    title: str
    columns: Sequence[str]
    note: str = ""
    label: str = ""


@dataclass
class Gallery:
    """Scenes side by side in a report.

    `pages` has a list of scenes for each label. With several, a slider steps through them.
    """

    title: str
    pages: Mapping[str, Sequence[Scene]]
    note: str = ""


@dataclass
class Table:
    """A table for a report, or a roster: a `header` of names, and `rows` of cells.

    A cell that names a file of the run is a link, and its row plays any scene of that file.
    """

    title: str
    header: Sequence[str]
    rows: Sequence[Sequence[Any]]
    note: str = ""
    marks: Mapping[str, str] = field(default_factory=dict)  # flags beside the links to some files


Exhibit = Curves | Gallery | Table


@dataclass
class About:
    """What a report opens with: the task, the rule that was followed, and how it went.

    `terms` say what words mean. One named like a result or a metric is shown beside that too.
    """

    title: str
    task: str = ""
    rule: str = ""
    verdict: str = ""
    terms: Mapping[str, str] = field(default_factory=dict)


@dataclass
class Outcome:
    """What an experiment found.

    `result` goes to summary.json and `message` to the user. The report opens with `about`, and
    shows the `exhibits`: `Curves`, a `Table` or a `Gallery` each.
    """

    result: dict[str, Any]
    message: str = ""
    exhibits: Iterable[Exhibit] = ()  # a generator saves the work where no report is made
    about: About | None = None
    # Results and metrics that a study must not average over seeds, each with what would mend that.
    incomparable: Mapping[str, str] = field(default_factory=dict)


def exhibit_json(exhibit: Exhibit | About) -> dict[str, Any]:
    if isinstance(exhibit, Gallery):
        pages = [
            [label, [scene.as_json() for scene in scenes]]
            for label, scenes in exhibit.pages.items()
        ]
        return {"kind": "Gallery", "title": exhibit.title, "note": exhibit.note, "pages": pages}
    return {"kind": type(exhibit).__name__, **asdict(exhibit)}
