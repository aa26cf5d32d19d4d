"""One column's values, cluster by cluster."""

from collections.abc import Sequence

import numpy as np
import plotly.graph_objects as go

from kmeans_core.clustering import Clustering
from kmeans_core.plots.scatter import LEGEND_CLUSTERS
from kmeans_core.plots.style import Spec, color, figure, literal, named_ticks
from kmeans_core.profiling.profiles import Profile, level_profile
from kmeans_core.tables.statistics import quantiles
from kmeans_core.tables.values import SECONDS_A_DAY, Values
from kmeans_core.wording import shortened


def distribution(clustering: Clustering, name: str) -> go.Figure:
    """A column by cluster, from all rows: boxes for amounts, shares for categories."""
    form, values = clustering.columns.form(name), clustering.columns.values(name)
    labels, weights = clustering.groups.labels, clustering.groups.weights
    if form.kind == "scale":
        answers = values.numbers.clip(1, len(form.answers))
        values = Values(answers - 1, form.answers)
    elif form.kind == "yes/no":
        values = Values(values.numbers, ("no", "yes"))
    if values.levels is not None:
        return _level_bars(clustering, level_profile(name, values, clustering.groups))
    is_date = clustering.table.types[name].kind == "date"
    numbers = values.numbers * (SECONDS_A_DAY * 1000 if is_date else 1)
    marks = ("lowerfence", "q1", "median", "q3", "upperfence")
    traces = []
    for label in range(clustering.k):
        members = np.flatnonzero(labels == label)
        ends = quantiles(numbers[members], weights[members], [0.05, 0.25, 0.5, 0.75, 0.95])
        box = {"type": "box", "orientation": "h", "y": [label], "marker": {"color": color(label)}}
        traces.append(box | dict(zip(marks, ends[:, None].tolist(), strict=True)))
    logged = name in clustering.settings.log and np.nanmin(numbers) > 0
    kind = "date" if is_date else "log" if logged else "linear"
    return figure(
        [trace | {"hoverinfo": "skip"} for trace in traces],
        110 + 36 * clustering.k,
        showlegend=False,
        xaxis={
            "title": {"text": literal(clustering.columns.titles[name])},
            "type": kind,
            "automargin": True,
        },
        yaxis=_downward([shortened(title, 48) for title in clustering.titles]),
    )


def _level_bars(clustering: Clustering, profile: Profile) -> go.Figure:
    lines = profile.lines
    traces = [
        {
            "type": "bar",
            "name": literal(title, 48),
            "y": [float(np.nan_to_num(line.values[label])) for line in lines],
            "marker": {"color": color(label)},
            "hovertemplate": "%{y:.0%}",
        }
        for label, title in enumerate(clustering.titles)
    ]
    return figure(
        traces,
        380,
        showlegend=clustering.k <= LEGEND_CLUSTERS,
        legend={"orientation": "h", "y": 1.02, "yanchor": "bottom"},
        xaxis=named_ticks([line.level or "" for line in lines]),
        yaxis={"title": {"text": "Share of the cluster"}, "tickformat": ".0%", "automargin": True},
    )


def _downward(names: Sequence[str]) -> Spec:
    return named_ticks(names, width=72) | {"range": [len(names) - 0.5, -0.5], "zeroline": False}
