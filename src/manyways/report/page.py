"""One HTML file that works offline, from a list of exhibits."""

import re
import shlex
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import chain
from pathlib import Path
from typing import Any

from jinja2 import Environment, StrictUndefined
from markupsafe import Markup, escape

from manyways.base.files import read_text, write_text
from manyways.base.wording import readable
from manyways.history.layout import REPORT

# Only a plain path down from the folder can become a link.
_FILE = re.compile(r"(?<![\w./-])((?:[\w-]{1,120}/){0,8}[\w-][\w.-]{0,120}\.[A-Za-z]\w{0,9})")
_LONG_CELL = 60  # in characters; a longer one wraps
_STATISTIC = re.compile(r" (min|mean|max|deviation)$")


class Terms(dict[str, str]):
    """What words mean, by their names with spaces."""

    def __init__(self, terms: Mapping[str, Any]) -> None:
        super().__init__({plain(name): str(meaning) for name, meaning in terms.items()})

    def of(self, name: Any) -> str:
        """`walls_mean` is told by `walls`, if it has no meaning of its own."""
        name = plain(name) if plain(name) in self else plain(name).replace("-", " ")
        if name in self or stem(name) not in self:
            return self.get(name, "")
        return f"{self[stem(name)]} This is its {name.split()[-1]} over the population."


def plain(name: Any) -> str:
    return str(name).replace("_", " ")


def capitalized(text: str) -> str:
    """Unlike `str.capitalize`, it keeps a user's other capitals."""
    return text[:1].upper() + text[1:]


def stem(name: str) -> str:
    return _STATISTIC.sub("", plain(name))


def repeating(config: str, preset: str, *options: str) -> str:
    """The command that runs a config again. A file may not import code, so it names the user's."""
    if preset.startswith("__main__:"):  # of a script or notebook, which has no module name
        name = preset.partition(":")[2]
        return (
            f'mw.run({config!r}, experiment={name if name.isidentifier() else ...}, out="../again")'
        )
    own = ["--experiment", preset] if ":" in preset else []
    return shlex.join(["manyways", "run", config, *options, *own, "--out", "../again"])


@dataclass
class Page:
    """An exhibit has a `kind`, `title`, `note` and `files`, and by its kind the `content` of a
    Gallery or Curves, the `header` and `rows` of a Table, or the `image` of a Plot.

    `findings` and `opening` are paragraphs, each after a few bold words. A name in the text becomes
    a link if one of the `folders` has that file.
    """

    folders: Sequence[Path]
    title: str
    subtitle: str
    findings: Sequence[tuple[str, str]]
    opening: Sequence[tuple[str, str]]
    terms: Terms
    exhibits: Sequence[dict[str, Any]]
    how: str
    command: str
    files: Sequence[str]
    config: str
    facts: Mapping[str, Any] = field(default_factory=dict)

    def write(self, path: Path) -> None:
        environment = Environment(
            autoescape=True, undefined=StrictUndefined, trim_blocks=True, lstrip_blocks=True
        )
        environment.filters |= {"linked": self._linked, "table": self._table}
        environment.policies["json.dumps_kwargs"] = {"separators": (",", ":")}
        parts = vars(self) | {
            "facts": [(plain(k), readable(v), self.terms.of(k)) for k, v in self.facts.items()],
            "terms": self._terms_used(),
            "files": self.present(self.files),
            "verbatim": _verbatim,
        }
        write_text(path, environment.from_string(_verbatim("page.html")).render(parts))

    def present(self, names: Iterable[Any]) -> list[str]:
        return [
            name
            for name in names
            if isinstance(name, str) and name != REPORT and _FILE.fullmatch(name)
            if any((folder / name).is_file() for folder in self.folders)
        ]

    def _terms_used(self) -> list[tuple[str, str]]:
        parts: list[Any] = [self.subtitle, *chain(*self.findings, *self.opening), *self.facts]
        for each in self.exhibits:
            parts += each["title"], each["note"], *each.get("header", ())
        text = "\n".join(map(_key, parts))
        used = [(name, meaning) for name, meaning in self.terms.items() if _key(name) in text]
        return sorted(used, key=lambda term: term[0].lower())

    def _linked(self, text: Any) -> Markup:
        return Markup().join(
            _link(part, part) if self.present([part]) else part for part in _FILE.split(str(text))
        )

    def _table(self, table: Mapping[str, Any]) -> Markup:
        marks = table.get("marks", {})

        def cell(value: Any) -> str:
            if self.present([value]):
                mark = f" <mark>{escape(marks[value])}</mark>" if value in marks else ""
                return f"<td>{_link(value, Path(value).stem)}{mark}</td>"
            if isinstance(value, str) and len(value) > _LONG_CELL:
                return f'<td class="prose">{escape(value)}</td>'
            exact = f' data-value="{value:.9g}"' if isinstance(value, int | float) else ""
            return f"<td{exact}>{escape(readable(value))}</td>"

        head = "".join(
            f'<th title="{escape(self.terms.of(name))}">{escape(name)}</th>'
            for name in table["header"]
        )
        body = "\n".join(f"<tr>{''.join(map(cell, row))}</tr>" for row in table["rows"])
        return Markup(
            f'<div class="rows"><table><thead><tr>{head}</tr></thead>'
            f"<tbody>{body}</tbody></table></div>"
        )


def _key(text: Any) -> str:
    return plain(text).replace("-", " ").lower()


def _link(name: str, text: str) -> Markup:
    return Markup('<a href="{}">{}</a>').format(name, text)


def _verbatim(*names: str) -> Markup:
    return Markup("\n".join(read_text(Path(__file__).parent / name) for name in names))
