"""The tutorial, run as it is written, finds what it says."""

import numpy as np
import pytest
from conftest import ROOT
from test_docs import run_page, workplace  # noqa: F401

pytestmark = pytest.mark.slow


def test_a_good_champion_a_varied_roster_and_a_sweep_that_shows_the_cost(workplace):  # noqa: F811
    names = run_page(ROOT / "docs/tutorial.md", workplace, shortened=str)
    assert names["done"].result["held_out_score"] > 65
    roster = dict(zip(names["table"].header, zip(*names["table"].rows, strict=True), strict=True))
    assert min(roster["held-out score"]) > 45
    assert min(roster["turning"]) < -0.2 < 0.2 < max(roster["turning"])
    assert np.ptp(roster["distance"]) > 0.2

    def mean(result, novelty):
        return np.mean([run[result] for run in names["runs"] if run["novelty"] == novelty])

    assert mean("coverage", 0.5) > mean("coverage", 0) + 0.05
    assert mean("held_out_score", 0.5) > mean("held_out_score", 0) - 2
    assert mean("held_out_score", 1) < mean("held_out_score", 0) - 3
