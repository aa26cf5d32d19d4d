"""Two runs as one figure, and the frames that a player in the browser steps it through."""

import json
from base64 import b64encode
from collections.abc import Sequence

import numpy as np
import plotly.graph_objects as go

from kmeans_core.plots.evidence import BOX, START_COLORS, cost_axis, iteration_axis, padded_range
from kmeans_core.plots.race_panel import Layer, Panel, panels
from kmeans_core.plots.style import NEUTRAL, Spec, axis_layout, figure, literal
from kmeans_core.profiling.views import Axis
from kmeans_core.starts.commentary import frame_title, lane_status
from kmeans_core.starts.race import Frame, Lane, Race

HEIGHT = 540
PICK_MS = 1_400  # how long a pick's frame lasts: time to read its status line
STEP_MS = (400, 800)  # the range of an iteration frame's duration, which aims at PLAY_MS in all
PLAY_MS = 14_000
PANELS, CURVES = (0.33, 1.0), (0.0, 0.2)  # their shares of the height, from the bottom
COLUMNS = ((0.0, 0.49), (0.51, 1.0))  # the two panels' shares of the width
NO_SCALE: Spec = {"showticklabels": False, "zeroline": False, "range": [-0.1, 1.1]}
ON_CURVES: Spec = {"xaxis": "x3", "yaxis": "y3"}


def race_figure(race: Race, opening: int = -1) -> tuple[go.Figure, Spec]:
    """The figure at the `opening` frame, and its film: all that playing it takes, as plain data.

    The film's texts are plain, not Plotly's markup. A frame's `data` has an index into `changes`
    for each animated trace, since many changes recur. The animated traces come first.
    """
    sides, colors = panels(race), _lane_colors(race)
    layers = [layer for side in sides for layer in side.layers()]
    layers += [_ring(lane, colors[at], 13 + 5 * at) for at, lane in enumerate(race.lanes)]
    traces = [layer.trace(race.frames[opening]) for layer in layers]
    traces += map(_curve, race.lanes, colors, ("solid", "dot"))

    step_ms = int(np.clip(PLAY_MS // (2 * len(race.iterations)), *STEP_MS))
    changes: dict[str, int] = {}
    frames = []
    for frame in race.frames:
        # A frame lists unchanged traces too, or Plotly would draw them under the others.
        texts = [json.dumps(layer.change(frame), default=_packed) for layer in layers]
        frames.append(
            {
                "label": frame_title(race, frame),
                "status": [lane_status(race, lane, frame) for lane in race.lanes],
                "data": [changes.setdefault(text, len(changes)) for text in texts],
                "ms": PICK_MS if frame.assigned is None else step_ms,
            }
        )
    film = {
        "lanes": [{"title": lane.title, "color": colors[at]} for at, lane in enumerate(race.lanes)],
        "opening": opening % len(frames),
        "frames": frames,
        "changes": list(changes),
    }
    return figure(traces, HEIGHT, **_layout(race, sides)), film


def _packed(array: np.ndarray) -> Spec:
    """Plotly's form for an array as bytes, which take half the room of their digits."""
    return {"dtype": array.dtype.str[1:], "bdata": b64encode(array.tobytes()).decode()}


def _lane_colors(race: Race) -> tuple[str, str]:
    left, right = (START_COLORS[lane.start.init] for lane in race.lanes)
    return left, NEUTRAL if right == left else right


def _curve(lane: Lane, color: str, dash: str) -> Spec:
    """A run's cost by iteration."""
    return ON_CURVES | {
        "type": "scatter",
        "mode": "lines+markers" if lane.n_iter <= 40 else "lines",
        "name": literal(lane.title),
        "showlegend": False,
        "y": [step.cost for step in lane.history],
        "line": {"color": color, "dash": dash},
        "marker": {"size": 5},
        "hovertemplate": "Iteration %{x}: cost %{y:,.6~r}",
    }


def _ring(lane: Lane, color: str, size: int) -> Layer:
    """The current step on a curve. Cost is measured once rows are assigned, not during a move."""

    def place(frame: Frame) -> Spec:
        step = frame.assigned or 0
        return {"x": [step], "y": [lane.history[step].cost]}

    marker = {"symbol": "circle-open", "size": size, "color": color, "line": {"width": 2.5}}
    fixed = {"name": "Current step", "mode": "markers", "marker": marker, "cliponaxis": False}
    return Layer(lane, ON_CURVES | fixed, place)


def _layout(race: Race, sides: Sequence[Panel]) -> Spec:
    costs = cost_axis(np.array([step.cost for lane in race.lanes for step in lane.history]))
    everything = np.concatenate([side.extent for side in sides])
    room = 0.14 if sides[0].names else 0.08
    axes: list[Spec] = [
        axis_layout(axis)
        | {"range": padded_range(values, axis.kind, room), "title": _short_title(axis)}
        for axis, values in zip(race.view.axes, everything.T, strict=False)
    ]
    across, up = axes if len(axes) == 2 else (axes[0], NO_SCALE)
    box = BOX | {"showgrid": False}
    across, up = across | box | {"tickangle": 0}, up | box
    return {
        "xaxis": across | {"domain": COLUMNS[0], "anchor": "y"},
        "yaxis": up | {"domain": PANELS, "anchor": "x"},
        "xaxis2": across | {"domain": COLUMNS[1], "anchor": "y2", "matches": "x"},
        "yaxis2": up
        | {"domain": PANELS, "anchor": "x2", "matches": "y", "showticklabels": False, "title": {}},
        "xaxis3": iteration_axis(race.iterations[-1]) | {"anchor": "y3", "fixedrange": True},
        "yaxis3": costs | {"domain": CURVES, "anchor": "x3", "fixedrange": True},
        "margin": {"l": 60, "r": 10, "t": 2, "b": 45, "pad": 0},
        "hovermode": "closest",
        "dragmode": False,
    }


def _short_title(axis: Axis) -> Spec:
    """An axis's title, cut for a panel, which is half as wide as other charts."""
    title = axis.title if axis.feature else axis.title.partition(", led by")[0]
    return {"text": literal(title, 36), "standoff": 6}
