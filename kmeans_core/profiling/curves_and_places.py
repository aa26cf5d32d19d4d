"""Clusters that are curves or territories: their figures, and names that say when or where."""

from __future__ import annotations

import re
from collections import Counter
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from kmeans_core.preprocessing.steps.globe import from_above, middle, written_place
from kmeans_core.profiling.columns import NUMBER
from kmeans_core.profiling.profiles import Line
from kmeans_core.profiling.views import center_points
from kmeans_core.selection.periods import MONTHS, WEEKDAYS, Periods, periods_among
from kmeans_core.tables.statistics import Floats, group_centers, moments
from kmeans_core.tables.traits import name_words
from kmeans_core.wording import amount, capitalized, shortened, with_unit

if TYPE_CHECKING:
    from kmeans_core.profiling.segments import Segments

# A curve is flat if its deviations from its mean are within this share of all curves' largest.
FLAT_SHARE = 0.4
# In percent, a flat curve must also stay within this share of the largest, clipped to this range.
RIPPLE_SHARE, RIPPLE_PERCENTS = 0.25, (15, 65)
TREND = 0.85  # A curve whose correlation with time is stronger than this is "rising" or "falling".
DIP = 1.5  # A curve is named for its trough if that is this many times as deep as its peak is high.
WEEKEND = [6, 7]
# Each part of the day, by the hour at which it ends.
DAY_PARTS = {5: "nights", 11: "mornings", 14: "midday", 17: "afternoons", 23: "evenings"}
DAYTIME_HOURS = 7  # A peak around noon that lasts this long is "daytime".
LEVEL_NAMES = {
    1: ["One"],
    2: ["Low", "High"],
    3: ["Low", "Middle", "High"],
    4: ["Lowest", "Low", "High", "Highest"],
    5: ["Lowest", "Low", "Middle", "High", "Highest"],
}


@dataclass(frozen=True, eq=False)
class Curves:
    periods: Periods
    centers: Floats  # (clusters, periods)
    is_shape: bool  # whether rows were compared by shape, and not by level
    unit: str

    def names(self) -> list[str]:
        """A name for each cluster, such as "High level", "Rising" or "December peak"."""
        if not self.is_shape:
            k, ranks = len(self.centers), self.centers.mean(axis=1).argsort().argsort()
            words = LEVEL_NAMES[min(k, 5)]
            return [f"{words[rank * len(words) // k]} level" for rank in ranks]
        swings = self.centers - self.centers.mean(axis=1, keepdims=True)
        widest = np.abs(swings).max()
        ripple = np.clip(RIPPLE_SHARE * widest, *RIPPLE_PERCENTS) if self.unit == "%" else np.inf
        flat = min(FLAT_SHARE * widest, ripple) + 1e-9
        shapes, detailed = [], []
        for swing in swings:
            is_dip = bool(-swing.min() > DIP * swing.max())
            shapes.append("flat" if np.abs(swing).max() <= flat else self._shape(swing, is_dip))
            detailed.append(f"{shapes[-1]} ({self._detail(swing, is_dip)})")
        return [
            capitalized(long if shapes.count(short) > 1 and detailed.count(long) == 1 else short)
            for short, long in zip(shapes, detailed, strict=True)
        ]

    def _detail(self, swing: Floats, is_dip: bool) -> str:
        """What tells curves of one shape apart: the hour of the peak, or else its height."""
        peak = int(swing.argmin() if is_dip else swing.argmax())
        if self.periods.unit == "hour":
            return self.periods.labels[peak]
        return ("+" if swing[peak] > 0 else "") + with_unit(amount(swing[peak], 2), self.unit)

    def _shape(self, swing: Floats, is_dip: bool) -> str:
        unit, positions = self.periods.unit, np.array(self.periods.positions)
        trend = np.corrcoef(swing, np.arange(len(swing)))[0, 1]
        if unit not in ("hour", "weekday") and abs(trend) > TREND:
            return "rising" if trend > 0 else "falling"
        runs = _peaks(-swing if is_dip else swing, self.periods.is_cycle)
        if unit == "weekday" and [positions[run].tolist() for run in runs] == [WEEKEND]:
            return "weekdays" if is_dip else "weekends"
        if unit == "hour" and not is_dip:
            parts = (_day_part(positions[run], swing[run]) for run in runs)
            return " and ".join(dict.fromkeys(parts))
        kind = "dip" if is_dip else "peak"
        months = [int(positions[run][abs(swing[run]).argmax()]) for run in runs]
        if unit == "date" and len(set(months)) > 1 and (months[1] - months[0]) % 12 == 0:
            return f"{MONTHS[(months[0] - 1) % 12]} {kind}"  # The same month, in different years.
        ends = [dict.fromkeys([self._period(run[0]), self._period(run[-1])]) for run in runs]
        when = re.sub(r"(?i) week ", " ", " and ".join(map(" to ".join, ends)))
        return f"{when} {kind}{'s' if runs[1:] else ''}"

    def _period(self, at: int) -> str:
        names = {"month": MONTHS, "weekday": WEEKDAYS}.get(self.periods.unit)
        position = int(self.periods.positions[at]) - 1
        return names[position % len(names)] if names else self.periods.labels[at]


