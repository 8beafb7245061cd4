"""How large a domain's inputs are, as its first networks meet them."""

from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

from manyways.neat.network import Network
from manyways.neat.networks import Networks
from manyways.neat.scaling import MOST_SCALE, Scale

_ROWS, _ROWS_EACH, _MOST_EPISODES = 3000, 100, 100


class _Recorder(Network):
    """A network that notes what it is given."""

    rows: list[Any]

    def __call__(self, inputs: Any) -> np.ndarray:
        outputs = super().__call__(inputs)
        self.rows.append(np.array(inputs, float))
        return outputs


def measured_scale(networks: Networks, play: Callable[[Network, int], Any]) -> Scale | None:
    """`play(network, number)` plays one episode. None if it gives the networks no input."""
    if not (rows := list(_inputs(networks, play))):
        return None
    table = np.clip(rows, -MOST_SCALE, MOST_SCALE)
    low, center, high = table.min(axis=0), table.mean(axis=0), table.max(axis=0)
    # A rare event must not become a huge input.
    spread = np.maximum(table.std(axis=0), (high - low) / 5)
    varies = spread > np.maximum(1e-6 * abs(center), 1 / MOST_SCALE)  # by more than rounding
    spread = np.where(varies, spread, np.maximum(abs(center), 1)).clip(max=MOST_SCALE)
    return {"input_center": np.where(varies, center, 0).tolist(), "input_spread": spread.tolist()}


def _inputs(networks: Networks, play: Callable[[Network, int], Any]) -> Iterator[np.ndarray]:
    count = 0
    for number in range(_MOST_EPISODES):
        network = networks[number % len(networks)]
        recorder = _Recorder(network.genes, network.layout)
        recorder._fix(rows=[])
        play(recorder, number)
        yield from (rows := recorder.rows[:: -(-len(recorder.rows) // _ROWS_EACH) or 1])
        if (count := count + len(rows)) >= _ROWS:
            return
