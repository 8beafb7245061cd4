"""The design of a study: conditions, each a plan for a run, and the seeds to run them on."""

import itertools
import math
import re
import zlib
from collections.abc import Mapping
from contextlib import nullcontext
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from pydantic import ConfigDict, Field

from manyways.base.errors import InputError, about
from manyways.base.files import Record, checked
from manyways.base.hints import hint
from manyways.curricula.curriculum import Curriculum
from manyways.domain.domain import Domain
from manyways.runners.plan import Plan

MAX_RUNS = 100_000
_MOST_GALLERIES, _MOST_PAIRED = 4, 50


class ReportPlan(Record):
    """What the report shows. Each table maps a result's or metric's name to a title."""

    model_config = ConfigDict(extra="forbid")

    baseline: str = ""  # the condition that the others are tested against; else the first
    pairs: bool = False  # whether to test every two conditions too
    results: dict[str, str] = Field(default_factory=dict)
    curves: dict[str, str] = Field(default_factory=dict)
    labels: dict[str, str] = Field(default_factory=dict)  # for the y axis, in place of the name
    plotted: list[str] = Field(default_factory=list)  # the conditions in the curves
    galleries: dict[str, str] = Field(default_factory=dict)  # by condition
    tables: dict[str, str] = Field(default_factory=dict)  # results that are square tables


class _Study(Record):
    runs: int = Field(10, ge=1, le=MAX_RUNS)
    sweep: dict[str, Any] = Field(default_factory=dict)
    conditions: dict[str, Any] = Field(default_factory=dict)
    report: ReportPlan = Field(default_factory=ReportPlan)
    keep: bool | None = None


STUDY_KEYS = set(_Study.model_fields)


@dataclass
class Condition:
    name: str
    plan: Plan
    runs: int
    swept: dict[str, str]  # its place in the sweep, as typed
    varied: list[str]  # the keys that it sets
    aside: bool = False  # one with its own number of runs stays out of the comparisons

    @property
    def slug(self) -> str:
        """A file name that is safe anywhere, and differs whenever the name does."""
        readable = re.sub(r"[^a-z0-9]+", "-", self.name.lower())[:60]
        return f"{readable}-{zlib.crc32(self.name.encode()):08x}".strip("-")

    @property
    def seeds(self) -> range:
        return range(self.plan.settings.seed, self.plan.settings.seed + self.runs)


@dataclass
class Design:
    title: str
    conditions: list[Condition]
    report: ReportPlan
    keep_finds: bool | None  # None leaves it as the folder has it
    caveat: str = ""


def design_of(
    title: str, stated: Plan, common: Mapping[str, Any], values: Mapping[str, Any], folder: Path
) -> Design:
    """From a plan, settings for all its runs, and a study's own keys, whose files lie in `folder`.

    A condition passes over those `common` settings that only other curricula or domains have.
    """
    study, used = checked(_Study, values), set[str]()

    def planned(changes: Mapping[str, Any], plan: Plan = stated) -> Plan:
        plan = plan.under(common).under(changes)
        own = {key: value for key, value in common.items() if _knows(plan, key, value)}
        used.update(own)
        if clashes := plan.settings.flatten(own).keys() & plan.settings.flatten(changes).keys():
            raise InputError(
                f"{min(clashes)} differs between this study's conditions, so it cannot be set"
                " for all"
            )
        # In one change, so that a length given for all holds beside a condition's budget.
        lengths = {key: own[key] for key in own.keys() & plan.lengths.keys()}
        return plan.changed(own, Path()).changed({**lengths, **changes}, folder)

    with about("sweep"):
        swept_first = {k: v[0] for k, v in study.sweep.items() if isinstance(v, list | tuple) and v}
        sweep = stated.under(common).under(swept_first).settings.flatten(study.sweep)
        for key, choices in sweep.items():
            if key == "seed" or not isinstance(choices, list | tuple) or not choices:
                raise InputError(
                    "seeds come from `runs` and `seed`"
                    if key == "seed"
                    else f"{key} must be a list of one or more values, not {choices!r}"
                )
    if max(math.prod(map(len, sweep.values())), len(study.conditions)) * study.runs > MAX_RUNS:
        raise InputError(f"the study is over the limit of {MAX_RUNS:,} runs")

    conditions = []
    for name, given in study.conditions.items():
        with about(f"conditions.{name}"):
            if isinstance(given, Domain):
                conditions.append(Condition(name, planned({}, Plan.of(given)), study.runs, {}, []))
                continue
            if not isinstance(given, Mapping):
                raise InputError(f"it must be a table of settings, or a Domain, not {given!r:.60}")
            changes = {key: value for key, value in given.items() if key != "runs"}
            runs, plan = (
                checked(_Study, {"runs": given.get("runs", study.runs)}).runs,
                planned(changes),
            )
            varied = list(plan.settings.flatten(changes))
            conditions.append(Condition(name, plan, runs, {}, varied, "runs" in given))
    for combination in itertools.product(*sweep.values()) if sweep or not conditions else ():
        changes = dict(zip(sweep, combination, strict=True))
        swept = {key: _shown(value) for key, value in changes.items()}
        name = ", ".join(f"{key}={value}" for key, value in swept.items()) or stated.preset
        with about("sweep") if sweep else nullcontext():
            conditions.append(Condition(name, planned(changes), study.runs, swept, list(changes)))
    conditions[0].plan.changed({key: common[key] for key in common.keys() - used})  # refuses those
    _check_names(conditions, study.report)
    if study.report.pairs and len(conditions) > _MOST_PAIRED:
        raise InputError(
            f"report.pairs compares up to {_MOST_PAIRED} conditions, not {len(conditions):,}"
        )
    if "galleries" not in study.report.model_fields_set and len(conditions) <= _MOST_GALLERIES:
        study.report.galleries = {each.name: f"{each.name}: a typical run" for each in conditions}
    return Design(title, conditions, study.report, study.keep)


def _knows(plan: Plan, key: str, value: Any) -> bool:
    try:
        plan.settings.flatten({key: value})
    except InputError:
        return False
    return True


def _shown(value: Any) -> str:
    return type(value).__name__ if isinstance(value, Curriculum) else str(value)


def _check_names(conditions: list[Condition], report: ReportPlan) -> None:
    names = [condition.name for condition in conditions]
    if len(set(names)) < len(names):
        raise InputError(
            f"the condition {next(name for name in names if names.count(name) > 1)!r} appears twice"
        )
    for name in filter(None, [report.baseline, *report.galleries, *report.plotted]):
        if name not in names:
            raise InputError(f"report: there is no condition {name!r}{hint(name, names)}")
