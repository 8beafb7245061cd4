"""A study's tables of tests, for its CSV files and its page."""

import math
import statistics
from collections.abc import Sequence
from itertools import chain, combinations
from typing import Any

from manyways.report.statistics import (
    difference,
    holm,
    is_yes_or_no,
    mean_and_deviation,
    rank_difference,
    share_difference,
)
from manyways.runs.records import Group

Rows = list[list[Any]]
SUMMARY = ("condition", "runs", "mean", "deviation", "median")
TEST = ("Welch's t", "p", "Hedges' g", "test")
TESTS = (*TEST, "p (Holm)", "Mann-Whitney's U", "U's p", "U's p (Holm)")
_SHARES = ("condition", "runs", "yes", "share")
PAIR = ("condition", "against", "difference")
NOTE = "Tests are two-sided. Holm's correction is for the number of comparisons in this table."
TERMS = {
    "condition": "One choice of settings, run on many seeds.",
    "deviation": "The standard deviation between runs.",
    "p": "The chance of a difference at least this large if the conditions were alike.",
    "p (Holm)": "That chance, corrected for the number of comparisons. Trust those under 0.05.",
    "Welch's t": "The difference of two means, in standard errors.",
    "Hedges' g": "The difference of two means, in standard deviations.",
    "Mann-Whitney's U": "The pairs of runs in which the condition is higher; a tie is half.",
    "Fisher's p": "The p of two counts of yes and no.",
}


def summaries(groups: list[Group], baseline: Group, name: str) -> Rows:
    """A row of SUMMARY and TESTS for each condition."""
    samples = [group.results(name) for group in groups]
    tests = _tests(
        [
            (values, [] if group is baseline else baseline.results(name))
            for group, values in zip(groups, samples, strict=True)
        ]
    )
    return [
        [group.name, len(values), *mean_and_deviation(values), _median(values), *test]
        for group, values, test in zip(groups, samples, tests, strict=True)
    ]


def pairs(groups: list[Group], name: str) -> Rows:
    """A row of PAIR and TESTS for every two conditions."""
    samples = {group.name: group.results(name) for group in groups}
    means = {key: mean_and_deviation(values)[0] for key, values in samples.items()}
    couples = [(later, earlier) for earlier, later in combinations(samples, 2)]
    tests = _tests([(samples[one], samples[other]) for one, other in couples])
    return [
        [one, other, means[one] - means[other], *test]
        for (one, other), test in zip(couples, tests, strict=True)
    ]


def one_test(values: Sequence[float], against: Sequence[float], yes_or_no: bool) -> list[Any]:
    """The cells of TEST."""
    if yes_or_no:
        return [*share_difference(values, against), "Fisher"]
    return [*difference(values, against), "Welch"]


def _tests(pairs: list[tuple[list[float], list[float]]]) -> Rows:
    """The cells of TESTS for each pair of samples. The pairs are one family for Holm."""
    yes_or_no = is_yes_or_no(chain(*pairs))
    means = [one_test(*pair, yes_or_no) for pair in pairs]
    ranks = [(math.nan, math.nan) if yes_or_no else rank_difference(*pair) for pair in pairs]
    corrected = [holm([test[1] for test in tests]) for tests in (means, ranks)]
    return [
        [*mean, mean_p, *rank, rank_p]
        for mean, rank, mean_p, rank_p in zip(means, ranks, *corrected, strict=True)
    ]


def _median(values: list[float]) -> float:
    return statistics.median(values) if values else math.nan


def for_page(first: tuple[str, ...], rows: Rows) -> tuple[list[str], Rows]:
    """A header and rows from rows of `first` and TESTS. Yes and no are shown as counts."""
    table = [dict(zip((*first, *TESTS), row, strict=True)) for row in rows]
    header = [name for name in table[0] if name != "test"]
    if table[0]["test"] == "Fisher":
        header = [*(PAIR if first is PAIR else _SHARES), "Fisher's p", "p (Holm)"]
        for row in table:
            row["Fisher's p"], row["share"] = row["p"], row.get("mean")
            row["yes"] = round(row["runs"] * row["mean"]) if row.get("runs") else 0
    return header, [[row[name] for name in header] for row in table]
