"""Two runs as one animated figure. Its frames travel with it, so playing needs no server."""

from collections.abc import Sequence
from itertools import chain

import numpy as np
import plotly.graph_objects as go

from kmeans_core.comparing.race import Frame, Lane, Race
from kmeans_core.describing.views import Axis
from kmeans_core.figures.evidence import BOX, START_COLORS, cost_axis, iteration_axis, padded_range
from kmeans_core.figures.race_panel import Panel, panels
from kmeans_core.figures.style import NEUTRAL, Spec, axis_layout, figure, literal
from kmeans_core.wording import counted, number

HEIGHT = 660
FRAME_MS = (400, 800)  # A long race plays faster, to be over in about PLAY_MS.
PLAY_MS = 14_000
# From the top: controls, titles, panels, cost curves.
CONTROLS, TITLES, PANELS, CURVES = 1.0, (0.82, 0.885), (0.285, 0.815), (0.0, 0.165)
COLUMNS = ((0.0, 0.49), (0.51, 1.0))
ENDINGS = {
    "settled": "Settled after",
    "tol": "Stopped after",
    "max_iter": "Cut off after",
    "cycle": "Cycling after",
}
NO_SCALE: Spec = {"showticklabels": False, "zeroline": False, "range": [-0.1, 1.1]}
ON_CURVES = {"xaxis": "x3", "yaxis": "y3"}
ON_TITLES = {"xaxis": "x4", "yaxis": "y4"}


def race_figure(race: Race) -> go.Figure:
    """The figure opens on the finish, and plays from the start."""
    sides, finish = panels(race), race.frames[-1]
    moments = [
        [
            *chain(*(side.changes(frame) for side in sides)),
            *_marks(race, frame),
            _status(race, frame),
        ]
        for frame in race.frames
    ]
    # A frame names even the traces that hold still: Plotly would sink them under the others.
    frames = [{"name": str(step), "data": moment} for step, moment in enumerate(moments)]
    traces = [
        *chain(*(side.traces(finish) for side in sides)),
        *(look | at for look, at in zip(_mark_looks(race), _marks(race, finish), strict=True)),
        _STATUS_LOOK | _status(race, finish),
        *_curves(race),
    ]
    drawn = figure(traces, HEIGHT, **_layout(race, sides), **_controls(race.frames))
    drawn.frames = [go.Frame(frame, _validate=False) for frame in frames]
    return drawn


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
            "showlegend": True,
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


_STATUS_LOOK: Spec = {
    "type": "scatter",
    "mode": "text",
    "name": "Status",
    "x": [low for low, _ in COLUMNS],
    "y": [0.35, 0.35],
    "textposition": "middle right",
    "textfont": {"size": 12},
    "showlegend": False,
    "hoverinfo": "skip",
    "cliponaxis": False,
    **ON_TITLES,
}


def _status(race: Race, frame: Frame) -> Spec:
    return {"text": [_lane_status(lane, frame.within(lane)) for lane in race.lanes]}


def _lane_status(lane: Lane, frame: Frame) -> str:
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
    return f"{counted(step.reassigned, 'row')} reassigned · {cost}"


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
    hidden = {"visible": False, "range": [0, 1], "fixedrange": True}
    return {
        "xaxis": across | {"domain": COLUMNS[0], "anchor": "y"},
        "yaxis": up | {"domain": PANELS, "anchor": "x"},
        "xaxis2": across | {"domain": COLUMNS[1], "anchor": "y2", "matches": "x"},
        "yaxis2": up
        | {"domain": PANELS, "anchor": "x2", "matches": "y", "showticklabels": False, "title": {}},
        "xaxis3": iteration_axis(race.iterations[-1]) | {"anchor": "y3", "fixedrange": True},
        "yaxis3": costs | {"domain": CURVES, "anchor": "x3", "fixedrange": True},
        "xaxis4": hidden | {"anchor": "y4"},
        "yaxis4": hidden | {"domain": TITLES, "anchor": "x4"},
        "annotations": [
            {
                "text": f"<b>{literal(lane.title)}</b>",
                "font": {"size": 15, "color": _lane_color(race, place)},
                "showarrow": False,
                "xref": "paper",
                "x": COLUMNS[place][0],
                "xanchor": "left",
                "yref": "paper",
                "y": TITLES[1] - 0.025,
                "yanchor": "bottom",
            }
            for place, lane in enumerate(race.lanes)
        ],
        "legend": {
            "orientation": "h",
            "itemclick": False,
            "itemdoubleclick": False,
            "x": 1,
            "xanchor": "right",
            "y": CURVES[1],
            "yanchor": "bottom",
        },
        "margin": {"l": 60, "r": 10, "t": 8, "b": 45, "pad": 0},
        "hovermode": "closest",
    }


def _short_title(axis: Axis) -> Spec:
    """A panel is half as wide as other charts."""
    title = axis.title if axis.feature else axis.title.partition(", led by")[0]
    return {"text": literal(title, 36), "standoff": 6}


def _controls(frames: Sequence[Frame]) -> Spec:
    def animation(frame_ms: int) -> Spec:
        return {
            "mode": "immediate",
            "fromcurrent": True,
            "frame": {"duration": frame_ms, "redraw": False},
            "transition": {"duration": 0.6 * frame_ms, "easing": "cubic-in-out"},
        }

    pace = int(np.clip(PLAY_MS // len(frames), *FRAME_MS))
    buttons = [
        {"label": "▶ Play", "method": "animate", "args": [None, animation(pace)]},
        {"label": "Pause", "method": "animate", "args": [[None], animation(0)]},
    ]
    labels = [*map(_step_label, frames[:-1]), "Finish"]
    steps = [
        {"label": label, "method": "animate", "args": [[str(step)], animation(0)]}
        for step, label in enumerate(labels)
    ]
    place = {"x": 0, "xanchor": "left", "y": CONTROLS, "yanchor": "top"}
    return {
        "updatemenus": [
            {
                "type": "buttons",
                "direction": "left",
                "showactive": False,
                **place,
                # Plotly lights a hovered button near white, so its text is dark in both themes.
                "bgcolor": "#DCEBF7",
                "bordercolor": "#3A96D4",
                "font": {"color": "#0A3D62", "size": 14},
                "pad": {"t": 10},
                "buttons": buttons,
            }
        ],
        "sliders": [
            {
                **place,
                "active": len(steps) - 1,
                "pad": {"l": 160, "t": 0},
                "currentvalue": {"font": {"size": 13, "color": NEUTRAL}, "offset": 4},
                "font": {"color": "rgba(0,0,0,0)", "size": 1},  # Tick labels would collide.
                "bgcolor": "#3A96D4",
                "activebgcolor": "#0B6BA8",
                "borderwidth": 0,
                "tickcolor": NEUTRAL,
                "ticklen": 4,
                "minorticklen": 4,
                "steps": steps,
            }
        ],
    }


def _step_label(frame: Frame) -> str:
    if frame.assigned is None:
        return "Start: pick the centres"
    if frame.action == "assign":
        return f"Iteration {frame.moved}: assign rows" if frame.moved else "Start: assign rows"
    if frame.moved - frame.assigned > 1:
        return f"Iterations {frame.assigned + 1} to {frame.moved}: move centres"
    return f"Iteration {frame.moved}: move centres"
