"""Figures are built without Plotly's checks, so each is checked here."""

import json

import numpy as np
import pandas as pd
import plotly.graph_objects as go
import pytest

from kmeans_core import Settings, cluster_table
from kmeans_core.engine import METRICS
from kmeans_core.plots.bars import distribution
from kmeans_core.plots.scatter import scatter
from kmeans_core.plots.style import figure
from kmeans_core.profiling.views import component_view, feature_view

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


def test_plotly_still_lets_a_figure_skip_its_checks():
    unknown = {"type": "scatter", "mode": "no such mode"}
    assert figure([unknown], 100).to_dict()["data"] == [unknown]
