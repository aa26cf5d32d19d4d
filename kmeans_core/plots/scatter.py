"""The picture of the clusters: their rows as points, on a map, or as curves in bands."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
import plotly.graph_objects as go

from kmeans_core.memory import Memo
from kmeans_core.plots.style import (
    NEUTRAL,
    Spec,
    axis_layout,
    color,
    figure,
    literal,
    see_through,
    symbol,
)
from kmeans_core.profiling.curves_and_places import Curves, curves_of
from kmeans_core.profiling.members import row_labels
from kmeans_core.profiling.segments import Segments
from kmeans_core.profiling.views import Axis, View, center_points, default_view, drawn_rows
from kmeans_core.selection.periods import MONTHS, WEEKDAYS
from kmeans_core.tables.statistics import Floats, Integers
from kmeans_core.tables.table import quoted
from kmeans_core.wording import capitalized, percent

DRAWN_POINTS = 3_000  # Up to here SVG draws sooner than WebGL starts, and it prints sharply.
WRITTEN_LABELS = 40
LEGEND_CLUSTERS = 12
# In pixels: the area inside the axes, across a page and beside a table of the clusters.
WIDE_PLOT, HALF_PLOT = (820, 330), (420, 340)
LETTER_WIDTH, LINE_HEIGHT, MARKER_RADIUS = 6.2, 14.0, 9.0
SIDES = {
    "top center": (0, 1),
    "middle right": (1, 0),
    "middle left": (-1, 0),
    "bottom center": (0, -1),
    "top right": (1, 1),
    "bottom right": (1, -1),
    "top left": (-1, 1),
    "bottom left": (-1, -1),
}


@dataclass(frozen=True, eq=False)
class Scatter:
    figure: go.Figure  # A point's `customdata` is its row number, counted from 1.
    headline: str
    caption: str  # what the marks are, and what is sampled, projected or filled


def scatter(
    segments: Segments,
    view: View | None = None,
    *,
    show_labels: bool = True,
    show_start: bool = True,
    show_legend: bool = True,
    found: Integers | None = None,
) -> Scatter:
    """The rows by cluster, with the centres, the starting picks and any `found` rows ringed.

    Without a `view` it is the table's usual picture. Without a legend it is made for half a page.
    """
    matrix = segments.matrix
    ringed = np.empty(0, np.intp) if found is None else found[matrix.row_points[found] >= 0]
    if view is None and (curves := curves_of(segments)):
        drawn = curve_figure(segments, curves, ringed, show_legend)
        headline = f"The curves differ in {'shape' if curves.is_shape else 'level'}"
        caption = f"A line is the centre of one cluster's {segments.row_name}."
        if not show_legend:
            drawn, caption = see_through(drawn), f"{caption} Its band holds {BAND_WORDS} of them."
        return Scatter(drawn, headline, caption)
    view = _worded(segments, view or default_view(matrix, segments.settings.metric))
    rows = drawn_rows(matrix, segments.nearest.labels, DRAWN_POINTS)
    rows = np.union1d(rows, ringed)
    points = matrix.row_points[rows]
    labels = segments.nearest.labels[points]
    X, centers = matrix.X[points], center_points(segments)
    if view.ground:
        positions = view.ground.of_rows(rows)
        has_place = ~np.isnan(positions[:, 0])
        rows, positions = rows[has_place], positions[has_place]
    else:
        positions = view.points(np.where(np.isnan(X), centers[labels], X))
        positions = _spread_out(view, positions, labels)
    if view.explained is not None:  # Nobody reads a component's digits, so send four of them.
        positions = positions.round(4 - math.ceil(math.log10(abs(positions).max() or 1)))
    kind = "scatter3d" if len(view.axes) == 3 else "scatter"

    plot = WIDE_PLOT if show_legend else HALF_PLOT
    traces = _row_traces(segments, view, rows, positions, plot, show_labels)
    show_start = show_start and view.has_centers and segments.k <= 2 * LEGEND_CLUSTERS
    if show_start:
        starts = view.centers(segments.fit.plain.start)
        traces.append(_start_trace(_lift(starts, np.full(len(starts), 0.2)), kind))
    if len(ringed):
        ring = {"symbol": "circle-open", "size": 22, "color": "#E4002B", "line": {"width": 3}}
        at = _at(positions[np.isin(rows, ringed)])
        traces.append({"type": kind, "mode": "markers", "name": "Found", "marker": ring, **at})
    if view.has_centers:
        traces.append(_center_trace(segments, view, kind))
    layout, caption = _layout(segments, view), _caption(segments, view, rows, positions)
    headline = f"{capitalized(segments.row_name)} that are alike lie close together"
    if view.ground and view.has_centers:
        headline = f"The {segments.row_name} fall into these territories"
    if show_legend:  # A long one takes its room from the plot.
        height = 560 if LEGEND_CLUSTERS // 2 < segments.k <= LEGEND_CLUSTERS else 490
        key = f"A point is one {segments.row_noun}, and a diamond a centre."
        return Scatter(figure(traces, height, **layout), headline, f"{key} {caption}".strip())
    layout |= {"showlegend": False, "margin": {"l": 60, "r": 30, "t": 12, "b": 52}}
    if view.has_centers:
        squares = ", and squares where they started" if show_start else ""
        caption = f"Diamonds are the centres{squares}. {caption}"
    return Scatter(see_through(figure(traces, 410, **layout)), headline, caption)


def _worded(segments: Segments, view: View) -> View:
    """With the analyst's words for the features and their values."""
    columns = segments.columns

    def worded(axis: Axis) -> Axis:
        if (name := axis.feature) is None:
            return axis
        ticks = tuple(columns.level_words(name, tick) for tick in axis.ticks)
        return replace(axis, title=columns.question(name), ticks=ticks)

    return replace(view, axes=tuple(map(worded, view.axes)))


