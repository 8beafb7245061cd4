"""How much room a scene takes in a report, and making a film fit."""

from collections.abc import Sequence
from dataclasses import replace

from manyways.drawing.packing import stored_bytes
from manyways.drawing.reel import Reel, thinned
from manyways.drawing.scene import Scene
from manyways.drawing.shapes import Shape

ROOM = 2_400_000  # bytes, for the pictures and films of a run's finds
_FEWEST_FRAMES = 12


def size_of(scene: Scene) -> int:
    """In bytes, roughly."""
    frames = scene.frames
    if isinstance(frames, Reel):
        drifts = [drift.shape for drift in frames.drifts]  # whose numbers take twice the room
        shapes = [*scene.shapes, *drifts, *drifts, *(track.shape for track in frames.tracks)]
        return _bytes(shapes) + 3 * len(frames.tracks) * len(frames)
    some = [_bytes(frame.shapes) for frame in thinned(frames, _FEWEST_FRAMES)]
    return _bytes(scene.shapes) + sum(some) * len(frames) // max(len(some), 1)


def shortened(scene: Scene, room: int) -> Scene:
    """Without as many frames as it takes to fit, but from the first to the last."""
    least = size_of(replace(scene, frames=thinned(scene.frames, 2)))
    count = len(scene.frames) * (room - least) // max(size_of(scene) - least, 1)
    return replace(scene, frames=thinned(scene.frames, max(count, _FEWEST_FRAMES)))


def _bytes(shapes: Sequence[Shape]) -> int:
    return 30 + sum(30 + stored_bytes(shape.rows) + len(shape.text) for shape in shapes)
