"""Settings are declared once, with a default, a range and help, and checked on arrival."""

import inspect
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import suppress
from fractions import Fraction
from functools import cache
from itertools import combinations
from os import PathLike
from types import UnionType
from typing import Any, Literal, Self, TypeAlias, TypeVar, get_args, get_origin

import numpy as np
from pydantic import BaseModel, ConfigDict, Field, ValidationError
from pydantic.fields import FieldInfo

from manyways.base.errors import InputError
from manyways.base.hints import setting_hint


def setting(default: Any, help: str, low: float | None = None, high: float | None = None) -> Any:
    """Declare a setting, as an attribute of a `Settings`. `low` and `high` are allowed values."""
    return Field(default, description=help, ge=low, le=high)


def file_setting(default: Any, help: str) -> Any:
    """Declare a top-level setting that names input files. A run keeps copies of them."""
    return Field(default, description=help, json_schema_extra={"files": True})


class Settings(BaseModel):
    """Subclass this, with a `setting` for each attribute. A nested Settings is a section."""

    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False, defer_build=True)

    def __init__(self, /, **values: Any) -> None:
        fields = type(self).model_fields
        given: dict[str, Any] = {}
        for key, value in self.flatten(values).items():
            name, _, rest = key.partition(".")
            if rest:
                given.setdefault(name, dict(fields[name].default))[rest] = value
            else:
                given[name] = _as_typed(value, fields[name], name)
        for name, value in given.items():
            if isinstance(fields[name].default, Settings):
                try:
                    given[name] = type(fields[name].default)(**value)
                except InputError as error:
                    raise InputError(f"{name}.{error}") from None
        try:
            super().__init__(**given)
        except ValidationError as error:
            raise InputError(explain(error)) from None
        self.check()

    def __init_subclass__(cls, **options: Any) -> None:
        """A subclass that gives a setting only a new default keeps the rest of its declaration."""
        super().__init_subclass__(**options)
        for base in cls.__bases__:
            for name in vars(cls).keys() & getattr(base, "model_fields", {}).keys():
                default, kind = vars(cls)[name], inspect.get_annotations(cls).get(name)
                declared = base.model_fields[name].annotation  # type: ignore[attr-defined]
                is_choice = kind in (str, Any) and get_origin(declared) is Literal
                if is_choice or (isinstance(declared, UnionType) and kind in get_args(declared)):
                    cls.__annotations__[name] = kind = declared
                if isinstance(default, Settings) or (
                    kind == declared and not isinstance(default, FieldInfo)
                ):
                    setattr(cls, name, base.inherit(name, default))  # type: ignore[attr-defined]

    def __setattr__(self, name: str, value: Any) -> None:
        raise InputError(
            f"settings cannot change in place; give {name}= when you make the search or run, or"
            f" take the copy settings.changed({{{name!r}: ...}})"
        )

    def check(self) -> None:
        """Override to raise InputError where settings contradict each other."""

    @classmethod
    def inherit(cls, name: str, default: Any) -> Any:
        """A declaration from this class, with another default."""
        field = cls.model_fields[name]
        return Field(
            default,
            description=field.description,
            json_schema_extra=field.json_schema_extra,
            **_limits(field),
        )

    @classmethod
    def declared(cls) -> Iterator[tuple[str, FieldInfo]]:
        """Every setting by its dotted key."""
        for name, field in cls.model_fields.items():
            if isinstance(field.default, Settings):
                yield from ((f"{name}.{key}", inner) for key, inner in field.default.declared())
            else:
                yield name, field

    @classmethod
    @cache
    def _keys(cls) -> dict[str, str]:
        return {key.lower(): key for key, _ in cls.declared()}

    @classmethod
    def flatten(cls, values: Mapping[str, Any]) -> dict[str, Any]:
        """Nested or dotted values by dotted key, in order, refusing unknown keys."""
        return _flattened(values, cls._keys())

    def changed(self, changes: Mapping[str, Any]) -> Self:
        """A copy with other values, by plain or dotted keys."""
        return type(self)(**self.flatten(dict(self)) | self.flatten(changes))

    def model_copy(self, *, update: Mapping[str, Any] | None = None, deep: bool = False) -> Self:
        """Checked, unlike pydantic's own: kernels rely on the ranges."""
        return self.changed(update or {})

    @classmethod
    def model_construct(cls, _fields_set: Any = None, **values: Any) -> Self:
        return cls(**values)

    def with_files(self, move: Callable[[str], str | list[str]]) -> Self:
        """These settings with each input file's name replaced by the one or more of `move`."""
        changes = {}
        for key, field in type(self).model_fields.items():
            if field.json_schema_extra and (given := getattr(self, key)):
                names = map(move, [given] if isinstance(given, str) else given)
                moved = [n for each in names for n in ([each] if isinstance(each, str) else each)]
                if isinstance(given, str) and len(moved) > 1:
                    raise InputError(f"{key} takes one file, and {given} names {len(moved)}")
                changes[key] = moved[0] if isinstance(given, str) else moved
        return self.changed(changes)


