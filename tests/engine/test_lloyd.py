from itertools import pairwise

import numpy as np
import pytest
from hypothesis import assume, given, settings
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from sklearn.cluster import KMeans

from kmeans_core import initial_centers, lloyd
from kmeans_core.engine import METRICS, nearest_two
from kmeans_core.engine.reference import cheapest

KINDS = [(metric, center) for metric in METRICS for center in ("mean", "median")]


def assert_same_run(fit, steps, weights):
    assert fit.n_iter == len(steps) - 1
    for step, (centers, _, cost) in zip(fit.history, steps, strict=True):
        np.testing.assert_allclose(step.centers, centers, rtol=1e-11, atol=1e-12)
        assert step.cost == pytest.approx(cost, rel=1e-9, abs=1e-12)
    moved = [np.ceil(weights[a[1] != b[1]].sum()) for a, b in pairwise(steps)]
    assert [step.reassigned for step in fit.history] == [0, *moved]
    np.testing.assert_array_equal(fit.labels, steps[-1][1])


@pytest.mark.parametrize(("metric", "center"), KINDS)
@pytest.mark.parametrize(
    ("n", "d", "k"), [(31, 2, 3), (333, 7, 5), (700, 8, 13), (257, 33, 4), (21_000, 3, 9)]
)
def test_every_step_is_the_naive_one(naive, blobs, metric, center, n, d, k):
    X = blobs(n, d, k, spread=1) + 0.5
    weights = np.random.default_rng(n).choice([0, 0.25, 1, 1, 3], n)
    fit = lloyd(X, X[:k], metric=metric, center=center, weights=weights, max_iter=25)
    assert_same_run(fit, naive.run(X, X[:k], metric, center, weights, 25), weights)


@pytest.mark.parametrize(("metric", "center"), KINDS[:4])
@pytest.mark.parametrize("seed", range(8))
def test_whole_numbers_tie_as_in_the_naive_run(naive, metric, center, seed):
    random = np.random.default_rng(seed)
    X = random.integers(0, [2, 4, 9], (50 + 90 * seed, 3)).astype(float)
    weights, start = random.integers(0, 3, len(X)).astype(float), random.integers(-2, 9, (6, 3))
    fit = lloyd(X, start, metric=metric, center=center, weights=weights, max_iter=30)
    assert_same_run(fit, naive.run(X, start * 1.0, metric, center, weights, 30), weights)


@pytest.mark.parametrize("metric", ["euclidean", "manhattan"])
@pytest.mark.parametrize("d", [1, 4, 70])
@pytest.mark.parametrize("far", [0, 1e7])
def test_near_ties_are_decided_in_double_precision(naive, metric, d, far):
    random = np.random.default_rng(d)
    centers = random.normal(size=(3, d))
    centers[0] += far
    nudges = random.normal(size=(2000, d)) * 10.0 ** random.integers(-14, -3, (2000, 1))
    X = centers[1:].mean(axis=0) + nudges
    labels = lloyd(X, centers, metric=metric, max_iter=0).labels
    np.testing.assert_array_equal(labels, cheapest(naive.costs(X, centers, metric)))


@pytest.mark.parametrize("weighted", [False, True])
def test_agrees_with_scikit_learn_from_the_same_start(blobs, weighted):
    X = blobs(20_000, 6, 7, spread=1)
    weights = np.random.default_rng(0).random(len(X)) if weighted else None
    theirs = KMeans(7, init=X[:49:7], n_init=1, tol=0).fit(X, sample_weight=weights)
    ours = lloyd(X, X[:49:7], weights=weights)
    np.testing.assert_array_equal(ours.labels, theirs.labels_)
    np.testing.assert_allclose(ours.centers, theirs.cluster_centers_, atol=1e-10)
    assert ours.cost == pytest.approx(theirs.inertia_)


def test_an_empty_cluster_is_reseeded():
    fit = lloyd([[1], [2], [3]], [[4], [0], [1]])
    assert (sorted(fit.labels), fit.cost, fit.stop) == ([0, 1, 2], 0, "settled")


@pytest.mark.parametrize("metric", METRICS)
def test_identical_start_centres_all_find_rows(blobs, metric):
    X = blobs(300, 3, 6)
    assert len(set(lloyd(X, np.ones((6, 3)), metric=metric).labels)) == 6


@pytest.mark.parametrize("metric", METRICS)
def test_a_run_that_is_cut_off_describes_the_centres_it_returns(blobs, metric):
    X = blobs(500, 3, 5, spread=1)
    fit = lloyd(X, X[:5], metric=metric, max_iter=1)
    nearest = nearest_two(X, fit.centers, metric=metric)
    assert (fit.n_iter, fit.stop, fit.converged) == (1, "max_iter", False)
    np.testing.assert_array_equal(fit.labels, nearest.labels)
    np.testing.assert_allclose(fit.distances, nearest.distances, rtol=1e-15)
    assert fit.cost == pytest.approx((fit.distances ** (1 + (metric == "euclidean"))).sum())


