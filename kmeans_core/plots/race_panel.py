"""One side of the race: rows, trails, starting picks and centres, at any frame."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from plotly.colors import hex_to_rgb

from kmeans_core.plots.evidence import faint
from kmeans_core.plots.style import COLORS, NEUTRAL, Spec, color, literal
from kmeans_core.profiling.members import row_labels
from kmeans_core.starts.race import Frame, Lane, Race
from kmeans_core.tables.statistics import Floats, Integers

SPOKE_ROWS = 60  # Up to here a line joins each row to its centre.
NUMBERED_PICKS = 30
TRAIL_CORNERS = 1_000  # over all of a panel's trails
# Symbols cannot be animated, so past ten clusters the colours repeat lighter, then darker.
SHADES = ((0, 0.0), (255, 0.5), (0, 0.4))
PALETTE = len(COLORS) * len(SHADES)
UNASSIGNED = "#A3A8B8"
HALO = ", ".join(["0 0 3px Canvas"] * 8)  # Canvas is CSS for the theme's background.
CORNERS = {
    "top left": (-1, 1),
    "top right": (1, 1),
    "bottom right": (1, -1),
    "bottom left": (-1, -1),
}


def shade(label: int) -> str:
    towards, share = SHADES[label // len(COLORS) % len(SHADES)]
    red, green, blue = (round(c + (towards - c) * share) for c in hex_to_rgb(color(label)))
    return f"#{red:02X}{green:02X}{blue:02X}"


@dataclass(frozen=True, eq=False)
class Panel:
    """`_looks` and `changes` list the same traces: what is fixed, and what a frame sets."""

    race: Race
    lane: Lane
    axes: Spec
    rows: Floats  # (drawn rows, 2)
    hovers: list[str]

    @cached_property
    def centers(self) -> dict[int, Floats]:
        """Positions (k, 2) at each iteration that has a frame."""
        heights = (self.lane.colors + 1) / (len(self.lane.colors) + 1)
        return {
            iteration: _lift(self.race.view.centers(self.lane.history[iteration].centers), heights)
            for iteration in self.race.iterations
            if iteration <= self.lane.n_iter
        }

    @cached_property
    def labels(self) -> dict[int, Integers]:
        return {iteration: self.race.labels(self.lane, iteration) for iteration in self.centers}

    @property
    def extent(self) -> Floats:
        """Every position that the panel ever shows."""
        return np.concatenate([self.rows, *self.centers.values()])

    def traces(self, frame: Frame) -> list[Spec]:
        """The whole panel at a frame."""
        return [
            look | change | {"marker": look.get("marker", {}) | change.get("marker", {})}
            for look, change in zip(self._looks(), self.changes(frame), strict=True)
        ]

    def _looks(self) -> list[Spec]:
        k = len(self.lane.colors)
        colors = [shade(label) for label in self.lane.colors.tolist()]
        # See-through colours paint much faster than see-through markers.
        scale = [faint(value, 0.7) for value in (*map(shade, range(PALETTE)), UNASSIGNED)]
        size = 17 if k <= 12 else 13 if k <= NUMBERED_PICKS else 9
        rows = {
            "name": "Rows",
            "mode": "markers",
            "hovertext": self.hovers,
            "marker": {
                "colorscale": [[step / PALETTE, value] for step, value in enumerate(scale)],
                "cmin": 0,
                "cmax": PALETTE,
                "opacity": 1,
                "line": {"width": 0},
            },
            **_at(self.rows),
        }
        picks = {
            "name": "Starting picks",
            "mode": "markers+text" if k <= NUMBERED_PICKS else "markers",
            "text": [str(pick + 1) for pick in range(k)],
            "textposition": self._free_corners() if k <= NUMBERED_PICKS else "top left",
            "textfont": {"size": 14 if k <= 12 else 11, "weight": 700, "shadow": HALO},
            "hovertext": [f"Starting pick {pick + 1}" for pick in range(k)],
            "marker": {
                "symbol": "square-open",
                "size": size + 2,
                "color": colors,
                "line": {"width": 2},
            },
            "cliponaxis": False,
            **_at(self.centers[0]),
        }
        centers = {
            "name": "Centres",
            "mode": "markers",
            "hovertext": [f"Centre {pick + 1}" for pick in range(k)],
            "marker": {
                "symbol": "diamond",
                "size": size - 3,
                "color": colors,
                "line": {"color": "#262730", "width": 1.5},
            },
        }
        # A white rim around the dark one lifts a centre off its rows, in either theme.
        rims = {
            "name": "Rims",
            "mode": "markers",
            "hoverinfo": "skip",
            "marker": {"symbol": "diamond", "size": size + 1, "color": "white"},
        }
        trails = _line("Trails", NEUTRAL, 2.5)
        spokes = _line("Spokes", "rgba(128,132,149,0.35)", 1)
        shared = {"type": "scatter", "showlegend": False, "hoverinfo": "text", **self.axes}
        return [shared | trace for trace in (spokes, rows, trails, picks, rims, centers)]

    def changes(self, frame: Frame) -> list[Spec]:
        frame = frame.within(self.lane)
        rows = {"marker": {"color": self._colors(frame), "size": self._sizes(frame)}}
        centers = _at(self.centers[frame.moved])
        return [self._spokes(frame), rows, self._trails(frame), {}, centers, centers]

    def _free_corners(self) -> list[str]:
        """For each pick, the corner where its number is clearest of centres and other numbers."""
        span = np.ptp(self.extent, axis=0)
        path = np.array(list(self.centers.values())) / np.where(span > 0, span, 1)
        taken, corners = [*np.concatenate(path), *(path[0] + path[-1]) / 2], []
        for pick in path[0]:
            spots = pick + 0.05 * np.array(list(CORNERS.values()))
            room = np.linalg.norm(spots[:, None] - np.array(taken), axis=2).min(axis=1)
            best = int(room.clip(max=0.06).argmax())
            corners.append(list(CORNERS)[best])
            taken.append(spots[best])
        return corners

    def _colors(self, frame: Frame) -> np.typing.NDArray[np.uint8]:
        if frame.assigned is None:
            return np.full(len(self.rows), PALETTE, np.uint8)
        return (self.lane.colors[self.labels[frame.assigned]] % PALETTE).astype(np.uint8)

    def _sizes(self, frame: Frame) -> np.typing.NDArray[np.uint8]:
        """Rows that have just changed cluster are drawn larger."""
        size = 10 if len(self.rows) <= 100 else 6 if len(self.rows) <= 700 else 5
        sizes = np.full(len(self.rows), size, np.uint8)
        if frame.action == "assign" and 0 < frame.moved < self.lane.n_iter:
            before = max(iteration for iteration in self.labels if iteration < frame.moved)
            sizes[self.labels[frame.moved] != self.labels[before]] += 5
        return sizes

    def _spokes(self, frame: Frame) -> Spec:
        if len(self.rows) > SPOKE_ROWS:
            return {}
        if frame.assigned is None:
            return _paths([self.rows, self.rows])
        return _paths([self.rows, self.centers[frame.moved][self.labels[frame.assigned]]])

    def _trails(self, frame: Frame) -> Spec:
        """Corners yet to come wait on the centre, so that a trail grows as its centre moves."""
        most = max(2, TRAIL_CORNERS // len(self.lane.colors))
        corners = [*list(self.centers)[:-1][: most - 1], self.lane.n_iter]
        return _paths([self.centers[min(corner, frame.moved)] for corner in corners])


def panels(race: Race) -> list[Panel]:
    """Both sides, with every row in the same place on each."""
    view, clustering, random = race.view, race.clustering, np.random.default_rng(0)
    rows = view.points(race.X)
    rows += random.uniform(-0.25, 0.25, rows.shape) * [bool(axis.ticks) for axis in view.axes]
    rows = _lift(rows, random.uniform(0, 1, len(rows)))
    texts = row_labels(clustering.table, clustering.settings.labels[:2], race.rows)
    hovers = [literal(text) for text in texts]
    axes = ({"xaxis": "x", "yaxis": "y"}, {"xaxis": "x2", "yaxis": "y2"})
    return [Panel(race, lane, on, rows, hovers) for lane, on in zip(race.lanes, axes, strict=True)]


def _lift(positions: Floats, heights: Floats) -> Floats:
    return np.column_stack([positions, heights]) if positions.shape[1] == 1 else positions


def _at(positions: Floats) -> Spec:
    return {"x": positions[:, 0].copy(), "y": positions[:, 1].copy()}


def _paths(corners: list[Floats]) -> Spec:
    """One broken line for each row of the arrays, through its place in each."""
    return _at(np.stack([*corners, np.full_like(corners[0], np.nan)], axis=1).reshape(-1, 2))


def _line(name: str, stroke: str, width: float) -> Spec:
    line = {"color": stroke, "width": width, "simplify": False}
    return {"name": name, "mode": "lines", "hoverinfo": "skip", "line": line}
