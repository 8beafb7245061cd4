"""A map divides behaviors into cells, and notes the best score that was ever told in each."""

import math
import sys
from typing import Any

import numpy as np

from manyways.base.arrays import finite_array, generator
from manyways.base.errors import InputError
from manyways.base.frozen import read_only
from manyways.base.settings import Settings, setting
from manyways.base.state import State, require
from manyways.lanes.jit import inlined, lean_kernel

_MOST_GRID_AXES = 4
_MOST_NUMBERS = 100_000_000  # cells times the size of a behavior
_LARGEST = sys.float_info.max


class MapSettings(Settings):
    cells: int = setting(256, "Most cells in the map of behaviors.", 1, 250_000)
    bounds: tuple[tuple[float, float], ...] = setting(
        (), "The map's [low, high] for each number of a behavior, or one pair for all."
    )
    score_floor: float | None = setting(None, "The score that adds nothing to the QD-score.")


class Map:
    """The best score seen in each cell of behaviors. `Search.map` gives it.

    Behaviors of up to four numbers get a grid. For more, a cell is what is nearest a point.
    Behaviors outside the `bounds` fall into the cells at the edge. Without bounds, the first
    generation spans the middle half of each axis, and cells widen outward without end.
    """

    def __init__(self, cells: int, bounds: Any = (), floor: float | None = None) -> None:
        self._most, self._bounds, self._floor = cells, _checked_bounds(bounds), floor
        self._frame = np.zeros((2, 0))  # each axis' middle, and half its width
        self._records = np.zeros(0)
        self._filled, self._total = 0, 0.0

    @property
    def coverage(self) -> float:
        """The share of cells that some viable network has reached."""
        return self._filled / max(len(self._records), 1)

    @property
    def qd_score(self) -> float:
        """The sum over cells of how far their best score is above the floor."""
        return self._total

    @property
    def floor(self) -> float | None:
        """The score that adds nothing to `qd_score`."""
        return self._floor

    @property
    def bounded(self) -> bool:
        return bool(len(self._bounds))

    @property
    def scores(self) -> np.ndarray:
        """Each cell's best score, NaN if empty. A grid has an axis for each of the numbers."""
        side = len(self._records) and self._side
        return read_only(self._records.copy()).reshape(
            [side] * self._frame.shape[1] if side else -1
        )

    def behavior_at(self, share: float) -> np.ndarray:
        """(size,): the numbers that lie this share of the way along each axis."""
        middle, half = self._frame
        place = 2 * share - 1
        return middle + half * (place if self.bounded else place / (1 - abs(place)))

    def suggest(self, bounds: Any, floor: float | None) -> None:
        """A domain's own bounds and floor, which hold where the settings give none."""
        if bounds is not None and not self.bounded:
            self._bounds = _checked_bounds(bounds)
        if floor is not None and self._floor is None:
            self._floor = finite_array(floor, "score_floor").item()

    def check(self, size: int) -> None:
        if len(self._bounds) not in (0, 1, size):
            raise InputError(
                f"bounds has {len(self._bounds)} pairs, but a behavior has {size} numbers"
            )
        if self._most * size > _MOST_NUMBERS:
            raise InputError(
                f"for behaviors of {size:,} numbers, cells can be at most {_MOST_NUMBERS // size:,}"
            )

    def add(self, scores: np.ndarray, behaviors: np.ndarray, members: np.ndarray) -> None:
        """Checked results, of which those at the indices `members` count."""
        if len(members) < len(scores):
            scores, behaviors = scores[members], behaviors[members]
        if not len(self._records):
            self._lay_out(self._first_frame(behaviors))
        if self._floor is None and scores[0] > -math.inf:
            self._floor = min(scores.min().item(), 0.0)
        self._note(self.cells_of(behaviors), scores)

    def cells_of(self, behaviors: np.ndarray) -> np.ndarray:
        """(networks, size) to (networks,), once the map has had a generation."""
        cells = np.empty(len(behaviors), np.int64)
        if self._side:
            _in_grid(behaviors, self._frame, self.bounded, self._side, cells)
        else:
            gaps = np.empty(self._most, np.float32)
            _nearest(behaviors, self._frame, self.bounded, self._centroids, gaps, cells)
        return cells

    def state(self) -> State:
        arrays = {"bounds": self._bounds, "frame": self._frame, "records": self._records.copy()}
        return arrays | {"floor": self._floor}

    def restore(self, state: State) -> None:
        self._bounds, self._floor = _checked_bounds(state["bounds"]), state["floor"]
        frame, records = finite_array(state["frame"], "frame"), np.array(state["records"], float)
        require(frame.ndim == 2 and len(frame) == 2 and (frame[1] > 0).all(), "map")
        self._frame, self._records = frame, np.zeros(0)
        if frame.size:
            self._lay_out(frame)
        require(records.shape == self._records.shape, "map")
        self._records = records
        self._note(np.zeros(0, np.int64), np.zeros(0))

    def _note(self, cells: np.ndarray, scores: np.ndarray) -> None:
        self._filled, self._total = _record(self._records, cells, scores, self._floor or 0.0)

    def _first_frame(self, behaviors: np.ndarray) -> np.ndarray:
        low, high = behaviors.min(axis=0), behaviors.max(axis=0)
        if self.bounded:
            low[:], high[:] = self._bounds.T
        middle, half = low / 2 + high / 2, high / 2 - low / 2
        return np.array([middle, np.where(half > 0, half, np.maximum(abs(middle), 1))])

    def _lay_out(self, frame: np.ndarray) -> None:
        self.check(size := frame.shape[1])
        side = int(self._most ** (1 / size) + 1e-9) if size <= _MOST_GRID_AXES else 0
        self._frame, self._side = frame, side
        self._records = np.full(side**size or self._most, np.nan)
        if not side:  # the same in every search, so that their maps compare
            self._centroids = generator(0).random((size, self._most), np.float32)


