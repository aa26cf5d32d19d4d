"""Two runs as one figure, and the frames that a player in the browser steps it through."""

from collections.abc import Sequence
from itertools import chain

import numpy as np
import plotly.graph_objects as go

from kmeans_core.plots.evidence import BOX, START_COLORS, cost_axis, iteration_axis, padded_range
from kmeans_core.plots.race_panel import Panel, panels
from kmeans_core.plots.style import NEUTRAL, Spec, axis_layout, figure, literal
from kmeans_core.profiling.views import Axis
from kmeans_core.starts.race import Frame, Lane, Race
from kmeans_core.wording import counted, number

HEIGHT = 540
FRAME_MS = (400, 800)  # A long race plays faster, to be over in about PLAY_MS.
PLAY_MS = 14_000
PANELS, CURVES = (0.33, 1.0), (0.0, 0.2)
COLUMNS = ((0.0, 0.49), (0.51, 1.0))
ENDINGS = {
    "settled": "Settled after",
    "tol": "Stopped after",
    "max_iter": "Cut off after",
    "cycle": "Cycling after",
}
NO_SCALE: Spec = {"showticklabels": False, "zeroline": False, "range": [-0.1, 1.1]}
ON_CURVES = {"xaxis": "x3", "yaxis": "y3"}


def race_figure(race: Race) -> tuple[go.Figure, Spec]:
    """The figure at the finish, and its film: all that playing it takes, as plain data.

    The film's texts are plain, not Plotly's markup. A frame's `data` changes the first traces.
    """
    sides, finish = panels(race), race.frames[-1]
    traces = [
        *chain(*(side.traces(finish) for side in sides)),
        *(look | at for look, at in zip(_mark_looks(race), _marks(race, finish), strict=True)),
        *_curves(race),
    ]
    # A frame names even the traces that hold still: Plotly would sink them under the others.
    moments = [
        {"data": [*chain(*(side.changes(frame) for side in sides)), *_marks(race, frame)]}
        for frame in race.frames
    ]
    # Plotly packs a figure's arrays as bytes, which take half the room of their digits.
    packed = go.Figure({"frames": moments}).to_dict()["frames"]
    film = {
        "lanes": [
            {"title": lane.title, "color": _lane_color(race, place)}
            for place, lane in enumerate(race.lanes)
        ],
        "frameMs": int(np.clip(PLAY_MS // len(moments), *FRAME_MS)),
        "frames": [
            {
                "label": "Finish" if frame == finish else _step_label(frame),
                "status": [_status(race, lane, frame.within(lane)) for lane in race.lanes],
                "data": moment["data"],
            }
            for frame, moment in zip(race.frames, packed, strict=True)
        ],
    }
    return figure(traces, HEIGHT, **_layout(race, sides)), film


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


def _status(race: Race, lane: Lane, frame: Frame) -> str:
    step = lane.history[frame.moved]
    cost = f"cost {number(step.cost, 5)}"
    if frame.action == "start":
        return f"{counted(len(step.centers), 'starting centre')} picked"
    if frame.action == "move":
        return "Centres move to their rows"
    if frame.moved == lane.n_iter:
        return f"{ENDINGS[lane.stop]} {counted(lane.n_iter, 'iteration')} · {cost}"
    if frame.moved == 0:
        return f"Rows assigned · {cost}"
    return f"{counted(race.reassigned(lane, frame.moved), 'row')} reassigned · {cost}"


def _layout(race: Race, sides: Sequence[Panel]) -> Spec:
    costs = cost_axis(np.array([step.cost for lane in race.lanes for step in lane.history]))
    everything = np.concatenate([side.extent for side in sides])
    axes: list[Spec] = [
        axis_layout(axis) | {"range": padded_range(values, axis.kind), "title": _short_title(axis)}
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
    }


def _short_title(axis: Axis) -> Spec:
    """A panel is half as wide as other charts."""
    title = axis.title if axis.feature else axis.title.partition(", led by")[0]
    return {"text": literal(title, 36), "standoff": 6}


def _step_label(frame: Frame) -> str:
    if frame.assigned is None:
        return "Start: pick the centres"
    if frame.action == "assign":
        return f"Iteration {frame.moved}: assign rows" if frame.moved else "Start: assign rows"
    if frame.moved - frame.assigned > 1:
        return f"Iterations {frame.assigned + 1} to {frame.moved}: move centres"
    return f"Iteration {frame.moved}: move centres"
