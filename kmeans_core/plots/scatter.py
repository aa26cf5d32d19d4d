"""The picture of the clusters: their rows as points, on a map, or as curves in bands."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd
import plotly.graph_objects as go

from kmeans_core.memory import Memo
from kmeans_core.plots.style import (
    INK,
    LEGEND_CLUSTERS,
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
from kmeans_core.profiling.views import View, center_points, default_view, drawn_rows
from kmeans_core.selection.periods import MONTHS, WEEKDAYS
from kmeans_core.tables.statistics import Floats, Integers
from kmeans_core.tables.table import quoted
from kmeans_core.wording import capitalized

DRAWN_POINTS = 3_000  # Up to this many points, SVG is quicker than WebGL, and it prints sharply.
WRITTEN_LABELS = 40  # With more points, a label shows only on hovering.
RINGED_LINES = 10  # the most rows that are drawn as curves of their own
AXIS_LETTERS = 48  # the characters of tick labels that fit under a half-page chart
RED = "#E4002B"
# In pixels: the area inside the axes, across a page and beside a table of the clusters.
WIDE_PLOT, HALF_PLOT = (820, 330), (420, 340)
LETTER_WIDTH, LINE_HEIGHT, MARKER_RADIUS = 6.2, 14.0, 9.0
# Where a label can stand, the best first, and its direction from the point.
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
    ringed: Integers | None = None,
) -> Scatter:
    """The rows by cluster, with the centres, the starting picks, and rings around some rows.

    Without a `view` it is the table's usual picture. Without a legend it is made for half a page.
    """
    matrix = segments.matrix
    ringed = np.empty(0, np.intp) if ringed is None else ringed[matrix.row_points[ringed] >= 0]
    if view is None and (curves := curves_of(segments)):
        return _curves(segments, curves, ringed[:RINGED_LINES], show_legend)
    view = view or default_view(segments)
    rows = np.union1d(drawn_rows(matrix, segments.nearest.labels, DRAWN_POINTS), ringed)
    rows, positions = _positions(segments, view, rows)
    has_centers = not view.map_rows or bool(segments.settings.place)
    centers = np.empty((0, 2))
    if has_centers:
        strips = np.arange(1.0, segments.k + 1)
        centers = with_heights(view.points(center_points(segments)), strips)
    plot = WIDE_PLOT if show_legend else HALF_PLOT
    traces = _row_traces(segments, view, rows, positions, centers, plot, show_labels)
    show_start = show_start and has_centers and segments.k <= 2 * LEGEND_CLUSTERS
    if show_start:
        starts = view.centers(segments.fit.plain.start)
        traces.append(_start_trace(with_heights(starts, np.full(len(starts), 0.2))))
    if len(ringed):
        ring = {"symbol": "circle-open", "size": 22, "color": RED, "line": {"width": 3}}
        traces.append(_markers("Found", positions[np.isin(rows, ringed)], ring))
    if has_centers:
        traces.append(_center_trace(segments, centers))

    layout, caption = _layout(segments, view), _caption(segments, view, rows, positions)
    headline = f"{capitalized(segments.row_name)} that are alike lie close together"
    if segments.settings.place:
        headline = f"The {segments.row_name} fall into these territories"
    if show_legend:  # A long legend takes its room from the plot.
        height = 560 if LEGEND_CLUSTERS // 2 < segments.k <= LEGEND_CLUSTERS else 490
        key = f"A point is one {segments.row_noun}, and a diamond a centre."
        return Scatter(figure(traces, height, **layout), headline, f"{key} {caption}".strip())
    layout |= {"showlegend": False, "margin": {"l": 60, "r": 30, "t": 12, "b": 52}}
    if has_centers:
        squares = ", and squares where they started" if show_start else ""
        caption = f"Diamonds are the centres{squares}. {caption}"
    return Scatter(see_through(figure(traces, 410, **layout)), headline, caption)


def _positions(segments: Segments, view: View, rows: Integers) -> tuple[Integers, Floats]:
    """The rows that can be drawn, and where. A lone axis gets a strip for each cluster."""
    if view.map_rows:
        positions = view.map_rows(rows)
        has_place = ~np.isnan(positions[:, 0])
        return rows[has_place], positions[has_place]
    X, labels = segments.matrix.X[segments.matrix.row_points[rows]], segments.placement.labels[rows]
    positions = view.points(np.where(np.isnan(X), center_points(segments)[labels], X))
    jitter = np.random.default_rng(0).uniform(-0.25, 0.25, (len(rows), len(view.axes) + 1))
    is_category = [bool(axis.ticks) for axis in view.axes]
    positions = positions + np.where(is_category, jitter[:, :-1], 0)
    if view.explained is not None:  # Nobody reads a component's digits, so send four of them.
        positions = positions.round(4 - math.ceil(math.log10(abs(positions).max() or 1)))
    return rows, with_heights(positions, labels + 1 + jitter[:, -1])


def _row_traces(
    segments: Segments,
    view: View,
    rows: Integers,
    positions: Floats,
    centers: Floats,
    plot: tuple[float, float],
    show_labels: bool,
) -> list[Spec]:
    label_columns = tuple(segments.columns.shown(segments.settings.labels)) if show_labels else ()
    is_written = bool(label_columns) and len(rows) <= WRITTEN_LABELS
    by_row: dict[str, np.ndarray] = {"customdata": rows + 1} if show_labels else {}
    hover = ["Row %{customdata:,}"] if show_labels else []
    if label_columns:
        texts, by_row["text"] = _label_texts(
            segments, label_columns[: 1 if is_written else 3], rows
        )
        hover = ["<b>%{text}</b>"]
        if is_written and len(view.axes) < 3:
            by_row["textposition"] = np.array(label_sides(positions, texts, centers, plot))
    for axis, letter in zip(view.axes, "xyz", strict=False):
        if axis.feature and not axis.ticks:
            form = "" if axis.kind == "date" else ":,.6~r"
            hover.append(f"{literal(axis.title, 40)}: %{{{letter}{form}}}")
    size: float = 11 if len(rows) <= 100 else 7 if len(rows) <= 1_000 else 5
    if len(view.axes) == 3:
        size *= 0.55
    traces = []
    for label, title in enumerate(segments.titles):
        members = segments.placement.labels[rows] == label
        marker = {"color": color(label), "symbol": symbol(label), "size": size, "opacity": 0.8}
        trace = _markers(
            literal(title, 48),
            positions[members],
            marker,
            mode="markers+text" if is_written else "markers",
            showlegend=segments.k <= LEGEND_CLUSTERS,
            hovertemplate="<br>".join([*hover, literal(title)]) + "<extra></extra>",
            **{key: values[members].tolist() for key, values in by_row.items()},
        )
        traces.append(trace | ({"cliponaxis": False} if "textposition" in by_row else {}))
    return traces


def label_sides(
    points: Floats, texts: Sequence[str], markers: Floats, plot: tuple[float, float] = WIDE_PLOT
) -> list[str]:
    """A Plotly `textposition` for each of the (n, 2) points, clear of other `markers` too.

    Each label in turn takes the side where it covers least, and then counts as an obstacle.
    """
    everything = np.vstack([points, markers])
    spans = np.ptp(everything, axis=0)
    middles = (everything - everything.min(axis=0)) / np.where(spans > 0, spans, 1) * plot
    # An obstacle is a box, given by its middle and half its size, in pixels.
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


def _label_texts(
    segments: Segments, names: tuple[str, ...], rows: Integers
) -> tuple[list[str], np.ndarray]:
    """The rows' labels, plain and escaped. Cached, as most fits of a matrix draw the same rows."""

    def make() -> tuple[list[str], np.ndarray]:
        texts = row_labels(segments.table, names, rows)
        return texts, np.array([literal(text) for text in texts], object)

    recent = segments.matrix.memo.get("drawn labels", lambda: Memo(2))
    return recent.get((names, rows.tobytes()), make)


