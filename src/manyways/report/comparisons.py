"""Plots that compare a study's conditions. Bars and bands are one standard deviation."""

from collections.abc import Sequence

import numpy as np
from matplotlib.figure import Figure

from manyways.report.figures import COLORS, legend, new_axes
from manyways.report.statistics import mean_and_deviation
from manyways.runs.records import Group

_WIDE = (6.5, 3.9)
_LOG_RATIO = 30  # a sweep that spans more gets a logarithmic axis


def result_figure(groups: Sequence[Group], name: str) -> Figure:
    return _sweep(groups, name) if any(group.swept for group in groups) else _bars(groups, name)


def curve_figure(groups: Sequence[Group], name: str, step_name: str) -> Figure:
    figure, axes = new_axes(step_name, name.replace("_", " "))
    for group in groups:
        if curve := group.curve(name):
            mean, deviation = np.array([mean_and_deviation(values) for values in curve.values()]).T
            (line,) = axes.plot(list(curve), mean, label=group.name, linewidth=1.4)
            axes.fill_between(
                list(curve),
                mean - deviation,
                mean + deviation,
                color=line.get_color(),
                alpha=0.15,
                linewidth=0,
            )
    legend(axes)
    return figure


def _bars(groups: Sequence[Group], name: str) -> Figure:
    figure, axes = new_axes("", name.replace("_", " "))
    for place, group in enumerate(groups):
        values = group.results(name)
        mean, deviation = mean_and_deviation(values)
        axes.bar(
            place,
            mean,
            0.6,
            yerr=deviation,
            capsize=5,
            color=COLORS[place % len(COLORS)],
            alpha=0.45,
        )
        axes.plot(
            place + np.linspace(-0.22, 0.22, len(values)),
            values,
            ".",
            color=COLORS[place % len(COLORS)],
        )
    axes.set_xticks(range(len(groups)), [group.name for group in groups], parse_math=False)
    return figure


def _sweep(groups: Sequence[Group], name: str) -> Figure:
    """The last swept number along x, a line for each choice of the rest, named conditions flat."""
    swept = [group for group in groups if group.swept]
    numeric = [key for key in swept[0].swept if type(swept[0].settings[key]) in (int, float)]
    key = (numeric or list(swept[0].swept))[-1]
    places = {group.swept[key]: group.settings[key] for group in swept}
    places = places if numeric else {typed: index for index, typed in enumerate(places)}
    low, high = min(places.values()), max(places.values())
    logarithmic = 0 < _LOG_RATIO * low <= high
    lines: dict[str, list[Group]] = {}
    for group in sorted(swept, key=lambda group: places[group.swept[key]]):
        label = ", ".join(
            f"{other}={typed}" for other, typed in group.swept.items() if other != key
        )
        lines.setdefault(label or "mean", []).append(group)

    figure, axes = new_axes(key, name.replace("_", " "), _WIDE)
    for number, (label, members) in enumerate(lines.items()):
        mean, deviation = np.array([mean_and_deviation(group.results(name)) for group in members]).T
        x = np.array([places[group.swept[key]] for group in members], float)
        nudge = (
            0.06 * (number - (len(lines) - 1) / 2) / len(lines)
        )  # so that the bars do not overlap
        x = x * (high / low) ** nudge if logarithmic else x + nudge * (high - low)
        axes.errorbar(
            x,
            mean,
            deviation,
            label=label,
            fmt="o-" if numeric else "o",
            markersize=4,
            capsize=2,
            linewidth=1.3,
            elinewidth=0.7,
        )
    for number, group in enumerate(group for group in groups if not group.swept):
        level, spread = mean_and_deviation(group.results(name))
        axes.axhline(
            level,
            color=COLORS[-1],
            linestyle=("--", ":", "-.")[number % 3],
            linewidth=1.1,
            label=group.name,
        )
        axes.axhspan(level - spread, level + spread, color=COLORS[-1], alpha=0.07, linewidth=0)
    if logarithmic:
        axes.set_xscale("log")
        axes.minorticks_off()
    axes.set_xticks(list(places.values()), list(places), parse_math=False)
    legend(axes)
    return figure
