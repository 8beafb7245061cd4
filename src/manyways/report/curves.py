"""Curves as numbers, for the page to plot."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from manyways.drawing.packing import packed
from manyways.report.page import plain

_MOST_POINTS, _BINS = 2000, 500


def chart(step_name: str, steps: np.ndarray, columns: Mapping[str, np.ndarray]) -> dict[str, Any]:
    table = np.array(list(columns.values()))
    known = np.flatnonzero(np.isfinite(table).any(axis=0))
    kept = known[extremes(table[:, known])]
    series = [
        {"name": plain(name), "y": packed(row[kept])}
        for name, row in zip(columns, table, strict=True)
    ]
    return {"step": step_name, "x": packed(steps[kept]), "series": series}


def extremes(table: np.ndarray) -> np.ndarray:
    """Which columns to plot. Of many: the ends, and each stretch's lowest and highest in each row.

    So every point on a curve is a value that was measured, and no peak is lost.
    """
    places = np.arange(table.shape[1])
    if len(places) <= _MOST_POINTS:
        return places
    kept = [places[[0, -1]]]
    for stretch in np.array_split(places, _BINS):
        for signed in (table[:, stretch], -table[:, stretch]):
            kept.append(stretch[np.where(np.isfinite(signed), signed, np.inf).argmin(axis=1)])
    return np.unique(np.concatenate(kept))