def _row_traces(
    segments: Segments,
    view: View,
    rows: Integers,
    positions: Floats,
    plot: tuple[float, float],
    show_labels: bool,
) -> list[Spec]:
    labels = segments.nearest.labels[segments.matrix.row_points[rows]]
    kind = "scatter3d" if len(view.axes) == 3 else "scatter"
    label_columns = tuple(segments.columns.shown(segments.settings.labels))
    labelled = show_labels and bool(label_columns)
    written = labelled and len(rows) <= WRITTEN_LABELS
    names = label_columns[: 1 if written else 3]
    texts, hovers = _texts(segments, names, rows) if labelled else ([], np.empty(0))
    sides = None
    if written and kind == "scatter":
        sides = np.array(label_sides(positions, texts, _center_positions(segments, view), plot))
    lines = ["<b>%{text}</b>" if labelled else "Row %{customdata:,}"] if show_labels else []
    for axis, letter in zip(view.axes, "xyz", strict=False):
        if axis.feature and not axis.ticks:
            form = "" if axis.kind == "date" else ":,.6~r"
            lines.append(f"{literal(axis.title, 40)}: %{{{letter}{form}}}")
    size: float = 11 if len(rows) <= 100 else 7 if len(rows) <= 1_000 else 5
    size *= 0.55 if kind == "scatter3d" else 1
    traces = []
    for label, title in enumerate(segments.titles):
        members = labels == label
        trace: Spec = {
            "type": kind,
            "mode": "markers+text" if written else "markers",
            "name": literal(title, 48),
            "showlegend": segments.k <= LEGEND_CLUSTERS,
            "marker": {
                "color": color(label),
                "symbol": symbol(label),
                "size": size,
                "opacity": 0.8,
            },
            "hovertemplate": "<br>".join([*lines, literal(title)]) + "<extra></extra>",
            **_at(positions[members]),
        }
        if show_labels:
            trace["customdata"] = (rows[members] + 1).tolist()
        if labelled:
            trace["text"] = hovers[members].tolist()
        if sides is not None:
            trace |= {"textposition": sides[members].tolist(), "cliponaxis": False}
        traces.append(trace)
    return traces


