"""Each cluster as a curve over the periods, and a name that says when it peaks."""

from __future__ import annotations

import re
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from kmeans_core.profiling.phrases import capitalized
from kmeans_core.profiling.views import center_points
from kmeans_core.selection.periods import MONTHS, WEEKDAYS, Periods, periods_among
from kmeans_core.tables.statistics import Floats
from kmeans_core.wording import amount, with_unit

if TYPE_CHECKING:
    from kmeans_core.profiling.segments import Segments

# A curve is flat if it swings this little beside the others and, in percent, from its own mean.
FLAT_SHARE, FLAT_PERCENT = 0.4, 15
TREND = 0.85  # the correlation with time from which a curve just rises or falls
DIP = 1.5  # A trough this many times as deep as the peak is high names the curve.
WEEKEND = [6, 7]
CYCLIC = ("hour", "weekday", "week", "month")
DAY_PARTS = {5: "nights", 11: "mornings", 14: "midday", 17: "afternoons", 23: "evenings"}  # by end
DAYTIME_HOURS = 7
LEVELS = {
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
    is_shape: bool
    unit: str

    @property
    def is_percent(self) -> bool:
        return self.is_shape and self.unit == "%"

    def names(self) -> list[tuple[str, str]]:
        """For each cluster a name, and the column that shows it best."""
        columns, k = self.periods.columns, len(self.centers)
        if not self.is_shape:
            words, ranks = LEVELS[min(k, 5)], self.centers.mean(axis=1).argsort().argsort()
            return [(f"{words[rank * len(words) // k]} level", columns[-1]) for rank in ranks]
        swings = self.centers - self.centers.mean(axis=1, keepdims=True)
        flat = min(FLAT_SHARE * np.abs(swings).max(), FLAT_PERCENT if self.is_percent else np.inf)
        dips = -swings.min(axis=1) > DIP * swings.max(axis=1)
        peaks = np.where(dips, swings.argmin(axis=1), swings.argmax(axis=1)).tolist()
        shapes = [
            "flat" if np.abs(swing).max() <= flat + 1e-9 else self._shape(swing, is_dip)
            for swing, is_dip in zip(swings, dips, strict=True)
        ]
        marks = [self._mark(swing, peak) for swing, peak in zip(swings, peaks, strict=True)]
        marked = [f"{shape} ({mark})" for shape, mark in zip(shapes, marks, strict=True)]
        names = [
            long if shapes.count(short) > 1 and marked.count(long) == 1 else short
            for short, long in zip(shapes, marked, strict=True)
        ]
        return [(capitalized(name), columns[at]) for name, at in zip(names, peaks, strict=True)]

    def _mark(self, swing: Floats, peak: int) -> str:
        """What tells curves of one shape apart: the hour of the peak, or else its height."""
        if self.periods.unit == "hour":
            return self.periods.labels[peak]
        return ("+" if swing[peak] > 0 else "") + with_unit(amount(swing[peak], 2), self.unit)

    def _shape(self, swing: Floats, is_dip: bool) -> str:
        unit, positions = self.periods.unit, np.array(self.periods.positions)
        trend = np.corrcoef(swing, np.arange(len(swing)))[0, 1]
        if unit not in ("hour", "weekday") and abs(trend) > TREND:
            return "rising" if trend > 0 else "falling"
        runs = _peaks(-swing if is_dip else swing, unit in CYCLIC)
        if unit == "weekday" and [positions[run].tolist() for run in runs] == [WEEKEND]:
            return "weekdays" if is_dip else "weekends"
        if unit == "hour" and not is_dip:
            parts = (_day_part(positions[run], swing[run]) for run in runs)
            return " and ".join(dict.fromkeys(parts))
        kind, highest = "dip" if is_dip else "peak", [max(run, key=abs(swing).item) for run in runs]
        if unit == "date" and np.ptp(months := positions[highest] // 1) and not np.ptp(months % 12):
            return f"{MONTHS[int(months[0] - 1) % 12]} {kind}"  # It comes back every year.
        ends = [dict.fromkeys([self._period(run[0]), self._period(run[-1])]) for run in runs]
        when = re.sub(r"(?i) week ", " ", " and ".join(map(" to ".join, ends)))
        return f"{when} {kind}{'s' if runs[1:] else ''}"

    def _period(self, at: int) -> str:
        names = {"month": MONTHS, "weekday": WEEKDAYS}.get(self.periods.unit)
        return names[int(self.periods.positions[at]) - 1] if names else self.periods.labels[at]


def _peaks(swing: Floats, is_cyclic: bool) -> list[list[int]]:
    """The one or two highest runs of periods above half of the peak's height, in time's order."""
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
    middle = np.angle(heights @ np.exp(2j * np.pi * (hours + 0.5) / 24)) * 12 / np.pi % 24
    if (hours[-1] - hours[0]) % 24 + 1 >= DAYTIME_HOURS and 10 <= middle <= 16:
        return "daytime"
    return next((part for end, part in DAY_PARTS.items() if middle < end), "nights")


def curves_of(segments: Segments) -> Curves | None:
    """None unless most of the features form a curve."""
    columns, settings = segments.columns, segments.settings
    shown = [name for name in columns.shown_features if columns.form(name).kind == "number"]
    names = tuple(name for name in settings.curve if name in shown)
    periods = periods_among(names or shown)
    if names and (periods is None or periods.columns != names):  # It is the analyst's own.
        periods = Periods("", names, tuple(range(len(names))), names)
    if periods is None or len(periods.columns) < max(2, 2 * len(columns.features) / 3):
        return None
    decoded = segments.matrix.pipeline.decode(center_points(segments))
    centers = np.column_stack([decoded[name] for name in periods.columns])
    return Curves(periods, centers, bool(names), columns.unit(periods.columns[0]))
