"""Settings as TOML files and as KEY=VALUE arguments."""

import re
import tomllib
from collections.abc import Iterable
from contextlib import suppress
from typing import Any

import tomlkit
from tomlkit.exceptions import ConvertError

from manyways.base.errors import InputError, about
from manyways.base.files import AnyPath, read_text, write_text
from manyways.base.settings import Settings, allowed, fields_of

# A bare fraction is not TOML, but people type it. Strings and comments are matched to be skipped.
_FRACTION = re.compile(
    r'''"""(?:\\[\s\S]|[^\\])*?"{3,5}|"(?:\\.|[^"\\\n])*"|'''
    r"""'''[\s\S]*?'{3,5}|'[^'\n]*'|#.*|(?<![\w.])(\d+ */ *\d+)"""
)
_NEAT_PYTHON = re.compile(r"^\s*\[(NEAT|DefaultGenome)\]", re.M)


def parse_toml(text: str) -> dict[str, Any]:
    try:
        return tomllib.loads(_as_toml(text))
    except (ValueError, RecursionError) as error:
        raise InputError(
            f"not valid TOML: {error}. Text needs quotes, and true and false are lowercase"
        ) from None


def _as_toml(text: str) -> str:
    """Valid TOML as it is, and other text with its bare fractions in quotes."""
    with suppress(tomllib.TOMLDecodeError):
        tomllib.loads(text)
        return text
    return _FRACTION.sub(lambda match: f'"{match[1]}"' if match[1] else match[0], text)


def read_toml(path: AnyPath) -> dict[str, Any]:
    text = read_text(path)
    with about(path):
        if _NEAT_PYTHON.search(text) and not re.search(r"^\W*preset\b", text, re.M | re.I):
            raise InputError(
                "this is a neat-python config, which manyways does not read; the table in"
                " docs/neat-python.md gives the matching settings"
            )
        content = parse_toml(text)
        _refuse_twins(content)
    return {key.lower(): value for key, value in content.items()}


def change_value(path: AnyPath, key: str, value: Any) -> None:
    """Set one top-level key of a file, and leave the user's comments as they are."""
    document = tomlkit.parse(_as_toml(read_text(path)))
    document[next((typed for typed in document if typed.lower() == key), key)] = value
    write_text(path, document.as_string(), durable=True)


def _refuse_twins(table: dict[str, Any]) -> None:
    """TOML tells keys apart by letter case, and settings do not."""
    seen = set()
    for key, value in table.items():
        if (plain := key.lower().replace("-", "_")) in seen:
            raise InputError(f"the key {key!r} is given twice")
        seen.add(plain)
        if isinstance(value, dict):
            _refuse_twins(value)


def parse_assignments(assignments: Iterable[str]) -> dict[str, Any]:
    """Lists, tables and quoted text are read as TOML; the rest is left to the setting's type."""
    values = {}
    for assignment in assignments:
        key, equals, value = (part.strip() for part in assignment.partition("="))
        with about(f"--set {assignment}"):
            if not key or not equals:
                raise InputError("expected KEY=VALUE")
            values[key.lower()] = (
                parse_toml(f"value = {value}")["value"]
                if value.startswith(tuple("[{\"'"))
                else value
            )
    return values


def toml_line(key: str, value: Any) -> str:
    if isinstance(value, dict):
        table = tomlkit.inline_table()
        table.update(value)
        value = table
    return f"{tomlkit.key(key).as_string()} = {tomlkit.item(value).as_string()}"


def config_text(preset: str, settings: Settings) -> str:
    """Every setting, under a comment with its help and range."""
    return "\n".join([toml_line("preset", preset), *_lines(settings, "")]) + "\n"


def _lines(settings: Settings, prefix: str) -> list[str]:
    lines, sections = [], []
    for name, field in fields_of(settings).items():
        value = getattr(settings, name)
        comment = " ".join(
            [
                "#",
                *(field.description or "").split(),
                *([f"({allowed(field)})"] if allowed(field) else []),
            ]
        )
        if isinstance(value, Settings):
            sections += ["", comment, f"[{prefix}{name}]", *_lines(value, f"{prefix}{name}.")]
        elif value is not None or field.default is not None:
            try:
                lines += ["", comment, toml_line(name, value)]
            except ConvertError:
                raise InputError(
                    f"{prefix}{name} cannot be stored as TOML: {value!r:.60}"
                ) from None
        else:  # TOML has no way to say that there is no value
            lines += ["", comment, f"# {name} ="]
    return lines + sections
