"""Where a run's trials go. Results are the same anywhere, so no file records it."""

from collections.abc import Callable, Mapping
from dataclasses import replace
from typing import Any

from manyways.base.errors import about
from manyways.experiments.protocol import device_in
from manyways.runs.loop import Plan


def chosen_device(plan: Plan, given: Mapping[str, Any], log: Callable[[str], None]) -> str:
    """The one that the caller's arguments name, unless `device` is the experiment's own setting."""
    asked = device_in(given, plan.settings)
    if not asked and plan.names_gpu:
        log('Using the CPU: device = "cuda" in a file is not read. For a GPU, give --device cuda.')
    return asked or "cpu"


def on_device(plan: Plan, device: str) -> Plan:
    with about(plan.preset):
        return plan if device == "cpu" else replace(plan, experiment=plan.experiment.on_gpu())
