"""An episode as a scene: the environment's own pictures, or else a plot of what was observed."""

import base64
import io
import os
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from typing import Any

import numpy as np
from PIL import Image

from manyways.base.wording import readable
from manyways.drawing.reel import thinned
from manyways.drawing.scene import Scene
from manyways.drawing.shapes import BLUE, FAINT, INK, ORANGE, PAPER, Frame, Shape
from manyways.gym.episodes import Trajectory, steps_of
from manyways.gym.policy import Policy
from manyways.neat.network import Network

_FRAMES, _SIDE, _COLORS, _BYTES = 100, 400, 64, 600_000  # of one film, at most
_FRAMES_A_SECOND = 20  # at which films play
_ROWS, _POINTS = 8, 500  # of a plot, at most


def film(camera: Callable[[], Any], network: Network, seed: int, path: Trajectory) -> Scene:
    """`camera` makes the environment so that it renders. A long episode is shown faster."""
    try:
        with _offscreen(), closing(camera()) as env:
            images = list(_images(Policy(network.copy(), env), env, seed, len(path.rewards)))
    except Exception as error:  # for want of pygame or a display, which no run should fail by
        return plot(path, f"No pictures: {type(error).__name__}: {error}".splitlines()[0])
    first = images[0][1]
    box = 0, 0, *first.size
    frames = [Frame([Shape("image", box, text=_png(image))], label) for label, image in images]
    size = sum(len(frame.shapes[0].text) for frame in frames)
    shown = thinned(frames, len(frames) * _BYTES // size)
    return Scene(box, [], "", shown, PAPER if np.asarray(first).mean() > 127 else INK)


@contextmanager
def _offscreen() -> Iterator[None]:
    """Or pygame would look for a display, and complain where there is none."""
    ours = "SDL_VIDEODRIVER" not in os.environ
    os.environ.setdefault("SDL_VIDEODRIVER", "dummy")
    try:
        yield
    finally:
        if ours:
            del os.environ["SDL_VIDEODRIVER"]


def _images(policy: Policy, env: Any, seed: int, steps: int) -> Iterator[tuple[str, Image.Image]]:
    stride = max((env.metadata.get("render_fps") or 0) // _FRAMES_A_SECOND, -(-steps // _FRAMES))
    total = 0.0
    for step, (_, _, reward, _) in enumerate(steps_of(policy, env, seed, steps), 1):
        total += reward
        if step == 1 or (steps - step) % stride == 0:
            image = Image.fromarray(env.render()).convert("RGB")
            yield (
                f"step {step}, score {readable(total)}",
                image.reduce(-(-max(image.size) // _SIDE)),
            )


def _png(image: Image.Image) -> str:
    buffer = io.BytesIO()
    image.quantize(_COLORS, Image.Quantize.FASTOCTREE).save(buffer, "PNG")
    return base64.b64encode(buffer.getvalue()).decode()


def plot(path: Trajectory, note: str = "") -> Scene:
    """The score so far and the first inputs over time, each between its least and its most."""
    lines = {"score": path.rewards.cumsum()}
    lines |= {f"input {at}": each for at, each in enumerate(path.observations.T[:_ROWS])}
    shapes = [Shape("text", (500, 15), INK, 16, note[:120])] if note else []
    for row, (name, values) in enumerate(lines.items()):
        values, bottom = np.nan_to_num(values, posinf=0, neginf=0), 100 * row + 120
        low, high = values.min().item(), values.max().item()
        points = np.column_stack(
            [np.linspace(260, 980, len(values)), bottom - 80 * (values - low) / (high - low or 1)]
        )
        shapes += [
            Shape("text", (130, bottom - 55), INK, 26, name),
            Shape("text", (130, bottom - 22), INK, 20, f"{readable(low)} to {readable(high)}"),
            Shape("lines", (260, bottom, 980, bottom), FAINT, 2),
            Shape("path", points[:: -(-len(points) // _POINTS)], BLUE if row else ORANGE, 3),
        ]
    shapes.append(Shape("text", (620, bottom + 25), INK, 24, f"steps 1 to {len(path.rewards):,}"))
    return Scene((0, 0, 1000, bottom + 50), shapes)
