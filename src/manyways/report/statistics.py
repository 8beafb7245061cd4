"""Means, spreads, tests and effect sizes."""

import math
import statistics
from collections.abc import Iterable, Sequence
from functools import lru_cache
from typing import NamedTuple

import numpy as np
from scipy.stats import binomtest, fisher_exact, mannwhitneyu
from scipy.stats import t as student


class Difference(NamedTuple):
    t: float
    p: float  # two-sided
    effect: float  # Hedges' g


def is_yes_or_no(samples: Iterable[Sequence[float]]) -> bool:
    return all(value in (0, 1) for sample in samples for value in sample)


def mean_and_deviation(values: Sequence[float]) -> tuple[float, float]:
    """The deviation is the sample's; either is NaN where there are too few values."""
    if len(values) < 2 or not all(map(math.isfinite, values)):
        return sum(values) / len(values) if values else math.nan, math.nan
    # Exact, and of halves, so that nothing overflows on the way.
    halves = [value / 2 for value in values]
    return 2 * statistics.mean(halves), 2 * statistics.stdev(halves)


def mean_and_range(values: Sequence[float], yes_or_no: bool) -> tuple[float, float, float]:
    """The mean, and the ends of a bar or band: a standard deviation to each side, but not past the
    lowest and highest value. A share of yes and no has Wilson's 95% interval.
    """
    mean, deviation = mean_and_deviation(values)
    if yes_or_no and values:
        low, high = _wilson(round(sum(values)), len(values))
    elif math.isnan(deviation):
        return mean, math.nan, math.nan
    else:
        low, high = max(mean - deviation, min(values)), min(mean + deviation, max(values))
    return mean, min(low, mean), max(high, mean)  # which rounding may have put outside


@lru_cache(4096)  # a curve asks for the same counts at many steps
def _wilson(yes: int, runs: int) -> tuple[float, float]:
    return binomtest(yes, runs).proportion_ci(method="wilson")


def _welch(a: Sequence[float], b: Sequence[float]) -> tuple[float, float, float]:
    """The gap of the means, its standard error and their degrees of freedom, or NaN.

    Only ratios are squared, so it holds at any scale.
    """
    (mean_a, deviation_a), (mean_b, deviation_b) = mean_and_deviation(a), mean_and_deviation(b)
    if not deviation_a + deviation_b > 0:
        return math.nan, math.nan, math.nan
    error = math.hypot(deviation_a / len(a) ** 0.5, deviation_b / len(b) ** 0.5)
    share = (deviation_a / error) ** 2 / len(a)
    return mean_a - mean_b, error, 1 / (share**2 / (len(a) - 1) + (1 - share) ** 2 / (len(b) - 1))


def difference_interval(a: Sequence[float], b: Sequence[float]) -> tuple[float, float]:
    """Welch's 95% interval for the mean of `a` less that of `b`; NaN where `difference` is."""
    gap, error, freedom = _welch(a, b)
    reach = error * float(student.ppf(0.975, freedom))
    return gap - reach, gap + reach


def difference(a: Sequence[float], b: Sequence[float]) -> Difference:
    """Welch's test of `a` from `b`. All NaN unless each has two values and one of them varies."""
    gap, error, freedom = _welch(a, b)
    if math.isnan(error):
        return Difference(math.nan, math.nan, math.nan)
    both = len(a) + len(b) - 2
    pooled = math.hypot(
        *(mean_and_deviation(each)[1] * math.sqrt((len(each) - 1) / both) for each in (a, b))
    )
    p = 2 * float(student.sf(abs(gap / error), freedom))
    return Difference(gap / error, p, gap / pooled * (1 - 3 / (4 * both - 1)))


def share_difference(a: Sequence[float], b: Sequence[float]) -> Difference:
    """Of two lists of 0 and 1, by Fisher's exact test, which gives only a p."""
    counts = [[sample.count(1), sample.count(0)] for sample in (a, b)]
    return Difference(
        math.nan, float(fisher_exact(counts).pvalue) if a and b else math.nan, math.nan
    )


def rank_difference(a: Sequence[float], b: Sequence[float]) -> tuple[float, float]:
    """Mann-Whitney's U, the pairs in which `a` is higher (a tie is half), and a two-sided p."""
    if not a or not b:
        return math.nan, math.nan
    if len({*a, *b}) == 1:
        return len(a) * len(b) / 2, 1.0
    u, p = mannwhitneyu(a, b)
    return float(u), float(p)


def holm(values: Sequence[float]) -> list[float]:
    """Holm's correction of p values for their number. NaN is no test, and is not counted."""
    p = np.array(values, float)
    order = p.argsort()[: np.count_nonzero(~np.isnan(p))]
    p[order] = np.maximum.accumulate(p[order] * np.arange(len(order), 0, -1)).clip(max=1)
    return p.tolist()
