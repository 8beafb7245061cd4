"""What a study found, in words: which condition did better, by how much and how surely."""

import math
import re
from collections.abc import Mapping, Sequence

from manyways.base.wording import readable
from manyways.report.page import capitalized, plain
from manyways.report.statistics import (
    difference_interval,
    is_yes_or_no,
    mean_and_deviation,
)
from manyways.report.tables import one_test

Samples = Mapping[str, Sequence[float]]  # each condition's results

# Where a study names no results, these lead, in this order.
LEADING = (
    "test_share",
    "test_score",
    "solved",
    "held_out_score",
    "evaluations",
    "best_score",
    "run_diversity",
    "coverage",
)
_HIGHER_IS_BETTER = re.compile(r"solved|cleared|score|coverage|diversity|share")
_LOWER_IS_BETTER = ("evaluations", "distance_left")
_SURE, _MOST_BEHIND = 0.05, 3


def conclusion(
    name: str, samples: Samples, baseline: str, corrected: Mapping[str, float]
) -> tuple[str, str]:
    """A claim and its grounds. `corrected` has each condition's p against the baseline."""
    samples = {key: values for key, values in samples.items() if values}
    yes_or_no, lower = is_yes_or_no(samples.values()), name in _LOWER_IS_BETTER
    means = {key: mean_and_deviation(values)[0] for key, values in samples.items()}
    best, *rest = sorted(means, key=means.__getitem__, reverse=not lower)
    what = capitalized(plain(name))

    def figure(key: str) -> str:
        if yes_or_no:
            return f"{sum(samples[key]):.0f} of {len(samples[key])} runs"
        return f"a mean of {readable(means[key])}"

    if not rest:
        return f"{what}:", f"{figure(best)}."
    if means[best] == means[rest[-1]]:
        return f"{what}: no difference.", f"Every condition has {figure(best)}."
    other = baseline if baseline in rest else rest[0]
    p = corrected[best if other == baseline else other] if baseline in samples else math.nan
    did = "did better" if lower or _HIGHER_IS_BETTER.search(name) else "is higher"
    claim = f"{best} {did} than {other}" if p < _SURE else "no clear difference"
    grounds = f"{best} has {figure(best)}, and {other} has {figure(other)}"
    gap = abs(means[best] - means[other])
    if yes_or_no:
        grounds += f": {100 * gap:.0f} percentage points apart"
    else:
        pair = (other, best) if lower else (best, other)
        low, high = difference_interval(*(samples[key] for key in pair))
        grounds += f": {readable(gap)} apart"
        grounds += f" (95% interval {readable(low)} to {readable(high)})" if low == low else ""
    grounds += f". {_sureness(p, sum(not math.isnan(each) for each in corrected.values()))}"
    if p < _SURE and other != rest[0]:
        _, against_next, *_ = one_test(samples[best], samples[rest[0]], yes_or_no)
        if not against_next < _SURE:
            grounds += f" It is not clearly ahead of {rest[0]}, with {figure(rest[0])}."
    behind = [key for key in rest[rest.index(other) + 1 :] if corrected.get(key, 1) < _SURE]
    if behind and baseline in (best, other):
        if not p < _SURE:
            claim = f"none is clearly ahead of {baseline}, and {len(behind):,} clearly behind"
        listed = "; ".join(f"{key}, with {figure(key)}" for key in behind[-_MOST_BEHIND:])
        more = f"; and {len(behind) - _MOST_BEHIND:,} more" if behind[:-_MOST_BEHIND] else ""
        grounds += f" Clearly behind {baseline}: {listed}{more}."
    return f"{what}: {claim}.", grounds


def _sureness(p: float, comparisons: int) -> str:
    if math.isnan(p):
        return "The runs are too few, or too alike, for a test."
    value = "p < 0.001" if p < 0.001 else f"p = {p:.2g}"
    value += f", corrected for {comparisons} comparisons" if comparisons > 1 else ""
    return f"Chance alone {'seldom gives' if p < _SURE else 'could give'} such a gap ({value})."
