"""A study's figures, in one style that suits both the report and a paper."""

import base64
from typing import Any

from matplotlib.axes import Axes
from matplotlib.figure import Figure

from manyways.drawing.render import figure_bytes
from manyways.drawing.shapes import BLUE, FAINT, GREEN, INK, ORANGE, RED

COLORS = (BLUE, ORANGE, GREEN, "#7c3aed", RED, "#0891b2", "#a16207", "#db2777", INK)


def new_axes(
    x_label: str, y_label: str = "", size: tuple[float, float] = (5.0, 3.0)
) -> tuple[Figure, Axes]:
    figure = Figure(size)
    axes = figure.add_axes((0.85 / size[0], 0.5 / size[1], 1 - 1.0 / size[0], 1 - 0.6 / size[1]))
    axes.set_prop_cycle(color=COLORS)
    axes.set_xlabel(x_label, parse_math=False)
    axes.set_ylabel(y_label, parse_math=False)
    axes.spines[["top", "right"]].set_visible(False)
    axes.grid(axis="y", color=FAINT, linewidth=0.5)
    axes.set_axisbelow(True)
    axes.tick_params(labelsize=9)
    axes.locator_params(nbins=6)
    return figure, axes


def legend(axes: Axes) -> None:
    """With every label as it is: Matplotlib would parse $...$ and drop one that starts with _."""
    drawn: list[Any] = [*axes.lines, *axes.containers]
    labeled = [each for each in drawn if not each.get_label().startswith(("_child", "_nolegend"))]
    box = axes.legend(labeled, ["x"] * len(labeled), fontsize=8, framealpha=0.8, edgecolor="none")
    for text, each in zip(box.get_texts(), labeled, strict=True):
        text.set(text=each.get_label(), parse_math=False)


def data_uri(figure: Figure) -> str:
    return "data:image/svg+xml;base64," + base64.b64encode(figure_bytes(figure, "svg")).decode()
