"""The scores of a sweep, and what splits from what as k grows."""

from collections.abc import Sequence
from itertools import pairwise

import numpy as np
import plotly.graph_objects as go

from kmeans_core.plots.flow import Block, FlowColumn, flow_diagram
from kmeans_core.plots.style import COLORS, NEUTRAL, color, figure, literal
from kmeans_core.profiling.table_sweep import TableSweep
from kmeans_core.selection.best_k import PARTS, Suggestion
from kmeans_core.selection.scores import Silhouettes
from kmeans_core.selection.sweep import Sweep
from kmeans_core.wording import number, percent

STEPS = 1_500  # the steps in the outlines of all the silhouette wedges together
THINNEST = 0.3  # a wedge's least height, relative to the mean, so a tiny cluster stays visible
SPACE = 0.12  # the gap between wedges, in the same unit
TICKS = 13  # the most values of k that each get a tick; twice as many in `suggestion_plot`
FLOW_STAGES, FLOW_CLUSTERS = 4, 30  # the most columns and the largest k in the flow; more tangle it
_LEVEL_SYMBOLS = {"clear": "circle", "weak": "diamond", "none": "circle-open"}


def silhouette_plot(silhouettes: Silhouettes, titles: Sequence[str]) -> go.Figure:
    """A wedge for each cluster: its points' silhouettes, from the highest to the lowest."""
    k, total = len(titles), silhouettes.weights.sum()
    traces, middles, names, top = [], [], [], 0.0
    for label in np.unique(silhouettes.labels).tolist():
        members = np.flatnonzero(silhouettes.labels == label)
        members = members[np.argsort(-silhouettes.values[members])]
        values, weights = silhouettes.values[members], silhouettes.weights[members]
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
    at_mean = {"x0": silhouettes.mean, "x1": silhouettes.mean, "yref": "paper", "y0": 0, "y1": 1}
    above_mean = {"x": silhouettes.mean, "yref": "paper", "y": 1, "yanchor": "bottom"}
    return figure(
        traces,
        int(np.clip(100 + 36 * top, 340, 1400)),
        showlegend=False,
        xaxis={
            "title": {"text": "Silhouette"},
            "range": [min(0.0, float(silhouettes.values.min())) - 0.03, 1],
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
        annotations=[above_mean | {"text": f"Mean {silhouettes.mean:.2f}", "showarrow": False}],
    )


def splitting_plot(swept: TableSweep) -> go.Figure | None:
    """How clusters split over a few k near the suggestion. None if too few k are small enough."""
    suggested = swept.sweep.suggested
    drawable = [k for k in swept.splits if 1 < k <= FLOW_CLUSTERS]
    nearest = sorted(drawable, key=lambda k: (k not in swept.best_few, abs(k - suggested), k))
    ks = sorted(nearest[:FLOW_STAGES])
    if len(ks) < 2 or suggested > FLOW_CLUSTERS:
        return None

    def column(k: int) -> FlowColumn:
        blocks = [
            Block(f"{label + 1} · {name}", name, color(label))
            for label, name in enumerate(swept.splits[k].names)
        ]
        return FlowColumn(f"k = {k} ★" if k == suggested else f"k = {k}", blocks)

    flows = [swept.flow(*pair) for pair in pairwise(ks)]
    return flow_diagram(list(map(column, ks)), flows, 280 + 20 * ks[-1], untangled=True)


def suggestion_plot(suggestion: Suggestion) -> go.Figure:
    """The score of each k as a share of the best, over a strip for each of its parts."""
    table = suggestion.table
    ks = table.index.tolist()
    strips = {"score": table["score"] / (table["score"].max() or 1.0)}
    strips |= {part: table[part] / table[part].max() for part in PARTS}
    fills = [COLORS[1] if k == suggestion.k else COLORS[4] for k in ks]
    opacities = np.where(table["passed_over"], 0.25, 1.0).tolist()
    tops = [1, *np.linspace(0.6, 0, len(PARTS) + 1).tolist()]
    traces, axes, titles = [], {}, []
    for row, (name, heights) in enumerate(strips.items()):
        title = "<b>Score</b>" if name == "score" else name.capitalize()
        axis, domain = str(row + 1) if row else "", [tops[row + 1], tops[row] - 0.04]
        traces.append(
            {
                "type": "bar",
                "x": ks,
                "y": heights.round(3).tolist(),
                "yaxis": f"y{axis}",
                "marker": {"color": fills, "opacity": opacities},
                "hovertemplate": f"{title} at k = %{{x}}: %{{y:.0%}} of the best<extra></extra>",
            }
        )
        axes[f"yaxis{axis}"] = {"domain": domain, "visible": False, "fixedrange": True}
        place = {"x": 0, "y": sum(domain) / 2, "xref": "paper", "yref": "paper", "showarrow": False}
        titles.append(place | {"text": title, "xanchor": "right", "yanchor": "middle"})
    along = {"title": {"text": "k", "standoff": 6}, "anchor": f"y{len(strips)}", "fixedrange": True}
    return figure(
        traces,
        300,
        margin={"l": 100, "r": 10, "t": 5, "b": 45},
        showlegend=False,
        annotations=titles,
        xaxis=along | ({"tickvals": ks} if len(ks) <= 2 * TICKS else {}),
        **axes,
    )


def score_plot(sweep: Sweep, column: str) -> go.Figure:
    """One score against k. A marker's shape is the verdict, and a band marks the suggestion."""
    table = sweep.table
    ks, values = table["k"].tolist(), table[column].tolist()
    is_share = column == "variance_explained"
    trace = {
        "type": "scatter",
        "mode": "lines+markers",
        "x": ks,
        "y": [None if np.isnan(value) else value for value in values],
        "hovertext": [
            f"k = {k}: {percent(value) if is_share else number(value)}<br>Groups: {level}"
            for k, value, level in zip(ks, values, table["verdict"], strict=True)
        ],
        "hoverinfo": "text",
        "cliponaxis": False,
        "line": {"color": NEUTRAL, "width": 1.5},
        "marker": {
            "size": 9 if len(ks) <= 2 * TICKS else 6,
            "symbol": [_LEVEL_SYMBOLS[level] for level in table["verdict"]],
            "color": [COLORS[1] if k == sweep.suggested else COLORS[4] for k in ks],
        },
    }
    band = {
        "type": "rect",
        "x0": sweep.suggested - 0.4,
        "x1": sweep.suggested + 0.4,
        "yref": "paper",
        "y0": 0,
        "y1": 1,
        "fillcolor": COLORS[1],
        "opacity": 0.15,
        "layer": "below",
        "line": {"width": 0},
    }
    plain = {"automargin": True, "fixedrange": True, "zeroline": False}
    along = {"title": {"text": "k", "standoff": 10}, "range": [ks[0] - 0.6, ks[-1] + 0.6]}
    rangemode = "normal" if column == "silhouette" else "tozero"
    return figure(
        [trace],
        200,
        margin={"l": 10, "r": 10, "t": 10, "b": 10},
        hovermode="x",
        showlegend=False,
        shapes=[band],
        xaxis=plain | along | ({"tickvals": ks, "tickangle": 0} if len(ks) <= TICKS else {}),
        yaxis=plain | {"rangemode": rangemode, "tickformat": ".0%" if is_share else ""},
    )
