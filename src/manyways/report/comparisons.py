"""Plots that compare a study's conditions."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from matplotlib.figure import Figure

from manyways.drawing.packing import packed
from manyways.report.figures import COLORS, legend, new_axes
from manyways.report.page import plain
from manyways.report.statistics import is_yes_or_no, mean_and_range
from manyways.runs.records import Group

_WIDE = (6.5, 3.9)
_LOG_RATIO = 30  # a sweep that spans more gets a logarithmic axis


class Band(NamedTuple):
    """A condition's mean curve. Each part after the name has a number for each step."""

    name: str
    steps: np.ndarray
    mean: np.ndarray
    low: np.ndarray
    high: np.ndarray
    ended: np.ndarray  # how many runs had ended, and so hold their last value


def bands(groups: Sequence[Group], name: str, yes_or_no: bool) -> list[Band]:
    curves = [(group, curve) for group in groups if (curve := group.curve(name))]
    found = []
    for group, curve in curves:
        steps = np.array(list(curve))
        ends = np.array([record.get("steps", np.inf) for record in group.records.values()])
        mean, low, high = np.array([mean_and_range(each, yes_or_no) for each in curve.values()]).T
        found.append(Band(group.name, steps, mean, low, high, (ends < steps[:, None]).sum(axis=1)))
    return found


def curve_chart(bands: Sequence[Band], label: str, step_name: str) -> dict[str, Any]:
    """For the page."""
    steps = np.unique(np.concatenate([band.steps for band in bands]))
    series = []
    for band in bands:
        table = np.full((4, len(steps)), np.nan)
        table[:, np.searchsorted(steps, band.steps)] = band[2:]
        parts = zip(("y", "low", "high", "ended"), map(packed, table), strict=True)
        series.append({"name": band.name, **dict(parts)})
    return {"step": step_name, "label": label, "x": packed(steps), "series": series}


def curve_figure(bands: Sequence[Band], label: str, step_name: str) -> Figure:
    """For a paper. A line is dashed from where the first run ended."""
    figure, axes = new_axes(step_name, label)
    for (name, steps, mean, low, high, ended), color in zip(bands, COLORS, strict=False):
        whole = np.count_nonzero(ended == 0)
        held = slice(max(whole - 1, 0), None)
        axes.plot(steps[:whole], mean[:whole], label=name, color=color, linewidth=1.4)
        axes.plot(steps[held], mean[held], "--", color=color, linewidth=1.4)
        axes.fill_between(steps, low, high, color=color, alpha=0.15, linewidth=0)
    legend(axes)
    return figure


def result_figure(groups: Sequence[Group], name: str) -> Figure:
    yes_or_no = is_yes_or_no(group.results(name) for group in groups)
    figure = (_sweep if any(group.swept for group in groups) else _bars)(groups, name, yes_or_no)
    if yes_or_no:
        figure.axes[0].set_ylim(-0.03, 1.03)
    return figure


def _bars(groups: Sequence[Group], name: str, yes_or_no: bool) -> Figure:
    figure, axes = new_axes("condition", plain(name))
    for place, group in enumerate(groups):
        values = group.results(name)
        mean, low, high = mean_and_range(values, yes_or_no)
        color = COLORS[place % len(COLORS)]
        reach = [[mean - low], [high - mean]]
        axes.bar(place, mean, 0.6, yerr=reach, capsize=5, color=color, alpha=0.45)
        axes.plot(place + np.linspace(-0.22, 0.22, len(values)), values, ".", color=color)
    axes.set_xticks(range(len(groups)), [group.name for group in groups], parse_math=False)
    return figure


def _sweep(groups: Sequence[Group], name: str, yes_or_no: bool) -> Figure:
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

    figure, axes = new_axes(key, plain(name), _WIDE)
    for number, (label, members) in enumerate(lines.items()):
        ranges = [mean_and_range(group.results(name), yes_or_no) for group in members]
        mean, least, most = np.array(ranges).T
        x = np.array([places[group.swept[key]] for group in members], float)
        nudge = (
            0.06 * (number - (len(lines) - 1) / 2) / len(lines)
        )  # so that the bars do not overlap
        x = x * (high / low) ** nudge if logarithmic else x + nudge * (high - low)
        axes.errorbar(
            x,
            mean,
            [mean - least, most - mean],
            label=label,
            fmt="o-" if numeric else "o",
            markersize=4,
            capsize=2,
            linewidth=1.3,
            elinewidth=0.7,
        )
    for number, group in enumerate(group for group in groups if not group.swept):
        level, *ends = mean_and_range(group.results(name), yes_or_no)
        axes.axhline(
            level,
            color=COLORS[-1],
            linestyle=("--", ":", "-.")[number % 3],
            linewidth=1.1,
            label=group.name,
        )
        axes.axhspan(ends[0], ends[1], color=COLORS[-1], alpha=0.07, linewidth=0)
    if logarithmic:
        axes.set_xscale("log")
        axes.minorticks_off()
    axes.set_xticks(list(places.values()), list(places), parse_math=False)
    legend(axes)
    return figure
