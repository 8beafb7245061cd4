"""A picture as plain data, so that one drawing serves the report, image files and notebooks."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Literal, get_args

from numpy.typing import ArrayLike

from manyways.base.arrays import number_array
from manyways.base.errors import InputError

INK, PAPER, FAINT = "#1f2937", "#ffffff", "#cbd5e1"
BLUE, ORANGE, GREEN, RED = "#2563eb", "#ea580c", "#16a34a", "#dc2626"

Kind = Literal["lines", "path", "area", "boxes", "discs", "rings", "text", "image"]
_KINDS = get_args(Kind)


@dataclass
class Shape:
    """Rows of numbers, in the scene's units, drawn in one `color`. Lines are `width` thick.

    What a row holds depends on the `kind`. `lines`: x1, y1, x2, y2. `path`: x, y of a point of a
    way, which the report can play. `area`: a corner's x, y. `boxes`: left, top, width, height.
    `discs` and `rings`: x, y, radius. `text`: one x, y, the middle of `text`, whose height is
    `width`. `image`: one box, filled by the PNG that `text` holds in base64.
    """

    kind: Kind
    rows: ArrayLike
    color: str = INK
    width: float = 1.0
    text: str = ""

    def __post_init__(self) -> None:
        if self.kind not in _KINDS:
            raise InputError(f"a Shape's kind is one of {', '.join(_KINDS)}, not {self.kind!r:.40}")
        self.rows = number_array(self.rows, "a Shape's rows")  # a game may go on to change its own


@dataclass
class Frame:
    """One moment of a film: the `shapes` that are drawn over the scene's own, and a `caption`."""

    shapes: Sequence[Shape]
    caption: str = ""


@dataclass
class Picture:
    """`bounds` are left, top, right and bottom; y grows downward. `frames` play over `shapes`."""

    bounds: tuple[float, float, float, float]
    shapes: Sequence[Shape]
    caption: str = ""
    frames: Sequence[Frame] = field(default_factory=list)
    background: str = PAPER
