"""Rows flowing from one set of clusters to the next: as k grows, or from month to month."""

import textwrap
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import accumulate

import numpy as np
import plotly.graph_objects as go

from kmeans_core.model.moves import Moves
from kmeans_core.plots.style import NEUTRAL, Spec, color, figure, literal
from kmeans_core.tables.statistics import Floats, Integers
from kmeans_core.wording import percent

DRAWN_CLUSTERS = 30
GAPS = 0.22  # the total height of the gaps in the fullest column, if its blocks add up to 1
BLOCK = 0.012  # a block's share of the width
THINNEST = 0.002  # A band for a smaller share of the rows could not be seen.
LINE_PIXELS, LETTER_PIXELS = 15, 6
LETTERS, SIDE_LETTERS = 76, 30  # label characters across a 1,024-pixel page, and at most per label
_ALONG = np.linspace(0, 1, 13)  # the points of a band's edge, from left to right
_EASED = _ALONG**2 * (3 - 2 * _ALONG)  # smoothstep: how far the edge has risen or fallen at each


@dataclass(frozen=True)
class Block:
    name: str  # in full, for the hover
    label: str  # beside the block, on as many lines as there is room for
    color: str
    ending: str = ""  # follows the label, even when the label is truncated


@dataclass(frozen=True)
class FlowColumn:
    title: str
    blocks: Sequence[Block]


def flow_diagram(
    columns: Sequence[FlowColumn], flows: Sequence[Floats], height: int, *, untangled: bool = False
) -> go.Figure:
    """A Sankey diagram of the columns' blocks.

    `flows[i]` holds the rows, or their share, from each block of column i to each of the next.
    With `untangled`, blocks are ordered by the height of their sources instead of by number.
    Plotly's own Sankey diagram would keep neither that order nor the given one.
    """
    flows = [_shares(*link) for link in zip(flows, columns, columns[1:], strict=False)]
    sizes = [flows[0].sum(axis=1), *(flow.sum(axis=0) for flow in flows)]
    gap = GAPS / max(len(column.blocks) for column in columns)
    tops = [_stacked(sizes[0], np.arange(len(sizes[0])), gap)]
    for flow, size in zip(flows, sizes[1:], strict=True):
        # For each block, the mean height of the blocks that its rows come from.
        sources = (tops[-1] + flow.sum(axis=1) / 2) @ flow / np.maximum(size, 1e-12)
        tops.append(_stacked(size, sources if untangled else np.arange(len(size)), gap))

    places = np.linspace(0, 1, len(columns))
    width = min(SIDE_LETTERS, LETTERS // len(columns))
    traces, annotations = [], []
    for at, flow in enumerate(flows):
        traces += _bands(flow, columns[at : at + 2], tops[at : at + 2], places[at : at + 2])
    for at, (column, x) in enumerate(zip(columns, places.tolist(), strict=True)):
        annotations.append(
            _annotation(f"<b>{literal(column.title, 40)}</b>", x, -GAPS / 2, yanchor="bottom")
        )
        outward = len(columns) == 2 and at == 0  # Of two columns, the first is labelled leftwards.
        edge = "right" if outward else "left"
        side = {"xanchor": edge, "align": edge, "xshift": -9 if outward else 9}
        for block, top, size in zip(column.blocks, tops[at], sizes[at], strict=True):
            if not size:
                continue
            xs, hover = [x - BLOCK / 2, x + BLOCK / 2], f"{literal(block.name)}: {percent(size)}"
            traces.append(_area(xs, [top] * 2, max(size, THINNEST), block.color, 1, hover))
            if lines := min(3, int((size + gap) * (height - 30) / (1 + GAPS) / LINE_PIXELS)):
                text, cut = block.label + block.ending, f"…{block.ending}"
                words = textwrap.wrap(text, width, max_lines=lines, placeholder=cut)
                annotations.append(
                    _annotation("<br>".join(map(literal, words)), x, top + size / 2, **side)
                )
    room = LETTER_PIXELS * width + 10
    hidden = {"visible": False, "fixedrange": True}
    return figure(
        traces,
        height,
        margin={"l": room if len(columns) == 2 else 30, "r": room, "t": 28, "b": 5},
        showlegend=False,
        annotations=annotations,
        xaxis=hidden | {"range": [-BLOCK, 1 + BLOCK]},
        yaxis=hidden | {"range": [1 + GAPS / 2, -GAPS / 2]},
    )


def moves_plot(moves: Moves) -> go.Figure | None:
    """The flow between two tables, or None if there are too many clusters or no rows."""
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


def _shares(flow: Floats, source: FlowColumn, target: FlowColumn) -> Floats:
    """The flow as shares of all rows, padded with zeros for the last blocks if they have none."""
    missing = len(source.blocks) - flow.shape[0], len(target.blocks) - flow.shape[1]
    return np.pad(flow / flow.sum(), [(0, count) for count in missing])


def _stacked(sizes: Floats, ranks: Floats | Integers, gap: float) -> Floats:
    """Each block's top, with the stack in the order of `ranks` and centred."""
    order, tops = np.argsort(ranks, kind="stable"), np.empty(len(sizes))
    steps = (sizes + gap * (sizes > 0))[order]
    tops[order] = np.cumsum(steps) - steps - (steps.sum() - gap - 1) / 2
    return tops


def _bands(
    flow: Floats, columns: Sequence[FlowColumn], tops: Sequence[Floats], places: Floats
) -> list[Spec]:
    """Bands leave and reach a block in the order of their other ends, and so cross the least."""
    down, across = np.argsort(tops[0]), np.argsort(tops[1])
    xs = (places[0] + BLOCK / 2 + (places[1] - places[0] - BLOCK) * _ALONG).tolist()
    bands, reached = [], tops[1].copy()
    for old in down:
        source = columns[0].blocks[old]
        starts = accumulate(flow[old, across], initial=tops[0][old])
        for new, start in zip(across, starts, strict=False):
            share, target = flow[old, new], columns[1].blocks[new]
            if share >= THINNEST:
                edge = (start + (reached[new] - start) * _EASED).tolist()
                hover = (
                    f"{literal(source.name)}<br>→ {literal(target.name)}<br>"
                    f"{percent(share / flow[old].sum())} of its rows"
                )
                bands.append(_area(xs, edge, share, source.color, 0.3, hover))
            reached[new] += share
    return bands


def _area(
    xs: list[float], edge: list[float], depth: float, color: str, opacity: float, hover: str
) -> Spec:
    """A filled trace that reaches `depth` below its upper `edge`."""
    return {
        "type": "scatter",
        "mode": "none",
        "x": np.round([*xs, *xs[::-1]], 4).tolist(),
        "y": np.round([*edge, *(y + depth for y in edge[::-1])], 4).tolist(),
        "fill": "toself",
        "fillcolor": color,
        "opacity": opacity,
        "hoveron": "fills",
        "text": hover,
        "hoverinfo": "text",
    }


def _annotation(text: str, x: float, y: float, **options: object) -> Spec:
    return {
        "text": text,
        "x": x,
        "y": float(y),
        "showarrow": False,
        "font": {"size": 12},
        **options,
    }
