"""Reading users' files with clear errors, and writing ours so that a crash leaves no half."""

import csv
import errno
import io
import json
import os
import time
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any, TypeVar

import numpy as np
from pydantic import BaseModel, ConfigDict, ValidationError, model_validator

from manyways.base.errors import InputError, about
from manyways.base.hints import hint
from manyways.base.settings import explain

AnyPath = str | os.PathLike[str]
MAX_BYTES = 32 * 2**20
PARTIAL = ".partial"
_PAUSES = (0.01, 0.03, 0.1, 0.3, 0.6, 0)  # seconds between tries at a file that is held
_FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r")


class FileHeld(PermissionError):
    """Windows replaces no file that another program, such as a virus scanner, has open."""


class Record(BaseModel):
    """The expected content of a JSON object."""

    model_config = ConfigDict(allow_inf_nan=False, defer_build=True)


class TypedRecord(Record):
    """One that people edit: letter case does not matter, and a misspelt key is refused."""

    @model_validator(mode="before")
    @classmethod
    def _check_keys(cls, content: Any) -> Any:
        if not isinstance(content, dict):
            return content
        folded = {key.lower(): value for key, value in content.items()}
        for key in folded.keys() - cls.model_fields.keys():
            raise InputError(
                f"unknown key {key!r}{hint(key, cls.model_fields)} (your own data can go under"
                " 'metadata')"
            )
        if len(folded) < len(content):
            raise InputError("a key is given twice")
        return folded


R = TypeVar("R", bound=Record)


def checked(kind: type[R], content: Any) -> R:
    try:
        return kind.model_validate(content)
    except ValidationError as error:
        raise InputError(explain(error)) from None


def read_text(path: AnyPath) -> str:
    if not isinstance(path, str | os.PathLike):
        raise InputError(f"expected the name of a file, not {path!r:.60}")
    with about(path):
        try:
            with open(path, encoding="utf-8-sig") as file:
                text = file.read(MAX_BYTES + 1)
        except OSError as error:
            raise InputError(error.strerror) from None
        except UnicodeDecodeError:
            raise InputError("this is not UTF-8 text; save it as UTF-8") from None
        if len(text) > MAX_BYTES:
            raise InputError(f"the file is over the limit of {MAX_BYTES >> 20} MB")
    return text


def parse_json(text: str) -> Any:
    try:
        return json.loads(text)
    except json.JSONDecodeError as error:
        cause = f"not valid JSON ({error.msg})"
        if text.startswith(("#", "//", "/*"), error.pos):
            cause = "JSON has no comments; put notes under 'metadata'"
        raise InputError(f"line {error.lineno}, column {error.colno}: {cause}") from None
    except (RecursionError, ValueError):
        raise InputError("the JSON is nested too deeply or holds a huge number") from None


def read_json(path: AnyPath) -> Any:
    text = read_text(path)
    with about(path):
        return parse_json(text)


def check_version(found: int, newest: int) -> None:
    if found > newest:
        raise InputError(
            f"its format version is {found} and this manyways reads up to {newest}; upgrade"
            " manyways"
        )


@contextmanager
def replacing(path: AnyPath, durable: bool = False) -> Iterator[Any]:
    """A binary file that takes the place of `path` once it is whole (and, if durable, on disk)."""
    path = Path(path)
    path.parent.mkdir(parents=True, exist_ok=True)
    partial = path.with_name(path.name + PARTIAL)
    try:
        with open(partial, "wb") as file:
            yield file
            if durable:
                file.flush()
                os.fsync(file.fileno())
        _replace(partial, path)
    except OSError as error:
        error.filename = str(path)  # a full disk names no file
        raise
    finally:
        partial.unlink(missing_ok=True)


def _replace(source: Path, path: Path) -> None:
    for pause in _PAUSES:
        with suppress(PermissionError):
            source.replace(path)
            return
        time.sleep(pause)
    raise FileHeld(errno.EACCES, "it is read-only, or open in another program")


def write_text(path: AnyPath, text: str, durable: bool = False) -> None:
    with replacing(path, durable) as file:
        file.write(text.encode())


def write_json(path: AnyPath, content: dict[str, Any]) -> None:
    """A line for each key, and for each item of a list of objects."""

    def lines(value: Any) -> str:
        listed = isinstance(value, list) and value and isinstance(value[0], dict)
        return "[\n  " + ",\n  ".join(map(strict, value)) + "\n ]" if listed else strict(value)

    def strict(value: Any) -> str:
        """JSON has no NaN or infinity, so they become null."""
        text = to_json(value)
        return (
            to_json(json.loads(text, parse_constant=lambda _: None))
            if "NaN" in text or "Infinity" in text
            else text
        )

    write_text(
        path, "{\n" + ",\n".join(f" {to_json(k)}: {lines(v)}" for k, v in content.items()) + "\n}\n"
    )


def write_csv(path: AnyPath, header: Sequence[str], rows: Iterable[Sequence[Any]]) -> None:
    """Text that a spreadsheet would take for a formula gets a leading apostrophe."""
    with replacing(path) as file:
        text = io.TextIOWrapper(file, "utf-8", newline="")
        writer = csv.writer(text, lineterminator="\n")
        writer.writerow(map(_cell, header))
        writer.writerows(map(_cell, row) for row in rows)
        text.detach()


def _cell(value: Any) -> Any:
    if isinstance(value, float):
        return f"{value:.10g}" if value == value else ""
    return f"'{value}" if isinstance(value, str) and value.startswith(_FORMULA_STARTS) else value


def to_json(value: Any) -> str:
    return json.dumps(value, separators=(",", ":"), default=_plain)


def _plain(value: Any) -> Any:
    if isinstance(value, np.ndarray | np.generic):
        return value.tolist()
    raise InputError(
        f"a {type(value).__name__} cannot be stored; use arrays, numbers, text, lists and dicts"
    )
