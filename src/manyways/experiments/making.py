"""From a domain to the experiment that runs it."""

import sys
from pathlib import Path
from typing import Any

from manyways.experiments.domain import Domain
from manyways.experiments.hosting import Host
from manyways.experiments.searching import DomainSearch
from manyways.experiments.settings import CoevolutionSettings, settings_for
from manyways.experiments.showcase import DomainCoevolution


def experiment_for(domain: Domain, name: str) -> type[Host]:
    """Its module is that of the user's functions, whose code then travels to any worker."""
    coevolves = domain.mutate or (
        domain.settings and issubclass(domain.settings, CoevolutionSettings)
    )
    base: Any = DomainCoevolution if coevolves else DomainSearch
    members = {
        "declared": domain,
        "name": name,
        "settings_type": settings_for(domain.settings, base.settings_type, domain.defaults or {}),
        "live": domain.live or base.live,
        "__module__": _home(domain),
    }
    return type(base)(base.__name__, (base,), members)


def name_of(domain: Domain) -> str:
    """module:name, by which the command would find it, or else after its function."""
    module = sys.modules.get(home := _home(domain))
    names = [name for name, value in vars(module).items() if value is domain] if module else []
    if home == "__main__" and getattr(module, "__file__", None):
        home = Path(module.__file__).stem  # type: ignore[arg-type, union-attr]
    names += [getattr(each, "__name__", "domain").strip("<>") for each in domain.functions()]
    return f"{home}:{next((name for name in names if not name.startswith('_')), 'domain')}"


def _home(domain: Domain) -> str:
    modules = [getattr(each, "__module__", None) or "__main__" for each in domain.functions()]
    return next((name for name in modules if not name.startswith("manyways.")), modules[0])
