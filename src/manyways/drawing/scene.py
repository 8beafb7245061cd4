"""A picture that can save itself, show itself in a notebook and go into a report."""

import math
from collections.abc import Sequence
from dataclasses import KW_ONLY, dataclass
from typing import Any

from manyways.base.errors import InputError
from manyways.base.files import AnyPath
from manyways.drawing.packing import restored, stored, unit_of
from manyways.drawing.reel import Reel
from manyways.drawing.shapes import Picture, Shape


@dataclass
class Scene(Picture):
    """A picture or a film, which a report or a notebook can show.

    `bounds` are left, top, right and bottom; y grows downward. `shapes` is a list of `Shape`, and
    `frames` a list of `Frame` that play over them. A report links it to its `files`, named from the
    run's folder, and flags it with its `mark`.
    """

    _: KW_ONLY
    files: Sequence[str] = ()
    mark: str = ""

    def save(self, path: AnyPath) -> None:
        """Write a .png, .svg or .pdf, or a .gif of the frames."""
        from manyways.drawing.render import save_scene  # Matplotlib is slow to import

        save_scene(self, path)

    def still(self) -> "Scene":
        """The scene at its last frame."""
        shapes = self.frames[-1].shapes if self.frames else []
        return Scene(self.bounds, [*self.shapes, *shapes], self.caption, [], self.background)

    def _repr_svg_(self) -> str:
        from manyways.drawing.render import scene_svg

        return scene_svg(self)

    def as_json(self) -> dict[str, Any]:
        """For the report."""
        left, top, right, bottom = self.bounds
        if not (0 < right - left < math.inf and 0 < abs(bottom - top) < math.inf):
            raise InputError(
                f"a Scene's bounds are left, top, right and bottom, with room between, not"
                f" {self.bounds}"
            )
        unit = unit_of(right - left)

        def plain(shape: Shape) -> list[Any]:
            return [shape.kind, stored(shape.rows, unit), shape.color, shape.width, shape.text]

        # Of a reel, the page unpacks all the frames but the first, which also serves as a still.
        reel = self.frames if isinstance(self.frames, Reel) else None
        return {
            "bounds": self.bounds,
            "unit": unit,
            "background": self.background,
            "caption": self.caption,
            "files": list(self.files),
            "mark": self.mark,
            "shapes": [plain(shape) for shape in self.shapes],
            "frames": [
                [[plain(shape) for shape in frame.shapes], frame.caption]
                for frame in (reel[:1] if reel else self.frames)
            ],
        } | ({"reel": reel.as_json(unit)} if reel else {})

    @classmethod
    def from_json(cls, content: dict[str, Any]) -> "Scene":
        """A still of what `as_json` gave."""
        first = content["frames"][0][0] if content["frames"] else []
        shapes = [
            Shape(kind, restored(numbers, content.get("unit", 1)), *look)
            for kind, numbers, *look in content["shapes"] + first
        ]
        return cls(content["bounds"], shapes, content["caption"], [], content["background"])
