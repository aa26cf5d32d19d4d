"""The silhouette plot: a wedge a cluster, its best-placed rows on top."""

from collections.abc import Sequence

import numpy as np
import plotly.graph_objects as go

from kmeans_core.figures.style import NEUTRAL, color, figure, literal
from kmeans_core.validation.scores import Silhouettes

STEPS = 1_500  # drawn over all the clusters
THINNEST = 0.3  # of an equal share of the height, so that a tiny cluster can be seen and named
SPACE = 0.12  # between wedges, in the same unit


def silhouette_plot(found: Silhouettes, titles: Sequence[str]) -> go.Figure:
    k, total = len(titles), found.weights.sum()
    traces, middles, names, top = [], [], [], 0.0
    for label in np.unique(found.labels).tolist():
        members = np.flatnonzero(found.labels == label)
        members = members[np.argsort(-found.values[members])]
        values, weights = found.values[members], found.weights[members]
        mean, height = np.average(values, weights=weights), max(THINNEST, k * weights.sum() / total)
        edges = np.append(0, np.cumsum(weights)) / weights.sum()
        if len(values) > (steps := max(8, STEPS // k)):
            even = np.linspace(0, 1, steps + 1)
            values, edges = values[np.searchsorted(edges, (even[1:] + even[:-1]) / 2) - 1], even
        traces.append(
            {
                "type": "scatter",
                "mode": "lines",
                "x": [0, *np.repeat(values, 2).round(4).tolist(), 0],
                "y": np.repeat(top + edges * height, 2).round(4).tolist(),
                "fill": "toself",
                "fillcolor": color(label),
                "line": {"color": color(label), "width": 1},
                "hoveron": "fills",
                "hoverinfo": "text",
                "text": f"{literal(titles[label])}<br>Mean silhouette {mean:.2f}",
            }
        )
        middles.append(top + height / 2)
        names.append(f"{literal(titles[label], 32)}  <b>{mean:.2f}</b>")
        top += height + SPACE
    at_mean = {"x0": found.mean, "x1": found.mean, "yref": "paper", "y0": 0, "y1": 1}
    label_at = {"x": found.mean, "yref": "paper", "y": 1, "yanchor": "bottom", "showarrow": False}
    return figure(
        traces,
        int(np.clip(100 + 36 * top, 340, 1400)),
        showlegend=False,
        xaxis={
            "title": {"text": "Silhouette"},
            "range": [min(0.0, float(found.values.min())) - 0.03, 1],
            "automargin": True,
        },
        yaxis={
            "tickvals": middles,
            "ticktext": names,
            "range": [top, -SPACE],
            "showgrid": False,
            "zeroline": False,
            "automargin": True,
        },
        shapes=[at_mean | {"type": "line", "line": {"color": NEUTRAL, "dash": "dash"}}],
        annotations=[label_at | {"text": f"Mean {found.mean:.2f}"}],
    )
