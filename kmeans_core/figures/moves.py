"""Who went where between two tables."""

import plotly.graph_objects as go

from kmeans_core.figures.flow import Block, FlowColumn, flow_diagram
from kmeans_core.figures.style import NEUTRAL, color
from kmeans_core.model.moves import Moves

DRAWN_CLUSTERS = 30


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
        column("Before", list(table.index), table.sum(axis=1).tolist()),
        column("Now", list(table.columns), table.sum(axis=0).tolist()),
    ]
    return flow_diagram(columns, [table.to_numpy(float)], 280 + 22 * k)
