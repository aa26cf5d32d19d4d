"""The fit of a matrix too large to write out, with its limits lowered so that tests are quick."""

import pickle
import tracemalloc
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from kmeans_core import cluster_table
from kmeans_core.clustering import restore
from kmeans_core.engine import METRICS
from kmeans_core.model import matrix_fit
from kmeans_core.model.imputation import roughly_filled
from tests.clustering.test_text_and_blanks import answers, finds_the_groups, fitted


@pytest.fixture
def small_samples(monkeypatch):
    for name, value in {"DENSE_CELLS": 0, "SAMPLE_CELLS": 0, "SAMPLE_ROWS": 200}.items():
        monkeypatch.setattr(matrix_fit, name, value)
    monkeypatch.setattr(matrix_fit, "COSTLIEST", 20)


@pytest.mark.usefixtures("small_samples")
@pytest.mark.parametrize("metric", METRICS)
@pytest.mark.parametrize("blank", [0, 0.05])
def test_a_fit_that_explores_a_sample_ends_on_every_row(metric, blank):
    frame = answers(1500, 6, blank=blank).assign(x=np.arange(1500) % 5 + np.arange(1500) / 1500)
    clustering = fitted(frame, k=5, metric=metric, init="random")
    matrix, fit = clustering.matrix, clustering.fit
    assert finds_the_groups(clustering)
    assert clustering.model.assign(frame).cluster.equals(clustering.rows.cluster)
    if metric != "cosine":
        shares = [np.nanmean(matrix.X[fit.labels == j, :-1], axis=0) for j in range(5)]
        np.testing.assert_allclose(fit.centers[:, :-1], shares, atol=1e-12)

    plain = cluster_table(frame, replace(clustering.settings, search=False)).fit
    assert (plain.cost, plain.n_iter) == (fit.plain.cost, fit.plain.n_iter)
    assert fit.cost <= plain.cost
    np.testing.assert_array_equal(restore(clustering.model, frame).fit.plain.start, fit.plain.start)


@pytest.mark.usefixtures("small_samples")
def test_a_distant_few_outside_the_sample_get_their_cluster():
    random = np.random.default_rng(0)
    X = random.normal(size=(20_000, 3)) + 20 * (np.arange(20_000) % 2)[:, None]
    X[:2] += 2000
    X[5, 0] = np.nan
    clustering = fitted(pd.DataFrame(X).add_prefix("x"), k=3, scale="none")
    assert clustering.matrix.row_points[:2].min() > 200
    assert clustering.counts.tolist() == [9999, 9999, 2]


@pytest.mark.usefixtures("small_samples")
def test_the_categories_are_never_written_out_whole():
    frame = answers(30_000, 10, groups=12, blank=0.03)
    fitted(frame[:500])  # Whatever is imported on first use is not counted.
    tracemalloc.start()
    clustering = fitted(frame, k=3)
    assert len(clustering.peers(0)) == 10
    assert sum(clustering.model.training.counts) == clustering.counts.sum()
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 8 * np.prod(clustering.matrix.X.shape) / 2


def test_filled_rows_are_the_same_however_they_are_asked_for():
    clustering = fitted(answers(60, 4, blank=0.1).assign(x=[np.nan, *range(59)]))
    matrix = clustering.matrix
    before = matrix.X[:].copy()
    for filled in (roughly_filled(matrix), pickle.loads(pickle.dumps(clustering.filled))):
        some, whole = filled[[-1, 3]], np.asarray(filled)
        assert not np.isnan(whole).any()
        np.testing.assert_array_equal(some, whole[[-1, 3]])
        np.testing.assert_array_equal(np.where(np.isnan(before), np.nan, whole), before)
    np.testing.assert_array_equal(matrix.X, before)
