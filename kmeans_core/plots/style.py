"""What all figures share: a cluster's colour and symbol, the layout, and literal text."""

import html
from collections.abc import Sequence
from typing import Any

import plotly.graph_objects as go

from kmeans_core.profiling.views import Axis
from kmeans_core.wording import shortened

# After Okabe and Ito, and Tol: distinct under common colour blindness, on white or black.
COLORS = (
    "#0072B2", "#E69F00", "#009E73", "#CC79A7", "#56B4E9",
    "#D55E00", "#8C6BD0", "#B5B020", "#8A8A8A", "#A0524D",
)  # fmt: skip
# Past ten clusters the colours repeat with another symbol. All of these exist in 3-D too.
SYMBOLS = ("circle", "square", "diamond", "circle-open", "square-open", "diamond-open")
NEUTRAL, INK, GREY = "#808495", "#262730", "#B9BDC9"
BELOW, ABOVE = (67, 147, 195), (232, 130, 58)  # blue and orange: below and above overall
LEGEND_CLUSTERS = 12  # the most clusters in a legend; more would crowd it
CONFIG = {"displaylogo": False, "showSendToCloud": False}

Spec = dict[str, Any]  # a part of a Plotly figure, such as a trace or an axis


def color(label: int) -> str:
    return COLORS[label % len(COLORS)]


def symbol(label: int) -> str:
    return SYMBOLS[label // len(COLORS) % len(SYMBOLS)]


def tint(score: float) -> str:
    """A cell's shade: from white to full colour at two standard deviations, in eight steps."""
    strength = min(8, round(4 * abs(score))) / 8
    channels = (round(255 + strength * (end - 255)) for end in (ABOVE if score > 0 else BELOW))
    return "#" + bytes(channels).hex()


def ink_on(background: str) -> str:
    """Dark text on a light colour, and white on a dark one."""
    red, green, blue = bytes.fromhex(background[1:])
    return INK if 0.299 * red + 0.587 * green + 0.114 * blue > 140 else "#FFFFFF"


def literal(text: str, width: int = 200) -> str:
    """Users' text, such that Plotly sees no tag, template field or formula in it."""
    escaped = html.escape(shortened(text, width), quote=False)
    return escaped.replace("%{", "&#37;{").replace("$", "&#36;")


def figure(traces: Sequence[Spec], height: int, **layout: Any) -> go.Figure:
    """A figure from plain dictionaries, which skips Plotly's slow checking of each property.

    Nested properties must be written out: {"title": {"text": ...}}, not `title_text`.
    """
    shared = {
        "height": height,
        "margin": {"l": 10, "r": 10, "t": 30, "b": 10},
        "hoverlabel": {"namelength": -1},
        "template": {},
    }
    return go.Figure({"data": list(traces), "layout": shared | layout}, _validate=False)


def see_through(drawn: go.Figure) -> go.Figure:
    """Style the figure for a light or a dark page. A template would make Plotly draw it twice."""
    clear, layout = "rgba(0,0,0,0)", drawn.layout
    layout.template, layout.paper_bgcolor, layout.plot_bgcolor = None, clear, clear
    layout.font = {"family": '"Source Sans", sans-serif', "color": NEUTRAL}
    layout.modebar = {"orientation": "v", "bgcolor": clear, "color": NEUTRAL}
    layout.xaxis.showgrid, layout.yaxis.gridcolor = False, "rgba(128,132,149,0.25)"
    return drawn


def axis_layout(axis: Axis) -> Spec:
    """The layout of one of a view's axes."""
    layout: Spec = {
        "title": {"text": literal(axis.title, 70)},
        "type": axis.kind,
        "zeroline": False,
        "automargin": True,
    }
    return layout | (named_ticks(axis.ticks, first=1) if axis.ticks else {})


def named_ticks(names: Sequence[str], first: int = 0, width: int = 24) -> Spec:
    """Names at whole-number positions. A category axis would merge names that truncate alike."""
    return {
        "tickvals": list(range(first, first + len(names))),
        "ticktext": [literal(name, width) for name in names],
        "automargin": True,
    }
