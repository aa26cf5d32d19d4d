"""One side of the race: territories, rows, trails, starting picks and centres, at any frame."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray
from plotly.colors import hex_to_rgb

from kmeans_core.engine import unit_rows
from kmeans_core.plots.evidence import faint
from kmeans_core.plots.scatter import label_sides
from kmeans_core.plots.style import COLORS, NEUTRAL, Spec, color, literal
from kmeans_core.profiling.members import row_labels
from kmeans_core.starts.race import Frame, Lane, Race, shown_picks
from kmeans_core.tables.statistics import Floats, Integers
from kmeans_core.wording import shortened

SPOKE_ROWS = 60  # Up to here a line joins each row to its centre.
NAMED_ROWS = 25  # Up to here each row has its label beside it.
NUMBERED_PICKS = 30  # Up to here picks are numbered, and territories shaded.
PANEL_PIXELS = (440.0, 330.0)
TRAIL_CORNERS = 1_000  # over all of a panel's trails
RAYS, HALVINGS = 120, 11  # that trace a territory's outline, to within about a pixel
SMALLEST_ROW, LARGEST_ROW = 2, 34  # in pixels, when a row's area shows its odds
# Symbols cannot be animated, so past ten clusters the colours repeat lighter, then darker.
SHADES = ((0, 0.0), (255, 0.5), (0, 0.4))
PALETTE = len(COLORS) * len(SHADES)
UNASSIGNED = "#8A90A3"
HALO = ", ".join(["0 0 3px Canvas"] * 8)  # Canvas is CSS for the theme's background.


def shade(label: int) -> str:
    towards, share = SHADES[label // len(COLORS) % len(SHADES)]
    red, green, blue = (round(c + (towards - c) * share) for c in hex_to_rgb(color(label)))
    return f"#{red:02X}{green:02X}{blue:02X}"


def has_territories(race: Race) -> bool:
    """Only on two numeric features is a place in the picture a place in the data."""
    measures = [axis for axis in race.view.axes if axis.feature and not axis.ticks]
    return len(measures) == race.X.shape[1] == 2 and race.clustering.k <= NUMBERED_PICKS


@dataclass(frozen=True, eq=False)
class Panel:
    """`_looks` and `changes` list the same traces: what is fixed, and what a frame sets."""

    race: Race
    lane: Lane
    axes: Spec
    rows: Floats  # (drawn rows, 2)
    hovers: list[str]
    names: list[str]  # to write beside the rows; none if there are many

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

    @cached_property
    def outlines(self) -> dict[int, list[Spec]]:
        """Each centre's territory, at each iteration that has a frame."""
        shaded = has_territories(self.race)
        return {
            iteration: self._outlines(iteration) if shaded else [] for iteration in self.centers
        }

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

    def changes(self, frame: Frame) -> list[Spec]:
        frame, k = frame.within(self.lane), len(self.lane.colors)
        is_picked = np.arange(k) < frame.picked
        size = 17 if k <= 12 else 13 if k <= NUMBERED_PICKS else 9

        def marks(size: int) -> Spec:
            return {"marker": {"size": np.where(is_picked, size, 0).astype(np.uint8)}}

        territories = self.outlines[frame.moved]
        if frame.assigned is None and territories:  # They grow out of their centres.
            territories = [_at(np.tile(center, (RAYS, 1))) for center in self.centers[0]]
        numbers = [str(pick + 1) if shown else "" for pick, shown in enumerate(is_picked)]
        centers = _at(self.centers[frame.moved])
        return [
            *territories,
            self._spokes(frame),
            {"marker": {"color": self._colors(frame), "size": self._sizes(frame)}},
            self._trails(frame),
            marks(size + 2) | {"text": numbers},
            marks(size + 1) | centers,
            marks(size - 3) | centers,
        ]

    def _looks(self) -> list[Spec]:
        k = len(self.lane.colors)
        colors = [shade(label) for label in self.lane.colors.tolist()]
        # See-through colours paint much faster than see-through markers.
        scale = [faint(value, 0.7) for value in (*map(shade, range(PALETTE)), UNASSIGNED)]
        sides = self._text_sides()
        territories = [
            _line("Territory", faint(fill, 0.35), 1)
            | {"fill": "toself", "fillcolor": faint(fill, 0.12)}
            for fill in (colors if has_territories(self.race) else [])
        ]
        rows = {
            "name": "Rows",
            "mode": "markers+text" if self.names else "markers",
            "text": [literal(name) for name in self.names],
            "textposition": sides[: len(self.names)] or "top center",
            "textfont": {"size": 11},
            "hoverinfo": "text",
            "hovertext": self.hovers,
            "customdata": self.race.rows.tolist(),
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
            "textposition": sides[len(self.names) :] or "top left",
            "textfont": {"size": 14 if k <= 12 else 11, "weight": 700, "shadow": HALO},
            "marker": {
                "symbol": "square-open",
                "color": colors,
                "opacity": 1,
                "line": {"width": 2},
            },
            "cliponaxis": False,
            **_at(self.centers[0]),
        }

        def diamonds(name: str, fill: str | list[str], rim: Spec) -> Spec:
            marker = {"symbol": "diamond", "color": fill, "opacity": 1, "line": rim}
            return {"name": name, "mode": "markers", "marker": marker}

        traces = [
            *territories,
            _line("Spokes", "rgba(128,132,149,0.35)", 1),
            rows,
            _line("Trails", NEUTRAL, 2.5),
            picks,
            # A white rim around the dark one lifts a centre off its rows, in either theme.
            diamonds("Rims", "white", {"width": 0}),
            diamonds("Centres", colors, {"color": "#262730", "width": 1.5}),
        ]
        # Only rows answer the pointer, so that a click reaches one that is under a centre.
        shared = {"type": "scatter", "showlegend": False, "hoverinfo": "skip", **self.axes}
        return [shared | trace for trace in traces]

    def _text_sides(self) -> list[str]:
        """Where the rows' names go, and then the picks' numbers."""
        k = len(self.lane.colors)
        numbers = [str(pick + 1) for pick in range(k if k <= NUMBERED_PICKS else 0)]
        anchors = np.vstack([self.rows[: len(self.names)], self.centers[0][: len(numbers)]])
        others = np.vstack([self.rows[:NAMED_ROWS], self.centers[self.lane.n_iter]])
        return label_sides(anchors, [*self.names, *numbers], others, PANEL_PIXELS)

    def _outlines(self, iteration: int) -> list[Spec]:
        """Under each metric a territory is in plain sight of its centre, so rays can trace it.

        Every outline has the same number of corners, which lets a border sweep smoothly.
        """
        race, step = self.race, self.lane.history[iteration]
        centers = step.centers
        if race.view.center_length is not None:
            centers = unit_rows(centers)[0] * race.view.center_length
        angles = np.linspace(0, 2 * np.pi, RAYS, endpoint=False)
        reach = 2 * np.ptp(np.vstack([race.X, centers]), axis=0)  # beyond the panel's corners
        rays = np.column_stack([np.cos(angles), np.sin(angles)]) * reach
        owners, inside = np.arange(len(centers))[:, None], np.zeros((len(centers), RAYS, 1))
        for halving in range(1, HALVINGS + 1):
            farther = inside + 0.5**halving
            labels = race.placed((centers[:, None] + farther * rays).reshape(-1, 2), step)
            inside = np.where((labels.reshape(-1, RAYS) == owners)[..., None], farther, inside)
        corners = race.view.points((centers[:, None] + inside * rays).reshape(-1, 2))
        return [_at(outline) for outline in corners.reshape(-1, RAYS, 2)]

    def _colors(self, frame: Frame) -> NDArray[np.uint8]:
        if frame.assigned is None:
            return np.full(len(self.rows), PALETTE, np.uint8)
        return (self.lane.colors[self.labels[frame.assigned]] % PALETTE).astype(np.uint8)

    def _sizes(self, frame: Frame) -> NDArray[np.uint8]:
        """A row's area shows its odds of being picked. Later, one swells as it changes cluster."""
        size = 10 if len(self.rows) <= 100 else 6 if len(self.rows) <= 700 else 5
        sizes = np.full(len(self.rows), float(size))
        pick = frame.picked - 1 if frame.action == "pick" else frame.picked
        is_drawn = len(self.lane.start.rows) <= pick < shown_picks(len(self.lane.colors))
        if frame.assigned is None and is_drawn and self.lane.picks:
            odds = self.race.row_odds(self.lane.picks[pick])
            sizes = (size * np.sqrt(odds / (odds.mean() or 1.0))).clip(SMALLEST_ROW, LARGEST_ROW)
        elif frame.action == "assign" and 0 < frame.moved < self.lane.n_iter:
            before = max(iteration for iteration in self.labels if iteration < frame.moved)
            sizes[self.labels[frame.moved] != self.labels[before]] += 5
        return sizes.round().astype(np.uint8)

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
    labels = clustering.columns.shown(clustering.settings.labels)
    hovers = [literal(text) for text in row_labels(clustering.table, labels[:2], race.rows)]
    names = []
    if labels and len(rows) <= NAMED_ROWS:
        names = [
            shortened(text, 22) for text in row_labels(clustering.table, labels[:1], race.rows)
        ]
    sides = ({"xaxis": "x", "yaxis": "y"}, {"xaxis": "x2", "yaxis": "y2"})
    return [
        Panel(race, lane, axes, rows, hovers, names)
        for lane, axes in zip(race.lanes, sides, strict=True)
    ]


def _lift(positions: Floats, heights: Floats) -> Floats:
    return np.column_stack([positions, heights]) if positions.shape[1] == 1 else positions


def _at(positions: Floats) -> Spec:
    return {"x": positions[:, 0].copy(), "y": positions[:, 1].copy()}


def _paths(corners: list[Floats]) -> Spec:
    """One broken line for each row of the arrays, through its place in each."""
    return _at(np.stack([*corners, np.full_like(corners[0], np.nan)], axis=1).reshape(-1, 2))


def _line(name: str, stroke: str, width: float) -> Spec:
    line = {"color": stroke, "width": width, "simplify": False}
    return {"name": name, "mode": "lines", "line": line}
