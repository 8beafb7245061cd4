"""A picture as plain data, so that one drawing serves the report, image files and notebooks."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any, Literal

import numpy as np
from numpy.typing import ArrayLike

from manyways.core.files import AnyPath

INK, PAPER, FAINT = "#1f2937", "#ffffff", "#cbd5e1"
BLUE, ORANGE, GREEN, RED = "#2563eb", "#ea580c", "#16a34a", "#dc2626"

Kind = Literal["lines", "path", "area", "discs", "rings", "text"]


@dataclass
class Shape:
    """Rows of numbers, in the scene's units, drawn in one color.

    lines: x1, y1, x2, y2. path: x, y; the report can play it. area: the corners' x, y.
    discs and rings: x, y, radius. text: one x, y, the middle of `text`, whose height is `width`.
    """

    kind: Kind
    rows: ArrayLike
    color: str = INK
    width: float = 1.0
    text: str = ""


@dataclass
class Frame:
    shapes: Sequence[Shape]
    caption: str = ""


@dataclass
class Scene:
    """`bounds` are left, top, right and bottom; y grows downward. `frames` play over `shapes`."""

    bounds: tuple[float, float, float, float]
    shapes: Sequence[Shape]
    caption: str = ""
    frames: Sequence[Frame] = field(default_factory=list)
    background: str = PAPER

    def save(self, path: AnyPath) -> None:
        """Write a .png, .svg or .pdf, or a .gif of the frames."""
        from manyways.core.render import save_scene  # Matplotlib is slow to import

        save_scene(self, path)

    def _repr_svg_(self) -> str:
        from manyways.core.render import scene_svg

        return scene_svg(self)

    def as_json(self) -> dict[str, Any]:
        """For the report, with no more digits than can be seen."""
        digits = max(0, 3 - int(np.log10(self.bounds[2] - self.bounds[0]) + 0.5))

        def plain(shape: Shape) -> list[Any]:
            numbers = np.round(np.asarray(shape.rows, float), digits).ravel()
            return [
                shape.kind,
                (numbers if digits else numbers.astype(int)).tolist(),
                shape.color,
                shape.width,
                shape.text,
            ]

        return {
            "bounds": self.bounds,
            "background": self.background,
            "caption": self.caption,
            "shapes": [plain(shape) for shape in self.shapes],
            "frames": [
                [[plain(shape) for shape in frame.shapes], frame.caption] for frame in self.frames
            ],
        }

    @classmethod
    def from_json(cls, content: dict[str, Any]) -> "Scene":
        """A still of what `as_json` gave."""
        return cls(
            content["bounds"],
            [Shape(*shape) for shape in content["shapes"]],
            content["caption"],
            [],
            content["background"],
        )
