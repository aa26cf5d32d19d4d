"""One side of the race: territories, rows, trails, starting picks and centres, at any frame."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property, partial

import numpy as np
from numpy.typing import NDArray
from plotly.colors import hex_to_rgb

from kmeans_core.engine import unit_rows
from kmeans_core.plots.evidence import DECORATION, LEFT_AXES, RIGHT_AXES, faint
from kmeans_core.plots.scatter import label_sides, with_heights
from kmeans_core.plots.style import COLORS, INK, NEUTRAL, Spec, color, literal
from kmeans_core.profiling.members import row_labels
from kmeans_core.starts.race import Frame, Lane, Race, shown_picks
from kmeans_core.tables.statistics import Floats, Integers
from kmeans_core.wording import shortened

SPOKE_ROWS = 60  # Up to this many rows, a line joins each row to its centre.
NAMED_ROWS = 25  # Up to this many rows, each has its label beside it.
NUMBERED_PICKS = 30  # Up to this k, picks are numbered, and territories shaded.
PANEL_PIXELS = (440.0, 330.0)
TRAIL_CORNERS = 1_000  # the most corners in all of a panel's trails together
RAYS, HALVINGS = 120, 11  # rays and bisection steps that find a territory to about a pixel
SMALLEST_ROW, LARGEST_ROW = 2, 34  # in pixels, when a row's area shows its odds
# Symbols cannot be animated, so past ten clusters the colours repeat lighter, then darker.
SHADES = ((0, 0.0), (255, 0.5), (0, 0.4))
PALETTE = len(COLORS) * len(SHADES)
UNASSIGNED = "#8A90A3"
HALO = ", ".join(["0 0 3px Canvas"] * 8)  # Canvas is CSS for the theme's background.


def _shade(label: int) -> str:
    """A cluster's colour, which is lighter or darker once the colours repeat."""
    towards, share = SHADES[label // len(COLORS) % len(SHADES)]
    red, green, blue = (round(c + (towards - c) * share) for c in hex_to_rgb(color(label)))
    return f"#{red:02X}{green:02X}{blue:02X}"


def has_territories(race: Race) -> bool:
    """Whether to shade territories: only with two numeric features, both drawn, and a small k."""
    measures = [axis for axis in race.view.axes if axis.feature and not axis.ticks]
    return len(measures) == race.X.shape[1] == 2 and race.clustering.k <= NUMBERED_PICKS


@dataclass(frozen=True, eq=False)
class Layer:
    """One animated trace: what is `fixed` in it, and what each of its lane's frames sets."""

    lane: Lane
    fixed: Spec
    set_by: Callable[[Frame], Spec]

    def change(self, frame: Frame) -> Spec:
        return self.set_by(frame.within(self.lane))

    def trace(self, frame: Frame) -> Spec:
        """The whole trace at a frame."""
        fixed, change = DECORATION | self.fixed, self.change(frame)
        return fixed | change | {"marker": fixed.get("marker", {}) | change.get("marker", {})}


@dataclass(frozen=True, eq=False)
class Panel:
    """The picture of one lane."""

    race: Race
    lane: Lane
    axes: Spec
    rows: Floats  # (drawn rows, 2)
    hovers: list[str]
    names: list[str]  # to write beside the rows; none if there are many

    @cached_property
    def centers(self) -> dict[int, Floats]:
        """The centres' positions (k, 2) at each iteration that has a frame."""
        lane, view = self.lane, self.race.view
        heights = (lane.colors + 1) / (len(lane.colors) + 1)
        shown = [iteration for iteration in self.race.iterations if iteration <= lane.n_iter]
        return {at: with_heights(view.centers(lane.history[at].centers), heights) for at in shown}

    @cached_property
    def labels(self) -> dict[int, Integers]:
        """The drawn rows' labels at each iteration that has a frame."""
        return {iteration: self.race.labels(self.lane, iteration) for iteration in self.centers}

    @cached_property
    def outlines(self) -> dict[int, Floats]:
        """The territories' corners (k, RAYS, 2) at each iteration that has a frame."""
        return {iteration: self._outlines(iteration) for iteration in self.centers}

    @property
    def extent(self) -> Floats:
        """Every position that the panel ever shows."""
        return np.concatenate([self.rows, *self.centers.values()])

    def layers(self) -> list[Layer]:
        """The traces, from the bottom up. Only rows have a hover, so no other blocks a click."""
        k, colors = len(self.lane.colors), [_shade(label) for label in self.lane.colors.tolist()]
        size = 17 if k <= 12 else 13 if k <= NUMBERED_PICKS else 9
        sides, names = self._text_sides(), len(self.names)
        territories = [
            (_area(fill), partial(self._territory, center))
            for center, fill in enumerate(colors if has_territories(self.race) else [])
        ]
        layers: list[tuple[Spec, Callable[[Frame], Spec]]] = [
            *territories,
            (_line("Spokes", "rgba(128,132,149,0.35)", 1), self._spokes),
            (self._row_style(sides[:names]), self._row_marks),
            (_line("Trails", NEUTRAL, 2.5), self._trails),
            (self._pick_style(colors, sides[names:]), partial(self._picks, size + 2)),
            # A white rim around the dark one sets a centre apart from its rows, in either theme.
            (_diamonds("Rims", "white", width=0), partial(self._centers, size + 1)),
            (_diamonds("Centres", colors, color=INK, width=1.5), partial(self._centers, size - 3)),
        ]
        return [Layer(self.lane, self.axes | fixed, set_by) for fixed, set_by in layers]

    def _row_style(self, sides: list[str]) -> Spec:
        # See-through colours paint much faster than see-through markers.
        scale = [faint(value, 0.7) for value in (*map(_shade, range(PALETTE)), UNASSIGNED)]
        return _at(self.rows) | {
            "name": "Rows",
            "mode": "markers+text" if self.names else "markers",
            "text": [literal(name) for name in self.names],
            "textposition": sides or "top center",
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
        }

    def _pick_style(self, colors: list[str], sides: list[str]) -> Spec:
        squares = {"symbol": "square-open", "color": colors, "opacity": 1, "line": {"width": 2}}
        return _at(self.centers[0]) | {
            "name": "Starting picks",
            "mode": "markers+text" if sides else "markers",
            "textposition": sides or "top left",
            "textfont": {"size": 14 if len(colors) <= 12 else 11, "weight": 700, "shadow": HALO},
            "marker": squares,
            "cliponaxis": False,
        }

    def _text_sides(self) -> list[str]:
        """Where the rows' names go, and then the picks' numbers."""
        k = len(self.lane.colors)
        numbers = [str(pick + 1) for pick in range(k if k <= NUMBERED_PICKS else 0)]
        anchors = np.vstack([self.rows[: len(self.names)], self.centers[0][: len(numbers)]])
        others = np.vstack([self.rows[:NAMED_ROWS], self.centers[self.lane.n_iter]])
        return label_sides(anchors, [*self.names, *numbers], others, PANEL_PIXELS)

    def _outlines(self, iteration: int) -> Floats:
        """The territories' corners, found by bisection along rays from each centre.

        Under each metric, a territory is star-shaped about its centre. Every outline has the same
        number of corners, which lets a border animate smoothly.
        """
        race, centers = self.race, self.lane.history[iteration].centers
        if race.view.center_length is not None:
            centers = unit_rows(centers)[0] * race.view.center_length
        angles = np.linspace(0, 2 * np.pi, RAYS, endpoint=False)
        reach = 2 * np.ptp(np.vstack([race.X, centers]), axis=0)  # beyond the panel's corners
        rays = np.column_stack([np.cos(angles), np.sin(angles)]) * reach
        owners, inside = np.arange(len(centers))[:, None], np.zeros((len(centers), RAYS, 1))
        for halving in range(1, HALVINGS + 1):
            farther = inside + 0.5**halving
            labels = self.lane.labels((centers[:, None] + farther * rays).reshape(-1, 2), iteration)
            inside = np.where((labels.reshape(-1, RAYS) == owners)[..., None], farther, inside)
        corners = race.view.points((centers[:, None] + inside * rays).reshape(-1, 2))
        return corners.reshape(-1, RAYS, 2)

    def _territory(self, center: int, frame: Frame) -> Spec:
        if frame.assigned is None:  # It will grow out of its centre.
            return _at(np.tile(self.centers[0][center], (RAYS, 1)))
        return _at(self.outlines[frame.moved][center])

    def _picks(self, size: int, frame: Frame) -> Spec:
        k = len(self.lane.colors)
        numbers = [str(pick + 1) if pick < frame.picked else "" for pick in range(k)]
        return _first_marks(frame.picked, k, size) | {"text": numbers}

    def _centers(self, size: int, frame: Frame) -> Spec:
        centers = self.centers[frame.moved]
        return _first_marks(frame.picked, len(centers), size) | _at(centers)

    def _row_marks(self, frame: Frame) -> Spec:
        colors = np.full(len(self.rows), PALETTE)  # the index of UNASSIGNED in the colour scale
        if frame.assigned is not None:
            colors = self.lane.colors[self.labels[frame.assigned]] % PALETTE
        return {"marker": {"color": colors.astype(np.uint8), "size": self._row_sizes(frame)}}

    def _row_sizes(self, frame: Frame) -> NDArray[np.uint8]:
        """A row's area shows its odds of being picked. Later, reassigned rows are enlarged."""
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
        """The centres' paths. Future corners sit on the centre, so a trail grows as it moves."""
        most = max(2, TRAIL_CORNERS // len(self.lane.colors))
        corners = [*list(self.centers)[:-1][: most - 1], self.lane.n_iter]
        return _paths([self.centers[min(corner, frame.moved)] for corner in corners])


def panels(race: Race) -> list[Panel]:
    """Both sides, with every row in the same place on each."""
    view, clustering, random = race.view, race.clustering, np.random.default_rng(0)
    rows = view.points(race.X)
    jitter = random.uniform(-0.25, 0.25, rows.shape)  # spreads out the rows of one category
    rows += np.where([bool(axis.ticks) for axis in view.axes], jitter, 0)
    rows = with_heights(rows, random.uniform(0, 1, len(rows)))
    labels = clustering.columns.shown(clustering.settings.labels)
    hovers = [literal(text) for text in row_labels(clustering.table, labels[:2], race.rows)]
    names = []
    if labels and len(rows) <= NAMED_ROWS:
        texts = row_labels(clustering.table, labels[:1], race.rows)
        names = [shortened(text, 22) for text in texts]
    return [
        Panel(race, lane, axes, rows, hovers, names)
        for lane, axes in zip(race.lanes, (LEFT_AXES, RIGHT_AXES), strict=True)
    ]


def _at(positions: Floats) -> Spec:
    return {"x": positions[:, 0].copy(), "y": positions[:, 1].copy()}


def _paths(corners: list[Floats]) -> Spec:
    """One polyline per row, through that row's position in each array of `corners`."""
    return _at(np.stack([*corners, np.full_like(corners[0], np.nan)], axis=1).reshape(-1, 2))


def _first_marks(shown: int, count: int, size: int) -> Spec:
    """Marker sizes that show only the first few of `count` marks."""
    return {"marker": {"size": np.where(np.arange(count) < shown, size, 0).astype(np.uint8)}}


def _line(name: str, stroke: str, width: float) -> Spec:
    line = {"color": stroke, "width": width, "simplify": False}
    return {"name": name, "mode": "lines", "line": line}


def _area(fill: str) -> Spec:
    outline = _line("Territory", faint(fill, 0.35), 1)
    return outline | {"fill": "toself", "fillcolor": faint(fill, 0.12)}


def _diamonds(name: str, fill: str | list[str], **rim: str | float) -> Spec:
    marker = {"symbol": "diamond", "color": fill, "opacity": 1, "line": rim}
    return {"name": name, "mode": "markers", "marker": marker}
