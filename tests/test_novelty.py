"""The measure of novelty, its archive, and local competition."""

import numpy as np
import pytest
import reference
from hypothesis import given
from hypothesis import strategies as st
from searching import DISTANCES

import manyways as mw
from manyways.search.local_competition import _find_fronts


@given(
    st.integers(0, 2**32),
    st.sampled_from(["euclidean", "hamming", DISTANCES["euclidean"]]),
    st.sampled_from([(0, 1), (1e9, 1), (0, 1e-30), (0, 1e60), (1, 1e-9)]),
    st.integers(1, 20),
)
def test_novelty_is_that_of_brute_force_at_any_scale(seed, distance, scale, k):
    rng = np.random.default_rng(seed)
    count, stored, size = rng.integers(1, (45, 60, 30))
    points = (
        rng.integers(3, size=(count + stored, size))
        if seed % 2
        else rng.normal(size=(count + stored, size))
    )
    points = scale[0] + scale[1] * points.astype(float)
    novelty = mw.Novelty(distance, neighbors=k)
    novelty.add(points[count:])
    expected = reference.novelty(
        points[:count], points[count:], k, DISTANCES.get(distance, distance)
    )
    assert novelty(points[:count]) == pytest.approx(expected, rel=1e-12, abs=0)


def test_an_individual_is_not_its_own_neighbor():
    assert mw.Novelty()([[0.0], [3], [3]]).tolist() == [3, 1.5, 1.5]
    assert mw.Novelty()([[5.0]]).tolist() == [0]


@pytest.mark.parametrize("scale", [1e-6, 1, 1e6])
def test_the_archive_holds_its_rate_at_any_scale_and_keeps_the_newest(scale):
    rng = np.random.default_rng(0)
    open_ended = mw.Novelty(archive_rate=0.05)
    capped = mw.Novelty(archive=10)
    for generation in range(100):
        behaviors = scale * (rng.normal(size=(100, 2)) + generation)
        open_ended(behaviors), capped(behaviors)
    assert len(open_ended.archive) == pytest.approx(500, rel=0.25)
    assert len(capped.archive) == 10
    assert capped.archive.min() > 80 * scale


@pytest.mark.parametrize("distance", ["euclidean", DISTANCES["euclidean"]])
def test_local_competition_counts_the_nearest_that_score_less(distance):
    rng, novelty, known = (
        np.random.default_rng(0),
        mw.Novelty(distance, neighbors=5, archive=7, archive_rate=0.2),
        {},
    )
    for _ in range(12):
        points, scores = rng.random((40, 3)), rng.random(40)
        known |= dict(zip(map(bytes, points), scores, strict=True))
        everyone = np.array([*points, *novelty.archive])
        rivals = np.array([known[bytes(row)] for row in everyone])
        gaps = np.linalg.norm(points[:, None] - everyone, axis=2)
        measured, beaten = novelty.compete(points, scores)
        assert measured == pytest.approx(np.sort(gaps)[:, 1:6].mean(axis=1))
        assert (beaten == (rivals[gaps.argsort()[:, 1:6]] < scores[:, None]).sum(axis=1)).all()
    assert len(novelty.archive) == 7


@given(st.integers(0, 2**32))
def test_fronts_are_those_of_peeling_off_the_undominated(seed):
    rng = np.random.default_rng(seed)
    novelty, beaten, fronts = rng.random(30), rng.integers(6, size=30), np.empty(30)
    _find_fronts(np.lexsort((-beaten, -novelty)), beaten, np.zeros(6), fronts)
    dominates = (novelty[:, None] > novelty) & (beaten[:, None] >= beaten)
    left, front = np.ones(30, bool), 1
    while left.any():
        undominated = left & ~dominates[left].any(axis=0)
        assert (fronts[undominated] == front).all()
        left, front = left & ~undominated, front + 1
