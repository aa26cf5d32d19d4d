import tracemalloc

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.spatial.distance import cdist
from sklearn.metrics import silhouette_samples

from kmeans_core import InputError, silhouette, threads
from kmeans_core.engine import METRICS


def blobs(rows, columns, k=4, seed=0):
    random = np.random.default_rng(seed)
    labels = random.integers(0, k, rows)
    return random.normal(0, 2, (k, columns))[labels] + random.normal(size=(rows, columns)), labels


def test_a_case_worked_out_on_paper():
    assert_allclose(silhouette([[0], [0.1], [1]], [0, 0, 1]), [0.9, 8 / 9, 0], atol=1e-6)


@pytest.mark.parametrize("metric", METRICS)
@pytest.mark.parametrize("shape", [(12, 2), (300, 3), (2500, 8), (200, 301)])
def test_agrees_with_scikit_learn(metric, shape):
    X, labels = blobs(*shape)
    expected = silhouette_samples(X, labels, metric=metric)
    assert_allclose(silhouette(X, labels, metric=metric), expected, atol=1e-5)


def test_one_huge_cluster_beside_tiny_ones():
    labels = np.repeat([0, 1, 2, 3], [3382, 3, 1, 1])
    X = np.random.default_rng(0).normal(size=(len(labels), 3)) + 20 * labels[:, None]
    found = silhouette(X, labels)
    assert_allclose(found, silhouette_samples(X, labels), atol=1e-5)
    assert found[-2:].tolist() == [0, 0]


@pytest.mark.parametrize("metric", METRICS)
def test_a_weight_counts_as_copies(metric):
    X, labels = blobs(80, 3)
    labels[0] = 9  # alone, but for its own copies
    weights = np.random.default_rng(1).integers(0, 4, len(X))
    weights[0] = 3
    expected = silhouette_samples(X.repeat(weights, 0), labels.repeat(weights), metric=metric)
    found = silhouette(X, labels, metric=metric, weights=weights)
    assert_allclose(found.repeat(weights), expected, atol=1e-5)


@pytest.mark.parametrize("metric", METRICS)
@pytest.mark.parametrize("factor", [1e-140, 1e140])
def test_the_unit_does_not_matter(metric, factor):
    X, labels = blobs(100, 3)
    expected = silhouette(X, labels, metric=metric)
    assert_allclose(silhouette(X * factor, labels, metric=metric), expected, atol=1e-5)


def test_tight_clusters_far_from_the_origin_and_from_another_stay_exact():
    X, labels = blobs(200, 2)
    X += np.where(labels == 0, -1e9, 1e9)[:, None]
    expected = silhouette_samples(cdist(X, X), labels, metric="precomputed")
    assert_allclose(silhouette(X, labels), expected, atol=1e-5)


@pytest.mark.parametrize("metric", METRICS)
def test_equal_rows_in_different_clusters_score_zero(metric):
    assert silhouette(np.ones((4, 2)), [0, 0, 1, 1], metric=metric).tolist() == [0] * 4


def test_rows_of_zeros_under_cosine():
    X, labels = blobs(60, 3)
    X[:5] = 0
    expected = silhouette_samples(X, labels, metric="cosine")
    assert_allclose(silhouette(X, labels, metric="cosine"), expected, atol=1e-5)


def test_takes_frames_and_names_and_leaves_them_untouched():
    X, labels = blobs(50, 3)
    frame, names = pd.DataFrame(X.copy()), pd.Series(list("dcba")).take(labels)
    assert_allclose(silhouette(frame, names), silhouette(X, labels), atol=1e-7)
    assert_array_equal(frame, X)


def test_the_thread_count_does_not_matter(monkeypatch):
    X, labels = blobs(6000, 8)
    expected = silhouette(X, labels)
    monkeypatch.setattr(threads, "THREADS", 1)
    assert_array_equal(silhouette(X, labels), expected)


def test_memory_is_linear_in_the_rows():
    X, labels = blobs(8000, 4)
    silhouette(X[:50], labels[:50])
    tracemalloc.start()
    silhouette(X, labels)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 20 * X.nbytes


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"labels": [1, 1, 1]}, "at least two clusters"),
        ({"weights": [1, 1, 0]}, "at least two clusters"),
        ({"labels": [0, 1]}, "one value a row"),
        ({"labels": [0, 1, np.nan]}, "none missing"),
        ({"labels": ["a", "b", None]}, "none missing"),
        ({"metric": "chebyshev"}, "chebyshev"),
        ({"X": [[0], [np.nan], [2]]}, "[Rr]ow"),
        ({"weights": [1, -1, 1]}, "[Ww]eight"),
    ],
)
def test_refusals_name_the_cause(change, message):
    with pytest.raises(InputError, match=message):
        silhouette(**({"X": [[0], [1], [2]], "labels": [0, 0, 1]} | change))