def _checked_bounds(bounds: Any) -> np.ndarray:
    table = finite_array(bounds, "bounds")
    if table.size and (table.shape[1:] != (2,) or not (table[:, 0] < table[:, 1]).all()):
        raise InputError(
            f"bounds must be a list of [low, high], each with low under high, not {bounds!r:.60}"
        )
    return table.reshape(-1, 2)


@inlined
def _share(value: float, middle: float, half: float, bounded: bool) -> float:
    """How far along its axis a number lies, from 0 to 1."""
    away = value - middle
    return min(max(0.5 + 0.5 * away / (half if bounded else half + abs(away)), 0.0), 1.0)


@lean_kernel
def _in_grid(
    behaviors: np.ndarray, frame: np.ndarray, bounded: bool, side: int, cells: np.ndarray
) -> None:
    for row in range(len(cells)):
        cells[row] = 0
        for axis in range(frame.shape[1]):
            share = _share(behaviors[row, axis], frame[0, axis], frame[1, axis], bounded)
            # A number on a border, such as 0.3 in tenths, goes up however it was rounded.
            cells[row] = cells[row] * side + min(max(int(share * side + 1e-9), 0), side - 1)


@lean_kernel
def _nearest(
    behaviors: np.ndarray,
    frame: np.ndarray,
    bounded: bool,
    centroids: np.ndarray,
    gaps: np.ndarray,
    cells: np.ndarray,
) -> None:
    for row in range(len(cells)):
        for cell in range(len(gaps)):
            gaps[cell] = 0
        for axis in range(frame.shape[1]):
            share = np.float32(
                _share(behaviors[row, axis], frame[0, axis], frame[1, axis], bounded)
            )
            for cell in range(len(gaps)):
                gap = centroids[axis, cell] - share
                gaps[cell] += gap * gap
        least, cells[row] = gaps[0], 0
        for cell in range(len(gaps)):
            if gaps[cell] < least:
                least, cells[row] = gaps[cell], cell


@lean_kernel
def _record(
    records: np.ndarray, cells: np.ndarray, scores: np.ndarray, floor: float
) -> tuple[int, float]:
    """Returns how many cells are filled, and the QD-score."""
    for row in range(len(cells)):
        if not records[cells[row]] >= scores[row]:
            records[cells[row]] = scores[row]
    filled, total = 0, 0.0
    for record in records:
        filled += record == record
        total += record - floor if record > floor else 0.0
    return filled, min(total, _LARGEST)
