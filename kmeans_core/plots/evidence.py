"""Many runs of each start: cost by iteration, and the spread of how they end."""

import numpy as np
import plotly.graph_objects as go
from plotly.colors import hex_to_rgb

from kmeans_core.engine import INITS, Init
from kmeans_core.plots.style import INK, NEUTRAL, Spec, figure, named_ticks
from kmeans_core.starts.comparison import Comparison, RunRecord
from kmeans_core.starts.judgement import start_title
from kmeans_core.tables.statistics import Floats
from kmeans_core.wording import counted, number

START_COLORS: dict[Init, str] = {
    "uniform": "#98981A",
    "random": "#D55E00",
    "farthest": "#B565A7",
    "k-means++": "#2A86C8",
    "greedy-k-means++": "#009E73",
}
# An axis that frames its panel and cannot be zoomed
BOX = {"showline": True, "mirror": True, "linecolor": "rgba(128,132,149,0.4)", "fixedrange": True}
# A trace that is not in the legend and has no hover
DECORATION: Spec = {"type": "scatter", "showlegend": False, "hoverinfo": "skip"}
LEGEND = {"orientation": "h", "y": 1.02, "yanchor": "bottom"}
LEFT_AXES, RIGHT_AXES = {"xaxis": "x", "yaxis": "y"}, {"xaxis": "x2", "yaxis": "y2"}
LOG_RATIO = 10  # Costs that span more than this factor are drawn on a log scale.


def cost_curves(comparison: Comparison, search_cost: float) -> go.Figure:
    """Each start's median cost by iteration, in a band that holds 80% of its runs."""
    bands = {init: comparison.cost_band(init) for init in comparison.inits}
    last = int(comparison.runs["n_iter"].max())
    steps, fills, medians = np.arange(last + 1), [], []
    for init, (low, median, high) in bands.items():
        outline = {"x": np.append(steps, steps[::-1]), "y": np.append(low, high[::-1])}
        fill = {"fill": "toself", "fillcolor": faint(START_COLORS[init], 0.17)}
        fills.append(DECORATION | outline | fill | {"mode": "none", "legendgroup": init})
        medians.append(
            {
                "type": "scatter",
                "mode": "lines" if last else "markers",
                "x": steps,
                "y": median,
                "name": start_title(init),
                "legendgroup": init,
                "hovertemplate": "%{y:,.6~r}",
                "line": {"color": START_COLORS[init], "width": 2.5},
            }
        )
    return figure(
        [*fills, *medians, _search_line([-1, 2 * last + 1], [search_cost] * 2)],
        320,
        xaxis=iteration_axis(last),
        yaxis=cost_axis(np.append(list(bands.values()), search_cost)),
        legend=LEGEND | {"traceorder": "normal"},
        hovermode="x unified",
        dragmode=False,
    )


def run_spread(comparison: Comparison, search_cost: float) -> go.Figure:
    """One dot per run, by final cost and by iterations. `customdata` is for `clicked_run`."""
    inits = comparison.inits
    traces = [_search_line([search_cost] * 2, [-1, len(inits)])]
    for row, init in enumerate(inits):
        traces += _strip(comparison, row, comparison.final_costs(init), LEFT_AXES)
        traces += _strip(comparison, row, comparison.iterations(init), RIGHT_AXES)
    costs = cost_axis(np.append(comparison.runs["cost"], search_cost), "Final cost")
    iterations = iteration_axis(int(comparison.runs["n_iter"].max()), "Iterations")
    across = BOX | {"showgrid": True}
    down = BOX | {"range": [len(inits) - 0.5, -0.5], "showgrid": False, "zeroline": False}
    return figure(
        traces,
        120 + 70 * max(2, len(inits)),
        xaxis=costs | across | {"domain": [0, 0.59]},
        xaxis2=iterations | across | {"domain": [0.62, 1], "anchor": "y2"},
        yaxis=down | named_ticks([start_title(init) for init in inits]),
        yaxis2=down | {"anchor": "x2", "showticklabels": False},
        legend=LEGEND,
        margin={"l": 10, "r": 10, "t": 30, "b": 50, "pad": 0},
        hovermode="closest",
    )


