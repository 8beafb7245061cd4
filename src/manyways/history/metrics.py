"""A row of numbers for each step."""

import math
from array import array
from collections.abc import Mapping

import numpy as np

from manyways.base.errors import InputError
from manyways.base.files import AnyPath, write_csv
from manyways.base.state import State


class Metrics:
    """Columns appear when first given; a row that lacks one holds NaN there."""

    def __init__(self, state: State | None = None) -> None:
        self.columns = {name: array("d", column.tolist()) for name, column in (state or {}).items()}

    def __len__(self) -> int:
        return len(next(iter(self.columns.values()), ()))

    def add(self, row: Mapping[str, float]) -> None:
        for name in row:
            if name not in self.columns:
                self.columns[name] = array("d", [math.nan]) * len(self)
        for name, column in self.columns.items():
            try:
                column.append(row.get(name, math.nan))
            except TypeError:
                raise InputError(
                    f"the metric {name!r} is {row[name]!r:.60}; step() must return numbers"
                ) from None

    def state(self) -> State:
        return {name: np.array(column) for name, column in self.columns.items()}

    def save(self, path: AnyPath) -> None:
        write_csv(path, list(self.columns), zip(*self.columns.values(), strict=True))
