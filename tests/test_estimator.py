"""`KMeans` in the place of scikit-learn's."""

import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from sklearn import cluster
from sklearn.datasets import load_iris, make_blobs
from sklearn.exceptions import ConvergenceWarning
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.estimator_checks import check_estimator

from kmeans_core.estimator import KMeans

X, SPECIES = load_iris(return_X_y=True)
METRICS = ["euclidean", "manhattan", "cosine", "mahalanobis"]


def failed_checks(estimator):
    results = check_estimator(estimator, on_fail=None, on_skip=None)
    assert len(results) > 40
    return {result["check_name"] for result in results if result["status"] == "failed"}


def test_it_passes_every_check_that_scikit_learns_own_passes():
    assert failed_checks(KMeans()) <= failed_checks(cluster.KMeans())


def test_it_takes_the_same_parameters_with_the_same_defaults():
    assert cluster.KMeans().get_params().items() <= KMeans().get_params().items()


def test_from_given_centres_it_agrees_with_scikit_learn():
    options = {"n_clusters": 3, "init": X[[0, 60, 120]], "tol": 0}
    weights = np.arange(len(X)) % 4
    ours = KMeans(**options).fit(X, sample_weight=weights)
    theirs = cluster.KMeans(**options).fit(X, sample_weight=weights)
    np.testing.assert_array_equal(ours.labels_, theirs.labels_)
    np.testing.assert_allclose(ours.cluster_centers_, theirs.cluster_centers_)
    np.testing.assert_allclose(ours.transform(X), theirs.transform(X))
    assert ours.inertia_ == pytest.approx(theirs.inertia_)
    assert ours.score(X, sample_weight=weights) == pytest.approx(-theirs.inertia_)


@pytest.mark.parametrize("seed", range(3))
def test_by_default_it_costs_no_more_than_ten_starts(seed):
    blobs = make_blobs(600, centers=12, random_state=seed)[0]
    theirs = cluster.KMeans(12, n_init=10, random_state=seed).fit(blobs)
    assert KMeans(12, random_state=seed).fit(blobs).inertia_ <= 1.001 * theirs.inertia_


@pytest.mark.parametrize("limits", [{}, {"min_size": 35, "max_size": 0.27}])
@pytest.mark.parametrize("metric", METRICS)
def test_predict_and_score_repeat_the_fit(metric, limits):
    fitted = KMeans(4, metric=metric, random_state=0, **limits).fit(X)
    np.testing.assert_array_equal(fitted.predict(X), fitted.labels_)
    assert fitted.score(X) == pytest.approx(-fitted.inertia_)
    if limits:
        assert set(np.bincount(fitted.labels_)) <= set(range(35, 41))
    else:
        np.testing.assert_array_equal(fitted.transform(X).argmin(axis=1), fitted.labels_)


def test_a_grid_search_over_a_pipeline_finds_the_species():
    pipeline = make_pipeline(StandardScaler(), KMeans(random_state=0))
    grid = {"kmeans__n_clusters": [2, 3, 6], "kmeans__metric": ["euclidean", "mahalanobis"]}
    order = np.random.default_rng(0).permutation(len(X))
    search = GridSearchCV(pipeline, grid, scoring="adjusted_rand_score", cv=3)
    search.fit(X[order], SPECIES[order])
    assert search.best_params_ == {"kmeans__n_clusters": 3, "kmeans__metric": "mahalanobis"}


def test_data_frames_keep_their_names():
    frame = pd.DataFrame(X, columns=list("abcd"))
    fitted = KMeans(2).set_output(transform="pandas").fit(frame)
    assert fitted.feature_names_in_.tolist() == list("abcd")
    assert list(fitted.transform(frame)) == ["kmeans0", "kmeans1"]


def test_too_few_distinct_rows_give_a_warning_and_every_centre():
    with pytest.warns(ConvergenceWarning, match=r"distinct clusters \(2\)"):
        fitted = KMeans(3).fit([[0], [0], [0], [5]])
    assert fitted.cluster_centers_.ravel().tolist() == [0, 5, 0]
    assert fitted.predict([[1], [4]]).tolist() == [0, 1]


def test_nothing_else_needs_scikit_learn():
    script = "import sys; from kmeans_core import *; sys.exit('sklearn' in sys.modules)"
    subprocess.run([sys.executable, "-c", script], check=True)


def test_size_limits_hold_for_the_training_rows_in_single_precision():
    for seed in range(20):
        random = np.random.default_rng(seed)
        rows = (random.normal(size=(300, 3)) + 3 * random.integers(0, 3, (300, 1))).astype("f4")
        fitted = KMeans(4, min_size=75, random_state=0).fit(rows)
        assert np.bincount(fitted.predict(rows)).tolist() == [75] * 4
