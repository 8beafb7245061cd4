"""A kernel takes one robot or set of rules at a time, so a mixed call is run in groups."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from manyways.base.settings import Given, S, as_settings
from manyways.neat.genes import Layout
from manyways.neat.network import Network
from manyways.neat.networks import Networks, by_saved_settings
from manyways.worlds.jobs import Jobs


def settings_of(
    networks: Sequence[Network], given: Given[S], domain: str, kind: type[S]
) -> tuple[list[S], np.ndarray]:
    """The settings in play, and the number of each network's: those given, or else its file's."""
    numbers = np.zeros(len(networks), np.int64)
    if given is not None:
        return [as_settings(given, kind)], numbers
    groups = by_saved_settings(networks, domain, kind)
    for number, (_, members) in enumerate(groups):
        numbers[members] = number
    return [settings for settings, _ in groups], numbers


def by_layout(networks: Sequence[Network]) -> list[tuple[Networks, list[int]]]:
    """The networks that are alike in shape and recurrence, and their indices."""
    if isinstance(networks, Networks):
        return [(networks, list(range(len(networks))))]
    groups: dict[Layout, list[int]] = {}
    for index, network in enumerate(networks):
        groups.setdefault(network.layout, []).append(index)
    return [(Networks.of(networks[at] for at in members), members) for members in groups.values()]


def run_in_groups(
    run: Callable[[Sequence[Network], Sequence[Any], Jobs, Any, int], None],
    networks: Sequence[Network],
    problems: Sequence[Any],
    jobs: np.ndarray,
    results: Any,
    groups: np.ndarray,
) -> None:
    """Call `run(networks, problems, jobs, results, group)` with each group's share of the jobs.

    `groups` has a number for each job. `results` is as in a `Batch`; an array may have no rows.
    """
    for group in np.unique(groups).tolist():
        chosen = groups == group
        (drivers, first), (tasks, second) = (
            np.unique(column, return_inverse=True) for column in jobs[chosen].T
        )
        part = results._make(array[chosen] if len(array) else array for array in results)
        run(
            [networks[index] for index in drivers.tolist()],
            [problems[index] for index in tasks.tolist()],
            Jobs(np.column_stack([first, second])),
            part,
            group,
        )
        for array, filled in zip(results, part, strict=True):
            if len(array):
                array[chosen] = filled
