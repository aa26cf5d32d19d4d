import json

import numpy as np
import pandas as pd
import plotly.graph_objects as go
import pytest
from sklearn.decomposition import PCA

from kmeans_core import Settings, cluster_table
from kmeans_core.engine import METRICS
from kmeans_core.plots.bars import distribution
from kmeans_core.plots.scatter import DRAWN_POINTS, scatter
from kmeans_core.plots.style import figure
from kmeans_core.profiling.views import component_view, feature_view
from kmeans_core.samples import DOGS

HOSTILE = '<a href="x">%{x}$</a>'


def awkward(metric="euclidean"):
    random = np.random.default_rng(0)
    frame = pd.DataFrame(
        {
            HOSTILE: random.lognormal(size=30),
            "kind": random.choice([HOSTILE, "b", "c"], 30),
            "day": pd.date_range("2020-01-01", periods=30),
            "name": [f"{HOSTILE}{i}" for i in range(30)],
        }
    )
    frame.iloc[0, 0] = np.nan
    return cluster_table(frame, Settings(list(frame)[:3], ["name"], metric=metric, log=[HOSTILE]))


def test_two_features_are_drawn_in_their_own_units_with_labels():
    traces = cluster_table(DOGS.table(), DOGS.settings).plot().data
    giants = traces[2]
    assert (list(giants.text), giants.mode) == (["Bullmastiff", "Great Dane"], "markers+text")
    assert (list(giants.x), list(giants.y), list(giants.customdata)) == (
        [27, 32],
        [120, 160],
        [4, 8],
    )
    assert (traces[-1].x[2], traces[-1].y[2]) == (29.5, 140)


def test_components_match_scikit_learn():
    X = np.random.default_rng(0).normal(size=(200, 4)) @ np.triu(np.ones((4, 4)))
    clustering = cluster_table(pd.DataFrame(X), Settings(range(4), scale="none"))
    view, reference = component_view(clustering, 2), PCA(2).fit(X)
    assert view.explained == pytest.approx(reference.explained_variance_ratio_.sum())
    np.testing.assert_allclose(np.abs(view.points(X)), np.abs(reference.transform(X)), atol=1e-9)


def test_a_large_table_is_sampled_with_its_tiny_cluster_and_says_so():
    x = np.append(np.random.default_rng(0).normal(size=60_000), [9000, 9001, 9002])
    drawn = scatter(cluster_table(pd.DataFrame({"x": x}), Settings(["x"], k=2)))
    large, tiny = drawn.figure.data[:2]
    assert (len(large.x) <= DRAWN_POINTS, len(tiny.x)) == (True, 3)
    assert "of 60,003 rows are drawn" in drawn.caption


@pytest.mark.parametrize("metric", METRICS)
def test_every_figure_is_valid_and_keeps_text_literal(metric):
    clustering = awkward(metric)
    names = list(clustering.settings.features)
    views = [feature_view(clustering, names[:count]) for count in (1, 2, 3)]
    views += [component_view(clustering, count) for count in (2, 3)]
    figures = [scatter(clustering, view, ringed=np.array([3])).figure for view in views]
    figures += [distribution(clustering, name) for name in clustering.table.types]
    for drawn in figures:
        checked = go.Figure(drawn.to_dict())
        text = json.dumps(json.loads(checked.to_json()))
        assert "<a" not in text
        assert "%{x}$" not in text


def test_row_labels_can_be_kept_out():
    text = scatter(cluster_table(DOGS.table(), DOGS.settings), show_labels=False).figure.to_json()
    assert "Bullmastiff" not in text
    assert "customdata" not in text


def test_plotly_still_lets_a_figure_skip_its_checks():
    unknown = {"type": "scatter", "mode": "no such mode"}
    assert figure([unknown], 100).to_dict()["data"] == [unknown]
