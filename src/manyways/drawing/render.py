"""Draw scenes with Matplotlib, with no display and none of its global state."""

import base64
import io
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import lru_cache
from pathlib import Path
from typing import Any

import matplotlib
import numpy as np
from matplotlib.axes import Axes
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.collections import EllipseCollection, LineCollection, PolyCollection
from matplotlib.figure import Figure
from PIL import Image

from manyways.base.errors import InputError
from manyways.base.files import AnyPath, replacing
from manyways.drawing.shapes import FAINT, INK, PAPER, Frame, Picture, Shape

FRAME_MILLISECONDS = 60
_INCHES, _CAPTION_INCHES = 4.8, 0.3
_UNDATED = {"png": {}, "svg": {"Date": None, "Creator": None}, "pdf": {"CreationDate": None}}


def figure_bytes(figure: Figure, kind: str, dpi: int = 150) -> bytes:
    """The same figure always gives the same bytes."""
    buffer = io.BytesIO()
    with matplotlib.rc_context({"svg.hashsalt": "manyways", "pdf.fonttype": 42}):
        figure.savefig(buffer, format=kind, dpi=dpi, metadata=_UNDATED[kind])
    return buffer.getvalue()


def scene_svg(scene: Picture) -> str:
    return figure_bytes(sheet([scene]), "svg").decode()


def scene_pixels(scene: Picture) -> np.ndarray:
    canvas = FigureCanvasAgg(sheet([scene]))
    canvas.draw()
    return np.array(canvas.buffer_rgba())[..., :3]


def save_scene(scene: Picture, path: AnyPath) -> None:
    kind = Path(path).suffix.lower()[1:]
    if kind not in (*_UNDATED, "gif"):
        raise InputError(f"{path}: the name of a picture must end in .png, .svg, .pdf or .gif")
    with replacing(path) as file:
        if kind == "gif":
            film = _film(scene)
            next(film).save(
                file,
                "GIF",
                save_all=True,
                append_images=film,
                duration=FRAME_MILLISECONDS,
                loop=0,
                optimize=False,
            )
        else:
            frame = scene.frames[len(scene.frames) // 4].shapes if scene.frames else []
            file.write(figure_bytes(sheet([replace(scene, shapes=[*scene.shapes, *frame])]), kind))


def sheet(scenes: Sequence[Picture], columns: int = 1, inches: float = _INCHES) -> Figure:
    """Scenes of the first one's proportions in a grid, each `inches` wide, with their captions."""
    left, top, right, bottom = scenes[0].bounds
    height = inches * min((bottom - top) / (right - left), 8)
    captioned = any(scene.caption for scene in scenes)
    cell, rows = height + _CAPTION_INCHES * captioned, -(-len(scenes) // columns)
    figure = Figure((inches * columns, cell * rows))
    for index, scene in enumerate(scenes):
        row, column = divmod(index, columns)
        axes = figure.add_axes(
            (column / columns, 1 - (row + height / cell) / rows, 1 / columns, height / cell / rows)
        )
        left, top, right, bottom = scene.bounds
        axes.set(
            xlim=(left, right),
            ylim=(bottom, top),
            aspect="equal",
            xticks=[],
            yticks=[],
            facecolor=scene.background,
        )
        axes.spines[:].set_visible(False)
        axes.set_xlabel(scene.caption, size=min(10, 4.5 * inches), color=INK, parse_math=False)
        for shape in scene.shapes:
            _draw(axes, shape)
    return figure


def _draw(axes: Axes, shape: Shape) -> Any:
    numbers = np.asarray(shape.rows, float)
    left, right = axes.get_xlim()
    points = shape.width * axes.bbox.width * 72 / axes.figure.dpi / (right - left)
    if shape.kind == "text":
        x, y = numbers.ravel()
        return axes.text(
            x,
            y,
            shape.text,
            size=points,
            color=shape.color,
            ha="center",
            va="center",
            parse_math=False,
        )
    if shape.kind == "image":
        x, y, width, height = numbers.ravel()
        image = Image.open(io.BytesIO(base64.b64decode(shape.text)), formats=["PNG"])
        return axes.imshow(image.convert("RGBA"), extent=(x, x + width, y + height, y), zorder=1)
    collection: Any
    if shape.kind in ("lines", "path"):
        lines: Any = (
            numbers.reshape(-1, 2, 2) if shape.kind == "lines" else [numbers.reshape(-1, 2)]
        )
        collection = LineCollection(
            lines, colors=shape.color, linewidths=points, capstyle="round", joinstyle="round"
        )
    elif shape.kind == "area":
        collection = PolyCollection([numbers.reshape(-1, 2)], facecolors=shape.color, linewidths=0)
    elif shape.kind == "boxes":
        boxes = numbers.reshape(-1, 1, 4)
        corners = boxes[..., :2] + boxes[..., 2:] * [(0, 0), (1, 0), (1, 1), (0, 1)]
        collection = PolyCollection(list(corners), facecolors=shape.color, linewidths=0)
    else:
        circles = numbers.reshape(-1, 3)
        fill, edge = (shape.color, "none") if shape.kind == "discs" else ("none", shape.color)
        size = 2 * circles[:, 2]
        collection = EllipseCollection(
            size,
            size,
            0,
            units="xy",
            offsets=circles[:, :2],
            offset_transform=axes.transData,
            facecolors=fill,
            edgecolors=edge,
            linewidths=points,
        )
    collection.set_zorder(1)  # in the scene's order, as in the report, and not lines on top
    return axes.add_collection(collection, autolim=False)


def _film(scene: Picture) -> Iterator[Image.Image]:
    figure = sheet([scene])
    canvas, axes = FigureCanvasAgg(figure), figure.axes[0]
    color = INK if scene.background == PAPER else FAINT
    caption = axes.text(
        0.02, 0.98, "", transform=axes.transAxes, va="top", color=color, parse_math=False
    )
    canvas.draw()
    pixels = np.asarray(canvas.buffer_rgba())
    backdrop = pixels.copy()

    @lru_cache(1)  # text is slow to draw, and seldom changes
    def lettering(text: str) -> Image.Image:
        pixels[:] = 0
        caption.set_text(text)
        axes.draw_artist(caption)
        image = Image.fromarray(pixels)
        return image.crop((0, 0, *(image.getbbox() or (0, 0, 1, 1))[2:]))

    for frame in scene.frames or [Frame([])]:
        letters = lettering(frame.caption)
        pixels[:] = backdrop
        for shape in frame.shapes:
            artist = _draw(axes, shape)
            axes.draw_artist(artist)
            artist.remove()
        image = Image.fromarray(pixels)
        image.alpha_composite(letters)
        yield image.quantize(32, Image.Quantize.FASTOCTREE)