def _center_trace(segments: Segments, centers: Floats) -> Spec:
    size = 10 if centers.shape[1] == 3 else 20
    outline = {"color": [color(label) for label in range(segments.k)], "width": 2}
    return _markers(
        "Centres",
        centers,
        # In its cluster's colour, a centre would be lost among the rows.
        {"symbol": "diamond", "size": size, "color": INK, "line": outline},
        mode="markers+text",
        text=[str(label + 1) for label in range(segments.k)],
        textposition="middle center",
        textfont={"color": "white", "size": 11, "weight": 700},
        hovertext=[f"Centre of {literal(title)}" for title in segments.titles],
        hoverinfo="text",
    )


def _start_trace(starts: Floats) -> Spec:
    size = 9 if starts.shape[1] == 3 else 17
    marker = {"symbol": "square-open", "size": size, "color": NEUTRAL, "line": {"width": 2}}
    hovers = [f"Starting pick {pick + 1}" for pick in range(len(starts))]
    return _markers("Starting centres", starts, marker, hovertext=hovers, hoverinfo="text")


def _markers(name: str, positions: Floats, marker: Spec, **options: object) -> Spec:
    """Positions go as lists: Plotly takes each copy of a typed array for new data, and redraws."""
    kind = "scatter3d" if positions.shape[1] == 3 else "scatter"
    at = dict(zip("xyz", positions.T.tolist(), strict=False))
    return {"type": kind, "mode": "markers", "name": name, "marker": marker, **at, **options}


