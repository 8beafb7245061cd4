"""Divergent neuroevolution: one run gives many different controllers, and the problems they solve."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

__version__ = "0.1.0"

# Names load on first use, so that the command starts without waiting for Numba.
_HOMES = {
    "api": ["resume", "roster", "run", "write_report"],
    "replaying": ["replay"],
    "studying": ["study"],
    "core.errors": ["InputError"],
    "core.experiment": ["Curves", "Experiment", "Gallery", "Outcome", "RunSettings", "Table"],
    "core.scene": ["Frame", "Scene", "Shape"],
    "core.settings": ["Settings", "file_setting", "setting"],
    "neat.activation": ["update"],
    "neat.distance": ["compatibility_distance", "weight_distance"],
    "neat.mutation": ["Mutation"],
    "neat.network": ["Network", "load"],
    "neat.networks": ["Networks"],
    "search.bootstrap": ["bootstrap"],
    "search.coevolution": ["Coevolution"],
    "search.criterion": ["Batched"],
    "search.experiments": [
        "CoevolutionExperiment",
        "CoevolutionSettings",
        "SearchExperiment",
        "SearchRunSettings",
    ],
    "search.niches": ["Niches", "Queue", "ResourceLimit", "Species"],
    "search.novelty": ["Novelty"],
    "search.population": ["Population"],
    "search.search": ["Search", "SearchSettings"],
}
__all__ = sorted(name for names in _HOMES.values() for name in names)


def __getattr__(name: str) -> Any:
    for home, names in _HOMES.items():
        if name in names:
            globals()[name] = getattr(import_module(f"manyways.{home}"), name)
            return globals()[name]
    raise AttributeError(f"module 'manyways' has no attribute {name!r}")
