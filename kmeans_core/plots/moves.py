"""Who went where between two tables."""

import plotly.graph_objects as go

from kmeans_core.model.assignment import Assignment
from kmeans_core.model.moves import Moves
from kmeans_core.plots.flow import Block, FlowColumn, flow_diagram
from kmeans_core.plots.style import NEUTRAL, Spec, color, figure, literal, named_ticks
from kmeans_core.wording import counted, percent

NAMED_CLUSTERS = 12
NUMBERED_CLUSTERS = 24
DRAWN_CLUSTERS = 30  # in the flow diagram
GREY: Spec = {"color": NEUTRAL, "opacity": 0.5}
OUTLINE: Spec = {"color": "rgba(0,0,0,0)", "line": {"color": NEUTRAL, "width": 1.5}}


def shares_then_and_now(assignment: Assignment) -> go.Figure:
    """A few clusters lie down under their names; many stand up over their numbers."""
    shares, k = assignment.shares, len(assignment.counts)
    few = k <= NAMED_CLUSTERS
    titles = [f"{number} · {name}" for number, name in enumerate(assignment.model.names, 1)]
    across, along = ("y", "x") if few else ("x", "y")

    def bars(when: str, name: str, marker: Spec) -> Spec:
        figures = list(zip(titles, shares[f"share_{when}"], shares[f"rows_{when}"], strict=True))
        return {
            "type": "bar",
            "name": name,
            "orientation": "h" if few else "v",
            across: list(range(1, k + 1)),
            along: shares[f"share_{when}"].tolist(),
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

    then = bars("then", "Training rows", GREY if few else OUTLINE)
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
    return figure(
        [then, now] if few else [now, then],
        100 + 56 * k if few else 380,
        barmode="group" if few else "overlay",
        bargap=0.25,
        showlegend=False,
        **{f"{along}axis": share_axis, f"{across}axis": cluster_axis | {"showgrid": False}},
    )


def moves_plot(moves: Moves) -> go.Figure | None:
    """None if there are too many clusters to follow, or no rows."""
    table, k = moves.table, len(moves.titles)
    if k > DRAWN_CLUSTERS or not table.to_numpy().any():
        return None

    def column(title: str, names: list[str], counts: list[int]) -> FlowColumn:
        blocks = [
            Block(name, name, color(at) if at < k else NEUTRAL, f" ({count:,})")
            for at, (name, count) in enumerate(zip(names, counts, strict=True))
        ]
        return FlowColumn(title, blocks)

    columns = [
        column(moves.sides[0], list(table.index), table.sum(axis=1).tolist()),
        column(moves.sides[1], list(table.columns), table.sum(axis=0).tolist()),
    ]
    return flow_diagram(columns, [table.to_numpy(float)], 280 + 22 * k)
