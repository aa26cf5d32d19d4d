"""The picture of clusters that are curves: a line for each, in a band that holds most members."""

import numpy as np
import pandas as pd
import plotly.graph_objects as go

from kmeans_core.plots.style import NEUTRAL, Spec, color, figure, literal
from kmeans_core.profiling.curves import Curves
from kmeans_core.profiling.segments import Segments
from kmeans_core.profiling.views import drawn_rows
from kmeans_core.tables.statistics import Floats, Integers

BAND, BAND_WORDS = [0.25, 0.75], "the middle half"
BAND_ROWS, FOUND_LINES, TICKS = 3_000, 10, 13


def curve_figure(
    segments: Segments, curves: Curves, found: Integers, show_legend: bool
) -> go.Figure:
    """Any `found` rows get a line of their own."""
    periods, columns = curves.periods, segments.columns
    labels = [
        literal(label if columns.question(name) == name else columns.question(name), 24)
        for name, label in zip(periods.columns, periods.labels, strict=True)
    ]
    x = list(range(len(labels)))

    def cells(rows: Integers) -> Floats:
        return np.column_stack([columns.read(name, rows).numbers for name in periods.columns])

    def line(name: str, y: Floats, **look: object) -> Spec:
        hover = (
            f"{name}<br>%{{text}}: %{{y:,.4~r}}{'%' if curves.unit == '%' else ''}<extra></extra>"
        )
        trace = {"type": "scatter", "mode": "lines", "name": name, "x": x, "y": y, "line": look}
        return trace | {"text": labels, "hovertemplate": hover}

    rows = drawn_rows(segments.matrix, segments.nearest.labels, BAND_ROWS)
    members = pd.DataFrame(cells(rows)).groupby(segments.placement.labels[rows])
    low, high = (members.quantile(end).reindex(range(segments.k)).to_numpy() for end in BAND)
    traces = [_band(low[label], high[label], color(label)) for label in range(segments.k)]
    traces += [
        line(literal(title, 48), curves.centers[label], color=color(label), width=3)
        for label, title in enumerate(segments.titles)
    ]
    found = found[:FOUND_LINES]
    traces += [
        line(f"Row {row + 1:,}", y, color="#E4002B", width=1.5, dash="dot")
        for row, y in zip(found.tolist(), cells(found), strict=True)
    ]
    key = _band(low[0, :0], high[0, :0], NEUTRAL) | {"x": [None], "y": [None], "showlegend": True}
    traces.append(key | {"name": f"Band: {BAND_WORDS} of the members"})

    is_logged = bool(columns.log_unit(periods.columns[-1])) and not (low <= 0).any()
    title = f"Level{f' ({literal(curves.unit)})' if curves.unit else ''}"
    if curves.is_shape:
        title = (
            f"{'Percent of' if curves.is_percent else 'Above'} the {segments.row_noun}'s own mean"
        )
    stride = -(-len(x) // TICKS)
    return figure(
        traces,
        490 if show_legend else 410,
        xaxis={"tickvals": x[::stride], "ticktext": labels[::stride], "automargin": True},
        yaxis={"title": {"text": literal(title)}, "type": "log" if is_logged else "linear"},
        showlegend=show_legend,
        legend={"orientation": "h", "y": 1.02, "yanchor": "bottom"},
        margin={"l": 64, "r": 30, "t": 44 if show_legend else 12, "b": 56},
        hovermode="closest",
    )


def _band(low: Floats, high: Floats, shade: str) -> Spec:
    x = np.flatnonzero(~np.isnan(low))
    return {
        "type": "scatter",
        "mode": "none",
        "x": np.r_[x, x[::-1]],
        "y": np.r_[high[x], low[x[::-1]]],
        "fill": "toself",
        "fillcolor": f"rgba({','.join(str(part) for part in bytes.fromhex(shade[1:]))},0.18)",
        "hoverinfo": "skip",
        "showlegend": False,
    }
