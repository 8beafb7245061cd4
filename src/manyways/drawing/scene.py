"""A picture that can save itself, show itself in a notebook and go into a report."""

from collections.abc import Sequence
from dataclasses import KW_ONLY, dataclass
from typing import Any

import numpy as np

from manyways.base.files import AnyPath
from manyways.drawing.shapes import Picture, Shape


@dataclass
class Scene(Picture):
    """`Scene(bounds, shapes, caption, frames, background)`.

    `bounds` are left, top, right and bottom; y grows downward. `frames` play over `shapes`.
    A report links it to its `files`, named from the run's folder, and flags it with its `mark`.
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
            "files": list(self.files),
            "mark": self.mark,
            "shapes": [plain(shape) for shape in self.shapes],
            "frames": [
                [[plain(shape) for shape in frame.shapes], frame.caption] for frame in self.frames
            ],
        }

    @classmethod
    def from_json(cls, content: dict[str, Any]) -> "Scene":
        """A still of what `as_json` gave."""
        first = content["frames"][0][0] if content["frames"] else []
        return cls(
            content["bounds"],
            [Shape(*shape) for shape in content["shapes"] + first],
            content["caption"],
            [],
            content["background"],
        )
