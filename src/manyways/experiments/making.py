"""From a domain to the experiment that runs it."""

import sys
from pathlib import Path
from typing import Any

from manyways.experiments.domain import Domain
from manyways.experiments.hosting import Host
from manyways.experiments.searching import DomainSearch
from manyways.experiments.settings import CoevolutionSettings, settings_for
from manyways.experiments.showcase import DomainCoevolution

_REPLACEABLE = ("function", "mutate", "mutate_agent", "niches", "agent_niches")


def experiment_for(domain: Domain, name: str) -> type[Host]:
    """Its module is that of the user's functions, whose code then travels to any worker."""
    coevolves = domain.mutate or (
        domain.settings and issubclass(domain.settings, CoevolutionSettings)
    )
    base: Any = DomainCoevolution if coevolves else DomainSearch
    settings = settings_for(domain.settings, base.settings_type, domain.defaults or {})
    is_preset = getattr(domain.setup, "__module__", "").startswith("manyways.")
    if is_preset and (own := [name for name in _REPLACEABLE if getattr(domain, name)]):
        remark = f"This domain has its own {', '.join(own)}, in place of what settings say of that."
        settings = type(
            settings.__name__, (settings,), {"_config_remark": classmethod(lambda _: remark)}
        )
    members = {
        "declared": domain,
        "name": name,
        "settings_type": settings,
        "live": domain.live or base.live,
        "__module__": _home(domain),
    }
    return type(base)(base.__name__, (base,), members)


def name_of(domain: Domain) -> str:
    """module:name, by which the command would find it, or else after its function."""
    homes = [name for name in (_home(domain), "__main__") if not name.startswith("manyways.")]
    named = [
        (home, name)
        for home in homes
        for name, value in getattr(sys.modules.get(home), "__dict__", {}).items()
        if value is domain and not name.startswith("_")
    ]
    first = getattr(next(domain.functions()), "__name__", "_")
    home, name = named[0] if named else (homes[0], "domain" if first[0] in "_<" else first)
    file = getattr(sys.modules.get(home), "__file__", None)
    return f"{Path(file).stem if file and home == '__main__' else home}:{name}"


def _home(domain: Domain) -> str:
    modules = [getattr(each, "__module__", None) or "__main__" for each in domain.functions()]
    return next((name for name in modules if not name.startswith("manyways.")), modules[0])
