"""A map divides behaviors into cells, and notes the best score that was ever told in each."""

import math
import sys
from typing import Any

import numpy as np
from pydantic import field_validator

from manyways.base.arrays import checked_int, finite_array, generator
from manyways.base.errors import InputError
from manyways.base.frozen import read_only
from manyways.base.settings import Settings, setting
from manyways.base.state import State, require
from manyways.lanes.jit import inlined, lean_kernel

_MOST_GRID_AXES = 4
_MOST_CELLS = 250_000
_MOST_NUMBERS = 100_000_000  # cells times the size of a behavior
_LARGEST = sys.float_info.max
_SLACK = 0.05  # the share of an axis by which behaviors may pass its end before the map grows
_TAIL = 0.05  # the share of a generation, at each end of an axis, that may be outliers


class MapSettings(Settings):
    cells: int | tuple[int, ...] = setting(
        256, f"Most cells in the map of behaviors, up to {_MOST_CELLS:,}; or those of each axis."
    )
    bounds: tuple[tuple[float, float], ...] = setting(
        (), "The map's [low, high] for each number of a behavior, or one pair for all."
    )
    score_floor: float | None = setting(None, "The score that adds nothing to the QD-score.")

    @field_validator("cells", mode="before")
    @classmethod
    def _check_cells(cls, cells: Any) -> int | tuple[int, ...]:
        if isinstance(cells, float) and cells.is_integer():
            cells = int(cells)
        if not isinstance(cells, list | tuple | np.ndarray) or not len(cells):
            return checked_int(cells, "their count", 1, _MOST_CELLS)
        sides = tuple(checked_int(side, "each axis' count", 1, _MOST_CELLS) for side in cells)
        checked_int(math.prod(sides), "their count", 1, _MOST_CELLS)
        checked_int(len(sides), "the number of axes", 1, 32)
        return sides

    @field_validator("bounds", mode="before")
    @classmethod
    def _check_bounds(cls, bounds: Any) -> list[list[float]]:
        return _checked_bounds(bounds, "they").tolist()