def label_sides(
    points: Floats, texts: Sequence[str], markers: Floats, plot: tuple[float, float] = WIDE_PLOT
) -> list[str]:
    """A Plotly `textposition` for each of the (n, 2) points, clear of other `markers` too."""
    everything = np.vstack([points, markers])
    spans = np.ptp(everything, axis=0)
    middles = (everything - everything.min(axis=0)) / np.where(spans > 0, spans, 1) * plot
    halves = np.full_like(middles, MARKER_RADIUS)
    directions, sides = np.array(list(SIDES.values())), []
    for point, text in zip(middles.copy(), texts, strict=False):
        half = np.array([len(text) * LETTER_WIDTH, LINE_HEIGHT]) / 2
        places = point + directions * (half + MARKER_RADIUS)
        overlaps = (halves + half - np.abs(places[:, None] - middles)).clip(0, 2 * half)
        outside = (np.abs(places[:, 0] - plot[0] / 2) + half[0] - plot[0] * 0.56).clip(min=0)
        best = int(np.argmin((overlaps.prod(axis=2).sum(axis=1) + outside * LINE_HEIGHT).round()))
        middles, halves = np.vstack([middles, places[best]]), np.vstack([halves, half])
        sides.append(list(SIDES)[best])
    return sides


def _texts(
    segments: Segments, names: tuple[str, ...], rows: Integers
) -> tuple[list[str], np.ndarray]:
    """The rows' labels, and the same made literal. Most fits of a matrix draw the same rows."""

    def made() -> tuple[list[str], np.ndarray]:
        texts = row_labels(segments.table, names, rows)
        return texts, np.array([literal(text) for text in texts], object)

    kept = segments.matrix.memo.get("drawn labels", lambda: Memo(2))
    return kept.get((names, rows.tobytes()), made)


def _center_positions(segments: Segments, view: View) -> Floats:
    if not view.has_centers:
        return np.empty((0, 2))
    positions = view.points(center_points(segments))
    return _lift(positions, np.arange(1.0, segments.k + 1))


def _center_trace(segments: Segments, view: View, kind: str) -> Spec:
    labels = range(segments.k)
    return {
        "type": kind,
        "mode": "markers+text",
        "name": "Centres",
        "text": [str(label + 1) for label in labels],
        "textposition": "middle center",
        "textfont": {"color": "white", "size": 11, "weight": 700},
        "hovertext": [f"Centre of {literal(title)}" for title in segments.titles],
        "hoverinfo": "text",
        "marker": {
            "symbol": "diamond",
            "size": 10 if kind == "scatter3d" else 20,
            "color": "#262730",  # In its cluster's colour it would be lost among the rows.
            "line": {"color": [color(label) for label in labels], "width": 2},
        },
        **_at(_center_positions(segments, view)),
    }


def _start_trace(positions: Floats, kind: str) -> Spec:
    solid = kind == "scatter3d"
    return {
        "type": kind,
        "mode": "markers",
        "name": "Starting centres",
        "hovertext": [f"Starting pick {pick + 1}" for pick in range(len(positions))],
        "hoverinfo": "text",
        "marker": {
            "symbol": "square-open",
            "size": 9 if solid else 17,
            "color": NEUTRAL,
            "line": {"width": 2},
        },
        **_at(positions),
    }


def _spread_out(view: View, positions: Floats, labels: Integers) -> Floats:
    """Jitter along text axes, and give a lone axis a strip for each cluster."""
    jitter = np.random.default_rng(0).uniform(-0.25, 0.25, (len(positions), len(view.axes) + 1))
    positions = positions + jitter[:, :-1] * [bool(axis.ticks) for axis in view.axes]
    return _lift(positions, labels + 1 + jitter[:, -1])