def _peaks(swing: Floats, is_cyclic: bool) -> list[list[int]]:
    """The one or two highest runs of periods that reach half the peak's height, in time order."""
    runs: list[list[int]] = []
    for at in np.flatnonzero(swing >= swing.max() / 2).tolist():
        if runs and runs[-1][-1] == at - 1:
            runs[-1].append(at)
        else:
            runs.append([at])
    if is_cyclic and runs[1:] and runs[0][0] == 0 and runs[-1][-1] == len(swing) - 1:
        runs[0] = runs.pop() + runs[0]
    return sorted(sorted(runs, key=lambda run: -swing[run].max())[:2])


def _day_part(hours: Floats, heights: Floats) -> str:
    """The part of the day in which a peak's circular mean lies."""
    hour = np.angle(heights @ np.exp(2j * np.pi * (hours + 0.5) / 24)) * 12 / np.pi % 24
    if (hours[-1] - hours[0]) % 24 + 1 >= DAYTIME_HOURS and 10 <= hour <= 16:
        return "daytime"
    return next((part for end, part in DAY_PARTS.items() if hour < end), "nights")


def curves_of(segments: Segments) -> Curves | None:
    """The clusters' centres as curves, or None unless most of the features form one."""
    columns, settings = segments.columns, segments.settings
    shown = [name for name in columns.shown_features if columns.form(name).kind == "number"]
    names = tuple(name for name in settings.curve if name in shown)
    periods = periods_among(names or shown)
    if names and (periods is None or periods.columns != names):  # The analyst gave the order.
        periods = Periods("", names, tuple(range(len(names))), names)
    if periods is None or len(periods.columns) < max(2, 2 * len(columns.features) / 3):
        return None
    decoded = segments.matrix.pipeline.decode(center_points(segments))
    centers = np.column_stack([decoded[name] for name in periods.columns])
    return Curves(periods, centers, bool(names), columns.unit(periods.columns[0]))


COMPASS = ["north", "north-east", "east", "south-east", "south", "south-west", "west", "north-west"]
CENTRAL = 0.35  # A cluster is "centre" within this share of the mean distance from the middle.
COMMON = 0.25  # A territory is named after a town that holds more than this share of its rows.
# Headings of area columns, smallest area first. Values alone cannot tell a town from a salesman.
AREAS = (
    {"city", "town", "municipality", "village", "locality", "stadt", "ort", "ville", "ciudad"},
    {"suburb", "neighbourhood", "neighborhood", "borough", "district", "county"},
    {"state", "province", "region"},
    {"country"},
)


