"""A typing tool's accuracy against its number of columns."""

import plotly.graph_objects as go

from kmeans_core.plots.style import COLORS, figure, literal
from kmeans_core.profiling.scorecard import Scorecard
from kmeans_core.tables.titles import short_titles


def accuracy_curve(tool: Scorecard) -> go.Figure:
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
