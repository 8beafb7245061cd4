"""A study's tests hold at any scale."""

import math

import numpy as np
import pytest
from scipy import stats

from manyways.report.statistics import difference, difference_interval, mean_and_deviation

A, B = np.array([1.0, 2, 3, 1.5]), np.array([5.0, 6, 7.5])


@pytest.mark.parametrize("scale", [1e-300, 1e-100, 1, 1e100, 2e307])
def test_welchs_test_is_the_same_at_any_scale(scale):
    a, b, expected = (
        (A * scale).tolist(),
        (B * scale).tolist(),
        stats.ttest_ind(A, B, equal_var=False),
    )
    effect = (A.mean() - B.mean()) / math.sqrt((3 * A.var(ddof=1) + 2 * B.var(ddof=1)) / 5)
    assert difference(a, b) == pytest.approx((*expected[:2], effect * 16 / 19))
    interval = np.divide(difference_interval(a, b), scale)
    assert interval == pytest.approx(tuple(expected.confidence_interval()))
    assert np.divide(mean_and_deviation(b), scale) == pytest.approx([B.mean(), B.std(ddof=1)])


def test_a_sample_may_dwarf_the_other_or_be_empty():
    # The small one is as good as a constant 0.
    expected = stats.ttest_1samp(A, 0)
    assert difference((A * 1e200).tolist(), B.tolist())[:2] == pytest.approx(expected[:2])
    assert np.isnan([*difference([], [1.0, 2]), *difference_interval([], [1.0, 2])]).all()