@pytest.mark.parametrize("outlier", [0, 1e12])
def test_tol_stops_at_the_first_small_fall(blobs, outlier):
    X = blobs(3000, 2, 1)
    X[-1] += outlier
    costs = np.array([step.cost for step in lloyd(X, X[:6]).history])
    fit = lloyd(X, X[:6], tol=1e-3)
    assert (fit.stop, fit.converged) == ("tol", True)
    assert fit.n_iter == 1 + np.argmax(-np.diff(costs) < 1e-3 * costs[:-1])


def test_a_centre_that_does_not_match_the_metric_is_stopped_in_its_cycle():
    random = np.random.default_rng(10614)  # Cycles are rare.
    X, weights = random.integers(0, 100, (6, 3)), random.integers(1, 5, 6) ** 4
    fit = lloyd(X, X[:2], metric="cosine", center="median", weights=weights)
    assert (fit.stop, fit.converged) == ("cycle", False)
    assert any(np.array_equal(step.centers, fit.centers) for step in fit.history[:-1])


def test_a_long_run_keeps_every_step():
    X = np.linspace(0, 1, 20_000)[:, None]
    fit = lloyd(X, X[:30], max_iter=10**12)
    assert fit.stop == "settled"
    assert fit.n_iter > 600
    np.testing.assert_array_equal(fit.history[500].centers, lloyd(X, X[:30], max_iter=500).centers)


@pytest.mark.parametrize(("metric", "center"), KINDS)
def test_a_settled_run_has_nothing_left_to_do(blobs, metric, center):
    X, options = blobs(2000, 5, 4), {"metric": metric, "center": center}
    assert lloyd(X, lloyd(X, X[:4], **options).centers, **options).n_iter == 0


@pytest.mark.parametrize(("metric", "center"), KINDS[:4])
def test_a_weight_counts_as_copies(blobs, metric, center):
    X, copies = blobs(200, 3, 4, spread=1), np.random.default_rng(0).integers(0, 4, 200)
    weighted = lloyd(X, X[:4], metric=metric, center=center, weights=copies)
    repeated = lloyd(X.repeat(copies, axis=0), X[:4], metric=metric, center=center)
    np.testing.assert_array_equal(weighted.centers, repeated.centers)
    assert weighted.cost == pytest.approx(repeated.cost)


@pytest.mark.parametrize("metric", ["euclidean", "manhattan"])
def test_light_rows_keep_their_say_once_heavy_rows_have_left(metric):
    X = np.array([0.7, 0.9, 0.95, 1.9, 2, 2.1, 3.05, 3.1, 3.3])[:, None]
    weights = [1, 0.1, 0.7, 1e-60, 1e-60, 1e-60, 0.7, 0.1, 1]
    fit = lloyd(X, [[-0.3], [2], [4.3]], metric=metric, weights=weights)
    assert fit.labels.tolist() == [0, 0, 0, 1, 1, 1, 2, 2, 2]
    assert fit.centers[1, 0] == pytest.approx(2)


@settings(max_examples=300)
@given(st.data(), st.sampled_from(METRICS), st.integers(1, 5))
def test_cost_never_rises_and_every_row_ends_at_its_nearest_centre(naive, data, metric, k):
    cells = st.integers(-3, 3).map(float) | st.floats(-100, 100).map(lambda x: round(x, 3))
    X = data.draw(arrays(float, st.tuples(st.integers(5, 40), st.integers(1, 4)), elements=cells))
    weights = data.draw(arrays(float, len(X), elements=st.sampled_from([1, 0, 0.1, 7])))
    try:
        start = initial_centers(X, k, init="uniform", metric=metric, weights=weights)
    except ValueError:
        assume(False)
    fit = lloyd(X, start, metric=metric, weights=weights)
    for step in fit.history:
        assert step.cost == pytest.approx(
            weights @ naive.costs(X, step.centers, metric).min(axis=1), rel=1e-9, abs=1e-9
        )
    assert all(b.cost <= a.cost * (1 + 1e-12) + 1e-20 for a, b in pairwise(fit.history))
    table = naive.costs(X, fit.centers, metric)
    np.testing.assert_allclose(table[np.arange(len(X)), fit.labels], table.min(axis=1), atol=1e-12)
    assert fit.stop == "settled"
    assert len(set(fit.labels[weights > 0])) == k


def test_each_column_can_have_its_own_centre_type():
    fit = lloyd([[0, 0], [0, 0], [9, 9]], [[1, 1]], metric="manhattan", center=["median", "mean"])
    assert (fit.centers.tolist(), fit.cost) == ([[0, 3]], 21)


def test_rows_keep_moving_after_a_start_from_very_far_away(naive, blobs):
    X, weights = blobs(500, 2, 1), np.ones(500)
    start = np.vstack([X[:2], [1e60, 0]])
    fit, steps = lloyd(X, start), naive.run(X, start, "euclidean", "mean", weights, 300)
    np.testing.assert_array_equal(fit.labels, steps[-1][1])