class JoinedSettings:
    """Several Settings that read and change as one. Of a name that two share, the first counts."""

    def __init__(self, parts: Sequence[Settings]) -> None:
        self._parts = parts
        self.model_fields: dict[str, FieldInfo] = {}
        for part in reversed(parts):
            self.model_fields |= type(part).model_fields
            vars(self).update(part)

    def __getattr__(self, name: str) -> Any:
        """A method or property of a part."""
        for part in () if name.startswith("_") else self._parts:
            if hasattr(type(part), name):
                return getattr(part, name)
        raise AttributeError(f"there is no setting {name!r}")

    def __iter__(self) -> Iterator[tuple[str, Any]]:
        return ((name, getattr(self, name)) for name in self.model_fields)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, JoinedSettings) and dict(self) == dict(other)

    def __repr__(self) -> str:
        return " + ".join(map(repr, self._parts))

    def declared(self) -> Iterator[tuple[str, FieldInfo]]:
        return iter({k: f for part in self._parts[::-1] for k, f in part.declared()}.items())

    def flatten(self, values: Mapping[str, Any]) -> dict[str, Any]:
        return _flattened(values, {key.lower(): key for key, _ in self.declared()})

    def changed(self, changes: Mapping[str, Any]) -> "JoinedSettings":
        values = (self.flatten(dict(self)) | self.flatten(changes)).items()
        return JoinedSettings(
            [
                type(part)(**{key: value for key, value in values if key.lower() in part._keys()})
                for part in self._parts
            ]
        )

    def with_files(self, move: Callable[[str], str | list[str]]) -> "JoinedSettings":
        return JoinedSettings([part.with_files(move) for part in self._parts])

    def model_dump(self, **options: Any) -> dict[str, Any]:
        return {k: v for part in self._parts[::-1] for k, v in part.model_dump(**options).items()}


def joined_defaults(kinds: Sequence[type[Settings]]) -> Any:
    """The defaults of these classes as one. Two that share no base may share no name."""
    kinds = list(dict.fromkeys(kinds))
    kinds = [kind for kind in kinds if not any(kind in other.__mro__[1:] for other in kinds)]
    for own, other in combinations(kinds, 2):
        names, shared_bases = own.model_fields.keys(), {*own.mro()} & {*other.mro()}
        if shared_bases == {*Settings.mro()} and (clashes := names & other.model_fields.keys()):
            raise InputError(
                f"{own.__name__}.{min(clashes)} has the name of a standard setting; rename it, or"
                " give the standard one another default with defaults="
            )
        if taken := names & {*dir(other)}:
            raise InputError(f"{own.__name__}.{min(taken)} has a name that runs use; rename it")
    return JoinedSettings([kind() for kind in kinds]).changed({}) if kinds[1:] else kinds[0]()


