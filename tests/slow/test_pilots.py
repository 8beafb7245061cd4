"""What the manual says of the preset `pilots`, at a fifth of its length."""

import pytest

import manyways as mw

pytestmark = pytest.mark.slow


@pytest.mark.parametrize("seed", range(70_000, 70_003))
def test_a_short_run_finds_strong_pilots_of_different_thrust(seed, tmp_path):
    result = mw.run("pilots", generations=600, seed=seed, out=tmp_path, progress=False).result
    assert result["held_out_score"] > 55_000
    assert result["roster_lowest"] > 15_000
    assert result["thrust_span"] >= 0.3
