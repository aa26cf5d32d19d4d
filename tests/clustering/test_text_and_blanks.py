"""Tables that the engine cannot take whole and dense."""

import pickle
import tracemalloc
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import adjusted_rand_score

from kmeans_core import InputError, Settings, cluster_table, kmeans, load_model
from kmeans_core.clustering import restore
from kmeans_core.engine import METRICS
from kmeans_core.model import matrix_fit
from kmeans_core.model.imputation import roughly_filled


def answers(rows, columns, groups=5, blank=0.0):
    """Each group has four levels of its own in every column."""
    random = np.random.default_rng(0)
    codes = 4 * (np.arange(rows) % groups)[:, None] + random.integers(4, size=(rows, columns))
    frame = pd.DataFrame(codes).add_prefix("q").map("v{}".format)
    return frame.mask(random.random(frame.shape) < blank)


def fitted(frame, **options):
    return cluster_table(frame, Settings(tuple(frame), **options))


def finds_the_groups(clustering, groups=5):
    labels = clustering.rows.cluster
    return len({*zip(labels, np.arange(len(labels)) % groups, strict=True)}) == groups


@pytest.fixture
def small_samples(monkeypatch):
    for name, value in {"DENSE_CELLS": 0, "SAMPLE_CELLS": 0, "SAMPLE_ROWS": 200}.items():
        monkeypatch.setattr(matrix_fit, name, value)
    monkeypatch.setattr(matrix_fit, "COSTLIEST", 20)


@pytest.mark.parametrize("center", [None, "median"])
@pytest.mark.parametrize("metric", METRICS)
@pytest.mark.parametrize("blank", [0, 0.05])
def test_groups_that_share_no_value_are_found(metric, center, blank):
    clustering = fitted(answers(1000, 10, blank=blank), k=5, metric=metric, center=center)
    assert finds_the_groups(clustering)


def test_text_may_make_more_columns_than_a_file_can_have():
    clustering = fitted(answers(200, 101), k=5)
    assert clustering.fit.centers.shape == (5, 2020)
    assert finds_the_groups(clustering)
    with pytest.raises(InputError, match=r"2,020 columns.* k can be at most 495"):
        fitted(answers(600, 101), k=500)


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


def test_a_plain_run_with_blanks_keeps_all_its_steps_within_the_limit():
    frame = pd.DataFrame(np.random.default_rng(0).normal(size=(400, 4))).add_prefix("x")
    frame = frame.mask(np.random.default_rng(1).random(frame.shape) < 0.15)
    fit = fitted(frame, k=4, search=False).fit
    assert sorted(fit.history[0].centers.tolist()) == sorted(fit.plain.start.tolist())
    assert (np.diff([step.cost for step in fit.history]) <= 0).all()
    cut = fitted(frame, k=4, search=False, max_iter=2).fit
    assert (fit.stop, cut.stop, cut.n_iter) == ("settled", "max_iter", 2)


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


@pytest.mark.parametrize("metric", ["euclidean", "manhattan"])
@pytest.mark.parametrize("blank", [False, True])
def test_one_absurd_cell_takes_a_cluster_and_spares_the_rest(metric, blank, tmp_path):
    random = np.random.default_rng(0)
    frame = pd.DataFrame(random.normal(size=(61, 2)) + 30 * (np.arange(61) % 2)[:, None])
    frame.iloc[60, 0], frame.iloc[0, 1] = 1e200, np.nan if blank else 0
    clustering = fitted(frame.add_prefix("x"), k=3, scale="robust", metric=metric)
    assert clustering.counts.tolist() == [30, 30, 1]
    assert 0 < clustering.fit.cost < 100
    clustering.model.save(tmp_path / "model.json")
    assigned = load_model(tmp_path / "model.json").assign(frame.add_prefix("x"))
    assert assigned.cluster.equals(clustering.rows.cluster)


def test_the_search_on_main_components_finds_what_the_full_search_does():
    random, groups = np.random.default_rng(0), np.arange(8).repeat(100)
    levels = groups[:, None] * 4 + random.integers(0, 4, (800, 6))
    frame = pd.DataFrame(np.char.add("v", levels.astype(str))).add_prefix("c")
    clustering = fitted(frame, k=8, init="random")
    fit, matrix = clustering.fit, clustering.matrix
    full = kmeans(matrix.X[:], 8, init="random", weights=matrix.weights)
    assert adjusted_rand_score(groups, clustering.rows.cluster) == 1
    assert fit.cost == pytest.approx(full.cost)
    assert fit.cost < fit.plain.cost == full.plain.cost