class Map:
    """The best score seen in each cell of behaviors. `Search.map` gives it.

    Behaviors of up to four numbers get a grid. For more, a cell is what is nearest a point.
    Behaviors outside the `bounds` fall into the cells at the edge. Without bounds, the map grows to
    span the behaviors so far, and each record moves to its new cell.
    """

    def __init__(
        self, cells: int | tuple[int, ...], bounds: Any = (), floor: float | None = None
    ) -> None:
        self._cells, self._bounds = cells, _checked_bounds(bounds)
        self._floor = self._stated_floor = floor
        self._frame = np.zeros((2, 0))  # each axis' middle, and half its width
        self._shape: tuple[int, ...] = (0,)
        self._records = np.zeros(0)
        self._behaviors = np.zeros((0, 0))  # of the records, if the map may grow
        self._filled, self._total = 0, 0.0
        self.has_moved = False  # whether the last `add` gave the cells other places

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
    def incomparable(self) -> dict[str, str]:
        """Those of "coverage" and "qd_score" that another seed would measure on another scale.

        Each comes with the settings to state so that it compares.
        """
        unstated = [] if self.bounded else ["bounds"]
        figures = {"coverage": "bounds"} if unstated else {}
        if self._stated_floor is None and self._floor:
            unstated.append("score_floor")
        return figures | ({"qd_score": " and ".join(unstated)} if unstated else {})

    @property
    def bounded(self) -> bool:
        return bool(len(self._bounds))

    @property
    def scores(self) -> np.ndarray:
        """Each cell's best score, NaN if empty. A grid has an axis for each of the numbers."""
        return read_only(self._records.copy()).reshape(self._shape)

    def behavior_at(self, share: float) -> np.ndarray:
        """(size,): the numbers that lie this share of the way along each axis."""
        middle, half = self._frame
        return middle + half * (2 * share - 1)

    def suggest(self, bounds: Any, floor: float | None) -> None:
        """A domain's own bounds and floor, which hold where the settings give none."""
        if bounds is not None and not self.bounded:
            self._bounds = _checked_bounds(bounds)
        if floor is not None and self._floor is None:
            self._floor = self._stated_floor = finite_array(floor, "score_floor").item()

    def check(self, size: int) -> None:
        if len(self._bounds) not in (0, 1, size):
            raise InputError(
                f"bounds has {len(self._bounds)} pairs, but a behavior has {size} numbers"
            )
        if isinstance(self._cells, tuple) and len(self._cells) != size:
            raise InputError(
                f"cells has {len(self._cells)} axes, but a behavior has {size} numbers"
            )
        if isinstance(self._cells, int) and self._cells * size > _MOST_NUMBERS:
            raise InputError(
                f"for behaviors of {size:,} numbers, cells can be at most {_MOST_NUMBERS // size:,}"
            )

    def add(self, scores: np.ndarray, behaviors: np.ndarray, members: np.ndarray) -> None:
        """Checked results, of which those at the indices `members` count."""
        if len(members) < len(scores):
            scores, behaviors = scores[members], behaviors[members]
        if self._floor is None and scores[0] > -math.inf:
            self._floor = min(scores.min().item(), 0.0)
        if not len(self._records):
            size = behaviors.shape[1]
            ends = np.broadcast_to(self._bounds, (size, 2)).T if self.bounded else _span(behaviors)
            self._lay_out(_frame_of(*ends), _shape_of(self._cells, size))
        self.has_moved = not self.bounded and self._follow(behaviors)
        self._note(scores, behaviors)

    def cells_of(self, behaviors: np.ndarray) -> np.ndarray:
        """(networks, size) to (networks,), once the map has had a generation."""
        cells = np.empty(len(behaviors), np.int64)
        if len(self._shape) == self._frame.shape[1]:
            _in_grid(behaviors, self._frame, self._sides, cells)
        else:
            gaps = np.empty(len(self._records), np.float32)
            _nearest(behaviors, self._frame, self._centroids, gaps, cells)
        return cells

    def state(self) -> State:
        records = {"records": self._records.copy(), "behaviors": self._behaviors.copy()}
        layout = {"bounds": self._bounds, "frame": self._frame, "shape": list(self._shape)}
        return records | layout | {"floor": self._floor}

    def restore(self, state: State) -> None:
        self._bounds, self._floor = _checked_bounds(state["bounds"]), state["floor"]
        frame, records = finite_array(state["frame"], "frame"), np.array(state["records"], float)
        require(frame.ndim == 2 and len(frame) == 2 and (frame[1] >= 0).all(), "map")
        shape, size = tuple(map(int, state["shape"])), frame.shape[1]
        require(len(shape) in (1, size) and min(shape) >= bool(size), "map")
        require(records.shape == (math.prod(shape),), "map")
        require(records.size * size <= _MOST_NUMBERS and (size or not records.size), "map")
        self._lay_out(frame, shape)
        behaviors = np.array(finite_array(state["behaviors"], "behaviors"))
        require(behaviors.shape == self._behaviors.shape, "map")
        self._records, self._behaviors = records, behaviors
        self._filled, self._total = _sum_up(records, self._floor or 0.0)

    def _lay_out(self, frame: np.ndarray, shape: tuple[int, ...]) -> None:
        size, count = frame.shape[1], math.prod(shape)
        self._frame, self._shape, self._sides = frame, shape, np.array(shape)
        self._records = np.full(count, np.nan)
        self._behaviors = np.zeros((0 if self.bounded else count, size))
        if len(shape) != size:  # the same in every search, so that their maps compare
            self._centroids = generator(0).random((size, count), np.float32)

    def _follow(self, behaviors: np.ndarray) -> bool:
        """Grow if behaviors have passed an end, and say so. Records then compete anew."""
        if _spans(self._frame, behaviors) or _spans(self._frame, span := _span(behaviors)):
            return False
        middle, half = self._frame
        low, high = np.minimum(span[0], middle - half), np.maximum(span[1], middle + half)
        filled = ~np.isnan(self._records)
        records = self._records[filled], self._behaviors[filled]
        self._lay_out(_frame_of(low, high), self._shape)
        self._note(*records)
        return True

    def _note(self, scores: np.ndarray, behaviors: np.ndarray) -> None:
        _record(self._records, self._behaviors, self.cells_of(behaviors), scores, behaviors)
        self._filled, self._total = _sum_up(self._records, self._floor or 0.0)


