"""Usual ranges, fair samples and weighted statistics, against known answers."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from kmeans_core.engine.reduction import fair_points
from kmeans_core.tables.statistics import mean_gap, moments, quantiles, usual_range
from kmeans_core.tables.values import Values, fair_rows

BELL = np.random.default_rng(0).normal(size=1000)


def ends(values):
    return usual_range(values, np.ones(len(values)))


def test_one_typing_error_hardly_moves_the_usual_range():
    assert ends(BELL) == pytest.approx((-3, 3), abs=0.15)
    assert ends(np.r_[BELL, 1e9]) == pytest.approx(ends(BELL), abs=0.02)
    assert ends(np.r_[BELL[:20], 1e9])[1] < 5


def test_a_tight_far_group_is_inside_the_range_but_a_long_tail_is_not():
    assert ends(np.r_[BELL, 15 + BELL[:12] / 2, 900])[1] == pytest.approx(15.652)
    assert ends(np.r_[BELL, -15 + BELL[:12] / 2])[0] < -15
    assert ends(np.r_[BELL, np.geomspace(4, 400, 12)])[1] < 4


def test_a_sample_of_rows_is_fair_to_repeats_and_blind_to_order():
    values = np.r_[np.zeros(9000), BELL]
    drawn = values[fair_rows([Values(values)], 500)]
    assert np.mean(drawn == 0) == pytest.approx(0.9, abs=0.03)
    np.testing.assert_array_equal(values[::-1][fair_rows([Values(values[::-1])], 500)], drawn)


def test_a_sample_of_points_keeps_the_heavy_ones():
    points, weights = fair_points(np.r_[np.ones(10_000), 10_000], 100)
    assert points[-1] == 10_000
    assert weights[-1] / weights.sum() == pytest.approx(0.5, abs=0.02)


@given(st.lists(st.tuples(st.integers(-50, 50), st.integers(1, 4)), min_size=1, max_size=12))
def test_a_weight_is_that_many_copies(pairs):
    values, weights = np.array(pairs, float).T
    copies = np.repeat(values, weights.astype(int))
    assert moments(values, weights) == pytest.approx((copies.mean(), copies.std()), abs=1e-9)
    assert quantiles(values, weights, [0.5])[0] == np.median(copies)
    assert mean_gap(values, weights) == pytest.approx(np.abs(copies[:, None] - copies).mean())
