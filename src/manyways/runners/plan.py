"""All that fixes a run: a domain or a class of experiment, and its settings."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import closing, contextmanager
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any, get_args

from manyways.base.errors import InputError
from manyways.base.hints import hint
from manyways.base.settings import fields_of
from manyways.curricula.curriculum import Curriculum
from manyways.domain.bound import BoundDomain, Resources
from manyways.domain.domain import Domain
from manyways.domain.settings import (
    CurriculumName,
    CurriculumSettings,
    DomainCoevolutionSettings,
    changed_settings,
)
from manyways.history.layout import input_files
from manyways.history.migration import upgraded_settings
from manyways.runners.coevolution import CoevolutionExperiment
from manyways.runners.experiment import Experiment
from manyways.runners.naming import is_ours, name_of
from manyways.runners.search import SearchExperiment

_LIVE_WITH_TASKS = ("tasks", "viable_agents", "viable_tasks", "share_solved")


@dataclass(frozen=True)
class Plan:
    """`preset` is only a label."""

    preset: str
    source: Domain | type[Experiment]
    settings: Any

    @classmethod
    def of(cls, source: Any, name: str = "") -> "Plan":
        """With the default settings."""
        if isinstance(source, Domain):
            return cls(name or name_of(source), source, source.default_settings())
        if not isinstance(source, type) or not issubclass(source, Experiment):
            raise InputError(
                f"{name or source!s:.60} is neither a Domain nor a subclass of Experiment; a"
                " function becomes one by Domain(function, inputs=..., outputs=...), and a World by"
                " its domain()"
            )
        missing = [] if hasattr(source, "settings_type") else ["settings_type"]
        missing += [each for each in source._to_define if is_ours(getattr(source, each))]
        if missing:
            raise InputError(f"{source.__name__} must define {', '.join(sorted(missing))}")
        return cls(f"{source.__module__}:{source.__qualname__}", source, source.settings_type())

    @property
    def live(self) -> Sequence[str]:
        if not isinstance(source := self.source, Domain):
            return source.live
        coevolves = self.settings.length_key() == "batches"
        return source.live or (_LIVE_WITH_TASKS if coevolves else SearchExperiment.live)

    @property
    def lengths(self) -> dict[str, int]:
        """The settings that say when it ends, and so the only ones that a resume may change."""
        keys = [self.settings.length_key(), *["step_budget"] * isinstance(self.source, Domain)]
        return {key: getattr(self.settings, key) for key in keys}

    def changed(self, values: Mapping[str, Any], folder: Path | None = None) -> "Plan":
        """Given a folder, the names and patterns of input files are looked up from there."""
        plan, values = self.under(values), {k: v for k, v in values.items() if not _is_own(v)}
        plan._refuse_other_curricula(values)
        settings = changed_settings(plan.settings, values)
        if folder is not None:
            settings = settings.with_files(partial(input_files, folder=folder))
        return replace(plan, settings=settings)

    def under(self, values: Mapping[str, Any]) -> "Plan":
        """With the curriculum among these values, if any, and those of its settings that apply."""
        source, old = self.source, getattr(self.settings, "curriculum", None)
        new = {key.strip().lower(): value for key, value in values.items()}.get("curriculum", old)
        if not (isinstance(source, Domain) and old) or new == old:
            return self
        usual = self.settings.flatten(dict(source.default_settings(old)))
        if _is_own(new):
            source, new = source.changed(curriculum=new), "own"
        elif (new := str(new).strip().lower()) not in (names := get_args(CurriculumName)):
            raise InputError(f"{new!r} is no curriculum{hint(new, names[:-1])}")
        settings = source.default_settings(new)
        known = dict(settings.declared()).keys() - {"curriculum"}
        now = self.settings.flatten(dict(self.settings)).items()
        kept = {key: value for key, value in now if key in known and value != usual[key]}
        return Plan(self.preset, source, changed_settings(settings, kept))

    def _refuse_other_curricula(self, values: Mapping[str, Any]) -> None:
        if isinstance(self.source, Domain) and (name := getattr(self.settings, "curriculum", "")):
            other = CurriculumSettings if name == "mcc" else DomainCoevolutionSettings
            if keys := values.keys() & other.model_fields.keys() - fields_of(self.settings).keys():
                needs = "another curriculum, such as frontier" if name == "mcc" else "mcc"
                raise InputError(
                    f"{min(keys)} is no setting under the curriculum {name}, whose length is in"
                    f" {self.settings.length_key()}; it needs {needs}"
                    + hint(min(keys), dict(self.settings.declared()))
                )

    def upgraded(self, values: dict[str, Any], file: Path) -> dict[str, Any]:
        """The settings from a file, which may be of an earlier format, as they are now."""
        return upgraded_settings(values, file, fields_of(self.settings))

    def checked_device(self, given: str | None) -> str:
        if (device := str(given or "cpu").strip().lower()) not in ("cpu", "cuda"):
            raise InputError(f"device must be 'cpu' or 'cuda', not {given!r}")
        if device != "cpu" and not getattr(self.source, "takes_device", False):
            raise InputError(
                f"{self.preset}: it cannot use a GPU, which takes a World or a Domain whose setup"
                " has a parameter `device`; leave out --device cuda"
            )
        return device

    @contextmanager
    def bound(self, resources: Resources) -> Iterator[BoundDomain | None]:
        """Its domain, if it has one."""
        if not isinstance(self.source, Domain):
            yield None
            return
        with closing(BoundDomain(self.source, self.preset, self.settings, resources)) as domain:
            yield domain

    @contextmanager
    def started(self, resources: Resources) -> Iterator[Experiment]:
        """Its experiment, before the first step."""
        source: Any = self.source
        with self.bound(resources) as domain:
            if resources.scheduler is not None and (not domain or domain.episodes.batched):
                raise InputError(
                    f"{self.preset}: a scheduler takes the episodes of a plain function or of"
                    " Gymnasium, or the runs of a study; leave out --scheduler"
                )
            if domain:
                domain.check_parts()
                runner = CoevolutionExperiment if domain.coevolves else SearchExperiment
                experiment = runner(domain.settings, resources.threads, resources.log, domain)
            else:
                experiment = source(self.settings, resources.threads, resources.log)
            with closing(experiment):
                yield experiment

    def check(self, scheduler: str | None = None) -> None:
        """Raise now if the experiment cannot start, as with a bad input file."""
        with self.started(Resources(scheduler=scheduler)) as experiment:
            experiment.check_new_run()


def _is_own(value: Any) -> bool:
    return isinstance(value, Curriculum)