@dataclass(frozen=True, eq=False)
class Territories:
    centers: Floats  # (2, k) latitudes and longitudes
    mean: Line  # of the distances from a cluster's rows to its centre, over the Earth's surface
    longest: Line

    @property
    def lines(self) -> list[tuple[str, Line]]:
        return [(line.column, line) for line in (self.mean, self.longest)]

    def sentences(self, label: int) -> tuple[str, ...]:
        center = written_place(tuple(self.centers[:, label]), 3)
        reach = (f"{title}: {line.written(line.values[label])}" for title, line in self.lines)
        return f"Centre: {center}", *reach


def territories_of(segments: Segments) -> Territories:
    groups, centers = segments.groups, _center_places(segments)
    degrees = np.array([segments.columns.read(name).numbers for name in segments.settings.place])
    distances, longest = np.full(len(groups.labels), np.nan), np.zeros(groups.k)
    for label in range(groups.k):
        rows = np.flatnonzero(segments.placement.labels == label)
        distances[rows] = np.hypot(*from_above(tuple(centers[:, label]), *degrees[:, rows]).T)
        longest[label] = np.fmax.reduce(distances[rows], initial=0)

    def line(title: str, km: Floats, overall: float) -> Line:
        gaps = np.nan_to_num(km / (overall or 1) - 1)
        return Line(title, None, NUMBER, km, overall, gaps, gaps, unit="km")

    means = group_centers(distances, groups.weights, groups.labels, groups.k, "mean")
    return Territories(
        centers,
        line("Mean distance to the centre", means, moments(distances, groups.weights)[0]),
        line("Longest distance", longest, longest.max()),
    )


def _center_places(segments: Segments) -> Floats:
    """The centres' latitudes and longitudes, shaped (2, k)."""
    decoded = segments.matrix.pipeline.decode(segments.fit.centers)
    return np.array([decoded[name] for name in segments.settings.place])


def territory_names(segments: Segments) -> list[str]:
    """Each cluster's commonest town, or else its direction. Duplicate names get a direction too."""
    centers = _center_places(segments)
    directions = map(capitalized, _directions(centers))
    names = [town or way for town, way in zip(_towns(segments), directions, strict=True)]
    for shared in [name for name, count in Counter(names).items() if count > 1]:
        twins = [label for label, name in enumerate(names) if name == shared]
        for label, direction in zip(twins, _directions(centers[:, twins]), strict=True):
            is_beyond = direction == shared.lower() != "centre"
            names[label] = f"Far {direction}" if is_beyond else f"{shared} ({direction})"
    return names


def _directions(centers: Floats) -> list[str]:
    """The compass direction of each of the (2, k) places from the middle of them all."""
    east, north = from_above(middle(centers), *centers).T
    distances, points = np.hypot(east, north), np.rint(np.arctan2(east, north) / (np.pi / 4))
    is_central = distances <= CENTRAL * distances.mean() + 1e-6
    return [
        "centre" if central else COMPASS[int(point)]
        for central, point in zip(is_central, points, strict=True)
    ]


def _towns(segments: Segments) -> list[str]:
    """Each cluster's commonest town or "", from the finest area column that names half or more."""
    columns, types = segments.columns, segments.table.types
    texts = [name for name in columns.shown(types) if types[name].kind == "text"]
    for name in (n for words in AREAS for n in texts if words.intersection(name_words(n))):
        values = columns.values(name)
        if not (levels := values.levels):
            continue
        tallies = segments.groups.tallies(values)
        is_common = tallies.max(axis=1) > COMMON * segments.sizes
        if is_common.mean() >= 0.5 and len(levels) < segments.counts.sum():
            towns = (levels[at].replace("_", " ") for at in tallies.argmax(axis=1))
            towns = (town.title() if town.isupper() and len(town) > 3 else town for town in towns)
            return [shortened(t, 30) if ok else "" for t, ok in zip(towns, is_common, strict=True)]
    return [""] * segments.k