def _checked_bounds(bounds: Any, name: str = "bounds") -> np.ndarray:
    table = np.atleast_2d(finite_array(bounds, name))
    if table.size and (table.shape[1:] != (2,) or not (table[:, 0] < table[:, 1]).all()):
        raise InputError(
            f"{name} must be [low, high] or a list of such pairs, with low under high, not"
            f" {bounds!r:.60}"
        )
    return table.reshape(-1, 2)


def _shape_of(cells: int | tuple[int, ...], size: int) -> tuple[int, ...]:
    """A grid, or one row of centroids where a grid would have too many axes, or only one cell."""
    if isinstance(cells, tuple):
        return cells
    side = int(cells ** (1 / size) + 1e-9)
    return (side,) * size if size <= _MOST_GRID_AXES and (side > 1 or cells == 1) else (cells,)


def _frame_of(low: np.ndarray, high: np.ndarray) -> np.ndarray:
    return np.array([low / 2 + high / 2, high / 2 - low / 2])


def _span(behaviors: np.ndarray) -> np.ndarray:
    """(2, size): each axis' lowest and highest, but for outliers, which would squeeze the rest.

    Those are farther from the bulk of a generation than that is wide.
    """
    ordered, tail = np.sort(behaviors, axis=0), int(_TAIL * len(behaviors))
    low, high = ordered[tail], ordered[-1 - tail]
    near = np.where((ordered >= 2 * low - high) & (ordered <= 2 * high - low), ordered, low)
    return np.array([near.min(axis=0), near.max(axis=0)])


@lean_kernel
def _spans(frame: np.ndarray, behaviors: np.ndarray) -> bool:
    inside = True
    for row in range(len(behaviors)):
        for axis in range(frame.shape[1]):
            away = abs(behaviors[row, axis] - frame[0, axis])
            inside &= away <= frame[1, axis] * (1 + 2 * _SLACK)
    return inside


@inlined
def _share(value: float, middle: float, half: float) -> float:
    """How far along its axis a number lies, from 0 to 1. An axis may have no width yet."""
    return min(max(0.5 + 0.5 * (value - middle) / max(half, 1e-300), 0.0), 1.0)


@lean_kernel
def _in_grid(
    behaviors: np.ndarray, frame: np.ndarray, sides: np.ndarray, cells: np.ndarray
) -> None:
    for row in range(len(cells)):
        cells[row] = 0
        for axis, side in enumerate(sides):
            share = _share(behaviors[row, axis], frame[0, axis], frame[1, axis])
            # A number on a border, such as 0.3 in tenths, goes up however it was rounded.
            cells[row] = cells[row] * side + min(max(int(share * side + 1e-9), 0), side - 1)


@lean_kernel
def _nearest(
    behaviors: np.ndarray,
    frame: np.ndarray,
    centroids: np.ndarray,
    gaps: np.ndarray,
    cells: np.ndarray,
) -> None:
    for row in range(len(cells)):
        for cell in range(len(gaps)):
            gaps[cell] = 0
        for axis in range(frame.shape[1]):
            share = np.float32(_share(behaviors[row, axis], frame[0, axis], frame[1, axis]))
            for cell in range(len(gaps)):
                gap = centroids[axis, cell] - share
                gaps[cell] += gap * gap
        least, cells[row] = gaps[0], 0
        for cell in range(len(gaps)):
            if gaps[cell] < least:
                least, cells[row] = gaps[cell], cell


@lean_kernel
def _record(
    records: np.ndarray,
    kept: np.ndarray,
    cells: np.ndarray,
    scores: np.ndarray,
    behaviors: np.ndarray,
) -> None:
    """`kept` gets the behavior of each new record, unless it has no rows."""
    for row, cell in enumerate(cells):
        if not records[cell] >= scores[row]:
            records[cell] = scores[row]
            for axis in range(kept.shape[1] if len(kept) else 0):
                kept[cell, axis] = behaviors[row, axis]


@lean_kernel
def _sum_up(records: np.ndarray, floor: float) -> tuple[int, float]:
    """How many cells are filled, and the QD-score."""
    filled, total = 0, 0.0
    for record in records:
        filled += record == record
        total += record - floor if record > floor else 0.0
    return filled, min(total, _LARGEST)
