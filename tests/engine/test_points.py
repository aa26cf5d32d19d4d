"""Categories as slots, and blanks, against the matrix that they stand for."""

import numpy as np
import pytest

from kmeans_core import lloyd
from kmeans_core.engine import METRICS, Points, nearest_two
from kmeans_core.engine.iteration import Lloyd, LloydRule
from kmeans_core.metrics import EUCLIDEAN, MANHATTAN, metric_named

SPANS, HEIGHTS = (slice(0, 3), slice(4, 9)), (0.7, 1.3)


def mixed(n, blank=0.0, numbers=11):
    """Points, and their matrix: a category, a number, a category, then more numbers."""
    random = np.random.default_rng(n)
    spans = SPANS if numbers else (SPANS[0], slice(3, 8))
    points, X = Points.empty(n, numbers, spans, HEIGHTS), np.zeros((n, 8 + numbers))
    gaps = random.random((n, 2 + numbers)) < blank
    values = random.normal(size=(n, numbers)) + np.arange(n)[:, None] % 3
    points.numbers[:] = X[:, points.numeric] = np.where(gaps[:, 2:], np.nan, values)
    for category, (span, height) in enumerate(zip(spans, HEIGHTS, strict=True)):
        slots = random.integers(span.stop - span.start, size=n)
        X[np.arange(n), span.start + slots] = height
        X[gaps[:, category], span] = np.nan
        points.put(category, slice(None), np.where(gaps[:, category], np.nan, slots))
    return points.with_scattered(np.ones(n)), X


@pytest.mark.parametrize(
    "key", [slice(None), slice(3, 9), 7, -1, [5, 5, 0], np.arange(40) % 3 == 0, (slice(9), 4)]
)
def test_indexing_gives_the_rows_of_the_matrix(key):
    points, X = mixed(40, 0.2)
    np.testing.assert_array_equal(points[key], X[key])
    np.testing.assert_array_equal(points.take(np.array([9, 2])), X[[9, 2]])
    assert (points.shape, len(points)) == (X.shape, len(X))


def test_the_coordinates_can_be_put_in_another_order():
    points, X = mixed(40, 0.2, 3)
    order = np.r_[10, 4:9, 3, 0:3, 9]
    turned = points.with_columns(order)
    np.testing.assert_array_equal(turned[:], X[:, order])
    np.testing.assert_array_equal(turned.averaged, points.averaged[order])


@pytest.mark.parametrize("metric", METRICS)
@pytest.mark.parametrize(("n", "numbers"), [(37, 11), (30_001, 11), (300, 0)])
def test_looked_up_costs_are_those_of_the_matrix(metric, n, numbers):
    points, X = mixed(n, 0.2, numbers)
    centers = np.random.default_rng(0).random((5, X.shape[1]))
    found, expected = (nearest_two(rows, centers, metric=metric) for rows in (points, X))
    for ours, theirs in zip(found, expected, strict=True):
        np.testing.assert_allclose(ours, theirs, rtol=1e-13)


@pytest.mark.parametrize("metric", METRICS)
@pytest.mark.parametrize("center", ["mean", "median"])
def test_without_blanks_it_takes_the_engines_steps(metric, center):
    points, X = mixed(400)
    weights, start = np.random.default_rng(0).integers(0, 3, 400) * 1.0, X[:4] + 0.01
    kinds = ["mean" if averaged else center for averaged in points.averaged]
    expected = lloyd(X, start, metric=metric, center=kinds, weights=weights)
    fit = Lloyd(points, weights, metric_named(metric)).run(
        start, LloydRule(center == "median", 300)
    )
    np.testing.assert_array_equal(fit.labels, expected.labels)
    assert (fit.stop, fit.n_iter) == (expected.stop, expected.n_iter)
    for ours, theirs in zip(fit.history[1:], expected.history[1:], strict=True):
        np.testing.assert_allclose(ours.centers, theirs.centers, atol=1e-12)
        assert (ours.cost, ours.reassigned) == pytest.approx((theirs.cost, theirs.reassigned))


@pytest.mark.parametrize(("metric", "middle"), [(EUCLIDEAN, np.nanmean), (MANHATTAN, np.nanmedian)])
def test_a_centre_is_that_of_the_cells_present(metric, middle):
    points, X = mixed(500, 0.3)
    rule = LloydRule(metric.center == "median", 300)
    fit = Lloyd(points, np.ones(500), metric).run(np.nan_to_num(X[:3]), rule)
    for j, center in enumerate(fit.centers):
        members = X[fit.labels == j]
        expected = np.where(points.numeric, middle(members, axis=0), np.nanmean(members, axis=0))
        np.testing.assert_allclose(center, expected, atol=1e-12)
    assert fit.cost == pytest.approx(np.nansum(np.abs(X - fit.centers[fit.labels]) ** metric.power))


def test_a_category_is_scattered_if_no_slot_holds_half_of_the_weight():
    points = Points.empty(4, 0, (slice(0, 3),), (1.0,))
    points.put(0, slice(None), np.array([0, 1, 2, np.nan]))
    assert points.with_scattered(np.array([1.0, 1, 1, 9])).take(slice(1)).averaged.all()
    assert not points.with_scattered(np.array([2.0, 1, 1, 9])).averaged.any()


def test_elsewhere_the_median_is_the_slot_that_holds_half():
    points = Points.empty(7, 0, (slice(0, 2), slice(2, 4)), (2.0, 2.0))
    points.put(0, slice(None), np.array([0, 0, 0, 0, 1, 1, np.nan]))
    points.put(1, slice(None), np.array([0, 0, 0, 1, 1, 1, np.nan]))
    fit = Lloyd(points, np.ones(7), MANHATTAN).run(np.zeros((1, 4)), LloydRule(True, 300))
    assert fit.centers.tolist() == [[2, 0, 1, 1]]


def test_an_empty_cluster_takes_the_costliest_row_and_limits_hold():
    points = Points.of(np.array([[0, 0], [1, np.nan], [10, np.nan], [0, 1]]))
    loop, start = Lloyd(points, np.ones(4), EUCLIDEAN), np.array([[0.0, 0], [99, 99]])
    assert loop.run(start, LloydRule(False, 300)).labels.tolist() == [0, 0, 1, 0]
    assert [loop.run(start, LloydRule(False, most)).stop for most in (0, 1)] == ["max_iter"] * 2
