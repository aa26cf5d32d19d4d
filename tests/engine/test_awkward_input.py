import sys

import numpy as np
import pandas as pd
import pytest

from kmeans_core import (
    InputError,
    Settings,
    cluster_table,
    initial_centers,
    kmeans,
    lloyd,
    silhouette,
)
from kmeans_core.engine import INITS, METRICS, nearest_two

X = np.array([[1.0, 2], [2, 1], [8, 9], [9, 7]])


@pytest.mark.parametrize("metric", METRICS)
@pytest.mark.parametrize("init", INITS)
def test_k_can_reach_the_number_of_distinct_rows_but_not_pass_it(metric, init):
    rows = np.random.default_rng(0).random((9, 3))[np.arange(17) % 9]
    for search in (False, True):
        fit = kmeans(rows, 9, init=init, metric=metric, search=search)
        assert (len(set(fit.labels)), fit.cost) == (9, 0)
    for function in (kmeans, initial_centers):
        with pytest.raises(InputError, match="largest possible k is 9"):
            function(rows, 10, init=init, metric=metric)


def test_only_rows_that_count_are_distinct():
    with pytest.raises(InputError, match="2 distinct rows with a weight above zero"):
        lloyd(X, X[:3], weights=[1, 0, 0, 1])
    with pytest.raises(InputError, match="1 distinct direction"):
        kmeans(np.outer([0, 0.1, 0.3, 0.7, 11], [0.1, 0.2, 0.7]), 2, metric="cosine")
    with pytest.raises(InputError, match="all zeros"):
        kmeans(0 * X, 1, metric="cosine")


def test_tight_groups_far_from_zero():
    offsets = np.random.default_rng(0).normal(size=(200, 1)) * 1e-6
    rows = 100_000 + np.arange(200)[:, None] % 2 + offsets
    fit = lloyd(rows, rows[[0, 2]])
    assert fit.labels.tolist() in ([0, 1] * 100, [1, 0] * 100)
    assert fit.cost == pytest.approx(100 * (offsets[::2].var() + offsets[1::2].var()), rel=1e-4)


@pytest.mark.parametrize("metric", METRICS)
@pytest.mark.parametrize("unit", [1e-300, 1e-100, 1e-25, 1e25, 1e100, 1e300])
@pytest.mark.parametrize("init", ["uniform", "k-means++"])
def test_units_do_not_matter(blobs, metric, unit, init):
    rows, options = blobs(300, 3, 4), {"metric": metric, "init": init, "search": False}
    usual, fit = kmeans(rows, 4, **options), kmeans(rows * unit, 4, **options)
    size = 1 if metric == "cosine" else unit
    nearest = nearest_two(rows * unit, fit.centers, metric=metric)
    for found in (fit, nearest):
        np.testing.assert_array_equal(found.labels, usual.labels)
        np.testing.assert_allclose(found.distances / size, usual.distances, rtol=1e-8, atol=1e-14)
    np.testing.assert_allclose(fit.centers / size, usual.centers)
    cost = usual.cost * size * (size if metric == "euclidean" else 1)
    assert fit.cost == pytest.approx(cost, rel=1e-6, abs=0)


@pytest.mark.parametrize("metric", ["euclidean", "manhattan"])
@pytest.mark.parametrize("shift", [1e6, -1e12, (0, 1e12, 0)])
def test_a_shift_does_not_matter(blobs, metric, shift):
    rows = np.round(blobs(3000, 3, 4) * 64) / 64
    usual, fit = (kmeans(X, 4, metric=metric, search=False) for X in (rows, rows + shift))
    np.testing.assert_array_equal(fit.labels, usual.labels)
    usual, fit = (kmeans(X, 4, metric=metric) for X in (rows, rows + shift))
    assert fit.cost == pytest.approx(usual.cost, rel=1e-7)


@pytest.mark.parametrize("metric", ["euclidean", "manhattan"])
@pytest.mark.parametrize("filler", [1e9, 9.97e36, 1e150, 1e200, -1e270])
@pytest.mark.parametrize("init", INITS)
def test_a_huge_filler_value_leaves_the_other_clusters_alone(blobs, metric, filler, init):
    rows = blobs(600, 2, 3, spread=20)
    fit = kmeans(np.vstack([rows, [filler, 0], [filler, 0]]), 4, metric=metric, init=init)
    assert fit.cost == pytest.approx(kmeans(rows, 3, metric=metric).cost)


@pytest.mark.parametrize("metric", ["euclidean", "manhattan"])
@pytest.mark.parametrize("unit", [1e-200, 1, 1e200])
def test_rows_of_almost_no_weight_draw_no_centre(metric, unit):
    weights = np.array([1, 1, 1, 1, 1e-9, 1e-9]) * unit
    fit = kmeans([[1], [1], [5], [5], [100], [100]], 2, metric=metric, weights=weights)
    np.testing.assert_allclose(np.sort(fit.centers[:, 0]), [1, 5], atol=1e-6)
    assert fit.cost == pytest.approx(
        2e-9 * unit * 95 ** (1 + (metric == "euclidean")), rel=1e-6, abs=0
    )


def test_manhattan_takes_the_median():
    fit = kmeans([[0], [0], [0], [10]], 1, metric="manhattan")
    assert (fit.centers.tolist(), fit.cost) == ([[0]], 10)


