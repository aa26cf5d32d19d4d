import numpy as np
import pytest

from kmeans_core.engine import METRICS, nearest_two


@pytest.mark.parametrize("metric", METRICS)
@pytest.mark.parametrize(("n", "d", "k"), [(1, 2, 2), (77, 9, 40), (40_001, 4, 5)])
def test_the_two_nearest_are_the_naive_ones(naive, blobs, metric, n, d, k):
    X, centers = blobs(n, d, k), blobs(k, d, k, seed=1)
    costs = naive.costs(X, centers, metric) ** (0.5 if metric == "euclidean" else 1)
    found = nearest_two(X, centers, metric=metric)
    np.testing.assert_array_equal([found.labels, found.second], costs.argsort().T[:2])
    distances = [found.distances, found.second_distances]
    np.testing.assert_allclose(distances, np.sort(costs).T[:2], atol=1e-14)


@pytest.mark.parametrize("metric", METRICS)
def test_blank_cells_are_skipped(naive, blobs, metric):
    X, centers = blobs(200, 5, 4), blobs(4, 5, 4, seed=1)
    X[np.random.default_rng(0).random(X.shape) < 0.3] = np.nan
    X[0], X[1], centers[3] = np.nan, 0, 0
    found = nearest_two(X, centers, metric=metric)
    for row, label, distance in zip(X, found.labels, found.distances, strict=True):
        present = ~np.isnan(row)
        [costs] = naive.costs(np.nan_to_num(row)[None], centers * present, metric)
        assert costs[label] == pytest.approx(costs.min(), abs=1e-12)
        assert distance ** (1 + (metric == "euclidean")) == pytest.approx(costs.min(), abs=1e-12)


@pytest.mark.parametrize("metric", METRICS)
def test_the_lower_number_wins_a_tie_or_anything_within_the_allowance(naive, metric):
    centers, rows = [[-9, -9], [1, 0], [0, 1]], [[1, 1], [1, 1 + 1e-13]]
    exact = naive.costs(np.array(rows), np.array(centers), "euclidean")
    assert exact.argmin(axis=1).tolist() == [1, 2]
    found = nearest_two(rows, centers, metric=metric)
    assert (found.labels.tolist(), found.second.tolist()) == ([1, 1], [2, 2])


def test_one_centre_has_no_second():
    assert [column.tolist() for column in nearest_two([[3, 4]], [[0, 0]])] == [
        [0],
        [5],
        [-1],
        [np.inf],
    ]
