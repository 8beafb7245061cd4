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
        return _bytes([*scene.shapes, *(track.shape for track in frames.tracks)]) + 12 * len(frames)
    some = [_bytes(frame.shapes) for frame in thinned(frames, _FEWEST_FRAMES)]
    return _bytes(scene.shapes) + sum(some) * len(frames) // max(len(some), 1)


def shortened(scene: Scene, room: int) -> Scene:
    """Without as many frames as it takes to fit, but from the first to the last."""
    count = max(len(scene.frames) * room // size_of(scene), _FEWEST_FRAMES)
    return replace(scene, frames=thinned(scene.frames, count))


def _bytes(shapes: Sequence[Shape]) -> int:
    return 30 + sum(30 + stored_bytes(shape.rows) + len(shape.text) for shape in shapes)