def _lift(positions: Floats, heights: Floats) -> Floats:
    return np.column_stack([positions, heights]) if positions.shape[1] == 1 else positions


def _at(positions: Floats) -> Spec:
    """As lists: Plotly takes each copy of a typed array for new data, and draws it again."""
    return dict(zip("xyz", positions.T.tolist(), strict=False))


def _layout(segments: Segments, view: View) -> Spec:
    axes = dict(zip(("xaxis", "yaxis", "zaxis"), map(axis_layout, view.axes), strict=False))
    layout: Spec = {
        "legend": {"orientation": "h", "y": 1.02, "yanchor": "bottom", "itemsizing": "constant"},
        "modebar": {"orientation": "v"},  # Along the top it would cover the legend.
        "dragmode": "select",
        # Each of these spares a second drawing: Streamlit would set the modes, Plotly would widen
        # the margins, and without a revision it would take a copy of the data for new data.
        "clickmode": "event",
        "hovermode": "closest",
        "margin": {"l": 72, "r": 30, "t": 44, "b": 64},
        "datarevision": 0,
    }
    if len(view.axes) == 3:
        for rank, (axis, spec) in enumerate(zip(view.axes, axes.values(), strict=True), 1):
            del spec["automargin"]
            spec["title"]["text"] = literal(axis.title if axis.feature else f"Component {rank}", 24)
        layout["margin"] = {"l": 10, "r": 36, "t": 30, "b": 10}
        return layout | {"scene": axes, "dragmode": "turntable"}
    if view.ground:
        axes["yaxis"] |= {"scaleanchor": "x", "scaleratio": 1}
    strips = {"title": {"text": "Cluster"}, "tickvals": list(range(1, segments.k + 1))}
    return layout | {"yaxis": strips | {"zeroline": False, "automargin": True}} | axes


def _caption(segments: Segments, view: View, rows: Integers, positions: Floats) -> str:
    matrix, sentences = segments.matrix, [view.ground.caption] if view.ground else []
    if view.explained is not None:
        sentences.append(
            f"The axes blend all features, and show {percent(view.explained)} of their variation."
        )
    if len(rows) < (kept := int(segments.counts.sum())):
        sample = "each distinct row once" if len(rows) >= len(matrix.X) else "a sample"
        if view.ground and len(matrix.row_points) <= DRAWN_POINTS:
            sample = "those with a place"
        sentences.append(f"{len(rows):,} of {segments.counted(kept)} are drawn ({sample}).")
    if len(matrix.gappy) and not view.ground:
        sentences.append("A blank is drawn at its cluster's centre.")
    for axis, drawn in zip(view.axes, positions.T, strict=False):
        if axis.feature and not axis.ticks and axis.kind != "date":
            cells = segments.columns.read(axis.feature, rows).numbers
            if moved := int(np.count_nonzero(abs(cells - drawn) > 1e-6 * abs(drawn).max())):
                sentences.append(
                    f"In {segments.counted(moved)}, {quoted([axis.title])} is drawn as the fit "
                    "sees it, not as it is written."
                )
    return " ".join(sentences)


BAND, BAND_WORDS = [0.25, 0.75], "the middle half"
BAND_ROWS, FOUND_LINES = 3_000, 10
AXIS_LETTERS = 48  # fit under a chart of half a page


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
    ticks = [label[:3] for label in labels] if set(labels) <= {*MONTHS, *WEEKDAYS} else labels
    stride = math.ceil(
        sum(len(tick) + 1 for tick in ticks) / (AXIS_LETTERS * (2 if show_legend else 1))
    )
    scale = {"type": "log", "minorloglabels": "complete"} if is_logged else {}
    return figure(
        traces,
        490 if show_legend else 410,
        xaxis={"tickvals": x[::stride], "ticktext": ticks[::stride], "zeroline": False},
        yaxis={"title": {"text": literal(title)}, "automargin": True} | scale,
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
