"""Tables that the engine cannot take whole and dense."""

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import adjusted_rand_score

from kmeans_core import InputError, Settings, cluster_table, kmeans, load_model
from kmeans_core.engine import METRICS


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


def test_a_plain_run_with_blanks_keeps_all_its_steps_within_the_limit():
    frame = pd.DataFrame(np.random.default_rng(0).normal(size=(400, 4))).add_prefix("x")
    frame = frame.mask(np.random.default_rng(1).random(frame.shape) < 0.15)
    fit = fitted(frame, k=4, search=False).fit
    assert sorted(fit.history[0].centers.tolist()) == sorted(fit.plain.start.tolist())
    assert (np.diff([step.cost for step in fit.history]) <= 0).all()
    cut = fitted(frame, k=4, search=False, max_iter=2).fit
    assert (fit.stop, cut.stop, cut.n_iter) == ("settled", "max_iter", 2)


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