def with_heights(positions: Floats, heights: Floats) -> Floats:
    """One-dimensional positions get `heights` as their second axis. Others are unchanged."""
    return np.column_stack([positions, heights]) if positions.shape[1] == 1 else positions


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
    if view.map_rows:
        axes["yaxis"] |= {"scaleanchor": "x", "scaleratio": 1}
    strips = {"title": {"text": "Cluster"}, "tickvals": list(range(1, segments.k + 1))}
    return layout | {"yaxis": strips | {"zeroline": False, "automargin": True}} | axes


def _caption(segments: Segments, view: View, rows: Integers, positions: Floats) -> str:
    matrix, sentences = segments.matrix, [view.caption] if view.caption else []
    if len(rows) < (clustered := int(segments.counts.sum())):
        sample = "each distinct row once" if len(rows) >= len(matrix.X) else "a sample"
        if view.map_rows and len(matrix.row_points) <= DRAWN_POINTS:
            sample = "those with a place"
        sentences.append(f"{len(rows):,} of {segments.counted(clustered)} are drawn ({sample}).")
    if len(matrix.points_with_blanks) and not view.map_rows:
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


def _curves(segments: Segments, curves: Curves, ringed: Integers, show_legend: bool) -> Scatter:
    """A line for each cluster, in a band that holds the middle half of its members."""
    periods, columns = curves.periods, segments.columns
    labels = [
        literal(label if columns.question(name) == name else columns.question(name), 24)
        for name, label in zip(periods.columns, periods.labels, strict=True)
    ]
    x, sign = list(range(len(labels))), "%" if curves.unit == "%" else ""

    def cells(rows: Integers) -> Floats:
        return np.column_stack([columns.read(name, rows).numbers for name in periods.columns])

    def line(name: str, y: Floats, **style: object) -> Spec:
        hover = f"{name}<br>%{{text}}: %{{y:,.4~r}}{sign}<extra></extra>"
        trace = {"type": "scatter", "mode": "lines", "name": name, "x": x, "y": y, "line": style}
        return trace | {"text": labels, "hovertemplate": hover}

    rows = drawn_rows(segments.matrix, segments.nearest.labels, DRAWN_POINTS)
    members = pd.DataFrame(cells(rows)).groupby(segments.placement.labels[rows])
    low, high = (members.quantile(q).reindex(range(segments.k)).to_numpy() for q in (0.25, 0.75))
    traces = [_band(low[label], high[label], color(label)) for label in range(segments.k)]
    for label, title in enumerate(segments.titles):
        traces.append(line(literal(title, 48), curves.centers[label], color=color(label), width=3))
    for row, y in zip(ringed.tolist(), cells(ringed), strict=True):
        traces.append(line(f"Row {row + 1:,}", y, color=RED, width=1.5, dash="dot"))
    key = {"name": "The middle half of the members", "x": [None], "y": [None], "showlegend": True}
    traces.append(_band(low[0], high[0], NEUTRAL) | key)

    title = f"Level ({curves.unit})" if curves.unit else "Level"
    if curves.is_shape:
        title = f"{'Percent of' if sign else 'Above'} the {segments.row_noun}'s own mean"
    yaxis: Spec = {"title": {"text": literal(title)}, "automargin": True}
    if columns.features[periods.columns[-1]].log_unit and not (low <= 0).any():
        yaxis |= {"type": "log", "minorloglabels": "complete"}
    ticks = [label[:3] for label in labels] if set(labels) <= {*MONTHS, *WEEKDAYS} else labels
    stride = math.ceil(len(" ".join(ticks)) / (2 * AXIS_LETTERS if show_legend else AXIS_LETTERS))
    drawn = figure(
        traces,
        490 if show_legend else 410,
        xaxis={"tickvals": x[::stride], "ticktext": ticks[::stride], "zeroline": False},
        yaxis=yaxis,
        showlegend=show_legend,
        legend={"orientation": "h", "y": 1.02, "yanchor": "bottom"},
        margin={"l": 64, "r": 30, "t": 44 if show_legend else 12, "b": 56},
        hovermode="closest",
    )
    caption = f"A line is the centre of one cluster's {segments.row_name}."
    if not show_legend:
        drawn, caption = see_through(drawn), f"{caption} Its band holds the middle half of them."
    headline = f"The curves differ in {'shape' if curves.is_shape else 'level'}"
    return Scatter(drawn, headline, caption)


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
