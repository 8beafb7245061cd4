"""A film in a few arrays, which is far quicker to make and to store than an object a shape."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np

from manyways.drawing.packing import packed
from manyways.drawing.shapes import Frame, Shape

_SHIFTS = np.array([(x, y, 0) for x in (0, -1, 1) for y in (0, -1, 1)])


class Track(NamedTuple):
    """A shape with the rows of all frames in turn, and how many of them each frame has."""

    shape: Shape
    counts: np.ndarray


class Drift(NamedTuple):
    """Discs or rings that move in straight lines, on a square field that wraps around.

    A row is x, y, radius; the velocity; and the first and the last time at which it is seen.
    """

    shape: Shape
    side: float

    def at(self, time: int) -> Shape:
        rows = np.asarray(self.shape.rows)
        rows = rows[(rows[:, 5] <= time) & (time <= rows[:, 6])]
        rows[:, :2] = (rows[:, :2] + rows[:, 3:5] * (time - rows[:, 5:6])) % self.side
        return replace(self.shape, rows=wrapped(rows[:, :3], self.side))


def wrapped(circles: np.ndarray, side: float) -> np.ndarray:
    """Rows of x, y, radius, with copies of those that cross an edge."""
    copies = (circles[:, None] + side * _SHIFTS).reshape(-1, 3)
    return copies[(abs(copies[:, :2] - side / 2) - copies[:, 2:] < side / 2).all(axis=1)]


@dataclass(eq=False)
class Reel(Sequence[Frame]):
    """Frames lie `stride` apart in time, but the last is at `end`. Tracks cover drifts.

    A track's numbers must be under eight widths of its scene, for the report to pack them.
    """

    drifts: Sequence[Drift]
    tracks: Sequence[Track]
    captions: Sequence[str]
    stride: int
    end: int

    def __len__(self) -> int:
        return len(self.captions)

    def __getitem__(self, place: Any) -> Any:
        if isinstance(place := range(len(self))[place], range):
            return [self[each] for each in place]
        shapes = [drift.at(min(place * self.stride, self.end)) for drift in self.drifts]
        for (shape, counts), ends in zip(self.tracks, self._ends, strict=True):
            rows = np.asarray(shape.rows)[ends[place] - counts[place] : ends[place]]
            shapes.append(replace(shape, rows=rows))
        return Frame([shape for shape in shapes if np.size(shape.rows)], self.captions[place])

    def as_json(self, unit: float) -> dict[str, Any]:
        """Each shape ends with its drift's side, or with how many numbers each frame has."""
        drifts = [[s.kind, packed(s.rows), s.color, s.width, side] for s, side in self.drifts]
        tracks = []
        for shape, counts in self.tracks:
            if len(rows := np.rint(np.divide(shape.rows, unit))):
                numbers, sizes = packed(rows, "<i2"), packed(counts * rows.shape[1], "<i2")
                tracks.append([shape.kind, numbers, shape.color, shape.width, sizes])
        pairs = enumerate(pairwise([None, *self.captions]))
        changes = [(at, now) for at, (before, now) in pairs if now != before]
        timing = {"length": len(self), "stride": self.stride, "end": self.end}
        return timing | {"drifts": drifts, "tracks": tracks, "captions": changes}

    @cached_property
    def _ends(self) -> list[np.ndarray]:
        return [track.counts.cumsum() for track in self.tracks]


def thinned(frames: Sequence[Frame], most: int) -> Sequence[Frame]:
    """At most so many frames, or two: every nth, so that the motion stays smooth, and the last."""
    if len(frames) <= (most := max(most, 2)):
        return frames
    last = len(frames) - 1
    every = -(-last // (most - 1))
    places = [*range(0, last, every), last]
    if not isinstance(frames, Reel):
        return [frames[place] for place in places]
    kept = np.zeros(len(frames), bool)
    kept[places] = True
    tracks = [
        Track(replace(shape, rows=np.asarray(shape.rows)[kept.repeat(counts)]), counts[kept])
        for shape, counts in frames.tracks
    ]
    captions = [frames.captions[place] for place in places]
    return replace(frames, tracks=tracks, captions=captions, stride=frames.stride * every)