def fields_of(settings: Any) -> dict[str, FieldInfo]:
    return (type(settings) if isinstance(settings, Settings) else settings).model_fields


def _flattened(values: Mapping[str, Any], known: Mapping[str, str]) -> dict[str, Any]:
    flat: dict[str, Any] = {}

    def enter(typed: str, value: Any) -> None:
        key = typed.strip().lower().replace("-", "_")
        if key in known:
            flat[known[key]] = value
        elif isinstance(value, Mapping | Settings):
            for inner, item in dict(value).items():
                enter(f"{key}.{inner}", item)
        else:
            if (last := key.rpartition(".")[2]) in known or ("." in key and last == "runs"):
                raise InputError(
                    f"unknown setting {typed!r}; {last!r} belongs above the first [section]"
                )
            raise InputError(f"unknown setting {typed!r}{setting_hint(key, known)}")

    for key, value in values.items():
        enter(key, value)
    return flat


def _limits(field: FieldInfo) -> dict[str, Any]:
    return {
        name: getattr(limit, name)
        for limit in field.metadata
        for name in ("ge", "le")
        if hasattr(limit, name)
    }


def allowed(field: FieldInfo) -> str:
    """A setting's range or choices, in words."""
    if get_origin(field.annotation) is Literal:
        return " | ".join(map(str, get_args(field.annotation)))
    limits = _limits(field)
    if len(limits) == 2:
        return f"{limits['ge']:,} to {limits['le']:,}"
    return (
        f"at least {limits['ge']:,}"
        if "ge" in limits
        else f"at most {limits['le']:,}"
        if limits
        else ""
    )


def _as_typed(value: Any, field: FieldInfo, name: str) -> Any:
    """Read a value as people type it: 1/6, gc for GC, one file for a list of them."""
    kind = field.annotation
    if isinstance(value, np.generic):
        value = value.item()
    if isinstance(value, bool) and kind in (int, float):
        raise InputError(f"{name} should be a number, not {value!r}")
    if isinstance(value, PathLike):
        value = str(value)
    if get_origin(kind) is tuple:
        items = [value] if isinstance(value, str) else value
        return (
            [str(i) if isinstance(i, PathLike) else i for i in items]
            if isinstance(items, list | tuple)
            else value
        )
    if isinstance(value, str) and kind is float and "/" in value:
        with suppress(ValueError, ZeroDivisionError, OverflowError):
            return float(Fraction(value.replace(" ", "")))
    if isinstance(value, str) and get_origin(kind) is Literal:
        return {str(choice).lower(): choice for choice in get_args(kind)}.get(
            value.strip().lower(), value
        )
    return value


def explain(error: ValidationError) -> str:
    """The first thing that pydantic found wrong, as one line."""
    first = error.errors()[0]
    place = "".join(
        f"[{part}]" if isinstance(part, int) else f".{part}" for part in first["loc"]
    ).lstrip(".")
    if first["type"] == "value_error":
        return f"{place}: {first['ctx']['error']}".removeprefix(": ")
    if first["type"] == "missing":
        return f"{place} is missing"
    if first["type"] == "extra_forbidden":
        return f"{place} is not a known key"
    cause = "should be an object" if first["type"] == "model_type" else first["msg"]
    return f"{place or 'the content'} {cause.removeprefix('Input ')}, not {first['input']!r:.60}"


S = TypeVar("S", bound=Settings)
Given: TypeAlias = S | Mapping[str, Any] | None


def as_settings(given: Given[S], kind: type[S]) -> S:
    """From settings, a dict of them, or None for the defaults."""
    if isinstance(given, kind):
        return given
    if given is None or isinstance(given, Mapping):
        return kind(**{str(key): value for key, value in (given or {}).items()})
    raise InputError(f"expected {kind.__name__}(...) or a dict of its settings, not {given!r:.60}")
