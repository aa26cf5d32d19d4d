"""Two runs as one figure, and the frames that a player in the browser steps it through."""

import json
from base64 import b64encode
from collections.abc import Sequence
from itertools import chain

import numpy as np
import plotly.graph_objects as go

from kmeans_core.plots.evidence import BOX, START_COLORS, cost_axis, iteration_axis, padded_range
from kmeans_core.plots.race_panel import Panel, panels
from kmeans_core.plots.style import NEUTRAL, Spec, axis_layout, figure, literal
from kmeans_core.profiling.views import Axis
from kmeans_core.starts.commentary import frame_title, lane_status
from kmeans_core.starts.race import Frame, Race

HEIGHT = 540
PICK_MS = 1_400  # time to read a line
STEP_MS = (400, 800)  # Many iterations play faster, to be over in about PLAY_MS.
PLAY_MS = 14_000
PANELS, CURVES = (0.33, 1.0), (0.0, 0.2)
COLUMNS = ((0.0, 0.49), (0.51, 1.0))
NO_SCALE: Spec = {"showticklabels": False, "zeroline": False, "range": [-0.1, 1.1]}
ON_CURVES = {"xaxis": "x3", "yaxis": "y3"}


def race_figure(race: Race, opening: int = -1) -> tuple[go.Figure, Spec]:
    """The figure at the `opening` frame, and its film: all that playing it takes, as plain data.

    The film's texts are plain, not Plotly's markup. A frame's `data` changes the first traces, and
    gives each change by its place in `changes`, since many recur.
    """
    sides, first = panels(race), race.frames[opening]
    traces = [
        *chain(*(side.traces(first) for side in sides)),
        *(look | at for look, at in zip(_mark_looks(race), _marks(race, first), strict=True)),
        *_curves(race),
    ]
    changes: dict[str, int] = {}
    frames = []
    for frame in race.frames:
        # A frame names even the traces that hold still: Plotly would sink them under the others.
        data = [*chain(*(side.changes(frame) for side in sides)), *_marks(race, frame)]
        texts = [json.dumps(change, default=_packed) for change in data]
        frames.append(
            {
                "label": frame_title(race, frame),
                "status": [lane_status(race, lane, frame) for lane in race.lanes],
                "data": [changes.setdefault(text, len(changes)) for text in texts],
                "ms": PICK_MS if frame.assigned is None else _step_ms(race),
            }
        )
    lanes = [
        {"title": lane.title, "color": _lane_color(race, place)}
        for place, lane in enumerate(race.lanes)
    ]
    film = {
        "lanes": lanes,
        "opening": opening % len(frames),
        "frames": frames,
        "changes": [*changes],
    }
    return figure(traces, HEIGHT, **_layout(race, sides)), film


def _packed(array: np.ndarray) -> Spec:
    """Plotly's form for an array as bytes, which take half the room of their digits."""
    return {"dtype": array.dtype.str[1:], "bdata": b64encode(array.tobytes()).decode()}


def _step_ms(race: Race) -> int:
    return int(np.clip(PLAY_MS // (2 * len(race.iterations)), *STEP_MS))


def _lane_color(race: Race, place: int) -> str:
    first, lane = race.lanes[0], race.lanes[place]
    twin = place > 0 and lane.start.init == first.start.init
    return NEUTRAL if twin else START_COLORS[lane.start.init]


def _curves(race: Race) -> list[Spec]:
    return [
        {
            "type": "scatter",
            "mode": "lines+markers" if lane.n_iter <= 40 else "lines",
            "name": literal(lane.title),
            "showlegend": False,
            "y": [step.cost for step in lane.history],
            "line": {"color": _lane_color(race, place), "dash": "dot" if place else "solid"},
            "marker": {"size": 5},
            "hovertemplate": "Iteration %{x}: cost %{y:,.6~r}",
            **ON_CURVES,
        }
        for place, lane in enumerate(race.lanes)
    ]


def _mark_looks(race: Race) -> list[Spec]:
    return [
        {
            "type": "scatter",
            "mode": "markers",
            "name": "Current step",
            "showlegend": False,
            "hoverinfo": "skip",
            "cliponaxis": False,
            "marker": {
                "symbol": "circle-open",
                "size": 13 + 5 * place,
                "color": _lane_color(race, place),
                "line": {"width": 2.5},
            },
            **ON_CURVES,
        }
        for place in range(len(race.lanes))
    ]


def _marks(race: Race, frame: Frame) -> list[Spec]:
    """A ring on each curve. Cost is measured once rows are assigned, so it waits out a move."""
    steps = [frame.within(lane).assigned or 0 for lane in race.lanes]
    return [
        {"x": [step], "y": [lane.history[step].cost]}
        for lane, step in zip(race.lanes, steps, strict=True)
    ]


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
    box = BOX | {"showgrid": False, "fixedrange": True}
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
    """A panel is half as wide as other charts."""
    title = axis.title if axis.feature else axis.title.partition(", led by")[0]
    return {"text": literal(title, 36), "standoff": 6}
