"""A film in a few arrays, which is far quicker to make and to store than an object a shape."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from manyways.drawing.packing import packed
from manyways.drawing.shapes import Frame, Shape


class Track(NamedTuple):
    """A shape with the rows of all frames, and how many of them each frame has."""

    shape: Shape
    counts: np.ndarray

    @classmethod
    def of(cls, shape: Shape, frames: np.ndarray, length: int) -> "Track":
        """`frames` has the number of each row's frame, in any order."""
        rows = np.asarray(shape.rows)[frames.argsort(kind="stable")]
        return cls(replace(shape, rows=rows), np.bincount(frames, minlength=length))


@dataclass(eq=False)
class Reel(Sequence[Frame]):
    """Its numbers must be under eight widths of its scene, for the report to pack them."""

    tracks: Sequence[Track]
    captions: Sequence[str]

    def __len__(self) -> int:
        return len(self.captions)

    def __getitem__(self, place: Any) -> Any:
        if isinstance(place, slice):
            return [self[each] for each in range(len(self))[place]]
        shapes = [
            replace(shape, rows=np.asarray(shape.rows)[ends[place] - counts[place] : ends[place]])
            for (shape, counts), ends in zip(self.tracks, self._ends, strict=True)
            if counts[place]
        ]
        return Frame(shapes, self.captions[range(len(self))[place]])

    def as_json(self, unit: float) -> dict[str, Any]:
        """A track is a shape, and then how many of its numbers each frame has."""
        tracks = []
        for shape, counts in self.tracks:
            rows = np.rint(np.divide(shape.rows, unit))
            numbers, sizes = packed(rows), packed(counts * rows.shape[1])
            tracks += [[shape.kind, numbers, shape.color, shape.width, sizes]] if len(rows) else []
        changes = [
            (at, now)
            for at, now in enumerate(self.captions)
            if not at or now != self.captions[at - 1]
        ]
        return {"length": len(self), "tracks": tracks, "captions": changes}

    @cached_property
    def _ends(self) -> list[np.ndarray]:
        return [track.counts.cumsum() for track in self.tracks]


def thinned(frames: Sequence[Frame], most: int) -> Sequence[Frame]:
    """At most so many frames, or two: every nth, so that the motion stays smooth, and the last."""
    if len(frames) <= (most := max(most, 2)):
        return frames
    last = len(frames) - 1
    places = [*range(0, last, -(-last // (most - 1))), last]
    if not isinstance(frames, Reel):
        return [frames[place] for place in places]
    kept = np.isin(np.arange(len(frames)), places)
    tracks = [
        Track(replace(shape, rows=np.asarray(shape.rows)[kept.repeat(counts)]), counts[kept])
        for shape, counts in frames.tracks
    ]
    return Reel(tracks, [frames.captions[place] for place in places])