def _strip(comparison: Comparison, row: int, values: Floats, axes: Spec) -> list[Spec]:
    """One start's runs as dots at these values, with a bar at the median and a mark at the mean."""
    init = comparison.inits[row]
    runs, color = comparison.by_init[init], START_COLORS[init]
    dots = {
        "mode": "markers",
        "name": start_title(init),
        "x": values,
        # Steps of the golden ratio spread any number of dots evenly over the strip.
        "y": row + 0.64 * (np.arange(len(runs)) * 0.618034 % 1 - 0.5),
        "hovertext": [_hover(run) for run in runs],
        "hoverinfo": "text",
        "customdata": [f"{init} {run.seed}" for run in runs],
        "marker": {"color": faint(color, 0.65), "size": 9 if len(runs) <= 100 else 5},
        "selected": {"marker": {"size": 16}},
    }
    bar = {"mode": "lines", "x": [np.median(values)] * 2, "y": [row - 0.46, row + 0.46]}
    rim = bar | {"line": {"color": "white", "width": 7}}
    median = bar | {"line": {"color": INK, "width": 3}}
    triangle = {"symbol": "triangle-up", "size": 13, "color": color}
    mean = {"mode": "markers", "x": [values.mean()], "y": [row + 0.42], "marker": triangle}
    undimmed = {"unselected": {"marker": {"opacity": 1}}}
    return [DECORATION | axes | trace for trace in (dots | undimmed, rim, median, mean | undimmed)]


def _hover(run: RunRecord) -> str:
    iterations = counted(len(run.costs) - 1, "iteration")
    return f"Seed {run.seed}: cost {number(run.costs[-1], 6)} after {iterations}"


def clicked_run(customdata: str) -> tuple[Init, int]:
    """The start and the seed of a dot in `run_spread`."""
    init, seed = customdata.split()
    return next(known for known in INITS if known == init), int(seed)


def cost_axis(costs: Floats, title: str = "Cost") -> Spec:
    log = bool(costs.max() > LOG_RATIO * costs.min() > 0)
    kind = "log" if log else "linear"
    axis = {
        "title": {"text": f"{title} (log scale)" if log else title, "standoff": 6},
        "type": kind,
        "separatethousands": True,
        "range": padded_range(costs, kind),
        "zeroline": False,
        "automargin": True,
    }
    if log and costs.max() < 300 * costs.min():
        leads = [1, 2, 5] if costs.max() < 50 * costs.min() else [1, 3]
        ticks = np.outer(10 ** (np.floor(np.log10(costs.min())) + np.arange(4)), leads).ravel()
        axis |= {"tickvals": ticks.tolist(), "ticktext": [number(tick) for tick in ticks]}
    return axis


def iteration_axis(last: int, title: str = "Iteration") -> Spec:
    margin = 0.03 * max(1, last)
    return {
        "title": {"text": title, "standoff": 6},
        "range": [-margin, max(1, last) + margin],
        "zeroline": False,
        "automargin": True,
        **({"dtick": 1} if last <= 10 else {}),
    }


def padded_range(values: Floats, kind: str, room: float = 0.08) -> list[float]:
    """An axis range with room around the values, in the units that Plotly takes for `kind`."""
    values = np.log10(values[values > 0]) if kind == "log" else values
    low, high = float(values.min()), float(values.max())
    spread = high - low if high - low > 1e-9 * abs(high) else 0.1 * abs(high) or 1.0
    return [low - room * spread, high + room * spread]


def _search_line(x: list[float], y: list[float]) -> Spec:
    line = {"mode": "lines", "line": {"color": NEUTRAL, "dash": "dash", "width": 1.5}}
    return DECORATION | line | {"name": "Default search", "showlegend": True, "x": x, "y": y}


def faint(color: str, opacity: float) -> str:
    red, green, blue = hex_to_rgb(color)
    return f"rgba({red},{green},{blue},{opacity})"
