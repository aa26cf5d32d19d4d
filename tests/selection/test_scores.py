import numpy as np
import pytest
from sklearn import metrics

from kmeans_core import choose_k, kmeans, silhouette
from kmeans_core.engine import METRICS
from kmeans_core.metrics import EUCLIDEAN
from kmeans_core.selection import scores
from kmeans_core.selection.scores import Grouping, sample_by_cluster
from kmeans_core.selection.stability import best_overlaps


def grouping(X, labels, weights=None):
    weights = np.ones(len(X)) if weights is None else weights.astype(float)
    return Grouping(X, weights, labels, labels.max() + 1, EUCLIDEAN)


@pytest.mark.parametrize("metric", METRICS)
def test_the_table_scores_the_fits_of_kmeans_as_scikit_learn_does(groups, metric):
    X, _ = groups([90, 60, 30], apart=4)
    compared = X / np.linalg.norm(X, axis=1, keepdims=True) if metric == "cosine" else X
    for row in choose_k(X, [2, 3, 6], metric=metric, seed=4).table.itertuples():
        fit = kmeans(X, row.k, metric=metric, seed=4)
        assert row.cost == fit.cost
        assert row.smallest_cluster == np.bincount(fit.labels).min()
        expected = metrics.silhouette_score(X, fit.labels, metric=metric)
        assert row.silhouette == pytest.approx(expected, abs=1e-5)
        expected = metrics.calinski_harabasz_score(compared, fit.labels)
        assert row.calinski_harabasz == pytest.approx(expected)
        expected = metrics.davies_bouldin_score(compared, fit.labels)
        assert row.davies_bouldin == pytest.approx(expected)


def test_variance_explained_is_the_fall_in_cost_from_one_cluster(groups):
    table = choose_k(groups([50, 40, 30])[0], range(1, 5)).table
    assert table.variance_explained.tolist() == pytest.approx(list(1 - table.cost / table.cost[0]))
    assert table.loc[0, ["silhouette", "calinski_harabasz", "davies_bouldin"]].isna().all()


def test_a_weight_counts_as_copies(groups, random):
    X, labels = groups([40, 30, 20], apart=3)
    weights = random.integers(0, 5, len(X))
    weighted = grouping(X, labels, weights)
    copied = grouping(X.repeat(weights, axis=0), labels.repeat(weights))
    assert vars(scores.dispersion(weighted)) == pytest.approx(vars(scores.dispersion(copied)))
    assert scores.silhouettes(weighted).mean == pytest.approx(scores.silhouettes(copied).mean)


@pytest.mark.parametrize("sizes", [[3382, 3, 1, 1], [3000, 300, 30]])
def test_a_sample_holds_every_cluster_and_is_weighted_back(groups, sizes):
    X, labels = groups(sizes, apart=5)
    wide = np.pad(X, [(0, 0), (0, 300)])  # The wider the points, the fewer are sampled.
    widths = scores.silhouettes(grouping(wide, labels))
    assert widths.sampled
    assert len(widths.values) < 1200
    assert np.bincount(widths.labels, widths.weights) == pytest.approx(sizes)
    assert widths.mean == pytest.approx(silhouette(X, labels).mean(), abs=0.02)


def test_a_sample_follows_the_weights(groups):
    X, labels = groups([2000, 2000])
    weights = np.where(np.arange(4000) % 2, 9.0, 1.0)
    sample = sample_by_cluster(grouping(X, labels, weights), 400)
    assert np.average(sample.points % 2, weights=sample.weights) == pytest.approx(0.9, abs=0.05)


def test_overlaps_worked_out_on_paper():
    labels, others = np.array([0, 0, 0, 1, 1]), np.array([1, 1, 0, 0, 0])
    overlaps = best_overlaps(labels, others, np.array([1, 1, 1, 1, 2.0]), 3)
    assert overlaps == pytest.approx([2 / 3, 3 / 4, np.nan], nan_ok=True)
