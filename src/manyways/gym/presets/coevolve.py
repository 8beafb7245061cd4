"""MCC on a Gymnasium environment: a task is a choice of its keyword arguments."""

from functools import partial
from numbers import Real
from typing import Any, Literal

import numpy as np

import manyways as mw
from manyways.gym.presets.settings import (
    EnvSettings,
    GymSettings,
    environment,
    input_scale,
    recorded,
)

_INK, _FAINT, _BLUE = "#1f2937", "#cbd5e1", "#2563eb"
Task = dict[str, Any]
Ranges = dict[str, list[int | float]]


class _Tasks(mw.QueueSettings):
    step: float = mw.setting(0.1, "Deviation of a keyword's change, as a share of its range.", 0, 1)


class GymCoevolutionSettings(EnvSettings, mw.DomainCoevolutionSettings):
    env: str = "MountainCarContinuous-v0"
    vary: Ranges = mw.setting(
        {"goal_velocity": [0.0, 0.0, 0.07]},
        "The keywords that evolve, each as [least, first, most]. Three whole numbers stay whole.",
    )
    goal: float | Literal["threshold"] = mw.setting(
        "threshold", "The return that solves a task; by default the environment's threshold."
    )
    tasks: _Tasks = _Tasks(capacity=20, batch=5)

    def check(self) -> None:
        super().check()
        if not self.vary:
            raise mw.InputError("vary must name a keyword, as in vary = { g = [2.0, 10.0, 20.0] }")
        for name, values in self.vary.items():
            if len(values) != 3 or sorted(values) != values or not 0 < np.ptp(values) < np.inf:
                raise mw.InputError(f"vary: {name} must be [least, first, most], not {values}")
            if name in self.options:
                raise mw.InputError(f"{name} cannot be in both options and vary")


def _setup(settings: GymCoevolutionSettings) -> mw.Domain:
    ranges = settings.vary
    first = {name: value for name, (_, value, _) in ranges.items()}
    env = environment(settings, task=first)
    goal = env.threshold if settings.goal == "threshold" else settings.goal
    if goal is None:
        raise mw.InputError(
            f"{env.name} has no reward threshold; set goal, the return that solves it"
        )
    scale = input_scale(settings, env, settings.bootstrap)

    def attempt(network: mw.Network, task: Task, seed: int) -> mw.Result:
        result = env.play(network, seed, task)
        result.solved = result.score >= goal
        return result

    def mutate_agent(network: mw.Network, rng: np.random.Generator) -> mw.Network:
        return settings.agents(network.described(input_scale=scale), rng)

    def check(given: dict[str, Task]) -> None:
        for name, task in given.items():
            with mw.InputError.about(name):
                _checked(ranges, task)
        for name, (least, _, most) in ranges.items():
            for value in (least, most):
                env.check({name: value})

    def distance(a: Task, b: Task) -> float:
        return float(np.linalg.norm(np.subtract(_shares(ranges, a), _shares(ranges, b))))

    return mw.Domain(
        attempt,
        *env.shape,
        tasks=[first],
        mutate=partial(_mutated, ranges, settings.tasks.step),
        mutate_agent=mutate_agent if any(scale.values()) else None,
        task_distance=distance,
        draw=lambda network, task, seed: env.film(network, seed, task),
        check=check,
        measured={"bootstrap": scale},
        presentation=mw.Presentation(
            title=f"Versions of {env.name} and their controllers",
            about=f"A task is {env.name} with its own {', '.join(ranges)}. A total reward of"
            f" {goal:g} solves it.",
            traits=lambda task: task,
            picture=partial(_picture, ranges),
            preview=lambda find: env.plot(find.solver, find.seed, find.task),
            load=partial(_load, ranges, first),
            metadata={
                "domain": "mcc-gym",
                "env": env.name,
                "settings": recorded(settings, env, "vary", "goal"),
            },
        ),
    )


def _mutated(ranges: Ranges, step: float, task: Task, rng: np.random.Generator) -> Task:
    """One keyword changes. It bounces off the ends of its range, so none pile up there."""
    name = list(ranges)[rng.integers(len(ranges))]
    least, _, most = ranges[name]
    change, span = rng.normal(0, step) * (most - least), most - least
    whole = all(isinstance(each, int) for each in ranges[name])
    if whole:
        change = int(np.copysign(np.ceil(abs(change)), change))
    value = most - abs((task[name] + change - least) % (2 * span) - span)
    return task | {name: max(value, least)}


def _shares(ranges: Ranges, task: Task) -> list[float]:
    return [(task[name] - least) / (most - least) for name, (least, _, most) in ranges.items()]


def _load(ranges: Ranges, first: Task, path: str) -> Task:
    task = mw.load_task(path, first)
    with mw.InputError.about(path):
        return _checked(ranges, task)


def _checked(ranges: Ranges, task: Any) -> Task:
    """A task may give nothing but numbers, and only to the keywords that vary."""
    if not isinstance(task, dict) or task.keys() != ranges.keys():
        raise mw.InputError(f"a task must be a dict with just the keys {', '.join(ranges)}")
    for name, (least, _, most) in ranges.items():
        if not isinstance(task[name], Real) or not least <= task[name] <= most:
            raise mw.InputError(f"{name} must be from {least} to {most}, not {task[name]!r:.40}")
    return {name: task[name] for name in ranges}


def _picture(ranges: Ranges, find: mw.Find) -> mw.Scene:
    """A bar for each keyword, across its range."""
    shapes = []
    for row, (name, share) in enumerate(zip(ranges, _shares(ranges, find.task), strict=True)):
        shapes += [
            mw.Shape("text", (100, 40 * row + 12), _INK, 13, f"{name} {find.task[name]:.3g}"),
            mw.Shape("boxes", (10, 40 * row + 22, 180, 10), _FAINT),
            mw.Shape("boxes", (10, 40 * row + 22, 180 * share, 10), _BLUE),
        ]
    return mw.Scene((0, 0, 200, 40 * len(ranges)), shapes)


KEYWORDS = mw.Domain(
    setup=_setup,
    settings=GymCoevolutionSettings,
    defaults={
        f"bootstrap.{name}": GymSettings.model_fields[name].default
        for name in mw.SearchSettings.model_fields
    },
)
