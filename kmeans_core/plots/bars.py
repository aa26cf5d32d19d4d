"""Bars and boxes: a column by cluster, shares then and now, and a typing tool's accuracy."""

import numpy as np
import plotly.graph_objects as go

from kmeans_core.clustering import Clustering
from kmeans_core.model.assignment import Assignment
from kmeans_core.plots.style import (
    COLORS,
    LEGEND_CLUSTERS,
    NEUTRAL,
    Spec,
    color,
    figure,
    literal,
    named_ticks,
)
from kmeans_core.profiling.profiles import Profile, level_profile
from kmeans_core.profiling.typing_tool import TypingTool
from kmeans_core.tables.statistics import Floats, quantiles
from kmeans_core.tables.titles import short_titles
from kmeans_core.tables.values import SECONDS_PER_DAY, Values
from kmeans_core.wording import counted, percent

NAMED_CLUSTERS, NUMBERED_CLUSTERS = 12, 24  # An axis has room for this many names, or numbers.
PALE: Spec = {"color": NEUTRAL, "opacity": 0.5}
OUTLINE: Spec = {"color": "rgba(0,0,0,0)", "line": {"color": NEUTRAL, "width": 1.5}}


def box_percentiles(clustering: Clustering, numbers: Floats) -> Floats:
    """Each cluster's 5th, 25th, 50th, 75th and 95th percentiles of a column, as (k, 5)."""
    groups, shares = clustering.groups, [0.05, 0.25, 0.5, 0.75, 0.95]
    members = (np.flatnonzero(groups.labels == label) for label in range(groups.k))
    return np.array([quantiles(numbers[rows], groups.weights[rows], shares) for rows in members])


def distribution(clustering: Clustering, name: str) -> go.Figure:
    """A column by cluster, from all rows: boxes for amounts, shares for categories."""
    form, values = clustering.columns.form(name), clustering.columns.values(name)
    if form.kind == "scale":
        answers = values.numbers.clip(1, len(form.answers))
        values = Values(answers - 1, form.answers)
    elif form.kind == "yes/no":
        values = Values(values.numbers, ("no", "yes"))
    if values.levels is not None:
        return _level_bars(clustering, level_profile(name, values, clustering.groups))
    is_date = clustering.table.types[name].kind == "date"
    numbers = values.numbers * (SECONDS_PER_DAY * 1000 if is_date else 1)
    marks = ("lowerfence", "q1", "median", "q3", "upperfence")
    traces = [
        {
            "type": "box",
            "orientation": "h",
            "y": [label],
            "marker": {"color": color(label)},
            "hoverinfo": "skip",
            **{mark: [value] for mark, value in zip(marks, box, strict=True)},
        }
        for label, box in enumerate(box_percentiles(clustering, numbers).tolist())
    ]
    logged = name in clustering.settings.log and np.nanmin(numbers) > 0
    kind = "date" if is_date else "log" if logged else "linear"
    downward = {"range": [clustering.k - 0.5, -0.5], "zeroline": False}
    return figure(
        traces,
        110 + 36 * clustering.k,
        showlegend=False,
        xaxis={
            "title": {"text": literal(clustering.columns.titles[name])},
            "type": kind,
            "automargin": True,
        },
        yaxis=named_ticks(clustering.titles, width=48) | downward,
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


def shares_then_and_now(assignment: Assignment) -> go.Figure:
    """Each cluster's two shares: horizontal and named for a few, else upright and numbered."""
    shares, k = assignment.shares, len(assignment.counts)
    few = k <= NAMED_CLUSTERS
    titles = [f"{number} · {name}" for number, name in enumerate(assignment.model.names, 1)]
    cluster_key, share_key = ("y", "x") if few else ("x", "y")

    def bars(when: str, name: str, marker: Spec) -> Spec:
        figures = list(zip(titles, shares[f"share_{when}"], shares[f"rows_{when}"], strict=True))
        return {
            "type": "bar",
            "name": name,
            "orientation": "h" if few else "v",
            cluster_key: list(range(1, k + 1)),
            share_key: shares[f"share_{when}"].tolist(),
            "marker": marker,
            "text": [f"{percent(share)} {when}" if few else "" for _, share, _ in figures],
            "textposition": "outside",
            "cliponaxis": False,
            "hovertext": [
                f"{literal(title)}<br>{name}: {percent(share)}, {counted(rows, 'row')}"
                for title, share, rows in figures
            ],
            "hoverinfo": "text",
        }

    then = bars("then", "Training rows", PALE if few else OUTLINE)
    now = bars("now", "New rows", {"color": [color(label) for label in range(k)]})
    top = max(assignment.shares_then.max(), assignment.shares_now.max())
    share_axis = {
        "title": {"text": "Share of the rows" + ("" if few else ": outlined then, coloured now")},
        "tickformat": ".1~%",
        "range": [0, top * (1.2 if few else 1.05)],
        "automargin": True,
    }
    cluster_axis: Spec = {"title": {"text": "Cluster"}, "range": [0.4, k + 0.6], "automargin": True}
    if k <= NUMBERED_CLUSTERS:
        cluster_axis["dtick"] = 1
    if few:
        cluster_axis = named_ticks(titles, first=1, width=40) | {"range": [k + 0.5, 0.5]}
    cluster_axis["showgrid"] = False
    return figure(
        [then, now] if few else [now, then],
        100 + 56 * k if few else 380,
        barmode="group" if few else "overlay",
        bargap=0.25,
        showlegend=False,
        xaxis=share_axis if few else cluster_axis,
        yaxis=cluster_axis if few else share_axis,
    )


def accuracy_curve(tool: TypingTool) -> go.Figure:
    """A bar for each column that is added. Those in use are dark."""
    curve, titles = tool.curve, short_titles(tool.titles.values(), 36)
    shown = [titles[title] for title in tool.titles.values()]
    bars = {
        "type": "bar",
        "orientation": "h",
        "x": curve["accuracy"].tolist(),
        "y": curve.index.tolist(),
        "texttemplate": "%{x:.0%}",
        "textposition": "outside",
        "cliponaxis": False,
        "hovertemplate": "With the first %{y}: %{x:.1%}<extra></extra>",
        "marker": {
            "color": COLORS[0],
            "opacity": [1 if n <= len(tool.features) else 0.3 for n in curve.index],
        },
    }
    return figure(
        [bars],
        70 + 24 * len(curve),
        xaxis={"title": {"text": "Accuracy with this column and those above"}, "range": [0, 1.1]}
        | {"showticklabels": False, "showgrid": False, "automargin": True, "fixedrange": True},
        yaxis={
            "tickvals": curve.index.tolist(),
            "ticktext": [f"{n}. {literal(title)}" for n, title in enumerate(shown, 1)],
            "range": [len(curve) + 0.5, 0.5],
            "automargin": True,
            "fixedrange": True,
        },
        margin={"l": 10, "r": 10, "t": 5, "b": 10},
    )