def test_a_zero_row_or_centre_is_at_cosine_distance_one():
    rows = np.array([[0, 0], [1, 0], [2, 0], [3, 0], [0, 1], [0, 5]])
    fit = kmeans(rows, 2, metric="cosine")
    assert (fit.labels.tolist(), fit.cost) == ([0, 0, 0, 0, 1, 1], 1)
    assert fit.distances.tolist() == [1, 0, 0, 0, 0, 0]
    assert [step.cost for step in lloyd(rows, rows[:2], metric="cosine").history] == [3, 1]
    assert kmeans([[1, 0], [-1, 0]], 1, metric="cosine").cost == 2


@pytest.mark.parametrize("metric", METRICS)
@pytest.mark.parametrize(
    "recast",
    [
        np.asfortranarray,
        lambda rows: rows.astype(np.int8),
        lambda rows: rows.astype(np.float32),
        lambda rows: rows.astype(">f8"),
        lambda rows: np.broadcast_to(rows, rows.shape),
        lambda rows: rows.repeat(2, axis=0)[::2],
        lambda rows: rows.tolist(),
    ],
)
def test_any_layout_gives_the_same_fit_and_is_left_untouched(blobs, metric, recast):
    rows, weights = blobs(100, 3, 3).round(), np.arange(100.0)
    rows[7] = 0
    given = recast(rows.copy())
    fit = kmeans(given, 3, metric=metric, weights=weights)
    np.testing.assert_array_equal(given, rows)
    np.testing.assert_array_equal(weights, np.arange(100))
    assert fit.cost == kmeans(rows, 3, metric=metric, weights=weights).cost
    assert weights.flags.writeable


@pytest.mark.parametrize("metric", METRICS)
def test_the_smallest_tables(metric):
    assert kmeans([[3.0]], 1, metric=metric).cost == 0
    assert sorted(kmeans(X, 4, metric=metric).labels) == [0, 1, 2, 3]
    assert kmeans([[-2], [-1], [7], [8], [9]], 2, metric=metric).labels.tolist() == [1, 1, 0, 0, 0]


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"X": [[1, 2], [3, np.nan]]}, r"missing value \(NaN\) at row 1, column 1"),
        ({"X": [[1, 2], [-np.inf, 3]]}, "infinite value at row 1, column 0"),
        ({"X": np.empty((0, 2))}, "no rows"),
        ({"X": np.empty((2, 0))}, "no columns"),
        ({"X": [1, 2, 3]}, "2 dimensions"),
        ({"X": [["a"], ["b"]]}, "real numbers"),
        ({"k": 0}, "k must be a whole number, at least 1"),
        ({"k": True}, "k must be a whole number"),
        ({"k": 2.5}, "k must be a whole number"),
        ({"k": 501}, "limit of 500"),
        ({"weights": [1, -1, 1, 1]}, "cannot be negative"),
        ({"weights": [1, np.nan, 1, 1]}, "NaN"),
        ({"weights": [0, 0, 0, 0]}, "All weights are zero"),
        ({"weights": [1, 1]}, "one number a row"),
        ({"init": "best"}, "Unknown init 'best'"),
        ({"init": X[:3]}, "centres in init is 3"),
        ({"init": [[1], [2]]}, "1 columns, but X has 2"),
        ({"first": X[:3]}, "3 first centres"),
        ({"metric": "taxi"}, "Unknown metric 'taxi'"),
        ({"center": "mode"}, "Unknown center 'mode'"),
        ({"seed": -1}, "seed must be"),
        ({"max_iter": -1}, "max_iter must be"),
        ({"tol": np.nan}, "tol must be"),
    ],
)
def test_bad_input_is_refused_by_its_cause(change, cause):
    with pytest.raises(InputError, match=cause):
        kmeans(**{"X": X, "k": 2} | change)


@pytest.mark.parametrize(
    ("function", "given"),
    [(kmeans, 2), (initial_centers, 2), (lloyd, X[:2]), (nearest_two, X), (silhouette, [0, 1] * 2)],
)
def test_a_metric_that_is_learned_from_a_table_is_refused(function, given):
    with pytest.raises(InputError, match="'mahalanobis' is learned while a table is prepared"):
        function(X, given, metric="mahalanobis")


@pytest.mark.parametrize("metric", METRICS)
@pytest.mark.parametrize("features", [["text"], ["x"], ["text", "x", "gappy"]], ids="+".join)
def test_kernels_write_nothing_past_the_end_of_their_arrays(metric, features, monkeypatch):
    margins, empty = [], np.empty

    def with_margin(shape, dtype=float, **options):
        if not sys._getframe(1).f_globals["__name__"].startswith("kmeans_core.engine"):
            return empty(shape, dtype, **options)
        size = int(np.prod(shape)) * np.dtype(dtype).itemsize
        memory = np.full(size + 1024, 0xAB, np.uint8)
        margins.append(memory[size:])
        return memory[:size].view(dtype).reshape(shape)

    random = np.random.default_rng(0)
    frame = pd.DataFrame({"text": random.choice(list("abcdefghijkl"), 61), "x": random.random(61)})
    frame = frame.assign(gappy=frame.x.where(frame.x < 0.8) ** 2)
    monkeypatch.setattr(np, "empty", with_margin)
    k = 1 if (metric, features) == ("cosine", ["x"]) else 3  # One number has one direction.
    clustering = cluster_table(frame, Settings(features, k=k, metric=metric, min_size=15))
    assert clustering.counts.min() >= 15
    assert margins
    assert all((margin == 0xAB).all() for margin in margins)
